#include "kernels/sort/keys.h"

#include "base/threads.h"
#include "kernels/workspace.h"

enum { GRAIN = 2048 };  /* elements in whole lines that are worth a thread */
enum { INPUT, OUTPUT }; /* the walkers */

static int fraction_bits(ambi_dtype real) {
    return real == AMBI_FLOAT64 ? 52 : real == AMBI_FLOAT32 ? 23 : real == AMBI_FLOAT16 ? 10 : 7;
}

ambi_key_format ambi_key_format_of(ambi_dtype dtype, bool descending, bool wide) {
    static const ambi_dtype of_size[] = {
        [1] = AMBI_INT8, [2] = AMBI_INT16, [4] = AMBI_INT32, [8] = AMBI_INT64};
    const ambi_key_kernels *kernels = AMBI_ISA_PICK(ambi_key_sorters);
    int64_t size = ambi_dtypes[dtype].size, highest = INT64_MAX >> (64 - 8 * size);
    wide = wide || size == 8;
    ambi_key_format format = {
        .bits = dtype == AMBI_BOOL ? AMBI_BOOL : of_size[size],
        .key = wide ? AMBI_INT64 : AMBI_INT32,
        .code.flip = (ambi_is_kind(dtype, AMBI_UNSIGNED) ? ~highest : 0) ^ (descending ? -1 : 0),
        .loops = wide ? kernels->wide : kernels->narrow,
    };
    if (ambi_is_kind(dtype, AMBI_REAL)) {
        int64_t unit = INT64_C(1) << fraction_bits(dtype);
        format.code.magnitude = highest;
        format.code.infinity = highest & -unit;
        format.code.nan = format.code.infinity + unit / 2;
    }
    return format;
}

bool ambi_load_keys(const ambi_key_format *format, void *keys, ambi_lines from, int64_t count,
                    int64_t length) {
    int64_t size = format->loops->size;
    if (format->bits != format->key || from.stride != size ||
        (count > 1 && from.step != length * size)) {
        ambi_convert_patch((ambi_patch){keys, format->key, length * size, size},
                           (ambi_patch){from.data, format->bits, from.step, from.stride}, count,
                           length);
        from.data = keys;
    }
    return format->loops->encode(keys, from.data, count * length, &format->code);
}

typedef struct {
    ambi_line_sorter sort;
    const void *context;
    ambi_lines from, to;
    ambi_walk lines;
    int64_t batch, scratch_bytes;
} plan;

static void sort_some_lines(void *context, int64_t begin, int64_t end) {
    const plan *p = context;
    void *scratch = ambi_workspace_take(p->scratch_bytes);
    while (begin < end && scratch) {
        ambi_stretch lines = ambi_walk_at(&p->lines, begin, ambi_min64(end - begin, p->batch));
        ambi_lines from = p->from, to = p->to;
        from.data += lines.offsets[INPUT];
        to.data += lines.offsets[OUTPUT];
        p->sort(p->context, from, to, lines.length, scratch);
        begin += lines.length;
    }
    ambi_workspace_return(scratch, p->scratch_bytes);
}

void ambi_sort_lines(const ambi_array *x, int axis, const ambi_array *out, int64_t scratch_bytes,
                     ambi_line_sorter sort, const void *context) {
    int64_t length = x->shape[axis];
    plan p = {sort, context, .batch = ambi_max64(AMBI_KEY_BATCH / length, 1),
              .scratch_bytes = scratch_bytes};
    ambi_walk_start(&p.lines);
    for (int other = 0; other < x->ndim; other++)
        if (other != axis)
            ambi_walk_add(&p.lines,
                          (ambi_axis){x->shape[other],
                                      {ambi_byte_stride(x, other), ambi_byte_stride(out, other)}});
    p.from = (ambi_lines){x->data, ambi_byte_stride(x, axis), p.lines.inner.strides[INPUT]};
    p.to = (ambi_lines){out->data, ambi_byte_stride(out, axis), p.lines.inner.strides[OUTPUT]};
    int threads = ambi_get_num_threads();
    if (ambi_parts(length, AMBI_KEY_GRAIN) == threads && p.lines.count < 4L * threads)
        sort_some_lines(&p, 0, p.lines.count);
    else
        ambi_parallel_for(p.lines.count, ambi_ceil_div(GRAIN, length), sort_some_lines, &p);
}
