"""Which built-in functions cannot be evaluated once, at the capture, and why."""

import io
import sys
import warnings
from collections.abc import Container
from types import FrameType
from typing import Any

from ambi.static._code import source

_CLOCK = "reads the clock or waits; do that outside the static function"
RANDOM = "draws random numbers that a program cannot; use ambi.random, or pass them in"
_INPUT_OUTPUT = "does input or output; do that outside the static function"
ITERATOR = "advances an iterator from outside; pass its items as arguments"
_LOGGING = "logging does input or output; use print, or log outside the static function"

# By the module of a built-in function, or of the class of a built-in method.
_IMPURE_MODULES = {"time": _CLOCK, "_random": RANDOM} | dict.fromkeys(
    ("io", "_io", "posix", "_socket", "select", "_posixsubprocess", "sqlite3", "_queue"),
    _INPUT_OUTPUT,
)
_IMPURE_NAMES = (
    dict.fromkeys(("print", "input", "breakpoint", "fromfile", "ndarray.tofile"), _INPUT_OUTPUT)
    | dict.fromkeys(("load_file", "load_idx", "save_file"), _INPUT_OUTPUT)
    | dict.fromkeys(("datetime.now", "datetime.utcnow", "datetime.today", "date.today"), _CLOCK)
    | {"urandom": RANDOM, "getrandom": RANDOM}
    | dict.fromkeys(("start_new_thread", "start_joinable_thread"), "starts a thread")
)
_PURE_NAMES = {"fspath", "cpu_count", "_path_normpath", "_path_splitroot_ex", "text_encoding"}

# A package's own warnings, of a deprecation say, are given once, at the capture.
_WARNINGS = (warnings.warn, warnings.warn_explicit)


def impurity(function: Any, outside: Container[int]) -> str | None:
    """What a built-in function or method does that a program cannot. `outside` holds ids."""
    owner, name = getattr(function, "__self__", None), function.__qualname__
    in_memory = isinstance(owner, (io.StringIO, io.BytesIO)) and owner is not sys.stdout
    if name in _PURE_NAMES or (in_memory and id(owner) not in outside):
        return None
    module = getattr(function, "__module__", None)
    if module is None:
        kind = owner if isinstance(owner, type) else type(owner)
        module = next((b for b in kind.__mro__ if function.__name__ in vars(b)), kind).__module__
    return _IMPURE_NAMES.get(name) or _IMPURE_MODULES.get(module)


def check_call(frame: FrameType, function: Any, outside: Container[int]) -> None:
    """Refuse a frame's call of a built-in, if that is impure."""
    if function in _WARNINGS and not source.is_installed(frame.f_code.co_filename):
        message = f"a warning {_INPUT_OUTPUT}"
    elif reason := impurity(function, outside):
        message = f"{function.__qualname__}() {reason}"
    else:
        return
    raise source.refusal(_LOGGING if _is_logging(frame) else message, source.user_place(frame))


def _is_logging(frame: FrameType | None) -> bool:
    while frame and source.is_library(frame.f_code.co_filename):
        if frame.f_globals.get("__name__") == "logging":
            return True
        frame = frame.f_back
    return False
