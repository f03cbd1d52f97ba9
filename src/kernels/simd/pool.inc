/* The loops of pool.h for elements of type T. Each is written for one vector of one pixel's
 * channels, of which `left` exist, and is inlined into a walk over a rectangle. */

#include "vector.inc"

#define MASK NAME(mask)
#define PLACES NAME(places)
#define SPOT NAME(spot)

typedef BITS MASK __attribute__((vector_size(AMBI_VECTOR_BYTES)));
typedef i32 PLACES __attribute__((vector_size(LANES * sizeof(i32)), aligned(4), may_alias));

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
    MASK place =
        (MASK){0} + (BITS)(empty ? -1 : at.rows.first * job->source_width + at.columns.first);
    for (int64_t row = at.rows.first; row < at.rows.end; row += pool->rows.dilation) {
        for (int64_t column = at.columns.first; column < at.columns.end;
             column += pool->columns.dilation) {
            int64_t pixel = row * job->source_width + column;
            VECTOR value =
                NAME(load)((const T *)job->source + at.source + pixel * pool->channels, left);
            MASK wins = (MASK)(value > best) | IS_NAN(value);
            best = (VECTOR)NAME(choose)(wins, (MASK)value, (MASK)best);
            place = NAME(choose)(wins, (MASK){0} + (BITS)pixel, place);
        }
    }
    PLACES places = __builtin_convertvector(place, PLACES);
    NAME(store)((T *)job->result + at.result, best, left);
    memcpy(job->places + at.result, &places, (size_t)left * sizeof(i32));
}

/* Long windows are summed in pieces, which bounds the rounding error. */
AMBI_INLINE void NAME(mean_at)(const ambi_pool_job *job, const ambi_pool *pool, SPOT at,
                               int64_t left) {
    enum { PIECE = 512 };
    VECTOR total = {0};
    for (int64_t row = at.rows.first; row < at.rows.end; row++) {
        const T *line =
            (const T *)job->source + at.source + row * job->source_width * pool->channels;
        for (int64_t column = at.columns.first; column < at.columns.end;) {
            VECTOR sum = {0};
            for (int64_t end = ambi_min64(column + PIECE, at.columns.end); column < end; column++)
                sum += NAME(load)(line + column * pool->channels, left);
            total += sum;
        }
    }
    T divisor = (T)(job->row_counts[at.row] * job->column_counts[at.column]);
    NAME(store)((T *)job->result + at.result, total / divisor, left);
}

AMBI_INLINE void NAME(spread_max_at)(const ambi_pool_job *job, const ambi_pool *pool, SPOT at,
                                     int64_t left) {
    BITS here = (BITS)(at.row * job->width + at.column);
    VECTOR sum = {0};
    for (int64_t row = at.rows.first; row < at.rows.end; row++) {
        for (int64_t column = at.columns.first; column < at.columns.end; column++) {
            int64_t element = at.source + (row * job->source_width + column) * pool->channels;
            PLACES places = {0};
            memcpy(&places, job->places + element, (size_t)left * sizeof(i32));
            MASK won = (MASK)(__builtin_convertvector(places, MASK) == here);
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
            T share = 1 / (T)(job->row_counts[row] * job->column_counts[column]);
            sum += NAME(load)((const T *)job->source + element, left) * share;
        }
    }
    NAME(store)((T *)job->result + at.result, sum, left);
}

/* Works on copies of the descriptions, which no store to the result can be taken to change. */
AMBI_INLINE void NAME(walk)(ambi_pool_job job, ambi_region region,
                            void (*body)(const ambi_pool_job *, const ambi_pool *, SPOT, int64_t)) {
    ambi_pool pool = *job.pool;
    int64_t corner = region.image * job.source_height * job.source_width * pool.channels;
    for (int64_t row = region.rows.first; row < region.rows.end; row++) {
        int64_t line = (region.image * job.height + row) * job.width;
        for (int64_t column = region.columns.first; column < region.columns.end; column++) {
            SPOT at = {row,           column,
                       job.rows[row], job.columns[column],
                       corner,        (line + column) * pool.channels};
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
                                                   const ambi_region *region) {                    \
        NAME(walk)(*job, *region, NAME(name##_at));                                                \
    }

LOOP(max)
LOOP(mean)
LOOP(spread_max)
LOOP(spread_mean)

#undef IS_NAN
#undef LOWEST
#undef BITS
#undef NAME
#undef T
