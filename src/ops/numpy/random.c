#include "ops/numpy/random.h"

#include "ops/global/layouts.h"
#include "ops/numpy/broadcasting.h"
#include "ops/ops.h"
#include "ops/primitives/random.h"

/* A draw is laid out as its parameters are. */
static ambi_tensor *parameter_like(ambi_tensor *like, double value) {
    ambi_tensor *number = ambi_scalar(value);
    return ambi_sharding_like(like)
               ? ambi_spread_like(ambi_broadcast_to(number, ambi_shape(like)), like)
               : number;
}

static ambi_tensor *standard(ambi_tensor *key, ambi_distribution distribution, ambi_tensor *like,
                             ambi_dtype dtype) {
    ambi_draw draw = {
        distribution, {ambi_scalar(0), parameter_like(like, 1)}, ambi_shape(like), dtype};
    return ambi_draw_from_key(key, &draw);
}

ambi_tensor *ambi_uniform_from_key(ambi_tensor *key, ambi_tensor *like, ambi_dtype dtype) {
    return standard(key, AMBI_SAMPLE_uniform, like, dtype);
}

ambi_tensor *ambi_normal_from_key(ambi_tensor *key, ambi_tensor *like, ambi_dtype dtype) {
    return standard(key, AMBI_SAMPLE_normal, like, dtype);
}

/* The next key, for a draw with these parameters. `second` may be NULL. */
static ambi_tensor *key_for(ambi_generator *generator, ambi_tensor *first, ambi_tensor *second) {
    ambi_tensor *key = ambi_key_supplied_to(ambi_random_key(generator), first);
    return second ? ambi_key_supplied_to(key, second) : key;
}

/* Element by element */

/* The shape of a draw: `size`, or with none, what the parameters broadcast to. They are made ready
 * for that, in their array. */
static ambi_dims shape_for(const char *name, ambi_dims size, ambi_tensor **parameters, int count) {
    if (!ambi_check_shape(name, &size))
        return AMBI_NO_DIMS;
    for (int i = 0; i < count && size.count; i++)
        parameters[i] = ambi_settle_ones_for(parameters[i], size, 0);
    if (size.count)
        return size;
    ambi_settle_ones(parameters, count, 0);
    ambi_array arrays[] = {parameters[0]->array, parameters[count - 1]->array};
    return ambi_broadcast_shapes(name, arrays, count, &size) ? size : AMBI_NO_DIMS;
}

static ambi_dtype real_type(ambi_tensor *const *parameters, int count) {
    return ambi_inexact_type(ambi_result_type(parameters, count));
}

/* A call that is refused here takes no place in the stream. `second` may be NULL. */
static ambi_tensor *sample(ambi_generator *generator, ambi_distribution distribution,
                           ambi_tensor *first, ambi_tensor *second, ambi_dims size,
                           ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    const ambi_distribution_facts *facts = &ambi_distributions[distribution];
    int count = ambi_parameter_count(distribution);
    ambi_draw draw = {distribution, {first, second}};
    draw.shape = shape_for(facts->caller, size, draw.parameters, count);
    draw.dtype = ambi_dtype_or(facts->caller, dtype,
                               facts->result == AMBI_GIVES_REAL ? real_type(draw.parameters, count)
                               : facts->result == AMBI_GIVES_TRUTH ? AMBI_BOOL
                                                                   : AMBI_INT64);
    ambi_check_draw(&draw);
    return ambi_scope_return(scope, ambi_draw_from_key(key_for(generator, first, second), &draw));
}

#define SAMPLER_1(name, distribution, first)                                                       \
    ambi_tensor *ambi_random_##name(ambi_generator *generator, ambi_tensor *first,                 \
                                    ambi_dims shape, ambi_dtype dtype) {                           \
        return sample(generator, AMBI_SAMPLE_##distribution, first, NULL, shape, dtype);           \
    }
#define SAMPLER_2(name, distribution, first, second)                                               \
    ambi_tensor *ambi_random_##name(ambi_generator *generator, ambi_tensor *first,                 \
                                    ambi_tensor *second, ambi_dims shape, ambi_dtype dtype) {      \
        return sample(generator, AMBI_SAMPLE_##distribution, first, second, shape, dtype);         \
    }

SAMPLER_2(uniform, uniform, low, high)
SAMPLER_2(normal, normal, mean, std)
SAMPLER_2(lognormal, lognormal, mean, std)
SAMPLER_2(laplace, laplace, location, scale)
SAMPLER_2(logistic, logistic, location, scale)
SAMPLER_2(gumbel, gumbel, location, scale)
SAMPLER_1(exponential, exponential, scale)
SAMPLER_2(gamma, gamma, concentration, scale)
SAMPLER_2(beta, beta, a, b)
SAMPLER_1(chisquare, chisquare, degrees)
SAMPLER_1(standard_t, student_t, degrees)
SAMPLER_2(integers, below, low, high)
SAMPLER_2(integers_through, through, low, high)
SAMPLER_1(bernoulli, bernoulli, p)
SAMPLER_1(geometric, geometric, p)
SAMPLER_1(poisson, poisson, mean)
SAMPLER_2(binomial, binomial, trials, p)

ambi_tensor *ambi_random(ambi_generator *generator, ambi_dims shape, ambi_dtype dtype) {
    ambi_require_kind("random", ambi_dtype_or("random", dtype, AMBI_FLOAT32), AMBI_REAL);
    ambi_check_shape("random", &shape);
    return ambi_random_uniform(generator, ambi_scalar(0), ambi_scalar(1), shape, dtype);
}

ambi_tensor *ambi_dropout(ambi_tensor *x, double p) {
    if (!(p >= 0 && p <= 1))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "dropout: p is %g, and must be between 0 and 1", p);
    if (p == 0)
        return x;
    ambi_scope scope = ambi_scope_open();
    ambi_require_kind("dropout", ambi_dtype_of(x), AMBI_INEXACT);
    ambi_tensor *kept =
        ambi_random_bernoulli(NULL, parameter_like(x, 1 - p), ambi_shape(x), AMBI_BOOL);
    ambi_tensor *scale = ambi_scalar(p < 1 ? 1 / (1 - p) : 0);
    return ambi_scope_return(scope, ambi_where(kept, ambi_multiply(x, scale), ambi_integer(0)));
}

/* Over classes */

/* `size` and then the last axis of `x`, or no shape if there is no `size`. */
static ambi_dims with_classes(const char *name, ambi_dims size, const ambi_tensor *x) {
    if (ambi_ndim(x) == 0)
        ambi_fail(AMBI_VALUE_ERROR, "%s: needs an axis of classes, not a single number", name);
    if (ambi_check_shape(name, &size) && size.count)
        ambi_dims_push(name, &size, ambi_axis_size(x, -1));
    return size;
}

/* Gamma variables over their sum, from logarithms, since a small alpha makes them all underflow. */
ambi_tensor *ambi_random_dirichlet(ambi_generator *generator, ambi_tensor *alpha, ambi_dims shape,
                                   ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    dtype = ambi_dtype_or("dirichlet", dtype, real_type(&alpha, 1));
    ambi_require_kind("dirichlet", dtype, AMBI_REAL);
    shape = with_classes("dirichlet", shape, alpha);
    ambi_tensor *logs = sample(generator, AMBI_SAMPLE_log_gamma, alpha, NULL, shape, AMBI_FLOAT64);
    return ambi_scope_return(scope, ambi_astype(ambi_softmax(logs, -1), dtype));
}

ambi_tensor *ambi_random_multinomial(ambi_generator *generator, ambi_tensor *trials, ambi_tensor *p,
                                     ambi_dims shape, ambi_dtype dtype) {
    ambi_scope scope = ambi_scope_open();
    dtype = ambi_dtype_or("multinomial", dtype, AMBI_INT64);
    ambi_tensor *parameters[] = {ambi_expand_dims(trials, AMBI_DIMS(-1)), p};
    shape = shape_for("multinomial", with_classes("multinomial", shape, p), parameters, 2);
    ambi_multinomial_attributes how = {dtype, shape};
    ambi_check_multinomial(&how, &parameters[0]->array, &parameters[1]->array);
    ambi_tensor *inputs[] = {key_for(generator, trials, p), parameters[0], parameters[1]};
    ambi_tensor *counts = ambi_apply(&ambi_multinomial_primitive, &how, inputs, 3);
    return ambi_scope_return(scope, ambi_astype(counts, dtype));
}

ambi_dtype ambi_position_type(const char *name, ambi_dtype dtype, ambi_dim count) {
    dtype = ambi_dtype_or(name, dtype, AMBI_INT64);
    int64_t bits = dtype == AMBI_BOOL       ? 1
                   : dtype == AMBI_BFLOAT16 ? 8
                   : dtype == AMBI_FLOAT16  ? 11
                   : ambi_is_kind(dtype, AMBI_INEXACT)
                       ? (ambi_real_type(dtype) == AMBI_FLOAT32 ? 24 : 53)
                       : 8 * ambi_dtype_size(dtype) - ambi_is_kind(dtype, AMBI_SIGNED);
    if (bits < 62 && !ambi_dim_require_at_most(count, INT64_C(1) << bits))
        ambi_fail(AMBI_VALUE_ERROR, "%s: %s cannot tell %s positions apart; use a wider dtype",
                  name, ambi_dtype_name(dtype), AMBI_DIM_TEXT(count));
    return dtype;
}

static ambi_tensor *draw_classes(const char *name, ambi_generator *generator, ambi_tensor *odds,
                                 ambi_categorical_attributes how) {
    ambi_check_classes(name, &odds->array, &how.shape);
    ambi_tensor *key = key_for(generator, odds, NULL);
    return ambi_apply(&ambi_categorical_primitive, &how, AMBI_TENSORS(key, odds));
}

ambi_tensor *ambi_random_categorical(ambi_generator *generator, ambi_tensor *logits,
                                     ambi_tensor *weights, int64_t axis, ambi_dims shape,
                                     ambi_dtype dtype) {
    if (!logits == !weights)
        return AMBI_RAISE(AMBI_TYPE_ERROR, "categorical: give either logits or p");
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *odds = logits ? logits : weights;
    odds = ambi_moveaxis(odds, ambi_check_axis("categorical", axis, ambi_ndim(odds)), -1);
    dtype = ambi_position_type("categorical", dtype, ambi_axis_size(odds, -1));
    shape = shape_for("categorical", with_classes("categorical", shape, odds), &odds, 1);
    ambi_categorical_attributes how = {logits ? AMBI_ODDS_LOGITS : AMBI_ODDS_WEIGHTS, false, shape};
    how.shape.count -= how.shape.count > 0;
    return ambi_scope_return(scope,
                             ambi_astype(draw_classes("categorical", generator, odds, how), dtype));
}

/* Selections */

static ambi_tensor *first_in_order(ambi_generator *generator, ambi_dim population, ambi_dim count) {
    ambi_tensor *key = ambi_random_key(generator);
    return ambi_apply(&ambi_permutation_primitive,
                      &(ambi_permutation_attributes){population, count}, &key, 1);
}

static void check_choice(ambi_dim count, ambi_dim wanted, bool replace, const ambi_tensor *p) {
    if (!ambi_dim_require_at_most(replace ? ambi_dim_min(wanted, 1) : wanted, count))
        ambi_fail(AMBI_VALUE_ERROR, "choice: cannot draw %s from a population of %s%s",
                  AMBI_DIM_TEXT(wanted), AMBI_DIM_TEXT(count),
                  replace ? "" : " with replace=False");
    if (p && (ambi_ndim(p) != 1 || !ambi_dim_require_equal(ambi_axis_size(p, 0), count)))
        ambi_fail(AMBI_VALUE_ERROR, "choice: p has shape %s, and the population needs (%s,)",
                  AMBI_SHAPE_TEXT(&p->array), AMBI_DIM_TEXT(count));
}

ambi_tensor *ambi_random_positions(ambi_generator *generator, ambi_dim count, ambi_dims shape,
                                   bool replace, ambi_tensor *p) {
    if (!ambi_check_shape("choice", &shape))
        return ambi_poison();
    ambi_scope scope = ambi_scope_open();
    ambi_dim wanted = ambi_dim_product(shape.at, shape.count);
    check_choice(count, wanted, replace, p);
    ambi_categorical_attributes how = {AMBI_ODDS_PROBABILITIES, !replace, shape};
    ambi_tensor *positions = p ? draw_classes("choice", generator, p, how)
                             : replace
                                 ? ambi_random_integers(generator, ambi_integer(0),
                                                        ambi_dim_scalar(count), shape, AMBI_INT64)
                                 : ambi_reshape(first_in_order(generator, count, wanted), shape);
    return ambi_scope_return(scope, positions);
}

ambi_tensor *ambi_random_choice(ambi_generator *generator, ambi_tensor *x, ambi_dims shape,
                                bool replace, ambi_tensor *p, int64_t axis) {
    ambi_scope scope = ambi_scope_open();
    ambi_dim count = ambi_axis_size(x, ambi_check_axis("choice", axis, ambi_ndim(x)));
    ambi_tensor *positions = ambi_random_positions(generator, count, shape, replace, p);
    return ambi_scope_return(scope, ambi_take(x, ambi_supplied_to(positions, x), axis));
}

ambi_tensor *ambi_random_permutation(ambi_generator *generator, ambi_dim count) {
    ambi_scope scope = ambi_scope_open();
    ambi_check_shape("permutation", &AMBI_DIMS(count));
    return ambi_scope_return(scope, first_in_order(generator, count, count));
}

ambi_tensor *ambi_random_shuffled(ambi_generator *generator, ambi_tensor *x, int64_t axis) {
    ambi_scope scope = ambi_scope_open();
    ambi_dim count = ambi_axis_size(x, ambi_check_axis("permutation", axis, ambi_ndim(x)));
    ambi_tensor *order = ambi_supplied_to(ambi_random_permutation(generator, count), x);
    return ambi_scope_return(scope, ambi_take(x, order, axis));
}

void ambi_random_shuffle(ambi_generator *generator, ambi_tensor *x, int64_t axis) {
    ambi_scope scope = ambi_scope_open();
    ambi_check_axis("shuffle", axis, ambi_ndim(x));
    ambi_assign(x, ambi_random_shuffled(generator, x, axis));
    ambi_scope_close(scope);
}
