/* Implicit reparameterisation (Figurnov, Mohamed and Mnih, 2018). A gamma variable x of shape a
 * that keeps its quantile P(a, x) moves by dx/da = -(dP/da) / density. What is computed here is the
 * rate h = d log(x) / da, from log(x), so that it is right where x underflows. */
#include <float.h>
#include <math.h>
#include <pthread.h>

#include "kernels/random/tile.h"

enum { TILE = AMBI_RANDOM_TILE };

#define TOLERANCE 1e-13

static f64 digamma(f64 x) {
    f64 below = 0;
    for (int step = 0; step < 12 && x < 12; step++)
        below += 1 / x++;
    f64 z = 1 / (x * x);
    f64 series = z * (1. / 12 - z * (1. / 120 - z * (1. / 252 - z * (1. / 240 - z / 132))));
    return log(x) - 0.5 / x - series - below;
}

/* P is x^a e^-x / a! times the sum over n of x^n / ((a + 1) ... (a + n)). */
static f64 rate_by_series(f64 a, f64 x, f64 log_x) {
    f64 term = 1, sum = 1, harmonic = 0, descent = 0; /* the last is -d sum / da */
    for (int n = 1; term > TOLERANCE * sum; n++) {
        f64 inverse = 1 / (a + n);
        term *= x * inverse;
        harmonic += inverse;
        sum += term;
        descent += term * harmonic;
    }
    return (descent - (log_x - digamma(a + 1)) * sum) / a;
}

/* 1 - P is x^a e^-x / (a - 1)! over Legendre's continued fraction, whose nth numerator is n (a - n)
 * and whose nth denominator is x + 2n + 1 - a. Lentz's method makes it a product of ratios
 * above / below, and each of these is carried with its logarithmic derivative by a. */
static f64 rate_by_fraction(f64 a, f64 x, f64 log_x) {
    f64 above = x + 1 - a, above_rate = -1 / above, below = INFINITY, below_rate = 0;
    f64 fraction = above, fraction_rate = above_rate, change = 1;
    for (int n = 1; change > TOLERANCE; n++) {
        f64 numerator = n * (a - n), denominator = x + 2 * n + 1 - a;
        f64 above_slope = (n - numerator * above_rate) / above - 1;
        f64 below_slope = (n - numerator * below_rate) / below - 1;
        above = denominator + numerator / above;
        below = denominator + numerator / below;
        above_rate = above_slope / above;
        below_rate = below_slope / below;
        fraction *= above / below;
        fraction_rate += above_rate - below_rate;
        change = fabs(above / below - 1) + fabs(above_rate - below_rate);
    }
    return (log_x - digamma(a) - fraction_rate) / fraction;
}

/* Near the mean both of those need about sqrt(a) terms. But with s = log(x / a), the rate obeys
 *
 *     h' = a (e^s - 1) h - s - log(a) + digamma(a),
 *
 * which is solved by h = h0 / a + h1 / a^2 + ..., where h0 = s / (e^s - 1), and each next function
 * is (h'(s) - h'(0)) / (e^s - 1) of the one before. The table holds their Taylor coefficients. */
enum { ORDERS = 8, TERMS = 14, KNOWN_TERMS = TERMS + 2 * ORDERS, LARGE_SHAPE = 12 };

static f64 expansion[ORDERS][KNOWN_TERMS];

static void fill_expansion(void) {
    f64 *first = expansion[0];
    first[0] = 1;
    for (int n = 1; n < KNOWN_TERMS; n++) {
        f64 factorial = 1;
        for (int k = 1; k <= n; k++) {
            factorial *= k + 1;
            first[n] -= first[n - k] / factorial;
        }
    }
    for (int order = 1; order < ORDERS; order++)
        for (int n = 0; n < KNOWN_TERMS - 2 * order; n++)
            for (int k = 0; k <= n; k++)
                expansion[order][n] += (k + 2) * expansion[order - 1][k + 2] * first[n - k];
}

static f64 rate_by_expansion(f64 a, f64 s) {
    f64 functions[ORDERS] = {0}, rate = 0, inverse = 1 / a;
    for (int n = TERMS - 1; n >= 0; n--)
        for (int order = 0; order < ORDERS; order++)
            functions[order] = functions[order] * s + expansion[order][n];
    for (int order = ORDERS - 1; order >= 0; order--)
        rate = (rate + functions[order]) * inverse;
    return rate;
}

/* It stays finite, so that its product with a value that has underflowed is zero. */
static f64 rate_of(f64 a, f64 log_x) {
    if (isinf(log_x))
        return 0;
    f64 s = log_x - log(a);
    if (a >= LARGE_SHAPE && fabs(s) <= 1)
        return rate_by_expansion(a, s);
    f64 x = exp(log_x);
    f64 rate = x < a + 3 ? rate_by_series(a, x, log_x) : rate_by_fraction(a, x, log_x);
    return rate > DBL_MAX ? DBL_MAX : rate;
}

static void log_gammas(f64 *logs, const ambi_random_tile *tile, const f64 *shapes, int which) {
    ambi_gamma_parts parts;
    AMBI_ISA_PICK(ambi_samplers)->gamma_parts(&parts, tile, shapes, which);
    for (int i = 0; i < tile->count; i++)
        logs[i] = log(parts.base[i]) + parts.boost[i] / fabs(shapes[i]);
}

/* The value is the sigmoid of the difference of two logarithms. */
static void make_beta_slopes(const ambi_random_tile *tile, int parameter) {
    const f64 *shapes[] = {tile->a, tile->b};
    f64 logs[2][TILE] = {0}, *slopes = tile->out;
    for (int which = 0; which < 2; which++)
        log_gammas(logs[which], tile, shapes[which], which);
    for (int i = 0; i < tile->count; i++) {
        f64 odds = exp(-fabs(logs[0][i] - logs[1][i]));
        f64 rate = rate_of(shapes[parameter][i], logs[parameter][i]);
        slopes[i] = (parameter ? -rate : rate) * odds / ((1 + odds) * (1 + odds));
    }
}

void ambi_make_slopes(const ambi_random_tile *tile, ambi_distribution distribution, int parameter) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_expansion);
    if (distribution == AMBI_SAMPLE_beta) {
        make_beta_slopes(tile, parameter);
        return;
    }
    bool in_degrees =
        distribution == AMBI_SAMPLE_chisquare || distribution == AMBI_SAMPLE_student_t;
    f64 shapes[TILE] = {0}, logs[TILE] = {0}, *slopes = tile->out, pace = in_degrees ? 0.5 : 1;
    for (int i = 0; i < tile->count; i++)
        shapes[i] = pace * ((const f64 *)tile->a)[i];
    log_gammas(logs, tile, shapes, 0);
    AMBI_ISA_PICK(ambi_samplers)->make[distribution](tile);
    for (int i = 0; i < tile->count; i++) {
        f64 rate = rate_of(shapes[i], logs[i]);
        if (distribution == AMBI_SAMPLE_student_t) /* a normal value over sqrt(x / a) */
            rate = (1 / shapes[i] - rate) / 2;
        slopes[i] = distribution == AMBI_SAMPLE_log_gamma ? rate : slopes[i] * (pace * rate);
    }
}
