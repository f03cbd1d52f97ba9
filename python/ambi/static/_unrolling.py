"""A second try at a capture, with its long loops unrolled.

A loop that stays one in the program makes its Python counters lazy. Only the code after it can
show that Python needed their values.
"""

from collections.abc import Callable
from typing import TypeVar

from ambi._native import ConversionError
from ambi.static._holders import LOCAL

Result = TypeVar("Result")

MAX_TURNS = 10_000  # that a second try unrolls, in all


class _Tries(LOCAL):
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


def unrolling_if_refused(capture: Callable[[], Result]) -> Result:
    _tries.has_rolled = False
    try:
        return capture()
    except ConversionError:
        if not _tries.has_rolled:
            raise
    _tries.turns_left = MAX_TURNS
    try:
        return capture()
    finally:
        _tries.turns_left = 0
