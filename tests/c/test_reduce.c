/* The reduction and scan kernels against plain loops, on layouts that reach each of their paths. */
#include "base/containers.h"
#include "check.h"
#include "kernels/convert.h"
#include "kernels/loop.h"
#include "kernels/reduce.h"
#include "kernels/scan.h"

enum { RANK = 3, ROOM = 1 << 19 };

static const int64_t shapes[][RANK] = {{1, 1, 1},   {2, 3, 5},     {1, 9000, 10}, {3, 2, 17000},
                                       {7, 33, 65}, {70, 1, 1100}, {1, 40000, 2}};

static double numbers[ROOM], memory[ROOM], expected[ROOM], actual[ROOM], output[ROOM];
static int64_t positions[ROOM];

/* Small integers, on which every dtype is exact, laid out densely, transposed, backward with gaps,
 * or broadcast. `numbers` gets the same values in C order. */
static ambi_array make_input(const int64_t *shape, int layout, ambi_dtype dtype, int64_t *strides) {
    int64_t count = shape[0] * shape[1] * shape[2], dense[RANK];
    for (int64_t i = 0; i < 2 * count; i++)
        numbers[i] = (double)(ambi_hash(1, &i, sizeof i) % 41) - 20;
    ambi_convert(memory, dtype, numbers, AMBI_FLOAT64, 2 * count);
    ambi_array x = ambi_dense_array(memory, dtype, RANK, shape, strides);
    if (layout == 1)
        memcpy(strides, (int64_t[]){1, shape[0] * shape[2], shape[0]}, sizeof dense);
    for (int axis = 0; axis < RANK && layout == 2; axis++)
        strides[axis] *= -2;
    if (layout == 2)
        x.data = (char *)memory + (2 * count - 1) * ambi_dtypes[dtype].size;
    if (layout == 3)
        strides[1] = 0;
    ambi_array copy = ambi_dense_array(numbers, AMBI_FLOAT64, RANK, shape, dense);
    ambi_array_copy(&copy, &x);
    return x;
}

static void reduce_plainly(ambi_reduction reduction, const int64_t *shape, uint32_t axes) {
    bool largest = reduction == AMBI_REDUCE_MAX || reduction == AMBI_REDUCE_ARGMAX;
    for (int64_t i = 0; i < shape[0] * shape[1] * shape[2]; i++) {
        int64_t at[RANK] = {i / shape[2] / shape[1], i / shape[2] % shape[1], i % shape[2]};
        int64_t result = 0, position = 0;
        for (int axis = 0; axis < RANK; axis++) {
            int64_t *index = axes >> axis & 1 ? &position : &result;
            *index = *index * shape[axis] + at[axis];
        }
        if (reduction == AMBI_REDUCE_SUM) {
            expected[result] = (position ? expected[result] : 0) + numbers[i];
        } else if (!position ||
                   (largest ? numbers[i] > expected[result] : numbers[i] < expected[result])) {
            expected[result] = numbers[i];
            positions[result] = position;
        }
    }
}

static bool output_is_expected(const ambi_array *out) {
    int64_t count = ambi_array_count(out), wrong = 0;
    ambi_convert(actual, AMBI_FLOAT64, out->data, out->dtype, count);
    for (int64_t i = 0; i < count; i++)
        wrong += actual[i] != expected[i];
    return wrong == 0;
}

static void check_reduction(ambi_reduction reduction, const ambi_array *x, uint32_t axes) {
    int64_t shape[RANK], strides[RANK];
    for (int axis = 0; axis < RANK; axis++)
        shape[axis] = axes >> axis & 1 ? 1 : x->shape[axis];
    bool locates = reduction >= AMBI_REDUCE_ARGMAX;
    bool widens = reduction == AMBI_REDUCE_SUM && x->dtype == AMBI_INT8;
    ambi_array out =
        ambi_dense_array(output, locates || widens ? AMBI_INT64 : x->dtype, RANK, shape, strides);
    ambi_reduce(reduction, x, axes, &out);
    reduce_plainly(reduction, x->shape, axes);
    if (locates)
        ambi_convert(expected, AMBI_FLOAT64, positions, AMBI_INT64, ambi_array_count(&out));
    if (!output_is_expected(&out))
        REPORT("reduction %d over axes %u of %s [%ld, %ld, %ld]", reduction, axes,
               ambi_dtypes[x->dtype].name, x->shape[0], x->shape[1], x->shape[2]);
}

static void check_scan(const ambi_array *x, int axis, bool reverse) {
    int64_t strides[RANK];
    ambi_array y = ambi_dense_array(output, AMBI_FLOAT32, RANK, x->shape, strides);
    ambi_scan(AMBI_SCAN_SUM, x, NULL, axis, reverse, &y);
    int64_t count = ambi_array_count(x), step = reverse ? -strides[axis] : strides[axis];
    for (int64_t done = 0; done < count; done++) {
        int64_t i = reverse ? count - 1 - done : done;
        bool first = done / strides[axis] % x->shape[axis] == 0;
        expected[i] = numbers[i] + (first ? 0 : expected[i - step]);
    }
    if (!output_is_expected(&y))
        REPORT("scan along axis %d of [%ld, %ld, %ld]", axis, x->shape[0], x->shape[1],
               x->shape[2]);
}

static void every_layout_and_axis(void) {
    static const ambi_dtype dtypes[] = {AMBI_FLOAT32, AMBI_FLOAT64, AMBI_INT8};
    for (int s = 0; s < AMBI_COUNT(shapes); s++) {
        for (int layout = 0; layout < 4; layout++) {
            int64_t strides[RANK];
            ambi_dtype dtype = dtypes[layout ? (s + layout) % AMBI_COUNT(dtypes) : 0];
            ambi_array x = make_input(shapes[s], layout, dtype, strides);
            for (uint32_t axes = 0; axes < 1 << RANK; axes++) {
                check_reduction(AMBI_REDUCE_SUM, &x, axes);
                check_reduction(AMBI_REDUCE_MAX + (axes + s) % 2, &x, axes);
                check_reduction(AMBI_REDUCE_ARGMAX + (axes + s) % 2, &x, axes);
            }
            for (int axis = 0; axis < RANK; axis++)
                check_scan(&x, axis, (axis + layout) % 2);
        }
    }
}

static void nan_wins_wherever_it_is(void) {
    enum { LENGTH = 203 };
    for (int64_t at = 0; at < LENGTH; at++) {
        float values[LENGTH], extreme;
        for (int i = 0; i < LENGTH; i++)
            values[i] = i == at || i == LENGTH - 1 ? NAN : (float)i;
        int64_t one = 1, position;
        ambi_array x = {values, AMBI_FLOAT32, 1, (int64_t[]){LENGTH}, &one};
        ambi_reduce(AMBI_REDUCE_ARGMAX, &x, 1, &(ambi_array){&position, AMBI_INT64, 1, &one, &one});
        CHECK(position == at);
        values[LENGTH - 1] = at == LENGTH - 1 ? NAN : 0;
        ambi_reduce(AMBI_REDUCE_MIN, &x, 1, &(ambi_array){&extreme, AMBI_FLOAT32, 1, &one, &one});
        CHECK(isnan(extreme));
    }
}

/* Overlapping windows give many elements from little memory. */
static void long_sums_stay_accurate(void) {
    enum { SIDE = 4500 };
    static float tenths[2 * SIDE];
    for (int i = 0; i < 2 * SIDE; i++)
        tenths[i] = 0.1F;
    float sums[2];
    ambi_array x = {tenths, AMBI_FLOAT32, 3, (int64_t[]){SIDE, SIDE, 2}, (int64_t[]){1, 1, 1}};
    int64_t strides[3];
    ambi_array out = ambi_dense_array(sums, AMBI_FLOAT32, 3, (int64_t[]){1, 1, 2}, strides);
    ambi_reduce(AMBI_REDUCE_SUM, &x, 3, &out);
    CHECK_CLOSE(sums[1], (double)SIDE * SIDE * 0.1F, 5e-7);
}

static void copies_are_not_walked(void) {
    const int64_t copies = (INT64_C(1) << 45) + 12345;
    int64_t values[] = {3, -1, 5}, one[] = {1, 1}, result;
    ambi_array x = {values, AMBI_INT64, 2, (int64_t[]){copies, 3}, (int64_t[]){0, 1}};
    ambi_array out = {&result, AMBI_INT64, 2, one, one};
    const int64_t answers[] = {7 * copies, 0, 5, -1, 2, 1};
    for (int reduction = 0; reduction < AMBI_REDUCTION_COUNT; reduction++) {
        ambi_reduce(reduction, &x, 3, &out);
        CHECK(result == answers[reduction] || reduction == AMBI_REDUCE_PROD);
    }
    x.shape = (int64_t[]){11, 3};
    ambi_reduce(AMBI_REDUCE_PROD, &x, 3, &out);
    CHECK(result == -8649755859375); /* (-15)^11 */
}

int main(void) {
    ambi_set_num_threads(3);
    RUN(every_layout_and_axis);
    RUN(nan_wins_wherever_it_is);
    RUN(long_sums_stay_accurate);
    RUN(copies_are_not_walked);
    return FINISH();
}
