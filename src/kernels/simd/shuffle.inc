/* A VECTOR of LANES integers of type T, at any address, and ways to rearrange its lanes. Patterns
 * are computed from NAME(lanes), and fold to constants. There are at most 16 lanes. */

#ifndef UNROLLED
/* Vectors stay in registers only if the loops over them are unrolled. Under a sanitizer they would
 * not, and each copy of the body would take long to compile. */
#if defined(__SANITIZE_ADDRESS__)
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif
#define VECTOR NAME(vector)
#endif

typedef T VECTOR __attribute__((vector_size(LANES * sizeof(T)), aligned(1), may_alias));

/* 0, 1, 2... */
AMBI_INLINE VECTOR NAME(lanes)(void) {
    static const T numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return *(const VECTOR *)numbers;
}

/* Picks from the lanes of `a` followed by those of `b`. */
AMBI_INLINE VECTOR NAME(shuffle)(VECTOR a, VECTOR b, VECTOR picks) {
#if defined(__clang__)
    VECTOR picked = a;
    UNROLLED
    for (int i = 0; i < LANES; i++)
        picked[i] = picks[i] < LANES ? a[picks[i] % LANES] : b[picks[i] % LANES];
    return picked;
#else
    return __builtin_shuffle(a, b, picks);
#endif
}

/* Takes a matrix of `rows` vectors, a power of two up to 16, and lays it out column by column. Each
 * round interleaves the first half of the matrix with the second. */
AMBI_INLINE void NAME(transpose_vectors)(VECTOR *v, int rows) {
    const VECTOR low = (NAME(lanes)() >> 1) + (NAME(lanes)() & 1) * (T)LANES;
    UNROLLED
    for (int round = 1; round < rows; round *= 2) {
        VECTOR mixed[16];
        UNROLLED
        for (int i = 0; i < rows; i += 2) {
            mixed[i] = NAME(shuffle)(v[i / 2], v[(i + rows) / 2], low);
            mixed[i + 1] = NAME(shuffle)(v[i / 2], v[(i + rows) / 2], low + (T)(LANES / 2));
        }
        UNROLLED
        for (int i = 0; i < rows; i++)
            v[i] = mixed[i];
    }
}
