"""What the compiler makes of programs, and that it changes no result."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ambi
import ambi.nn.functional as F
from ambi import nn

VIEWS = {"constant", "reshape", "transpose", "broadcast", "slice"}


def kernels(function, *arguments):
    """The names of the nodes that compute, with a list of its members for a fused one."""
    text = ambi.to_static(function).program(*arguments)._compiled_text()
    nodes = []
    for indent, name in re.findall(r"^( +)%.*\] = (\w+)\(", text, re.MULTILINE):
        if len(indent) == 2:
            nodes.append([] if name == "fused" else name)
        elif name != "constant":
            nodes[-1].append(name)
    return [node for node in nodes if isinstance(node, list) or node not in VIEWS]


def test_dead_repeated_and_constant_work_is_removed():
    def f(x):
        ambi.sort(x)
        return ambi.exp(x.copy()) * (ambi.ones(3) + 2) + ambi.exp(x.T.T.reshape(3))

    assert kernels(f, ambi.ones(3)) == [["exp", "multiply", "add"]]


def test_a_norm_joins_the_loop_before_it_and_activations_join_products():
    def f(x, w):
        return F.relu(F.layer_norm(F.gelu(x) + x, (16,)) @ w + 1)

    rows, product = kernels(f, ambi.ones((4, 16)), ambi.ones((16, 8)))
    assert rows[:3] == ["gelu", "add", "sum"]
    assert product == ["matmul", "add", "relu"]


def test_a_network_stays_channels_last_between_its_ends():
    block = nn.Sequential(nn.Conv2d(4, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU())
    net = nn.Sequential(block, nn.MaxPool2d(2), block)
    text = ambi.to_static(net).program(ambi.ones((2, 4, 8, 8)))._compiled_text()
    assert len(re.findall(r"\[2, \d, \d, \d\] = transpose", text)) == 2


def test_a_reader_in_between_splits_a_loop():
    def f(x):
        a = ambi.exp(x) + 1
        return ambi.sort(a) * a + 2

    assert kernels(f, ambi.ones(5)) == [["exp", "add"], "sort", ["multiply", "add"]]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64", "int8", "uint64"])
def test_generated_loops_give_the_bits_of_built_in_ones(dtype):
    def f(x, y):
        wide = F.gelu(x * y + x) / (ambi.exp(y) - ambi.log(x)) * 0 + ambi.tanh(x - y)
        return wide, x * y + x // y - x % y, ambi.maximum(x, y).astype("int16") >> 1, 1 / (x * 0)

    special = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-40, 3e38, 1e-7]
    values = np.append(np.random.default_rng(0).normal(0, 20, 293), special)
    x, y = ambi.asarray(values).astype(dtype), ambi.asarray(values[:, None]).astype(dtype)
    for actual, expected in zip(ambi.to_static(f)(x, y), f(x, y), strict=True):
        actual, expected = (t.astype("float64").numpy() for t in (actual, expected))
        assert_array_equal(actual, expected)
        assert_array_equal(np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0]))


def test_a_fused_maximum_keeps_nan_and_can_be_found_again():
    def f(x):
        y = ambi.exp(x)
        top = y.max(-1, keepdims=True)
        return top, (y == top).astype("float32").sum(-1)

    x = ambi.random.normal(size=(3, 50))
    x[1, 17] = np.nan
    top, matches = ambi.to_static(f)(x)
    assert_array_equal(top, f(x)[0])
    assert matches.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("dtype", "length"), [("float32", 256), ("float32", 331), ("float64", 321), ("float16", 257)]
)
def test_long_rows_reduce_every_element_and_keep_nan(dtype, length):
    def f(x):
        y = x * 2
        return y - y.max(-1, keepdims=True), y.min(-1, keepdims=True), y.sum(-1, keepdims=True)

    # Each place is the greatest of a row, the least of one, and a NaN. The sums are exact.
    x = np.concatenate([np.diag(np.full(length, value)) for value in (3, -5, np.nan)]) + 1
    x = ambi.array(x, dtype=dtype)
    (loop,) = kernels(f, x)
    assert {"max", "min", "sum"} <= set(loop)
    for static, eager in zip(ambi.to_static(f)(x), f(x), strict=True):
        assert_array_equal(static.numpy(), eager.numpy())


def test_a_group_never_outgrows_the_iterator():
    def f(tensors):
        total, partial_sums = tensors[0], []
        for tensor in tensors:
            total = total + tensor
            partial_sums.append(total)
        return partial_sums

    tensors = [ambi.full(3, i) for i in range(150)]
    assert_array_equal(ambi.stack(ambi.to_static(f)(tensors)), ambi.stack(f(tensors)))


def test_updates_see_each_others_old_values():
    a, b = ambi.asarray([1.0, 2.0]), ambi.asarray([3.0, 5.0])

    @ambi.to_static
    def rotate():
        old = a.copy()
        a[...] = b[::-1]
        b[...] = old

    rotate()
    assert (a.tolist(), b.tolist()) == ([5, 3], [1, 2])


def test_an_unused_result_gives_no_gradient_and_spreads_no_nan():
    a, b, shared = (nn.Parameter(ambi.zeros(1)) for _ in range(3))
    first, _ = ambi.to_static(lambda: (2 * a + shared, ambi.sqrt(b + shared)))()
    first.backward()
    assert (a.grad.item(), b.grad, shared.grad.item()) == (2, None, 1)


@pytest.mark.parametrize("threads", [1, 3])
def test_large_fused_loops_and_epilogues_on_any_thread_count(threads):
    def f(x, w, scale):
        y = F.silu(x @ w + scale.T) * scale.T
        return y, F.softmax(x.T * x.mean(1) + 1, -1), (y > 0).astype("int8")

    arguments = [
        ambi.random.normal(size=s, dtype="float64") for s in [(301, 67), (67, 259), (259, 301)]
    ]
    before = ambi.get_num_threads()
    ambi.set_num_threads(threads)
    try:
        for actual, expected in zip(ambi.to_static(f)(*arguments), f(*arguments), strict=True):
            assert_allclose(actual, expected, rtol=1e-12, atol=1e-14)
    finally:
        ambi.set_num_threads(before)


def zero_if_negative(x):
    if x.min() < 0:
        x[1] = 0
    return x


def raise_to_twenty(x):
    while x.sum() < 20:
        x[0] += 5
    return x


@pytest.mark.parametrize("function", [zero_if_negative, raise_to_twenty])
def test_an_input_that_a_block_writes_is_read_from_the_feed(function):
    with ambi.static.program_guard(program := ambi.static.Program()):
        y = ambi.to_static(function)(ambi.static.data("x", [4], "float32"))
    for values in [1, -2, 3, 4], [10, 20, 30, 40]:
        feed = np.float32(values)
        [result] = ambi.static.Executor().run(program, {"x": feed}, y)
        assert_array_equal(result, function(np.float32(values)))
        assert_array_equal(feed, values)


def count_after_a_lookup(state, x, labels):
    found = x[0][labels]
    state += 1
    return found


def average_after_a_loss(state, x, labels):
    average = state * 0.9 + x.mean()
    loss = F.cross_entropy(x, labels)
    state[...] = average
    return loss


def store_after_a_scatter(state, x, labels):
    doubled, row = state * 2, x[0] * 1
    row[labels] = 0
    state[...] = doubled
    return row


def store_a_scatter(state, x, labels):
    row = x[0] * 2
    row[labels] = 0
    state[...] = row


@pytest.mark.parametrize(
    "function", [count_after_a_lookup, average_after_a_loss, store_after_a_scatter, store_a_scatter]
)
def test_no_write_is_made_after_a_line_that_fails(function):
    state = ambi.ones(3)
    with pytest.raises(IndexError):
        ambi.to_static(function)(state, ambi.ones((1, 3)), ambi.array([7]))
    assert state.tolist() == [1, 1, 1]


def outer_products(x, turns):
    total = x.sum()
    for i in range(turns):
        assert x[0] > 0, "not positive"
        total = total + (x[:, None] * x)[i].sum()
    return total


@pytest.mark.parametrize("size", [1 << 21, "n"])
def test_huge_work_in_a_loop_needs_no_memory_unless_it_is_reached(size):
    spec = [ambi.TensorSpec((size,), "float32"), ambi.TensorSpec((), "int64")]
    function, x = ambi.to_static(outer_products, input_spec=spec), ambi.zeros(1 << 21)
    assert function(x, ambi.array(0)).item() == 0
    with pytest.raises(AssertionError, match="not positive"):
        function(x, ambi.array(1))


def test_large_activations_are_computed_again_and_not_kept():
    weights = [ambi.nn.Parameter(ambi.random.normal(0, 0.1, (64, 64))) for _ in range(8)]

    def gradients(x):
        for weight in weights:
            x = F.gelu(F.layer_norm(x @ weight, (64,))).reshape(2, -1, 64)
        return ambi.autograd.grad((x * x).mean(), weights)

    x, captured = ambi.random.normal(size=(2, 2048, 64)), ambi.to_static(gradients)
    for actual, expected in zip(captured(x), gradients(x), strict=True):
        np.testing.assert_allclose(
            actual.numpy(), expected.numpy(), atol=1e-4 * abs(expected).max().item()
        )
    ambi._native.buffer_peak()
    captured(x)
    assert (
        ambi._native.buffer_peak() < 2.75 * len(weights) * x.nbytes
    )  # three a layer, if all were kept
