"""Sizes that are symbolic because they were declared so, have changed, or depend on data."""

import functools
import gc
import itertools
import math
import reprlib
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ambi
import ambi.nn.functional as F
from ambi import nn, optim


def ramp(*shape):
    return ambi.arange(math.prod(shape), dtype="float32").reshape(shape)


def plain(value):
    if isinstance(value, (tuple, list)):
        return [plain(item) for item in value]
    return (value.shape, value.tolist()) if isinstance(value, ambi.Tensor) else repr(value)


def captures(function, *cases, **options):
    """How many captures it takes to give the eager results for inputs of these shapes."""
    static = ambi.to_static(function, **options)
    for case in cases:
        shapes = case if isinstance(case, list) else [case]
        inputs = [ramp(*shape) for shape in shapes]
        assert plain(static(*inputs)) == plain(function(*inputs)), case
    return static.capture_count


def declared(*shape):
    return {"input_spec": [ambi.TensorSpec(shape)]}


LENGTHS = [(n,) for n in (2, 3, 8, 4, 7, 1, 0, 2)]


def test_a_size_that_changes_is_symbolic_from_the_second_capture():
    assert captures(lambda x: x.reshape(-1, 2) * len(x), *((n, 4) for n in range(2, 20))) == 2


def test_each_axis_becomes_symbolic_when_it_first_changes():
    shapes = (2, 3), (4, 3), (5, 3), (5, 4), (2, 9), (7, 7)
    assert captures(lambda x: x.T + 1, *shapes) == 3


def test_each_rank_has_a_history_of_its_own():
    assert captures(lambda x: -x, *(shape for n in range(2, 7) for shape in [(n,), (n, 2)])) == 4


def test_inputs_that_are_named_alike_keep_their_own_sizes():
    static = ambi.to_static(lambda parts: parts[1] + parts["1"])
    for rows in (3, 1, 3):
        assert static({1: ambi.ones(rows), "1": ambi.ones(3)}).tolist() == [2, 2, 2]


def test_sizes_share_a_symbol_only_while_they_are_equal():
    cases = [[(a,), (b,)] for a, b in [(2, 2), (3, 3), (5, 5), (2, 4), (6, 3), (7, 7)]]
    assert captures(lambda a, b: ambi.concatenate([a, b]), *cases[:3]) == 2
    assert captures(lambda a, b: ambi.concatenate([a, b]), *cases) == 3


def test_a_size_of_one_broadcasts():
    cases = [[(a,), (b,)] for a, b in [(3, 3), (4, 4), (4, 1), (5, 1), (1, 5), (1, 1), (0, 1)]]
    assert captures(lambda a, b: a + b, *cases) <= 4


def test_a_size_of_one_broadcasts_inside_a_branch():
    def f(a, b):
        return a + b if a.sum() > 0 else a * 2

    assert captures(f, *([(a,), (b,)] for a, b in [(3, 3), (4, 4), (4, 1), (5, 1)])) == 3


def test_a_wrong_size_raises_what_it_does_eagerly_and_is_forgotten():
    static = ambi.to_static(lambda x: x @ ambi.ones((3, 1)))
    static(ramp(2, 3)), static(ramp(4, 3))
    with pytest.raises(ValueError, match=r"\(5, 2\) and \(3, 1\)"):
        static(ramp(5, 2))
    assert static(ramp(6, 3)).shape == (6, 1) and static.capture_count == 2


def test_arithmetic_and_builtins_keep_a_size_symbolic():
    def f(x):
        n = len(x)
        whole = n // 2, n % 3, -n, abs(n - 4), n**2, 2**n, n >> 1, min(n, 3), max(1, n), int(n)
        truths = n > 3, n == 3, n >= 0, bool(n), n < 2.5, isinstance(n, int), type(n) is int
        return whole, truths, n / 4, math.sqrt(n), math.ceil(n / 3), x[: int(n * 0.5)]

    assert captures(f, *LENGTHS, **declared(None)) == 1
    assert captures(f, *LENGTHS) == 2


def test_a_size_meets_numpys_scalars_as_an_int_does():
    def f(x):
        n, count = len(x), np.prod(x.shape)
        return n * np.int8(2), np.int64(1) + n, count, n + x.numpy().sum(), x.reshape(count, 1)

    assert captures(f, (2, 3), (4, 3), (1, 3), **declared(None, 3)) == 1


def test_dividing_by_a_size_of_zero_raises():
    for function in (lambda x: x.size // len(x), lambda x: 1 / len(x), lambda x: 5 % len(x)):
        static = ambi.to_static(function, **declared(None, 2))
        assert static(ramp(4, 2)) == function(ramp(4, 2))
        with pytest.raises(ZeroDivisionError):
            static(ramp(0, 2))


def test_a_guarded_division_by_a_size_does_not_raise():
    assert captures(lambda x: 12 // len(x) if len(x) else 0, *LENGTHS, **declared(None)) == 1


def test_branches_and_loops_on_a_size_need_no_capture_of_their_own():
    def f(x):
        if x.shape[0] > 3:
            x = x[-3:]
        i = total = 0
        while i < len(x):
            total, i = total + i, i + 1
        return x, total

    assert captures(f, *LENGTHS) == 2


def test_a_branch_that_only_python_can_take_is_guarded_by_its_outcome():
    def f(x):
        return "long" if len(x) > 3 else x * 2

    assert captures(f, *LENGTHS) == 3
    assert captures(lambda x: "three" if len(x) == 3 else x * 2, *LENGTHS) == 3


@pytest.mark.parametrize(
    "use",
    [
        lambda n: "abcdef"[n],
        lambda n: {2: "a", 3: "b", 4: "c"}[n],
        lambda n: (0,) * n,
        lambda n: math.factorial(n),
        lambda n: n.bit_length(),
        lambda n: np.ones(n).tolist(),
        lambda n: np.array([n, 1]).tolist(),
        lambda n: reprlib.repr(slice(n)),
        lambda n: F.leaky_relu(-ambi.ones(1), n),
    ],
)
def test_python_gets_a_found_size_but_not_a_declared_one(use):
    def f(x):
        return use(x.shape[0]), x.shape[1]

    assert captures(f, (2, 5), (3, 6), (3, 7), (3, 8), (4, 8), (4, 9), (3, 9)) == 3
    if "reprlib" not in use.__code__.co_names:
        with pytest.raises(ambi.ConversionError, match=r"rows is symbolic(.|\n)*static_sizes"):
            ambi.to_static(f, **declared("rows", None))(ramp(2, 5))


def test_a_found_size_serves_as_a_key_of_a_cache():
    tables = {}

    @functools.cache
    def positions(n):
        return tuple(range(n))

    def f(x):
        if len(x) not in tables:
            tables[len(x)] = ambi.arange(len(x))
        return x * tables[len(x)] + len(positions(len(x)))

    static = ambi.to_static(f)
    for n in (2, 3, 4, 3, 2):
        assert static(ramp(n)).tolist() == [i * i + n for i in range(n)] == f(ramp(n)).tolist()
    assert [(type(n), n) for n in tables] == [(int, 2), (int, 3), (int, 4)]


def test_python_cannot_have_a_size_that_depends_on_data():
    with pytest.raises(ambi.ConversionError, match=r"depends on data(.|\n)*static_sizes"):
        ambi.to_static(lambda x: "abc"[len(x[x > 0])])(ramp(2))


def test_what_is_refused_with_symbolic_sizes_is_captured_with_fixed_ones():
    def f(x):
        return "abcdefghijkl"[int(len(x) / 2)]

    assert captures(f, (2,), (4,), (6,), (4,)) == 3


def test_the_warning_names_the_size_that_python_needs():
    with pytest.warns(RuntimeWarning, match=r"x\.shape\[0\] == 10, but they are 11"):
        captures(lambda x: math.factorial(len(x)), *((n,) for n in range(2, 12)))


def test_state_that_grows_from_call_to_call_becomes_symbolic():
    state = {"cache": ambi.zeros(2)}

    @ambi.to_static
    def step(x):
        state["cache"] = ambi.concatenate([state["cache"], x])
        return state["cache"].sum()

    assert [step(ambi.ones(1)).item() for _ in range(12)] == list(range(1, 13))
    assert step.capture_count <= 3


def test_linspace_takes_a_symbolic_count():
    assert captures(lambda x: ambi.linspace(1, 2, len(x)), *LENGTHS, **declared(None)) == 1


def test_a_symbolic_capture_keeps_no_tensor_alive():
    static = ambi.to_static(lambda x: "abcdef"[len(x)] + str(x.dtype))
    references = []
    gc.disable()
    try:
        for n in (2, 3, 4):
            array = np.ones(n)
            references.append(weakref.ref(array))
            static(ambi.asarray(array))
        del array
        assert [reference() for reference in references] == [None] * 3
    finally:
        gc.enable()


def test_training_with_changing_batches_and_lengths():
    def train(wrap):
        ambi.random.seed(0)
        embed, attend = nn.Embedding(7, 4), nn.MultiheadAttention(4, 2, batch_first=True)
        layers = nn.ModuleList([embed, attend, nn.LayerNorm(4), nn.Linear(4, 7)])
        optimizer = optim.SGD(layers.parameters(), lr=0.1)

        @wrap
        def step(tokens):
            x = embed(tokens)
            logits = layers[3](layers[2](x + attend(x, x, x)[0]))
            loss = F.cross_entropy(logits.reshape(-1, 7), tokens.reshape(-1))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            return loss

        shapes = (2, 3), (3, 5), (4, 2), (1, 6), (5, 1)
        return step, [step(ramp(*shape).astype("int64") % 7).item() for shape in shapes]

    step, losses = train(ambi.to_static)
    assert_allclose(losses, train(lambda f: f)[1], rtol=1e-4)
    assert step.capture_count == 2


def test_the_first_and_last_rows_broadcast_whatever_the_length():
    def f(x):
        return x - x[:1], x[-1:] * x, ambi.where(x > 2, x[:1], x), x[1:] - x[:-1]

    assert captures(f, *((n, 2) for n in (2, 3, 9, 1)), **declared(None, 2)) == 1
    assert captures(f, (0, 2), **declared(None, 2)) <= 2


def test_what_the_algebra_of_sizes_concludes_is_true():
    def expressions(seed, rows, columns):
        choose = np.random.default_rng(seed).choice
        values = [rows, columns, 0, 1, 2, -1]
        for _ in range(60):
            a, b = (values[i] for i in choose(len(values), 2))
            factor = values[choose(6)]
            values.append([min(a, b), max(a, b), a - b, a + b, a // 2, a * factor][choose(6)])
        return values, [(a <= b, a == b) for a, b in itertools.pairwise(values)]

    for seed in range(10):
        function = functools.partial(lambda seed, x: expressions(seed, *x.shape), seed)
        shapes = itertools.product((0, 1, 2, 5), repeat=2)
        assert captures(function, *shapes, **declared(None, None)) == 1


@pytest.mark.parametrize(
    "use",
    [
        lambda x: ambi.stack(tuple(x)),
        lambda x: (lambda first, *rest: (first, rest))(*x),
        lambda x: sum(map(abs, x)),
        lambda x: next(iter(x)),
    ],
)
def test_pythons_own_iteration_fixes_a_found_length_and_refuses_a_declared_one(use):
    assert captures(use, (2,), (3,), (4,), (3,)) == 3
    with pytest.raises(ambi.ConversionError, match=r"x\.shape\[0\] is symbolic"):
        ambi.to_static(use, **declared(None))(ramp(2))


def test_whole_shapes_can_be_compared():
    def f(x):
        large = x[x > 2]
        assert x.shape != (0, 2)
        flags = large.shape == (1,), [x.shape] != [(2, 2)], x.shape == large.shape
        return flags, x.shape in [(1, 2), (3, 2)], x if x.shape == x.T.shape else -x

    assert captures(f, (2, 2), (3, 2), (1, 2), (4, 2), **declared(None, 2)) == 1
    with pytest.raises(AssertionError):
        ambi.to_static(f, **declared(None, 2))(ramp(0, 2))


def test_a_comparison_that_python_needs_is_refused_in_the_users_terms():
    with pytest.raises(ambi.ConversionError, match="comparison of sizes that input_spec leaves"):
        ambi.to_static(lambda x: sorted(x.shape), **declared(None, None))(ramp(2, 3))


@pytest.mark.parametrize("rows", [lambda x: x[:3][1:], lambda x: x[x > 0]])
def test_unpacking_checks_a_lazy_length_when_the_program_runs(rows):
    def f(x):
        a, b = rows(x)
        return a - b

    static = ambi.to_static(f, **declared(None))
    assert static(ramp(3)).item() == -1
    with pytest.raises(ValueError, match="not enough values"):
        static(ramp(2))
    if rows(ramp(4)).shape == (3,):
        with pytest.raises(ValueError, match="too many values"):
            static(ramp(4))


def written_at_the_ends(x):
    x = x.copy()
    x[:, [0, -1]] = 1
    return x


@pytest.mark.parametrize("function", [written_at_the_ends, lambda x: ambi.delete(x, [0, -1], 1)])
def test_indices_into_a_symbolic_axis_that_is_empty_are_out_of_bounds(function):
    static = ambi.to_static(function, input_spec=[ambi.TensorSpec((2, None), "float32")])
    assert static(ambi.zeros((2, 3))).tolist() == function(ambi.zeros((2, 3))).tolist()
    with pytest.raises(IndexError):
        static(ambi.zeros((2, 0)))


def test_flat_takes_a_slice_of_a_symbolic_size():
    static = ambi.to_static(lambda x: x.flat[1:], input_spec=[ambi.TensorSpec((None, 2), "int64")])
    for rows in (2, 3):
        assert static(ambi.arange(2 * rows).reshape(rows, 2)).tolist() == [*range(1, 2 * rows)]
    assert static.capture_count == 1


def test_a_switch_may_depend_on_a_size_or_a_value():
    def attend(query, keys):
        mixed = F.scaled_dot_product_attention(query, keys, keys, is_causal=len(query) > 1)
        return F.dropout(mixed, 1.0, training=query.sum().item() < 0)

    specs = [ambi.TensorSpec(("queries", 2)), ambi.TensorSpec((3, 2))]
    function, keys = ambi.to_static(attend, input_spec=specs), ramp(3, 2)
    for query in ramp(1, 2), ramp(3, 2), -ramp(3, 2):
        assert_allclose(function(query, keys).numpy(), attend(query, keys).numpy(), rtol=1e-6)
    assert function.capture_count == 1
