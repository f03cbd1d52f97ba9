/* Building a `while` node, from a body that is traced until what it carries has settled. */
#include <stdlib.h>
#include <string.h>

#include "dispatch/markers.h"
#include "dispatch/trace.h"
#include "dispatch/view.h"
#include "ops/autograd/certainty.h"
#include "ops/autograd/merged.h"
#include "ops/autograd/presence.h"
#include "ops/autograd/slots.h"
#include "ops/control/blocks.h"
#include "ops/control/borders.h"
#include "ops/control/carried.h"
#include "ops/ops.h"
#include "ops/primitives/control.h"
#include "tensor/symbols.h"

enum { MOST_TRIES = 1000 }; /* each learns something, so only a body that varies gets this far */

struct ambi_loop_builder {
    ambi_object object;
    ambi_dim limit, turn, turns;
    ambi_tensor *go;
    bool begins;                     /* `go` is surely true */
    ambi_region *home, *region;      /* that of the node, and that of the latest try */
    AMBI_LIST(ambi_carried) carried; /* the names come first */
    int name_count, tries;
    int64_t began; /* the try, by the clock of aliases.h */
    bool settled;  /* the try before learnt nothing */
};

#define FOR_EACH_CARRIED(loop)                                                                     \
    for (ambi_carried *item = (loop)->carried.at;                                                  \
         item && item < (loop)->carried.at + (loop)->carried.count; item++)

static void destroy_loop(void *self) {
    ambi_loop_builder *loop = self;
    for (int i = 0; i < loop->carried.count; i++)
        ambi_carried_release(&loop->carried.at[i]);
    free(loop->carried.at);
    ambi_release(loop->go);
    ambi_release(loop->home);
    ambi_release(loop->region);
}

static bool is_at_home(const ambi_loop_builder *loop) {
    if (loop && (!ambi_is_tracing() || ambi_context.trace->region != loop->home))
        ambi_fail(AMBI_CONVERSION_ERROR, "a loop is carried on outside the block that it began in");
    return loop && ambi_ok();
}

static bool is_in_try(const ambi_loop_builder *loop) {
    return loop && loop->region && ambi_is_tracing() && ambi_context.trace->region == loop->region;
}

static ambi_carried *add(ambi_loop_builder *loop, ambi_carried item, int position) {
    if (!ambi_ok() || !AMBI_PUSH(loop->carried, item))
        return NULL;
    ambi_carried *place = &loop->carried.at[position];
    memmove(place + 1, place, (size_t)(loop->carried.count - 1 - position) * sizeof item);
    *place = item;
    ambi_retain(item.slot);
    ambi_retain(item.given);
    ambi_retain(item.prepared);
    ambi_retain(item.start);
    return place;
}

static void forget(ambi_loop_builder *loop, int position) {
    ambi_carried *place = &loop->carried.at[position];
    ambi_carried_release(place);
    memmove(place, place + 1, (size_t)(--loop->carried.count - position) * sizeof *place);
}

static void add_names(ambi_loop_builder *loop, ambi_tensor *const *initial, int count) {
    for (int i = 0; i < count; i++) {
        ambi_carried name = {AMBI_CARRIED_NAME, .given = initial[i]};
        if (initial[i])
            name.start = ambi_snapshot(name.prepared = ambi_prepare(initial[i]));
        loop->name_count += add(loop, name, loop->name_count) != NULL;
    }
}

ambi_loop_builder *ambi_loop_new(ambi_dim limit, ambi_tensor *go, ambi_tensor *const *initial,
                                 int count) {
    if (!ambi_is_tracing())
        ambi_fail(AMBI_RUNTIME_ERROR, "loop_new: no trace has begun");
    ambi_loop_builder *loop =
        ambi_ok() ? ambi_scope_adopt(ambi_object_new(sizeof *loop, destroy_loop)) : NULL;
    if (!loop)
        return NULL;
    loop->limit = ambi_dim_add(limit, 0); /* which checks a symbol */
    loop->home = ambi_retain(ambi_context.trace->region);
    loop->go = ambi_retain(ambi_snapshot(ambi_prepare(go ? ambi_truth(go) : ambi_boolean(true))));
    const ambi_tensor *constant = ambi_constant_of(loop->go->value);
    loop->begins = constant && *(const bool *)constant->array.data;
    add_names(loop, initial, count);
    return ambi_ok() ? loop : NULL;
}

/* A try that began with the tensor itself has written to it where later tries write to a copy. */
static void forget_write(ambi_loop_builder *loop, ambi_tensor *x) {
    for (int i = loop->name_count; x && i < loop->carried.count; i++)
        if (loop->carried.at[i].kind == AMBI_CARRIED_WRITTEN &&
            loop->carried.at[i].given == ambi_base_of(x))
            forget(loop, i);
}

void ambi_loop_carry(ambi_loop_builder *loop, ambi_tensor *const *initial, ambi_tensor *const *seen,
                     int count) {
    if (!is_at_home(loop))
        return;
    for (; loop->name_count; loop->name_count--)
        forget(loop, 0);
    add_names(loop, initial, count);
    loop->settled = false;
    for (int i = 0; i < count && ambi_ok(); i++) {
        ambi_carried *name = &loop->carried.at[i];
        name->changes = name->given != NULL;
        if (name->given && seen && seen[i])
            ambi_carried_learn(name, seen[i], seen[i]->history.node != NULL);
        name->strong = false;
        forget_write(loop, name->prepared);
    }
}

static ambi_tensor *flag_or_null(ambi_tensor *present) {
    return present->literal ? NULL : present;
}

ambi_dim ambi_loop_begin(ambi_loop_builder *loop, ambi_tensor **carried) {
    if (loop && loop->tries++ == MOST_TRIES)
        ambi_fail(AMBI_CONVERSION_ERROR, "the body of a loop does other things each time it runs");
    bool begun = is_at_home(loop);
    const ambi_region *before = begun ? ambi_scope_hold(loop->region) : NULL;
    if (begun) {
        FOR_EACH_CARRIED (loop)
            ambi_carried_prepare(item, loop->region);
        AMBI_REPLACE(loop->region, ambi_region_new());
    }
    if (begun && ambi_ok()) {
        ambi_region_enter(loop->region);
        ambi_region_outdate(before); /* which stands for the turn before */
        bool bounds =
            ambi_dim_is_symbol(loop->limit) || (loop->limit > 0 && loop->limit <= INT32_MAX);
        loop->turn = ambi_symbol_from_data(bounds ? loop->limit : 0);
        loop->began = ambi_aliases_time();
        FOR_EACH_CARRIED (loop) {
            ambi_carried_begin(item);
            if (item->kind == AMBI_CARRIED_PRESENCE && ambi_ok())
                ambi_slot_store(item->slot, item[-1].inner, flag_or_null(item->inner));
        }
    }
    for (int i = 0; loop && i < loop->name_count; i++)
        carried[i] = ambi_ok() ? ambi_scope_hold(loop->carried.at[i].inner) : ambi_poison();
    return loop && ambi_ok() ? loop->turn : 0;
}

/* Learning */

static bool carries(const ambi_loop_builder *loop, const void *object) {
    FOR_EACH_CARRIED (loop)
        if (item->kind != AMBI_CARRIED_NAME &&
            object == (item->slot ? (void *)item->slot : item->given))
            return true;
    return false;
}

static void list_changes(ambi_loop_builder *loop) {
    const ambi_region *region = loop->region;
    for (int i = 0; i < region->tensors.count; i++) {
        const ambi_touched_tensor *was = &region->tensors.at[i];
        ambi_carried item = {AMBI_CARRIED_WRITTEN, .given = was->tensor, .history = was->history};
        if (!carries(loop, was->tensor))
            add(loop, item, loop->carried.count);
    }
    for (int i = 0; i < region->slots.count; i++) {
        const ambi_touched_slot *was = &region->slots.at[i];
        ambi_tensor *present = ambi_presence_flag((ambi_gradient){was->gradient, was->present});
        if (!carries(loop, was->slot) &&
            add(loop, (ambi_carried){AMBI_CARRIED_GRADIENT, was->slot, was->gradient},
                loop->carried.count))
            add(loop, (ambi_carried){AMBI_CARRIED_PRESENCE, was->slot, present},
                loop->carried.count);
    }
}

/* What the turn leaves for an item, or NULL if it does not change. */
static ambi_tensor *next_of(const ambi_carried *item, ambi_tensor *named) {
    ambi_tensor *before = item->inner ? item->inner : item->given, *next = named;
    if (item->kind == AMBI_CARRIED_WRITTEN)
        return item->given;
    if (item->kind == AMBI_CARRIED_PRESENCE)
        next = ambi_presence_flag((ambi_gradient){item->slot->gradient, item->slot->present});
    else if (item->kind == AMBI_CARRIED_GRADIENT)
        next = item->slot->gradient || !before ? item->slot->gradient
                                               : ambi_zeros_like(before, AMBI_DEFAULT_DTYPE);
    next = next ? next : before; /* no later turn reads it */
    return item->input || !ambi_same_tensor(next, before) ? next : NULL;
}

/* Hands out each item, but for the names if `named` is NULL, and stores it in `prepared`. Returns
 * whether there was something to learn. */
static bool learn(ambi_loop_builder *loop, ambi_tensor *const *named, ambi_tensor **prepared) {
    bool learnt = false;
    for (int i = named ? 0 : loop->name_count; i < loop->carried.count && ambi_ok(); i++) {
        ambi_carried *item = &loop->carried.at[i];
        ambi_tensor *next = next_of(item, named && i < loop->name_count ? named[i] : NULL);
        ambi_tensor *before = item->inner ? item->inner : item->given;
        if (next && !item->input && item->prepared && ambi_current(next) == item->prepared)
            next = NULL;
        if (!next) {
            item->changes = item->changes && before;
            continue;
        }
        ambi_tensor *x = ambi_prepare(next);
        bool has_history = false;
        if (ambi_ok() && (!before || ambi_check_alike("a loop carries", &before->array, &x->array)))
            item->output = ambi_hand_out(x, &has_history);
        prepared[i] = next->literal ? NULL : x;
        if (ambi_ok())
            learnt |= ambi_carried_learn(item, next, has_history);
    }
    return learnt;
}

static void forget_writes_to_copied(ambi_loop_builder *loop) {
    for (int i = 0; i < loop->carried.count; i++) {
        const ambi_carried *item = &loop->carried.at[i];
        if (item->kind == AMBI_CARRIED_WRITTEN || !item->changes || item->input || !item->given)
            continue;
        int count = loop->carried.count;
        ambi_tensor *copied = item->prepared ? item->prepared : item->given;
        forget_write(loop, copied);
        i = loop->carried.count < count ? -1 : i; /* the items have moved */
    }
}

void ambi_loop_abandon(ambi_loop_builder *loop) {
    if (is_in_try(loop) && ambi_ok()) {
        ambi_scope scope = ambi_scope_open();
        list_changes(loop);
        ambi_tensor **prepared = AMBI_TEMPORARY(ambi_tensor *, loop->carried.count);
        if (prepared)
            learn(loop, NULL, prepared);
        forget_writes_to_copied(loop);
        ambi_take_error(NULL); /* a try that is carried through will meet it again */
        loop->settled = false;
        ambi_scope_close(scope);
    }
    if (loop)
        ambi_region_leave(loop->region);
}

/* The node */

/* For a name with no first value, another item that each turn ends with the same value, or NULL.
 * A `return` of an array that the loop writes makes one. To carry both would cost a copy a turn. */
static const ambi_carried *stand_in_for(const ambi_loop_builder *loop, const ambi_carried *name) {
    if (name->kind != AMBI_CARRIED_NAME || !name->changes || name->start)
        return NULL;
    FOR_EACH_CARRIED (loop)
        if (item->changes && item->start && item->output == name->output)
            return item;
    return NULL;
}

static bool is_output(const ambi_loop_builder *loop, const ambi_carried *item) {
    return item->changes && !stand_in_for(loop, item);
}

/* Gives the body an input that it never reads, for each name that has no first value. */
static void add_unread_inputs(ambi_loop_builder *loop) {
    FOR_EACH_CARRIED (loop) {
        if (!is_output(loop, item) || item->input || !ambi_ok())
            continue;
        const ambi_array *type = &item->output->type;
        ambi_dims shape = ambi_array_shape(type);
        for (int axis = 0; axis < type->ndim; axis++)
            if (ambi_dim_is_local(shape.at[axis]) ||
                ambi_dim_max(shape.at[axis], 0) != shape.at[axis])
                shape.at[axis] = ambi_symbol_from_data(0);
        item->input = ambi_program_add_placeholder(
            loop->region->program, &(ambi_array){NULL, type->dtype, type->ndim, shape.at});
    }
}

/* Returns the node's outputs: the carrier of its turns, then the items that are outputs. */
static ambi_tensor **apply_while(ambi_loop_builder *loop, ambi_value *turn, ambi_value *go) {
    const ambi_region *region = loop->region;
    int most = 1 + loop->carried.count, count = 1;
    ambi_value **outputs = AMBI_TEMPORARY(ambi_value *, 2 * most + region->imports.count);
    ambi_tensor **starts = AMBI_TEMPORARY(ambi_tensor *, 2 * most);
    ambi_import *imports = AMBI_TEMPORARY(ambi_import, region->imports.count);
    if (!outputs || !starts || !imports)
        return NULL;
    ambi_value **inputs = outputs + most;
    inputs[0] = turn;
    outputs[0] = go;
    starts[0] = loop->go;
    FOR_EACH_CARRIED (loop) {
        if (!is_output(loop, item))
            continue;
        inputs[count] = item->input;
        outputs[count] = item->output;
        starts[count++] = item->start ? item->start : ambi_filler(&item->output->type, region);
    }
    ambi_replay_plan plan = ambi_region_plan(region, outputs, count);
    int import_count = ambi_read_imports(region, &plan, imports);
    for (int i = 0; i < import_count; i++)
        inputs[count + i] = imports[i].inner;
    plan.inputs = inputs;
    plan.input_count = count + import_count;
    ambi_size_list missing = ambi_missing_sizes(&plan, 1);
    ambi_while_attributes attributes = {ambi_close(&plan, missing), count - 1, loop->limit};
    ambi_apply_block(&ambi_while_primitive, &attributes, starts, count, imports, import_count,
                     missing, starts + most, count);
    if (!ambi_ok())
        return NULL;
    bool counted =
        loop->begins && loop->limit != AMBI_NO_LIMIT && ambi_body_always_goes(attributes.body);
    loop->turns = counted ? ambi_dim_max(loop->limit, 0) : ambi_axis_size(starts[most], 0);
    return starts + most;
}

/* Where a known number of turns each add the same to a size, that size is known too. */
static ambi_tensor *with_known_sizes(const ambi_loop_builder *loop, const ambi_carried *item,
                                     ambi_tensor *x) {
    ambi_dims shape = ambi_shape(x);
    bool known = false;
    for (int axis = 0; item->start && axis < shape.count; axis++) {
        ambi_dim step =
            ambi_dim_subtract(item->output->type.shape[axis], item->input->type.shape[axis]);
        if (step == 0 || ambi_dim_is_newer(step, loop->region->older_symbols) ||
            ambi_dim_is_newer(loop->turns, loop->region->older_symbols))
            continue;
        shape.at[axis] =
            ambi_dim_add(item->start->array.shape[axis], ambi_dim_multiply(step, loop->turns));
        known = true;
    }
    if (!known)
        return x;
    bool recording = ambi_set_recording(true);
    x = ambi_snapshot(ambi_reshape(x, shape));
    ambi_set_recording(recording);
    return x;
}

/* What each item is after the loop. */
static ambi_tensor **outcomes_of(const ambi_loop_builder *loop, ambi_tensor *const *outputs) {
    const ambi_carried *first = loop->carried.at;
    ambi_tensor **outcomes = AMBI_TEMPORARY(ambi_tensor *, loop->carried.count);
    if (!outcomes)
        return NULL;
    FOR_EACH_CARRIED (loop)
        outcomes[item - first] =
            is_output(loop, item) ? with_known_sizes(loop, item, *++outputs) : item->given;
    FOR_EACH_CARRIED (loop) {
        const ambi_carried *other = stand_in_for(loop, item);
        if (other && ambi_ok())
            outcomes[item - first] = ambi_snapshot(outcomes[other - first]);
    }
    return outcomes;
}

static void take_outcomes(ambi_loop_builder *loop, ambi_tensor *const *outputs,
                          ambi_tensor **results) {
    ambi_tensor **outcomes = outcomes_of(loop, outputs);
    bool turns = loop->begins && ambi_dim_min(loop->limit, 1) == 1;
    ambi_tensor *gradient = NULL;
    FOR_EACH_CARRIED (loop) {
        if (!outcomes || !ambi_ok())
            return;
        ambi_tensor *x = *outcomes++;
        if (item->kind == AMBI_CARRIED_NAME) {
            if (item->changes && x) {
                x->weak = x->read_only = !item->strong && (!item->given || item->given->weak);
                ambi_carried_tag(item, x, !turns);
            }
            *results++ = x;
        } else if (item->kind == AMBI_CARRIED_WRITTEN) {
            ambi_take_merged(item->given, x, item->recorded, item->given->generation + 1);
        } else if (item->kind == AMBI_CARRIED_GRADIENT) {
            gradient = x;
        } else {
            ambi_slot_store(item->slot, gradient, flag_or_null(x));
        }
    }
}

static void check_histories(const ambi_loop_builder *loop, ambi_tensor *const *next,
                            ambi_tensor *const *prepared) {
    const ambi_carried *names = loop->carried.at;
    for (int i = 0; i < loop->name_count && ambi_ok(); i++)
        for (int j = 0; j < loop->name_count; j++)
            ambi_check_end_of_turn(names[i].inner, prepared[i], names[j].inner, prepared[j]);
    for (int i = 0; i < loop->name_count && ambi_ok(); i++)
        if (names[i].input &&
            ambi_check_history_lasts(names[i].inner, prepared[i] ? prepared[i] : next[i]))
            i = -1;
}

/* Whether the try found what it assumed. A write may outdate a tensor that the next turn reads
 * earlier, which only one more try shows. */
static bool has_settled(ambi_loop_builder *loop, ambi_tensor *const *next) {
    list_changes(loop);
    ambi_tensor **prepared = AMBI_TEMPORARY(ambi_tensor *, loop->carried.count);
    bool learnt = prepared && learn(loop, next, prepared);
    bool wrote = ambi_aliases_time() != loop->began;
    check_histories(loop, next, prepared);
    if (ambi_ok())
        learnt |= ambi_carried_learn_aliases(loop->carried.at, prepared, loop->name_count) && wrote;
    forget_writes_to_copied(loop);
    bool settled = !learnt && (!wrote || loop->settled);
    loop->settled = !learnt;
    return settled;
}

static bool end(ambi_loop_builder *loop, ambi_tensor *go, ambi_tensor *const *next,
                ambi_tensor **results) {
    go = ambi_prepare(go ? ambi_truth(go) : ambi_boolean(true));
    if (!has_settled(loop, next) || !ambi_ok())
        return false;
    ambi_value *goes = ambi_trace_value(go);
    ambi_value *turn = ambi_program_add_placeholder(
        loop->region->program, &(ambi_array){NULL, AMBI_BOOL, 2, (ambi_dim[]){loop->turn, 0}});
    add_unread_inputs(loop);
    ambi_region_leave(loop->region);
    ambi_tensor **outputs = ambi_ok() ? apply_while(loop, turn, goes) : NULL;
    ambi_region_outdate(loop->region);
    if (outputs)
        take_outcomes(loop, outputs, results);
    return true;
}

bool ambi_loop_end(ambi_loop_builder *loop, ambi_tensor *go, ambi_tensor *const *next,
                   ambi_tensor **results) {
    if (!loop)
        return true;
    if (!is_in_try(loop))
        ambi_fail(AMBI_CONVERSION_ERROR, "a loop's body has not ended where it began");
    ambi_scope scope = ambi_scope_open();
    bool ended = ambi_ok() && end(loop, go, next, results);
    ambi_region_leave(loop->region);
    for (int i = 0; !ambi_ok() && i < loop->name_count; i++)
        results[i] = ambi_poison();
    ambi_scope_return_many(scope, results, ended ? loop->name_count : 0);
    return ended || !ambi_ok();
}

ambi_dim ambi_loop_turns(const ambi_loop_builder *loop) {
    return loop ? loop->turns : 0;
}
