"""Gradients through branches, loops and tensor arrays: static against eager."""

import re

import numpy as np
import pytest
from both_modes import both_places, count, leaf, same_in_both_modes, with_backward

import ambi
from ambi import autograd, nn, optim

pytestmark = pytest.mark.filterwarnings("ignore:.*compiler")


def finite(*tensors):
    assert all(t is None or np.isfinite(t.numpy()).all() for t in tensors)
    return tensors


# Presence


@both_places
@pytest.mark.parametrize("request_", ["write", "add"])
@same_in_both_modes
def test_a_path_not_taken_leaves_a_gradient_alone(wrap, inside, request_):
    a, b, c = leaf(1, 2), leaf(3, 4), leaf(5, 6)
    a.grad_req = b.grad_req = c.grad_req = request_

    def loss(x, n):
        root = ambi.sqrt(b * x * x)
        y = a * x if x <= 0 else root
        for _ in range(n):
            y = y * c
        return y.sum()

    step = with_backward(wrap, loss, inside)
    for x, n in [(0.0, 0), (2.0, 0), (-1.0, 2), (0.0, 0), (3.0, 1)]:
        step(ambi.asarray(x), count(n))
        yield finite(a.grad, b.grad, c.grad)


@both_places
@same_in_both_modes
def test_an_item_that_is_not_read_has_no_gradient(wrap, inside):
    def loss(x, first, rest, index):
        items = [ambi.sqrt(x[0] * first)]
        for value in x[1:]:
            if value >= 0:
                items.append(ambi.sqrt(value * rest))
        return items[index]

    step = with_backward(wrap, loss, inside)
    for index in (0, 2):
        x, first, rest = leaf(4, 0, -1, 9, 0), leaf(1), leaf(2)
        step(x, first, rest, count(index))
        yield finite(x.grad, first.grad, rest.grad)


@pytest.mark.parametrize("set_to_none", [True, False])
@same_in_both_modes
def test_an_optimizer_skips_what_a_call_did_not_use(wrap, set_to_none):
    a, b = nn.Parameter(ambi.ones(2)), nn.Parameter(ambi.ones(2))
    optimizer = optim.AdamW([a, b], lr=0.1, weight_decay=0.1)

    @wrap
    def step(x):
        loss = (a * a * x).sum() if x > 0 else (b * b * x).sum()
        loss.backward()
        nn.utils.clip_grad_norm_([a, b], 1.0)
        optimizer.step()
        optimizer.zero_grad(set_to_none)
        return loss

    for x in (1.0, 2.0, -3.0, 4.0):
        yield step(ambi.asarray(x)), a, b, a.grad, b.grad


@same_in_both_modes
def test_a_gradient_can_be_tested_for_none_and_returned(wrap):
    a, b = leaf(1, 2), leaf(3, 4)

    @wrap
    def step(x):
        a.grad = b.grad = None
        (a * x if x > 0 else b * b).sum().backward()
        updated = 0
        for parameter in (a, b):
            if parameter.grad is not None:
                parameter.grad *= 0.5
                with ambi.no_grad():
                    parameter -= parameter.grad
                updated += 1
        return updated, a.grad, b.grad is None

    for x in (1.0, -1.0):
        yield step(ambi.asarray(x)), a, b, a.grad, b.grad


def test_using_a_gradient_that_is_none_is_refused_when_it_is():
    a, b = leaf(1), leaf(2)

    @ambi.to_static
    def doubled(x):
        a.grad = None
        (a * x if x > 0 else b * x).backward()
        return a.grad * 2

    assert doubled(ambi.asarray(3.0)).item() == 6
    with pytest.raises(ambi.ConversionError, match=r"(?s)None.*test_control_gradients\.py"):
        doubled(ambi.asarray(-3.0))


# Weights


@both_places
@same_in_both_modes
def test_the_gradients_of_weights_add_up_over_the_turns(wrap, inside):
    layer = nn.Linear(8, 8)
    a, b = (nn.Parameter(ambi.random.normal(size=shape) / 3) for shape in [(8, 8), (8, 6)])

    def loss(h, n):
        outputs = [h[0, :6]]
        for _ in range(n):
            h = ambi.tanh(layer(h) + layer(h * h) @ a.T + a[0])
            outputs.append(ambi.sqrt(abs(a @ h[0] - a @ h[1])) @ b)
        return outputs[n // 2].sum() + h.sum()

    step = with_backward(wrap, loss, inside)
    for n in (0, 1, 4):
        step(nn.Parameter(ambi.random.normal(size=(2, 8))), count(n))
        yield a.grad, b.grad, layer.weight.grad, layer.bias.grad


# Passes in blocks


@same_in_both_modes
def test_a_training_loop_is_one_call(wrap):
    layer = nn.Linear(3, 3)
    optimizer = optim.Adam(layer.parameters(), lr=0.05)

    @wrap
    def train(batches, n):
        state, total = ambi.zeros((2, 3)), 0.0
        for i in range(n):
            state = ambi.tanh(layer(state.detach() + batches[i]))
            loss = (state**2).mean()
            loss.backward()
            if i % 2 == 1:
                optimizer.step()
                optimizer.zero_grad()
            total += loss.item()
        return total

    batches = ambi.random.normal(size=(5, 2, 3))
    for n in (0, 3, 4):
        yield ambi.asarray(train(batches, count(n))), layer.weight, layer.weight.grad


@same_in_both_modes
def test_a_branch_runs_backward_through_what_came_before(wrap):
    w = leaf(1, 2)

    @wrap
    def step(x):
        loss = (w * w * x).sum()
        if x > 0:
            loss.backward()
        elif x < 0:
            (-loss).backward()

    for x in (0.0, 2.0, -3.0):
        step(ambi.asarray(x))
        yield w.grad


@same_in_both_modes
def test_a_descent_inside_is_differentiated_from_outside(wrap):
    @wrap
    def descend(x, target):
        def energy(x):
            return ((x - target) ** 4).sum()

        while energy(x) > 0.5:
            x = x - 0.03 * ambi.grad(energy)(x)
        return x

    x, target = leaf(2, -1), leaf(0.5, 0.25)
    descend(x, target).sum().backward()
    yield x.grad, target.grad


@same_in_both_modes
def test_several_carried_tensors_descend_together(wrap):
    @wrap
    def adapt(parameters):
        while parameters[0] > 0.5:
            loss = (2 * parameters[0] + parameters[1]) ** 2
            gradients = autograd.grad(loss, parameters, create_graph=True)
            parameters = [p - 0.02 * g for p, g in zip(parameters, gradients, strict=True)]
        return parameters[0] * parameters[1]

    w, b = leaf(1), leaf(0.5)
    adapt([w, b]).backward()
    yield w.grad, b.grad


def one_after_the_other(x, n):
    a, b = x * 1, x * 2
    for _ in range(n):
        slope, _ = autograd.grad(a * b, [a, b], create_graph=True)
        a = a - slope
        b = b * a


def through_earlier_turns(x, n):
    y = x * x
    for _ in range(n):
        x = x - autograd.grad(y, x)[0]
        y = x * x
    return x


def of_a_result_used_inside(x, n):
    h = y = x * 1
    if n > 0:
        h = x * x
        y = h * h
    return autograd.grad(y, h)[0]


def of_a_result_that_may_be_older(x, n):
    older = x * 2
    y = older if n > 0 else x * x
    y.retain_grad()
    (older * y).backward()


def of_a_first_turn(x, n):
    y = x
    for _ in range(n):
        y = y - autograd.grad(y * x, y, create_graph=True)[0]


def of_an_item(x, n):
    states = [x * 1]
    for _ in range(n):
        states.append(states[-1] * x)
    return autograd.grad(states[-1], states[1])[0]


@pytest.mark.parametrize(
    "function",
    [
        one_after_the_other,
        through_earlier_turns,
        of_a_result_used_inside,
        of_a_result_that_may_be_older,
        of_a_first_turn,
        of_an_item,
    ],
)
def test_a_gradient_that_would_miss_a_path_is_refused(function):
    with pytest.raises(ambi.ConversionError, match=r"(?s)gradient would.*test_control_gradients"):
        ambi.to_static(function)(leaf(2), count(2))


@same_in_both_modes
def test_a_merged_tensor_has_a_gradient_of_its_own(wrap):
    @wrap
    def slopes(x, n):
        y = x * 1
        for _ in range(n):
            y = y - 0.1 * autograd.grad(y**3, y, create_graph=True)[0]
        y = y * x if n > 1 else y
        return autograd.grad(y * y * x, [y, x])

    for n in (0, 2):
        yield slopes(leaf(2), count(n))


# Higher orders


@both_places
@same_in_both_modes
def test_a_physics_informed_loss(wrap, inside):
    w = leaf(0.7, -0.4, 1.1)

    def solution(x, n):
        states = [x[:, None] * w]
        for _ in range(n):
            last = states[-1]
            states.append(ambi.tanh(last * w) if last.sum() > 0 else ambi.sin(last + w))
        return ambi.stack(states).sum((0, 2))

    def residual(x, n):
        u = solution(x, n)
        (slope,) = autograd.grad(u, x, create_graph=True)
        (curvature,) = autograd.grad(slope, x, create_graph=True)
        return ((curvature + u * slope) ** 2).mean()

    step = with_backward(wrap, residual, inside)
    for n in (0, 3):
        step(leaf(0.3, -0.8), count(n))
        yield w.grad


def on_all_rows_in_loops(function):
    program = ambi.to_static(function).program(nn.Parameter(ambi.ones((777, 3))), count(5))
    loops = re.findall(r"(?ms)^  \S[^\n]* = while\((.*?)^  }", program._compiled_text())
    on_whole = re.findall(r"777, 3\] = (\w+)", "".join(loops))
    return set(on_whole) - {"argument", "cond"}


def test_a_turn_touches_rows_at_any_order():
    def curvature(rows, n):
        written = rows * 1
        for i in range(1, n):
            if rows[i, 0] > 0:
                written[i] = written[i - 1] * written[i] * rows[i]
        (slope,) = autograd.grad(written * 2 if n > 1 else rows, rows, create_graph=True)
        return autograd.grad(slope, rows)

    assert on_all_rows_in_loops(curvature) == {"slice_update"}


def filled_until(rows, n):
    written = rows * 1
    for i in range(n):
        written[i] = ambi.sin(written[i - 1] * written[i])
        if written[i, 0] < 0:
            return written
    return written * 2


def test_returning_the_array_does_not_make_a_turn_touch_all_of_it():
    def curvature(rows, n):
        (slope,) = autograd.grad(filled_until(rows, n), rows, create_graph=True)
        return autograd.grad(slope, rows)

    assert on_all_rows_in_loops(curvature) == {"slice_update"}


@both_places
@same_in_both_modes
def test_the_returned_array_has_its_gradients(wrap, inside):
    def loss(rows, n):
        (slope,) = autograd.grad(filled_until(rows, n) ** 2, rows, create_graph=True)
        return (slope * slope).sum()

    step = with_backward(wrap, loss, inside)
    for n in (0, 2, 4):
        rows = nn.Parameter(ambi.asarray([[0.5], [1.0], [-1.0], [0.7]], dtype="float64"))
        step(rows, count(n))
        yield rows.grad


@same_in_both_modes
def test_a_result_is_not_made_up_in_each_turn_that_does_not_return(wrap):
    def grown(x, n):
        items = [x]
        for _ in range(n):
            items.append(items[-1] * x)
            if items[-1].sum() > 10:
                return ambi.stack(items)
        return x[None]

    for n in (0, 2, 9):
        x = leaf(2)
        wrap(grown)(x, count(n)).sum().backward()
        yield x.grad
    text = ambi.to_static(grown).program(x, count(1))._compiled_text()
    assert not re.search(r"(?m)^      \S+ float32\[size.* = broadcast", text)


def sines(x, n):
    items = []
    for i in range(n):
        items.append(ambi.sin(x[i] * x[: 1 + i % 2]))
    return items


@same_in_both_modes
def test_the_items_of_a_list_have_passes_of_their_own(wrap):
    x = leaf(1, 2, 3)
    for item in wrap(sines)(x, count(3)):
        item.sum().backward()
        yield x.grad.copy()


@same_in_both_modes
@pytest.mark.slow
def test_third_derivatives_through_many_items(wrap):
    x = leaf(*np.linspace(0, 1, 20))
    y = ambi.concatenate(wrap(sines)(x, count(20)))
    for _ in range(3):
        (y,) = autograd.grad((y * y).mean(), x, create_graph=True)
        yield y


def test_many_small_slices_add_up_in_a_recorded_pass():
    x = nn.Parameter(ambi.arange(24.0 * 16).reshape(24, 16) % 7)
    places = [np.s_[3], np.s_[3], np.s_[9:3:-2], np.s_[5:5], np.s_[:, 2], np.s_[1:], np.s_[2:4]]
    uses = np.zeros(x.shape)
    for place in places:
        uses[place] += 1
    y = sum((x[place] * x[place] * x[place]).sum() for place in places)
    for expected in (3 * x.detach().numpy() ** 2, 6 * x.detach().numpy(), 6):
        (y,) = autograd.grad(y.sum(), x, create_graph=True)
        np.testing.assert_array_equal(y.detach().numpy(), uses * expected)


# One node for a whole call


def two_results(x, y, n):
    for _ in range(n):
        x, y = ambi.sqrt(x), ambi.sqrt(y)
    return x, y


@same_in_both_modes
def test_results_of_one_loop_have_passes_of_their_own(wrap):
    x, y = leaf(4, 9), leaf(0, 16)
    first, second = wrap(two_results)(x, y, count(2))
    first.backward(retain_graph=True)
    yield finite(x.grad, y.grad)
    first.backward()
    second[1].backward()
    yield x.grad, y.grad


@same_in_both_modes
def test_they_do_inside_too(wrap):
    @wrap
    def both(x, y, n):
        first, second = two_results(x, y, n)
        first.backward()
        second.backward()

    x, y = leaf(4, 9), leaf(1, 16)
    both(x, y, count(2))
    yield x.grad, y.grad


def test_a_loop_that_a_pass_has_used_up_leaves_no_history():
    @ambi.to_static
    def step(h, n):
        c = h
        for _ in range(n):
            c = c * h
            h = ambi.tanh(c)
        h.backward()
        return h, c

    assert not any(result.requires_grad for result in step(leaf(1), count(2)))


@same_in_both_modes
def test_effects_happen_once_at_any_order(wrap, capsys):
    @wrap
    def power(x, n):
        y = x
        for i in range(n):
            print("turn", i)
            y = y * x * ambi.random.uniform()
        return y[y > 0]

    x = leaf(2, -3, 4)
    (slope,) = autograd.grad(power(x, count(2)), x, create_graph=True)
    slope.sum().backward()
    yield slope, x.grad, capsys.readouterr().out, ambi.random.uniform()


@both_places
@same_in_both_modes
def test_a_custom_rule_in_a_block(wrap, inside):
    scale = ambi.asarray(10.0)

    class Square(autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(ctx, head):
            (x,) = ctx.saved_tensors
            return head * x * scale if x.sum() > 3 else head

    def loss(x, n):
        for i in range(n):
            x = Square.apply(x) if i != 1 else x + 1
        return x.sum()

    x = leaf(0.5, 1.5)
    with_backward(wrap, loss, inside)(x, count(3))
    yield x.grad


@same_in_both_modes
def test_a_custom_rule_does_not_run_without_a_head(wrap, capsys):
    class Announced(autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x * 1

        @staticmethod
        def backward(ctx, head):
            print("backward")
            return head

    @wrap
    def step(x):
        announced = Announced.apply(x)
        (announced * x if x > 0 else x * x).backward()

    for x in (leaf(2), leaf(-2)):
        step(x)
        yield x.grad, capsys.readouterr().out


def test_a_weight_meets_rows_that_only_the_run_shows_to_be_as_many_in_each_turn():
    weight = ambi.random.normal(size=(4, 4))
    weight.requires_grad = True

    def recur(h, x, turns):
        for _ in range(turns):
            h = ambi.tanh(h @ weight.T + x)
        return h

    h, x = ambi.random.normal(size=(2, 3, 4))
    specs = ambi.TensorSpec(("rows", 4)), ambi.TensorSpec(("batch", 4)), ambi.TensorSpec((), int)
    program = ambi.to_static(recur).program(specs[1], specs[0], specs[2])
    other = ambi.to_static(lambda x, h, turns: recur(h, x, turns)).program(*specs)
    (expected,) = ambi.autograd.grad(recur(h, x, 3), [weight])
    for y in program(h, x, 3), other(x, h, 3):
        assert ambi.allclose(ambi.autograd.grad(y, [weight])[0], expected, atol=1e-5)
