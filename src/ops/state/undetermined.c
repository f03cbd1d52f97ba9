/* Undetermined tensors. */
#include "dispatch/determine.h"
#include "dispatch/trace.h"
#include "ops/numpy/random.h"
#include "ops/ops.h"
#include "ops/state/state.h"
#include "ops/state/variables.h"

/* Completes `recipe` with `initializer`, and gives it to `x`. */
static void prescribe(ambi_tensor *x, ambi_recipe recipe, ambi_initializer *initializer) {
    ambi_scope scope = ambi_scope_open();
    recipe.initializer = initializer ? initializer : ambi_init_constant(ambi_integer(0));
    if (ambi_ok())
        ambi_check_initializer(recipe.initializer, x);
    if (ambi_ok() && recipe.initializer->draws && !recipe.key &&
        ambi_require_kind("a random initializer", ambi_dtype_of(x), AMBI_REAL))
        recipe.key = ambi_current_draft() ? ambi_variable_key() : ambi_random_key(NULL);
    ambi_set_recipe(x, &recipe);
    ambi_scope_close(scope);
}

/* The program that would determine a new recipe on each call. A draft makes a variable of it. */
static ambi_program *traced_program(void) {
    return ambi_context.trace && !ambi_current_draft() ? ambi_context.trace->program : NULL;
}

ambi_tensor *ambi_undetermined(ambi_dims shape, ambi_dtype dtype, ambi_initializer *initializer) {
    ambi_dims known = shape;
    for (int64_t axis = 0; axis < shape.count && axis < AMBI_MAX_DIMS; axis++)
        known.at[axis] = shape.at[axis] == AMBI_UNKNOWN_SIZE ? 1 : shape.at[axis];
    dtype = ambi_dtype_or("undetermined", dtype, AMBI_FLOAT32);
    if (!ambi_check_shape("undetermined", &known))
        return ambi_poison();
    ambi_tensor *x = ambi_tensor_ghost(dtype, shape.at, (int)shape.count);
    if (ambi_ok())
        prescribe(x, (ambi_recipe){.program = traced_program()}, initializer);
    ambi_declare_variable(x);
    return ambi_ok() ? x : ambi_poison();
}

ambi_tensor *ambi_undetermined_like(ambi_tensor *x, ambi_dtype dtype,
                                    ambi_initializer *initializer) {
    /* The sizes are read in place, so they must be the leader's own. */
    ambi_tensor *leader = ambi_hold_leader(x);
    ambi_recipe recipe = {.leader = leader,
                          .follows_dtype = dtype == AMBI_DEFAULT_DTYPE &&
                                           ambi_dtype_of(leader) == ambi_dtype_of(x),
                          .program = traced_program()};
    ambi_tensor *follower = ambi_tensor_ghost(
        ambi_dtype_or("undetermined_like", dtype, ambi_dtype_of(x)), x->array.shape, ambi_ndim(x));
    if (ambi_ok())
        prescribe(follower, recipe, initializer);
    ambi_declare_variable(follower);
    return ambi_ok() ? follower : ambi_poison();
}

void ambi_set_initializer(ambi_tensor *x, ambi_initializer *initializer) {
    ambi_settle_sharing(x);
    if (!x->recipe)
        ambi_fail(AMBI_RUNTIME_ERROR, "set_initializer: the tensor already has its values");
    else if (x->recipe->recorded)
        ambi_fail(AMBI_RUNTIME_ERROR,
                  "set_initializer: the startup program already has the tensor's initializer");
    else if (traced_program() && !ambi_is_traced_recipe(x))
        ambi_fail(AMBI_CONVERSION_ERROR, "set_initializer: a program cannot change the recipe of a "
                                         "tensor from outside");
    else if (ambi_ok()) {
        ambi_recipe recipe = *x->recipe;
        recipe.key = NULL; /* A new draw, or copies of one tensor would stay equal. */
        prescribe(x, recipe, initializer);
    }
    ambi_follow_leader(x);
    if (ambi_ok() && x->sharding)
        ambi_share_recipe(x);
}

void ambi_resolve_shape(ambi_tensor *x, ambi_dims shape) {
    if (!ambi_check_shape("resolve_shape", &shape))
        return;
    bool fits = shape.count == ambi_ndim(x);
    for (int axis = 0; fits && axis < shape.count; axis++) {
        ambi_dim size = x->array.shape[axis];
        fits = size == AMBI_UNKNOWN_SIZE || ambi_dim_require_equal(size, shape.at[axis]);
        if (size == AMBI_UNKNOWN_SIZE && ambi_dim_is_symbol(shape.at[axis]))
            ambi_fail(AMBI_CONVERSION_ERROR,
                      "a layer cannot take its size from the symbolic size %s",
                      AMBI_DIM_TEXT(shape.at[axis]));
    }
    if (!fits)
        ambi_fail(AMBI_VALUE_ERROR, "a tensor of shape %s cannot take the shape %s",
                  AMBI_SHAPE_TEXT(&x->array), AMBI_DIMS_TEXT(shape));
    ambi_dim *sizes = (ambi_dim *)x->array.shape; /* a leader's, if `x` follows one */
    for (int axis = 0; ambi_ok() && axis < shape.count; axis++)
        if (sizes[axis] == AMBI_UNKNOWN_SIZE)
            sizes[axis] = shape.at[axis];
}

ambi_tensor *ambi_recipe_source(ambi_tensor *x) {
    if (!x->recipe || x->recipe->leader)
        return x->recipe ? x->recipe->leader : NULL;
    /* Only the weight of a bias initializer can have unknown sizes. */
    ambi_tensor *weight = x->recipe->initializer->tensor;
    return weight && !ambi_has_known_shape(&weight->array) ? weight : NULL;
}

void ambi_set_recipe_source(ambi_tensor *x, ambi_tensor *source) {
    const ambi_tensor *old = ambi_recipe_source(x);
    if (!old || ambi_ndim(old) != ambi_ndim(source)) {
        ambi_fail(AMBI_VALUE_ERROR, "the tensor's recipe waits for no tensor of shape %s",
                  AMBI_SHAPE_TEXT(&source->array));
        return;
    }
    ambi_recipe recipe = *x->recipe;
    if (recipe.leader)
        recipe.leader = source;
    prescribe(x, recipe, recipe.leader ? recipe.initializer : ambi_init_bias(source));
}
