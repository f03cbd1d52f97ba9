/* The optimizer steps in type T. `rule` is a constant wherever these functions are inlined. */

AMBI_INLINE T NAME(flushed)(T x) {
    return BUILTIN(fabs)(x) < SMALLEST_NORMAL ? 0 : x;
}

AMBI_INLINE void NAME(sgd)(const ambi_step_factors *factors, const T *gradient, T *const *old,
                           T *const *new, int64_t count, bool buffered) {
    T rate = (T)factors->rate, decay = (T)factors->weight_decay, keep = (T)factors->keep;
    T take = (T)factors->take, momentum = (T)factors->momentum, nesterov = (T)factors->nesterov;
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        T parameter = old[0][i], g = NAME(muladd)(decay, parameter, gradient[i]);
        if (buffered) {
            T buffer = NAME(flushed)(NAME(muladd)(keep, old[1][i], take * g));
            new[1][i] = buffer;
            g = NAME(muladd)(momentum, buffer, nesterov * g);
        }
        new[0][i] = NAME(muladd)(-rate, g, parameter);
    }
}

AMBI_INLINE void NAME(adam)(const ambi_step_factors *factors, const T *gradient, T *const *old,
                            T *const *new, int64_t count, bool amsgrad) {
    T rate = (T)factors->rate, decay = (T)factors->weight_decay, shrink = (T)factors->shrink;
    T take = (T)(1 - factors->keep), eps = (T)factors->eps;
    T keep_square = (T)factors->keep_square, take_square = (T)(1 - factors->keep_square);
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        T parameter = old[0][i], g = NAME(muladd)(decay, parameter, gradient[i]);
        T mean = NAME(flushed)(NAME(muladd)(take, g - old[1][i], old[1][i]));
        T square = NAME(flushed)(NAME(muladd)(take_square * g, g, keep_square * old[2][i]));
        new[1][i] = mean;
        new[2][i] = square;
        if (amsgrad) {
            square = old[3][i] > square ? old[3][i] : square;
            new[3][i] = square;
        }
        new[0][i] = NAME(muladd)(-rate, mean / (NAME(root)(square) + eps), shrink * parameter);
    }
}

AMBI_INLINE void NAME(rmsprop)(const ambi_step_factors *factors, const T *gradient, T *const *old,
                               T *const *new, int64_t count, bool buffered, bool centered) {
    T rate = (T)factors->rate, decay = (T)factors->weight_decay, eps = (T)factors->eps;
    T keep = (T)factors->keep_square, take = (T)(1 - factors->keep_square);
    T momentum = (T)factors->momentum;
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        T parameter = old[0][i], g = NAME(muladd)(decay, parameter, gradient[i]);
        T spread = NAME(flushed)(NAME(muladd)(take * g, g, keep * old[1][i]));
        new[1][i] = spread;
        if (centered) {
            T mean = old[2 + buffered][i];
            mean = NAME(flushed)(NAME(muladd)(take, g - mean, mean));
            new[2 + buffered][i] = mean;
            spread = NAME(muladd)(-mean, mean, spread);
        }
        T change = g / (BUILTIN(sqrt)(spread) + eps);
        if (buffered) {
            change = NAME(flushed)(NAME(muladd)(momentum, old[2][i], change));
            new[2][i] = change;
        }
        new[0][i] = NAME(muladd)(-rate, change, parameter);
    }
}

AMBI_INLINE void NAME(step)(char *const *data, const int64_t *row_strides, int64_t rows,
                            int64_t columns, ambi_step_rule rule, int count) {
    const ambi_step_factors *factors = (const ambi_step_factors *)data[0];
    for (int64_t row = 0; row < rows; row++) {
        T *at[2 + 2 * AMBI_MAX_STEP_VALUES];
#pragma GCC unroll 10
        for (int i = 1; i < 2 + 2 * count; i++)
            at[i] = (T *)(data[i] + row * row_strides[i]);
        if (rule < AMBI_STEP_ADAM)
            NAME(sgd)(factors, at[1], at + 2, at + 2 + count, columns, count > 1);
        else if (rule < AMBI_STEP_RMSPROP)
            NAME(adam)(factors, at[1], at + 2, at + 2 + count, columns, count > 3);
        else
            NAME(rmsprop)
        (factors, at[1], at + 2, at + 2 + count, columns,
         rule == AMBI_STEP_RMSPROP_MOMENTUM || count == 4, rule >= AMBI_STEP_RMSPROP_CENTERED);
    }
}

#define BODY(rule, count)                                                                          \
    static void NAME(body_##rule)(char *const *data, const int64_t *row_strides, int64_t rows,     \
                                  int64_t columns, void *scratch __attribute__((unused))) {        \
        NAME(step)(data, row_strides, rows, columns, AMBI_STEP_##rule, count);                     \
    }
BODY(SGD, 1)
BODY(SGD_MOMENTUM, 2)
BODY(ADAM, 3)
BODY(AMSGRAD, 4)
BODY(RMSPROP, 2)
BODY(RMSPROP_MOMENTUM, 3)
BODY(RMSPROP_CENTERED, 3)
BODY(RMSPROP_MOMENTUM_CENTERED, 4)
#undef BODY

static const ambi_loop_body NAME(bodies)[AMBI_STEP_RULE_COUNT] = {
    NAME(body_SGD),
    NAME(body_SGD_MOMENTUM),
    NAME(body_ADAM),
    NAME(body_AMSGRAD),
    NAME(body_RMSPROP),
    NAME(body_RMSPROP_MOMENTUM),
    NAME(body_RMSPROP_CENTERED),
    NAME(body_RMSPROP_MOMENTUM_CENTERED),
};

#undef T
#undef NAME
#undef BUILTIN
#undef SMALLEST_NORMAL
