/* Sorting is done on keys: int32 or int64 numbers in the order wanted of the elements. So one
 * algorithm serves every dtype in both directions, and compares nothing but integers. */
#pragma once

#include "kernels/convert.h"
#include "kernels/walk.h"

/* From the bits of an element, sign-extended, to a key within the range of the element's width. */
typedef struct {
    int64_t magnitude;     /* the bits below a real number's sign; 0 for an integer */
    int64_t infinity, nan; /* the magnitude of the one, and the key of every other */
    int64_t flip;          /* bits to invert at the end, for an unsigned or a descending order */
} ambi_key_code;

/* The loops for keys of one width. */
typedef struct {
    int64_t size; /* of a key */
    int64_t few;  /* the most keys that `sort_few` takes */
    /* Returns false if some key does not tell its element, as for -0 and most NaNs. */
    bool (*encode)(void *keys, const void *bits, int64_t count, const ambi_key_code *code);
    void (*decode)(void *keys, int64_t count, const ambi_key_code *code);
    void (*sort_few)(void *keys, int64_t count);
    /* These take more than `few` keys. */
    bool (*is_sorted)(const void *keys, int64_t count);
    int64_t (*estimate_median)(const void *keys, int64_t count);
    /* Brings the keys below `threshold` to the front, and counts them. */
    int64_t (*partition)(void *keys, int64_t count, int64_t threshold);
} ambi_key_loops;

typedef struct {
    const ambi_key_loops *narrow, *wide;
} ambi_key_kernels;

AMBI_ISA_DECLARE(ambi_key_kernels, ambi_key_sorters);

/* How the elements of one dtype become keys. */
typedef struct {
    ambi_dtype bits, key; /* the integers that hold an element's bits, and a key */
    ambi_key_code code;
    const ambi_key_loops *loops;
} ambi_key_format;

/* Keys are int64 if the dtype needs that, or if `wide`. */
ambi_key_format ambi_key_format_of(ambi_dtype dtype, bool descending, bool wide);

/* Elements along the sorted axis, `stride` bytes apart, in lines that are `step` bytes apart. */
typedef struct {
    char *data;
    int64_t stride, step;
} ambi_lines;

static inline ambi_lines ambi_lines_at(ambi_lines lines, int64_t line, int64_t position) {
    lines.data += line * lines.step + position * lines.stride;
    return lines;
}

/* Stores the keys of `count` lines one after another. Returns false as `encode` does. */
bool ambi_load_keys(const ambi_key_format *format, void *keys, ambi_lines from, int64_t count,
                    int64_t length);

/* Puts the keys of ranks [first, last) in their places, with lower ones before them and higher ones
 * after. It needs no memory, and uses all threads if it is called outside a parallel region. */
void ambi_sort_keys(const ambi_key_loops *loops, void *keys, int64_t count, int64_t first,
                    int64_t last);

/* Stores the sorted positions of a line in linear time, if it has few distinct keys. Otherwise it
 * returns false, most often at once. The keys are int64. */
bool ambi_order_by_tally(const ambi_key_format *format, ambi_lines from, int64_t length,
                         int64_t *positions);

enum {
    AMBI_KEY_BATCH = 8192,  /* keys that are loaded together; short lines share a batch */
    AMBI_KEY_GRAIN = 32768, /* keys of one line that are worth a thread */
};

/* Sorts `count` lines into lines of the result, with `scratch` of the size that was asked for. */
typedef void (*ambi_line_sorter)(const void *context, ambi_lines from, ambi_lines to, int64_t count,
                                 void *scratch);

/* Calls `sort` on all the lines along `axis`, a batch at a time. Threads share the lines, unless
 * these are few and long, and `sort` had better share each one. */
void ambi_sort_lines(const ambi_array *x, int axis, const ambi_array *out, int64_t scratch_bytes,
                     ambi_line_sorter sort, const void *context);
