/* Conversions to and from tensors, and settings. */
#include "base/memory.h"
#include "compiler/library.h"
#include "native/table.h"
#include "ops/control/numbers.h"

static ambi_tensor *asarray_row(const ambi_py_call *call) {
    bool copy = !IS_NONE(3) && FLAG(3);
    if (IS_NONE(3) || copy)
        return ambi_py_as_tensor(OBJECT(0), DTYPE(1), copy);
    ambi_tensor *x = TENSOR(0);
    bool shares = ambi_py_unwrap(OBJECT(0)) || (x->storage && x->storage->foreign);
    if (!shares || ambi_dtype_or("asarray", DTYPE(1), ambi_dtype_of(x)) != ambi_dtype_of(x))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "asarray: copy=False, but a copy is needed");
    return x;
}

static PyObject *item_row(ambi_tensor *x) {
    return ambi_is_tracing() ? ambi_py_wrap(ambi_number_of("item", x)) : ambi_py_item(x, "item");
}

static PyObject *complex_row(ambi_tensor *x) {
    Py_complex value;
    return ambi_read_one("complex", x, &value, AMBI_COMPLEX128) ? PyComplex_FromCComplex(value)
                                                                : NULL;
}

FUNCTION(ARRAY, asarray, "a, dtype=None, *, device=None, copy=None",
         "`a` as a tensor, sharing memory with an array if the dtype allows.\n\n"
         "Python floats give float32. `copy=True` always copies, and `copy=False` never does.",
         ON_DEVICE(2, asarray_row(call)))
FUNCTION(ARRAY, array, "object, dtype=None, *, device=None", "A copy of `object` as a tensor.",
         ON_DEVICE(2, ambi_py_as_tensor(OBJECT(0), DTYPE(1), true)))
FUNCTION(METHOD, copy, "a", "A C-contiguous copy, through which gradients flow.",
         ambi_copy(TENSOR(0)))
FUNCTION(METHOD_ONLY, __copy__, "self", "", ambi_copy(TENSOR(0)))
FUNCTION(METHOD, astype, "x, dtype, *, copy=True",
         "The elements in another dtype. With `copy=False`, `x` itself if it has that dtype.",
         ambi_py_as_tensor(OBJECT(0), ambi_dtype_or("astype", DTYPE(1), AMBI_FLOAT32), FLAG(2)))
FUNCTION(ARRAY, ascontiguousarray, "a, dtype=None", "`a` if it is C-contiguous, otherwise a copy.",
         ambi_contiguous(ambi_py_as_tensor(OBJECT(0), DTYPE(1), false)))
FUNCTION(ARRAY, promote_types, "type1, type2 -> dtype",
         "The dtype that an operation on the two gives.",
         ambi_py_wrap_dtype(ambi_promote_types(DTYPE(0), DTYPE(1))))
FUNCTION(METHOD_ONLY, item, "self -> Any", "The only element, as a Python number.",
         item_row(TENSOR(0)))
FUNCTION(METHOD_ONLY, tolist, "self -> Any", "The elements as nested lists of Python numbers.",
         ambi_py_to_list(TENSOR(0)))
FUNCTION(METHOD_ONLY, __complex__, "self -> complex", "", complex_row(TENSOR(0)))
FUNCTION(METHOD_ONLY, fill, "self, value -> None", "Sets every element to `value`.",
         NOTHING(ambi_assign(TENSOR(0), TENSOR(1))))

FUNCTION(ARRAY, set_num_threads, "count -> None", "Sets how many threads the kernels use.",
         NOTHING(ambi_set_num_threads((int)ambi_max64(ambi_min64(INTEGER(0), INT_MAX), INT_MIN))))
FUNCTION(ARRAY, get_num_threads, " -> int", "How many threads the kernels use.",
         PyLong_FromLong(ambi_get_num_threads()))
FUNCTION(PRIVATE, configuration, "", "",
         Py_BuildValue("szz", ambi_instruction_set(), ambi_library_compiler(),
                       ambi_library_folder()))
