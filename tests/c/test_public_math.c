/* Each public function of mathematics, called from C on a case that can be worked by hand. The
 * operator table checks them at length, through Python. */
#include "values.h"

#define ALL AMBI_ALL_AXES
#define USUAL AMBI_DEFAULT_DTYPE

static const double pi = 3.14159265358979323846;

static void functions_of_the_c_library(void) {
    static const struct {
        ambi_tensor *(*ours)(ambi_tensor *);
        double (*theirs)(double);
    } unary[] = {
        {ambi_acos, acos},   {ambi_asin, asin},   {ambi_asinh, asinh},    {ambi_atan, atan},
        {ambi_atanh, atanh}, {ambi_cbrt, cbrt},   {ambi_ceil, ceil},      {ambi_cosh, cosh},
        {ambi_erf, erf},     {ambi_erfc, erfc},   {ambi_exp2, exp2},      {ambi_expm1, expm1},
        {ambi_fabs, fabs},   {ambi_floor, floor}, {ambi_gammaln, lgamma}, {ambi_log1p, log1p},
        {ambi_rint, rint},   {ambi_sinh, sinh},   {ambi_tan, tan},        {ambi_trunc, trunc},
    };
    static const struct {
        ambi_tensor *(*ours)(ambi_tensor *, ambi_tensor *);
        double (*theirs)(double, double);
    } binary[] = {
        {ambi_atan2, atan2}, {ambi_copysign, copysign}, {ambi_float_power, pow}, {ambi_fmax, fmax},
        {ambi_fmin, fmin},   {ambi_fmod, fmod},         {ambi_hypot, hypot},     {ambi_power, pow},
    };
    for (size_t i = 0; i < sizeof unary / sizeof *unary; i++)
        GIVES(unary[i].ours(REALS(-0.75, 0.625)), unary[i].theirs(-0.75), unary[i].theirs(0.625));
    for (size_t i = 0; i < sizeof binary / sizeof *binary; i++)
        GIVES(binary[i].ours(REALS(-7, 2.5), REALS(2, -3)), binary[i].theirs(-7, 2),
              binary[i].theirs(2.5, -3));
}

static void arithmetic(void) {
    ambi_tensor *x = REALS(-2, 0, 4), *first, *second;
    GIVES(ambi_positive(x), -2, 0, 4);
    GIVES(ambi_sign(x), -1, 0, 1);
    GIVES(ambi_heaviside(x, ambi_scalar(0.5)), 0, 0.5, 1);
    GIVES(ambi_clip(x, NULL, ambi_scalar(1)), -2, 0, 1);
    GIVES(ambi_floor_divide(x, ambi_scalar(3)), -1, 0, 1);
    ambi_divmod(x, ambi_scalar(3), &first, &second);
    GIVES(ambi_concatenate(TENSORS(first, second), 0), -1, 0, 1, 1, 0, 1);
    ambi_modf(REALS(-1.25), &first, &second);
    GIVES(ambi_concatenate(TENSORS(first, second), 0), -0.25, -1);
    ambi_frexp(REALS(12), &first, &second);
    GIVES(ambi_concatenate(TENSORS(first, second), 0), 0.75, 4);
    GIVES(ambi_ldexp(first, second), 12);
    GIVES(ambi_gcd(WHOLES(12), WHOLES(18)), 6);
    GIVES(ambi_lcm(WHOLES(12), WHOLES(18)), 36);
    GIVES(ambi_reciprocal(REALS(4)), 0.25);
    GIVES(ambi_rsqrt(REALS(4)), 0.5);
    GIVES(ambi_round(REALS(1.26, -0.34), 1), 1.3, -0.3);
    CHECK(ambi_item(ambi_nextafter(REALS(1), REALS(0))) == 1 - 0x1p-53);
    CHECK(ambi_item(ambi_spacing(REALS(1))) == 0x1p-52);
    GIVES(ambi_nan_to_num(REALS(NAN, INFINITY, -INFINITY), NULL, REALS(7), REALS(-8)), 0, 7, -8);
    GIVES(ambi_log2(REALS(8)), 3);
    GIVES(ambi_log10(REALS(100)), 2);
    GIVES(ambi_logaddexp(REALS(0), REALS(0)), log(2));
    GIVES(ambi_logaddexp2(REALS(3), REALS(3)), 4);
    GIVES(ambi_acosh(REALS(cosh(2))), 2);
    GIVES(ambi_erfinv(REALS(erf(0.5))), 0.5);
    GIVES(ambi_digamma(REALS(1)), -0.57721566);
    GIVES(ambi_polygamma(WHOLES(1), REALS(1)), pi * pi / 6);
    GIVES(ambi_i0(REALS(0, 1)), 1, 1.26606588);
    GIVES(ambi_sinc(REALS(0, 0.5)), 1, 2 / pi);
    GIVES(ambi_deg2rad(REALS(180)), pi);
    GIVES(ambi_rad2deg(REALS(pi)), 180);
    GIVES(ambi_unwrap(REALS(0, 9, 8), NULL, 0, ambi_scalar(10)), 0, -1, -2);
}

static void complex_numbers(void) {
    ambi_tensor *z = ambi_full(AMBI_DIMS(1), ambi_complex(3, 4), AMBI_COMPLEX128);
    GIVES(ambi_real(z), 3);
    GIVES(ambi_imag(ambi_conj(z)), -4);
    GIVES(ambi_angle(z), atan2(4, 3));
    GIVES(ambi_iscomplex(z), 1);
    GIVES(ambi_isreal(z), 0);
}

static void comparisons_and_bits(void) {
    ambi_tensor *odd = REALS(NAN, INFINITY, -INFINITY, -0.0), *x = REALS(1, 2, 3), *two = REALS(2);
    GIVES(ambi_isnan(odd), 1, 0, 0, 0);
    GIVES(ambi_isinf(odd), 0, 1, 1, 0);
    GIVES(ambi_isposinf(odd), 0, 1, 0, 0);
    GIVES(ambi_isneginf(odd), 0, 0, 1, 0);
    GIVES(ambi_isfinite(odd), 0, 0, 0, 1);
    GIVES(ambi_signbit(odd), 0, 0, 1, 1);
    GIVES(ambi_less_equal(x, two), 1, 1, 0);
    GIVES(ambi_greater_equal(x, two), 0, 1, 1);
    GIVES(ambi_isclose(x, two, ambi_scalar(0.5), ambi_scalar(0), false), 1, 1, 1);
    GIVES(ambi_allclose(x, two, ambi_scalar(0), ambi_scalar(0.5), false), 0);
    GIVES(ambi_array_equiv(REALS(2, 2), two), 1);
    ambi_tensor *p = MASK(0, 0, 1, 1), *q = MASK(0, 1, 0, 1), *a = WHOLES(12), *b = WHOLES(10);
    GIVES(ambi_logical_and(p, q), 0, 0, 0, 1);
    GIVES(ambi_logical_or(p, q), 0, 1, 1, 1);
    GIVES(ambi_logical_xor(p, q), 0, 1, 1, 0);
    GIVES(ambi_bitwise_and(a, b), 8);
    GIVES(ambi_bitwise_or(a, b), 14);
    GIVES(ambi_bitwise_xor(a, b), 6);
    GIVES(ambi_bitwise_count(a), 2);
    GIVES(ambi_invert(a), -13);
    GIVES(ambi_left_shift(a, ambi_integer(2)), 48);
    GIVES(ambi_right_shift(a, ambi_integer(2)), 3);
}

static void reductions(void) {
    ambi_tensor *x = REALS(4, 0, 2), *gaps = REALS(NAN, 3, 2);
    GIVES(ambi_all(x, ALL, false), 0);
    GIVES(ambi_count_nonzero(x, ALL, false), 2);
    GIVES(ambi_ptp(REALS(5, 3, 2), ALL, false), 3);
    GIVES(ambi_argmin(x, ALL, false), 1);
    GIVES(ambi_std(x, ALL, USUAL, 1, false), 2);
    GIVES(ambi_logsumexp(REALS(1000, 1000), ALL, false), 1000 + log(2));
    GIVES(ambi_cumulative_sum(x, 0, USUAL, true), 0, 4, 4, 6);
    GIVES(ambi_cumulative_prod(x, 0, USUAL, true), 1, 4, 0, 0);
    GIVES(ambi_nanargmax(gaps, ALL, false), 1);
    GIVES(ambi_nanargmin(gaps, ALL, false), 2);
    GIVES(ambi_nancumsum(gaps, 0, USUAL), 0, 3, 5);
    GIVES(ambi_nancumprod(gaps, 0, USUAL), 1, 3, 6);
    GIVES(ambi_nanmedian(gaps, ALL, false), 2.5);

    ambi_subset some = {REALS(2, 0, NAN, 6), .where = MASK(1, 0, 1, 1), .skip_nan = true};
    GIVES(ambi_sum_with(some, ambi_scalar(1), ALL, USUAL, false), 9);
    GIVES(ambi_prod_with(some, NULL, ALL, USUAL, false), 12);
    GIVES(ambi_max_with(some, ambi_scalar(5), ALL, false), 6);
    GIVES(ambi_min_with(some, ambi_scalar(5), ALL, false), 2);
    GIVES(ambi_mean_with(some, ALL, USUAL, false), 4);
    GIVES(ambi_var_with(some, ambi_scalar(0), ALL, USUAL, 0, false), 20);
    GIVES(ambi_std_with(some, NULL, ALL, USUAL, 0, false), 2);
    GIVES(ambi_all_with(some, ALL, false), 1);
    GIVES(ambi_any_with((ambi_subset){x, .where = MASK(0, 1, 0)}, ALL, false), 0);
}

static void quantiles(void) {
    static const double expected[][2] = {
        [AMBI_QUANTILE_INVERTED_CDF] = {10, 20},
        [AMBI_QUANTILE_CLOSEST_OBSERVATION] = {10, 10},
        [AMBI_QUANTILE_LOWER] = {10, 10},
        [AMBI_QUANTILE_HIGHER] = {20, 20},
        [AMBI_QUANTILE_NEAREST] = {20, 20},
        [AMBI_QUANTILE_MIDPOINT] = {15, 15},
        [AMBI_QUANTILE_AVERAGED_INVERTED_CDF] = {15, 20},
        [AMBI_QUANTILE_INTERPOLATED_INVERTED_CDF] = {10, 12},
        [AMBI_QUANTILE_HAZEN] = {15, 17},
        [AMBI_QUANTILE_WEIBULL] = {12.5, 15},
        [AMBI_QUANTILE_LINEAR] = {17.5, 19},
        [AMBI_QUANTILE_MEDIAN_UNBIASED] = {85.0 / 6, 49.0 / 3},
        [AMBI_QUANTILE_NORMAL_UNBIASED] = {14.375, 16.5},
    };
    ambi_tensor *x = REALS(40, 10, 80, 20);
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
        ambi_quantile_options options = {.method = (ambi_quantile_method)i};
        GIVES(ambi_quantile(x, REALS(0.25, 0.3), ALL, false, options), expected[i][0],
              expected[i][1]);
    }
    GIVES(ambi_percentile(x, REALS(50), ALL, false, (ambi_quantile_options){0}), 30);
    GIVES(ambi_median(x, ALL, false), 30);
}

static void statistics(void) {
    static const int bin_counts[] = {
        [AMBI_BINS_GIVEN] = 3,  [AMBI_BINS_FREEDMAN_DIACONIS] = 8,
        [AMBI_BINS_DOANE] = 13, [AMBI_BINS_SCOTT] = 8,
        [AMBI_BINS_RICE] = 16,  [AMBI_BINS_STURGES] = 10,
        [AMBI_BINS_SQRT] = 23,  [AMBI_BINS_AUTO] = 10,
    };
    ambi_tensor *squares = ambi_square(ambi_linspace(0, 1, 500, true, AMBI_FLOAT64)), *edges[2];
    for (size_t i = 0; i < sizeof bin_counts / sizeof *bin_counts; i++) {
        ambi_bins bins = {.count = 3, .rule = (ambi_bin_rule)i};
        HAS_SHAPE(ambi_histogram_bin_edges(squares, bins, NULL), bin_counts[i] + 1);
    }
    ambi_tensor *points[] = {REALS(0, 1, 1), REALS(0, 0, 1)};
    GIVES(ambi_histogramdd(points, (ambi_bins[]){{2}, {2}}, 2, NULL, false, edges), 1, 0, 1, 1);
    GIVES(ambi_corrcoef(points[0], points[1], true, USUAL), 1, 0.5, 0.5, 1);
    GIVES(ambi_average(REALS(1, 5), REALS(3, 1), ALL, false, NULL), 2);
    ambi_average(REALS(1, 5), REALS(1, -1), ALL, false, NULL);
    CHECK_ERROR(AMBI_ZERO_DIVISION_ERROR, "average");
}

static void sorting_and_sets(void) {
    ambi_tensor *x = REALS(3, 1, 2), *keys = in_rows(2, REALS(2, 1, 0, 5, 5, 6)), *counts;
    GIVES(ambi_argsort(x, 0, true), 0, 2, 1);
    GIVES(ambi_partition(x, WHOLES(1), 0), 1, 2, 3);
    GIVES(ambi_argpartition(x, WHOLES(1), 0), 1, 2, 0);
    GIVES(ambi_lexsort(TENSORS(x, REALS(0, 1, 0)), 0), 2, 0, 1);
    GIVES(ambi_lexsort_stacked(keys, 0), 1, 0, 2);
    GIVES(ambi_searchsorted(REALS(1, 2, 2), x, true, NULL), 3, 1, 3);
    GIVES(ambi_digitize(x, REALS(2), false), 1, 0, 1);
    GIVES(ambi_isin(x, REALS(2, 3)), 1, 0, 1);
    GIVES(ambi_intersect1d(x, REALS(4, 3, 2), NULL), 2, 3);
    GIVES(ambi_union1d(x, REALS(4, 3)), 1, 2, 3, 4);
    GIVES(ambi_setdiff1d(x, REALS(2), true), 3, 1);
    ambi_unique_extras extras = {.counts = &counts};
    GIVES(ambi_unique_along(in_rows(3, REALS(2, 0, 1, 9, 2, 0)), 0, extras), 1, 9, 2, 0);
    GIVES(counts, 1, 2);
}

static void products(void) {
    ambi_tensor *m = in_rows(2, REALS(1, 2, 3, 4)), *v = REALS(3, 4);
    GIVES(ambi_dot(m, v), 11, 25);
    GIVES(ambi_matvec(m, v), 11, 25);
    GIVES(ambi_vecmat(v, m), 15, 22);
    GIVES(ambi_vecdot(m, v, 0), 15, 22);
    GIVES(ambi_inner(m, m), 5, 11, 11, 25);
    GIVES(ambi_vdot(m, m), 30);
    GIVES(ambi_outer(v, REALS(1, 2)), 3, 6, 4, 8);
    GIVES(ambi_kron(REALS(1, 2), v), 3, 4, 6, 8);
    GIVES(ambi_tensordot(m, m, AMBI_DIMS(0), AMBI_DIMS(1)), 7, 15, 10, 22);
    GIVES(ambi_cross(REALS(1, 0, 0), REALS(0, 1, 0), 0, 0, 0), 0, 0, 1);
    GIVES(ambi_multi_dot(TENSORS(v, m, v)), 133);
    GIVES(ambi_matrix_power(m, 2), 7, 10, 15, 22);
    GIVES(ambi_vector_norm(v, 2, ALL, false), 5);
    GIVES(ambi_matrix_norm(m, 1, AMBI_DIMS(0, 1), false), 6);
    GIVES(ambi_einsum("ij,j->i", TENSORS(m, v), USUAL), 11, 25);
    ambi_tensor *too_many[AMBI_MAX_EINSUM_OPERANDS + 1];
    for (int i = 0; i <= AMBI_MAX_EINSUM_OPERANDS; i++)
        too_many[i] = v;
    ambi_einsum("i", too_many, AMBI_MAX_EINSUM_OPERANDS + 1, USUAL);
    CHECK_ERROR(AMBI_VALUE_ERROR, "256");
}

static void calculus_and_polynomials(void) {
    ambi_tensor *y = REALS(1, 2, 4), *p = REALS(1, 2);
    GIVES(ambi_diff(y, 1, 0, REALS(0), NULL), 1, 1, 2);
    GIVES(ambi_ediff1d(y, NULL, REALS(9)), 1, 2, 9);
    GIVES(ambi_sample_gradient(y, NULL, 0, 1), 1, 1.5, 2);
    GIVES(ambi_trapezoid(y, NULL, ambi_scalar(2), 0), 9);
    GIVES(ambi_interp_periodic(REALS(5, 3.5), REALS(0, 2), REALS(0, 8), ambi_scalar(4)), 4, 2);
    GIVES(ambi_convolve(y, p, AMBI_OVERLAP_FULL), 1, 4, 8, 8);
    GIVES(ambi_convolve(y, p, AMBI_OVERLAP_SAME), 1, 4, 8);
    GIVES(ambi_correlate(y, p, AMBI_OVERLAP_VALID), 5, 10);
    GIVES(ambi_polyval(y, REALS(10)), 124);
    GIVES(ambi_polyadd(y, p), 1, 3, 6);
    GIVES(ambi_polysub(y, p), 1, 1, 2);
    GIVES(ambi_polymul(y, p), 1, 4, 8, 8);
    GIVES(ambi_polyder(y, 1), 2, 2);
    GIVES(ambi_polyint(p, 1, NULL), 0.5, 2, 0);
}

int main(void) {
    RUN(functions_of_the_c_library);
    RUN(arithmetic);
    RUN(complex_numbers);
    RUN(comparisons_and_bits);
    RUN(reductions);
    RUN(quantiles);
    RUN(statistics);
    RUN(sorting_and_sets);
    RUN(products);
    RUN(calculus_and_polynomials);
    return FINISH();
}
