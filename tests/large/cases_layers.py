"""Cases for the primitives of layers, losses and optimizers."""

import math

import pytest
from harness import (
    HALF,
    HALVES,
    assert_same,
    at_marks,
    by_rows,
    case,
    leaf,
    marked,
    marks,
    picked,
    sample,
)

import ambi
import ambi.nn.functional as F
from ambi import optim

IMAGES = ((16, 16, 16), "float32")
by_rows(
    "conv conv_input_grad conv_weight_grad",
    lambda x, weight: F.conv2d(x, weight, stride=4, padding=1),
    IMAGES,
    shared=[((8, 16, 3, 3), "float32")],
    allocates=13,
    needs=17,
)
by_rows(
    "conv conv_input_grad conv_weight_grad",
    lambda x, weight: F.conv2d(x, weight, stride=4, groups=16),
    IMAGES,
    shared=[((16, 1, 2, 2), "float32")],
    name="depthwise_conv",
    allocates=13,
    needs=17,
)
by_rows(
    "conv conv_input_grad conv_weight_grad",
    F.conv2d,
    ((2, 8, 8), "float32"),
    shared=[((32, 2, 1, 1), "float32")],
    width=32 * 8 * 8,
    name="widening_conv",
    allocates=13,
    needs=17,
)
by_rows("max_pool max_pool_grad", lambda x: F.max_pool2d(x, 4), IMAGES, allocates=13, needs=17)
by_rows("avg_pool avg_pool_grad", lambda x: F.avg_pool2d(x, 4), IMAGES, allocates=13, needs=17)


@case("max_pool max_pool_grad", allocates=8, needs=10)
def one_long_image(n, run):
    x = leaf(marked(n, "float32").detach().reshape(1, -1))
    y, places = run(lambda x: F.max_pool1d(x, 256, return_indices=True))(x)
    y.backward()
    assert (y[0, -1], places[0, -1]) == (6, n - 1) and x.grad[0, -2:].tolist() == [0, 1]


for name in "softmax", "log_softmax":
    function = getattr(F, name)
    by_rows(f"{name} {name}_grad", lambda x, f=function: f(x, -1), HALVES, allocates=8, needs=9)
by_rows(
    "layer_norm layer_norm_grad",
    lambda x, weight, bias: F.layer_norm(x, (1024,), weight, bias),
    HALVES,
    shared=[HALVES] * 2,
    allocates=8,
    needs=9,
)
by_rows(
    "cross_entropy cross_entropy_grad",
    lambda scores, labels: F.cross_entropy(scores, labels, reduction="none"),
    HALVES,
    ((), "int64"),
    allocates=4,
    needs=5,
)


@case("cross_entropy cross_entropy_grad", allocates=8, needs=9)
def many_classes(n, run):
    scores = marked(n, "float32")
    loss = run(F.cross_entropy)(scores, ambi.asarray(n - 1))
    loss.backward()
    total = n - 6 + sum(math.exp(score) for score in range(1, 7))
    assert loss.item() == pytest.approx(math.log(total) - 6, rel=1e-5)
    expected = [math.exp(5) / total, math.exp(6) / total - 1]
    assert at_marks(scores.grad)[4:] == pytest.approx(expected, rel=1e-4)


by_rows(
    "attention attention_grad",
    F.scaled_dot_product_attention,
    ((1, 64), "float32"),
    ((64, 64), "float32"),
    ((64, 4), "float32"),
    width=64 * 64,
    allocates=9,
    needs=10,
)


@case("check_probabilities", allocates=4, needs=9)
def last_probability(n, run):
    p = marked(n, "float32", (1, 1, 1, 1, 1, 1.5)).detach()
    with pytest.raises(ValueError, match=r"probability 1\.5 is outside"):
        run(F.binary_cross_entropy)(p, p)


def step_of(make):
    def check(n, run):
        def stepped(x, run):
            x.grad = ambi.zeros_like(x)
            x.grad[marks(n) if len(x) == n else slice(None)] = sample((6,), HALF, 0)
            run(make([x], lr=0.25, weight_decay=0.5).step)()
            return x.detach()

        expected = stepped(leaf(ambi.arange(1, 7, dtype=HALF)), lambda step: step)
        assert_same(picked(stepped(marked(n, HALF), run), marks(n)), expected)

    return check


for name, size in ("SGD", 4), ("Adam", 12), ("RMSprop", 8):
    case(f"{name.lower()}_step", name=name, allocates=size, needs=9)(step_of(getattr(optim, name)))
