/* The sorting kernels against qsort, at the lengths and on the data that reach each path. */
#include <stdlib.h>

#include "base/containers.h"
#include "check.h"
#include "kernels/loop.h"
#include "kernels/sort.h"
#include "kernels/sort/keys.h"

enum { ROOM = 1 << 17 };

typedef enum { ANY_BITS, FEW_VALUES, CLOSE_VALUES, RISING, FALLING, PATTERN_COUNT } pattern;

static char memory[8 * ROOM], values[8 * ROOM];
static int64_t positions[ROOM], expected[ROOM];
static long double numbers[ROOM]; /* which hold every int64 exactly */
static bool descending;

static u64 random_bits(int64_t i) {
    u64 x = ambi_hash(7, &i, sizeof i) * 0x9e3779b97f4a7c15;
    return x ^ x >> 29;
}

static void fill(ambi_dtype dtype, int64_t count, pattern kind) {
    static const double few[] = {0.0, -0.0, NAN, -NAN, INFINITY, -INFINITY, 1, -1, 100};
    int64_t size = ambi_dtypes[dtype].size;
    for (int64_t i = 0; i < count; i++) {
        /* Close values tie in their leading bits, as two far ones stretch the range. */
        u64 bits = kind == CLOSE_VALUES && i > 1 ? random_bits(i) % 3000 : random_bits(i);
        double real = kind == FEW_VALUES ? few[bits % 9] : (double)(kind == RISING ? i : -i) / 3;
        if (kind > CLOSE_VALUES || kind == FEW_VALUES || dtype == AMBI_BOOL)
            ambi_convert(memory + i * size, dtype, &real, AMBI_FLOAT64, 1);
        else
            memcpy(memory + i * size, &bits, (size_t)size);
    }
}

static long double number_at(const char *element, ambi_dtype dtype) {
    union {
        i64 integer;
        u64 natural;
        f64 real;
    } x;
    ambi_dtype wide = ambi_is_kind(dtype, AMBI_REAL) ? AMBI_FLOAT64 : AMBI_INT64;
    ambi_convert(&x, wide, element, dtype, 1);
    if (wide == AMBI_FLOAT64)
        return x.real;
    return dtype == AMBI_UINT64 ? (long double)x.natural : (long double)x.integer;
}

static int compare(const void *a, const void *b) {
    int64_t i = *(const int64_t *)a, j = *(const int64_t *)b;
    long double x = numbers[i], y = numbers[j];
    int order = isnan(x) || isnan(y) ? !!isnan(x) - !!isnan(y) : (x > y) - (x < y);
    return order ? (descending ? -order : order) : (i > j) - (i < j);
}

/* Sorts `lines` lines along `axis` of a matrix, and checks ranks [first, first + count). */
static void check(ambi_dtype dtype, int64_t lines, int64_t length, int axis, int64_t first,
                  int64_t count) {
    int64_t size = ambi_dtypes[dtype].size, shapes[3][2], strides[3][2], wrong = 0;
    const int64_t lengths[] = {length, count, first + count};
    for (int i = 0; i < 3; i++) {
        shapes[i][axis] = lengths[i];
        shapes[i][!axis] = lines;
    }
    ambi_array x = ambi_dense_array(memory, dtype, 2, shapes[0], strides[0]);
    ambi_array sorted = ambi_dense_array(values, dtype, 2, shapes[1], strides[1]);
    ambi_array order = ambi_dense_array(positions, AMBI_INT64, 2, shapes[2], strides[2]);
    ambi_sort_values(&x, axis, descending, first, &sorted);
    ambi_sort_positions(&x, axis, descending, &order);
    for (int64_t line = 0; line < lines; line++) {
        const char *from = memory + line * x.strides[!axis] * size;
        const char *to = values + line * sorted.strides[!axis] * size;
        for (int64_t i = 0; i < length; i++) {
            numbers[i] = number_at(from + i * x.strides[axis] * size, dtype);
            expected[i] = i;
        }
        qsort(expected, (size_t)length, sizeof *expected, compare);
        for (int64_t i = 0; i < first + count; i++)
            wrong +=
                positions[line * order.strides[!axis] + i * order.strides[axis]] != expected[i];
        for (int64_t i = 0; i < count; i++)
            wrong += memcmp(to + i * sorted.strides[axis] * size,
                            from + expected[first + i] * x.strides[axis] * size, (size_t)size) != 0;
    }
    if (wrong)
        REPORT("%ld ranks from %ld of %ld lines of %ld %s along axis %d", count, first, lines,
               length, ambi_dtypes[dtype].name, axis);
}

static void every_short_length(void) {
    for (int64_t length = 1; length < 270; length++) {
        for (int wide = 0; wide < 2; wide++) {
            ambi_dtype dtype = wide ? AMBI_INT64 : AMBI_FLOAT32;
            fill(dtype, 2 * length, ANY_BITS);
            check(dtype, 2, length, 1, 0, length);
        }
    }
}

static void every_dtype_and_pattern(void) {
    for (int dtype = 0; dtype <= AMBI_FLOAT64; dtype++) {
        for (int kind = 0; kind < PATTERN_COUNT; kind++) {
            descending = (dtype + kind) % 2;
            fill(dtype, 1200, kind);
            check(dtype, 2, 600, kind % 2, 0, 600);
            descending = !descending;
            check(dtype, 2, 600, !(kind % 2), 3, 4);
        }
    }
}

static void long_lines(void) {
    static const struct {
        ambi_dtype dtype;
        pattern kind;
        int64_t lines, length, axis, first, count;
    } cases[] = {
        {AMBI_FLOAT32, ANY_BITS, 1, 100000, 1, 0, 100000},
        {AMBI_FLOAT64, FEW_VALUES, 1, 70000, 1, 0, 70000},
        {AMBI_UINT64, CLOSE_VALUES, 1, 70000, 1, 0, 70000},
        {AMBI_FLOAT16, ANY_BITS, 1, 66000, 1, 20000, 40000},
        {AMBI_BFLOAT16, FEW_VALUES, 1, 9000, 1, 0, 9000},
        {AMBI_UINT8, ANY_BITS, 2, 9000, 0, 0, 9000},
        {AMBI_BOOL, FEW_VALUES, 1, 9000, 1, 0, 9000},
        {AMBI_INT32, FALLING, 2, 9000, 0, 0, 9000},
        {AMBI_FLOAT64, ANY_BITS, 1, 9000, 1, 4499, 2},
        {AMBI_FLOAT32, FEW_VALUES, 2, 9000, 0, 0, 9000},
        {AMBI_INT32, CLOSE_VALUES, 1, 9000, 1, 0, 1000},
    };
    for (int i = 0; i < AMBI_COUNT(cases); i++) {
        descending = i % 2;
        fill(cases[i].dtype, cases[i].lines * cases[i].length, cases[i].kind);
        check(cases[i].dtype, cases[i].lines, cases[i].length, (int)cases[i].axis, cases[i].first,
              cases[i].count);
    }
}

/* A line is tallied if it has at most 256 distinct keys. The last to appear comes at its end. */
static void few_distinct_keys(void) {
    enum { LENGTH = 9000 };
    for (int64_t distinct = 255; distinct <= 257; distinct++) {
        for (int64_t i = 0; i < LENGTH; i++) {
            u64 bits = random_bits(i == LENGTH - 1 ? -1 : i % (distinct - 1));
            memcpy(memory + 8 * i, &bits, sizeof bits);
        }
        descending = distinct % 2;
        check(AMBI_INT64, 1, LENGTH, 1, 0, LENGTH);
    }
}

static int64_t keys_partitioned;

static int64_t lowest_key(const void *keys, int64_t count) {
    int64_t lowest = INT64_MAX;
    for (int64_t i = 0; i < count; i++)
        lowest = ambi_min64(lowest, ((const int64_t *)keys)[i]);
    return lowest;
}

static int64_t counted_partition(void *keys, int64_t count, int64_t threshold) {
    keys_partitioned += count;
    return AMBI_ISA_PICK(ambi_key_sorters)->wide->partition(keys, count, threshold);
}

static void the_worst_pivots_do_not_take_quadratic_time(void) {
    enum { COUNT = 4000 };
    ambi_key_loops loops = *AMBI_ISA_PICK(ambi_key_sorters)->wide;
    loops.estimate_median = lowest_key;
    loops.partition = counted_partition;
    for (int64_t i = 0; i < COUNT; i++)
        positions[i] = i * 1237 % COUNT;
    ambi_sort_keys(&loops, positions, COUNT, 0, COUNT);
    CHECK(keys_partitioned < 100L * COUNT);
    for (int64_t i = 0; i < COUNT; i++)
        CHECK(positions[i] == i);
}

int main(void) {
    ambi_set_num_threads(3);
    RUN(every_short_length);
    RUN(every_dtype_and_pattern);
    RUN(long_lines);
    RUN(few_distinct_keys);
    RUN(the_worst_pivots_do_not_take_quadratic_time);
    return FINISH();
}
