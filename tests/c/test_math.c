/* The error bounds of kernels/scalar/math.h, in units in the last place, judged by the C library in
 * a wider type. They hold with fused multiply-add and without. */
#include <ambi/ambi.h>
#include <float.h>

#include "check.h"

enum { SAMPLES = 20000 };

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

typedef struct {
    const char *name;
    ambi_tensor *(*function)(ambi_tensor *x);
    long double (*exact)(long double x);
    double low, high; /* where the interesting values are */
    double bound32, bound64;
} subject;

static const subject subjects[] = {
    {"exp", ambi_exp, expl, -110, 90, 1.5, 1.5},
    {"exp", ambi_exp, expl, -750, 715, 1.5, 1.5},
    {"expm1", ambi_expm1, expm1l, -3, 3, 2, 2},
    {"expm1", ambi_expm1, expm1l, -45, 715, 2, 2},
    {"log", ambi_log, logl, 0, 4, 1.5, 1.5},
    {"log1p", ambi_log1p, log1pl, -1, 4, 1.5, 1.5},
    {"tanh", ambi_tanh, tanhl, -10, 10, 3, 3},
    {"sigmoid", ambi_sigmoid, sigmoid, -110, 20, 3, 3},
    {"erf", ambi_erf, erfl, -5, 5, 1.5, 1.5},
    {"erfinv", ambi_erfinv, erfinv, -1, 1, 5, 3},
    {"erfinv", ambi_erfinv, erfinv, 0.9999, 1, 5, 3},
    /* x * normal_cdf(x). In float64 the rounding of x / sqrt(2) counts x^2 times. */
    {"gelu", ambi_gelu, gelu, -12.9, 6, 9, 400},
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

static void check_on(const subject *s, double *points, int count, ambi_dtype dtype) {
    static double results[SAMPLES];
    ambi_tensor *x = ambi_astype(ambi_from_data(points, AMBI_DIMS(count), AMBI_FLOAT64), dtype);
    ambi_to_data(x, points, AMBI_FLOAT64);
    ambi_to_data(s->function(x), results, AMBI_FLOAT64);
    for (int i = 0; i < count; i++) {
        double error = ulps(results[i], s->exact(points[i]), dtype);
        if (error > (dtype == AMBI_FLOAT32 ? s->bound32 : s->bound64)) {
            REPORT("%s(%a) in %s is off by %.2f ULP", s->name, points[i], ambi_dtype_name(dtype),
                   error);
            return;
        }
    }
}

static void check_subject(const subject *s, ambi_dtype dtype) {
    static double points[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        points[i] = s->low + (s->high - s->low) * fmod(i * 0.6180339887498949, 1);
    check_on(s, points, SAMPLES, dtype);
    if (s->exact == gelu)
        return;

    int count = 0;
    for (int exponent = DBL_MIN_EXP - DBL_MANT_DIG; exponent < DBL_MAX_EXP; exponent++) {
        points[count++] = ldexp(1.3, exponent);
        points[count++] = ldexp(-1.7, exponent);
        points[count++] = 1 - ldexp(1, exponent);
    }
    const double special[] = {0.0, -0.0, 1, -1, INFINITY, -INFINITY, NAN, FLT_MAX, DBL_MAX};
    memcpy(points + count, special, sizeof special);
    check_on(s, points, count + (int)(sizeof special / sizeof *special), dtype);
}

static void functions_keep_their_bounds(void) {
    for (size_t i = 0; i < sizeof subjects / sizeof *subjects; i++) {
        check_subject(&subjects[i], AMBI_FLOAT32);
        check_subject(&subjects[i], AMBI_FLOAT64);
    }
}

int main(void) {
    RUN(functions_keep_their_bounds);
    return FINISH();
}
