"""Runs a function under a profile hook, to learn what it can read and to stop impure calls."""

import gc
import io
import sys
import warnings
import weakref
from collections.abc import Callable, Mapping
from types import (
    BuiltinFunctionType,
    CodeType,
    FrameType,
    FunctionType,
    GeneratorType,
    TracebackType,
)
from typing import Any, NoReturn

from ambi import _native
from ambi.autograd import Function
from ambi.static import _source as source
from ambi.static._holders import LOCAL
from ambi.static._source import Place
from ambi.static._source import unwatched as unwatched
from ambi.static._state import State

_CLOCK = "reads the clock or waits; do that outside the static function"
_RANDOM = "draws random numbers that a program cannot; use ambi.random, or pass them in"
_INPUT_OUTPUT = "does input or output; do that outside the static function"
_ITERATOR = "advances an iterator from outside; pass its items as arguments"
_SHARED_ARRAY = (
    "a NumPy array is changed while this tensor shares its memory; write to a tensor instead, or "
    "copy the array with ambi.array"
)

# By the module of a built-in function, or of the class of a built-in method.
_IMPURE_MODULES = {"time": _CLOCK, "_random": _RANDOM} | dict.fromkeys(
    ("io", "_io", "posix", "_socket", "select", "_posixsubprocess", "sqlite3", "_queue"),
    _INPUT_OUTPUT,
)
_IMPURE_NAMES = (
    dict.fromkeys(("print", "input", "breakpoint", "fromfile", "ndarray.tofile"), _INPUT_OUTPUT)
    | dict.fromkeys(("datetime.now", "datetime.utcnow", "datetime.today", "date.today"), _CLOCK)
    | {"urandom": _RANDOM, "getrandom": _RANDOM}
    | dict.fromkeys(("start_new_thread", "start_joinable_thread"), "starts a thread")
)
_PURE_NAMES = {"fspath", "cpu_count", "_path_normpath", "_path_splitroot_ex", "text_encoding"}
_WRITING = {"STORE_SUBSCR", "DELETE_SUBSCR", "STORE_SLICE", "STORE_ATTR", "DELETE_ATTR"}
_WRITING |= {"STORE_GLOBAL", "STORE_DEREF", "FOR_ITER", "next"}

# A package's own warnings, of a deprecation say, are given once, at the capture.
_WARNINGS = (warnings.warn, warnings.warn_explicit)

# The primitives that check values as they run, and what they raise.
_LATE_ERRORS = {
    "gather": ("IndexError",),
    "scatter": ("IndexError",),
    "cross_entropy": ("IndexError",),
    "randint": ("ValueError",),
    "check_probabilities": ("ValueError",),
    "check_number": ("ZeroDivisionError", "ValueError", "OverflowError"),
    "require": ("IndexError", "ValueError"),
}
_LATE_KINDS = {error for errors in _LATE_ERRORS.values() for error in errors}

_APPLY = Function.apply.__code__.co_filename, Function.apply.__code__.co_qualname

_OWN_FILES: set[str] = set()  # of this package, as they are met; the hook skips their events

_thread = LOCAL()


def current() -> "Watcher | None":
    """The watcher of the capture that this thread is making."""
    return getattr(_thread, "watcher", None)


def _note_refusal(error: Exception, *message: object) -> None:
    Exception.__init__(error, *message)
    if watcher := current():
        watcher.refusals.append(error)


# A function that catches a refusal goes on as it never would eagerly, so each one is noted.
_native.ConversionError.__init__ = _note_refusal  # type: ignore[method-assign, assignment]


class attempt:
    """Around what may be refused without failing the capture, as there is another way to go on.

    It stops a refusal, or an error of one of the other kinds, and keeps that in `error`.
    """

    def __init__(self, *other_kinds: type[Exception]) -> None:
        self._kinds = _native.ConversionError, *other_kinds
        self.error: Exception | None = None

    def __enter__(self) -> "attempt":
        active = current()
        self._refusals = active.refusals if active else []
        self._count = len(self._refusals)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if isinstance(error, self._kinds):
            self.error, self._dropped = error, self._refusals[self._count :]
            del self._refusals[self._count :]
        return self.error is not None

    def insist(self) -> NoReturn:
        """There was no other way after all."""
        assert self.error
        self._refusals += self._dropped
        raise self.error


def note_array(constant: int, array: memoryview) -> None:
    """Called from C: an array has been copied into the constant of this number."""
    if watcher := current():
        watcher.arrays[constant] = array
        watcher.state.note_operand(array)


def note_tensor(constant: int, tensor: Any) -> None:
    """Called from C: Python is given a tensor that is such a constant, or a view of one."""
    watcher = current()
    if watcher and constant in watcher.arrays:
        watcher.watch_array(watcher.arrays[constant], tensor)


class Watcher:
    def __init__(self, state: State, function: Callable[..., Any]) -> None:
        self.state = state
        self.refusals: list[Exception] = []
        self.replaced: set[Any] = set()  # built-ins in partials that conversion has seen through
        self.named_iterators: dict[int, Any] = {}  # that code could use after a loop over them
        self.sure_jumps: list[list[Any]] = []  # lazy flags, of which every run sets one
        self.streams = sys.stdout, sys.stderr
        self.effects = 0  # how many prints and errors have been left to the run
        caller = _user_place(sys._getframe())
        _native.add_user_file(caller[0])
        code = getattr(function, "__code__", None)
        own = code and not source.is_library(code.co_filename)
        self.last_place = (code.co_filename, code.co_firstlineno) if own and code else caller
        self._announced: dict[tuple[int, int], CodeType] = {}
        self._user_code: list[CodeType] = []
        self._reflecting: set[int] = set()  # library code that reads attributes by computed names
        self._method_calls: dict[int, Place] = {}  # the last on each outside object
        self._paused_in: FrameType | None = None
        self._called_in_try: set[tuple[Place, str]] = set()  # with the error
        self._has_try = False
        self.caller: FrameType | None = None
        self._changed_array: Place | None = None  # where its tensor was made
        self.arrays: dict[int, memoryview] = {}  # that have been copied into constants
        self._array_checks: list[weakref.ref[Any]] = []  # each with its check as the callback

    def run(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Call a function, converted, and give its result."""
        from ambi.static._constructs import run_converted  # It builds on this module.

        previous, collecting, hook = sys.getprofile(), gc.isenabled(), self._on_event
        gc.disable()  # finalizers are no part of the function
        outer, _thread.watcher = current(), self
        self.caller = sys._getframe()
        if type(function) is BuiltinFunctionType and function is not print:
            self.state.hidden_calls.append((function, function.__name__))
        sys.setprofile(hook)
        try:
            result = run_converted(function, args, kwargs)
        except BaseException as error:
            if not self.refusals or isinstance(error, KeyboardInterrupt):
                raise
        finally:
            intact = sys.getprofile() is hook
            sys.setprofile(None)
            _thread.watcher, self.caller = outer, None
            self._check_arrays()
            if collecting:
                gc.enable()
            if previous is None or callable(previous):
                sys.setprofile(previous)
            else:
                previous.enable()  # cProfile
        if self.refusals:
            raise self.located(self.refusals[0]) from None
        if not intact:
            raise source.refusal("the function replaces Python's profile hook", self.last_place)
        self._check_streams()
        if self._changed_array:
            raise source.refusal(_SHARED_ARRAY, self._changed_array)
        return result

    def watch_array(self, array: memoryview, tensor: Any) -> None:
        """Eagerly the two share memory, so the array must stay as it is while the tensor lives."""
        before, place = array.tobytes(), calling_place()

        def check(_: object) -> None:
            if array.tobytes() != before:
                self._changed_array = self._changed_array or place

        self._array_checks.append(weakref.ref(tensor, check))

    def _check_arrays(self) -> None:
        while self._array_checks:
            tensor = self._array_checks.pop()
            if tensor() is not None:
                tensor.__callback__(tensor)

    def check_handlers(self, program: _native.Program) -> None:
        """Refuse an `except` for an error that would come only when the program runs."""
        for op, (file, line) in program.all_ops() if self._has_try else ():
            for error in _LATE_ERRORS.get(op, ()):
                if self._may_catch(error, file, line):
                    raise source.refusal(
                        f"the {error} of this line would come only when the program runs, where no "
                        "`except` of the function can catch it; put the `try` around the call",
                        (file, line),
                    )

    def _may_catch(self, error: str, file: str, line: int) -> bool:
        codes = (code for code in self._user_code if code.co_filename == file)
        in_try = any(line in source.lines_that_catch(code, error) for code in codes)
        return in_try or ((file, line), error) in self._called_in_try

    def _note_handlers(self, called: FrameType) -> None:
        file, lines = called.f_code.co_filename, source.mentions(called.f_code).lines
        frame = called.f_back
        while frame and frame is not self.caller:
            if not source.is_library(frame.f_code.co_filename):
                for error in _LATE_KINDS:
                    if frame.f_lineno in source.lines_that_catch(frame.f_code, error):
                        self._called_in_try.update(((file, line), error) for line in lines)
            frame = frame.f_back

    def located(self, error: Exception) -> Exception:
        """A refusal from the library, with the line of the user's code that met it."""
        if "_place" in vars(error):
            return error.with_traceback(None)
        from ambi.static._conversion import why_unconverted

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
            for line, words in source.mentions(code).lines.items():
                score = sum(name in words for name in names if isinstance(name, str))
                if score and (rank := score + 0.5 * bool(words & _WRITING)) > best:
                    best, place = rank, (code.co_filename, line)
        return place

    def line_with(self, *words: str) -> Place | None:
        """A line, in the user's code that ran, that has all these words."""
        for code in self._user_code:
            for line, present in source.mentions(code).lines.items():
                if present.issuperset(words):
                    return code.co_filename, line
        return None

    def _check_streams(self) -> None:
        for whole, path, name in self.state.wholes:
            if whole.changed():
                owner = whole.guard[1]
                if whole.restore:
                    what = f"changing {path} cannot be repeated by a program; use a tensor"
                elif hasattr(owner, "__next__"):
                    what = f"using {path} {_ITERATOR}"
                else:
                    what = f"using {path} {_RANDOM}"
                raise source.refusal(what, self.place_of(owner, name))
        for iterator, name in self.state.iterators:
            words = (name, "GET_ITER") if isinstance(iterator, io.IOBase) else (name,)
            if not isinstance(iterator, GeneratorType) and (place := self.line_with(*words)):
                raise source.refusal(f"using {name} {_ITERATOR}", place)
        for function, name in self.state.hidden_calls:
            if function not in self.replaced and (reason := self._impurity(function)):
                raise source.refusal(f"{name}() {reason}", self.place_of(function, name))

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> None:
        if self._paused_in:
            if frame is self._paused_in and event == "return":
                self._paused_in = None
                self.state.watch_numpy_random()
        elif (file := frame.f_code.co_filename) in _OWN_FILES:
            return
        elif event == "call":
            self._on_call(frame)
        elif event == "c_call":
            self._on_builtin(frame, argument)
        elif event == "return" and not source.is_library(file):
            self.last_place = file, frame.f_lineno

    def _on_call(self, frame: FrameType) -> None:
        code = frame.f_code
        if source.is_unwatched(code.co_filename):
            self._paused_in = frame
        elif source.is_own(code.co_filename):
            _OWN_FILES.add(code.co_filename)
        elif (id(code), id(frame.f_globals)) not in self._announced:
            self._meet(code, frame.f_globals)
        if id(code) in self._reflecting:
            self._open_locals(frame)
        if self._has_try and not source.is_library(code.co_filename):
            self._note_handlers(frame)
        if (code.co_filename, code.co_qualname) == _APPLY:  # its rule may run after the capture
            rule = frame.f_locals["cls"].backward
            if isinstance(rule, FunctionType):
                self._announce(rule.__code__, rule.__globals__)
        if code.co_name in ("__getitem__", "__setitem__", "__delitem__") and code.co_argcount > 1:
            mapping, key = (frame.f_locals[name] for name in code.co_varnames[:2])
            if hasattr(type(mapping), "_unguarded_") and isinstance(mapping, Mapping):
                if code.co_name == "__getitem__":
                    self.state.watch_item(mapping, key)
                else:
                    self.state.watch_all_items(mapping)
        for iterator, name in self.state.iterators:
            if getattr(iterator, "gi_frame", None) is frame:
                raise source.refusal(f"using {name} {_ITERATOR}", _user_place(frame.f_back))

    def _meet(self, code: CodeType, namespace: dict[str, Any]) -> None:
        """Converted code hides its names, so the original speaks for all its parts at once."""
        self._announced[id(code), id(namespace)] = code
        origin = source.origin_of(code)
        if origin is None:
            self._announce(code, namespace)
            return
        if (id(origin.code), id(namespace)) not in self._announced:
            self._announced[id(origin.code), id(namespace)] = origin.code
            for part in source.nested_codes(origin.code):
                self._announce(part, namespace)
        if id(origin.code) in self._reflecting:
            self._reflecting.add(id(code))

    def _announce(self, code: CodeType, namespace: dict[str, Any]) -> None:
        found, library = source.mentions(code), source.is_library(code.co_filename)
        if not library:
            self._user_code.append(code)
            self._has_try |= any(source.lines_that_catch(code, e) for e in _LATE_KINDS)
            _native.add_user_file(code.co_filename)
        elif found.reflects:
            self._reflecting.add(id(code))
        self.state.announce(found, None if library else namespace)
        self.state.watch_numpy_random()

    def _open_locals(self, frame: FrameType) -> None:
        for value in list(frame.f_locals.values()):
            if id(value) in self.state.seen:
                self.state.open(value)

    def _on_builtin(self, frame: FrameType, function: Any) -> None:
        owner = getattr(function, "__self__", None)
        if id(frame.f_code) in self._reflecting:
            self._open_locals(frame)
        if id(owner) in self.state.seen and not source.is_library(frame.f_code.co_filename):
            self._method_calls[id(owner)] = frame.f_code.co_filename, frame.f_lineno
        if function in _WARNINGS and not source.is_installed(frame.f_code.co_filename):
            raise source.refusal(f"a warning {_INPUT_OUTPUT}", _user_place(frame))
        advances = function is next and self._reads_outside_iterator(frame)
        if reason := _ITERATOR if advances else self._impurity(function):
            raise source.refusal(f"{function.__qualname__}() {reason}", _user_place(frame))

    def _impurity(self, function: Any) -> str | None:
        """Why a built-in function or method cannot be evaluated at capture, if so."""
        owner, name = getattr(function, "__self__", None), function.__qualname__
        in_memory = isinstance(owner, (io.StringIO, io.BytesIO)) and owner is not sys.stdout
        if name in _PURE_NAMES or (in_memory and id(owner) not in self.state.seen):
            return None
        module = getattr(function, "__module__", None)
        if module is None:
            kind = owner if isinstance(owner, type) else type(owner)
            module = next(
                (b for b in kind.__mro__ if function.__name__ in vars(b)), kind
            ).__module__
        return _IMPURE_NAMES.get(name) or _IMPURE_MODULES.get(module)

    def _reads_outside_iterator(self, frame: FrameType) -> bool:
        words = source.mentions(frame.f_code).lines.get(frame.f_lineno, set())
        return any(
            name in words or any(value is iterator for value in frame.f_locals.values())
            for iterator, name in self.state.iterators
            if not isinstance(iterator, GeneratorType)  # which is seen when it runs
        )


def _place_in(link: TracebackType) -> Place | None:
    file = link.tb_frame.f_code.co_filename
    return None if source.is_library(file) else (file, link.tb_lineno)


def _user_place(frame: FrameType | None) -> Place:
    while frame and source.is_library(frame.f_code.co_filename):
        frame = frame.f_back
    return (frame.f_code.co_filename, frame.f_lineno) if frame else ("<unknown>", 0)


def calling_place() -> Place:
    return _user_place(sys._getframe())
