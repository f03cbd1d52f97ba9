/* floor_divide and remainder for the integer type T, by a divisor that is the same everywhere. The
 * quotient of a number of n bits by a d of up to l bits is its product with 2^(n + l) / d + 1, less
 * the last n + l bits. For a negative x, x // d is ~(~x // d). */

/* Out of line, or the compiler would forget that 16-bit products will do. */
AMBI_OUTLINE u16 AMBI_JOIN(shortened, T)(u64 factor) {
    return (u16)factor;
}

AMBI_INLINE void AMBI_JOIN(by_one_number, T)(i32 gives_rest, LOOP_PARAMETERS) {
    const T divisor = *(const T *)data[1];
    if (divisor < 2) {
        (gives_rest ? AMBI_JOIN(loop_remainder, T)
                    : AMBI_JOIN(loop_floor_divide, T))(LOOP_ARGUMENTS, scratch);
        return;
    }
    const int width = 8 * sizeof(T), length UNUSED = 64 - __builtin_clzll((u64)divisor - 1);
    const int shift = width < 32 ? 2 * width : width - 1 + length;
    const u64 factor = (u64)(((__uint128_t)1 << shift) / (u64)divisor + 1);
    const u16 byte_factor UNUSED = AMBI_JOIN(shortened, T)(factor);
    for (int64_t r = 0; r < rows; r++) {
        const T *x = (const T *)(data[0] + r * row_strides[0]);
        T *out = (T *)(data[2] + r * row_strides[2]);
#pragma omp simd
        for (int64_t i = 0; i < columns; i++) {
            T flip = (T)(IS_NEGATIVE(x[i]) ? -1 : 0), size = (T)(x[i] ^ flip);
            T whole = (T)(flip ^ (width == 8   ? (T)((u32)(u8)size * byte_factor >> 16)
                                  : width < 64 ? (T)((u64)(u32)size * (u32)factor >> shift)
                                               : (T)((u64)((__uint128_t)(u64)size * factor >> 64) >>
                                                     (length - 1))));
            out[i] = (T)(gives_rest ? x[i] - whole * divisor : whole);
        }
    }
}

static void AMBI_JOIN(loop_quotient_by_one_number, T)(LOOP_PARAMETERS) {
    AMBI_JOIN(by_one_number, T)(0, LOOP_ARGUMENTS, scratch);
}

static void AMBI_JOIN(loop_remainder_by_one_number, T)(LOOP_PARAMETERS) {
    AMBI_JOIN(by_one_number, T)(1, LOOP_ARGUMENTS, scratch);
}
