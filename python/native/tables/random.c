/* Samplers. One row is both a function of ambi.random and a method of Generator. */
#include "ops/numpy/random.h"
#include "native/generator.h"
#include "native/table.h"

#define GENERATOR ambi_py_generator_of(call->self)
#define SHAPE(i) (IS_NONE(i) ? AMBI_NO_DIMS : DIMS(i))

/* The device is checked first, so that a refused call draws nothing. */

/* A sampler whose arguments from `i` on are size, dtype and device. The rest are its parameters. */
#define DRAW(name, i, ...)                                                                         \
    ON_DEVICE((i) + 2, ambi_random_##name(GENERATOR, __VA_ARGS__, SHAPE(i), DTYPE((i) + 1)))
#define SIZE_AND_TYPE "size=None, dtype=None, *, device=None"

/* The same for size, dtype, out and device. `out` sets the two that are not given. */
#define DRAW_INTO(name, i, ...)                                                                    \
    ON_DEVICE((i) + 3, deliver(call, (i) + 2,                                                      \
                               name(GENERATOR, __VA_ARGS__ shape_with_out(call, i),                \
                                    dtype_with_out(call, i))))

static ambi_dims shape_with_out(const ambi_py_call *call, int size) {
    return IS_NONE(size) && !IS_NONE(size + 2) ? ambi_shape(TARGET(size + 2)) : SHAPE(size);
}

static ambi_dtype dtype_with_out(const ambi_py_call *call, int size) {
    return IS_NONE(size + 1) && !IS_NONE(size + 2) ? ambi_dtype_of(TARGET(size + 2))
                                                   : DTYPE(size + 1);
}

#define ZERO ambi_scalar(0)
#define ONE ambi_scalar(1)

/* Streams */

static PyObject *default_rng_row(PyObject *seed) {
    return ambi_py_generator_of(seed)
               ? Py_NewRef(seed)
               : PyObject_CallOneArg((PyObject *)&ambi_py_generator_type, seed);
}

FUNCTION(
    RANDOM, default_rng, "seed=None -> Generator",
    "A new generator, seeded by the system if `seed` is None. A generator is returned as it is.",
    default_rng_row(OBJECT(0)))
FUNCTION(SAMPLER, seed, "seed=None -> None",
         "Restarts the stream from an integer or a sequence of them, or from the system's entropy.",
         NOTHING(ambi_random_seed(GENERATOR, ambi_py_to_seed(OBJECT(0), &(uint64_t){0}))))
FUNCTION(SAMPLER, get_state, "", "A copy of the stream's seed and number of draws.",
         ambi_random_get_state(GENERATOR))
FUNCTION(SAMPLER, set_state, "state -> None", "Puts the stream where `get_state` found it.",
         NOTHING(ambi_random_set_state(GENERATOR, TENSOR(0))))

/* Real values */

FUNCTION(SAMPLER, random, "size=None, dtype=None, out=None, *, device=None",
         "Uniform values in [0, 1).", DRAW_INTO(ambi_random, 0, ))
ALIAS(SAMPLER, random_sample, random)
FUNCTION(SAMPLER, rand, "*shape, dtype=None, device=None",
         "Uniform values in [0, 1), with a size for each axis.",
         ON_DEVICE(2, ambi_random(GENERATOR, DIMS(0), DTYPE(1))))
FUNCTION(SAMPLER, uniform, "low=0.0, high=1.0, " SIZE_AND_TYPE, "Uniform values in [low, high).",
         DRAW(uniform, 2, TENSOR(0), TENSOR(1)))
FUNCTION(SAMPLER, normal, "loc=0.0, scale=1.0, " SIZE_AND_TYPE,
         "Normal values with mean `loc` and standard deviation `scale`.",
         DRAW(normal, 2, TENSOR(0), TENSOR(1)))
FUNCTION(SAMPLER, standard_normal, "size=None, dtype=None, out=None, *, device=None",
         "Normal values with mean 0 and variance 1.", DRAW_INTO(ambi_random_normal, 0, ZERO, ONE, ))
FUNCTION(SAMPLER, randn, "*shape, dtype=None, device=None",
         "Normal values with mean 0 and variance 1, with a size for each axis.",
         ON_DEVICE(2, ambi_random_normal(GENERATOR, ZERO, ONE, DIMS(0), DTYPE(1))))
FUNCTION(SAMPLER, lognormal, "mean=0.0, sigma=1.0, " SIZE_AND_TYPE,
         "Values whose logarithm is normal, with this mean and standard deviation.",
         DRAW(lognormal, 2, TENSOR(0), TENSOR(1)))
FUNCTION(SAMPLER, laplace, "loc=0.0, scale=1.0, " SIZE_AND_TYPE,
         "Values with a density proportional to exp(-abs(x - loc) / scale).",
         DRAW(laplace, 2, TENSOR(0), TENSOR(1)))
FUNCTION(SAMPLER, logistic, "loc=0.0, scale=1.0, " SIZE_AND_TYPE,
         "Values with the distribution function sigmoid((x - loc) / scale).",
         DRAW(logistic, 2, TENSOR(0), TENSOR(1)))
FUNCTION(SAMPLER, gumbel, "loc=0.0, scale=1.0, " SIZE_AND_TYPE,
         "Values with the distribution function exp(-exp((loc - x) / scale)).",
         DRAW(gumbel, 2, TENSOR(0), TENSOR(1)))
FUNCTION(SAMPLER, exponential, "scale=1.0, " SIZE_AND_TYPE,
         "Exponential values with mean `scale`, which is the inverse of their rate.",
         DRAW(exponential, 1, TENSOR(0)))
FUNCTION(SAMPLER, standard_exponential, "size=None, dtype=None, *, out=None, device=None",
         "Exponential values with mean 1.", DRAW_INTO(ambi_random_exponential, 0, ONE, ))
FUNCTION(SAMPLER, gamma, "shape, scale=1.0, " SIZE_AND_TYPE,
         "Gamma values with mean shape * scale and variance shape * scale**2.",
         DRAW(gamma, 2, TENSOR(0), TENSOR(1)))
FUNCTION(SAMPLER, standard_gamma, "shape, size=None, dtype=None, out=None, *, device=None",
         "Gamma values with a scale of 1.", DRAW_INTO(ambi_random_gamma, 1, TENSOR(0), ONE, ))
FUNCTION(SAMPLER, beta, "a, b, " SIZE_AND_TYPE,
         "Values in [0, 1] with a density proportional to x**(a - 1) * (1 - x)**(b - 1).",
         DRAW(beta, 2, TENSOR(0), TENSOR(1)))
FUNCTION(SAMPLER, chisquare, "df, " SIZE_AND_TYPE,
         "Chi-square values with `df` degrees of freedom.", DRAW(chisquare, 1, TENSOR(0)))
FUNCTION(SAMPLER, standard_t, "df, " SIZE_AND_TYPE,
         "Values of Student's t with `df` degrees of freedom.", DRAW(standard_t, 1, TENSOR(0)))
FUNCTION(SAMPLER, dirichlet, "alpha, " SIZE_AND_TYPE,
         "Vectors that add up to 1, along the last axis of `alpha`, which follows `size`.",
         DRAW(dirichlet, 1, TENSOR(0)))

/* Whole numbers */

/* An open bound of 2^64 is valid and yet fits no dtype. Gives the closed one for it, or NULL. */
static ambi_tensor *last_before(PyObject *bound) {
    if (!PyLong_CheckExact(bound) || PyLong_AsUnsignedLongLongMask(bound) != 0)
        return NULL;
    PyObject *end = ambi_py_check(PyLong_FromDouble(0x1p64));
    bool is_end = end && PyObject_RichCompareBool(bound, end, Py_EQ) > 0;
    PyObject *last = is_end ? ambi_py_check(PyLong_FromUnsignedLongLong(UINT64_MAX)) : NULL;
    ambi_tensor *tensor = last ? ambi_py_to_tensor(last) : NULL;
    Py_XDECREF(end);
    Py_XDECREF(last);
    return tensor;
}

static ambi_tensor *randint_row(const ambi_py_call *call) {
    ambi_py_device_argument(call, 5);
    int upper = IS_NONE(1) ? 0 : 1;
    ambi_tensor *low = upper ? TENSOR(0) : ambi_integer(0);
    ambi_tensor *last = FLAG(4) ? TENSOR(upper) : last_before(OBJECT(upper));
    return last ? ambi_random_integers_through(GENERATOR, low, last, SHAPE(2), DTYPE(3))
                : ambi_random_integers(GENERATOR, low, TENSOR(upper), SHAPE(2), DTYPE(3));
}

FUNCTION(SAMPLER, randint, "low, high=None, size=None, dtype=None, endpoint=False, *, device=None",
         "Integers in [low, high), or with one bound, in [0, low). `endpoint` includes the upper "
         "bound.",
         randint_row(call))
ALIAS(SAMPLER, integers, randint)
FUNCTION(SAMPLER, bernoulli, "p=0.5, " SIZE_AND_TYPE, "True with probability `p`.",
         DRAW(bernoulli, 1, TENSOR(0)))
FUNCTION(SAMPLER, geometric, "p, " SIZE_AND_TYPE,
         "The number of trials up to and including the first success, each of probability `p`.",
         DRAW(geometric, 1, TENSOR(0)))
FUNCTION(SAMPLER, poisson, "lam=1.0, " SIZE_AND_TYPE, "Poisson counts with mean `lam`.",
         DRAW(poisson, 1, TENSOR(0)))
FUNCTION(SAMPLER, binomial, "n, p, " SIZE_AND_TYPE,
         "The number of successes in `n` trials, each of probability `p`.",
         DRAW(binomial, 2, TENSOR(0), TENSOR(1)))
FUNCTION(SAMPLER, multinomial, "n, pvals, " SIZE_AND_TYPE,
         "How often each class comes up in `n` trials. The last axis of `pvals` is for the "
         "classes, and follows `size`.",
         DRAW(multinomial, 2, TENSOR(0), TENSOR(1)))
FUNCTION(SAMPLER, categorical,
         "logits=None, size=None, dtype=None, *, device=None, p=None, axis=-1",
         "Positions along `axis`, as likely as the softmax of `logits` makes them, or the weights "
         "`p`, which may have any positive sum. The other axes broadcast to `size`.",
         DRAW(categorical, 1, OPTIONAL_TENSOR(0), OPTIONAL_TENSOR(4), INTEGER(5)))

/* Selections. A single integer stands for the range below it. */

static ambi_dim range_size(const ambi_py_call *call, int64_t axis, ambi_dtype dtype) {
    ambi_check_axis(call->function, axis, 1);
    ambi_dim count = SIZE(0);
    ambi_position_type(call->function, dtype, count);
    return count;
}

static ambi_tensor *converted(const ambi_py_call *call, ambi_tensor *x, ambi_dtype dtype) {
    return ambi_astype(x, ambi_dtype_or(call->function, dtype, ambi_dtype_of(x)));
}

static ambi_tensor *choice_row(const ambi_py_call *call) {
    ambi_py_device_argument(call, 7);
    ambi_tensor *a = TENSOR(0), *p = OPTIONAL_TENSOR(3);
    ambi_dims shape = SHAPE(1);
    ambi_dtype dtype = DTYPE(6);
    int64_t axis = INTEGER(4);
    bool replace = FLAG(2);
    ambi_tensor *chosen =
        ambi_ndim(a)
            ? ambi_random_choice(GENERATOR, a, shape, replace, p, axis)
            : ambi_random_positions(GENERATOR, range_size(call, axis, dtype), shape, replace, p);
    return converted(call, chosen, dtype);
}

static ambi_tensor *permutation_row(const ambi_py_call *call) {
    ambi_py_device_argument(call, 3);
    ambi_tensor *x = TENSOR(0);
    ambi_dtype dtype = DTYPE(2);
    int64_t axis = INTEGER(1);
    ambi_tensor *shuffled = ambi_ndim(x)
                                ? ambi_random_shuffled(GENERATOR, x, axis)
                                : ambi_random_permutation(GENERATOR, range_size(call, axis, dtype));
    return converted(call, shuffled, dtype);
}

/* Lists and NumPy arrays may hold anything, so Python moves their items. */
static PyObject *shuffle_row(const ambi_py_call *call) {
    static PyObject *cache;
    int64_t axis = INTEGER(1);
    if (ambi_py_lazy_operand(OBJECT(0)))
        return NOTHING(ambi_random_shuffle(GENERATOR, TARGET(0), axis));
    if (ambi_is_tracing())
        ambi_fail(AMBI_CONVERSION_ERROR, "shuffle: a program can reorder only a Tensor, not %s",
                  Py_TYPE(OBJECT(0))->tp_name);
    PyObject *shuffle = ambi_ok() ? ambi_py_import(&cache, "ambi.random", "_shuffle") : NULL;
    return shuffle ? PyObject_CallFunction(shuffle, "OOL", call->self, OBJECT(0), (long long)axis)
                   : NULL;
}

FUNCTION(SAMPLER, choice,
         "a, size=None, replace=True, p=None, axis=0, shuffle=True, *, dtype=None, device=None",
         "Slices of `a` along `axis`, or integers below it, with the probabilities `p` or equal "
         "ones. Without `replace`, none is drawn twice. Their order is random, which "
         "shuffle=False allows too.",
         choice_row(call))
FUNCTION(SAMPLER, permutation, "x, axis=0, *, dtype=None, device=None",
         "The integers below `x` in random order, or a copy of `x` shuffled along `axis`.",
         permutation_row(call))
FUNCTION(SAMPLER, shuffle, "x, axis=0 -> None",
         "Puts the slices of a tensor or a NumPy array along `axis`, or the items of a list, in "
         "random order, in place.",
         shuffle_row(call))
