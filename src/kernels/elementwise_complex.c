/* The elementwise loops for complex numbers, and the functions that the C library lacks. */
#include <math.h>

#include "kernels/elementwise.h"
#include "kernels/scalar/operators.h"

/* As in NumPy, and unlike C's product, this does not try to recover an infinity from NaNs. */
#define PRODUCT(x, y)                                                                              \
    __builtin_complex(__real__(x) * __real__(y) - __imag__(x) * __imag__(y),                       \
                      __real__(x) * __imag__(y) + __imag__(x) * __real__(y))

static inline f64 complex_abs(c128 z) {
    f64 square = __real__ z * __real__ z + __imag__ z * __imag__ z;
    return square > 0x1p-900 && square < INFINITY ? sqrt(square) : __builtin_cabs(z);
}

/* Products keep the sign of a zero, and an infinite part, better than complex arithmetic does. */
static c128 scaled(c128 z, f64 factor) {
    return __builtin_complex(__real__ z * factor, __imag__ z * factor);
}

static c128 complex_log2(c128 z) {
    return scaled(__builtin_clog(z), LOG2_E);
}

static c128 complex_log10(c128 z) {
    return scaled(__builtin_clog(z), LOG10_E);
}

static c128 complex_exp2(c128 z) {
    if (!(fabs(__real__ z) < 1000))
        return __builtin_cexp(scaled(z, LOG_OF_2));
    return scaled(__builtin_cexp(__builtin_complex(0.0, __imag__ z * LOG_OF_2)), exp2(__real__ z));
}

/* e^a cos b - 1 = expm1(a) cos b - 2 sin^2(b / 2), which does not cancel near 0. */
static c128 complex_expm1(c128 z) {
    f64 a = __real__ z, b = __imag__ z, half_sine = sin(b / 2);
    if (!(fabs(a) < 1))
        return __builtin_cexp(z) - 1;
    return __builtin_complex(expm1(a) * cos(b) - 2 * half_sine * half_sine + 0.0, exp(a) * sin(b));
}

/* Near 0, |1 + z|^2 - 1 is found without adding 1. */
static c128 complex_log1p(c128 z) {
    f64 a = __real__ z, b = __imag__ z;
    if (!(fabs(a) < 0.5 && fabs(b) < 0.5))
        return __builtin_clog(__builtin_complex(1 + a, b));
    return __builtin_complex(log1p(fma(b, b, 2 * a) + a * a) / 2, atan2(b, 1 + a));
}

/* An infinite part outweighs a finite one. Dividing by the larger first keeps the length in range.
 */
static c128 complex_sign(c128 z) {
    f64 a = __real__ z, b = __imag__ z, larger = fmax(fabs(a), fabs(b));
    if (isnan(a) || isnan(b) || (isinf(a) && isinf(b)))
        return __builtin_complex((f64)NAN, (f64)NAN);
    if (larger == 0)
        return 0;
    a = isinf(a) ? copysign(1, a) : a / larger;
    b = isinf(b) ? copysign(1, b) : b / larger;
    f64 length = hypot(a, b);
    return __builtin_complex(a / length, b / length);
}

/* A small whole exponent is done by products, which are exact where they can be. */
static c128 complex_power(c128 base, c128 exponent) {
    f64 real = __real__ exponent;
    if (exponent == 0)
        return 1;
    if (base == 0)
        return real > 0 ? 0 : __builtin_complex((f64)NAN, (f64)NAN);
    if (__imag__ exponent != 0 || !(fabs(real) < 100) || real != trunc(real))
        return __builtin_cpow(base, exponent);
    int count = (int)fabs(real);
    for (; count % 2 == 0; count /= 2)
        base *= base;
    c128 result = base;
    while (count /= 2) {
        base *= base;
        result = count % 2 ? result * base : result;
    }
    return real < 0 ? 1 / result : result;
}

#include "kernels/simd/elementwise_map.inc"

#define LOOPS_OF(type) const ambi_dtype_loops AMBI_JOIN(ambi_loops, type)
#define NORMAL(value) (value)
#define EXPRESSION(real, integer, complex) complex

#define TAKES(kinds, cost) ((kinds)&AMBI_COMPLEX)
#define T c128
#include "kernels/simd/elementwise.inc"
#undef TAKES

#define TAKES(kinds, cost) ((kinds)&AMBI_COMPLEX && (cost) <= AMBI_CHEAP)
#define T c64
#include "kernels/simd/elementwise.inc"
