#include "kernels/pool.h"

#include <string.h>

enum { PIECE = 512 }; /* elements that a mean adds up in their own type */

AMBI_INLINE ambi_range range_at(const ambi_range *table, const ambi_pool_axis *axis, int64_t i) {
    return __builtin_expect(table != NULL, true) ? table[i] : ambi_pool_range(axis, i);
}

AMBI_INLINE int64_t count_at(const int64_t *table, const ambi_pool_axis *axis, int64_t i) {
    return __builtin_expect(table != NULL, true) ? table[i] : ambi_pool_count(axis, i);
}

AMBI_INLINE int64_t divisor_at(const ambi_pool_job *job, int64_t row, int64_t column) {
    return count_at(job->row_counts, &job->axes[0], row) *
           count_at(job->column_counts, &job->axes[1], column);
}

/* BITS is the integer of T's size, which comparisons of vectors give. PLACE is that of a place. */

#define T f32
#define BITS i32
#define PLACE i32
#define LOWEST (-__builtin_inff())
#define IS_NAN(x) (MASK)((x) != (x))
#define NAME(name) name##_narrow_f32
#include "pool.inc"

#define T f32
#define BITS i32
#define PLACE i64
#define LOWEST (-__builtin_inff())
#define IS_NAN(x) (MASK)((x) != (x))
#define NAME(name) name##_f32
#include "pool.inc"

#define T f64
#define BITS i64
#define PLACE i64
#define LOWEST (-__builtin_inf())
#define IS_NAN(x) (MASK)((x) != (x))
#define NAME(name) name##_f64
#include "pool.inc"

#define T i64
#define BITS i64
#define PLACE i64
#define LOWEST INT64_MIN
#define IS_NAN(x) 0
#define NAME(name) name##_i64
#include "pool.inc"

const ambi_pool_table AMBI_ISA_NAME(ambi_pools) = {
    .narrow_f32 = {max_narrow_f32, mean_f32, spread_max_narrow_f32, spread_mean_f32},
    .f32 = {max_f32, mean_f32, spread_max_f32, spread_mean_f32},
    .f64 = {max_f64, mean_f64, spread_max_f64, spread_mean_f64},
    .i64 = {max_i64},
};
