/* Positions on an axis, as Python means them. Indices, bounds and sizes may be symbols. */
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
