"""Recipes and initializers."""

import copy
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ambi
from ambi import init


def test_a_recipe_takes_no_memory_until_its_data_is_needed():
    huge = ambi.undetermined((2**20, 2**20), "float16", init.Normal(), requires_grad=True)
    huge.attach_grad()
    assert (huge.shape, huge.dtype, huge.requires_grad) == ((2**20, 2**20), "float16", True)
    assert "undetermined" in repr(huge)
    assert not huge.is_determined
    with pytest.raises(MemoryError):
        huge.determine()
    assert not huge.is_determined


def test_values_depend_only_on_the_order_of_creation():
    def pair():
        ambi.random.seed(1)
        return [ambi.undetermined(5, initializer=init.Uniform()) for _ in range(2)]

    (a, b), (c, d) = pair(), pair()
    twin = copy.deepcopy(a)
    assert d.determine().determine() is d
    ambi.random.normal()
    assert_array_equal([a, b, twin], [c, d, c])
    assert (a != b).all()


def test_an_initializer_can_change_until_it_has_run():
    source = np.eye(2)
    x = ambi.undetermined((2, 2))
    x.set_initializer(init.FromArray(source))
    source[0, 0] = 9
    assert (x.tolist(), x.dtype) == ([[1, 0], [0, 1]], "float32")
    with pytest.raises(RuntimeError, match="already"):
        x.set_initializer(init.Ones())


def test_an_array_that_does_not_fit_is_refused_as_soon_as_that_is_known():
    def refused(shape):
        words = f"FromArray: an array of shape (3, 3) cannot initialize a tensor of shape {shape}"
        return pytest.raises(ValueError, match=re.escape(words))

    square, x = init.FromArray(np.eye(3)), ambi.undetermined((2, 4), initializer=init.Ones())
    with refused((2, 4)):
        x.set_initializer(square)
    assert x.tolist() == [[1] * 4] * 2
    with refused((3,)):
        ambi.undetermined(3, initializer=square)
    with refused((5, 3)):
        ambi.nn.Embedding(5, 3, padding_idx=0, weight_init=square)
    waiting = ambi.nn.Linear(None, 3, weight_init=square)
    with refused((3, 4)):
        waiting(x)
    row = init.FromArray([[1, 2]])
    assert ambi.undetermined((1, 2, 2), initializer=row).tolist() == [[[1, 2], [1, 2]]]


def test_a_new_initializer_is_a_new_draw():
    x = ambi.undetermined(8, initializer=init.Normal())
    twins = copy.deepcopy(x), copy.deepcopy(x)
    assert ambi.array_equal(copy.deepcopy(x), x)
    for twin in twins:
        twin.set_initializer(init.Normal())
    assert (twins[0] != twins[1]).all() and (twins[0] != x).all()


def test_a_detached_recipe_waits_and_then_shares_memory():
    x = ambi.undetermined(2, initializer=init.Ones(), requires_grad=True)
    reader, writer, source = x.detach(), x.detach(), x.detach()
    assert not (x.is_determined or reader.is_determined or reader.requires_grad)
    twin = copy.deepcopy(source)
    writer[...] = 5
    assert [t.tolist() for t in (x, reader, twin)] == [[5, 5], [5, 5], [1, 1]]


def test_a_whole_write_runs_no_initializer():
    x = ambi.undetermined(3, initializer=init.Xavier())  # which cannot work with one axis
    with pytest.raises(ValueError, match="two axes"):
        x.determine()
    with pytest.raises(ValueError, match="broadcast"):
        x[...] = [1, 2]
    assert not x.is_determined
    x[...] = 4
    assert x.tolist() == [4, 4, 4]


def test_unknown_sizes_are_named_when_data_is_needed():
    x = ambi.undetermined((2, None))
    assert x.shape == (2, None)
    for use in (lambda: x + 1, lambda: x.size, lambda: ambi.zeros_like(x), x.numpy):
        with pytest.raises(RuntimeError, match="not known yet"):
            use()


@pytest.mark.parametrize(
    ("initializer", "mean", "std", "bound"),
    [
        (init.Constant(3), 3, 0, 0),
        (init.Uniform(1, 3), 2, 3**-0.5, 1),
        (init.Normal(-1, 2), -1, 2, np.inf),
        (init.TruncatedNormal(1, 0.5), 1, 0.5 * 0.8796, 1),
        (init.Xavier(), 0, (2 / 1200) ** 0.5, (6 / 1200) ** 0.5),
        (init.Kaiming(), 0, (2 / 400) ** 0.5, (6 / 400) ** 0.5),
        (init.Kaiming(fan="out", normal=True), 0, (2 / 800) ** 0.5, np.inf),
    ],
)
def test_distributions(initializer, mean, std, bound):
    ambi.random.seed(0)
    values = ambi.undetermined((200, 100, 2, 2), "float64", initializer).numpy()
    assert_allclose([values.mean(), values.std()], [mean, std], atol=0.015 * std)
    assert np.abs(values - mean).max() <= bound


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: init.Uniform(2, 1), ValueError),
        (lambda: init.Normal(0, -1), ValueError),
        (lambda: init.Kaiming(fan="both"), ValueError),
        (lambda: ambi.undetermined(2, "int32", init.Normal()), TypeError),
        (lambda: ambi.undetermined(2, initializer=np.ones(2)), TypeError),
        (lambda: ambi.undetermined((2, -1)), ValueError),
    ],
)
def test_bad_recipes_are_refused_when_they_are_made(make, error):
    with pytest.raises(error):
        make()
