#include "dispatch/apply.h"

#include <string.h>

#include "base/blocking.h"
#include "base/memory.h"
#include "dispatch/aliases.h"
#include "dispatch/determine.h"
#include "dispatch/tape.h"
#include "dispatch/trace.h"
#include "dispatch/view.h"
#include "tensor/shape.h"

static const ambi_global_stage *global_stage;

void ambi_set_global_stage(const ambi_global_stage *stage) {
    global_stage = stage;
}

ambi_tensor *ambi_current(ambi_tensor *x) {
    if (!ambi_ok())
        return ambi_poison();
    if (!x || x == ambi_poison())
        return AMBI_RAISE(AMBI_VALUE_ERROR, "a tensor is NULL, or the result of a failed call");
    const ambi_trace *trace = ambi_context.trace;
    if (x->value && (!trace || x->program != trace->program))
        return AMBI_RAISE(
            AMBI_CONVERSION_ERROR,
            "a lazy tensor was used outside the trace that made it; return it from "
            "the static function instead of storing it, or fetch it with an Executor");
    if (trace && (x->recipe ? !ambi_is_traced_recipe(x) : ambi_own_part(x)->storage != NULL))
        x = ambi_trace_lift(x);
    if (x->only_if)
        ambi_require_presence(x);
    if (x->value)
        ambi_aliases_check_read(ambi_base_of(x));
    ambi_view_catch_up(x);
    if (x->value && !ambi_value_is_visible(x->value))
        ambi_fail_escaped();
    return x;
}

ambi_tensor *ambi_prepare(ambi_tensor *x) {
    if (x && !x->recipe && x->storage && !x->view && !ambi_context.trace)
        return x;
    /* An outside recipe stays one until the program runs, but its shape must be known. */
    if (x && x->recipe &&
        (!ambi_context.trace || ambi_is_traced_recipe(x) || !ambi_has_known_shape(&x->array)))
        ambi_determine(x);
    x = ambi_current(x);
    if (!x->storage && !x->value && !x->piece && !ambi_context.shapes_only)
        return AMBI_RAISE(AMBI_RUNTIME_ERROR, "a gradient rule read a value that was not saved");
    return x;
}

/* A call, with room for the usual numbers of operands. */
enum { FEW_INPUTS = 12, FEW_OUTPUTS = 4 };

typedef struct {
    ambi_launch launch;
    ambi_tensor **inputs;
    ambi_array *in, *out;
    ambi_type *types;
    bool global, per_rank; /* some input is */
    ambi_tensor *few_inputs[FEW_INPUTS];
    ambi_array few_in[FEW_INPUTS], few_out[FEW_OUTPUTS];
    ambi_type few_types[FEW_OUTPUTS];
} call;

/* The first two stages. */
static bool begin(call *c, const ambi_primitive *primitive, const void *attributes,
                  ambi_tensor *const *inputs, int input_count, int output_count) {
    bool few = input_count <= FEW_INPUTS && output_count <= FEW_OUTPUTS;
    c->inputs = few ? c->few_inputs : AMBI_TEMPORARY(ambi_tensor *, input_count);
    c->in = few ? c->few_in : AMBI_TEMPORARY(ambi_array, input_count);
    c->out = few ? c->few_out : AMBI_TEMPORARY(ambi_array, output_count);
    c->types = few ? c->few_types : AMBI_TEMPORARY(ambi_type, output_count);
    if (!c->inputs || !c->in || !c->out || !c->types)
        return false;
    c->global = primitive->flags & AMBI_CHANGES_LAYOUT ||
                (primitive->unfold && ambi_changes_layouts(primitive, attributes));
    c->per_rank = false;
    for (int i = 0; i < input_count; i++) /* which may let other threads run */
        c->inputs[i] = ambi_prepare(inputs[i]);
    for (int i = 0; i < input_count; i++) {
        const ambi_tensor *x = c->inputs[i];
        c->in[i] = x->array;
        c->global |= ambi_sharding_of(x) != NULL;
        c->per_rank |= x->per_rank;
    }
    c->launch = (ambi_launch){primitive, attributes, c->in, c->out, input_count, output_count};
    return ambi_ok() && ambi_infer(&c->launch, c->types);
}

/* Handles of the kernel's own, which keep their memory and layout whatever other threads do. */
static void pin_operands(call *c, ambi_tensor *const *outputs) {
    for (int i = 0; i < c->launch.in_count; i++)
        if (c->in[i].data == c->inputs[i]->array.data)
            c->in[i] = ambi_tensor_alias(c->inputs[i])->array;
    for (int i = 0; i < c->launch.out_count; i++)
        c->out[i] = ambi_tensor_alias(outputs[i])->array;
}

static void run_kernel(call *c, ambi_tensor *const *outputs) {
    const ambi_primitive *primitive = c->launch.primitive;
    int64_t written = 0, read = 0;
    for (int i = 0; i < c->launch.out_count; i++) {
        c->out[i] = outputs[i]->array;
        written += ambi_array_count(&c->out[i]);
    }
    if ((written == 0 && !(primitive->flags & AMBI_EFFECT)) || !ambi_ok())
        return;
    ambi_scope scope = ambi_scope_open();
    for (int i = 0; i < c->launch.in_count; i++) {
        if (primitive->flags & AMBI_DENSE_INPUTS && !ambi_array_is_dense(&c->in[i]))
            c->in[i] = ambi_tensor_clone(&c->in[i], c->in[i].dtype)->array;
        read = ambi_max64(read, ambi_array_count(&c->in[i]));
    }
    ambi_device device = written ? outputs[0]->storage->device : AMBI_CPU;
    void *blocked = NULL;
    if (ambi_is_long_work(ambi_max64(read, written))) {
        pin_operands(c, outputs);
        blocked = ambi_blocking_begin(INT64_MAX);
    }
    if (ambi_ok())
        primitive->kernel[device](&c->launch);
    if (blocked)
        ambi_blocking_end(blocked);
    if (ambi_scope_open() != scope)
        ambi_scope_close(scope);
}

static void make_outputs(const call *c, bool with_data, ambi_tensor **outputs) {
    for (int i = 0; i < c->launch.out_count; i++) {
        const ambi_type *type = &c->types[i];
        int ndim = (int)type->shape.count;
        outputs[i] = with_data ? ambi_tensor_new(type->dtype, type->shape.at, ndim, false)
                               : ambi_tensor_ghost(type->dtype, type->shape.at, ndim);
    }
}

static ambi_tensor *dense_copy(const ambi_tensor *x) {
    int64_t count = ambi_array_count(&x->array);
    ambi_scope scope = ambi_scope_open();
    x = ambi_is_long_work(count) ? ambi_tensor_alias(x) : x;
    void *blocked = ambi_blocking_begin(count);
    ambi_tensor *copy = ambi_tensor_clone(&x->array, x->array.dtype);
    ambi_blocking_end(blocked);
    return ambi_scope_return(scope, copy);
}

/* Makes `result`, so far a ghost, lazy or global, a view of the input. Where the input's strides do
 * not allow that, it stays dense, and is a copy. */
static void take_view(const call *c, ambi_tensor *result, bool moved) {
    const ambi_primitive *primitive = c->launch.primitive;
    ambi_tensor *input = c->inputs[0];
    ambi_dim strides[AMBI_MAX_DIMS], offset = 0;
    if (!ambi_ok())
        return;
    if (primitive->view->layout(&c->launch, &c->types->shape, strides, &offset)) {
        memcpy(ambi_tensor_strides(result), strides, (size_t)result->array.ndim * sizeof *strides);
        result->read_only = input->read_only || !primitive->view->put_back;
        result->literal = input->literal && input->array.ndim == 0 && result->array.ndim == 0;
        result->zeros = input->zeros;
        ambi_view_link(result, input, primitive, c->launch.attributes, moved);
    } else if (input->storage) {
        input = dense_copy(input);
    } else if (input->value) {
        ambi_trace_copied_view(input, result);
    } else if (input->piece->storage && input->piece->storage == result->piece->storage) {
        ambi_tensor *copy = ambi_tensor_clone(&result->piece->array, input->array.dtype);
        if (ambi_ok())
            AMBI_REPLACE(result->piece, copy);
    }
    if (input->storage) {
        result->storage = ambi_retain(input->storage);
        result->array.data = (char *)input->array.data + offset * ambi_dtype_size(c->types->dtype);
    }
}

static void execute(call *c, ambi_tensor **outputs) {
    const ambi_primitive *primitive = c->launch.primitive;
    if (primitive->view) {
        make_outputs(c, false, outputs);
    } else if (primitive->flags & AMBI_PASSES_THROUGH) {
        for (int i = 0; i < c->launch.out_count; i++)
            outputs[i] = ambi_tensor_alias(c->inputs[i]);
    } else {
        make_outputs(c, true, outputs);
        run_kernel(c, outputs);
    }
}

static bool would_be_recorded(const call *c) {
    for (int i = 0; i < c->launch.in_count && !ambi_context.no_grad; i++)
        if (c->inputs[i]->history.node)
            return true;
    return false;
}

static void compute(call *c, ambi_tensor **outputs) {
    const ambi_trace *trace = ambi_context.trace;
    bool moved = false;
    if (!trace && ambi_context.shapes_only) {
        make_outputs(c, false, outputs);
        return;
    }
    if (c->global && (!trace || trace->lowers)) {
        moved = global_stage->run(&c->launch, c->inputs, c->types, outputs);
    } else if (trace) {
        ambi_trace_node(&c->launch, c->inputs, c->types, outputs);
        if (c->global && ambi_ok())
            global_stage->foresee(&c->launch, c->inputs, c->types, outputs);
    } else {
        execute(c, outputs);
    }
    for (int i = 0; c->per_rank && i < c->launch.out_count && ambi_ok(); i++)
        outputs[i]->per_rank = !c->global;
    if (c->launch.primitive->view && c->launch.out_count == 1)
        take_view(c, outputs[0], moved);
}

void ambi_apply_many(const ambi_primitive *primitive, const void *attributes,
                     ambi_tensor *const *inputs, int input_count, ambi_tensor **outputs,
                     int output_count) {
    call c;
    bool begun = ambi_ok() && begin(&c, primitive, attributes, inputs, input_count, output_count);
    if (begun && primitive->unfold && !ambi_context.trace) {
        primitive->unfold(c.inputs, input_count, attributes, outputs);
    } else if (begun && primitive->record && would_be_recorded(&c)) {
        primitive->record(c.inputs, input_count, attributes, outputs);
    } else if (begun) {
        compute(&c, outputs);
        ambi_tape_record(primitive, attributes, c.inputs, input_count, outputs, output_count);
    }
    for (int i = 0; !ambi_ok() && i < output_count; i++)
        outputs[i] = ambi_poison();
}

ambi_tensor *ambi_apply(const ambi_primitive *primitive, const void *attributes,
                        ambi_tensor *const *inputs, int input_count) {
    ambi_tensor *output = ambi_poison();
    ambi_apply_many(primitive, attributes, inputs, input_count, &output, 1);
    return output;
}

static bool can_receive(const call *c, int index, ambi_tensor *const *targets) {
    const ambi_primitive *primitive = c->launch.primitive;
    const ambi_array *target = &targets[index]->array;
    const ambi_type *type = &c->types[index];
    ambi_array result = {NULL, type->dtype, (int)type->shape.count, type->shape.at};
    bool elementwise = primitive->flags & AMBI_ELEMENTWISE;
    if (targets[index]->read_only || target->dtype != result.dtype ||
        !ambi_same_shape(target, &result) || !(elementwise || ambi_array_is_dense(target)))
        return false;
    for (int i = 0; i < c->launch.in_count; i++)
        if (ambi_arrays_overlap(target, &c->in[i]) &&
            !(ambi_may_overwrite(primitive, index, i) && ambi_arrays_coincide(target, &c->in[i])))
            return false;
    for (int i = 0; i < index; i++)
        if (ambi_arrays_overlap(target, &targets[i]->array))
            return false;
    return true;
}

bool ambi_try_in_place(const ambi_primitive *primitive, const void *attributes,
                       ambi_tensor *const *inputs, int input_count, ambi_tensor *const *targets,
                       int target_count) {
    call c;
    if (ambi_context.trace || !ambi_ok() ||
        !begin(&c, primitive, attributes, inputs, input_count, target_count))
        return false;
    if (would_be_recorded(&c))
        return false;
    bool recording = ambi_is_recording();
    for (int i = 0; i < target_count; i++) {
        ambi_tensor *target = ambi_prepare(targets[i]);
        if (!ambi_ok() || (recording && ambi_history_owner(target)->history.node) ||
            !(c.global || (!target->piece && can_receive(&c, i, targets))))
            return false;
    }
    if (c.global)
        return global_stage->run_in_place(&c.launch, c.inputs, c.types, targets);
    for (int i = 0; i < target_count; i++) {
        ambi_before_write(targets[i]);
        targets[i]->per_rank |= c.per_rank;
    }
    run_kernel(&c, targets);
    for (int i = 0; i < target_count; i++)
        ambi_storage_written(targets[i]->storage);
    return true;
}
