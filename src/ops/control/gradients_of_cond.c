/* The gradient of a `cond` is a `cond` of the two sides' backward passes. Before it comes a twin of
 * the node, which gives the residuals; the compiler merges that with the node itself. */
#include "ops/control/blocks.h"
#include "ops/control/gradients.h"
#include "ops/control/joint.h"
#include "ops/control/twins.h"
#include "ops/ops.h"

/* Input 0 is the predicate, so a block's input i is the node's i + 1. */
typedef struct {
    const ambi_pullback *back;
    int inputs;
    ambi_joint *sides[2];       /* false, then true */
    ambi_tensor **residuals[2]; /* as the twin gives them */
    ambi_gradient *totals;      /* by input of the blocks */
} branching;

static ambi_presence_kind *presences(const ambi_gradient *gradients, int count) {
    ambi_presence_kind *found = AMBI_TEMPORARY(ambi_presence_kind, count);
    for (int i = 0; found && i < count; i++)
        found[i] = ambi_presence_of(gradients[i]);
    return found;
}

static void trace_sides(branching *b, const ambi_gradient *heads) {
    const ambi_pullback *back = b->back;
    const ambi_cond_attributes *blocks = back->attributes;
    ambi_joint_request request = {.repeated = ambi_is_repeated(back->flow->nesting),
                                  .needed = back->needed + 1,
                                  .heads = presences(heads, back->out_count),
                                  .totals = presences(b->totals, b->inputs)};
    for (int side = 0; side < 2 && ambi_ok(); side++) {
        request.block = side ? blocks->on_true : blocks->on_false;
        b->sides[side] = ambi_joint_new(&request);
    }
}

/* The side that is not taken must give something. Where zeros would cost more than a size that only
 * a run can tell, the residual travels flat, and is empty then. */
static bool travels_flat(const ambi_array *type) {
    enum { MOST_ZEROS = 1 << 14 };
    for (int axis = 0; axis < type->ndim; axis++)
        if (ambi_dim_is_symbol(type->shape[axis]))
            return true;
    return ambi_array_count(type) > MOST_ZEROS;
}

static void fit_residuals(const ambi_joint *joint, bool taken, ambi_tensor **given) {
    for (int i = 0; i < joint->residual_count; i++) {
        const ambi_array *type = &joint->residuals[i]->type;
        bool flat = travels_flat(type);
        if (!taken)
            given[i] = ambi_zeros_view(flat ? AMBI_DIMS(0) : ambi_array_shape(type), type->dtype);
        else if (flat)
            given[i] = ambi_in_shape(given[i], AMBI_DIMS(ambi_element_count(given[i])));
    }
}

/* It gives the residuals of both sides, and in a joint the node's outputs too. */
static void add_twin(branching *b) {
    const ambi_pullback *back = b->back;
    int starts[] = {0, b->sides[0]->residual_count};
    int residuals = starts[1] + b->sides[1]->residual_count, first = ambi_node_position();
    int count = residuals + (back->flow->nesting ? back->out_count : 0);
    ambi_tensor **results = AMBI_TEMPORARY(ambi_tensor *, 3 * count);
    if (!results)
        return;
    b->residuals[0] = results;
    b->residuals[1] = results + starts[1];
    if (residuals == 0)
        return;
    ambi_tensor **given[] = {results + count, results + count + count};
    ambi_branches *twin = ambi_branches_new(back->in[0]);
    for (int side = 1; side >= 0; side--) {
        ambi_branches_enter(twin, side);
        ambi_joint_forward(b->sides[side], back->in + 1,
                           count > residuals ? given[side] + residuals : NULL,
                           given[side] + starts[side]);
        for (int owner = 0; owner < 2; owner++)
            fit_residuals(b->sides[owner], owner == side, given[side] + starts[owner]);
        ambi_branches_leave(twin);
    }
    ambi_branches_merge(twin, given[1], given[0], count, results);
    if (back->flow->nesting)
        ambi_note_twin(back, first, results + residuals);
}

static bool is_reached(const branching *b, int input) {
    return b->sides[0]->reaches[input] || b->sides[1]->reaches[input];
}

/* Whether a flag has to come out of the blocks. */
static bool needs_flag(const branching *b, int input) {
    return ambi_joint_presence(b->sides[0], input) == AMBI_UNDECIDED ||
           ambi_joint_presence(b->sides[1], input) == AMBI_UNDECIDED;
}

/* Stores what the side gives, and returns how many tensors that is. */
static int run_side(const branching *b, int side, const ambi_gradient *heads, ambi_tensor **given) {
    const ambi_joint *joint = b->sides[side];
    ambi_tensor *const *in = b->back->in + 1;
    ambi_gradient *totals = AMBI_TEMPORARY(ambi_gradient, b->inputs);
    ambi_dim *sizes = ambi_joint_sizes(joint, in);
    for (int i = 0; totals && i < b->inputs; i++)
        totals[i] = b->totals[i];
    ambi_joint_recall_sizes(joint, sizes, b->residuals[side]);
    ambi_joint_backward(joint, in, sizes, b->residuals[side], heads, totals, NULL);
    int count = 0;
    for (int i = 0; i < b->inputs && ambi_ok(); i++) {
        if (!is_reached(b, i))
            continue;
        given[count++] = totals[i].value ? ambi_in_shape(totals[i].value, ambi_shape(in[i]))
                                         : ambi_zeros_view(ambi_shape(in[i]), ambi_dtype_of(in[i]));
        if (needs_flag(b, i))
            given[count++] = ambi_presence_flag(totals[i]);
    }
    return count;
}

static void take_results(const branching *b, ambi_tensor *const *results) {
    ambi_tensor *taken[] = {ambi_logical_not(b->back->in[0]), b->back->in[0]};
    for (int i = 0; i < b->inputs && ambi_ok(); i++) {
        if (!is_reached(b, i))
            continue;
        ambi_presence_kind on_true = ambi_joint_presence(b->sides[1], i);
        b->totals[i] = (ambi_gradient){*results++};
        if (needs_flag(b, i))
            b->totals[i].present = *results++;
        else if (on_true != ambi_joint_presence(b->sides[0], i))
            b->totals[i].present = taken[on_true == AMBI_PRESENT];
    }
}

static void add_backward(const branching *b, const ambi_gradient *heads) {
    ambi_tensor **given[] = {AMBI_TEMPORARY(ambi_tensor *, 2 * b->inputs),
                             AMBI_TEMPORARY(ambi_tensor *, 2 * b->inputs)};
    ambi_tensor **results = AMBI_TEMPORARY(ambi_tensor *, 2 * b->inputs);
    if (!ambi_ok())
        return;
    ambi_branches *branches = ambi_branches_new(b->back->in[0]);
    int count = 0;
    for (int side = 1; side >= 0; side--) {
        ambi_branches_enter(branches, side);
        count = run_side(b, side, heads, given[side]);
        ambi_branches_leave(branches);
    }
    ambi_branches_merge(branches, given[1], given[0], count, results);
    take_results(b, results);
}

void ambi_cond_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    (void)gradients;
    branching b = {back, back->in_count - 1,
                   .totals = AMBI_TEMPORARY(ambi_gradient, back->in_count)};
    ambi_gradient *heads = AMBI_TEMPORARY(ambi_gradient, back->out_count);
    if (!heads || !b.totals)
        return;
    for (int i = 0; i < back->out_count; i++)
        heads[i] = ambi_masked(back->flow->heads[i]);
    for (int i = 0; i < b.inputs; i++)
        b.totals[i] = ambi_take_total(back, i + 1);
    trace_sides(&b, heads);
    if (!b.sides[0] || !b.sides[1])
        return;
    add_twin(&b);
    add_backward(&b, heads);
    for (int i = 0; i < b.inputs; i++)
        back->flow->inputs[i + 1].gradient = b.totals[i];
    *back->keep_saved = !ambi_spends_every_output(back);
}
