"""What `native` rewrites, and that what it keeps of weights follows them."""

import math
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ambi
import ambi.nn.functional as F
from ambi import nn, optim


def normal(*shape, dtype="float32"):
    return ambi.random.normal(size=shape, dtype=dtype)


def ops_of(program):
    return [op for partition in program.partitions for op in partition.ops]


def kernels(program, *inputs):
    return " ".join(row.name for row in program.profile(*inputs))


def convolutional():
    net = nn.Sequential(
        nn.Conv2d(3, 32, 3),
        nn.BatchNorm2d(32),
        nn.ReLU(),
        nn.Conv2d(32, 40, 3, stride=2, padding=1, groups=2, bias=False),
        nn.BatchNorm2d(40),
        nn.Flatten(),
        nn.Linear(None, 20),
    )
    with ambi.no_grad():
        net(normal(8, 3, 7, 7) * 3 + 1)
        net[1].weight[...] = normal(32)
    return net.eval()


# Weights


@pytest.mark.parametrize("folds", [True, False])
def test_batch_norm_is_folded_and_weights_are_packed(folds):
    net, x = convolutional(), normal(8, 3, 7, 7)
    program = net.program(x).optimize_for("native", fold_batch_norm=folds)
    with ambi.no_grad():
        assert_allclose(program(x).numpy(), net(x).numpy(), rtol=1e-4, atol=1e-5)
    ran = kernels(program, x)
    assert ran.count("packed_conv") == 2 and "packed_matmul" in ran
    assert ("multiply" in ran) != folds and "rsqrt" not in ran and "pack " not in ran


def test_a_folded_program_has_every_gradient():
    net, x = convolutional(), normal(2, 3, 7, 7)
    program, parameters = net.program(x).optimize_for("native"), list(net.parameters())
    got, expected = (ambi.autograd.grad((f(x) ** 2).sum(), parameters) for f in (program, net))
    for a, b in zip(got, expected, strict=True):
        assert_allclose(a.numpy(), b.numpy(), rtol=1e-3, atol=1e-4)


def write_in_place(net):
    net[0].weight *= 2


def write_through_a_view(net):
    net[3].weight[1, :, 0][3] = 7


def write_through_numpy(net):
    net[6].weight.numpy()[...] *= -1


def write_through_dlpack(net):
    np.from_dlpack(net[0].weight.detach())[...] *= 3


def move_the_statistics(net):
    net.train()(normal(4, 3, 7, 7) + 5)
    net.eval()


def load(net):
    net.load_state_dict({name: t.numpy() * 2 for name, t in net.state_dict().items()})


def take_a_static_step(net):
    optimizer = optim.SGD(net.parameters(), lr=0.1)
    for p in net.parameters():
        p.grad = ambi.ones_like(p)
    ambi.to_static(optimizer.step)()


CHANGES = [
    write_in_place,
    write_through_a_view,
    write_through_numpy,
    write_through_dlpack,
    move_the_statistics,
    load,
    take_a_static_step,
]


@pytest.fixture(params=["native", "onednn"])
def backend(request):
    return request.getfixturevalue("onednn") if request.param == "onednn" else request.param


def test_later_changes_to_weights_are_followed(backend):
    net, x = convolutional(), normal(8, 3, 7, 7)
    with ambi.no_grad():
        program = net.program(x).optimize_for(backend)
        for change in CHANGES:
            before = program(x).numpy()
            change(net)
            expected = net(x).numpy()
            assert not np.allclose(before, expected), change.__name__
            scale = np.abs(expected).max()
            assert_allclose(
                program(x).numpy(), expected, atol=1e-5 * scale, err_msg=change.__name__
            )


@pytest.mark.parametrize("origin", ["exported", "imported"])
def test_memory_that_numpy_can_write_is_read_each_time(backend, origin):
    x = normal(8, 16)
    weight = normal(16, 32) if origin == "exported" else ambi.asarray(normal(16, 32).numpy().copy())
    function = ambi.to_static(lambda x: x @ weight, backend=backend)
    function(x)
    array = weight.numpy()
    for _ in range(2):
        array += 1
        assert_allclose(function(x).numpy(), x.numpy() @ array, atol=1e-4)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("depth", "columns"), [(1, 16), (700, 17), (65, 530)])
def test_packed_products_of_any_size(dtype, depth, columns):
    weight = normal(columns, depth, dtype=dtype)
    function = ambi.to_static(lambda x: F.relu(F.linear(x, weight) + 1))
    program = function.program(ambi.TensorSpec((2, "rows", depth), dtype))
    for rows in (1, 3, 50, 0):
        x = normal(2, rows, depth, dtype=dtype)
        expected = np.maximum(x.numpy() @ weight.numpy().T + 1, 0)
        assert_allclose(program(x).numpy(), expected, atol=2e-4 if dtype == "float32" else 1e-12)
    assert "packed_matmul" in kernels(program, normal(2, 9, depth, dtype=dtype))


def test_weights_in_branches_and_loops_are_packed_once():
    first, second = normal(16, 16), normal(16, 16)

    def f(x, n):
        for _ in range(n):
            x = ambi.tanh(x @ (first * 0.3)) if x[0, 0] > 0 else ambi.tanh(x @ second.T * 0.3)
        return x

    x, n = normal(8, 16), ambi.asarray(9)
    program = ambi.to_static(f).program(x, n)
    for _ in range(2):
        assert_allclose(program(x, n).numpy(), f(x, n).numpy(), atol=1e-4)
        first[...], second[...] = normal(16, 16), normal(16, 16)
    names = kernels(program, x, n).replace("(", " ").replace(",", " ").split()
    assert "packed_matmul" in names and not {"pack", "derive", "matmul"} & set(names)


# Products of which a slice is read


def shapes_of_products(function, *inputs):
    program = ambi.to_static(function).program(*inputs)
    lines = program._compiled_text().splitlines()
    return [re.search(r"\[(.*?)\]", line)[1] for line in lines if "= matmul(" in line], program


NARROWED = {
    "the last position": (lambda x, w, y: F.linear(x, w.T, w[0])[:, -1], "2, 1, 3"),
    "of one sequence": (lambda x, w, y: (x @ w)[1, -1], "1, 1, 3"),
    "in reverse": (lambda x, w, y: ambi.tanh(x @ w + y)[:, ::-2], "2, 3, 3"),
    "beside a broadcast": (lambda x, w, y: (y[:, :1] * (x @ w))[:, 1:3], "2, 2, 3"),
    "under a broadcast": (lambda x, w, y: (x[:, :1] @ w + y)[:, 1:3], "2, 1, 3"),
    "transposed": (lambda x, w, y: (x.swapaxes(1, 2) @ y)[:, 2], "2, 1, 3"),
    "of a stack": (lambda x, w, y: (x.swapaxes(1, 2) @ y)[1], "1, 4, 3"),
    "regrouped": (lambda x, w, y: (x @ w).reshape(5, 2, 3)[:, 1], "2, 5, 3"),
    "read twice": (lambda x, w, y: (z := x @ w)[:, -1] + z.sum(), "2, 5, 3"),
}


@pytest.mark.parametrize("name", NARROWED)
def test_only_the_rows_that_are_read_are_multiplied(name):
    function, shape = NARROWED[name]
    inputs = normal(2, 5, 4), normal(4, 3), normal(2, 5, 3)
    shapes, program = shapes_of_products(lambda *inputs: function(*inputs).copy(), *inputs)
    assert shapes == [shape]
    assert_allclose(program(*inputs).numpy(), function(*inputs).numpy(), atol=1e-5)


def test_the_last_of_any_number_of_rows_is_multiplied_alone_in_a_loop():
    weight = normal(4, 4)

    def extend(x):
        while len(x) < 6:
            x = ambi.concatenate([x, ambi.tanh(x @ weight)[-1][None]])
        return x

    shapes, program = shapes_of_products(extend, ambi.TensorSpec(("rows", 4)))
    assert shapes == ["1, 4"]
    for x in normal(1, 4), normal(3, 4), normal(7, 4):
        assert_allclose(program(x).numpy(), extend(x).numpy(), atol=1e-5)


# Idioms


def by_hand(scores):
    powers = ambi.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


KEEP = np.tril(np.ones((5, 6), bool), -1)  # the first query sees no key
ATTENTIONS = {
    "plain": lambda q, k, v: F.softmax(q @ k.mT / math.sqrt(4), -1) @ v,
    "scaled_first": lambda q, k, v: by_hand((q * 0.5) @ k.mT) @ v,
    "added_mask": lambda q, k, v: F.softmax(0.5 * (q @ k.mT) + np.where(KEEP, 0, -np.inf), -1) @ v,
    "infinite_fill": lambda q, k, v: by_hand(ambi.where(KEEP, q @ k.mT, -ambi.inf)) @ v,
    "finite_fill": lambda q, k, v: F.softmax(ambi.where(~KEEP, -1e9, q @ k.mT * 0.5), -1) @ v,
    "shared_keys": lambda q, k, v: F.softmax(q @ k[:1].mT, -1) @ v[0],
}


def compare(function, op, inputs):
    """Values and gradients, with NaN in the same places."""
    for x in inputs:
        x.requires_grad = True
    program = ambi.to_static(function).program(*inputs).optimize_for("native")
    assert ops_of(program).count(op) == 1, ops_of(program)
    got, expected = program(*inputs), function(*inputs)
    assert_allclose(got.numpy(), expected.numpy(), atol=1e-12)
    head = normal(*got.shape, dtype="float64")
    gradients = (ambi.autograd.grad(y, inputs, head) for y in (got, expected))
    for a, b in zip(*gradients, strict=True):
        assert_allclose(a.numpy(), b.numpy(), atol=1e-11)
    return program


@pytest.mark.parametrize("name", ATTENTIONS)
def test_attention_is_recognised(name):
    inputs = [normal(2, *shape, dtype="float64") for shape in ((5, 4), (6, 4), (6, 3))]
    assert "matmul" not in ops_of(compare(ATTENTIONS[name], "attention", inputs))
    assert "attention" in kernels(ambi.to_static(ATTENTIONS[name]).program(*inputs), *inputs)


def test_attention_with_its_nan_weights_cleared_is_recognised():
    def function(q, k, v, mask):
        weights = F.softmax(q @ k.mT + mask, -1)
        return ambi.where(ambi.isnan(weights), np.zeros(1), weights) @ v

    q, k, v = (normal(2, *shape, dtype="float64") for shape in ((5, 4), (6, 4), (6, 3)))
    program = compare(function, "attention", [q, k, v, normal(5, 6, dtype="float64")])
    with ambi.no_grad():
        q[0, 2, 1], q[0, 3, 0], v[1, 0, 0] = ambi.nan, ambi.inf, ambi.inf
        inputs = q, k, v, np.where(KEEP, 0, -np.inf)
        assert_allclose(program(*inputs).numpy(), function(*inputs).numpy(), atol=1e-12)


def test_a_replaced_score_is_not_read():
    q, k, v = normal(5, 4), normal(6, 4), normal(6, 3)
    k[5] = ambi.nan
    function = ATTENTIONS["finite_fill"]
    assert_allclose(ambi.to_static(function)(q, k, v).numpy(), function(q, k, v).numpy(), atol=1e-6)


def centered(x):
    return x - x.mean(axis=-1, keepdims=True)


def mean_square(x):
    return (x**2).mean(axis=-1, keepdims=True)


NORMS = {
    "variance": lambda x, w: centered(x) / ambi.sqrt(x.var(axis=-1, keepdims=True) + 1e-5) * w + w,
    "squares": lambda x, w: w * (centered(x) * (mean_square(centered(x)) + 1e-5) ** -0.5),
    "bias_alone": lambda x, w: centered(x) * (1 / ambi.sqrt(1e-3 + mean_square(centered(x)))) + w,
    "root_mean_square": lambda x, w: x * ambi.rsqrt(mean_square(x) + 1e-6) * w,
}


@pytest.mark.parametrize("name", NORMS)
def test_normalisation_is_recognised(name):
    inputs = [normal(3, 7, dtype="float64"), normal(7, dtype="float64")]
    assert ops_of(compare(NORMS[name], "layer_norm", inputs)) == ["layer_norm"]
    with ambi.no_grad():
        program = ambi.to_static(NORMS[name], backend="native").program(*inputs)
    assert ops_of(program) == ["layer_norm"]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: centered(x) / ambi.sqrt(x.var(axis=-1, keepdims=True, ddof=1) + 1e-5),
        lambda x: centered(x) / ambi.sqrt(x.var(axis=0, keepdims=True) + 1e-5),
        lambda x: centered(x) / ambi.sqrt(mean_square(x) + 1e-5),
        lambda x: x / ambi.sqrt(mean_square(x.detach()) + 1e-5),
        lambda x: F.softmax(x @ x.T, 0) @ x,
        lambda x: ambi.exp(x) / ambi.exp(x).sum(axis=-1, keepdims=True),
    ],
)
def test_near_misses_are_left_alone(function):
    x = normal(4, 4)
    program = ambi.to_static(function, backend="native").program(x)
    assert not {"layer_norm", "attention"} & set(ops_of(program))
    assert_allclose(program(x).numpy(), function(x).numpy(), atol=1e-5)
