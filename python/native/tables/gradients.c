/* Gradients whose presence is known only when a program runs. */
#include "dispatch/view.h"
#include "native/static/number.h"
#include "native/table.h"
#include "ops/autograd/slots.h"
#include "ops/control/numbers.h"

/* The tensor of a Tensor or a Number that is None in some runs; else NULL. */
static ambi_tensor *conditional_tensor(PyObject *object) {
    ambi_tensor *x = Py_IS_TYPE(object, &ambi_py_number_type) ? ((ambi_py_number *)object)->tensor
                                                              : ambi_py_unwrap(object);
    return x && x->only_if ? x : NULL;
}

static ambi_tensor *absence_row(PyObject *object) {
    const ambi_tensor *x = conditional_tensor(object);
    return x ? ambi_number_of("is", ambi_logical_not(x->only_if)) : NULL;
}

static ambi_tensor *gradient_or_zeros_row(ambi_tensor *x) {
    return x->only_if ? x->view->parent : x;
}

FUNCTION(PRIVATE, absence, "x", "`x is None` as a lazy bool, if only a run can tell; else None.",
         absence_row(OBJECT(0)))
FUNCTION(PRIVATE, gradient_or_zeros, "x", "Such a gradient, or zeros in a run that has none.",
         gradient_or_zeros_row(TENSOR(0)))
FUNCTION(PRIVATE, may_be_none, "x", "Whether only a run can tell if `x is None`. It adds no node.",
         PyBool_FromLong(conditional_tensor(OBJECT(0)) != NULL))
FUNCTION(PRIVATE, only_if, "x, present",
         "A tensor or a number that is None unless `present` holds.",
         ambi_conditional_view(TENSOR(0), TENSOR(1)))
FUNCTION(PRIVATE, zero_grad, "x", "Replaces the gradient of `x` with new zeros, if it has one.",
         NOTHING(ambi_zero_grad_if_present(TARGET(0))))
FUNCTION(PRIVATE, has_history, "x", "`x.requires_grad`; in a trace, whether any path has it.",
         PyBool_FromLong(ambi_requires_grad(TARGET(0))))
