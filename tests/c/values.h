/* Small tensors and their expected values, written out, for tests that see only the public headers.
 */
#pragma once

#include <ambi/ambi.h>

#include "check.h"

#define LIST(type, ...) (type[]){__VA_ARGS__}, (int)(sizeof((type[]){__VA_ARGS__}) / sizeof(type))
#define TENSORS(...) LIST(ambi_tensor *, __VA_ARGS__)
#define REALS(...) vector(AMBI_FLOAT64, LIST(double, __VA_ARGS__))
#define WHOLES(...) vector(AMBI_INT64, LIST(double, __VA_ARGS__))
#define MASK(...) vector(AMBI_BOOL, LIST(double, __VA_ARGS__))

/* Its elements in C order, or its sizes, are these. */
#define GIVES(x, ...) check_values(__LINE__, x, LIST(double, __VA_ARGS__))
#define HAS_SHAPE(x, ...) check_values(__LINE__, listed(ambi_shape(x)), LIST(double, __VA_ARGS__))

static inline ambi_tensor *vector(ambi_dtype dtype, const double *values, int count) {
    return ambi_astype(ambi_from_data(values, AMBI_DIMS(count), AMBI_FLOAT64), dtype);
}

static inline ambi_tensor *listed(ambi_dims dims) {
    return ambi_from_data(dims.at, AMBI_DIMS(dims.count), AMBI_INT64);
}

static inline ambi_tensor *in_rows(int64_t count, ambi_tensor *x) {
    return ambi_reshape(x, AMBI_DIMS(count, -1));
}

static inline ambi_tensor *total(ambi_tensor *x) {
    return ambi_sum(x, AMBI_ALL_AXES, AMBI_DEFAULT_DTYPE, false);
}

static inline ambi_tensor *exceeds(ambi_tensor *x, double bound) {
    return ambi_greater(total(x), ambi_scalar(bound));
}

static inline void check_values(int line, ambi_tensor *x, const double *expected, int count) {
    double actual[32] = {0};
    ambi_dim found = ambi_element_count(x);
    if (found == count && count <= 32)
        ambi_to_data(x, actual, AMBI_FLOAT64);
    const char *message;
    if (ambi_take_error(&message) != AMBI_OK || found != count || count > 32) {
        REPORT("line %d gives %lld elements, not %d. %s", line, (long long)found, count, message);
        return;
    }
    for (int i = 0; i < count; i++)
        if (!(fabs(actual[i] - expected[i]) <= 1e-6 * fmax(1, fabs(expected[i]))))
            REPORT("line %d: element %d is %.9g, not %.9g", line, i, actual[i], expected[i]);
}
