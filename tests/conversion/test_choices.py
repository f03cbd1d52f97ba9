"""Values whose kind differs between paths come out, and compute, as they do eagerly."""

import contextlib
import decimal
import hashlib
import io
import math
import sys

import numpy as np
import pytest

import ambi

INPUTS = [([1.0, -2.0, 3.0, 4.0], 3), ([-1.0, -2.0, -3.0, -0.5], 0), ([0.0, 200.0, -1.0, 2.0], 1)]
CASES = []


def plain(value):
    if isinstance(value, ambi.Tensor):
        return "tensor", value.dtype.name, np.round(value.numpy().astype(float), 4).tolist()
    if isinstance(value, dict):
        return plain([*value.items()])
    if isinstance(value, tuple | list):
        return type(value), [*map(plain, value)]
    return type(value), value


def outcome(function, values, count):
    x, printed = ambi.asarray(values), io.StringIO()
    x.requires_grad = True
    try:
        with contextlib.redirect_stdout(printed):
            result = function(x, ambi.asarray(count))
    except (TypeError, AttributeError, ZeroDivisionError, ValueError, SystemExit) as error:
        return type(error), error.args, printed.getvalue()
    parts = result if isinstance(result, tuple) else [result]
    losses = [(t * t).sum() for t in parts if isinstance(t, ambi.Tensor) and t.requires_grad]
    if losses:
        sum(losses).backward()
    return plain(result), plain(x.grad), printed.getvalue()


def case(function):
    CASES.append(function)
    return function


@case
def number_beside_a_vector(x, n):
    w = 1.0
    if n:
        w = abs(x)
    return ambi.sum(w), w, w * x, x[n] - w


@case
def float_beside_a_tensor_keeps_its_digits(x, n):
    t, dt, turns = 0.0, 0.1, 0
    while t < 1:
        if x[1] > 100:
            dt = x[1]
        t += dt
        turns += 1
    return turns, t


@case
def int_beside_a_narrow_tensor(x, n):
    k = x[1].astype("uint8") if x[1] > 100 else 200
    return k + 100, -k < 0


@case
def infinity_then_an_index(x, n):
    first = math.inf
    for i in range(n):
        if x[i] > 0:
            first = min(first, i)
    return first, x[first] if first < 9 else None


@case
def int_or_float(x, n):
    k = 7 if n else 0.5
    print(k, f"{k:>5}", [k])
    return k, k // 2, type(k), isinstance(k, int), int(k), max(k, 1), k == 7, k in (7, 8)


@case
def total_of_no_turn(x, n):
    total = 0
    for i in range(n):
        total += x[i]
    return total, total / 2


@case
def total_of_some_turns(x, n):
    total = 0
    for i in range(n + 1):
        for j in range(i + 1):
            if x[j] > 0:
                total += x[j] * x
    return total


@case
def results_of_any_structure(x, n):
    if n == 3:
        return x, n
    if n == 1:
        return x.sum()
    if x[0] > 50:
        return 1
    return x if x[0] > 60 else None


@case
def state_that_begins_as_none(x, n):
    state = None
    for i in range(n):
        h, c = (x, x * 0) if state is None else state
        state = h * x[i], c + h
    return state


@case
def best_with_its_index(x, n):
    best = None
    for i in range(n + 1):
        if x[i] > 0 and (best is None or x[i] > best[0]):
            best = x[i], i
    if best is None:
        return None
    value, index = best
    return value * 2, index


@case
def best_as_a_dict(x, n):
    best = None
    for i in range(n):
        if best is None or x[i] > best["value"]:
            best = {"value": x[i], "index": i}
    return best


@case
def iterables_and_bounds(x, n):
    for value in x[:n] if n else (1, 2):
        x = x + value
    for _ in range(n if n > 1 else 2):
        x = x * 2
    last = x if n else None
    return x, getattr(last, "ndim", 7), callable(abs if n else None)


@case
def rank_that_grows(x, n):
    s = ambi.asarray(0.0)
    for _ in range(n):
        s = s + x
    return s


@case
def size_of_one_that_broadcasts(x, n):
    s, t = ambi.zeros(1), ambi.zeros((1, 1))
    for _ in range(40):
        s = s + x
    for _ in range(n):
        t = t + x
    return s, t


@case
def operand_of_and(x, n):
    return (x.sum() > 0) and x.max(), n or None


@case
def strings(x, n):
    mode = "a" if n else "bc"
    return x * 2 if mode == "a" else x, len(mode), mode.upper() + "!", {"a": 1, "bc": 2}[mode]


@case
def string_in_a_loop(x, n):
    mode = "up"
    for i in range(n):
        x = x + 1 if mode == "up" else x - 3
        if x[i] > 0:
            mode = "down" if mode == "up" else "up"
    return x, mode


@case
def many_strings(x, n):
    signs = ""
    for i in range(6):
        signs += "+" if x[i % 4] > 0 else "-"
    return signs


@case
def functions(x, n):
    return (ambi.tanh if n else lambda v: v * 2 if v[0] > 0 else v)(x)


@case
def write_in_place(x, n):
    y = x * 1
    alias = y
    y += x if n else 1
    y[0] = x[1] if n > 1 else 0
    return alias


@case
def error_of_one_option(x, n):
    w = x if n else 2.0
    print("before")
    return w.sum()


@case
def list_that_a_condition_chose(x, n):
    items = [x]
    chosen = items if n else None
    if chosen is not None:
        chosen[0] = x * 2
    return items[0]


@case
def keys_that_some_runs_add(x, n):
    sums = {}
    for i in range(n):
        sums["all"] = sums.get("all", 0) + x
        if x[i] < 0:
            sums["negative"] = sums.get("negative", 0) + x[i]
    count = sums.pop("negative", None)
    return sums, "all" in sums, len(sums), count, {"a": x} if n else {"b": 1}


@case
def inner_gradient(x, n):
    def loss(v):
        total = 0.0
        for i in range(n + 1):
            total = total + v[i] ** 3
        return total

    return ambi.grad(loss)(x)


@case
def exit_under_a_condition(x, n):
    for i in range(n):
        if x[i] < 0:
            sys.exit(3)
    return x


@pytest.mark.parametrize("function", CASES)
def test_a_choice_is_the_eager_value(function):
    static = ambi.to_static(function)
    for arguments in INPUTS:
        assert outcome(static, *arguments) == outcome(function, *arguments)
    assert static.capture_count == 1


def test_an_accumulator_costs_no_branch_in_a_turn():
    def total_of(x, n):
        total = 0
        for i in range(n):
            total = total + x[i]
        return total

    program = ambi.to_static(total_of).program(ambi.ones(3), ambi.asarray(2))
    outside, turn = str(program).split("while", 1)
    assert "cond" in outside and "cond" not in turn


def test_a_change_to_an_unknown_built_in_object_is_refused():
    def digest(x):
        state = hashlib.sha256()
        if x > 0:
            state.update(b"a")
        return state.hexdigest()

    def third(x):
        with decimal.localcontext() as context:
            if x > 0:
                context.prec = 3
            return float(decimal.Decimal(1) / 3)

    for function in digest, third:
        with pytest.raises(ambi.ConversionError, match="changed under a tensor condition"):
            ambi.to_static(function)(ambi.asarray(-1.0))
