#include "compiler/fused.h"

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

static void run_anchor(const void *context, const ambi_epilogue *epilogue) {
    const ambi_launch *call = context;
    const ambi_fused_kernel *kernel = kernel_of(call);
    const ambi_node *anchor = kernel->fused.anchor;
    anchor->primitive->kernel[AMBI_CPU](&(ambi_launch){anchor->primitive, anchor->attributes,
                                                       call->in, &call->out[kernel->anchor_output],
                                                       anchor->in_count, 1, epilogue});
}

static void run_with_anchor(const ambi_launch *call) {
    const ambi_fused_kernel *kernel = kernel_of(call);
    ambi_array operands[AMBI_MAX_OPERANDS];
    int count = 0;
    operands[count++] = call->out[kernel->anchor_output];
    for (int i = kernel->fused.anchor->in_count; i < call->in_count; i++)
        operands[count++] = call->in[i];
    for (int i = 0; i < call->out_count; i++)
        if (!kernel->anchor_kept || i != kernel->anchor_output)
            operands[count++] = call->out[i];
    const ambi_loop *loop = &kernel->fused.loop;
    ambi_loop_run_after(loop, operands, operands + loop->inputs, run_anchor, call);
}

static const ambi_field fields[] = {
    {"body", AMBI_FIELD_PROGRAM}, {"kernel", AMBI_FIELD_OBJECT}, {0}};

#define FUSED(run, flags_)                                                                         \
    {                                                                                              \
        .name = "fused", .fields = fields, .inputs = AMBI_ANY_COUNT, .outputs = AMBI_ANY_COUNT,    \
        .flags = (flags_), .infer = infer_fused, .kernel = {[AMBI_CPU] = (run)},                   \
    }

const ambi_primitive *ambi_fused_primitive(const ambi_fused_kernel *kernel) {
    /* Only a loop of one pass has read an element for the last time when it writes it. */
    static const ambi_primitive one_pass = FUSED(run_loop, AMBI_OVERWRITES_ANY);
    static const ambi_primitive over_rows = FUSED(run_loop, 0);
    static const ambi_primitive anchored = FUSED(run_with_anchor, 0);
    static const ambi_primitive anchored_dense = FUSED(run_with_anchor, AMBI_DENSE_INPUTS);
    const ambi_node *anchor = kernel->fused.anchor;
    if (anchor)
        return anchor->primitive->flags & AMBI_DENSE_INPUTS ? &anchored_dense : &anchored;
    return kernel->fused.loop.whole_rows ? &over_rows : &one_pass;
}
