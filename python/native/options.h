/* Converters for the arguments of NumPy's functions that make, rearrange and write arrays. */
#pragma once

#include "native/binding.h"

#define INDICES(i) ambi_py_to_indices(OBJECT(i))
#define VALUES(i, dtype) ambi_py_to_values(OBJECT(i), dtype)
#define ELEMENT_ORDER(i) ((ambi_element_order)CHOICE(i, "C", "F"))
#define COPYING(i) (IS_NONE(i) ? AMBI_VIEW_OR_COPY : FLAG(i) ? AMBI_ALWAYS_COPY : AMBI_ALWAYS_VIEW)
#define CASTING_RULE(i) ambi_py_casting_argument(call, i)

/* Like ambi_py_to_tensor, for values that will be cast to `dtype`. A list is read in that dtype, so
 * that its floats are not first rounded to float32. */
ambi_tensor *ambi_py_to_values(PyObject *object, ambi_dtype dtype);

/* Whether this is a sequence, which a tensor or an array of no axes is not. */
bool ambi_py_has_items(PyObject *object);

typedef enum {
    AMBI_CAST_NO,
    AMBI_CAST_EQUIVALENT,
    AMBI_CAST_SAFE,
    AMBI_CAST_SAME_KIND,
    AMBI_CAST_UNSAFE,
} ambi_py_casting;

ambi_py_casting ambi_py_casting_argument(const ambi_py_call *call, int index);
bool ambi_py_casting_allows(ambi_py_casting rule, ambi_dtype from, ambi_dtype to);

/* Fails unless `rule` lets `x` be cast to `dtype`. A weak scalar has any dtype of its kind. */
void ambi_py_require_casting(const char *name, ambi_py_casting rule, ambi_tensor *x,
                             ambi_dtype dtype);
