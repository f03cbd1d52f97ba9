"""A static function sees changes to outside state, repeats its writes to it, or is refused."""

import contextlib
import contextvars
import datetime
import functools
import gc
import itertools
import linecache
import logging
import operator
import os
import random
import re
import sys
import threading
import time
import types
import warnings
import weakref
from collections import OrderedDict, deque

import numpy as np
import pytest

import ambi
from ambi import nn, optim

OFFSET = 1
latest = None


class Box:
    shared = 1

    def __init__(self, **attributes):
        vars(self).update(attributes)

    @property
    def double(self):
        return self.value * 2


class Slotted:
    __slots__ = ("value",)


def one():
    return ambi.ones(())


def add_offset(x):
    return x + OFFSET


def assert_follows(read, change):
    """`read` gives a number from outside state, and `change` makes that differ."""
    f = ambi.to_static(lambda x: x * read())
    before = read()
    assert f(one()).item() == f(one()).item() == before and f.capture_count == 1
    change()
    assert f(one()).item() == f(one()).item() == read() != before and f.capture_count == 2


def refusal_of(function, *args):
    """The message, and the source text of the line that it names."""
    with pytest.raises(ambi.ConversionError) as caught:
        ambi.to_static(function)(*args or [one()])
    found = re.fullmatch(r'(.*)\n  File "(.*)", line \d+\n    (.*)', str(caught.value), re.S)
    assert found[2] == __file__
    return found[1], found[3]


# Reads


def test_a_global_of_a_callee(monkeypatch):
    assert_follows(lambda: add_offset(0), lambda: monkeypatch.setitem(globals(), "OFFSET", 5))


def test_a_global_that_comes_to_hide_a_builtin(monkeypatch):
    assert_follows(lambda: abs(-2), lambda: monkeypatch.setitem(globals(), "abs", lambda v: 7))


def test_a_closure():
    value = 1

    def change():
        nonlocal value
        value = 2

    assert_follows(lambda: value, change)


def test_defaults_and_code():
    def read(values=[1]):  # noqa: B006
        return values[0]

    assert_follows(read, lambda: read.__defaults__[0].insert(0, 2))
    assert_follows(read, lambda: setattr(read, "__defaults__", ([3],)))
    assert_follows(read, lambda: setattr(read, "__code__", (lambda values: 9).__code__))


def test_nested_containers():
    table = {"a": [({"b": 1},)]}
    assert_follows(lambda: table["a"][0][0]["b"], lambda: table["a"][0][0].update(b=2))
    assert_follows(lambda: len(table), lambda: table.update(c=0))
    numbers, queue, ordered = {1}, deque([1]), OrderedDict(a=1, b=2)
    assert_follows(lambda: sum(numbers), lambda: numbers.add(2))
    assert_follows(lambda: queue[0], lambda: queue.appendleft(2))
    assert_follows(lambda: next(iter(ordered.values())), lambda: ordered.move_to_end("a"))


@pytest.mark.parametrize(
    "make", [Box, Slotted, types.SimpleNamespace, threading.local, lambda: types.ModuleType("m")]
)
def test_an_attribute(make):
    owner = make()
    assert_follows(lambda: getattr(owner, "value", 5), lambda: setattr(owner, "value", 1))
    assert_follows(lambda: owner.value, lambda: setattr(owner, "value", 2))


def test_properties_classes_and_methods(monkeypatch):
    box = Box(value=1)
    assert_follows(lambda: box.double, lambda: setattr(box, "value", 2))
    assert_follows(lambda: box.shared, lambda: monkeypatch.setattr(Box, "shared", 2))
    assert_follows(lambda: box.shared, lambda: setattr(box, "shared", 3))
    monkeypatch.setattr(Box, "method", lambda self: 1, raising=False)
    assert_follows(lambda: box.method(), lambda: setattr(box, "method", lambda: 2))


BOXES = [Box(w0=1)]


def test_attributes_by_computed_name():
    box = Box(w0=1, w1=2)
    assert_follows(lambda: getattr(box, f"w{1}"), lambda: setattr(box, "w1", 3))
    name = f"w{0}"
    assert_follows(lambda: getattr(BOXES[len(name) - 2], name), lambda: setattr(BOXES[0], name, 3))
    assert_follows(lambda: next(map(getattr, [box], [name])), lambda: setattr(box, name, 4))
    assert_follows(lambda: hasattr(box, name * 2), lambda: setattr(box, name * 2, 4))
    assert_follows(lambda: sum(vars(box).values()), lambda: setattr(box, "w2", 3))


def test_attributes_read_by_library_code():
    box, getter = Box(value=1), operator.attrgetter("value")
    assert_follows(lambda: getter(box), lambda: setattr(box, "value", 2))
    template = lambda: int("{0.value}".format(box))  # noqa: E731, UP030, UP032
    assert_follows(template, lambda: setattr(box, "value", 3))


def test_partials_context_variables_and_the_environment(monkeypatch):
    values, variable = [1], contextvars.ContextVar("variable", default=1)
    assert_follows(functools.partial(sum, values), lambda: values.append(2))
    assert_follows(lambda: variable.get(), lambda: variable.set(2))
    assert_follows(lambda: int(os.getenv("SCALE", "1")), lambda: monkeypatch.setenv("SCALE", "2"))


def test_an_outside_array():
    array = np.ones((2, 2), np.float32)[:, 0]
    assert_follows(lambda: float(np.sum(array)), lambda: array.fill(2))
    f = ambi.to_static(lambda x: x + array)
    assert f(one()).tolist() == [3, 3]
    array[0] = 9
    assert f(one()).tolist() == [10, 3]


def test_an_object_argument():
    f, box = ambi.to_static(lambda x, box: x * box.value), Box(value=2)
    assert f(one(), box).item() == 2 and f(one(), Box(value=3)).item() == 3
    box.value = 4
    assert f(one(), box).item() == 4


def test_what_is_not_read_may_change():
    trainer = Box(value=2, step=0, optimizer=Box(step=lambda: 3))
    f = ambi.to_static(lambda x: x * trainer.value * trainer.optimizer.step())
    for trainer.step in range(3):
        setattr(trainer, f"note{trainer.step}", "text")
        assert f(one()).item() == 6
    assert f.capture_count == 1


def test_a_name_given_new_tensors_becomes_an_input():
    box = Box()
    f = ambi.to_static(lambda: box.batch * 2)
    for n in range(6):
        box.batch = batch = ambi.asarray(float(n))
        assert f().item() == 2 * n and box.batch is batch
    assert f.capture_count == 2


def test_modes_weights_layers_and_hooks_of_a_module():
    net = nn.Sequential(nn.Linear(1, 1, bias=False), nn.Dropout(0.5))
    net[0].weight = nn.Parameter(ambi.ones((1, 1)))
    f, x = ambi.to_static(net), ambi.ones((200, 1))

    def outputs():
        return set(f(x).reshape(-1).tolist())

    assert outputs() == {0, 2}
    net.eval()
    assert outputs() == {1}
    net.train()
    assert outputs() == {0, 2} and f.capture_count == 2
    net.eval()
    net.load_state_dict({"0.weight": np.full((1, 1), 3, np.float32)})
    assert outputs() == {3} and f.capture_count == 2
    net[0].weight = nn.Parameter(ambi.full((1, 1), -4.0))
    assert outputs() == {-4}
    with net[0].register_forward_hook(lambda module, args, out: out + 1):
        assert outputs() == {-3}
    assert outputs() == {-4}
    net.append(nn.ReLU())
    assert outputs() == {0}


def test_a_setting_read_from_a_parameter_group():
    group = optim.SGD([nn.Parameter(one())], lr=0.5).param_groups[0]
    assert_follows(lambda: group["lr"], lambda: group.update(lr=0.25))

    f = ambi.to_static(lambda: group["params"][0] * 2)
    for group["lr"] in (0.1, 0.2):
        assert f().item() == 2 and f.capture_count == 1


# Writes


def test_stores_are_replayed():
    box, table, items, cell = Box(), {}, [None], None

    def store(x):
        global latest
        nonlocal cell
        box.out = table["out"] = items[0] = latest = cell = x + 1
        box.pair = (x * 2, "text")

    f = ambi.to_static(store)
    for n in range(5):
        f(ambi.asarray(float(n)))
        assert box.out is table["out"] is items[0] is latest is cell
        assert (cell.item(), box.pair) == (n + 1, (2 * n, "text"))
    assert f.capture_count <= 2


def test_a_store_of_the_present_value_still_happens_later():
    box = Box(flag=True)

    @ambi.to_static
    def f():
        box.flag = True

    f()
    box.flag = False
    f()
    assert box.flag


def test_a_recurrent_state_is_carried():
    class Cell(nn.Module):
        def __init__(self):
            super().__init__()
            self.state = None
            self.register_buffer("total", ambi.zeros(()))

        def forward(self, x):
            h, c = self.state or (x, x)
            self.state = (h + c, c * 2)
            self.total = self.total + h
            return h

    eager, cell = Cell(), Cell()
    f = ambi.to_static(cell)
    assert [f(one()).item() for _ in range(6)] == [eager(one()).item() for _ in range(6)]
    assert cell.state_dict()["total"].item() == eager.total.item() and f.capture_count == 2


def test_a_stored_activation_does_not_tie_steps_together():
    w, stored = nn.Parameter(one()), {}

    @ambi.to_static
    def f(x):
        stored["hidden"] = x * w * w
        return stored["hidden"] * 3

    for n in range(1, 5):
        f(one()).backward()
        assert w.grad.item() == 6 * n


def test_a_cache_keeps_no_lazy_tensor():
    @functools.cache
    def mask(size):
        return ambi.ones(size) * 2

    assert ambi.to_static(lambda x: x * mask(2))(one()).tolist() == mask(2).tolist() == [2, 2]


def test_an_append_is_refused_and_undone():
    box = Box(history=[0], out=None)

    def f(x):
        box.out = x + 1
        box.history.append(x)
        return x

    message, line = refusal_of(f)
    assert "box.history" in message and line == "box.history.append(x)"
    assert box.history == [0] and box.out is None


def test_other_changes_are_refused_and_undone():
    array, numbers, box, table = np.zeros(2), set(), Box(), {"a": 1, "b": 2}

    def write_array(x):
        total = array.size
        array[0] = total

    def add_to_set(x):
        numbers.add(x)

    def reorder(x):
        table["a"] = table.pop("a")

    def store_object(x):
        box.made = Box(x=x)

    assert refusal_of(write_array)[1] == "array[0] = total" and not array.any()
    assert refusal_of(add_to_set)[1] == "numbers.add(x)" and not numbers
    assert "order of table" in refusal_of(reorder)[0] and list(table) == ["a", "b"]
    assert refusal_of(store_object)[1] == "box.made = Box(x=x)" and not vars(box)


def test_a_changed_argument_that_is_also_outside_state_is_refused():
    shared = [1]

    def f(items):
        items.append(2)
        return len(shared)

    assert "another name" in refusal_of(f, shared)[0] and shared == [1]


def test_an_exception_undoes_stores():
    box = Box()

    def f(x):
        box.out = x + 1
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        ambi.to_static(f)(one())
    assert not vars(box)


# Refusals

clock = functools.partial(time.time)
generator = np.random.default_rng(0)
private_random = random.Random(0)
list_iterator = iter([1, 2, 3])
counter = itertools.count()
numbers = (n for n in range(9))
logger = logging.getLogger("static")

IMPURE = [
    lambda x: x * time.time(),
    lambda x: x * clock(),
    lambda x: x * datetime.datetime.now().second,
    lambda x: x * random.random(),
    lambda x: x * private_random.randint(1, 9),
    lambda x: x * np.random.rand(),
    lambda x: x * generator.normal(),
    lambda x: x * np.random.default_rng().normal(),
    lambda x: warnings.warn("step", stacklevel=1),
    lambda x: sys.stdout.write("step"),
    lambda x: logger.error("step"),
    lambda x: open(os.devnull),  # noqa: SIM115
    lambda x: x * next(list_iterator),
    lambda x: x * next(counter),
    lambda x: x * next(numbers),
    lambda x: Box(x=x),
    lambda x: ambi.asarray(np.zeros(2)).fill(1),
]


@pytest.mark.parametrize("function", IMPURE, ids=lambda f: f.__code__.co_firstlineno)
def test_what_a_program_cannot_do_names_its_line(function):
    with pytest.raises(ambi.ConversionError, match=rf"line {function.__code__.co_firstlineno}\n"):
        ambi.to_static(function)(one())


def test_an_impure_builtin_cannot_be_the_function_itself():
    with pytest.raises(ambi.ConversionError, match="reads the clock"):
        ambi.to_static(time.time)()


def test_a_refusal_names_the_line_in_a_callee():
    def sign(x):
        return 1 if time.time() else -1

    assert refusal_of(lambda x: x * sign(x))[1] == "return 1 if time.time() else -1"


def test_code_that_could_tell_an_argument_from_its_stand_in_is_refused():
    outside = one()
    f = ambi.to_static(lambda x: x is outside)
    assert f(one()) is False
    with pytest.raises(ambi.ConversionError, match="x is outside"):
        f(outside)
    assert "Parameter" in refusal_of(lambda x: isinstance(x, nn.Parameter), nn.Parameter(one()))[0]


def test_a_refusal_cannot_be_caught():
    def f(x):
        try:
            value = time.time()
        except Exception:
            value = 0
        return x + value

    assert refusal_of(f)[1] == "value = time.time()"


def test_pure_library_calls_are_evaluated_at_capture():
    def f(x):
        import colorsys

        logger.debug("not shown")
        noise = np.random.default_rng(1).normal()
        return x * noise * next(iter([2])) * colorsys.rgb_to_hsv(1, 0, 0)[1]

    assert ambi.to_static(f)(one()).item() == pytest.approx(f(one()).item())


def test_state_behind_a_proxy_is_guarded():
    class Settings:
        offset = 0

    box = Box(value=1)
    instance, kind, dead = weakref.proxy(box), weakref.proxy(Settings), weakref.proxy(Box())
    f = ambi.to_static(lambda x: x * instance.value + kind.offset if x is not box else dead)
    assert f(one()).item() == 1
    box.value = 2
    assert f(one()).item() == 2
    Settings.offset = 10
    assert f(one()).item() == 12


@pytest.mark.parametrize(
    "share", [ambi.asarray, ambi.Tensor, ambi.flip, lambda array: ambi.asarray(array)[1:]]
)
@pytest.mark.parametrize("returned", [False, True])
def test_changing_an_array_that_a_tensor_shares_is_refused(share, returned):
    def f(x):
        array = np.ones(3)
        tensor = share(array)
        array[1] = 9
        return tensor if returned else x + tensor

    linecache.clearcache()  # reading this file for the message is not the function's I/O
    assert "shares its memory" in refusal_of(f)[0]


def test_an_array_that_no_tensor_shares_may_change():
    def f(x):
        array = np.zeros(2, "float32")
        copied = ambi.array(array)
        for index in range(2):
            array[index] = 1
            x = x + array + ambi.asarray(array)
        return x + copied

    assert ambi.to_static(f)(one()).tolist() == f(one()).tolist() == [5, 3]


def test_a_handler_for_an_error_that_comes_at_run_time_is_refused():
    def pick(x, index):
        return x[index]

    def direct(x, index):
        try:
            with ambi.no_grad():
                return x[index] + 1
        except (KeyError, IndexError):
            return x

    def through_a_callee(x, index):
        try:
            return pick(x, index)
        except:  # noqa: E722
            return x

    def suppressed(x, index):
        with contextlib.suppress(LookupError):
            return x[index] + 2

    def by_a_variable(x, index, errors=(IndexError,)):
        try:
            return x[index] + 3
        except errors:
            return x

    def unrelated(x, index):
        try:
            x = x * {}["scale"]
        except Exception:
            x = x * 2
        try:
            return pick(x, index)
        except KeyError:
            return x
        finally:
            x = None

    arguments = ambi.ones(2), ambi.asarray([1])
    assert refusal_of(direct, *arguments)[1] == "return x[index] + 1"
    assert refusal_of(through_a_callee, *arguments)[1] == "return x[index]"
    assert refusal_of(suppressed, *arguments)[1] == "return x[index] + 2"
    assert refusal_of(by_a_variable, *arguments)[1] == "return x[index] + 3"
    assert ambi.to_static(unrelated)(*arguments).tolist() == [2]


@pytest.mark.parametrize(
    "check",
    [
        lambda x, index: nn.CrossEntropyLoss()(x[None], index),
        lambda x, index: nn.BCELoss()(x, x),
        lambda x, index: ambi.random.randint(0, index),
        lambda x, index: x.copy().__setitem__(index, 0),
    ],
)
def test_every_check_of_values_is_known_to_come_at_run_time(check):
    def f(x, index):
        with contextlib.suppress(IndexError, ValueError):
            check(x, index)

    assert "around the call" in refusal_of(f, ambi.ones(2), ambi.asarray([1]))[0]


class Scaled(ambi.autograd.Function):
    @staticmethod
    def forward(ctx, x, module):
        ctx.module = module
        return x * 1

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.module.scale, None


class Scaling(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = 3

    def forward(self, x):
        return Scaled.apply(x, self) ** 2


@pytest.mark.parametrize("holder", ["result", "gradient"])
def test_a_cycle_through_a_gradient_rule_lives_as_long_as_a_graph_needs_it(holder):
    module, x = Scaling().hybridize(), nn.Parameter(one())
    y, marker = module(x), Box()
    module.marker = marker
    if holder == "gradient":
        (y,) = ambi.autograd.grad(y, x, create_graph=True)
    del module
    gc.collect()
    y.backward()
    assert x.grad.item() == (6 if holder == "result" else 18)
    del y
    gc.collect()
    assert sys.getrefcount(marker) == 2
