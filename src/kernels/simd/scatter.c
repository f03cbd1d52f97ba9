#include "kernels/gather.h"

/* An index is out of range if its distance from either end, taken inward, is negative. */
static bool in_range(const int64_t *indices, int64_t count, ambi_index_range range) {
    int64_t worst = 0;
#pragma omp simd reduction(| : worst)
    for (int64_t i = 0; i < count; i++)
        worst |= (indices[i] + range.wrap) | (range.size - 1 - indices[i]);
    return worst >= 0;
}

/* Few instruction sets can multiply 64-bit lanes, and most strides are powers of two. */
AMBI_INLINE bool offsets_by(bool shifts, int64_t *offsets, bool add, const int64_t *indices,
                            int64_t count, ambi_index_range range) {
    int64_t worst = 0, shift = shifts ? __builtin_ctzll((u64)range.stride) : 0;
#pragma omp simd reduction(| : worst)
    for (int64_t i = 0; i < count; i++) {
        int64_t index = indices[i] + (indices[i] < 0 ? range.wrap : 0);
        worst |= index | (range.size - 1 - index);
        int64_t offset = shifts ? (int64_t)((u64)index << shift) : index * range.stride;
        offsets[i] = add ? offsets[i] + offset : offset;
    }
    return worst >= 0;
}

static bool offsets_of(int64_t *offsets, bool add, const int64_t *indices, int64_t count,
                       ambi_index_range range) {
    if (range.stride > 0 && (range.stride & (range.stride - 1)) == 0)
        return add ? offsets_by(true, offsets, true, indices, count, range)
                   : offsets_by(true, offsets, false, indices, count, range);
    return add ? offsets_by(false, offsets, true, indices, count, range)
               : offsets_by(false, offsets, false, indices, count, range);
}

static void add_ramp(int64_t *offsets, int64_t count, int64_t first, int64_t step) {
#pragma omp simd linear(first : step)
    for (int64_t i = 0; i < count; i++) {
        offsets[i] += first;
        first += step;
    }
}

typedef void (*run_adder)(char *to, const char *from, int64_t count);

AMBI_INLINE void add_rows(ambi_picked_rows r, run_adder add, int64_t size) {
    int64_t to_stride = r.axis.strides[AMBI_INDEXED], from_stride = r.axis.strides[AMBI_SELECTED];
    for (int64_t turn = 0; turn < r.repeats.size; turn++) {
        char *indexed = r.indexed + turn * r.repeats.strides[AMBI_INDEXED];
        const char *from = r.selected + turn * r.repeats.strides[AMBI_SELECTED];
        for (int64_t row = 0; row < r.count && r.axis.size == 1; row++)
            add(indexed + r.offsets[row], from + row * r.selected_step, 1);
        for (int64_t row = 0; row < r.count && r.axis.size != 1; row++, from += r.selected_step) {
            char *to = indexed + r.offsets[row];
            if (to_stride == size && from_stride == size)
                add(to, from, r.axis.size);
            else
                for (int64_t i = 0; i < r.axis.size; i++)
                    add(to + i * to_stride, from + i * from_stride, 1);
        }
    }
}

#define DTYPE(constant, name, type, kind, lane)                                                    \
    static inline void add_##name(char *to, const char *from, int64_t count) {                     \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++) {                                  \
            __auto_type sum = load_##name(((type *)to)[i]) + load_##name(((const type *)from)[i]); \
            ((type *)to)[i] = store_##name(sum);                                                   \
        }                                                                                          \
    }                                                                                              \
    static void add_rows_##name(const ambi_picked_rows *rows) {                                    \
        add_rows(*rows, add_##name, sizeof(type));                                                 \
    }
#include "kernels/dtypes.def"
#undef DTYPE

const ambi_scatter_kernels AMBI_ISA_NAME(ambi_scatterers) = {in_range,
                                                             offsets_of,
                                                             add_ramp,
                                                             {
#define DTYPE(constant, name, type, kind, lane) [constant] = add_rows_##name,
#include "kernels/dtypes.def"
                                                             }};
