"""What the tests of this folder share. Each passes on any number of ranks; test_jobs.py starts
them on several. Every rank runs the same tests in the same order, and one failure ends all."""

import contextlib
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ambi
from ambi.sbp import broadcast, partial_sum, split

RANK, WORLD = ambi.distributed.rank(), ambi.distributed.world_size()
ALL = ambi.placement("cpu", list(range(WORLD)))
FIRST = ambi.placement("cpu", list(range((WORLD + 1) // 2)))
LAST = ambi.placement("cpu", list(range(WORLD // 2, WORLD))[::-1])
MESH = ambi.placement("cpu", np.arange(WORLD).reshape(2 - WORLD % 2, -1).tolist())
SBPS = [split(0), split(1), broadcast, partial_sum]
VALUE = np.arange(35, dtype=np.float32).reshape(7, 5) - 9

several = pytest.mark.skipif(WORLD == 1, reason="needs several ranks")
both_modes = pytest.mark.parametrize("wrap", [lambda f: f, ambi.to_static], ids=["eager", "static"])


def spread(array, sbp=broadcast, placement=ALL, requires_grad=False):
    tensor = ambi.array(array).place(placement, sbp)
    tensor.requires_grad = requires_grad
    return tensor


def random(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def assert_close(actual, expected):
    expected = expected.numpy() if isinstance(expected, ambi.Tensor) else expected
    assert_allclose(actual.numpy(), expected, rtol=1e-4, atol=1e-5)


@contextlib.contextmanager
def traffic():
    sent, before = SimpleNamespace(bytes=None), ambi.distributed.bytes_sent()
    yield sent
    sent.bytes = ambi.distributed.bytes_sent() - before


def kernels(function, *arguments):
    """The names of those that a call runs on this rank, in order."""
    return [row.name for row in function.program(*arguments).profile(*arguments)]
