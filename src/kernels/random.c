#include "kernels/random.h"

#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/threads.h"
#include "kernels/convert.h"
#include "kernels/loop.h"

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

enum { BITS, LOW, HIGH, LOWEST, HIGHEST, RESULT, OPERANDS };

/* The high half of bits * range is uniform to within range / 2^64. */
static void scale_bits(char *const *data, const int64_t *row_strides, int64_t rows, int64_t columns,
                       void *scratch) {
    (void)scratch;
    for (int64_t row = 0; row < rows && ambi_ok(); row++) {
        i64 *at[OPERANDS];
        for (int operand = 0; operand < OPERANDS; operand++)
            at[operand] = (i64 *)(data[operand] + row * row_strides[operand]);
        for (int64_t i = 0; i < columns; i++) {
            i64 low = at[LOW][i], high = at[HIGH][i];
            if (low >= high || low < at[LOWEST][i] || high - 1 > at[HIGHEST][i]) {
                ambi_fail(AMBI_VALUE_ERROR, "randint: the range from %lld up to %lld %s",
                          (long long)low, (long long)high,
                          low >= high ? "is empty" : "does not fit the dtype");
                return;
            }
            __uint128_t product = (__uint128_t)(u64)at[BITS][i] * ((u64)high - (u64)low);
            at[RESULT][i] = (i64)((u64)low + (u64)(product >> 64));
        }
    }
}

void ambi_sample_integers(ambi_key key, const ambi_array *low, const ambi_array *high,
                          ambi_dtype dtype, const ambi_array *out) {
    static const ambi_dtype dtypes[OPERANDS] = {AMBI_INT64, AMBI_INT64, AMBI_INT64,
                                                AMBI_INT64, AMBI_INT64, AMBI_INT64};
    static const ambi_loop loop = {scale_bits, RESULT, 1, dtypes, .cost = 4};
    bool is_signed = ambi_is_kind(dtype, AMBI_SIGNED);
    int64_t bits = dtype == AMBI_BOOL ? 1 : 8 * ambi_dtypes[dtype].size - is_signed;
    i64 highest = INT64_MAX >> (63 - ambi_min64(bits, 63)), lowest = is_signed ? -highest - 1 : 0;
    ambi_sample(key, AMBI_SAMPLE_BITS, 0, out);
    ambi_array inputs[] = {*out, *low, *high, {&lowest, AMBI_INT64}, {&highest, AMBI_INT64}};
    ambi_loop_run(&loop, inputs, out);
}
