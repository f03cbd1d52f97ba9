/* What a binding table is written with. A table is a C file in tables/, with rows of two kinds:
 *
 *     FUNCTION(namespace, name, "parameters -> type", "docstring", result)
 *     ALIAS(namespace, name, original)
 *
 * A row registers itself when the extension is loaded, so there is no list of tables or of rows.
 *
 * `namespace` is ARRAY (ambi), METHOD (ambi, and a method of Tensor), LINALG (ambi.linalg), RANDOM
 * (ambi.random), SAMPLER (ambi.random, and a method of Generator), NN (ambi.nn.functional),
 * ARRAY_AND_NN, METHOD_AND_NN, METHOD_ONLY, or PRIVATE (ambi._native alone).
 *
 * "parameters" is a Python parameter list, from which keywords and defaults are read. `*rest` is
 * one argument, a tuple, numbered where it stands.
 *
 * `result` is a C expression, written with the converters of binding.h. It gives a tensor, or a new
 * reference to any Python object, whose type for the stubs then follows the arrow:
 *
 *     -> list[Tensor]
 *     -> tuple[Tensor, Tensor] if returned else Tensor
 *     -> UniqueCountsResult(values, counts)       The row's tuple becomes this named tuple.
 *
 * A row runs in a scope of its own. A converter that fails records the sticky error and returns a
 * harmless value, so a row needs no checks; the error is raised when the row ends, under the row's
 * name. */
#pragma once

#include "native/functions.h"
#include "native/indexing.h"
#include "native/native.h"
#include "native/static/lists.h"
#include "ops/numpy/vectors.h"

static inline PyObject *as_it_is(PyObject *object) {
    return object;
}

// clang-format off
#define AMBI_PY_TO_PYTHON(space, result)                                                           \
    _Generic((result),                                                                             \
             ambi_tensor *: IN_##space == IN_PRIVATE ? ambi_py_wrap : ambi_py_wrap_as_tensor,      \
             default: as_it_is)(result)

#define FUNCTION(space, name, signature, doc, ...)                                                 \
    static ambi_py_row row_##space##_##name;                                                       \
    static PyObject *body_##space##_##name(const ambi_py_call *call __attribute__((unused))) {     \
        return AMBI_PY_TO_PYTHON(space, (__VA_ARGS__));                                            \
    }                                                                                              \
    static PyObject *entry_##space##_##name(PyObject *self, PyObject *const *arguments,            \
                                            Py_ssize_t count, PyObject *keywords) {                \
        return ambi_py_invoke(&row_##space##_##name, self, arguments, count, keywords);            \
    }                                                                                              \
    static ambi_py_row row_##space##_##name = {                                                    \
        IN_##space, #name, NULL, signature, doc, body_##space##_##name, entry_##space##_##name};   \
    __attribute__((constructor)) static void register_##space##_##name(void) {                     \
        const ambi_py_call *call __attribute__((unused)) = NULL;                                   \
        ambi_py_register(&row_##space##_##name,                                                    \
                         _Generic((__VA_ARGS__), ambi_tensor *: true, default: false));            \
    }

#define ALIAS(space, name, original)                                                               \
    __attribute__((constructor)) static void register_##space##_##name(void) {                     \
        static ambi_py_row row = {IN_##space, #name, #original};                                   \
        ambi_py_register(&row, false);                                                             \
    }
// clang-format on

/* Arguments */

/* Argument 0. A Python number takes its default dtype, as it has no operand to follow. */
#define OPERAND settled(TENSOR(0))
ambi_tensor *settled(ambi_tensor *x);

/* With axis=None, NumPy works along the flattened array. These read argument 0 and such an axis. */
#define FLAT_UNLESS(i) (IS_NONE(i) ? ambi_as_vector(OPERAND) : OPERAND)
#define AXIS_OR_FLAT(i) (IS_NONE(i) ? 0 : INTEGER(i))
#define ONE_AXIS_OR_ALL(i) (IS_NONE(i) ? AMBI_ALL_AXES : AMBI_DIMS(INTEGER(i)))

/* For stack and concatenate: `plain`, unless argument 0 is a tensor array or its tuple. */
#define JOIN(plain)                                                                                \
    (ambi_py_joins_itself(OBJECT(0)) ? ambi_py_join_array(OBJECT(0), call->function, OBJECT(1))    \
                                     : (plain))

/* The items of a sequence, as a new tuple. NULL after an error. */
PyObject *items_of(PyObject *sequence);

/* Results */

/* Gives `result`, or the tensor in argument `index` after writing the result into it. */
ambi_tensor *deliver(const ambi_py_call *call, int index, ambi_tensor *result);

/* Room for the `count` results of a row. NULL after an error. */
ambi_tensor **result_list(const ambi_py_call *call, int64_t count);

/* A tuple of the views of `x` at each position along `axis`. */
PyObject *unstack_row(const ambi_py_call *call, ambi_tensor *x, int64_t axis);

/* A tuple of the coordinates at which argument 0 is not zero. */
PyObject *nonzero_row(const ambi_py_call *call);
