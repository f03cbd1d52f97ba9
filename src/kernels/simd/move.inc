/* NAME(move) copies a patch of elements that have the size of T. */

#define NAME(f) AMBI_JOIN(f, T)
#define ELEMENT NAME(element)
#define SIZE ((int64_t)sizeof(T))

#include "kernels/simd/shuffle.inc"

typedef T ELEMENT __attribute__((aligned(1), may_alias));

AMBI_INLINE void NAME(transpose_square)(char *to, int64_t to_stride, const char *from,
                                        int64_t from_stride) {
    VECTOR v[LANES];
    UNROLLED
    for (int i = 0; i < LANES; i++)
        v[i] = *(const VECTOR *)(from + i * from_stride);
    NAME(transpose_vectors)(v, LANES);
    UNROLLED
    for (int i = 0; i < LANES; i++)
        *(VECTOR *)(to + i * to_stride) = v[i];
}

/* `to` has adjacent columns and `from` adjacent rows. Squares at the edges overlap the others. */
static void NAME(transpose)(ambi_patch to, ambi_patch from, int64_t rows, int64_t columns) {
    for (int64_t band = 0; band < columns; band += WIDE_BAND) {
        int64_t end = ambi_min64(band + WIDE_BAND, columns);
        for (int64_t r = 0; r < rows; r += LANES) {
            int64_t row = ambi_min64(r, rows - LANES);
            char *target = to.data + row * to.row_stride;
            const char *source = from.data + row * SIZE;
            /* The processor follows too few streams. Each turn asks for its share of the lines. */
            const int64_t turns = LINE / SIZE / LANES;
            for (int64_t c = band + r / LANES % turns; c < end; c += turns)
                __builtin_prefetch(source + c * from.stride + 2L * LINE);
            for (int64_t c = band; c < end; c += LANES) {
                int64_t column = ambi_min64(c, columns - LANES);
                NAME(transpose_square)
                (target + column * SIZE, to.row_stride, source + column * from.stride, from.stride);
            }
        }
    }
}

/* Inlined for each constant step, which lets it vectorise. */
AMBI_INLINE void NAME(pack)(ELEMENT *to, const ELEMENT *from, int64_t step, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        to[i] = from[i * step];
}

/* The last vector overlaps the one before. */
AMBI_INLINE void NAME(fill)(ELEMENT *to, T value, int64_t count) {
    typedef T wide __attribute__((vector_size(AMBI_VECTOR_BYTES), aligned(1), may_alias));
    const int64_t lanes = AMBI_VECTOR_BYTES / SIZE;
    if (count < lanes) {
        for (int64_t i = 0; i < count; i++)
            to[i] = value;
        return;
    }
    const wide values = (wide){0} + value;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count - lanes; i += lanes)
        *(wide *)(to + i) = values;
    *(wide *)(to + count - lanes) = values;
}

AMBI_INLINE void NAME(move_row)(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                                int64_t count) {
    ELEMENT *target = (ELEMENT *)to;
    const ELEMENT *source = (const ELEMENT *)from;
    if (to_stride == SIZE && from_stride == 0) {
        NAME(fill)(target, *source, count);
    } else if (to_stride == SIZE && from_stride == -SIZE) {
        NAME(pack)(target, source, -1, count);
    } else if (to_stride == SIZE && from_stride == 2 * SIZE) {
        NAME(pack)(target, source, 2, count);
    } else if (to_stride == SIZE && from_stride == 3 * SIZE && SIZE < 8) {
        NAME(pack)(target, source, 3, count);
    } else {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            *(ELEMENT *)(to + i * to_stride) = *(const ELEMENT *)(from + i * from_stride);
    }
}

static void NAME(move_rows)(ambi_patch to, ambi_patch from, int64_t rows, int64_t columns) {
    int64_t width = band_width(to, from, rows, columns);
    for (int64_t band = 0; band < columns; band += width) {
        for (int64_t row = 0; row < rows; row++) {
            char *target = to.data + row * to.row_stride + band * to.stride;
            const char *source = from.data + row * from.row_stride + band * from.stride;
            NAME(move_row)
            (target, to.stride, source, from.stride, ambi_min64(width, columns - band));
        }
    }
}

static void NAME(move)(ambi_patch to, ambi_patch from, int64_t rows, int64_t columns) {
    bool squares = ambi_min64(rows, columns) >= ambi_max64(LANES, 4);
    bool fills = from.stride == 0 && columns * SIZE >= AMBI_VECTOR_BYTES; /* spreads a column */
    if (squares && !fills && to.stride == SIZE && from.row_stride == SIZE)
        NAME(transpose)(to, from, rows, columns);
    else if (squares && to.row_stride == SIZE && from.stride == SIZE)
        NAME(transpose)(ambi_flip_patch(to), ambi_flip_patch(from), columns, rows);
    else if (columns < SHORT_ROW && rows > columns)
        NAME(move_rows)(ambi_flip_patch(to), ambi_flip_patch(from), columns, rows);
    else
        NAME(move_rows)(to, from, rows, columns);
}

#undef T
#undef LANES
#undef NAME
#undef ELEMENT
#undef SIZE
