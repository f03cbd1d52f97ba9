#include "dispatch/determine.h"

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
        x->array.shape = copy->leader->array.shape;
    if (x->recipe)
        AMBI_REPLACE(x->recipe->successor, copy);
    ambi_release(x->recipe);
    x->recipe = copy;
}

bool ambi_has_known_shape(const ambi_array *array) {
    for (int axis = 0; axis < array->ndim; axis++)
        if (array->shape[axis] == AMBI_UNKNOWN_SIZE)
            return false;
    return true;
}

bool ambi_is_traced_recipe(const ambi_tensor *x) {
    return x->recipe && ambi_context.trace && x->recipe->program == ambi_context.trace->program;
}

void ambi_follow_leader(ambi_tensor *x) {
    const ambi_recipe *recipe = x->recipe;
    if (recipe && recipe->follows_dtype)
        x->array.dtype = recipe->leader->array.dtype;
    if (recipe && recipe->leader && !recipe->placed)
        x->sharding = recipe->initializer->shares
                          ? ambi_sharding_of(recipe->leader)
                          : ambi_without_partial_sums(ambi_sharding_of(recipe->leader));
}

static ambi_tensor *run_initializer(ambi_tensor *x) {
    const ambi_recipe *recipe = ambi_scope_hold(x->recipe);
    if (!recipe)
        return ambi_poison();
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
    data = data ? data : run_initializer(x);
    /* A long initializer lets a language binding's other threads run, and one may have won. */
    if (ambi_ok() && x->recipe) {
        ambi_tensor_take_data(x, data);
        AMBI_REPLACE(x->recipe, NULL);
    }
    ambi_scope_close(scope);
}

ambi_tensor *ambi_determine(ambi_tensor *x) {
    ambi_determine_with(x, NULL);
    return ambi_ok() ? x : ambi_poison();
}

void ambi_settle_sharing(ambi_tensor *x) {
    if (x->recipe && x->recipe->initializer->shares)
        ambi_determine(x);
}

bool ambi_is_determined(const ambi_tensor *x) {
    return !x->recipe;
}
