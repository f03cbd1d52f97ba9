/* The extension module ambi._native. */
#include "base/cpu.h"
#include "native/interpreter.h"
#include "native/native.h"
#include "native/recording.h"
#include "native/static/static.h"

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "ambi._native",
    .m_doc = "Ambi's C library. The package re-exports what is public.",
    .m_size = -1,
};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    if (ambi_cpu.isa_misnamed &&
        PyErr_WarnFormat(PyExc_RuntimeWarning, 1,
                         "AMBI_ISA names no instruction set of this architecture; using %s",
                         ambi_instruction_set()) < 0)
        return NULL;
    ambi_py_share_interpreter();
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddStringConstant(module, "version", ambi_version()) < 0 ||
                   ambi_py_add_errors(module) < 0 || ambi_py_add_size(module) < 0 ||
                   ambi_py_add_tensor(module) < 0 || ambi_py_add_functions(module) < 0 ||
                   ambi_py_add_recording(module) < 0 || ambi_py_add_static(module) < 0))
        Py_CLEAR(module);
    return module;
}
