"""Outside values that are better taken as inputs than guarded: NumPy arrays, and counters.

Whether one can be an input is found by trying, since a capture has no effect. If the function does
with it what only the real value allows, that try is dropped, and the value stays guarded.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from ambi._native import ConversionError
from ambi.static._outside.state import Slot, State, is_count
from ambi.static._values.arrays import lazy_array
from ambi.static._values.trees import ARRAYS

MAX_LEFT_OUT = 4  # tries that leave one array guarded

Slots = tuple[Slot, ...]
Made = TypeVar("Made")


def disguise(value: Any, stand_in: Any) -> Any:
    """What the function finds in a slot, given its value and the stand-in for `Slot.read()`."""
    if type(value) in ARRAYS:
        return lazy_array(stand_in)
    return stand_in[1].item() if is_count(value) else stand_in


@contextlib.contextmanager
def _trying() -> Iterator[None]:
    """Any error may come of a stand-in. A lack of memory does not, so it must settle nothing."""
    try:
        yield
    except MemoryError:
        raise
    except Exception:
        pass


def capture_with_inputs(
    capture: Callable[[Slots, State], Made], slots: Slots, rewritten: Iterable[Slot]
) -> Made:
    """Capture with `slots` as inputs, and with as many arrays and counters as can be.

    A counter is a number in one of the slots that earlier captures have `rewritten`.
    """
    distinct = {(type(s.holder), id(s.holder.owner), s.key): s for s in rewritten}
    if counters := [slot for slot in distinct.values() if is_count(slot.holder.get(slot.key))]:
        with _trying():
            return _with_arrays(capture, (*slots, *counters))
    return _with_arrays(capture, slots)


def _with_arrays(capture: Callable[[Slots, State], Made], slots: Slots) -> Made:
    state = State()
    try:
        made = capture(slots, state)
    except ConversionError:
        # NumPy may have been given a lazy index, which only an input can take.
        if better := _first_success(capture, slots, [*map(tuple, state.arrays.values())]):
            return better
        raise
    operands = [tuple(held) for array, held in state.arrays.items() if array in state.operands]
    return _first_success(capture, slots, operands) or made


def _first_success(
    capture: Callable[[Slots, State], Made], slots: Slots, arrays: list[Slots]
) -> Made | None:
    for chosen in _choices(arrays):
        state = State()
        with _trying():
            made = capture((*slots, *chosen), state)
            # An array that is also reached in a tuple, say, could be told from its stand-in.
            if not any(id(slot.read()) in state.seen for slot in chosen):
                return made
    return None


def _choices(arrays: list[Slots]) -> Iterator[Slots]:
    """The slots of all the arrays, then of all but one."""
    for left_out in [None, *arrays[:MAX_LEFT_OUT]]:
        if chosen := tuple(slot for held in arrays if held is not left_out for slot in held):
            yield chosen
