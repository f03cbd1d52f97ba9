/* The loops of ambi_run_kernels for elements of type T. */

#include "vector.inc"

/* Sums one vector of channels, of which `left` exist, over the pixels. */
AMBI_INLINE void NAME(add_sum)(T *to, ambi_run a, ambi_run b, int64_t count, int64_t channel,
                               int64_t left) {
    const T *x = (const T *)a.data + channel, *y = (const T *)b.data + channel;
    VECTOR sum = {0};
    for (int64_t i = 0; i < count; i++)
        sum += NAME(load)(x + i * a.step, left) * NAME(load)(y + i * b.step, left);
    NAME(store)(to + channel, NAME(load)(to + channel, left) + sum, left);
}

AMBI_INLINE void NAME(add_product)(T *to, const T *x, const T *y, int64_t left) {
    NAME(store)(to, NAME(load)(to, left) + NAME(load)(x, left) * NAME(load)(y, left), left);
}

static void NAME(add_products)(ambi_run to, ambi_run a, ambi_run b, int64_t count,
                               int64_t channels) {
    int64_t whole = channels / LANES * LANES;
    if (to.step == 0) {
        for (int64_t channel = 0; channel < whole; channel += LANES)
            NAME(add_sum)(to.data, a, b, count, channel, LANES);
        if (whole < channels)
            NAME(add_sum)(to.data, a, b, count, whole, channels - whole);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        T *out = (T *)to.data + i * to.step;
        const T *x = (const T *)a.data + i * a.step, *y = b.data;
        for (int64_t channel = 0; channel < whole; channel += LANES)
            NAME(add_product)(out + channel, x + channel, y + channel, LANES);
        if (whole < channels)
            NAME(add_product)(out + whole, x + whole, y + whole, channels - whole);
    }
}

static void NAME(add)(void *to, int64_t step, const void *from, int64_t count) {
    T *out = to;
    const T *in = from;
    if (step == 1) {
        for (int64_t i = 0; i < count; i += LANES)
            NAME(store)
        (out + i, NAME(load)(out + i, count - i) + NAME(load)(in + i, count - i), count - i);
    } else {
        for (int64_t i = 0; i < count; i++)
            out[i * step] += in[i];
    }
}

#undef NAME
#undef T
