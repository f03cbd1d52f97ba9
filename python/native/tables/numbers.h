/* For the rows of numbers.def. */
#pragma once

#include "native/number.h"
#include "ops/control/numbers.h"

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
