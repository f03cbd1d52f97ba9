/* A subgraph with known sizes, as a list of oneDNN primitives and the buffers between them.
 *
 * A value stays in the layout that its primitive chose, and is reordered only for a reader that
 * wants another. Errors are sticky: once `status` is set, nothing more is added. */
#pragma once

#include "steps.h"

enum { MOST_ARGUMENTS = 5 };

/* Memory: that of an input or an output of the graph, or the plan's own. */
typedef struct {
    int value;  /* NONE for its own */
    bool lasts; /* it holds reordered weights from run to run */
    int first_use, last_use;
    size_t bytes;
    void *data;
} buffer;

typedef struct {
    int buffer;
    const_dnnl_memory_desc_t layout;
} operand;

typedef struct {
    dnnl_primitive_t primitive;
    int weight; /* if not NONE, it runs only when this input has changed */
    int count;
    dnnl_exec_arg_t arguments[MOST_ARGUMENTS];
    int buffers[MOST_ARGUMENTS];
} operation;

typedef struct {
    dnnl_status_t status;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    bool is_new;
    buffer *buffers;
    operation *operations;
    dnnl_memory_desc_t *layouts;
    int buffer_count, operation_count, layout_count;
    void *memory;
} plan;

/* Building (plan.c). `plan_open` makes room for so many steps and values. */

void plan_open(plan *p, int steps, int values);
bool plan_check(plan *p, dnnl_status_t status);

/* Float32 with these strides, or for NULL in the layout that a primitive likes. The plan owns it.
 */
const_dnnl_memory_desc_t plan_layout(plan *p, int ndim, const dnnl_dim_t *shape,
                                     const dnnl_dim_t *strides);
const_dnnl_memory_desc_t plan_chosen_layout(plan *p, const_dnnl_primitive_desc_t primitive,
                                            int argument);

/* A new buffer: the graph's `value`, or for NONE one of the plan's own. */
operand plan_operand(plan *p, int value, const_dnnl_memory_desc_t layout);

/* Adds a primitive, with `roles` as DNNL_ARG_SRC and its kin, and destroys its description. */
void plan_add(plan *p, dnnl_primitive_desc_t primitive, const int *roles, const operand *operands,
              int count);

/* Adds a copy from one layout to another. See `operation` for `weight`. */
void plan_reorder(plan *p, operand from, operand to, int weight);

/* Attributes with a scratchpad that the plan provides, as the library's is tied to one thread. */
dnnl_primitive_attr_t plan_attributes(plan *p);

/* Gives the buffers their memory. */
void plan_finish(plan *p);

/* Lowering (lower.c): opens and finishes a plan for the steps of `find_steps`. */
void plan_lower(plan *p, const ambi_graph *graph, const step *steps);

dnnl_status_t plan_run(plan *p, const ambi_graph *graph);

/* Leaves it zeroed. */
void plan_free(plan *p);
