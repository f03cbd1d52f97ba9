#include "kernels/gather.h"

typedef void (*run_adder)(char *to, const char *from, int64_t count);

AMBI_INLINE void add_rows(ambi_picked_rows r, run_adder add, int64_t size) {
    int64_t to_stride = r.axis.strides[AMBI_INDEXED], from_stride = r.axis.strides[AMBI_SELECTED];
    for (int64_t row = 0; row < r.count; row++) {
        char *to = r.indexed + r.offsets[row], *from = r.selected + row * r.selected_step;
        if (to_stride == size && from_stride == size)
            add(to, from, r.axis.size);
        else
            for (int64_t i = 0; i < r.axis.size; i++)
                add(to + i * to_stride, from + i * from_stride, 1);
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

const ambi_scatter_kernels AMBI_ISA_NAME(ambi_scatterers) = {{
#define DTYPE(constant, name, type, kind, lane) [constant] = add_rows_##name,
#include "kernels/dtypes.def"
}};
