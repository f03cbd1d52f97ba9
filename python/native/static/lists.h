/* Python lists that have become tensor arrays. ambi.static._values.lists has their class. */
#pragma once

#include "native/binding.h"

/* Makes `list` an instance of `type`: list itself, or the class of tensor arrays. */
void ambi_py_retype_list(PyObject *list, PyObject *type);

/* What such a list holds as a C array is not its items. */
bool ambi_py_is_tensor_array(PyObject *object);

/* Whether ambi_py_join_array takes this: a tensor array, or the tuple of one. */
bool ambi_py_joins_itself(PyObject *object);

/* What the function "stack", "concatenate" or "asarray" gives for it. `option` is their second
 * argument. */
ambi_tensor *ambi_py_join_array(PyObject *array, const char *function, PyObject *option);
ambi_tensor *ambi_py_array_as_tensor(PyObject *array, ambi_dtype dtype);
