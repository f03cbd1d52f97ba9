/* Numbers and sizes that are known only when a program runs. */
#include "ops/control/numbers.h"
#include "native/static/number.h"
#include "native/table.h"

/* Unlike ambi_truth, it gives a new tensor, which is no number and sees no later write. */
static ambi_tensor *to_predicate_row(ambi_tensor *x) {
    if (!ambi_dim_require_equal(ambi_element_count(ambi_prepare(x)), 1))
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "the truth of a tensor of shape %s is ambiguous; use any() or all()",
                          AMBI_SHAPE_TEXT(&x->array));
    x = ambi_ndim(x) ? ambi_reshape(x, AMBI_NO_DIMS) : x;
    return ambi_dtype_of(x) == AMBI_BOOL ? ambi_copy(x) : ambi_astype(x, AMBI_BOOL);
}

static ambi_tensor *to_number_row(const ambi_py_call *call, int kind) {
    if (kind == 0)
        return ambi_number_of("bool", to_predicate_row(TENSOR(0)));
    return ambi_number_cast(ambi_number_of(kind == 1 ? "int" : "float", TENSOR(0)),
                            kind == 1 ? AMBI_INT64 : AMBI_FLOAT64);
}

static ambi_row row_named(PyObject *name) {
    for (int row = 0; row < AMBI_ROW_COUNT && PyUnicode_Check(name); row++)
        if (PyUnicode_CompareWithASCIIString(name, ambi_elementwise_rows[row].primitive.name) == 0)
            return row;
    ambi_fail(AMBI_VALUE_ERROR, "there is no such elementwise row");
    return 0;
}

static void set_example_row(PyObject *name, int64_t value, bool decides) {
    const char *text = PyUnicode_AsUTF8(name);
    if (!text)
        ambi_py_fail();
    else
        ambi_symbol_set_example(ambi_trace_symbol(text), value);
    if (ambi_ok())
        ambi_context.symbols->examples_decide = decides;
}

static ambi_tensor *size_tensor_row(ambi_dim size) {
    ambi_tensor *x = ambi_dim_scalar(size);
    if (ambi_ok())
        x->weak = false;
    return x;
}

FUNCTION(PRIVATE, to_number, "x, kind", "bool(x), int(x) or float(x), of a lazy value.",
         to_number_row(call, CHOICE(1, "bool", "int", "float")))
FUNCTION(PRIVATE, to_size, "x", "operator.index(x), as an int or a Size.",
         ambi_py_wrap_dim(ambi_py_to_dim(OBJECT(0), false)))
FUNCTION(PRIVATE, to_predicate, "x", "The truth of a lazy value, as a 0-d Tensor.",
         to_predicate_row(TENSOR(0)))
FUNCTION(PRIVATE, number_math, "name, x, y=None", "The function of `math` that has this row.",
         ambi_number_math(row_named(OBJECT(0)), TENSOR(1), OPTIONAL_TENSOR(2)))
FUNCTION(PRIVATE, whole_power, "x, y", "`x ** y`, for ints of which `y` is not negative.",
         ambi_number_operate(AMBI_ROW_power, TENSOR(0), TENSOR(1)))
FUNCTION(PRIVATE, number_choose, "condition, x, y", "`x if condition else y`, for numbers.",
         ambi_number_choose(TENSOR(0), TENSOR(1), TENSOR(2)))
FUNCTION(PRIVATE, size_extreme, "a, b, largest", "max(a, b) or min(a, b), for ints and Sizes.",
         ambi_py_wrap_dim((FLAG(2) ? ambi_dim_max : ambi_dim_min)(ambi_py_to_dim(OBJECT(0), true),
                                                                  ambi_py_to_dim(OBJECT(1), true))))
FUNCTION(PRIVATE, set_example, "name, value, decides",
         "Gives the symbol of this name its value in the call that is being traced.",
         NOTHING(set_example_row(OBJECT(0), INTEGER(1), FLAG(2))))
FUNCTION(PRIVATE, has_example, "size", "Whether Python can have the value of an int or a Size.",
         PyBool_FromLong(ambi_dim_example(ambi_py_to_dim(OBJECT(0), true)) != AMBI_UNSET))
FUNCTION(PRIVATE, size_tensor, "size", "A Size as an int64 Tensor, which as a size is it again.",
         size_tensor_row(SIZE(0)))
