"""Reductions, scans, sorting and resampling: accuracy, special values and errors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ambi
import ambi.nn.functional as F


def gradient(function, values):
    return ambi.grad(lambda x: function(x).sum())(ambi.asarray(values)).tolist()


@pytest.mark.parametrize(
    "shape, axis", [((2**21, 2), 0), ((2, 2**21), 1), ((2**11, 2, 2**10), (0, 2))]
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_long_sums_are_accurate_on_every_axis(shape, axis, dtype):
    total = ambi.full(shape, 0.1, dtype=dtype).sum(axis)
    assert_allclose(total.numpy(), dtype(0.1) * 2**21, rtol=16 * np.finfo(dtype).eps)


def test_half_types_accumulate_in_float32():
    ones = ambi.ones(80_000, dtype="float16")
    assert ones.mean().item() == 1 and ones.std().item() == 0
    assert ones[:4096].cumsum()[-1].item() == 4096
    assert gradient(ambi.max, ones)[0] == np.float16(1 / 80_000)


def test_the_variance_survives_a_large_mean():
    assert ambi.var(ambi.asarray([1, 2, 3]) + 10**12, ddof=1).item() == 1
    assert ambi.var(ambi.asarray([1.0, 2.0, 3.0]) + 1e6, ddof=1).item() == 1


def test_the_dtype_argument_converts_each_element():
    assert ambi.sum([0.75, 1.75], dtype="int32").item() == 1
    assert ambi.sum(np.full(300, 1, np.int8), dtype="int8").item() == 300 - 256
    assert ambi.any([0.0, 0.25]) and ambi.all([256, -1]) and not ambi.all([1.0, -0.0])
    assert ambi.cumsum([0.0, 0.5, -0.5], dtype="bool").tolist() == [False, True, True]
    assert ambi.sum(2.5).dtype == ambi.max(2.5).dtype == ambi.float32
    assert ambi.mean([1, 2], dtype="float64").dtype == ambi.float64


def test_out_receives_the_result():
    out = ambi.zeros(2)
    assert ambi.sum(ambi.ones((3, 2)), 0, out=out) is out and out.tolist() == [3, 3]


def test_extremes_with_ties_and_nan():
    assert gradient(ambi.min, [1.0, 5.0, 1.0]) == [0.5, 0, 0.5]
    assert gradient(ambi.max, [np.nan, 1.0, np.nan]) == [0.5, 0, 0.5]
    for extreme in (ambi.max, ambi.min, ambi.ptp, ambi.median):
        unused, _ = gradient(lambda x, f=extreme: ambi.nanmean(f(x, 1)), [[np.nan, 1], [0, 1]])
        assert unused == [0, 0]
    x = ambi.asarray([[1.0, np.nan, np.nan], [-np.inf] * 3])
    assert_array_equal(x.max(1).numpy(), [np.nan, -np.inf])
    assert x.argmax(1).tolist() == x.argmin(1).tolist() == [1, 0]


def test_constant_data_has_a_finite_gradient_of_its_spread():
    assert gradient(ambi.std, [2.0, 2.0]) == [0, 0]


def test_logsumexp_at_the_ends_of_the_range():
    x = [[1000.0, 1000.0], [-np.inf, -np.inf], [np.inf, 0.0]]
    assert_allclose(ambi.logsumexp(x, 1).numpy(), [1000 + np.log(2), -np.inf, np.inf])
    assert ambi.logsumexp([]).item() == -np.inf
    for function in (
        lambda x: ambi.logsumexp(x, 1),
        ambi.to_static(lambda x: ambi.logsumexp(x, 1)),
    ):
        assert gradient(function, x) == [[0.5, 0.5], [0.5, 0.5], [1, 0]]
        assert gradient(lambda x, f=function: f(x)[0], x) == [[0.5, 0.5], [0, 0], [0, 0]]
    assert_allclose(gradient(lambda x: ambi.logaddexp2(*x.T), x), [[0.5, 0.5], [0.5, 0.5], [1, 0]])


@pytest.mark.parametrize("length", [30, 3000])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_sorting_is_stable_with_nan_last(length, dtype):
    choices = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 0.1, -0.1, 1e-7, -3], dtype)
    array = np.random.default_rng(0).choice(choices, length)
    assert_array_equal(ambi.argsort(array).numpy(), np.argsort(array, kind="stable"))
    downward = length - 1 - np.argsort(array[::-1], kind="stable")[::-1]
    assert_array_equal(ambi.argsort(array, descending=True).numpy(), downward)
    values, positions = top = ambi.topk(array, 20)
    assert top.values is values and top.indices is positions
    assert_array_equal(positions.numpy(), downward[:20])
    assert_array_equal(values.numpy(), array[downward[:20]])


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
def test_sorting_uses_every_bit_of_an_integer(dtype):
    array = np.random.default_rng(0).integers(0, 2**64, (3, 2000), np.uint64).astype(dtype)
    assert_array_equal(ambi.sort(array).numpy(), np.sort(array))
    assert_array_equal(ambi.topk(array, 99, largest=False)[0].numpy(), np.sort(array)[:, :99])


def test_symbolic_sizes():
    def several(x):
        image = x[None, None]
        return (
            x.mean(0),
            x.var(0, ddof=1),
            x.argmax(0),
            ambi.grad(ambi.prod)(x),
            ambi.sort(x, 0),
            ambi.roll(x, -4, 0) + x,
            ambi.tile(x, (2, 1)),
            ambi.tril(x),
            F.pad(x, (0, 0, 1, 1), "reflect"),
            F.interpolate(image, scale_factor=1.5, mode="bilinear"),
        )

    static = ambi.to_static(several, input_spec=[ambi.TensorSpec((None, 2), "float64")])
    for rows in (2, 5):
        x = ambi.asarray(np.random.default_rng(rows).standard_normal((rows, 2)))
        for actual, expected in zip(static(x), several(x), strict=True):
            assert_allclose(actual.numpy(), expected.numpy(), rtol=1e-12)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.sum(()),
        lambda x: ambi.tile(x, 1),
        lambda x: x.repeat(1),
        lambda x: ambi.roll(x, 0),
        lambda x: F.pad(x, (0, 0)),
        lambda x: F.pad(x, (-1, 0)),
        lambda x: F.interpolate(x, size=2),
    ],
)
def test_a_result_is_a_copy_even_if_nothing_changes(function):
    x = ambi.ones((1, 1, 2))
    function(x)[...] = 0
    assert x.all()


@pytest.mark.parametrize(
    "function, error, message",
    [
        (lambda x: x.sum(3), IndexError, "sum: axis 3"),
        (lambda x: x.mean((0, -3)), ValueError, "mean"),
        (lambda x: x[:0].max(), ValueError, "max: axis 0 .* is empty"),
        (lambda x: x[:, :0].argmin(1), ValueError, "argmin: axis 1 .* is empty"),
        (lambda x: (x * 1j).max(), TypeError, "max"),
        (lambda x: x.sum(0, out=ambi.zeros(4)), ValueError, "sum"),
        (lambda x: x.cumsum(-4), IndexError, "cumsum"),
        (lambda x: ambi.topk(x * 1j, 1), TypeError, "sort"),
        (lambda x: ambi.topk(x, 5), ValueError, "topk: cannot take 5"),
        (lambda x: ambi.take(x, [0.5]), TypeError, "take"),
        (lambda x: ambi.take_along_axis(x, [0], 0), ValueError, "rank"),
        (lambda x: ambi.split(x, 2, axis=1), ValueError, "2 equal parts"),
        (lambda x: ambi.split(x, 0), ValueError, "split"),
        (lambda x: ambi.tile(x, -1), ValueError, "tile"),
        (lambda x: x.repeat(-1), ValueError, "repeat"),
        (lambda x: ambi.roll(x, (1, 2), (0, 1, 2)), ValueError, "2 shifts for 3 axes"),
        (lambda x: F.pad(x, (1,)), ValueError, "pairs"),
        (lambda x: F.pad(x, (1,) * 8), ValueError, "pad"),
        (lambda x: F.pad(x, (4, 0), "reflect"), ValueError, "at least 5"),
        (lambda x: F.pad(x, (-3, -2)), ValueError, "crop"),
        (lambda x: F.interpolate(x), ValueError, "exactly one"),
        (lambda x: F.interpolate(x, 2, mode="bilinear"), ValueError, "two for bilinear"),
        (lambda x: F.interpolate(x, scale_factor=0.1), ValueError, "positive"),
    ],
)
def test_errors(function, error, message):
    with pytest.raises(error, match=message):
        function(ambi.ones((2, 3, 4)))
