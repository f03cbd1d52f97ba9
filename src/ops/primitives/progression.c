/* This is a primitive because a composite would hold every value in 64 bits, several times over,
 * before it narrowed any. */
#include "ops/primitives/progression.h"

#include "base/memory.h"
#include "base/threads.h"
#include "kernels/convert.h"
#include "ops/ops.h"
#include "ops/primitives/catalog.h"

enum { TILE = 1024, GRAIN = 1 << 15 };

typedef struct {
    ambi_dim count;
    int64_t dtype;
} progression_attributes;

static void infer_progression(const ambi_launch *call, ambi_type *type) {
    const progression_attributes *wanted = call->attributes;
    *type = (ambi_type){ambi_dtype_or("progression", (ambi_dtype)wanted->dtype, call->in->dtype),
                        AMBI_DIMS(wanted->count)};
    ambi_check_shape("progression", &type->shape);
    ambi_require_same_dtype("progression", call->in, 2);
    if (call->in[0].ndim || call->in[1].ndim || ambi_dtype_size(call->in->dtype) != 8 ||
        !ambi_is_kind(call->in->dtype, AMBI_INTEGER | AMBI_REAL))
        ambi_fail(AMBI_TYPE_ERROR, "progression: needs two real scalars of 64 bits");
}

static void count_reals(double *restrict tile, double start, double step, int64_t first,
                        int count) {
    double exact = (double)first; /* no tensor in memory has 2^53 elements */
    for (int i = 0; i < count; i++)
        tile[i] = (exact + i) * step + start;
}

static void count_integers(uint64_t *restrict tile, uint64_t start, uint64_t step, int64_t first,
                           int count) {
    uint64_t value = start + (uint64_t)first * step;
    for (int i = 0; i < count; i++) {
        tile[i] = value;
        value += step;
    }
}

static void fill_range(void *context, int64_t begin, int64_t end) {
    const ambi_launch *call = context;
    const void *start = call->in[0].data, *step = call->in[1].data;
    const ambi_array *out = call->out;
    union {
        double reals[TILE];
        uint64_t integers[TILE];
    } tile;
    for (int64_t first = begin; first < end; first += TILE) {
        int count = (int)ambi_min64(end - first, TILE);
        if (call->in->dtype == AMBI_FLOAT64)
            count_reals(tile.reals, *(const double *)start, *(const double *)step, first, count);
        else
            count_integers(tile.integers, *(const uint64_t *)start, *(const uint64_t *)step, first,
                           count);
        ambi_convert((char *)out->data + first * ambi_dtype_size(out->dtype), out->dtype, &tile,
                     call->in->dtype, count);
    }
}

static void run_progression(const ambi_launch *call) {
    ambi_parallel_for(call->out->shape[0], GRAIN, fill_range, (void *)call);
}

static void progression_gradient(const ambi_pullback *back, ambi_tensor **gradients) {
    ambi_tensor *head = back->heads[0];
    if (back->needed[0])
        gradients[0] = head; /* the engine sums it */
    if (back->needed[1])
        gradients[1] = ambi_multiply(head, ambi_progression(ambi_scalar(0), ambi_scalar(1),
                                                            ambi_axis_size(head, 0), AMBI_FLOAT64));
}

const ambi_primitive ambi_progression_primitive = {
    .name = "progression",
    .fields = (const ambi_field[]){AMBI_SIZE_FIELD("count"), {"dtype", AMBI_FIELD_DTYPE}, {0}},
    .inputs = 2,
    .outputs = 1,
    .infer = infer_progression,
    .kernel = {[AMBI_CPU] = run_progression},
    .gradient = progression_gradient,
};

ambi_tensor *ambi_progression(ambi_tensor *start, ambi_tensor *step, ambi_dim count,
                              ambi_dtype dtype) {
    return ambi_apply(&ambi_progression_primitive, &(progression_attributes){count, dtype},
                      AMBI_TENSORS(start, step));
}
