/* What static_program.c offers to the rows that build programs under a guard. */
#pragma once

#include "ir/program.h"
#include "native/binding.h"

/* The user's line, for a node that is being traced. */
ambi_location ambi_py_locate_node(void);

/* A new _native.Program, or NULL if `program` is. */
PyObject *ambi_py_wrap_program(ambi_program *program);
