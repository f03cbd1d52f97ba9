"""What converted code calls for its loops.

A loop runs in Python, which unrolls it, for as long as that is short or records nothing. The rest
of it is *rolled*: it becomes a `while` node.
"""

import functools
import gc
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from types import GeneratorType
from typing import Any

from ambi import _native
from ambi._native import ConversionError, Tensor
from ambi.static._blocks import handlers, heap, loops
from ambi.static._blocks.loops import MAX_UNROLLED
from ambi.static._blocks.merging import Unreachable
from ambi.static._blocks.variables import (
    Block,
    Live,
    Variables,
    all_set,
    cells_of,
    has_jumped,
    note_sure_jump,
)
from ambi.static._code import bytecode
from ambi.static._converted import sequences
from ambi.static._converted.constructs import Names, split, test, unless_lazily
from ambi.static._converted.sequences import Sequence
from ambi.static._outside import unrolling, watcher
from ambi.static._rewriting.conversion import convert, special_method
from ambi.static._values.choices import is_choice, options_of

MAX_GUARDED = 1000  # turns taken from an iterator after a tensor may have ended the loop


class _Loop:
    def __init__(self, blocks: tuple[Block, ...], bound: Names, live: Live) -> None:
        self._plan = blocks, bound, live
        self._flags = [flag for flag in live if flag]
        cells = cells_of(blocks)
        self._flag_cells = [cells[flag] for flag in self._flags]

    def variables(self) -> Variables:
        return Variables(*self._plan)

    def stopped(self) -> Any:
        """Whether a jump has left the loop: a bool or a lazy one."""
        return bool(self._flags) and has_jumped([cell.cell_contents for cell in self._flag_cells])

    def note_jump(self) -> None:
        """The loop has no end of its own, so a run that gets past it has made a jump."""
        if not self._flag_cells:
            raise Unreachable(RuntimeError("this loop never ends"))
        note_sure_jump(self._flag_cells)

    def unless_stopped(self, action: Callable[[], None], *roots: Any) -> None:
        if (stopped := self.stopped()) is False:
            action()
        elif stopped is not True:
            unless_lazily(self._flags, action, self.variables(), *roots)

    def only_if(self, condition: Any, action: Callable[[], None], *roots: Any) -> None:
        """Go on with the loop if a condition holds, which rules out that a jump has left it."""
        if condition is True:
            action()
            return
        variables = self.variables()

        def side(holds: bool) -> list[Any]:
            if holds:
                variables.set_flags(self._flags, False)
                action()
            return variables.export(checked=True)

        split(condition, lambda: side(True), lambda: side(False), variables, roots=roots)

    def roll(self, limit: Any, go: Any, turn: Callable[[Any], Any], roots: list[Any]) -> None:
        """Leave the rest to a `while` node. `turn` takes its number, and says whether to go on."""
        variables, failed = self.variables(), {}

        def body(number: Any, values: list[Any]) -> tuple[Any, list[Any]]:
            variables.adopt(values)
            variables.set_flags(self._flags, False)
            try:
                return turn(number), variables.export()
            except BaseException:
                failed.update(variables.save())
                raise
            finally:
                variables.restore()

        try:
            variables.commit(
                loops.loop(
                    limit, go, body, variables.export(), variables.names, variables.roots(roots)
                )
            )
        except ConversionError:
            raise
        except BaseException:  # of a turn that was unrolled, so a handler may go on from there
            variables.restore(failed)
            raise
        failed.clear()
        heap.release()


# for


def loop_over(iterable: Any, body: Block, bound: Names, live: Live) -> None:
    handlers.note_condition()
    loop = _Loop((body,), bound, live)
    if is_choice(iterable):
        for index, option in enumerate(options_of(iterable)):
            over_option = functools.partial(loop_over, option, body, bound, live)
            loop.only_if(iterable._which == index, over_option, iterable)
    elif (sequence := sequences.sequence_of(iterable)) is not None:
        _over_sequence(loop, sequence, body)
    elif (method := special_method(iterable, "__iter__")) is not None:
        _over_iterator(loop, _checked_iterator(method()), body, iterable)
    else:
        _over_iterator(loop, iter(iterable), body)


def _checked_iterator(iterator: Any) -> Any:
    if not hasattr(type(iterator), "__next__"):
        raise TypeError(f"iter() returned non-iterator of type '{type(iterator).__name__}'")
    return iterator


def _over_sequence(loop: _Loop, sequence: Sequence, body: Block) -> None:
    turn, is_busy = 0, None  # whether the last turn recorded anything
    while (stopped := loop.stopped()) is not True:
        length = sequence._length()
        if type(length) is int and turn >= length:
            return
        if length is None:
            rolls = stopped is not False or (turn >= MAX_UNROLLED and bool(is_busy))
        elif type(length) is not int:
            rolls = True
        else:
            is_long = length > MAX_UNROLLED and not sequence.is_python()
            rolls = is_long and (_has_tensors(loop, sequence) if is_busy is None else is_busy)
            rolls = rolls and unrolling.may_roll(length - turn)
        if rolls:
            _roll_sequence(loop, sequence, body, turn)
            if length is None:
                loop.note_jump()
            return
        count = _native.traced_count()
        loop.unless_stopped(functools.partial(_take, sequence, turn, body))
        turn, is_busy = turn + 1, _native.traced_count() != count


def _take(sequence: Sequence, turn: Any, body: Block) -> None:
    body(sequence.item(turn))


def _has_tensors(loop: _Loop, sequence: Sequence) -> bool:
    """A guess at whether the first turn will record anything."""
    values = (*sequence.sources(), *loop.variables().roots().values())
    return any(issubclass(type(value), Tensor) for value in values)


def _roll_sequence(loop: _Loop, sequence: Sequence, body: Block, first: int) -> None:
    length, sources = sequence._length(), sequence.sources()
    mentioned = {id(value) for value in loop.variables().roots().values()}
    may_grow = any(isinstance(source, list) and id(source) in mentioned for source in sources)

    def goes_on(number: Any) -> Any:
        """Whether the turn of this number is made, if the loop's limit allows it."""
        going = loop.stopped() ^ True
        return all_set(going, test(number < sequence._length())) if may_grow else going

    def turn(number: Any) -> Any:
        _take(sequence, number, body)
        if not may_grow and not _native.same(sequence._length(), length):
            raise ConversionError(
                "the length of a list changes while this loop runs over it; use `while`"
            )
        return goes_on(number + 1)

    def roll(start: int, go: Any) -> None:
        limit = None if length is None or may_grow else length - start
        if go is not False:
            loop.roll(limit, go, lambda number: turn(start + number), sources)

    go = goes_on(first)
    begins = go if length is None else all_set(go, test(length > first))
    if type(begins) is not bool and loop.variables().lacks_a_live_one():
        # Only a turn binds it, so the first is traced apart from the others.
        loop.only_if(begins, lambda: roll(first + 1, turn(first)))
    else:
        roll(first, go)


def _over_iterator(loop: _Loop, iterator: Iterator[Any], body: Block, *owners: Any) -> None:
    """`owners` may hold the iterator, in which case a branch refuses to advance it."""
    advance = special_method(iterator, "__next__") or iterator.__next__
    has_ended = False

    def turn() -> None:
        nonlocal has_ended
        try:
            item = advance()
        except StopIteration:
            has_ended = True
        else:
            body(item)

    while not has_ended and loop.stopped() is False:
        turn()
    for _ in range(MAX_GUARDED):
        if has_ended or loop.stopped() is True:
            return
        loop.unless_stopped(turn, *held_by(iterator), *(o for o in owners if o is not iterator))
    raise ConversionError(
        f"a tensor decides when this loop ends, and its iterator gives over {MAX_GUARDED} items; "
        "loop over a range or a tensor, or use `while`"
    )


def held_by(iterator: Any) -> list[Any]:
    """What advancing an iterator may change. It will be used up, so no other code may hold it."""
    parts, inner_references, held = _parts_of(iterator)
    active = watcher.current()
    for address in parts:
        if type(parts[address]) is tuple:
            continue
        is_shared = (
            address != id(iterator) and _references(parts, address) > inner_references[address]
        )
        if is_shared or (active and address in active.named_iterators):
            raise ConversionError(
                "a tensor decides when this loop ends, and so how far its iterator advances; "
                "make a list of the items first"
            )
        check_closing(parts[address])
    return held


def _parts_of(iterator: Any) -> tuple[dict[int, Any], Counter[int], list[Any]]:
    """The iterators and tuples in one, by id; how often they refer to each; and all else there."""
    parts, counts, held, pending = {}, Counter[int](), [], [iterator]
    while pending:
        value = pending.pop()
        counts[id(value)] += 1
        if counts[id(value)] > 1:
            continue
        if hasattr(type(value), "__next__") or type(value) is tuple:
            parts[id(value)] = value
            pending += gc.get_referents(value)
        else:
            held.append(value)
    return parts, counts, held


def _references(holder: Any, key: int) -> int:
    """How many references an item has, besides its holder's."""
    return sys.getrefcount(holder[key]) - 2


def check_closing(iterator: Any) -> None:
    """Refuse a generator that has cleaning up to do, if only a run can tell whether it is left."""
    frame = iterator.gi_frame if type(iterator) is GeneratorType else None
    if frame and bytecode.waits_in_try(frame.f_code, frame.f_lasti):
        raise ConversionError(
            "a tensor decides when this loop ends, and so when its generator leaves a `try` or a "
            "`with`; make a list of the items first"
        )


def named(iterable: Any) -> Any:
    """Note an iterable that has a name, by which it could be used again after a loop."""
    if hasattr(type(iterable), "__next__") and (active := watcher.current()):
        active.named_iterators[id(iterable)] = iterable
    return iterable


def computed(box: list[Any]) -> Any:
    """The iterable in a list of one. If anything else refers to it, it is as good as named."""
    return named(box[0]) if _references(box, 0) else box[0]


def iterate_with(function: Any) -> Any:
    """`convert`, for a call whose result only a loop will see."""
    if any(function is maker for maker in sequences.ITERATOR_MAKERS):
        return functools.partial(sequences.iterator, function)
    return convert(function)


# while


def loop_while(condition: Block, body: Block, bound: Names, live: Live) -> None:
    loop = _While(condition, body, bound, live)
    loop.run()
    if not loop.may_end:
        loop.note_jump()


class _While(_Loop):
    def __init__(self, condition: Block, body: Block, bound: Names, live: Live) -> None:
        super().__init__((condition, body), bound, live)
        self._test, self._body = condition, body
        self.may_end = False  # whether its condition has been anything but true
        self.go = self._condition()  # whether the next turn is made

    def _condition(self) -> Any:
        holds = self._test()
        self.may_end |= holds is not True
        return holds

    def run(self) -> None:
        turns, may_roll, is_busy = 0, True, False
        while self.go is True:
            if turns >= MAX_UNROLLED and is_busy and may_roll and unrolling.may_roll(1):
                if (
                    not heap.reaches_streams(self.variables().roots())
                    and not self.try_to_roll().error
                ):
                    return
                may_roll = False
                continue
            count = _native.traced_count()
            self.go = self.turn()
            turns, is_busy = turns + 1, _native.traced_count() != count
        if self.go is not False and (rolling := self.try_to_roll()).error:
            self.unroll(rolling, MAX_UNROLLED)

    def turn(self, _: Any = None) -> Any:
        self._body()
        stopped = self.stopped()
        if type(stopped) is bool:
            return not stopped and self._condition()
        variables = self.variables()

        def go_on() -> list[Any]:
            variables.set_flags(self._flags, False)
            go = self._condition()
            return [*variables.export(), go]

        def stop() -> list[Any]:
            return [*variables.export(jumped=True), False]

        return split(stopped, stop, go_on, variables, has_value=True)

    def try_to_roll(self) -> watcher.attempt:
        """If that is refused, the variables and `go` are as before the turn to make next."""
        peeled: list[tuple[Any, dict[str, Any]]] = []

        def turn(number: Any) -> Any:
            go = self.turn()
            # A turn that surely runs cannot be undone.
            if type(number) is int and (peeled[-1][0] if peeled else self.go) is True:
                peeled.append((go, self.variables().save()))
            return go

        def all_turns() -> None:
            go = self.turn()
            self.roll(None, go, self.turn, [])

        with watcher.attempt() as rolling:
            if self.go is not True and self.variables().lacks_a_live_one():
                self.only_if(self.go, all_turns)
            else:
                self.roll(None, self.go, turn, [])
        if rolling.error and peeled:
            self.go, saved = peeled[-1]
            self.variables().restore(saved)
        return rolling

    def unroll(self, rolling: watcher.attempt, turns_left: int) -> None:
        """Each turn inside the last, so that Python values stay so, and may end the loop."""

        def rest() -> None:
            if not turns_left:
                rolling.insist()
            self.go = self.turn()
            self.unroll(rolling, turns_left - 1)

        if self.go is not False:
            self.only_if(self.go, rest)
