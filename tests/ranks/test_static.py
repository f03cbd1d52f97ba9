"""Programs with global tensors."""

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
    random,
    several,
    spread,
    traffic,
)  # fmt: skip

import ambi
import ambi.nn.functional as F
from ambi import nn, static
from ambi.sbp import broadcast, partial_sum, split

WEIGHT = random(5, 5) / 3


def branch(x, w):
    if x.sum() > 0:
        return ambi.tanh(x @ w)
    return x.T.reshape(x.shape) * 2


def until_small(x, w):
    turns = 0
    while abs(x).max() > 0.5:
        x = ambi.tanh(x @ w) * 0.7
        turns += 1
    return x * turns


def long_loop(x, w):
    total = 0.0
    for i in range(40):
        x = ambi.sin(x @ w) + x[i % 7]
        if x.mean() > 0.1:
            total = total + (x * x).mean()
    return total + x.sum()


def growing_list(x, w):
    rows = [x]
    while len(rows) < 3 + (x[0, 0] > 0):
        rows.append(ambi.tanh(rows[-1] @ w) + rows[0])
    return ambi.stack(rows)


def growing_cache(x, w):
    cache = x[:, :1]
    while (cache * cache).sum() < 30 and cache.shape[1] < 6:
        cache = ambi.concatenate([cache, (x @ w)[:, :1] + cache[:, -1:]], 1)
    return cache


def selection(x, w):
    return (x[x[:, 0] > 0] @ w).sum(0)


def written_in_a_loop(x, w):
    y = ambi.zeros_like(x)
    for i in range((x[0] < 9).sum()):
        y[i] = x[i + 1] @ w
    return y


FUNCTIONS = [
    branch, until_small, long_loop, growing_list, growing_cache, selection, written_in_a_loop,
]  # fmt: skip
LAYOUTS = {
    "rows": (ALL, split(0), broadcast),
    "columns": (LAST, split(1), split(0)),
    "mesh": (MESH, (split(0), partial_sum), (broadcast, split(1))),
}


def with_gradients(function, x, w):
    y = function(x, w)
    return y.detach(), *ambi.autograd.grad([(y * y).sum()], [x, w])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("inside", [True, False], ids=["whole-step", "forward-only"])
def test_control_flow_and_its_gradients(function, layout, inside, no_compiler):
    placement, x_sbp, w_sbp = LAYOUTS[layout]
    captured = ambi.to_static((lambda x, w: with_gradients(function, x, w)) if inside else function)
    for value in (random(7, 5).astype(np.float64), -random(7, 5).astype(np.float64)):
        whole = ambi.array(value), ambi.array(WEIGHT, "float64")
        for tensor in whole:
            tensor.requires_grad = True
        x = spread(value, x_sbp, placement, requires_grad=True)
        w = spread(WEIGHT.astype(np.float64), w_sbp, placement, requires_grad=True)
        actual = captured(x, w) if inside else with_gradients(captured, x, w)
        for got, wanted in zip(actual, with_gradients(function, *whole), strict=True):
            assert_close(got, wanted)
        assert (actual[1].sbp, actual[2].sbp) == (x.sbp, w.sbp)
    assert captured.capture_count == 1


@several
@pytest.mark.parametrize("spec", [None, ambi.TensorSpec(("rows", 5), "float32")])
def test_a_loop_sums_the_gradients_of_its_weights_over_the_ranks_once(spec):
    def step(x, w, b):
        for _ in range(50):
            x = ambi.tanh(x @ w + b)
        x.sum().backward()

    x = spread(random(4 * WORLD, 5), split(0))
    w, b = spread(WEIGHT, requires_grad=True), spread(WEIGHT[0], requires_grad=True)
    with traffic() as sent:
        ambi.to_static(step, input_spec=[spec, None, None])(x, w, b)
    assert sent.bytes == w.nbytes + b.nbytes


def test_a_split_size_may_be_a_symbol():
    def function(x, w):
        flat = (x @ w).reshape(-1, 5)
        return flat[1::2], flat.max(0), F.dropout(flat, 0.5), x.argmax(0)

    captured = ambi.to_static(function)
    w = spread(WEIGHT)
    for size in (4, 7, 2, 12, 5):
        value, state = random(size, 3, 5), ambi.random.get_state()
        actual = captured(spread(value, split(0)), w)
        ambi.random.set_state(state)
        for got, wanted in zip(actual, function(ambi.asarray(value), WEIGHT), strict=True):
            assert_close(got, wanted)
    assert captured.capture_count == 2


def test_layouts_are_guarded_and_can_be_asked_for():
    @ambi.to_static
    def function(x):
        if x.is_local:
            return x + ambi.arange(5)
        y = x + ambi.arange(5).place(x.placement, broadcast)
        return y.to_global(sbp=split(1)) if y.sbp == (split(0),) else y

    results = [
        function(x) for x in (spread(VALUE, split(0)), spread(VALUE, broadcast, LAST), VALUE)
    ]
    assert [y.sbp for y in results] == [(split(1),), (broadcast,), None]
    for y in results:
        assert_close(y, VALUE + np.arange(5))


def test_a_layout_that_only_a_run_settles_is_not_guessed():
    def function(x):
        y = x.to_global(sbp=split(1)) if x.sum() > 0 else x * 1
        return y.to_local()

    with pytest.raises(ambi.ConversionError, match="chosen only when the program runs"):
        ambi.to_static(function)(spread(VALUE, split(0)))
    with pytest.raises(ambi.ConversionError, match="before the call"):
        ambi.to_static(lambda x: x.place(ALL, split(0)))(ambi.array(VALUE))


def test_pieces_go_in_and_out():
    @ambi.to_static
    def function(piece):
        whole = piece.to_global(ALL, split(0))
        return (whole - whole.mean(0)).to_local()

    value = random(2 * WORLD, 3)
    piece = ambi.array(value[2 * RANK : 2 * RANK + 2])
    piece.requires_grad = True
    result = function(piece)
    assert_close(result, (value - value.mean(0))[2 * RANK : 2 * RANK + 2])
    (result * result).sum().backward()
    assert_close(piece.grad, 2 * result)


@several
def test_unequal_pieces_are_refused_on_every_rank():
    with pytest.raises(ambi.ConversionError, match="needs equal pieces"):
        ambi.to_static(lambda x: x.to_global(ALL, split(0)) * 2)(ambi.ones(3 if RANK else 4))


def test_a_program_of_whole_values_runs_in_any_layout():
    program = ambi.to_static(until_small).program(VALUE, WEIGHT)
    assert_close(program(spread(VALUE, split(0)), spread(WEIGHT, split(1))), program(VALUE, WEIGHT))
    with pytest.raises(ValueError, match="to_global"):
        program(spread(VALUE, split(0)), WEIGHT)


def test_a_backend_keeps_the_answer():
    model = nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 2)).place(ALL, split(0))
    x = spread(VALUE, split(0))
    assert_close(ambi.to_static(model, backend="native")(x), model(x))


def test_a_program_built_by_hand():
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup):
        layer = nn.Linear(5, 4).place(ALL, split(0))
        y = layer(static.data("x", [None, 5], "float32").copy().place(ALL, broadcast))
    executor = static.Executor("cpu")
    executor.run(startup)
    (result,) = executor.run(main, feed={"x": VALUE}, fetch_list=[y])
    assert layer.weight.sbp == (split(0),)
    assert_close(layer(spread(VALUE)), result)


def test_numbers_and_checks_reach_ranks_outside_the_placement(capsys):
    @ambi.to_static
    def function(x):
        assert x.min() < 0, "nothing is negative"
        if RANK == 0:
            print(x)
        return x.sum().item() * (x.to_global(LAST) * 2).max().item()

    assert function(spread(VALUE, split(0), FIRST)) == VALUE.sum() * 50
    assert capsys.readouterr().out.startswith("Tensor(global, shape=(7, 5)" if RANK == 0 else "")
    with pytest.raises(AssertionError, match="nothing is negative"):
        function(spread(abs(VALUE), split(0), FIRST))


def test_a_view_of_a_split_axis_can_be_written_by_a_program():
    x = spread(VALUE, split(0))
    ambi.to_static(lambda rows: rows.fill(0))(x[2:6])
    assert_array_equal(x.numpy(), VALUE * (np.abs(np.arange(7) - 3.5) > 2)[:, None])


def test_a_saved_program_holds_whole_values(tmp_path):
    layer = nn.Linear(5, 4).place(ALL, split(0))
    x = spread(VALUE, split(0))
    ambi.to_static(lambda x: layer(x).to_global(LAST, broadcast)).program(x).save(
        path := tmp_path / "m.ambi"
    )
    result = static.load(path)(VALUE)
    assert result.is_local
    assert_close(result, layer(x))


@pytest.mark.parametrize("function", [F.softmax, F.log_softmax])
def test_a_split_row_of_symbolic_length_may_be_empty(function):
    spec = [ambi.TensorSpec((3, "length"), "float32")]
    normalized = ambi.to_static(lambda x: function(x, -1), input_spec=spec)
    for length in 7, 1, 0:
        x = random(3, length)
        assert_close(normalized(spread(x, split(1))), function(ambi.asarray(x), -1))


def test_a_new_tensor_can_be_placed_once_its_views_are_gone():
    plus_identity = ambi.to_static(lambda x: x + ambi.eye(7, 5).place(ALL, split(0)))
    assert_array_equal(plus_identity(spread(VALUE)).numpy(), VALUE + np.eye(7, 5))

    def keeps_a_view(x):
        zeros = ambi.zeros((7, 5))
        row = zeros[0]
        return x + zeros.place(ALL, split(0)), row

    with pytest.raises(ambi.ConversionError, match="just made"):
        ambi.to_static(keeps_a_view)(spread(VALUE))
