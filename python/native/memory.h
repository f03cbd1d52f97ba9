/* A tensor's memory as bytes: lending it out, reading it as another dtype, and its order. */
#pragma once

#include "native/binding.h"

/* Records an exception of a kind that the library has no status for. The second gives poison. */
#define AMBI_PY_FAIL(kind, ...) (PyErr_Format(PyExc_##kind, __VA_ARGS__), ambi_py_fail())
#define AMBI_PY_RAISE(kind, ...) (AMBI_PY_FAIL(kind, __VA_ARGS__), ambi_poison())

/* Memory that another library uses. It owns the storage, as the tensor may be given another. */
typedef struct {
    ambi_storage *storage;
    bool writable;
} ambi_py_loan;

ambi_py_loan ambi_py_begin_loan(const ambi_tensor *x);
void ambi_py_end_loan(ambi_py_loan loan); /* from any thread */

bool ambi_py_is_aligned(const void *data, ambi_dtype dtype);

/* The bytes of concrete `x` as elements of `dtype`, with no history. If the sizes of the two dtypes
 * differ, so does that of the last axis. */
ambi_tensor *ambi_py_reinterpret(ambi_tensor *x, ambi_dtype dtype);

/* NumPy's letters for the order of elements in memory. */
typedef enum { AMBI_PY_ANY_ORDER, AMBI_PY_C_ORDER, AMBI_PY_FORTRAN_ORDER } ambi_py_order;

/* None, 'K' and 'A' are any order, in which a copy is C-contiguous. */
ambi_py_order ambi_py_order_argument(const ambi_py_call *call, int index);

bool ambi_py_has_order(ambi_tensor *x, ambi_py_order order);
ambi_tensor *ambi_py_copy_in_order(ambi_tensor *x, ambi_py_order order);
