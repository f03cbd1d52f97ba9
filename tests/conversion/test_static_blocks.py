"""What branches and loops do to tensors that are older than they are: writes, draws, gradients."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ambi
from ambi import nn, optim

INPUTS = [[1.0, 2.0, 3.0], [-1.0, -2.0, 0.5], [0.25, 9.0, -4.0]]


def writes_through_an_older_view(x, w):
    y = x * w
    head, tail = y[:2], y[1:]
    if x[0] > 0:
        head *= w[:2]
    else:
        tail[0] = w[2] ** 2
    return head.sum() * tail.sum()


def writes_to_the_argument_in_a_loop(x, w):
    while x.sum() < 20:
        x[1:] += 3
        if x[1] > 4:
            x[0] = x[0] * 2 + 1
    return (x * w).sum()


def writes_without_recording(x, w):
    y = w * 2
    for _ in range(int(x[0]) + 1):
        with ambi.no_grad():
            y += x
    return (y * y).sum()


def fills_a_buffer(x, w):
    buffer = ambi.zeros((4, 3), dtype="float64")
    row = x
    for i in range(int(abs(x[1]).clip(0, 4))):
        row = row * w
        buffer[i] = row
    return (buffer**2).sum()


def draws_on_one_side(x, w):
    if x[0] > 0:
        x = x + ambi.random.normal(size=3, dtype="float64")
    while ambi.random.uniform() < 0.7:
        x = x * w
    return (x * ambi.random.uniform(size=3, dtype="float64")).sum()


def first_needs_a_layer_in_a_branch(x, w):
    layer = nn.Linear(3, 3)
    y = (x * w).astype("float32")
    if x[0] > 0:
        y = layer(y)
    return layer(y).sum()


def stops_a_gradient_in_a_branch(x, w):
    scale = ambi.ones(3, dtype="float64")
    scale.requires_grad = True
    if x[0] > 0:
        with ambi.no_grad():
            y = scale * x
        y = y * scale
    else:
        y = scale * x
    return (ambi.autograd.grad(y.sum(), scale)[0] * w).sum()


def tells_two_histories_of_one_value_apart(x, w):
    def inner(a):
        return (a * x * a).sum() if x[0] > 0 else (a * x).sum()

    return (ambi.grad(inner)(x) * w).sum()


def differentiates_on_both_sides(x, w):
    loss = (w * w * x).sum()
    if x[0] > 0:
        loss.backward()
    else:
        (loss * 2).backward()
    return (w * 3).sum()


def accumulates_in_a_loop(x, w):
    for i in range(int(x[0]) * 2):
        (w * x * i).sum().backward()
    return (x * 2).sum()


def swaps_then_writes_to_a_copy(x, w):
    a, b = x * w, x + w
    for _ in range(int(x[0]) + 1):
        a, b = b, a
    a = a.copy()
    a += 1
    return (a * b * b).sum()


def writes_to_what_a_loop_has_made(x, w):
    y = x * w
    while y.sum() < 50:
        y = abs(y) * 2
        y[0] += 1
    y[1] = 0
    return y.sum()


def writes_on_the_other_side(x, w):
    y = x * w
    if x[0] > 0:
        y = y * 2 if x[1] > 2 else y
    else:
        y += 1
    return y.sum()


def writes_only_where_it_has_not_returned(x, w):
    y = x * w
    for _ in range(int(x[0]) + 2):
        if y[0] > 1:
            return y * 2 if x[2] > 0 else y
        y[0] += 1
    return y


def observe(function, values):
    ambi.random.seed(3)
    x, w = ambi.asarray(values, "float64"), nn.Parameter(np.array([0.5, 1.5, -2.0]))
    result = function(x, w)
    if result.requires_grad:
        result.backward()
    return result, x, w.grad, ambi.random.get_state()


@pytest.mark.parametrize(
    "function",
    [
        writes_through_an_older_view,
        writes_to_the_argument_in_a_loop,
        writes_without_recording,
        fills_a_buffer,
        draws_on_one_side,
        first_needs_a_layer_in_a_branch,
        stops_a_gradient_in_a_branch,
        tells_two_histories_of_one_value_apart,
        differentiates_on_both_sides,
        accumulates_in_a_loop,
        swaps_then_writes_to_a_copy,
        writes_to_what_a_loop_has_made,
        writes_on_the_other_side,
        writes_only_where_it_has_not_returned,
    ],
)
def test_static_does_what_eager_does(function):
    static = ambi.to_static(function)
    for values in INPUTS:
        for ours, eager in zip(observe(static, values), observe(function, values), strict=True):
            assert (ours is None) == (eager is None)
            if eager is not None:
                assert_allclose(ours.numpy(), eager.numpy(), rtol=1e-6)
    assert static.capture_count == 1


def test_a_whole_training_loop_is_one_program():
    def train(wrap):
        ambi.random.seed(0)
        model, x = nn.Linear(2, 1), ambi.random.normal(size=(8, 2))
        optimizer = optim.Adam(model.parameters(), lr=0.1)

        @wrap
        def fit(target):
            steps, loss = 0, ambi.asarray(np.inf, "float32")
            while loss > 0.05:
                optimizer.zero_grad()
                loss = ((model(x) - target) ** 2).mean()
                loss.backward()
                optimizer.step()
                steps += 1
            return steps

        return [fit(ambi.asarray(target)) for target in (1.0, -2.0)], model.bias.item()

    (steps, bias), (eager_steps, eager_bias) = train(ambi.to_static), train(lambda f: f)
    assert steps == eager_steps and min(steps) > 3 and bias == pytest.approx(eager_bias, rel=1e-4)


def may_write_to_the_argument(x):
    y = x if x[0] > 0 else x * 2
    y += 1  # refused


def reads_what_a_write_may_have_reached(x):
    a, b = x * 1, x * 2
    y = a if x[0] > 0 else b
    a += 1
    return y * 2  # refused


def writes_to_either_of_two_that_may_be_one(x):
    a = x * 1
    b = a if x[0] > 0 else x * 2
    if x[1] > 0:  # refused
        a += 1
    else:
        b += 1
    return a


def reads_a_list_after_a_write_to_its_item(x):
    y, items = x * 1, []
    while y[0] < 9:
        y += 1
        items.append(y)  # refused
    return items


def freezes_in_a_branch(x):
    y = x * 1
    if x[0] > 0:
        y.requires_grad = True  # refused


def asks_for_the_gradient_of_either(x):
    a, b = nn.Parameter(x * 1), nn.Parameter(x * 2)
    chosen = a if x[0] > 0 else b
    chosen.sum().backward()
    return chosen.grad  # refused


def differentiates_across_turns(x):
    y = nn.Parameter(x * 1) * 1
    while y[0] < 9:
        y = y + 1
        y.sum().backward()  # refused


@pytest.mark.parametrize(
    "function",
    [
        may_write_to_the_argument,
        reads_what_a_write_may_have_reached,
        writes_to_either_of_two_that_may_be_one,
        reads_a_list_after_a_write_to_its_item,
        freezes_in_a_branch,
        asks_for_the_gradient_of_either,
        differentiates_across_turns,
    ],
)
def test_what_only_a_run_could_tell_is_refused_at_its_line(function):
    with pytest.raises(ambi.ConversionError, match="# refused"):
        ambi.to_static(function)(ambi.ones(2))
