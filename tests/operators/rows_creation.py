"""Rows for ranges, grids, windows, diagonals and triangles.

A function of sizes alone takes them from an input's shape, so that they are symbolic too.
"""

from functools import partial

import numpy as np
from table import ALL, FLOATS, Input, Row

import ambi

FEW = ("int8", "complex64", "float32", "float64")
WIDE = ("float32", "float64")
CUBE, MATRIX, VECTOR = Input((3, 4, 5)), Input((3, 4)), Input((5,))
PLANE = {"offset": -1, "axis1": 1, "axis2": 2}
BOUNDS = [Input((3,), 0.5, 2), Input((2, 1), 3, 4)]


def row(name, expression, inputs, dtypes=FEW, **options):
    """`expression` takes the namespace, ambi or NumPy, and then the inputs."""
    return Row(
        name,
        lambda *tensors: expression(ambi, *tensors),
        lambda *arrays: expression(np, *arrays),
        inputs,
        dtypes=dtypes,
        **options,
    )


def of_sizes(name, expression):
    """`expression` takes the namespace and two sizes."""
    return row(name, lambda xp, x: expression(xp, *x.shape), [MATRIX], ["float32"], empty=[0])


def windows(xp, n, _):
    return xp.bartlett(n), xp.blackman(n + 4), xp.hamming(n + 1), xp.hanning(2 * n)


ROWS = [
    row(
        "like",
        lambda xp, x: (xp.zeros_like(x), xp.ones_like(x, shape=(x.shape[0], 2))),
        [MATRIX],
        ALL,
        differentiable=False,
        empty=[0],
    ),
    row("full", lambda xp, x: xp.full((2, *x.shape), x), [MATRIX], empty=[0], scalar=True),
    row("full_like", lambda xp, x, y: xp.full_like(x, y), [MATRIX, Input((4,))], empty=[0]),
    of_sizes("zeros_ones", lambda xp, n, m: (xp.zeros((n, m)), xp.ones((m, n)))),
    of_sizes("arange", lambda xp, n, m: (xp.arange(m, -n, -2), xp.arange(0.5, n, 0.25))),
    row(
        "linspace",
        lambda xp, a, b: xp.linspace(a, b, 4, retstep=True, axis=1),
        BOUNDS,
        (*FLOATS, "complex64"),
        empty=[0],
    ),
    row(
        "linspace_scalars",
        lambda xp, x: xp.linspace(x.sum(), 2, x.shape[0]),
        [VECTOR],
        WIDE,
        empty=[0],
    ),
    row(
        "logspace",
        lambda xp, a, b: xp.logspace(a, 1, 4, False, base=b),
        [BOUNDS[0], Input((3,), 3, 4)],
        WIDE,
        scalar=True,
    ),
    row("geomspace", lambda xp, a, b: xp.geomspace(-a, -b, 4), BOUNDS, FEW[1:], scalar=True),
    row("meshgrid", lambda xp, x, y: xp.meshgrid(x, y), [VECTOR, Input((3,))], empty=[0]),
    of_sizes("indices", lambda xp, n, m: (xp.indices((n, m)), *xp.indices((n, m), sparse=True))),
    of_sizes("mgrid", lambda xp, n, m: (xp.mgrid[:n, 1:m], *xp.ogrid[:n, :m:2], xp.r_[:n, m])),
    of_sizes("fromfunction", lambda xp, *sizes: xp.fromfunction(xp.subtract, sizes)),
    of_sizes("empty", lambda xp, n, m: xp.zeros_like(xp.empty_like(xp.empty((n, m), order="F")))),
    row("ix_", lambda xp, x: x[xp.ix_(x[:, 0] > 0, [3, 0])], [MATRIX], WIDE, empty=[0]),
    of_sizes("windows", windows),
    row("kaiser", lambda xp, x: xp.kaiser(x.shape[0], x.sum()), [Input((5,), 0, 1)], WIDE),
    of_sizes("eye", lambda xp, n, m: (xp.eye(n, m, 1), xp.identity(n), xp.tri(n, m, -1))),
    row("diagonal", lambda xp, x: xp.diagonal(x, 1, 2, 0), [CUBE], ALL, empty=[0]),
    row("linalg.diagonal", lambda xp, x: xp.linalg.diagonal(x, offset=1), [CUBE], empty=[0]),
    row("linalg.trace", lambda xp, x: xp.linalg.trace(x, offset=-1), [CUBE], empty=[0]),
    Row(
        "trace",
        partial(ambi.trace, **PLANE),
        partial(np.trace, **PLANE),
        [CUBE],
        dtypes=ALL,
        empty=[0],
    ),
    row("diag", lambda xp, x: xp.diag(xp.diag(x, 1), -2), [MATRIX], empty=[0]),
    row("diagflat", lambda xp, x: xp.diagflat(x, 1), [Input((2, 2))], empty=[0], scalar=True),
    row("tril", lambda xp, x: xp.tril(x, 1), [CUBE], ALL, empty=[0]),
    row("triu", lambda xp, x: xp.triu(x, -1), [CUBE], ALL),
    of_sizes(
        "triangle_indices",
        lambda xp, n, m: (
            *xp.tril_indices(n, 1, m),
            *xp.triu_indices(n, -1, m),
            *xp.diag_indices(n),
        ),
    ),
    row(
        "indices_from",
        lambda xp, x: [
            x[at(x)] for at in (xp.tril_indices_from, xp.triu_indices_from, xp.diag_indices_from)
        ],
        [Input((3, 3))],
        WIDE,
    ),
    row("vander", lambda xp, x: xp.vander(x), [np.array([2.0, 0, -1.5, 1])]),
]
