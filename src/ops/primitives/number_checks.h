/* The effect that raises where Python's arithmetic would, or where its result has no place in 64
 * bits. The arithmetic itself is done by ordinary nodes. */
#pragma once

#include "ir/primitive.h"
#include "tensor/dtype.h"

typedef enum {
    AMBI_CHECK_SUM,
    AMBI_CHECK_DIFFERENCE,
    AMBI_CHECK_PRODUCT,
    AMBI_CHECK_QUOTIENT,
    AMBI_CHECK_REMAINDER,
    AMBI_CHECK_POWER,
    AMBI_CHECK_LEFT_SHIFT,
    AMBI_CHECK_RIGHT_SHIFT,
    AMBI_CHECK_MATH_POWER,
    AMBI_CHECK_MATH,     /* `y` is what a function of the module `math` gave for `x` */
    AMBI_CHECK_INTEGER,  /* `x`, a float64 or a uint64, can be an int64 */
    AMBI_CHECK_FITS,     /* the integer `x` is in the range of the dtype whose number is `y` */
    AMBI_CHECK_EXPONENT, /* an integer tensor can be raised to `y` */
    AMBI_CHECK_COUNT
} ambi_number_check;

/* `x` and `y` are 0-d, and have one dtype of 64 bits. */
void ambi_check_number(ambi_number_check check, ambi_tensor *x, ambi_tensor *y);

/* Whether an integer dtype has this value. */
static inline bool ambi_holds_integer(ambi_dtype dtype, int64_t value) {
    bool is_signed = ambi_is_kind(dtype, AMBI_SIGNED);
    int bits = 8 * (int)ambi_dtype_size(dtype) - is_signed;
    int64_t highest = bits < 63 ? (INT64_C(1) << bits) - 1 : INT64_MAX;
    return value <= highest && value >= (is_signed ? -highest - 1 : 0);
}
