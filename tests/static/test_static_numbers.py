"""Python numbers and NumPy arrays whose values are known only when a program runs."""

import decimal
import math
import operator
import re

import numpy as np
import pytest

import ambi

nan, inf = math.nan, math.inf


def same(actual, expected):
    """Whether two results are alike in types and values, down to the sign of zero."""
    if type(actual) is not type(expected):
        return False
    if isinstance(expected, (list, tuple)):
        return len(actual) == len(expected) and all(map(same, actual, expected))
    if isinstance(expected, (ambi.Tensor, np.ndarray, np.generic)):
        return actual.dtype == expected.dtype and same(actual.tolist(), expected.tolist())
    if isinstance(expected, float) and math.isfinite(expected) and expected:
        return math.isclose(actual, expected, rel_tol=1e-14)
    return repr(actual) == repr(expected)


def tensors(values):
    return [ambi.asarray(np.array(value)) for value in values]


def check(function, *cases):
    """One capture gives the eager result, or raises the eager error, for every case."""
    static = ambi.to_static(function)
    for case in cases:
        try:
            expected = function(*tensors(case))
        except (ArithmeticError, IndexError, ValueError) as error:
            with pytest.raises(type(error)):
                static(*tensors(case))
        else:
            actual = static(*tensors(case))
            assert same(actual, expected), (case, actual, expected)
    assert static.capture_count == 1


def operators(x, y):
    a, b = x.item(), y.item()
    arithmetic = a + b, a - b, a * b, a / b, a // b, a % b, divmod(a, b), -a, +a, abs(a)
    return arithmetic, (a < b, a <= b, a == b, a != b), (2 - a, a**2, 7 // b, a + 0.5)


def test_operators_on_ints():
    check(operators, (7, 2), (-7, 2), (7, -2), (0, -3), (2**31, 2**30), (1, 0))


def test_operators_on_floats():
    check(operators, (7.5, 2.0), (-7.5, 2.0), (-0.0, -3.0), (nan, 1.0), (1.0, inf), (1.0, 0.0))


def test_bools_count_as_ints():
    def f(x, y):
        a, b = bool(x), y.item()
        return a + b, a & b, a | b, a ^ b, -a, a * 2.5, a << 3, int(a), float(b), not a

    check(f, (2.0, True), (0.0, True), (nan, False))


def test_shifts_and_powers():
    def f(x, y):
        a, b = int(x), int(y)
        return a << b, a >> b, a**b, ~a, a & b, b**-1

    check(f, (5, 3), (-5, 1), (0, 70), (-1, 63), (3, -1), (3, 0))


def test_conversions_round_and_raise_as_python_does():
    def f(x):
        a = float(x)
        return int(x), int(a), round(a), math.floor(a), math.ceil(x), math.trunc(a)

    check(f, (2.5,), (-3.5,), (-0.2,), (1e18,), (nan,), (inf,))


def test_rounding_to_digits_goes_by_the_exact_value():
    static = ambi.to_static(lambda x: round(x.item(), 2))
    for value in [*(np.arange(-300, 300) / 200).tolist(), 2.675, 1e300, -0.001, inf, nan]:
        assert repr(static(np.asarray(value))) == repr(round(value, 2))


@pytest.mark.parametrize("name", ["sqrt", "log", "exp", "atanh", "sin", "isnan"])
def test_math_functions_keep_their_errors(name):
    function = getattr(math, name)
    check(lambda x: function(x), *((x,) for x in (0.5, 0.0, -1.0, 1.0, 1000.0, inf, nan)))


def test_math_functions_of_two_numbers():
    def f(x, y):
        return math.pow(x, y), math.log(abs(x.item()) + 2, 3), math.isclose(x, y, rel_tol=0.5)

    check(f, (2.0, 3.0), (2.0, 9.0), (0.0, -1.0), (-2.0, 0.5), (10.0, 400.0), (inf, inf))


def test_float_powers_raise_as_python_does():
    check(lambda x, y: x.item() ** y.item(), (2.0, 0.5), (-2.0, 3.0), (0.0, -1.0), (10.0, 400.0))


@pytest.mark.parametrize(
    ("function", "fine", "beyond"),
    [
        (lambda x: x.item() + 2**62, 2**62 - 1, 2**62),
        (lambda x: x.item() * x.item(), 2**31, 2**32),
        (lambda x: -x.item(), 1 - 2**63, -(2**63)),
        (lambda x: 3 ** x.item(), 39, 40),
        (lambda x: 2 ** x.item(), 0, -1),
        (lambda x: 1 << x.item(), 62, 63),
        (lambda x: int(x), 9e18, 1e19),
        (lambda x: x.item(), np.uint64(2**63 - 1), np.uint64(2**63)),
        (lambda x: x.item() ** 0.5, 4.0, -4.0),
    ],
)
def test_a_result_of_another_type_is_refused_when_it_arises(function, fine, beyond):
    static = ambi.to_static(function)
    assert same(static(np.asarray(fine)), function(np.asarray(fine)))
    with pytest.raises(ambi.ConversionError, match=r"test_static_numbers\.py"):
        static(np.asarray(beyond))


def test_an_unused_division_still_raises():
    def f(x):
        1 // x.item()
        return x

    check(f, (1,), (0,))


def test_a_number_is_weak_beside_a_tensor():
    def f(small, x):
        n = x.item()
        return small + n, small < n * 1000, small.astype("float16") * (n / 2), ambi.sum(n), small**n

    small = np.array([1, 2], np.int8)
    check(f, (small, 3), (small, 300), (small, -1))


def test_a_number_keeps_its_value_and_takes_no_gradient():
    @ambi.to_static
    def f(x):
        y = x * 2
        before = count = y.item()
        count += 1
        y += 1
        return y * before, before, count

    x = ambi.asarray(3.0, "float64")
    x.requires_grad = True
    product, before, count = f(x)
    product.backward()
    assert (product.item(), before, count, x.grad.item()) == (42, 6, 7, 12)


def test_a_number_has_the_type_that_it_has_eagerly():
    def f(x):
        numbers = x.item(), int(x), bool(x), x.numpy()[()], x.numpy(), x[x > 0].tolist()
        kinds = bool, int, float, np.generic, np.ndarray, ambi.Tensor
        return [(type(n).__name__, [isinstance(n, kind) for kind in kinds]) for n in numbers]

    check(f, (1.5,))


def test_an_int_index_gives_a_view_and_counts_from_the_end():
    def f(x, i):
        y = x * 1
        y[int(i)][0] = -1
        return y, x[:, i.item() % 2]

    x = np.arange(6).reshape(3, 2)
    check(f, (x, 0), (x, 2), (x, -1), (x, -3), (x, 3), (x, -4))


def test_numbers_serve_as_slice_bounds_and_sizes():
    def f(x, i):
        n = i.item()
        return x[:n], x[n:], x[n::-1], x[:i] + x[:n], ambi.ones((abs(n), 1)), ambi.arange(n)

    check(f, *((np.arange(4), n) for n in (0, 1, 3, 9, -1, -9)))
    check(lambda i: ambi.zeros(int(i)), (2,), (0,), (-1,))


def test_numbers_bound_ranges():
    def f(x):
        return ambi.linspace(-x, x.item(), 3), ambi.arange(0, 1, x), ambi.arange(float(x))

    check(f, (0.25,), (2.5,), (-1.0,), (0.0,))


def test_tolist_gives_numbers():
    def f(x):
        (a, b), (c, d) = rows = x.tolist()
        return rows, a * d - b * c, ambi.asarray([a, d])

    check(f, ([[1, 2], [3, 4]],), ([[0, 5], [-1, 2]],))


def test_tolist_of_a_length_that_depends_on_data():
    def f(x):
        found = x[x[:, 0] > 0].tolist()
        return found, len(found), max(x[x > 0].tolist(), default=-1)

    check(f, ([[1, 2], [3, 4]],), ([[0, 5], [1, 2]],), ([[0, 0], [-1, 0]],))


def test_min_and_max_treat_nan_and_ties_as_python_does():
    def f(x, y):
        a, b = x.item(), y.item()
        return min(a, b), max(a, b), max([b, a, 1.0]), min(a, b, key=abs), min(x, y), max(x, y)

    check(f, (1.0, 2.0), (-3.0, 2.0), (nan, 1.0), (1.0, nan), (0.0, -0.0))


@pytest.mark.parametrize("length", [3, 40])
def test_builtins_go_through_the_rows_of_a_tensor(length):
    def f(x):
        return min(x), max(x), sum(x > 0), sum(x.astype("int8")), any(x), all(x), any(x > 50)

    ramp = np.arange(length, dtype=np.float64)
    check(f, (ramp,), (-ramp - 1,), (np.where(ramp == 1, nan, ramp),), (np.where(ramp, ramp, nan),))


def test_the_larger_tensor_alone_gets_the_gradient():
    static = ambi.to_static(lambda a, b: max(a * 2, b * 3))
    for values, expected in [((3.0, 1.0), [2, 0]), ((1.0, 3.0), [0, 3]), ((3.0, 2.0), [2, 0])]:
        x = ambi.asarray(values)
        x.requires_grad = True
        static(x[0], x[1]).backward()
        assert x.grad.tolist() == expected


def test_any_and_all_stop_at_the_first_answer():
    def f(x):
        return any(6 // n > 2 for n in x.tolist()), all(n != 0 and 6 // n for n in x.tolist())

    check(f, ([1, 0],), ([3, 2],), ([3, 7],), ([3, 0],))


def test_numpy_can_be_indexed_and_compared():
    def f(x, i):
        array = x.numpy()
        first = array[0]
        x[0] = 9
        return first, first > 1, array[0], array[int(i) :] == 2, array[array.argmin()], x * first

    check(f, (np.array([1, 2, 3], np.float32), 1), (np.array([3, 0, 2], np.float32), 0))


def test_arithmetic_on_numpy_values_has_numpys_types():
    def f(x):
        array, n = x.numpy(), x[0].item()
        halves = np.array([0.5, 1.5], np.float32)
        return array / 2, array * halves, halves * n, array.mean(), np.sqrt(n), n + np.int8(1)

    check(f, (np.array([4, 7], np.int32),))
    check(lambda x: (np.clip(x.item(), 0, 3), np.float32(x.item())), (0.1,), (7.0,), (nan,))


def test_numpy_of_an_argument_shares_its_memory():
    x = ambi.zeros(2)
    ambi.to_static(lambda x: x.numpy())(x)[0] = 5
    assert x.tolist() == [5, 0]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: {0: "a", 1: "b"}[int(x[0])],
        lambda x: sorted(x.tolist()),
        lambda x: decimal.Decimal(x[0].item()),
        lambda x: "ab" * int(x[0]),
        lambda x: int(x[0]).bit_length(),
        lambda x: math.gamma(x[0].item()),
        lambda x: int(x[0]) + 2**70,
        lambda x: x[0].item() * 1j,
        lambda x: x.astype("complex64")[0].item(),
        lambda x: np.median(x.tolist()),
        lambda x: np.median(x.numpy()),
        lambda x: x.numpy().tobytes(),
        lambda x: operator.setitem(x.numpy(), 0, 1),
    ],
)
def test_what_needs_the_value_is_refused_with_its_line(function):
    place = re.escape(f'test_static_numbers.py", line {function.__code__.co_firstlineno}')
    with pytest.raises(ambi.ConversionError, match=place):
        ambi.to_static(function)(ambi.asarray([1.0, 0.0]))


def test_replaced_builtins_are_themselves_on_plain_values():
    def f():
        numbers = int("11", 2), float("1.5"), bool([]), int(), len("ab"), math.log(8, 2)  # noqa: UP018
        folds = min([], default=3), max("ab", "b", key=len), sum([(1,)], ()), any(()), all("a")
        return numbers, folds, type("A", (), {}).__name__, math.floor(-0.5)

    check(f, ())
    for wrong in (lambda: min(1), lambda: len(3), lambda: math.sqrt("4"), lambda: max(1, "a")):
        with pytest.raises(TypeError):
            ambi.to_static(wrong)()


def test_an_int_to_the_negative_power_of_a_turn_is_a_float():
    def f(x, n):
        for i in range(40):
            x = x + 2**-i
        for i in range(n):
            x = x + 3 ** (-i - 1)
        return x

    check(f, (0.5, 0), (1.5, 5))
    check(lambda x, y: (x.item() ** -y.item(), 2 ** -y.item()), (3, 2), (3, 0), (2, -2), (0, 1))


def test_min_and_max_give_the_winner_in_its_own_type():
    def f(x, y):
        return max(x.item(), 2.5), min(x.item(), y.item(), True), max(0, y), max(x.numpy()[()], 2.5)

    check(f, (3, -1.0), (0, 4.0), (2, 2.0))


@pytest.mark.parametrize("wrap", [False, True])
def test_a_search_cannot_leave_an_iterator_half_used(wrap):
    def f(x):
        items = iter([x[0], x[1], x[2]])
        return any(map(abs, items)) if wrap else all(items), list(items)

    with pytest.raises(ambi.ConversionError, match="how far its iterator advances"):
        ambi.to_static(f)(ambi.ones(3))
    check(lambda x: any(map(abs, [x[0], x[1]])), ([0, 1],), ([0, 0],))


def test_numpy_reduces_lists_of_lazy_numbers():
    def f(x):
        losses = [value.item() for value in x if value > 0]
        pair = [x[0].item(), int(x[1])]
        return np.mean(losses), np.max(losses), np.array(losses), np.sum(pair), np.argmin(pair)

    check(f, ([0.1, -2.0, 0.7],), ([3.0, 2.5, 1.0],))


def test_the_line_of_a_late_error_is_a_note_unless_it_is_a_refusal():
    def f(x, i):
        return x[i.item()], x[i.item() - 3 :][:1].squeeze()

    def g(x, i):
        return x[i.item() : i.item() + 1][: i.item()].squeeze()

    with pytest.raises(IndexError) as caught:
        ambi.to_static(f)(ambi.ones(3), ambi.asarray(7))
    assert str(caught.value) == "index 7 is out of bounds for size 3"
    assert "return x[i.item()]" in caught.value.__notes__[0]
    with pytest.raises(ambi.ConversionError) as caught:
        ambi.to_static(g)(ambi.ones(3), ambi.asarray(1))
    assert "+ 1][: i.item()].squeeze()" in str(caught.value)
