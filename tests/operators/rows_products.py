"""Rows for ambi/linalg.h and ambi/polynomial.h."""

from functools import partial
from operator import attrgetter

import numpy as np
from table import ALL, COMPLEX, FLOATS, NUMBERS, Input, Row

import ambi

INEXACT = FLOATS + COMPLEX
BESIDE_INT64 = [dtype for dtype in ALL if dtype != "uint64"]  # which would give float64


def row(label, *shapes, arguments=(), keywords=None, values=(-3, 3), dtypes=ALL, **options):
    """A row for the function that Ambi and NumPy both call by the first word of `label`."""
    find = attrgetter(label.split("-")[0])
    ours, theirs = (partial(find(xp), *arguments, **keywords or {}) for xp in (ambi, np))
    inputs = [Input(shape, *values) for shape in shapes]
    return Row(label, ours, theirs, inputs, dtypes=dtypes, **options)


def einsum(label, subscripts, *shapes, **options):
    return row(f"einsum-{label}", *shapes, arguments=[subscripts], **options)


def norm(label, shape, dtypes=INEXACT, empty=(), scalar=False, **keywords):
    options = {"dtypes": dtypes, "empty": empty, "scalar": scalar}
    return row(f"linalg.norm-{label}", shape, keywords=keywords, **options)


ROWS = [
    row("matmul-matrices", (3, 4), (4, 5), empty=[0]),
    row("matmul-vectors", (5,), (5,), empty=[0, 1]),
    row("matmul-matrix-vector", (2, 3, 4), (4,), dtypes=FLOATS, empty=[0]),
    row("matmul-vector-matrix", (4,), (2, 4, 3), dtypes=FLOATS, empty=[1]),
    row("matmul-stack-matrix", (2, 2, 3, 4), (4, 2), dtypes=INEXACT, empty=[0]),
    row("matmul-matrix-stack", (3, 4), (2, 4, 2), dtypes=FLOATS, empty=[1]),
    row("matmul-broadcast", (2, 1, 2, 3), (3, 3, 2), empty=[0]),
    row("matvec", (2, 1, 3, 4), (5, 4), empty=[0]),
    row("vecmat", (2, 3), (2, 3, 4), empty=[0, 1]),
    row("vecdot", (9, 3, 2), (9, 3, 1), keywords={"axis": -2}, empty=[0, 1]),
    row("dot", (2, 3), (4, 3, 2), empty=[0], scalar=True),
    row("inner", (2, 2, 3), (4, 3), empty=[1], scalar=True),
    row("vdot", (2, 3), (3, 2), empty=[0, 1], scalar=True),
    row("tensordot", (3, 4, 2), (4, 5, 3), keywords={"axes": ([1, 0], [0, -1])}),
    row("outer", (2, 2), (3,), empty=[0], scalar=True),
    row("kron", (2, 1, 3), (2, 2), empty=[0], scalar=True),
    row("cross", (4, 1, 3), (2, 3), keywords={"axisc": 1}, dtypes=NUMBERS, empty=[0]),
    einsum("batched", "b...ij,bkj->k...bi", (2, 3, 4, 2), (2, 5, 2), empty=[0, 1]),
    einsum("chain", "ij,kl,jk,lm->i", (3, 4), (2, 3), (4, 2), (3, 2), empty=[0]),
    einsum("diagonal", "iij,ji", (3, 3, 1), (4, 3)),
    norm("whole", (3, 4, 2), dtypes=ALL, empty=[0], scalar=True),
    norm("rows", (3, 37), axis=-1, empty=[0]),
    norm("cubic", (5, 3), dtypes=ALL, ord=3, axis=0, keepdims=True, empty=[0]),
    norm("negative", (5,), ord=-1.5),
    norm("columns", (3, 2, 4), ord=1, axis=(2, 0), empty=[0]),
    row("linalg.vector_norm", (3, 2, 4), keywords={"axis": (2, 0), "ord": np.inf}, empty=[0]),
    row("linalg.matrix_norm", (2, 3, 4), dtypes=INEXACT, empty=[0]),
    row("linalg.matrix_power", (2, 3, 3), keywords={"n": 5}, values=(-1, 2), empty=[0]),
    Row(
        "linalg.multi_dot",
        lambda *xs: ambi.linalg.multi_dot(xs),
        lambda *xs: np.linalg.multi_dot(xs),
        [Input(shape) for shape in [(5, 2), (2, 4), (4, 3), (3,)]],
        dtypes=ALL,
        empty=[0],
    ),
    row("linalg.matmul", (3, 4), (4,), dtypes=FLOATS),
    row("linalg.vecdot", (3, 2), (3, 1), keywords={"axis": 0}, dtypes=FLOATS),
    row("linalg.tensordot", (2, 3, 4), (3, 4), dtypes=FLOATS),
    row("linalg.outer", (2,), (3,), dtypes=FLOATS),
    row("linalg.cross", (3, 2), (3, 1), keywords={"axis": 0}, dtypes=FLOATS),
    row("convolve", (9,), (4,), scalar=True),
    row("convolve-valid", (3,), (7,), keywords={"mode": "valid"}, dtypes=FLOATS),
    row("correlate", (4,), (7,), keywords={"mode": "same"}),
    row("polyval", (4,), (2, 3), values=(-2, 2), empty=[1]),
    row("polyadd", (3,), (5,), empty=[0], scalar=True),
    row("polysub", (5,), (2,), dtypes=NUMBERS, empty=[0]),
    row("polymul", (3,), (4,), empty=[0]),
    row("polyder", (6,), keywords={"m": 2}, dtypes=BESIDE_INT64, empty=[0]),
    row("polyint", (4,), keywords={"m": 2, "k": [1, -2]}, dtypes=BESIDE_INT64, empty=[0]),
]
