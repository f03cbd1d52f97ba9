"""Errors as users should see them: with their own frames and source, and none of Ambi's."""

import linecache
import re
from types import TracebackType
from typing import TypeVar

from ambi._native import ConversionError
from ambi.static._code import source
from ambi.static._outside.watcher import calling_place

Error = TypeVar("Error", bound=BaseException)

_PLACE_AT_END = re.compile(r'\n  File "(.*)", line (\d+)\Z')
_PLACES_AT_END = re.compile(r'(\n  File ".*", line \d+)+\Z')


def for_user(error: Error) -> Error:
    """Tidy an error, and those that led to it, in place."""
    link: BaseException | None = error
    seen = set()
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        link.__traceback__ = _users_frames(link.__traceback__)
        link = link.__cause__ or link.__context__
    message = error.args[0] if len(error.args) == 1 else None
    if type(message) is str and (found := _PLACES_AT_END.search(message)):
        places = [_with_source(f"\n{place}")[1:] for place in found[0].splitlines()[1:]]
        if isinstance(error, ConversionError):
            error.args = ("\n".join([message[: found.start()], *places]),)
        else:  # whose text is the eager one
            error.args = (message[: found.start()],)
            error.__notes__ = [*places, *getattr(error, "__notes__", ())]
    return error


def note_callers(error: BaseException) -> None:
    """Keep the calls that led to an error which is left to the run, where it has no traceback."""
    link = _users_frames(error.__traceback__)
    while link and link.tb_next:
        place = f'\n  File "{link.tb_frame.f_code.co_filename}", line {link.tb_lineno}'
        error.add_note(_with_source(place).removeprefix("\n"))
        link = link.tb_next


def place_of(error: BaseException) -> source.Place:
    """The last line of the user's that an error has come through."""
    place, link = calling_place(), error.__traceback__
    while link:
        if not source.is_library(link.tb_frame.f_code.co_filename):
            place = link.tb_frame.f_code.co_filename, link.tb_lineno
        link = link.tb_next
    return place


def _with_source(message: str) -> str:
    found = _PLACE_AT_END.search(message)
    with source.unwatched():
        text = linecache.getline(found[1], int(found[2])).strip() if found else ""
    return f"{message}\n    {text}" if text else message


def _users_frames(link: TracebackType | None) -> TracebackType | None:
    """A block's frame takes the place of its function's, which only shows the way to the block."""
    kept: list[TracebackType] = []
    while link:
        code = link.tb_frame.f_code
        origin = source.origin_of(code)
        if origin and origin.is_block and kept:
            kept.pop()
        if not source.is_ambi(code.co_filename):
            kept.append(link)
        link = link.tb_next
    for entry in reversed(kept):
        link = TracebackType(link, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return link
