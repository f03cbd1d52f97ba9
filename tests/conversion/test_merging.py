"""Python values and objects that pass through branches on tensors."""

# ruff: noqa: SIM108

import collections
import itertools
import types

import numpy as np
import pytest
from merging_checks import Cache, Pair, agrees, either_sign, plain, refused

import ambi
from ambi import nn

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
