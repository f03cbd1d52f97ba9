/* The interpreter's lock, which the library lets go of for long work (base/blocking.h). */
#pragma once

#include "native/binding.h"

void ambi_py_share_interpreter(void);

typedef struct {
    PyThreadState *released; /* if the library had let go of the lock */
    PyGILState_STATE state;
} ambi_py_visit;

/* Around each call from the library into Python. A daemon thread that enters once the interpreter
 * is exiting ends there, as it would at any other try for the lock. */
ambi_py_visit ambi_py_enter(void);
void ambi_py_leave(ambi_py_visit visit);
