/* The loops from elements of type T, which LOAD reads, to every dtype. */

#define DTYPE(constant, name, type, kind, lane)                                                    \
    static void AMBI_JOIN(store_loop_##name, T)(void *to, const void *from, int64_t count) {       \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++)((type *)to)[i] =                   \
            store_##name(LOAD(((const T *)from)[i]));                                              \
    }
#include "kernels/dtypes.def"
#undef DTYPE

static const ambi_cast_loop AMBI_JOIN(stores, T)[AMBI_DTYPE_COUNT] = {
#define DTYPE(constant, name, type, kind, lane) [constant] = AMBI_JOIN(store_loop_##name, T),
#include "kernels/dtypes.def"
#undef DTYPE
};

#undef LOAD
#undef T
