"""Whose code is whose, and how to name the user's line."""

import contextlib
import functools
import linecache
import os
import sys
from types import CodeType, FrameType

import numpy as np

import ambi
from ambi import _native

Place = tuple[str, int]

_STANDARD = os.path.dirname(os.__file__) + os.sep
_AMBI = os.path.dirname(ambi.__file__) + os.sep
_STATIC = _AMBI + "static" + os.sep
_LIBRARIES = ("<frozen ", os.path.dirname(np.__file__) + os.sep, _AMBI)


@functools.lru_cache(maxsize=1024)
def is_library(file: str) -> bool:
    """Whether a file belongs to the standard library, NumPy or Ambi."""
    standard = file.startswith(_STANDARD) and "-packages/" not in file.removeprefix(_STANDARD)
    return standard or file.startswith(_LIBRARIES)


def is_installed(file: str) -> bool:
    """Whether a file belongs to any package that the user has not written."""
    return is_library(file) or "-packages/" in file


def is_unwatched(file: str) -> bool:
    """Whether a file's code runs once in a process by nature: an import, or a warning."""
    return file.startswith(("<frozen importlib", _STANDARD + "warnings", _STANDARD + "_py_warn"))


def is_ambi(file: str) -> bool:
    return file.startswith(_AMBI)


def is_own(file: str) -> bool:
    return file.startswith(_STATIC)


class unwatched(contextlib.AbstractContextManager[None]):
    """Turns the watcher's profile hook off, around work that runs none of the user's code."""

    def __enter__(self) -> None:
        self._hook = sys.getprofile()
        if callable(self._hook):  # which cProfile's is not
            sys.setprofile(None)

    def __exit__(self, *exception: object) -> None:
        if callable(self._hook):
            sys.setprofile(self._hook)


class Origin:
    """The last constant of each code object that conversion makes."""

    def __init__(self, code: CodeType, is_block: bool, obstacle: str | None) -> None:
        self.code = code  # equal to that of the function that was converted, or of one around it
        self.is_block = is_block  # whether it is only part of a function
        self.obstacle = obstacle  # why its control flow is still Python's own


def origin_of(code: CodeType) -> Origin | None:
    last = code.co_consts[-1] if code.co_consts else None
    return last if type(last) is Origin else None


def user_place(frame: FrameType | None) -> Place:
    """The line of the user's that a frame was called from, or is at."""
    while frame and is_library(frame.f_code.co_filename):
        frame = frame.f_back
    return (frame.f_code.co_filename, frame.f_lineno) if frame else ("<unknown>", 0)


def refusal(message: str, place: Place) -> Exception:
    file, line = place
    with unwatched():
        text = (
            f'{message}\n  File "{file}", line {line}\n    {linecache.getline(file, line).strip()}'
        )
    error: Exception = _native.ConversionError(text.rstrip())
    vars(error)["_place"] = place
    return error
