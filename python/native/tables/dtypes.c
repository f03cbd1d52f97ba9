/* Questions about dtypes. Those whose answers are records are in ambi/_inspection.py. */
#include "native/options.h"
#include "native/static/number.h"
#include "native/table.h"

/* The dtype of a tensor or an array, or the one that `object` describes. */
static ambi_dtype dtype_in(const ambi_py_call *call, PyObject *object) {
    bool is_array = ambi_py_lazy_operand(object) || PyObject_CheckBuffer(object);
    if (object == Py_None)
        ambi_fail(AMBI_TYPE_ERROR, "%s: None is not a dtype", call->function);
    if (!ambi_ok())
        return AMBI_FLOAT32;
    PyObject *description =
        is_array ? ambi_py_check(PyObject_GetAttrString(object, "dtype")) : Py_NewRef(object);
    ambi_dtype dtype = description ? ambi_py_to_dtype(description) : AMBI_FLOAT32;
    Py_XDECREF(description);
    return ambi_ok() ? dtype : AMBI_FLOAT32;
}

static bool is_python_number(PyObject *object) {
    return PyLong_Check(object) || PyFloat_CheckExact(object) || PyComplex_CheckExact(object) ||
           ambi_py_is_symbolic(object);
}

static ambi_dtype result_type_row(const ambi_py_call *call) {
    Py_ssize_t count = PyTuple_GET_SIZE(OBJECT(0));
    if (count == 0)
        ambi_fail(AMBI_VALUE_ERROR, "result_type: needs at least one tensor, dtype or number");
    ambi_tensor **operands = result_list(call, count);
    if (!operands)
        return AMBI_FLOAT32;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *item = PyTuple_GET_ITEM(OBJECT(0), i);
        operands[i] = is_python_number(item) ? ambi_py_to_tensor(item)
                                             : ambi_tensor_ghost(dtype_in(call, item), NULL, 0);
    }
    return ambi_result_type(operands, (int)count);
}

static bool can_cast_row(const ambi_py_call *call) {
    ambi_dtype from = dtype_in(call, OBJECT(0)), to = dtype_in(call, OBJECT(1));
    return ambi_py_casting_allows(CASTING_RULE(2), from, to);
}

static bool is_of_kind(const ambi_py_call *call, ambi_dtype dtype, PyObject *kind) {
    static const int masks[] = {AMBI_BOOLEAN, AMBI_SIGNED,  AMBI_UNSIGNED, AMBI_INTEGER,
                                AMBI_REAL,    AMBI_COMPLEX, AMBI_NUMBER};
    if (!PyUnicode_Check(kind))
        return dtype_in(call, kind) == dtype;
    call = &(ambi_py_call){call->function, call->names, (PyObject *[]){NULL, kind}};
    return ambi_is_kind(dtype,
                        masks[CHOICE(1, "bool", "signed integer", "unsigned integer", "integral",
                                     "real floating", "complex floating", "numeric")]);
}

static bool isdtype_row(const ambi_py_call *call) {
    ambi_dtype dtype = DTYPE(0);
    if (dtype == AMBI_DEFAULT_DTYPE) {
        ambi_fail(AMBI_TYPE_ERROR, "isdtype: None is not a dtype");
        return false;
    }
    if (!PyTuple_Check(OBJECT(1)))
        return is_of_kind(call, dtype, OBJECT(1));
    bool found = false;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(OBJECT(1)); i++)
        found |= is_of_kind(call, dtype, PyTuple_GET_ITEM(OBJECT(1), i));
    return found;
}

FUNCTION(ARRAY, promote_types, "type1, type2 -> dtype",
         "The dtype that an operation on the two gives.",
         ambi_py_wrap_dtype(ambi_promote_types(DTYPE(0), DTYPE(1))))
FUNCTION(ARRAY, result_type, "*arrays_and_dtypes -> dtype",
         "The dtype that an operation on these tensors, dtypes and Python numbers gives.",
         ambi_py_wrap_dtype(result_type_row(call)))
FUNCTION(ARRAY, can_cast, "from_, to, casting='safe' -> bool",
         "Whether a rule allows the cast: 'no', 'equiv', 'safe', 'same_kind' or 'unsafe'.",
         PyBool_FromLong(can_cast_row(call)))
FUNCTION(ARRAY, isdtype, "dtype, kind -> bool",
         "Whether `dtype` is of a kind, or of any in a tuple of kinds.\n\n"
         "A kind is a dtype, 'bool', 'signed integer', 'unsigned integer', 'integral',\n"
         "'real floating', 'complex floating' or 'numeric'.",
         PyBool_FromLong(isdtype_row(call)))
FUNCTION(PRIVATE, dtype_in, "x -> dtype",
         "The dtype of a tensor or an array, or the one described.",
         ambi_py_wrap_dtype(dtype_in(call, OBJECT(0))))
