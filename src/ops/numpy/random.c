#include "ops/numpy/random.h"

#include <math.h>

#include "ops/ops.h"
#include "ops/primitives/random.h"

static ambi_tensor *sample(ambi_tensor *key, ambi_distribution distribution, ambi_dims shape,
                           ambi_dtype dtype) {
    ambi_random_attributes attributes = {distribution, 0, dtype, shape};
    return ambi_apply(&ambi_random_primitive, &attributes, &key, 1);
}

ambi_tensor *ambi_uniform_from_key(ambi_tensor *key, ambi_dims shape, ambi_dtype dtype) {
    return sample(key, AMBI_SAMPLE_UNIFORM, shape, ambi_dtype_or("random", dtype, AMBI_FLOAT32));
}

ambi_tensor *ambi_normal_from_key(ambi_tensor *key, ambi_dims shape, ambi_dtype dtype) {
    return sample(key, AMBI_SAMPLE_NORMAL, shape, ambi_dtype_or("normal", dtype, AMBI_FLOAT32));
}

/* The shape of a draw whose parameters are `a` and `b`. */
static ambi_dims draw_shape(const char *name, ambi_dims shape, ambi_tensor *a, ambi_tensor *b) {
    ambi_dims common = AMBI_NO_DIMS;
    if (!ambi_check_shape(name, &shape))
        return common;
    ambi_array operands[] = {{.ndim = (int)shape.count, .shape = shape.at}, a->array, b->array};
    if (!ambi_broadcast_shapes(name, operands, AMBI_COUNT(operands), &common))
        return AMBI_NO_DIMS;
    bool grew = shape.count && common.count != shape.count;
    for (int axis = 0; axis < shape.count && !grew; axis++)
        grew = !ambi_dim_require_equal(common.at[axis], shape.at[axis]);
    if (grew)
        ambi_fail(AMBI_VALUE_ERROR,
                  "%s: parameters of shapes %s and %s do not broadcast to size %s", name,
                  AMBI_SHAPE_TEXT(&a->array), AMBI_SHAPE_TEXT(&b->array), AMBI_DIMS_TEXT(shape));
    return common;
}

static ambi_dtype draw_type(const char *name, ambi_dtype dtype, ambi_tensor *a, ambi_tensor *b) {
    ambi_dtype parameters = ambi_result_type(AMBI_TENSORS(a, b));
    ambi_require_kind(name, parameters, AMBI_ORDERED);
    dtype = ambi_dtype_or(name, dtype, ambi_inexact_type(parameters));
    return ambi_require_kind(name, dtype, AMBI_REAL) ? dtype : AMBI_FLOAT32;
}

/* The value of a parameter that is a plain number. Any other gives NaN, as its data is not known.
 */
static double known_value(ambi_tensor *x) {
    return x->weak && x->literal && ambi_ok() ? ambi_item(x) : NAN;
}

/* offset + scale * x, in the dtype of `x`. */
static ambi_tensor *stretch(ambi_tensor *x, ambi_tensor *scale, ambi_tensor *offset) {
    ambi_dtype dtype = ambi_dtype_of(x);
    x = ambi_astype(x, ambi_dtypes[dtype].lane);
    if (known_value(scale) != 1)
        x = ambi_multiply(x, scale);
    if (known_value(offset) != 0)
        x = ambi_add(x, offset);
    return ambi_astype(x, dtype);
}

ambi_tensor *ambi_random(ambi_generator *generator, ambi_dims shape, ambi_dtype dtype) {
    dtype = ambi_dtype_or("random", dtype, AMBI_FLOAT32);
    ambi_require_kind("random", dtype, AMBI_REAL);
    ambi_check_shape("random", &shape);
    return ambi_uniform_from_key(ambi_random_key(generator), shape, dtype);
}

ambi_tensor *ambi_random_uniform(ambi_generator *generator, ambi_tensor *low, ambi_tensor *high,
                                 ambi_dims shape, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    shape = draw_shape("uniform", shape, low, high);
    dtype = draw_type("uniform", dtype, low, high);
    ambi_dtype lane = ambi_dtypes[dtype].lane;
    double known = known_value(high) - known_value(low);
    ambi_tensor *width = !isnan(known)
                             ? ambi_scalar(known)
                             : ambi_subtract(ambi_astype(high, lane), ambi_astype(low, lane));
    ambi_tensor *unit = ambi_uniform_from_key(ambi_random_key(generator), shape, dtype);
    return ambi_scope_return(scope, stretch(unit, width, low));
}

ambi_tensor *ambi_random_normal(ambi_generator *generator, ambi_tensor *mean, ambi_tensor *std,
                                ambi_dims shape, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    shape = draw_shape("normal", shape, mean, std);
    dtype = draw_type("normal", dtype, mean, std);
    if (known_value(std) < 0)
        ambi_fail(AMBI_VALUE_ERROR, "normal: the scale is %g, and must not be negative",
                  known_value(std));
    ambi_tensor *standard = ambi_normal_from_key(ambi_random_key(generator), shape, dtype);
    return ambi_scope_return(scope, stretch(standard, std, mean));
}

ambi_tensor *ambi_random_integers(ambi_generator *generator, ambi_tensor *low, ambi_tensor *high,
                                  ambi_dims shape, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    dtype = ambi_dtype_or("randint", dtype, AMBI_INT64);
    ambi_randint_attributes attributes = {dtype, draw_shape("randint", shape, low, high)};
    ambi_tensor *key = ambi_random_key(generator);
    ambi_tensor *wide =
        ambi_apply(&ambi_randint_primitive, &attributes, AMBI_TENSORS(key, low, high));
    return ambi_scope_return(scope, ambi_astype(wide, dtype));
}

ambi_tensor *ambi_random_bernoulli(ambi_generator *generator, ambi_tensor *p, ambi_dims shape,
                                   ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    shape = draw_shape("bernoulli", shape, p, p);
    dtype = ambi_dtype_or("bernoulli", dtype, AMBI_BOOL);
    ambi_dtype lane = ambi_dtypes[draw_type("bernoulli", AMBI_DEFAULT_DTYPE, p, p)].lane;
    if (known_value(p) < 0 || known_value(p) > 1)
        ambi_fail(AMBI_VALUE_ERROR, "bernoulli: p is %g, and must be between 0 and 1",
                  known_value(p));
    ambi_tensor *unit = ambi_uniform_from_key(ambi_random_key(generator), shape, lane);
    return ambi_scope_return(scope, ambi_astype(ambi_less(unit, p), dtype));
}

ambi_tensor *ambi_random_permutation(ambi_generator *generator, ambi_dim count) {
    ambi_scope scope = ambi_scope_open();
    ambi_check_shape("permutation", &AMBI_DIMS(count));
    ambi_tensor *ranks =
        sample(ambi_random_key(generator), AMBI_SAMPLE_BITS, AMBI_DIMS(count), AMBI_UINT64);
    return ambi_scope_return(scope, ambi_argsort(ranks, 0, false));
}

ambi_tensor *ambi_dropout(ambi_tensor *x, double p) {
    if (!(p >= 0 && p <= 1))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "dropout: p is %g, and must be between 0 and 1", p);
    if (p == 0)
        return x;
    ambi_scope scope = ambi_scope_open();
    ambi_require_kind("dropout", ambi_dtype_of(x), AMBI_INEXACT);
    ambi_random_attributes coin = {AMBI_SAMPLE_BERNOULLI, 1 - p, AMBI_BOOL, ambi_shape(x)};
    ambi_tensor *key = ambi_random_key(NULL);
    ambi_tensor *kept = ambi_apply(&ambi_random_primitive, &coin, &key, 1);
    ambi_tensor *scale = ambi_scalar(p < 1 ? 1 / (1 - p) : 0);
    return ambi_scope_return(scope, ambi_where(kept, ambi_multiply(x, scale), ambi_integer(0)));
}
