"""Samplers as distributions, and the promises about streams."""

import copy
import math
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ambi
import ambi.nn.functional as F
from ambi import random

COUNT = 100_000
SAMPLERS = {
    "random": {"size": 5},
    "uniform": {"low": -1, "high": 3, "size": 5},
    "normal": {"loc": 2, "size": 5},
    "randint": {"low": 1000, "size": 5},
    "bernoulli": {"size": 64},
    "permutation": {"x": 20},
}


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)


def assert_uniform(values):
    """Kolmogorov and Smirnov's test, at a level of about 0.001."""
    gaps = np.sort(values) - (np.arange(len(values)) + 0.5) / len(values)
    assert np.abs(gaps).max() < 1.95 / math.sqrt(len(values))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_uniform_and_normal_distributions(dtype):
    assert_uniform((random.uniform(-1, 3, COUNT, dtype).numpy() + 1) / 4)
    normal = random.normal(5, 2, COUNT, dtype)
    assert normal.dtype == getattr(ambi, dtype)
    standard = (normal.numpy() - 5) / 2
    assert_uniform([math.erfc(-z / math.sqrt(2)) / 2 for z in standard.tolist()])
    assert_uniform(np.arctan2(standard[::2], standard[1::2]) / (2 * math.pi) + 0.5)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_half_never_rounds_up_to_one(dtype):
    values = random.random(COUNT, dtype)
    assert values.min().item() == 0 and 0.99 < values.max().item() < 1


def test_integers_cover_their_range_evenly():
    counts = np.bincount(random.randint(-3, 4, COUNT).numpy() + 3)
    assert_allclose(counts, [COUNT / 7] * 7, rtol=0.04)
    assert_uniform(random.randint(-(2**63), 2**62, COUNT).numpy() / (3 * 2.0**62) + 2 / 3)
    assert_uniform(random.randint(2**63, size=COUNT).numpy() / 2.0**63)
    assert random.randint(2**64 - 2, 2**64 - 1, dtype="uint64").item() == 2**64 - 2
    assert set(random.randint(256, size=COUNT, dtype="uint8").tolist()) == set(range(256))


def test_bernoulli_follows_each_probability():
    flips = random.bernoulli([0.0, 0.3, 1.0], (COUNT, 3))
    assert flips.dtype == ambi.bool
    assert_allclose(flips.mean(0).numpy(), [0, 0.3, 1], rtol=0.02)


def test_every_permutation_is_as_likely():
    orders, counts = np.unique(
        [random.permutation(3).tolist() for _ in range(3000)], axis=0, return_counts=True
    )
    assert (np.sort(orders) == [0, 1, 2]).all()
    assert_allclose(counts, [500] * 6, rtol=0.15)
    rows = np.arange(20).reshape(10, 2).tolist()
    shuffled = random.permutation(rows).tolist()
    assert shuffled != rows and sorted(shuffled) == rows


def test_parameters_broadcast_and_get_gradients():
    assert random.normal().shape == random.random().shape == random.randint(3).shape == ()
    assert random.randint([[0], [5]], [6, 7, 8]).shape == (2, 3)
    loc, scale = ambi.zeros(3), ambi.ones(())
    loc.requires_grad = scale.requires_grad = True
    values = random.normal(loc, scale, (2, 3))
    values.backward()
    assert loc.grad.tolist() == [2, 2, 2]
    assert_allclose(scale.grad.item(), values.sum().item(), rtol=1e-6)


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_stream_is_the_same_from_any_generator_and_in_a_program(name):
    def twice(source):
        return ambi.stack([getattr(source, name)(**SAMPLERS[name]) for _ in range(2)])

    generator = random.default_rng(0)
    expected = np.concatenate([twice(generator).numpy() for _ in range(2)])
    assert len(np.unique(expected, axis=0)) == 4
    for function in (lambda: twice(random), ambi.to_static(lambda: twice(random))):
        random.seed(0)
        assert_array_equal(np.concatenate([function().numpy() for _ in range(2)]), expected)
        assert random.get_state().tolist() == [0, 4]


def test_a_generator_made_in_a_program_starts_afresh_on_each_call():
    draw = ambi.to_static(lambda: random.default_rng(3).random(4))
    assert draw().tolist() == draw().tolist() == random.default_rng(3).random(4).tolist()


def test_the_first_draw_of_a_process_may_be_in_a_program():
    script = "import ambi\nf = ambi.to_static(ambi.random.random)\n" + "print(f(2).tolist())\n" * 2
    lines = [
        line
        for _ in range(2)
        for line in subprocess.check_output([sys.executable, "-c", script]).splitlines()
    ]
    assert len(set(lines)) == 4


def test_states_restore_and_generators_copy():
    random.seed(2**64 - 1)
    random.random()
    state = random.get_state()
    expected = random.random(3).tolist()
    random.set_state(state)
    assert random.random(3).tolist() == expected
    generator = random.default_rng()
    generator.set_state(state.numpy())
    for twin in (copy.deepcopy(generator), pickle.loads(pickle.dumps(generator)), generator):
        assert twin.random(3).tolist() == expected


def test_threads_never_share_a_draw():
    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(lambda _: random.random(COUNT)[:2].tolist(), range(64)))
    assert len(np.unique(values, axis=0)) == 64


def test_dropout():
    x = ambi.ones(COUNT)
    x.requires_grad = True
    y = F.dropout(x, 0.75)
    y.backward()
    assert set(y.tolist()) == {0, 4} and abs(y.mean().item() - 1) < 0.02
    assert_array_equal(x.grad.numpy(), y.numpy())
    assert F.dropout(x, training=False) is x and random.get_state().tolist() == [0, 1]
    assert not F.dropout(x, 1.0).any()


@pytest.mark.parametrize(
    "function, error, message",
    [
        (lambda: random.seed(-1), ValueError, "between 0 and"),
        (lambda: random.seed(1.5), TypeError, "float"),
        (lambda: random.set_state([1, 2, 3]), ValueError, "get_state"),
        (lambda: random.random(-1), ValueError, "random"),
        (lambda: random.random(2, "int32"), TypeError, "int32"),
        (lambda: random.random(device="tape"), ValueError, "cpu"),
        (lambda: random.normal(scale=-1), ValueError, "negative"),
        (lambda: random.normal(ambi.zeros((2, 3)), size=3), ValueError, "size"),
        (lambda: random.randint(3, 3), ValueError, "empty"),
        (lambda: random.randint(257, dtype="uint8"), ValueError, "does not fit"),
        (lambda: random.randint(2.5), TypeError, "randint"),
        (lambda: random.bernoulli(1.5), ValueError, "between 0 and 1"),
        (lambda: random.permutation(-1), ValueError, "permutation"),
        (lambda: F.dropout(ambi.ones(2), 2, training=False), ValueError, "between 0 and 1"),
        (lambda: ambi.to_static(random.seed)(), ambi.ConversionError, "seed"),
    ],
)
def test_errors(function, error, message):
    with pytest.raises(error, match=message):
        function()
