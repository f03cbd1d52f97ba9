#include "ops/state/variables.h"

#include "dispatch/replay.h"
#include "dispatch/view.h"
#include "ops/autograd/slots.h"
#include "ops/numpy/random.h"
#include "ops/ops.h"

/* Initializers count their draws from here, so a program and its startup can share a seed. */
#define FIRST_INITIALIZER_DRAW (UINT64_C(1) << 63)

typedef struct ambi_variable {
    ambi_object object;
    ambi_tensor *tensor;
    ambi_recipe *recipe; /* which outlasts the tensor's own; NULL if nothing resets the tensor */
    const ambi_draft *in_block_of; /* only compared; NULL if it was made outside any block */
    bool left_over;                /* by a block that was traced and thrown away */
} ambi_variable;

static void destroy_variable(void *self) {
    ambi_release(((ambi_variable *)self)->tensor);
    ambi_release(((ambi_variable *)self)->recipe);
}

/* Such as the recipe that a parameter was made from. */
static bool is_abandoned(const ambi_variable *variable) {
    return ambi_is_unshared(variable->tensor);
}

static bool has_constant_shape(const ambi_tensor *x) {
    for (int axis = 0; axis < ambi_ndim(x); axis++)
        if (ambi_dim_is_symbol(x->array.shape[axis]))
            return false;
    return true;
}

static ambi_recipe *recipe_to_keep(ambi_tensor *x) {
    if (x->recipe)
        return x->recipe->initializer->shares ? NULL : x->recipe;
    if (!ambi_is_unshared(x->storage) || x->storage->foreign)
        return NULL;
    ambi_mode mode = ambi_suspend();
    ambi_tensor *twin = ambi_undetermined(ambi_shape(x), ambi_dtype_of(x), ambi_init_constant(x));
    ambi_resume(mode);
    return twin->recipe;
}

void ambi_declare_variable(ambi_tensor *x) {
    ambi_draft *draft = ambi_current_draft();
    if (!draft || !ambi_ok() || !(x->recipe || x->storage))
        return;
    ambi_variable *variable = ambi_scope_adopt(ambi_object_new(sizeof *variable, destroy_variable));
    if (!variable)
        return;
    if (x->recipe && !has_constant_shape(x))
        ambi_fail(AMBI_CONVERSION_ERROR,
                  "a variable cannot have the shape %s, as its sizes would differ from run to run",
                  AMBI_SHAPE_TEXT(&x->array));
    if (!ambi_ok())
        return;
    variable->tensor = ambi_retain(x);
    variable->in_block_of = ambi_context.region ? draft : NULL;
    variable->recipe = ambi_retain(recipe_to_keep(x));
    if (AMBI_PUSH(draft->variables, variable))
        ambi_retain(variable);
    if (!draft->startup || !variable->recipe)
        return;
    if (AMBI_PUSH(draft->startup->variables, variable))
        ambi_retain(variable);
    if (AMBI_PUSH(draft->startup->pending, variable))
        ambi_retain(variable);
}

/* Formulas */

/* A formula may draw many times, so its key is spread out into a stretch of the stream. */
static ambi_tensor *stream_from(ambi_tensor *key) {
    uint64_t scale[] = {1, UINT64_C(1) << 32}, shift[] = {0, FIRST_INITIALIZER_DRAW / 2};
    return ambi_add(ambi_multiply(key, ambi_from_constants(scale, AMBI_DIMS(2), AMBI_UINT64)),
                    ambi_from_constants(shift, AMBI_DIMS(2), AMBI_UINT64));
}

static ambi_tensor *make_by_formula(const ambi_initializer *self, ambi_tensor *like,
                                    ambi_tensor *key) {
    const ambi_program *formula = self->formula;
    ambi_tensor **inputs = AMBI_TEMPORARY(ambi_tensor *, formula->ports.count), *value;
    for (int i = 0; inputs && i < formula->ports.count; i++)
        inputs[i] =
            formula->ports.at[i].variable ? formula->ports.at[i].variable : stream_from(key);
    ambi_replay_plan plan = ambi_whole_block(formula, NULL);
    if (!ambi_ok())
        return ambi_poison();
    ambi_replay(&plan, inputs, &value);
    return ambi_full_like(like, value, AMBI_DEFAULT_DTYPE);
}

ambi_initializer *ambi_init_formula(ambi_tensor *x) {
    ambi_initializer contents = {.make = make_by_formula, .formula = ambi_draft_formula(x)};
    ambi_mode mode = ambi_suspend();
    for (int i = 0; contents.formula && i < contents.formula->ports.count && ambi_ok(); i++) {
        ambi_port *port = &contents.formula->ports.at[i];
        bool draws = port->variable == ambi_default_random_state();
        ambi_tensor *now = draws ? NULL : ambi_copy(ambi_detach(port->variable));
        contents.draws |= draws;
        AMBI_REPLACE(port->variable, now);
    }
    ambi_resume(mode);
    return ambi_initializer_new(contents);
}

ambi_tensor *ambi_variable_from(ambi_tensor *x) {
    if (!ambi_current_draft() || !x->value)
        return AMBI_RAISE(AMBI_RUNTIME_ERROR, "variable_from: needs a lazy tensor of a draft");
    const ambi_tensor *base = ambi_base_of(x);
    if (base->slot && base->slot->port >= 0 &&
        ambi_context.trace->ports.at[base->slot->port].outside)
        return AMBI_RAISE(AMBI_CONVERSION_ERROR,
                          "a variable made under a guard cannot share the memory of another; use "
                          "that one itself, or a copy of it");
    return ambi_undetermined(ambi_shape(x), ambi_dtype_of(x), ambi_init_formula(x));
}

/* Seeds */

static ambi_tensor *new_state(uint64_t seed, uint64_t draws) {
    ambi_mode mode = ambi_suspend();
    ambi_tensor *state = ambi_from_constants((uint64_t[]){seed, draws}, AMBI_DIMS(2), AMBI_UINT64);
    ambi_resume(mode);
    return state;
}

ambi_tensor *ambi_variable_key(void) {
    ambi_draft *draft = ambi_current_draft();
    draft = draft->startup ? draft->startup : draft;
    ambi_mode mode = ambi_suspend();
    ambi_tensor *key =
        draft->stream ? new_state(draft->seed, FIRST_INITIALIZER_DRAW + (uint64_t)draft->keys.count)
                      : ambi_random_key(NULL);
    ambi_resume(mode);
    if (ambi_ok() && AMBI_PUSH(draft->keys, key))
        ambi_retain(key);
    return key;
}

void ambi_seed_draft(ambi_draft *draft, const uint64_t *seed) {
    ambi_scope scope = ambi_scope_open();
    ambi_mode mode = ambi_suspend();
    for (int i = 0; seed && i < draft->keys.count; i++)
        ambi_assign(draft->keys.at[i], new_state(*seed, FIRST_INITIALIZER_DRAW + (uint64_t)i));
    ambi_tensor *stream = seed ? new_state(*seed, 0) : NULL;
    if (ambi_ok()) {
        if (stream)
            stream->is_stream = true;
        AMBI_REPLACE(draft->stream, stream);
        draft->replaced = ambi_default_random_state();
        draft->seed = seed ? *seed : 0;
        draft->seedings++;
    }
    ambi_resume(mode);
    ambi_scope_close(scope);
}

/* The startup */

/* A recipe that follows another tensor is an optimizer's state, which takes no memory until a step
 * uses it, and so needs no reset before. */
static bool is_due(const ambi_variable *variable) {
    const ambi_tensor *x = variable->tensor;
    return !is_abandoned(variable) && ambi_has_known_shape(&x->array) &&
           !(x->recipe && x->recipe->leader);
}

int ambi_due_initializers(const ambi_draft *draft) {
    int count = 0;
    for (int i = 0; i < draft->pending.count; i++)
        count += is_due(draft->pending.at[i]);
    return count;
}

static void record_initializer(const ambi_variable *variable) {
    ambi_tensor *x = variable->tensor;
    ambi_recipe *recipe = variable->recipe;
    while (recipe->successor)
        recipe = recipe->successor;
    const ambi_initializer *initializer = recipe->initializer;
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *stand_in = ambi_prepare(x);
    ambi_assign(x, initializer->make(initializer, x, recipe->key));
    ambi_set_grad(x, NULL);
    if (ambi_ok()) /* so that the variable may be frozen later */
        ambi_context.trace->program->ports.at[stand_in->slot->port].assumed.holds = false;
    recipe->recorded = true;
    ambi_scope_close(scope);
}

void ambi_record_initializers(void) {
    ambi_draft *draft = ambi_current_draft();
    if (!draft || ambi_context.region != 0)
        return;
    ambi_trace *trace = draft->trace;
    ambi_location (*locate)(void) = trace->locate;
    bool recording = ambi_set_recording(false);
    int waiting = 0, first_port = trace->ports.count;
    trace->locate = NULL; /* whichever line asks for them did not make them */
    for (int i = 0; i < draft->pending.count; i++) {
        ambi_variable *variable = draft->pending.at[i];
        bool due = is_due(variable);
        if (due)
            record_initializer(variable);
        if (due && ambi_ok())
            ambi_release(variable);
        else
            draft->pending.at[waiting++] = variable;
    }
    draft->pending.count = waiting;
    for (int port = first_port; port < trace->ports.count; port++)
        ambi_map_set(&draft->private_ports, (uint64_t)port + 1, 0);
    trace->locate = locate;
    ambi_set_recording(recording);
}

/* Which ports a node reads. NULL after an error. */
static bool *used_ports(const ambi_program *program) {
    const ambi_block *block = &program->block;
    bool *used = AMBI_TEMPORARY(bool, program->ports.count);
    bool *read = AMBI_TEMPORARY(bool, program->value_count);
    for (int n = 0; read && n < block->nodes.count; n++)
        for (int i = 0; i < block->nodes.at[n]->in_count; i++)
            read[block->nodes.at[n]->in[i]->id] = true;
    for (int i = 0; used && read && i < program->ports.count; i++)
        used[i] = read[block->inputs.at[i]->id];
    return used;
}

/* A loop's body is traced several times, and makes its layers each time. Those that the program has
 * no use for are not listed. They are still initialised, in case something else has kept them. */
static void find_leftovers(const ambi_draft *draft) {
    const ambi_trace *trace = draft->trace;
    const bool *used = NULL;
    for (int i = 0; trace->region->number == 0 && i < draft->variables.count; i++) {
        ambi_variable *variable = draft->variables.at[i];
        if (variable->in_block_of != draft)
            continue;
        if (!used && !(used = used_ports(trace->program)))
            return;
        int port = ambi_map_get(&trace->port_by_tensor, (uintptr_t)variable->tensor);
        variable->left_over = port < 0 || !used[port];
    }
}

void ambi_settle_variables(void) {
    const ambi_draft *draft = ambi_current_draft();
    if (!draft || ambi_context.region != 0)
        return;
    find_leftovers(draft);
    const ambi_trace *trace = draft->trace;
    ambi_mode mode = ambi_suspend();
    for (int i = 0; i < draft->variables.count && ambi_ok(); i++) {
        ambi_tensor *x = draft->variables.at[i]->tensor;
        int port = ambi_map_get(&trace->port_by_tensor, (uintptr_t)x);
        if (port < 0)
            continue;
        ambi_assumptions *assumed = &trace->program->ports.at[port].assumed;
        ambi_grad_req request = trace->ports.at[port].stand_in->slot->request;
        if (request == assumed->grad_req)
            continue;
        ambi_make_leaf(x, request);
        assumed->grad_req = request;
        assumed->requires_grad = request != AMBI_GRAD_NULL;
    }
    ambi_resume(mode);
}

/* Listing */

static bool is_listed(const ambi_port *port) {
    return port->kind == AMBI_PORT_VARIABLE && port->draws <= 0 &&
           port->variable != ambi_default_random_state();
}

ambi_tensor **ambi_program_variables(const ambi_program *program, int *count) {
    ambi_tensor **variables = AMBI_TEMPORARY(ambi_tensor *, program->ports.count);
    *count = 0;
    for (int i = 0; variables && i < program->ports.count; i++)
        if (is_listed(&program->ports.at[i]))
            variables[(*count)++] = program->ports.at[i].variable;
    return variables;
}

int ambi_program_variable_count(const ambi_program *program) {
    int count = 0;
    for (int i = 0; program && i < program->ports.count; i++)
        count += is_listed(&program->ports.at[i]);
    return count;
}

static const ambi_port *variable_port(const ambi_program *program, int index) {
    for (int i = 0, seen = 0; program && i < program->ports.count; i++)
        if (is_listed(&program->ports.at[i]) && seen++ == index)
            return &program->ports.at[i];
    ambi_fail(AMBI_INDEX_ERROR, "the program has %d variables, so none has the index %d",
              ambi_program_variable_count(program), index);
    return NULL;
}

const char *ambi_program_variable_name(const ambi_program *program, int index) {
    const ambi_port *port = variable_port(program, index);
    return port && port->name ? port->name : "";
}

ambi_tensor *ambi_program_variable(const ambi_program *program, int index) {
    const ambi_port *port = variable_port(program, index);
    return port ? port->variable : ambi_poison();
}

ambi_tensor **ambi_draft_variables(const ambi_draft *draft, int *count) {
    const ambi_program *program = draft->trace->program;
    ambi_tensor **variables =
        AMBI_TEMPORARY(ambi_tensor *, draft->variables.count + program->ports.count);
    bool *hidden = AMBI_TEMPORARY(bool, program->ports.count);
    *count = 0;
    if (!variables || !hidden)
        return NULL;
    find_leftovers(draft);
    for (int i = 0; i < draft->variables.count; i++) {
        const ambi_variable *variable = draft->variables.at[i];
        int port = ambi_map_get(&draft->trace->port_by_tensor, (uintptr_t)variable->tensor);
        if (variable->left_over && port >= 0)
            hidden[port] = true;
        if (!variable->left_over && !is_abandoned(variable))
            variables[(*count)++] = variable->tensor;
    }
    for (int i = 0; i < program->ports.count; i++)
        if (is_listed(&program->ports.at[i]) && !hidden[i] &&
            ambi_map_get(&draft->private_ports, (uint64_t)i + 1) < 0)
            variables[(*count)++] = program->ports.at[i].variable;
    return variables;
}
