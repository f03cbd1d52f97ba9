"""The expressions that operators.py times, and their inputs."""

from dataclasses import dataclass

import numpy as np

DTYPES = ("float32", "float64", "int64", "int32", "uint8", "bool")
REAL, NUMBERS, EXACT, INTEGERS = DTYPES[:2], DTYPES[:5], DTYPES[2:], DTYPES[2:5]
COUNT = 1_000_000

LEGEND = """
v, w, out (1000000,)   m, n (1000, 1000)   cube (100, 100, 100)   batch (16, 64, 32, 32)
tall (333333, 3)   wide (3, 333333)   tens (100000, 10)   row (1000,)   column (1000, 1)
triple (3,)
Values are random. p is positive, unit is near 1, ordered is sorted, few has 10 distinct values,
and blank is zeros. Half of mask is true, and 1% of rare. i, j, k and ij are random indices."""


def inputs_of(dtype):
    rng = np.random.default_rng(0)

    def draw(count):
        if dtype in REAL:
            return rng.standard_normal(count).astype(dtype)
        if dtype == "bool":
            return rng.random(count) < 0.5
        return rng.integers(1, np.iinfo(dtype).max, count, dtype)

    v, w = draw(COUNT), draw(COUNT)
    unit = (1 + v / 1000 if dtype in REAL else v | True).astype(dtype)
    return {
        "v": v,
        "w": w,
        "out": v.copy(),
        "m": v.reshape(1000, 1000),
        "n": w.reshape(1000, 1000),
        "cube": v.reshape(100, 100, 100),
        "batch": draw(1 << 20).reshape(16, 64, 32, 32),
        "tall": v[:-1].reshape(-1, 3),
        "wide": v[:-1].reshape(3, -1),
        "tens": v.reshape(-1, 10),
        "row": draw(1000),
        "column": draw(1000).reshape(-1, 1),
        "triple": draw(3),
        "p": abs(v) + 0.125 if dtype in REAL else v,
        "unit": unit.reshape(1000, 1000),
        "ordered": np.sort(v),
        "few": rng.choice(draw(10), COUNT),
        "blank": np.full(COUNT, 0, dtype),
        "mask": rng.random(COUNT) < 0.5,
        "rare": rng.random(COUNT) < 0.01,
        "i": rng.permutation(COUNT),
        "j": rng.integers(0, 1000, 1000),
        "k": rng.integers(0, 333333, 333333),
        "ij": rng.integers(0, 1000, (1000, 1000)),
    }


@dataclass
class Group:
    name: str
    cases: list  # of an expression and its dtypes
    target: float = 1


def cases(dtypes, *expressions):
    return [(expression, dtypes) for expression in expressions]


def calls(dtypes, functions, *arguments):
    return cases(dtypes, *(f"{name}({text})" for name in functions.split() for text in arguments))


MAIN_AXES = ("v", "m, axis=0", "m, axis=1")
SKINNY_AXES = ("tall, axis=0", "tall, axis=1", "wide, axis=0", "wide, axis=1")
EVERY_AXIS = (
    *MAIN_AXES,
    "cube, axis=1",
    "tens, axis=1",
    *SKINNY_AXES,
    "m.T, axis=0",
    "m.T, axis=1",
)

ELEMENTWISE = [
    *cases(DTYPES, "v + w", "v * w", "v < w", "v == w", "maximum(v, w)", "add(v, w, out=out)"),
    *cases(NUMBERS, "v - w", "v / w", "v * 3", "v > 3", "-v", "abs(v)", "v ** 2", "clip(v, 1, 9)"),
    *cases(NUMBERS, "v // 7", "v % 7"),
    *cases(EXACT, "v & w", "~v"),
    *cases(INTEGERS, "v >> 2"),
    *cases(("bool",), "logical_and(v, w)", "logical_not(v)"),
    *calls(REAL, "exp tanh sin cos arctan floor sign isnan isfinite", "v"),
    *calls(REAL, "sqrt log log2 log1p", "p"),
    *cases(REAL, "p ** w", "arctan2(v, w)"),
    *cases(DTYPES, "v.astype('float32')", "v.astype('float64')", "v.astype('int32')"),
]
# The sum of two transposed matrices is transposed in NumPy. Ambi pays for putting it in C order.
BROADCAST = [
    *cases(DTYPES, "m + row", "m + column", "column * row", "tall + triple", "tall * tall[:, :1]"),
    *cases(DTYPES, "m + n.T", "m.T + n.T", "v[::2] + w[::2]", "m[1:, 1:] + n[:-1, :-1]"),
]
WHERE = calls(DTYPES, "where", "mask, v, w", "rare, v, w", "mask, v, 0", "m > n, row, column")
REDUCE = [
    *calls(DTYPES, "sum max argmax", *EVERY_AXIS),
    *calls(DTYPES, "sum", "batch, axis=(0, 2, 3)", "v[::2]"),
    *calls(NUMBERS, "mean var", *MAIN_AXES),
    *calls(REAL, "mean var", "cube, axis=1", *SKINNY_AXES),
    *calls(DTYPES, "min argmin any all", *MAIN_AXES),
    *calls(("bool",), "any all", "cube, axis=1", *SKINNY_AXES),
    *calls(DTYPES, "any", "blank"),
    *calls(NUMBERS, "prod", "unit", "unit, axis=0", "unit, axis=1"),
]
SCAN = calls(DTYPES, "cumsum", *MAIN_AXES, "cube, axis=1", *SKINNY_AXES)
GATHER = [
    *calls(DTYPES, "take", "v, i", "row, ij", "m, j, axis=0", "m, j, axis=1", "tall, k, axis=0"),
    *cases(DTYPES, "v[i]", "m[j]", "m[:, j]", "tall[:, [2, 0]]", "m[ij, j]"),
    *calls(DTYPES, "take_along_axis", "m, ij, axis=0", "m, ij, axis=1"),
    *cases(DTYPES, "v[mask]", "v[rare]", "m[mask.reshape(1000, 1000)]", "tall[mask[:333333]]"),
    *calls(DTYPES, "nonzero", "v", "m"),
    *calls(("bool",), "nonzero", "rare"),
]
SCATTER = [
    *calls(DTYPES, "write", "out, i, w", "out, i, 1", "out, mask, 1", "out, rare, 1"),
    *calls(DTYPES, "write", "out.reshape(1000, 1000), j, n"),
    *calls(NUMBERS, "index_add", "v, i, w, 0", "row, ij.ravel(), w, 0", "m, j, n, 0"),
]
JOIN = [
    *calls(DTYPES, "concatenate", "[v, w]", "[m, n], axis=1", "[cube, cube], axis=1"),
    *calls(DTYPES, "concatenate", "[tall, tall], axis=1", "[row] * 1000"),
    *calls(DTYPES, "roll", "v, 2", "m, 5, 1"),
    *calls(DTYPES, "stack", "[m, n], axis=0", "[m, n], axis=1", "[m, n], axis=2"),
]
COPY = [
    *cases(DTYPES, "v.copy()", "m.T.copy()", "tall.T.copy()", "wide.T.copy()"),
    *cases(DTYPES, *(f"cube.transpose{axes}.copy()" for axes in [(0, 2, 1), (1, 0, 2), (2, 1, 0)])),
    *cases(DTYPES, *(f"batch.transpose{axes}.copy()" for axes in [(0, 2, 3, 1), (3, 1, 0, 2)])),
    *cases(DTYPES, "v[::2].copy()", "v[::-1].copy()", "m[::2, 1:].copy()", "tall[:, :2].copy()"),
    *cases(DTYPES, "full_like(v, 1)", "write(out, ..., 1)", "write(out, slice(0, None, 2), 1)"),
]
SORT = [
    *calls(DTYPES, "sort argsort", *MAIN_AXES),
    *calls(NUMBERS, "sort argsort", "ordered", "few", "tens, axis=1"),
]

GROUPS = [
    Group("elementwise", ELEMENTWISE),
    Group("broadcast", BROADCAST),
    Group("where", WHERE),
    Group("reduce", REDUCE),
    Group("scan", SCAN),
    Group("gather", GATHER),
    Group("scatter", SCATTER),
    Group("join", JOIN),
    Group("copy", COPY),
    Group("sort", SORT, target=2),
]
