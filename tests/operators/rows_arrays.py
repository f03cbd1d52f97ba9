"""Reductions, scans, sorting, selection and resampling."""

from functools import partial

import numpy as np
from table import ALL, BOOL, FLOATS, REALS, Input, Row

import ambi
import ambi.nn.functional as F

ORDERED = BOOL + REALS
CUBE = Input((3, 4, 5))
WITH_ZEROS = np.array([[2.0, 0, 3, 0.5], [0, 1.5, 0, 2], [1, 2, -3, 0.5], [0, 0, 0, 1]])


def alike(label, inputs, arguments, **options):
    """A row for the function that Ambi and NumPy both call by the first word of `label`."""
    name = label.split("-")[0]
    ours, theirs = (partial(getattr(module, name), **arguments) for module in (ambi, np))
    return Row(label, ours, theirs, inputs, **options)


def logsumexp(x, axis):
    return np.log(np.exp(x.astype(float)).sum(axis))


def top_two(x):
    order = np.argsort(-x, axis=1, kind="stable")[:, :2]
    return np.take_along_axis(x, order, 1)


def resized(x, sizes, corners):
    for axis, size in enumerate(sizes, 2):
        count = x.shape[axis]
        centres = (np.arange(size) + 0.5) * count / size - 0.5
        at = np.linspace(0, count - 1, size) if corners else centres
        x = np.apply_along_axis(partial(np.interp, at, np.arange(count)), axis, x)
    return x


ROWS = [
    alike("sum", [CUBE], {}, dtypes=ALL, empty=[0], scalar=True),
    alike("sum-apart", [CUBE], {"axis": (0, -1), "keepdims": True}, dtypes=ALL, empty=[0]),
    alike("sum-columns", [Input((150, 10))], {"axis": 0}),
    alike("prod", [Input((3, 2, 2), -2, 2)], {"axis": (0, 2)}, dtypes=ALL, empty=[0]),
    alike("prod-zeros", [WITH_ZEROS], {"axis": 1}),
    alike("mean", [CUBE], {"axis": 1}, dtypes=ALL, empty=[0]),
    alike("mean-whole", [Input((3, 4), 1, 5)], {}, scalar=True),
    alike("var", [CUBE], {"axis": (0, 2), "ddof": 1}, dtypes=ALL),
    alike("std", [CUBE], {"axis": -1, "keepdims": True}, dtypes=ALL, empty=[0]),
    alike("max", [CUBE], {"axis": -1}, dtypes=ORDERED, empty=[0]),
    alike("min", [CUBE], {"axis": (0, 1)}, dtypes=ORDERED),
    alike("amax", [CUBE], {}, dtypes=ORDERED, scalar=True),
    alike("amin", [CUBE], {"axis": 1, "keepdims": True}),
    alike("any", [Input((9, 2), 0, 2)], {"axis": 1}, dtypes=ALL, differentiable=False, empty=[0]),
    alike("all", [Input((2, 9), 0, 2)], {"axis": 0}, dtypes=ALL, differentiable=False, empty=[0]),
    alike("argmax", [CUBE], {}, dtypes=ORDERED, differentiable=False, scalar=True),
    alike("argmin", [CUBE], {"axis": 1}, dtypes=ORDERED, differentiable=False, empty=[0]),
    Row(
        "logsumexp",
        partial(ambi.logsumexp, axis=0),
        partial(logsumexp, axis=0),
        [CUBE],
        dtypes=ORDERED,
    ),
    alike("cumsum", [CUBE], {"axis": 1}, dtypes=ALL, empty=[0]),
    alike("cumsum-flat", [CUBE], {}, empty=[0], scalar=True),
    alike("cumprod", [Input((4, 3), -2, 2)], {"axis": 0}, dtypes=ALL, empty=[0]),
    alike("cumprod-zeros", [WITH_ZEROS], {"axis": 1}),
    alike("sort", [CUBE], {"axis": 1}, dtypes=ORDERED, empty=[0]),
    alike(
        "argsort",
        [Input((2, 70))],
        {"kind": "stable"},
        dtypes=ORDERED,
        differentiable=False,
        empty=[0],
    ),
    Row("topk", lambda x: ambi.topk(x, 2, axis=1)[0], top_two, [CUBE], empty=[0]),
    Row(
        "interpolate-nearest",
        partial(F.interpolate, scale_factor=(2, 0.5)),
        lambda x: x.repeat(2, 2)[..., ::2],
        [Input((2, 1, 3, 4))],
        dtypes=(*FLOATS, "uint8"),
        empty=[0],
    ),
    Row(
        "interpolate-linear",
        partial(F.interpolate, size=8, mode="linear", align_corners=True),
        partial(resized, sizes=[8], corners=True),
        [CUBE],
    ),
    Row(
        "interpolate-bilinear",
        partial(F.interpolate, size=(7, 3), mode="bilinear"),
        partial(resized, sizes=[7, 3], corners=False),
        [Input((2, 1, 3, 5))],
    ),
]
