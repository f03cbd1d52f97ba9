/* Differences, integrals and interpolation of samples. */
#include "native/data.h"
#include "native/table.h"

FUNCTION(ARRAY, diff, "a, n=1, axis=-1, prepend=None, append=None",
         "Each element along `axis` less the one before it, `n` times over. `prepend` and `append` "
         "are joined to `a` first.",
         ambi_diff(OPERAND, INTEGER(1), INTEGER(2), OPTIONAL_TENSOR(3), OPTIONAL_TENSOR(4)))
FUNCTION(ARRAY, ediff1d, "ary, to_end=None, to_begin=None",
         "The differences of the flattened tensor, between `to_begin` and `to_end`.",
         ambi_ediff1d(OPERAND, OPTIONAL_TENSOR(2), OPTIONAL_TENSOR(1)))

/* The spacing for the i-th of `count` axes: none, one step for all, or one item each. */
static ambi_tensor *spacing_for(const ambi_py_call *call, int i, int64_t count) {
    Py_ssize_t given = PyTuple_GET_SIZE(OBJECT(1));
    if (given == 0)
        return NULL;
    PyObject *item = PyTuple_GET_ITEM(OBJECT(1), given == count ? i : 0);
    ambi_tensor *spacing = ambi_py_unrounded(item, ambi_py_to_tensor(item));
    if (given != count && (given != 1 || ambi_ndim(spacing) != 0))
        ambi_fail(AMBI_TYPE_ERROR,
                  "gradient: %lld axes take one step, or a spacing each; %zd arguments are neither",
                  (long long)count, given);
    return spacing;
}

static PyObject *gradient_row(const ambi_py_call *call) {
    ambi_tensor *y = OPERAND, *slopes[AMBI_MAX_DIMS];
    ambi_dims axes = AXES(2);
    ambi_check_axes("gradient", &axes, ambi_ndim(y));
    int count = IS_NONE(2) ? ambi_ndim(y) : (int)axes.count;
    for (int i = 0; i < count; i++)
        slopes[i] = ambi_sample_gradient(y, spacing_for(call, i, count),
                                         IS_NONE(2) ? i : axes.at[i], INTEGER(3));
    return count == 1 ? ambi_py_wrap(slopes[0]) : ambi_py_wrap_tuple(slopes, count);
}

FUNCTION(ARRAY, gradient, "f, *varargs, axis=None, edge_order=1 -> Any",
         "The derivative of samples along each of the given axes, by central differences: a "
         "tensor for one axis, else a tuple. `varargs` are steps, or vectors of coordinates. For "
         "the gradient of a function, see `grad`.",
         gradient_row(call))
FUNCTION(ARRAY, trapezoid, "y, x=None, dx=1.0, axis=-1",
         "The integral along `axis` by the trapezoidal rule, of samples at `x` or `dx` apart.",
         ambi_trapezoid(OPERAND, OPTIONAL_TENSOR(1), TENSOR(2), INTEGER(3)))

/* Digits that a list keeps for the search have no say in the result's dtype. */
static ambi_tensor *interp_row(const ambi_py_call *call) {
    ambi_tensor *given[] = {TENSOR(0), TENSOR(1), TENSOR(2)};
    ambi_tensor *x = ambi_py_compared(OBJECT(0), given[0], given[1]);
    ambi_tensor *xp = ambi_py_compared(OBJECT(1), given[1], given[0]);
    ambi_tensor *y = IS_NONE(5)
                         ? ambi_interp(x, xp, given[2], OPTIONAL_TENSOR(3), OPTIONAL_TENSOR(4))
                         : ambi_interp_periodic(x, xp, given[2], TENSOR(5));
    return ambi_astype(y, ambi_inexact_type(ambi_result_type(given, 3)));
}

FUNCTION(ARRAY, interp, "x, xp, fp, left=None, right=None, period=None",
         "The piecewise linear function through the points (xp, fp), at `x`. `xp` must not "
         "decrease, unless there is a `period`. Beyond it the function is `left` or `right`.",
         interp_row(call))
