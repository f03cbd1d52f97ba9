/* The gamma and Bessel families, one element at a time in float64. Each takes its order as an
 * argument, so that its derivative is in the family. See types.h for the rules of this folder. */
#pragma once

#include "kernels/scalar/math.h"

#define AMBI_OUTLINE static __attribute__((noinline, unused))

/* lgamma writes a global sign, which threads would race for. */
extern double ambi_lgamma_r(double x, int *sign) __asm__("lgamma_r");

AMBI_OUTLINE f64 gammaln_f64(f64 x) {
    int sign;
    return ambi_lgamma_r(x, &sign);
}

/* B(2 k) / (2 k) for k from 1, where B are the Bernoulli numbers. */
enum { BERNOULLI_TERMS = 9 };
static const f64 bernoulli_terms[BERNOULLI_TERMS] __attribute__((unused)) = {
    1.0 / 12,       -1.0 / 120, 1.0 / 252,      -1.0 / 240,     1.0 / 132,
    -691.0 / 32760, 1.0 / 12,   -3617.0 / 8160, 43867.0 / 14364};

/* digamma(x) - digamma(root) for x > 0, with x - root drawn out of every term, so that it is
 * accurate at the root too. Ten steps of the recurrence lead to the asymptotic series. */
AMBI_OUTLINE f64 positive_digamma(f64 x) {
    const f64 root = 0x1.762d86356be3fp0, gap = x - root - 0x1.b86a722197829p-54;
    f64 u = 1 / (x + 10), v = 1 / (root + 10), series = 0, slope = 0;
    for (int k = BERNOULLI_TERMS - 1; k >= 0; k--) {
        series = series * (v * v) + bernoulli_terms[k];
        slope = slope * (u * u) + series;
    }
    f64 sum = u * v * (0.5 + (u + v) * slope);
    for (int k = 9; k > 0; k--)
        sum += 1 / (x + k) / (root + k);
    return gap / root / x + (gap * sum + log1p_f64(gap * v));
}

/* The sum of n! / (x + k)^(n + 1) over k from 0, for x > 0, by Euler and Maclaurin. The terms are
 * taken relative to the first, which keeps them in range. */
AMBI_OUTLINE f64 power_sum(f64 n, f64 x) {
    f64 sum = 0, term = 1, steps = 0;
    while (x + steps < n + 12 && term > 0x1p-60) {
        sum += term;
        steps++;
        /* A vast x is not changed by a step. */
        term = x < 0x1p52 ? __builtin_pow(x / (x + steps), n + 1) : __builtin_exp(-n / x * steps);
    }
    f64 end = x + steps, tail = end / n + 0.5, factor = (n + 1) / end;
    for (int k = 0; k < BERNOULLI_TERMS && term > 0x1p-60; k++) {
        tail += bernoulli_terms[k] * factor;
        factor *= (n + 2 * k + 2) / (2 * k + 2) * (n + 2 * k + 3) / (2 * k + 3) / end / end;
    }
    sum = (sum + term * tail) / x;
    if (n > 170)
        return sum * __builtin_exp(gammaln_f64(n + 1) - n * __builtin_log(x));
    f64 root = __builtin_pow(x, -n / 2), factorial = 1;
    for (int k = 2; k <= (int)n; k++)
        factorial *= k;
    return sum * root * factorial * root;
}

/* The nth derivative of digamma. At a pole, zero has the limit from its own side, and a negative
 * integer has the limit that both sides share, or NaN. */
AMBI_OUTLINE f64 polygamma_f64(f64 n, f64 x) {
    const f64 infinity = __builtin_inf(), sign = __builtin_fmod(n, 2) == 1 ? 1 : -1;
    if (!(n >= 0 && n < infinity && n == __builtin_floor(n) && x > -infinity))
        return __builtin_nan("");
    if (x == infinity)
        return n == 0 ? x : sign * 0;
    if (x > 0)
        return n == 0 ? positive_digamma(x) : sign * power_sum(n, x);
    f64 below = x - __builtin_floor(x), above = __builtin_ceil(x) - x;
    if (above == 0)
        return sign > 0 ? infinity : x == 0 ? -1 / x : __builtin_nan("");
    if (n == 0)
        return positive_digamma(1 - x) -
               HALF_TURN / __builtin_tan(HALF_TURN * (x - __builtin_rint(x)));
    return sign * power_sum(n, below) + power_sum(n, above) - power_sum(n, 1 - x);
}

/* The modified Bessel function of the first kind, of a whole order n up to 1,024; else NaN. */
AMBI_OUTLINE f64 bessel_i_f64(f64 n, f64 x) {
    f64 a = __builtin_fabs(x), term = 1, sum = 1;
    if (!(n >= 0 && n <= 1024 && n == __builtin_floor(n)))
        return __builtin_nan("");
    if (!(a < 720))
        sum = a * __builtin_inf();
    else if (a < 20 + n * n) {
        for (int k = 1; term > sum * 0x1p-55; k++)
            sum += term *= a / (2 * k) * (a / (2 * (k + n)));
        for (int k = 1; k <= n; k++)
            sum *= a / (2 * k);
    } else {
        for (int k = 1; __builtin_fabs(term) > 0x1p-55; k++)
            sum += term *= ((2 * k - 1) * (2 * k - 1) - 4 * n * n) / (8 * k * a);
        f64 root = __builtin_exp(a / 2);
        sum = sum / __builtin_sqrt(2 * HALF_TURN * a) * root * root;
    }
    return __builtin_fmod(n, 2) == 1 ? __builtin_copysign(sum, x) : sum;
}
