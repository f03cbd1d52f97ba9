"""The `try` and `with` statements that are open around the code being captured.

An error that is left to the run ends the whole call. So it is refused where one of these could
have stopped it.
"""

import contextlib
import dis
import sys
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType
from typing import Any

from ambi._native import ConversionError
from ambi.static import _source as source
from ambi.static import _watcher as watcher
from ambi.static._conversion import class_attribute, special_method
from ambi.static._holders import LOCAL
from ambi.static._source import Place


class _Open(LOCAL):
    def __init__(self) -> None:
        self.statements: list[catching | managed] = []


_open = _Open()


class catching:
    """Around the body of a `try`. `clauses` gives the classes that its handlers name."""

    word = "`except`"

    def __init__(self, clauses: Callable[[], tuple[Any, ...]]) -> None:
        self._clauses = clauses

    def __enter__(self) -> None:
        _open.statements.append(self)

    def __exit__(self, *exception: object) -> None:
        _open.statements.remove(self)

    def may_stop(self, error: BaseException) -> bool:
        return isinstance(error, self._clauses())


class managed:
    """Stands for a context manager, whose methods it converts."""

    word = "context manager"

    def __init__(self, manager: Any) -> None:
        self._manager = manager

    def __enter__(self) -> Any:
        kind = type(self._manager)
        if not (class_attribute(kind, "__enter__") and class_attribute(kind, "__exit__")):
            with self._manager:  # which raises Python's own error
                pass
        result = self._method("__enter__")()
        _open.statements.append(self)
        return result

    def __exit__(self, *exception: Any) -> Any:
        _open.statements.remove(self)
        return self._method("__exit__")(*exception)

    def _method(self, name: str) -> Any:
        method = class_attribute(type(self._manager), name)
        bind = getattr(type(method), "__get__", lambda method, *_: method)
        return special_method(self._manager, name) or bind(
            method, self._manager, type(self._manager)
        )

    def may_stop(self, error: BaseException) -> bool:
        return _may_suppress(self._manager, error)


def _may_suppress(manager: Any, error: BaseException) -> bool:
    if type(manager) is contextlib.suppress:
        return isinstance(error, vars(manager)["_exceptions"])
    if type(manager) is contextlib._GeneratorContextManager:
        frame = vars(manager)["gen"].gi_frame
        return frame is None or _is_under_handler(frame, error)
    if type(manager) is contextlib.ExitStack:
        exits = [getattr(call, "__self__", None) for _, call in vars(manager)["_exit_callbacks"]]
        return any(inner is None or _may_suppress(inner, error) for inner in exits)
    leave = class_attribute(type(manager), "__exit__")
    return type(leave) is FunctionType and _may_be_true(leave.__code__)


def _may_be_true(code: CodeType) -> bool:
    """Whether a function may return anything but None and False."""
    origin = source.origin_of(code)
    if origin and origin.code.co_name == code.co_name:
        code = origin.code
    instructions = list(dis.get_instructions(code))
    for before, instruction in zip(instructions, instructions[1:], strict=False):
        if instruction.opname == "RETURN_VALUE":
            if before.opname != "LOAD_CONST" or before.argval or instruction.is_jump_target:
                return True
        elif instruction.opname == "RETURN_CONST" and instruction.argval:
            return True
    return False


def _is_under_handler(frame: FrameType, error: BaseException) -> bool:
    """For code that conversion has not marked. Its clauses are known only by their words."""
    built_in = type(error).__module__ == "builtins"
    name = type(error).__name__ if built_in else None
    return frame.f_lineno in source.lines_that_catch(frame.f_code, name)


def _stopper(error: BaseException) -> str | None:
    for statement in _open.statements:
        if statement.may_stop(error):
            return statement.word
    active = watcher.current()
    frame: FrameType | None = sys._getframe()
    while frame and active and frame is not active.caller:
        origin = source.origin_of(frame.f_code)
        unmarked = not origin or origin.obstacle
        if unmarked and not source.is_library(frame.f_code.co_filename):
            if _is_under_handler(frame, error):
                return catching.word
        frame = frame.f_back
    return None


def leave_to_run(error: Exception) -> None:
    """Check an error that only some runs will raise."""
    if isinstance(error, ConversionError | RecursionError | MemoryError):
        return
    if stopper := _stopper(error):
        raise source.refusal(
            f"this {type(error).__name__} depends on a tensor, so it would come only when the "
            f"program runs, where the {stopper} around it cannot catch it; test the condition with "
            "`if` instead, or catch it around the static function",
            _place_of(error),
        ) from None
    if active := watcher.current():
        active.has_effects = True


def _place_of(error: Exception) -> Place:
    place, link = watcher.calling_place(), error.__traceback__
    while link:
        if not source.is_library(link.tb_frame.f_code.co_filename):
            place = link.tb_frame.f_code.co_filename, link.tb_lineno
        link = link.tb_next
    return place
