"""What docs/threads.md promises to Python threads. AMBI_TEST_ROUNDS repeats each test."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ambi
import ambi.nn.functional as F
from ambi import nn, optim, static

THREADS = 4
LONG = 1 << 17  # elements, for which a kernel lets other threads run

pytestmark = pytest.mark.usefixtures("quick_compiler")
both_modes = pytest.mark.parametrize("wrap", [lambda f: f, ambi.to_static], ids=["eager", "static"])


@pytest.fixture(autouse=True, params=range(int(os.environ.get("AMBI_TEST_ROUNDS", "1"))))
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def together(work, count=THREADS):
    """The results of work(0), work(1) and so on, which start at once."""
    start = threading.Barrier(count)
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda index: (start.wait(), work(index))[1], range(count)))


def network():
    return nn.Sequential(nn.Linear(None, 512), nn.ReLU(), nn.Linear(512, 256))


# Sharing


@both_modes
def test_first_calls_infer_determine_and_pack_shared_weights(wrap):
    inputs = [ambi.random.normal(size=(16, 256)) for _ in range(THREADS)]
    ambi.random.seed(1)
    shared = wrap(network())
    ambi.random.seed(1)
    twin = network()

    def serve(index):
        with ambi.no_grad():
            return [shared(inputs[index]) for _ in range(3)]

    for x, results in zip(inputs, together(serve), strict=True):
        for y in results:
            assert_allclose(y.numpy(), twin(x).numpy(), atol=1e-5)
    assert getattr(shared, "capture_count", 1) == 1


def test_threads_bring_sizes_of_their_own():
    total = ambi.to_static(lambda x: (x * 2).sum())
    sums = together(lambda i: [total(ambi.ones(LONG + 10 * i + n)).item() for n in range(3)])
    assert sums == [[2 * (LONG + 10 * i + n) for n in range(3)] for i in range(THREADS)]
    assert total.capture_count == 2


def test_threads_run_one_program_through_executors(no_compiler):
    main = static.Program()
    with static.program_guard(main):
        x = static.data("x", [None], "float32")
        fetches = [x.sum() * index for index in range(THREADS)]
    feed = {"x": np.ones(LONG, np.float32)}
    results = together(lambda index: static.Executor().run(main, feed, fetches[index]))
    assert [result.item() for (result,) in results] == [LONG * i for i in range(THREADS)]


def test_captures_of_different_functions_may_reach_one_object(no_compiler):
    class Scaler:
        def __call__(self, x):
            self.scratch = x * 2
            for _ in range(20):
                x = x + 1
            x, self.scratch = x + self.scratch, None
            return x

    scaler = Scaler()
    scaler.scratch = None
    results = together(lambda index: ambi.to_static(scaler)(ambi.asarray(index)).item())
    assert results == [3 * index + 20 for index in range(THREADS)] and scaler.scratch is None


@both_modes
def test_gradients_from_all_threads_add_up(wrap):
    weight = ambi.ones(LONG)
    weight.requires_grad = True
    loss = wrap(lambda x: (x * weight).sum())
    together(lambda index: [loss(ambi.full(LONG, index + 1.0)).backward() for _ in range(10)])
    assert_array_equal(weight.grad.numpy(), 10 * sum(range(1, THREADS + 1)))


def test_loops_on_several_threads_share_no_draw(no_compiler):
    @ambi.to_static
    def last_of_draws(count):
        last = ambi.zeros((), "float64")
        for _ in range(count):
            last = ambi.random.uniform(size=(), dtype="float64")
        return last

    count = ambi.asarray(2000)
    draws = together(lambda _: [last_of_draws(count).item() for _ in range(5)])
    assert len(set(np.ravel(draws))) == 5 * THREADS


def test_a_program_sees_the_last_of_racing_writes():
    """The race on the numbers is the user's own, so `make test-threads` leaves this out."""
    layer, x = nn.Linear(512, 512, bias=False), ambi.ones((16, 512))
    served = ambi.to_static(layer)

    def write_or_serve(index):
        with ambi.no_grad():
            for value in range(1, 11):
                if index == 0:
                    layer.weight[...] = value
                else:
                    served(x)

    with ambi.no_grad():
        served(x)
        together(write_or_serve, 2)
        assert_array_equal(served(x).numpy(), 5120)


def test_a_kernel_keeps_the_memory_that_another_thread_replaces():
    holder = nn.Module()
    holder.weight = weight = nn.Parameter(ambi.ones(8 * LONG), requires_grad=False)

    def convert_or_read(index):
        if index == 0:
            return [holder.to(dtype) for dtype in ("float64", "float32") * 5]
        return [ambi.maximum(weight, weight).min().item() for _ in range(10)]

    assert together(convert_or_read, 2)[1] == [1] * 10


# Separate models


@both_modes
def test_separate_models_train_as_they_do_alone(wrap):
    def trainer(seed):
        ambi.random.seed(seed)
        model, generator = network(), ambi.random.default_rng(seed)
        optimizer = optim.Adam(model.parameters())

        @wrap
        def step():
            x = generator.normal(size=(32, 256))
            loss = F.mse_loss(model(x), x)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            return loss

        return lambda: [step().item() for _ in range(4)]

    trainers = [trainer(seed) for seed in range(3)]
    assert together(lambda index: trainers[index](), 3) == [trainer(seed)() for seed in range(3)]


# The interpreter's lock


def add_up_gradients(x):
    x = x.detach()
    x.attach_grad("add")
    return lambda: x.backward(x)


def call_static(x):
    program = ambi.to_static(lambda x: x @ x)
    program(x)
    return lambda: program(x)


LONG_WORK = SimpleNamespace(
    elementwise=lambda x: lambda: ambi.exp(x),
    in_place=lambda x: lambda: x.__imul__(1),
    assignment=lambda x: lambda: x.__setitem__(..., 1),
    reduction=lambda x: x.sum,
    product=lambda x: lambda: x @ x,
    sort=lambda x: lambda: ambi.sort(x),
    draw=lambda x: lambda: ambi.random.normal(size=x.shape),
    copy=lambda x: x.copy,
    reshape=lambda x: lambda: x.T.reshape(-1),
    gradient=add_up_gradients,
    program=call_static,
)


@pytest.mark.parametrize("name", vars(LONG_WORK))
def test_long_work_lets_other_threads_run(name):
    work = getattr(LONG_WORK, name)(ambi.ones((512, 512)))
    work()
    sys.setswitchinterval(1e3)  # so that the interpreter takes its lock from no thread
    gate, others = threading.Lock(), []
    gate.acquire()
    other = threading.Thread(target=lambda: others.append(gate.acquire()))
    other.start()
    gate.release()
    for _ in range(50_000):
        work()
        if has_run := bool(others):
            break
    other.join()
    assert has_run
