/* How the Array API standard lets libraries find each other's functions, and share memory. */
#include "native/dlpack.h"
#include "native/memory.h"
#include "native/table.h"

static PyObject *namespace_row(const ambi_py_call *call) {
    if (!IS_NONE(1))
        CHOICE(1, "2021.12", "2022.12", "2023.12", "2024.12", "2025.12");
    return ambi_ok() ? PyImport_ImportModule("ambi") : NULL;
}

static void refuse_stream(const ambi_py_call *call, int index) {
    if (!IS_NONE(index))
        ambi_fail(AMBI_VALUE_ERROR, "%s: the CPU has no streams; stream must be None",
                  call->function);
}

/* Argument `index`, which is a pair of integers, or else `otherwise`. */
static ambi_dims pair(const ambi_py_call *call, int index, ambi_dims otherwise) {
    if (IS_NONE(index))
        return otherwise;
    if (!PyTuple_Check(OBJECT(index)) || PyTuple_GET_SIZE(OBJECT(index)) != 2)
        ambi_fail(AMBI_TYPE_ERROR, "__dlpack__: max_version and dl_device must be pairs, or None");
    ambi_dims given = DIMS(index);
    return ambi_ok() ? given : otherwise;
}

static PyObject *dlpack_row(const ambi_py_call *call, ambi_tensor *x) {
    refuse_stream(call, 1);
    ambi_dims version = pair(call, 2, AMBI_DIMS(0, 0));
    ambi_dims device = pair(call, 3, AMBI_DIMS(AMBI_PY_DLPACK_CPU, 0));
    if (device.at[0] != AMBI_PY_DLPACK_CPU || device.at[1] != 0)
        AMBI_PY_FAIL(BufferError, "__dlpack__: cannot export to device %R", OBJECT(3));
    bool copy = FLAG(4);
    return ambi_py_export_dlpack(copy ? ambi_copy(x) : x, version.at[0] >= 1, copy);
}

/* A tensor keeps its gradients. A program can follow only what it can guard, which is arrays. */
static ambi_tensor *from_dlpack_row(const ambi_py_call *call) {
    bool copy = FLAG(2), may_copy = copy || IS_NONE(2);
    ambi_tensor *x = ambi_py_lazy_operand(OBJECT(0));
    if (x && !x->weak)
        x = ambi_index(x, &AMBI_ELLIPSIS, 1);
    else if (!ambi_is_tracing())
        x = ambi_py_import_dlpack(OBJECT(0), may_copy, !IS_NONE(1));
    else if (!PyObject_CheckBuffer(OBJECT(0)) || !(x = ambi_py_shared_tensor(OBJECT(0))))
        return AMBI_RAISE(AMBI_CONVERSION_ERROR,
                          "from_dlpack: a program cannot follow the memory of %s; convert it "
                          "outside, and pass the tensor in",
                          Py_TYPE(OBJECT(0))->tp_name);
    return copy ? ambi_copy(x) : x;
}

FUNCTION(METHOD_ONLY, __array_namespace__, "self, /, *, api_version=None -> Any",
         "The module with the functions of the Array API standard, which is `ambi`.",
         namespace_row(call))
FUNCTION(METHOD_ONLY, to_device, "self, device, /, *, stream=None",
         "The tensor on `device`, which is itself, as 'cpu' is the only one.",
         (refuse_stream(call, 2), CHOICE(1, "cpu"), TENSOR(0)))
FUNCTION(METHOD_ONLY, __dlpack__,
         "self, /, *, stream=None, max_version=None, dl_device=None, copy=None -> Any",
         "A DLPack capsule on the same memory: versioned, if `max_version` is (1, 0) or later.",
         dlpack_row(call, TENSOR(0)))
FUNCTION(METHOD_ONLY, __dlpack_device__, "self, / -> tuple[int, int]",
         "DLPack's type and number of the device.", Py_BuildValue("ii", AMBI_PY_DLPACK_CPU, 0))
FUNCTION(ARRAY, from_dlpack, "x, /, *, device=None, copy=None",
         "A tensor on the memory of another library's array, or of a DLPack capsule.\n\n"
         "`copy=True` always copies, and `copy=False` never does.",
         ON_DEVICE(1, from_dlpack_row(call)))
