/* Branches and loops as jumps. A block reads its inputs where they are. A value with several
 * sources has a buffer that each is moved into, and a size with several is a symbol that jumps
 * assign.
 *
 *          BRANCH else                       moves of the first values; JUMP head
 *          on_true; moves; JUMP end    head: TURN end
 *    else: on_false; moves; JUMP end         body; moves; JUMP head
 *    end:                              end:  JUMP on, to keep the number of turns
 */
#include "dispatch/markers.h"
#include "ops/primitives/control.h"
#include "ops/primitives/views.h"
#include "runtime/planner.h"
#include "tensor/tensor.h"

typedef struct {
    ambi_assignment *at;
    int count;
} assignment_list;

/* With room for each size of the node's outputs. */
static assignment_list new_assignments(const ambi_node *node) {
    int64_t room = 0;
    for (int i = 0; i < node->out_count; i++)
        room += node->out[i]->type.ndim;
    return (assignment_list){AMBI_TEMPORARY(ambi_assignment, room)};
}

static void assign(assignment_list *list, ambi_dim symbol, ambi_dim value) {
    list->at[list->count++] = (ambi_assignment){symbol, value};
}

static int emit_jump(const ambi_frame *frame, int target, assignment_list list) {
    return ambi_emit(frame, (ambi_instruction){AMBI_JUMP, .target = target, .assignments = list.at,
                                               .assignment_count = list.count});
}

/* Makes an earlier jump lead to the next instruction. */
static void land(const ambi_frame *frame, int jump) {
    if (ambi_ok())
        frame->executable->instructions.at[jump].target = frame->executable->instructions.count;
}

/* Gives `dim` a meaning, if it is a symbol that lacks one. */
static void define(ambi_frame *frame, ambi_dim dim, ambi_dim meaning) {
    if (ambi_frame_lacks(frame, dim))
        frame->sizes[ambi_symbol_index(dim)] = meaning;
}

static ambi_memory_place output_place(const ambi_frame *frame, int output) {
    return frame->places[frame->program->block.outputs.at[output]->id];
}

static void place_carrier(ambi_frame *frame, const ambi_value *value) {
    ambi_array type = ambi_frame_type(frame, value);
    frame->places[value->id] = ambi_new_place(frame, &type);
    ambi_emit_birth(frame, &frame->places[value->id]);
}

static void plan_extent(ambi_frame *frame, const ambi_node *node) {
    ambi_assignment parts[2] = {{ambi_symbol_free(NULL)}, {ambi_symbol_free(NULL)}};
    for (int axis = 0; axis < 2; axis++)
        define(frame, node->out[0]->type.shape[axis], parts[axis].symbol);
    ambi_emit(frame, (ambi_instruction){AMBI_MEASURE, 1, 0, &frame->places[node->in[0]->id],
                                        .assignments = parts, .assignment_count = 2});
    place_carrier(frame, node->out[0]);
}

/* cond */

/* A size of a result that the node defines. */
typedef struct {
    ambi_dim symbol;
    int output, axis;
} merged_size;

/* Returns the position of the jump that ends the side. */
static int plan_side(const ambi_frame *frame, const ambi_node *node, const ambi_program *block,
                     const merged_size *sizes, int size_count) {
    ambi_frame side;
    assignment_list list = new_assignments(node);
    if (!ambi_frame_open(&side, frame, block))
        return -1;
    for (int i = 1; i < node->in_count; i++)
        ambi_frame_bind(&side, i - 1, frame->places[node->in[i]->id]);
    ambi_plan_conditions(&side, 0);
    ambi_plan_nodes(&side);
    for (int i = 0; i < node->out_count && ambi_ok(); i++)
        ambi_emit_move(frame, frame->places[node->out[i]->id].buffer, output_place(&side, i));
    for (int i = 0; i < size_count && ambi_ok(); i++)
        assign(&list, sizes[i].symbol,
               output_place(&side, sizes[i].output).array.shape[sizes[i].axis]);
    return emit_jump(frame, -1, list);
}

static void plan_cond(ambi_frame *frame, const ambi_node *node) {
    const ambi_cond_attributes *blocks = node->attributes;
    merged_size *sizes = AMBI_TEMPORARY(merged_size, (int64_t)node->out_count * AMBI_MAX_DIMS);
    int size_count = 0;
    for (int i = 0; sizes && i < node->out_count; i++) {
        const ambi_array *type = &node->out[i]->type;
        for (int axis = 0; axis < type->ndim; axis++) {
            if (ambi_frame_lacks(frame, type->shape[axis])) {
                sizes[size_count] = (merged_size){ambi_symbol_free(NULL), i, axis};
                define(frame, type->shape[axis], sizes[size_count++].symbol);
            }
        }
    }
    for (int i = 0; i < node->out_count && ambi_ok(); i++) {
        ambi_array type = ambi_frame_type(frame, node->out[i]);
        frame->places[node->out[i]->id] = ambi_new_place(frame, &type);
    }
    int branch =
        ambi_emit(frame, (ambi_instruction){AMBI_BRANCH, 1, 0, &frame->places[node->in[0]->id]});
    int after_true = plan_side(frame, node, blocks->on_true, sizes, size_count);
    land(frame, branch);
    int after_false = plan_side(frame, node, blocks->on_false, sizes, size_count);
    land(frame, after_true);
    land(frame, after_false);
}

/* while */

/* `go` counts as carried value 0, so that value i is input i and output i of both the node and the
 * body. It is not kept if it is always true. */
typedef struct {
    ambi_frame *frame, body;
    const ambi_node *node;
    int first, end; /* the range of the carried values */
    ambi_memory_place *carried;
    ambi_dim turn, limit; /* proofs take `turn` to be below the limit, so only the body uses it */
} loop;

static bool varies(const loop *l, int value, int axis) {
    return value > 0 && ambi_size_varies(l->body.program, value - 1, axis);
}

static ambi_memory_place first_place(const loop *l, int value) {
    return l->frame->places[l->node->in[value]->id];
}

static ambi_array carried_type(const loop *l, int value, assignment_list *list) {
    ambi_array type = first_place(l, value).array;
    ambi_dim *shape =
        ambi_arena_copy(&l->frame->executable->memory, type.shape, type.ndim * sizeof *shape);
    for (int axis = 0; shape && axis < type.ndim; axis++)
        if (varies(l, value, axis))
            assign(list, shape[axis] = ambi_symbol_free(NULL), type.shape[axis]);
    type.shape = shape;
    return type;
}

/* Whether the loop writes a row of the value in each turn, all of them in the end, and reads none.
 */
static bool is_filled(const loop *l, int value) {
    const ambi_block *body = &l->body.program->block;
    const ambi_value *old = body->inputs.at[value];
    const ambi_node *update = body->outputs.at[value]->producer;
    if (l->first == 0 || !update || update->primitive != &ambi_slice_update_primitive ||
        update->in[0] != old)
        return false;
    const ambi_slice_attributes *row = update->attributes;
    int uses = 0;
    for (int n = 0; n < body->nodes.count; n++)
        for (int i = 0; i < body->nodes.at[n]->in_count; i++)
            uses += body->nodes.at[n]->in[i] == old || body->nodes.at[n]->in[i] == update->out[0];
    for (int i = 0; i < body->outputs.count; i++)
        uses += body->outputs.at[i] == old || body->outputs.at[i] == update->out[0];
    return uses == 2 && row->axis == 0 && row->count == 1 &&
           row->start == body->inputs.at[0]->type.shape[0] &&
           l->node->in[value]->type.shape[0] ==
               ((ambi_while_attributes *)l->node->attributes)->limit;
}

static void enter_loop(loop *l) {
    const ambi_while_attributes *how = l->node->attributes;
    assignment_list list = new_assignments(l->node);
    if (!list.at)
        return;
    assign(&list, l->turn, 0);
    assign(&list, l->limit, ambi_frame_size(l->frame, how->limit));
    for (int i = l->first; i < l->end && ambi_ok(); i++) {
        ambi_array type = carried_type(l, i, &list);
        l->carried[i] = ambi_new_place(l->frame, &type);
        if (is_filled(l, i))
            ambi_emit_birth(l->frame, &l->carried[i]);
        else
            ambi_emit_move(l->frame, l->carried[i].buffer, first_place(l, i));
    }
    land(l->frame, emit_jump(l->frame, -1, list));
}

static void plan_turn(loop *l) {
    const ambi_value *counter = l->body.program->block.inputs.at[0];
    define(&l->body, counter->type.shape[0], l->turn);
    for (int i = 1; i < l->node->in_count; i++)
        ambi_frame_bind(&l->body, i, i < l->end ? l->carried[i] : first_place(l, i));
    place_carrier(&l->body, counter);
    ambi_plan_conditions(&l->body, 0);
    ambi_plan_nodes(&l->body);
}

/* One carried value may be another's next, so all are set aside before any is replaced. */
static void repeat_loop(const loop *l, int head) {
    assignment_list list = new_assignments(l->node);
    ambi_memory_place *next = AMBI_TEMPORARY(ambi_memory_place, l->end);
    if (!ambi_ok())
        return;
    assign(&list, l->turn, ambi_dim_add(l->turn, 1));
    for (int i = l->first; i < l->end && ambi_ok(); i++)
        next[i] = ambi_emit_move(l->frame, -1, output_place(&l->body, i));
    for (int i = l->first; i < l->end && ambi_ok(); i++) {
        ambi_emit_move(l->frame, l->carried[i].buffer, next[i]);
        for (int axis = 0; axis < next[i].array.ndim; axis++)
            if (varies(l, i, axis))
                assign(&list, l->carried[i].array.shape[axis], next[i].array.shape[axis]);
    }
    emit_jump(l->frame, head, list);
}

static void leave_loop(const loop *l) {
    ambi_value *const *results = l->node->out;
    ambi_assignment turns = {ambi_symbol_free(NULL), l->turn};
    land(l->frame, emit_jump(l->frame, -1, (assignment_list){&turns, 1}));
    define(l->frame, results[0]->type.shape[0], turns.symbol);
    for (int i = 1; i < l->end; i++)
        for (int axis = 0; axis < results[i]->type.ndim; axis++)
            define(l->frame, results[i]->type.shape[axis], l->carried[i].array.shape[axis]);
    place_carrier(l->frame, results[0]);
    for (int i = 1; i < l->end && ambi_ok(); i++) {
        ambi_array type = ambi_frame_type(l->frame, results[i]);
        l->frame->places[results[i]->id] = ambi_place_in(l->frame, l->carried[i].buffer, &type);
    }
}

static void plan_while(ambi_frame *frame, const ambi_node *node) {
    const ambi_while_attributes *how = node->attributes;
    const ambi_tensor *go = ambi_constant_of(node->in[0]);
    bool always_goes = go && *(const bool *)go->array.data && ambi_body_always_goes(how->body);
    ambi_dim limit = ambi_frame_size(frame, how->limit);
    loop l = {
        frame,
        .node = node,
        .first = always_goes,
        .end = 1 + (int)how->carried,
        .carried = AMBI_TEMPORARY(ambi_memory_place, 1 + how->carried),
        .turn = ambi_symbol_from_data(ambi_dim_is_symbol(limit) || limit <= INT32_MAX ? limit : 0),
        .limit = ambi_symbol_free(NULL)};
    if (!ambi_frame_open(&l.body, frame, how->body))
        return;
    enter_loop(&l);
    int head = ambi_emit(frame, (ambi_instruction){AMBI_TURN, !always_goes, 0, l.carried,
                                                   .turn = l.turn, .limit = l.limit});
    if (ambi_ok())
        plan_turn(&l);
    repeat_loop(&l, head);
    land(frame, head);
    if (ambi_ok())
        leave_loop(&l);
}

bool ambi_plan_control(ambi_frame *frame, const ambi_node *node) {
    void (*plan)(ambi_frame *, const ambi_node *) = ambi_is_branch(node) ? plan_cond
                                                    : ambi_is_loop(node) ? plan_while
                                                    : node->primitive == &ambi_extent_primitive
                                                        ? plan_extent
                                                        : NULL;
    if (!plan)
        return false;
    ambi_scope scope = ambi_scope_open();
    plan(frame, node);
    ambi_scope_close(scope);
    return true;
}
