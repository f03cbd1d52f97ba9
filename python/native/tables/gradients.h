/* For the rows of gradients.def. */
#pragma once

#include "dispatch/view.h"
#include "native/binding.h"
#include "native/number.h"
#include "ops/autograd/slots.h"
#include "ops/control/numbers.h"

/* The tensor of a Tensor or a Number that is None in some runs; else NULL. */
static ambi_tensor *conditional_tensor(PyObject *object) {
    ambi_tensor *x = Py_IS_TYPE(object, &ambi_py_number_type) ? ((ambi_py_number *)object)->tensor
                                                              : ambi_py_unwrap(object);
    return x && x->only_if ? x : NULL;
}

static ambi_tensor *absence_row(PyObject *object) {
    const ambi_tensor *x = conditional_tensor(object);
    return x ? ambi_number_of("is", ambi_logical_not(x->only_if)) : NULL;
}

static ambi_tensor *gradient_or_zeros_row(ambi_tensor *x) {
    return x->only_if ? x->view->parent : x;
}
