/* The initializers of <ambi/init.h>. */
#include <math.h>

#include "dispatch/determine.h"
#include "ops/global/layouts.h"
#include "ops/numpy/random.h"
#include "ops/ops.h"
#include "ops/primitives/elementwise.h"
#include "ops/state/state.h"
#include "ops/state/variables.h"

static void destroy_initializer(void *self) {
    ambi_release(((ambi_initializer *)self)->tensor);
    ambi_release(((ambi_initializer *)self)->inner);
    ambi_release(((ambi_initializer *)self)->formula);
}

ambi_initializer *ambi_initializer_new(ambi_initializer contents) {
    ambi_initializer *self =
        ambi_ok() ? ambi_scope_adopt(ambi_object_new(sizeof *self, destroy_initializer)) : NULL;
    if (!self)
        return NULL;
    self->make = contents.make;
    self->draws = contents.draws;
    self->shares = contents.shares;
    self->tensor = ambi_retain(contents.tensor);
    self->inner = ambi_retain(contents.inner);
    self->formula = ambi_retain(contents.formula);
    for (int i = 0; i < AMBI_COUNT(self->numbers); i++)
        self->numbers[i] = contents.numbers[i];
    return self;
}

static bool is_fixed(ambi_dim size) {
    return size != AMBI_UNKNOWN_SIZE && !ambi_dim_is_symbol(size);
}

/* Fails if `value` does not broadcast to `shape`, as far as the sizes of both are known. */
static void check_array(const ambi_array *value, const ambi_array *shape) {
    bool fits = true;
    for (int axis = 0; axis < value->ndim; axis++) {
        int place = axis + shape->ndim - value->ndim;
        ambi_dim own = value->shape[axis], wanted = place < 0 ? 1 : shape->shape[place];
        fits &= own == 1 || own == wanted || !is_fixed(own) || !is_fixed(wanted);
    }
    if (!fits)
        ambi_fail(AMBI_VALUE_ERROR,
                  "FromArray: an array of shape %s cannot initialize a tensor of shape %s",
                  AMBI_SHAPE_TEXT(value), AMBI_SHAPE_TEXT(shape));
}

static ambi_tensor *make_constant(const ambi_initializer *self, ambi_tensor *like,
                                  ambi_tensor *key) {
    (void)key;
    check_array(&self->tensor->array, &like->array);
    const ambi_tensor *value = self->tensor;
    bool zero = value->literal && !ambi_is_kind(ambi_dtype_of(value), AMBI_COMPLEX) &&
                ambi_item(self->tensor) == 0 && !signbit(ambi_item(self->tensor));
    return zero ? ambi_zeros_like(like, AMBI_DEFAULT_DTYPE)
                : ambi_full_like(like, self->tensor, AMBI_DEFAULT_DTYPE);
}

ambi_initializer *ambi_init_constant(ambi_tensor *value) {
    if (ambi_current_draft() && value->value)
        return ambi_init_formula(value);
    ambi_mode mode = ambi_current_draft() ? ambi_suspend() : ambi_current_mode();
    value = value->literal ? value : ambi_copy(ambi_detach(value));
    ambi_resume(mode);
    return ambi_initializer_new((ambi_initializer){.make = make_constant, .tensor = value});
}

/* x * scale + shift in place, so that a large tensor needs no second one. */
static ambi_tensor *rescale(ambi_tensor *x, double scale, double shift) {
    ambi_apply_row_into(AMBI_ROW_multiply, x, ambi_scalar(scale));
    return shift == 0 ? x : ambi_apply_row_into(AMBI_ROW_add, x, ambi_scalar(shift));
}

/* Half types are drawn in float32, and rounded once. */
static ambi_dtype drawn_type(const ambi_tensor *like) {
    return ambi_dtypes[ambi_dtype_of(like)].lane;
}

static ambi_tensor *uniform_like(ambi_tensor *like, ambi_tensor *key, double low, double high) {
    ambi_tensor *unit = ambi_uniform_from_key(key, like, drawn_type(like));
    return ambi_astype(rescale(unit, high - low, low), ambi_dtype_of(like));
}

static ambi_tensor *normal_like(ambi_tensor *like, ambi_tensor *key, double mean, double std) {
    ambi_tensor *unit = ambi_normal_from_key(key, like, drawn_type(like));
    return ambi_astype(rescale(unit, std, mean), ambi_dtype_of(like));
}

static ambi_tensor *make_uniform(const ambi_initializer *self, ambi_tensor *like,
                                 ambi_tensor *key) {
    return uniform_like(like, key, self->numbers[0], self->numbers[1]);
}

ambi_initializer *ambi_init_uniform(double low, double high) {
    if (!(low <= high && isfinite(high - low)))
        ambi_fail(AMBI_VALUE_ERROR, "Uniform: [%g, %g) is not a finite range", low, high);
    return ambi_initializer_new(
        (ambi_initializer){.make = make_uniform, .draws = true, .numbers = {low, high}});
}

static ambi_tensor *make_normal(const ambi_initializer *self, ambi_tensor *like, ambi_tensor *key) {
    return normal_like(like, key, self->numbers[0], self->numbers[1]);
}

ambi_initializer *ambi_init_normal(double mean, double std) {
    if (!(std >= 0))
        ambi_fail(AMBI_VALUE_ERROR, "Normal: the standard deviation %g is negative", std);
    return ambi_initializer_new(
        (ambi_initializer){.make = make_normal, .draws = true, .numbers = {mean, std}});
}

/* The inverse of the distribution function, at uniform points between its values at the bounds. */
static ambi_tensor *make_truncated(const ambi_initializer *self, ambi_tensor *like,
                                   ambi_tensor *key) {
    double mean = self->numbers[0], width = self->numbers[1] * M_SQRT2;
    double low = self->numbers[2], high = self->numbers[3];
    double first = erf((low - mean) / width), last = erf((high - mean) / width);
    ambi_tensor *unit = ambi_uniform_from_key(key, like, AMBI_FLOAT64);
    ambi_tensor *values = rescale(ambi_erfinv(rescale(unit, last - first, first)), width, mean);
    return ambi_astype(ambi_clip(values, ambi_scalar(low), ambi_scalar(high)), ambi_dtype_of(like));
}

ambi_initializer *ambi_init_truncated_normal(double mean, double std, double low, double high) {
    if (!(std > 0 && low < high))
        ambi_fail(AMBI_VALUE_ERROR, "TruncatedNormal: needs std > 0 and low < high, not %g, %g, %g",
                  std, low, high);
    else if (low - mean > 6 * std || mean - high > 6 * std)
        ambi_fail(AMBI_VALUE_ERROR,
                  "TruncatedNormal: [%g, %g] is more than 6 standard deviations from the mean", low,
                  high);
    return ambi_initializer_new((ambi_initializer){
        .make = make_truncated, .draws = true, .numbers = {mean, std, low, high}});
}

static double fan_of(const ambi_tensor *weight, ambi_fan fan) {
    const ambi_array *array = &weight->array;
    for (int axis = 0; axis < array->ndim; axis++)
        if (array->shape[axis] < 0)
            ambi_fail(AMBI_RUNTIME_ERROR,
                      "an initializer needs the sizes of a weight of shape %s, which are not known "
                      "yet; call its layer once, or load a checkpoint",
                      AMBI_SHAPE_TEXT(array));
    if (array->ndim < 2)
        ambi_fail(AMBI_VALUE_ERROR, "a fan needs a weight with two axes or more, not shape %s",
                  AMBI_SHAPE_TEXT(array));
    if (!ambi_ok())
        return 1;
    double kernel = (double)ambi_dim_product(array->shape + 2, array->ndim - 2);
    double in = (double)array->shape[1] * kernel, out = (double)array->shape[0] * kernel;
    return fmax(fan == AMBI_FAN_IN ? in : fan == AMBI_FAN_OUT ? out : (in + out) / 2, 1);
}

static ambi_tensor *make_scaled(const ambi_initializer *self, ambi_tensor *like, ambi_tensor *key) {
    double std = self->numbers[0] / sqrt(fan_of(like, (ambi_fan)self->numbers[1]));
    return self->numbers[2] != 0 ? normal_like(like, key, 0, std)
                                 : uniform_like(like, key, -sqrt(3) * std, sqrt(3) * std);
}

ambi_initializer *ambi_init_scaled(double gain, ambi_fan fan, bool normal) {
    return ambi_initializer_new(
        (ambi_initializer){.make = make_scaled, .draws = true, .numbers = {gain, fan, normal}});
}

static ambi_tensor *make_bias(const ambi_initializer *self, ambi_tensor *like, ambi_tensor *key) {
    double bound = 1 / sqrt(fan_of(self->tensor, AMBI_FAN_IN));
    return uniform_like(like, key, -bound, bound);
}

ambi_initializer *ambi_init_bias(ambi_tensor *weight) {
    return ambi_initializer_new(
        (ambi_initializer){.make = make_bias, .draws = true, .tensor = weight});
}

static ambi_tensor *make_zero_row(const ambi_initializer *self, ambi_tensor *like,
                                  ambi_tensor *key) {
    ambi_tensor *values = self->inner->make(self->inner, like, key);
    ambi_assign(ambi_slice_at(values, 0, (ambi_dim)self->numbers[0]), ambi_integer(0));
    return values;
}

ambi_initializer *ambi_init_zero_row(ambi_initializer *inner, int64_t row) {
    if (!inner)
        return ambi_init_constant(ambi_integer(0));
    return ambi_initializer_new((ambi_initializer){
        .make = make_zero_row, .draws = inner->draws, .numbers = {(double)row}, .inner = inner});
}

static ambi_tensor *make_shared(const ambi_initializer *self, ambi_tensor *like, ambi_tensor *key) {
    (void)like;
    (void)key;
    return ambi_determine(self->tensor);
}

ambi_initializer *ambi_init_shared(ambi_tensor *x) {
    return ambi_initializer_new(
        (ambi_initializer){.make = make_shared, .shares = true, .tensor = x});
}

void ambi_check_initializer(const ambi_initializer *initializer, const ambi_tensor *x) {
    if (initializer->make == make_constant)
        check_array(&initializer->tensor->array, &x->array);
    else if (initializer->inner)
        ambi_check_initializer(initializer->inner, x);
}

/* Global recipes */

static ambi_tensor *make_terms(const ambi_initializer *self, ambi_tensor *like, ambi_tensor *key) {
    return ambi_copy(ambi_to_layout_of(self->inner->make(self->inner, like, key), like));
}

/* A constant of the whole shape is kept in pieces. */
static ambi_initializer *supplied_constant(const ambi_initializer *constant, ambi_tensor *x) {
    ambi_tensor *value = constant->tensor;
    if (ambi_same_shape(&value->array, &x->array) && !value->piece)
        value = ambi_copy(ambi_supplied(value, ambi_sharding_like(x), false));
    return ambi_initializer_new(
        (ambi_initializer){.make = make_constant, .tensor = ambi_supplied_to(value, x)});
}

static ambi_initializer *for_layout(ambi_initializer *initializer, ambi_tensor *x) {
    if (initializer->make == make_terms)
        initializer = initializer->inner;
    if (initializer->make == make_constant && !initializer->tensor->literal)
        return supplied_constant(initializer, x);
    if (initializer->make == make_zero_row)
        return ambi_init_zero_row(for_layout(initializer->inner, x),
                                  (int64_t)initializer->numbers[0]);
    return initializer;
}

void ambi_share_recipe(ambi_tensor *x) {
    ambi_scope scope = ambi_scope_open();
    ambi_mode mode = ambi_suspend();
    ambi_recipe recipe = *x->recipe;
    recipe.initializer = for_layout(recipe.initializer, x);
    if (ambi_mesh_axes_with(x->sharding, AMBI_PARTIAL_SUM) && recipe.initializer)
        recipe.initializer = ambi_initializer_new((ambi_initializer){
            .make = make_terms, .draws = recipe.initializer->draws, .inner = recipe.initializer});
    /* In place, so that it still follows the seed of a startup program. */
    ambi_tensor *key = recipe.key ? ambi_key_supplied_to(recipe.key, x) : NULL;
    if (key && ambi_holds_piece(x->sharding) && ambi_ok())
        ambi_assign(recipe.key, key->piece);
    if (key)
        recipe.key->per_rank = false;
    ambi_set_recipe(x, &recipe);
    ambi_resume(mode);
    ambi_scope_close(scope);
}
