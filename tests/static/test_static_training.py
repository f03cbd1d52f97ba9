"""Static against eager: writes, aliases, gradients, whole training steps, and the kernel cache."""

import os
import subprocess
import sys
import warnings

import numpy as np
import pytest
from both_modes import flat, leaf, same_in_both_modes
from numpy.testing import assert_allclose

import ambi
import ambi.nn.functional as F
from ambi import nn, optim


def batch():
    return ambi.random.normal(size=(8, 4)), ambi.random.normal(size=(8, 2))


def network():
    return nn.Sequential(nn.Linear(None, 6), nn.Tanh(), nn.Linear(6, 2))


# Writes and aliases


@same_in_both_modes
def test_writes_to_arguments_and_variables(wrap):
    total = ambi.zeros((2, 3))
    row = total[1]

    @wrap
    def f(x):
        x[0] += 1
        x.T[1:] *= 2
        total[...] += x
        return row * 1

    x = ambi.ones((2, 3))
    for _ in range(3):
        yield f(x), x, total
    array = np.ones((2, 3), np.float32)
    yield f(ambi.asarray(array)), array.copy()


def test_a_write_to_an_argument_that_overlaps_another_tensor_is_refused():
    outside, x = ambi.ones(3), ambi.ones(4)

    @ambi.to_static
    def f(a, b):
        a += 1
        return b[:2] + outside[1:]

    assert f(x[:2], x[2:]).tolist() == [2, 2]
    for a, b in [(x[:2], x[1:3]), (outside[1:], x[2:])]:
        with pytest.raises(ambi.ConversionError, match=r"shares memory.*\n.*test_static_training"):
            f(a, b)
    assert x.tolist() == [2, 2, 1, 1] and outside.tolist() == [1, 1, 1]


@same_in_both_modes
def test_an_argument_that_is_also_read_from_outside(wrap):
    w = ambi.ones(2)

    @wrap
    def f(x):
        x += 1
        return w * 2

    for x in (ambi.ones(2), w, w, ambi.ones(2)):
        yield f(x), x


@same_in_both_modes
def test_results_alias_as_they_do_eagerly(wrap):
    outside = ambi.zeros(2)

    @wrap
    def f(x):
        y = x + 1
        return x, x[1:], y, y[::2], y, outside, ambi.zeros(2), ambi.asarray([1.0, 2.0])

    for _ in range(2):
        x = ambi.arange(4.0)
        results = f(x)
        yield results[0] is x, results[2] is results[4], results[5] is outside
        for result in results:
            result += 10
        yield results, x, outside


@same_in_both_modes
def test_an_array_made_inside_is_made_anew(wrap):
    @wrap
    def f(x):
        total = ambi.array(np.zeros(2, np.float32))
        total += x
        array = np.zeros(2, np.float32)
        before = x + array
        array[0] = 5
        return total, before, x + array

    yield f(ambi.ones(2)), f(ambi.ones(2))


@same_in_both_modes
def test_strided_arguments(wrap):
    f = wrap(lambda x: x.reshape(-1) * 2)
    x = ambi.arange(9.0).reshape(3, 3)
    yield f(x), f(x.T), f(x[::-1]), f(ambi.broadcast_to(x[0], (3, 3)))


@same_in_both_modes
def test_random_draws_follow_the_stream(wrap):
    f = wrap(lambda x: (F.dropout(x, 0.5), ambi.random.uniform(size=3), nn.Linear(8, 2)(x)))
    for seed in (1, 2, 1):
        ambi.random.seed(seed)
        yield f(ambi.ones(8)), f(ambi.ones(8)), ambi.random.uniform(size=2)


# Gradients of a call


@same_in_both_modes
def test_gradients_reach_arguments_and_variables(wrap):
    w, unused = leaf(2, 3), leaf(1, 1)
    f = wrap(lambda x, ignored: (ambi.sin(x * w), x.detach() * w, x > 0))
    for x in (leaf(1, 2), ambi.ones(2), w):
        a, b, positive = f(x, unused)
        (a * b).sum().backward()
        yield x.grad, w.grad, unused.grad, positive.requires_grad


@same_in_both_modes
def test_gradients_through_a_written_argument(wrap):
    @wrap
    def f(x, scale):
        x[1:] *= scale

    for _ in range(2):
        a, scale = leaf(1, 2, 3), leaf(5)
        x = a * a
        f(x, scale)
        (x * x).sum().backward()
        yield x, a.grad, scale.grad


@same_in_both_modes
def test_higher_derivatives(wrap):
    f = wrap(lambda x: ambi.tanh(x) * x * x)
    x = ambi.asarray(0.7)
    yield ambi.grad(f)(x), ambi.grad(ambi.grad(f))(x), ambi.grad(ambi.grad(ambi.grad(f)))(x)
    yield ambi.grad(wrap(ambi.grad(lambda v: ambi.sin(v) * v)))(x)


@same_in_both_modes
def test_a_weight_changed_before_backward(wrap):
    w, x = leaf(2), leaf(3)
    y = wrap(lambda x: x * w * w)(x)
    with ambi.no_grad():
        w += 10
    y.backward()
    yield x.grad, w.grad


@same_in_both_modes
def test_freezing_a_weight(wrap):
    model = network()
    f, (x, _) = wrap(model), batch()
    for trained in (True, False, True):
        model[2].weight.requires_grad = trained
        model.zero_grad()
        f(x).sum().backward()
        yield [p.grad for p in model.parameters()]


class Clipped(ambi.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return ambi.minimum(grad * x, 2.0)


@same_in_both_modes
def test_a_custom_function(wrap):
    f = wrap(lambda x: Clipped.apply(x + 1) * 3)
    whole = wrap(lambda x: (Clipped.apply(x) * 3).backward())
    for value in (-3, 4):
        x, y = leaf(value), leaf(value)
        f(x).backward()
        whole(y)
        yield x.grad, y.grad


# Whole steps


@pytest.mark.parametrize("clearing", ["before", "after", "outside", "never"])
@same_in_both_modes
def test_where_gradients_are_cleared(wrap, clearing):
    model = network()
    opt = optim.SGD(model.parameters(), lr=0.1, momentum=0.9)

    @wrap
    def step(x, y):
        if clearing == "before":
            opt.zero_grad()
        loss = F.mse_loss(model(x), y)
        loss.backward()
        opt.step()
        if clearing == "after":
            opt.zero_grad()
        return loss

    for _ in range(3):
        if clearing == "outside":
            opt.zero_grad()
        yield step(*batch()), model.state_dict(), [p.grad for p in model.parameters()]
    assert getattr(step, "capture_count", 1) == 1


@same_in_both_modes
def test_a_learning_rate_set_inside_the_step(wrap):
    w = leaf(1, 2)
    opt = optim.SGD([w], lr=0.1)
    schedule = optim.lr_scheduler.StepLR(opt, 1, 0.5)

    @wrap
    def step(rate):
        opt.zero_grad()
        (w * w).sum().backward()
        opt.step()
        if rate:
            opt.param_groups[0]["lr"] = rate
        else:
            schedule.step()

    for rate in (None, None, 0.2, 0.3, 0.2, None):
        step(rate)
        yield w, opt.param_groups[0]["lr"]


@same_in_both_modes
def test_accumulation_over_batches(wrap):
    model = network()
    opt = optim.Adam(model.parameters(), lr=0.01)
    accumulate = wrap(lambda x, y: F.mse_loss(model(x), y).backward())
    update = wrap(lambda: (opt.step(), opt.zero_grad()))
    for _ in range(2):
        for _ in range(3):
            accumulate(*batch())
        yield [p.grad for p in model.parameters()]
        update()
        update()
        yield model.state_dict()


@pytest.mark.parametrize("optimizer", ["SGD", "AdamW", "RMSprop"])
@same_in_both_modes
def test_a_convolutional_step_with_a_schedule(wrap, optimizer):
    model = nn.Sequential(
        *(nn.Conv2d(None, 3, 3, bias=False), nn.BatchNorm2d(3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Dropout(0.2), nn.Linear(None, 3)),
    )
    opt = getattr(optim, optimizer)(model.parameters(), lr=0.01)
    schedule = optim.lr_scheduler.StepLR(opt, 1, 0.5)

    @wrap
    def step(x, y):
        opt.zero_grad()
        loss = F.cross_entropy(model(x), y)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        opt.step()
        return loss

    x, y = ambi.random.normal(size=(6, 1, 6, 6)), ambi.arange(6) % 3
    for _ in range(3):
        yield step(x, y), model.state_dict()
        schedule.step()
    assert getattr(step, "capture_count", 1) == 1
    yield wrap(model.eval())(x)


def test_a_hybridized_module_trains_as_the_plain_one():
    def train(hybrid):
        ambi.random.seed(0)
        model = network().hybridize(hybrid)
        opt = optim.SGD(model.parameters(), lr=0.1)
        for _ in range(3):
            x, y = batch()
            opt.zero_grad()
            F.mse_loss(model(x), y).backward()
            opt.step()
        return flat(model.state_dict())

    for eager, static in zip(train(False), train(True), strict=True):
        assert_allclose(static, eager, rtol=1e-4, atol=1e-6)


def test_the_variables_of_a_captured_step_are_named_as_its_code_reaches_them():
    model, total = nn.Sequential(nn.Linear(2, 1, bias=False)), ambi.zeros(())
    optimizer = optim.SGD(model.parameters(), momentum=0.5)

    def step(x):
        loss = model(x).sum()
        loss.backward()
        optimizer.step()
        total[...] += loss.detach()

    variables = ambi.to_static(step).program(ambi.ones((1, 2))).variables()
    assert variables["model.0.weight"] is model[0].weight and variables["total"] is total
    assert {"model.0.weight.momentum_buffer", "optimizer.0.lr"} <= variables.keys()


def test_a_step_that_begins_with_zero_grad_holds_one_set_of_gradients():
    layer = nn.Linear(512, 512, bias=False)

    @ambi.to_static
    def step(x):
        layer.zero_grad()
        layer(x).sum().backward()

    step(ambi.ones((1, 512)))
    ambi._native.buffer_peak()
    step(ambi.ones((1, 512)))
    assert ambi._native.buffer_peak() < layer.weight.nbytes / 2
    held = layer.weight.grad
    step(ambi.full((1, 512), 2.0))
    assert (held == 1).all() and (layer.weight.grad == 2).all()


@same_in_both_modes
def test_an_error_before_zero_grad_leaves_the_gradients(wrap):
    layer = nn.Linear(2, 3)

    @wrap
    def step(x, labels):
        loss = F.cross_entropy(layer(x), labels)
        layer.zero_grad()
        loss.backward()

    step(ambi.ones((1, 2)), ambi.array([1]))
    with pytest.raises(IndexError):
        step(ambi.ones((1, 2)), ambi.array([7]))
    yield layer.weight.grad


def test_a_program_warns_of_a_schedule_that_would_stand_still():
    weight = nn.Parameter(ambi.zeros(()))
    optimizer = optim.SGD([weight], lr=1.0)
    schedule = optim.lr_scheduler.ExponentialLR(optimizer, 0.5)

    def step():
        optimizer.zero_grad()
        weight.backward()
        optimizer.step()

    with warnings.catch_warnings(action="error"):
        ambi.to_static(step).program()
    with pytest.warns(RuntimeWarning, match=r"reads and changes .*schedule\.last_epoch") as caught:
        ambi.to_static(lambda: (step(), schedule.step())).program()
    assert caught[0].filename == __file__


# The kernel cache, in processes of their own

SCRIPT = """
import ambi

for shift in (1, 9):
    f = ambi.to_static(lambda v: ambi.sqrt(v * 2 + shift) * v - shift)
    print(f(ambi.full(100_000, 8.0))[-1].item())
"""


def start(**environment):
    return subprocess.Popen(
        [sys.executable, "-W", "always", "-c", SCRIPT],
        env=os.environ | environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def warnings_of(process):
    out, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    assert_allclose([float(word) for word in out.split()], [17**0.5 * 8 - 1, 31], rtol=1e-6)
    return errors


def test_no_compiler_gives_one_warning_and_the_same_results():
    assert warnings_of(start(AMBI_CC="/nonexistent")).count("/nonexistent") == 1


def test_processes_repair_a_damaged_cache_together(tmp_path):
    assert not warnings_of(start(AMBI_CACHE_DIR=str(tmp_path)))
    sizes = {path: path.stat().st_size for path in tmp_path.iterdir()}
    assert sizes
    for path, size in sizes.items():
        os.truncate(path, size // 2)
    processes = [start(AMBI_CACHE_DIR=str(tmp_path)) for _ in range(3)]
    assert [warnings_of(process) for process in processes] == [""] * 3
    assert {path: path.stat().st_size for path in tmp_path.iterdir()} == sizes
