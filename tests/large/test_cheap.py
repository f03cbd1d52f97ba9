"""Sizes past 2^32 at little cost: stride-0 views, and zeros that stay untouched."""

import numpy as np
import pytest
from harness import GIB, at_marks, leaf, marked, marks, past

import ambi
from ambi import _native

N = past(32)
roomy = pytest.mark.skipif(
    _native.available_memory() < 9 * GIB, reason="maps 8 GiB, though it touches little of that"
)


def ones(shape, dtype):
    return ambi.broadcast_to(ambi.ones((), dtype), shape)


def test_sizes_and_views_are_exact():
    x = ones((N, 3), "float64")
    assert (len(x), x.size, x.nbytes) == (N, 3 * N, 24 * N)
    assert x[5::2, ::-1].T.shape == (3, (N - 4) // 2)
    assert [len(part) for part in ambi.split(x, [2**32 + 1])] == [2**32 + 1, N - 2**32 - 1]
    assert x.numpy().shape == (N, 3) and "..." in str(x)
    with pytest.raises(IndexError, match=f"index {N} .* size {N}"):
        x[N]


def test_counts_are_not_held_in_a_narrow_type():
    assert ones(N + 1, "int8").sum() == ambi.count_nonzero(ones(N + 1, "bool")) == N + 1
    assert ones(N + 1, "float32").sum(dtype="float64") == N + 1
    assert ones(N, "float16").mean() == ones(N, "bfloat16").mean() == 1


def test_a_program_reads_a_broadcast_input_where_it_is():
    spec = [ambi.TensorSpec(("n",), "int8")]
    program = ambi.to_static(lambda x: (x.sum(), x.shape[0] + x[-1].item()), input_spec=spec)
    _native.buffer_peak()
    total, size = program(ones(N, "int8"))
    assert (total.item(), size) == (N, N + 1) and _native.buffer_peak() < 2**20


def test_a_write_snapshots_a_saved_broadcast_in_its_own_size():
    base, weight = ambi.ones(1), leaf(ambi.ones(1))
    wide = ambi.broadcast_to(base, (2**18,))
    total = (wide * weight).sum()
    _native.buffer_peak()
    base[0] = 5
    assert _native.buffer_peak() == 0
    total.backward()
    assert weight.grad == 2**18


@roomy
def test_indices_reach_the_far_end():
    x = marked(N, "int8")
    assert x[ambi.asarray(marks(N))].tolist() == at_marks(x.reshape(-1, 2).T.T.reshape(-1))
    assert at_marks(x[::-1][::-1]) == [1, 2, 3, 4, 5, 6]
    x[ambi.asarray([2**32, -1])] += 10
    assert x.numpy()[[0, 2**32, -1]].tolist() == [1, 15, 16]


@roomy
def test_a_position_past_31_bits():
    assert marked(past(31), "int8").argmax() == past(31) - 1


@roomy
def test_the_gradient_of_a_gather_touches_only_its_places():
    x = marked(past(31), "float16")
    _native.buffer_peak()
    x[ambi.asarray([-1, 2**31, len(x) - 1])].sum().backward()
    assert at_marks(x.grad) == [0, 0, 0, 0, 1, 2] and _native.buffer_peak() < 1.1 * x.nbytes


def test_a_few_draws_from_a_vast_population():
    drawn = ambi.random.choice(2**40, 100, replace=False).tolist()
    assert len(set(drawn)) == 100 and 2**39 < max(drawn) < 2**40


@pytest.mark.parametrize(
    ("shape", "index"),
    [
        ((5000,), ([7, -4993, 3, 7],)),
        ((3, 5000, 2), (slice(None), [[7, -1], [4999, 7]])),
        ((70, 2, 70), ([[1], [-69]], slice(None), [5, 6, 5])),
    ],
)
def test_few_places_in_a_long_axis_add_and_overwrite_as_many_do(shape, index):
    x = leaf(ambi.zeros(shape, "float16"))
    picks = x[index]
    head = np.random.default_rng(0).uniform(0, 1, picks.shape).astype("float16")
    picks.backward(ambi.asarray(head))
    expected = np.zeros(shape, "float32")
    np.add.at(expected, index, head)
    np.testing.assert_array_equal(x.grad.numpy(), expected.astype("float16"))

    numbers = np.arange(1, head.size + 1, dtype="float32").reshape(head.shape)
    values, y = leaf(ambi.asarray(numbers)), ambi.zeros(shape)
    y[index] = values
    y.sum().backward()
    np.testing.assert_array_equal(values.grad.numpy(), np.isin(numbers, y.detach().numpy()))


def test_few_places_along_an_axis_keep_their_rows_apart():
    x = leaf(ambi.zeros((2, 5000), "float16"))
    ambi.take_along_axis(x, ambi.asarray([[9, 9, 4], [9, -1, 4999]]), 1).sum().backward()
    assert x.grad[:, [4, 9, -1]].tolist() == [[1, 2, 0], [0, 1, 2]] and x.grad.sum() == 6


VAST = 2**45
REFUSED = {
    "zeros": lambda: ambi.zeros(VAST),
    "ones": lambda: ambi.ones(VAST),
    "arange": lambda: ambi.arange(VAST),
    "linspace": lambda: ambi.linspace(0, 1, VAST),
    "eye": lambda: ambi.eye(2**28),
    "tri": lambda: ambi.tri(2**28),
    "copy": lambda: ones(VAST, "int8").copy(),
    "add": lambda: ones((2**23, 1), "int8") + ones(2**23, "int8"),
    "matmul": lambda: ones((2**23, 2), "float32") @ ones((2, 2**23), "float32"),
    "cumsum": lambda: ones(VAST, "int8").cumsum(),
    "sort": lambda: ambi.sort(ones(VAST, "int8")),
    "nonzero": lambda: ambi.nonzero(ones(VAST, "bool")),
    "repeat": lambda: ambi.repeat(ambi.ones(2), VAST),
    "tile": lambda: ambi.tile(ambi.ones(2), VAST),
    "pad": lambda: ambi.pad(ambi.ones(2), VAST),
    "tolist": lambda: ones(VAST, "int8").tolist(),
    "random": lambda: ambi.random.normal(size=VAST),
    "program": lambda: ambi.to_static(lambda x: x.copy())(ones(VAST, "int8")),
}
OVERFLOWING = {
    "elements": lambda: ambi.zeros((2**40, 2**40)),
    "bytes": lambda: ambi.empty(2**61, "complex128"),
    "bytes of a view": lambda: ones(2**61, "complex128"),
    "broadcast": lambda: ones((2**40, 1), "int8") + ones(2**40, "int8"),
    "concatenate": lambda: ambi.concatenate([ones(2**61, "int8")] * 8),
    "repeat": lambda: ambi.repeat(ones(2**40, "int8"), 2**40),
    "tile": lambda: ambi.tile(ones(2**40, "int8"), 2**40),
    "pad": lambda: ambi.pad(ambi.ones(2), 2**62),
    "split": lambda: ambi.split(ones(VAST, "int8"), VAST),
    "unstack": lambda: ambi.unstack(ones(VAST, "int8")),
    "reshape": lambda: ambi.zeros(0).reshape(2**32, 2**32),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_size_that_cannot_be_allocated_raises_before_any_work(name):
    _native.buffer_peak()
    with pytest.raises(MemoryError):
        REFUSED[name]()
    assert _native.buffer_peak() < 2**20


@pytest.mark.parametrize("name", OVERFLOWING)
def test_a_size_that_overflows_raises(name):
    with pytest.raises(ValueError):
        OVERFLOWING[name]()
