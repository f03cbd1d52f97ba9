/* Copying a block with one node in place of each subgraph that a backend accepts. */
#include <string.h>

#include "compiler/backends/registry.h"
#include "compiler/backends/subgraphs.h"
#include "dispatch/extract.h"
#include "dispatch/markers.h"
#include "dispatch/trace.h"
#include "tensor/tensor.h"

typedef struct {
    ambi_target *target;
    const ambi_primitive *primitive;
    ambi_tensor *name;
    bool reopens; /* it takes nothing new */
} pass;

typedef struct {
    pass *pass;
    const ambi_survey *old;
    ambi_subgraphs subgraphs;
    ambi_program *new;
    bool *escapes;       /* by value: it is read outside its subgraph */
    ambi_value **values; /* by old value, the new program's */
    ambi_value **inner;  /* by old value, the current subgraph's */
} builder;

/* A subgraph, with its operands still the old program's values. */
typedef struct {
    const int *positions;
    int count;
    ambi_value **in, **out;
    ambi_facts *facts; /* by input */
    int in_count, out_count;
    ambi_size_list missing;
} subgraph;

static ambi_program *partition_block(void *context, ambi_survey *block);

static const ambi_node *node_at(const builder *b, int position) {
    return b->old->program->block.nodes.at[position];
}

static void find_escapes(const builder *b) {
    const int *subgraph_of = b->subgraphs.subgraph_of;
    for (int n = 0; n < b->old->program->block.nodes.count; n++) {
        const ambi_node *node = node_at(b, n);
        for (int i = 0; i < node->in_count; i++) {
            int producer = ambi_facts_of(b->old, node->in[i])->producer;
            b->escapes[node->in[i]->id] |= producer >= 0 && subgraph_of[producer] != subgraph_of[n];
        }
        for (int i = 0; i < node->out_count; i++)
            b->escapes[node->out[i]->id] = ambi_facts_of(b->old, node->out[i])->is_output;
    }
}

/* Bodies */

static void add_member(const builder *b, subgraph *s, ambi_program *body, const ambi_node *node) {
    ambi_port port = ambi_plain_port(AMBI_PORT_ARGUMENT);
    for (int i = 0; i < node->in_count; i++) {
        ambi_value *value = node->in[i];
        if (b->inner[value->id])
            continue;
        b->inner[value->id] = ambi_program_add_input(body, &port, &value->type);
        s->in[s->in_count++] = value;
    }
    ambi_program_copy_node(body, node, b->inner);
    for (int i = 0; i < node->out_count && ambi_ok(); i++)
        if (b->escapes[node->out[i]->id]) {
            ambi_program_add_output(body, b->inner[node->out[i]->id]);
            s->out[s->out_count++] = node->out[i];
        }
}

static void forget_member(const builder *b, const ambi_node *node) {
    for (int i = 0; i < node->in_count; i++)
        b->inner[node->in[i]->id] = NULL;
    for (int i = 0; i < node->out_count; i++)
        b->inner[node->out[i]->id] = NULL;
}

/* The nodes are copied out first, as closing them where they are would cost the whole block's size.
 * The body's outputs are also its results, so that a backend can call it. */
static ambi_program *make_body(const builder *b, subgraph *s) {
    int64_t operands = 0;
    for (int i = 0; i < s->count; i++)
        operands += node_at(b, s->positions[i])->in_count + node_at(b, s->positions[i])->out_count;
    s->in = AMBI_TEMPORARY(ambi_value *, operands);
    s->out = AMBI_TEMPORARY(ambi_value *, operands);
    ambi_program *open = ambi_program_new_nested(b->old->program);
    for (int i = 0; i < s->count && ambi_ok(); i++)
        add_member(b, s, open, node_at(b, s->positions[i]));
    for (int i = 0; i < s->count; i++)
        forget_member(b, node_at(b, s->positions[i]));
    if (!ambi_ok())
        return NULL;
    ambi_replay_plan plan = ambi_whole_block(open, NULL);
    s->missing = ambi_missing_sizes(&plan, 1);
    s->facts = AMBI_TEMPORARY(ambi_facts, s->in_count + s->missing.count);
    ambi_program *body = ambi_ok() ? ambi_close(&plan, s->missing) : NULL;
    for (int i = 0; body && i < s->in_count; i++)
        s->facts[i] = *ambi_facts_of(b->old, s->in[i]);
    for (int i = 0; body && i < s->out_count; i++)
        (void)AMBI_PUSH(body->results, (ambi_result){{AMBI_FROM_OUTPUT, i}});
    return ambi_ok() ? body : NULL;
}

/* The new block */

static void add_partition(const builder *b, const subgraph *s, ambi_partition_attributes *how) {
    int count = s->in_count + s->missing.count;
    ambi_value **in = AMBI_TEMPORARY(ambi_value *, count);
    ambi_type *types = AMBI_TEMPORARY(ambi_type, s->out_count);
    for (int i = 0; i < count && ambi_ok(); i++)
        in[i] = i < s->in_count ? b->values[s->in[i]->id]
                                : ambi_program_add_carrier(b->new, s->missing.at[i - s->in_count]);
    for (int i = 0; i < s->out_count && ambi_ok(); i++)
        types[i] = (ambi_type){s->out[i]->type.dtype, ambi_array_shape(&s->out[i]->type)};
    ambi_location location = node_at(b, s->positions[0])->location;
    ambi_node node = {b->pass->primitive, how, in, NULL, count, s->out_count, location};
    const ambi_node *added = ambi_ok() ? ambi_program_add_node(b->new, &node, types) : NULL;
    for (int i = 0; added && i < s->out_count; i++)
        b->values[s->out[i]->id] = added->out[i];
}

static bool offer_subgraph(const builder *b, subgraph *s) {
    ambi_target *target = b->pass->target;
    ambi_partition_attributes how = {b->pass->name, make_body(b, s)};
    ambi_survey survey;
    if (!how.body || !ambi_survey_block(&survey, how.body, s->facts) ||
        (target->review && !target->review(target, &survey)))
        return false;
    if (target->compile && ambi_ok())
        how.runner = target->compile(target, &survey);
    add_partition(b, s, &how);
    return true;
}

/* Whether it is this backend's partition, which has lost its runner on the way through a file. */
static bool awaits_runner(const builder *b, const ambi_partition_attributes *how) {
    const ambi_target *target = b->pass->target;
    return how && !how->runner && b->pass->reopens &&
           strcmp(ambi_text_field(how->backend), target->name) == 0;
}

/* The backend may be another build, and a file may say anything. */
static bool takes_all(ambi_target *target, ambi_survey *body) {
    ambi_subgraphs taken = ambi_find_subgraphs(body, target);
    for (int n = 0; n < taken.count && ambi_ok(); n++)
        if (taken.subgraph_of[n] < 0)
            return false;
    return ambi_ok();
}

static ambi_runner *compile_again(const builder *b, const ambi_node *node,
                                  const ambi_program *body) {
    ambi_target *target = b->pass->target;
    ambi_facts *facts = AMBI_TEMPORARY(ambi_facts, node->in_count);
    for (int i = 0; facts && i < node->in_count; i++)
        facts[i] = *ambi_facts_of(b->old, node->in[i]);
    ambi_survey survey;
    bool wanted = facts && ambi_survey_block(&survey, body, facts) && takes_all(target, &survey) &&
                  (!target->review || target->review(target, &survey));
    return wanted && ambi_ok() ? target->compile(target, &survey) : NULL;
}

static void copy_node(const builder *b, int position) {
    ambi_node node = *node_at(b, position);
    ambi_attribute_buffer buffer;
    ambi_partition_attributes how;
    if (awaits_runner(b, ambi_as_partition(node.primitive, node.attributes))) {
        how = *ambi_as_partition(node.primitive, node.attributes);
        how.runner = compile_again(b, &node, how.body);
        node.attributes = &how;
    }
    node.attributes = (void *)ambi_pass_over_blocks(b->old, &node, node.attributes, partition_block,
                                                    b->pass, &buffer);
    ambi_program_copy_node(b->new, &node, b->values);
}

static void copy_nodes(const builder *b) {
    const int *order = b->subgraphs.order, *subgraph_of = b->subgraphs.subgraph_of;
    for (int first = 0, end; first < b->subgraphs.count && ambi_ok(); first = end) {
        end = ambi_subgraph_end(&b->subgraphs, first);
        ambi_scope scope = ambi_scope_open();
        if (subgraph_of[order[first]] < 0 ||
            !offer_subgraph(b, &(subgraph){order + first, end - first}))
            for (int i = first; i < end && ambi_ok(); i++)
                copy_node(b, order[i]);
        ambi_scope_close(scope);
    }
}

static ambi_program *partition_block(void *context, ambi_survey *block) {
    const ambi_program *old = block->program;
    pass *whole = context;
    builder b = {whole,
                 block,
                 ambi_find_subgraphs(block, whole->reopens ? &(ambi_target){0} : whole->target),
                 ambi_program_new(old),
                 AMBI_TEMPORARY(bool, old->value_count),
                 AMBI_TEMPORARY(ambi_value *, old->value_count),
                 AMBI_TEMPORARY(ambi_value *, old->value_count)};
    if (!ambi_ok())
        return NULL;
    find_escapes(&b);
    ambi_program_copy_ports(b.new, old, b.values);
    copy_nodes(&b);
    ambi_program_copy_outputs(b.new, old, b.values);
    /* A body knows less of its sizes than the block does, and the replay adds what it asks. */
    return ambi_ok() ? ambi_rewrite(b.new, NULL, NULL) : NULL;
}

ambi_program *ambi_partition_for(const ambi_program *program, ambi_target *target,
                                 const ambi_primitive *primitive) {
    pass whole = {target, primitive, ambi_text_field_new(target->name)};
    return ambi_run_pass(program, partition_block, &whole);
}

static bool has_partition_of(const ambi_program *program, const char *backend) {
    for (int n = 0; n < program->block.nodes.count; n++) {
        const ambi_node *node = program->block.nodes.at[n];
        const ambi_partition_attributes *how = ambi_as_partition(node->primitive, node->attributes);
        const ambi_program *block;
        if (how && strcmp(ambi_text_field(how->backend), backend) == 0)
            return true;
        for (int i = 0; (block = ambi_attributes_program(node->primitive, node->attributes, i));
             i++)
            if (has_partition_of(block, backend))
                return true;
    }
    return false;
}

ambi_program *ambi_reopen_for(ambi_program *program, const char *backend, ambi_target *target) {
    if (!program || !ambi_ok() || !has_partition_of(program, backend))
        return program;
    ambi_mode mode = ambi_suspend();
    pass whole = {target ? target : ambi_find_target(backend, NULL), .reopens = true};
    bool runs = whole.target && whole.target->select && whole.target->compile;
    ambi_program *reopened = runs ? ambi_run_pass(program, partition_block, &whole) : program;
    ambi_resume(mode);
    const char *message;
    ambi_status status = ambi_context.status;
    if (status == AMBI_OK || status == AMBI_CALLBACK_ERROR || status == AMBI_MEMORY_ERROR)
        return reopened;
    ambi_take_error(&message);
    ambi_warn("Ambi's own kernels will run what was saved for the backend '%s': %s", backend,
              message);
    return program;
}
