#include "kernels/random.h"

#include <string.h>

#include "base/error.h"
#include "base/threads.h"
#include "kernels/convert.h"
#include "kernels/walk.h"

enum {
    TILE = 1024, /* elements; a power of two, so that no tile crosses a multiple of 2^32 blocks */
    GRAIN = 8,   /* tiles that are worth a thread */
};

typedef struct {
    ambi_key key;
    ambi_distribution distribution;
    double probability;
    const ambi_array *out;
    int64_t count;
} draw;

static int significant_bits(ambi_dtype dtype) {
    return dtype == AMBI_FLOAT32 ? 24 : dtype == AMBI_FLOAT16 ? 11 : 8;
}

static void sample_tile(const draw *d, int64_t first, int64_t count) {
    const ambi_random_kernels *kernels = AMBI_ISA_PICK(ambi_samplers);
    ambi_dtype dtype = d->out->dtype;
    int64_t size = ambi_dtypes[dtype].size, words_each = size == 8 ? 2 : 1;
    void *to = (char *)d->out->data + first * size;
    /* Whole vectors of values are made, so that none comes from a scalar remainder loop. */
    int64_t padded = ambi_round_up(count, 64);
    _Alignas(AMBI_ALIGNMENT) u32 words[2 * TILE];
    _Alignas(AMBI_ALIGNMENT) union {
        f32 narrow[TILE];
        f64 wide[TILE];
    } values;
    kernels->philox(words, d->key, (u64)(first / 4 * words_each), padded / 4 * words_each);
    if (d->distribution == AMBI_SAMPLE_BITS) {
        memcpy(to, words, (size_t)(count * size));
    } else if (d->distribution == AMBI_SAMPLE_BERNOULLI) {
        kernels->bernoulli(to, words, count, d->probability);
    } else {
        if (d->distribution == AMBI_SAMPLE_UNIFORM && size == 8)
            kernels->uniform_f64(values.wide, words, padded);
        else if (d->distribution == AMBI_SAMPLE_UNIFORM)
            kernels->uniform_f32(values.narrow, words, padded, significant_bits(dtype));
        else if (size == 8)
            kernels->normal_f64(values.wide, words, ambi_round_up(count, 2));
        else
            kernels->normal_f32(values.narrow, words, padded);
        ambi_convert(to, dtype, &values, ambi_dtypes[dtype].lane, count);
    }
}

static void sample_tiles(void *context, int64_t begin, int64_t end) {
    const draw *d = context;
    for (int64_t tile = begin; tile < end; tile++)
        sample_tile(d, tile * TILE, ambi_min64(TILE, d->count - tile * TILE));
}

void ambi_sample(ambi_key key, ambi_distribution distribution, double probability,
                 const ambi_array *out) {
    draw d = {key, distribution, probability, out, ambi_array_count(out)};
    ambi_parallel_for(ambi_ceil_div(d.count, TILE), GRAIN, sample_tiles, &d);
}

enum { LOW, HIGH, BOUNDS }; /* the walkers */

/* Wide enough for a bound of either signedness. */
typedef __int128_t wide;

typedef struct {
    const ambi_array *bounds[BOUNDS];
    ambi_walk walk;
    ambi_dtype dtype;
    wide lowest, beyond; /* what `dtype` holds */
    u64 *values;
} ranges;

static wide widen(const ranges *r, int bound, u64 bits) {
    return r->bounds[bound]->dtype == AMBI_UINT64 ? (wide)bits : (wide)(i64)bits;
}

static void report_range(const ranges *r, wide low, wide high) {
    ambi_fail(AMBI_VALUE_ERROR, "randint: the range from %s%llu up to %s%llu %s%s",
              low < 0 ? "-" : "", (unsigned long long)(low < 0 ? -low : low), high < 0 ? "-" : "",
              (unsigned long long)(high < 0 ? -high : high),
              low >= high ? "is empty" : "does not fit ",
              low >= high ? "" : ambi_dtypes[r->dtype].name);
}

/* The high half of bits * width is uniform to within width / 2^64. */
static void scale_bits(void *context, int64_t begin, int64_t end) {
    const ranges *r = context;
    while (begin < end) {
        ambi_stretch stretch = ambi_walk_at(&r->walk, begin, ambi_min64(end - begin, TILE));
        u64 tiles[BOUNDS][TILE];
        for (int b = 0; b < BOUNDS; b++) {
            ambi_patch from = {(char *)r->bounds[b]->data + stretch.offsets[b], r->bounds[b]->dtype,
                               0, r->walk.inner.strides[b]};
            ambi_convert_patch((ambi_patch){(char *)tiles[b], AMBI_INT64, 0, sizeof(u64)}, from, 1,
                               stretch.length);
        }
        for (int64_t i = 0; i < stretch.length; i++, begin++) {
            wide low = widen(r, LOW, tiles[LOW][i]), high = widen(r, HIGH, tiles[HIGH][i]);
            if (low >= high || low < r->lowest || high > r->beyond) {
                report_range(r, low, high);
                return;
            }
            __uint128_t product = (__uint128_t)r->values[begin] * (u64)(high - low);
            r->values[begin] = (u64)low + (u64)(product >> 64);
        }
    }
}

void ambi_sample_integers(ambi_key key, const ambi_array *low, const ambi_array *high,
                          ambi_dtype dtype, const ambi_array *out) {
    bool is_signed = ambi_is_kind(dtype, AMBI_SIGNED);
    wide beyond = (wide)1 << (dtype == AMBI_BOOL ? 1 : 8 * ambi_dtypes[dtype].size - is_signed);
    ranges r = {.bounds = {low, high},
                .dtype = dtype,
                .lowest = is_signed ? -beyond : 0,
                .beyond = beyond,
                .values = out->data};
    ambi_walk_start(&r.walk);
    for (int axis = 0; axis < out->ndim; axis++)
        ambi_walk_add(&r.walk, (ambi_axis){out->shape[axis],
                                           {ambi_broadcast_stride(low, axis, out->ndim),
                                            ambi_broadcast_stride(high, axis, out->ndim)}});
    ambi_sample(key, AMBI_SAMPLE_BITS, 0, out);
    ambi_parallel_for(r.walk.count, (int64_t)GRAIN * TILE, scale_bits, &r);
}
