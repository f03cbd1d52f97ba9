"""Cases for views, reductions, selections, products, draws and control flow."""

import math

import numpy as np
import pytest
from harness import BYTE, BYTES, HALF, HALVES, at_marks, by_rows, case, leaf, marked, marks, spread

import ambi

# Views and copies

by_rows("transpose copy", lambda x: x.mT.copy(), ((32, 32), HALF), power=32, allocates=8, needs=9)
by_rows(
    "reshape slice",
    lambda x: x.reshape(-1)[::-1].reshape(x.shape)[::-1, 1::2] * 2,
    HALVES,
    power=32,
    allocates=8,
    needs=9,
)
by_rows(
    "broadcast",
    lambda x: ambi.broadcast_to(x, (len(x), 1024)) * 2,
    ((1,), HALF),
    width=1024,
    power=32,
    allocates=6,
    needs=9,
)
by_rows(
    "concatenate",
    lambda x, y: ambi.concatenate([x, y], 1),
    ((1000,), HALF),
    ((24,), HALF),
    width=1024,
    power=32,
    allocates=8,
    needs=9,
)


def overwritten(x, y):
    x = x.copy()
    x[:, 1000:] = y
    return x


by_rows("slice_update", overwritten, HALVES, ((24,), HALF), power=32, allocates=8, needs=17)

by_rows(
    "diagonal diagonal_update",
    lambda x: x.diagonal(0, 1, 2) * 2,
    ((32, 32), HALF),
    power=32,
    allocates=4.2,
    needs=10,
)


@case("diagonal_update", power=32, allocates=2, needs=9)
def diagonal_matrix(n, run):
    x = marked(math.isqrt(n) + 2, HALF)
    y = run(ambi.diag)(x)
    y.backward(y.detach())
    assert y[-1, -2:].tolist() == [0, 6] and at_marks(x.grad) == at_marks(x)


# Reductions and scans


@case("sum", power=32, allocates=4, needs=9)
def sum_of_all(n, run):
    x = marked(n, HALF)
    total = run(ambi.sum)(x)
    total.backward()
    assert total == 21 and at_marks(x.grad) == [1] * 6


@case("sum size", power=32, allocates=2, needs=5)
def counts(n, run):
    def count_and_mean(x):
        return ambi.sum(x == 0), x.mean(dtype="float64"), x.shape[0] - x[-1].item()

    spec = [ambi.TensorSpec(("n",), BYTE)]
    zeros, mean, rest = run(count_and_mean, input_spec=spec)(marked(n, BYTE))
    assert (zeros.item(), mean.item(), rest) == (n - 6, 21 / n, n - 6)


def extreme_of_all(reduce, locate, sign):
    def check(n, run):
        x = marked(n, HALF, [sign * value for value in (1, 2, 3, 4, 6, 6)])
        extreme, place = run(lambda x: (reduce(x), locate(x)))(x)
        extreme.backward()
        assert extreme == 6 * sign and place == marks(n)[4]
        assert at_marks(x.grad) == [0, 0, 0, 0, 0.5, 0.5]

    return check


for name, sign in ("max", 1), ("min", -1):
    check = extreme_of_all(getattr(ambi, name), getattr(ambi, f"arg{name}"), sign)
    case(f"{name} arg{name}", name=f"{name}_of_all", power=32, allocates=5, needs=9)(check)


@case("sum argmax", power=32, allocates=2, needs=1)
def down_columns(n, run):
    rows = n // 64
    x = spread(ambi.arange(6 * 64).reshape(6, 64).astype("int16") // 4, marks(rows), rows)
    total, place = run(lambda x: (x.sum(0), x.argmax(0)))(x)
    assert total[-1] == 6 * 15 + 16 * 15 and place.tolist() == [rows - 1] * 64


by_rows(
    "sum max",
    lambda x: (x * 2).sum(-1, keepdims=True) + (x * 2).max(-1, keepdims=True),
    HALVES,
    name="along_rows",
    allocates=7,
    needs=13,
)
by_rows("prod", lambda x: x.prod(-1), ((8, 128), HALF), allocates=8, needs=9)
by_rows("cumprod recurrence", lambda x: x.cumprod(-1), ((256, 4), HALF), allocates=13, needs=9)


@case("cumsum", power=32, allocates=8, needs=17)
def cumsum_of_all(n, run):
    x = marked(n, HALF)
    totals = run(ambi.cumsum)(x)
    totals.backward(marked(n, HALF).detach())
    assert at_marks(totals) == [1, 3, 6, 10, 15, 21]
    assert at_marks(x.grad) == [21, 20, 18, 15, 11, 6]


# Selections


@case("argsort", power=32, allocates=6, needs=9)
def largest_of_all(n, run):
    x = marked(n, HALF)
    values, places = run(lambda x: ambi.topk(x, 3))(x)
    values.backward()
    assert values.tolist() == [6, 5, 4] and places.tolist() == marks(n)[:2:-1]
    assert at_marks(x.grad) == [0, 0, 0, 1, 1, 1]


by_rows("argsort", lambda x: ambi.topk(x, 64)[1], BYTES, name="sorted_rows", allocates=2, needs=3)


@case("sort", power=32, allocates=2, needs=9)
def sorted_values(n, run):
    y = run(ambi.sort)(marked(n, BYTE, (6, -1, 4, 2, 5, 3)))
    assert y[:2].tolist() == [-1, 0] and y[-6:].tolist() == [0, 2, 3, 4, 5, 6]


by_rows("sort", ambi.sort, ((16,), HALF), name="sort_gradient", allocates=32, needs=60)


@case("searchsorted", power=32, allocates=1, needs=1)
def far_search(n, run):
    x = ambi.zeros(n, BYTE)
    x[-2:] = ambi.asarray([3, 5], BYTE)
    assert run(ambi.searchsorted)(x, ambi.asarray([0, 1, 4, 6], BYTE)).tolist() == [
        0,
        n - 2,
        n - 1,
        n,
    ]


@case("gather scatter", power=32, allocates=10, needs=9)
def far_indices(n, run):
    def moved(x, sources, targets):
        y = x.copy()
        y[targets] = x[sources]
        return y

    x, places = marked(n, HALF), marks(n)
    y = run(moved)(x, ambi.asarray([places[4], -1]), ambi.asarray([places[5], places[1]]))
    y.backward(marked(n, HALF).detach())
    assert at_marks(y) == [1, 6, 3, 4, 5, 5] and at_marks(x.grad) == [1, 0, 3, 4, 11, 2]


@case("gather scatter", allocates=9, needs=5)
def many_indices(n, run):
    table = leaf(ambi.arange(10, 17, dtype=HALF))
    y = run(lambda table, indices: table[indices])(table, marked(n, BYTE))
    y.backward(marked(n, HALF).detach())
    assert at_marks(y) == [11, 12, 13, 14, 15, 16] and y[-2] == 10
    assert table.grad.tolist() == [0, 1, 2, 3, 4, 5, 6]


@case("nonzero", power=32, allocates=1, needs=5)
def nonzero(n, run):
    assert run(ambi.nonzero)(marked(n, BYTE))[0].tolist() == marks(n)


# Products

by_rows(
    "matmul",
    ambi.matmul,
    ((256,), "float32"),
    shared=[((256, 16), "float32")],
    power=32,
    allocates=9,
    needs=18,
)
by_rows(
    "matmul",
    ambi.matmul,
    ((16, 4), HALF),
    ((4, 256), HALF),
    width=4096,
    name="stacked_matmul",
    allocates=5.5,
    needs=7,
)


@case("matmul", allocates=8, needs=9)
def long_inner_axis(n, run):
    x, y = marked(n, "float32"), marked(n, "float32").detach()
    assert run(ambi.matmul)(x.detach(), y) == 91


@case("correlate", allocates=8, needs=13)
def long_signal(n, run):
    x, taps = marked(n, HALF), leaf(ambi.asarray([10, 1], HALF))
    y = run(lambda x, taps: ambi.correlate(x, taps, "same"))(x, taps)
    y.backward(marked(n, HALF).detach())
    assert at_marks(y) == [1, 2, 23, 4, 45, 6] and at_marks(x.grad) == [1, 32, 3, 54, 5, 6]
    assert taps.grad.tolist() == [2 * 3 + 4 * 5, 91]


# Values from nothing


@case("iota", allocates=8, needs=17)
def arange(n, run):
    assert at_marks(run(lambda: ambi.arange(n))()) == marks(n)


@case("progression", power=32, allocates=4, needs=17)
def narrow_arange(n, run):
    values = run(lambda: ambi.arange(n, dtype="float32"))()
    assert at_marks(values) == np.float32(marks(n)).tolist()


def draws(draw, mean):
    def check(n, run):
        x = run(lambda: draw(n))()
        edge = marks(n)[4]
        first, last = x[: n - edge].numpy(), x[edge:].numpy()
        assert np.mean(first == last) < 0.1  # A counter that wrapped would repeat them.
        assert last.mean(dtype="float64") == pytest.approx(mean, rel=0.1)

    return check


case("random", name="random", power=32, allocates=2, needs=9)(
    draws(lambda n: ambi.random.uniform(size=n, dtype=HALF), 0.5)
)
case("random", name="randint", allocates=1, needs=3)(
    draws(lambda n: ambi.random.randint(100, size=n, dtype=BYTE), 50)
)


@case("sample sample_slope", allocates=16, needs=25)
def gamma_gradient(n, run):
    shape = leaf(ambi.asarray(4, "float32"))
    x = run(lambda shape: ambi.random.gamma(shape, size=n))(shape)
    x[-4096:].mean().backward()
    assert x[-4096:].mean().item() == pytest.approx(4, rel=0.1)
    assert shape.grad.item() == pytest.approx(1, rel=0.1)


@case("categorical", power=32, allocates=2, needs=1)
def far_class(n, run):
    weights = marked(n, HALF, (0, 0, 0, 0, 0, 1)).detach()
    assert run(lambda weights: ambi.random.categorical(p=weights))(weights) == n - 1


@case("multinomial", allocates=10, needs=17)
def far_counts(n, run):
    p = marked(n, HALF, (0, 0, 0, 0, 0.5, 0.5)).detach()
    *near, far, last = at_marks(run(lambda p: ambi.random.multinomial(1000, p))(p))
    assert near == [0] * 4 and far + last == 1000 and 400 < last < 600


@case("permutation", allocates=8, needs=17)
def permutation(n, run):
    order = run(lambda: ambi.random.permutation(n))()
    assert (order.max().item(), order.sum().item()) == (n - 1, n * (n - 1) // 2)
    assert order[-4096:].mean(dtype="float64").item() == pytest.approx(n / 2, rel=0.1)


# Control flow


@case("cond while extent append split_last", allocates=5, needs=17)
def branches_in_a_loop(n, run):
    def grow(x, turns):
        items = []
        for turn in range(turns):
            items.append(x * 3 if turn else x * 2)
        return ambi.stack(items)

    x = marked(n // 2, HALF)
    y = run(grow)(x, ambi.asarray(2))
    y.backward()
    assert y.shape == (2, n // 2) and at_marks(y[1]) == [3, 6, 9, 12, 15, 18]
    assert at_marks(x.grad) == [5] * 6
