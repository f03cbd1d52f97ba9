/* The shifts at which one vector covers the other are one matrix product, in which the rows of the
 * matrix overlap in memory. Each of the others is a dot product of its own length: padding with
 * zeros instead would turn an infinity into NaN. */
#include "kernels/correlate.h"

#include "base/memory.h"
#include "base/threads.h"
#include "kernels/convert.h"
#include "kernels/gemm.h"
#include "kernels/matmul.h"

enum { MANY_READERS = 32 };

/* Shift s meets longer[s + j] with shorter[j]. */
typedef struct {
    ambi_array longer, shorter;
    const ambi_array *out;
    int64_t first_shift, direction; /* that of out[0], and 1 or -1 from one result to the next */
    int64_t covered, uncovered;     /* the results from the one to before the other are covered */
} sliding;

static char *element(const ambi_array *vector, int64_t index) {
    return (char *)vector->data + index * vector->strides[0] * ambi_dtypes[vector->dtype].size;
}

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return ambi_max64(low, ambi_min64(value, high));
}

/* `count` results from `first` on, in which the same elements of the shorter vector take part. */
static void multiply(const sliding *s, int64_t first, int64_t count) {
    int64_t shift = s->first_shift + first * s->direction;
    int64_t skipped = ambi_max64(-shift, 0), stride = s->longer.strides[0];
    int64_t length = ambi_min64(s->shorter.shape[0], s->longer.shape[0] - shift) - skipped;
    ambi_dtype dtype = s->out->dtype;
    ambi_array windows = {element(&s->longer, shift + skipped), dtype, 2,
                          (int64_t[]){count, length}, (int64_t[]){s->direction * stride, stride}};
    ambi_array column = {element(&s->shorter, skipped), dtype, 2, (int64_t[]){length, 1},
                         (int64_t[]){s->shorter.strides[0], 1}};
    ambi_array results = {element(s->out, first), dtype, 2, (int64_t[]){count, 1},
                          (int64_t[]){1, 1}};
    ambi_multiply_stacks(&results, &windows, false, &column, false, NULL);
}

static void multiply_edges(void *context, int64_t begin, int64_t end) {
    const sliding *s = context;
    for (int64_t edge = begin; edge < end; edge++)
        multiply(s, edge < s->covered ? edge : edge + s->uncovered - s->covered, 1);
}

static void slide(sliding *s) {
    int64_t count = s->out->shape[0], slack = s->longer.shape[0] - s->shorter.shape[0];
    int64_t first = s->direction > 0 ? -s->first_shift : s->first_shift - slack;
    s->covered = clamp(first, 0, count);
    s->uncovered = clamp(first + slack + 1, s->covered, count);
    if (s->covered < s->uncovered)
        multiply(s, s->covered, s->uncovered - s->covered);
    ambi_parallel_for(count - (s->uncovered - s->covered),
                      ambi_ceil_div(AMBI_GEMM_GRAIN, ambi_gemm_work(1, 1, s->shorter.shape[0])),
                      multiply_edges, s);
}

/* Where many results read the vector, it pays to make it dense. Returns the copy, or NULL. */
static void *gather(ambi_array *vector, int64_t readers) {
    static const int64_t unit = 1;
    int64_t size = ambi_dtypes[vector->dtype].size, count = vector->shape[0];
    bool pays = vector->strides[0] != 1 && readers >= MANY_READERS && count > 1;
    void *copy = pays ? ambi_buffer_new(count * size) : NULL;
    if (copy) {
        ambi_convert_patch((ambi_patch){copy, vector->dtype, 0, size},
                           (ambi_patch){vector->data, vector->dtype, 0, vector->strides[0] * size},
                           1, count);
        *vector = (ambi_array){copy, vector->dtype, 1, vector->shape, &unit};
    }
    return copy;
}

void ambi_correlate_vectors(const ambi_array *out, const ambi_array *a, const ambi_array *v,
                            int64_t start) {
    sliding s = a->shape[0] >= v->shape[0] ? (sliding){*a, *v, out, start, 1}
                                           : (sliding){*v, *a, out, -start, -1};
    int64_t size = ambi_dtypes[out->dtype].size, count = out->shape[0];
    void *longer = gather(&s.longer, ambi_min64(count, s.shorter.shape[0]));
    void *shorter = gather(&s.shorter, count);
    if (!ambi_failed())
        slide(&s);
    if (longer)
        ambi_buffer_free(longer, s.longer.shape[0] * size);
    if (shorter)
        ambi_buffer_free(shorter, s.shorter.shape[0] * size);
}
