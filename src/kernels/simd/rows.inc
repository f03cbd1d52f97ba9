/* The row kernels in type T. An output may coincide with an input of its shape. */

#include "kernels/simd/vector.inc"

#define STRETCH                                                                                    \
    (32 * LANES) /* elements that are added up in T before they join a float64 total               \
                  */
#define ROW(i) ((T *)(data[i] + row * row_strides[i]))
#define BODY(name)                                                                                 \
    static void NAME(name)(char *const *data, const int64_t *row_strides, int64_t rows,            \
                           int64_t columns, void *scratch __attribute__((unused)))
#define LOAD(pointer) (*(const VECTOR *)(pointer))

/* Sums over a row */

AMBI_INLINE T NAME(sum_of_lanes)(VECTOR vector) {
    typedef T piece __attribute__((vector_size(16)));
    union {
        VECTOR whole;
        piece pieces[AMBI_VECTOR_BYTES / 16];
    } lanes = {vector};
    piece sum = lanes.pieces[0];
#pragma GCC unroll 4
    for (int i = 1; i < AMBI_VECTOR_BYTES / 16; i++)
        sum += lanes.pieces[i];
    enum { LAST = 16 / sizeof(T) - 1 };
    return LAST == 1 ? sum[0] + sum[1] : (sum[0] + sum[1]) + (sum[LAST - 1] + sum[LAST]);
}

/* The sum of (a - a_shift) * (b - b_shift), or of the first factor alone if `b` is NULL. */
AMBI_INLINE T NAME(sum_of_products)(const T *a, T a_shift, const T *b, T b_shift, int64_t count) {
#define TERM(i)                                                                                    \
    (b ? (LOAD(a + (i)) - a_shift) * (LOAD(b + (i)) - b_shift) : LOAD(a + (i)) - a_shift)
    f64 total = 0;
    int64_t i = 0;
    while (i + LANES <= count) {
        VECTOR even = {0}, odd = {0};
        int64_t end = ambi_min64(i + STRETCH, count);
        for (; i + 2 * LANES <= end; i += 2 * LANES) {
            even += TERM(i);
            odd += TERM(i + LANES);
        }
        if (i + LANES <= end) {
            even += TERM(i);
            i += LANES;
        }
        total += NAME(sum_of_lanes)(even + odd);
    }
    T rest = 0;
    for (; i < count; i++)
        rest += b ? (a[i] - a_shift) * (b[i] - b_shift) : a[i] - a_shift;
    return (T)(total + rest);
#undef TERM
}

static T NAME(sum)(const T *x, int64_t count) {
    return NAME(sum_of_products)(x, 0, NULL, 0, count);
}

/* NaN is skipped, as it spoils the sum of exponentials anyway. */
static T NAME(largest)(const T *x, int64_t count) {
    T largest = -INFINITY;
    if (count < LANES) {
        for (int64_t i = 0; i < count; i++)
            largest = x[i] > largest ? x[i] : largest;
        return largest;
    }
    T lanes[LANES];
    for (int64_t lane = 0; lane < LANES; lane++)
        lanes[lane] = x[count - LANES + lane];
    for (int64_t i = 0; i + LANES < count; i += LANES) {
#pragma omp simd
        for (int64_t lane = 0; lane < LANES; lane++)
            lanes[lane] = x[i + lane] > lanes[lane] ? x[i + lane] : lanes[lane];
    }
#pragma GCC unroll 4
    for (int64_t half = LANES / 2; half > 0; half /= 2) {
#pragma omp simd
        for (int64_t lane = 0; lane < half; lane++)
            lanes[lane] = lanes[lane + half] > lanes[lane] ? lanes[lane + half] : lanes[lane];
    }
    return lanes[0];
}

/* y = exp(x - shift). The last elements are padded to a vector, because rows are often short. */
static void NAME(exponentiate)(T *y, const T *x, T shift, int64_t count) {
    int64_t whole = count / LANES * LANES;
#pragma omp simd
    for (int64_t i = 0; i < whole; i++)
        y[i] = NAME(exp)(x[i] - shift);
    if (whole == count)
        return;
    T last[LANES];
    *(VECTOR *)last = NAME(load)(x + whole, count - whole) - shift;
#pragma omp simd
    for (int64_t i = 0; i < LANES; i++)
        last[i] = NAME(exp)(last[i]);
    NAME(store)(y + whole, LOAD(last), count - whole);
}

/* log(sum(exp(x - shift))) */
static T NAME(log_sum_exp)(const T *x, T shift, int64_t count) {
    _Alignas(AMBI_ALIGNMENT) T terms[STRETCH];
    f64 total = 0;
    for (int64_t done = 0; done < count; done += STRETCH) {
        int64_t length = ambi_min64(STRETCH, count - done);
        NAME(exponentiate)(terms, x + done, shift, length);
        total += NAME(sum)(terms, length);
    }
    return NAME(log)((T)total);
}

/* y = scale * softmax(x) + offset */
static void NAME(scaled_softmax)(T *y, const T *x, T scale, T offset, int64_t count) {
    NAME(exponentiate)(y, x, NAME(largest)(x, count), count);
    T factor = scale / NAME(sum)(y, count);
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        y[i] = NAME(muladd)(y[i], factor, offset);
}

/* Softmax */

BODY(softmax) {
    bool logarithm = *(const bool *)data[0];
    for (int64_t row = 0; row < rows; row++) {
        T *x = ROW(1), *y = ROW(2);
        if (!logarithm) {
            NAME(scaled_softmax)(y, x, 1, 0, columns);
            continue;
        }
        T shift = NAME(largest)(x, columns), log_sum = NAME(log_sum_exp)(x, shift, columns);
#pragma omp simd
        for (int64_t i = 0; i < columns; i++)
            y[i] = x[i] - shift - log_sum;
    }
}

BODY(softmax_grad) {
    bool logarithm = *(const bool *)data[0];
    for (int64_t row = 0; row < rows; row++) {
        T *g = ROW(1), *y = ROW(2), *x_grad = ROW(3);
        if (logarithm) {
            T total = NAME(sum)(g, columns);
#pragma omp simd
            for (int64_t i = 0; i < columns; i++)
                x_grad[i] = g[i] - NAME(exp)(y[i]) * total;
        } else {
            T mean = NAME(sum_of_products)(g, 0, y, 0, columns);
#pragma omp simd
            for (int64_t i = 0; i < columns; i++)
                x_grad[i] = (g[i] - mean) * y[i];
        }
    }
}

/* Normalisation */

typedef struct {
    T mean, scale;
} NAME(moments);

static NAME(moments)
    NAME(moments_of)(const T *x, int64_t count, const ambi_norm_settings *settings) {
    T mean = settings->centered ? NAME(sum)(x, count) / (T)count : 0;
    T variance = NAME(sum_of_products)(x, mean, x, mean, count) / (T)count + (T)settings->eps;
    return (NAME(moments)){mean, 1 / (T)sqrt(variance)};
}

BODY(norm) {
    for (int64_t row = 0; row < rows; row++) {
        T *x = ROW(1), *weight = ROW(2), *bias = ROW(3), *y = ROW(4);
        NAME(moments) m = NAME(moments_of)(x, columns, (const ambi_norm_settings *)data[0]);
#pragma omp simd
        for (int64_t i = 0; i < columns; i++)
            y[i] = NAME(muladd)((x[i] - m.mean) * m.scale, weight[i], bias[i]);
    }
}

BODY(plain_norm) {
    for (int64_t row = 0; row < rows; row++) {
        T *x = ROW(1), *y = ROW(2);
        NAME(moments) m = NAME(moments_of)(x, columns, (const ambi_norm_settings *)data[0]);
#pragma omp simd
        for (int64_t i = 0; i < columns; i++)
            y[i] = (x[i] - m.mean) * m.scale;
    }
}

/* With n the normalised row and h = g * weight: scale * (h - mean(h) - n * mean(h * n)). */
static void NAME(norm_grad)(const ambi_norm_grad_block *block) {
    int64_t columns = block->columns;
    const T *g = block->y_grad, *x = block->x, *weight = block->weight;
    T *h = block->x_grad, *weight_grad = block->weight_grad, *bias_grad = block->bias_grad;
    for (int64_t row = 0; row < block->rows; row++, g += columns, x += columns, h += columns) {
        NAME(moments) m = NAME(moments_of)(x, columns, block->settings);
        if (weight) {
#pragma omp simd
            for (int64_t i = 0; i < columns; i++) {
                T head = g[i];
                weight_grad[i] = NAME(muladd)(head, (x[i] - m.mean) * m.scale, weight_grad[i]);
                bias_grad[i] += head;
                h[i] = head * weight[i];
            }
        } else if (h != g) {
            memcpy(h, g, (size_t)columns * sizeof(T));
        }
        T mean = block->settings->centered ? NAME(sum)(h, columns) / (T)columns : 0;
        T slope = NAME(sum_of_products)(h, 0, x, m.mean, columns) * m.scale / (T)columns * m.scale;
#pragma omp simd
        for (int64_t i = 0; i < columns; i++)
            h[i] = NAME(muladd)(m.mean - x[i], slope, h[i] - mean) * m.scale;
    }
}

/* Cross-entropy */

BODY(entropy) {
    const ambi_entropy_settings *settings = (const ambi_entropy_settings *)data[0];
    T smoothing = (T)settings->smoothing;
    for (int64_t row = 0; row < rows; row++) {
        T *x = ROW(1), loss = 0;
        int64_t label = *(const int64_t *)ROW(2);
        if (is_counted(settings, label, columns)) {
            T shift = settings->normalized ? 0 : NAME(largest)(x, columns);
            loss = shift - x[label];
            if (smoothing != 0)
                loss = (1 - smoothing) * loss -
                       smoothing * NAME(sum_of_products)(x, shift, NULL, 0, columns) / (T)columns;
            if (!settings->normalized)
                loss += NAME(log_sum_exp)(x, shift, columns);
        }
        *ROW(3) = loss;
    }
}

BODY(entropy_grad) {
    const ambi_entropy_settings *settings = (const ambi_entropy_settings *)data[0];
    T share = (T)(settings->smoothing / (f64)columns), hit = (T)(1 - settings->smoothing);
    for (int64_t row = 0; row < rows; row++) {
        T g = *ROW(1), *x_grad = ROW(4);
        int64_t label = *(const int64_t *)ROW(3);
        bool counted = is_counted(settings, label, columns);
        T offset = counted && share != 0 ? -g * share : 0;
        if (counted && !settings->normalized) {
            NAME(scaled_softmax)(x_grad, ROW(2), g, offset, columns);
        } else {
#pragma omp simd
            for (int64_t i = 0; i < columns; i++)
                x_grad[i] = offset;
        }
        if (counted)
            x_grad[label] -= g * hit;
    }
}

static const ambi_row_kernels NAME(kernels) = {
    .softmax = NAME(softmax),
    .softmax_grad = NAME(softmax_grad),
    .norm = NAME(norm),
    .plain_norm = NAME(plain_norm),
    .norm_grad = NAME(norm_grad),
    .entropy = NAME(entropy),
    .entropy_grad = NAME(entropy_grad),
};

#undef STRETCH
#undef ROW
#undef BODY
#undef LOAD
#undef T
#undef NAME
