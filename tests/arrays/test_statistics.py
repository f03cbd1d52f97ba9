"""Statistics, differences, searches and sets: NumPy's options, special values and errors."""

import warnings

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

import ambi

RNG = np.random.default_rng(0)
X = RNG.standard_normal((4, 6))
V = RNG.standard_normal(200)
W = RNG.uniform(0.1, 1, 200)
HOLED = np.array([[1, nan, 3, 2], [nan] * 4, [-inf, nan, 5, -inf], [4, 4, 0, 1]])
TIED = np.array([0.0, nan, 1, -0.0, nan, 1, inf, -3])
COMPLEX = np.array([1 + 2j, complex(nan, 1), 1 - 1j, complex(0, nan), 1 + 2j, -1, complex(nan, 0)])
BIG = np.array([2**62 + 1, 2**62, -(2**63), 2**63 - 1, 2**62 + 1])
NONE = np.zeros((0, 3))
METHODS = [
    "inverted_cdf",
    "averaged_inverted_cdf",
    "closest_observation",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "linear",
    "median_unbiased",
    "normal_unbiased",
    "lower",
    "higher",
    "midpoint",
    "nearest",
]


def gradient(function, values):
    return ambi.grad(lambda x: function(x).sum())(ambi.asarray(values)).tolist()


def assert_same(actual, expected):
    if isinstance(expected, tuple | list):
        assert getattr(actual, "_fields", None) == getattr(expected, "_fields", None)
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
        return
    actual, expected = actual.numpy(), np.asarray(expected)
    assert actual.shape == expected.shape and actual.dtype.kind == expected.dtype.kind
    if actual.dtype.kind in "fc":
        assert_allclose(actual, expected, rtol=8 * np.finfo(actual.dtype).eps, atol=1e-14)
    else:
        assert_array_equal(actual, expected)


def check(expression):
    """`expression` takes the module, Ambi or NumPy."""
    with warnings.catch_warnings(action="ignore"):
        expected = expression(np)
    assert_same(expression(ambi), expected)


@pytest.mark.parametrize(
    "expression",
    [
        lambda xp: xp.sum(HOLED, 1, where=HOLED > 0, initial=0.5),
        lambda xp: xp.prod(X, 0, where=X[0] > 0, initial=2),
        lambda xp: xp.min(BIG, where=BIG > 0, initial=2**63 - 1),
        lambda xp: xp.max(NONE, 0, initial=-1),
        lambda xp: xp.mean(HOLED, 1, where=HOLED > 0),
        lambda xp: xp.var(X, 1, where=X > 0, ddof=1),
        lambda xp: xp.std(X, 0, mean=X[:1], correction=0.5),
        lambda xp: xp.var(X[:1], 0, ddof=2),
        lambda xp: (xp.any(X, 1, where=False), xp.all(X > 0, 0, where=X > -0.5)),
        lambda xp: [getattr(xp, "nan" + name)(HOLED, 1) for name in ("sum", "prod", "max", "min")],
        lambda xp: [getattr(xp, "nan" + name)(HOLED, 1) for name in ("mean", "median", "cumsum")],
        lambda xp: (xp.nanvar(HOLED, 1, ddof=3), xp.nanstd(HOLED, 0), xp.nanmax(BIG)),
        lambda xp: (xp.nanargmin(HOLED, 0), xp.nanargmax(HOLED, 0, keepdims=True)),
        lambda xp: xp.nanmean(np.array([1 + 1j, complex(1, nan), 2])),
        lambda xp: (xp.cumsum(np.array(2.0), 0), xp.cumulative_sum(np.array(2.0))),
        lambda xp: (xp.median(HOLED, 1), xp.median(NONE, 0), xp.median(NONE, 1)),
        lambda xp: (xp.median(np.array([inf, inf])), xp.median(COMPLEX[::2][:3])),
        lambda xp: xp.quantile(HOLED[[0, 3]], [[0, 0.1], [0.9, 1]], 1, keepdims=True),
        lambda xp: xp.nanpercentile(HOLED[[0, 1, 3]], [10, 50], 1),
        lambda xp: xp.quantile(V, [0, 0.3, 1], method="inverted_cdf", weights=W * (W > 0.3)),
        lambda xp: xp.nanquantile(HOLED, 0.5, 0, method="inverted_cdf", weights=X[:, :4] ** 2),
        lambda xp: (xp.quantile(V, 0.1), xp.percentile(V, 33.3), xp.var(V, mean=0.1)),
        lambda xp: xp.interp(V, [0, 1], [1, 2], 0.1, 0.7),
        lambda xp: xp.interp(1.7, V[:5], W[:5], period=0.3),
        lambda xp: (xp.diff(V, prepend=0.1), xp.ediff1d(V, 0.1), xp.max(-W, initial=0.1)),
        lambda xp: (xp.isin(0.1, np.arange(20) / 10), xp.union1d(V, 0.1)),
        lambda xp: (xp.setxor1d(V, 0.1), xp.intersect1d(np.arange(3) / 10, 0.1)),
        lambda xp: xp.average(X, 1, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], True),
        lambda xp: xp.average(X, (1, 0), W[:24].reshape(6, 4)),
        lambda xp: xp.cov(X, ddof=2, fweights=[1, 2, 0, 1, 3, 1], aweights=W[:6]),
        lambda xp: (xp.cov(V), xp.cov(V, W, bias=True), xp.cov(X + 1j * X[::-1], rowvar=False)),
        lambda xp: (xp.corrcoef(V, W), xp.corrcoef(V), xp.corrcoef(np.ones((2, 3)))),
        lambda xp: (xp.diff(X > 0), xp.diff(X, 9), xp.diff(X, prepend=0, append=X[:, :2])),
        lambda xp: xp.diff(np.array([3, 1], "uint8")),
        lambda xp: xp.gradient(X, 0.1, [0, 0.1, 0.3, 0.7, 1, 2], edge_order=2),
        lambda xp: xp.gradient(np.array([3, 1, 200], "uint8"), 2),
        lambda xp: (xp.trapezoid(X, dx=0.1, axis=0), xp.trapezoid(X, X * X), xp.trapezoid(NONE.T)),
        lambda xp: xp.interp(TIED, [-1, 0, 0, 0.1, 1], [1, 2, 3, 4, 5.5], right=9),
        lambda xp: (xp.interp(TIED[2:4], [1], [2]), xp.interp(0.5, W[:1], COMPLEX[:1])),
        lambda xp: xp.interp(np.arange(5) / 2, [0, 1, 2], [1, inf, 3]),
        lambda xp: (xp.bincount([3, 1, 1]), xp.bincount(BIG[:0], minlength=2)),
        lambda xp: xp.bincount(np.array([255, 0], "uint8")),
        lambda xp: xp.bincount([0, 0], [2**62, 2**62]),
        lambda xp: xp.bincount([0], np.array([2**63 + 2**62], "uint64")),
        lambda xp: xp.histogramdd(np.zeros(2), 1, weights=[2**62, 2**62]),
        lambda xp: xp.diff(np.array([1, 0, 1], "uint8"), prepend=0),
        lambda xp: xp.diff(np.array([-100, 100], "int8"), append=300),
        lambda xp: xp.histogram(np.arange(11) / 10, [0, 0.1, 0.3, 0.3, 1]),
        lambda xp: xp.histogram(np.arange(101) / 100, 10),
        lambda xp: xp.histogram(np.tile(V, 400), 7, (-1, 1.1)),
        lambda xp: xp.histogram(TIED, 2, (0, 1)),
        lambda xp: (xp.histogram(NONE, 2), xp.histogram(np.ones(3), 2), xp.histogram([1, 2, 9], 4)),
        lambda xp: xp.histogram(V, 5, density=True, weights=W),
        lambda xp: xp.histogram2d(V, W, [3, [0, 0.3, 1]], density=True),
        lambda xp: xp.histogram2d(V, W, [-1, 0, 0.5, 1]),
        lambda xp: xp.histogramdd(V.reshape(-1, 4), (2, 3, 1, 2), [None, (0, 1), None, None]),
        lambda xp: xp.histogramdd(V, 3, weights=W),
        lambda xp: [xp.digitize(TIED, [s, 0, -s], right) for s in (1, -1) for right in (0, 1)],
        lambda xp: [xp.searchsorted(np.sort(TIED), TIED, side) for side in ("left", "right")],
        lambda xp: xp.searchsorted(BIG, BIG, sorter=np.argsort(BIG)),
        lambda xp: xp.searchsorted(np.arange(5, dtype="int8"), 1000),
        lambda xp: xp.searchsorted(np.arange(10) / 10, [0.1, 0.7]),
        lambda xp: xp.searchsorted(np.sort(COMPLEX), COMPLEX, "right"),
        lambda xp: xp.argsort(COMPLEX, stable=True),
        lambda xp: [xp.isin(TIED, np.tile(TIED[:3], n)) for n in (0, 1, 9)],
        lambda xp: [xp.isin(BIG, np.tile(BIG[:n], 20)) for n in (1, 3)],
        lambda xp: xp.isin(np.arange(-128, 128, dtype="int8"), np.arange(-99, 300, 7)),
        lambda xp: xp.isin(np.array([2**24 + 1]), np.array([2**24], "float32")),
        lambda xp: xp.unique(TIED, True, True, True),
        lambda xp: (xp.unique_all(TIED), xp.unique_inverse(HOLED), xp.unique_counts(BIG)),
        lambda xp: xp.unique(COMPLEX, return_counts=True)[1],
        lambda xp: xp.unique(X > 0, True, True, True, axis=1),
        lambda xp: (xp.intersect1d(TIED, TIED[:3]), xp.setxor1d(TIED, TIED[:3])),
        lambda xp: (xp.union1d(TIED, [7, 0.1]), xp.setdiff1d([5, 1, 3], [1], assume_unique=True)),
    ],
)
def test_agrees_with_numpy(expression):
    check(expression)


@pytest.mark.parametrize("method", METHODS)
def test_quantile_methods(method):
    for count in (1, 2, 5, 8):
        check(lambda xp, n=count: xp.quantile(V[:n], np.arange(17) / 16, method=method))
    check(lambda xp: xp.percentile(V, [10, 35, 70], method=method))


@pytest.mark.parametrize("rule", ["auto", "fd", "doane", "scott", "rice", "sturges", "sqrt"])
def test_rules_for_bins(rule):
    for data in (V**3, np.ones(4), V[:0], (V * 2).astype(int)):
        check(lambda xp, data=data: xp.histogram(data, rule))
    check(lambda xp: xp.histogram_bin_edges(V, rule, (-1, 0.5)))


def test_a_wider_out_is_the_accumulator():
    out = ambi.zeros((), "float64")
    assert ambi.mean([1, 2, 2], out=out).item() == 5 / 3
    assert ambi.sum(ambi.asarray([2.0**24, 1.0]), out=out).item() == 2**24 + 1


def test_the_ends_of_the_range_of_floats():
    top, tiny = np.finfo(float).max, np.finfo(float).smallest_subnormal
    assert ambi.median(np.array([[top, top], [tiny, tiny]]), 1).tolist() == [top, tiny]
    assert ambi.quantile(np.array([-top, top]), 0.5).item() == 0
    assert ambi.quantile([1.0, 2.0, inf], [0.5, 0.75, 1]).tolist() == [2, inf, inf]
    assert ambi.nanargmax([nan, -inf]).item() == 1


def test_elements_that_are_left_out_get_no_gradient():
    x = [[1.0, nan, 3.0], [nan, nan, nan]]
    for function, first in [
        (ambi.nanmean, [0.5, 0, 0.5]),
        (ambi.nanstd, [-0.5, 0, 0.5]),
        (ambi.nanprod, [3, 0, 1]),
        (ambi.nanmax, [0, 0, 1]),
        (ambi.nanmedian, [0.5, 0, 0.5]),
    ]:
        assert gradient(lambda x, f=function: f(x, 1), x) == [first, [0, 0, 0]]
    assert gradient(lambda x: x.var(where=x < 5), [1.0, inf, 3.0]) == [-1, 0, 1]
    assert gradient(ambi.unique, [2.0, 1.0, 2.0]) == [1, 1, 0]
    assert gradient(lambda x: ambi.interp(x, [0, 1], [0, 2]), [-inf, 0.5, 3.0]) == [0, 2, 0]


@pytest.mark.parametrize(
    "function, good, bad, error",
    [
        (lambda w: ambi.average(X[0, :2], weights=w), [1.0, 2], [1.0, -1], ZeroDivisionError),
        (lambda q: ambi.quantile(V, q), [0.0, 1], [0.5, nan], ValueError),
        (ambi.nanargmax, [nan, 1], [nan, nan], ValueError),
        (ambi.bincount, [1, 2], [1, -2], ValueError),
        (lambda x: ambi.histogram(x)[0], [1.0, 2], [1.0, inf], ValueError),
    ],
)
def test_a_program_checks_its_data_at_each_run(function, good, bad, error):
    static = ambi.to_static(function)
    assert_same(static(ambi.asarray(good)), function(ambi.asarray(good)).numpy())
    with pytest.raises(error):
        static(ambi.asarray(bad))
    assert static.capture_count == 1


@pytest.mark.parametrize(
    "function, error, message",
    [
        (lambda: ambi.max(X, where=X > 0), ValueError, "max: .* needs `initial`"),
        (lambda: ambi.sum(X, where=X), TypeError, "sum: `where` must hold bools"),
        (lambda: ambi.sum(X, initial=[1, 2]), ValueError, "sum: `initial` must be a scalar"),
        (lambda: ambi.std(X, ddof=1, correction=1), ValueError, "std: ddof and correction"),
        (lambda: ambi.cumulative_sum(X), ValueError, "cumulative_sum: .* `axis`"),
        (lambda: ambi.nanmax(NONE), ValueError, "is empty"),
        (lambda: ambi.average(X, weights=W[:6]), TypeError, "average: .* need an axis"),
        (lambda: ambi.average(X, 0, W[:6]), ValueError, r"average: .* not \(6,\)"),
        (lambda: ambi.percentile(X, 101), ValueError, r"percentile: .*100\], not 101"),
        (lambda: ambi.quantile(X, 0.5, method="cubic"), ValueError, "quantile: method"),
        (lambda: ambi.quantile(V, 0.5, weights=W), ValueError, "only the method"),
        (lambda: ambi.quantile(V, 0.5, method="inverted_cdf", weights=-W), ValueError, "negative"),
        (lambda: ambi.quantile(BIG[:0], 0.5, method="lower"), IndexError, "no element"),
        (lambda: ambi.quantile(COMPLEX, 0.5), TypeError, "quantile"),
        (lambda: ambi.cov(X[None]), ValueError, "cov: .* a vector or a matrix"),
        (lambda: ambi.cov(V, fweights=W), TypeError, "cov: fweights must be whole"),
        (lambda: ambi.cov(V, ddof=0.5), ValueError, "cov: ddof"),
        (lambda: ambi.diff(X, -1), ValueError, "diff: the order"),
        (lambda: ambi.gradient(X[:1]), ValueError, "gradient: .* at least 2"),
        (lambda: ambi.gradient(X, 1, 2, 3), TypeError, "gradient: 2 axes"),
        (lambda: ambi.gradient(X, V, axis=0), ValueError, "gradient: coordinates"),
        (lambda: ambi.interp(V, [], []), ValueError, "interp: xp is empty"),
        (lambda: ambi.interp(V, [1, 2], [1]), ValueError, "interp"),
        (lambda: ambi.interp(V, V, V, period=0), ValueError, "interp: the period"),
        (lambda: ambi.bincount(V), TypeError, "bincount"),
        (lambda: ambi.bincount(np.array([2**64 - 1], "uint64")), (ValueError, OverflowError), "."),
        (lambda: ambi.histogram(V, 0), ValueError, "histogram: the number of bins"),
        (lambda: ambi.histogram(V, 2.5), TypeError, "histogram"),
        (lambda: ambi.histogram(V, [1, 0]), ValueError, "must not decrease"),
        (lambda: ambi.histogram(V, [0, 1, nan]), ValueError, "or be NaN"),
        (lambda: ambi.histogram(V, 2, (1, 0)), ValueError, "finite and in order"),
        (lambda: ambi.histogram(V, 2, (0, 1, 2)), ValueError, "a range must have 2 items"),
        (lambda: ambi.histogram(V, "auto", weights=W), TypeError, "with weights"),
        (lambda: ambi.histogram2d(V, W[1:]), ValueError, "histogram"),
        (lambda: ambi.histogramdd(X, [2, 2]), ValueError, "bins must have 6 items"),
        (lambda: ambi.histogramdd(np.ones((2, 17))), ValueError, "at most 16"),
        (lambda: ambi.digitize(V, [0, 2, 1]), ValueError, "only rise or only fall"),
        (lambda: ambi.searchsorted(X, 1), ValueError, "searchsorted: .* one axis"),
        (lambda: ambi.searchsorted(V, 1, "middle"), ValueError, "searchsorted: side"),
        (lambda: ambi.partition(X, 6), ValueError, "partition: kth is out of bounds"),
        (lambda: ambi.lexsort((V, X)), ValueError, "lexsort"),
        (lambda: ambi.lexsort(()), TypeError, "lexsort"),
        (lambda: ambi.unique(X, axis=2), IndexError, "unique: axis 2"),
    ],
)
def test_errors(function, error, message):
    with pytest.raises(error, match=message):
        function()


def test_the_edges_between_integers_match_the_counts():
    times = 1700000000 + np.arange(4) * 10
    for edges in (ambi.histogram(times, 3)[1], ambi.histogram2d(times, times, 3)[2]):
        assert edges.tolist() == times.tolist()
    with pytest.raises(ValueError, match="cannot tell the edges apart"):
        ambi.histogramdd(times.astype("float32"), 3, [(1700000000, 1700000030)])
