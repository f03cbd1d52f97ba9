"""Operators keep their splits, and move no more than they must."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from ranks import (
    ALL,
    FIRST,
    LAST,
    MESH,
    RANK,
    VALUE,
    WORLD,
    assert_close,
    both_modes,
    random,
    several,
    spread,
    traffic,
)  # fmt: skip

import ambi
import ambi.nn.functional as F
from ambi.sbp import broadcast, partial_sum, split

sys.path.insert(0, str(Path(__file__).parent.parent / "operators"))
import sharded_checks
from test_table import FILES

B, P, S0, S1, S2, S3 = broadcast, partial_sum, *map(split, range(4))
IMAGES, HEADS, LABELS = random(5, 12, 6, 6), random(5, 3, 4, 8), np.array([3, 0, 6, 6, 2])

# Each: a function, its inputs with their sbps, and the sbp of the result.
FREE = {
    "rows": (ambi.matmul, [(VALUE, S0), (VALUE.T, B)], S0),
    "columns": (ambi.matmul, [(VALUE, B), (VALUE.T, S1)], S1),
    "inner": (ambi.matmul, [(VALUE, S1), (VALUE.T, S0)], P),
    "inner-of-one": (ambi.matmul, [(VALUE, S1), (VALUE.T, B)], P),
    "stack": (ambi.matmul, [(HEADS, S1), (random(3, 8, 2), S0)], S1),
    "linear-sum": (lambda p, q, b: (p - q * 2) @ b, [(VALUE, P), (VALUE, P), (VALUE.T, B)], P),
    "bias": (ambi.add, [(VALUE, S1), (VALUE[0], B)], S1),
    "sum": (lambda x: x.sum(0), [(VALUE, S0)], P),
    "mean": (lambda x: x.mean(1), [(VALUE, S0)], S0),
    "heads": (lambda x: x.reshape(7, -1, 3).T, [(random(7, 6 * WORLD), S1)], S1),
    "tokens": (lambda x: x.reshape(-1, 8), [(random(WORLD, 3, 8), S0)], S0),
    "slices": (lambda x: ambi.concatenate([x[:, 3:], x[:, 0, None]], 1), [(VALUE, S0)], S0),
    "conv-batch": (F.conv2d, [(IMAGES, S0), (random(5, 12, 3, 3), B)], S0),
    "conv-out": (F.conv2d, [(IMAGES, B), (random(2, 12, 3, 3), S0)], S1),
    "conv-in": (F.conv2d, [(IMAGES, S1), (random(5, 12, 3, 3), S1)], P),
    "depthwise": (partial(F.conv2d, groups=12), [(IMAGES, S1), (random(12, 1, 3, 3), S0)], S1),
    "pool": (lambda x: F.max_pool2d(F.pad(x, (1, 1, 1, 1)), 2), [(IMAGES, S1)], S1),
    "group-norm": (lambda x: F.group_norm(x, 3), [(IMAGES, S0)], S0),
    "layer-norm": (lambda x, w: F.layer_norm(x, (5,), w), [(VALUE, S0), (VALUE[0], B)], S0),
    "attention": (F.scaled_dot_product_attention, [(HEADS, S1)] * 3, S1),
    "embedding-batch": (F.embedding, [(LABELS, S0), (VALUE, B)], S0),
    "embedding-features": (F.embedding, [(LABELS, B), (VALUE, S1)], S1),
    "embedding-vocabulary": (F.embedding, [(LABELS, B), (VALUE, S0)], P),
    "entropy": (partial(F.cross_entropy, reduction="none"), [(VALUE.T, S0), (LABELS, S0)], S0),
    "dropout": (lambda x: F.dropout(x, 0.5), [(VALUE, S1)], S1),
    "sort": (lambda x: ambi.sort(x).cumsum(1), [(VALUE, S0)], S0),
}  # fmt: skip

# Each: a function of scores with a split vocabulary, and the numbers that it may send for a row.
ROWWISE = {
    "softmax": (lambda x, _: F.softmax(x, -1), 2),
    "layer-norm": (lambda x, _: F.layer_norm(x, x.shape[-1:]), 2),
    "entropy": (F.cross_entropy, 3),
    "max": (lambda x, _: x.max(1), 1),
    "argmax": (lambda x, _: x.argmax(1), 3),
}


@pytest.mark.parametrize("rows", FILES, ids=lambda rows: rows[0].name.split("-")[0])
def test_the_operator_table_sharded_against_whole(rows, no_compiler):
    for row in rows:
        try:
            if WORLD == 3:
                sharded_checks.check_sharded(row, ALL)
                sharded_checks.check_sharded(row, LAST, ambi.to_static, stride=16)
            else:
                sharded_checks.check_sharded(row, MESH, stride=3)
        except Exception as error:
            error.add_note(f"in the row {row.name}")
            raise


@pytest.mark.parametrize("name", FREE)
def test_a_split_is_kept_for_nothing(name):
    function, inputs, sbp = FREE[name]
    tensors = [spread(*each) for each in inputs]
    state = ambi.random.get_state()
    with traffic() as sent:
        result = function(*tensors)
    assert (result.sbp, sent.bytes) == ((sbp,), 0)
    ambi.random.set_state(state)
    assert_close(result, function(*(ambi.asarray(array) for array, _ in inputs)))


@pytest.mark.parametrize("name", ROWWISE)
def test_a_split_vocabulary_sends_a_few_numbers_a_row(name):
    function, numbers = ROWWISE[name]
    scores = random(5, 1000)
    x, labels = spread(scores, S1), spread(LABELS)
    with traffic() as sent:
        result = function(x, labels)
    assert sent.bytes <= 5 * numbers * 4
    assert_close(result, function(ambi.asarray(scores), ambi.asarray(LABELS)))


@several
@both_modes
@pytest.mark.parametrize("sbp", [(S0, S0), (S1, S2), (S2, B)], ids=str)
def test_the_first_extreme_of_several_split_axes_is_found_in_place(sbp, wrap, no_compiler):
    find = wrap(lambda x: (x.argmax(), x.argmin()))
    ties = np.random.default_rng(0).integers(9, size=(3, 5, 4))
    for value in (ties, ties[:1, 2:], ties > 6, np.where(ties == 3, np.nan, ties), ties - np.inf):
        x = spread(value, sbp, MESH)
        with traffic() as sent:
            positions = find(x)
        assert [each.item() for each in positions] == [value.argmax(), value.argmin()]
        assert sent.bytes <= 2 * 16 * WORLD


@several
def test_a_split_batch_stays_so_through_a_sharded_table():
    table, tokens = random(3 * WORLD, 12), np.arange(200) % 3
    x, weight = spread(tokens, S0), spread(table, S0)
    with traffic() as sent:
        result = F.embedding(x, weight)
    assert (result.sbp, sent.bytes) == ((S0,), table.nbytes // WORLD)


def test_an_uneven_batch_moves_only_the_rows_at_its_borders():
    value = random(10 * WORLD + 1, 4, 8)
    x = spread(value, S0)
    with traffic() as sent:
        flat = x.reshape(-1, 8)
    assert flat.sbp == (S0,)
    assert sent.bytes <= value[0].nbytes
    assert_array_equal(flat.to_local().numpy(), np.array_split(value.reshape(-1, 8), WORLD)[RANK])


@several
@pytest.mark.parametrize("axis", [0, 1])
def test_the_gradient_of_a_shared_weight_takes_one_all_reduce(axis):
    x, weight = (
        spread(random(WORLD, WORLD, 8), split(axis)),
        spread(random(8, 8), requires_grad=True),
    )
    with traffic() as sent:
        ambi.tanh(ambi.tanh(x @ weight) @ weight).sum().backward()
    assert sent.bytes == weight.nbytes


def test_batch_norm_has_the_statistics_of_the_whole_batch():
    whole, sharded = ambi.nn.BatchNorm2d(12), ambi.nn.BatchNorm2d(12).place(ALL, B)
    x = spread(IMAGES, S0)
    with traffic() as sent:
        y = sharded(x)
    assert y.sbp == (S0,)
    assert sent.bytes <= 2 * 12 * 4
    assert_close(y, whole(IMAGES))
    assert_close(sharded.running_var, whole.running_var)


@both_modes
def test_partial_sums_pass_only_through_linear_operations(wrap):
    p = ambi.asarray([RANK - 0.5]).to_global(ALL, P)
    total = sum(range(WORLD)) - WORLD / 2
    results = wrap(lambda p: [p + 100, F.relu(p), p * p, 1 / (p + 9), p.astype("int32")])(p)
    expected = [total + 100, max(total, 0), total**2, np.float32(1 / (total + 9)), int(total)]
    assert [result.item() for result in results] == expected


@both_modes
@pytest.mark.parametrize("sbp", [S0, S1, B, P])
def test_writes_reach_the_base_and_its_views(wrap, sbp):
    def change(x):
        row, block, flat = x[3], x[1:6:2, 1:], x.reshape(-1)
        x[2:5] += 1
        row[1] = -7
        block.T[2] *= 2
        flat[::9] = flat[1::9]
        x[1:] = x[:-1]
        x[[0, 6], 2] = 5
        x[x > 20] = 0
        return row * 1, block * 1, flat * 1

    expected, x = VALUE.copy(), spread(VALUE, sbp)
    for actual, wanted in zip(wrap(change)(x), change(expected), strict=True):
        assert_array_equal(actual.numpy(), wanted)
    assert x.sbp == (sbp,)
    assert_array_equal(x.numpy(), expected)


@pytest.mark.parametrize("placement", [ALL, LAST])
def test_writes_are_differentiated_and_spare_what_was_saved(placement):
    def gradient(x):
        x.requires_grad = True
        y = x * 1
        square = y * y
        y[2:4] = ambi.sin(y[4:6])
        y[0] *= 3
        (square + y * y).sum().backward()
        return x.grad

    assert_close(gradient(spread(VALUE, S0, placement)), gradient(ambi.array(VALUE)))


def test_second_derivatives():
    def second(x):
        return ambi.grad(lambda x: (ambi.grad(lambda x: F.softmax(x, 0)[2].sum())(x) ** 2).sum())(x)

    assert_close(second(spread(VALUE / 9, S0)), second(ambi.array(VALUE / 9)))


@both_modes
def test_a_local_tensor_does_not_mix_with_a_global_one(wrap):
    x = spread(VALUE, S0)
    for local in (ambi.ones(5), np.ones(5)):
        with pytest.raises(ValueError, match="to_global"):
            wrap(lambda a, b: a + b)(x, local)
    for target, value in [(x, ambi.ones((7, 5))), (ambi.ones((7, 5)), x)]:
        with pytest.raises(ValueError, match="to_global"):
            wrap(lambda a, b: a.__setitem__(..., b))(target, value)
    mixed = wrap(lambda x: x[[1, 2]] * [1, 2, 3, 4, 5] + np.float32(1) + x.sum().item())(x)
    assert_close(mixed, VALUE[1:3] * np.arange(1, 6) + 1 + VALUE.sum())


@both_modes
def test_a_custom_gradient_of_a_global_tensor_must_be_global(wrap):
    class Doubled(ambi.autograd.Function):
        @staticmethod
        def forward(ctx, x, is_local):
            ctx.is_local = is_local
            return x * 2

        @staticmethod
        def backward(ctx, gradient):
            return ambi.full((7, 5), float(RANK)) if ctx.is_local else gradient * 2, None

    x = spread(VALUE, S0, requires_grad=True)
    wrap(lambda x: Doubled.apply(x, False).sum().backward())(x)
    assert_close(x.grad, np.full((7, 5), 2))
    with pytest.raises(ValueError, match="custom gradient: a local tensor"):
        wrap(lambda x: Doubled.apply(x, True).sum().backward())(x)


@several
def test_placements_do_not_mix():
    with pytest.raises(ValueError, match=r"one tensor is on ranks.*to_global"):
        spread(VALUE, B, FIRST) + spread(VALUE, B, LAST)


def test_bad_indices_are_noticed_in_a_split_vocabulary():
    with pytest.raises(IndexError, match="embedding"):
        F.embedding(spread([7]), spread(VALUE, S0))
    with pytest.raises(IndexError, match="cross_entropy"):
        F.cross_entropy(spread(VALUE, S1), spread([0] * 6 + [5]))
