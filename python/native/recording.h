/* The base class of no_grad and record.
 *
 * It is in C because a pending Ctrl-C is raised as a Python function begins. An `__exit__` in
 * Python would then never restore the mode, if the block's last kernel had been interrupted. */
#pragma once

#include "native/binding.h"

int ambi_py_add_recording(PyObject *module);

/* How many such blocks this thread is in. */
Py_ssize_t ambi_py_recording_depth(void);

/* Leaves those that have been entered since the depth was `depth`. */
void ambi_py_leave_recording(Py_ssize_t depth);
