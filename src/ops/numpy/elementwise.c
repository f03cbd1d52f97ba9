/* Promotion for the rows of the elementwise table, and the public functions that are one row. */
#include "ops/primitives/elementwise.h"
#include "kernels/convert.h"
#include "ops/numpy/broadcasting.h"
#include "ops/ops.h"
#include "ops/primitives/number_checks.h"

/* As in NumPy, these take bools as int8, though a difference or a sign of bools is an error. */
static bool counts_bools(const ambi_elementwise *row) {
    switch (row - ambi_elementwise_rows) {
    case AMBI_ROW_floor_divide:
    case AMBI_ROW_remainder:
    case AMBI_ROW_fmod:
    case AMBI_ROW_power:
    case AMBI_ROW_left_shift:
    case AMBI_ROW_right_shift:
    case AMBI_ROW_bitwise_count:
        return true;
    default:
        return false;
    }
}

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
    if (dtype == AMBI_BOOL && counts_bools(row))
        return AMBI_INT8;
    return row->kinds & AMBI_EXACT ? dtype : ambi_inexact_type(dtype);
}

static void promote_for(const ambi_elementwise *row, ambi_tensor **operands) {
    ambi_dtype dtype = operand_type(row, operands);
    for (int i = 0; i < row->primitive.inputs; i++)
        operands[i] = ambi_astype(operands[i], dtype);
    if (ambi_context.trace)
        ambi_settle_ones(operands, row->primitive.inputs, 0);
}

/* Whether this compares a signed integer with a uint64, which float64 would round. */
static bool compares_across_signs(ambi_row row, const ambi_tensor *x, const ambi_tensor *y) {
    if (!ambi_elementwise_rows[row].test || !y)
        return false;
    const ambi_tensor *other = ambi_dtype_of(x) == AMBI_UINT64 ? y : x;
    return (ambi_dtype_of(x) == AMBI_UINT64 || ambi_dtype_of(y) == AMBI_UINT64) &&
           ambi_is_kind(ambi_dtype_of(other), AMBI_SIGNED) && !other->literal;
}

static ambi_tensor *compare_across_signs(ambi_row row, ambi_tensor *x, ambi_tensor *y) {
    ambi_scope scope = ambi_scope_open();
    bool left = ambi_dtype_of(y) == AMBI_UINT64;
    ambi_tensor *integer = left ? x : y, *zero = ambi_integer(0), *below = ambi_integer(-1);
    ambi_tensor *bits = ambi_apply(&ambi_cast_elementwise.primitive,
                                   &(ambi_cast_attributes){AMBI_UINT64}, &integer, 1);
    ambi_tensor *if_negative = ambi_apply_row(row, left ? below : zero, left ? zero : below);
    ambi_tensor *otherwise = ambi_apply_row(row, left ? bits : x, left ? y : bits);
    return ambi_scope_return(scope, ambi_where(ambi_less(integer, zero), if_negative, otherwise));
}

ambi_tensor *ambi_apply_row(ambi_row row, ambi_tensor *x, ambi_tensor *y) {
    if (compares_across_signs(row, x, y))
        return compare_across_signs(row, x, y);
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

bool ambi_try_row_in_place(ambi_row row, ambi_tensor *x, ambi_tensor *y, ambi_tensor *target) {
    const ambi_elementwise *facts = &ambi_elementwise_rows[row];
    ambi_tensor *operands[] = {x, y};
    if (ambi_context.trace || compares_across_signs(row, x, y))
        return false;
    ambi_scope scope = ambi_scope_open();
    promote_for(facts, operands);
    bool done =
        ambi_try_in_place(&facts->primitive, NULL, operands, facts->primitive.inputs, &target, 1);
    ambi_scope_close(scope);
    return done;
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

static ambi_tensor *power_by_squaring(ambi_tensor *x, int exponent) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *result = x;
    for (int bit = 30 - __builtin_clz((unsigned)exponent); bit >= 0; bit--) {
        result = ambi_square(result);
        result = ambi_scope_return(scope, exponent >> bit & 1 ? ambi_multiply(result, x) : result);
    }
    return result;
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
    /* Products of integers are exact. A half type would round each one. */
    if (ambi_is_kind(dtype, AMBI_INTEGER) ? exponent >= 3 && exponent <= 16
                                          : exponent == 3 && ambi_dtypes[dtype].lane == dtype)
        return power_by_squaring(ambi_astype(x, dtype), (int)exponent);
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
    return is_complex(x) ? ambi_direction(x) : ambi_apply_row(AMBI_ROW_sign, x, NULL);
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

ambi_tensor *ambi_bitwise_count(ambi_tensor *x) {
    return ambi_astype(ambi_apply_row(AMBI_ROW_bitwise_count, x, NULL), AMBI_UINT8);
}

static bool are_exact(ambi_tensor *x, ambi_tensor *y) {
    return ambi_is_kind(ambi_result_type(AMBI_TENSORS(x, y)), AMBI_EXACT);
}

ambi_tensor *ambi_fmax(ambi_tensor *x, ambi_tensor *y) {
    return ambi_apply_row(are_exact(x, y) ? AMBI_ROW_maximum : AMBI_ROW_fmax, x, y);
}

ambi_tensor *ambi_fmin(ambi_tensor *x, ambi_tensor *y) {
    return ambi_apply_row(are_exact(x, y) ? AMBI_ROW_minimum : AMBI_ROW_fmin, x, y);
}

/* A comparison takes narrow integers as they are, which a cast does not. */
static ambi_tensor *truth(ambi_tensor *x) {
    return ambi_dtype_of(x) == AMBI_BOOL || x->weak ? ambi_astype(x, AMBI_BOOL)
                                                    : ambi_not_equal(x, ambi_integer(0));
}

ambi_tensor *ambi_logical_and(ambi_tensor *x, ambi_tensor *y) {
    return ambi_bitwise_and(truth(x), truth(y));
}

ambi_tensor *ambi_logical_or(ambi_tensor *x, ambi_tensor *y) {
    return ambi_bitwise_or(truth(x), truth(y));
}

ambi_tensor *ambi_logical_xor(ambi_tensor *x, ambi_tensor *y) {
    return ambi_bitwise_xor(truth(x), truth(y));
}

ambi_tensor *ambi_where(ambi_tensor *condition, ambi_tensor *x, ambi_tensor *y) {
    ambi_tensor *operands[] = {ambi_astype(condition, AMBI_BOOL), x, y};
    ambi_promote(operands + 1, 2, false);
    if (ambi_context.trace)
        ambi_settle_ones(operands, 3, 0);
    return ambi_apply(&ambi_where_elementwise.primitive, NULL, operands, 3);
}

/* NULL for a weak integer beyond the range of `x` on its own side, where it limits nothing. */
static ambi_tensor *effective_bound(const ambi_tensor *x, ambi_tensor *bound, int side) {
    bool is_beyond = bound && bound->literal && !x->weak && !ambi_fits(bound, ambi_dtype_of(x));
    return is_beyond && ambi_item(bound) * side > 0 ? NULL : bound;
}

ambi_tensor *ambi_clip(ambi_tensor *x, ambi_tensor *low, ambi_tensor *high) {
    low = effective_bound(x, low, -1);
    high = effective_bound(x, high, 1);
    if (!low && !high)
        return ambi_copy(x);
    if ((!low || !high) && are_exact(x, low ? low : high))
        return low ? ambi_maximum(x, low) : ambi_minimum(x, high);
    ambi_tensor *operands[] = {x, low ? low : ambi_scalar(-__builtin_inf()),
                               high ? high : ambi_scalar(__builtin_inf())};
    ambi_promote(operands, 3, false);
    if (ambi_context.trace)
        ambi_settle_ones(operands, 3, 0);
    return ambi_apply(&ambi_clip_elementwise.primitive, NULL, operands, 3);
}

bool ambi_try_clip_in_place(ambi_tensor *x, ambi_tensor *low, ambi_tensor *high,
                            ambi_tensor *target) {
    if (ambi_context.trace || !effective_bound(x, low, -1) || !effective_bound(x, high, 1))
        return false;
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *operands[] = {x, low, high};
    ambi_promote(operands, 3, false);
    bool done = ambi_try_in_place(&ambi_clip_elementwise.primitive, NULL, operands, 3, &target, 1);
    ambi_scope_close(scope);
    return done;
}
