"""Each Python construct, on tensors: one capture gives what the eager function gives."""

import collections
import contextlib
import functools
import itertools
import json

import numpy as np
import pytest

import ambi
from ambi import nn

SIGNS = (-3, 0, 2, 7)
ROWS = ([1, 2, 3, 4], [5, -1, 2, 0], [-2, 9, 9, 1], [0, 0, 0, 0])
latest = None


def plain(value):
    if isinstance(value, ambi.Tensor):
        return "tensor", str(value.dtype), value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)(map(plain, value))
    return type(value), value


def agree(function, inputs, **options):
    """Compare the static function with the eager one, and give the top-level operations."""
    static = ambi.to_static(function, **options)
    for value in inputs:
        assert plain(static(ambi.asarray(value))) == plain(function(ambi.asarray(value))), value
    assert static.capture_count == 1
    return [node.op for node in static.program(ambi.asarray(inputs[0])).nodes]


def on(inputs, **options):
    """Make a test of a function of one tensor."""

    def make(function):
        def test():
            agree(function, inputs, **options)

        return test

    return make


on_any_length = functools.partial(on, input_spec=[ambi.TensorSpec(("rows",), "int64")])
LENGTHS = ([3, 1, 2], [4, -1, 5, 9, 2], [7, 7])


# Branches and conditions


@on(SIGNS)
def test_a_chain_of_branches(x):
    if x < 0:
        y, kind = -x, 0
    elif x == 0:
        y, kind = x, 1
    else:
        scratch = "only here"
        y, kind = x + len(scratch), 2
    return y, kind, (x if x > 1 else y)


@on(SIGNS)
def test_and_and_or_give_an_operand(x):
    return x and x + 1, x or x - 1, not x, None or x, x.shape and x


@on(SIGNS)
def test_an_operand_is_evaluated_only_if_needed(x):
    table = ambi.arange(3)
    return 1 if x >= 0 and x < 3 and table[x] > 1 else 0


@on(SIGNS)
def test_a_chained_comparison_evaluates_each_operand_once(x):
    calls = ambi.zeros((), "int64")

    def counted(value):
        calls[...] += 1
        return value

    return -1 < counted(x) <= counted(2) != x + 2, calls


@on(SIGNS)
def test_membership(x):
    n = x.item()
    return x in (2, 7), n not in {0: "a"}, n in range(1, 9, 3), 2 in [x], 7 in x.reshape(1)


@on(SIGNS)
def test_identity(x):
    flag, missing = bool(x > 0), None
    return flag is True, flag is not False, x is None, x.item() is None, missing is None


@on(SIGNS)
def test_questions_about_what_may_be_none(x):
    y = x if x > 0 else None
    return y is None, y != None, None in [y], hasattr(y, "shape"), not y  # noqa: E711


@on(SIGNS)
def test_a_walrus_that_may_be_skipped(x):
    if x > 0 and (twice := x + x) > 5:
        return twice
    return x


@on(SIGNS)
def test_a_match_on_a_lazy_number(x):
    match x.item():
        case 0:
            y = 10
        case -3 | 5:
            y = 20
        case n if n > 2:
            y = n
        case _:
            y = 30
    match {"pair": (x, y)}:
        case {"pair": (first, second)} if first > 0:
            return second + 1
    return y


@on(SIGNS)
def test_variables_of_an_enclosing_function(x):
    count = 0

    def bump():
        nonlocal count
        count += 1

    if x > 0:
        bump()
        doomed = x
        del doomed
    return count


def test_a_global_that_a_branch_sets():
    @ambi.to_static
    def remember(x):
        global latest
        if x > 0:  # noqa: SIM108
            latest = x + 1
        else:
            latest = -x

    for value, expected in (2, 3), (-5, 5):
        remember(ambi.asarray(value))
        assert latest.item() == expected


# Loops


@on([0, 1, 6, 27])
def test_a_while_with_every_kind_of_jump(x):
    steps = 0
    while x > 1:
        steps += 1
        if steps > 9:
            break
        if x % 2 == 0:
            x = x // 2
            continue
        x = 3 * x + 1
    else:
        steps = -steps
    return x, steps


@on(SIGNS)
def test_ranges_with_lazy_bounds(x):
    totals = [0, 0, 0]
    for i in range(x):
        totals[0] += i
    for i in reversed(range(5, x, -2)):
        totals[1] = totals[1] * 2 + i
    for i in range(-4, 9, x or x + 4):
        totals[2] += i
    return totals


@on_any_length(LENGTHS)
def test_enumerate_zip_and_reversed(x):
    total = 0
    for i, (a, b) in enumerate(zip(x, reversed(x[1:]), strict=False), start=1):
        total += i * (a - b).item()
    return total


@on_any_length(LENGTHS)
def test_a_return_from_nested_loops(x):
    for i in range(len(x)):
        for j in range(i):
            with ambi.no_grad():
                if x[i] + x[j] == 4:
                    return i, j
    return -1, -1


@on(ROWS)
def test_the_else_of_an_inner_loop_continues_the_outer(x):
    found = 0
    for limit in (1, 4, 8):
        for value in x:
            if value > limit:
                break
        else:
            continue
        found += limit
    return found


@on(SIGNS)
def test_a_turn_that_every_path_leaves(x):
    y = x
    while True:
        y = y + 1
        if x > 0:
            break
        if x.ndim == 0:
            return y
    return x


@on(SIGNS)
def test_nothing_follows_a_loop_that_only_a_return_ends(x):
    running = True
    while running or x:
        x = x + 1
        if x > 3:
            return x
    return "never"


@on(ROWS)
def test_finally_runs_on_the_way_out(x):
    exits = ambi.zeros((), "int64")
    for value in x:
        try:
            if value < 0:
                return value, exits
            if value == 2:
                continue
        finally:
            exits += 1
    return x[0], exits


@on(SIGNS)
def test_a_tensor_ends_a_loop_over_python_items(x):
    def steps():
        yield from (abs, lambda v: v + 4, lambda v: -v)

    for step in steps():
        x = step(x)
        if x > 5:
            break
    for name, offset in {"a": 1, "bb": 2}.items():
        if x > offset:
            break
        x = x + len(name)
    for turn in itertools.count(1):
        if turn > x:
            return x, turn
    return None


@on(SIGNS)
def test_a_while_that_needs_its_python_counter(x):
    steps, i = [abs, lambda v: v + 1, lambda v: v + v], 0
    while i < len(steps) and x < 4:
        x = steps[i](x)
        i += 1
    return x, i


@on([1, 3])
def test_a_variable_that_only_a_turn_binds(x):
    for i in range(x):
        last = x + i
    return last


@on_any_length(LENGTHS)
def test_comprehensions(x):
    large = [value for value in x if value > 1]
    return ambi.stack(large), sum(v.item() for v in x), any(v < 0 for v in x), max(-v for v in x)


@on_any_length(LENGTHS)
def test_iterators_and_ranges_that_have_names(x):
    pairs, indices, total = zip(x, x[::-1], strict=True), range(len(x)), 0
    for a, b in pairs:
        total += (a < b).item()
    for i in indices[::-1]:
        total = total * 2 + i
    return total, sum(indices), indices[-1], list(reversed(indices))


@on(SIGNS)
def test_a_list_that_grows_under_its_own_loop(x):
    work = [x]
    for item in work:
        if item > 0:
            work.append(item - 2)
    return work, 0 in work


@on(ROWS)
def test_all_stops_at_the_first_false_item(x):
    return all(v > 0 and x[v - 1] > 0 for v in x[1:3] if v < 5), {i: x[i] for i in range(2)}


@on(SIGNS)
def test_lazy_indices_of_lists_and_arrays(x):
    return [x, -x][x % 2], int(np.arange(10, 14)[x % 4])


@pytest.mark.parametrize("turns, loops", [(32, 0), (33, 1)])
def test_a_long_loop_stays_a_loop(turns, loops):
    def counted(x):
        for _ in range(turns):
            x = -x
        return x

    def conditional(x):
        i = 0
        while i < turns:
            x, i = -x, i + 1
        return x

    def over_rows(x):
        for row in ambi.broadcast_to(x, turns):
            x = row
        return x

    for function in counted, conditional, over_rows:
        assert agree(function, [3]).count("while") == loops


def test_a_long_loop_unrolls_if_python_needs_it_to():
    names = {f"n{i}": i for i in range(40)}

    def by_index(x):
        for i in range(40):
            x = x[...] if names[f"n{i}"] else -x
        return x

    def only_python(x):
        product = 1
        for i in range(1, 41):
            product *= i
        return x + len(str(product))

    def caught(x):
        try:
            for i in range(50):
                x = x[...] if list(names)[i] != "n3" else -x
        except IndexError:
            return x, i

    def afterwards(x):
        count = 0
        for _ in range(40):
            x, count = -x, count + 1
        return x + names[f"n{count - 1}"]

    for function in by_index, caught, afterwards:
        assert "while" not in agree(function, [3])
    agree(only_python, [3])


# Callees


def magnitude(x, scale=1):
    if x < 0:
        return -x
    return x if scale == 1 else x * scale


def passing_through(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)

    return wrapper


class Base:
    def __init__(self, x):
        self.__value = -x if x < 0 else x

    def get(self):
        return self.__value if self.__value >= 0 else None.missing

    @property
    def value(self):
        return magnitude(self.__value)

    @classmethod
    def of(cls, x):
        return -x if x < 0 else x


class Derived(Base):
    def get(self):
        if self.value >= 0:
            return super().get()
        return -self.value

    def __call__(self, x):
        return -x if x < 0 else x

    __getitem__ = __call__


class Magnitude(nn.Module):
    def forward(self, x):
        return -x if x < 0 else x


class CustomMagnitude(ambi.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return -x if x < 0 else x


def hooked():
    module = nn.Identity()
    module.register_forward_hook(lambda module, args, out: -out if out < 0 else out)
    return module


@contextlib.contextmanager
def nothing():
    yield


first, second = (lambda x: x if x > 9 else x + x), (lambda x: -x if x < 0 else x)

CALLEES = {
    "function": magnitude,
    "second lambda of a line": second,
    "decorated": passing_through(magnitude),
    "no_grad": ambi.no_grad()(magnitude),
    "context decorator": nothing()(magnitude),
    "singledispatch": functools.singledispatch(magnitude),
    "partial": functools.partial(magnitude, scale=1),
    "static": ambi.to_static(magnitude),
    "constructor, property, super and private name": lambda x: Derived(x).get(),
    "class method": Derived.of,
    "callable object": Derived(1),
    "subscript": lambda x: Derived(1)[x],
    "sequential": nn.Sequential(nn.Identity(), Magnitude()),
    "hybridized": Magnitude().hybridize(),
    "hook": hooked(),
    "custom function": CustomMagnitude.apply,
    "map": lambda x: next(map(magnitude, [x])),
    "called by a generator": lambda x: next(magnitude(v) for v in [x]),
}


@pytest.mark.parametrize("name", CALLEES)
def test_conversion_follows_calls(name):
    callee = CALLEES[name]
    for static in ambi.to_static(callee), ambi.to_static(lambda x: callee(x)):
        assert [static(ambi.asarray(value)).item() for value in (-3, 2)] == [3, 2]


def test_conversion_follows_a_gradient_transform():
    slope = ambi.to_static(ambi.grad(magnitude))
    assert [slope(ambi.asarray(value)).item() for value in (-3.0, 2.0)] == [-1, 1]


def test_guards_see_through_converted_code():
    settings = {"scale": 2}

    def scaled(x):
        if x > 0:
            for _ in range(x):
                x = x + settings["scale"]
        return x

    static, one = ambi.to_static(scaled), ambi.asarray(1)
    assert static(one).item() == 3
    settings["scale"] = 5
    assert static(one).item() == 6


# Generator expressions, iterators and managers


@on((1, 3, 0))
def test_a_list_is_extended_by_a_generator_of_lazy_length(x):
    items, queue = [x], collections.deque()
    items.extend(x * i for i in range(x) if i != 1)
    queue.extend(x + i for i in range(2))
    return items, list(queue)


@on(SIGNS)
def test_max_takes_each_key_before_the_next_item(x):
    log = []
    best = max((log.append(i) or i for i in range(3)), key=lambda i: log.append(-i) or x * i)
    return best, log, min((i for i in range(x) if i), key=lambda i: -i, default=-1)


@on(SIGNS)
def test_a_generator_expression_lets_no_stop_iteration_out(x):
    items = iter([x])
    try:
        return tuple(next(items) for _ in range(2))
    except RuntimeError as error:
        return str(error)


@on(SIGNS)
def test_a_fresh_iterator_may_be_left_by_a_lazy_break(x):
    def pairs():
        yield from zip(iter([1, 5, 9]), map(abs, (-1, -2, -3)), strict=True)

    for index, (bound, step) in enumerate(pairs()):
        if x < bound:
            break
        x = x + step + index
    return x


@on(SIGNS)
def test_any_manager_may_stop_an_error(x):
    def record():
        return contextlib.suppress(KeyError)

    with record():
        if x > 0:  # noqa: SIM108
            y = 1
        else:
            y = 2
        y = {}[0]
    return x + y


@on(SIGNS)
def test_a_lazy_string_matches_as_a_string(x):
    match f"{x.item()}":
        case int():
            return 0
        case str(text):
            return text + "!"


@on(SIGNS)
def test_a_loop_is_unrolled_if_a_library_needs_its_counter(x):
    count = 0
    for _ in range(40):
        x, count = x + 1, count + 1
    return x, json.dumps({"steps": count})
