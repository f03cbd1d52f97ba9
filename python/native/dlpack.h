/* DLPack, both ways: the capsules of version 1 and the unversioned ones before it. */
#pragma once

#include "native/binding.h"

enum { AMBI_PY_DLPACK_CPU = 1 };

/* A capsule on the memory of `x`. `copied` tells the consumer that nothing else uses it. */
PyObject *ambi_py_export_dlpack(ambi_tensor *x, bool versioned, bool copied);

/* A tensor on the memory of a capsule, or of an object with __dlpack__. Memory that is not aligned
 * is copied, which is an error unless `may_copy`. With `move`, another device is asked for a copy.
 */
ambi_tensor *ambi_py_import_dlpack(PyObject *source, bool may_copy, bool move);
