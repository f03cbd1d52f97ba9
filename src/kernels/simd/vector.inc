/* A vector of T at any address, with loads and stores that stop at the end of a row. */

#define LANES (AMBI_VECTOR_BYTES / (int64_t)sizeof(T))
#define VECTOR NAME(vector)

typedef T VECTOR __attribute__((vector_size(AMBI_VECTOR_BYTES), aligned(sizeof(T)), may_alias));

/* `count` is what remains of the row. The lanes beyond it are zeros. Where the instruction set has
 * masks, the loops here compile to one masked access. */
AMBI_INLINE VECTOR NAME(load)(const T *from, int64_t count) {
    if (count >= LANES)
        return *(const VECTOR *)from;
    T lanes[LANES];
#pragma omp simd
    for (int lane = 0; lane < (int)LANES; lane++)
        lanes[lane] = lane < (int)count ? from[lane] : 0;
    return *(const VECTOR *)lanes;
}

AMBI_INLINE void NAME(store)(T *to, VECTOR value, int64_t count) {
    if (count >= LANES) {
        *(VECTOR *)to = value;
        return;
    }
#if AMBI_VECTOR_BYTES == 64
    /* Spelled out, since from the loop below GCC 12 makes a masked vextractf64x4 to memory, which
     * faults on the lanes that are masked off. The mask counts 4-byte words. */
    typedef float words __attribute__((vector_size(64)));
    unsigned used = count > 0 ? (unsigned)count * (unsigned)(sizeof(T) / 4) : 0;
    __builtin_ia32_storeups512_mask((void *)to, (words)value, (uint16_t)((1U << used) - 1));
#else
    T lanes[LANES];
    *(VECTOR *)lanes = value;
#pragma omp simd
    for (int lane = 0; lane < (int)LANES; lane++) {
        T element = lanes[lane];
        if (lane < (int)count)
            to[lane] = element;
    }
#endif
}
