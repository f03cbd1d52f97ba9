/* Arguments that hold data to compare or combine with other data. A list of Python floats is
 * float32 by default, which would round it before it met a float64 operand: the edge 0.1 would no
 * longer be equal to the element 0.1. */
#pragma once

#include "native/table.h"

/* As TENSOR, but a list keeps its digits if another argument has double precision. */
#define DATA(i) ambi_py_data(call, OBJECT(i), TENSOR(i))
#define OPTIONAL_DATA(i) (IS_NONE(i) ? NULL : DATA(i))

/* The same whatever the other arguments are, for a list that has no say in the result's dtype. */
#define UNROUNDED(i) ambi_py_unrounded(OBJECT(i), TENSOR(i))

/* `converted` is the usual tensor of `object`. */
ambi_tensor *ambi_py_data(const ambi_py_call *call, PyObject *object, ambi_tensor *converted);
ambi_tensor *ambi_py_unrounded(PyObject *object, ambi_tensor *converted);
