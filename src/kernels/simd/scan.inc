/* The scans of a tile of type T. */

AMBI_INLINE T AMBI_JOIN(advance, T)(ambi_scan_kind kind, T previous, T x, const T *factor) {
    if (kind == AMBI_SCAN_SUM)
        return previous + x;
    return kind == AMBI_SCAN_PROD ? previous * x : previous * *factor + x;
}

AMBI_INLINE void AMBI_JOIN(scan_as, T)(ambi_scan_kind kind, const ambi_scan_tile *tile) {
    const T *x = tile->x, *factors = tile->factors, *previous = tile->previous;
    T *y = tile->y;
    int64_t rows = tile->rows, lines = tile->lines, first = 0;
    if (!previous) {
        previous = memmove(y, x, (size_t)lines * sizeof(T));
        first = lines;
    }
    if (lines < AMBI_FEW_LINES) {
        for (int64_t line = 0; line < lines; line++) {
            T carry = previous[line];
#pragma GCC unroll 4
            for (int64_t i = first + line; i < rows * lines; i += lines)
                y[i] = carry = AMBI_JOIN(advance, T)(kind, carry, x[i], &factors[i]);
        }
        return;
    }
    for (; first < rows * lines; previous = y + first, first += lines) {
#pragma omp simd
        for (int64_t i = first; i < first + lines; i++)
            y[i] = AMBI_JOIN(advance, T)(kind, previous[i - first], x[i], &factors[i]);
    }
}

static void AMBI_JOIN(scan, T)(ambi_scan_kind kind, const ambi_scan_tile *tile) {
    if (kind == AMBI_SCAN_SUM)
        AMBI_JOIN(scan_as, T)(AMBI_SCAN_SUM, tile);
    else if (kind == AMBI_SCAN_PROD)
        AMBI_JOIN(scan_as, T)(AMBI_SCAN_PROD, tile);
    else
        AMBI_JOIN(scan_as, T)(AMBI_SCAN_RECURRENCE, tile);
}

#undef T
