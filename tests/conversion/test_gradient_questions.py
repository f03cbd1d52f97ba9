"""`requires_grad` and `is_leaf` after branches and loops: the eager answer, or a refusal."""

import pytest
from test_control_gradients import count, maybe_detached, some_paths
from both_modes import leaf, same_in_both_modes

import ambi
from ambi import autograd, nn

pytestmark = pytest.mark.filterwarnings("ignore:.*compiler")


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
