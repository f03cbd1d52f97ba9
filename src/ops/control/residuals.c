/* Choosing what a block's backward pass is handed, and what it makes again. */
#include "dispatch/markers.h"
#include "ir/attributes.h"
#include "ops/control/joint.h"
#include "ops/ops.h"

typedef enum {
    STEADY,  /* the backward part can have it from the block's inputs, at little or no cost */
    VARYING, /* only the forward part knows it */
    LATE,    /* it depends on a head */
} origin;

typedef struct {
    origin origin;
    bool read;  /* by the backward part */
    bool saved; /* and not made again there */
} value_use;

typedef struct {
    ambi_joint *joint;
    const ambi_symbols *symbols;
    int symbol_count;
    value_use *values;
    origin *sizes; /* by free symbol */
    bool *known;   /* by free symbol: its origin is */
    bool *marks;   /* by symbol, for a moment */
} cutter;

static origin later(origin a, origin b) {
    return a > b ? a : b;
}

static void note_size(cutter *c, ambi_dim size, origin from) {
    if (ambi_is_free_symbol(c->symbols, size) && !c->known[ambi_symbol_index(size)]) {
        c->known[ambi_symbol_index(size)] = true;
        c->sizes[ambi_symbol_index(size)] = from;
    }
}

static void note_inputs(cutter *c) {
    const ambi_joint *joint = c->joint;
    const ambi_while_attributes *loop = joint->request.loop;
    for (int i = 0; i < joint->input_count; i++) {
        const ambi_array *type = &joint->in[i]->type;
        bool changes = loop && i <= loop->carried;
        c->values[joint->in[i]->id].origin = changes ? VARYING : STEADY;
        for (int axis = 0; axis < type->ndim; axis++)
            note_size(c, type->shape[axis],
                      ambi_joint_input_varies(joint, i, axis) ? VARYING : STEADY);
    }
    for (int i = 0; i < joint->output_count + joint->input_count; i++) {
        const ambi_joint_gradient *given =
            i < joint->output_count ? &joint->heads[i] : &joint->totals[i - joint->output_count];
        if (given->value)
            c->values[given->value->id].origin = LATE;
        if (given->present)
            c->values[given->present->id].origin = LATE;
    }
}

static origin origin_of_attributes(cutter *c, const ambi_node *node) {
    origin found = STEADY;
    if (!ambi_attributes_have_symbols(node->primitive, node->attributes))
        return found;
    ambi_attributes_mark(node->primitive, node->attributes, c->symbols, c->marks);
    for (int i = 0; i < c->symbol_count; i++) {
        found = c->marks[i] ? later(found, c->sizes[i]) : found;
        c->marks[i] = false;
    }
    return found;
}

/* Reading a few rows of something large. */
static bool is_selection(const ambi_node *node) {
    return node->primitive->add_gradient != NULL;
}

static bool is_free_to_make(const ambi_node *node) {
    return node->in_count == 0 || (node->primitive->view && !is_selection(node));
}

/* What a loop computes from its invariants is the same each turn, and never worth a stack. Inside
 * another loop, though, an input may be a whole array that the outer loop would have to save each
 * turn, so a selection from it is saved instead. */
static bool keeps_steady(const cutter *c, const ambi_node *node) {
    const ambi_joint_request *request = &c->joint->request;
    if (node->primitive->flags & AMBI_DEFINES_SIZES || (is_selection(node) && request->repeated))
        return false;
    return request->loop || node->primitive->view || node->in_count == 0;
}

static void note_node(cutter *c, const ambi_node *node) {
    origin from = later(origin_of_attributes(c, node), keeps_steady(c, node) ? STEADY : VARYING);
    for (int i = 0; i < node->in_count; i++)
        from = later(from, c->values[node->in[i]->id].origin);
    for (int i = 0; i < node->out_count; i++) {
        c->values[node->out[i]->id].origin = from;
        for (int axis = 0; axis < node->out[i]->type.ndim; axis++)
            note_size(c, node->out[i]->type.shape[axis], from);
    }
}

static bool is_made_again(const cutter *c, const ambi_node *node, int position) {
    if (position >= c->joint->forward_nodes || c->values[node->out[0]->id].origin == STEADY ||
        is_free_to_make(node))
        return true;
    return node->primitive->view && c->values[node->in[0]->id].origin == STEADY &&
           !c->joint->request.repeated;
}

static void mark_shape(cutter *c, const ambi_value *value) {
    for (int axis = 0; value && axis < value->type.ndim; axis++)
        ambi_symbols_mark(c->symbols, c->marks, value->type.shape[axis]);
}

static void find_reads(cutter *c) {
    const ambi_joint *joint = c->joint;
    const ambi_node_list *nodes = &joint->program->block.nodes;
    for (int i = 0; i < joint->input_count; i++) {
        if (joint->results[i].value)
            c->values[joint->results[i].value->id].read = true;
        if (joint->results[i].present)
            c->values[joint->results[i].present->id].read = true;
    }
    for (int i = 0; i < joint->factor_count; i++)
        c->values[joint->factors[i]->id].read = true;
    for (int n = nodes->count - 1; n >= 0; n--) {
        const ambi_node *node = nodes->at[n];
        bool read = false;
        for (int i = 0; i < node->out_count; i++)
            read |= c->values[node->out[i]->id].read;
        if (read && is_made_again(c, node, n)) {
            ambi_attributes_mark(node->primitive, node->attributes, c->symbols, c->marks);
            for (int i = 0; i < node->in_count; i++)
                c->values[node->in[i]->id].read = true;
        } else {
            for (int i = 0; i < node->out_count; i++)
                c->values[node->out[i]->id].saved = c->values[node->out[i]->id].read;
        }
    }
    for (int i = 1; i < joint->input_count; i++) {
        value_use *use = &c->values[joint->in[i]->id];
        use->saved = use->read && use->origin == VARYING;
    }
}

/* Stores the tensors that are saved, and returns their number. A slice is not, if its base is. */
static int list_saved(cutter *c, ambi_value **saved) {
    const ambi_joint *joint = c->joint;
    const ambi_node_list *nodes = &joint->program->block.nodes;
    int count = 0;
    for (int i = 0; i < joint->input_count; i++)
        if (c->values[joint->in[i]->id].saved)
            saved[count++] = joint->in[i];
    for (int n = 0; n < nodes->count; n++) {
        const ambi_node *node = nodes->at[n];
        for (int i = 0; i < node->out_count; i++) {
            if (!c->values[node->out[i]->id].saved)
                continue;
            if (node->primitive->view && c->values[node->in[0]->id].read)
                ambi_attributes_mark(node->primitive, node->attributes, c->symbols, c->marks);
            else
                saved[count++] = node->out[i];
        }
    }
    return count;
}

/* The backward part knows the turn's number by itself. */
static void save_sizes(cutter *c) {
    ambi_joint *joint = c->joint;
    ambi_dim turn = joint->request.loop ? joint->in[0]->type.shape[0] : 0;
    for (int i = 0; i < c->symbol_count && ambi_ok(); i++) {
        ambi_dim symbol = INT64_MIN + i;
        if (c->marks[i] && c->sizes[i] == VARYING && symbol != turn) {
            joint->saved_sizes[joint->size_count] = symbol;
            joint->residuals[joint->size_count++] = ambi_dim_scalar(symbol)->value;
        }
    }
}

void ambi_joint_cut(ambi_joint *joint) {
    const ambi_program *program = joint->program;
    int symbols = program->symbols->list.count;
    cutter c = {joint,
                program->symbols,
                symbols,
                AMBI_TEMPORARY(value_use, program->value_count),
                AMBI_TEMPORARY(origin, symbols),
                AMBI_TEMPORARY(bool, symbols),
                AMBI_TEMPORARY(bool, symbols)};
    ambi_value **saved = AMBI_TEMPORARY(ambi_value *, program->value_count);
    joint->residuals = AMBI_TEMPORARY(ambi_value *, symbols + program->value_count);
    joint->saved_sizes = AMBI_TEMPORARY(ambi_dim, symbols);
    if (!ambi_ok())
        return;
    note_inputs(&c);
    for (int n = 0; n < program->block.nodes.count; n++)
        note_node(&c, program->block.nodes.at[n]);
    find_reads(&c);
    int count = list_saved(&c, saved);
    for (int i = 0; i < count; i++)
        mark_shape(&c, saved[i]);
    for (int i = 0; i < joint->output_count; i++) {
        mark_shape(&c, joint->heads[i].value);
        if (joint->request.loop && joint->request.heads[i] != AMBI_ABSENT)
            mark_shape(&c, joint->in[i]);
    }
    save_sizes(&c);
    for (int i = 0; i < count; i++)
        joint->residuals[joint->size_count + i] = saved[i];
    joint->residual_count = joint->size_count + count;
    joint->varies = AMBI_TEMPORARY(bool, program->symbols->list.count);
    for (int i = 0; joint->varies && i < symbols; i++)
        joint->varies[i] = c.sizes[i] != STEADY;
}
