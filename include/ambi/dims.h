/* Sizes, and arithmetic on them.
 *
 * A dimension is a 64-bit integer or, while a program is traced, a symbol that stands for one. Code
 * that may be traced computes with the functions here instead of C's operators. Constants stay
 * within +-2^62; a result beyond that is an error. */
#ifndef AMBI_DIMS_H
#define AMBI_DIMS_H

#include <ambi/base.h>

AMBI_BEGIN_API

/* The most axes that a tensor has, and the bound on constants. */
#define AMBI_MAX_DIMS 16
#define AMBI_DIM_LIMIT (INT64_C(1) << 62)

typedef int64_t ambi_dim; /* a constant or a symbol */

/* A shape, or a list of axes, passed by value. */
typedef struct {
    int64_t count;
    ambi_dim at[AMBI_MAX_DIMS];
} ambi_dims;

/* A list such as AMBI_DIMS(2, 3), the empty one, and what stands for every axis of a tensor. */
#define AMBI_DIMS(...)                                                                             \
    ((ambi_dims){sizeof((ambi_dim[]){__VA_ARGS__}) / sizeof(ambi_dim), {__VA_ARGS__}})
#define AMBI_NO_DIMS ((ambi_dims){0, {0}})
#define AMBI_ALL_AXES ((ambi_dims){-1, {0}})

/* Whether its value is known only when the program runs. */
static inline bool ambi_dim_is_symbol(ambi_dim dim) {
    return dim < -AMBI_DIM_LIMIT;
}

/* Each gives a symbol only if an operand is one. */
ambi_dim ambi_dim_add(ambi_dim a, ambi_dim b);
ambi_dim ambi_dim_subtract(ambi_dim a, ambi_dim b);
ambi_dim ambi_dim_multiply(ambi_dim a, ambi_dim b);
ambi_dim ambi_dim_divide(ambi_dim a, ambi_dim b); /* rounds down */
ambi_dim ambi_dim_min(ambi_dim a, ambi_dim b);
ambi_dim ambi_dim_max(ambi_dim a, ambi_dim b);
ambi_dim ambi_dim_product(const ambi_dim *dims, int64_t count);

/* Checks for code that cannot go on unless they hold. Where symbols leave the answer open, they
 * return true and the program checks the condition each time it is called. */
bool ambi_dim_require_equal(ambi_dim a, ambi_dim b);
bool ambi_dim_require_at_most(ambi_dim a, ambi_dim b);

AMBI_END_API
#endif
