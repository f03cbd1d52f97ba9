/* The reducer NAME(reducer), which folds elements of type T with COMBINE(a, b) from IDENTITY.
 * If BEATS(a, b) is defined, COMBINE picks an extreme, and NAME(locator) finds its position.
 * MATCHES(a, b) then says that a is at least as extreme as b. */

#define LANES (AMBI_VECTOR_BYTES / (int64_t)sizeof(T))
#define FEW_LANES (16 / (int64_t)sizeof(T))
#define PIECE 256 /* elements that are folded between looks at the result */

#ifdef SETTLES
#define IS_SETTLED(x) ((x) == UNBEATABLE)
#else
#define IS_SETTLED(x) false
#endif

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

/* Folds whole vectors, at least four, into the narrowest one. Returns how many elements it took. */
AMBI_INLINE int64_t NAME(fold_vectors)(T *few, const T *x, int64_t count) {
    T lanes[LANES];
#pragma omp simd
    for (int64_t i = 0; i < LANES; i++)
        lanes[i] = NAME(combine_four)(x + i, LANES);
    int64_t done = 4 * LANES;
    for (; done + 4 * LANES <= count; done += 4 * LANES) {
#pragma omp simd
        for (int64_t i = 0; i < LANES; i++)
            lanes[i] = NAME(combine)(lanes[i], NAME(combine_four)(x + done + i, LANES));
    }
    for (; done + LANES <= count; done += LANES)
        NAME(absorb)(lanes, x + done, LANES);
    if (LANES >= 4 * FEW_LANES)
        NAME(absorb)(lanes, lanes + LANES / 2, LANES / 2);
    if (LANES >= 2 * FEW_LANES)
        NAME(absorb)(lanes, lanes + FEW_LANES, FEW_LANES);
    NAME(absorb)(few, lanes, FEW_LANES);
    return done;
}

/* Folds with whole vectors, then with the narrowest ones, and what is left one by one. */
AMBI_INLINE T NAME(fold)(const T *x, int64_t count) {
    T lanes[FEW_LANES];
#pragma omp simd
    for (int64_t i = 0; i < FEW_LANES; i++)
        lanes[i] = IDENTITY;
    int64_t done = count >= 4 * LANES ? NAME(fold_vectors)(lanes, x, count) : 0;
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
    for (int64_t row = 0; row < t.rows; row++) {
        const T *x = row_of(&t, row);
#ifdef SETTLES
        /* The pieces double, so that a row that never settles pays for few looks. */
        for (int64_t done = 0; done < t.columns && !IS_SETTLED(totals[row]); done += done + PIECE)
            totals[row] = NAME(combine)(
                totals[row], NAME(fold)(x + done, ambi_min64(done + PIECE, t.columns - done)));
#else
        totals[row] = NAME(combine)(totals[row], NAME(fold)(x, t.columns));
#endif
    }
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
    if (row + 3 == t.rows) {
        const T *x = row_of(&t, row);
#pragma omp simd
        for (int64_t i = 0; i < t.columns; i++)
            totals[i] = NAME(combine)(NAME(combine)(totals[i], x[i]),
                                      NAME(combine)(x[i + step], x[i + 2 * step]));
        return;
    }
    for (; row < t.rows; row++)
        NAME(merge)(totals, row_of(&t, row), t.columns);
}

#ifdef SETTLES
static bool NAME(is_settled)(const void *accumulator) {
    return IS_SETTLED(*(const T *)accumulator);
}
#endif

static const ambi_reducer NAME(reducer) = {
    .size = sizeof(T),
    .lanes = LANES,
    .start = NAME(start),
    .fold_rows = NAME(fold_rows),
    .fold_columns = NAME(fold_columns),
    .merge = NAME(merge),
#ifdef SETTLES
    .is_settled = NAME(is_settled),
#endif
};

#ifdef BEATS
typedef struct {
    int64_t position;
    T value;
} NAME(record);

/* The first NaN is never beaten. */
AMBI_INLINE bool NAME(improves)(T value, T best) {
    return BEATS(value, best) | (IS_NAN(value) & !IS_NAN(best));
}

static void NAME(start_records)(void *accumulators, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        ((NAME(record) *)accumulators)[i] = (NAME(record)){0, IDENTITY};
}

static void NAME(merge_records)(void *accumulators, const void *later, int64_t count) {
    NAME(record) *best = accumulators;
    const NAME(record) *others = later;
    for (int64_t i = 0; i < count; i++)
        if (NAME(improves)(others[i].value, best[i].value))
            best[i] = others[i];
}

/* The first position of `extreme`, which no element beats, or `count` if it has none. */
AMBI_INLINE int64_t NAME(find)(const T *x, int64_t count, T extreme) {
    typedef T vector __attribute__((vector_size(FLAG_BYTES), aligned(1), may_alias));
    const int64_t lanes = FLAG_BYTES / sizeof(T);
    if (count < 2 * lanes || IS_NAN(extreme)) {
        int64_t i = 0;
        while (i < count && !MATCHES(x[i], extreme) && !IS_NAN(x[i]))
            i++;
        return i;
    }
    for (int64_t next = 0; next < count; next += 2 * lanes) {
        int64_t i = ambi_min64(next, count - 2 * lanes); /* the last step overlaps the one before */
        const vector *v = (const vector *)(x + i);
        u64 found = bits_of_flags((flags)MATCHES(v[0], extreme)) |
                    bits_of_flags((flags)MATCHES(v[1], extreme)) << FLAG_BYTES;
        if (found)
            return i + __builtin_ctzll(found) / (int64_t)sizeof(T);
    }
    return count;
}

/* The row's first extreme if it improves on `best`, and otherwise position -1. */
AMBI_INLINE NAME(record) NAME(locate)(const T *x, int64_t count, T best) {
#ifdef SETTLES
    int64_t first = IS_SETTLED(best) ? count : NAME(find)(x, count, UNBEATABLE);
    return (NAME(record)){first < count ? first : -1, UNBEATABLE};
#else
    /* Folding finds the piece that holds the extreme, and that piece alone is searched. */
    const int64_t piece = 4096 / sizeof(T);
    NAME(record) found = {-1, best};
    for (int64_t first = 0; first < count; first += piece) {
        T extreme = NAME(fold)(x + first, ambi_min64(piece, count - first));
        if (NAME(improves)(extreme, found.value))
            found = (NAME(record)){first, extreme};
    }
    /* If no other element is the extreme, the last one is. */
    if (found.position >= 0)
        found.position += NAME(find)(x + found.position, count - found.position - 1, found.value);
    return found;
#endif
}

static void NAME(locate_in_rows)(void *accumulators, const ambi_reduce_tile *tile) {
    NAME(record) *best = accumulators;
    for (int64_t row = 0; row < tile->rows; row++) {
        NAME(record) found = NAME(locate)(row_of(tile, row), tile->columns, best[row].value);
        if (found.position >= 0)
            best[row] = (NAME(record)){tile->position + found.position, found.value};
    }
}

/* Keeps each column's extreme and its row in vectors, for as many rows as a COUNTER can number. */
static void NAME(locate_in_columns)(void *accumulators, const ambi_reduce_tile *tile) {
    enum { WIDTH = 256, HEIGHT = 256 };
    for (int64_t column = 0; column < tile->columns; column += WIDTH) {
        NAME(record) *best = (NAME(record) *)accumulators + column;
        int64_t width = ambi_min64(WIDTH, tile->columns - column);
        for (int64_t top = 0; top < tile->rows; top += HEIGHT) {
            T extremes[WIDTH];
            COUNTER rows[WIDTH];
            memcpy(extremes, (const T *)row_of(tile, top) + column, (size_t)width * sizeof(T));
            memset(rows, 0, (size_t)width * sizeof(COUNTER));
            for (int64_t row = 1; row < ambi_min64(HEIGHT, tile->rows - top); row++) {
                const T *x = (const T *)row_of(tile, top + row) + column;
#pragma omp simd
                for (int64_t i = 0; i < width; i++) {
                    /* Rows only rise, so the later of two is the larger. */
                    COUNTER found = NAME(improves)(x[i], extremes[i]) ? (COUNTER)row : 0;
                    rows[i] = found > rows[i] ? found : rows[i];
                    extremes[i] = NAME(combine)(extremes[i], x[i]);
                }
            }
            for (int64_t i = 0; i < width; i++)
                if (NAME(improves)(extremes[i], best[i].value))
                    best[i] = (NAME(record)){tile->position + top + (int64_t)rows[i], extremes[i]};
        }
    }
}

#ifdef SETTLES
static bool NAME(is_located)(const void *accumulator) {
    return IS_SETTLED(((const NAME(record) *)accumulator)->value);
}
#endif

static const ambi_reducer NAME(locator) = {
    .size = sizeof(NAME(record)),
    .lanes = LANES,
    .start = NAME(start_records),
    .fold_rows = NAME(locate_in_rows),
    .fold_columns = NAME(locate_in_columns),
    .merge = NAME(merge_records),
#ifdef SETTLES
    .is_settled = NAME(is_located),
#endif
};
#endif

#undef LANES
#undef FEW_LANES
#undef NAME
#undef COMBINE
#undef IDENTITY
#undef BEATS
#undef MATCHES
#undef UNBEATABLE
#undef IS_SETTLED
#undef PIECE
