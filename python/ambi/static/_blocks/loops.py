"""A loop that stays one in the program: its body is traced until what it carries has settled.

The first try runs on the values from before the loop, and shows what a turn changes. Each later one
carries all that has changed so far. Where the first turns change what kind of thing a value is, as
when `None` becomes a tensor, they are *peeled*: traced on their own, before the loop.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from ambi import _native
from ambi._native import Tensor
from ambi.static._blocks import handlers, heap, slots
from ambi.static._blocks.branches import CAPTURE_ERRORS, branch, watched
from ambi.static._blocks.joins import Version
from ambi.static._blocks.loop_joins import LoopJoin
from ambi.static._blocks.merging import DEAD, Unreachable
from ambi.static._blocks.ties import Tie
from ambi.static._code.source import refusal
from ambi.static._draft import Mark
from ambi.static._outside import watcher
from ambi.static._values import numbers

MAX_UNROLLED = 32  # turns of a loop with constant bounds; a longer one stays a loop
MAX_PEELED = 2
EXACT_TRIES = 6  # that carry nothing but what has been seen to change
MAX_TRIES = 24

Values = Sequence[Any]
Body = Callable[[Any, list[Any]], tuple[Any, Values]]


class _Peel(Exception):
    """The loop cannot begin with these values. Everything has been undone."""


class _Unroll(Exception):
    """The loop has constant bounds, and Python can do more with it than a program could."""


def loop(
    limit: Any, go: Any, body: Body, initial: Values, names: Sequence[str], roots: heap.Roots
) -> list[Any]:
    """Make at most `limit` turns while `go` holds, and return the last value of each name.

    `limit` is an int, a symbolic size or None, and `go` a bool or a lazy one. `body(turn, values)`
    gives `go` and the values for the next turn; it may be called many times. A loop that has no
    other static form is unrolled, if its limit is an int or can be made one.
    """
    made = _Loop(limit, body, names, heap.named_roots(roots))
    return watched(lambda: made.run(0, go, initial), made.roots_with(initial), len(names))


def unroll(
    limit: int, go: Any, body: Body, initial: Values, names: Sequence[str], roots: heap.Roots
) -> list[Any]:
    """The same, with each turn traced on its own."""
    return _Loop(limit, body, names, heap.named_roots(roots)).unroll(0, go, initial)


class _Loop:
    def __init__(
        self, limit: Any, body: Body, names: Sequence[str], roots: heap.NamedRoots
    ) -> None:
        self._limit, self._body, self._names, self._roots = limit, body, names, roots

    @property
    def _is_counted(self) -> bool:
        return type(self._limit) is int

    def roots_with(self, values: Values) -> heap.NamedRoots:
        return heap.NamedRoots([*self._roots, *zip(self._names, values, strict=True)])

    def _turn(self, turn: Any, values: Values) -> list[Any]:
        """The values after a turn, and then `go`."""
        given = list(values)
        heap.note_holders(given)
        go, values = self._body(turn, given)
        go = numbers.truth(go)
        return [*values, go if type(go) is bool else go.item()]

    def unroll(self, first: int, go: Any, values: Values) -> list[Any]:
        for turn in range(first, self._limit):
            if (go := numbers.truth(go)) is False:
                break
            *values, go = self._turn(turn, values) if go is True else self._maybe(turn, go, values)
        return list(values)

    def _maybe(self, turn: int, go: Any, values: Values) -> list[Any]:
        sides = (lambda: self._turn(turn, values)), (lambda: [*values, False])
        return branch(go, *sides, [*self._names, "go"], self.roots_with(values))

    def run(self, first: int, go: Any, values: Values) -> list[Any]:
        """The turns from `first` on."""
        go = numbers.truth(go)
        begins = _both(go, self._limit is None or numbers.truth(self._limit > first))
        if begins is False:
            return list(values)
        with watcher.attempt(_Peel, _Unroll) as attempt:
            return self._roll(first, go, values, begins is True)
        if not isinstance(attempt.error, _Peel):
            if not self._fix_limit():
                attempt.insist()
            del attempt  # whose traceback holds the values, which would keep their ties
            return self.unroll(first, go, values)
        del attempt
        peeled = functools.partial(self._peel, first, values)
        if begins is True:
            return peeled()
        return branch(begins, peeled, lambda: values, self._names, self.roots_with(values))

    def _fix_limit(self) -> bool:
        """Make the limit an int, if the capture can be tied to the sizes that it depends on."""
        if self._limit is not None:
            with watcher.attempt():
                self._limit = operator.index(self._limit)
        return self._is_counted

    def _peel(self, turn: int, values: Values) -> list[Any]:
        *values, go = self._turn(turn, values)
        values = self.run(turn + 1, go, values)
        heap.release()  # as nothing holds what the first turn made any more
        return values

    def _roll(self, first: int, go: Any, values: Values, runs: bool) -> list[Any]:
        """Append the `while` node, or raise with everything undone."""
        with watcher.unwatched():
            snapshot = heap.Snapshot(self.roots_with(values), watcher.calling_place())
        if self._is_counted and snapshot.has_streams():
            raise _Unroll
        limit = None if self._limit is None else self._limit - first
        builder = _native.loop_new(limit, None if go is True else go)
        initial = Version(values, heap.no_changes())
        assumed = LoopJoin(snapshot, self._names, [initial] * 3, runs)
        mark = Mark()
        for tries in range(MAX_TRIES):
            try:
                mark.rewind()
                turn, carried = _native.loop_begin(builder, assumed.width)
                again, versions, broken = self._try(snapshot, assumed, first, turn, carried)
                with watcher.unwatched():
                    generous = tries >= EXACT_TRIES
                    found = LoopJoin(snapshot, self._names, [initial, *versions], runs, generous)
                    self._review(found, first, go is True and again is True)
                    if broken and found.signature == assumed.signature:
                        raise refusal(broken.reason, broken.place)
                    settled = found.signature == assumed.signature
                    if settled and mark.has_new_variables() and self._fix_limit():
                        raise _Unroll  # so that each turn has layers of its own
                    tensors = found.pack(2)
            except BaseException:
                _native.loop_abandon(builder)
                snapshot.undo()
                mark.rewind()
                raise
            if not settled:
                _native.loop_abandon(builder)
                seen = [tensor if type(tensor) is Tensor else None for tensor in tensors]
                _native.loop_carry(builder, found.pack(0), seen)
            elif (results := _native.loop_end(builder, again, tensors)) is not None:
                return found.build(results, turns=_native.loop_turns(builder))
            assumed, last = found, assumed
        raise refusal(_unsettled(last, found), snapshot.place)

    def _try(
        self, snapshot: heap.Snapshot, assumed: LoopJoin, first: int, turn: Any, carried: Values
    ) -> tuple[Any, list[Version], Tie | None]:
        """Trace a turn. Gives `go`, the state at its start and its end, and a tie that it broke."""
        with watcher.unwatched():
            begin = Version(assumed.build(carried, entering=True), snapshot.starting_point())
        refusals = heap.refusals()
        count = len(refusals)
        try:
            *values, again = self._turn(turn + first, begin.values)
        except (*CAPTURE_ERRORS, KeyboardInterrupt):
            raise
        except BaseException as error:
            handlers.refuse_artefact(error)
            if first < MAX_PEELED:  # real values show whether the error is real
                raise _Peel from None
            cause = error.args[0] if isinstance(error, Unreachable) else error
            message = f"a later turn of this loop always raises {type(cause).__name__}: {cause}"
            raise refusal(message, snapshot.place) from None
        if refusals[count:]:  # one that the body has caught
            raise refusals[count]
        with watcher.unwatched():
            changes, broken = snapshot.take_back()
        return again, [begin, Version(values, changes)], broken

    def _review(self, join: LoopJoin, first: int, always_goes: bool) -> None:
        if first < MAX_PEELED and (join.misfits or join.changes_kind or join.outgrows_one()):
            raise _Peel
        join.check()
        carried = [type(slot) for slot in join.slots if slot.column[0] is not DEAD]
        only_counts = set(carried) == {slots.NumberSlot}
        if self._is_counted and always_goes and (join.misfits or only_counts):
            raise _Unroll


def _both(a: Any, b: Any) -> Any:
    """`and`, of bools and lazy ones."""
    if a is True or b is False:
        return b
    return a if b is True or a is False else a & b


def _unsettled(before: LoopJoin, after: LoopJoin) -> str:
    changing = [path for path, form in after.signature if (path, form) not in before.signature]
    return (
        f"after {MAX_TRIES} tries, {changing[0] if changing else 'what this loop carries'} still "
        "takes a new form with each turn; keep what changes in tensors from the start"
    )
