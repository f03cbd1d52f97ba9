#include "dispatch/determine.h"

#include <string.h>

#include "dispatch/apply.h"
#include "dispatch/trace.h"
#include "tensor/shape.h"

static void destroy_recipe(void *self) {
    ambi_recipe *recipe = self;
    ambi_release(recipe->initializer);
    ambi_release(recipe->key);
    ambi_release(recipe->leader);
    ambi_release(recipe->program);
    ambi_release(recipe->successor);
}

/* Known sizes are copied, so that they do not move when another thread determines `x`. */
static void follow_sizes(ambi_tensor *x, const ambi_array *leader) {
    x->array.shape = leader->shape;
    if (ambi_has_known_shape(leader))
        x->array.shape = memcpy(x->dims, leader->shape, (size_t)leader->ndim * sizeof *x->dims);
}

void ambi_set_recipe(ambi_tensor *x, const ambi_recipe *recipe) {
    ambi_recipe *copy = ambi_ok() ? ambi_object_new(sizeof *copy, destroy_recipe) : NULL;
    if (!copy)
        return;
    copy->initializer = ambi_retain(recipe->initializer);
    copy->key = ambi_retain(recipe->key);
    copy->leader = ambi_retain(recipe->leader);
    copy->follows_dtype = recipe->follows_dtype;
    copy->placed = recipe->placed;
    copy->program = ambi_retain(recipe->program);
    if (copy->leader)
        follow_sizes(x, &copy->leader->array);
    if (x->recipe)
        AMBI_REPLACE(x->recipe->successor, copy);
    ambi_release(x->recipe);
    x->recipe = copy;
}

/* The recipe of `x`, which the caller releases, or NULL. */
static inline ambi_recipe *retain_recipe(const ambi_tensor *x) {
    if (!x->recipe)
        return NULL;
    ambi_lock(AMBI_LOCK_RECIPE, x);
    ambi_recipe *recipe = ambi_retain(x->recipe);
    ambi_unlock(AMBI_LOCK_RECIPE, x);
    return recipe;
}

bool ambi_has_known_shape(const ambi_array *array) {
    for (int axis = 0; axis < array->ndim; axis++)
        if (array->shape[axis] == AMBI_UNKNOWN_SIZE)
            return false;
    return true;
}

bool ambi_is_traced_recipe(const ambi_tensor *x) {
    ambi_recipe *recipe = ambi_context.trace ? retain_recipe(x) : NULL;
    bool traced = recipe && recipe->program == ambi_context.trace->program;
    ambi_release(recipe);
    return traced;
}

ambi_tensor *ambi_hold_leader(ambi_tensor *x) {
    ambi_recipe *recipe = retain_recipe(x);
    ambi_tensor *leader = recipe ? ambi_scope_hold(recipe->leader) : NULL;
    ambi_release(recipe);
    return leader ? leader : x;
}

void ambi_follow_leader(ambi_tensor *x) {
    ambi_recipe *recipe = retain_recipe(x);
    if (!recipe)
        return;
    if (recipe->follows_dtype && x->array.dtype != recipe->leader->array.dtype)
        x->array.dtype = recipe->leader->array.dtype;
    if (recipe->leader && !recipe->placed) {
        const ambi_sharding *sharding = ambi_sharding_of(recipe->leader);
        sharding = recipe->initializer->shares ? sharding : ambi_without_partial_sums(sharding);
        if (x->sharding != sharding)
            x->sharding = sharding;
    }
    ambi_release(recipe);
}

static ambi_tensor *run_initializer(ambi_tensor *x, const ambi_recipe *recipe) {
    bool traced = ambi_is_traced_recipe(x);
    /* Its data must outlast the branch or the turn that happens to need it first. */
    ambi_region *home = traced ? ambi_open_region(x->region) : NULL;
    if (traced && !home)
        ambi_fail_escaped();
    ambi_mode mode = traced ? ambi_current_mode() : ambi_suspend();
    ambi_region *current = home ? ambi_region_visit(home) : NULL;
    ambi_context.no_grad = true;
    ambi_tensor *data = recipe->initializer->make(recipe->initializer, x, recipe->key);
    if (current)
        ambi_region_visit(current);
    ambi_resume(mode);
    return data;
}

/* Where it can, this writes nothing that another thread may read of an undetermined tensor. */
static void take_data(ambi_tensor *x, const ambi_tensor *data) {
    if (!data->storage || data->read_only || data->zeros || x->sharding ||
        data->array.dtype != x->array.dtype) {
        ambi_tensor_take_data(x, data);
        return;
    }
    if (x->array.shape != x->dims) {
        memcpy(x->dims, data->array.shape, (size_t)x->array.ndim * sizeof *x->dims);
        x->array.shape = x->dims;
    }
    memcpy(ambi_tensor_strides(x), data->array.strides, (size_t)x->array.ndim * sizeof *x->dims);
    x->array.data = data->array.data;
    x->storage = ambi_retain(data->storage);
}

void ambi_determine_with(ambi_tensor *x, ambi_tensor *data) {
    if (!x->recipe || !ambi_ok())
        return;
    if (!ambi_has_known_shape(&x->array)) {
        ambi_fail(AMBI_RUNTIME_ERROR,
                  "a tensor of shape %s has sizes (-1) that are not known yet; call its layer "
                  "once, or load a checkpoint",
                  AMBI_SHAPE_TEXT(&x->array));
        return;
    }
    ambi_scope scope = ambi_scope_open();
    ambi_follow_leader(x);
    const ambi_recipe *recipe = ambi_scope_adopt(retain_recipe(x));
    data = data || !recipe ? data : run_initializer(x, recipe);
    ambi_lock(AMBI_LOCK_RECIPE, x);
    if (data && ambi_ok() && x->recipe)
        take_data(x, data);
    ambi_recipe *spent = data && ambi_ok() ? x->recipe : NULL;
    if (spent)
        x->recipe = NULL;
    ambi_unlock(AMBI_LOCK_RECIPE, x);
    ambi_release(spent);
    ambi_scope_close(scope);
}

ambi_tensor *ambi_determine(ambi_tensor *x) {
    ambi_determine_with(x, NULL);
    return ambi_ok() ? x : ambi_poison();
}

void ambi_settle_sharing(ambi_tensor *x) {
    ambi_recipe *recipe = retain_recipe(x);
    if (recipe && recipe->initializer->shares)
        ambi_determine(x);
    ambi_release(recipe);
}

bool ambi_is_determined(const ambi_tensor *x) {
    return !x->recipe;
}
