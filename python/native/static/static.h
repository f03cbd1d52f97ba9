/* The native half of ambi.static: tracing, programs, guards, and the path of a warm call.
 * python/ambi/static/_capture.py makes the tuples that these functions read. */
#pragma once

#include <ambi/program.h>

#include "native/binding.h"

/* Adds all of it to the module. Returns 0, or -1 with an exception set. */
int ambi_py_add_static(PyObject *module);

/* backends.c and graphs.c */

int ambi_py_add_graphs(PyObject *module);
int ambi_py_add_backends(PyObject *module);

/* guards.c */

int ambi_py_add_guards(PyObject *module);

/* Whether code could tell the two apart by nothing but `is`: they are one object, or immutable
 * values of the same type and bits. Raises nothing. */
bool ambi_py_same(PyObject *a, PyObject *b);

/* 1 if all guards of the tuple hold, 0 if not, or -1 with an exception set. */
int ambi_py_guards_hold(PyObject *guards);

/* program.c */

int ambi_py_add_programs(PyObject *module);

/* The program inside a _native.Program, or NULL if the collector has finalized that. */
ambi_program *ambi_py_unwrap_program(PyObject *object);

/* Runs a program on arguments that it accepts. Gives a tuple, or NULL after a sticky error. */
PyObject *ambi_py_run_accepted(ambi_program *program, ambi_tensor *const *arguments);

/* In a trace, an array becomes a copy where eagerly its memory is shared. These tell the watcher of
 * each such constant, and of each new Python object for a lazy tensor, which may be one. */
void ambi_py_note_array(ambi_tensor *constant, PyObject *array);
void ambi_py_note_tensor(ambi_tensor *tensor, PyObject *object);

/* Shows the collector a gradient rule that the program being traced, if any, will keep. `cell` has
 * a reference that belongs to the library, for as long as the cell is not empty. */
void ambi_py_note_rule(PyObject *cell);
