"""Python values and objects that loops on tensors carry."""

import contextlib
import types

import pytest
from merging_checks import Cache, agrees, any_turns, refused

import ambi
from ambi import _native
from ambi.static._outside import watcher as _watcher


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
