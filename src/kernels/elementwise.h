/* The loops that elementwise.def makes, by dtype and row. */
#pragma once

#include "kernels/isa.h"
#include "kernels/loop.h"

typedef enum {
#define ROW(name, ...) AMBI_ROW_##name,
#include "kernels/elementwise.def"
    AMBI_ROW_COUNT
} ambi_row;

/* A lane has a loop for each row that takes it. Bool, the narrow integers and complex64 have the
 * cheap ones, which would otherwise spend most of their time on conversions. The rest are NULL. */
enum { AMBI_CHEAP = 5 };

typedef struct {
    ambi_loop_body value[AMBI_ROW_COUNT];
    ambi_loop_body where;            /* its operands are a bool, and the two choices */
    ambi_loop_body clip;             /* its operands are the value, and the two bounds */
    ambi_loop_body by_one_number[2]; /* a quicker floor_divide and remainder, or NULL */
} ambi_dtype_loops;

/* For real lanes: the gradient for x and for y. The operands are g, x, y, z, and the gradient. */
typedef struct {
    ambi_loop_body of[AMBI_ROW_COUNT][2];
} ambi_gradient_loops;

typedef struct {
    const ambi_dtype_loops *of[AMBI_DTYPE_COUNT]; /* NULL for a dtype that has none */
} ambi_elementwise_kernels;

typedef struct {
    const ambi_gradient_loops *lane[AMBI_DTYPE_COUNT];
} ambi_elementwise_gradient_kernels;

AMBI_ISA_DECLARE(ambi_elementwise_kernels, ambi_elementwise_loops);
AMBI_ISA_DECLARE(ambi_elementwise_gradient_kernels, ambi_elementwise_gradient_loops);

/* These gain nothing from wider vectors, so every instruction set shares them. */
extern const ambi_dtype_loops ambi_loops_c64, ambi_loops_c128;

/* x between the bounds y and w. NaN wins, and so does the upper bound over the lower. */
#define AMBI_CLIP_RAISED (x < y || y != y ? y : x)
#define AMBI_CLIP_REAL (AMBI_CLIP_RAISED > w || w != w ? w : AMBI_CLIP_RAISED)
#define AMBI_CLIP_INTEGER ((x < y ? y : x) > w ? w : x < y ? y : x)

enum {
#define ROW(name, arity, kinds, result, front, cost, paths, ...) AMBI_PATHS_##name = (paths),
#include "kernels/elementwise.def"
};

/* What a row's gradients for x and y use: x, y and z as bits 0, 1 and 2, and this. */
enum { AMBI_USES_TWO_PATHS = 8 };

enum {
#define F1(row, a) ((AMBI_PATHS_##row - 1) * AMBI_USES_TWO_PATHS | (a))
#define F2(row, a, b) ((AMBI_PATHS_##row - 1) * AMBI_USES_TWO_PATHS | (a) | (b))
#define IF(test, a, b) ((test) | (a) | (b))
#define K(constant) 0
#define ZERO 0
#define g 0
#define x 1
#define y 2
#define z 4
#define ROW(name, arity, kinds, result, front, cost, paths, real, integer, complex, grad_x,        \
            grad_y)                                                                                \
    AMBI_USED_BY_0_##name = (grad_x), AMBI_USED_BY_1_##name = (grad_y),
#include "kernels/elementwise.def"
#undef F1
#undef F2
#undef IF
#undef K
#undef ZERO
#undef g
#undef x
#undef y
#undef z
};
