/* Searches advance in groups, a step at a time and without branches. Their loads then overlap,
 * where a single search would wait for memory, or mispredict, at every step. */
#include "kernels/search.h"

#include "base/threads.h"
#include "kernels/walk.h"

enum {
    GROUP = 32,
    GRAIN = 2048, /* searches that are worth a thread */
};

typedef struct {
    const char *sorted, *values;
    int64_t sorted_stride, value_stride; /* in bytes */
    int64_t length, count;
    int64_t *places;
} group;

AMBI_INLINE bool real_precedes(f64 a, f64 b) {
    return !(a >= b) & (a == a);
}

/* By the real parts and then the imaginary ones, after which of them are NaN. */
AMBI_INLINE bool complex_precedes(c128 a, c128 b) {
    f64 a_real = __real__ a, a_imag = __imag__ a, b_real = __real__ b, b_imag = __imag__ b;
    int a_nans = 2 * (a_real != a_real) + (a_imag != a_imag);
    int b_nans = 2 * (b_real != b_real) + (b_imag != b_imag);
    if (a_nans != b_nans)
        return a_nans < b_nans;
    return a_real < b_real || (!(a_real > b_real) && a_imag < b_imag);
}

#define BOOLEAN_PRECEDES(a, b) ((a) < (b))
#define SIGNED_PRECEDES(a, b) ((a) < (b))
#define UNSIGNED_PRECEDES(a, b) ((a) < (b))
#define REAL_PRECEDES(a, b) real_precedes(a, b)
#define COMPLEX_PRECEDES(a, b) complex_precedes(a, b)

typedef bool (*order)(const char *a, const char *b);

/* Each search has `span` places left, which begin at its item of `first`. */
AMBI_INLINE void search_group(group g, order precedes, bool right) {
    int64_t first[GROUP] = {0};
    for (int64_t span = g.length + 1, half; (half = span / 2); span -= half) {
        const char *middles = g.sorted + (half - 1) * g.sorted_stride;
        for (int64_t i = 0; i < g.count; i++) {
            const char *middle = middles + first[i] * g.sorted_stride;
            const char *value = g.values + i * g.value_stride;
            bool is_beyond = right ? !precedes(value, middle) : precedes(middle, value);
            first[i] += half & -(int64_t)is_beyond;
        }
    }
    for (int64_t i = 0; i < g.count; i++)
        g.places[i] = first[i];
}

#define DTYPE(constant, name, type, kind, lane)                                                    \
    static inline bool precedes_##name(const char *a, const char *b) {                             \
        return kind##_PRECEDES(load_##name(*(const type *)a), load_##name(*(const type *)b));      \
    }                                                                                              \
    static void search_##name(const group *g, bool right) {                                        \
        if (right)                                                                                 \
            search_group(*g, precedes_##name, true);                                               \
        else                                                                                       \
            search_group(*g, precedes_##name, false);                                              \
    }
#include "kernels/dtypes.def"
#undef DTYPE

static void (*const searches[AMBI_DTYPE_COUNT])(const group *g, bool right) = {
#define DTYPE(constant, name, type, kind, lane) [constant] = search_##name,
#include "kernels/dtypes.def"
#undef DTYPE
};

typedef struct {
    const ambi_array *sorted, *values;
    bool right;
    int64_t *places;
} plan;

static void search_some(void *context, int64_t begin, int64_t end) {
    const plan *p = context;
    const ambi_array *sorted = p->sorted, *values = p->values;
    group g = {.sorted_stride = ambi_byte_stride(sorted, 1),
               .value_stride = ambi_byte_stride(values, 1),
               .length = sorted->shape[1]};
    for (; begin < end; begin += g.count) {
        int64_t row = begin / values->shape[1], column = begin % values->shape[1];
        g.sorted = (const char *)sorted->data + row * ambi_byte_stride(sorted, 0);
        g.values = (const char *)values->data + row * ambi_byte_stride(values, 0) +
                   column * g.value_stride;
        g.count = ambi_min64(GROUP, ambi_min64(values->shape[1] - column, end - begin));
        g.places = p->places + begin;
        searches[sorted->dtype](&g, p->right);
    }
}

void ambi_search(const ambi_array *sorted, const ambi_array *values, bool right,
                 const ambi_array *places) {
    ambi_parallel_for(ambi_array_count(values), GRAIN, search_some,
                      &(plan){sorted, values, right, places->data});
}
