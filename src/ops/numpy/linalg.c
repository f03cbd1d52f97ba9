#include "ops/numpy/broadcasting.h"
#include "ops/primitives/matmul.h"
#include "tensor/symbols.h"

/* A vector becomes a matrix for the product, and its added axis is taken off the result. */
static ambi_tensor *multiply(const char *name, ambi_tensor *a, ambi_tensor *b, bool transpose_b) {
    int a_ndim = ambi_ndim(a), b_ndim = ambi_ndim(b);
    if (a_ndim == 0 || b_ndim == 0)
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "%s: shapes %s and %s must both have an axis; use * to scale", name,
                          AMBI_SHAPE_TEXT(&a->array), AMBI_SHAPE_TEXT(&b->array));
    ambi_dim columns = ambi_axis_size(a, -1),
             rows = ambi_axis_size(b, transpose_b || b_ndim == 1 ? -1 : -2);
    if (!ambi_dim_require_equal(columns, rows))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: shapes %s and %s do not align: %s != %s", name,
                          AMBI_SHAPE_TEXT(&a->array), AMBI_SHAPE_TEXT(&b->array),
                          AMBI_DIM_TEXT(columns), AMBI_DIM_TEXT(rows));

    ambi_tensor *operands[] = {a_ndim == 1 ? ambi_expand_dims(a, AMBI_DIMS(0)) : a,
                               b_ndim == 1 ? ambi_expand_dims(b, AMBI_DIMS(1)) : b};
    ambi_promote(operands, 2, false);
    if (ambi_context.trace)
        ambi_settle_ones(operands, 2, 2);
    ambi_tensor *product =
        ambi_apply_matmul(operands[0], false, operands[1], transpose_b && b_ndim > 1);
    if (a_ndim == 1)
        product = ambi_squeeze(product, AMBI_DIMS(-2));
    return b_ndim == 1 ? ambi_squeeze(product, AMBI_DIMS(-1)) : product;
}

ambi_tensor *ambi_matmul(ambi_tensor *a, ambi_tensor *b) {
    return multiply("matmul", a, b, false);
}

ambi_tensor *ambi_linear(ambi_tensor *x, ambi_tensor *weight, ambi_tensor *bias) {
    if (ambi_ndim(weight) > 2)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "linear: the weight must be (out, in), not %s",
                          AMBI_SHAPE_TEXT(&weight->array));
    if (!bias)
        return multiply("linear", x, weight, true);
    if (ambi_ndim(weight) == 2 && ambi_ndim(bias) > 0 && ambi_axis_size(bias, -1) != 1 &&
        !ambi_dim_require((ambi_condition){ambi_axis_size(bias, -1), ambi_axis_size(weight, 0),
                                           true, AMBI_CONVERSION_ERROR}))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "linear: a bias of %s does not fit a weight of %s",
                          AMBI_SHAPE_TEXT(&bias->array), AMBI_SHAPE_TEXT(&weight->array));
    ambi_scope scope = ambi_scope_open();
    return ambi_scope_return(scope, ambi_add(multiply("linear", x, weight, true), bias));
}
