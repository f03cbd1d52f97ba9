/* Positions on an axis, and values written there, as Python means them. Indices, bounds and sizes
 * may be symbols. */
#pragma once

#include "ops/primitives/views.h"

/* `index`, which counts from the end if it is negative, counted from the start. */
ambi_dim ambi_from_start(ambi_dim index, ambi_dim size);

/* False if `position` is known not to be on the axis. If only a run can tell, the program raises
 * an index error with the static text `complaint`, or for NULL with the index and the size. */
bool ambi_require_position(ambi_dim position, ambi_dim size, const char *complaint);

/* The same for a size that must be anything but 1, with an error of any kind. */
bool ambi_require_not_one(ambi_dim size, ambi_status status, const char *complaint);

/* What start:stop:step selects, on axis 0. A bound that is left out is AMBI_OPEN. */
ambi_slice_attributes ambi_clip_slice(ambi_dim size, ambi_dim start, ambi_dim stop, int64_t step);

/* A value that is to be written into `dtype`. A tensor is left for the write to cast. A weak scalar
 * is cast here, and refused if it is complex or out of range where `dtype` is not. */
ambi_tensor *ambi_as_written(const char *name, ambi_tensor *value, ambi_dtype dtype);

/* NumPy lets a value have more leading axes of size 1 than its target. */
ambi_tensor *ambi_without_leading_ones(ambi_tensor *value);

/* Whether a reshape of prepared `x` has given a view, and not a copy. */
bool ambi_is_view_of(const ambi_tensor *reshaped, const ambi_tensor *x);

/* Closes the scope of a function that has written into `x`, and gives `x` or poison. */
ambi_tensor *ambi_end_write(ambi_scope scope, ambi_tensor *x);

/* Fails unless `x` has two axes or more, all of one size, and so has elements x[i, i, ...]. */
bool ambi_require_cube(const char *name, const ambi_tensor *x);
