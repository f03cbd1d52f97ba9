"""Copies, loops, gathers and reductions against NumPy, at sizes that cross their tiles, their
vectors and the shares of threads."""

import itertools

import numpy as np
import pytest

import ambi

pytestmark = pytest.mark.kernels

SIZES = ("uint8", "int16", "float32", "int64", "complex128")
rng = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def three_threads():
    before = ambi.get_num_threads()
    ambi.set_num_threads(3)
    yield
    ambi.set_num_threads(before)


def draw(shape, dtype):
    return rng.integers(0, 120, shape).astype(dtype)


def same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


@pytest.mark.parametrize("dtype", SIZES)
def test_permuted_copies_and_casts(dtype):
    for shape in [(70, 131), (1, 16), (17, 16), (9001, 3), (5, 33, 18), (41, 2, 3, 19)]:
        x = draw(shape, dtype)
        for axes in itertools.permutations(range(x.ndim)):
            expected = x.transpose(axes)
            same(ambi.asarray(expected).copy(), expected)
            same(ambi.asarray(expected).astype("complex64"), expected.astype("complex64"))
            target = ambi.zeros(shape, dtype=dtype)
            target.transpose(axes)[...] = expected.copy()
            same(target, x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_an_int64_is_rounded_once(dtype):
    # Just off the ties between two floats, where rounding twice goes the wrong way.
    ties = [(2**bits + 1) << shift for bits in (24, 53) for shift in range(63 - bits)]
    near = [sign * (tie + off) for tie in ties for off in (-1, 0, 1) for sign in (1, -1)]
    x = np.array([0, -1, 2**63 - 1, -(2**63), *near, *rng.integers(-(2**63), 2**63 - 1, 999)])
    same(ambi.asarray(x).astype(dtype), x.astype(dtype))


def test_copies_to_just_past_the_same_place_in_a_page():
    x = draw(3 * 8192, "uint8")
    for ahead in (0, 1, 63, 64):
        actual, expected = ambi.array(x), x.copy()
        for y in (actual, expected):
            y[8192 + ahead :][:5001] = y[:5001]
        same(actual, expected)


def test_casts_of_bytes():
    x = np.arange(777).astype("uint8")
    for dtype in ("bool", "int8", "uint64", "float16", *SIZES):
        same(ambi.asarray(x).astype(dtype), x.astype(dtype))
        same(ambi.asarray(x > 99).astype(dtype), (x > 99).astype(dtype))


@pytest.mark.parametrize("dtype", SIZES)
def test_strided_copies(dtype):
    x = draw((40, 205), dtype)
    keys = [np.s_[:, ::step] for step in (-2, -1, 2, 3, 4)] + [np.s_[:, :n] for n in range(1, 35)]
    for key in keys:
        same(ambi.asarray(x)[key].copy(), x[key])
        actual, expected = ambi.array(x), x.copy()
        actual[key] = expected[key] = 7
        same(actual, expected)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_loops_over_short_and_transposed_rows(dtype):
    for shape in [(30011, 3), (3, 2000, 15), (300, 2, 2), (150, 170), (20, 30, 40), (3, 4700)]:
        x, y = draw(shape, dtype), draw(shape, dtype)
        for other in [y[0], y[..., :1], y[..., :1, :], y[::-1], np.asfortranarray(y)]:
            same(ambi.asarray(x) + ambi.asarray(other), x + other)
            target = ambi.array(x.T).T
            target += ambi.asarray(other)
            same(target, x + other)


def test_long_rows_beside_constants():
    for length in (4096, 100_001):
        x, column = draw((2, length), "float32"), draw((2, 1), "int8")
        same(ambi.clip(x, column, 100), np.clip(x, column, 100))
        same(ambi.asarray(x) > 60, x > 60)


def test_transposed_operands_that_fill_several_tiles():
    x, y = draw((1100, 150), "float64"), draw((1100, 150), "int16")
    a, b = ambi.asarray(x), ambi.asarray(y)
    same(a.T - b.T, x.T - y.T)
    same(a.T - b.T.copy(), x.T - y.T)
    same(ambi.where(a.T > 60, b.T, a[:, 0]), np.where(x.T > 60, y.T, x[:, 0]))


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float64", "complex128"])
def test_scans_carry_across_tiles(dtype):
    for shape, axis in itertools.product([(5000, 1), (2500, 3), (300, 20), (20, 300)], (0, 1)):
        x = draw(shape, dtype)
        same(ambi.cumsum(x, axis=axis), np.cumsum(x, axis=axis))
        same(ambi.cumsum(x.T, axis=axis), np.cumsum(x.T, axis=axis))


@pytest.mark.parametrize("dtype", SIZES)
def test_gathers_and_scatters(dtype):
    def indices(size, *shape):
        return rng.integers(-size, size, shape)

    for shape, key in [
        ((50,), (indices(50, 20001),)),
        ((50,), (indices(50, 900, 7).astype("int8")[:, ::2],)),
        ((50, 3), (indices(50, 9001),)),
        ((50, 700), (indices(50, 200),)),
        ((4, 17000), (indices(4, 6),)),
        ((7001, 3), (slice(None), np.array([2, 0]))),
        ((5, 50), (slice(None), indices(50, 2500))),
        ((50, 4, 30), (indices(50, 70, 1), slice(None, None, -1), indices(30, 40))),
    ]:
        x = draw(shape, dtype)
        same(ambi.asarray(x)[key], x[key])
        for values in (draw(x[key].shape, dtype), draw(x[key].shape[-1], dtype)):
            actual, expected = ambi.array(x), x.copy()
            actual[key] = values
            expected[key] = values
            same(actual, expected)
    for shape, axis in itertools.product([(4001, 3), (3, 4001), (7, 30, 50)], (0, 1)):
        x, along = draw(shape, dtype), indices(shape[axis], *shape)
        same(ambi.take_along_axis(x, along, axis), np.take_along_axis(x, along, axis))
        chosen, expected = indices(shape[axis], shape[axis]), x.copy()
        np.add.at(expected, (slice(None),) * axis + (chosen,), x)
        same(ambi.index_add(x, chosen, x, axis), expected)


def test_the_first_bad_index_is_reported_and_nothing_is_written():
    x, indices = ambi.zeros(10), np.zeros(200_000, "int64")
    for bad in (10, -11, 2**63 - 1, -(2**63)):
        indices[[90_000, 199_999]] = bad, 77
        with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
            x[indices]
        with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
            x[indices] = 1
    assert not x.any()


def test_a_tensor_can_index_a_write_into_itself():
    order = rng.permutation(5000)
    x = ambi.array(order)
    x[x] = ambi.arange(5000)
    same(x, np.argsort(order))


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 1])
def test_nonzero(share):
    for shape in [(63,), (400_003,), (3001, 3), (5, 1, 7, 300)]:
        mask = rng.random(shape) < share
        for x in (mask, mask.T, np.where(mask, np.nan, -0.0)):
            same(np.stack(ambi.nonzero(x)), np.stack(x.nonzero()))


def test_one_element_decides_a_truth():
    for at in (0, 255, 256, 1023, 1024, 9000, 299_999):
        x = np.zeros(300_000, bool)
        x[at] = x[-1] = True
        assert ambi.argmax(x) == at == ambi.argmin(~x)
        x[-1] = at == 299_999
        assert ambi.any(x) and not ambi.all(~x) and ambi.any(x.astype("float32"))
        for shape, axis in itertools.product([(-1, 3), (-1, 1000)], (0, 1)):
            same(ambi.any(x.reshape(shape), axis=axis), x.reshape(shape).any(axis))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float32", "float64"])
def test_the_first_extreme_is_found_along_any_axis(dtype):
    for shape, axis in itertools.product([(700, 300), (9001, 3), (3, 9001), (900, 41)], (0, 1)):
        x = rng.integers(0, 256, shape).astype(dtype)
        if x.dtype.kind == "f":
            x[rng.random(shape) < 0.001] = np.nan
        for name in ("argmax", "argmin", "max", "min"):
            same(getattr(ambi, name)(x, axis=axis), getattr(np, name)(x, axis=axis))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "uint64", "float32"])
def test_a_lone_extreme_is_found_at_every_place(dtype):
    for length in (15, 17, 64, 65, 131, 1027):
        x = np.eye(length, dtype=dtype)
        same(ambi.argmax(x, axis=1), np.arange(length))
        same(ambi.argmin((x == 0).astype(dtype), axis=1), np.arange(length))
