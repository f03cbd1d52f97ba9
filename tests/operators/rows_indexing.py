"""Reading and writing by indices and masks."""

from functools import partial

import numpy as np
from table import ALL, BOOL, Input, Row

import ambi
import ambi.nn.functional as F

CUBE = Input((3, 4, 5))
WITH_ZEROS = np.array([[2.0, 0, 3, 0.5], [0, 1.5, 0, 2], [1, 2, -3, 0.5], [0, 0, 0, 1]])


def alike(label, inputs, arguments, **options):
    """A row for the function that Ambi and NumPy both call by the first word of `label`."""
    name = label.split("-")[0]
    ours, theirs = (partial(getattr(module, name), **arguments) for module in (ambi, np))
    return Row(label, ours, theirs, inputs, **options)


def generic(label, function, inputs, **options):
    """A row whose function works on NumPy's arrays as it is."""
    return Row(label, function, function, inputs, dtypes=ALL, **options)


def indices(shape, size):
    return Input(shape, -size, size, dtype="int64")


def written(write, **arguments):
    def function(x, *rest):
        y = x.copy()
        write(y, *rest, **arguments)
        return y

    return function


def writes(label, inputs, empty=(), **arguments):
    """Like `alike`, for a function that writes into its first argument."""
    name = label.split("-")[0]
    ours, theirs = (written(getattr(module, name), **arguments) for module in (ambi, np))
    return Row(label, ours, theirs, inputs, empty=empty)


def index_add(x, index, values):
    y = x.copy()
    np.add.at(y, (slice(None), index), values)
    return y


ROWS = [
    alike("take", [CUBE, indices((2, 3), 4)], {"axis": 1}, dtypes=ALL, empty=[1]),
    alike("take-flat", [CUBE, indices((7,), 60)], {}),
    alike("take_along_axis", [Input((3, 1, 5)), indices((1, 2, 6), 5)], {"axis": 2}, dtypes=ALL),
    Row(
        "index_add",
        partial(ambi.index_add, axis=1),
        index_add,
        [CUBE, indices((6,), 4), Input((6, 1))],
        dtypes=ALL,
        empty=[0],
    ),
    Row(
        "one_hot",
        lambda i: ambi.one_hot(i, 3),
        lambda i: np.eye(3, dtype=np.int64)[i],
        [Input((2, 5), 0, 3)],
        dtypes=("int8", "uint64", "int64"),
        empty=[0],
        scalar=True,
    ),
    Row(
        "embedding",
        F.embedding,
        lambda i, weight: weight[i],
        [Input((2, 5), 0, 4, dtype="int32"), Input((4, 3))],
        empty=[0],
    ),
    generic("slices", lambda x: x[-1, None, ::-2, 1:9], [CUBE]),
    generic(
        "arrays-adjacent",
        lambda x, i, j: x[1:, i, j],
        [CUBE, indices((6,), 4), indices((2, 1), 5)],
        empty=[0],
    ),
    generic("arrays-apart", lambda x, i: x[i, ::-1, 2], [CUBE, indices((6,), 3)], empty=[1]),
    generic(
        "write-slices",
        written(lambda y, v: y.__setitem__((..., slice(4, 0, -2)), v)),
        [CUBE, Input((4, 1))],
        empty=[0],
    ),
    generic(
        "write-duplicates",
        written(lambda y, i, v: y.__setitem__((slice(1, None), i), v)),
        [CUBE, indices((9,), 4), Input((9, 5))],
        empty=[1, 2],
    ),
    generic(
        "write-mask",
        written(lambda y, mask, v: y.__setitem__(mask, v)),
        [CUBE, Input((3, 4), dtype="bool"), Input((5,))],
        empty=[0, 1],
    ),
    generic("mask", lambda x, mask: x[:, mask], [CUBE, Input((4, 5), dtype="bool")], empty=[0]),
    generic(
        "write-mask-each",
        written(lambda y, mask, v: y.__setitem__(mask, v[mask])),
        [CUBE, Input((3, 4), dtype="bool"), CUBE],
        empty=[0, 1, 2],
    ),
    alike("nonzero", [WITH_ZEROS], {}, dtypes=ALL, differentiable=False),
    alike("where-alone", [Input((3, 4))], {}, dtypes=BOOL, empty=[0]),
    alike("argwhere", [WITH_ZEROS], {}, differentiable=False),
    alike("flatnonzero", [WITH_ZEROS], {}, differentiable=False),
    alike("take-wrap", [CUBE, indices((6,), 20)], {"axis": 1, "mode": "wrap"}),
    alike("take-clip", [CUBE, indices((6,), 20)], {"axis": -1, "mode": "clip"}),
    alike("compress", [Input((4,), dtype="bool"), CUBE], {"axis": 1}),
    alike("extract", [Input((3, 4), dtype="bool"), Input((3, 4))], {}, empty=[0, 1]),
    Row(
        "choose",
        lambda i, *choices: ambi.choose(i, choices),
        lambda i, *choices: np.choose(i, choices),
        [Input((3, 4), 0, 2, dtype="int8"), Input((4,)), Input((3, 1))],
        scalar=True,
    ),
    Row(
        "select",
        lambda x, y: ambi.select([x > 1, y > 0], [x, y], 7),
        lambda x, y: np.select([x > 1, y > 0], [x, y], 7),
        [Input((3, 4)), Input((4,))],
        empty=[0],
        scalar=True,
    ),
    Row(
        "piecewise",
        lambda x: ambi.piecewise(x, [x > 0, x > 2], [ambi.sqrt, 5, ambi.negative]),
        lambda x: np.piecewise(x, [x > 0, x > 2], [np.sqrt, 5, np.negative]),
        [Input((3, 4))],
        empty=[0],
        scalar=True,
    ),
    Row(
        "ravel_multi_index",
        lambda *at: ambi.ravel_multi_index(at, (3, 4), ("wrap", "raise"), "F"),
        lambda *at: np.ravel_multi_index(at, (3, 4), ("wrap", "raise"), "F"),
        [Input((5, 1), -9, 9), Input((6,), 0, 4)],
        dtypes=("int8", "uint32", "int64"),
        empty=[0],
    ),
    alike("unravel_index", [Input((2, 5), 0, 60)], {"shape": (3, 4, 5)}, dtypes=("int8", "int64")),
    writes("put", [CUBE, indices((9,), 60), Input((4,))], empty=[2]),
    writes("put_along_axis", [CUBE, indices((3, 6, 1), 4), Input((5,))], axis=1),
    writes("putmask", [Input((3, 4)), Input((3, 4), dtype="bool"), Input((5,))], empty=[2]),
    writes("place", [Input((3, 4)), Input((3, 4), dtype="bool"), Input((2,))], empty=[0, 1]),
    writes("fill_diagonal", [Input((4, 5)), Input((3,))], empty=[1]),
    writes("fill_diagonal-wrap", [Input((7, 2)), Input((3,))], wrap=True, empty=[0]),
    Row(
        "copyto",
        written(lambda y, v, mask: ambi.copyto(y, v, where=mask)),
        written(lambda y, v, mask: np.copyto(y, v, where=mask)),
        [CUBE, Input((4, 1)), Input((5,), dtype="bool")],
        empty=[0],
        scalar=True,
    ),
]
