"""Programs that are built under a guard, and executors."""

import copy
import gc
import re
import threading
import time
import traceback
import types
import warnings
import weakref
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ambi
import ambi.nn.functional as F
from ambi import nn, optim, static

run = static.Executor("cpu").run


@pytest.fixture
def main():
    return static.Program()


@pytest.fixture
def startup():
    return static.Program()


def fetch(program, fetches, **feed):
    return [value.tolist() for value in run(program, feed, fetches)]


def ops(program):
    return [node.op for node in program.nodes]


def values_of(program):
    return {name: variable.tolist() for name, variable in program.variables().items()}


# Building


def test_operations_are_recorded_and_arrays_become_constants(main):
    array, outside = np.ones(2, np.float32), ambi.ones(2)
    with static.program_guard(main):
        outside += array
        y = outside * static.data("x", [2])
    assert y.is_lazy and outside.tolist() == [1, 1] and not ambi.ones(2).is_lazy
    array[:] = 100
    assert [fetch(main, y, x=[1, 2]) for _ in range(2)] == [[[2, 4]], [[3, 6]]]
    assert [*main.variables().values()] == [outside]


def test_guards_nest_and_a_program_grows(main):
    other = static.Program()
    with static.program_guard(main):
        count = static.get_variable("count", [], "int64")
        with static.program_guard(other):
            five = ambi.asarray(5)
        with pytest.raises(ambi.ConversionError):
            five + count
    assert fetch(main, count) == [0] and fetch(other, five) == [5]
    with static.program_guard(main):
        count += 1
        assert fetch(main, count) == [1]
        count += 10
        assert fetch(main, count) == [12] and (count + 1).is_lazy
    assert fetch(main, count) == [23]
    with pytest.raises(ValueError, match="another program"):
        run(main, fetch_list=five)


def test_a_tensor_can_be_described_after_its_guard_but_its_sizes_stay_its_programs(main):
    with static.program_guard(main):
        x = static.data("x", ["rows", 3])
        text = str(x)
    assert x.shape[1] == 3 and text == str(x) == repr(x) and "(rows, 3)" in text
    with static.program_guard(static.Program()):
        static.data("other", [None])
        with pytest.raises(ambi.ConversionError, match="outside the trace"):
            ambi.zeros(x.shape)


def test_an_exception_leaves_the_program_usable(main):
    with pytest.raises(ValueError), static.program_guard(main):
        x = static.data("x", [2])
        static.cond(x.sum() > 0, lambda: x + 1, lambda: x) + ambi.ones(3)
    assert not ambi.ones(1).is_lazy
    with static.program_guard(main):
        y = -x
    assert fetch(main, y, x=[1, 2]) == [[-1, -2]]


def test_a_guard_belongs_to_its_thread(main):
    seen = []

    def elsewhere():
        seen.append(ambi.ones(1).is_lazy)
        with pytest.raises(RuntimeError, match="another thread"):
            run(main)
        seen.append("refused")

    with static.program_guard(main):
        thread = threading.Thread(target=elsewhere)
        thread.start()
        thread.join()
    assert seen == [False, "refused"]


def test_a_program_frees_its_variables():
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup):
        array = np.ones(3, np.float32)
        y = nn.Linear(3, 2)(array)
    outside = ambi.asarray(array)
    with static.program_guard(main):
        y = y.sum() + outside
    run(startup), run(main, fetch_list=y)
    memory = weakref.ref(array)
    del main, startup, y, array, outside
    gc.collect()
    assert memory() is None


def test_mistakes_in_building_are_named(main):
    with pytest.raises(RuntimeError, match="program_guard"):
        static.data("x", [2])
    with pytest.raises(ValueError, match="two programs"), static.program_guard(main, main):
        pass
    captured = ambi.to_static(ambi.negative).program(ambi.ones(2))
    with pytest.raises(ValueError, match="captured"), static.program_guard(captured):
        pass
    with pytest.raises(ambi.ConversionError, match="Executor"):
        ambi.to_static(lambda: run(main))()
    with static.program_guard(main):
        x = static.data("x", [None])
        with pytest.raises(ValueError, match="already has an input named 'x'"):
            static.data("x", [2])
        with pytest.raises(ambi.ConversionError, match="Executor"):
            ambi.to_static(lambda: run(captured, {"x": [1, 2]}))()
        with pytest.raises(ambi.ConversionError, match="what is fed"):
            nn.Parameter(x.sum())
        with pytest.raises(ambi.ConversionError, match=r"x\.shape\[0\]"):
            static.get_variable("w", x.shape)
    assert main.variables() == {}


# Feeds and fetches


def test_a_feed_that_nothing_needs_may_be_left_out(main):
    with static.program_guard(main):
        x = static.data("x", [None, 2])
        y = x @ static.get_variable("w", [2], initializer=ambi.init.Ones())
        label = static.data("label", [None])
        loss, filler = ((y - label) ** 2).sum(), ambi.zeros(label.shape[0])
    assert fetch(main, y, x=[[1, 2]]) == [[3]]
    assert fetch(main, [loss, y], x=[[1, 2], [0, 0]], label=[1, 1]) == [5, [3, 0]]
    assert run(main) == []
    for needs_label in (loss, filler):
        with pytest.raises(ValueError, match="lacks 'label'"):
            fetch(main, needs_label, x=[[1, 2]])
    with pytest.raises(ValueError, match=r"label\.shape\[0\]"):
        fetch(main, loss, x=np.ones((3, 2), np.float32), label=[1, 1])


@pytest.mark.parametrize(
    ("feed", "error", "message"),
    [
        ({}, ValueError, "lacks 'x'"),
        ({"x": [[1, 2]], "z": 1}, ValueError, r"'z'.*\['x'\]"),
        ({"x": [[1, 2, 3]]}, ValueError, r"'x'.*\(1, 3\)"),
        ({"x": [1, 2]}, ValueError, r"'x'.*\(2,\)"),
        ({"x": np.ones((1, 2), np.int32)}, TypeError, "'x' is int32"),
        ({"x": [[0.5, 1]]}, TypeError, "'x' is float32"),
        ({"x": [[1], [2, 3]]}, ValueError, "'x'"),
        ({"x": "text"}, TypeError, "'x'"),
    ],
)
def test_a_bad_feed_is_named_and_nothing_runs(main, feed, error, message):
    with static.program_guard(main):
        total = static.get_variable("total", [], "int64")
        total += static.data("x", [None, 2], "int64").sum()
    with pytest.raises(error, match=message):
        run(main, feed)
    assert total.item() == 0


def test_feeds_are_never_written_and_fetches_share_no_memory(main):
    with static.program_guard(main):
        x, w = static.data("x", [2]), static.get_variable("w", [2])
        head = x[:1]
        x += 1
        w += x
    given = np.zeros(2, np.float32)
    first = run(main, {"x": given}, [x, head, w, w])
    run(main, {"x": given})
    assert [value.tolist() for value in first] == [[1, 1], [1], [1, 1], [1, 1]]
    assert given.tolist() == [0, 0] and w.tolist() == [2, 2]


def test_numbers_sizes_and_arrays_can_be_fetched(main):
    @ambi.to_static
    def prefixes(x):
        return [x[: i + 1] for i in range(x.shape[0])]

    with static.program_guard(main):
        x = static.data("x", [None], "int64")
        array = prefixes(x)
        fetches = [x.shape[0] * 2, x.sum().item(), x[x > 1], 7]
    assert fetch(main, fetches, x=[1, 2, 3]) == [6, 6, [2, 3], 7]
    for x in ([], [4, 5]):
        (items,) = run(main, {"x": x}, array)
        assert [item.tolist() for item in items] == [x[: i + 1] for i in range(len(x))]
    with pytest.raises(TypeError, match="not the name 'x'"):
        run(main, fetch_list=["x"])


def test_effects_happen_in_order_whatever_is_fetched(main, capsys):
    @ambi.to_static
    def report(x):
        print("got", x)
        assert x > 0, "not positive"
        print("passed")

    with static.program_guard(main):
        report(static.data("x", [], "int64"))
    assert capsys.readouterr().out == ""
    run(main, {"x": 3})
    with pytest.raises(AssertionError, match="not positive"):
        run(main, {"x": -1})
    assert capsys.readouterr().out == "got 3\npassed\ngot -1\n"
    with pytest.raises(ValueError, match="lacks 'x'"):
        run(main)


def test_the_gradient_of_an_input_can_be_fetched(main):
    with static.program_guard(main):
        x = static.data("x", [None])
        x.requires_grad = True
        (x * x).sum().backward()
        slope = x.grad
    assert [fetch(main, slope, x=[1, 3]) for _ in range(2)] == [[[2, 6]]] * 2


def test_an_executor_runs_a_captured_program():
    layer = nn.Linear(2, 1, weight_init=ambi.init.Ones(), bias_init=ambi.init.Zeros())
    program = layer.program(ambi.TensorSpec((None, 2)))
    assert list(program.variables()) == ["weight", "bias"]
    program.load_variables({"bias": [10]})
    assert fetch(program, None, x=[[1, 2]]) == [[[13]]]
    with pytest.raises(ValueError, match="lacks 'x'"):
        run(program)
    with static.program_guard(outer := static.Program()):
        y = program(static.data("x", [3, 2])).sum()
    assert fetch(outer, y, x=[[1, 2]] * 3) == [39]


# Variables


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.Linear(None, 2)
        self.norm = nn.BatchNorm1d(2)
        self.scale = nn.Parameter(1 + ambi.random.uniform(size=2))
        self.register_buffer("calls", ambi.zeros((), "int64"))

    def forward(self, x):
        self.calls += 1
        return self.norm(self.inner(x)) * self.scale


def test_training_matches_eager_and_the_startup_begins_it_again(main, startup):
    def training(model):
        optimizer = optim.Adam(model.parameters(), lr=0.1)
        schedule = optim.lr_scheduler.ExponentialLR(optimizer, 0.5)

        def step(x):
            optimizer.zero_grad()
            loss = F.softplus(model(x)).sum()
            loss.backward()
            optimizer.step()
            return loss

        return step, schedule

    with static.program_guard(main, startup):
        model = Scaled().to("float64")
        step, schedule = training(model)
        loss = step(static.data("x", [None, 3], "float64"))
        with pytest.raises(ambi.ConversionError, match="between the runs"):
            copy.copy(schedule).step()
    run(startup)
    first, twin = values_of(startup), copy.deepcopy(model)
    assert {"linear_0.weight", "linear_0.weight.step", "scaled_0.calls"} <= first.keys()
    twin_step, twin_schedule = training(twin)
    for rows in (4, 6, 5):
        x = ambi.random.normal(size=(rows, 3), dtype="float64")
        assert_allclose(run(main, {"x": x}, loss)[0], twin_step(x).item(), rtol=1e-9)
        schedule.step(), twin_schedule.step()
    assert model.calls.item() == 3 and values_of(startup) != first
    run(startup)
    assert values_of(startup) == first and model.scale.grad is None


def test_a_model_and_an_optimizer_from_outside_are_left_alone_by_the_startup(main, startup):
    weight = nn.Parameter([0.0])
    optimizer = optim.SGD([weight], lr=0.25)
    with static.program_guard(main, startup):
        optimizer.zero_grad()
        ((weight - 4) ** 2).sum().backward()
        optimizer.step()
    run(main), run(startup)
    optimizer.param_groups[0]["lr"] = 0.5
    assert weight.item() == 2 and fetch(main, weight) == [[4]] and startup.nodes == []


def test_programs_share_variables_through_their_startup(main, startup):
    with static.program_guard(main, startup):
        w = static.get_variable("w", [2], "float64", ambi.init.FromArray(np.array([1.0, 2.0])))
        w.requires_grad = True
        assert static.get_variable("w") is w
    with static.program_guard(other := static.Program(), startup):
        (static.get_variable("w", [2]) ** 2).sum().backward()
        with pytest.raises(ValueError, match=r"'w' has shape \(2,\), not \(3,\)"):
            static.get_variable("w", [3])
        with pytest.raises(TypeError, match="'w' is float64"):
            static.get_variable("w", [2], "float32")
    run(startup), run(other), run(other)
    assert w.grad.tolist() == [4, 8] and list(other.variables()) == ["w"]


def test_the_startup_takes_the_last_initializer_and_operations_of_its_own(main, startup):
    with static.program_guard(main, startup):
        layer = nn.Linear(1, 1)
        layer.weight.set_initializer(ambi.init.Constant(3))
    layer.bias.set_initializer(ambi.init.Ones())
    with static.program_guard(startup), ambi.no_grad():
        layer.weight *= 2
    layer.requires_grad_(False)
    for _ in range(2):
        run(startup)
        assert values_of(main) == {"linear_0.weight": [[6]], "linear_0.bias": [1]}


def test_a_copy_of_a_layer_has_variables_of_its_own(main, startup):
    with static.program_guard(main, startup):
        original = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
        twin = copy.deepcopy(original)
        twin(static.data("x", [2, 2]))
        with pytest.raises(ambi.ConversionError, match="share the memory"):
            nn.Parameter(original[0].weight.T)
    run(startup)
    first = values_of(startup)
    assert len(first) == 14 and twin[0].weight.tolist() == original[0].weight.tolist()
    run(main, {"x": [[1, 2], [3, 5]]})
    assert [model[1].num_batches_tracked.item() for model in (original, twin)] == [0, 1]
    run(startup)
    assert values_of(startup) == first


def test_an_initialisation_that_each_run_repeats_is_pointed_out(main):
    with static.program_guard(main):
        layer = nn.Linear(1, 1)
        layer.load_state_dict({"weight": [[3.0]]}, strict=False)
        y = layer([1.0])
    with warnings.catch_warnings(action="error"):
        run(main, fetch_list=y)
    with static.program_guard(main):
        y.backward()
    with pytest.warns(match=r"overwrites a parameter of shape \(1, 1\)"):
        run(main)


def test_fetching_a_tensor_from_outside_adds_nothing_to_the_program(main):
    with static.program_guard(main):
        w = nn.Parameter([1.0])
        (w * w).backward()
    run(main)
    assert fetch(main, w.grad) == [[4]] and len(main.variables()) == 1


def test_loading_changes_nothing_unless_all_fits(main):
    with static.program_guard(main):
        a, _ = static.get_variable("a", [1]), static.get_variable("b", [2])
    for bad, message in [({"c": [1]}, "no variable 'c'"), ({"b": [1]}, r"'b' has shape \(2,\)")]:
        with pytest.raises(ValueError, match=message):
            main.load_variables({"a": [5]} | bad)
    assert a.item() == 0


def test_state_that_python_would_have_to_carry_is_refused(main):
    holder, layer = {"h": ambi.zeros(2)}, nn.BatchNorm1d(2)

    @ambi.to_static
    def advance(x):
        holder["h"] = holder["h"] + x

    with static.program_guard(main):
        x = static.data("x", [2])
        with pytest.raises(ambi.ConversionError, match=r'holder\["h"\] = holder'):
            advance(x)
        with pytest.raises(ambi.ConversionError, match="running_mean"):
            layer.running_mean = x
        with pytest.raises(ambi.ConversionError, match="random"):
            ambi.to_static(lambda: x + np.random.rand())()
    assert not holder["h"].is_lazy


@pytest.mark.parametrize("first", [1, 0.5, True, "a", (1,), np.float32(1), np.ones(1)])
def test_an_update_of_a_python_value_is_refused_and_undone(main, first):
    items, box, counts = {"n": first}, types.SimpleNamespace(n=first), Counter()

    def item(x):
        items["n"] = items["n"] + first

    def attribute(x):
        box.n = [box.n, x]

    def new_key(x):
        counts["calls"] += 1

    with static.program_guard(main):
        for function in (item, attribute, new_key):
            with pytest.raises(ambi.ConversionError, match=r"next run .*\n.*test_programs.py"):
                ambi.to_static(function)(ambi.ones(2))
    assert items["n"] is first and box.n is first and not counts


def test_a_static_function_may_store_what_no_later_run_depends_on(main):
    box, items = types.SimpleNamespace(rank=0, last=None), [0]

    @ambi.to_static
    def forward(x):
        box.rank, box.last = x.ndim, layer.eval()(x)
        if box.last.sum() > 0:
            items.append(1)

    layer = nn.Dropout(0.5)
    with static.program_guard(main):
        forward(static.data("x", [2]))
    assert box.rank == 1 and fetch(main, box.last, x=[1, 2]) == [[1, 2]]
    assert run(main, {"x": [1, 2]}, items) == [[0, 1]]


def test_a_static_function_that_fails_leaves_lists_as_they_were(main):
    items = []

    @ambi.to_static
    def collect(x):
        if x > 0:
            items.append(x)
        time.time()

    with static.program_guard(main), pytest.raises(ambi.ConversionError) as caught:
        collect(static.data("x", []))
    assert {frame.filename for frame in traceback.extract_tb(caught.tb)} == {__file__}
    assert type(items) is list and items == []


@pytest.mark.parametrize("count", [3, 40])
def test_a_list_of_fixed_length_is_fetched_alike_however_long(main, count):
    with static.program_guard(main):
        x = static.data("x", [], "int64")
        items = ambi.to_static(lambda: [x * i for i in range(count)])()
    assert fetch(main, items, x=1) == [*range(count)]
    assert run(main, {"x": 1}, [items]) == [[*range(count)]]


def test_an_element_of_numpy_is_fetched_as_an_array(main):
    with static.program_guard(main):
        element = static.data("x", [2]).numpy()[1]
    (value,) = run(main, {"x": [1, 2]}, element)
    assert type(value) is np.ndarray and value == 2


def test_errors_of_a_run_show_the_users_line_and_no_frame_of_ambi(main):
    with static.program_guard(main):
        y = ambi.to_static(lambda x: x[:1].squeeze())(static.data("x", [None]))
    for feed in ({}, {"z": 1}, {"x": [[1]]}, {"x": [1, 2]}):
        with pytest.raises((ValueError, ambi.ConversionError)) as caught:
            run(main, feed, y)
        assert {frame.filename for frame in traceback.extract_tb(caught.tb)} == {__file__}
    assert "test_programs.py" in str(caught.value)


def test_each_turn_of_a_loop_with_constant_bounds_makes_its_own_layer(main):
    @ambi.to_static
    def deep(x):
        for _ in range(40):
            x = nn.Linear(2, 2, bias=False)(x)
        return x

    with static.program_guard(main):
        deep(static.data("x", [2]))
    assert list(main.variables()) == [f"linear_{i}.weight" for i in range(40)]


def test_a_layer_in_a_loop_is_listed_once(main, startup):
    def body(i, x):
        return i + 1, nn.Linear(2, 2)(x) + static.get_variable("shift", [2])

    with static.program_guard(main, startup):
        n = static.data("n", [], "int64")
        _, y = static.while_loop(lambda i, x: i < n, body, [0, ambi.ones(2)])
    names = {"shift", "linear_0.weight", "linear_0.bias"}
    assert main.variables().keys() == startup.variables().keys() == names
    run(startup)
    main.load_variables({name: np.ones(x.shape) for name, x in main.variables().items()})
    assert fetch(main, y, n=2) == [[10, 10]]


@pytest.mark.parametrize("with_startup", [True, False])
def test_a_seed_fixes_initializers_and_draws(with_startup):
    def numbers(seed, early):
        main, startup = static.Program(), static.Program() if with_startup else None
        seeded = [main, startup] if startup else [main]
        for program in seeded if early else ():
            program.random_seed = seed
        with static.program_guard(main, startup):
            fetches = [static.get_variable("w", [2], initializer=ambi.init.Uniform())]
            fetches += [nn.Parameter(ambi.random.random(2)) for _ in range(2)]
            fetches.append(ambi.random.random(2))
        for program in () if early else seeded:
            program.random_seed = seed
        return [*fetch(main, fetches), fetch(main, fetches)[-1]]

    ambi.random.seed(0)
    first = numbers(7, early=True)
    assert ambi.random.get_state().tolist() == [0, 0]
    assert len(np.unique(first)) == 10 and first == numbers(7, early=False)
    assert (np.array(first) != numbers(8, early=True)).all()


def test_with_no_seed_a_program_draws_as_eager_code_does(main):
    with static.program_guard(main):
        noise = ambi.random.normal(size=3)
    ambi.random.seed(5)
    run(main)
    (second,) = run(main, fetch_list=noise)
    ambi.random.seed(5)
    assert_array_equal(second, [ambi.random.normal(size=3) for _ in range(2)][1].numpy())
    assert main.variables() == {}


# Control flow


def test_static_methods_and_hybridized_modules_are_converted(main):
    class Halver(nn.Module):
        @ambi.to_static
        def halve(self, x):
            while x > 1:
                x = x / 2
            return x

        def forward(self, x):
            return -x if x < 0 else x

    with static.program_guard(main):
        module = Halver().hybridize()
        y = module.halve(module(static.data("x", [])))
    assert {"cond", "while"} <= {*ops(main)}
    assert [fetch(main, y, x=x) for x in (-6, 0.5)] == [[0.75], [0.5]]


def test_control_flow_by_hand(main):
    with static.program_guard(main):
        n, squares = static.data("n", [], "int64"), static.create_array("int64")
        odd = static.get_variable("odd", [], "int64")

        def turn(i):
            static.array_write(i * i, i, squares)
            odd[...] = static.cond(i % 2 == 1, lambda: odd + 1, lambda: odd)
            return [i + 1]

        static.while_loop(lambda i: i < n, turn, [ambi.asarray(0)])
        fetches = [static.array_read(squares, n - 1), static.array_length(squares), odd]
    assert [fetch(main, fetches, n=n) for n in (4, 2)] == [[9, 4, 2], [1, 2, 3]]


# Looking at a program


def test_text_nodes_and_graph_show_blocks_and_leave_the_program_as_it_is(main):
    name = 'x" -> <b> & \\'
    with static.program_guard(main):
        w = static.get_variable("w", [])
        w += static.cond(static.data(name, []) > 0, lambda: ambi.exp(w), lambda: ambi.sin(w))
    text, graph = str(main), main.to_dot()
    assert "cond" in ops(main) and "exp" not in ops(main) and "= variable w\n" in text
    assert "exp(" in text and "test_programs.py" in text and "write" in text and str(main) == text
    assert 'label="x\\" -> <b> &amp; \\\\\\nfloat32[]"' in graph and 'label="w\\n' in graph
    bare = re.sub(r'"(\\.|[^"\\])*"', "", graph)
    assert bare.count("subgraph cluster") == 2 and bare.count("{") == bare.count("}") == 3
    assert {*re.findall(r"b\d+_\d+", bare)} == {*re.findall(r"^(b\d+_\d+) \[", bare, re.MULTILINE)}
    assert fetch(main, w, **{name: 1}) == [1]


def test_a_profile_has_a_row_for_each_kernel(main):
    with static.program_guard(main):
        x, n = static.data("x", [4, 4]), static.data("n", [], "int64")
        static.while_loop(lambda i, y: i < n, lambda i, y: (i + 1, y @ y), (ambi.asarray(0), x))
    profile = main.profile(ambi.eye(4), n=ambi.asarray(5))
    (product,) = [row for row in profile if "matmul" in row.name]
    assert product.runs == 5 and product.seconds >= 0 and product.file == __file__
    assert "matmul" in str(profile)
