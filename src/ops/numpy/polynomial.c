/* Convolution, correlation and polynomials. */
#include "ops/primitives/correlate.h"
#include "tensor/symbols.h"

enum { UNROLLED_COEFFICIENTS = 32 };

static ambi_tensor *as_vector(const char *name, ambi_tensor *x) {
    if (ambi_ndim(x) > 1)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: shape %s has more than one axis", name,
                          AMBI_SHAPE_TEXT(&x->array));
    return ambi_ndim(x) ? x : ambi_reshape(x, AMBI_DIMS(1));
}

/* Replaces a pair by vectors of the dtype that it promotes to. */
static void as_vectors(const char *name, ambi_tensor **pair) {
    ambi_promote(pair, 2, false);
    for (int i = 0; i < 2; i++)
        pair[i] = as_vector(name, pair[i]);
}

static ambi_dim length_of(const ambi_tensor *vector) {
    return ambi_element_count(vector);
}

/* Sliding products */

static ambi_tensor *slide(const char *name, ambi_tensor *a, ambi_tensor *v, ambi_overlap mode,
                          bool convolves) {
    if ((unsigned)mode > AMBI_OVERLAP_VALID)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s: there is no mode %d", name, (int)mode);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *pair[] = {a, v};
    as_vectors(name, pair);
    ambi_dim n = length_of(a), m = length_of(v);
    if (!ambi_dim_require_at_most(1, n) || !ambi_dim_require_at_most(1, m))
        ambi_fail(AMBI_VALUE_ERROR, "%s: shapes %s and %s must not be empty", name,
                  AMBI_SHAPE_TEXT(&a->array), AMBI_SHAPE_TEXT(&v->array));

    /* A mode leaves out some of the full result's n + m - 1 elements at each end. */
    ambi_dim overhang = ambi_dim_subtract(ambi_dim_min(n, m), 1), skipped = 0;
    ambi_dim count = ambi_dim_add(n, ambi_dim_subtract(m, 1));
    if (mode == AMBI_OVERLAP_VALID) {
        skipped = overhang;
        count = ambi_dim_subtract(ambi_dim_max(n, m), overhang);
    } else if (mode == AMBI_OVERLAP_SAME) {
        /* An odd one out is at the end, unless a correlation has the longer vector second. */
        ambi_dim mirrored =
            convolves ? 0 : ambi_dim_min(ambi_dim_subtract(ambi_dim_max(n, m), n), 1);
        skipped = ambi_dim_divide(ambi_dim_add(overhang, mirrored), 2);
        count = ambi_dim_max(n, m);
    }
    v = convolves ? ambi_flip(pair[1], AMBI_ALL_AXES) : ambi_conj(pair[1]);
    ambi_dim start = ambi_dim_subtract(skipped, ambi_dim_subtract(m, 1));
    return ambi_scope_return(scope, ambi_apply_correlate(pair[0], v, start, count));
}

ambi_tensor *ambi_convolve(ambi_tensor *a, ambi_tensor *v, ambi_overlap mode) {
    return slide("convolve", a, v, mode, true);
}

ambi_tensor *ambi_correlate(ambi_tensor *a, ambi_tensor *v, ambi_overlap mode) {
    return slide("correlate", a, v, mode, false);
}

/* Values */

/* `context` holds p and x. */
static void horner_step(void *context, ambi_dim turn, ambi_tensor **y) {
    ambi_tensor *const *operands = context;
    *y = ambi_add(ambi_multiply(*y, operands[1]), ambi_slice_at(operands[0], 0, turn));
}

ambi_tensor *ambi_polyval(ambi_tensor *p, ambi_tensor *x) {
    if (ambi_ndim(p) == 0)
        return AMBI_RAISE(AMBI_TYPE_ERROR, "polyval: the coefficients must have an axis");
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *operands[] = {p, x};
    ambi_dtype dtype = ambi_promote(operands, 2, false);
    ambi_array shapes[] = {{NULL, dtype, p->array.ndim - 1, p->array.shape + 1}, x->array};
    ambi_dims shape = AMBI_NO_DIMS;
    ambi_broadcast_shapes("polyval", shapes, 2, &shape);
    ambi_tensor *y = ambi_zeros_view(shape, dtype);
    ambi_dim count = ambi_axis_size(p, 0);
    /* In a program, a few steps fuse into one loop, and any other number stays a loop. */
    if (ambi_is_tracing() && !ambi_dim_is_symbol(count) && count <= UNROLLED_COEFFICIENTS)
        for (ambi_dim turn = 0; turn < count; turn++)
            horner_step(operands, turn, &y);
    else
        ambi_for(count, horner_step, operands, &y, 1);
    return ambi_scope_return(scope, count == 0 ? ambi_copy(y) : y);
}

/* Arithmetic */

static ambi_tensor *with_leading_zeros(ambi_tensor *p, ambi_dim count) {
    ambi_tensor *zeros = ambi_zeros_view(AMBI_DIMS(count), ambi_dtype_of(p));
    return count == 0 ? p : ambi_concatenate(AMBI_TENSORS(zeros, p), 0);
}

/* What is left has at least one coefficient, so the zero polynomial is [0]. */
static ambi_tensor *without_leading_zeros(ambi_tensor *p) {
    ambi_dim length = ambi_dim_max(length_of(p), 1);
    p = with_leading_zeros(p, ambi_dim_subtract(length, length_of(p)));
    ambi_tensor *candidates = ambi_slice(p, 0, 0, ambi_dim_subtract(length, 1), 1);
    ambi_tensor *stops = ambi_concatenate(
        AMBI_TENSORS(ambi_astype(candidates, AMBI_BOOL), ambi_ones(AMBI_DIMS(1), AMBI_BOOL)), 0);
    ambi_dim first = ambi_to_dim(ambi_argmax(stops, AMBI_ALL_AXES, false));
    return ambi_slice(p, 0, first, ambi_dim_subtract(length, first), 1);
}

static ambi_tensor *by_powers(const char *name,
                              ambi_tensor *(*combine)(ambi_tensor *, ambi_tensor *), ambi_tensor *p,
                              ambi_tensor *q) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *pair[] = {p, q};
    as_vectors(name, pair);
    ambi_dim length = ambi_dim_max(length_of(p), length_of(q));
    for (int i = 0; i < 2; i++)
        pair[i] = with_leading_zeros(pair[i], ambi_dim_subtract(length, length_of(pair[i])));
    return ambi_scope_return(scope, combine(pair[0], pair[1]));
}

ambi_tensor *ambi_polyadd(ambi_tensor *p, ambi_tensor *q) {
    return by_powers("polyadd", ambi_add, p, q);
}

ambi_tensor *ambi_polysub(ambi_tensor *p, ambi_tensor *q) {
    ambi_require_kind("polysub", ambi_result_type(AMBI_TENSORS(p, q)), AMBI_NUMBER);
    return by_powers("polysub", ambi_subtract, p, q);
}

ambi_tensor *ambi_polymul(ambi_tensor *p, ambi_tensor *q) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *pair[] = {p, q};
    as_vectors("polymul", pair);
    for (int i = 0; i < 2; i++)
        pair[i] = without_leading_zeros(pair[i]);
    return ambi_scope_return(scope, ambi_convolve(pair[0], pair[1], AMBI_OVERLAP_FULL));
}

/* Calculus */

static bool check_order(const char *name, int64_t order, const char *opposite) {
    if (order < 0)
        ambi_fail(AMBI_VALUE_ERROR, "%s: the order, %lld, is negative; use %s instead", name,
                  (long long)order, opposite);
    return ambi_ok();
}

/* count, count - 1, ... 1 */
static ambi_tensor *powers_from(ambi_dim count) {
    return ambi_subtract(ambi_dim_scalar(count), ambi_iota(count));
}

ambi_tensor *ambi_polyder(ambi_tensor *p, int64_t order) {
    ambi_scope scope = ambi_scope_open();
    p = as_vector("polyder", p);
    for (int64_t done = 0; done < order && ambi_ok(); done++) {
        ambi_dim degree = ambi_dim_max(ambi_dim_subtract(length_of(p), 1), 0);
        p = ambi_multiply(ambi_slice(p, 0, 0, degree, 1), powers_from(degree));
        p = ambi_scope_return(scope, p);
        if (degree == 0)
            break;
    }
    return ambi_scope_return(scope, check_order("polyder", order, "polyint") ? p : ambi_poison());
}

ambi_tensor *ambi_polyint(ambi_tensor *p, int64_t order, ambi_tensor *constants) {
    if (!check_order("polyint", order, "polyder"))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *pair[] = {p, constants ? constants : ambi_boolean(false)};
    if (order == 0)
        return ambi_scope_return(scope, as_vector("polyint", p));
    ambi_promote(pair, 2, true);
    as_vectors("polyint", pair);
    ambi_dim last = ambi_dim_subtract(length_of(pair[1]), 1);
    if (!ambi_dim_require_at_most(0, last) ||
        !ambi_dim_require_at_most(ambi_dim_min(last, ambi_dim_subtract(order - 1, last)), 0))
        ambi_fail(AMBI_VALUE_ERROR,
                  "polyint: %lld integrations need as many constants, or one, not %s",
                  (long long)order, AMBI_DIM_TEXT(length_of(pair[1])));
    ambi_scope steps = ambi_scope_open();
    p = pair[0];
    for (int64_t done = 0; done < order && ambi_ok(); done++) {
        ambi_tensor *constant = ambi_slice(pair[1], 0, ambi_dim_min(done, last), 1, 1);
        p = ambi_concatenate(AMBI_TENSORS(ambi_divide(p, powers_from(length_of(p))), constant), 0);
        p = ambi_scope_return(steps, p);
    }
    return ambi_scope_return(scope, p);
}
