/* Python numbers that are known only when a program runs.
 *
 * A Size is an int that a symbol stands for. A Number is a bool, an int or a float that a weak
 * tensor stands for, or a comparison of sizes. Both act as the real thing does, down to
 * `isinstance`. Code that needs the value gets it only for sizes that follow from an example call,
 * which the program then insists on. */
#pragma once

#include "kernels/elementwise.h"
#include "native/binding.h"
#include "tensor/examples.h"

typedef struct {
    PyObject_HEAD
    ambi_tensor *tensor; /* owned; its `wrapper` points back here. NULL if there is a symbol. */
    ambi_dim symbol;
    ambi_program *program; /* owned; whose symbol it is */
    int comparison;        /* in a Number, of the symbol with 0: Py_LT or its kin */
    int64_t value;         /* of a Size, once Python has taken it; else AMBI_UNSET */
} ambi_py_number;

extern PyTypeObject ambi_py_number_type, ambi_py_size_type;

static inline bool ambi_py_is_symbolic(PyObject *object) {
    return Py_IS_TYPE(object, &ambi_py_number_type) || Py_IS_TYPE(object, &ambi_py_size_type);
}

/* number.c */

/* The Number for a lazy weak tensor. */
PyObject *ambi_py_wrap_number(ambi_tensor *tensor);

/* The weak tensor for a Number or a Size. */
ambi_tensor *ambi_py_number_tensor(PyObject *object);

/* bool, int64 or float64. */
ambi_dtype ambi_py_number_dtype(PyObject *object);

/* Whether two Numbers or Sizes are known to be equal. */
bool ambi_py_same_number(PyObject *a, PyObject *b);

/* size.c */

/* A size of `x`. A symbol stays one of the program that `x` is in, whichever is being traced. */
PyObject *ambi_py_wrap_dim_of(const ambi_tensor *x, ambi_dim dim);

/* Fails if `x` has a symbol of another program than the one being traced. */
void ambi_py_require_own_sizes(const ambi_tensor *x);

/* The symbol of a Size or of a comparison, which must belong to the current trace. */
ambi_dim ambi_py_symbol_of(PyObject *object);

/* An operator on ints and Sizes, as an int or a Size. NULL with no error if it has no such form.
 * `b` is NULL for a unary one. */
PyObject *ambi_py_operate_on_sizes(ambi_row row, PyObject *a, PyObject *b);

/* A bool if the symbols' algebra knows it, and else a Number. NULL with no error unless both are
 * ints or Sizes. */
PyObject *ambi_py_compare_sizes(PyObject *a, PyObject *b, int comparison);

/* The int or bool of a Size or a comparison in the example call. Refused if there is none. A Size
 * keeps that value after its trace, so that it stays a usable key in a dict or a cache. */
PyObject *ambi_py_specialize(PyObject *object);
