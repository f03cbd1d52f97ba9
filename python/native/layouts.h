/* Placements and sbps, as the objects of ambi/_placement.py. `name` is the function to blame. */
#pragma once

#include "native/binding.h"

const ambi_placement *ambi_py_to_placement(const char *name, PyObject *object); /* NULL for None */
ambi_dims ambi_py_to_sbp(const char *name, PyObject *object);                   /* empty for None */

/* Each gives None for what a local tensor has. */
PyObject *ambi_py_wrap_placement(const ambi_placement *placement);
PyObject *ambi_py_wrap_sbp(const ambi_dims *sbp);
