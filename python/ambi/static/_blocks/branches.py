"""A branch on a lazy condition: both sides are traced, and the Python state is merged."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ambi import _native
from ambi._native import ConversionError, Tensor
from ambi.static._blocks import effects, handlers, heap
from ambi.static._blocks.joins import Join, Version
from ambi.static._blocks.merging import DEAD, Unreachable
from ambi.static._code.source import refusal
from ambi.static._outside import watcher
from ambi.static._outside.holders import LOCAL
from ambi.static._outside.state import State
from ambi.static._turns import building

MAX_DEPTH = 50  # of branches inside branches, well within Python's own limit on recursion

# Errors that tell of the capture, and not of what the function does.
CAPTURE_ERRORS = (ConversionError, RecursionError, MemoryError)

Side = Callable[[], Sequence[Any]]

_thread = LOCAL()


def branch(
    predicate: Tensor, on_true: Side, on_false: Side, names: Sequence[str], roots: heap.Roots
) -> list[Any]:
    """Append a `cond` node, and return the merged value of each name.

    Each side gives a value for each name. What it changes in the objects that `roots` lead to, and
    in those from outside, is undone and merged too. An error that it raises is left to the run.
    """
    depth, named = getattr(_thread, "depth", 0), heap.named_roots(roots)
    if depth == MAX_DEPTH:
        raise refusal(
            f"tensor conditions are nested {MAX_DEPTH} deep; if a tensor ends a recursion, write a "
            "loop instead",
            watcher.calling_place(),
        )
    _thread.depth = depth + 1
    try:
        return watched(
            lambda: _Branch(predicate, names, named).run(on_true, on_false), named, len(names)
        )
    finally:
        _thread.depth = depth


def refuse_unless(condition: Any, reason: str) -> None:
    """Raise ConversionError in the runs in which a lazy bool is false."""

    def fail() -> list[Any]:
        effects.raise_later(ConversionError(reason))
        return []

    branch(_native.to_predicate(condition), list, fail, [], [])


def watched(build: Callable[[], list[Any]], roots: heap.NamedRoots, count: int) -> list[Any]:
    """Build `count` values with a capture's state at hand, which a bare program_guard lacks."""
    if watcher.current():
        return build()
    state = State()
    with building:
        for path, value in roots:
            state.visit(value, path, path)
        values = watcher.Watcher(state, build).run(build, (), {})
        heap.finish(state)
    return [None] * count if values is None else list(values)  # None if every run raises


class _Branch:
    def __init__(self, predicate: Tensor, names: Sequence[str], roots: heap.NamedRoots) -> None:
        self._names = names
        self._errors: list[BaseException] = []
        self._builder = _native.branches_new(predicate)
        with watcher.unwatched():
            self._snapshot = heap.Snapshot(roots, watcher.calling_place())

    def run(self, *sides: Side) -> list[Any]:
        versions = [
            self._within(index, functools.partial(self._trace, side))
            for index, side in enumerate(sides)
        ]
        with watcher.unwatched():
            join = Join(self._snapshot, self._names, versions, self._within)
            join.check()
            tensors = [self._within(i, functools.partial(join.pack, i)) for i in range(len(sides))]
            results = _native.branches_merge(self._builder, *tensors)
            if len(self._errors) == len(sides):
                raise Unreachable(self._errors[0])
            return join.build(results)

    def _within(self, index: int, function: Callable[[], Any]) -> Any:
        try:
            _native.branches_enter(self._builder, index == 0)
            return function()
        finally:
            _native.branches_leave(self._builder)

    def _trace(self, side: Side) -> Version:
        try:
            values = self._call(side)
            with watcher.unwatched():
                changes, broken = self._snapshot.take_back()
            if broken:
                raise refusal(broken.reason, broken.place)
        except BaseException:
            self._snapshot.undo()
            raise
        if values is None:
            return Version([DEAD] * len(self._names), None)
        return Version(values, changes)

    def _call(self, side: Side) -> Sequence[Any] | None:
        """The side's values, or None if it raises."""
        try:
            return side()
        except Unreachable as unreachable:
            self._errors.append(unreachable.args[0])
        except (*CAPTURE_ERRORS, KeyboardInterrupt):
            raise
        except BaseException as error:
            handlers.leave_to_run(error)
            effects.raise_later(error)
            self._errors.append(error.with_traceback(None))
        return None
