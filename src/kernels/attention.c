#include "kernels/attention.h"

#include <string.h>

#include "base/memory.h"
#include "base/tasks.h"

enum { GRAIN = 1 << 17 }; /* multiplications that are worth a thread */

typedef struct {
    const ambi_attention *attention;
    const ambi_attention_kernels *kernels;
    bool backward;
    int64_t heads, queries, blocks; /* of queries in a head */
    int64_t size;                   /* of an element */
    ambi_query_block common;
} plan;

static void select_head(const plan *p, int64_t head, ambi_query_block *block) {
    for (int role = 0; role < AMBI_ATTENTION_ROLES; role++) {
        const ambi_array *array = p->attention->arrays[role];
        if (!array || !array->data)
            continue;
        int64_t offset = 0;
        for (int64_t axis = array->ndim - 3, rest = head; rest; rest /= array->shape[axis--])
            offset += rest % array->shape[axis] * array->strides[axis];
        block->matrices[role].data = (char *)array->data + offset * p->size;
        block->matrices[role].row_stride = array->strides[array->ndim - 2];
        block->matrices[role].column_stride = array->strides[array->ndim - 1];
    }
}

static void clear(const plan *p, const ambi_query_block *block, int role, int64_t columns) {
    if (block->keys > 0 && columns > 0)
        memset(block->matrices[role].data, 0, (size_t)(block->keys * columns * p->size));
}

static void run_block(const plan *p, ambi_query_block *block, int64_t index) {
    block->first = index * AMBI_QUERY_BLOCK;
    block->count = ambi_min64(AMBI_QUERY_BLOCK, p->queries - block->first);
    (p->backward ? p->kernels->backward : p->kernels->forward)(block);
}

/* A task is a block of queries. Going backward it is a whole head, whose blocks add to one sum. */
static void work(void *context, ambi_tasks *tasks) {
    const plan *p = context;
    ambi_query_block block = p->common;
    int64_t bytes =
        (3 * AMBI_SCORE_TILE + AMBI_QUERY_BLOCK * (block.width + block.value_width)) * p->size;
    block.scratch = ambi_buffer_new(bytes);
    for (int64_t task; block.scratch && ambi_next_task(tasks, &task);) {
        select_head(p, p->backward ? task : task / p->blocks, &block);
        if (!p->backward) {
            run_block(p, &block, task % p->blocks);
            continue;
        }
        clear(p, &block, AMBI_ATTENTION_KEY_GRAD, block.width);
        clear(p, &block, AMBI_ATTENTION_VALUE_GRAD, block.value_width);
        for (int64_t index = 0; index < p->blocks; index++)
            run_block(p, &block, index);
    }
    ambi_buffer_free(block.scratch, bytes);
}

static void run(const ambi_attention *attention, bool backward) {
    const ambi_attention_kernel_sets *sets = AMBI_ISA_PICK(ambi_attenders);
    const ambi_array *query = attention->arrays[AMBI_ATTENTION_QUERY];
    const ambi_array *value = attention->arrays[AMBI_ATTENTION_VALUE];
    int rows = query->ndim - 2;
    plan p = {.attention = attention,
              .kernels = query->dtype == AMBI_FLOAT32 ? &sets->f32 : &sets->f64,
              .backward = backward,
              .heads = ambi_array_count(&(ambi_array){.ndim = rows, .shape = query->shape}),
              .queries = query->shape[rows],
              .blocks = ambi_ceil_div(query->shape[rows], AMBI_QUERY_BLOCK),
              .size = ambi_dtypes[query->dtype].size,
              .common = {.keys = value->shape[rows],
                         .width = query->shape[rows + 1],
                         .value_width = value->shape[rows + 1],
                         .scoring = attention->scoring}};
    /* A few queries cost what a vector of them does. */
    double cost = (double)p.heads * (double)ambi_max64(p.queries, 8) * (double)p.common.keys *
                  (double)(p.common.width + p.common.value_width);
    int64_t tasks = backward ? p.heads : p.heads * p.blocks;
    int parts = ambi_parts(cost < INT32_MAX ? (int64_t)cost : INT32_MAX, GRAIN);
    ambi_parallel_tasks(parts, tasks, work, &p);
}

void ambi_attention_forward(const ambi_attention *attention) {
    run(attention, false);
}

void ambi_attention_backward(const ambi_attention *attention) {
    run(attention, true);
}
