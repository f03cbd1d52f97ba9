/* Each group of nodes becomes a fused node, and all their loops one library. */
#include "compiler/fusion/fuse.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/fusion/fused.h"
#include "compiler/fusion/groups.h"
#include "compiler/fusion/recompute.h"
#include "compiler/simplify/simplify.h"
#include "dispatch/apply.h"
#include "dispatch/extract.h"
#include "dispatch/markers.h"
#include "ir/attributes.h"
#include "ops/primitives/control.h"

typedef struct {
    ambi_fused_kernel *kernel;
    int function;
} pending_kernel;

/* The loops of a program and of all its blocks. */
typedef struct {
    AMBI_LIST(pending_kernel) kernels;
    AMBI_LIST(const char *) functions;
    ambi_map function_by_hash;
} workload;

typedef struct {
    workload *loops;
    const ambi_program *old;
    ambi_program *new;
    ambi_grouping grouping;
    bool *escapes;        /* by value: it is read outside its group */
    int *previous_member; /* by position: the node before it in its group, or -1 */
    ambi_value **values;  /* by old value, the new program's */
    ambi_value **inner;   /* by old value, the current body's */
} fusion;

static int group_of(const fusion *f, const ambi_node *node) {
    return node->out_count ? f->grouping.group_of[node->out[0]->id] : -1;
}

static void survey(fusion *f) {
    const ambi_block *block = &f->old->block;
    int *latest = AMBI_TEMPORARY(int, block->nodes.count); /* by group, a position plus 1 */
    for (int n = 0; latest && n < block->nodes.count; n++) {
        const ambi_node *node = block->nodes.at[n];
        int group = group_of(f, node);
        for (int i = 0; i < node->in_count; i++)
            f->escapes[node->in[i]->id] |= f->grouping.group_of[node->in[i]->id] != group;
        if (group >= 0) {
            f->previous_member[n] = latest[group] - 1;
            latest[group] = n + 1;
        }
    }
    for (int i = 0; i < block->outputs.count; i++)
        f->escapes[block->outputs.at[i]->id] = true;
}

/* A fused node being built, with its operands still the old program's values. */
typedef struct {
    const ambi_group *group;
    const ambi_node *members[AMBI_MAX_OPERANDS];
    int member_count;
    ambi_program *body;
    const ambi_node *anchor; /* in the body */
    ambi_value *in[AMBI_MAX_OPERANDS], *out[AMBI_MAX_OPERANDS];
} draft;

static ambi_value *add_input(draft *d, ambi_value *value) {
    ambi_port port = ambi_plain_port(AMBI_PORT_ARGUMENT);
    d->in[d->body->ports.count] = value;
    return ambi_program_add_input(d->body, &port, &value->type);
}

/* The anchor's inputs come first and are its own, even if the loop reads one of them too. */
static void add_anchor(fusion *f, draft *d) {
    ambi_node anchor = *d->group->anchor;
    ambi_value *in[AMBI_MAX_OPERANDS];
    for (int i = 0; i < anchor.in_count; i++)
        in[i] = add_input(d, anchor.in[i]);
    const ambi_value *product = anchor.out[0];
    anchor.in = in;
    ambi_type type = {product->type.dtype, ambi_array_shape(&product->type)};
    d->anchor = ambi_ok() ? ambi_program_add_node(d->body, &anchor, &type) : NULL;
    f->inner[product->id] = d->anchor ? d->anchor->out[0] : NULL;
}

static void add_member(fusion *f, draft *d, const ambi_node *node) {
    for (int i = 0; i < node->in_count && ambi_ok(); i++) {
        ambi_value *value = node->in[i];
        if (f->inner[value->id])
            continue;
        if (ambi_constant_of(value) && value->type.ndim == 0)
            ambi_program_copy_node(d->body, value->producer, f->inner);
        else
            f->inner[value->id] = add_input(d, value);
    }
    ambi_program_copy_node(d->body, node, f->inner);
}

static void add_output(fusion *f, draft *d, ambi_value *value) {
    d->out[d->body->block.outputs.count] = value;
    int index = ambi_program_add_output(d->body, f->inner[value->id]);
    (void)AMBI_PUSH(d->body->results, (ambi_result){{AMBI_FROM_OUTPUT, index}});
}

static void build_body(fusion *f, draft *d) {
    const ambi_node *anchor = d->group->anchor;
    ambi_value *product = anchor ? anchor->out[0] : NULL;
    if (anchor)
        add_anchor(f, d);
    for (int i = d->member_count - 1; i >= 0 && ambi_ok(); i--)
        if (!anchor || d->members[i] != anchor)
            add_member(f, d, d->members[i]);
    bool room_for_anchor = false;
    for (int i = d->member_count - 1; i >= 0 && ambi_ok(); i--) {
        ambi_value *value = d->members[i]->out[0];
        if (f->escapes[value->id])
            add_output(f, d, value);
        room_for_anchor |=
            f->escapes[value->id] && product && value->type.dtype == product->type.dtype;
    }
    if (product && !room_for_anchor && ambi_ok())
        add_output(f, d, product);
    for (int i = 0; i < d->member_count; i++) {
        f->inner[d->members[i]->out[0]->id] = NULL;
        for (int input = 0; input < d->members[i]->in_count; input++)
            f->inner[d->members[i]->in[input]->id] = NULL;
    }
}

/* The number of the function with this text, which is added if it is new. */
static int share_function(workload *loops, const char *text) {
    uint64_t hash = ambi_hash(0, text, strlen(text));
    int known = ambi_map_get(&loops->function_by_hash, hash);
    if (known >= 0 && known < loops->functions.count &&
        strcmp(loops->functions.at[known], text) == 0)
        return known;
    if (AMBI_PUSH(loops->functions, text))
        ambi_map_set(&loops->function_by_hash, hash, loops->functions.count - 1);
    return loops->functions.count - 1;
}

static void fuse_group(fusion *f, const ambi_group *group) {
    draft d = {group, .body = ambi_program_new_nested(f->new)};
    for (int n = group->last; n >= 0; n = f->previous_member[n])
        d.members[d.member_count++] = f->old->block.nodes.at[n];
    if (ambi_ok())
        build_body(f, &d);
    ambi_fused_kernel *kernel =
        ambi_fused_kernel_new(d.body, group->shape, d.anchor, group->reduces);
    if (!kernel)
        return;
    ambi_text text = {0};
    ambi_generate_loop(&text, &kernel->fused);
    kernel->fused.shape = NULL; /* it is the old program's */
    int function = share_function(f->loops, ambi_text_finish(&text));
    (void)AMBI_PUSH(f->loops->kernels, (pending_kernel){kernel, function});
    ambi_node node = {ambi_fused_primitive(kernel),
                      &(ambi_fused_attributes){d.body, kernel},
                      d.in,
                      d.out,
                      d.body->block.inputs.count,
                      d.body->block.outputs.count,
                      f->old->block.nodes.at[group->last]->location};
    ambi_program_copy_node(f->new, &node, f->values);
}

static ambi_program *fuse_block(workload *loops, const ambi_program *program);

static void copy_node(fusion *f, ambi_node node) {
    ambi_attribute_buffer buffer;
    const ambi_program *block;
    for (int i = 0; ambi_ok() && ambi_has_blocks(&node) &&
                    (block = ambi_attributes_program(node.primitive, node.attributes, i));
         i++) {
        ambi_attributes_with_program(node.primitive, node.attributes, i,
                                     fuse_block(f->loops, block), &buffer);
        node.attributes = &buffer;
    }
    if (ambi_ok())
        ambi_program_copy_node(f->new, &node, f->values);
}

static void rebuild(fusion *f) {
    const ambi_block *block = &f->old->block;
    ambi_program_copy_ports(f->new, f->old, f->values);
    for (int n = 0; n < block->nodes.count && ambi_ok(); n++) {
        int group = group_of(f, block->nodes.at[n]);
        if (group < 0)
            copy_node(f, *block->nodes.at[n]);
        else if (f->grouping.groups[group].last == n)
            fuse_group(f, &f->grouping.groups[group]);
    }
    ambi_program_copy_outputs(f->new, f->old, f->values);
}

/* Clang starts OpenMP's own extremes from the last finite numbers, which would be the answer for a
 * row of infinities. */
static const char extremes_from_infinity[] =
    "#ifdef __clang__\n"
    "#pragma omp declare reduction(greatest: f32, f64: omp_out = omp_in > omp_out ? omp_in : "
    "omp_out) initializer(omp_priv = -__builtin_inff())\n"
    "#pragma omp declare reduction(least: f32, f64: omp_out = omp_in < omp_out ? omp_in : "
    "omp_out) initializer(omp_priv = __builtin_inff())\n"
    "#define max greatest\n#define min least\n#endif\n";

/* Gives each kernel its function. False if the linker has no library for them. */
static bool link_kernels(const workload *loops, ambi_linker linker) {
    ambi_text source = {0};
    if (loops->kernels.count)
        ambi_print(&source, "%s%s%s", ambi_scalar_prelude, AMBI_LIBRARY_MACROS,
                   extremes_from_infinity);
    for (int i = 0; i < loops->functions.count; i++)
        ambi_print(&source, "\nvoid AMBI_EXPORTED(loop%d)%s", i, loops->functions.at[i]);
    const char *text = ambi_text_finish(&source);
    ambi_library *library = ambi_ok() ? linker.link(linker.context, text) : NULL;
    for (int i = 0; library && i < loops->kernels.count; i++) {
        ambi_fused_kernel *kernel = loops->kernels.at[i].kernel;
        char name[32];
        snprintf(name, sizeof name, "loop%d", loops->kernels.at[i].function);
        kernel->library = ambi_retain(library);
        kernel->fused.loop.body = (ambi_loop_body)ambi_library_function(library, name);
        if (!kernel->fused.loop.body)
            ambi_fail(AMBI_RUNTIME_ERROR, "the compiler's library lacks the function %s", name);
    }
    return library || loops->kernels.count == 0;
}

static void decompose_rows(void *context, const ambi_node *node, const void *attributes,
                           ambi_tensor *const *in, ambi_tensor **out) {
    (void)context;
    if (ambi_joins_input_loop(node))
        node->primitive->decompose(in, node->in_count, attributes, out);
    else
        ambi_apply_many(node->primitive, attributes, in, node->in_count, out, node->out_count);
}

static const ambi_program *with_rows_decomposed(const ambi_program *program) {
    for (int n = 0; n < program->block.nodes.count; n++)
        if (ambi_joins_input_loop(program->block.nodes.at[n]))
            return ambi_simplify(ambi_rewrite(program, decompose_rows, NULL));
    return program;
}

static ambi_program *fuse_block(workload *loops, const ambi_program *program) {
    const ambi_program *old = ambi_recompute(with_rows_decomposed(program));
    if (!old)
        return NULL;
    fusion f = {loops,
                old,
                ambi_program_new(old),
                ambi_find_groups(old),
                AMBI_TEMPORARY(bool, old->value_count),
                AMBI_TEMPORARY(int, old->block.nodes.count),
                AMBI_TEMPORARY(ambi_value *, old->value_count),
                AMBI_TEMPORARY(ambi_value *, old->value_count)};
    if (ambi_ok())
        survey(&f);
    if (ambi_ok())
        rebuild(&f);
    return ambi_ok() && ambi_program_verify(f.new) ? f.new : NULL;
}

ambi_program *ambi_fuse(ambi_program *program, ambi_linker linker) {
    workload loops = {0};
    ambi_program *fused = program ? fuse_block(&loops, program) : NULL;
    bool linked = fused && link_kernels(&loops, linker);
    free(loops.kernels.at);
    free(loops.functions.at);
    ambi_map_free(&loops.function_by_hash);
    return !ambi_ok() ? NULL : linked ? fused : program;
}
