"""Subscripts against NumPy's, and what gather and scatter promise beyond them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from numpy.testing import assert_array_equal

import ambi
import ambi.nn.functional as F

seeded = settings(max_examples=250, derandomize=True, database=None, deadline=None)
bounds = st.none() | st.integers(-6, 6) | st.sampled_from([-(2**70), 2**70])
slices = st.builds(slice, bounds, bounds, bounds.filter(lambda step: step != 0))
index_shapes = st.sampled_from([(), (1,), (3,), (3,), (2, 1), (2, 3)])


@st.composite
def subscripts(draw):
    """An array and a key, which mixes every kind of item and may be invalid."""
    shape = draw(
        npst.array_shapes(
            min_dims=0, max_dims=4, min_side=draw(st.sampled_from([2, 0])), max_side=4
        )
    )
    key, axis = [], 0
    kinds = st.sampled_from(["array", "slice", "integer", "mask", "new", "ellipsis"])
    for kind in draw(st.lists(kinds, max_size=5)):
        size = shape[axis] if axis < len(shape) else 0
        position = st.integers(-size, max(size - 1, 0))
        if kind == "new":
            key.append(None)
        elif kind == "ellipsis":
            key.append(...)
        elif kind == "mask":
            covered = shape[axis : axis + draw(st.integers(0, 2))]
            if 0 in covered and any(item is ... for item in key):
                continue  # it may land on another axis, where NumPy lets an empty mask pass
            key.append(draw(npst.arrays(bool, covered)))
            axis += len(covered)
        elif axis < len(shape):
            array = npst.arrays(np.int32, index_shapes, elements=position)
            key.append(
                draw(
                    slices
                    if kind == "slice" or not size
                    else {"array": array, "integer": position}[kind]
                )
            )
            axis += 1
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape), tuple(key)


def numpy_reads(array, key):
    """What NumPy reads, or None if it refuses the key."""
    try:
        return np.asarray(array[key])
    except IndexError:
        return None


@seeded
@given(subscripts())
def test_reading_matches_numpy(case):
    array, key = case
    x, expected = ambi.array(array), numpy_reads(array, key)
    if expected is None:
        with pytest.raises(IndexError):
            x[key]
        return
    x.requires_grad = True
    result = x[key]
    assert result is not x
    assert_array_equal(result.numpy(), expected, strict=True)
    is_basic = not any(isinstance(item, np.ndarray) for item in key)
    assert np.shares_memory(result.numpy(), x.numpy()) == (is_basic and expected.size > 0)
    result.backward()
    reads = np.bincount(expected.astype(int).ravel(), minlength=array.size)
    assert_array_equal(x.grad.numpy(), reads.reshape(array.shape))


@seeded
@given(subscripts(), st.integers(0, 2))
def test_writing_matches_numpy(case, broadcast_axes):
    array, key = case
    x, selected = ambi.array(array), numpy_reads(array, key)
    if selected is None:
        with pytest.raises(IndexError):
            x[key] = 0
        return
    shape = selected.shape[broadcast_axes:]
    numbers = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    value = ambi.array(np.asarray(-1 - numbers))
    value.requires_grad = True
    x[key] = value
    array[key] = -1 - numbers
    assert_array_equal(x.numpy(), array)
    x.backward()
    survivors = np.bincount(-1 - array[array < 0].astype(int), minlength=numbers.size)
    assert_array_equal(value.grad.numpy(), survivors.reshape(shape))


@pytest.mark.parametrize(
    "key",
    [
        [],
        [2, 0],
        [[1], [1]],
        True,
        np.int8(-1),
        np.True_,
        (0, (1, 2)),
        range(2),
        [True, False, True],
    ],
)
def test_keys_of_other_types(key):
    array = np.arange(12).reshape(3, 4)
    assert_array_equal(ambi.array(array)[key].numpy(), array[key], strict=True)


@pytest.mark.parametrize(
    "key, error, message",
    [
        ((0, 4), IndexError, "index 4 is out of bounds for axis 1 with size 4"),
        ((0, [1, -5]), IndexError, "index -5 is out of bounds for axis 1 with size 4"),
        (np.array([2**64 - 1], np.uint64), IndexError, "index 18446744073709551615 is out"),
        (2**80, IndexError, "out of bounds"),
        ((0, 0, 0), IndexError, "too many indices"),
        ((..., ...), IndexError, "one ellipsis"),
        (([0, 1], [0, 1, 2]), IndexError, r"\(2,\) and \(3,\)"),
        ([True, False], IndexError, "mask of shape"),
        (1.5, IndexError, "integers"),
        ("rows", IndexError, "str is not an integer"),
        (slice(0.5, None), TypeError, "float"),
        (slice(None, None, 0), ValueError, "zero"),
        ((None,) * 15, ValueError, "16"),
    ],
)
def test_bad_keys(key, error, message):
    x = ambi.zeros((3, 4))
    with pytest.raises(error, match=message):
        x[key]
    with pytest.raises(error, match=message):
        x[key] = 1
    assert not x.any()


@pytest.mark.parametrize("wrap", [lambda f: f, ambi.to_static], ids=["eager", "static"])
@pytest.mark.parametrize(
    "name, call",
    [
        ("index", lambda x, i: x[i]),
        ("take", lambda x, i: ambi.take(x, i, axis=0)),
        ("take_along_axis", lambda x, i: ambi.take_along_axis(x, i[None], axis=0)),
        ("one_hot", lambda x, i: F.one_hot(i, 3)),
        ("embedding", lambda x, i: F.embedding(i, x)),
    ],
)
def test_a_bad_index_names_the_function_that_was_called(wrap, name, call):
    with pytest.raises(IndexError, match=f"^{name}: index 5 is out of bounds"):
        wrap(call)(ambi.zeros((3, 4)), ambi.array([5]))


def test_a_value_must_broadcast_to_the_selection():
    x = ambi.zeros((3, 4))
    for key in ([0, 1], ambi.asarray([True, False, True]), slice(2)):
        for shape in [(3, 4), (3,), (2, 2, 4)]:
            with pytest.raises(ValueError, match="shape"):
                x[key] = ambi.ones(shape)


def test_a_write_reads_its_values_and_indices_first():
    x = ambi.asarray([1, 2, 3, 0])
    x[x] = x[::-1]
    assert x.tolist() == [1, 0, 3, 2]


def test_a_read_only_view_refuses_a_write_through_indices():
    with pytest.raises(ValueError, match="read-only"):
        ambi.broadcast_to(ambi.zeros(3), (2, 3))[[0]] = 1


def test_symbolic_sizes_may_bound_a_slice():
    def parts(x):
        n = x.shape[0]
        return (
            x[1:],
            x[:-2],
            x[::-2],
            x[n - 4 :],
            x[: n // 2],
            x[n - 5 : 0 : -1],
            x[n - 1],
            x[[0, -1]],
            x[-9:3],
        )

    static = ambi.to_static(parts, input_spec=[ambi.TensorSpec((None,), "int64")])
    for size in (2, 3, 7):
        assert [t.tolist() for t in static(ambi.arange(size))] == [
            a.tolist() for a in parts(np.arange(size))
        ]


def test_a_symbolic_leading_axis_of_a_value_may_be_one():
    def write(x):
        x[1] = x[:1]

    x = ambi.arange(4).reshape(2, 2)
    ambi.to_static(write, input_spec=[ambi.TensorSpec((None, None), "int64")])(x)
    assert x.tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize("shape", [(0,), (2, 0), (0, 3), (0, 0, 4)])
def test_an_empty_axis_of_a_mask_matches_any(shape):
    array, mask = np.ones((2, 3, 4)), np.zeros(shape, bool)
    x = ambi.array(array)
    assert x[mask].shape == array[mask].shape
    x[mask] = 0
    x[mask] = array[mask]
    assert_array_equal(x, array)


def test_a_diagonal_may_lie_any_distance_outside():
    x = ambi.ones((2, 2))
    for k in (2**63 - 1, -(2**70)):
        assert ambi.eye(2, k=k).sum() == x.trace(k) == 0
        assert (ambi.tril(x, k).sum(), len(ambi.triu_indices(2, k)[0])) == (
            4 * (k > 0),
            4 * (k < 0),
        )


def test_a_program_writes_through_a_mask():
    def clip(x):
        x[x < 0] = 0

    x = ambi.asarray([-1.0, 2.0])
    ambi.to_static(clip)(x)
    assert x.tolist() == [0, 2]


def test_nonzero_gives_coordinates_in_c_order():
    array = (np.random.default_rng(0).random((3, 70, 50)) < 0.1).transpose(2, 0, 1) * 0.5
    for ours, theirs in zip(ambi.nonzero(array), np.nonzero(array), strict=True):
        assert_array_equal(ours.numpy(), theirs, strict=True)


@pytest.mark.parametrize("shape, axis", [((50, 300), 0), ((300, 50), 1), ((50,), 0)])
def test_large_scatters_add_in_order(shape, axis):
    rng = np.random.default_rng(0)
    index = rng.integers(0, 50, 2000)
    expected = np.zeros(shape, np.float32)
    values = rng.standard_normal(expected.take(index, axis).shape, np.float32)
    np.add.at(expected, (slice(None),) * axis + (index,), values)
    assert_array_equal(ambi.index_add(ambi.zeros(shape), index, values, axis).numpy(), expected)
    assert_array_equal(ambi.take(expected, index, axis).numpy(), expected.take(index, axis))


def test_the_padding_row_gets_no_gradient_and_halves_add_up_in_float32():
    weight = ambi.ones((3, 1), dtype="float16")
    weight.requires_grad = True
    F.embedding([0] * 4096 + [2, 1], weight, padding_idx=-1).backward()
    assert weight.grad.tolist() == [[4096], [1], [0]]


@pytest.mark.parametrize("index", [-1, 3])
def test_classes_and_embeddings_do_not_wrap(index):
    with pytest.raises(IndexError, match=f"index {index} .* size 3"):
        ambi.one_hot([0, index], 3)
    with pytest.raises(IndexError, match=f"index {index} .* size 3"):
        F.embedding([0, index], ambi.ones((3, 2)))


def test_nothing_can_be_taken_from_an_empty_axis():
    with pytest.raises(IndexError, match="size 0"):
        ambi.zeros((0, 2))[[0]] = 1
