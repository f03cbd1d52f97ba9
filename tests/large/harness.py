"""What the table of large cases is written with.

A case takes `n`, a little more than a power of two, and `run`, which wraps a function to run it
eagerly or as a program. Its inputs are zeros, which take no memory, but for a few marked places:
the first, those beside the powers of two at which an offset would wrap, and the last.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import ambi

SOURCE = Path(__file__).parents[2] / "src"
HALF, BYTE = "float16", "int8"
HALVES, BYTES = ((1024,), HALF), ((1024,), BYTE)
GIB = 2**30
MODES = {"eager": lambda function, **options: function, "static": ambi.to_static}


@dataclass
class Case:
    name: str
    check: Callable
    primitives: list[str]  # that it runs on more than 2**power elements
    power: int
    allocates: float  # eagerly, in bytes for each of its n elements, whether touched or not
    needs: float  # GiB that must be available at full size


CASES: list[Case] = []


def case(primitives, *, allocates, needs, power=31, name=None):
    def add(check):
        CASES.append(
            Case(name or check.__name__, check, primitives.split(), power, allocates, needs)
        )
        return check

    return add


def past(power):
    return 2**power + 2**12


def marks(count):
    """Rising places along an axis that is a little longer than a power of two."""
    edge = 1 << (count.bit_length() - 1)
    return sorted({0, edge // 2 - 1, edge // 2, edge - 1, edge, count - 1})


def sample(shape, dtype, seed):
    """Values that every elementwise function takes, or for which it gives NaN."""
    values = np.random.default_rng(seed).uniform(0.1, 1.4, shape)
    exact = dtype == "bool" or "int" in dtype
    return ambi.asarray(
        np.floor(values * (1.4 if dtype == "bool" else 5)) if exact else values, dtype
    )


def spread(rows, places, count):
    """Zeros with `count` rows, but for the given ones."""
    whole = ambi.zeros((count, *rows.shape[1:]), rows.dtype)
    for place, row in zip(places, rows, strict=True):
        whole[place] = row
    return whole


def picked(x, places):
    return ambi.stack([x.detach()[place] for place in places])


def leaf(x):
    x.requires_grad = str(x.dtype).startswith(("float", "bfloat", "complex"))
    return x


def marked(n, dtype, values=(1, 2, 3, 4, 5, 6)):
    return leaf(spread(ambi.asarray(values, dtype), marks(n), n))


def at_marks(x):
    return picked(x, marks(len(x))).tolist()


def assert_same(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    tolerance = 2e-3 if expected.dtype == "float16" else 1e-5
    np.testing.assert_allclose(actual.numpy(), expected.numpy(), tolerance, tolerance)


def by_rows(primitives, function, *rows, shared=(), width=None, name=None, **costs):
    """Adds a case for a function whose results for one row depend on that row alone. The marked
    rows must give what they give as a small tensor, which the operator table checks against NumPy.

    `rows` has the shape and dtype of a row of each large input, and `shared` those of the inputs
    that follow. `width` counts the elements in a row of the largest tensor, if not the first input.
    """

    def check(n, run):
        count = n // (width or math.prod(rows[0][0])) + 1
        places = marks(count)
        small = [sample((len(places), *s), dtype, i) for i, (s, dtype) in enumerate(rows)]
        large = [leaf(spread(x, places, count)) for x in small]
        small += [sample(*kind, seed=9) for kind in shared]
        large += [leaf(x.copy()) for x in small[len(rows) :]]
        expected, actual = function(*map(leaf, small)), run(function)(*large)
        assert len(actual) == count
        assert_same(picked(actual, places), expected)
        if not expected.requires_grad:
            return
        head = sample(expected.shape, str(expected.dtype), 8)
        expected.backward(head)
        actual.backward(spread(head, places, count))
        for i, (x, reference) in enumerate(zip(large, small, strict=True)):
            if reference.grad is not None:
                assert_same(picked(x.grad, places) if i < len(rows) else x.grad, reference.grad)

    case(primitives, name=name or primitives.split()[0], **costs)(check)
