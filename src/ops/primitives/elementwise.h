/* The elementwise primitives: the rows of kernels/elementwise.def, and where, clip, cast and copy.
 */
#pragma once

#include "ir/primitive.h"
#include "kernels/elementwise.h"

typedef struct {
    ambi_primitive primitive;
    int kinds;
    bool test; /* gives bool */
    int64_t cost;
    /* C expressions for generated code, in x, y and w. T is the lane of the last operand. */
    const char *real, *integer;
    bool two_paths; /* an expression uses RARELY */
} ambi_elementwise;

extern const ambi_elementwise ambi_elementwise_rows[AMBI_ROW_COUNT];
extern const ambi_elementwise ambi_where_elementwise, ambi_clip_elementwise;
extern const ambi_elementwise ambi_cast_elementwise, ambi_copy_elementwise;

#define AMBI_ROW_PRIMITIVE(name) (&ambi_elementwise_rows[AMBI_ROW_##name].primitive)

typedef struct {
    int64_t dtype;
} ambi_cast_attributes;

/* NULL for a primitive of another sort. */
static inline const ambi_elementwise *ambi_as_elementwise(const ambi_primitive *primitive) {
    return primitive->flags & AMBI_ELEMENTWISE ? (const ambi_elementwise *)primitive : NULL;
}

/* Promotes the operands and applies the row. `y` is NULL for a unary one. */
ambi_tensor *ambi_apply_row(ambi_row row, ambi_tensor *x, ambi_tensor *y);

/* x = row(x, y), in place, if the result's dtype allows. Returns `x`. */
ambi_tensor *ambi_apply_row_into(ambi_row row, ambi_tensor *x, ambi_tensor *y);

/* These compute straight into `target`, if that is all that assigning its result would do.
 * Returns false, having written nothing, if it is not. */
bool ambi_try_row_in_place(ambi_row row, ambi_tensor *x, ambi_tensor *y, ambi_tensor *target);
bool ambi_try_clip_in_place(ambi_tensor *x, ambi_tensor *low, ambi_tensor *high,
                            ambi_tensor *target);

/* Rows that have no public function. */
ambi_tensor *ambi_bessel_i(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_binary_exponent(ambi_tensor *x);
ambi_tensor *ambi_direction(ambi_tensor *x);
ambi_tensor *ambi_next_bfloat16(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_next_float16(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_normal_cdf(ambi_tensor *x);
ambi_tensor *ambi_number_power(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_rotate(ambi_tensor *x);
ambi_tensor *ambi_round_scaled(ambi_tensor *x, ambi_tensor *y);
ambi_tensor *ambi_scale_by_two(ambi_tensor *x, ambi_tensor *y);
