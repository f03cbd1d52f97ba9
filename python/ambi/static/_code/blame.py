"""Finding the line of the user's to name in a refusal."""

import sys
from collections.abc import Callable
from types import CodeType, TracebackType
from typing import Any

from ambi import _native
from ambi.static._code import bytecode, source
from ambi.static._code.source import Place

_WRITING = {"STORE_SUBSCR", "DELETE_SUBSCR", "STORE_SLICE", "STORE_ATTR", "DELETE_ATTR"}
_WRITING |= {"STORE_GLOBAL", "STORE_DEREF", "FOR_ITER", "next"}

_UNDER_GUARD = (
    "under program_guard, put Python's control flow in a function decorated with ambi.to_static, "
    "or use static.cond or static.while_loop"
)


class Blame:
    """What is known of the user's code that has run."""

    def __init__(self, function: Callable[..., Any]) -> None:
        caller = source.user_place(sys._getframe())
        _native.add_user_file(caller[0])
        code = getattr(function, "__code__", None)
        own = code and not source.is_library(code.co_filename)
        self.last_place = (code.co_filename, code.co_firstlineno) if own and code else caller
        self._user_code: list[CodeType] = []
        self._method_calls: dict[int, Place] = {}  # the last on each outside object

    def located(self, error: Exception) -> Exception:
        """A refusal from the library, with the line of the user's code that met it."""
        if isinstance(error, MemoryError):
            return error
        if "_place" in vars(error):
            return error.with_traceback(None)
        from ambi.static._rewriting.conversion import why_unconverted

        place, frames, link = self.last_place, [], error.__traceback__
        while link:
            if found := _place_in(link):
                place = found
                frames.append(link.tb_frame)
            link = link.tb_next
        reason = why_unconverted(frames, place[1]) if frames else None
        return source.refusal(f"{error}; {reason}" if reason else str(error), place)

    def place_of(self, owner: Any, *names: Any) -> Place:
        """The line most likely to have changed an outside object, known by these names."""
        if id(owner) in self._method_calls:
            return self._method_calls[id(owner)]
        best, place = 0.0, self.last_place
        for code in self._user_code:
            for line, words in bytecode.mentions(code).lines.items():
                score = sum(name in words for name in names if isinstance(name, str))
                if score and (rank := score + 0.5 * bool(words & _WRITING)) > best:
                    best, place = rank, (code.co_filename, line)
        return place

    def line_with(self, *words: str) -> Place | None:
        """A line, in the user's code that ran, that has all these words."""
        for code in self._user_code:
            for line, present in bytecode.mentions(code).lines.items():
                if present.issuperset(words):
                    return code.co_filename, line
        return None


def advise_under_guard(error: Exception) -> None:
    """Say what to do about control flow in a guard's own block, which nothing converts."""
    link = error.__traceback__
    while link and link.tb_next:
        link = link.tb_next
    if link and _place_in(link) and bytecode.branches_at(link.tb_frame.f_code, link.tb_lineno):
        is_placed = "_place" in vars(error)  # by a capture, which has given its own advice
        error.args = error.args if is_placed else (f"{error}; {_UNDER_GUARD}",)


def _place_in(link: TracebackType) -> Place | None:
    file = link.tb_frame.f_code.co_filename
    return None if source.is_library(file) else (file, link.tb_lineno)
