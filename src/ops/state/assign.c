/* In-place writes. */
#include "base/blocking.h"
#include "dispatch/determine.h"
#include "dispatch/draft.h"
#include "dispatch/tape.h"
#include "dispatch/view.h"
#include "ir/program.h"
#include "kernels/loop.h"
#include "ops/global/layouts.h"
#include "ops/global/stage.h"
#include "ops/global/writes.h"
#include "ops/ops.h"

static bool check_writable(ambi_tensor *target) {
    const ambi_tape_node *history = ambi_history_owner(target)->history.node;
    const ambi_tensor *base = ambi_base_of(target);
    if (base->read_only && !base->weak && base->value && base->value->producer)
        ambi_fail(AMBI_CONVERSION_ERROR, "a program cannot write to the memory of an array that it "
                                         "has wrapped; write to a copy of it");
    else if (target->read_only)
        ambi_fail(AMBI_VALUE_ERROR, "cannot write to a read-only tensor; write to a copy of it");
    else if (ambi_is_recording() && history && ambi_is_leaf_node(history))
        ambi_fail(AMBI_RUNTIME_ERROR, "cannot write into a leaf that requires gradients while they "
                                      "are recorded; write under no_grad()");
    return ambi_ok();
}

/* `value` as a view of the target's shape. As in NumPy, leading axes of size 1 may be dropped. */
static ambi_tensor *spread(ambi_tensor *value, const ambi_tensor *target) {
    if (ambi_same_shape(&value->array, &target->array))
        return value;
    while (ambi_ndim(value) > ambi_ndim(target) && ambi_ok() &&
           ambi_dim_require_equal(ambi_axis_size(value, 0), 1))
        value = ambi_squeeze(value, AMBI_DIMS(0));
    return ambi_broadcast_to(value, ambi_shape(target));
}

/* A new tensor of the target's type, with a history of its own. */
static ambi_tensor *fresh_value(ambi_tensor *value, const ambi_tensor *target) {
    return ambi_dtype_of(value) == ambi_dtype_of(target)
               ? ambi_copy(value)
               : ambi_astype(value, ambi_dtype_of(target));
}

static void overwrite_history(ambi_tensor *target, ambi_tensor *value) {
    if (ambi_is_recording() && (value->history.node || ambi_history_owner(target)->history.node)) {
        ambi_context.shapes_only = true;
        ambi_view_write(target, fresh_value(value, target));
        ambi_context.shapes_only = false;
    }
}

/* All that can fail comes before the copy, so that the data and its history never disagree. */
static void overwrite_memory(ambi_tensor *target, ambi_tensor *value) {
    ambi_tensor *from = value, *to = target;
    if (ambi_arrays_overlap(&to->array, &from->array))
        from = ambi_tensor_snapshot(&from->array);
    ambi_before_write(to);
    int64_t count = ambi_array_count(&from->array);
    if (ambi_is_long_work(count)) {
        from = ambi_tensor_alias(from);
        to = ambi_tensor_alias(to);
    }
    overwrite_history(target, value);
    if (!ambi_ok())
        return;
    void *blocked = ambi_blocking_begin(count);
    ambi_array_copy(&to->array, &from->array);
    ambi_storage_written(to->storage);
    ambi_blocking_end(blocked);
}

static void overwrite(ambi_tensor *target, ambi_tensor *value) {
    if (target->value) {
        if (ambi_current_draft())
            ambi_draft_note_write(target, value);
        ambi_view_write(target, fresh_value(value, target));
    } else if (target->piece) {
        ambi_overwrite_global(target, value);
        overwrite_history(target, value);
    } else if (ambi_arrays_coincide(&target->array, &value->array)) {
        overwrite_history(target, value);
    } else {
        overwrite_memory(target, value);
    }
}

static ambi_tensor *unset_like(const ambi_tensor *x) {
    ambi_dims shape = ambi_shape(x), own = ambi_piece_shape(x->sharding, shape);
    return ambi_tensor_of_piece(ambi_tensor_new(ambi_dtype_of(x), own.at, (int)own.count, false),
                                &shape, x->sharding);
}

ambi_tensor *ambi_assign(ambi_tensor *target, ambi_tensor *value) {
    ambi_scope scope = ambi_scope_open();
    value = ambi_prepare(value->literal ? ambi_astype(value, ambi_dtype_of(target)) : value);
    ambi_settle_sharing(target);
    /* A recipe that is overwritten whole need not run its initializer. */
    bool skips_recipe =
        target->recipe && !ambi_is_tracing() && ambi_has_known_shape(&target->array);
    ambi_tensor *current = skips_recipe ? target : ambi_prepare(target);
    if (ambi_ok() && check_writable(current))
        value = ambi_fit_layout("assign", spread(value, current), current);
    if (skips_recipe)
        ambi_determine_with(target, unset_like(target));
    if (ambi_ok()) {
        ambi_base_of(current)->per_rank |= ambi_may_differ(value);
        overwrite(current, value);
    }
    ambi_scope_close(scope);
    return ambi_ok() ? target : ambi_poison();
}

void ambi_apply_into(const ambi_primitive *primitive, const void *attributes,
                     ambi_tensor *const *inputs, int input_count, ambi_tensor *const *targets,
                     int target_count) {
    ambi_scope scope = ambi_scope_open();
    if (!ambi_try_in_place(primitive, attributes, inputs, input_count, targets, target_count)) {
        ambi_tensor **results = AMBI_TEMPORARY(ambi_tensor *, target_count);
        if (results)
            ambi_apply_many(primitive, attributes, inputs, input_count, results, target_count);
        for (int i = 0; i < target_count && ambi_ok(); i++)
            ambi_assign(targets[i], results[i]);
    }
    ambi_scope_close(scope);
}
