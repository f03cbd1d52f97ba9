/* The transforms of kernels/conv/winograd.h. Vectors run along the channels. */
#if defined(__clang__)
#pragma clang fp contract(fast)
#else
#pragma GCC optimize("fp-contract=fast")
#endif

#include "kernels/conv/winograd.h"

#include "kernels/scalar/types.h"

#define T f32
#define NAME(name) name##_f32
#include "vector.inc"

#define NEAR AMBI_WINOGRAD_NEAR
#define FAR AMBI_WINOGRAD_FAR
#define UNROLLED _Pragma("GCC unroll 6")

/* Along one axis, from side + 2 pixels to as many points. */
AMBI_INLINE void spread(VECTOR *to, const VECTOR *d, int side) {
    if (side == 2) {
        to[0] = d[2] - d[0];
        to[1] = d[2] + d[1];
        to[2] = d[2] - d[1];
        to[3] = d[3] - d[1];
        return;
    }
    const f32 near2 = NEAR * NEAR, far2 = FAR * FAR;
    VECTOR even_near = d[4] - far2 * d[2], odd_near = d[3] - far2 * d[1];
    VECTOR even_far = d[4] - near2 * d[2], odd_far = d[3] - near2 * d[1];
    to[0] = near2 * far2 * d[0] + (d[4] - (near2 + far2) * d[2]);
    to[1] = even_near + NEAR * odd_near;
    to[2] = even_near - NEAR * odd_near;
    to[3] = even_far + FAR * odd_far;
    to[4] = even_far - FAR * odd_far;
    to[5] = near2 * far2 * d[1] + (d[5] - (near2 + far2) * d[3]);
}

/* From side + 2 points to `side` pixels. */
AMBI_INLINE void collect(VECTOR *to, const VECTOR *m, int side) {
    VECTOR even_near = m[1] + m[2], odd_near = m[1] - m[2];
    if (side == 2) {
        to[0] = m[0] + even_near;
        to[1] = odd_near + m[3];
        return;
    }
    VECTOR even_far = m[3] + m[4], odd_far = m[3] - m[4];
    to[0] = m[0] + even_near + even_far;
    to[1] = NEAR * odd_near + FAR * odd_far;
    to[2] = NEAR * NEAR * even_near + FAR * FAR * even_far;
    to[3] = NEAR * NEAR * NEAR * odd_near + (FAR * FAR * FAR * odd_far + m[5]);
}

/* The points have room for whole vectors. */
AMBI_INLINE void vector_to_points(f32 *points, int64_t stride, const f32 *const *pixels, int64_t at,
                                  int64_t count, int side) {
    VECTOR halfway[6][6], line[6], spread_line[6];
    for (int row = 0; row < side + 2; row++, pixels += side + 2) {
        UNROLLED for (int i = 0; i < side + 2; i++) line[i] = load_f32(pixels[i] + at, count);
        spread(halfway[row], line, side);
    }
    for (int column = 0; column < side + 2; column++) {
        UNROLLED for (int i = 0; i < side + 2; i++) line[i] = halfway[i][column];
        spread(spread_line, line, side);
        UNROLLED for (int i = 0; i < side + 2; i++) *
            (VECTOR *)(points + (i * (side + 2) + column) * stride + at) = spread_line[i];
    }
}

/* Gives zeros if all is finite. */
AMBI_INLINE VECTOR vector_to_pixels(f32 *const *pixels, const f32 *points, int64_t stride,
                                    int64_t at, int64_t count, int side) {
    VECTOR halfway[6][4], line[6], collected[4], faults = {0};
    for (int row = 0; row < side + 2; row++, points += (side + 2) * stride) {
        UNROLLED for (int i = 0; i < side + 2; i++) line[i] =
            *(const VECTOR *)(points + i * stride + at);
        collect(halfway[row], line, side);
    }
    for (int column = 0; column < side; column++) {
        VECTOR sum = {0};
        UNROLLED for (int i = 0; i < side + 2; i++) line[i] = halfway[i][column];
        collect(collected, line, side);
        UNROLLED for (int i = 0; i < side; i++) {
            store_f32(pixels[i * side + column] + at, collected[i], count);
            sum += collected[i];
        }
        faults += sum * 0;
    }
    return faults;
}

AMBI_INLINE void to_points(f32 *points, int64_t stride, const f32 *const *pixels, int64_t channels,
                           int side) {
    int64_t at = 0;
    for (; at + LANES <= channels; at += LANES)
        vector_to_points(points, stride, pixels, at, LANES, side);
    if (at < channels)
        vector_to_points(points, stride, pixels, at, channels - at, side);
}

AMBI_INLINE bool to_pixels(f32 *const *pixels, const f32 *points, int64_t stride, int64_t channels,
                           int side) {
    VECTOR faults = {0};
    int64_t at = 0;
    for (; at + LANES <= channels; at += LANES)
        faults += vector_to_pixels(pixels, points, stride, at, LANES, side);
    if (at < channels)
        faults += vector_to_pixels(pixels, points, stride, at, channels - at, side);
    bool finite = true;
    for (int lane = 0; lane < (int)LANES; lane++)
        finite &= faults[lane] == 0;
    return finite;
}

#define TRANSFORMS(side)                                                                           \
    static void to_points_##side(f32 *points, int64_t stride, const f32 *const *pixels,            \
                                 int64_t channels) {                                               \
        to_points(points, stride, pixels, channels, side);                                         \
    }                                                                                              \
    static bool to_pixels_##side(f32 *const *pixels, const f32 *points, int64_t stride,            \
                                 int64_t channels) {                                               \
        return to_pixels(pixels, points, stride, channels, side);                                  \
    }

TRANSFORMS(2)
TRANSFORMS(4)

const ambi_winograd_table AMBI_ISA_NAME(ambi_winograd) = {{to_points_2, to_pixels_2},
                                                          {to_points_4, to_pixels_4}};
