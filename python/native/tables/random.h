/* What the rows of random.def call. */
#pragma once

#include "native/binding.h"

#define GENERATOR_CAPSULE "ambi.random.Generator"
#define GENERATOR(i) generator_in(OBJECT(i))
#define SHAPE_OR_NONE(i) (IS_NONE(i) ? AMBI_NO_DIMS : DIMS(i))

static ambi_generator *generator_in(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, GENERATOR_CAPSULE))
        return PyCapsule_GetPointer(capsule, GENERATOR_CAPSULE);
    ambi_fail(AMBI_TYPE_ERROR, "random: %s is not a generator", Py_TYPE(capsule)->tp_name);
    return NULL;
}

static void release_generator(PyObject *capsule) {
    ambi_release(PyCapsule_GetPointer(capsule, GENERATOR_CAPSULE));
}

/* Reads argument 0 into `seed` and returns that, or NULL for None. */
static const uint64_t *read_seed(const ambi_py_call *call, uint64_t *seed) {
    if (IS_NONE(0) || !ambi_ok())
        return NULL;
    PyObject *number = PyNumber_Index(OBJECT(0));
    if (!number) {
        ambi_py_fail();
        return NULL;
    }
    *seed = PyLong_AsUnsignedLongLong(number);
    Py_DECREF(number);
    if (PyErr_Occurred()) {
        PyErr_Clear();
        ambi_fail(AMBI_VALUE_ERROR, "seed: a seed must be between 0 and 2**64 - 1");
    }
    return seed;
}

static PyObject *new_generator_row(const ambi_py_call *call) {
    ambi_generator *generator = ambi_generator_new(read_seed(call, &(uint64_t){0}));
    PyObject *capsule =
        generator ? PyCapsule_New(generator, GENERATOR_CAPSULE, release_generator) : NULL;
    if (capsule)
        ambi_retain(generator);
    return capsule;
}

static PyObject *seed_row(const ambi_py_call *call, ambi_generator *generator) {
    return NOTHING(ambi_random_seed(generator, read_seed(call, &(uint64_t){0})));
}

/* The samplers check their device first, so that a refused call draws nothing. */

static ambi_tensor *random_row(const ambi_py_call *call, ambi_generator *generator) {
    return ON_DEVICE(2, ambi_random(generator, SHAPE_OR_NONE(0), DTYPE(1)));
}

static ambi_tensor *uniform_row(const ambi_py_call *call, ambi_generator *generator) {
    return ON_DEVICE(
        4, ambi_random_uniform(generator, TENSOR(0), TENSOR(1), SHAPE_OR_NONE(2), DTYPE(3)));
}

static ambi_tensor *normal_row(const ambi_py_call *call, ambi_generator *generator) {
    return ON_DEVICE(
        4, ambi_random_normal(generator, TENSOR(0), TENSOR(1), SHAPE_OR_NONE(2), DTYPE(3)));
}

static ambi_tensor *randint_row(const ambi_py_call *call, ambi_generator *generator) {
    ambi_tensor *low = IS_NONE(1) ? ambi_integer(0) : TENSOR(0), *high = TENSOR(IS_NONE(1) ? 0 : 1);
    return ON_DEVICE(4, ambi_random_integers(generator, low, high, SHAPE_OR_NONE(2), DTYPE(3)));
}

static ambi_tensor *bernoulli_row(const ambi_py_call *call, ambi_generator *generator) {
    return ON_DEVICE(3, ambi_random_bernoulli(generator, TENSOR(0), SHAPE_OR_NONE(1), DTYPE(2)));
}

static ambi_tensor *permutation_row(const ambi_py_call *call, ambi_generator *generator) {
    ambi_py_device_argument(call, 2);
    ambi_tensor *x = TENSOR(0);
    ambi_dtype dtype = DTYPE(1);
    ambi_tensor *order =
        ambi_random_permutation(generator, ambi_ndim(x) ? ambi_axis_size(x, 0) : SIZE(0));
    ambi_tensor *shuffled = ambi_ndim(x) ? ambi_take(x, order, 0) : order;
    return ambi_astype(shuffled, ambi_dtype_or("permutation", dtype, ambi_dtype_of(shuffled)));
}
