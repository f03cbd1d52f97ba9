/* The walk over a matrix that all elementwise loops share. Everything here is inlined. */

#define LOOP_PARAMETERS                                                                            \
    char *const *data, const int64_t *row_strides, int64_t rows, int64_t columns,                  \
        void *scratch __attribute__((unused))
#define LOOP_ARGUMENTS data, row_strides, rows, columns

#define UNUSED __attribute__((unused))

/* Computes element `i` from up to four inputs, and stores it unless `path` is the probe. Returns
 * whether the probe found it rare. */
#define ELEMENT_PARAMETERS                                                                         \
    const void *a, const void *b UNUSED, const void *c UNUSED, const void *d UNUSED, void *out,    \
        int64_t i, int path UNUSED
typedef i32 (*element_function)(ELEMENT_PARAMETERS);

/* Row r of an operand. The output follows the inputs, and stands in for those that are lacking. */
#define ROW_OF(k) (data[(k) < inputs ? (k) : inputs] + r * row_strides[(k) < inputs ? (k) : inputs])

AMBI_INLINE void map_1(element_function element, int inputs, char *const *data,
                       const int64_t *row_strides, int64_t rows, int64_t columns) {
    for (int64_t r = 0; r < rows; r++) {
        char *a = ROW_OF(0), *b = ROW_OF(1), *c = ROW_OF(2), *d = ROW_OF(3), *out = ROW_OF(4);
#pragma omp simd
        for (int64_t i = 0; i < columns; i++)
            element(a, b, c, d, out, i, PATH_QUICK);
    }
}

/* For an element with two paths; see RARELY. */
AMBI_INLINE void map_2(element_function element, int inputs, char *const *data,
                       const int64_t *row_strides, int64_t rows, int64_t columns) {
    for (int64_t r = 0; r < rows; r++) {
        char *a = ROW_OF(0), *b = ROW_OF(1), *c = ROW_OF(2), *d = ROW_OF(3), *out = ROW_OF(4);
        for (int64_t start = 0; start < columns; start += PATH_BLOCK) {
            int64_t end = columns - start > PATH_BLOCK ? start + PATH_BLOCK : columns;
            i32 rare = 0;
#pragma omp simd reduction(| : rare)
            for (int64_t i = start; i < end; i++)
                rare |= element(a, b, c, d, out, i, PATH_PROBE);
            if (rare) {
                for (int64_t i = start; i < end; i++)
                    element(a, b, c, d, out, i, PATH_CAREFUL);
            } else {
#pragma omp simd
                for (int64_t i = start; i < end; i++)
                    element(a, b, c, d, out, i, PATH_QUICK);
            }
        }
    }
}

#include "kernels/simd/elementwise_tests.inc"
