"""The `try` and `with` statements that are open around the code being captured.

An error that is left to the run ends the whole call. So it is refused where one of these could
have stopped it, or has more for the program to do on its way out.
"""

import contextlib
import re
import sys
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType
from typing import Any

from ambi import _native
from ambi.static._code import bytecode, source
from ambi.static._outside import watcher
from ambi.static._outside.holders import LOCAL
from ambi.static._outside.tracebacks import place_of
from ambi.static._rewriting.conversion import class_attribute, special_method

# The types that stand in for values, and how Python's errors name them.
_STAND_INS = "Number|Size|Text|Range|TensorArray|LazyArray|LazyScalar|LazyTuple|Choice|_Augmenting"
_NAMES_STAND_IN = re.compile(rf"(_native\.|'|not )({_STAND_INS})\b|(Text|Choice) found")


class _Open(LOCAL):
    def __init__(self) -> None:
        self.statements: list[catching | managed] = []
        self.errors_left = 0  # to the run, so far
        self.conditions = 0  # that converted code has tested, so far


_open = _Open()


def note_condition() -> None:
    _open.conditions += 1


class catching:
    """Around the body of a `try`. `clauses` gives the classes that its handlers name."""

    word = "`except`"

    def __init__(self, clauses: Callable[[], tuple[Any, ...]]) -> None:
        self._clauses = clauses

    def __enter__(self) -> None:
        _open.statements.append(self)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        _open.statements.remove(self)
        refuse_artefact(error)

    def may_stop(self, error: BaseException) -> bool:
        return isinstance(error, self._clauses())


class cleaning:
    """Made before a `try`, and entered around its `finally` block.

    The block is traced only as it runs after no error. One that tests or loops might do more then.
    """

    def __init__(self) -> None:
        self._errors_left = _open.errors_left

    def __enter__(self) -> None:
        self.is_skipped = _open.errors_left != self._errors_left  # in some runs
        self._counts = _native.traced_count(), _open.conditions

    def __exit__(self, *exception: object) -> None:
        if self.is_skipped and (_native.traced_count(), _open.conditions) != self._counts:
            raise source.refusal(
                "an error that depends on a tensor would end the program before it cleans up "
                "here; test the condition before this statement, or clean up outside the function",
                watcher.calling_place(),
            )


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
        self._cleaning = cleaning()
        return result

    def __exit__(self, *exception: Any) -> Any:
        _open.statements.remove(self)
        refuse_artefact(exception[1])
        with self._cleaning:
            if self._cleaning.is_skipped and _may_react(self._manager):
                note_condition()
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
        return any(inner is None or _may_suppress(inner, error) for inner in _entered(manager))
    code = _written(class_attribute(type(manager), "__exit__"))
    return code is not None and bytecode.may_be_true(code)


def _written(function: Any) -> CodeType | None:
    """The code of a function, as it was before conversion."""
    if type(function) is not FunctionType:
        return None
    code = function.__code__
    origin = source.origin_of(code)
    if origin is None:
        return code
    return next(
        (c for c in bytecode.nested_codes(origin.code) if c.co_qualname == code.co_qualname), code
    )


def _may_react(manager: Any) -> bool:
    """Whether a manager may do something else on the way out if there has been an error."""
    if type(manager) is contextlib._GeneratorContextManager:
        frame = vars(manager)["gen"].gi_frame
        is_users = frame and not source.is_library(frame.f_code.co_filename)
        return bool(is_users) and bytecode.may_branch_in_cleanup(frame.f_code, frame.f_lasti)
    if type(manager) is contextlib.ExitStack:
        return any(map(_may_react, _entered(manager)))
    code = _written(class_attribute(type(manager), "__exit__"))
    if code is None or source.is_library(code.co_filename):
        return False
    return bytecode.reads_arguments(code)


def _entered(stack: Any) -> list[Any]:
    """The managers in an ExitStack, with None for a plain callback."""
    return [getattr(call, "__self__", None) for _, call in vars(stack)["_exit_callbacks"]]


def _is_under_handler(frame: FrameType, error: BaseException) -> bool:
    """For code that conversion has not marked. Its clauses are known only by their words."""
    built_in = type(error).__module__ == "builtins"
    name = type(error).__name__ if built_in else None
    return frame.f_lineno in bytecode.lines_that_catch(frame.f_code, name)


def _stopper(error: BaseException) -> str | None:
    for statement in _open.statements:
        if statement.may_stop(error):
            return statement.word
    active = watcher.current()
    frame: FrameType | None = sys._getframe()
    while frame and active and frame is not active.caller:
        if not _is_marked(frame.f_code) and _is_under_handler(frame, error):
            return catching.word
        frame = frame.f_back
    return None


def _is_marked(code: CodeType) -> bool:
    """Whether the handlers of some code are among the open statements, or are the library's."""
    origin = source.origin_of(code)
    return source.is_library(code.co_filename) or bool(origin and not origin.obstacle)


def refuse_artefact(error: BaseException | None) -> None:
    """Refuse an error that comes of conversion, and that the eager code might not meet."""
    if error is None or not _native.is_tracing():
        return
    if isinstance(error, MemoryError):
        watcher.note_refusal(error)  # or every call would do what a handler does about it now
        return
    if type(error) is RecursionError:
        reason = (
            "calls nest too deeply here, as converted code takes several frames for each; write a "
            "loop, or raise the limit with sys.setrecursionlimit"
        )
    elif _blames_stand_in(error):
        reason = (
            "Python needs a real value here, and this one is known only when the program runs "
            f"({error}); compute with tensors, or keep the value from depending on them"
        )
    else:
        return
    raise source.refusal(reason, place_of(error)) from None


def _blames_stand_in(error: BaseException) -> bool:
    """Whether an error names a stand-in, or comes from a package's code that was given one."""
    if type(error) not in (TypeError, AttributeError, ValueError):
        return False
    texts = (text for text in error.args if type(text) is str)
    if type(error) is not ValueError and any(map(_NAMES_STAND_IN.search, texts)):
        return True
    link, held = error.__traceback__, list[type]()
    while link:
        code = link.tb_frame.f_code
        if source.origin_of(code) or not source.is_installed(code.co_filename):
            held.clear()
        elif not source.is_ambi(code.co_filename):
            held += map(type, link.tb_frame.f_locals.values())
        link = link.tb_next
    return any(
        re.fullmatch(_STAND_INS, k.__name__) and k.__module__.startswith("ambi") for k in held
    )


def leave_to_run(error: BaseException) -> None:
    """Check an error that only some runs will raise."""
    refuse_artefact(error)
    if stopper := _stopper(error):
        raise source.refusal(
            f"this {type(error).__name__} depends on a tensor, so it would come only when the "
            f"program runs, where the {stopper} around it cannot catch it; test the condition with "
            "`if` instead, or catch it around the static function",
            place_of(error),
        ) from None
    _open.errors_left += 1
    if active := watcher.current():
        active.effects += 1
