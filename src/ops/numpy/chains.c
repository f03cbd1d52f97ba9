/* Products of many matrices. */
#include <math.h>

#include "ops/ops.h"
#include "tensor/examples.h"

/* Planning takes time cubic in the length. */
enum { LONGEST_CHAIN = 1024 };

/* The best way to multiply a stretch of the chain. */
typedef struct {
    double work;
    int split; /* the last matrix of the left factor */
} stretch;

typedef struct {
    ambi_tensor *const *matrices;
    int count;
    stretch *stretches; /* by first and last matrix */
} chain;

static stretch *between(const chain *c, int first, int last) {
    return &c->stretches[first * c->count + last];
}

/* Matrix i has sizes[i] rows and sizes[i + 1] columns. */
static void plan(const chain *c, const double *sizes) {
    for (int last = 0; last < c->count; last++) {
        *between(c, last, last) = (stretch){0};
        for (int first = last - 1; first >= 0; first--) {
            stretch best = {INFINITY, first};
            for (int split = first; split < last; split++) {
                double work = between(c, first, split)->work + between(c, split + 1, last)->work +
                              sizes[first] * sizes[split + 1] * sizes[last + 1];
                best = work < best.work ? (stretch){work, split} : best;
            }
            *between(c, first, last) = best;
        }
    }
}

static ambi_tensor *multiply(const chain *c, int first, int last) {
    if (first == last)
        return c->matrices[first];
    int split = between(c, first, last)->split;
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *left = multiply(c, first, split);
    return ambi_scope_return(scope, ambi_matmul(left, multiply(c, split + 1, last)));
}

static void check_chain(ambi_tensor *const *matrices, int count) {
    for (int i = 0; i < count && ambi_ok(); i++) {
        const ambi_array *x = &matrices[i]->array, *before = &matrices[i ? i - 1 : 0]->array;
        if (x->ndim != 2 && (x->ndim != 1 || (i > 0 && i < count - 1)))
            ambi_fail(AMBI_VALUE_ERROR, "multi_dot: operand %d, of shape %s, is not a matrix", i,
                      AMBI_SHAPE_TEXT(x));
        else if (i > 0 && !ambi_dim_require_equal(before->shape[before->ndim - 1], x->shape[0]))
            ambi_fail(AMBI_VALUE_ERROR,
                      "multi_dot: operands %d and %d, of shapes %s and %s, do not align", i - 1, i,
                      AMBI_SHAPE_TEXT(before), AMBI_SHAPE_TEXT(x));
    }
}

ambi_tensor *ambi_multi_dot(ambi_tensor *const *matrices, int count) {
    if (count < 2 || count > LONGEST_CHAIN)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "multi_dot: needs 2 to %d matrices, not %d",
                          LONGEST_CHAIN, count);
    if (count == 2)
        return ambi_dot(matrices[0], matrices[1]);
    ambi_scope scope = ambi_scope_open();
    ambi_tensor **factors = AMBI_TEMPORARY(ambi_tensor *, count);
    double *sizes = AMBI_TEMPORARY(double, count + 1);
    chain c = {factors, count, AMBI_TEMPORARY(stretch, (int64_t)count * count)};
    check_chain(matrices, count);
    if (!ambi_ok())
        return ambi_scope_return(scope, ambi_poison());
    for (int i = 0; i < count; i++) {
        factors[i] = matrices[i];
        sizes[i] = ambi_dim_estimate(ambi_axis_size(matrices[i], 0));
        sizes[i + 1] = ambi_dim_estimate(ambi_axis_size(matrices[i], -1));
    }
    sizes[0] = ambi_ndim(matrices[0]) == 1 ? 1 : sizes[0];
    sizes[count] = ambi_ndim(matrices[count - 1]) == 1 ? 1 : sizes[count];
    /* Otherwise the order would decide which products wrap or round in a narrower dtype. */
    ambi_promote(factors, count, false);
    plan(&c, sizes);
    return ambi_scope_return(scope, multiply(&c, 0, count - 1));
}

ambi_tensor *ambi_matrix_power(ambi_tensor *x, int64_t exponent) {
    if (ambi_ndim(x) < 2 || !ambi_dim_require_equal(ambi_axis_size(x, -2), ambi_axis_size(x, -1)))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "matrix_power: shape %s does not hold square matrices",
                          AMBI_SHAPE_TEXT(&x->array));
    if (exponent < 0)
        return AMBI_RAISE(AMBI_VALUE_ERROR,
                          "matrix_power: the power %lld needs an inverse, which Ambi does not "
                          "compute",
                          (long long)exponent);
    ambi_scope scope = ambi_scope_open();
    if (exponent == 0) {
        ambi_dim side = ambi_axis_size(x, -1);
        ambi_tensor *identity = ambi_eye(side, side, 0, ambi_dtype_of(x));
        return ambi_scope_return(scope, ambi_copy(ambi_broadcast_to(identity, ambi_shape(x))));
    }
    ambi_tensor *power = x;
    for (int bit = 62 - __builtin_clzll((uint64_t)exponent); bit >= 0; bit--) {
        power = ambi_matmul(power, power);
        power = ambi_scope_return(scope, exponent >> bit & 1 ? ambi_matmul(power, x) : power);
    }
    return ambi_scope_return(scope, power);
}
