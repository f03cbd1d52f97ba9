/* For the rows of gradients.def. */
#pragma once

#include "dispatch/view.h"
#include "native/binding.h"
#include "ops/autograd/slots.h"
#include "ops/control/numbers.h"

static ambi_tensor *absence_row(PyObject *object) {
    const ambi_tensor *x = ambi_py_unwrap(object);
    return x && x->only_if ? ambi_number_of("is", ambi_logical_not(x->only_if)) : NULL;
}

static ambi_tensor *gradient_or_zeros_row(ambi_tensor *x) {
    return x->only_if ? x->view->parent : x;
}
