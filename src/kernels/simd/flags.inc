/* Turning the result of a vector comparison into an integer's bits. */

#if defined(__AVX2__)
#define FLAG_BYTES 32
#else
#define FLAG_BYTES 16
#endif

typedef char flags __attribute__((vector_size(FLAG_BYTES), aligned(1), may_alias));

/* A bit for each byte, which is all ones or all zeros. */
AMBI_INLINE u64 bits_of_flags(flags set) {
#if defined(__AVX2__)
    return (u32)__builtin_ia32_pmovmskb256(set);
#else
    /* Each byte keeps a bit of its own, and the product adds them all up in the top byte. */
    const u64 own_bits = 0x8040201008040201, ones = 0x0101010101010101;
    u64 halves[2];
    __builtin_memcpy(halves, &set, sizeof halves);
    return (halves[0] & own_bits) * ones >> 56 | (halves[1] & own_bits) * ones >> 56 << 8;
#endif
}
