"""Gradients, layouts and numbers at the boundary of a static call."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ambi
from ambi import autograd

both_modes = pytest.mark.parametrize("wrap", [lambda f: f, ambi.to_static], ids=["eager", "static"])


def leaf(values, dtype=None):
    tensor = ambi.array(values, dtype)
    tensor.requires_grad = True
    return tensor


def symbolic(function, dtype, *shape):
    return ambi.to_static(function, input_spec=[ambi.TensorSpec(shape, dtype)])


@both_modes
def test_a_result_gets_the_gradient_of_results_computed_from_it(wrap):
    @wrap
    def f(x):
        hidden = x * 2
        hidden.retain_grad()
        return hidden, (hidden * hidden).sum()

    x = leaf([1.0, 2.0])
    hidden, loss = f(x)
    assert autograd.grad(loss + hidden.sum(), hidden, retain_graph=True)[0].tolist() == [5, 9]
    loss.backward()
    assert (hidden.grad.tolist(), x.grad.tolist()) == ([4, 8], [8, 16])


@both_modes
def test_unrelated_results_have_a_backward_pass_each(wrap):
    a, b = leaf(2.0), leaf(3.0)
    spent = a * a
    spent.backward()
    first, second, third = wrap(lambda a, b, c: (a * a, b * b, c * 2))(a, b, spent)
    first.backward()
    second.backward()
    assert (a.grad.item(), b.grad.item(), third.item()) == (8, 6, 8)


@both_modes
def test_a_leaf_made_inside_keeps_its_request_and_gradient(wrap):
    @wrap
    def f(x):
        z = x * 1
        z.attach_grad()
        (z * z).sum().backward()
        return z

    z = f(ambi.ones(2))
    assert (z.is_leaf, z.grad_req, z.grad.tolist()) == (True, "write", [2, 2])


@both_modes
def test_an_outside_view_can_be_thawed_and_asked_for(wrap):
    frozen, trained = ambi.arange(4.0).reshape(2, 2), leaf([1.0, 2.0, 3.0])[:2]
    f = wrap(lambda x: ((frozen * trained * x).sum(), frozen))
    assert f(ambi.ones(2))[1] is frozen
    frozen.requires_grad = True
    gradients = autograd.grad(f(ambi.ones(2))[0], [frozen, trained])
    assert [g.tolist() for g in gradients] == [[[1, 2], [1, 2]], [2, 4]]


@both_modes
def test_a_custom_rule_runs_at_each_backward_pass(wrap):
    scale, calls = ambi.ones(1), ambi.zeros(())

    class Scaled(autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x

        @staticmethod
        def backward(ctx, grad):
            calls[...] += 1
            return grad * scale

    f, x = wrap(lambda x: Scaled.apply(x) * 2), leaf([1.0])
    for _ in range(2):
        y = f(x)
        scale *= 10
        y.backward()
    assert (x.grad.item(), calls.item()) == (220, 2)


@both_modes
def test_a_written_detached_result_still_shares_memory(wrap):
    @wrap
    def f(x):
        twin = x.detach()
        twin += 1
        return twin

    x = ambi.ones(1)
    f(x)[...] *= 3
    assert x.item() == 6


def cut_late(x):
    y = x * 2
    x.attach_grad()
    return y


def return_a_new_leaf(x):
    z = x.detach().copy()
    z.requires_grad = True
    return z, z * z


@pytest.mark.parametrize("function", [cut_late, return_a_new_leaf])
def test_histories_that_a_call_cannot_rebuild_are_refused(function):
    with pytest.raises(ambi.ConversionError, match=r"test_static_boundary\.py"):
        ambi.to_static(function)(leaf([1.0]) * 3)


def test_a_gradient_between_related_arguments_is_refused():
    a = leaf([1.0])
    with pytest.raises(ambi.ConversionError, match="computed outside"):
        ambi.to_static(lambda a, b: autograd.grad(a * b, [a, b]))(a, a * 3)


def test_a_program_that_delivers_gradients_refuses_a_frozen_weight():
    w = leaf([1.0])
    program = ambi.to_static(lambda x: (w * x).backward()).program(ambi.ones(1))
    w.requires_grad = False
    with pytest.raises(RuntimeError, match="need for gradients"):
        program(ambi.ones(1))


@both_modes
def test_a_failed_step_keeps_the_old_gradient(wrap):
    w = ambi.ones(2)
    w.attach_grad()
    step = wrap(lambda i: w[i].sum().backward())
    step(ambi.asarray([1]))
    with pytest.raises(IndexError):
        step(ambi.asarray([5]))
    assert w.grad.tolist() == [0, 1]


@both_modes
def test_half_precision_gradients_do_not_overflow_on_the_way(wrap):
    x = leaf([300], "float16")
    wrap(ambi.asinh)(x).backward()
    assert_allclose(x.grad.item(), 1 / 300, rtol=1e-3)


def write_first(x):
    x.T.reshape(-1)[0] = 9
    return (x * 2).T


@pytest.mark.parametrize("declared", [False, True])
def test_a_reshape_is_a_view_where_it_is_eagerly(declared):
    f = symbolic(write_first, "float64", "n", 3) if declared else ambi.to_static(write_first)
    for shape, order in [((2, 3), "C"), ((2, 3), "F"), ((5, 3), "F"), ((1, 3), "C"), ((4, 3), "C")]:
        arrays = [np.zeros(shape, order=order) for _ in range(2)]
        actual, expected = f(ambi.asarray(arrays[0])), write_first(ambi.asarray(arrays[1]))
        assert arrays[0].tolist() == arrays[1].tolist()
        assert actual.numpy().flags.c_contiguous == expected.numpy().flags.c_contiguous


def test_a_symbolic_size_computes_as_a_python_number():
    def f(x):
        n = x.shape[0]
        return x[0] * -(n / 3 * 0.1) * n**-0.5, isinstance(n, int), n / 2

    x = ambi.ones(7, "float64")
    actual, expected = symbolic(f, "float64", "n")(x), f(x)
    assert (actual[0].item(), *actual[1:]) == (expected[0].item(), True, 3.5)
    assert symbolic(lambda x: f"mask{x.shape[0]}", "float64", "n")(x) == "mask7"


def test_a_symbolic_size_never_wraps():
    below = symbolic(lambda x: (x < x.shape[0]).sum(), "int8", "n")
    assert [below(ambi.ones(n, "int8")).item() for n in (5, 200)] == [5, 200]
    with pytest.raises(OverflowError):
        symbolic(lambda x: x + x.shape[0], "uint8", "n")(ambi.ones(300, "uint8"))


def test_threads_that_share_a_function_get_different_draws():
    draw, firsts = ambi.to_static(lambda: ambi.random.random(2**17, "float64")), []
    threads = [
        threading.Thread(target=lambda: firsts.extend([draw()[0].item() for _ in range(40)]))
        for _ in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(set(firsts)) == 120
