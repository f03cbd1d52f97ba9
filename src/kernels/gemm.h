/* Matrix products on raw memory. */
#pragma once

#include "kernels/array.h"
#include "kernels/routine.h"

/* Strides count elements, and may be zero or negative. Swapping them transposes the matrix. */
typedef struct {
    const void *data;
    int64_t row_stride, column_stride;
} ambi_matrix;

/* c = alpha * a b, or c += alpha * a b, where a is m x k, b is k x n and c is m x n. */
typedef struct {
    ambi_dtype dtype; /* of all three: float32 or float64 */
    int64_t m, n, k;
    ambi_matrix a, b;
    void *c; /* has adjacent columns, and overlaps neither operand */
    int64_t c_stride;
    double alpha;
    bool accumulate;
    const ambi_epilogue *epilogue; /* or NULL */
    bool b_is_packed;              /* b's data is what ambi_gemm_pack made, and its strides are 0 */
} ambi_gemm;

/* Uses all threads, or only the caller's inside a parallel region. Any size may be zero. */
void ambi_gemm_run(const ambi_gemm *product);

/* The same on the calling thread, for operands of `dtype`, which are converted as they are read. */
void ambi_gemm_run_converting(const ambi_gemm *product, ambi_dtype dtype);

/* A routine on a, b and c for a product with no epilogue, or NULL if nothing can be gained. An
 * operand that is the same in every run may be packed now. */
ambi_routine *ambi_gemm_prepare(const ambi_gemm *product, bool fixed_a, bool fixed_b);

/* Packs a whole k x n operand, with n above 1, into so many elements. */
int64_t ambi_gemm_packed_count(ambi_dtype dtype, int64_t k, int64_t n);
void ambi_gemm_pack(ambi_dtype dtype, void *to, ambi_matrix b, int64_t k, int64_t n);

/* A product's cost, counted in multiplications and at least 1, and the cost that is worth a thread.
 */
int64_t ambi_gemm_work(int64_t m, int64_t n, int64_t k);
#define AMBI_GEMM_GRAIN (INT64_C(1) << 18)

/* Into how many ranges of whole `unit`s to cut the columns of an m x n result. It divides `parts`,
 * and the rows are cut into the quotient. */
int ambi_gemm_column_parts(int64_t m, int64_t n, int64_t unit, int parts);

/* The matrix that starts at (row, column) of one whose elements have `size` bytes. */
static inline ambi_matrix ambi_matrix_at(ambi_matrix x, int64_t row, int64_t column, int64_t size) {
    x.data = (const char *)x.data + (row * x.row_stride + column * x.column_stride) * size;
    return x;
}

static inline ambi_matrix ambi_matrix_transposed(ambi_matrix x) {
    return (ambi_matrix){x.data, x.column_stride, x.row_stride};
}
