/* Subscripts of a Tensor: its mapping slots. */
#pragma once

#include "native/binding.h"

PyObject *ambi_py_getitem(PyObject *self, PyObject *key);
int ambi_py_setitem(PyObject *self, PyObject *key, PyObject *value);

/* Like ambi_py_to_tensor, except that an empty list or tuple holds integers. */
ambi_tensor *ambi_py_to_indices(PyObject *object);

/* What stands between two commas of a subscript. */
ambi_index_item ambi_py_to_index_item(PyObject *key);
