"""NumPy's helpers that work element by element in Python, and errstate."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ambi


def test_ndenumerate_gives_each_index_with_a_copy():
    x = ambi.arange(6).reshape(2, 3).T
    items = list(ambi.ndenumerate(x))
    expected = list(np.ndenumerate(x.numpy()))
    x[...] = 0
    assert items == expected and list(ambi.ndenumerate(7)) == [((), 7)]


def larger_and_gap(a, b):
    if a > b:
        return a, a - b
    return b, b - a


@pytest.mark.parametrize("wrap", [lambda f: f, ambi.to_static], ids=["eager", "static"])
def test_vectorize_broadcasts_and_differentiates(wrap, quick_compiler):
    a, b = np.array([[1.0], [4.0]]), np.array([2.0, 3.0])
    function = wrap(ambi.vectorize(larger_and_gap))
    for own, expected in zip(function(a, b=b), np.vectorize(larger_and_gap)(a, b=b), strict=True):
        assert_array_equal(own.numpy(), expected, strict=True)
    assert ambi.grad(lambda a: function(a, b=b)[0].sum())(ambi.asarray(a)).tolist() == [[0], [2]]


def test_vectorize_keeps_every_value_unless_given_types():
    def root(v):
        return 0 if v < 0 else v**0.5

    assert ambi.vectorize(root)([-1, 0.25]).tolist() == [0, 0.5]
    assert ambi.vectorize(root, ["int8"])([-1, 6.25]).tolist() == [0, 2]
    assert ambi.vectorize(root, ["int8"])(ambi.ones((0, 2))).shape == (0, 2)
    with pytest.raises(ValueError, match="needs otypes"):
        ambi.vectorize(root)([])
    with pytest.raises(ValueError, match="2 otypes for 1"):
        ambi.vectorize(root, [int, int])([1])


def test_errstate_only_ignores():
    with ambi.errstate(divide="ignore", invalid=None):
        assert ambi.ones(()) / 0 == ambi.inf
    with pytest.raises(ValueError, match="isfinite"), ambi.errstate(all="raise"):
        pass
    with pytest.raises(TypeError, match="overflow"), ambi.errstate(overflow="ignore"):
        pass
