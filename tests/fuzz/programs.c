/* The targets for .ambi files: `program` loads and shows one, and `run` runs what verifies.
 *
 * A change to a node would seldom verify, as the types that are stored after it no longer follow.
 * So `run` mends those, as it would a checksum, before the verifier sees them. It reads the file's
 * version as a seed for its choices, and prints the mended program if FUZZ_SHOW is set. */
#include "compiler/compile.h"
#include "dispatch/replay.h"
#include "io/file.h"
#include "io/program_format.h"
#include "ir/attributes.h"
#include "ir/dot.h"
#include "program_file.h"
#include "tensor/symbols.h"

static void show(ambi_program *program) {
    ambi_text drawing = {0};
    ambi_program_draw(&drawing, program, NULL);
    fuzz_check_text(ambi_text_finish(&drawing));
    fuzz_check_text(ambi_program_text(program, false));
}

static void describe_again(const ambi_program *program) {
    ambi_description description = {0};
    ambi_describe_program(&description, program, &(ambi_labels){0});
    if (ambi_ok())
        ambi_program_described_by(description.bytes.at, description.bytes.count, NULL, NULL);
    free(description.bytes.at);
    free(description.tensors.at);
}

bool fuzz_program(uint8_t *data, size_t size) {
    if (size >= HEADER_BYTES + sizeof(uint32_t) && data[VERSION_AT] % 2) {
        memcpy(data + VERSION_AT, (uint64_t[]){AMBI_FORMAT_VERSION, size}, 2 * sizeof(uint64_t));
        memset(data + size - sizeof(uint32_t), 0, sizeof(uint32_t));
        fuzz_state.zero_checksums = true;
    }
    ambi_program *program = ambi_program_load(fuzz_file_with(data, size));
    if (!fuzz_parsed())
        return false;
    show(program);
    describe_again(program);
    return true;
}

/* Mending types */

static bool must_mend;

static void mend_value(ambi_program *program, ambi_value *value, ambi_type type) {
    for (int axis = 0; axis < type.shape.count; axis++) {
        if (type.shape.at[axis] == AMBI_UNSET && axis < value->type.ndim)
            type.shape.at[axis] = value->type.shape[axis];
        if (type.shape.at[axis] == AMBI_UNSET ||
            (type.shape.at[axis] < 0 && !ambi_dim_is_symbol(type.shape.at[axis])))
            return; /* No file could say that. */
    }
    value->type =
        (ambi_array){NULL, type.dtype, (int)type.shape.count,
                     ambi_arena_copy(&program->arena, &type.shape.at, sizeof type.shape.at)};
}

static void mend_types(ambi_program *program) {
    ambi_symbols *outer = ambi_symbols_use(program->symbols);
    for (int n = 0; n < program->block.nodes.count && ambi_ok(); n++) {
        const ambi_node *node = program->block.nodes.at[n];
        ambi_program *nested;
        for (int i = 0; (nested = ambi_attributes_program(node->primitive, node->attributes, i));
             i++)
            mend_types(nested);
        ambi_array *in = AMBI_TEMPORARY(ambi_array, node->in_count);
        ambi_type *types = AMBI_TEMPORARY(ambi_type, node->out_count);
        for (int i = 0; i < node->in_count; i++)
            in[i] = node->in[i]->type;
        ambi_launch call = {node->primitive, node->attributes, in, NULL,
                            node->in_count,  node->out_count};
        for (int i = 0; i < node->out_count && ambi_ok() && (i || ambi_infer(&call, types)); i++)
            mend_value(program, node->out[i], types[i]);
    }
    ambi_symbols_use(outer);
}

bool __real_ambi_program_verify(const ambi_program *program);
bool __wrap_ambi_program_verify(ambi_program *program);

bool __wrap_ambi_program_verify(ambi_program *program) {
    if (must_mend && ambi_ok())
        mend_types(program);
    must_mend = false;
    return __real_ambi_program_verify(program);
}

/* Tensors */

typedef struct {
    program_parts parts;
    size_t next;
} supply;

/* As from a file, but going round the elements that there are. */
static ambi_tensor *next_tensor(void *context, ambi_dtype dtype, const ambi_dims *shape) {
    supply *s = context;
    int64_t bytes = ambi_stored_bytes(dtype, shape);
    if (bytes < 0 || bytes > 1 << 16)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "a tensor is too large");
    ambi_tensor *x = ambi_tensor_new(dtype, shape->at, (int)shape->count, false);
    for (int64_t i = 0; i < bytes && ambi_ok(); i++)
        ((uint8_t *)x->array.data)[i] = s->parts.elements[(s->next + i) % s->parts.element_bytes];
    if (dtype == AMBI_BOOL && ambi_ok())
        ambi_mend_booleans(x->array.data, bytes);
    s->next += (size_t)ambi_round_up(bytes, 64);
    return x;
}

/* Wild values are any bits. Tame ones suit most functions, as probabilities or as indices. */
static ambi_tensor *made_up(ambi_dtype dtype, ambi_dims shape, bool is_wild, uint64_t *random) {
    int64_t bytes = ambi_stored_bytes(dtype, &shape);
    if (bytes < 0 || bytes > 1 << 16)
        return AMBI_RAISE(AMBI_VALUE_ERROR, "an argument is too large");
    ambi_tensor *x =
        ambi_tensor_new(is_wild ? dtype : AMBI_FLOAT32, shape.at, (int)shape.count, false);
    double step = ambi_is_kind(dtype, AMBI_INEXACT) ? 0.125 : 0.25;
    for (int64_t i = 0; ambi_ok() && is_wild && i < bytes; i++)
        ((uint8_t *)x->array.data)[i] = (uint8_t)fuzz_pick(random, dtype == AMBI_BOOL ? 2 : 256);
    for (int64_t i = 0; ambi_ok() && !is_wild && i < bytes / ambi_dtype_size(dtype); i++)
        ((float *)x->array.data)[i] = (float)(step * (double)(1 + fuzz_pick(random, 7)));
    return ambi_astype(x, dtype);
}

/* Sizes that pass the program's conditions, if a few tries find some. */
static const ambi_dim *pick_sizes(const ambi_program *program, uint64_t *random) {
    static const ambi_dim usual[] = {0, 1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 17};
    const ambi_symbols *symbols = program->symbols;
    for (int try = 0; try < 24; try++) {
        ambi_dim *sizes = ambi_sizes_new(symbols), shared = FUZZ_PICK(random, usual);
        for (int i = 0; i < symbols->list.count; i++)
            if (symbols->list.at[i].kind == AMBI_SYMBOL_FREE && !symbols->list.at[i].from_data)
                sizes[i] = try % 2 ? shared : FUZZ_PICK(random, usual);
        ambi_sizes_compute(symbols, sizes, NULL);
        ambi_sizes_check(symbols, sizes, false);
        if (fuzz_take_error() == AMBI_OK)
            return sizes;
    }
    return NULL;
}

/* For each port: an argument, its variable, or NULL. */
static ambi_tensor **make_inputs(const ambi_program *program, uint64_t *random) {
    ambi_tensor **inputs = AMBI_TEMPORARY(ambi_tensor *, program->ports.count);
    const ambi_dim *sizes = pick_sizes(program, random);
    bool is_wild = fuzz_pick(random, 4) == 0;
    for (int i = 0; i < program->ports.count && sizes; i++) {
        const ambi_port *port = &program->ports.at[i];
        const ambi_array *type = &program->block.inputs.at[i]->type;
        ambi_dims shape = ambi_array_shape(type);
        for (int axis = 0; axis < shape.count; axis++)
            shape.at[axis] = ambi_dim_resolve(shape.at[axis], sizes);
        inputs[i] = i < program->argument_count ? made_up(type->dtype, shape, is_wild, random)
                                                : port->variable;
        if (i < program->argument_count && port->sets_gradient && port->assumed.grad_req)
            ambi_set_grad_req(inputs[i], port->assumed.grad_req);
    }
    return fuzz_take_error() == AMBI_OK && sizes ? inputs : NULL;
}

/* Running */

/* A kernel cannot be cancelled, and a broadcast gives it any amount of work for no memory. */
static bool would_take_long(const ambi_program *program) {
    for (int n = 0; n < program->block.nodes.count; n++) {
        const ambi_node *node = program->block.nodes.at[n];
        const ambi_program *nested;
        for (int i = 0; (nested = ambi_attributes_program(node->primitive, node->attributes, i));
             i++)
            if (would_take_long(nested))
                return true;
        double count = node->primitive->view != NULL;
        for (int axis = 0; count && axis < node->out[0]->type.ndim; axis++)
            if (!ambi_dim_is_symbol(node->out[0]->type.shape[axis]))
                count *= (double)node->out[0]->type.shape[axis];
        if (count > 1 << 18)
            return true;
    }
    return false;
}

static ambi_scope open_with_deadline(double seconds) {
    ambi_scope scope = ambi_scope_open();
    ambi_cancellation *stop = ambi_cancellation_new();
    ambi_cancel_after(stop, seconds);
    ambi_watch_cancellation(stop);
    return scope;
}

static ambi_status call(ambi_program *program, ambi_tensor **inputs, bool differentiates) {
    ambi_scope scope = open_with_deadline(differentiates ? 0.5 : 0.05);
    ambi_tensor **results = AMBI_TEMPORARY(ambi_tensor *, program->results.count);
    ambi_set_recording(differentiates);
    for (int i = 0; differentiates && i < program->argument_count; i++)
        if (ambi_is_kind(ambi_dtype_of(inputs[i]), AMBI_INEXACT) && ambi_is_leaf(inputs[i]))
            ambi_set_grad_req(inputs[i], AMBI_GRAD_ADD);
    ambi_program_call(program, inputs, program->argument_count, results, program->results.count);
    for (int i = 0; i < program->results.count && ambi_ok(); i++) {
        ambi_copy(results[i]);
        if (differentiates && i < 2 && ambi_requires_grad(results[i]))
            ambi_backward(results[i], NULL, AMBI_RETAIN_GRAPH);
    }
    ambi_scope_close(scope);
    return fuzz_take_error();
}

/* Each value has memory of its own here, where a compiled run has one arena. */
static void run_eagerly(const ambi_program *program, ambi_tensor **inputs) {
    for (int i = 0; i < program->ports.count; i++)
        if (!inputs[i])
            return;
    ambi_scope scope = open_with_deadline(0.05);
    ambi_set_recording(false);
    ambi_replay_block(program, inputs, AMBI_TEMPORARY(ambi_tensor *, program->block.outputs.count));
    ambi_scope_close(scope);
    fuzz_take_error();
}

bool fuzz_run(uint8_t *data, size_t size) {
    supply s = {0};
    if (!find_parts(data, size, &s.parts))
        return false;
    uint64_t random = data[VERSION_AT];
    fuzz_state = (struct fuzz_state){1 << 21, .may_run_out = true};
    must_mend = random % 4 != 0;
    ambi_program *program = ambi_program_described_by(
        s.parts.description, (int64_t)s.parts.description_bytes, next_tensor, &s);
    must_mend = false;
    if (program && getenv("FUZZ_SHOW"))
        fprintf(stderr, "%s\n", ambi_program_text(program, false));
    ambi_tensor **inputs = program ? make_inputs(program, &random) : NULL;
    if (!inputs || would_take_long(program))
        return false;
    ambi_compile(program); /* before the clock starts */
    ambi_status status = ambi_ok() ? call(program, inputs, false) : fuzz_take_error();
    if (status != AMBI_CANCELLED_ERROR)
        run_eagerly(program, inputs);
    if (status == AMBI_OK && data[VERSION_AT] % 8 > 4)
        call(program, inputs, true);
    return status == AMBI_OK || status == AMBI_CANCELLED_ERROR;
}
