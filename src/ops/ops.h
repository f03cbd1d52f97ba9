/* What the files that define primitives and compose operators have in common. */
#pragma once

#include <ambi/ambi.h>

#include "base/containers.h"
#include "dispatch/apply.h"
#include "tensor/dtype.h"
#include "tensor/shape.h"

static inline bool ambi_is_of_kind(const ambi_tensor *x, int kinds) {
    return ambi_is_kind(ambi_dtype_of(x), kinds);
}

static inline ambi_tensor *ambi_nan(void) {
    return ambi_scalar(__builtin_nan(""));
}

/* Fails unless the `reserved` words of a public struct are zero. */
#define AMBI_REQUIRE_UNSET(name, reserved) ambi_require_unset(name, reserved, AMBI_COUNT(reserved))

static inline void ambi_require_unset(const char *name, const uintptr_t *reserved, int count) {
    for (int i = 0; i < count; i++)
        if (reserved[i])
            ambi_fail(AMBI_VALUE_ERROR,
                      "%s: an option is set that this version of the library does not have; "
                      "initialise the options with zeros, or use a newer library",
                      name);
}

/* Applies a primitive and assigns output i to targets[i], straight from the kernel where the
 * primitive's `in_place` and the targets' layouts allow it. */
void ambi_apply_into(const ambi_primitive *primitive, const void *attributes,
                     ambi_tensor *const *inputs, int input_count, ambi_tensor *const *targets,
                     int target_count);

/* target += value, in place. */
void ambi_add_into(ambi_tensor *target, ambi_tensor *value);

/* Casts the tensors, in their array, to the dtype that they promote to, and returns it. With
 * `inexact`, that is a floating or complex type. NULL items are skipped. */
ambi_dtype ambi_promote(ambi_tensor **tensors, int count, bool inexact);

/* Sums `x` over the axes along which `shape` would be broadcast to reach it. */
ambi_tensor *ambi_sum_to_shape(ambi_tensor *x, ambi_dims shape);

/* The gradient of `x` for code that runs alike whether or not there is one, such as an optimizer.
 * Returns NULL if there surely is none. Otherwise `*present` is NULL if there surely is one, or
 * else a lazy 0-d bool; where that turns out false, the gradient reads as zeros. */
ambi_tensor *ambi_grad_if_present(ambi_tensor *x, ambi_tensor **present);

/* Fails unless a result of this type could be made now. A composite asks before it computes large
 * intermediate values, so that an impossible size is refused at once. A trace asks nothing. */
bool ambi_require_room(const char *name, ambi_dims shape, ambi_dtype dtype);

/* ambi_from_data for what is the same on every rank, and so may meet global tensors. */
ambi_tensor *ambi_from_constants(const void *data, ambi_dims shape, ambi_dtype dtype);

/* Read-only zeros that take no memory. */
ambi_tensor *ambi_zeros_view(ambi_dims shape, ambi_dtype dtype);

/* The size that ambi_dim_scalar made lazy `x` from, or 0. */
ambi_dim ambi_symbol_in(const ambi_tensor *x);

/* False if `x` is a weak integer that `dtype` cannot hold. A symbolic size is required to fit. */
bool ambi_fits(const ambi_tensor *x, ambi_dtype dtype);

/* A concrete tensor with the elements of `x`: itself, or a copy of the whole of a global one. */
ambi_tensor *ambi_readable(const char *name, ambi_tensor *x);

/* The memory of that, or NULL with an error, as in a trace. */
const ambi_array *ambi_read(const char *name, ambi_tensor *x);

/* Stores the only element of `x`, converted to `dtype`. */
bool ambi_read_one(const char *name, ambi_tensor *x, void *value, ambi_dtype dtype);

/* A gradient that nothing else can see, to write into or keep: `x` itself if it is dense and the
 * only user of its memory, otherwise a copy. */
ambi_tensor *ambi_own(ambi_tensor *x);
