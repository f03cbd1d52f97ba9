"""Each disagreement that the random graphs have found on one process, made small."""

import shutil

import numpy as np
import pytest
from both_modes import leaf, same_in_both_modes

import ambi

pytestmark = pytest.mark.usefixtures("no_compiler")

MATRIX = [ambi.TensorSpec(("rows", "columns"), "float32")]
SHAPES = [(5, 4), (3, 3), (3, 2), (1, 4), (4, 1), (1, 1), (0, 3)]
views_at_some_sizes = pytest.mark.parametrize(
    "take",
    [
        pytest.param(lambda x: x.T.reshape(-1), id="an axis of 1"),
        pytest.param(lambda x: x[:, :2].reshape(-1), id="a slice that takes all"),
        pytest.param(lambda x: x.T.reshape(x.shape), id="two equal sizes"),
        pytest.param(lambda x: x[:, :2].ravel(), id="ravel"),
        pytest.param(lambda x: ambi.ascontiguousarray(x.T), id="ascontiguousarray"),
        pytest.param(ambi.asfortranarray, id="asfortranarray"),
    ],
)


@views_at_some_sizes
def test_a_write_reaches_the_source_at_the_sizes_that_give_a_view(take):
    def clear(x):
        take(x)[...] = 0

    static, reached = ambi.to_static(clear, input_spec=MATRIX), set()
    for shape in SHAPES:
        x, expected = ambi.ones(shape), ambi.ones(shape)
        static(x)
        clear(expected)
        assert x.tolist() == expected.tolist()
        reached.add(bool(x.all()))
    assert reached == {False, True}


@views_at_some_sizes
def test_a_result_shares_memory_at_the_sizes_that_give_a_view(take):
    static = ambi.to_static(lambda x: take(x), input_spec=MATRIX)
    for x in map(ambi.ones, SHAPES):
        assert ambi.shares_memory(static(x), x) == ambi.shares_memory(take(x), x)


def test_a_reshape_of_a_read_only_view_shares_memory_too():
    static = ambi.to_static(lambda x: x[None].diagonal(1).reshape(1, -1), input_spec=MATRIX)
    x = ambi.ones((5, 4))
    assert ambi.shares_memory(static(x), x)


def test_a_program_refuses_only_the_sizes_at_which_a_write_would_differ():
    def doubled(x):
        y = x[:, :2].reshape(-1)
        y *= 2
        return y

    program = ambi.to_static(doubled).program(*MATRIX)
    assert [program(ambi.ones(shape)).tolist() for shape in [(2, 3), (0, 3)]] == [[2] * 4, []]
    with pytest.raises(ambi.ConversionError, match="would be a view"):
        program(ambi.ones((3, 2)))


@same_in_both_modes
def test_ascontiguousarray_copies_an_argument_that_was_dense_and_is_not(wrap):
    dense = wrap(lambda x: ambi.ascontiguousarray(x))
    for x in ambi.ones((3, 3)), ambi.ones((3, 3)).T:
        yield ambi.shares_memory(dense(x), x)


def test_ascontiguousarray_under_no_grad_keeps_the_history_of_what_is_dense():
    def dense(x):
        y = (x * 2)[:, :2]
        with ambi.no_grad():
            return ambi.ascontiguousarray(y)

    static = ambi.to_static(dense, input_spec=MATRIX)
    found = [static(ambi.nn.Parameter(ambi.ones((3, n)))).requires_grad for n in (4, 2)]
    assert found == [False, True]


@pytest.mark.parametrize("wrap", [lambda f: f, ambi.to_static], ids=["eager", "static"])
def test_a_view_that_is_filled_with_constants_keeps_a_history(wrap):
    def fill(x):
        view = x[::2]
        view[...] = -1
        return view

    x = leaf(1, 2, 3)
    wrap(fill)(x * 1).backward()
    assert x.grad.tolist() == [0, 0, 0]


def test_optimize_for_keeps_a_view_whose_size_depends_on_data():
    static = ambi.to_static(lambda x: x[x > 0][::-2])
    program = static.program(ambi.zeros(6)).optimize_for("native")
    for values in [1, 0, 2, 3, 0, 4], [0, 0, 0, 0, 0, 0]:
        x = np.array(values, "float32")
        assert program(ambi.asarray(x)).tolist() == x[x > 0][::-2].tolist()


@pytest.mark.skipif(not shutil.which("clang"), reason="needs Clang")
def test_the_extreme_of_a_row_of_infinities_is_infinite_with_clang(monkeypatch):
    def extremes(x):
        return (x * 2).min(-1), (x * -2).max(-1)

    monkeypatch.setenv("AMBI_CC", "clang")
    found = ambi.to_static(extremes)(ambi.full((1, 20), np.inf))
    assert [x.tolist() for x in found] == [[np.inf], [-np.inf]]


def test_a_symbolic_size_that_is_at_most_one_broadcasts_to_out():
    def spread_corner(x):
        ambi.add(x.diagonal(2), 1, out=x)

    x = ambi.arange(6.0).reshape(2, 3)
    ambi.to_static(spread_corner, input_spec=[ambi.TensorSpec(("rows", 3), "float32")])(x)
    assert x.tolist() == [[3] * 3] * 2


def test_optimize_for_sums_the_gradient_of_a_broadcast_before_a_narrowing_cast():
    static = ambi.to_static(lambda x: ambi.broadcast_to(x, (70_000,)).astype("float16"))
    x = leaf(1)
    static.program(x).optimize_for("native")(x).backward()
    assert x.grad.tolist() == [70_000]
