/* The public elementwise functions. */
#include "ops/primitives/elementwise.h"
#include "kernels/convert.h"
#include "ops/numpy/broadcasting.h"
#include "ops/ops.h"
#include "ops/primitives/number_checks.h"

/* The dtype that a row computes in. A comparison must not round or wrap a weak scalar first. */
static ambi_dtype operand_type(const ambi_elementwise *row, ambi_tensor *const *operands) {
    int count = row->primitive.inputs;
    ambi_dtype dtype = ambi_result_type(operands, count);
    if (row->test && count == 2 && operands[0]->weak != operands[1]->weak) {
        const ambi_tensor *weak = operands[operands[1]->weak],
                          *strong = operands[operands[0]->weak];
        if (ambi_is_kind(strong->array.dtype, AMBI_EXACT) &&
            (ambi_is_kind(dtype, AMBI_INEXACT) || !ambi_fits(weak, dtype)))
            return ambi_promote_types(strong->array.dtype, weak->array.dtype);
    }
    return row->kinds & AMBI_EXACT ? dtype : ambi_inexact_type(dtype);
}

static void promote_for(const ambi_elementwise *row, ambi_tensor **operands) {
    ambi_dtype dtype = operand_type(row, operands);
    for (int i = 0; i < row->primitive.inputs; i++)
        operands[i] = ambi_astype(operands[i], dtype);
    if (ambi_context.trace)
        ambi_settle_ones(operands, row->primitive.inputs, 0);
}

ambi_tensor *ambi_apply_row(ambi_row row, ambi_tensor *x, ambi_tensor *y) {
    const ambi_elementwise *facts = &ambi_elementwise_rows[row];
    ambi_tensor *operands[] = {x, y};
    promote_for(facts, operands);
    return ambi_apply(&facts->primitive, NULL, operands, facts->primitive.inputs);
}

ambi_tensor *ambi_apply_row_into(ambi_row row, ambi_tensor *x, ambi_tensor *y) {
    const ambi_elementwise *facts = &ambi_elementwise_rows[row];
    ambi_tensor *operands[] = {x, y};
    promote_for(facts, operands);
    if (ambi_ok() && !ambi_casts_within_kind(ambi_dtype_of(operands[0]), ambi_dtype_of(x)))
        return AMBI_RAISE(AMBI_TYPE_ERROR,
                          "%s: a result of dtype %s cannot be stored in place as %s",
                          facts->primitive.name, ambi_dtype_name(ambi_dtype_of(operands[0])),
                          ambi_dtype_name(ambi_dtype_of(x)));
    if (ambi_ndim(y) > ambi_ndim(x))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: shape %s does not broadcast to the target's %s",
                          facts->primitive.name, AMBI_SHAPE_TEXT(&y->array),
                          AMBI_SHAPE_TEXT(&x->array));
    if (row == AMBI_ROW_power)
        return ambi_assign(x, ambi_power(x, y));
    ambi_apply_into(&facts->primitive, NULL, operands, 2, &x, 1);
    return ambi_ok() ? x : ambi_poison();
}

void ambi_add_into(ambi_tensor *target, ambi_tensor *value) {
    ambi_apply_row_into(AMBI_ROW_add, target, value);
}

#define PLAIN_1(name)                                                                              \
    ambi_tensor *ambi_##name(ambi_tensor *x) {                                                     \
        return ambi_apply_row(AMBI_ROW_##name, x, NULL);                                           \
    }
#define PLAIN_2(name)                                                                              \
    ambi_tensor *ambi_##name(ambi_tensor *x, ambi_tensor *y) {                                     \
        return ambi_apply_row(AMBI_ROW_##name, x, y);                                              \
    }
#define CUSTOM_1(name)
#define CUSTOM_2(name)
#define ROW(name, arity, kinds, result, front, ...) front##_##arity(name)
#include "kernels/elementwise.def"

static bool is_complex(const ambi_tensor *x) {
    return ambi_is_kind(ambi_dtype_of(x), AMBI_COMPLEX);
}

ambi_tensor *ambi_power(ambi_tensor *x, ambi_tensor *y) {
    if (y->weak && !y->literal && ambi_dtype_of(y) == AMBI_INT64 &&
        ambi_is_kind(ambi_dtype_of(x), AMBI_EXACT))
        ambi_check_number(AMBI_CHECK_EXPONENT, y, y);
    if (!ambi_ok() || !y->literal || is_complex(y))
        return ambi_apply_row(AMBI_ROW_power, x, y);
    double exponent = ambi_item(y);
    ambi_dtype dtype = ambi_result_type(AMBI_TENSORS(x, y));
    if (exponent < 0 && ambi_is_kind(dtype, AMBI_EXACT))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "power: an integer cannot be raised to %g", exponent);
    if (exponent == 2)
        return ambi_square(ambi_astype(x, dtype));
    if (exponent == 0.5)
        return ambi_sqrt(ambi_astype(x, dtype));
    if (exponent == -1)
        return ambi_reciprocal(ambi_astype(x, dtype));
    if (exponent == 3 && ambi_dtypes[dtype].lane == dtype)
        return ambi_multiply(ambi_square(ambi_astype(x, dtype)), x);
    return ambi_apply_row(AMBI_ROW_power, x, y);
}

ambi_tensor *ambi_square(ambi_tensor *x) {
    return ambi_multiply(x, x);
}

ambi_tensor *ambi_reciprocal(ambi_tensor *x) {
    return ambi_divide(ambi_integer(1), x);
}

ambi_tensor *ambi_abs(ambi_tensor *x) {
    x = ambi_apply_row(AMBI_ROW_abs, x, NULL);
    return ambi_astype(x, ambi_real_type(ambi_dtype_of(x)));
}

ambi_tensor *ambi_sign(ambi_tensor *x) {
    if (!is_complex(x))
        return ambi_apply_row(AMBI_ROW_sign, x, NULL);
    /* A complex sign is not piecewise constant, as the row's gradient has it. */
    ambi_tensor *length = ambi_abs(x);
    return ambi_divide(x, ambi_where(ambi_logical_not(length), ambi_scalar(1), length));
}

ambi_tensor *ambi_conj(ambi_tensor *x) {
    return is_complex(x) ? ambi_apply_row(AMBI_ROW_conj, x, NULL) : x;
}

/* NumPy's parts are views, so a write to one must not seem to work. */
static ambi_tensor *read_only(ambi_tensor *part) {
    if (ambi_ok())
        part->read_only = true;
    return part;
}

ambi_tensor *ambi_real(ambi_tensor *x) {
    return is_complex(x) ? read_only(ambi_astype(x, ambi_real_type(ambi_dtype_of(x)))) : x;
}

ambi_tensor *ambi_imag(ambi_tensor *x) {
    return is_complex(x) ? ambi_real(ambi_rotate(x))
                         : read_only(ambi_zeros_like(x, AMBI_DEFAULT_DTYPE));
}

ambi_tensor *ambi_invert(ambi_tensor *x) {
    return ambi_dtype_of(x) == AMBI_BOOL ? ambi_logical_not(x)
                                         : ambi_apply_row(AMBI_ROW_invert, x, NULL);
}

ambi_tensor *ambi_logical_and(ambi_tensor *x, ambi_tensor *y) {
    return ambi_bitwise_and(ambi_astype(x, AMBI_BOOL), ambi_astype(y, AMBI_BOOL));
}

ambi_tensor *ambi_logical_or(ambi_tensor *x, ambi_tensor *y) {
    return ambi_bitwise_or(ambi_astype(x, AMBI_BOOL), ambi_astype(y, AMBI_BOOL));
}

ambi_tensor *ambi_logical_xor(ambi_tensor *x, ambi_tensor *y) {
    return ambi_bitwise_xor(ambi_astype(x, AMBI_BOOL), ambi_astype(y, AMBI_BOOL));
}

ambi_tensor *ambi_where(ambi_tensor *condition, ambi_tensor *x, ambi_tensor *y) {
    ambi_tensor *operands[] = {ambi_astype(condition, AMBI_BOOL), x, y};
    ambi_promote(operands + 1, 2, false);
    if (ambi_context.trace)
        ambi_settle_ones(operands, 3, 0);
    return ambi_apply(&ambi_where_elementwise.primitive, NULL, operands, 3);
}

/* Takes the bound where `beyond` says so, or where the bound is NaN. */
static ambi_tensor *limit(ambi_tensor *x, ambi_tensor *bound, ambi_row beyond) {
    ambi_tensor *outside = ambi_apply_row(beyond, x, bound);
    double value = bound->literal ? ambi_item(bound) : __builtin_nan("");
    if (value != value)
        outside = ambi_logical_or(outside, ambi_isnan(bound));
    return ambi_where(outside, bound, x);
}

ambi_tensor *ambi_clip(ambi_tensor *x, ambi_tensor *low, ambi_tensor *high) {
    if (!low && !high)
        return ambi_copy(x);
    ambi_scope scope = ambi_scope_open();
    x = low ? limit(x, low, AMBI_ROW_less) : x;
    return ambi_scope_return(scope, high ? limit(x, high, AMBI_ROW_greater) : x);
}
