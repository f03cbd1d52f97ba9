/* Samplers. Each has a private twin, for the methods of ambi.random.Generator, whose last argument
 * is the generator. */
#include "native/table.h"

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

FUNCTION(RANDOM, seed, "seed=None -> None",
         "Restarts the default generator from `seed`, or from one that the system gives.",
         seed_row(call, NULL))
FUNCTION(RANDOM, get_state, "", "A copy of the default generator's seed and number of draws.",
         ambi_random_get_state(NULL))
FUNCTION(RANDOM, set_state, "state -> None",
         "Puts the default generator where `get_state` found it.",
         NOTHING(ambi_random_set_state(NULL, TENSOR(0))))
FUNCTION(RANDOM, random, "size=None, dtype=None, *, device=None", "Uniform values in [0, 1).",
         random_row(call, NULL))
FUNCTION(RANDOM, uniform, "low=0.0, high=1.0, size=None, dtype=None, *, device=None",
         "Uniform values between `low` and `high`, which may be tensors.", uniform_row(call, NULL))
FUNCTION(RANDOM, normal, "loc=0.0, scale=1.0, size=None, dtype=None, *, device=None",
         "Normal values with mean `loc` and standard deviation `scale`, which may be tensors.",
         normal_row(call, NULL))
FUNCTION(RANDOM, randint, "low, high=None, size=None, dtype=None, *, device=None",
         "Integers from `low` to `high` - 1, or with one bound, from 0 to below it.",
         randint_row(call, NULL))
FUNCTION(RANDOM, bernoulli, "p=0.5, size=None, dtype=None, *, device=None",
         "True with probability `p`, which may be a tensor.", bernoulli_row(call, NULL))
FUNCTION(RANDOM, permutation, "x, *, dtype=None, device=None",
         "The integers below `x` in random order, or a copy of a tensor with its rows shuffled.",
         permutation_row(call, NULL))

FUNCTION(PRIVATE, generator_new, "seed", "", new_generator_row(call))
FUNCTION(PRIVATE, generator_seed, "seed, generator", "", seed_row(call, GENERATOR(1)))
FUNCTION(PRIVATE, generator_get_state, "generator -> Tensor", "",
         ambi_random_get_state(GENERATOR(0)))
FUNCTION(PRIVATE, generator_set_state, "state, generator", "",
         NOTHING(ambi_random_set_state(GENERATOR(1), TENSOR(0))))
FUNCTION(PRIVATE, generator_random, "size, dtype, device, generator -> Tensor", "",
         random_row(call, GENERATOR(3)))
FUNCTION(PRIVATE, generator_uniform, "low, high, size, dtype, device, generator -> Tensor", "",
         uniform_row(call, GENERATOR(5)))
FUNCTION(PRIVATE, generator_normal, "loc, scale, size, dtype, device, generator -> Tensor", "",
         normal_row(call, GENERATOR(5)))
FUNCTION(PRIVATE, generator_randint, "low, high, size, dtype, device, generator -> Tensor", "",
         randint_row(call, GENERATOR(5)))
FUNCTION(PRIVATE, generator_bernoulli, "p, size, dtype, device, generator -> Tensor", "",
         bernoulli_row(call, GENERATOR(4)))
FUNCTION(PRIVATE, generator_permutation, "x, dtype, device, generator -> Tensor", "",
         permutation_row(call, GENERATOR(3)))
