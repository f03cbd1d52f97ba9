/* The gradient of a `while` is a loop over its turns, last first. That carries the gradients of the
 * carried values and the sums for the captured ones. Before it comes a twin of the node, which puts
 * each turn's residuals on stacks; the compiler merges that with the node itself.
 *
 * The node and its body number their inputs alike, and their outputs as the carried inputs. */
#include "dispatch/markers.h"
#include "ops/control/blocks.h"
#include "ops/control/gradients.h"
#include "ops/control/joint.h"
#include "ops/control/twins.h"
#include "ops/ops.h"
#include "ops/primitives/matmul.h"
#include "ops/primitives/stacks.h"
#include "ops/primitives/views.h"
#include "tensor/symbols.h"

/* Where a residual is kept, as positions among the stacks. */
typedef struct {
    int data;
    int starts; /* or -1; of each turn's part of `data`, which is flat if the shape varies */
    int tokens; /* or -1; see ambi_witness */
} shelf;

typedef struct {
    const ambi_pullback *back;
    const ambi_while_attributes *loop;
    int carried, inputs;          /* both count input 0 */
    ambi_gradient *state;         /* by input: what the backward loop carries */
    ambi_presence_kind *presence; /* by input: of that, at the start of any turn */
    ambi_joint *joint;
    bool counted; /* the turns are known before the loop begins */
    ambi_dim turns;
    shelf *shelves; /* by residual */
    ambi_tensor **stacks;
    int stack_count;
} looping;

/* Tracing the body */

/* The gradient that ends one turn is a head of the next, so the body is traced until it gives what
 * it was told to expect. A sum is expected from the start, so that finding one costs no try. */
static void trace_body(looping *l) {
    const ambi_pullback *back = l->back;
    bool *needed = AMBI_TEMPORARY(bool, l->inputs);
    ambi_presence_kind *totals = AMBI_TEMPORARY(ambi_presence_kind, l->inputs);
    if (!needed || !totals)
        return;
    back->primitive->carries_gradient(back->attributes, back->needed, needed);
    for (int i = 1; i < l->inputs; i++) {
        needed[i] |= back->needed[i];
        l->presence[i] = needed[i] ? ambi_presence_of(l->state[i]) : AMBI_ABSENT;
        if (i >= l->carried && needed[i])
            totals[i] = l->presence[i] == AMBI_PRESENT ? AMBI_PRESENT : AMBI_UNDECIDED;
    }
    ambi_joint_request request = {l->loop->body, l->loop,     ambi_is_repeated(back->flow->nesting),
                                  needed,        l->presence, totals};
    for (bool settled = false; !settled && (l->joint = ambi_joint_new(&request));) {
        settled = true;
        for (int i = 1; i < l->carried; i++) {
            if (l->presence[i] != AMBI_UNDECIDED &&
                l->presence[i] != ambi_joint_presence(l->joint, i)) {
                l->presence[i] = AMBI_UNDECIDED;
                settled = false;
            }
        }
    }
    for (int i = l->carried; l->joint && i < l->inputs; i++)
        l->presence[i] = l->joint->reaches[i] ? totals[i] : AMBI_ABSENT;
}

/* Stacks */

static ambi_tensor *new_stack(ambi_dim rows, ambi_dims row, ambi_dtype dtype) {
    ambi_dims shape = AMBI_DIMS(rows);
    /* A size may be negative where no turn is made. */
    for (int axis = 0; axis < row.count; axis++)
        shape.at[shape.count++] = ambi_dim_max(row.at[axis], 0);
    return ambi_zeros_view(shape, dtype);
}

static int add_stack(looping *l, ambi_dim rows, ambi_dims row, ambi_dtype dtype) {
    l->stacks[l->stack_count] = new_stack(rows, row, dtype);
    return l->stack_count++;
}

static void make_shelves(looping *l) {
    const ambi_joint *joint = l->joint;
    ambi_dim *sizes = ambi_joint_sizes(joint, l->back->in), rows = l->counted ? l->turns : 0;
    l->shelves = AMBI_TEMPORARY(shelf, joint->residual_count);
    l->stacks = AMBI_TEMPORARY(ambi_tensor *, 3 * joint->residual_count);
    for (int i = 0; i < joint->residual_count && ambi_ok(); i++) {
        const ambi_value *residual = joint->residuals[i];
        shelf *s = &l->shelves[i];
        ambi_dims shape;
        bool fixed =
            ambi_joint_shape(joint, residual, sizes, &shape) && shape.count < AMBI_MAX_DIMS;
        s->data =
            add_stack(l, fixed ? rows : 0, fixed ? shape : AMBI_NO_DIMS, residual->type.dtype);
        s->starts = fixed ? -1 : add_stack(l, rows, AMBI_NO_DIMS, AMBI_INT64);
        s->tokens = ambi_is_recording() && residual->differentiable
                        ? add_stack(l, rows, AMBI_NO_DIMS, AMBI_FLOAT32)
                        : -1;
    }
}

static ambi_tensor *as_row(const ambi_tensor *stack, ambi_tensor *item) {
    ambi_dims shape = ambi_shape(stack);
    shape.at[0] = 1;
    return ambi_reshape(item, shape);
}

static ambi_tensor *with_row(ambi_tensor *stack, ambi_dim turn, ambi_tensor *item) {
    return ambi_apply(&ambi_slice_update_primitive, &(ambi_slice_attributes){0, turn, 1, 1},
                      AMBI_TENSORS(stack, as_row(stack, item)));
}

static void push(const looping *l, ambi_tensor **stack, ambi_dim turn, ambi_tensor *item) {
    *stack =
        l->counted ? with_row(*stack, turn, item) : ambi_append_rows(*stack, as_row(*stack, item));
}

static void shelve(const looping *l, shelf s, ambi_tensor **stacks, ambi_dim turn,
                   ambi_tensor *item) {
    if (s.tokens >= 0) {
        ambi_tensor *token;
        item = ambi_witness(item, &token);
        push(l, &stacks[s.tokens], turn, token);
    }
    if (s.starts < 0) {
        push(l, &stacks[s.data], turn, item);
        return;
    }
    push(l, &stacks[s.starts], turn, ambi_dim_scalar(ambi_axis_size(stacks[s.data], 0)));
    item = ambi_in_shape(item, AMBI_DIMS(ambi_element_count(item)));
    stacks[s.data] = ambi_append_rows(stacks[s.data], item);
}

static ambi_tensor *row_of(const looping *l, int stack, ambi_dim turn) {
    return ambi_slice(l->stacks[stack], 0, turn, 1, 1);
}

static ambi_tensor *fetch(const looping *l, int residual, ambi_dim turn, ambi_dim *sizes) {
    shelf s = l->shelves[residual];
    ambi_tensor *item;
    if (s.starts < 0) {
        item = row_of(l, s.data, turn);
    } else {
        ambi_dims shape;
        ambi_joint_shape(l->joint, l->joint->residuals[residual], sizes, &shape);
        ambi_dim start = ambi_saved_size(row_of(l, s.starts, turn));
        item = ambi_slice(l->stacks[s.data], 0, start, ambi_dim_product(shape.at, shape.count), 1);
    }
    return s.tokens < 0 ? item : ambi_witnessed(item, row_of(l, s.tokens, turn));
}

/* The twin */

/* Replaces what the twin carries, which has room for `go` in front, and the stacks behind. */
static void run_twin_turn(const looping *l, ambi_dim turn, ambi_tensor **carried) {
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, l->inputs);
    ambi_tensor **residuals = AMBI_TEMPORARY(ambi_tensor *, l->joint->residual_count);
    if (!ambi_ok())
        return;
    for (int i = 0; i < l->inputs; i++)
        in[i] = i == 0 ? ambi_carrier(turn) : i < l->carried ? carried[i] : l->back->in[i];
    ambi_joint_forward(l->joint, in, carried, residuals);
    for (int i = 0; i < l->joint->residual_count; i++)
        shelve(l, l->shelves[i], carried + l->carried, turn, residuals[i]);
}

/* Tells the builder which sizes change. A try with the first ones might fail, as on an empty array,
 * where no turn would be made. */
static void foresee(const looping *l, ambi_loop_builder *twin, ambi_tensor *const *initial) {
    int count = l->carried + l->stack_count;
    ambi_tensor **seen = AMBI_TEMPORARY(ambi_tensor *, count);
    for (int i = 1; seen && i < count; i++) {
        ambi_dims shape = ambi_shape(i < l->carried ? l->back->out[i] : initial[i]);
        if (i >= l->carried && shape.at[0] == 0)
            shape.at[0] = 1;
        seen[i] = ambi_tensor_ghost(ambi_dtype_of(initial[i]), shape.at, (int)shape.count);
    }
    if (ambi_ok())
        ambi_loop_carry(twin, initial + 1, seen + 1, count - 1);
}

static void add_twin(looping *l) {
    int first = ambi_node_position();
    make_shelves(l);
    int count = l->carried + l->stack_count;
    ambi_tensor **initial = AMBI_TEMPORARY(ambi_tensor *, count);
    ambi_tensor **carried = AMBI_TEMPORARY(ambi_tensor *, count);
    ambi_tensor **results = AMBI_TEMPORARY(ambi_tensor *, count);
    if (!ambi_ok() || l->stack_count == 0)
        return;
    for (int i = 0; i < count; i++)
        initial[i] = i < l->carried ? l->back->in[i] : l->stacks[i - l->carried];
    ambi_loop_builder *twin = ambi_loop_new(l->loop->limit, initial[0], initial + 1, count - 1);
    foresee(l, twin, initial);
    do
        run_twin_turn(l, ambi_loop_begin(twin, carried + 1), carried);
    while (!ambi_loop_end(twin, carried[0], carried + 1, results + 1));
    l->stacks = results + l->carried;
    l->turns = ambi_loop_turns(twin);
    if (l->back->flow->nesting) {
        results[0] = ambi_carrier(l->turns);
        ambi_note_twin(l->back, first, results);
    }
}

/* The backward loop */

/* Lists the tensors of a state that the loop carries, and returns how many there are. */
static int pack(const looping *l, const ambi_gradient *state, const ambi_dims *shapes,
                ambi_tensor **carried) {
    int count = 0;
    for (int i = 1; i < l->inputs; i++) {
        if (l->presence[i] != AMBI_ABSENT)
            carried[count++] = state[i].value
                                   ? ambi_in_shape(state[i].value, shapes[i])
                                   : ambi_zeros_view(shapes[i], ambi_dtype_of(l->back->in[i]));
        if (l->presence[i] == AMBI_UNDECIDED)
            carried[count++] = ambi_presence_flag(state[i]);
    }
    return count;
}

static void unpack(const looping *l, ambi_tensor *const *carried, ambi_gradient *state) {
    for (int i = 1; i < l->inputs; i++) {
        if (l->presence[i] != AMBI_ABSENT)
            state[i] = (ambi_gradient){*carried++};
        if (l->presence[i] == AMBI_UNDECIDED)
            state[i].present = *carried++;
    }
}

/* The loop carries the stacks of the factors, then the state. */
static void run_backward_turn(const looping *l, ambi_dim done, ambi_tensor **carried) {
    const ambi_joint *joint = l->joint;
    ambi_tensor **in =
        AMBI_TEMPORARY(ambi_tensor *, l->inputs + joint->residual_count + joint->factor_count);
    ambi_gradient *state = AMBI_TEMPORARY(ambi_gradient, l->inputs);
    ambi_dims *shapes = AMBI_TEMPORARY(ambi_dims, l->inputs);
    ambi_dim *sizes = ambi_joint_sizes(joint, l->back->in);
    if (!ambi_ok())
        return;
    ambi_tensor **residuals = in + l->inputs, **factors = residuals + joint->residual_count;
    ambi_dim turn = ambi_dim_subtract(l->turns, ambi_dim_add(done, 1));
    sizes[ambi_symbol_index(joint->in[0]->type.shape[0])] = turn;
    for (int i = 0; i < joint->size_count; i++)
        residuals[i] = fetch(l, i, turn, sizes);
    ambi_joint_recall_sizes(joint, sizes, residuals);
    for (int i = joint->size_count; i < joint->residual_count; i++)
        residuals[i] = fetch(l, i, turn, sizes);
    for (int i = 0; i < l->inputs; i++) {
        in[i] = i == 0 ? ambi_carrier(turn) : i < l->carried ? NULL : l->back->in[i];
        if (l->presence[i] != AMBI_ABSENT)
            ambi_joint_shape(joint, joint->in[i], sizes, &shapes[i]);
    }
    unpack(l, carried + joint->factor_count, state);
    ambi_joint_backward(joint, in, sizes, residuals, state, state, factors);
    for (int i = 0; i < joint->factor_count && ambi_ok(); i++)
        carried[i] = with_row(carried[i], done, factors[i]);
    if (ambi_ok())
        pack(l, state, shapes, carried + joint->factor_count);
}

static void add_products(const looping *l, ambi_tensor *const *factors) {
    for (int i = 0; i < l->joint->product_count; i++) {
        ambi_deferred_product product = l->joint->products[i];
        ambi_tensor **sum = &l->state[product.input].value;
        ambi_tensor *term = ambi_sum_of_products(factors[product.left], factors[product.right]);
        *sum = ambi_add(*sum, ambi_in_shape(term, ambi_shape(*sum)));
    }
}

static void add_backward(const looping *l) {
    const ambi_joint *joint = l->joint;
    int factors = joint->factor_count, most = factors + 2 * l->inputs;
    ambi_tensor **initial = AMBI_TEMPORARY(ambi_tensor *, 3 * most);
    ambi_dims *shapes = AMBI_TEMPORARY(ambi_dims, l->inputs);
    ambi_dim *sizes = ambi_joint_sizes(joint, l->back->in);
    if (!ambi_ok())
        return;
    ambi_tensor **carried = initial + most, **results = carried + most;
    for (int i = 0; i < factors; i++) {
        ambi_dims shape;
        ambi_joint_shape(joint, joint->factors[i], sizes, &shape);
        initial[i] = new_stack(l->turns, shape, joint->factors[i]->type.dtype);
    }
    for (int i = 0; i < l->inputs; i++)
        shapes[i] = ambi_shape(i < l->carried ? l->back->out[i] : l->back->in[i]);
    int count = factors + pack(l, l->state, shapes, initial + factors);
    ambi_loop_builder *loop = ambi_loop_new(l->turns, NULL, initial, count);
    do
        run_backward_turn(l, ambi_loop_begin(loop, carried), carried);
    while (!ambi_loop_end(loop, NULL, carried, results));
    if (!ambi_ok())
        return;
    unpack(l, results + factors, l->state);
    add_products(l, results);
}

/* If there surely was a turn, the body has the last word on presence. */
static void finish(const looping *l) {
    bool turned = l->counted && l->turns > 0;
    for (int i = 1; i < l->inputs && ambi_ok(); i++) {
        ambi_gradient *result = &l->back->flow->inputs[i].gradient;
        *result = l->state[i];
        ambi_presence_kind from_body = ambi_joint_presence(l->joint, i);
        if (!l->back->needed[i] || (turned && from_body == AMBI_ABSENT))
            *result = (ambi_gradient){0};
        else if (turned && from_body == AMBI_PRESENT)
            result->present = NULL;
        if (result->value)
            result->value = ambi_in_shape(result->value, ambi_shape(l->back->in[i]));
    }
}

static bool is_true(const ambi_tensor *flag) {
    const ambi_tensor *constant = ambi_constant_of(flag->value);
    return constant && *(const bool *)constant->array.data;
}

void ambi_while_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    (void)gradients;
    const ambi_while_attributes *loop = back->attributes;
    looping l = {back,
                 loop,
                 back->out_count,
                 back->in_count,
                 AMBI_TEMPORARY(ambi_gradient, back->in_count),
                 AMBI_TEMPORARY(ambi_presence_kind, back->in_count)};
    l.counted =
        loop->limit != AMBI_NO_LIMIT && is_true(back->in[0]) && ambi_body_always_goes(loop->body);
    l.turns = l.counted ? ambi_dim_max(loop->limit, 0) : ambi_axis_size(back->out[0], 0);
    for (int i = 1; i < l.inputs && ambi_ok(); i++)
        l.state[i] = i < l.carried ? ambi_masked(back->flow->heads[i]) : ambi_take_total(back, i);
    if (l.turns == 0) { /* so no stack would have a row to trace a turn with */
        for (int i = 1; i < l.inputs && ambi_ok(); i++)
            back->flow->inputs[i].gradient = l.state[i];
        return;
    }
    if (ambi_ok())
        trace_body(&l);
    if (!l.joint)
        return;
    add_twin(&l);
    add_backward(&l);
    finish(&l);
    *back->keep_saved = !ambi_spends_every_output(back);
}
