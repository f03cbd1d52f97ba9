/* Copies that a trace has made for symbolic sizes, where some sizes would give a view. */
#include "dispatch/trace.h"
#include "dispatch/view.h"
#include "tensor/shape.h"
#include "tensor/symbols.h"

void ambi_trace_assume_layout(ambi_tensor *x) {
    const ambi_tensor *base = ambi_base_of(x);
    if (base->slot && base->slot->port >= 0)
        ambi_context.trace->program->ports.at[base->slot->port].assumed.copied = true;
}

void ambi_trace_copied_view(ambi_tensor *source, ambi_tensor *copy) {
    ambi_trace_assume_layout(source);
    bool is_open = false;
    for (int axis = 0; axis < ambi_ndim(source); axis++)
        is_open |= ambi_dim_is_symbol(source->array.shape[axis]) ||
                   ambi_dim_is_symbol(source->array.strides[axis]);
    ambi_doubt doubt = {source, copy, ambi_base_of(source)->generation};
    if (is_open && AMBI_PUSH(ambi_context.trace->doubts, doubt)) {
        ambi_retain(source);
        ambi_retain(copy);
    }
}

/* Conditions. A lack is a size that is positive only where the copy is needed. */

static ambi_dim distance(ambi_dim a, ambi_dim b) {
    return ambi_dim_max(ambi_dim_subtract(a, b), ambi_dim_subtract(b, a));
}

/* Some axis that has a second element is not where a dense tensor has it. */
static ambi_dim lack_of_density(const ambi_array *x) {
    ambi_dim lack = 0, inner = 1;
    for (int axis = x->ndim - 1; axis >= 0; axis--) {
        lack = ambi_dim_max(lack, ambi_dim_min(ambi_dim_subtract(x->shape[axis], 1),
                                               distance(x->strides[axis], inner)));
        inner = ambi_dim_multiply(inner, x->shape[axis]);
    }
    return lack;
}

/* Two neighbouring axes do not step through memory as one, and no new axis ends between them. */
static ambi_dim lack_of_view(const ambi_array *x, const ambi_array *reshaped) {
    ambi_dim lack = 0;
    for (int axis = x->ndim - 1, inner = -1; axis >= 0; axis--) {
        if (x->shape[axis] == 1)
            continue;
        if (inner >= 0) {
            ambi_dim count = ambi_dim_product(x->shape + inner, x->ndim - inner);
            ambi_dim here = ambi_dim_min(
                ambi_dim_subtract(ambi_dim_min(x->shape[axis], x->shape[inner]), 1),
                distance(x->strides[axis], ambi_dim_multiply(x->shape[inner], x->strides[inner])));
            for (int first = 1; first < reshaped->ndim; first++)
                here =
                    ambi_dim_min(here, distance(count, ambi_dim_product(reshaped->shape + first,
                                                                        reshaped->ndim - first)));
            lack = ambi_dim_max(lack, here);
        }
        inner = axis;
    }
    return lack;
}

/* Nothing tells an empty copy from a view, but a write that the view would refuse. */
static ambi_condition is_truly_a_copy(const ambi_doubt *doubt) {
    const ambi_array *source = &doubt->source->array, *copy = &doubt->copy->array;
    ambi_dim lack =
        ambi_same_shape(source, copy) ? lack_of_density(source) : lack_of_view(source, copy);
    ambi_dim count = ambi_dim_product(source->shape, source->ndim);
    lack = doubt->source->read_only && doubt->copy->generation
               ? ambi_dim_min(lack, count)
               : ambi_dim_max(lack, ambi_dim_subtract(1, count));
    return (ambi_condition){
        1, lack, .status = AMBI_CONVERSION_ERROR,
        .message = "at these sizes a reshape or a ravel would be a view, which a write would show, "
                   "but the program makes a copy; call copy() on it"};
}

void ambi_trace_prefer_copy(const ambi_doubt *doubt) {
    ambi_condition condition = is_truly_a_copy(doubt);
    condition.advisory = true;
    if (ambi_dim_is_symbol(condition.b) && !ambi_dim_is_from_data(condition.b) &&
        !ambi_dim_holds(condition))
        ambi_symbol_guard(condition);
}

void ambi_trace_heed_doubts(int first) {
    const ambi_trace *trace = ambi_context.trace;
    for (int i = first; i < trace->doubts.count && ambi_ok(); i++) {
        const ambi_doubt *doubt = &trace->doubts.at[i];
        if (!doubt->copy->generation &&
            ambi_base_of(doubt->source)->generation == doubt->generation)
            continue;
        ambi_condition condition = is_truly_a_copy(doubt);
        if (!ambi_dim_require(condition))
            ambi_condition_fail(condition);
    }
}

void ambi_trace_settle_doubts(int first) {
    ambi_trace *trace = ambi_context.trace;
    ambi_trace_heed_doubts(first);
    while (trace->doubts.count > first) {
        ambi_doubt doubt = trace->doubts.at[--trace->doubts.count];
        ambi_release(doubt.source);
        ambi_release(doubt.copy);
    }
}
