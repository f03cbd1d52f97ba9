/* What program.c offers to the rows that build programs under a guard. */
#pragma once

#include "ir/program.h"
#include "native/binding.h"

/* The user's line, for a node that is being traced. */
ambi_location ambi_py_locate_node(void);

/* A new _native.Program, or NULL if `program` is. */
PyObject *ambi_py_wrap_program(ambi_program *program);

/* The same for a program that was made from the one in `origin`, and may share its gradient rules.
 * Given NULL, it returns NULL. */
PyObject *ambi_py_wrap_derived(ambi_program *program, PyObject *origin);

/* The program inside any object that should be a _native.Program. NULL after a sticky error. */
ambi_program *ambi_py_to_program(PyObject *object);
