"""Elementwise functions at the edges of their domains, and the options of NumPy's ufuncs."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ambi

pytestmark = pytest.mark.kernels

INF, NAN = math.inf, math.nan
EXACT_UNARY = """abs ceil fabs floor frexp isfinite isinf isnan isneginf isposinf modf nan_to_num
    negative positive reciprocal rint round sign signbit sqrt square trunc"""
EXACT_BINARY = """add copysign divide equal fmod greater greater_equal heaviside isclose less
    less_equal multiply nextafter not_equal remainder subtract"""
ROUNDED_UNARY = """acos acosh angle asin asinh atan atanh cbrt cos cosh deg2rad exp exp2 expm1 log
    log10 log1p log2 sin sinh tan tanh"""
ROUNDED_BINARY = "atan2 hypot logaddexp power"
EXTREMES = "fmax fmin maximum minimum"  # NumPy's choice between two zeros depends on the processor.
COMPLEX_UNARY = "acos acosh asin atanh cosh exp log sin sqrt tanh"
INTEGER_BINARY = "floor_divide fmod gcd lcm left_shift remainder right_shift"


def edges(dtype):
    if np.dtype(dtype).kind == "f":
        info = np.finfo(dtype)
        sizes = [0, info.smallest_subnormal, info.tiny, 0.1, 0.5, 1, 2, 2.5, 3, 1e3, info.max, INF]
        return np.array([*sizes, *(-size for size in sizes), NAN], dtype)
    info = np.iinfo(dtype)
    sizes = [0, 1, 2, 7, 12, 31, 64, 2**31, 2**51 - 1, 2**51, 2**53 + 1, info.max - 1, info.max]
    values = [info.min, *sizes, *(-size for size in sizes)]
    return np.array([value for value in values if info.min <= value <= info.max], dtype)


def operands(dtype, arity):
    return [edges(dtype)] if arity == 1 else [a.ravel() for a in np.meshgrid(*[edges(dtype)] * 2)]


def results_of(name, *arrays):
    """Pairs of Ambi's result and NumPy's."""
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(*arrays)
    actual = getattr(ambi, name)(*map(ambi.asarray, arrays))
    pairs = zip(actual, expected, strict=True) if type(actual) is tuple else [(actual, expected)]
    return [(ours.numpy(), theirs) for ours, theirs in pairs]


def assert_same(actual, expected, roundings=0, signs=True):
    assert actual.dtype == expected.dtype
    if not roundings:
        assert_array_equal(actual, expected)
    else:
        info = np.finfo(expected.dtype)
        assert_allclose(actual, expected, roundings * info.eps, roundings * info.smallest_subnormal)
    numbers = expected == expected
    assert not signs or (np.signbit(actual) == np.signbit(expected))[numbers].all()


def cases(*groups):
    named = [(name, *rest) for names, *rest in groups for name in names.split()]
    return pytest.mark.parametrize("name, arity, roundings", named, ids=[case[0] for case in named])


@cases(
    (EXACT_UNARY, 1, 0),
    (EXACT_BINARY, 2, 0),
    (EXTREMES, 2, 0),
    (ROUNDED_UNARY, 1, 4),
    (ROUNDED_BINARY, 2, 4),
)
def test_special_values_match_numpy(name, arity, roundings):
    for dtype in ("float16", "float32", "float64"):
        for actual, expected in results_of(name, *operands(dtype, arity)):
            assert_same(actual, expected, roundings, signs=name not in EXTREMES.split())


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_spacing_and_logaddexp2_at_special_values(dtype):
    assert_same(*results_of("spacing", edges(dtype))[0])
    # The two terms cancel where the result is near 0, so that the error there is absolute.
    limit = 4 * np.finfo(dtype).eps
    assert_allclose(*results_of("logaddexp2", *operands(dtype, 2))[0], rtol=limit, atol=limit / 4)


@pytest.mark.parametrize("name", INTEGER_BINARY.split())
@pytest.mark.parametrize(
    "dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
)
def test_extreme_integers_match_numpy(name, dtype):
    x, y = operands(dtype, 2)
    # Long operands send the whole block around them down another path.
    for chosen in (slice(None), (abs(x * 1.0) < 2**51) & (abs(y * 1.0) < 2**51)):
        assert_same(*results_of(name, x[chosen], y[chosen])[0])


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "int32", "int64"])
def test_division_by_one_number(dtype):
    info = np.iinfo(dtype)
    for divisor in edges(dtype):
        last = info.max - info.max % max(int(divisor), 1)  # where a product would err first
        x = np.array(
            [*edges(dtype), last, last - 1, *range(info.min, info.max, 1 << info.bits - 8)], dtype
        )
        for actual, expected in results_of("divmod", x, divisor):
            assert_same(actual, expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floor_divide_follows_numpy_where_finite_and_the_standard_elsewhere(dtype):
    x, y = operands(dtype, 2)
    ((actual, expected),) = results_of("floor_divide", x, y)
    with np.errstate(all="ignore"):
        assert_same(actual, np.where(np.isinf(x) | np.isinf(y), x / y, expected), roundings=1)
    assert ambi.floor_divide(ambi.asarray(1.0, dtype=dtype), 0.1) == 9


def test_results_that_a_float_can_hold_are_exact():
    for dtype in ("float32", "float64"):
        whole = ambi.arange(1, 11, dtype=dtype)
        assert (10.0**whole).tolist() == [10.0**n for n in range(1, 11)]
        assert ambi.log10(10.0**whole).tolist() == whole.tolist()
        assert ambi.log2(ambi.exp2(whole)).tolist() == whole.tolist()
        assert ambi.cbrt(-(whole**3)).tolist() == (-whole).tolist()
        assert ambi.hypot(3 * whole, 4 * whole).tolist() == (5 * whole).tolist()


def test_ldexp_reaches_across_the_whole_range():
    for dtype in ("float16", "float32", "float64"):
        exponents = np.array([-(2**31), -2100, -1074, -280, -149, -24, 0, 16, 277, 2097, 2**31 - 1])
        assert_same(*results_of("ldexp", edges(dtype)[:, None], exponents)[0])


def test_nextafter_steps_through_bfloat16():
    x = ambi.asarray([0.0, 1.0, -1.0, INF], dtype="bfloat16")
    expected = [-(2.0**-133), 1 - 2**-8, -1 - 2**-7, (2 - 2**-7) * 2.0**127]
    assert ambi.nextafter(x, -INF).tolist() == expected


def test_special_functions_at_their_poles():
    x = ambi.asarray([0.0, -0.0, -1.0, INF, NAN])
    assert_array_equal(ambi.gammaln(x), [INF, INF, INF, INF, NAN])
    assert_array_equal(ambi.digamma(x), [-INF, INF, NAN, INF, NAN])
    assert_array_equal(ambi.polygamma(1, x), [INF, INF, INF, 0, NAN])
    assert_array_equal(ambi.i0(x[[0, 3, 4]]), [1, INF, NAN])


@pytest.mark.parametrize("name", COMPLEX_UNARY.split())
def test_complex_special_values_match_numpy(name):
    parts = [0.0, -0.0, 2.0, -2.0, INF, -INF, NAN]
    z = np.array([complex(a, b) for a in parts for b in parts])
    ((actual, expected),) = results_of(name, z)
    assert_same(actual.view(float), expected.view(float), roundings=4)


def test_generated_code_gives_the_same_bits():
    def everything(x, y, i, j):
        # The negations make each function part of a fused loop.
        unary = [getattr(ambi, name)(-x) for name in ("sin", "tan", "cbrt", "asinh", "digamma")]
        binary = [getattr(ambi, name)(-x, y) for name in ("power", "remainder", "atan2")]
        return [*unary, *binary, -i // j, ambi.sin(x.reshape(-1, 25) * 2).max(axis=1)]

    ordinary = np.random.default_rng(0).uniform(0.1, 9, 1000).astype("float32")
    floats = [np.concatenate([ordinary, a]) for a in operands("float32", 2)]
    inputs = [ambi.asarray(a) for a in (*floats, *operands("int64", 2))]
    for static, eager in zip(ambi.to_static(everything)(*inputs), everything(*inputs), strict=True):
        assert_same(static.numpy(), eager.numpy())


@pytest.mark.parametrize(
    "function, point, slope, bend",
    [
        (ambi.sinc, 0.0, 0, -(math.pi**2) / 3),
        (lambda x: ambi.hypot(x, 0), 0.0, 0, None),
        (lambda x: ambi.logaddexp(x, -INF), -INF, 0.5, None),
        (lambda x: ambi.logaddexp(x, 1000), 1000.0, 0.5, 0.25),
        (lambda x: ambi.fmax(x, NAN), 1.0, 1, None),
        (lambda x: ambi.clip(x, 0, 1), 1.0, 1, None),
        (lambda x: x**0, 0.0, 0, None),
        (ambi.nan_to_num, NAN, 0, None),
        (ambi.i0, 0.0, 0, 0.5),
    ],
)
def test_gradients_at_awkward_points(function, point, slope, bend):
    x = ambi.asarray(point, dtype="float64")
    assert ambi.grad(function)(x).item() == slope
    assert bend is None or ambi.grad(ambi.grad(function))(x).item() == pytest.approx(bend)


def test_signed_and_unsigned_integers_compare_exactly():
    signed, unsigned = np.array([-1, 2**62 + 1, 2**62]), np.array([2**64 - 1, 2**62, 2**62], "u8")
    for name in ("equal", "less", "greater_equal"):
        assert_same(*results_of(name, signed, unsigned)[0])
        assert_same(*results_of(name, unsigned, signed)[0])


def test_whole_tensors_compare():
    x = ambi.asarray([1.0, NAN])
    assert ambi.array_equal(x, x, equal_nan=True) and not ambi.array_equal(x, x)
    assert ambi.allclose(x, x + 1e-6, equal_nan=True) and not ambi.allclose(x, x)
    assert ambi.array_equiv([1, 2], [[1, 2]] * 2) and not ambi.array_equal([1, 2], [[1, 2]] * 2)
    assert not ambi.array_equiv([1, 2], [1, 2, 3]) and not ambi.array_equal([1, 2], [1, 2, 3])
    assert not ambi.isclose(1.0, 1 + 1e-9, rtol=1e-12, atol=0)
    assert ambi.iscomplexobj(1j) is True and ambi.isrealobj(x) is True


def test_every_ufunc_of_numpy_is_here_under_each_of_its_names():
    elsewhere = {"isnat", "matmul", "matvec", "vecdot", "vecmat"}
    for name, ufunc in vars(np).items():
        if isinstance(ufunc, np.ufunc) and name not in elsewhere:
            assert getattr(ambi, name) is getattr(ambi, ufunc.__name__)


# The options of a ufunc

both_ways = pytest.mark.parametrize("wrap", [lambda f: f, ambi.to_static], ids=["eager", "static"])


@both_ways
def test_where_keeps_what_out_held_and_passes_it_the_gradient(wrap):
    def safe_divide(a, b, fill):
        return ambi.divide(a, b, out=fill * 1, where=b != 0)

    inputs = [ambi.asarray(values) for values in ([1.0, 2.0], [0.0, 4.0], [7.0, 8.0])]
    for x in inputs:
        x.requires_grad = True
    result = wrap(safe_divide)(*inputs)
    result.backward()
    assert result.tolist() == [7, 0.5]
    assert [x.grad.tolist() for x in inputs] == [[0, 0.25], [0, -0.125], [1, 0]]


def test_where_without_out_gives_zeros_and_broadcasts():
    assert ambi.add([1, 2], 1, where=[[True], [False]]).tolist() == [[2, 3], [0, 0]]
    assert ambi.less([1, 2], 3, where=False).tolist() == [False, False]


@both_ways
def test_out_may_be_larger_wider_or_an_operand(wrap):
    def write(x, wide):
        ambi.add(x, 1, out=(wide,))
        ambi.multiply(x[:-1], 2, x[1:])

    x, wide = ambi.asarray([1, 2, 3]), ambi.zeros((2, 3), dtype="float64")
    wrap(write)(x, wide)
    assert x.tolist() == [1, 2, 4] and wide.tolist() == [[2, 3, 4]] * 2
    assert ambi.negative(x, out=x) is x and x.tolist() == [-1, -2, -4]


def test_functions_that_are_not_one_row_write_into_their_operand():
    x = ambi.asarray([-3.0, 0.5, 2.0])
    assert ambi.abs(x, out=x).tolist() == [3, 0.5, 2]
    assert ambi.square(x, out=x).tolist() == [9, 0.25, 4]
    assert ambi.clip(x, 1, 5, out=x).tolist() == [5, 1, 4]
    assert ambi.clip(x, None, 2, out=x).tolist() == x.tolist() == [2, 1, 2]


def test_a_pair_of_results_takes_a_pair_of_outs():
    rest = ambi.full(2, 9)
    quotient, same = ambi.divmod([7, 8], 3, out=(None, rest), where=[True, False])
    assert same is rest and rest.tolist() == [1, 9] and quotient.tolist() == [2, 0]


@pytest.mark.parametrize(
    "name, arguments, options",
    [
        ("add", [np.int8([100]), np.int8([100])], {"dtype": "int16"}),
        ("add", [np.float64([1.7]), 1.7], {"dtype": "int32", "casting": "unsafe"}),
        ("add", [np.uint8([255]), 1], {"dtype": "uint16"}),
        ("sqrt", [2.0], {"dtype": "float64"}),
        ("sqrt", [np.float64([-4])], {"dtype": "complex128"}),
        ("divide", [np.int64([1]), 3], {"dtype": "float64"}),
        ("abs", [np.complex64([3 + 4j])], {"dtype": "float64"}),
        ("ldexp", [np.float32([1]), 200], {"dtype": "float64"}),
        ("less", [np.float32([1]), 2], {"dtype": "bool"}),
        ("clip", [np.int8([1, 5])], {"a_min": 2, "a_max": 4, "dtype": "float32"}),
    ],
)
def test_dtype_is_what_the_function_computes_in(name, arguments, options):
    expected = np.asarray(getattr(np, name)(*arguments, **options))
    assert_same(getattr(ambi, name)(*arguments, **options).numpy(), expected, signs=False)


@pytest.mark.parametrize(
    "call, kind, text",
    [
        (lambda x: ambi.add(x, 1, dtype="int32"), TypeError, "add: .* float32 .* int32"),
        (lambda x: ambi.sqrt([4], dtype="int64"), TypeError, "sqrt: .* int64"),
        (lambda x: ambi.less(x, 1, dtype="float32"), TypeError, "less: .* float32"),
        (lambda x: ambi.exp(x, out=x.astype("int32")), TypeError, "exp: .* int32"),
        (lambda x: ambi.exp(x, out=x[:2]), ValueError, r"exp: shape \(3,\) .* \(2,\)"),
        (lambda x: ambi.exp(x, out=x, where=[[True]] * 2), ValueError, r"exp: shape \(2, 1\)"),
        (lambda x: ambi.exp(x, out=[0]), TypeError, "out must be a Tensor"),
        (lambda x: ambi.exp(x, out=(x, x)), ValueError, "tuple of 1"),
        (lambda x: ambi.modf(x, out=x), TypeError, "tuple of 2"),
        (lambda x: ambi.exp(x, where=x), TypeError, "where must be of dtype bool"),
        (lambda x: ambi.clip(x, 0, a_min=0), ValueError, "min and a_min"),
        (lambda x: ambi.gcd(x, x), TypeError, "gcd"),
        (lambda x: ambi.ldexp(x, x), TypeError, "exponent must be an integer"),
        (lambda x: ambi.hypot(x * 1j, x), TypeError, "hypot"),
    ],
)
def test_refusals(call, kind, text):
    x = ambi.ones(3)
    with pytest.raises(kind, match=text):
        call(x)
    assert x.tolist() == [1, 1, 1]


def test_nan_to_num_in_place():
    x = ambi.asarray([NAN, 1.0])
    assert ambi.nan_to_num(x, copy=False) is x and x.tolist() == [0, 1]
