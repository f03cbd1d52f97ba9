#include "dispatch/extract.h"

#include "dispatch/apply.h"
#include "dispatch/trace.h"
#include "ir/attributes.h"
#include "tensor/symbols.h"

typedef enum { SAME_PORTS, SAME_SYMBOLS, CLOSED } extraction;

/* New symbols for the free ones that come in, in the order of the old, so that polynomials keep
 * their form. */
static const ambi_dim *own_symbols(const ambi_replay_plan *plan, ambi_size_list missing) {
    const ambi_symbols *symbols = plan->program->symbols;
    ambi_dim *sizes = ambi_sizes_new(symbols);
    bool *marks = AMBI_TEMPORARY(bool, symbols->list.count);
    if (!sizes || !marks)
        return NULL;
    for (int i = 0; i < plan->input_count; i++)
        for (int axis = 0; axis < plan->inputs[i]->type.ndim; axis++)
            if (ambi_is_free_symbol(symbols, plan->inputs[i]->type.shape[axis]))
                ambi_symbols_mark(symbols, marks, plan->inputs[i]->type.shape[axis]);
    for (int i = 0; i < missing.count; i++)
        ambi_symbols_mark(symbols, marks, missing.at[i]);
    ambi_context.symbols->named = symbols->named;
    for (int i = 0; i < symbols->list.count; i++)
        if (marks[i])
            sizes[i] = ambi_symbol_like(&symbols->list.at[i]);
    ambi_replay_plan given = *plan;
    given.sizes = sizes;
    ambi_needs needs;
    if (ambi_find_needs(&given, &needs))
        ambi_sizes_compute(symbols, sizes, needs.symbols);
    return sizes;
}

static ambi_tensor *add_input(const ambi_port *port, const ambi_array *type,
                              const ambi_dim *sizes) {
    ambi_dim shape[AMBI_MAX_DIMS];
    for (int axis = 0; axis < type->ndim; axis++)
        shape[axis] = ambi_dim_resolve(type->shape[axis], sizes);
    return ambi_trace_tensor(ambi_program_add_input(
        ambi_context.trace->program, port, &(ambi_array){NULL, type->dtype, type->ndim, shape}));
}

typedef struct {
    const ambi_symbols *old;
    ambi_dim *sizes;
} renaming;

static void rename_size(void *context, ambi_dim *size) {
    const renaming *names = context;
    *size = ambi_sizes_find(names->old, names->sizes, *size);
}

/* The replay has given new names to the sizes that depend on data. The outputs tell them. */
static void rename_in_views(ambi_program *program, const ambi_program *original) {
    renaming names = {original->symbols, ambi_sizes_new(original->symbols)};
    if (!ambi_ok())
        return;
    for (int i = 0; i < names.old->list.count; i++)
        if (!names.old->list.at[i].from_data)
            names.sizes[i] = INT64_MIN + i;
    for (int i = 0; i < original->block.outputs.count; i++)
        ambi_sizes_learn(names.old, names.sizes, &original->block.outputs.at[i]->type,
                         &program->block.outputs.at[i]->type);
    for (int i = 0; i < program->results.count; i++)
        for (int step = 0; step < program->results.at[i].view_count; step++) {
            ambi_node *view = &program->results.at[i].views[step];
            ambi_visit_sizes(view->primitive, view->attributes, rename_size, &names);
        }
}

static void trace_plan(ambi_replay_plan plan, extraction kind, ambi_size_list missing) {
    const ambi_program *original = plan.program;
    ambi_program *program = ambi_context.trace->program;
    ambi_port plain = ambi_plain_port(AMBI_PORT_ARGUMENT);
    ambi_tensor **in = AMBI_TEMPORARY(ambi_tensor *, plan.input_count);
    ambi_tensor **out = AMBI_TEMPORARY(ambi_tensor *, plan.output_count);
    if (kind == CLOSED)
        plan.sizes = own_symbols(&plan, missing);
    for (int i = 0; i < plan.input_count && ambi_ok(); i++) {
        in[i] = add_input(kind == SAME_PORTS ? &original->ports.at[i] : &plain,
                          &plan.inputs[i]->type, plan.sizes);
        ambi_set_layout(program, in[i]->value, plan.inputs[i]->layout);
    }
    for (int i = 0; i < missing.count && ambi_ok(); i++)
        add_input(&plain, &(ambi_array){NULL, AMBI_BOOL, 2, (ambi_dim[]){missing.at[i], 0}},
                  plan.sizes);
    ambi_context.trace->sealed = true;
    if (ambi_ok())
        ambi_replay(&plan, in, out);
    for (int i = 0; i < plan.output_count && ambi_ok(); i++)
        ambi_program_add_output(program, ambi_prepare(out[i])->value);
    if (kind == SAME_PORTS) {
        ambi_program_copy_results(program, original);
        rename_in_views(program, original);
    }
}

static ambi_program *extract(const ambi_replay_plan *plan, extraction kind,
                             ambi_size_list missing) {
    ambi_mode mode = ambi_suspend();
    ambi_program *program = NULL;
    if (ambi_trace_push(kind == CLOSED ? NULL : plan->program)) {
        ambi_scope scope = ambi_scope_open();
        trace_plan(*plan, kind, missing);
        ambi_scope_close(scope);
        program = ambi_trace_pop();
    }
    ambi_resume(mode);
    return program && ambi_program_verify(program) ? program : NULL;
}

ambi_program *ambi_rewrite(const ambi_program *program, ambi_rewriter rewrite, void *context) {
    if (!program)
        return NULL;
    ambi_replay_plan plan = ambi_whole_block(program, NULL);
    plan.rewrite = rewrite;
    plan.context = context;
    return ambi_rewrite_plan(&plan);
}

ambi_program *ambi_rewrite_plan(const ambi_replay_plan *plan) {
    return extract(plan, SAME_PORTS, (ambi_size_list){0});
}

ambi_program *ambi_extract(const ambi_replay_plan *plan) {
    return extract(plan, SAME_SYMBOLS, (ambi_size_list){0});
}

ambi_program *ambi_close(const ambi_replay_plan *plan, ambi_size_list missing) {
    return extract(plan, CLOSED, missing);
}

ambi_size_list ambi_missing_sizes(const ambi_replay_plan *plans, int count) {
    const ambi_symbols *symbols = plans->program->symbols;
    ambi_size_list missing = {AMBI_TEMPORARY(ambi_dim, symbols->list.count)};
    ambi_scope scope = ambi_scope_open();
    bool *lacks = AMBI_TEMPORARY(bool, symbols->list.count);
    for (int p = 0; lacks && p < count; p++) {
        ambi_needs needs;
        bool found = ambi_find_needs(&plans[p], &needs);
        for (int i = 0; found && i < symbols->list.count; i++)
            lacks[i] |= needs.symbols[i] && !needs.known[i];
    }
    for (int i = 0; missing.at && lacks && i < symbols->list.count; i++)
        if (lacks[i] && symbols->list.at[i].kind == AMBI_SYMBOL_FREE)
            missing.at[missing.count++] = INT64_MIN + i;
    ambi_scope_close(scope);
    return missing;
}

ambi_program *ambi_without_effects(ambi_program *program) {
    ambi_program *kept = program->derived[AMBI_DERIVED_WITHOUT_EFFECTS];
    if (kept || !program->has_effects)
        return kept ? kept : program;
    ambi_replay_plan plan = ambi_whole_block(program, NULL);
    plan.effects = false;
    return ambi_program_keep(program, AMBI_DERIVED_WITHOUT_EFFECTS, ambi_extract(&plan));
}
