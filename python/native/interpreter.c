#include "native/interpreter.h"

#include "base/blocking.h"
#include "native/native.h"

static _Thread_local PyThreadState *released;

/* A kernel may run operators, when the lock is released already, and the pool's threads never have
 * it. PyGILState_Check cannot tell: it says yes to all once there has been a second interpreter,
 * or the last has ended. */
static void *release_interpreter(void) {
    PyThreadState *own = PyGILState_GetThisThreadState();
    return own && own == _PyThreadState_UncheckedGet() ? released = PyEval_SaveThread() : NULL;
}

static void resume_interpreter(void *state) {
    released = NULL;
    PyEval_RestoreThread(state);
}

/* PyGILState_Ensure alone would crash between the interpreter's end and the process's. */
ambi_py_visit ambi_py_enter(void) {
    PyThreadState *state = released;
    if (state && state == _PyThreadState_UncheckedGet()) /* foreign code has taken it since */
        state = NULL;
    if (state)
        resume_interpreter(state);
    return (ambi_py_visit){state, PyGILState_Ensure()};
}

void ambi_py_leave(ambi_py_visit visit) {
    PyGILState_Release(visit.state);
    if (visit.released)
        released = PyEval_SaveThread();
}

static void handle_signals(void) {
    ambi_py_visit visit = ambi_py_enter();
    if (PyErr_CheckSignals() < 0)
        ambi_py_fail();
    ambi_py_leave(visit);
}

void ambi_py_share_interpreter(void) {
    ambi_set_blocking_hooks(release_interpreter, resume_interpreter, handle_signals);
}
