/* The walk for rows that give bool. For AVX2 compilers narrow wide masks to bytes with more work
 * than the tests themselves take, so there it is written out. */

/* Not a path: the element is stored as a mask, as wide as its operands. */
enum { STORE_MASK = PATH_CAREFUL + 1 };

#if defined(__AVX2__) && !defined(__AVX512F__)
#include <immintrin.h>

enum { MASK_BLOCK = 32 }; /* a vector's bytes, and so the elements that fill one with bools */

/* Eight masks of `size` bytes each, as 32-bit ones. */
AMBI_INLINE __m256i eight_masks(const __m256i *masks, int64_t index, int64_t size) {
    if (size == 4)
        return masks[index];
    return _mm256_permute4x64_epi64(_mm256_packs_epi32(masks[2 * index], masks[2 * index + 1]),
                                    0xd8);
}

AMBI_INLINE void store_masks(char *out, const __m256i *masks, int64_t size) {
    __m256i low = _mm256_packs_epi32(eight_masks(masks, 0, size), eight_masks(masks, 1, size));
    __m256i high = _mm256_packs_epi32(eight_masks(masks, 2, size), eight_masks(masks, 3, size));
    __m256i bytes = _mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high),
                                                _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    _mm256_storeu_si256((__m256i *)out, _mm256_abs_epi8(bytes));
}

AMBI_INLINE void map_tests(element_function element, int inputs, int64_t size, char *const *data,
                           const int64_t *row_strides, int64_t rows, int64_t columns) {
    if (size < 4) {
        map_1(element, inputs, LOOP_ARGUMENTS);
        return;
    }
    for (int64_t r = 0; r < rows; r++) {
        char *a = ROW_OF(0), *b = ROW_OF(inputs - 1), *out = ROW_OF(4);
        int64_t start = 0;
        for (; columns - start >= MASK_BLOCK; start += MASK_BLOCK) {
            _Alignas(__m256i) union {
                i32 narrow[MASK_BLOCK];
                i64 wide[MASK_BLOCK];
            } masks;
#pragma GCC unroll 8
            for (int64_t vector = 0; vector < size; vector++) {
                const int64_t lanes = MASK_BLOCK / size,
                              offset = start * size + vector * MASK_BLOCK;
#pragma omp simd
                for (int64_t i = 0; i < lanes; i++)
                    element(a + offset, b + offset, a, a, (__m256i *)&masks + vector, i,
                            STORE_MASK);
            }
            store_masks(out + start, (const __m256i *)&masks, size);
        }
        for (; start < columns; start++)
            element(a, b, a, a, out, start, PATH_QUICK);
    }
}
#else
#define map_tests(element, inputs, size, ...) map_1(element, inputs, __VA_ARGS__)
#endif
