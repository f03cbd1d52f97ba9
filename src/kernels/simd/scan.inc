/* The scans of a tile of type T. */

AMBI_INLINE T AMBI_JOIN(advance, T)(ambi_scan_kind kind, T previous, T x, const T *factor) {
    if (kind == AMBI_SCAN_SUM)
        return previous + x;
    return kind == AMBI_SCAN_PROD ? previous * x : previous * *factor + x;
}

AMBI_INLINE void AMBI_JOIN(scan_as, T)(ambi_scan_kind kind, T *x, const T *factors, int64_t rows,
                                       int64_t lines) {
    if (lines < AMBI_FEW_LINES) {
        for (int64_t line = 0; line < lines; line++) {
            T carry = x[line];
            for (int64_t i = line + lines; i < rows * lines; i += lines)
                x[i] = carry = AMBI_JOIN(advance, T)(kind, carry, x[i], &factors[i]);
        }
        return;
    }
    for (int64_t row = 1; row < rows; row++) {
#pragma omp simd
        for (int64_t i = row * lines; i < (row + 1) * lines; i++)
            x[i] = AMBI_JOIN(advance, T)(kind, x[i - lines], x[i], &factors[i]);
    }
}

static void AMBI_JOIN(scan, T)(ambi_scan_kind kind, void *x, const void *factors, int64_t rows,
                               int64_t lines) {
    if (kind == AMBI_SCAN_SUM)
        AMBI_JOIN(scan_as, T)(AMBI_SCAN_SUM, x, factors, rows, lines);
    else if (kind == AMBI_SCAN_PROD)
        AMBI_JOIN(scan_as, T)(AMBI_SCAN_PROD, x, factors, rows, lines);
    else
        AMBI_JOIN(scan_as, T)(AMBI_SCAN_RECURRENCE, x, factors, rows, lines);
}

#undef T
