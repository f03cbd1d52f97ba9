/* Asking for gradients. */
#include "base/memory.h"
#include "dispatch/view.h"
#include "native/table.h"
#include "ops/autograd/backward.h"

static int graph_flags(bool retain, bool create) {
    return (retain ? AMBI_RETAIN_GRAPH : 0) | (create ? AMBI_CREATE_GRAPH : 0);
}

static PyObject *gradients_row(const ambi_py_call *call) {
    ambi_py_tensors outputs = TENSORS(0), heads = TENSORS(1), inputs = TENSORS(2);
    ambi_tensor **gradients = AMBI_TEMPORARY(ambi_tensor *, inputs.count);
    if (heads.count != outputs.count)
        ambi_fail(AMBI_VALUE_ERROR, "grad: %d outputs need as many grad_outputs, not %d",
                  outputs.count, heads.count);
    if (!ambi_ok())
        return NULL;
    ambi_gradients(outputs.at, heads.at, outputs.count, inputs.at, inputs.count,
                   graph_flags(FLAG(3), FLAG(4)), gradients);
    return ambi_py_wrap_tuple(gradients, inputs.count);
}

static PyObject *reaches_beyond_row(ambi_tensor *y, ambi_py_tensors leaves) {
    return PyBool_FromLong(ambi_reaches_beyond(y, leaves.at, leaves.count));
}

/* A number that changes when Ambi writes to the memory of `x`. */
static PyObject *write_count_row(ambi_tensor *x) {
    x = ambi_prepare(x);
    if (x->piece)
        return PyLong_FromLongLong(
            (ambi_is_remote(x) ? x->view->source : x)->piece->storage->shared_writes);
    return PyLong_FromLongLong(x->storage ? x->storage->version - x->storage->loans
                                          : ambi_base_of(x)->generation);
}

FUNCTION(METHOD_ONLY, backward, "self, grad=None, retain_graph=False, create_graph=False -> None",
         "Delivers gradients to the leaves that this was computed from.\n\n"
         "`grad` defaults to ones. `create_graph` records the pass, for a higher derivative.",
         NOTHING(ambi_backward(TENSOR(0), OPTIONAL_TENSOR(1),
                               graph_flags(FLAG(2) || FLAG(3), FLAG(3)))))
FUNCTION(METHOD_ONLY, attach_grad, "self, grad_req='write' -> None",
         "Makes this a leaf with that request, cutting its history, and sets `grad` to zeros.",
         NOTHING(ambi_attach_grad(TENSOR(0),
                                  ambi_py_choice_argument(call, 1, ambi_py_grad_requests))))
FUNCTION(METHOD_ONLY, retain_grad, "self -> None",
         "Makes a tensor that is no leaf keep its gradient too.",
         NOTHING(ambi_retain_grad(TENSOR(0))))
FUNCTION(METHOD_ONLY, detach, "self", "A tensor on the same memory, with no history.",
         ambi_detach(TENSOR(0)))
FUNCTION(PRIVATE, gradients, "outputs, heads, inputs, retain_graph, create_graph", "",
         gradients_row(call))
FUNCTION(PRIVATE, watch, "x", "", NOTHING(ambi_watch(TARGET(0))))
FUNCTION(PRIVATE, reaches_beyond, "y, leaves", "", reaches_beyond_row(TARGET(0), TENSORS(1)))
FUNCTION(PRIVATE, custom_gradient, "backward, inputs, outputs", "",
         ambi_py_custom_gradient(OBJECT(0), TENSORS(1), TENSORS(2)))
FUNCTION(PRIVATE, write_count, "x", "", write_count_row(TARGET(0)))
FUNCTION(PRIVATE, is_recording, " -> bool", "", PyBool_FromLong(ambi_is_recording()))
FUNCTION(PRIVATE, is_tracing, " -> bool", "", PyBool_FromLong(ambi_is_tracing()))
