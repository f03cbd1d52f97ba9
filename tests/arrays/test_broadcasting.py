"""Broadcasting and promotion against NumPy's, on shapes, layouts and dtypes drawn from a seed."""

import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from numpy.testing import assert_allclose, assert_array_equal

import ambi

seeded = settings(max_examples=60, derandomize=True, database=None, deadline=None)
any_shape = npst.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)
agreeing_shapes = npst.mutually_broadcastable_shapes(
    num_shapes=3, max_dims=4, min_side=0, max_side=4
)

EXACT = ["bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))]
INEXACT = ["float16", "float32", "float64", "complex64", "complex128"]
dtypes = st.sampled_from(EXACT + INEXACT)

# Broadcasting


def numbered(shape, layout):
    """Distinct values, in C's order, in Fortran's, or backward in memory."""
    values = np.arange(1.0, 1 + np.prod(shape))
    if layout == "backward":
        return values[::-1].reshape(shape)
    return values.reshape(shape, order=layout)


def summed_to(array, shape):
    array = array.sum(tuple(range(array.ndim - len(shape))))
    return array.sum(tuple(axis for axis, n in enumerate(shape) if n == 1), keepdims=True)


@seeded
@given(agreeing_shapes, st.permutations(["C", "F", "backward"]))
def test_values_and_gradients_broadcast(shapes, layouts):
    a, b, c = map(numbered, shapes.input_shapes, layouts)
    x, y, z = (ambi.asarray(array) for array in (a, b, c))
    x.requires_grad = y.requires_grad = z.requires_grad = True
    result = ambi.where(x > y, x * z, y - z)
    assert_array_equal(result.numpy(), np.where(a > b, a * c, b - c), strict=True)
    result.backward()
    first = np.broadcast_to(a > b, shapes.result_shape)
    for leaf, slopes in [(x, first * c), (y, 1.0 - first), (z, np.where(first, a, -1))]:
        assert_array_equal(leaf.grad.numpy(), summed_to(slopes, leaf.shape), strict=True)


def added_in_place(xp, x, y):
    x += y
    return x


def assigned(xp, x, y):
    x[...] = y
    return x


@seeded
@given(any_shape, any_shape)
def test_shapes_are_refused_where_numpy_refuses_them(first, second):
    a, b = numbered(first, "C"), numbered(second, "F")
    for function in [
        lambda xp, x, y: x + y,
        lambda xp, x, y: xp.broadcast_to(x, y.shape),
        lambda xp, x, y: xp.broadcast_arrays(x, y)[1],
        lambda xp, x, y: xp.zeros(xp.broadcast_shapes(x.shape, y.shape), x.dtype),
        added_in_place,
        assigned,
    ]:
        try:
            expected = function(np, a.copy(), b)
        except ValueError:
            with pytest.raises(ValueError):
                function(ambi, ambi.array(a), ambi.array(b))
        else:
            result = function(ambi, ambi.array(a), ambi.array(b))
            assert_array_equal(result.numpy(), expected, strict=True)


# Promotion


def promoted(*operands):
    """NumPy's result type, but for Ambi's two rules: a floating tensor outranks integer ones of any
    width, and Python's floats have 32 bits where no tensor says otherwise."""
    arrays = [x for x in operands if isinstance(x, np.ndarray)]
    numbers = [x for x in operands if not isinstance(x, np.ndarray)]
    inexact = [x for x in arrays if x.dtype.kind in "fc"]
    if not inexact and any(isinstance(x, float | complex) for x in numbers):
        inexact = [np.float32]
    return np.result_type(*(inexact or arrays), *numbers)


def small(dtype, shape=(3,)):
    return npst.arrays(dtype, shape, elements=st.integers(0, 1 if dtype == "bool" else 11))


arrays = st.tuples(dtypes, st.sampled_from([(), (3,)])).flatmap(lambda pair: small(*pair))
numbers = st.sampled_from([True, 3, 2.5, 1 + 2j])


def as_operand(x):
    return ambi.asarray(x) if isinstance(x, np.ndarray) else x


@settings(seeded, max_examples=150)
@given(arrays, arrays | numbers, st.booleans())
def test_operands_promote(a, b, swapped):
    a, b = (b, a) if swapped else (a, b)
    dtype = promoted(a, b)
    for function in [
        lambda xp, x, y: x + y,
        lambda xp, x, y: x * y,
        lambda xp, x, y: x == y,
        lambda xp, x, y: xp.where([True, False, True], x, y),
        lambda xp, x, y: xp.hstack([x, y]),
    ]:
        expected = function(np, np.asarray(a, dtype), np.asarray(b, dtype))
        result = function(ambi, as_operand(a), as_operand(b))
        assert_allclose(result.numpy(), expected, strict=True)


@seeded
@given(st.lists(dtypes.flatmap(small), min_size=1, max_size=4))
def test_several_tensors_promote_in_any_order(parts):
    expected = np.stack(parts, dtype=promoted(*parts), casting="unsafe")
    assert_array_equal(ambi.stack(parts).numpy(), expected, strict=True)
    assert_array_equal(ambi.stack(parts[::-1]).numpy(), expected[::-1], strict=True)


@seeded
@given(dtypes.flatmap(small), arrays | numbers)
def test_an_operation_in_place_keeps_its_dtype_or_is_refused(a, b):
    x = ambi.array(a)
    try:
        expected = operator.iadd(a.copy(), b)
    except TypeError:
        with pytest.raises(TypeError):
            x += as_operand(b)
    else:
        x += as_operand(b)
        assert_array_equal(x.numpy(), expected, strict=True)


@seeded
@given(
    st.sampled_from([name for name in EXACT[1:] if "64" not in name]),
    st.sampled_from(["min", "max"]),
    st.integers(-1, 1),
)
def test_a_python_integer_must_fit_unless_it_is_compared(dtype, end, offset):
    a, number = np.zeros(2, dtype), getattr(np.iinfo(dtype), end) + offset
    x = ambi.asarray(a)
    if np.iinfo(dtype).min <= number <= np.iinfo(dtype).max:
        assert_array_equal((x + number).numpy(), a + number, strict=True)
    else:
        with pytest.raises(OverflowError):
            x + number
    assert (x < number).tolist() == (a < number).tolist()
