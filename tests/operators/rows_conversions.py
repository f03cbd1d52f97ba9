"""Functions that give the same values in another dtype or layout."""

from functools import partial

import numpy as np
from table import ALL, Input, Row

import ambi


def alike(name, result=None, **arguments):
    ours, theirs = (partial(getattr(module, name), **arguments) for module in (ambi, np))
    return Row(
        name, ours, theirs, [Input((3, 4))], dtypes=ALL, empty=[0], scalar=True, result=result
    )


ROWS = [
    alike("array", ndmin=3),
    alike("asarray", "complex128", dtype="complex128"),
    alike("asanyarray"),
    alike("ascontiguousarray"),
    alike("asfortranarray"),
    Row(
        "astype",
        lambda x: ambi.astype(x, ambi.float64),
        lambda x: x.astype("float64"),
        [Input((3, 4))],
        empty=[0],
        scalar=True,
        result="float64",
    ),
]
