/* How many digits a list of Python floats keeps.
 *
 * It is float32 by default, which would round it before it met a wider operand: the edge 0.1 would
 * no longer equal the float64 element 0.1, nor 1700000010.0 that integer. So it is read in 64 bits
 * beside an operand in double precision, which TENSOR and the operators see to, and where it is
 * compared with integers. */
#pragma once

#include "native/binding.h"

/* As TENSOR(i), for an argument that is compared with argument j. */
#define COMPARED(i, j) ambi_py_compared_argument(call, i, j)

/* In 64 bits whatever the other arguments are, for a list that has no say in the result's dtype. */
#define UNROUNDED(i) ambi_py_unrounded(OBJECT(i), TENSOR(i))

ambi_tensor *ambi_py_compared_argument(const ambi_py_call *call, int index, int other);

/* In the rest, `converted` is the usual tensor of `object`, and is returned if it will do. */

bool ambi_py_is_rounded(PyObject *object, const ambi_tensor *converted);
ambi_tensor *ambi_py_unrounded(PyObject *object, ambi_tensor *converted);

/* For an operand beside `others`, which may also be lists of operands, or no operands at all. */
ambi_tensor *ambi_py_beside(PyObject *object, ambi_tensor *converted, PyObject *const *others,
                            Py_ssize_t count);

/* For an operand that is compared with `other`. */
ambi_tensor *ambi_py_compared(PyObject *object, ambi_tensor *converted, const ambi_tensor *other);
