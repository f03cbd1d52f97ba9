/* The strided iterator, which runs a loop body over arrays of any layout and dtype.
 *
 * It broadcasts the operands, merges the axes that it can, shares the work among threads, and hands
 * the body matrices with adjacent columns. An operand that is not of the body's dtype, or not
 * adjacent along the rows, goes through a small tile. Built-in and generated bodies are alike. */
#pragma once

#include "kernels/array.h"
#include "kernels/routine.h"

#define AMBI_MAX_OPERANDS 64

/* Operand i has `rows` rows, the first at data[i], row_strides[i] bytes apart. An output may
 * coincide with an input. */
typedef void (*ambi_loop_body)(char *const *data, const int64_t *row_strides, int64_t rows,
                               int64_t columns, void *scratch);

typedef struct {
    ambi_loop_body body;
    int inputs, outputs;
    const ambi_dtype *dtypes; /* that the body sees; inputs first */
    uint64_t per_row;         /* operands that have one element a row, by bit; last axis is 1 */
    bool whole_rows;          /* the body reduces along the last axis, so rows are never cut */
    int64_t scratch_bytes;    /* for the body's own use */
    int64_t cost;             /* of one element, with an addition as 1 */
} ambi_loop;

void ambi_loop_run(const ambi_loop *loop, const ambi_array *inputs, const ambi_array *outputs);

/* Calls `kernel` with an epilogue that runs the loop. Every output has the kernel's shape. */
void ambi_loop_run_after(const ambi_loop *loop, const ambi_array *inputs, const ambi_array *outputs,
                         void (*kernel)(const void *context, const ambi_epilogue *epilogue),
                         const void *context);

/* A routine that does what ambi_loop_run would. NULL if there is nothing to do. */
ambi_routine *ambi_loop_prepare(const ambi_loop *loop, const ambi_array *inputs,
                                const ambi_array *outputs);

/* to = from, broadcast and converted, on all threads. The two coincide or do not overlap. */
void ambi_array_copy(const ambi_array *to, const ambi_array *from);
ambi_routine *ambi_array_copy_prepare(const ambi_array *to, const ambi_array *from);

/* Describes dense memory of the given shape. `strides` has room for `ndim` items. */
ambi_array ambi_dense_array(void *data, ambi_dtype dtype, int ndim, const int64_t *shape,
                            int64_t *strides);
