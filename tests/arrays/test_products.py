"""Products, norms and polynomials: the cases and errors that the operator table leaves out."""

import itertools
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ambi


def whole_numbers(*shape, dtype="float64"):
    """Their sums are exact in any order."""
    return np.random.default_rng(len(shape) + sum(shape)).integers(-3, 4, shape).astype(dtype)


def assert_as_numpy(name, *arguments, **keywords):
    actual = getattr(ambi, name)(*arguments, **keywords).numpy()
    assert_array_equal(actual, getattr(np, name)(*arguments, **keywords), strict=True)


# Dot products


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "complex64"])
def test_stacks_of_dot_products_of_any_length_and_layout(dtype):
    for count, length in [(3, 5), (300, 0), (300, 3), (9, 70), (2, 1100), (130, 40)]:
        a, b = whole_numbers(count, length, dtype=dtype), whole_numbers(count, 2 * length)
        b = b.astype(dtype)[:, ::-2]
        assert_as_numpy("vecdot", a, b)
        assert_as_numpy("vecdot", a, a)
        assert_as_numpy("matvec", np.stack([a, b]), b[:2])
        assert_as_numpy("vecdot", a.T.copy(), b.T.copy(), axis=0)


def test_a_long_strided_dot_product_is_accurate():
    tenths = ambi.broadcast_to(ambi.asarray(0.1), (3_000_000,))
    assert_allclose(ambi.dot(tenths, tenths).item(), 30_000, rtol=2e-7)


def test_an_epilogue_follows_a_stack_of_dot_products():
    a = ambi.asarray(whole_numbers(200, 1, 3))
    function = ambi.to_static(lambda a: a @ a.swapaxes(1, 2) * 2 + a[..., :1])
    assert_array_equal(
        function(a).numpy(), (2 * (a * a).sum(-1, keepdims=True) + a[..., :1]).numpy()
    )


def test_dot_and_inner_take_operands_of_any_rank():
    for first, second in itertools.product([(), (3,), (2, 3), (4, 2, 3)], repeat=2):
        a, b = whole_numbers(*first), whole_numbers(*second)
        assert_as_numpy("inner", a, b)
        assert_as_numpy("dot", a, b.swapaxes(-1, -2) if b.ndim > 1 else b)
        assert_as_numpy("kron", a, b)
    assert ambi.asarray([1, 2]).dot([3, 4]).item() == 11


def test_the_forms_of_tensordots_axes():
    a, b = whole_numbers(2, 3, 3), whole_numbers(3, 3, 2)
    for axes in [0, 1, 2, np.array(1), (0, 2), ([], []), [(2, 0), (1, -1)], np.array([[1], [0]])]:
        assert_as_numpy("tensordot", a, b, axes)


def test_options_of_the_products_of_stacks():
    a = whole_numbers(4, 3, dtype="int8") * 40
    assert_as_numpy("matmul", a, a.T, dtype="int32")
    assert_as_numpy("vecdot", a, a, axis=0, keepdims=True, dtype="float64")
    square = ambi.asarray(whole_numbers(3, 3))
    expected = square.numpy() @ square.numpy()
    assert_array_equal(ambi.matmul(square, square, square).numpy(), expected)


def test_cross_products_of_vectors_with_two_elements():
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        for first, second in itertools.product([2, 3], repeat=2):
            assert_as_numpy("cross", whole_numbers(first, 4), whole_numbers(second, 1), axis=0)


# Chains


def test_a_chain_of_matrices_is_multiplied_in_the_cheapest_order():
    side = 2**20  # Neither from the left nor from the right could the products be stored.
    tall = ambi.broadcast_to(ambi.ones(()), (side, 1))
    result = ambi.linalg.multi_dot([tall, tall.T, tall, tall.T, tall])
    assert result.shape == (side, 1) and result[-1].item() == side**2
    chain = [whole_numbers(*shape) for shape in [(3,), (3, 4), (4, 2), (2,)]]
    assert ambi.linalg.multi_dot(chain).tolist() == np.linalg.multi_dot(chain)
    for chain, message in [([(2, 2)], "needs 2"), ([(2, 2), (2,), (2,)], "not a matrix")]:
        with pytest.raises(ValueError, match=message):
            ambi.linalg.multi_dot([ambi.ones(shape) for shape in chain])
    with pytest.raises(ValueError, match=r"operands 1 and 2, of shapes \(2, 3\) and \(2,\)"):
        ambi.linalg.multi_dot([ambi.ones(2), ambi.ones((2, 3)), ambi.ones(2)])


def test_powers_of_matrices():
    x = whole_numbers(2, 3, 3, dtype="int64")
    for n in [*range(9), 2**61 + 5]:
        expected = np.linalg.matrix_power(x, n)
        assert_array_equal(ambi.linalg.matrix_power(x, n).numpy(), expected, strict=True)


# Norms


def test_every_order_of_norm():
    x = whole_numbers(3, 4, 5)
    vectors = itertools.product([None, 0, 1, 2, 0.5, 7, -1, -2, np.inf, -np.inf], [0, -1])
    matrices = itertools.product([None, "fro", 1, -1, np.inf, -np.inf], [(0, 2), (-1, 1)])
    for (order, axis), keepdims in itertools.product([*vectors, *matrices], [False, True]):
        with np.errstate(divide="ignore"):
            expected = np.linalg.norm(x, order, axis, keepdims)
        assert_allclose(ambi.linalg.norm(x, order, axis, keepdims).numpy(), expected, strict=True)


def test_norms_of_nothing_and_of_special_values():
    cases = [[], [np.inf, 1.0], [np.nan, 1.0], [0.0, 0.0], [np.inf, np.inf]]
    for values, order in itertools.product(cases, [0, 1, 2, 3, -1, np.inf]):
        with np.errstate(all="ignore"):
            expected = np.linalg.norm(np.array(values), order)
        assert_allclose(ambi.linalg.norm(np.array(values), order).item(), expected)


def test_a_norm_has_a_finite_gradient_at_zeros():
    for order in [None, 0.5, 1, 1.5, 3, -1, np.inf, -np.inf]:
        slope = ambi.grad(ambi.linalg.norm)
        assert slope(ambi.zeros(3), order).tolist() == [0, 0, 0]
        assert np.isfinite(slope(ambi.asarray([0.0, 2.0, -1.0]), order).numpy()).all()


def test_a_program_gives_a_norm_that_gradient_too():
    program = ambi.to_static(lambda x: ambi.linalg.norm(x)).program(ambi.TensorSpec([2], "float32"))
    assert ambi.grad(program)(ambi.zeros(2)).tolist() == [0, 0]


def test_a_long_norm_is_accurate():
    x = ambi.full(2**22, 0.1)
    assert_allclose(ambi.linalg.norm(x).item(), 204.8, rtol=5e-7)
    assert_allclose(ambi.linalg.norm(x.reshape(-1, 4), axis=0).numpy(), 102.4, rtol=5e-7)


def test_narrow_dtypes_overflow_only_if_the_norm_does():
    for dtype, size in [("float16", 2.0**13), ("float16", 2.0**-20), ("bfloat16", 2.0**100)]:
        x = ambi.asarray([3 * size, -4 * size], dtype=dtype)
        assert ambi.linalg.norm(x).item() == 5 * size
        assert ambi.linalg.norm(x, 100).item() == 4 * size
    assert ambi.linalg.norm(np.array([-128], "int8"), 1).item() == 128
    assert ambi.linalg.norm(np.full(16, -(2**63))).item() == 2.0**65


# Sliding products and polynomials


@pytest.mark.parametrize("name", ["convolve", "correlate"])
def test_every_mode_for_every_pair_of_lengths(name):
    lengths = [1, 2, 3, 4, 40, 131]
    for n, m, mode in itertools.product(lengths, lengths, ["full", "same", "valid"]):
        for dtype in ["float32", "int64"]:
            a, v = whole_numbers(2 * n, dtype=dtype)[::-2], whole_numbers(m, dtype=dtype)
            assert_as_numpy(name, a, v, mode)


def test_one_program_slides_either_vector_along_the_other():
    def slides(a, v):
        return [
            f(a, v, mode) for f in (ambi.convolve, ambi.correlate) for mode in ("same", "valid")
        ]

    function = ambi.to_static(slides, input_spec=[ambi.TensorSpec([None], "float64")] * 2)
    for n, m in [(6, 4), (4, 6), (4, 4), (1, 5)]:
        a, v = whole_numbers(n), whole_numbers(m + 1)[1:]
        assert [y.tolist() for y in function(a, v)] == [y.tolist() for y in slides(a, v)]
    assert function.capture_count == 1


def test_an_infinity_meets_no_padding():
    assert ambi.convolve([1.0, 2.0, 3.0], [np.inf, 1.0]).tolist() == [np.inf, np.inf, np.inf, 3]


def test_polynomials_at_their_edges():
    p = np.array([0.0, 0, 2, -1])
    for q in [p, p[:2], p[:0], p[2:]]:
        assert_as_numpy("polymul", p, q)
        assert_as_numpy("polyval", q, p)
    for order in range(6):
        assert_as_numpy("polyder", p, order)
        assert_allclose(ambi.polyint(p, order, 3).numpy(), np.polyint(p, order, 3), rtol=1e-15)
    assert ambi.polyder(p, 2**60).shape == (0,)
    assert_as_numpy("polyval", whole_numbers(3, 2, 1), p)


def test_a_long_polynomial_stays_a_loop():
    p, x = whole_numbers(500), np.array([-1.0, 1.0])
    function = ambi.to_static(lambda p, x: ambi.polyval(p, x))
    assert_array_equal(function(p, x).numpy(), np.polyval(p, x))
    assert len(function.program(p, x).nodes) < 20


@pytest.mark.parametrize(
    ("name", "shapes", "keywords", "error", "message"),
    [
        ("dot", [(2, 3), (4, 2, 5)], {}, ValueError, r"\(2, 3\) and \(4, 2, 5\) do not align"),
        ("inner", [(1,), (2, 2, 3)], {}, ValueError, "1 != 3"),
        ("vdot", [(2, 3), (5,)], {}, ValueError, "differ in their element counts"),
        ("vecdot", [(3,), (1,)], {}, ValueError, "3 != 1"),
        ("vecdot", [(2, 3), (4, 3)], {}, ValueError, "axis 0 of operand 1.*2 != 4"),
        ("vecdot", [(2, 3), (3,)], {"axis": 1}, IndexError, "axis 1"),
        ("matvec", [(3,), (3,)], {}, ValueError, "must hold matrices"),
        ("vecmat", [(), (3, 3)], {}, ValueError, "must hold vectors"),
        ("matmul", [(3,), (3,)], {"dtype": "int64"}, TypeError, "float32 cannot be cast to int64"),
        ("tensordot", [(2, 3), (3,)], {}, IndexError, "do not have 2 axes"),
        ("tensordot", [(3,), (3,)], {"axes": ([0], [])}, ValueError, "pairs"),
        ("tensordot", [(3,), (3,)], {"axes": (0, 0, 0)}, ValueError, "a count, or"),
        ("tensordot", [(3, 3), (3, 3)], {"axes": ([0, 0], [0, 1])}, ValueError, "repeat|twice"),
        ("tensordot", [(1,) * 9, (1,) * 9], {"axes": 0}, ValueError, "18 axes"),
        ("cross", [(4,), (3,)], {}, ValueError, "3 elements"),
        ("cross", [(), (3,)], {}, ValueError, "0-d"),
        ("cross", [(2, 3), (4, 3)], {}, ValueError, "broadcast"),
        ("matrix_power", [(2, 3)], {"n": 2}, ValueError, "square"),
        ("matrix_power", [(2, 2)], {"n": -1}, ValueError, "inverse"),
        ("norm", [(2, 2)], {"ord": 2}, ValueError, "singular values"),
        ("norm", [(2, 2)], {"ord": "nuc"}, ValueError, "singular values"),
        ("norm", [(2, 2)], {"ord": 3}, ValueError, "no meaning"),
        ("norm", [(2,)], {"ord": "fro"}, ValueError, "must be a number"),
        ("norm", [(2, 2, 2)], {"ord": 1}, ValueError, "not 3"),
        ("norm", [(0,)], {"ord": -np.inf}, ValueError, "empty"),
        ("convolve", [(0,), (2,)], {}, ValueError, "must not be empty"),
        ("correlate", [(2, 2), (2,)], {}, ValueError, "more than one axis"),
        ("convolve", [(2,), (2,)], {"mode": "wide"}, ValueError, "'same' or 'valid'"),
        ("polyval", [(), (2,)], {}, TypeError, "must have an axis"),
        ("polyder", [(2,)], {"m": -1}, ValueError, "use polyint"),
        ("polyint", [(2,)], {"m": 3, "k": [1, 2]}, ValueError, "as many constants"),
    ],
)
def test_errors_name_the_function_and_the_fault(name, shapes, keywords, error, message):
    function = getattr(ambi if hasattr(ambi, name) else ambi.linalg, name)
    with pytest.raises(error, match=f"^{name}: .*(?:{message})"):
        function(*map(ambi.ones, shapes), **keywords)
