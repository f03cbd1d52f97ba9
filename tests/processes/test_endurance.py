"""Long runs need no stack, and hold no more memory than short ones.

With AMBI_FULL_SIZE=1, each runs at the second of its two lengths, and `pytest -s` shows the growth.
"""

import ctypes
import gc
import itertools
import math
import os
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ambi
import ambi.nn.functional as F
from ambi import nn, optim, static
from ambi.static._function import MAX_CAPTURES

LIBC = ctypes.CDLL(None)
pytestmark = [
    pytest.mark.slow,  # a sanitizer has a heap of its own
    pytest.mark.skipif(not hasattr(LIBC, "mallinfo2"), reason="it needs glibc's counts"),
    pytest.mark.usefixtures("quick_compiler"),
]
both_modes = pytest.mark.parametrize("wrap", [lambda f: f, ambi.to_static], ids=["eager", "static"])


def length(short, full):
    return full if os.environ.get("AMBI_FULL_SIZE") else short


class HeapCounts(ctypes.Structure):
    _fields_ = (("words", ctypes.c_size_t * 10),)


def fill_the_cache_of_blocks():
    """The C library keeps a few freed blocks of each small size, and counts them as used."""
    LIBC.malloc.restype, LIBC.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
    for block in [LIBC.malloc(size) for size in range(24, 1040, 16) for _ in range(16)]:
        LIBC.free(block)


def held():
    gc.collect()
    sys._clear_type_cache()
    fill_the_cache_of_blocks()
    LIBC.mallinfo2.restype = HeapCounts
    heap, _, _, _, mapped_heap, _, _, used, _, _ = LIBC.mallinfo2().words
    data = int(Path("/proc/self/statm").read_text().split()[5]) * os.sysconf("SC_PAGE_SIZE")
    return {
        "heap bytes": used + mapped_heap,
        "other bytes": data - heap - mapped_heap,
        "objects": sys.getallocatedblocks(),
        "mappings": len(Path("/proc/self/maps").read_text().splitlines()),
        "files": len(os.listdir("/proc/self/fd")),
    }


def assert_flat(step, warming, count):
    """Over a few hundred steps, it fails if each keeps even one block or object."""
    for turn in range(warming):
        step(turn)
    before = held()
    for turn in range(warming, warming + count):
        step(turn)
    growth = {name: now - before[name] for name, now in held().items()}
    print(f"{count} steps: {growth}")
    assert growth["heap bytes"] < 2**12 + min(16 * count, 2**16)
    assert growth["objects"] < min(count, 200)
    assert growth["other bytes"] < 2**22 and growth["mappings"] < 10 and growth["files"] == 0


def on_a_small_stack(function):
    previous = threading.stack_size(2**19)
    try:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function).result()
    finally:
        threading.stack_size(previous)


def long_chain(x, turns):
    for _ in range(turns):
        x = -x * -1
    return x


@both_modes
def test_a_long_tape_is_differentiated_and_freed(wrap):
    x, turns = ambi.ones(2), length(5000, 500_000)
    x.requires_grad = True
    chain = wrap(long_chain)

    def step(_):
        chain(x, turns)
        chain(x, turns).backward()

    on_a_small_stack(lambda: step(0))
    before = held()
    on_a_small_stack(lambda: step(1))
    assert held()["heap bytes"] - before["heap bytes"] < turns
    assert x.grad.tolist() == [2, 2]


def test_a_long_tape_is_differentiated_twice():
    def differentiate():
        x = ambi.full(2, 3.0)
        x.requires_grad = True
        y = long_chain(x * x * x, length(5000, 500_000))
        (slope,) = ambi.autograd.grad(y, x, y.copy() / y.detach(), create_graph=True)
        return slope.tolist(), ambi.autograd.grad(slope, x)[0].tolist()

    slope, curvature = on_a_small_stack(differentiate)  # of x**6 / 54
    assert slope == [27, 27] and curvature == pytest.approx([45, 45])


def test_a_long_tape_of_static_calls():
    x, turns = ambi.ones(2), length(3000, 1_000_000)
    x.requires_grad = True
    negate = ambi.to_static(lambda x: -x)

    def differentiate():
        y = x
        for _ in range(turns):
            y = negate(y)
        y.backward()

    on_a_small_stack(differentiate)
    assert x.grad.tolist() == [1, 1]


def test_a_long_chain_of_views():
    x = ambi.ones((2, 2))
    x.requires_grad = True

    def differentiate():
        base = view = x * 1
        for _ in range(length(10_000, 1_000_000)):
            view = view.T
        view[0, 1] = 5
        (base * view).sum().backward()

    on_a_small_stack(differentiate)
    assert x.grad.tolist() == [[2, 0], [2, 2]]


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.mix = nn.Embedding(8, 4), nn.Conv1d(4, 4, 3, padding=1)
        self.norm, self.head = nn.BatchNorm1d(4), nn.Linear(4, 8)

    def forward(self, tokens):
        x = F.relu(self.norm(self.mix(self.embedding(tokens).mT))).mT
        return self.head(F.dropout(x + F.scaled_dot_product_attention(x, x, x), 0.1)).mT


@both_modes
def test_training(wrap):
    model, batches = Tagger(), np.random.default_rng(0).integers(8, size=(16, 2, 5))
    optimizer = optim.Adam(model.parameters(), lr=0.01)
    schedule, losses = optim.lr_scheduler.ExponentialLR(optimizer, 0.99999), np.zeros(100)

    @wrap
    def learn(tokens):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(tokens), tokens)
        loss.backward()
        optimizer.step()
        return loss

    def step(turn):
        losses[turn % 100] = learn(batches[turn % 16]).item()
        schedule.step()

    assert_flat(step, 100, length(400, 100_000))
    assert losses.mean() < 1  # it begins near 2


def test_a_state_that_is_written_in_every_step():
    """Neither its history nor the list of values that were saved from it may grow."""
    weight, state = nn.Parameter(ambi.ones(4)), ambi.zeros(4)
    kept = (weight * state[:]).sum()

    def step(_):
        loss = (weight * state[::-1]).sum()
        state[1:] += 1
        loss.backward()

    assert_flat(step, 100, length(1000, 100_000))
    weight.grad = None
    kept.backward()
    assert not weight.grad.any()


def test_errors():
    checked = ambi.to_static(lambda x, i: x[i] * 2)

    def step(turn):
        for call in (checked, lambda x, i: x[i]):
            with pytest.raises(IndexError):
                call(ambi.ones(3), ambi.asarray([turn + 3]))

    assert_flat(step, 100, length(1000, 100_000))


class Delegating:
    def supports(self, node):
        return node.op == "tanh"

    def compile(self, subprogram):
        return subprogram


def runner_of(model, way, request):
    """Gives a function from a NumPy array to the model's result."""
    if way == "executor":
        with static.program_guard(main := static.Program()):
            y = model(static.data("x", [1, 2, None]))
        return lambda x: static.Executor().run(main, {"x": x}, y)[0]
    if way == "loaded":
        path = request.getfixturevalue("tmp_path") / "m.ambi"
        model.program(ambi.TensorSpec((1, 2, None))).save(path)
        return static.load(path)
    if way == "python":
        ambi.backends.register(way := "delegating", Delegating())
    if way == "onednn":
        request.getfixturevalue(way)
    return model if way == "eager" else ambi.to_static(model, backend=way)


WAYS = ["eager", None, "executor", "loaded", "native", "python"]


@pytest.mark.parametrize("way", length(WAYS, [*WAYS, "onednn"]))
def test_many_sizes(way, request):
    model = nn.Sequential(nn.Conv1d(2, 4, 3, padding=1), nn.Tanh(), nn.Softmax(-1))
    run, count = runner_of(model, way, request), length(300, 10_000)
    warming = length(50, 3000)  # oneDNN caches 1,024 primitives
    sizes = 2 + np.random.default_rng(0).permutation(warming + count)

    def step(turn):
        y = run(ambi.ones((1, 2, sizes[turn])).numpy())  # NumPy caches its own small arrays
        assert y.shape == (1, 4, sizes[turn]) and abs(y.sum() - 4) < 1e-3
        if getattr(y, "requires_grad", False):
            y.backward(y.detach())

    assert_flat(step, warming, count)


@pytest.mark.usefixtures("no_compiler")
@pytest.mark.parametrize("varied", ["inputs", "results"])
def test_many_sets_of_gradients(varied):
    """Each set has a backward program of its own."""
    spec = [ambi.TensorSpec(())] * 16
    program = ambi.to_static(lambda *xs: [-x for x in xs]).program(*spec)
    sets = itertools.combinations(range(16), 8)

    def step(_):
        members = next(sets)
        chosen = [index in members for index in range(16)]
        inputs = [nn.Parameter(ambi.ones(()), varied == "results" or wanted) for wanted in chosen]
        sum(y for y, wanted in zip(program(*inputs), chosen, strict=True) if wanted).backward()
        assert [x.grad and x.grad.item() for x in inputs] == [-1 if c else None for c in chosen]

    assert_flat(step, 260, length(30, 10_000))


@pytest.mark.usefixtures("no_compiler")
@pytest.mark.filterwarnings("ignore:.* has been captured")
@pytest.mark.parametrize("changing", ["size", "argument"])
def test_many_captures(changing):
    @ambi.to_static
    def scale(x, label):
        return x * math.isqrt(x.shape[0]) + len(label)

    def step(turn):
        size, label = (turn + 2, "") if changing == "size" else (2, str(turn))
        assert scale(ambi.ones(size), label)[0] == math.isqrt(size) + len(label)

    count = length(30, 1000)
    assert_flat(step, MAX_CAPTURES + 5, count)
    assert scale.capture_count >= count


def test_functions_and_programs_come_and_go(tmp_path):
    def step(turn):
        model = ambi.to_static(nn.Linear(2, 2, activation="tanh"))
        model(ambi.ones((1, 2))).backward()
        model.program(ambi.ones((1, 2))).save(tmp_path / "m.ambi")
        static.load(tmp_path / "m.ambi")(ambi.ones((1, 2)))

    assert_flat(step, 10, length(30, 1000))


def test_the_memory_of_a_capture_is_linear_in_its_loops():
    def settle(x):
        while x.sum() > 1:
            x = x / 2
        return x

    def peak(count):
        def chain(x):
            for function in [settle] * count:
                x = function(x)
            return x

        tracemalloc.start()
        try:
            assert len(ambi.to_static(chain).program(ambi.ones(2)).nodes) > count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)
    short, long = peak(length(15, 250)), peak(length(60, 1000))
    print(f"peaks of {short} and {long} bytes")
    assert long < 5 * short
