/* Branches and loops with callbacks, and sizes from tensors. */
#include <string.h>

#include "base/blocking.h"
#include "dispatch/markers.h"
#include "dispatch/trace.h"
#include "ops/control/blocks.h"
#include "ops/ops.h"
#include "ops/primitives/control.h"
#include "ops/primitives/elementwise.h"
#include "tensor/symbols.h"

/* The only element of `x`, with no axes. */
static ambi_tensor *only_element(ambi_tensor *x, const char *message) {
    if (!x)
        return ambi_prepare(x);
    if (!ambi_dim_require((ambi_condition){ambi_element_count(x), 1, true, .message = message}))
        return AMBI_RAISE(AMBI_VALUE_ERROR, "%s; this one has shape %s", message,
                          AMBI_SHAPE_TEXT(&x->array));
    return ambi_ndim(x) ? ambi_reshape(x, AMBI_NO_DIMS) : x;
}

ambi_tensor *ambi_truth(ambi_tensor *x) {
    x = only_element(x, "only a tensor of one element has a truth value; use any() or all()");
    return ambi_dtype_of(x) == AMBI_BOOL ? x : ambi_not_equal(x, ambi_integer(0));
}

/* The extent of this value that an open region has already, or a new one. */
static const ambi_dim *extent_of(ambi_tensor *x) {
    ambi_trace *trace = ambi_context.trace;
    const ambi_node_list *current = &trace->program->block.nodes;
    for (const ambi_region *region = trace->region; region; region = region->parent) {
        int known = ambi_map_get(&region->extent_by_value, (uintptr_t)x->value);
        if (known >= 0)
            return (region == trace->region ? current : &region->nodes)
                ->at[known]
                ->out[0]
                ->type.shape;
    }
    ambi_tensor *wide = ambi_astype(only_element(x, "a size has one element"), AMBI_INT64);
    ambi_tensor *extent = ambi_apply(&ambi_extent_primitive, NULL, &wide, 1);
    if (!ambi_ok())
        return NULL;
    ambi_map_set(&trace->region->extent_by_value, (uintptr_t)x->value, current->count - 1);
    return extent->value->type.shape;
}

static ambi_dim read_size(ambi_tensor *x) {
    int64_t value = 0, shape[3];
    ambi_mode mode = ambi_suspend();
    ambi_read_one("to_dim", x, &value, AMBI_INT64);
    ambi_resume(mode);
    bool wrapped = value < 0 && ambi_dtype_of(x) == AMBI_UINT64;
    return ambi_extent_shape(wrapped ? INT64_MAX : value, shape) ? value : 0;
}

/* The value that a block's placeholder stands for; any other value itself. */
static ambi_value *imported_as(ambi_value *value) {
    const ambi_region *region = value->producer ? NULL : ambi_open_region(value->region);
    for (int i = 0; region && i < region->imports.count; i++)
        if (region->imports.at[i].inner == value)
            return imported_as(region->imports.at[i].outer);
    return value;
}

/* Takes small constant terms off lazy `x`, so that sizes from i and i + 1 are known to differ by 1.
 */
static ambi_tensor *without_offset(ambi_tensor *x, ambi_dim *offset) {
    ambi_value *value = x->value;
    for (const ambi_node *node; (node = value->producer) && value->type.dtype == AMBI_INT64;) {
        bool adds = node->primitive == AMBI_ROW_PRIMITIVE(add);
        if (!adds && node->primitive != AMBI_ROW_PRIMITIVE(subtract))
            break;
        int side = adds && ambi_constant_of(node->in[0]) ? 0 : 1;
        ambi_tensor *term = ambi_constant_of(node->in[side]);
        int64_t step = term && !term->array.ndim ? *(int64_t *)term->array.data : INT64_MAX;
        if (step < INT32_MIN || step > INT32_MAX)
            break;
        *offset = ambi_dim_add(*offset, adds ? step : -step);
        value = imported_as(node->in[!side]);
    }
    return value == x->value ? x : ambi_trace_tensor(value);
}

static ambi_dim to_dim(ambi_tensor *x) {
    if (!ambi_is_tracing() || x->literal)
        return read_size(x);
    x = ambi_prepare(x);
    ambi_dim symbol = ambi_symbol_in(x);
    ambi_tensor *constant = ambi_constant_of(x->value);
    if (!ambi_ok() || symbol || constant)
        return constant ? read_size(constant) : symbol;
    ambi_dim offset = 0;
    ambi_tensor *rest = without_offset(x, &offset);
    if (rest != x)
        return ambi_dim_add(to_dim(rest), offset);
    const ambi_dim *extent = extent_of(x);
    if (!extent)
        return 0;
    if (ambi_dtype_of(x) == AMBI_UINT64)
        ambi_dim_require((ambi_condition){extent[1], 0, true, AMBI_OVERFLOW_ERROR,
                                          "a value is too large for a size or an index"});
    return ambi_is_kind(ambi_dtype_of(x), AMBI_SIGNED) ? ambi_dim_subtract(extent[0], extent[1])
                                                       : extent[0];
}

ambi_dim ambi_to_dim(ambi_tensor *x) {
    if (!x)
        x = ambi_prepare(x);
    if (ambi_dtype_of(x) != AMBI_BOOL)
        ambi_require_kind("to_dim", ambi_dtype_of(x), AMBI_INTEGER);
    ambi_scope scope = ambi_scope_open();
    ambi_dim size = ambi_ok() ? to_dim(x) : 0;
    ambi_scope_close(scope);
    return ambi_ok() ? size : 0;
}

static bool is_true(ambi_tensor *x) {
    return ambi_item(ambi_truth(x)) != 0 && ambi_ok();
}

/* Checks what a callback has stored, and closes its scope. */
static void keep_results(ambi_scope scope, ambi_tensor **results, int count) {
    for (int i = 0; i < count; i++)
        if (!results[i] || !ambi_ok())
            results[i] = ambi_prepare(NULL);
    ambi_scope_return_many(scope, results, count);
}

static void run_branch(ambi_branch branch, void *context, ambi_tensor **results, int count) {
    ambi_scope scope = ambi_scope_open();
    for (int i = 0; i < count; i++)
        results[i] = NULL;
    if (ambi_ok())
        branch(context, results);
    keep_results(scope, results, count);
}

static void trace_cond(ambi_tensor *predicate, const ambi_branch *sides, void *context,
                       ambi_tensor **results, int count) {
    ambi_branches *branches = ambi_branches_new(predicate);
    ambi_tensor **given = AMBI_TEMPORARY(ambi_tensor *, 2 * (int64_t)count);
    if (!given)
        return;
    for (int side = 1; side >= 0; side--) {
        ambi_branches_enter(branches, side);
        run_branch(sides[side], context, side ? given : given + count, count);
        ambi_branches_leave(branches);
    }
    ambi_branches_merge(branches, given, given + count, count, results);
}

void ambi_cond(ambi_tensor *predicate, ambi_branch on_true, ambi_branch on_false, void *context,
               ambi_tensor **results, int count) {
    ambi_scope scope = ambi_scope_open();
    const ambi_branch sides[] = {on_false, on_true};
    if (ambi_is_tracing() && !(predicate && predicate->literal))
        trace_cond(predicate, sides, context, results, count);
    else
        run_branch(sides[is_true(predicate)], context, results, count);
    keep_results(scope, results, count);
}

typedef struct {
    ambi_dim limit;
    ambi_turn_test test; /* or NULL */
    ambi_turn_body body;
    void *context;
} loop_parts;

static void trace_loop(const loop_parts *parts, ambi_tensor **carried, int count) {
    ambi_tensor *go =
        parts->test && ambi_ok() ? ambi_truth(parts->test(parts->context, carried)) : NULL;
    ambi_loop_builder *loop = ambi_loop_new(parts->limit, go, carried, count);
    ambi_tensor **inner = AMBI_TEMPORARY(ambi_tensor *, count);
    for (bool ended = !loop || !inner; !ended;) {
        ambi_scope scope = ambi_scope_open();
        ambi_dim turn = ambi_loop_begin(loop, inner);
        if (ambi_ok())
            parts->body(parts->context, turn, inner);
        keep_results(scope, inner, count);
        if (parts->test && ambi_ok())
            go = ambi_truth(parts->test(parts->context, inner));
        ended = ambi_loop_end(loop, go, inner, carried);
        ambi_scope_return_many(scope, carried, count);
    }
}

static void run_loop(const loop_parts *parts, ambi_tensor **carried, int count) {
    ambi_scope scope = ambi_scope_open();
    keep_results(scope, carried, count);
    if (ambi_is_tracing())
        trace_loop(parts, carried, count);
    ambi_dim limit = ambi_is_tracing() ? 0 : ambi_dim_add(parts->limit, 0);
    for (ambi_dim turn = 0; turn < limit && ambi_ok(); turn++) {
        if (parts->test && !is_true(parts->test(parts->context, carried)))
            break;
        parts->body(parts->context, turn, carried);
        keep_results(scope, carried, count);
        ambi_poll();
    }
    keep_results(scope, carried, count);
}

void ambi_while(ambi_turn_test test, ambi_turn_body body, void *context, ambi_tensor **carried,
                int count) {
    run_loop(&(loop_parts){AMBI_NO_LIMIT, test, body, context}, carried, count);
}

void ambi_for(ambi_dim turns, ambi_turn_body body, void *context, ambi_tensor **carried,
              int count) {
    run_loop(&(loop_parts){turns, NULL, body, context}, carried, count);
}
