/* The loops of pool.h for elements of type T. Each is written for one vector of one pixel's
 * channels, of which `left` exist, and is inlined into a walk over a rectangle. */

#include "vector.inc"

#define MASK NAME(mask)
#define PLACES NAME(places)
#define SPOT NAME(spot)

typedef BITS MASK __attribute__((vector_size(AMBI_VECTOR_BYTES)));
typedef PLACE PLACES __attribute__((vector_size(LANES * sizeof(PLACE))));

typedef struct {
    int64_t row, column;      /* of the result */
    ambi_range rows, columns; /* of the source */
    int64_t source, result;   /* the elements at the source image's corner and the result's pixel */
} SPOT;

AMBI_INLINE MASK NAME(choose)(MASK condition, MASK yes, MASK no) {
    return (condition & yes) | (~condition & no);
}

AMBI_INLINE void NAME(max_at)(const ambi_pool_job *job, const ambi_pool *pool, SPOT at,
                              int64_t left) {
    VECTOR best = (VECTOR){0} + LOWEST;
    bool empty = at.rows.first >= at.rows.end || at.columns.first >= at.columns.end;
    PLACES places =
        (PLACES){0} + (PLACE)(empty ? -1 : at.rows.first * job->source_width + at.columns.first);
    for (int64_t row = at.rows.first; row < at.rows.end; row += pool->rows.dilation) {
        for (int64_t column = at.columns.first; column < at.columns.end;
             column += pool->columns.dilation) {
            int64_t pixel = row * job->source_width + column;
            VECTOR value =
                NAME(load)((const T *)job->source + at.source + pixel * pool->channels, left);
            MASK wins = (MASK)(value > best) | IS_NAN(value);
            best = (VECTOR)NAME(choose)(wins, (MASK)value, (MASK)best);
            PLACES moves = __builtin_convertvector(wins, PLACES);
            places = (moves & (PLACE)pixel) | (~moves & places);
        }
    }
    NAME(store)((T *)job->result + at.result, best, left);
    memcpy((PLACE *)job->places + at.result, &places, (size_t)left * sizeof(PLACE));
}

AMBI_INLINE VECTOR NAME(sum_along)(const T *line, ambi_range columns, int64_t step, int64_t left) {
    VECTOR sum = {0};
    for (int64_t column = columns.first; column < columns.end; column++)
        sum += NAME(load)(line + column * step, left);
    return sum;
}

/* A large window is summed in pieces, and those in float64, which bounds the rounding error. */
AMBI_INLINE VECTOR NAME(large_sum)(const T *image, int64_t width, int64_t step, SPOT at,
                                   int64_t left) {
    typedef f64 totals __attribute__((vector_size(LANES * sizeof(f64))));
    totals total = {0};
    for (int64_t row = at.rows.first; row < at.rows.end; row++) {
        for (int64_t column = at.columns.first; column < at.columns.end; column += PIECE) {
            ambi_range piece = {column, ambi_min64(column + PIECE, at.columns.end)};
            VECTOR sum = NAME(sum_along)(image + row * width * step, piece, step, left);
            total += __builtin_convertvector(sum, totals);
        }
    }
    return __builtin_convertvector(total, VECTOR);
}

AMBI_INLINE void NAME(mean_at)(const ambi_pool_job *job, const ambi_pool *pool, SPOT at,
                               int64_t left) {
    const T *image = (const T *)job->source + at.source;
    int64_t width = job->source_width, step = pool->channels;
    VECTOR total = {0};
    if ((at.rows.end - at.rows.first) * (at.columns.end - at.columns.first) > PIECE)
        total = NAME(large_sum)(image, width, step, at, left);
    else
        for (int64_t row = at.rows.first; row < at.rows.end; row++)
            total += NAME(sum_along)(image + row * width * step, at.columns, step, left);
    NAME(store)((T *)job->result + at.result, total / (T)divisor_at(job, at.row, at.column), left);
}

AMBI_INLINE void NAME(spread_max_at)(const ambi_pool_job *job, const ambi_pool *pool, SPOT at,
                                     int64_t left) {
    PLACE here = (PLACE)(at.row * job->width + at.column);
    VECTOR sum = {0};
    for (int64_t row = at.rows.first; row < at.rows.end; row++) {
        for (int64_t column = at.columns.first; column < at.columns.end; column++) {
            int64_t element = at.source + (row * job->source_width + column) * pool->channels;
            PLACES places = {0};
            memcpy(&places, (const PLACE *)job->places + element, (size_t)left * sizeof(PLACE));
            MASK won = __builtin_convertvector(places == here, MASK);
            sum += (VECTOR)(won & (MASK)NAME(load)((const T *)job->source + element, left));
        }
    }
    NAME(store)((T *)job->result + at.result, sum, left);
}

AMBI_INLINE void NAME(spread_mean_at)(const ambi_pool_job *job, const ambi_pool *pool, SPOT at,
                                      int64_t left) {
    VECTOR sum = {0};
    for (int64_t row = at.rows.first; row < at.rows.end; row++) {
        for (int64_t column = at.columns.first; column < at.columns.end; column++) {
            int64_t element = at.source + (row * job->source_width + column) * pool->channels;
            T share = 1 / (T)divisor_at(job, row, column);
            sum += NAME(load)((const T *)job->source + element, left) * share;
        }
    }
    NAME(store)((T *)job->result + at.result, sum, left);
}

/* Works on copies of the descriptions, which no store to the result can be taken to change. */
AMBI_INLINE void NAME(walk)(ambi_pool_job job, ambi_area region,
                            void (*body)(const ambi_pool_job *, const ambi_pool *, SPOT, int64_t)) {
    ambi_pool pool = *job.pool;
    int64_t corner = region.image * job.source_height * job.source_width * pool.channels;
    for (int64_t row = region.rows.first; row < region.rows.end; row++) {
        int64_t line = (region.image * job.height + row) * job.width;
        ambi_range rows = range_at(job.rows, &job.axes[0], row);
        for (int64_t column = region.columns.first; column < region.columns.end; column++) {
            SPOT at = {row,    column,
                       rows,   range_at(job.columns, &job.axes[1], column),
                       corner, (line + column) * pool.channels};
            int64_t left = pool.channels;
            for (; left >= LANES; left -= LANES, at.source += LANES, at.result += LANES)
                body(&job, &pool, at, LANES);
            if (left)
                body(&job, &pool, at, left);
        }
    }
}

#define LOOP(name)                                                                                 \
    __attribute__((unused)) static void NAME(name)(const ambi_pool_job *job,                       \
                                                   const ambi_area *region) {                      \
        NAME(walk)(*job, *region, NAME(name##_at));                                                \
    }

LOOP(max)
LOOP(mean)
LOOP(spread_max)
LOOP(spread_mean)

#undef IS_NAN
#undef LOWEST
#undef BITS
#undef PLACE
#undef NAME
#undef T
