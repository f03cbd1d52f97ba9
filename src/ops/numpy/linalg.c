/* Products of vectors, matrices and tensors. */
#include "ops/numpy/broadcasting.h"
#include "ops/numpy/subscripts.h"
#include "ops/primitives/matmul.h"
#include "tensor/examples.h"

static bool require_aligned(const char *name, ambi_tensor *a, int64_t a_axis, ambi_tensor *b,
                            int64_t b_axis) {
    ambi_dim left = ambi_axis_size(a, a_axis), right = ambi_axis_size(b, b_axis);
    if (ambi_ok() && !ambi_dim_require_equal(left, right))
        ambi_fail(AMBI_VALUE_ERROR, "%s: shapes %s and %s do not align: %s != %s", name,
                  AMBI_SHAPE_TEXT(&a->array), AMBI_SHAPE_TEXT(&b->array), AMBI_DIM_TEXT(left),
                  AMBI_DIM_TEXT(right));
    return ambi_ok();
}

/* Matrix products */

/* A vector becomes a matrix for the product, and its added axis is taken off the result. */
static ambi_tensor *multiply(const char *name, ambi_tensor *a, ambi_tensor *b, bool transpose_b) {
    int a_ndim = ambi_ndim(a), b_ndim = ambi_ndim(b);
    if (a_ndim == 0 || b_ndim == 0)
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "%s: shapes %s and %s must both have an axis; use * to scale", name,
                          AMBI_SHAPE_TEXT(&a->array), AMBI_SHAPE_TEXT(&b->array));
    if (!require_aligned(name, a, -1, b, transpose_b || b_ndim == 1 ? -1 : -2))
        return ambi_poison();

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

/* Stacks of vectors and matrices */

/* Above the labels of the axes that broadcast, which count from the last. */
enum { ROW = AMBI_MAX_DIMS, INNER, COLUMN };

/* Those of `stacked` axes, with the ones of `core` from position `first` on. */
static ambi_labels stack_labels(int stacked, const ambi_labels *core, int first) {
    ambi_labels labels = {stacked + core->count, {0}};
    for (int axis = 0; axis < labels.count; axis++)
        labels.at[axis] = axis >= first && axis < first + core->count ? core->at[axis - first]
                                                                      : (uint8_t)--stacked;
    return labels;
}

/* `cores` labels the vectors or matrices of a, of b and of the result. Those of an operand end at
 * its `axis`. */
static ambi_tensor *multiply_stacks(const char *name, ambi_tensor *a, ambi_tensor *b,
                                    const ambi_labels *cores, int64_t axis) {
    ambi_tensor *operands[] = {a, b};
    ambi_labels labels[2];
    int firsts[2], most = 0;
    for (int i = 0; i < 2; i++) {
        int ndim = ambi_ndim(operands[i]), stacked = ndim - cores[i].count;
        if (stacked < 0)
            return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: operand %d, of shape %s, must hold %s", name,
                              i, AMBI_SHAPE_TEXT(&operands[i]->array),
                              cores[i].count == 1 ? "vectors" : "matrices");
        firsts[i] = ambi_check_axis(name, axis, ndim) + 1 - cores[i].count;
        labels[i] = stack_labels(stacked, &cores[i], firsts[i]);
        most = stacked > most ? stacked : most;
    }
    if (!require_aligned(name, a, firsts[0] + cores[0].count - 1, b, firsts[1]))
        return ambi_poison();
    ambi_labels output = stack_labels(most, &cores[2], most);
    ambi_scope scope = ambi_scope_open();
    operands[0] = cores[0].count == 1 ? ambi_conj(a) : a;
    return ambi_scope_return(
        scope, ambi_contract(name, operands, labels, 2, &output, ambi_result_type(operands, 2)));
}

ambi_tensor *ambi_vecdot(ambi_tensor *a, ambi_tensor *b, int64_t axis) {
    static const ambi_labels cores[] = {{1, {INNER}}, {1, {INNER}}, {0}};
    return multiply_stacks("vecdot", a, b, cores, axis);
}

ambi_tensor *ambi_matvec(ambi_tensor *matrices, ambi_tensor *vectors) {
    static const ambi_labels cores[] = {{2, {ROW, INNER}}, {1, {INNER}}, {1, {ROW}}};
    return multiply_stacks("matvec", matrices, vectors, cores, -1);
}

ambi_tensor *ambi_vecmat(ambi_tensor *vectors, ambi_tensor *matrices) {
    static const ambi_labels cores[] = {{1, {INNER}}, {2, {INNER, COLUMN}}, {1, {COLUMN}}};
    return multiply_stacks("vecmat", vectors, matrices, cores, -1);
}

/* Sums over pairs of axes */

static ambi_tensor *sum_over(const char *name, ambi_tensor *a, ambi_tensor *b,
                             const ambi_dims *a_axes, const ambi_dims *b_axes) {
    if (a_axes->count != b_axes->count || a_axes->count < 0)
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "%s: the axes come in pairs, but there are %lld and %lld", name,
                          (long long)a_axes->count, (long long)b_axes->count);
    ambi_tensor *operands[] = {a, b};
    uint32_t summed[] = {ambi_check_axes(name, a_axes, ambi_ndim(a)),
                         ambi_check_axes(name, b_axes, ambi_ndim(b))};
    int64_t rank = ambi_ndim(a) + ambi_ndim(b) - 2 * a_axes->count;
    if (rank > AMBI_MAX_DIMS)
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s: shapes %s and %s give %d axes, and a tensor has at most %d", name,
                  AMBI_SHAPE_TEXT(&a->array), AMBI_SHAPE_TEXT(&b->array), (int)rank, AMBI_MAX_DIMS);
    ambi_labels labels[] = {{ambi_ndim(a), {0}}, {ambi_ndim(b), {0}}}, output = {0};
    for (int i = 0; i < 2 && ambi_ok(); i++) {
        for (int axis = 0; axis < labels[i].count; axis++) {
            labels[i].at[axis] = (uint8_t)(i * AMBI_MAX_DIMS + axis);
            if (!(summed[i] >> axis & 1))
                output.at[output.count++] = labels[i].at[axis];
        }
    }
    for (int i = 0; i < a_axes->count && ambi_ok(); i++)
        if (require_aligned(name, a, a_axes->at[i], b, b_axes->at[i]))
            labels[1].at[ambi_check_axis(name, b_axes->at[i], ambi_ndim(b))] =
                labels[0].at[ambi_check_axis(name, a_axes->at[i], ambi_ndim(a))];
    return ambi_contract(name, operands, labels, 2, &output, ambi_result_type(operands, 2));
}

ambi_tensor *ambi_tensordot(ambi_tensor *a, ambi_tensor *b, ambi_dims a_axes, ambi_dims b_axes) {
    return sum_over("tensordot", a, b, &a_axes, &b_axes);
}

ambi_tensor *ambi_dot(ambi_tensor *a, ambi_tensor *b) {
    if (ambi_ndim(a) == 0 || ambi_ndim(b) == 0)
        return ambi_multiply(a, b);
    return ambi_ndim(b) <= 2 ? multiply("dot", a, b, false)
                             : sum_over("dot", a, b, &AMBI_DIMS(-1), &AMBI_DIMS(-2));
}

ambi_tensor *ambi_inner(ambi_tensor *a, ambi_tensor *b) {
    if (ambi_ndim(a) == 0 || ambi_ndim(b) == 0)
        return ambi_multiply(a, b);
    return ambi_ndim(b) <= 2 ? multiply("inner", a, b, true)
                             : sum_over("inner", a, b, &AMBI_DIMS(-1), &AMBI_DIMS(-1));
}

ambi_tensor *ambi_vdot(ambi_tensor *a, ambi_tensor *b) {
    if (!ambi_dim_require_equal(ambi_element_count(a), ambi_element_count(b)))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "vdot: shapes %s and %s differ in their element counts",
                          AMBI_SHAPE_TEXT(&a->array), AMBI_SHAPE_TEXT(&b->array));
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *operands[] = {ambi_conj(a), b};
    ambi_promote(operands, 2, false);
    return ambi_scope_return(scope, multiply("vdot", ambi_flatten(operands[0], 0, -1),
                                             ambi_flatten(operands[1], 0, -1), false));
}

ambi_tensor *ambi_einsum(const char *subscripts, ambi_tensor *const *operands, int count,
                         ambi_dtype dtype) {
    if (!subscripts || count < 1 || count > AMBI_MAX_EINSUM_OPERANDS)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "einsum: needs subscripts and 1 to %d operands, not %d",
                          AMBI_MAX_EINSUM_OPERANDS, count);
    int ranks[AMBI_MAX_EINSUM_OPERANDS];
    ambi_labels inputs[AMBI_MAX_EINSUM_OPERANDS], output;
    for (int i = 0; i < count; i++)
        ranks[i] = ambi_ndim(operands[i]);
    dtype = ambi_dtype_or("einsum", dtype, ambi_result_type(operands, count));
    return ambi_ok() && ambi_parse_subscripts(subscripts, ranks, count, inputs, &output)
               ? ambi_contract("einsum", operands, inputs, count, &output, dtype)
               : ambi_poison();
}

/* Products with no sum */

ambi_tensor *ambi_outer(ambi_tensor *a, ambi_tensor *b) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *operands[] = {a, b};
    ambi_promote(operands, 2, false);
    ambi_tensor *column = ambi_reshape(operands[0], AMBI_DIMS(ambi_element_count(a), 1));
    return ambi_scope_return(scope, ambi_multiply(column, ambi_flatten(operands[1], 0, -1)));
}

/* The axes of `a` and `b` alternate in a product, whose pairs of axes are then merged. */
ambi_tensor *ambi_kron(ambi_tensor *a, ambi_tensor *b) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *operands[] = {a, b};
    ambi_promote(operands, 2, false);
    ambi_dims spread[2] = {AMBI_NO_DIMS, AMBI_NO_DIMS}, shape = AMBI_NO_DIMS;
    for (int back = ambi_ndim(a) > ambi_ndim(b) ? ambi_ndim(a) : ambi_ndim(b); back > 0; back--) {
        ambi_dim merged = 1;
        for (int i = 0; i < 2; i++) {
            ambi_dim size = back <= ambi_ndim(operands[i]) ? ambi_axis_size(operands[i], -back) : 1;
            merged = ambi_dim_multiply(merged, size);
            if (size != 1) {
                ambi_dims_push("kron", &spread[i], size);
                ambi_dims_push("kron", &spread[!i], 1);
            }
        }
        shape.at[shape.count++] = merged;
    }
    ambi_tensor *product =
        ambi_multiply(ambi_reshape(operands[0], spread[0]), ambi_reshape(operands[1], spread[1]));
    return ambi_scope_return(scope, ambi_reshape(product, shape));
}

/* Stores the components of the vectors along `axis`; NULL for a third that they lack. */
static void take_components(ambi_tensor *x, int64_t axis, ambi_tensor **components) {
    if (ambi_ndim(x) == 0)
        ambi_fail(AMBI_VALUE_ERROR, "cross: a 0-d tensor holds no vector");
    axis = ambi_check_axis("cross", axis, ambi_ndim(x));
    ambi_dim size = ambi_axis_size(x, axis), count = ambi_dim_example(size) == 2 ? 2 : 3;
    if (!ambi_dim_require((ambi_condition){
            size, count, true, AMBI_CONVERSION_ERROR,
            "cross: the length of the vectors varies; give it a number in input_spec"}))
        ambi_fail(AMBI_VALUE_ERROR, "cross: axis %d of shape %s must have 3 elements, or 2",
                  (int)axis, AMBI_SHAPE_TEXT(&x->array));
    for (int i = 0; i < 3; i++)
        components[i] = i < count ? ambi_slice_at(x, axis, i) : NULL;
}

/* a[i] b[j] - a[j] b[i], without a term that has a missing component. */
static ambi_tensor *minor(ambi_tensor *const *a, ambi_tensor *const *b, int i, int j) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *plus = a[i] && b[j] ? ambi_multiply(a[i], b[j]) : NULL;
    ambi_tensor *minus = a[j] && b[i] ? ambi_multiply(a[j], b[i]) : NULL;
    return ambi_scope_return(scope, !minus ? plus
                                    : plus ? ambi_subtract(plus, minus)
                                           : ambi_negative(minus));
}

ambi_tensor *ambi_cross(ambi_tensor *a, ambi_tensor *b, int64_t a_axis, int64_t b_axis,
                        int64_t axis) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *operands[] = {a, b}, *u[3], *v[3];
    ambi_require_kind("cross", ambi_promote(operands, 2, false), AMBI_NUMBER);
    take_components(operands[0], a_axis, u);
    take_components(operands[1], b_axis, v);
    ambi_dims shape;
    if (!ambi_is_tracing() &&
        !ambi_broadcast_shapes("cross", (ambi_array[]){u[0]->array, v[0]->array}, 2, &shape))
        return ambi_scope_return(scope, ambi_poison());
    ambi_tensor *z = minor(u, v, 0, 1);
    if (!u[2] && !v[2])
        return ambi_scope_return(scope, z);
    ambi_tensor *x = minor(u, v, 1, 2), *y = minor(u, v, 2, 0);
    axis = ambi_check_axis("cross", axis, ambi_ndim(z) + 1);
    return ambi_scope_return(scope, ambi_stack(AMBI_TENSORS(x, y, z), axis));
}
