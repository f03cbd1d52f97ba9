#if defined(__AVX2__)
#include <immintrin.h>
#endif

#include "kernels/bytes.h"
#include "kernels/sort/keys.h"

/* A partition looks its permutation up by a mask of eight bits, so AVX-512 uses half a register. */
#define SORTED_BYTES (AMBI_VECTOR_BYTES < 32 ? AMBI_VECTOR_BYTES : 32)

#define T i32
#define HIGHEST INT32_MAX
#if defined(__AVX2__)
#define MINIMUM _mm256_min_epi32
#define MAXIMUM _mm256_max_epi32
#endif
#include "kernels/simd/sort.inc"

#define T i64
#define HIGHEST INT64_MAX
#include "kernels/simd/sort.inc"

const ambi_key_kernels AMBI_ISA_NAME(ambi_key_sorters) = {&loops_i32, &loops_i64};
