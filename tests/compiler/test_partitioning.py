"""optimize_for with backends written in Python: the subgraphs, and what the new program keeps."""

import copy
import gc
import pickle
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from python_backends import Taking, ops_of, optimized

import ambi
from ambi import nn, optim, static


def leaf(values):
    x = ambi.asarray(values)
    x.requires_grad = True
    return x


def diamond(x):
    a = x * x
    return (a + ambi.sort(a)) * x


X = np.array([3, 1, 2], np.float32)


# Subgraphs


def test_a_subgraph_stops_where_it_would_make_a_cycle():
    backend = Taking("add", "multiply")
    ambi.backends.register("test", backend)
    program = ambi.to_static(diamond).program(X)
    before = str(program)
    new = program.optimize_for("test", level=3)
    assert type(new) is static.Program and str(program) == before and program.partitions == []
    assert new.partitions == [("test", ("multiply",)), ("test", ("add", "multiply"))]
    assert [node.op for node in new.nodes].count("partition") == 2
    assert new(x=X).tolist() == [30, 5, 26]
    assert backend.runs == 2 and backend.options == {"level": 3}


def test_nodes_move_so_that_subgraphs_can_grow():
    def f(x, y):
        early = y * y
        return ambi.cumsum(x * x) + early

    assert sorted(ops_of(optimized(f, Taking("add", "multiply"), X, X))) == [
        ["multiply"],
        ["multiply", "add"],
    ]


def test_constants_are_inputs_and_are_shown():
    seen = []

    class Looking(Taking):
        def supports(self, node):
            seen.extend((node.op, v.shape, v.constant) for v in node.inputs)
            return True

    program = optimized(lambda x: x * 2 + 1, Looking(), ambi.TensorSpec(("n",)))
    assert ops_of(program) == [["multiply", "add"]] and program(X).tolist() == [7, 3, 5]
    assert ("multiply", ("n",), None) in seen and ("add", (), 1) in seen


def test_a_pattern_is_taken_whole_or_not_at_all():
    class MultiplyAdd(Taking):
        def supports(self, node):
            first = node.inputs[0].producer if node.op == "add" else None
            return [first] if first and first.op == "multiply" else False

    assert ops_of(optimized(lambda x: x * x + x, MultiplyAdd(), X)) == [["multiply", "add"]]
    assert ops_of(optimized(lambda x: x + x * x, MultiplyAdd(), X)) == []
    assert ops_of(optimized(diamond, MultiplyAdd(), X)) == []


def test_a_subgraph_shows_its_weights_which_stay_one_object_until_they_change():
    weight, seen = ambi.ones(3), []

    class Keeping(Taking):
        def supports(self, node, ops):
            return node.op in ops

        def compile(self, subprogram):
            assert [v.is_weight for v in subprogram.nodes[0].inputs] == [False, True]
            return lambda x, w: seen.append(w) or subprogram(x, w)

    program = optimized(lambda x: x * weight, Keeping(), X, ops=["multiply"])
    program(X), program(X)
    weight += 1
    assert program(X).tolist() == [6, 2, 4] and seen[0] is seen[1] is not seen[2]


def test_review_rejects_and_backends_chain():
    class Long(Taking):
        def review(self, subprogram, least):
            return len(subprogram.nodes) >= least

    first = optimized(diamond, Long("add", "multiply"), X, least=2)
    assert ops_of(first) == [["add", "multiply"]]
    both = first.optimize_for("native")
    assert both.partitions == [("native", ("multiply",)), ("test", ("add", "multiply"))]
    assert both(X).tolist() == [30, 5, 26] and len(first.partitions) == 1


def test_branches_and_loops_are_partitioned_and_differentiated():
    def f(x, n):
        for _ in range(n):
            x = x * x + 0.1 if x.sum() < 2 else x * 0.5
        return x.sum()

    backend = Taking("add", "multiply")
    x, twin, n = leaf([0.9, 0.8]), leaf([0.9, 0.8]), ambi.asarray(5)
    program = optimized(f, backend, x, n)
    assert ["multiply", "add"] in ops_of(program) and ["multiply"] in ops_of(program)
    y, expected = program(x, n), f(twin, n)
    assert backend.runs >= 5
    first = [ambi.autograd.grad(*pair, create_graph=True)[0] for pair in ((y, x), (expected, twin))]
    for gradient in first:
        gradient.sum().backward()
    assert_allclose(y.item(), expected.item(), rtol=1e-6)
    assert_allclose(first[0].numpy(), first[1].numpy(), rtol=1e-5)
    assert_allclose(x.grad.numpy(), twin.grad.numpy(), rtol=1e-5)


def test_effects_keep_their_order(capsys):
    def f(x, i):
        a = x * 2
        print("first", x[0])
        assert i < 3, "too far"
        b = x[i[None]] + a
        print("second", b[0])
        return b

    program = optimized(f, Taking(), X, ambi.asarray(1))
    assert program(X, ambi.asarray(1)).tolist() == [7, 3, 5]
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["first", "second"]
    with pytest.raises(AssertionError, match="too far"):
        program(X, ambi.asarray(7))
    assert capsys.readouterr().out.startswith("first")


def test_sizes_that_are_computed_or_depend_on_data():
    def f(x):
        kept = x.reshape(-1)[x.reshape(-1) > 0]
        return (kept * kept).sum() + ambi.concatenate([x, x]).mean(axis=0)

    program = optimized(f, Taking(), ambi.TensorSpec(("n", 2)))
    for n in (2, 5):
        x = ambi.random.normal(size=(n, 2))
        assert_allclose(program(x).numpy(), f(x).numpy(), rtol=1e-6)


# Gradients


def test_the_value_is_the_backends_and_the_gradient_the_subgraphs():
    class Off(Taking):
        def compile(self, subprogram):
            return lambda *inputs: [y + 100 for y in subprogram(*inputs)]

    x = leaf([1.0, 2.0])
    y = optimized(lambda x: x * x, Off("multiply"), x)(x)
    y.sum().backward()
    assert y.tolist() == [101, 104] and x.grad.tolist() == [2, 4]


def test_stopped_and_absent_gradients_stay_so():
    def f(a, b):
        return (a * a).detach() * a, b * a

    a, b = leaf([3.0]), leaf([5.0])
    optimized(f, Taking(), a, b)(a, b)[0].backward()
    assert a.grad.tolist() == [9] and b.grad is None


@pytest.mark.parametrize("backend", ["test", "native"])
def test_one_result_can_be_differentiated_by_another(backend):
    def f(x):
        a = x.T * 2
        return a, (a * a).sum()

    ambi.backends.register("test", Taking())
    x = leaf([[1.0, 2.0], [3.0, 4.0]])
    a, total = ambi.to_static(f, backend=backend)(x)
    assert_array_equal(ambi.autograd.grad(total, a)[0].numpy(), 2 * a.numpy())


def test_a_whole_step_is_partitioned():
    def train(backend):
        ambi.random.seed(0)
        net = nn.Sequential(nn.Linear(3, 8), nn.Tanh(), nn.Dropout(0.2), nn.Linear(8, 1))
        optimizer = optim.Adam(net.parameters(), lr=0.01)

        @ambi.to_static(backend=backend)
        def step(x):
            optimizer.zero_grad()
            loss = (net(x) ** 2).mean()
            loss.backward()
            optimizer.step()
            return loss

        return [step(np.ones((4, 3), np.float32)).item() for _ in range(4)]

    ambi.backends.register("test", backend := Taking())
    assert_allclose(train("test"), train(None), rtol=1e-5)
    assert backend.runs >= 4


def test_an_optimized_program_works_inside_a_static_function():
    backend, x = Taking("add", "multiply"), leaf(X.copy())
    inner = optimized(diamond, backend, x)
    gradient = ambi.to_static(ambi.grad(lambda x: inner(x).sum()))
    assert gradient(x).tolist() == [40, 13, 25] and backend.runs


def test_a_custom_rule_lives_as_long_as_the_new_program():
    class Triple(ambi.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x * 2

        @staticmethod
        def backward(ctx, grad):
            return grad * 3

    x = leaf([1.0])
    program = optimized(lambda x: Triple.apply(x * x), Taking(), x)
    gc.collect()
    program(x).backward()
    assert x.grad.tolist() == [6]


# What is known


def test_shapes_fix_symbolic_sizes():
    specs = ambi.TensorSpec(("n", "m")), ambi.TensorSpec(("n", 1))
    program = ambi.to_static(lambda a, b: (a + b).T).program(*specs)
    fixed = program.optimize_for("native", shapes={"a": (4, None)}, dtypes={"b": "float32"})
    assert "float32[4, m]" in str(fixed) and "float32[4, 1]" in str(fixed)
    assert fixed(b=ambi.ones((4, 1)), a=ambi.ones((4, 3))).shape == (3, 4)
    with pytest.raises(ValueError, match="argument 'a'"):
        fixed(ambi.ones((5, 3)), ambi.ones((5, 1)))


@pytest.mark.parametrize(
    ("known", "error", "message"),
    [
        ({"shapes": {"y": (3,)}}, ValueError, r"no input 'y', only \['x'\]"),
        ({"shapes": {"x": (4,)}}, ValueError, r"argument 'x' is float32 with shape \(4,\)"),
        ({"shapes": {"x": (3, 1)}}, ValueError, "argument 'x' has 1 axes"),
        ({"shapes": {"x": 3}}, TypeError, "the shape of 'x'"),
        ({"dtypes": {"x": "int8"}}, TypeError, "'x' is float32, not int8"),
        ({"speed": 11}, ValueError, "no option 'speed'; it knows 'fold_batch_norm'"),
    ],
)
def test_what_is_known_must_fit(known, error, message):
    with pytest.raises(error, match=message):
        ambi.to_static(diamond).program(X).optimize_for("native", **known)


def test_a_static_function_takes_no_shapes():
    with pytest.raises(ValueError, match="input_spec"):
        ambi.to_static(diamond, backend="native", shapes={"x": (3,)})


# The ways in


def test_a_built_program_is_optimized_for_each_fetch():
    main = static.Program()
    with static.program_guard(main):
        x = static.data("x", [None])
        y, z = diamond(x), x + x
    ambi.backends.register("test", backend := Taking("add", "multiply"))
    new, run = main.optimize_for("test"), static.Executor().run
    assert len(new.partitions) == 3 and main.partitions == []
    assert run(new, {"x": X}, [z])[0].tolist() == [6, 2, 4] and backend.runs == 1
    assert run(main, {"x": X}, [y])[0].tolist() == [30, 5, 26] and backend.runs == 1
    with pytest.raises(ValueError, match="cannot grow"), static.program_guard(new):
        pass


def test_a_module_hands_on_each_capture_and_is_not_run():
    net = nn.Sequential(nn.Linear(None, 4), nn.BatchNorm1d(4))
    ambi.backends.register("test", backend := Taking("matmul"))
    assert net.optimize_for("test", ambi.ones((2, 3))) is net
    assert backend.runs == 0 and net[1].num_batches_tracked.item() == 0
    for rows in (2, 5, 6):
        net(ambi.random.normal(size=(rows, 3)))
    assert backend.runs == 3 and len(backend.subprograms) == 2
    assert net.optimize_for("native").program(ambi.ones((2, 3))).partitions[0].backend == "test"
    assert copy.deepcopy(net).program(ambi.ones((2, 3))).partitions[-1].backend == "native"
    assert net.hybridize().program(ambi.ones((2, 3))).partitions == []


def test_a_stored_module_runs_where_its_backend_is_absent(monkeypatch):
    net, x = nn.Linear(3, 2), ambi.ones((1, 3))
    ambi.backends.register("test", Taking())
    stored = pickle.dumps(net.optimize_for("test", x))
    monkeypatch.delitem(ambi.static._backends.registered, "test")
    with pytest.warns(RuntimeWarning, match="without the backend 'test'"):
        assert pickle.loads(stored)(x).tolist() == net(x).tolist()


def test_partitions_show_in_text_graph_and_profile():
    program = optimized(diamond, Taking("add", "multiply"), X)
    assert str(program).count('backend="test"') == 2
    assert program.to_dot().count('backend=\\"test\\"') == 2
    rows = [(row.backend, row.name) for row in program.profile(X)]
    assert rows[-1] == ("test", "partition(add, multiply)") and rows[1][0] == "native"


def test_threads_share_a_program():
    program = optimized(lambda x: ambi.exp(x * x), Taking("multiply"), ambi.zeros(100_000))
    results = {}

    def work(k):
        results[k] = [program(ambi.full(100_000, k / 4))[-1].item() for _ in range(5)]

    threads = [threading.Thread(target=work, args=(k,)) for k in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for k in range(3):
        assert_allclose(results[k], np.exp(k * k / 16), rtol=1e-6)


def test_what_a_backend_made_dies_with_the_program():
    made = []

    class Watched(Taking):
        def compile(self, subprogram):
            made.append(weakref.ref(subprogram))
            return subprogram

    program = optimized(diamond, Watched(), X)
    program(X)
    del program
    gc.collect()
    assert made and not any(reference() for reference in made)


# Passes


def test_a_pass_replaces_nodes_everywhere():
    class LogOfExp:
        def rewrite(self, node, tensors, offset=0):
            before = node.inputs[0].producer if node.op == "log" else None
            return tensors[before.inputs[0]] + offset if before and before.op == "exp" else None

    def f(x):
        while x.sum() < 500:
            x = ambi.log(ambi.exp(x * 2))
        return x

    x = leaf([100.0])
    program = optimized(f, LogOfExp(), x, offset=1)
    assert "exp" not in str(program) and program.partitions == []
    y = program(x)
    y.backward()
    assert y.tolist() == [807] and x.grad.tolist() == [8]


# Errors


def test_an_index_out_of_range_is_still_an_index_error():
    with pytest.raises(IndexError, match="the backend 'test'"):
        optimized(lambda x, i: x[i], Taking(), X, np.array([0]))(X, np.array([3]))


def test_unknown_names_and_options_list_the_known_ones():
    class Strict(Taking):
        def compile(self, subprogram, level=0):
            return subprogram

    ambi.backends.register("test", Strict())
    assert {"native", "test"} <= set(ambi.backends.available())
    with pytest.raises(ValueError, match=r"no backend 'nativ'.*'native'.*'test'"):
        ambi.to_static(diamond, backend="nativ")
    with pytest.raises(ValueError, match="'test' has no option 'lvl'; it knows 'level'"):
        nn.ReLU().optimize_for("test", X, lvl=1)
    with pytest.raises(ValueError, match="'native' is built in"):
        ambi.backends.register("native", Strict())
    with pytest.raises(TypeError, match="supports and compile"):
        ambi.backends.register("test", object())


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda x: [x[:2]], r"gave float32 with shape \(2,\) as output 0, instead of .*\(3,\)"),
        (lambda x: [x.astype("float64")], "gave float64"),
        (lambda x: [x, x], "gave 2 outputs instead of 1"),
        (lambda x: 1 / 0, "failed in a run: ZeroDivisionError"),
        (None, "failed in compile: TypeError: it returned None"),
    ],
)
def test_a_faulty_backend_is_named_and_nothing_is_written(run, message):
    class Faulty(Taking):
        def compile(self, subprogram):
            return run

    total = ambi.zeros(3)

    def f(x):
        total[...] += 1
        return x * x

    with pytest.raises(RuntimeError, match=f"the backend 'test' {message}"):
        optimized(f, Faulty("multiply"), X)(X)
    assert total.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("replace", "message"),
    [
        (lambda x: x[:1], r"replaced a multiply node, which gives float32 with shape \(3,\)"),
        (lambda x: x + ambi.random.normal(size=3), "failed in rewrite.*cannot draw"),
    ],
)
def test_a_faulty_pass_is_named(replace, message):
    class Faulty:
        def rewrite(self, node, tensors):
            return replace(tensors[node.inputs[0]])

    with pytest.raises(RuntimeError, match=f"the backend 'test' {message}"):
        optimized(lambda x: x * x, Faulty(), X)
