"""Outside arrays and counters are inputs of a program, and state that hides is found."""

import contextvars
import dataclasses
import functools
import importlib
import sys
import threading
import types

import numpy as np
import pytest

import ambi


def one():
    return ambi.ones((), "float64")


OPERANDS = [
    lambda x, table: x + table,
    lambda x, table: table * x,
    lambda x, table: ambi.asarray(table)[1] * x,
    lambda x, table: x * table.T[1:] / len(table),
    lambda x, table: ambi.concatenate([table, x * table]),
    lambda x, table: x * table[(x > 0).astype("int64")],
]


@pytest.mark.parametrize("use", OPERANDS, ids=lambda use: use.__code__.co_firstlineno)
def test_an_array_that_is_an_operand_is_an_input(use):
    box = types.SimpleNamespace(table=np.arange(4.0).reshape(2, 2))

    def function(x):
        return use(x, box.table)

    f = ambi.to_static(function)
    for change in range(3):
        assert f(one()).tolist() == function(one()).tolist()
        box.table += 1
        assert f(one()).tolist() == function(one()).tolist()
        box.table = np.full((2, 2), change * 2.0)
    assert f.capture_count == 1 and type(box.table) is np.ndarray

    box.table = np.ones((3, 2), np.float32)
    assert f(one()).tolist() == function(one()).tolist()


def test_an_array_that_numpy_reads_is_guarded_beside_one_that_is_an_input():
    matrix, shift = np.eye(2), np.zeros(2)
    f = ambi.to_static(lambda x: (x * matrix + np.linalg.inv(matrix))[0] + shift)
    assert f(one()).tolist() == [2, 0]
    shift[:] = 1
    assert f(one()).tolist() == [3, 1] and f.capture_count == 1
    matrix *= 2
    assert f(one()).tolist() == [3.5, 1] and f.capture_count == 2


def test_an_array_under_two_names_is_one_array():
    first = second = np.ones(2)
    held = (first,)
    for function in (
        lambda x: (x + first, first is second),
        lambda x: (x + first, first is held[0]),
    ):
        f = ambi.to_static(function)
        for first[0] in (1, 5):
            total, identical = f(one())
            assert total.tolist() == [first[0] + 1, 2] and identical is True


def test_an_array_that_is_returned_is_itself():
    array = np.ones(2)
    assert ambi.to_static(lambda x: (x + array, array))(one())[1] is array


def test_an_array_sees_a_write_through_a_tensor_or_that_is_refused():
    array = np.zeros(2)
    tensor = ambi.asarray(array)

    def f(x):
        tensor[0] += 1
        return x + array

    with pytest.raises(ambi.ConversionError, match="memory"):
        ambi.to_static(f)(one())
    assert not array.any()


def test_a_loop_indexes_an_array():
    table = np.array([1.0, 2.0, 4.0])

    @ambi.to_static
    def f(x, n):
        for i in range(n):
            x = x + table[i]
        return x

    assert f(one(), ambi.asarray(2)).item() == 4
    table *= 10
    assert f(one(), ambi.asarray(3)).item() == 71 and f.capture_count == 1


def test_counters_are_inputs_from_the_second_capture():
    box, table, calls = types.SimpleNamespace(steps=0), {"mean": 0.0}, 0

    def function(x):
        nonlocal calls
        calls += 1
        if x > 0:
            box.steps += 1
        table["mean"] = 0.5 * table["mean"] + x.item()
        return x * calls if box.steps % 2 else x

    def history(f):
        nonlocal calls
        box.steps, table["mean"], calls = 0, 0.0, 0
        values = [1.0, -2.0, 3.0, 4.0, -5.0, 6.0]
        return repr([(f(one() * v).item(), box.steps, table["mean"], calls) for v in values])

    f = ambi.to_static(function)
    assert history(f) == history(function) and f.capture_count == 2


def test_a_counter_may_become_something_else():
    box = types.SimpleNamespace(count=0)

    @ambi.to_static
    def double():
        box.count *= 2

    for value in (1, 2, 1.5, 2**70, "a", ambi.asarray(3), True, 5):
        box.count = value
        double()
        assert repr(box.count) == repr(value * 2 if type(value) is not ambi.Tensor else value)


def test_a_counter_whose_value_python_needs_is_guarded_and_named_in_the_warning():
    state, names = {"step": 0}, {n: f"step {n}" for n in range(20)}

    @ambi.to_static
    def f():
        state["step"] += 1
        return names[state["step"]]

    with pytest.warns(RuntimeWarning, match=r"state\['step'\] changed"):
        assert [f() for _ in range(12)] == [f"step {n}" for n in range(1, 13)]


def test_a_store_in_a_branch_keeps_the_value_of_each_call():
    box = types.SimpleNamespace()

    @ambi.to_static
    def f(x):
        if x > 0:
            box.last, box.sign = x * 2, 1

    for old in range(3):
        box.last, box.sign = one() * old, -old
        f(-one())
        assert (box.last.item(), box.sign) == (old, -old)
    assert f.capture_count == 2


def test_the_state_of_a_decorated_special_method_is_met_before_it_runs():
    @dataclasses.dataclass
    class Settings:
        rate: float  # its repr keeps a set of the objects that it is showing

    settings = Settings(0.5)
    assert ambi.to_static(lambda: f"{settings}")() == f"{settings}"


@pytest.mark.parametrize("cache", [functools.cache, functools.lru_cache])
@pytest.mark.parametrize("filled", [False, True])
def test_an_object_behind_a_cache_is_outside_state(cache, filled):
    @cache
    def settings():
        return {"scale": 2, "calls": 0}

    @ambi.to_static
    def f(x):
        settings()["calls"] += 1
        return x * settings()["scale"]

    kept = settings() if filled else None
    assert [f(one()).item() for _ in range(4)] == [2] * 4
    settings()["scale"] = 5
    assert f(one()).item() == 5 and settings()["calls"] == 5
    assert not filled or settings() is kept


@pytest.mark.parametrize(
    "statement",
    [
        "from .config import SCALE",
        "from . import config; SCALE = config.SCALE",
        "import package.config; SCALE = package.config.SCALE",
    ],
)
def test_a_module_that_the_function_imports_is_guarded(statement, tmp_path, monkeypatch):
    (folder := tmp_path / "package").mkdir()
    (folder / "__init__.py").write_text("")
    (folder / "config.py").write_text("SCALE = 2\n")
    (folder / "model.py").write_text(f"def f(x):\n    {statement}\n    return x * SCALE\n")
    monkeypatch.syspath_prepend(tmp_path)
    try:
        f = ambi.to_static(importlib.import_module("package.model").f)
        assert f(one()).item() == f(one()).item() == 2
        sys.modules["package.config"].SCALE = 5
        assert f(one()).item() == 5
    finally:
        for name in ("package", "package.config", "package.model"):
            sys.modules.pop(name, None)


def test_another_thread_may_draw_from_numpy_during_a_capture():
    asked, drawn = threading.Lock(), threading.Lock()
    asked.acquire(), drawn.acquire()
    thread = threading.Thread(target=lambda: (asked.acquire(), np.random.rand(), drawn.release()))
    thread.start()

    @ambi.to_static
    def f(x):
        asked.release(), drawn.acquire()
        return x + 1

    assert f(one()).item() == 2
    thread.join()


def test_numpys_generator_is_refused_under_any_name():
    from numpy import random as module
    from numpy.random import rand

    def imports(x):
        from numpy.random import normal

        return x * normal()

    for function in (lambda x: x * module.rand(), lambda x: x * rand(), imports):
        with pytest.raises(ambi.ConversionError, match="random numbers"):
            ambi.to_static(function)(one())


def test_a_context_variable_is_left_as_it_was():
    variable = contextvars.ContextVar("variable", default=0)
    with pytest.raises(ambi.ConversionError):
        ambi.to_static(lambda x: [variable.set(x), x][1])(one())
    assert variable.get() == 0
