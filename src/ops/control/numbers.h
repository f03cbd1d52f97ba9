/* Python's numbers in a trace.
 *
 * A number is a weak 0-d tensor of bool, int64 or float64, through which no gradient flows. These
 * functions compute with numbers as Python does, and the program raises where Python would. Where
 * Python would leave these three types, for a longer integer say, it raises a conversion error. */
#pragma once

#include "ops/primitives/elementwise.h"

/* The only element of `x`, as it is now. `name` is the caller's, for errors. */
ambi_tensor *ambi_number_of(const char *name, ambi_tensor *x);

/* bool(x), int(x) or float(x). */
ambi_tensor *ambi_number_cast(ambi_tensor *x, ambi_dtype dtype);

/* An operator or a comparison. `y` is NULL for a unary one. */
ambi_tensor *ambi_number_operate(ambi_row row, ambi_tensor *x, ambi_tensor *y);

/* A function of the module `math`, on floats. `y` is NULL for a unary one. */
ambi_tensor *ambi_number_math(ambi_row row, ambi_tensor *x, ambi_tensor *y);

/* `x if condition else y`, in the wider of their types. */
ambi_tensor *ambi_number_choose(ambi_tensor *condition, ambi_tensor *x, ambi_tensor *y);

/* round(x, digits) of a float, for 0 to 22 digits. */
ambi_tensor *ambi_number_round(ambi_tensor *x, int digits);
