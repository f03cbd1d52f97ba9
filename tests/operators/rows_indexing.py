"""Reading and writing by indices and masks, and rearranged copies."""

from functools import partial

import numpy as np
from table import ALL, BOOL, NUMBERS, Input, Row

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


def written(write):
    def function(x, *rest):
        y = x.copy()
        write(y, *rest)
        return y

    return function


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
    alike("tril", [CUBE], {"k": 1}, dtypes=ALL, empty=[0]),
    alike("triu", [CUBE], {"k": -1}, dtypes=ALL),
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
    alike("split", [CUBE], {"indices_or_sections": 2, "axis": 1}, empty=[0]),
    alike("split-at", [CUBE], {"indices_or_sections": [1, -1, 9], "axis": -1}),
    Row(
        "unstack",
        partial(ambi.unstack, axis=1),
        lambda x: list(x.swapaxes(0, 1)),
        [CUBE],
        symbolic=False,
    ),
    alike("tile", [Input((3, 1))], {"reps": (2, 1, 3)}, dtypes=ALL, empty=[0], scalar=True),
    alike("repeat", [CUBE], {"repeats": 2, "axis": 1}, dtypes=ALL, empty=[0]),
    alike("roll", [CUBE], {"shift": (-1, 7), "axis": (0, 2)}, dtypes=ALL, empty=[0]),
    alike("roll-flat", [CUBE], {"shift": 7}, scalar=True),
    Row(
        "pad-constant",
        partial(F.pad, pad=(1, 2, -1, 1), value=2),
        lambda x: np.pad(x[:, 1:], [(0, 0), (0, 1), (1, 2)], constant_values=2),
        [CUBE],
        dtypes=NUMBERS,
        empty=[0],
    ),
    *(
        Row(
            f"pad-{mode}",
            partial(F.pad, pad=(4, 1, 0, 2), mode=mode),
            partial(np.pad, pad_width=[(0, 0), (0, 2), (4, 1)], mode=theirs),
            [CUBE],
            empty=[0],
        )
        for mode, theirs in [("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")]
    ),
]
