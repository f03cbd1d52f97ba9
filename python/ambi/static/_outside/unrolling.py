"""A second try at a capture, with its long loops unrolled.

A loop that stays one in the program makes its Python counters lazy. Only the code after it can
show that Python needed their values.
"""

from collections.abc import Callable
from typing import TypeVar

from ambi.static._outside.holders import LOCAL

Result = TypeVar("Result")

MAX_TURNS = 10_000  # that a second try unrolls, in all


class _Tries(LOCAL):
    is_first = False  # whether a try is going on that a second may follow
    has_rolled = False  # a loop that could have been unrolled
    turns_left = 0


_tries = _Tries()


def may_roll(turns: int) -> bool:
    """Whether to roll a loop that Python could run, and that has this many turns to go at least."""
    if turns <= _tries.turns_left:
        _tries.turns_left -= 1
        return False
    _tries.has_rolled |= turns <= MAX_TURNS
    return True


def would_retry(error: BaseException) -> bool:
    """Any error may come of a lazy counter, which other code need not take for an int."""
    may_come_of_it = isinstance(error, Exception) and not isinstance(error, MemoryError)
    return _tries.is_first and _tries.has_rolled and may_come_of_it


def unrolling_if_refused(capture: Callable[[], Result]) -> Result:
    _tries.is_first, _tries.has_rolled = True, False
    try:
        return capture()
    except Exception as error:
        if not would_retry(error):
            raise
    finally:
        _tries.is_first = False
    _tries.turns_left = MAX_TURNS
    try:
        return capture()
    finally:
        _tries.turns_left = 0
