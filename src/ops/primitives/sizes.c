/* The primitives that turn a size, which may be a symbol, into data. */
#include "base/threads.h"
#include "ir/program.h"
#include "ops/ops.h"
#include "ops/primitives/catalog.h"

typedef struct {
    ambi_dim size;
} size_attributes;

static const ambi_field size_fields[] = {AMBI_SIZE_FIELD("size"), {0}};

static ambi_dim size_of(const ambi_launch *call) {
    return ((const size_attributes *)call->attributes)->size;
}

static void infer_size(const ambi_launch *call, ambi_type *type) {
    (void)call;
    *type = (ambi_type){AMBI_INT64, AMBI_NO_DIMS};
}

static void run_size(const ambi_launch *call) {
    *(int64_t *)call->out->data = size_of(call);
}

const ambi_primitive ambi_size_primitive = {
    .name = "size",
    .fields = size_fields,
    .outputs = 1,
    .infer = infer_size,
    .kernel = {[AMBI_CPU] = run_size},
};

ambi_tensor *ambi_dim_scalar(ambi_dim dim) {
    if (!ambi_dim_is_symbol(dim))
        return ambi_integer(dim);
    /* Arithmetic on a symbol checks that it belongs to the current trace. */
    ambi_tensor *x =
        ambi_apply(&ambi_size_primitive, &(size_attributes){ambi_dim_add(dim, 0)}, NULL, 0);
    if (ambi_ok())
        x->weak = x->read_only = true;
    return x;
}

ambi_dim ambi_symbol_in(const ambi_tensor *x) {
    const ambi_node *node = x->value ? x->value->producer : NULL;
    return node && node->primitive == &ambi_size_primitive
               ? ((size_attributes *)node->attributes)->size
               : 0;
}

static void infer_iota(const ambi_launch *call, ambi_type *type) {
    *type = (ambi_type){AMBI_INT64, AMBI_DIMS(size_of(call))};
    ambi_check_shape("iota", &type->shape);
}

static void count_up(void *data, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; i++)
        ((int64_t *)data)[i] = i;
}

static void run_iota(const ambi_launch *call) {
    ambi_parallel_for(size_of(call), 1 << 14, count_up, call->out->data);
}

const ambi_primitive ambi_iota_primitive = {
    .name = "iota",
    .fields = size_fields,
    .outputs = 1,
    .infer = infer_iota,
    .kernel = {[AMBI_CPU] = run_iota},
};

ambi_tensor *ambi_iota(ambi_dim count) {
    return ambi_apply(&ambi_iota_primitive, &(size_attributes){count}, NULL, 0);
}
