"""Python values and objects that pass through branches and loops on tensors."""

# ruff: noqa: SIM108

import collections
import contextlib
import dataclasses
import inspect
import itertools
import types

import numpy as np
import pytest

import ambi
from ambi import _native, nn, static
from ambi.static._outside import watcher as _watcher

Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass
class Cache:
    keys: ambi.Tensor
    steps: int = 0


def plain(value):
    """A result as Python values, with the type of each part."""
    if isinstance(value, ambi.Tensor):
        return value.dtype.name, value.tolist()
    if dataclasses.is_dataclass(value):
        return type(value), plain(vars(value))
    if isinstance(value, dict):
        return type(value), [(key, plain(item)) for key, item in value.items()]
    if isinstance(value, (tuple, list)):
        return type(value), [plain(item) for item in value]
    return type(value), value


def agrees(*inputs):
    """Turns a function of a tensor into a test that one capture of it does what it does eagerly."""

    def make(function):
        def test():
            converted = ambi.to_static(function)
            for value in inputs:
                expected = plain(function(ambi.asarray(value)))
                assert plain(converted(ambi.asarray(value))) == expected
            assert converted.capture_count == 1

        return test

    return make


def refused(message):
    """Turns a function into a test that it is refused at its line that ends in `# here`."""

    def make(function):
        def test():
            lines, first = inspect.getsourcelines(function)
            line = first + next(i for i, text in enumerate(lines) if text.endswith("# here\n"))
            with pytest.raises(ambi.ConversionError, match=message) as raised:
                ambi.to_static(function)(ambi.asarray(3.0))
            assert f'test_merging.py", line {line}\n' in str(raised.value)

        return test

    return make


either_sign = agrees(3.0, -2.0)
any_turns = agrees(0.0, 1.0, 4.0)


# Values


@either_sign
def test_numbers_that_differ_come_out_as_python_numbers(x):
    if x > 0:
        flag, count, rate, name = True, 1, 0.5, "same"
    else:
        flag, count, rate, name = False, -7, 2.0, "same"
    return flag, count, rate, count * rate, name.upper()


@either_sign
def test_containers_merge_by_structure(x):
    if x > 0:
        out = [Pair(x, 1), {"a": (x * 2,), "b": None}, Cache(ambi.ones(2) * x, 3)]
    else:
        out = [Pair(-x, 2), {"a": (x * 3,), "b": None}, Cache(ambi.ones(5), 4)]
    out.append(len(out))
    return out


@either_sign
def test_two_names_for_one_new_list_stay_one(x):
    if x > 0:
        a = b = [x]
    else:
        a = b = [-x]
    a.append(x + 1)
    return b, a is b


@either_sign
def test_a_container_that_holds_itself(x):
    ring = {"value": x * 2} if x > 0 else {"value": x * 3}
    if x > 1:
        node = {"value": ring["value"]}
        node["next"] = node
    else:
        node = {"value": -x}
        node["next"] = node
    return node["next"]["next"]["value"]


@either_sign
def test_values_that_cannot_merge_do_no_harm_unless_they_are_used(x):
    if x > 0:
        pair = ("text", x * 2)
    else:
        pair = (x, x * 3)
    return pair[1]


@either_sign
def test_strings_that_differ_can_be_extended_and_returned(x):
    return "x is " + (f"{x.item():.1f}" if x > 0 else "negative")


@either_sign
def test_one_of_two_older_lists_can_be_read(x):
    a, b = [x, 1], [x * 2, 2]
    chosen = a if x > 0 else b
    return chosen[0] * chosen[1]


@either_sign
def test_numpy_values_merge(x):
    scale = np.float32(2) if x > 0 else np.float32(3)
    table = np.arange(3.0) if x > 0 else np.ones(3)
    return x * scale, ambi.asarray(table)


@pytest.mark.parametrize("number, dtype", [(0.5, "int32"), (300, "uint8"), (0.1, "float16")])
def test_a_number_beside_a_tensor_stays_a_number(number, dtype):
    f = ambi.to_static(lambda x: x if x.any() else number)
    assert plain(f(ambi.ones(2, dtype=dtype))) == (dtype, [1, 1])
    assert plain(f(ambi.zeros(2, dtype=dtype))) == (type(number), number)


@either_sign
def test_tensors_may_differ_in_dtype_and_rank(x):
    out = {"a": x[None]} if x > 0 else {"a": x.astype("int32")}
    return out, out["a"] + 1


@refused("is 'text' if the condition holds and a 0-d float32 tensor if not")
def test_what_cannot_merge_cannot_be_tested_for_none(x):
    y = "text" if x > 0 else x  # here
    return y is None


@agrees([1.0, 3.0, 2.0] * 12, [-1.0] * 36, [-1.0] * 35 + [5.0])
def test_a_tensor_or_a_number_may_be_none(x):
    best = place = last = None
    for i, value in enumerate(x):
        if value > 0 and (best is None or value > best):
            best, place = value, i
        last = None if value < 2 else x[: i + 1]
    return best, place, last, x[0] if place is None else best * place


def test_using_what_is_none_in_this_run_raises_then():
    f = ambi.to_static(lambda x: (x if x > 0 else None) * 2)
    x = ambi.asarray(3.0)
    x.attach_grad()
    f(x).backward()
    assert x.grad.item() == 2
    with pytest.raises(TypeError, match="NoneType"):
        f(-x)


@refused("y is assigned on only some paths")
def test_a_name_that_may_be_unbound_is_refused(x):
    if x > 0:  # here
        y = x
    return y


@refused("which list chosen refers to")
def test_a_chosen_list_cannot_be_changed(x):
    chosen = older = [x]
    if x > 0:  # here
        chosen = [-x]
    chosen[0] = x * 5
    return older


@refused("which list chosen refers to")
def test_a_list_that_may_have_been_chosen_cannot_be_changed(x):
    chosen = older = [x]
    if x > 0:  # here
        chosen = [-x]
    older[0] = x * 5
    return chosen


@refused("which list [ab] refers to")
def test_lists_that_are_one_on_one_path_cannot_be_changed(x):
    if x > 0:  # here
        a = b = [x]
    else:
        a, b = [x], [x]
    a[0] = -x
    return b


@refused("`is` cannot tell")
def test_is_on_a_chosen_tensor_is_refused(x):
    y = x if x > 0 else -x
    return y is x  # here


@refused("nested 50 deep")
def test_a_recursion_that_a_tensor_ends_is_refused(x):
    def count(n):
        return count(n - 1) + 1 if n > 0 else 0  # here

    return count(x)


# Changes to objects


@either_sign
def test_changes_to_the_functions_own_objects_are_merged(x):
    items, table, space, cache = [x, 1], {"n": 0}, types.SimpleNamespace(n=0), Cache(x)
    everything = (items, [table], {"space": space})
    calls = 0

    def change():
        nonlocal calls
        calls += 1
        everything[0][0] = x * 2
        everything[1][0]["n"] += 1
        everything[2]["space"].n -= 1

    if x > 0:
        change()
        change()
    else:
        cache.steps += 5
    return items, table, space.n, cache, calls


@either_sign
def test_the_second_side_does_not_see_the_changes_of_the_first(x):
    order, seen, array = {"a": 1, "b": 2}, set(), np.zeros(2)
    if x > 0:
        order["a"] = order.pop("a") + 1
        seen.add("key")
        array += 1
    else:
        order["a"] = order.pop("a") + 10 + len(seen) + int(array[0])
        seen.add("key")
        array += 1
    return order, len(seen), float(array[1])


class Counter(nn.Module):
    total = 0

    def __init__(self):
        super().__init__()
        self.count, self.stats = 0, {"last": ambi.zeros(())}

    def note(self, x):
        global positives
        self.count += 1
        self.stats["last"] = x * 2
        Counter.total += 2
        positives += 1

    def forward(self, x):
        if x > 0:
            self.note(x)
        return x


positives = 0


def test_a_callees_changes_to_outside_state_happen_only_on_its_path():
    model = Counter()
    f = ambi.to_static(model)
    for value in (1.0, -1.0, 3.0, -2.0):
        f(ambi.asarray(value))
    assert (model.count, model.stats["last"].item(), Counter.total, positives) == (2, 6, 4, 2)


def test_a_refused_capture_leaves_outside_state_and_the_thread_as_they_were():
    state = {"n": 0}

    def f(x):
        while x > 0:
            state["n"] += 1
            if x > 1:
                state["new"] = x
            x = x - 1

    with pytest.raises(ambi.ConversionError, match=r"state\['new'\]"):
        ambi.to_static(f)(ambi.asarray(3.0))
    assert state == {"n": 0}
    assert not (ambi.ones(1) + 1).is_lazy


@pytest.mark.parametrize("use", [list, dict, lambda d: {**d}, lambda d: d.update({0.5: 1})])
def test_the_keys_of_a_dict_that_differ_between_paths_cannot_be_listed(use):
    def f(x):
        table = {"a": x}
        if x > 0:
            table["b"] = x
        return use(table)

    with pytest.raises(ambi.ConversionError, match="a tensor condition decides whether"):
        ambi.to_static(f)(ambi.asarray(1.0))


@either_sign
def test_a_dict_may_be_filled_after_an_early_return(x):
    table = {}
    if x < 0:
        return {"a": x}
    table["a"] = x * 2
    return table


@refused("space.b is assigned on only some paths")
def test_an_attribute_on_one_path_is_refused(x):
    space = types.SimpleNamespace()
    if x > 0:  # here
        space.b = x
    return hasattr(space, "b")


@pytest.mark.parametrize(
    "make, change",
    [
        (set, lambda s: s.add(1)),
        (collections.deque, lambda d: d.append(1)),
        (lambda: np.zeros(2), lambda a: a.fill(1)),
        (lambda: iter([1, 2]), next),
        (lambda: zip(range(3), "abc", strict=True), next),
        (itertools.count, next),
        (lambda: (i for i in range(3)), next),
        (lambda: np.random.default_rng(0), lambda rng: rng.random()),
    ],
)
def test_a_change_with_no_static_form_is_refused(make, change):
    def f(x):
        thing = make()
        if x > 0:
            change(thing)
        return x, change(thing)

    with pytest.raises(ambi.ConversionError, match="thing"):
        ambi.to_static(f)(ambi.asarray(1.0))


def test_layers_can_be_made_or_sized_in_a_block():
    late = nn.Linear(None, 2, weight_init=ambi.init.Ones(), bias=False)

    def f(x):
        while x.sum() < 20:
            if x[0] > 1:
                x = nn.Linear(2, 2, weight_init=ambi.init.Constant(2), bias=False)(x)
            else:
                x = late(x)
        return x

    assert ambi.to_static(f)(ambi.ones(2)).tolist() == [32, 32]
    assert late.weight.tolist() == [[1, 1], [1, 1]]


def test_what_one_side_makes_outlives_a_side_that_raises():
    @ambi.to_static
    def f(x):
        if x.sum() > 0:
            count = len(x[x > 1])
            out = {"same": x, "label": f"{count} above", "count": count, "rows": [x * 2]}
        else:
            raise KeyError("negative")
        out["same"][0] = 7
        return out

    x = ambi.asarray([1, 2, 3])
    out = f(x)
    assert out["same"] is x and x.tolist() == [7, 2, 3]
    assert (out["label"], out["count"], out["rows"][0].tolist()) == ("2 above", 2, [2, 4, 6])
    with pytest.raises(KeyError, match="negative"):
        f(-x)


def test_an_attribute_that_one_path_leaves_alone_keeps_its_latest_value():
    state = types.SimpleNamespace(last=ambi.zeros(()))

    @ambi.to_static
    def f(x):
        if x > 0:
            state.last = x * 2

    f(ambi.asarray(1.0))
    state.last = ambi.asarray(9.0)
    f(ambi.asarray(-1.0))
    assert state.last.item() == 9


# Loops


@any_turns
def test_a_loop_carries_numbers_containers_and_attributes(x):
    state, space, n, odd = {"sum": x * 0, "label": "kept"}, types.SimpleNamespace(n=0), 0, False
    while n < x:
        state["sum"] = state["sum"] + n
        space.n += 2
        n, odd = n + 1, not odd
    return state, space.n, n, odd


@any_turns
def test_a_change_that_begins_in_a_later_turn_is_found(x):
    a = b = c = 0
    while x > 0:
        a, b, c = b, c, c + 1
        x = x - 1
    return a, b, c


@any_turns
def test_names_for_one_tensor_may_part_in_a_later_turn(x):
    a = b = c = x * 1
    while x > 0:
        a, b, c = b, c, c + 1
        x = x - 1
    return a, b, c


@any_turns
def test_caches_grow(x):
    start = ambi.zeros((0, 2))
    layers, cache = ({"k": start}, {"k": start}), Cache(start)
    while x > 0:
        row = ambi.ones((1, 2)) * x
        layers = tuple({"k": ambi.concatenate([layer["k"], row])} for layer in layers)
        cache = Cache(ambi.concatenate([cache.keys, row, row]), cache.steps + 1)
        x = x - 1
    return layers, cache


@any_turns
def test_a_list_that_grows_is_seen_by_all_its_names(x):
    values = []
    table = {"values": values}
    while x > 0:
        values.append(x)
        x = x - 1
    return table["values"], len(values)


@agrees(1.0, 4.0)
def test_first_turns_that_change_a_values_kind_are_peeled(x):
    before = best = None
    total, n = 0, ambi.asarray(8)
    while True:
        before, best = best, x if best is None else best + x
        total, n = total + ambi.ones(2) * x, n / 2
        x = x - 1
        if before is not None and x < 0:
            break
    return before, best, total, n


@agrees(1.0, 4.0)
def test_a_sum_may_begin_as_a_python_zero(x):
    scalar = vector = 0
    while x > 0:
        scalar, vector = scalar + x, vector + ambi.ones(2) * x
        x = x - 1
    return scalar, vector


@any_turns
def test_a_loop_that_surely_runs_may_assign_a_name_first(x):
    for turn in range(40):
        last = {"value": x + turn}
        x = x * 0.5
    return last, turn


@any_turns
def test_a_dtype_may_depend_on_the_number_of_turns(x):
    x = x.astype("int64")
    while x > 1:
        x = x / 2
    return x


@pytest.mark.parametrize("turns", [0.0, 2.0])
def test_a_body_that_always_raises_does_so_only_if_it_runs(turns):
    @ambi.to_static
    def f(x):
        while x > 0:
            raise KeyError("ran")
        return x

    with pytest.raises(KeyError, match="ran") if turns else contextlib.nullcontext():
        assert f(ambi.asarray(turns)).item() == 0


@any_turns
def test_a_long_loop_unrolls_where_python_needs_real_values(x):
    weights, text, total = iter(range(40)), "", 0
    for _ in range(40):
        x = x + next(weights)
    for turn in range(40):
        text += "ab"[turn % 2]
    for turn in range(40):
        total += turn
    return x, text, "-" * total


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_a_loop_takes_two_tries_at_each_level_of_nesting(depth, monkeypatch):
    def nest(x, level):
        n = 0
        while level and n < x:
            x, n = nest(x, level - 1), n + 1
        return x - 1

    begin, tries = _native.loop_begin, []

    def counted(*arguments):
        with _watcher.unwatched():
            tries.append(None)
        return begin(*arguments)

    monkeypatch.setattr(_native, "loop_begin", counted)
    ambi.to_static(nest).program(ambi.asarray(3.0), depth)
    assert len(tries) == sum(2**level for level in range(1, depth + 1))


@any_turns
def test_values_may_shift_along_a_long_sequence(x):
    line, counts = [x * 0] * 30, (0,) * 30
    while x > 0:
        line, counts = [x, *line[:-1]], (1, *counts[:-1])
        x = x - 1
    return ambi.stack(line), counts


@refused(r"tries, chain\[\d+\] still takes a new form")
def test_a_loop_whose_values_never_settle_is_refused(x):
    chain = dict.fromkeys(range(30), 0)
    while x > 0:  # here
        chain, x = {key: chain.get(key - 1, 1) for key in chain}, x - 1
    return chain


@any_turns
def test_a_container_whose_originals_are_gone_can_be_changed(x):
    def first_large(x):
        if x > 2:
            return {"value": [x]}
        return {"value": [-x]}

    found, state = first_large(x), {"sum": x}
    found["value"].append(x + 1)
    while x > 0:
        state, x = {"sum": state["sum"] + x}, x - 1
    state["done"] = True
    return found, state


@any_turns
def test_a_turn_may_both_change_and_replace_a_list(x):
    window, chunk = [x], [x]
    while x > 0:
        window.append(x * 2)
        if len(window) > 2:
            window = window[1:]
        if x == 2:
            chunk = []
        chunk.append(x)
        x = x - 1
    return window, chunk


@refused("which list window refers to")
def test_a_turn_cannot_change_a_list_that_may_have_another_name(x):
    first = window = [x]
    while x > 0:  # here
        window[0] = x
        window, x = [x * 2], x - 1
    return first, window


@refused("which list (window|previous) refers to")
def test_a_turn_cannot_change_a_list_that_an_earlier_turn_has_named_twice(x):
    previous, window = [x], [x]
    while x > 0:  # here
        window[0] = x
        x = x - previous[0]
        previous = window = [x * 2]
    return x


@refused("which list [ab] refers to")
def test_a_copy_and_its_original_stay_tied_when_they_leave_a_block(x):
    if x > 0:  # here
        a = [x]
        b = a if x > 1 else [-x]
    else:
        a, b = [x], [x]
    a[0] = x * 2
    return b


# The functions of ambi.static


def eagerly(function, value):
    return [result.tolist() for result in function(ambi.asarray(value))]


def converted(function, value):
    return eagerly(ambi.to_static(function), value)


def guarded(function, value):
    main = static.Program()
    with static.program_guard(main):
        results = function(static.data("x", [], "float32"))
    fetched = static.Executor("cpu").run(main, {"x": np.float32(value)}, list(results))
    return [result.tolist() for result in fetched]


every_mode = pytest.mark.parametrize("run", [eagerly, converted, guarded])


@every_mode
def test_cond(run):
    def f(x):
        notes = {"scale": 1}

        def positive():
            notes["scale"] = 10
            return x, ambi.ones(1)

        first, second = static.cond(x > 0, positive, lambda: (-x, ambi.zeros(2)))
        return first * notes["scale"], second

    assert (run(f, 2.0), run(f, -3.0)) == ([20, [1]], [3, [0, 0]])


@every_mode
def test_while_loop(run):
    def f(x):
        seen = [x]

        def body(n, total):
            seen.append(total)
            return n + 1, static.cond(n % 2 == 0, lambda: total * 2, lambda: total + 1)

        _, total = static.while_loop(lambda n, total: total < 10, body, (0, x))
        (alone,) = static.while_loop(lambda v: v < 5, lambda v: v + 2, [x])
        return total, ambi.stack(seen), alone

    assert (run(f, 2.0), run(f, 11.0)) == ([10, [2, 2, 4, 5], 6], [11, [11], 11])


@every_mode
def test_wrong_arguments_are_named(run):
    with pytest.raises(TypeError, match="false_fn must be a function, not Tensor"):
        run(lambda x: static.cond(x > 0, lambda: x, x), 1.0)
    with pytest.raises(TypeError, match="loop_vars must be a list or a tuple"):
        run(lambda x: static.while_loop(bool, abs, x), 1.0)
    with pytest.raises(ValueError, match="must return 2 values, but returned 3"):
        run(lambda x: static.while_loop(lambda a, b: a > 0, lambda a, b: (a, b, b), [x, x]), 1.0)


@pytest.mark.parametrize("run", [converted, guarded])
def test_cond_refuses_results_that_do_not_match(run):
    with pytest.raises(ambi.ConversionError, match=r"the result\[1\] is 'a' if the condition"):
        run(lambda x: static.cond(x > 0, lambda: (x, "a"), lambda: (x, x)), 1.0)


def rebinds_then_changes(x):
    rows = [x[0], x[1]]
    if x[0] > 0:
        if x[1] > 0:
            rows = rows[1:]
        rows.append(x[2])
    return rows


def keeps_another_name(x):
    rows = first = [x[0], x[1]]
    if x[0] > 0:
        if x[1] > 0:
            rows = rows[1:]
        rows.append(x[2])
    return first


def test_a_list_that_a_nested_branch_rebinds_can_change_once_the_old_one_is_gone():
    static = ambi.to_static(rebinds_then_changes)
    for values in ([1, 2, 3], [1, -2, 3], [-1, 2, 3]):
        x = ambi.asarray(values)
        assert list(map(int, static(x))) == list(map(int, rebinds_then_changes(x)))
    with pytest.raises(ambi.ConversionError, match="which list"):
        ambi.to_static(keeps_another_name)(x)
