/* The class ambi.random.Generator, whose methods are the rows of the namespace SAMPLER. */
#pragma once

#include "native/binding.h"

extern PyTypeObject ambi_py_generator_type;

/* The generator inside an instance. Anything else, such as the module through which a row is
 * called as a function, gives NULL, which stands for the default one. */
ambi_generator *ambi_py_generator_of(PyObject *object);

/* Stores a seed for an int of any size or a sequence of them, and returns `room`. None gives NULL,
 * which asks the system for one. */
const uint64_t *ambi_py_to_seed(PyObject *object, uint64_t *room);
