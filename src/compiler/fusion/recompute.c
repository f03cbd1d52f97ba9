/* A large value that is cheap to compute, and that waits long for its next use, is computed again
 * there if its operands are kept until then anyway. That is so of many activations and normalised
 * values, which a backward pass needs beside their inputs. */
#include "compiler/fusion/recompute.h"

#include "base/error.h"
#include "tensor/dtype.h"

enum {
    LEAST_BYTES = 1 << 19, /* below which memory matters less than time */
    LONG_WAIT = 6,         /* in products and convolutions */
};

/* Of a value, and all its views. */
typedef struct {
    const ambi_value *base;
    int last_use, products; /* a position, and how many products came before it */
    int late_use;           /* the position of the use that ends a long wait, or 0 */
    int made;               /* 1 once it has been, and 2 once it has been again */
} history;

typedef struct {
    history *values; /* by id */
    ambi_program *program;
    ambi_value **copies;
} pass;

static history *of_base(const pass *p, const ambi_value *value) {
    return &p->values[p->values[value->id].base->id];
}

static void find_uses(const pass *p, const ambi_block *block) {
    for (int i = 0; i < block->inputs.count; i++)
        p->values[block->inputs.at[i]->id] = (history){block->inputs.at[i]};
    for (int n = 0, products = 0; n < block->nodes.count; n++) {
        const ambi_node *node = block->nodes.at[n];
        bool is_view = node->primitive->view != NULL;
        for (int i = 0; i < node->in_count && !is_view; i++) {
            history *used = of_base(p, node->in[i]);
            if (!used->late_use && used->last_use && products - used->products >= LONG_WAIT)
                used->late_use = n;
            used->last_use = n;
            used->products = products;
        }
        products += (node->primitive->flags & AMBI_TAKES_EPILOGUE) != 0;
        for (int i = 0; i < node->out_count; i++)
            p->values[node->out[i]->id] =
                (history){is_view ? p->values[node->in[0]->id].base : node->out[i]};
    }
    for (int i = 0; i < block->outputs.count; i++)
        of_base(p, block->outputs.at[i])->late_use = 0;
}

static bool is_large(const ambi_array *type) {
    double bytes = (double)ambi_dtype_size(type->dtype);
    for (int axis = 0; axis < type->ndim; axis++)
        bytes *= ambi_dim_is_symbol(type->shape[axis]) ? 1 : (double)type->shape[axis];
    return bytes >= LEAST_BYTES;
}

static bool is_worth_repeating(const pass *p, const ambi_node *node) {
    if (node->out_count != 1 ||
        !(node->primitive->flags & (AMBI_ELEMENTWISE | AMBI_ROW_COMPOSITE)) ||
        !is_large(&node->out[0]->type))
        return false;
    for (int i = 0; i < node->in_count; i++) {
        const history *operand = of_base(p, node->in[i]);
        bool is_kept = !operand->base->producer || !is_large(&operand->base->type) ||
                       operand->last_use >= p->values[node->out[0]->id].late_use;
        if (!is_kept || operand->late_use)
            return false;
    }
    return true;
}

/* Leaves a late use only on the values to compute again, and says whether there are any. */
static bool choose(const pass *p, const ambi_block *block) {
    bool any = false;
    for (int i = 0; i < block->inputs.count; i++)
        p->values[block->inputs.at[i]->id].late_use = 0;
    for (int n = 0; n < block->nodes.count; n++) {
        const ambi_node *node = block->nodes.at[n];
        bool chosen =
            node->out_count && p->values[node->out[0]->id].late_use && is_worth_repeating(p, node);
        for (int i = 0; i < node->out_count && !chosen; i++)
            p->values[node->out[i]->id].late_use = 0;
        any |= chosen;
    }
    return any;
}

/* The views of such a value are taken only where they are used. */
static void provide(const pass *p, const ambi_value *value, int position) {
    int late_use = of_base(p, value)->late_use, times = position < late_use ? 1 : 2;
    if (!late_use || p->values[value->id].made >= times)
        return;
    if (value->producer->primitive->view)
        provide(p, value->producer->in[0], position);
    ambi_program_copy_node(p->program, value->producer, p->copies);
    p->values[value->id].made = times;
}

const ambi_program *ambi_recompute(const ambi_program *program) {
    if (!program)
        return NULL;
    const ambi_block *block = &program->block;
    pass p = {AMBI_TEMPORARY(history, program->value_count)};
    if (!p.values)
        return NULL;
    find_uses(&p, block);
    if (!choose(&p, block))
        return program;
    p.program = ambi_program_new(program);
    p.copies = AMBI_TEMPORARY(ambi_value *, program->value_count);
    if (!ambi_ok())
        return NULL;
    ambi_program_copy_ports(p.program, program, p.copies);
    for (int n = 0; n < block->nodes.count && ambi_ok(); n++) {
        const ambi_node *node = block->nodes.at[n];
        if (node->primitive->view && of_base(&p, node->out[0])->late_use)
            continue;
        for (int i = 0; i < node->in_count; i++)
            provide(&p, node->in[i], n);
        ambi_program_copy_node(p.program, node, p.copies);
        for (int i = 0; i < node->out_count; i++)
            p.values[node->out[i]->id].made = 1;
    }
    ambi_program_copy_outputs(p.program, program, p.copies);
    return ambi_program_verify(p.program) ? p.program : NULL;
}
