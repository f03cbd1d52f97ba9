/* The reducer NAME(reducer), which folds elements of type T with COMBINE(a, b) from IDENTITY.
 * If BEATS(a, b) is defined, COMBINE picks an extreme, and NAME(locator) finds its position. */

#define LANES (AMBI_VECTOR_BYTES / (int64_t)sizeof(T))
#define FEW_LANES (16 / (int64_t)sizeof(T))

AMBI_INLINE T NAME(combine)(T a, T b) {
    return COMBINE(a, b);
}

AMBI_INLINE T NAME(combine_four)(const T *x, int64_t step) {
    return NAME(combine)(NAME(combine)(x[0], x[step]), NAME(combine)(x[2 * step], x[3 * step]));
}

static void NAME(start)(void *accumulators, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        ((T *)accumulators)[i] = IDENTITY;
}

AMBI_INLINE void NAME(absorb)(T *totals, const T *x, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        totals[i] = NAME(combine)(totals[i], x[i]);
}

static void NAME(merge)(void *accumulators, const void *later, int64_t count) {
    NAME(absorb)(accumulators, later, count);
}

/* Folds with whole vectors, then with the narrowest ones, and what is left one by one. */
AMBI_INLINE T NAME(fold)(const T *x, int64_t count) {
    T lanes[LANES];
#pragma omp simd
    for (int64_t i = 0; i < LANES; i++)
        lanes[i] = IDENTITY;
    int64_t done = 0;
    for (; done + 4 * LANES <= count; done += 4 * LANES) {
#pragma omp simd
        for (int64_t i = 0; i < LANES; i++)
            lanes[i] = NAME(combine)(lanes[i], NAME(combine_four)(x + done + i, LANES));
    }
    for (; done + LANES <= count; done += LANES)
        NAME(absorb)(lanes, x + done, LANES);
    if (done && LANES >= 4 * FEW_LANES)
        NAME(absorb)(lanes, lanes + LANES / 2, LANES / 2);
    if (done && LANES >= 2 * FEW_LANES)
        NAME(absorb)(lanes, lanes + FEW_LANES, FEW_LANES);
    for (; done + FEW_LANES <= count; done += FEW_LANES)
        NAME(absorb)(lanes, x + done, FEW_LANES);
#pragma GCC unroll 4
    for (int64_t half = FEW_LANES / 2; half > 0; half /= 2)
        NAME(absorb)(lanes, lanes + half, half);
    T total = lanes[0];
    for (; done < count; done++)
        total = NAME(combine)(total, x[done]);
    return total;
}

static void NAME(fold_rows)(void *accumulators, const ambi_reduce_tile *tile) {
    T *totals = accumulators;
    const ambi_reduce_tile t = *tile;
    for (int64_t row = 0; row < t.rows; row++)
        totals[row] = NAME(combine)(totals[row], NAME(fold)(row_of(&t, row), t.columns));
}

static void NAME(fold_columns)(void *accumulators, const ambi_reduce_tile *tile) {
    T *totals = accumulators;
    const ambi_reduce_tile t = *tile;
    int64_t row = 0, step = t.row_bytes / (int64_t)sizeof(T);
    for (; row + 4 <= t.rows; row += 4) {
        const T *x = row_of(&t, row);
#pragma omp simd
        for (int64_t i = 0; i < t.columns; i++)
            totals[i] = NAME(combine)(totals[i], NAME(combine_four)(x + i, step));
    }
    for (; row < t.rows; row++)
        NAME(merge)(totals, row_of(&t, row), t.columns);
}

static const ambi_reducer NAME(reducer) = {
    sizeof(T), LANES, NAME(start), NAME(fold_rows), NAME(fold_columns), NAME(merge)};

#ifdef BEATS
typedef struct {
    int64_t position;
    T value;
} NAME(record);

/* The first NaN is never beaten. */
AMBI_INLINE bool NAME(improves)(T value, const NAME(record) * best) {
    return BEATS(value, best->value) || (IS_NAN(value) && !IS_NAN(best->value));
}

static void NAME(start_records)(void *accumulators, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        ((NAME(record) *)accumulators)[i] = (NAME(record)){0, IDENTITY};
}

static void NAME(merge_records)(void *accumulators, const void *later, int64_t count) {
    NAME(record) *best = accumulators;
    const NAME(record) *others = later;
    for (int64_t i = 0; i < count; i++)
        if (NAME(improves)(others[i].value, &best[i]))
            best[i] = others[i];
}

/* Finds the piece that holds the extreme with vectors, and searches that piece alone. */
static void NAME(locate_in_rows)(void *accumulators, const ambi_reduce_tile *tile) {
    enum { PIECE = 256 };
    NAME(record) *best = accumulators;
    for (int64_t row = 0; row < tile->rows; row++) {
        const T *x = row_of(tile, row);
        NAME(record) found = {-1, best[row].value};
        for (int64_t first = 0; first < tile->columns; first += PIECE) {
            T extreme = NAME(fold)(x + first, ambi_min64(PIECE, tile->columns - first));
            if (NAME(improves)(extreme, &found))
                found = (NAME(record)){first, extreme};
        }
        if (found.position < 0)
            continue;
        int64_t i = found.position;
        while (i + 1 < tile->columns && x[i] != found.value && !IS_NAN(x[i]))
            i++;
        best[row] = (NAME(record)){tile->position + i, found.value};
    }
}

static void NAME(locate_in_columns)(void *accumulators, const ambi_reduce_tile *tile) {
    NAME(record) *best = accumulators;
    for (int64_t row = 0; row < tile->rows; row++) {
        const T *x = row_of(tile, row);
        for (int64_t i = 0; i < tile->columns; i++)
            if (NAME(improves)(x[i], &best[i]))
                best[i] = (NAME(record)){tile->position + row, x[i]};
    }
}

static const ambi_reducer NAME(locator) = {sizeof(NAME(record)),    LANES,
                                           NAME(start_records),     NAME(locate_in_rows),
                                           NAME(locate_in_columns), NAME(merge_records)};
#endif

#undef LANES
#undef FEW_LANES
#undef NAME
#undef COMBINE
#undef IDENTITY
#undef BEATS
