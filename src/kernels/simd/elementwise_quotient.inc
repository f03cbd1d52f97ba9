/* floor_divide for the integer type T, by a divisor that is the same everywhere. The quotient of a
 * number of n bits by a d of up to l bits is its product with 2^(n + l) / d + 1, less n + l bits.
 */

/* Out of line, or the compiler would forget that 16-bit products will do. */
AMBI_OUTLINE u16 AMBI_JOIN(shortened, T)(u32 factor) {
    return (u16)factor;
}

static void AMBI_JOIN(loop_divide_by_one_number, T)(LOOP_PARAMETERS) {
    const T divisor = *(const T *)data[1];
    if (divisor < 2) {
        AMBI_JOIN(loop_floor_divide, T)(LOOP_ARGUMENTS, scratch);
        return;
    }
    const int shift = sizeof(T) < 4 ? 16 * (int)sizeof(T) : 63 - __builtin_clz((u32)divisor - 1);
    const u32 factor = (u32)((UINT64_C(1) << shift) / (u64)divisor + 1);
    const u16 byte_factor = AMBI_JOIN(shortened, T)(factor);
    for (int64_t r = 0; r < rows; r++) {
        const T *x = (const T *)(data[0] + r * row_strides[0]);
        T *out = (T *)(data[2] + r * row_strides[2]);
#pragma omp simd
        for (int64_t i = 0; i < columns; i++) {
            T flip = IS_NEGATIVE(x[i]) ? (T)-1 : 0, size = x[i] ^ flip; /* x // d is ~(~x // d) */
            out[i] = flip ^ (sizeof(T) == 1 ? (T)((u32)(u8)size * byte_factor >> 16)
                                            : (T)((u64)(u32)size * factor >> shift));
        }
    }
}
