/* Effects that Python carries out when a program runs. */
#pragma once

#include "native/binding.h"

void ambi_py_effect(PyObject *kind, PyObject *text, PyObject *function, ambi_py_tensors tensors);

/* Empties and releases a cell that ambi_py_note_rule was shown, from any thread. */
void ambi_py_release_cell(void *cell);
