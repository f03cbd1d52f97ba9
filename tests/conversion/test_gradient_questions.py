"""Histories that only some paths give: backward passes, `requires_grad` and `is_leaf`."""

import pytest
from both_modes import both_places, count, leaf, same_in_both_modes, with_backward

import ambi
from ambi import autograd, nn

pytestmark = pytest.mark.filterwarnings("ignore:.*compiler")


def maybe_detached(x, n):
    return x.detach() if n > 1 else x * 2


def gains_a_history(x, n):
    y = ambi.ones(1)
    for _ in range(n % 2):
        y = y * x
    return y


def loses_its_history(x, n):
    for _ in range(1, n):
        x = x.detach() * 2
    return x * 2


def written_on_one_path(x, n):
    y = ambi.ones(1)
    if n < 2:
        y += x
    return y


def item_of_a_mixed_list(x, n):
    return [x * 2, x * 3, x.detach()][n]


some_paths = pytest.mark.parametrize(
    "function",
    [maybe_detached, gains_a_history, loses_its_history, written_on_one_path, item_of_a_mixed_list],
)


@some_paths
@both_places
@same_in_both_modes
def test_backward_raises_on_a_path_without_a_history(wrap, function, inside):
    step, x = with_backward(wrap, function, inside), leaf(2)
    step(x, count(1))
    with pytest.raises(RuntimeError, match="depends on nothing"):
        step(x, count(2))
    with_backward(wrap, lambda x, n: function(x, n) + x, inside)(x, count(2))
    yield x.grad


@some_paths
@same_in_both_modes
def test_backward_can_be_guarded(wrap, function):
    x = leaf(2)
    for n in (2, 1):
        loss = wrap(function)(x, count(n)).sum()
        if loss.requires_grad:
            loss.backward()
        yield x.grad


@both_places
@same_in_both_modes
def test_a_history_may_give_no_gradient(wrap, inside):
    class Blocked(autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 2)
        backward = staticmethod(lambda ctx, head: None)

    for block in (Blocked.apply, ambi.sign):
        x = leaf(2)
        with_backward(wrap, lambda x, n, f=block: f(x) if n > 1 else x * 2, inside)(x, count(2))
        yield x.grad


def refused(function):
    with pytest.raises(ambi.ConversionError, match=r"(?s)on the path.*test_gradient_questions"):
        ambi.to_static(function)(leaf(2), count(2))


@some_paths
def test_an_answer_that_depends_on_the_path_is_refused(function):
    refused(lambda x, n: function(x, n).requires_grad)
    refused(lambda x, n: ambi.sin(function(x, n)).is_leaf)
    refused(lambda x, n: setattr(function(x, n), "requires_grad", True))


def test_so_is_one_that_depends_on_the_turn():
    def lost(x, n):
        for _ in range(n):
            x = x.detach() * (2 if x.requires_grad else 3)
        return x

    def gained(x, n):
        y = ambi.ones(1)
        for _ in range(n):
            y = y * x * (2 if y.requires_grad else 3)
        return y

    def lost_through_another(x, n):
        a, b = x * 1, x * 2
        for _ in range(n):
            a, b = b * (2 if a.requires_grad else 3), b.detach()
        return a

    for function in (lost, gained, lost_through_another):
        refused(function)


def test_a_choice_between_a_leaf_and_a_result_is_refused():
    refused(lambda x, n: (x if n > 1 else x * 2).is_leaf)


@same_in_both_modes
def test_an_answer_that_all_paths_share_is_given(wrap):
    @wrap
    def answers(x, n):
        either, carried, total = x * 2 if n > 1 else x * 3, x * 1, ambi.zeros(1)
        for _ in range(n):
            carried = carried * (2 if carried.requires_grad else 3)
        for _ in range(40):
            total = total + x
        maybe = maybe_detached(x, n)
        tensors = [either, carried, total, maybe * x, maybe.detach()]
        return carried, [t.requires_grad for t in tensors], either.is_leaf

    for n in (0, 2):
        carried, *found = answers(leaf(2), count(n))
        assert found == [[True, True, True, True, False], False]
        yield carried


@same_in_both_modes
def test_the_library_does_not_ask(wrap):
    class Double(autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 2)
        backward = staticmethod(lambda ctx, head: head * 2)

    @wrap
    def use(x, n):
        y = maybe_detached(x, n)
        print(y)
        return Double.apply(y), ambi.grad(lambda v: (v * v).sum())(y), nn.Softmax(0)(y)

    for n in (1, 2):
        yield use(leaf(2), count(n))
