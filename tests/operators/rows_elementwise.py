"""Rows for ambi/elementwise.h."""

import math
import statistics

import numpy as np
from table import ALL, BOOL, COMPLEX, FLOATS, INTEGERS, NUMBERS, REALS, Input, Row

import ambi
import ambi.nn.functional as F

# A length that leaves a tail after the widest vector.
SHAPE = (3, 37)
SPECIAL = np.array([0.0, -0.0, 1.5, -2.0, np.inf, -np.inf, np.nan])

erf = np.vectorize(math.erf, otypes=[float])
erfinv = np.vectorize(
    lambda x: statistics.NormalDist().inv_cdf((x + 1) / 2) / math.sqrt(2), otypes=[float]
)


def unary(name, low=-3, high=3, *, reference=None, function=None, dtypes=REALS, **options):
    function, reference = function or getattr(ambi, name), reference or getattr(np, name)
    inputs = [Input(SHAPE, low, high)]
    return Row(name, function, reference, inputs, dtypes=dtypes, empty=[0], scalar=True, **options)


def binary(name, left=(-3, 3), right=(-3, 3), *, dtypes=REALS, **options):
    function, reference = getattr(ambi, name), getattr(np, name)
    inputs = [Input(SHAPE, *left), Input(SHAPE[1:], *right)]
    return Row(name, function, reference, inputs, dtypes=dtypes, empty=[0], scalar=True, **options)


def special(name, arity):
    inputs = [SPECIAL] if arity == 1 else [SPECIAL[:, None], SPECIAL]
    function, reference = getattr(ambi, name), getattr(np, name)
    return Row(f"{name}_special", function, reference, inputs, differentiable=False)


def same(name, expression, inputs, **options):
    """A row whose one expression serves for tensors and for arrays."""
    return Row(name, expression, expression, inputs, **options)


def sigmoid(x):
    return 1 / (1 + np.exp(-1.0 * x))


def gelu_tanh(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


ARITHMETIC = [
    binary("add", dtypes=ALL),
    binary("subtract", dtypes=NUMBERS),
    binary("multiply", (-100, 100), (-100, 100), dtypes=ALL),
    binary("divide", right=(1, 4), dtypes=NUMBERS),
    binary("floor_divide", (-9, 9), differentiable=False),
    binary("remainder", (-9, 9)),
    binary("power", (0.5, 3), (0, 3)),
    binary("copysign", dtypes=FLOATS),
    binary("maximum", dtypes=BOOL + REALS),
    binary("minimum", dtypes=BOOL + REALS),
    unary("negative", dtypes=NUMBERS),
    unary("abs", dtypes=NUMBERS),
    unary("sign"),
    unary("square", dtypes=NUMBERS),
    unary("reciprocal", 0.5, 3, dtypes=FLOATS + COMPLEX),
    Row("clip", ambi.clip, np.clip, [Input(SHAPE), Input((37,), -2, 0), Input((3, 1), 1, 2)]),
    unary(
        "clip_above",
        function=lambda x: ambi.clip(x, None, 1),
        reference=lambda x: np.clip(x, None, 1),
    ),
    same("outer_broadcast", lambda x, y: x * y - y, [Input((4, 1, 5)), Input((3, 1))]),
    same("weak_scalars", lambda x: 2 - x * 3 + 1, [Input(SHAPE)], dtypes=NUMBERS),
    same("scalar_exponent", lambda x: x**3, [Input(SHAPE)], dtypes=REALS),
    same("scalar_base", lambda x: 2.0**x, [Input(SHAPE)]),
]

ROUNDING = [unary(name, dtypes=FLOATS) for name in ("floor", "ceil", "trunc", "rint")]

TRANSCENDENTAL = [
    unary("sqrt", 0.1, 9),
    unary("rsqrt", 0.1, 9, reference=lambda x: 1 / np.sqrt(x)),
    unary("exp"),
    unary("expm1"),
    unary("log", 0.1, 9),
    unary("log1p", -0.9, 9),
    unary("log2", 0.1, 9),
    unary("log10", 0.1, 9),
    unary("erf", reference=erf),
    unary("erfinv", -0.95, 0.95, reference=erfinv, dtypes=FLOATS),
    unary("sin", -9, 9),
    unary("cos", -9, 9),
    unary("tan", -1.3, 1.3),
    unary("asin", -0.9, 0.9),
    unary("acos", -0.9, 0.9),
    unary("atan"),
    binary("atan2"),
    unary("sinh"),
    unary("cosh"),
    unary("tanh"),
    unary("asinh"),
    unary("acosh", 1.1, 9),
    unary("atanh", -0.9, 0.9),
]

ACTIVATIONS = [
    unary(name, -6, 6, function=function, reference=reference, dtypes=FLOATS)
    for name, function, reference in [
        ("relu", F.relu, lambda x: np.maximum(x, 0)),
        ("sigmoid", F.sigmoid, sigmoid),
        ("silu", F.silu, lambda x: x * sigmoid(x)),
        ("softplus", F.softplus, lambda x: np.logaddexp(x, 0)),
        ("gelu", F.gelu, lambda x: x / 2 * (1 + erf(x / math.sqrt(2)))),
        ("gelu_tanh", lambda x: F.gelu(x, approximate="tanh"), gelu_tanh),
    ]
]

COMPLEX_PARTS = [
    unary("conj", dtypes=NUMBERS),
    unary("real", dtypes=NUMBERS),
    unary("imag", dtypes=COMPLEX),
]

ORDERINGS = ("less", "less_equal", "greater", "greater_equal")
CLASSES = ("isnan", "isinf", "isfinite", "signbit")
PREDICATES = [
    *(binary(name, dtypes=ALL, differentiable=False) for name in ("equal", "not_equal")),
    *(binary(name, dtypes=BOOL + REALS, differentiable=False) for name in ORDERINGS),
    *(unary(name, differentiable=False) for name in CLASSES),
]

LOGIC = [
    *(
        binary(f"logical_{name}", dtypes=BOOL + REALS, differentiable=False)
        for name in ("and", "or", "xor")
    ),
    unary("logical_not", dtypes=BOOL + REALS, differentiable=False),
    *(
        binary(f"bitwise_{name}", (-99, 99), (-99, 99), dtypes=BOOL + INTEGERS)
        for name in ("and", "or", "xor")
    ),
    binary("left_shift", (-99, 99), (0, 70), dtypes=INTEGERS),
    binary("right_shift", (-99, 99), (0, 70), dtypes=INTEGERS),
    unary("invert", dtypes=BOOL + INTEGERS),
    Row(
        "where",
        ambi.where,
        np.where,
        [Input(SHAPE, dtype="bool"), Input(SHAPE), Input((37,))],
        dtypes=ALL,
        empty=[0, 1],
        scalar=True,
    ),
]

SPECIAL_VALUES = [
    *(special(name, 1) for name in (*CLASSES, "sign", "sqrt", "exp", "log", "tanh", "floor")),
    *(special(name, 2) for name in (*ORDERINGS, "equal", "divide", "maximum", "minimum", "power")),
]

ROWS = [
    *ARITHMETIC,
    *ROUNDING,
    *TRANSCENDENTAL,
    *ACTIVATIONS,
    *COMPLEX_PARTS,
    *PREDICATES,
    *LOGIC,
    *SPECIAL_VALUES,
]
