/* The loops that elementwise.def makes, by lane and row. */
#pragma once

#include "kernels/isa.h"
#include "kernels/loop.h"

typedef enum {
#define ROW(name, ...) AMBI_ROW_##name,
#include "kernels/elementwise.def"
    AMBI_ROW_COUNT
} ambi_row;

typedef struct {
    ambi_loop_body value[AMBI_ROW_COUNT]; /* NULL where the row does not take the lane */
    ambi_loop_body where;                 /* its operands are a bool, and the two choices */
} ambi_lane_loops;

/* For real lanes: the gradient for x and for y. The operands are g, x, y, z, and the gradient. */
typedef struct {
    ambi_loop_body of[AMBI_ROW_COUNT][2];
} ambi_gradient_loops;

typedef struct {
    const ambi_lane_loops *lane[AMBI_DTYPE_COUNT];
} ambi_elementwise_kernels;

typedef struct {
    const ambi_gradient_loops *lane[AMBI_DTYPE_COUNT];
} ambi_elementwise_gradient_kernels;

AMBI_ISA_DECLARE(ambi_elementwise_kernels, ambi_elementwise_loops);
AMBI_ISA_DECLARE(ambi_elementwise_gradient_kernels, ambi_elementwise_gradient_loops);

/* Which of x, y and z a row's gradients for x and y read, as bits 0, 1 and 2. */
enum {
#define F1(row, a) (a)
#define F2(row, a, b) ((a) | (b))
#define IF(test, a, b) ((test) | (a) | (b))
#define K(constant) 0
#define ZERO 0
#define g 0
#define x 1
#define y 2
#define z 4
#define ROW(name, arity, kinds, result, front, cost, real, integer, complex, grad_x, grad_y)       \
    AMBI_READ_BY_0_##name = (grad_x), AMBI_READ_BY_1_##name = (grad_y),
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
