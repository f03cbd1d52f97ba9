"""One capture: trace a function on stand-ins for its arguments, and note what each call must do.

Capturing has no effect of its own. What the function wrote to Python state is undone, and is
replayed after the program on every call, the first included.
"""

import functools
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import ambi
from ambi import _native
from ambi._native import Tensor, same
from ambi.static._blocks import heap
from ambi.static._code.bytecode import IDENTITY_TEST
from ambi.static._code.source import Place, refusal
from ambi.static._outside.holders import Guard, Holder
from ambi.static._outside.inputs import disguise
from ambi.static._outside.state import Assumptions, Slot, State
from ambi.static._outside.watcher import Watcher
from ambi.static._program import TensorSpec
from ambi.static._sizes import History, Plan
from ambi.static._steps import Steps
from ambi.static._values import lists, trees


class Capture(NamedTuple):
    # These six are read by python/native/static/static.c.
    key: tuple[Any, ...]
    readers: tuple[Callable[[], Any], ...]  # of the slots
    rivals: frozenset[Tensor]  # outside tensors that no argument may be
    guards: tuple[Guard, ...]
    program: _native.Program
    steps: tuple[tuple[Any, Any], ...]

    slots: tuple[Slot, ...]  # outside items that the program takes as arguments
    assumptions: Assumptions
    names: list[str]  # of the program's inputs
    values: dict[str, Any]  # the Python values among the arguments, by path
    sizes: History  # of the inputs, in this call and those before
    is_symbolic: bool  # whether a size of an input is


class Call(NamedTuple):
    """Arguments, with the name of each positional one and the sizes to capture them with."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    names: list[str]
    plan: Plan


def readers_of(slots: tuple[Slot, ...]) -> tuple[Callable[[], Any], ...]:
    return tuple(slot.read for slot in slots)


class _Tracer:
    def __init__(
        self, function: Callable[..., Any], call: Call, slots: tuple[Slot, ...], state: State
    ) -> None:
        self.function, self.call = function, call
        self.state = state
        self.outside = [slot.read() for slot in slots]  # once: a number gives a new array each time
        self.watcher = Watcher(self.state, function)
        self.steps = Steps(self.state.seen)
        self.lifted = [(self.state.lift(slot), slot.key) for slot in slots]
        self.positions: dict[int, int] = {}  # of the call's nodes, by id
        self.stand_ins: dict[int, Any] = {}  # by the id of the original
        self.copies: list[tuple[Any, Any, Any, str]] = []  # original, copy, its contents, path
        leaves = trees.leaves((call.args, call.kwargs, self.outside))
        self.arrays = {id(x): ambi.asarray(x) for x in leaves if type(x) in trees.ARRAYS}
        self.input_names: list[str] = []
        self.name_counts: Counter[str] = Counter()  # the keys 1 and "1" give one name
        self.values: dict[str, Any] = {}
        self.written: set[tuple[Holder, Any]] = set()
        self.rivals: frozenset[Tensor] = frozenset()
        self.result = ("step", 0)

    def stand_in(self, value: Any, path: str) -> Any:
        """The value with a lazy input for each tensor. It meets them as static.c does."""
        if id(value) in self.stand_ins:
            return self.stand_ins[id(value)]
        if trees.is_tensor(value) or isinstance(value, TensorSpec):
            lazy = self._declare(value, path)
            if self.positions:
                self.stand_ins[id(value)] = lazy
            return lazy
        if (contents := trees.contents_of(value)) is None:
            self.values[path] = value
            return value
        keys, items = contents
        if not isinstance(value, tuple):
            copy = self.stand_ins[id(value)] = trees.empty(type(value))
        labels = getattr(value, "_fields", range(len(items))) if keys is None else keys
        items = tuple(self.stand_in(v, f"{path}.{k}") for k, v in zip(labels, items, strict=True))
        if isinstance(value, tuple):
            return tuple.__new__(type(value), items)
        self.copies.append((value, trees.fill(copy, keys, items), (keys, items), path))
        return copy

    def _declare(self, value: Any, name: str) -> Any:
        self.input_names.append(name)
        self.name_counts[name] += 1
        if isinstance(value, TensorSpec):
            return _native.trace_input(name, value.shape, value._example, False)
        unique = name + "'" * (self.name_counts[name] - 1)
        sizes = self.call.plan.sizes_of(unique, value, tuple(value.shape))
        return _native.trace_input(name, sizes, self.arrays.get(id(value), value), True)

    def body(self) -> list[Any]:
        call, state = self.call, self.state
        args = [self.stand_in(value, n) for n, value in zip(call.names, call.args, strict=True)]
        kwargs = {name: self.stand_in(value, name) for name, value in call.kwargs.items()}
        disguises: dict[int, Any] = {}  # one array under two names is one object inside too
        for (holder, key), value in zip(self.lifted, self.outside, strict=True):
            lazy = disguise(holder.before[key], self.stand_in(value, holder.label(key)))
            state.substitute(holder, key, disguises.setdefault(id(value), lazy))
            if type(value) in trees.ARRAYS:  # returned or stored, it is the array itself
                self.steps.known[id(disguises[id(value)])] = "node", self.positions[id(value)]
        for path, value in self.values.items():
            state.visit(value, path, path.rpartition(".")[2])
        bound = getattr(self.function, "__self__", None)
        state.visit(bound, "self", "self")
        state.visit(self.function, getattr(self.function, "__name__", "self"), "self")

        result = self.watcher.run(self.function, args, kwargs)

        heap.finish(state)
        self._check_stand_ins()
        for original, copy, _, _ in self.copies if self.positions else ():
            self.steps.known[id(copy)] = "node", self.positions[id(original)]
        self.result = self._build(result, "returned", self.watcher.last_place)
        for address, lazy in self.stand_ins.items() if self.positions else ():
            self.steps.known[id(lazy)] = "node", self.positions[address]
        self._replay_outside_writes()
        self._replay_writes_to_arguments()
        return self.steps.results

    def _check_stand_ins(self) -> None:
        """Refuse code that could tell an argument from its stand-in."""
        tensors = [x for x in trees.leaves(self.call[:2]) if isinstance(x, Tensor)]
        if place := self.watcher.line_with(IDENTITY_TEST):
            seen = self.state.seen.values()
            self.rivals = frozenset(x for x in seen if issubclass(type(x), Tensor))
            if not self.rivals.isdisjoint(tensors):
                message = "`is` cannot be used when an argument is also reached from outside"
                raise refusal(message, place)
        for name in {type(x).__name__ for x in tensors if type(x) is not Tensor}:
            if place := self.watcher.line_with("isinstance", name):
                raise refusal(f"a {name} among the arguments is a plain Tensor inside", place)

    def _build(self, value: Any, fate: str, place: Place) -> tuple[str, int]:
        try:
            return self.steps.build(value)
        except TypeError as error:
            raise refusal(
                f"a new {error} cannot be {fate} by a static function; make it outside, or use "
                "tensors, plain values, tuples, lists, dicts and dataclasses",
                place,
            ) from None

    def _replay_outside_writes(self) -> None:
        for holder in self.state.holders.values():
            if not holder.can_replay():
                message = f"a static function cannot change the length or order of {holder.path}"
                place = self.watcher.place_of(holder.owner, holder.name)
                raise refusal(f"{message}; return the values instead", place)
            for key, value in self.state.writes(holder).items():
                place = self.watcher.place_of(holder.owner, holder.name, key)
                fate = f"stored in {holder.label(key)}"
                self.steps.call(holder.store, *(self._build(v, fate, place) for v in (key, value)))
                self.written.add((holder, key))

    def _replay_writes_to_arguments(self) -> None:
        written_outside = {id(holder.owner) for holder, _ in self.written}
        for original, copy, before, path in self.copies:
            now = trees.contents_of(copy)
            if type(copy) is lists.TensorArray:
                now = None, copy.copy()
            changed = not same(now, before)
            if not changed and id(original) not in written_outside:
                continue
            place = self.watcher.place_of(original, *path.split("."))
            if id(original) in self.state.seen:
                message = f"{path} is changed, and is also reached by another name; use only one"
                raise refusal(message, place)
            if self.positions and now:
                parts = (self._build(part, f"stored in {path}", place) for part in now)
                self.steps.call(trees.fill, self.steps.known[id(copy)], *parts)


def capture(
    function: Callable[..., Any], call: Call, slots: tuple[Slot, ...] | None, state: State
) -> tuple[Capture, tuple[Any, ...]]:
    """Trace a call, and return the capture with the call's nodes.

    With None for `slots`, the program stands alone: each tensor among the arguments is an input of
    its own, and nothing refers to this call's containers.
    """
    tracer = _Tracer(function, call, slots or (), state)
    slots_now = tuple(Slot(*lifted) for lifted in tracer.lifted)
    readers = readers_of(slots_now)
    given = tuple(functools.partial(tracer.outside.__getitem__, i) for i in range(len(readers)))
    key, nodes = ((), ()) if slots is None else _native.flatten_call(call.args, call.kwargs, given)
    tracer.positions = {id(node): position for position, node in enumerate(nodes)}
    try:
        program = _native.trace(tracer.body)
    except _native.ConversionError as error:
        raise tracer.watcher.located(error) from None
    finally:
        try:
            tracer.state.restore()
        except KeyboardInterrupt:  # which would leave lazy values in the user's objects
            tracer.state.restore()
            raise
    tracer.watcher.check_handlers(program)
    steps = tracer.steps.finish(tracer.result, len(nodes))
    assumptions = tracer.state.assumptions(tracer.written)
    details = slots_now, assumptions, tracer.input_names, tracer.values
    checks = key, readers, tracer.rivals, assumptions.guards()
    sizes = dict(call.plan.history), call.plan.is_symbolic()
    return Capture(*checks, program, steps, *details, *sizes), nodes
