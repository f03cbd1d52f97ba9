#include "ops/primitives/random.h"

#include <math.h>
#include <string.h>

#include "ir/attributes.h"
#include "ops/global/rules.h"
#include "ops/ops.h"
#include "ops/primitives/catalog.h"

static void check_key(const ambi_launch *call) {
    const ambi_array *key = call->in;
    if (key->dtype != AMBI_UINT64 || key->ndim != 1 || key->shape[0] != 2)
        ambi_fail(AMBI_VALUE_ERROR, "%s: a key is two uint64, not %s of shape %s",
                  call->primitive->name, ambi_dtype_name(key->dtype), AMBI_SHAPE_TEXT(key));
}

static ambi_key key_of(const ambi_launch *call) {
    const uint64_t *words = call->in->data;
    return (ambi_key){words[0], words[call->in->strides[0]]};
}

/* Fails unless `array` broadcasts to `shape`, without making it larger. */
static void check_broadcast(const char *name, const ambi_array *array, const ambi_dims *shape) {
    bool fits = array->ndim <= shape->count;
    for (int back = 1; fits && back <= array->ndim; back++) {
        ambi_dim size = array->shape[array->ndim - back];
        fits = size == 1 || ambi_dim_require_equal(size, shape->at[shape->count - back]);
    }
    if (!fits)
        ambi_fail(AMBI_VALUE_ERROR, "%s: parameters of shape %s do not broadcast to size %s", name,
                  AMBI_SHAPE_TEXT(array), AMBI_DIMS_TEXT(*shape));
}

/* Element by element. There are three primitives, as they fail and differentiate differently:
 *
 *     random        (key)              The parameters are numbers that have been checked.
 *     sample        (key, parameters)  The kernel checks them, and they get gradients.
 *     sample_slope  (key, parameters)  The derivative of `sample` by a gamma variable's shape. */

typedef struct {
    int64_t distribution, dtype;
    ambi_dims shape;
} sample_attributes;

typedef struct {
    sample_attributes sample;
    double parameters[2];
} random_attributes;

typedef struct {
    sample_attributes sample;
    int64_t parameter;
} slope_attributes;

// clang-format off
#define SAMPLE_FIELDS \
    {"distribution", AMBI_FIELD_INT}, {"dtype", AMBI_FIELD_DTYPE}, {"shape", AMBI_FIELD_DIMS}
// clang-format on

static void check_types(const sample_attributes *sample, const ambi_array *parameters, int count) {
    static const int kinds[] = {[AMBI_GIVES_REAL] = AMBI_REAL,
                                [AMBI_GIVES_COUNT] = AMBI_INTEGER | AMBI_REAL,
                                [AMBI_GIVES_INTEGER] = AMBI_EXACT,
                                [AMBI_GIVES_TRUTH] = AMBI_ANY_KIND};
    const ambi_distribution_facts *facts = &ambi_distributions[sample->distribution];
    ambi_require_kind(facts->caller, (ambi_dtype)sample->dtype, kinds[facts->result]);
    if (!ambi_check_shape(facts->caller, &sample->shape))
        return;
    for (int i = 0; i < count; i++) {
        ambi_require_kind(facts->caller, parameters[i].dtype,
                          facts->result == AMBI_GIVES_INTEGER ? AMBI_EXACT : AMBI_ORDERED);
        check_broadcast(facts->caller, &parameters[i], &sample->shape);
    }
}

static void infer_draw(const ambi_launch *call, ambi_type *type, bool has_parameters) {
    const sample_attributes *sample = call->attributes;
    if (sample->distribution < 0 || sample->distribution >= AMBI_DISTRIBUTION_COUNT ||
        call->in_count != 1 + has_parameters * ambi_parameter_count(sample->distribution)) {
        ambi_fail(AMBI_VALUE_ERROR, "%s: there is no distribution %lld with %d inputs",
                  call->primitive->name, (long long)sample->distribution, call->in_count);
        return;
    }
    check_key(call);
    check_types(sample, call->in + 1, call->in_count - 1);
    *type = (ambi_type){(ambi_dtype)sample->dtype, sample->shape};
}

static void infer_random(const ambi_launch *call, ambi_type *type) {
    infer_draw(call, type, false);
}

static void infer_sample(const ambi_launch *call, ambi_type *type) {
    infer_draw(call, type, true);
}

static void infer_slope(const ambi_launch *call, ambi_type *type) {
    const slope_attributes *slope = call->attributes;
    infer_draw(call, type, true);
    if (!ambi_is_gamma_shape(slope->sample.distribution, slope->parameter))
        ambi_fail(AMBI_VALUE_ERROR, "sample_slope: parameter %lld is no gamma variable's shape",
                  (long long)slope->parameter);
}

static void run_random(const ambi_launch *call) {
    const random_attributes *random = call->attributes;
    ambi_array parameters[] = {{(void *)&random->parameters[0], AMBI_FLOAT64},
                               {(void *)&random->parameters[1], AMBI_FLOAT64}};
    ambi_sample(key_of(call), random->sample.distribution, parameters, call->out);
}

static void run_sample(const ambi_launch *call) {
    const sample_attributes *sample = call->attributes;
    ambi_sample(key_of(call), sample->distribution, call->in + 1, call->out);
}

static void run_slope(const ambi_launch *call) {
    const slope_attributes *slope = call->attributes;
    ambi_sample_slopes(key_of(call), slope->sample.distribution, (int)slope->parameter,
                       call->in + 1, call->out);
}

static void refuse_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    const slope_attributes *slope = back->attributes;
    const ambi_distribution_facts *facts = &ambi_distributions[slope->sample.distribution];
    (void)gradients;
    ambi_fail(AMBI_RUNTIME_ERROR,
              "%s: only the first derivative by %s is available; detach() that gradient",
              facts->caller, facts->parameters[slope->parameter]);
}

/* A rank makes only its piece of a draw, which has the values that the whole has there. */

typedef struct {
    slope_attributes slope; /* of the piece; its parameter is -1 for the values themselves */
    ambi_dims whole, start;
} piece_attributes;

static void infer_piece(const ambi_launch *call, ambi_type *type) {
    const piece_attributes *piece = call->attributes;
    infer_draw(call, type, true);
    if (piece->whole.count != type->shape.count || piece->start.count != type->shape.count)
        ambi_fail(AMBI_VALUE_ERROR, "sample_piece: the piece is not one of the whole");
}

static void run_piece(const ambi_launch *call) {
    const piece_attributes *piece = call->attributes;
    ambi_sample_piece(key_of(call), piece->slope.sample.distribution, (int)piece->slope.parameter,
                      call->in + 1, call->out, piece->whole.at, piece->start.at);
}

static const ambi_primitive piece_primitive = {
    .name = "sample_piece",
    .fields = (const ambi_field[]){SAMPLE_FIELDS,
                                   {"parameter", AMBI_FIELD_INT},
                                   {"whole", AMBI_FIELD_DIMS},
                                   {"start", AMBI_FIELD_DIMS},
                                   {0}},
    .inputs = AMBI_ANY_COUNT,
    .outputs = 1,
    .flags = AMBI_CHECKS_DATA,
    .infer = infer_piece,
    .kernel = {[AMBI_CPU] = run_piece},
};

static void offer_draw(const ambi_launch *call, ambi_signatures *list) {
    int ndim = (int)list->types->shape.count;
    for (int axis = 0; axis < ndim; axis++) {
        ambi_sbp *row = ambi_add_signature(list);
        row[call->in_count] = (ambi_sbp)axis;
        for (int i = 1; i < call->in_count; i++) {
            int own = axis - ndim + call->in[i].ndim;
            if (own >= 0 && call->in[i].shape[own] == list->types->shape.at[axis])
                row[i] = (ambi_sbp)own;
        }
    }
}

static void draw_piece(ambi_sharded_call *call) {
    const ambi_launch *launch = call->launch;
    const ambi_sharding *sharding = call->out->sharding;
    const ambi_dims *whole = &call->types->shape;
    piece_attributes piece = {{.parameter = -1}, *whole, *whole};
    memcpy(&piece, launch->attributes, ambi_attributes_size(launch->primitive));
    piece.slope.sample.shape = ambi_result_shape(call, 0);
    for (int axis = 0; axis < whole->count; axis++)
        piece.start.at[axis] =
            ambi_portion_of(sharding, sharding->placement->own, axis, whole->at[axis]).start;
    call->results[0] = ambi_apply(&piece_primitive, &piece, call->pieces, launch->in_count);
}

const ambi_primitive ambi_random_primitive = {
    .name = "random",
    .fields =
        (const ambi_field[]){
            SAMPLE_FIELDS, {"first", AMBI_FIELD_FLOAT}, {"second", AMBI_FIELD_FLOAT}, {0}},
    .inputs = 1,
    .outputs = 1,
    .infer = infer_random,
    .kernel = {[AMBI_CPU] = run_random},
};

const ambi_primitive ambi_sample_slope_primitive = {
    .name = "sample_slope",
    .fields = (const ambi_field[]){SAMPLE_FIELDS, {"parameter", AMBI_FIELD_INT}, {0}},
    .inputs = AMBI_ANY_COUNT,
    .outputs = 1,
    .flags = AMBI_CHECKS_DATA,
    .infer = infer_slope,
    .kernel = {[AMBI_CPU] = run_slope},
    .gradient = refuse_gradient,
    .sharding = {offer_draw, .run = draw_piece},
};

/* Gradients draw the same noise again from the key, so no result is kept for them. */

static ambi_tensor *redraw(const ambi_pullback *back, ambi_distribution distribution,
                           ambi_tensor *first, ambi_tensor *second) {
    const sample_attributes *sample = back->attributes;
    ambi_draw draw = {
        distribution, {first, second}, sample->shape, ambi_dtypes[sample->dtype].lane};
    return ambi_draw_from_key(back->in[0], &draw);
}

static ambi_tensor *implicit_slope(const ambi_pullback *back, int parameter, ambi_tensor *second) {
    slope_attributes slope = {*(const sample_attributes *)back->attributes, parameter};
    slope.sample.dtype = ambi_dtypes[slope.sample.dtype].lane;
    ambi_tensor *inputs[] = {back->in[0], back->in[1], second};
    return ambi_apply(&ambi_sample_slope_primitive, &slope, inputs, back->in_count);
}

/* A scale of a wider dtype does not widen the product. */
static ambi_tensor *scaled(ambi_tensor *x, ambi_tensor *scale) {
    ambi_tensor *product = ambi_multiply(x, ambi_astype(scale, ambi_dtype_of(x)));
    ambi_drop(x);
    return product;
}

/* The derivative of each value by a parameter. */
static ambi_tensor *derivative(const ambi_pullback *back, int parameter) {
    ambi_distribution distribution = ((const sample_attributes *)back->attributes)->distribution;
    ambi_tensor *first = back->in[1], *second = back->in_count > 2 ? back->in[2] : NULL;
    ambi_tensor *zero = ambi_scalar(0), *one = ambi_scalar(1);
    switch (distribution) {
    case AMBI_SAMPLE_uniform: {
        ambi_tensor *unit = redraw(back, distribution, zero, one);
        return parameter ? unit : ambi_subtract(one, unit);
    }
    case AMBI_SAMPLE_normal:
    case AMBI_SAMPLE_laplace:
    case AMBI_SAMPLE_logistic:
    case AMBI_SAMPLE_gumbel:
        return parameter ? redraw(back, distribution, zero, one) : one;
    case AMBI_SAMPLE_exponential:
        return redraw(back, distribution, one, NULL);
    case AMBI_SAMPLE_lognormal: {
        ambi_tensor *x = redraw(back, distribution, first, second);
        return parameter ? ambi_multiply(x, redraw(back, AMBI_SAMPLE_normal, zero, one)) : x;
    }
    case AMBI_SAMPLE_gamma:
        return parameter ? redraw(back, distribution, first, one)
                         : scaled(implicit_slope(back, 0, one), second);
    default:
        return implicit_slope(back, parameter, second);
    }
}

static void sample_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *head = back->heads[0];
    head = ambi_astype(head, ambi_dtypes[ambi_dtype_of(head)].lane);
    for (int i = 1; i < back->in_count; i++)
        if (back->needed[i])
            gradients[i] = ambi_multiply(head, derivative(back, i - 1));
}

const ambi_primitive ambi_sample_primitive = {
    .name = "sample",
    .fields = (const ambi_field[]){SAMPLE_FIELDS, {0}},
    .inputs = AMBI_ANY_COUNT,
    .outputs = 1,
    .flags = AMBI_CHECKS_DATA,
    .infer = infer_sample,
    .kernel = {[AMBI_CPU] = run_sample},
    .gradient = sample_gradient,
    .reads = {0, AMBI_READS_INPUTS, AMBI_READS_INPUTS},
    .sharding = {offer_draw, .run = draw_piece},
};

static bool has_plain_parameters(const ambi_draw *draw) {
    const ambi_tensor *first = draw->parameters[0], *second = draw->parameters[1];
    return ambi_ok() && first->literal && (!second || second->literal);
}

void ambi_check_draw(const ambi_draw *draw) {
    ambi_array parameters[2];
    int count = ambi_parameter_count(draw->distribution);
    for (int i = 0; i < count; i++)
        parameters[i] = draw->parameters[i]->array;
    check_types(&(sample_attributes){draw->distribution, draw->dtype, draw->shape}, parameters,
                count);
    bool empty = false;
    for (int axis = 0; ambi_ok() && axis < draw->shape.count; axis++)
        empty |= draw->shape.at[axis] == 0;
    if (!empty && has_plain_parameters(draw))
        ambi_check_parameters(draw->distribution, parameters, draw->dtype);
}

/* Stores the parameters as attributes, unless that would round a bound or hide a failure. */
static bool is_fixed(const ambi_draw *draw, double *parameters) {
    ambi_sample_result result = ambi_distributions[draw->distribution].result;
    bool fixed = has_plain_parameters(draw);
    if (fixed && result == AMBI_GIVES_COUNT && ambi_is_kind(draw->dtype, AMBI_INTEGER))
        fixed = ambi_dtype_size(draw->dtype) == sizeof(int64_t);
    for (int i = 0; fixed && i < ambi_parameter_count(draw->distribution); i++) {
        parameters[i] = ambi_item(draw->parameters[i]);
        fixed = result != AMBI_GIVES_INTEGER || fabs(parameters[i]) < 0x1p53;
    }
    return fixed;
}

ambi_tensor *ambi_draw_from_key(ambi_tensor *key, const ambi_draw *draw) {
    random_attributes random = {{draw->distribution, draw->dtype, draw->shape}};
    if (is_fixed(draw, random.parameters))
        return ambi_apply(&ambi_random_primitive, &random, &key, 1);
    ambi_tensor *inputs[] = {key, draw->parameters[0], draw->parameters[1]};
    int count = 1 + ambi_parameter_count(draw->distribution);
    bool discrete = ambi_distributions[draw->distribution].result != AMBI_GIVES_REAL;
    for (int i = 1; i < count && discrete && ambi_is_kind(draw->dtype, AMBI_INEXACT); i++)
        inputs[i] = ambi_detach(inputs[i]);
    return ambi_apply(&ambi_sample_primitive, &random.sample, inputs, count);
}

/* From classes */

bool ambi_check_classes(const char *name, const ambi_array *odds, const ambi_dims *rows) {
    if (odds->ndim == 0 || !ambi_dim_require_at_most(1, odds->shape[odds->ndim - 1]))
        ambi_fail(AMBI_VALUE_ERROR, "%s: needs an axis with at least one class, not shape %s", name,
                  AMBI_SHAPE_TEXT(odds));
    ambi_require_kind(name, odds->dtype, AMBI_ORDERED);
    ambi_array leading = *odds;
    leading.ndim--;
    if (ambi_ok() && ambi_check_shape(name, rows))
        check_broadcast(name, &leading, rows);
    return ambi_ok();
}

static void infer_categorical(const ambi_launch *call, ambi_type *type) {
    const ambi_categorical_attributes *how = call->attributes;
    const char *name = how->odds == AMBI_ODDS_PROBABILITIES ? "choice" : "categorical";
    check_key(call);
    if (how->odds < 0 || how->odds > AMBI_ODDS_PROBABILITIES ||
        (how->distinct && (how->odds != AMBI_ODDS_PROBABILITIES || call->in[1].ndim != 1)))
        ambi_fail(AMBI_VALUE_ERROR, "categorical: cannot draw from odds of this kind");
    ambi_check_classes(name, &call->in[1], &how->shape);
    *type = (ambi_type){AMBI_INT64, how->shape};
}

static void run_categorical(const ambi_launch *call) {
    const ambi_categorical_attributes *how = call->attributes;
    if (how->distinct)
        ambi_sample_distinct(key_of(call), &call->in[1], call->out);
    else
        ambi_sample_classes(key_of(call), &call->in[1], how->odds, call->out);
}

const ambi_primitive ambi_categorical_primitive = {
    .name = "categorical",
    .fields = (const ambi_field[]){{"odds", AMBI_FIELD_INT},
                                   {"distinct", AMBI_FIELD_INT},
                                   {"shape", AMBI_FIELD_DIMS},
                                   {0}},
    .inputs = 2,
    .outputs = 1,
    .flags = AMBI_CHECKS_DATA,
    .infer = infer_categorical,
    .kernel = {[AMBI_CPU] = run_categorical},
};

void ambi_check_multinomial(const ambi_multinomial_attributes *how, const ambi_array *trials,
                            const ambi_array *p) {
    ambi_dims rows = how->shape;
    rows.count -= rows.count > 0;
    if (!ambi_check_classes("multinomial", p, &rows))
        return;
    if (how->shape.count == 0 || how->shape.at[rows.count] != p->shape[p->ndim - 1] ||
        (trials->ndim && trials->shape[trials->ndim - 1] != 1))
        ambi_fail(AMBI_VALUE_ERROR, "multinomial: the last axis is for the classes alone");
    ambi_require_kind("multinomial", (ambi_dtype)how->fits, AMBI_INTEGER | AMBI_REAL);
    ambi_require_kind("multinomial", trials->dtype, AMBI_ORDERED);
    check_broadcast("multinomial", trials, &how->shape);
}

static void infer_multinomial(const ambi_launch *call, ambi_type *type) {
    const ambi_multinomial_attributes *how = call->attributes;
    check_key(call);
    ambi_check_multinomial(how, &call->in[1], &call->in[2]);
    *type = (ambi_type){AMBI_INT64, how->shape};
}

static void run_multinomial(const ambi_launch *call) {
    const ambi_multinomial_attributes *how = call->attributes;
    ambi_sample_counts(key_of(call), &call->in[1], &call->in[2], (ambi_dtype)how->fits, call->out);
}

const ambi_primitive ambi_multinomial_primitive = {
    .name = "multinomial",
    .fields = (const ambi_field[]){{"fits", AMBI_FIELD_DTYPE}, {"shape", AMBI_FIELD_DIMS}, {0}},
    .inputs = 3,
    .outputs = 1,
    .flags = AMBI_CHECKS_DATA,
    .infer = infer_multinomial,
    .kernel = {[AMBI_CPU] = run_multinomial},
};

static void infer_permutation(const ambi_launch *call, ambi_type *type) {
    const ambi_permutation_attributes *order = call->attributes;
    check_key(call);
    *type = (ambi_type){AMBI_INT64, AMBI_DIMS(order->count)};
    if (ambi_check_shape("permutation", &type->shape) &&
        !ambi_dim_require_at_most(order->count, order->population))
        ambi_fail(AMBI_VALUE_ERROR, "permutation: cannot take %s of %s",
                  AMBI_DIM_TEXT(order->count), AMBI_DIM_TEXT(order->population));
}

static void run_permutation(const ambi_launch *call) {
    const ambi_permutation_attributes *order = call->attributes;
    ambi_sample_order(key_of(call), order->population, call->out);
}

const ambi_primitive ambi_permutation_primitive = {
    .name = "permutation",
    .fields = (const ambi_field[]){AMBI_SIZE_FIELD("population"), AMBI_SIZE_FIELD("count"), {0}},
    .inputs = 1,
    .outputs = 1,
    .infer = infer_permutation,
    .kernel = {[AMBI_CPU] = run_permutation},
};
