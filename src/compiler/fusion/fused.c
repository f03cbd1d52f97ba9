#include "compiler/fusion/fused.h"

#include <string.h>

#include "base/error.h"

static void destroy_kernel(void *self) {
    ambi_release(((ambi_fused_kernel *)self)->library);
}

static void choose_anchor_output(ambi_fused_kernel *kernel) {
    const ambi_block *block = &kernel->fused.body->block;
    const ambi_value *product = kernel->fused.anchor->out[0];
    for (int i = block->outputs.count - 1; i >= 0 && !kernel->anchor_kept; i--) {
        if (block->outputs.at[i]->type.dtype == product->type.dtype)
            kernel->anchor_output = i;
        kernel->anchor_kept = block->outputs.at[i] == product;
    }
}

ambi_fused_kernel *ambi_fused_kernel_new(const ambi_program *body, const ambi_array *shape,
                                         const ambi_node *anchor, bool reduces) {
    ambi_fused_kernel *kernel =
        ambi_ok() ? ambi_scope_adopt(ambi_object_new(sizeof *kernel, destroy_kernel)) : NULL;
    if (!kernel)
        return NULL;
    const ambi_block *block = &body->block;
    ambi_fused_loop *fused = &kernel->fused;
    ambi_loop *loop = &fused->loop;
    *fused = (ambi_fused_loop){body, shape, anchor, .loop.whole_rows = reduces};
    if (anchor) {
        choose_anchor_output(kernel);
        fused->operands[loop->inputs++] = anchor->out[0];
    }
    for (int i = anchor ? anchor->in_count : 0; i < block->inputs.count; i++)
        fused->operands[loop->inputs++] = block->inputs.at[i];
    for (int i = 0; i < block->outputs.count; i++)
        if (!kernel->anchor_kept || i != kernel->anchor_output)
            fused->operands[loop->inputs + loop->outputs++] = block->outputs.at[i];
    return kernel;
}

static const ambi_fused_kernel *kernel_of(const ambi_launch *call) {
    return ((const ambi_fused_attributes *)call->attributes)->kernel;
}

static void infer_fused(const ambi_launch *call, ambi_type *types) {
    const ambi_block *block = &kernel_of(call)->fused.body->block;
    if (call->in_count != block->inputs.count || call->out_count != block->outputs.count)
        ambi_fail(AMBI_VALUE_ERROR, "fused: the node does not match its body");
    for (int i = 0; i < call->in_count && ambi_ok(); i++)
        ambi_require_same_shape("fused", &call->in[i], &block->inputs.at[i]->type);
    for (int i = 0; i < call->out_count && ambi_ok(); i++) {
        const ambi_array *type = &block->outputs.at[i]->type;
        types[i] = (ambi_type){type->dtype, ambi_array_shape(type)};
    }
}

static void run_loop(const ambi_launch *call) {
    ambi_loop_run(&kernel_of(call)->fused.loop, call->in, call->out);
}

static ambi_launch anchor_launch(const ambi_launch *call, const ambi_epilogue *epilogue) {
    const ambi_fused_kernel *kernel = kernel_of(call);
    const ambi_node *anchor = kernel->fused.anchor;
    const ambi_array *result = &call->out[kernel->anchor_output];
    return (ambi_launch){
        anchor->primitive, anchor->attributes, call->in, result, anchor->in_count, 1, epilogue};
}

static void run_anchor(const void *call, const ambi_epilogue *epilogue) {
    ambi_launch launch = anchor_launch(call, epilogue);
    launch.primitive->kernel[AMBI_CPU](&launch);
}

/* The loop's operands, and the position of each among the node's inputs and outputs. */
typedef struct {
    ambi_array arrays[AMBI_MAX_OPERANDS];
    int positions[AMBI_MAX_OPERANDS];
    int count;
} loop_operands;

static void pick(loop_operands *operands, const ambi_launch *call, int position) {
    operands->positions[operands->count] = position;
    operands->arrays[operands->count++] =
        position < call->in_count ? call->in[position] : call->out[position - call->in_count];
}

static void pick_operands(loop_operands *operands, const ambi_launch *call) {
    const ambi_fused_kernel *kernel = kernel_of(call);
    int product = call->in_count + kernel->anchor_output;
    operands->count = 0;
    pick(operands, call, product);
    for (int i = kernel->fused.anchor->in_count; i < call->in_count + call->out_count; i++)
        if (!kernel->anchor_kept || i != product)
            pick(operands, call, i);
}

static void run_with_anchor(const ambi_launch *call) {
    const ambi_loop *loop = &kernel_of(call)->fused.loop;
    loop_operands operands;
    pick_operands(&operands, call);
    ambi_loop_run_after(loop, operands.arrays, operands.arrays + loop->inputs, run_anchor, call);
}

/* Routines */

static ambi_routine *prepare_loop(const ambi_launch *call, uint64_t fixed) {
    (void)fixed;
    return ambi_loop_prepare(&kernel_of(call)->fused.loop, call->in, call->out);
}

/* Its parts are the anchor and the loop. An anchor is prepared only if its result is small or its
 * weights are many, so little is lost by running one after the other. */
typedef struct {
    ambi_routine routine;
    int anchor_inputs, count;
    int positions[AMBI_MAX_OPERANDS];
} anchored_routine;

static void run_both_parts(ambi_routine *self, char *const *data) {
    const anchored_routine *both = (const anchored_routine *)self;
    char *picked[AMBI_MAX_OPERANDS];
    for (int i = 0; i < both->anchor_inputs; i++)
        picked[i] = data[i];
    picked[both->anchor_inputs] = data[both->positions[0]];
    self->parts[0]->run(self->parts[0], picked);
    for (int i = 0; i < both->count; i++)
        picked[i] = data[both->positions[i]];
    self->parts[1]->run(self->parts[1], picked);
}

static ambi_routine *prepare_with_anchor(const ambi_launch *call, uint64_t fixed) {
    const ambi_fused_loop *fused = &kernel_of(call)->fused;
    ambi_launch launch = anchor_launch(call, NULL);
    anchored_routine *both =
        launch.primitive->prepare ? ambi_routine_new(sizeof *both, run_both_parts) : NULL;
    if (!both)
        return NULL;
    loop_operands operands;
    pick_operands(&operands, call);
    both->anchor_inputs = launch.in_count;
    both->count = operands.count;
    memcpy(both->positions, operands.positions, (size_t)operands.count * sizeof(int));
    ambi_routine **parts = both->routine.parts;
    parts[0] = launch.primitive->prepare(&launch, fixed);
    if (parts[0])
        parts[1] =
            ambi_loop_prepare(&fused->loop, operands.arrays, operands.arrays + fused->loop.inputs);
    if (!parts[0] || !parts[1]) {
        ambi_routine_free(&both->routine);
        return NULL;
    }
    both->routine.holds_inputs = parts[0]->holds_inputs;
    return &both->routine;
}

static const ambi_field fields[] = {
    {"body", AMBI_FIELD_PROGRAM}, {"kernel", AMBI_FIELD_OBJECT}, {0}};

#define FUSED(run, prepare_, flags_)                                                               \
    {                                                                                              \
        .name = "fused", .fields = fields, .inputs = AMBI_ANY_COUNT, .outputs = AMBI_ANY_COUNT,    \
        .flags = (flags_), .infer = infer_fused, .kernel = {[AMBI_CPU] = (run)},                   \
        .prepare = (prepare_),                                                                     \
    }

const ambi_primitive *ambi_fused_primitive(const ambi_fused_kernel *kernel) {
    /* Only a loop of one pass has read an element for the last time when it writes it. */
    static const ambi_primitive one_pass = FUSED(run_loop, prepare_loop, AMBI_OVERWRITES_ANY);
    static const ambi_primitive over_rows = FUSED(run_loop, prepare_loop, 0);
    static const ambi_primitive anchored = FUSED(run_with_anchor, prepare_with_anchor, 0);
    static const ambi_primitive anchored_dense =
        FUSED(run_with_anchor, prepare_with_anchor, AMBI_DENSE_INPUTS);
    const ambi_node *anchor = kernel->fused.anchor;
    if (anchor)
        return anchor->primitive->flags & AMBI_DENSE_INPUTS ? &anchored_dense : &anchored;
    return kernel->fused.loop.whole_rows ? &over_rows : &one_pass;
}
