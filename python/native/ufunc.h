/* The options of NumPy's ufuncs, for the rows of elementwise functions.
 *
 * A row's parameters are its operands, then UFUNC_OPTIONS. Where `where` is false, `out` keeps what
 * it held, a new result is zero, and no gradient reaches the operands. */
#pragma once

#include "native/binding.h"

#define UFUNC_OPTIONS "/, out=None, *, where=True, casting='same_kind', dtype=None"

/* What `dtype` means for the operands. */
typedef enum {
    CASTS_ALL,
    CASTS_FIRST,     /* the second is an exponent */
    CASTS_NONE,      /* the result's dtype is fixed */
    CASTS_MAGNITUDE, /* a complex operand stays so, with parts of that dtype */
} ambi_py_casts;

/* One of the functions is set. A pair's two results come as a tuple, and so does its `out`. */
typedef struct {
    ambi_tensor *(*unary)(ambi_tensor *x);
    ambi_tensor *(*binary)(ambi_tensor *x, ambi_tensor *y);
    ambi_tensor *(*ternary)(ambi_tensor *x, ambi_tensor *y, ambi_tensor *w);
    void (*unary_pair)(ambi_tensor *x, ambi_tensor **first, ambi_tensor **second);
    void (*binary_pair)(ambi_tensor *x, ambi_tensor *y, ambi_tensor **first, ambi_tensor **second);
    ambi_py_casts casts;
    bool compares; /* its two operands; see data.h */
} ambi_py_ufunc;

ambi_tensor *ambi_py_call_ufunc(const ambi_py_call *call, const ambi_py_ufunc *ufunc);
PyObject *ambi_py_call_ufunc_pair(const ambi_py_call *call, const ambi_py_ufunc *ufunc);
