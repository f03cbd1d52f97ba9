#include "ops/control/borders.h"

#include <string.h>

#include "dispatch/markers.h"
#include "dispatch/tape.h"
#include "dispatch/trace.h"
#include "ops/ops.h"
#include "tensor/symbols.h"

bool ambi_check_can_enter(const ambi_region *region) {
    if (!ambi_region_can_enter(region))
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "a branch or a loop is carried on outside the block that it began in");
    return ambi_ok();
}

static ambi_tensor *tensor_for(ambi_value *value, ambi_edge history) {
    ambi_tensor *x = ambi_trace_tensor(value);
    if (ambi_ok())
        ambi_set_history(x, history);
    return x;
}

ambi_tensor *ambi_snapshot(const ambi_tensor *x) {
    return tensor_for(x->value, x->history);
}

ambi_value *ambi_hand_out(const ambi_tensor *x, bool *has_history) {
    /* What a backward pass has used up cannot be differentiated again. */
    ambi_map verdicts = {0};
    bool spent =
        ambi_context.trace->region->freed_tape && ambi_tape_meets(x->history, NULL, &verdicts);
    ambi_map_free(&verdicts);
    *has_history = x->history.node && !spent;
    return spent ? ambi_trace_stop(x->value) : ambi_trace_value(x);
}

ambi_tensor *ambi_filler(const ambi_array *type, const ambi_region *region) {
    ambi_dims shape = ambi_array_shape(type);
    for (int axis = 0; axis < type->ndim; axis++)
        shape.at[axis] = ambi_dim_is_newer(shape.at[axis], region->older_symbols) &&
                                 ambi_dim_is_from_data(shape.at[axis])
                             ? 0
                             : ambi_dim_max(shape.at[axis], 0);
    return ambi_prepare(ambi_zeros(shape, type->dtype));
}

bool ambi_same_tensor(const ambi_tensor *a, const ambi_tensor *b) {
    if (a == b || !a || !b || !a->literal || !b->literal)
        return a == b;
    return a->array.dtype == b->array.dtype && a->array.ndim == 0 && b->array.ndim == 0 &&
           a->weak == b->weak &&
           memcmp(a->array.data, b->array.data, (size_t)ambi_dtype_size(a->array.dtype)) == 0;
}

bool ambi_check_alike(const char *what, const ambi_array *a, const ambi_array *b) {
    if (a->dtype != b->dtype || a->ndim != b->ndim)
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "%s %s with shape %s and %s with shape %s; give them one dtype and one rank",
                  what, ambi_dtype_name(a->dtype), AMBI_SHAPE_TEXT(a), ambi_dtype_name(b->dtype),
                  AMBI_SHAPE_TEXT(b));
    return ambi_ok();
}

ambi_replay_plan ambi_region_plan(const ambi_region *region, ambi_value *const *outputs,
                                  int count) {
    return (ambi_replay_plan){region->program, .outputs = outputs, .output_count = count,
                              .nodes = &region->nodes, .effects = true};
}

int ambi_read_imports(const ambi_region *region, const ambi_replay_plan *plan,
                      ambi_import *imports) {
    ambi_scope scope = ambi_scope_open();
    ambi_needs needs;
    int count = 0;
    bool found = ambi_find_needs(plan, &needs);
    for (int i = 0; found && i < region->imports.count; i++) {
        const ambi_value *inner = region->imports.at[i].inner;
        if (!inner->producer && needs.uses[inner->id])
            imports[count++] = region->imports.at[i];
    }
    ambi_scope_close(scope);
    return count;
}

void ambi_apply_block(const ambi_primitive *primitive, const void *attributes,
                      ambi_tensor *const *leading, int leading_count, const ambi_import *imports,
                      int import_count, ambi_size_list missing, ambi_tensor **outputs,
                      int output_count) {
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, leading_count + import_count + missing.count);
    int count = 0;
    for (int i = 0; in && i < leading_count; i++)
        in[count++] = leading[i];
    for (int i = 0; in && i < import_count; i++)
        in[count++] = tensor_for(imports[i].outer, imports[i].history);
    for (int i = 0; in && i < missing.count; i++)
        in[count++] = ambi_carrier(missing.at[i]);
    /* The blocks hold their own stop_gradient nodes, and what they only hand on keeps its history.
     */
    bool recording = ambi_set_recording(true);
    ambi_apply_many(primitive, attributes, in, count, outputs, output_count);
    ambi_set_recording(recording);
}

void ambi_take_merged(ambi_tensor *x, const ambi_tensor *merged, bool recorded,
                      int64_t generation) {
    if (recorded && x->slot && x->slot->request != AMBI_GRAD_NULL)
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "a tensor that retains its gradient is written to in a branch or a loop on "
                  "tensors' values; write to a copy of it");
    ambi_touch_tensor(x);
    if (!ambi_ok())
        return;
    x->value = merged->value;
    x->generation = generation + 1;
    ambi_aliases_renew(x);
    x->write_recorded |= recorded;
    if (recorded)
        ambi_set_history(x, merged->history);
}
