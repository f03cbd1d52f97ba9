"""The tape: requests, modes, writes, higher orders and custom rules."""

import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ambi
from ambi import autograd


def leaf(values, dtype=None):
    tensor = ambi.array(values, dtype)
    tensor.requires_grad = True
    return tensor


@pytest.mark.parametrize(("request_", "passes"), [("null", 0), ("write", 1), ("add", 2)])
def test_a_request_applies_to_the_sum_of_all_uses(request_, passes):
    a, b = ambi.asarray([1.0, 2.0]), leaf([3.0, 5.0])
    a.attach_grad(request_)
    first = a.grad
    for _ in range(2):
        (a * a + a * b).backward()
    assert a.grad.tolist() == [5 * passes, 9 * passes]
    assert (a.grad is first) == (request_ != "write")


def test_gradients_of_different_leaves_share_no_memory():
    a, b, head = leaf([1.0]), leaf([1.0]), ambi.ones(1)
    ((a + b) * 1).backward(head)
    (a + b).backward(head)
    a.grad *= 5
    assert (a.grad.item(), b.grad.item(), head.item()) == (10, 2, 1)


def test_modes_nest_and_belong_to_their_thread():
    x, seen = leaf(1.0), []
    with ambi.no_grad():
        thread = threading.Thread(target=lambda: seen.append((x * 2).requires_grad))
        thread.start()
        thread.join()
        with autograd.record():
            seen.append((x * 2).requires_grad)
        seen.append((x * 2).requires_grad)
    seen.append(ambi.no_grad()(lambda: x * 2)().requires_grad)
    assert seen == [True, True, False, False]
    assert autograd.is_recording()


def test_attach_grad_cuts_the_history_and_retain_grad_keeps_it():
    x = leaf(2.0)
    cut, kept = x * 3, x * 5
    cut.attach_grad()
    kept.retain_grad()
    (cut * kept).backward()
    assert (cut.grad.item(), kept.grad.item(), x.grad.item()) == (10, 6, 30)
    assert (cut.is_leaf, kept.is_leaf) == (True, False)


def test_a_graph_serves_once_unless_it_is_retained():
    x = leaf(3.0)
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()
    assert x.grad.item() == 12


def test_freezing_and_thawing_loses_no_use():
    x = leaf(1.0)
    before = x * 2
    x.requires_grad = False
    frozen = x * 100
    x.requires_grad = True
    assert autograd.grad(before + frozen + x * 3, x)[0].item() == 5


def test_a_loop_of_row_writes_keeps_each_saved_row():
    w, rows = leaf(1.0), ambi.ones((101, 2))
    for i in range(100):
        rows[i + 1] = rows[i] * w
    last = rows[-1].sum()
    rows[...] = 0
    last.backward()
    assert w.grad.item() == 200


def test_views_of_views_reach_their_base_in_one_step():
    base, w = ambi.zeros((2, 40)), leaf(1.0)
    view, expected = base, np.arange(80).reshape(2, 40)
    for _ in range(3):
        view, expected = (v[:, 1:][:, ::-1][:, 1::2].T.T for v in (view, expected))
    view[...] = w
    (base * ambi.arange(80).reshape(2, 40)).sum().backward()
    assert w.grad.item() == expected.sum()
    assert base.numpy().ravel().nonzero()[0].tolist() == sorted(expected.ravel())


def test_misuse_is_named():
    x = leaf([1.0, 2.0])
    with pytest.raises(RuntimeError, match="requires gradients"):
        ambi.ones(2).backward()
    with pytest.raises(RuntimeError, match="no_grad"):
        x[0] = 1
    with pytest.raises(RuntimeError, match="leaf"):
        (x * 2).requires_grad = False
    with pytest.raises(TypeError, match="int64"):
        leaf([1])
    with pytest.raises(ValueError, match=r"\(3,\) and \(2,\)"):
        x.backward(ambi.ones(3))
    with pytest.raises(ValueError, match="'null', 'write' or 'add'"):
        x.grad_req = "sum"
    assert (x.tolist(), x.grad) == ([1, 2], None)


def test_overwriting_a_saved_value_is_safe():
    x, w = leaf([1.0, 2.0]), leaf([3.0, 4.0])
    y = ambi.exp(x * 0) * x * w
    z = ambi.tanh(y * 0)
    total = y.sum() + z.sum()
    z[0] = 9
    with ambi.no_grad():
        w *= 100
        x.detach()[1] = -7
    total.backward()
    assert (x.grad.tolist(), w.grad.tolist()) == ([3, 4], [1, 2])


def test_a_view_catches_up_with_writes_through_other_views():
    x = leaf([1.0, 2.0])
    base = ambi.zeros((2, 2))
    column = base.T[0]
    base[1] = x * x
    base.reshape(-1)[0] += 3 * x[1]
    assert column.requires_grad
    (column * ambi.asarray([1.0, 10.0])).sum().backward()
    assert x.grad.tolist() == [20, 3]


def test_a_write_of_constants_stops_the_gradient_there():
    x = leaf([1.0, 2.0, 3.0])
    y = x * 2
    y[1:2] = 0
    y.backward()
    assert x.grad.tolist() == [2, 0, 2]


def test_a_detached_tensor_has_a_history_of_its_own():
    x, w = leaf([1.0]), leaf([1.0])
    y = x * 2
    detached = y.detach()
    detached += w * 3
    (detached + 10 * y).backward()
    assert (y.item(), x.grad.item(), w.grad.item()) == (5, 20, 3)


def test_grad_returns_gradients_and_leaves_the_leaves_alone():
    x, unused = leaf([1.0, 2.0]), leaf([1.0])
    middle = x * 3
    found = autograd.grad([(middle**2).sum(), middle], [x, middle, unused], [None, [1.0, 0.0]])
    assert [g.tolist() for g in found] == [[21, 36], [7, 12], [0]]
    assert x.grad is None


def test_function_transforms_nest_to_any_order():
    derivative = ambi.sin
    for expected in (np.cos(0.5), -np.sin(0.5), -np.cos(0.5), np.sin(0.5)):
        derivative = ambi.grad(derivative)
        assert_allclose(derivative(0.5).item(), expected, rtol=1e-6)
    assert ambi.grad(lambda x: x * ambi.grad(lambda y: x + y)(x))(1.0).item() == 1


def test_value_and_grad_follows_structures_and_stays_differentiable_in_closures():
    w = leaf(3.0)
    value, (params, x) = ambi.value_and_grad(lambda p, x: p["a"] * x * w, (0, 1))({"a": 2.0}, 5.0)
    assert (value.item(), params["a"].item(), x.item()) == (30, 15, 6)
    x.backward()
    assert w.grad.item() == 2
    assert not ambi.grad(lambda v: v * v)(2.0).requires_grad


def test_second_derivatives_pass_through_writes():
    def f(x):
        y = ambi.zeros(3, "float64")
        y[1:] = x * x
        y[1:] *= y[:0:-1].copy()
        return y.sum()  # 2 a² b²

    x = leaf([2.0, 3.0], "float64")
    (first,) = autograd.grad(f(x), x, create_graph=True)
    (second,) = autograd.grad(first[0], x)
    assert (first.tolist(), second.tolist()) == ([72, 48], [36, 48])


def test_a_recorded_gradient_does_not_outlive_its_leaf():
    memory = np.ones(3)
    reference, x = weakref.ref(memory), ambi.asarray(memory)
    x.requires_grad = True
    (x * x).backward(create_graph=True)
    assert x.grad.requires_grad
    del memory, x
    assert reference() is None


def test_complex_gradients_are_those_of_the_real_and_imaginary_parts():
    def f(z):
        return (abs(ambi.exp(z) * z.conj() + 1j) + (z * z).imag + ambi.sign(z).real).sum()

    z = leaf([0.3 - 0.7j], "complex128")
    f(z).backward()
    slopes = [((f(z + 1e-6 * d) - f(z - 1e-6 * d)) / 2e-6).item() for d in (1, 1j)]
    assert_allclose(z.grad.item(), complex(*slopes), rtol=1e-7)


class ScaledExp(autograd.Function):
    @staticmethod
    def forward(ctx, x, scale):
        result = ambi.exp(x * scale)
        ctx.save_for_backward(result)
        ctx.scale = scale
        return result, x > 0

    @staticmethod
    def backward(ctx, head, _):
        return head * ctx.saved_tensors[0] * ctx.scale, None


def test_a_custom_rule_is_used_to_any_order():
    second = ambi.grad(ambi.grad(lambda x: ScaledExp.apply(x, 3)[0]))
    assert_allclose(second(0.5).item(), 9 * np.exp(1.5), rtol=1e-6)


@pytest.mark.parametrize(
    ("rule", "error", "text"),
    [
        (lambda ctx, g: (g, g), ValueError, "1 arguments"),
        (lambda ctx, g: g[:1], ValueError, r"\(1,\)"),
        (lambda ctx, g: {}["missing"], KeyError, "missing"),
    ],
)
def test_a_faulty_rule_raises(rule, error, text):
    methods = {"forward": staticmethod(lambda ctx, x: x), "backward": staticmethod(rule)}
    y = type("Faulty", (autograd.Function,), methods).apply(leaf([1.0, 2.0]))
    with pytest.raises(error, match=text):
        y.backward()
    assert autograd.is_recording()


def test_a_deep_graph_needs_no_stack():
    x = leaf([1.0, 1.0])

    def chain():
        y = x * 1
        for _ in range(20_000):
            y = y + 1
            y[0] = y[1]
        return y

    previous = threading.stack_size(2**19)
    thread = threading.Thread(target=lambda: (chain(), chain().backward()))
    thread.start()
    thread.join()
    threading.stack_size(previous)
    assert x.grad.tolist() == [0, 2]


@pytest.mark.parametrize("wrap", [lambda f: f, ambi.to_static], ids=["eager", "static"])
def test_a_function_may_write_only_to_arguments_that_need_no_gradient(wrap):
    class Double(ambi.autograd.Function):
        @staticmethod
        def forward(ctx, x, target):
            if not ambi._native.is_tracing():
                x.numpy()  # lending the memory is no write
            target[:1] *= 2
            return x * 2

    x, plain = ambi.ones(2), ambi.ones(2)
    x.requires_grad = True
    assert wrap(Double.apply)(x, plain).requires_grad and plain.tolist() == [2, 1]
    with pytest.raises(RuntimeError, match=r"Double\.forward wrote to its argument 1"):
        wrap(lambda: Double.apply(x, x * 1))()


@pytest.mark.parametrize("shape", [(), (2,), (2, 2)])
def test_a_gradient_of_the_wrong_shape_names_its_function(shape):
    class Wrong(ambi.autograd.Function):
        forward = staticmethod(lambda ctx, x: x)
        backward = staticmethod(lambda ctx, grad: ambi.ones(shape))

    x = ambi.ones(3)
    x.requires_grad = True
    with pytest.raises(ValueError, match=r"Wrong\.backward .* argument 0, which has shape \(3,\)"):
        Wrong.apply(x).backward()
