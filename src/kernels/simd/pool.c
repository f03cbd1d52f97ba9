#include "kernels/pool.h"

#include <string.h>

/* BITS is the integer of T's size, which comparisons of vectors give. */

#define T f32
#define BITS i32
#define LOWEST (-__builtin_inff())
#define IS_NAN(x) (MASK)((x) != (x))
#define NAME(name) name##_f32
#include "pool.inc"

#define T f64
#define BITS i64
#define LOWEST (-__builtin_inf())
#define IS_NAN(x) (MASK)((x) != (x))
#define NAME(name) name##_f64
#include "pool.inc"

#define T i64
#define BITS i64
#define LOWEST INT64_MIN
#define IS_NAN(x) 0
#define NAME(name) name##_i64
#include "pool.inc"

const ambi_pool_table AMBI_ISA_NAME(ambi_pools) = {
    .f32 = {max_f32, mean_f32, spread_max_f32, spread_mean_f32},
    .f64 = {max_f64, mean_f64, spread_max_f64, spread_mean_f64},
    .i64 = {max_i64},
};
