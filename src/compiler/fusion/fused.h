/* The fused node: a body of nodes that runs as one generated loop.
 *
 * If the body starts with a kernel that takes an epilogue, its anchor, the node's first inputs are
 * that kernel's. It writes into one of the node's outputs, and the loop works on each block there
 * as soon as it is final. */
#pragma once

#include "compiler/cache/library.h"
#include "compiler/fusion/codegen.h"

typedef struct {
    ambi_object object;
    ambi_fused_loop fused; /* its body is owned by the node's attributes */
    ambi_library *library;
    int anchor_output; /* where the anchor writes */
    bool anchor_kept;  /* that output is the anchor's own value, which the loop leaves alone */
} ambi_fused_kernel;

typedef struct {
    ambi_program *body;
    ambi_fused_kernel *kernel;
} ambi_fused_attributes;

/* A kernel for `body`, with its operands chosen and no code yet. It belongs to the scope. `anchor`
 * is a node of the body, or NULL. Some output must have the anchor's dtype. */
ambi_fused_kernel *ambi_fused_kernel_new(const ambi_program *body, const ambi_array *shape,
                                         const ambi_node *anchor, bool reduces);

const ambi_primitive *ambi_fused_primitive(const ambi_fused_kernel *kernel);
