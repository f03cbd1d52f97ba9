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
erfc = np.vectorize(math.erfc, otypes=[float])
gammaln = np.vectorize(math.lgamma, otypes=[float])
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


def with_options(name, inputs, *arguments, dtypes=FLOATS, **keywords):
    def call(module):
        return lambda *x: getattr(module, name.partition("-")[0])(*x, *arguments, **keywords)

    return Row(name, call(ambi), call(np), inputs, dtypes=dtypes, empty=[0])


def same(name, expression, inputs, **options):
    """A row whose one expression serves for tensors and for arrays."""
    return Row(name, expression, expression, inputs, **options)


def sigmoid(x):
    return 1 / (1 + np.exp(-1.0 * x))


def digamma(x):
    """Forty steps of the recurrence, and then the asymptotic series."""
    end = x + 40.0
    series = (
        np.log(end) - 1 / (2 * end) - np.polyval([-1 / 240, 1 / 252, -1 / 120, 1 / 12, 0], end**-2)
    )
    return series - sum(1 / (x + float(k)) for k in range(39, -1, -1))


def trigamma(x):
    end = x + 40.0
    series = np.polyval([-1 / 30, 0, 1 / 42, 0, -1 / 30, 0, 1 / 6, 1 / 2, 1, 0], 1 / end)
    return series + sum((x + float(k)) ** -2 for k in range(39, -1, -1))


def gelu_tanh(x):
    return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


ARITHMETIC = [
    binary("add", dtypes=ALL),
    binary("subtract", dtypes=NUMBERS),
    binary("multiply", (-100, 100), (-100, 100), dtypes=ALL),
    binary("divide", right=(1, 4), dtypes=NUMBERS),
    binary("floor_divide", (-9, 9), differentiable=False),
    binary("remainder", (-9, 9)),
    binary("fmod", (-9, 9)),
    binary("divmod", (-9, 9), (1, 3), dtypes=("int32", "float32", "float64")),
    binary("power", (0.5, 3), (0, 3), dtypes=NUMBERS, roundings=16),
    binary("float_power", (0.5, 3), result="float64"),
    binary("gcd", (-99, 99), (-99, 99), dtypes=INTEGERS),
    binary("lcm", (-11, 11), (-11, 11), dtypes=INTEGERS),
    binary("heaviside"),
    binary("fmax", dtypes=BOOL + REALS),
    binary("fmin", dtypes=BOOL + REALS),
    unary("positive", dtypes=NUMBERS),
    unary("fabs"),
    binary("copysign", dtypes=FLOATS),
    binary("maximum", dtypes=BOOL + REALS),
    binary("minimum", dtypes=BOOL + REALS),
    unary("negative", dtypes=NUMBERS),
    unary("abs", dtypes=NUMBERS),
    unary("sign", dtypes=NUMBERS),
    unary("square", dtypes=NUMBERS),
    unary("reciprocal", 0.5, 3, dtypes=FLOATS + COMPLEX),
    Row(
        "clip",
        ambi.clip,
        np.clip,
        [Input(SHAPE), Input((37,), -2, 1), Input((3, 1), 0, 2)],
        dtypes=REALS,
    ),
    unary(
        "clip_above",
        function=lambda x: ambi.clip(x, None, 1),
        reference=lambda x: np.clip(x, None, 1),
    ),
    same("outer_broadcast", lambda x, y: x * y - y, [Input((4, 1, 5)), Input((3, 1))]),
    same("weak_scalars", lambda x: 2 - x * 3 + 1, [Input(SHAPE)], dtypes=NUMBERS),
    same("scalar_exponent", lambda x: x**3, [Input(SHAPE)], dtypes=REALS),
    same("integer_exponent", lambda x: x**13, [Input(SHAPE)], dtypes=INTEGERS),
    same("scalar_base", lambda x: 2.0**x, [Input(SHAPE)]),
]

DIGITS = [
    *(unary(name, dtypes=FLOATS) for name in ("floor", "ceil", "trunc", "rint")),
    unary("round", dtypes=NUMBERS),
    with_options("round-tenths", [Input(SHAPE)], 1, dtypes=("float32", "float64", *COMPLEX)),
    with_options("round-tens", [Input(SHAPE, -120, 120)], -1, dtypes=REALS),
    unary("modf", dtypes=FLOATS),
    unary("frexp", -99, 99, dtypes=FLOATS),
    Row("ldexp", ambi.ldexp, np.ldexp, [Input(SHAPE), Input((37,), dtype="int32")], empty=[0]),
    binary("nextafter", dtypes=FLOATS),
    unary("spacing", dtypes=("float64",)),
    unary("nan_to_num", dtypes=NUMBERS),
    Row(
        "nan_to_num-special",
        lambda x: ambi.nan_to_num(x, nan=1, posinf=2, neginf=3),
        lambda x: np.nan_to_num(x, nan=1, posinf=2, neginf=3),
        [SPECIAL],
        differentiable=False,
    ),
]

ANALYTIC = [
    unary(name, *limits, dtypes=NUMBERS)
    for limits, names in [
        ((-3, 3), "exp exp2 expm1 atan sinh cosh tanh asinh"),
        ((0.1, 9), "sqrt log log2 log10"),
        ((-0.9, 9), "log1p"),
        ((-4, 4), "sin cos"),
        ((-1.3, 1.3), "tan"),
        ((-0.9, 0.9), "asin acos atanh"),
        ((1.1, 9), "acosh"),
    ]
    for name in names.split()
]

TRANSCENDENTAL = [
    unary("rsqrt", 0.1, 9, reference=lambda x: 1 / np.sqrt(x)),
    unary("cbrt", 0.1, 9),
    *(binary(name) for name in ("atan2", "hypot", "logaddexp", "logaddexp2")),
    unary("erf", reference=erf),
    unary("erfc", reference=erfc),
    unary("erfinv", -0.95, 0.95, reference=erfinv, dtypes=FLOATS),
    unary("gammaln", 0.1, 9, reference=gammaln),
    unary("digamma", 0.1, 9, reference=digamma),
    unary("digamma-negative", -2.9, -2.1, function=ambi.digamma, reference=digamma, dtypes=FLOATS),
    unary("polygamma", 0.3, 9, function=lambda x: ambi.polygamma(1, x), reference=trigamma),
    unary("i0"),
    unary("sinc", dtypes=FLOATS),
    unary("deg2rad"),
    unary("rad2deg"),
    with_options("unwrap", [Input(SHAPE, -9, 9)], dtypes=("float32", "float64")),
    with_options("unwrap-down", [Input(SHAPE, -9, 9)], 3, 0, period=4, dtypes=("int64", "float64")),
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
    unary("angle", dtypes=FLOATS + COMPLEX),
    unary("isreal", dtypes=NUMBERS, differentiable=False),
    unary("iscomplex", dtypes=NUMBERS, differentiable=False),
]

ORDERINGS = ("less", "less_equal", "greater", "greater_equal")
CLASSES = ("isnan", "isinf", "isfinite", "isposinf", "isneginf", "signbit")
PREDICATES = [
    *(binary(name, dtypes=ALL, differentiable=False) for name in ("equal", "not_equal")),
    *(binary(name, dtypes=BOOL + REALS, differentiable=False) for name in ORDERINGS),
    *(unary(name, differentiable=False) for name in CLASSES),
    *(
        binary(name, dtypes=("int8", "float32", "complex64"), differentiable=False)
        for name in ("isclose", "allclose", "array_equal", "array_equiv")
    ),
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
    unary("bitwise_count", -30000, 30000, dtypes=INTEGERS),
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

ROWS = [
    *ARITHMETIC,
    *DIGITS,
    *ANALYTIC,
    *TRANSCENDENTAL,
    *ACTIVATIONS,
    *COMPLEX_PARTS,
    *PREDICATES,
    *LOGIC,
]
