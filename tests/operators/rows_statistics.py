"""Reductions of some of the elements, statistics, differences, searches and sets."""

from functools import partial

import numpy as np
from table import ALL, BOOL, NUMBERS, REALS, Input, Row

import ambi

ORDERED = BOOL + REALS
WIDE = ("float32", "float64")
MATRIX, VECTOR = Input((4, 5)), Input((7,))
MASK = Input((5,), dtype="bool")
WEIGHTS = Input((7,), 1, 3)
SMALL = Input((9,), 0, 5, dtype="int64")
RISING = np.array([-2.5, -1.25, 0.5, 0.75, 2.25])
# Added to an input, this puts NaN among its elements.
HOLES = np.where(np.arange(20).reshape(4, 5) % 3 == 1, np.nan, 0).astype("float16")
EXACT = {"dtypes": ORDERED, "differentiable": False}


def both(name, expression, inputs, **options):
    """A row for an expression that takes the module, Ambi or NumPy, before the inputs."""
    return Row(name, partial(expression, ambi), partial(expression, np), inputs, **options)


def alike(label, inputs, arguments=None, keywords=(), **options):
    """A row for the function that both call by the first word of `label`. The last inputs are
    passed by the names in `keywords`."""

    name, arguments = label.split("-")[0], arguments or {}

    def call(module, *inputs):
        count = len(inputs) - len(keywords)
        named = dict(zip(keywords, inputs[count:], strict=True))
        return getattr(module, name)(*inputs[:count], **named, **arguments)

    if keywords:
        return both(label, call, inputs, **options)
    ours, theirs = (partial(getattr(module, name), **arguments) for module in (ambi, np))
    return Row(label, ours, theirs, inputs, **options)


def with_holes(name, arguments, **options):
    def call(module, x, holes):
        return getattr(module, name)(x + holes.astype(x.dtype), **arguments)

    return both(name, call, [Input((4, 5), 0.5, 2), HOLES], **options)


REDUCTIONS = [
    alike("sum-where", [MATRIX, MASK], {"axis": 1, "initial": 2}, ["where"], dtypes=ALL, empty=[0]),
    alike("max-where", [MATRIX, MASK], {"axis": 0, "initial": 1}, ["where"], empty=[0]),
    alike("ptp", [MATRIX], {"axis": 1}, dtypes=REALS, empty=[0]),
    alike("count_nonzero", [Input((4, 5), 0, 2)], {"axis": 0}, empty=[0], **EXACT),
    alike("cumulative_sum", [MATRIX], {"axis": 0, "include_initial": True}, dtypes=ALL, empty=[0]),
    alike("cumulative_prod", [Input((5,), -2, 2)], {"include_initial": True}, scalar=True),
    with_holes("nansum", {"axis": 0}),
    with_holes("nanprod", {"axis": 1}),
    with_holes("nanmean", {"axis": 1, "keepdims": True}),
    with_holes("nanvar", {"axis": 1, "ddof": 1}),
    with_holes("nanstd", {}),
    with_holes("nanmax", {"axis": 0}),
    with_holes("nanmin", {"axis": 1}),
    with_holes("nanargmax", {"axis": 1}, differentiable=False),
    with_holes("nanargmin", {}, differentiable=False),
    with_holes("nancumsum", {"axis": 1}),
    with_holes("nancumprod", {"axis": 0}),
]

STATISTICS = [
    alike("average", [MATRIX], {"axis": 1, "returned": True}, dtypes=ALL),
    alike(
        "average-weighted",
        [Input((3, 2, 4)), Input((4, 3), 1, 3)],
        {"axis": (2, 0), "returned": True, "keepdims": True},
        ["weights"],
        dtypes=NUMBERS,
    ),
    alike("median", [Input((3, 2, 4))], {"axis": (0, 2)}, dtypes=ORDERED),
    alike("quantile", [MATRIX, Input((3,), 0, 1)], {"axis": 1}, dtypes=WIDE, empty=[1]),
    alike("percentile", [MATRIX], {"q": 30, "method": "nearest"}, dtypes=REALS, scalar=True),
    with_holes("nanmedian", {"axis": 1}),
    with_holes("nanquantile", {"q": [0.2, 0.7], "axis": 0}),
    with_holes("nanpercentile", {"q": 40, "axis": 1, "keepdims": True}),
    alike("cov", [Input((2, 7)), VECTOR, WEIGHTS], {}, ["aweights"], dtypes=REALS),
    alike("corrcoef", [Input((7, 3))], {"rowvar": False}, dtypes=NUMBERS),
    alike("bincount", [SMALL, Input((9,))], {"minlength": 7}),
    alike("bincount-plain", [SMALL], dtypes=("int64",), empty=[0]),
    alike(
        "histogram",
        [Input((7,), dtype="float32"), WEIGHTS],
        {"bins": 3},
        ["weights"],
        dtypes=("float32",),
    ),
    alike(
        "histogram-density",
        [VECTOR, RISING, WEIGHTS],
        {"density": True},
        ["bins", "weights"],
        dtypes=WIDE,
    ),
    alike("histogram_bin_edges", [VECTOR], {"bins": 4}, empty=[0], scalar=True),
    alike("histogram2d", [VECTOR, VECTOR], {"bins": (2, 3)}, dtypes=WIDE),
    both(
        "histogramdd",
        lambda xp, x, w: xp.histogramdd((x, x * x), 2, [(-2, 2), (0, 5)], weights=w)[0],
        [VECTOR, WEIGHTS],
        dtypes=WIDE,
        empty=[0, 1],
    ),
]

CALCULUS = [
    alike("diff", [MATRIX, Input((2, 5))], {"n": 2, "axis": 0}, ["append"], dtypes=ALL, empty=[0]),
    alike("ediff1d", [MATRIX], {"to_begin": True}, dtypes=NUMBERS, empty=[0], scalar=True),
    alike("gradient", [MATRIX], dtypes=NUMBERS),
    alike("gradient-uneven", [MATRIX, RISING], {"axis": 1, "edge_order": 2}, empty=[0]),
    alike("trapezoid", [MATRIX, Input((5,))], empty=[0]),
    alike("interp", [VECTOR, RISING, Input((5,))], {"left": 4}, empty=[0]),
    alike("interp-periodic", [VECTOR, RISING, Input((5,))], {"period": 4}),
]

SEARCHES = [
    both(
        "searchsorted",
        lambda xp, a, v: xp.searchsorted(xp.sort(a), v, side="right"),
        [VECTOR, MATRIX],
        empty=[0, 1],
        dtypes=ALL,
        differentiable=False,
    ),
    alike("digitize", [MATRIX, RISING[::-1].astype("float32")], empty=[0], **EXACT),
    alike("isin", [MATRIX, Input((20,), -9, 9)], dtypes=ALL, differentiable=False, empty=[0, 1]),
    alike("isin-few", [SMALL, Input((3,), 0, 5)], {"invert": True}, scalar=True, **EXACT),
    alike("sort_complex", [MATRIX], dtypes=("complex128", "float64"), empty=[0]),
    both("partition", lambda xp, x: xp.partition(x, [1, 3])[:, 1::2][:, :2], [MATRIX], empty=[0]),
    both(
        "argpartition",
        lambda xp, x: xp.argpartition(x, -2)[:, -2],
        [MATRIX],
        dtypes=WIDE,
        differentiable=False,
    ),
    both(
        "lexsort", lambda xp, a, b: xp.lexsort((a, b)), [Input((9,)), SMALL], empty=[0, 1], **EXACT
    ),
    alike("lexsort-stacked", [Input((3, 9), 0, 3)], **EXACT),
]

EVERYTHING = {"return_index": True, "return_inverse": True, "return_counts": True}
SETS = [
    alike("unique", [MATRIX], EVERYTHING, dtypes=ALL, empty=[0], scalar=True),
    alike("unique-rows", [Input((9, 2), 0, 2)], {"axis": 0, **EVERYTHING}, dtypes=ALL, empty=[0]),
    Row("unique_values", ambi.unique_values, np.unique, [MATRIX], dtypes=ALL, empty=[0]),
    alike("unique_counts", [SMALL], dtypes=("int64",)),
    alike("unique_inverse", [SMALL], dtypes=("int64",)),
    alike("unique_all", [SMALL], dtypes=("int64",)),
    both(
        "intersect1d",
        lambda xp, x: xp.intersect1d(x, x[::-2], return_indices=True),
        [VECTOR],
        dtypes=ALL,
        empty=[0],
    ),
    alike("union1d", [VECTOR, MATRIX], dtypes=ALL, empty=[0]),
    alike("setdiff1d", [MATRIX, Input((3,))], dtypes=ALL, empty=[0, 1]),
    alike("setxor1d", [VECTOR, Input((3,))], dtypes=ALL, empty=[1]),
]

ROWS = REDUCTIONS + STATISTICS + CALCULUS + SEARCHES + SETS
