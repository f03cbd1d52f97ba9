/* The error bounds of docs/accuracy.md, in units in the last place, judged by the C library in a
 * wider type. They hold with fused multiply-add and without.
 *
 * `test_math N` takes N times the samples, and prints the largest errors. */
#include <ambi/ambi.h>
#include <float.h>
#include <stdlib.h>

#include "check.h"

enum { SAMPLES = 8000 };

static long rounds = 1;

static long double sigmoid(long double x) {
    return 1 / (1 + expl(-x));
}

static long double normal_cdf(long double x) {
    return erfcl(-x / sqrtl(2)) / 2;
}

/* Newton's method on log erfc, which is concave, so that it converges from anywhere. */
static long double erfinv(long double y) {
    long double a = fabsl(y), half_root_pi = sqrtl(acosl(-1)) / 2, x = a * half_root_pi;
    if (!(a < 1))
        return a == 1 ? y * INFINITY : NAN;
    for (int turn = 0; turn < 9; turn++) {
        long double gap = a < 0.5 ? a - erfl(x) : erfcl(x) * logl(erfcl(x) / (1 - a));
        x += gap * half_root_pi * expl(x * x);
    }
    return copysignl(x, y);
}

static long double gelu(long double x) {
    return x * normal_cdf(x);
}

static long double rsqrt(long double x) {
    return 1 / sqrtl(x);
}

static long double softplus(long double x) {
    return (x > 0 ? x : 0) + log1pl(expl(-fabsl(x)));
}

static long double logaddexp(long double x, long double y) {
    return (x > y ? x : y) + log1pl(expl(x == y ? 0 : -fabsl(x - y)));
}

/* The recurrence, and then the asymptotic series. For x > 0. */
static long double digamma(long double x) {
    long double end = x + 100, z = 1 / (end * end);
    long double rest = z * (1.0L / 12 - z * (1.0L / 120 - z * (1.0L / 252 - z / 240)));
    for (int k = 99; k >= 0; k--)
        rest += 1 / (x + k);
    return logl(end) - 1 / (2 * end) - rest;
}

static long double bessel_i0(long double x) {
    long double sum = 1, term = 1;
    for (int k = 1; term > sum * LDBL_EPSILON; k++)
        sum += term *= x * x / (4 * k * k);
    return sum;
}

static long double floor_remainder(long double x, long double y) {
    long double rest = fmodl(x, y);
    return rest == 0 ? copysignl(0, y) : (rest < 0) != (y < 0) ? rest + y : rest;
}

typedef struct {
    double low, high;
} range;

/* A function of one operand or of two. */
typedef struct {
    const char *name;
    ambi_tensor *(*unary)(ambi_tensor *x);
    long double (*exact_unary)(long double x);
    ambi_tensor *(*binary)(ambi_tensor *x, ambi_tensor *y);
    long double (*exact_binary)(long double x, long double y);
    double bound32, bound64;
    range x, y;          /* where the interesting values are */
    bool in_range_alone; /* the bound, or the judge, does not hold for every number */
} subject;

#define UNARY(name, exact) #name, ambi_##name, exact, NULL, NULL
#define BINARY(name, exact) #name, NULL, NULL, ambi_##name, exact

static const subject subjects[] = {
    {UNARY(sqrt, sqrtl), 0.5, 0.5, {0, 4}},
    {UNARY(rsqrt, rsqrt), 1.5, 1.5, {0, 4}},
    {UNARY(cbrt, cbrtl), 1, 1, {-9, 9}},
    {UNARY(exp, expl), 1.5, 1.5, {-110, 90}},
    {UNARY(exp, expl), 1.5, 1.5, {-750, 715}},
    {UNARY(exp2, exp2l), 1.5, 1.5, {-155, 130}},
    {UNARY(exp2, exp2l), 1.5, 1.5, {-1080, 1030}},
    {UNARY(expm1, expm1l), 2, 2, {-3, 3}},
    {UNARY(expm1, expm1l), 2, 2, {-45, 715}},
    {UNARY(log, logl), 1.5, 1.5, {0, 4}},
    {UNARY(log1p, log1pl), 1.5, 1.5, {-1, 4}},
    {UNARY(log2, log2l), 2, 2, {0, 4}},
    {UNARY(log10, log10l), 2, 2, {0, 4}},
    {UNARY(sin, sinl), 1, 1, {-10, 10}},
    {UNARY(sin, sinl), 1, 1, {-2e5, 2e5}},
    {UNARY(sin, sinl), 1, 1, {-5e9, 5e9}},
    {UNARY(cos, cosl), 1, 1, {-10, 10}},
    {UNARY(cos, cosl), 1, 1, {-2e5, 2e5}},
    {UNARY(cos, cosl), 1, 1, {-5e9, 5e9}},
    {UNARY(tan, tanl), 3, 3, {-10, 10}},
    {UNARY(tan, tanl), 3, 3, {-2e5, 2e5}},
    {UNARY(asin, asinl), 2.5, 2.5, {-1, 1}},
    {UNARY(acos, acosl), 1.5, 1.5, {-1, 1}},
    {UNARY(atan, atanl), 1.5, 1.5, {-4, 4}},
    {UNARY(sinh, sinhl), 2, 2, {-3, 3}},
    {UNARY(sinh, sinhl), 2, 2, {-95, 715}},
    {UNARY(cosh, coshl), 2, 2, {-3, 3}},
    {UNARY(cosh, coshl), 2, 2, {-95, 715}},
    {UNARY(tanh, tanhl), 3, 3, {-10, 10}},
    {UNARY(asinh, asinhl), 2, 2, {-3, 3}},
    {UNARY(acosh, acoshl), 2, 2, {1, 4}},
    {UNARY(atanh, atanhl), 3, 3, {-1, 1}},
    {UNARY(sigmoid, sigmoid), 3, 3, {-110, 20}},
    {UNARY(softplus, softplus), 2.5, 2.5, {-20, 20}},
    {UNARY(erf, erfl), 1.5, 1.5, {-5, 5}},
    {UNARY(erfc, erfcl), 4, 4, {-5, 28}},
    {UNARY(erfinv, erfinv), 5, 3, {-1, 1}},
    {UNARY(erfinv, erfinv), 5, 3, {0.9999, 1}},
    {UNARY(gammaln, lgammal), 1, 4, {0, 20}, .in_range_alone = true},
    {UNARY(digamma, digamma), 1, 6, {0, 1.4}, .in_range_alone = true},
    {UNARY(digamma, digamma), 1, 6, {1.5, 40}, .in_range_alone = true},
    {UNARY(i0, bessel_i0), 1, 16, {-40, 40}, .in_range_alone = true},
    /* x * normal_cdf(x). In float64 the rounding of x / sqrt(2) counts x^2 times. */
    {UNARY(gelu, gelu), 9, 400, {-12.9, 6}, .in_range_alone = true},
    {BINARY(power, powl), 1.5, 1.5, {0, 4}, {-60, 60}},
    {BINARY(power, powl), 1.5, 1.5, {0.7, 1.42}, {-250, 250}},
    {BINARY(power, powl), 1.5, 1.5, {0.7, 1.42}, {-2000, 2000}},
    {BINARY(hypot, hypotl), 1.5, 1.5, {-4, 4}, {-4, 4}},
    {BINARY(atan2, atan2l), 2, 2, {-4, 4}, {-4, 4}},
    {BINARY(fmod, fmodl), 0, 0, {-1e7, 1e7}, {-4, 4}},
    {BINARY(remainder, floor_remainder), 0.501, 0.501, {-100, 100}, {-4, 4}},
    /* Where the result is near 0, its error is absolute. */
    {BINARY(logaddexp, logaddexp), 2, 2, {1, 9}, {-9, 9}, .in_range_alone = true},
};

static double ulps(double actual, long double exact, ambi_dtype dtype) {
    double rounded = dtype == AMBI_FLOAT32 ? (float)exact : (double)exact;
    if (isnan(rounded) || isnan(actual))
        return isnan(rounded) && isnan(actual) ? 0 : INFINITY;
    if (isinf(rounded) || exact == 0)
        return actual == rounded && !signbit(actual) == !signbit(rounded) ? 0 : INFINITY;
    int lowest = dtype == AMBI_FLOAT32 ? FLT_MIN_EXP : DBL_MIN_EXP, exponent;
    (void)frexpl(exact, &exponent);
    exponent = exponent < lowest ? lowest : exponent;
    int digits = dtype == AMBI_FLOAT32 ? FLT_MANT_DIG : DBL_MANT_DIG;
    return (double)ldexpl(fabsl(actual - exact), digits - exponent);
}

static ambi_tensor *rounded_to(ambi_dtype dtype, double *points, int count) {
    ambi_tensor *x = ambi_astype(ambi_from_data(points, AMBI_DIMS(count), AMBI_FLOAT64), dtype);
    ambi_to_data(x, points, AMBI_FLOAT64);
    return x;
}

typedef struct {
    double error, x, y;
} worst_case;

static double xs[SAMPLES], ys[SAMPLES], results[SAMPLES];

/* Tries the first `count` of xs and ys. */
static void try_points(const subject *s, ambi_dtype dtype, int count, worst_case *worst) {
    ambi_scope scope = ambi_scope_open();
    ambi_tensor *x = rounded_to(dtype, xs, count), *y = rounded_to(dtype, ys, count);
    ambi_to_data(s->unary ? s->unary(x) : s->binary(x, y), results, AMBI_FLOAT64);
    ambi_scope_close(scope);
    for (int i = 0; i < count; i++) {
        long double exact = s->unary ? s->exact_unary(xs[i]) : s->exact_binary(xs[i], ys[i]);
        double error = ulps(results[i], exact, dtype);
        if (error > worst->error)
            *worst = (worst_case){error, xs[i], ys[i]};
    }
}

/* Points that fill the ranges evenly, each with all its digits. */
static int spread_points(const subject *s, long round) {
    for (int i = 0; i < SAMPLES; i++) {
        long double n = (long double)round * SAMPLES + i;
        xs[i] = (double)(s->x.low + (s->x.high - s->x.low) * fmodl(n * 0.754877666246692760L, 1));
        ys[i] = (double)(s->y.low + (s->y.high - s->y.low) * fmodl(n * 0.569840290998053266L, 1));
    }
    return SAMPLES;
}

/* Every exponent, with either sign and just below 1. */
static int points_of_each_size(void) {
    int count = 0;
    for (int exponent = DBL_MIN_EXP - DBL_MANT_DIG; exponent < DBL_MAX_EXP; exponent++) {
        const double pairs[][2] = {{ldexp(1.3, exponent), ldexp(1.9, exponent + exponent % 30)},
                                   {ldexp(-1.7, exponent), exponent % 7 - 0.5 * (exponent % 2)},
                                   {1 - ldexp(1, exponent), ldexp(-1.1, -exponent)}};
        for (int i = 0; i < 3; i++, count++) {
            xs[count] = pairs[i][0];
            ys[count] = pairs[i][1];
        }
    }
    return count;
}

static int special_points(void) {
    const double sizes[] = {0, DBL_TRUE_MIN, DBL_MIN,  FLT_TRUE_MIN, FLT_MIN, 0.5,      1,  2,
                            3, acos(0),      acos(-1), FLT_MAX,      DBL_MAX, INFINITY, NAN};
    enum { COUNT = 2 * sizeof sizes / sizeof *sizes };
    for (int i = 0; i < COUNT * COUNT; i++) {
        xs[i] = (i % 2 ? -1 : 1) * sizes[i % COUNT / 2];
        ys[i] = (i / COUNT % 2 ? -1 : 1) * sizes[i / COUNT / 2];
    }
    return COUNT * COUNT;
}

static double check_subject(const subject *s, ambi_dtype dtype, double bound) {
    worst_case worst = {0};
    for (long round = 0; round < rounds; round++)
        try_points(s, dtype, spread_points(s, round), &worst);
    if (!s->in_range_alone) {
        try_points(s, dtype, points_of_each_size(), &worst);
        try_points(s, dtype, special_points(), &worst);
    }
    if (worst.error > bound)
        REPORT("%s(%a, %a) in %s is off by %.2f ULP", s->name, worst.x, worst.y,
               ambi_dtype_name(dtype), worst.error);
    return worst.error;
}

static void functions_keep_their_bounds(void) {
    for (const subject *s = subjects; s < subjects + sizeof subjects / sizeof *subjects; s++) {
        double error32 = check_subject(s, AMBI_FLOAT32, s->bound32);
        double error64 = check_subject(s, AMBI_FLOAT64, s->bound64);
        if (rounds > 1)
            printf("%-10s %6.2f %6.2f\n", s->name, error32, error64);
    }
}

int main(int count, char **arguments) {
    rounds = count > 1 ? strtol(arguments[1], NULL, 10) : 1;
    RUN(functions_keep_their_bounds);
    return FINISH();
}
