#include "plan.h"

#include <stdlib.h>
#include <sys/mman.h>

/* The most that one step, or one input or output, adds. */
enum { OPERATIONS_EACH = 8, BUFFERS_EACH = 16, LAYOUTS_EACH = 32 };
enum { ALIGNMENT = 64, HUGE_PAGE = 1 << 21 };

bool plan_check(plan *p, dnnl_status_t status) {
    if (p->status == dnnl_success)
        p->status = status;
    return p->status == dnnl_success;
}

void plan_open(plan *p, int steps, int values) {
    size_t count = (size_t)steps + (size_t)values;
    *p = (plan){.is_new = true,
                .buffers = calloc(count * BUFFERS_EACH, sizeof(buffer)),
                .operations = calloc(count * OPERATIONS_EACH, sizeof(operation)),
                .layouts = calloc(count * LAYOUTS_EACH, sizeof(dnnl_memory_desc_t))};
    if (plan_check(p,
                   p->buffers && p->operations && p->layouts ? dnnl_success : dnnl_out_of_memory) &&
        plan_check(p, dnnl_engine_create(&p->engine, dnnl_cpu, 0)))
        plan_check(p, dnnl_stream_create(&p->stream, p->engine, dnnl_stream_default_flags));
}

void plan_free(plan *p) {
    for (int n = 0; n < p->operation_count; n++) {
        for (int i = 0; i < p->operations[n].count; i++)
            dnnl_memory_destroy(p->operations[n].arguments[i].memory);
        dnnl_primitive_destroy(p->operations[n].primitive);
    }
    for (int i = 0; i < p->layout_count; i++)
        dnnl_memory_desc_destroy(p->layouts[i]);
    dnnl_stream_destroy(p->stream);
    dnnl_engine_destroy(p->engine);
    free(p->buffers);
    free(p->operations);
    free(p->layouts);
    free(p->memory);
    *p = (plan){0};
}

/* Layouts and buffers */

static const_dnnl_memory_desc_t keep_layout(plan *p, dnnl_status_t status) {
    return plan_check(p, status) ? p->layouts[p->layout_count++] : NULL;
}

const_dnnl_memory_desc_t plan_layout(plan *p, int ndim, const dnnl_dim_t *shape,
                                     const dnnl_dim_t *strides) {
    if (p->status != dnnl_success)
        return NULL;
    dnnl_memory_desc_t *made = &p->layouts[p->layout_count];
    return keep_layout(
        p, strides ? dnnl_memory_desc_create_with_strides(made, ndim, shape, dnnl_f32, strides)
                   : dnnl_memory_desc_create_with_tag(made, ndim, shape, dnnl_f32,
                                                      dnnl_format_tag_any));
}

const_dnnl_memory_desc_t plan_chosen_layout(plan *p, const_dnnl_primitive_desc_t primitive,
                                            int argument) {
    if (p->status != dnnl_success)
        return NULL;
    const_dnnl_memory_desc_t chosen =
        dnnl_primitive_desc_query_md(primitive, dnnl_query_exec_arg_md, argument);
    return keep_layout(p, dnnl_memory_desc_clone(&p->layouts[p->layout_count], chosen));
}

operand plan_operand(plan *p, int value, const_dnnl_memory_desc_t layout) {
    if (p->status != dnnl_success)
        return (operand){NONE};
    size_t bytes = value == NONE ? dnnl_memory_desc_get_size(layout) : 0;
    p->buffers[p->buffer_count] = (buffer){
        value, .first_use = NONE, .bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT};
    return (operand){p->buffer_count++, layout};
}

/* Operations */

dnnl_primitive_attr_t plan_attributes(plan *p) {
    dnnl_primitive_attr_t attributes = NULL;
    if (plan_check(p, dnnl_primitive_attr_create(&attributes)))
        plan_check(p,
                   dnnl_primitive_attr_set_scratchpad_mode(attributes, dnnl_scratchpad_mode_user));
    return attributes;
}

static void add_argument(plan *p, operation *o, int role, operand x) {
    dnnl_exec_arg_t *argument = &o->arguments[o->count];
    if (p->status != dnnl_success ||
        !plan_check(p,
                    dnnl_memory_create(&argument->memory, x.layout, p->engine, DNNL_MEMORY_NONE)))
        return;
    argument->arg = role;
    o->buffers[o->count++] = x.buffer;
    buffer *b = &p->buffers[x.buffer];
    b->last_use = (int)(o - p->operations);
    b->first_use = b->first_use == NONE ? b->last_use : b->first_use;
}

void plan_add(plan *p, dnnl_primitive_desc_t primitive, const int *roles, const operand *operands,
              int count) {
    operation *o = &p->operations[p->operation_count];
    if (p->status == dnnl_success &&
        plan_check(p, dnnl_primitive_create(&o->primitive, primitive))) {
        p->operation_count++;
        o->weight = NONE;
        for (int i = 0; i < count; i++)
            add_argument(p, o, roles[i], operands[i]);
        const_dnnl_memory_desc_t scratch = plan_chosen_layout(p, primitive, DNNL_ARG_SCRATCHPAD);
        if (scratch && dnnl_memory_desc_get_size(scratch))
            add_argument(p, o, DNNL_ARG_SCRATCHPAD, plan_operand(p, NONE, scratch));
    }
    dnnl_primitive_desc_destroy(primitive);
}

void plan_reorder(plan *p, operand from, operand to, int weight) {
    dnnl_primitive_attr_t attributes = plan_attributes(p);
    dnnl_primitive_desc_t reorder = NULL;
    if (p->status == dnnl_success)
        plan_check(p, dnnl_reorder_primitive_desc_create(&reorder, from.layout, p->engine,
                                                         to.layout, p->engine, attributes));
    dnnl_primitive_attr_destroy(attributes);
    plan_add(p, reorder, (int[]){DNNL_ARG_FROM, DNNL_ARG_TO}, (operand[]){from, to}, 2);
    if (p->status == dnnl_success) {
        p->operations[p->operation_count - 1].weight = weight;
        p->buffers[to.buffer].lasts = weight != NONE;
    }
}

/* Memory. Buffers whose uses do not meet take turns in one slot. */

typedef struct {
    size_t bytes, offset;
    int busy_until;
} slot;

static int choose_slot(const buffer *b, const slot *slots, int count) {
    int best = count;
    for (int i = 0; i < count && !b->lasts; i++) {
        if (slots[i].busy_until >= b->first_use)
            continue;
        /* The smallest that fits, or else the largest. */
        if (best == count ||
            (slots[best].bytes < b->bytes
                 ? slots[i].bytes > slots[best].bytes
                 : slots[i].bytes >= b->bytes && slots[i].bytes < slots[best].bytes))
            best = i;
    }
    return best;
}

static size_t assign_slots(const plan *p, slot *slots, int *slot_of) {
    int count = 0;
    for (int i = 0; i < p->buffer_count; i++) {
        const buffer *b = &p->buffers[i];
        if (b->value != NONE)
            continue;
        slot *s = &slots[slot_of[i] = choose_slot(b, slots, count)];
        count += slot_of[i] == count;
        s->bytes = b->bytes > s->bytes ? b->bytes : s->bytes;
        s->busy_until = b->lasts ? p->operation_count : b->last_use;
    }
    size_t total = 0;
    for (int i = 0; i < count; total += slots[i++].bytes)
        slots[i].offset = total;
    return total;
}

static void *allocate(size_t bytes) {
    size_t unit = bytes < HUGE_PAGE ? ALIGNMENT : HUGE_PAGE, rounded = (bytes / unit + 1) * unit;
    void *memory = aligned_alloc(unit, rounded);
    if (memory && unit == HUGE_PAGE)
        madvise(memory, rounded, MADV_HUGEPAGE);
    return memory;
}

void plan_finish(plan *p) {
    slot *slots = calloc((size_t)p->buffer_count + 1, sizeof *slots);
    int *slot_of = calloc((size_t)p->buffer_count + 1, sizeof *slot_of);
    if (slots && slot_of && p->status == dnnl_success)
        p->memory = allocate(assign_slots(p, slots, slot_of));
    plan_check(p, p->memory ? dnnl_success : dnnl_out_of_memory);
    for (int i = 0; slots && slot_of && p->memory && i < p->buffer_count; i++)
        p->buffers[i].data = (char *)p->memory + slots[slot_of[i]].offset;
    free(slots);
    free(slot_of);
}

/* Running */

static dnnl_status_t run_operation(const plan *p, const operation *o, const ambi_graph *graph) {
    dnnl_status_t status = dnnl_success;
    for (int i = 0; i < o->count && status == dnnl_success; i++) {
        const buffer *b = &p->buffers[o->buffers[i]];
        status = dnnl_memory_set_data_handle(
            o->arguments[i].memory, b->value == NONE ? b->data : graph->values[b->value].data);
    }
    return status == dnnl_success
               ? dnnl_primitive_execute(o->primitive, p->stream, o->count, o->arguments)
               : status;
}

dnnl_status_t plan_run(plan *p, const ambi_graph *graph) {
    dnnl_status_t status = dnnl_success;
    for (int n = 0; n < p->operation_count && status == dnnl_success; n++) {
        const operation *o = &p->operations[n];
        if (o->weight == NONE || p->is_new || graph->values[o->weight].changed)
            status = run_operation(p, o, graph);
    }
    p->is_new = false;
    return status == dnnl_success ? dnnl_stream_wait(p->stream) : status;
}
