/* The loops of ambi_run_kernels for elements of type T. */

#include "vector.inc"

/* One vector of channels, of which `left` exist. */
AMBI_INLINE void NAME(add_vector_products)(ambi_run to, ambi_run a, ambi_run b, int64_t count,
                                           int64_t channel, int64_t left) {
    T *out = (T *)to.data + channel;
    const T *x = (const T *)a.data + channel, *y = (const T *)b.data + channel;
    if (to.step == 0) {
        VECTOR sum = {0};
        for (int64_t i = 0; i < count; i++)
            sum += NAME(load)(x + i * a.step, left) * NAME(load)(y + i * b.step, left);
        NAME(store)(out, NAME(load)(out, left) + sum, left);
        return;
    }
    VECTOR factor = NAME(load)(y, left);
    for (int64_t i = 0; i < count; i++, out += to.step, x += a.step)
        NAME(store)(out, NAME(load)(out, left) + NAME(load)(x, left) * factor, left);
}

static void NAME(add_products)(ambi_run to, ambi_run a, ambi_run b, int64_t count,
                               int64_t channels) {
    int64_t channel = 0;
    for (; channel + LANES <= channels; channel += LANES)
        NAME(add_vector_products)(to, a, b, count, channel, LANES);
    if (channel < channels)
        NAME(add_vector_products)(to, a, b, count, channel, channels - channel);
}

static void NAME(add)(ambi_run to, ambi_run from, int64_t spacing, int64_t count,
                      int64_t channels) {
    T *out = to.data;
    const T *in = from.data;
    if (spacing == 1) {
        for (int64_t i = 0; i < count; i++) {
#pragma omp simd
            for (int64_t channel = 0; channel < channels; channel++)
                out[i * to.step + channel] += in[i * from.step + channel];
        }
        return;
    }
    for (int64_t channel = 0; channel < channels; channel++)
        for (int64_t i = 0; i < count; i++)
            out[i * to.step + channel] += in[i * from.step + channel * spacing];
}

#undef NAME
#undef T
