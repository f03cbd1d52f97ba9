#include "kernels/nonzero.h"

#include "kernels/bytes.h"
#include "kernels/simd/flags.inc"

typedef u64 four_positions __attribute__((vector_size(32), aligned(8), may_alias));

AMBI_INLINE u64 bits_of_block(const u8 *truths) {
    u64 zeros = 0;
#pragma GCC unroll 4
    for (int i = 0; i < AMBI_TRUTH_BLOCK; i += FLAG_BYTES)
        zeros |= bits_of_flags((flags)(*(const flags *)(truths + i) == 0)) << i;
    return ~zeros;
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
#pragma GCC unroll 8
        for (int start = 0; start < AMBI_TRUTH_BLOCK; start += 8, bits >>= 8) {
            const four_positions shifts = {0, 8, 16, 24};
            u64 set;
            memcpy(&set, ambi_set_bits_first[bits & 255], sizeof set);
            *(four_positions *)next = (set >> shifts & 255) + (u64)(first + start);
            *(four_positions *)(next + 4) = (set >> (shifts + 32) & 255) + (u64)(first + start);
            next += __builtin_popcountll(bits & 255);
        }
    }
    return next - positions;
}

const ambi_truth_kernels AMBI_ISA_NAME(ambi_truth_finders) = {count_truths, list_truths};
