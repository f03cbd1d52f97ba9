#include "kernels/nonzero.h"

#include "kernels/bytes.h"

typedef char bytes __attribute__((vector_size(16), aligned(1), may_alias));

/* A bit for each of 16 bytes that is zero. */
AMBI_INLINE u64 zeros_among(const u8 *truths) {
    bytes is_zero = (bytes)(*(const bytes *)truths == 0);
#if defined(__x86_64__)
    return (u64)__builtin_ia32_pmovmskb128(is_zero);
#else
    /* Each byte keeps a bit of its own, and the product adds them all up in the top byte. */
    const u64 own_bits = 0x8040201008040201, ones = 0x0101010101010101;
    u64 halves[2];
    memcpy(halves, &is_zero, sizeof halves);
    return (halves[0] & own_bits) * ones >> 56 | (halves[1] & own_bits) * ones >> 56 << 8;
#endif
}

AMBI_INLINE u64 bits_of_block(const u8 *truths) {
    return ~(zeros_among(truths) | zeros_among(truths + 16) << 16 | zeros_among(truths + 32) << 32 |
             zeros_among(truths + 48) << 48);
}

static int64_t count_truths(const u8 *truths, int64_t blocks) {
    int64_t found = 0;
    for (int64_t block = 0; block < blocks; block++)
        found += __builtin_popcountll(bits_of_block(truths + block * AMBI_TRUTH_BLOCK));
    return found;
}

/* Both ways write a fixed number of positions and keep those that count, which spares branches. */
static int64_t list_truths(const u8 *truths, int64_t blocks, int64_t first, int64_t *positions) {
    enum { SPARSE = 3 };
    int64_t *next = positions;
    for (int64_t block = 0; block < blocks; block++, first += AMBI_TRUTH_BLOCK) {
        u64 bits = bits_of_block(truths + block * AMBI_TRUTH_BLOCK);
        int count = __builtin_popcountll(bits);
        if (count <= SPARSE) {
#pragma GCC unroll 3
            for (int i = 0; i < SPARSE; i++, bits &= bits - 1)
                next[i] = first + __builtin_ctzll(bits | UINT64_C(1) << 63);
            next += count;
            continue;
        }
        for (int64_t start = first; bits; start += 8, bits >>= 8) {
            const u8 *set = ambi_set_bits_first[bits & 255];
#pragma omp simd
            for (int i = 0; i < 8; i++)
                next[i] = start + set[i];
            next += __builtin_popcountll(bits & 255);
        }
    }
    return next - positions;
}

const ambi_truth_kernels AMBI_ISA_NAME(ambi_truth_finders) = {count_truths, list_truths};
