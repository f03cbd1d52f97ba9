"""What every function does with its arguments: lists, arrays to write into, and errors."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ambi

TIMES = 1700000000 + np.arange(4) * 10  # which are all one number in float32
TENTHS = np.array([0.1, 0.2])


@pytest.mark.parametrize(
    "expression",
    [
        lambda xp, t: xp.isin(t, [1700000010.0]),
        lambda xp, t: xp.isin([1700000011.0, 1700000010.0], t),
        lambda xp, t: xp.setdiff1d(t, [1700000010.0]),
        lambda xp, t: xp.union1d(t, [1700000015.0]),
        lambda xp, t: xp.searchsorted(t, [1700000015.0]),
        lambda xp, t: xp.digitize(t, [1700000005.0, 1700000025.0]),
        lambda xp, t: xp.interp(t, [1700000000.0, 1700000040.0], [0, 4]),
        lambda xp, t: xp.histogram(t, [1700000000.0, 1700000015.0, 1700000040.0])[0],
        lambda xp, t: xp.histogram([1700000015.0], t)[0],
        lambda xp, t: xp.histogram2d(t, t, [1700000000.0, 1700000015.0, 1700000040.0])[0],
        lambda xp, t: t == [1700000010.0],
        lambda xp, t: xp.less([1700000015.0], t),
        lambda xp, t: xp.isclose(t, [1700000010.0], rtol=0),
        lambda xp, t: xp.array_equal(t[:1], [1700000010.0]),
    ],
)
def test_a_list_keeps_its_digits_where_it_is_compared_with_integers(expression):
    assert_array_equal(expression(ambi, ambi.asarray(TIMES)), expression(np, TIMES))


@pytest.mark.parametrize(
    "expression",
    [
        lambda xp, x: [0.1, 0.2] - x,
        lambda xp, x: x.copy().__isub__([0.1, 0.2]),
        lambda xp, x: xp.array_equal(x, [0.1, 0.2]),
        lambda xp, x: xp.subtract([0.1, 0.2], TENTHS),
        lambda xp, x: xp.where([True, False], [0.3, 0.3], x),
        lambda xp, x: xp.clip(x, [0.15, 0.15], None),
        lambda xp, x: xp.polyval([0.1], x),
        lambda xp, x: xp.convolve(x, [0.3]),
        lambda xp, x: xp.einsum("i,i->i", [0.1, 0.3], x),
        lambda xp, x: xp.choose([0, 1], [[0.3, 0.3], [0.7, 0.7], x]),
        lambda xp, x: xp.append(x, [0.3]),
        lambda xp, x: xp.asarray([[0.3, 0.7], x]),
    ],
)
def test_a_list_keeps_its_digits_beside_float64(expression):
    assert_array_equal(expression(ambi, ambi.asarray(TENTHS)), expression(np, TENTHS))


def test_a_list_is_otherwise_float32():
    x, t = ambi.asarray([0.1, 0.2]), ambi.arange(2)
    assert (t + [0.5]).dtype == ambi.interp(t, [0.0, 1.0], [0, 3]).dtype == "float32"  # noqa: RUF005
    assert ambi.array_equal(x, [0.1, 0.2])
    assert ambi.searchsorted(x, [0.1], "right", sorter=t).tolist() == [1]


@pytest.mark.parametrize(
    "write",
    [
        lambda xp, a: xp.square(np.arange(4.0), out=a),
        lambda xp, a: xp.add(a[:-1], 1, out=a[1:]),
        lambda xp, a: xp.negative(a[::-1], out=a, where=a > 1),
        lambda xp, a: xp.modf(a / 2, out=(None, a)),
        lambda xp, a: xp.sum(np.eye(2), 0, out=a[::2]),
        lambda xp, a: xp.concatenate([TENTHS, TENTHS], out=a),
        lambda xp, a: xp.copyto(a[1:], a[:-1]),
        lambda xp, a: xp.put(a, [0], [0.1]),
    ],
)
def test_an_array_can_be_written_into(write):
    actual, expected = np.arange(4.0) ** 2, np.arange(4.0) ** 2
    write(ambi, actual)
    write(np, expected)
    assert_array_equal(actual, expected)


def test_an_array_that_cannot_be_written_is_refused():
    with pytest.raises(TypeError, match=r"exp: .*byte order"):
        ambi.exp(TENTHS, out=np.zeros(2, ">f8"))
    with pytest.raises(ValueError, match=r"exp: .*read-only"):
        ambi.exp(TENTHS, out=np.broadcast_to(np.zeros(2), 2))
    array = np.zeros(2)
    with pytest.raises(ambi.ConversionError, match="cannot write into this NumPy array"):
        ambi.to_static(lambda x: ambi.exp(x, out=array))(ambi.ones(2))
    assert not array.any()


def test_a_static_function_writes_into_an_array_that_is_its_argument():
    static = ambi.to_static(lambda x, out: ambi.negative(x, out=out))
    for value in (1.0, 2.0):
        static(ambi.full(2, value), array := np.zeros(2))
        assert array.tolist() == [-value, -value]


@pytest.mark.parametrize(
    "name, arguments",
    [
        ("isclose", (TIMES, TENTHS)),
        ("append", (TIMES, np.eye(2), 0)),
        ("argsort", (TIMES, 3)),
        ("tile", (TIMES, 2**62)),
        ("pad", (TIMES, 2**62)),
        ("full", (2, 300, "uint8")),
        ("add", (TIMES, TENTHS)),
    ],
)
def test_an_error_begins_with_the_function_that_was_called(name, arguments):
    with pytest.raises((ValueError, OverflowError, MemoryError), match=f"^{name}: (?!{name}:)"):
        getattr(ambi, name)(*arguments)
