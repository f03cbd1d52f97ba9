"""Runs a function under a profile hook, to learn what it can read and to stop impure calls."""

import gc
import io
import sys
import weakref
from collections.abc import Callable, Mapping
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, GeneratorType
from typing import Any, NoReturn

from ambi import _native
from ambi.autograd import Function
from ambi.static._code import bytecode, purity, source
from ambi.static._code.blame import Blame
from ambi.static._code.late_errors import LateErrors
from ambi.static._code.source import Place
from ambi.static._code.source import unwatched as unwatched
from ambi.static._outside.holders import LOCAL
from ambi.static._outside.state import State

_SHARED_ARRAY = (
    "a NumPy array is changed while this tensor shares its memory; write to a tensor instead, or "
    "copy the array with ambi.array"
)

_APPLY = Function.apply.__code__.co_filename, Function.apply.__code__.co_qualname

_OWN_FILES: set[str] = set()  # of this package, as they are met; the hook skips their events

_thread = LOCAL()


def current() -> "Watcher | None":
    """The watcher of the capture that this thread is making."""
    return getattr(_thread, "watcher", None)


def note_refusal(error: Exception) -> None:
    """Called from C for each one made: code that catches it goes on as it never would eagerly."""
    if watcher := current():
        watcher.refusals.append(error)


class attempt:
    """Around what may be refused without failing the capture, as there is another way to go on.

    It stops a refusal, or an error of one of the other kinds, and keeps that in `error`.
    """

    def __init__(self, *other_kinds: type[Exception]) -> None:
        self._kinds: tuple[type[Exception], ...] = (_native.ConversionError, *other_kinds)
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


class Watcher(Blame):
    def __init__(self, state: State, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.state = state
        self.refusals: list[Exception] = []
        self.replaced: set[Any] = set()  # built-ins in partials that conversion has seen through
        self.named_iterators: dict[int, Any] = {}  # that code could use after a loop over them
        self.sure_jumps: list[list[Any]] = []  # lazy flags, of which every run sets one
        self.streams = sys.stdout, sys.stderr
        self.effects = 0  # how many prints and errors have been left to the run
        self._announced: dict[tuple[int, int], CodeType] = {}
        self._reflecting: set[int] = set()  # library code that reads attributes by computed names
        self._paused_in: FrameType | None = None
        self._late_errors = LateErrors()
        self.caller: FrameType | None = None
        self._changed_array: Place | None = None  # where its tensor was made
        self.arrays: dict[int, memoryview] = {}  # that have been copied into constants
        self._array_checks: list[weakref.ref[Any]] = []  # each with its check as the callback

    def run(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Call a function, converted, and give its result."""
        from ambi.static._converted.constructs import run_converted  # It builds on this module.

        before, hook = (sys.getprofile(), gc.isenabled(), current()), self._on_event
        self.caller = sys._getframe()
        if type(function) is BuiltinFunctionType and function is not print:
            self.state.hidden_calls.append((function, function.__name__))
        try:
            gc.disable()  # finalizers are no part of the function
            _thread.watcher = self
            sys.setprofile(hook)
            result = run_converted(function, args, kwargs)
        except BaseException as error:
            if not self.refusals or isinstance(error, KeyboardInterrupt):
                raise
        finally:
            try:
                intact = sys.getprofile() is hook
                sys.setprofile(None)
                self._stop(*before)
            except KeyboardInterrupt:  # which would leave the thread watched for good
                self._stop(*before)
                raise
        if self.refusals:
            raise self.located(self.refusals[0]) from None
        if not intact:
            raise source.refusal("the function replaces Python's profile hook", self.last_place)
        self._check_streams()
        if self._changed_array:
            raise source.refusal(_SHARED_ARRAY, self._changed_array)
        return result

    def _stop(self, profile: Any, collecting: bool, outer: "Watcher | None") -> None:
        _thread.watcher, self.caller = outer, None
        self._check_arrays()
        if collecting:
            gc.enable()
        if profile is None or callable(profile):
            sys.setprofile(profile)
        else:
            profile.enable()  # cProfile

    def note_attribute(self, name: str) -> None:
        """Take in a name that converted code has computed, and is about to look up."""
        if name not in self.state.attributes:
            self.state.announce(bytecode.reading(name), None)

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
        self._late_errors.check(program)

    def _check_streams(self) -> None:
        for whole, path, name in self.state.wholes:
            if whole.changed():
                owner = whole.guard[1]
                if whole.restore:
                    what = f"changing {path} cannot be repeated by a program; use a tensor"
                elif hasattr(owner, "__next__"):
                    what = f"using {path} {purity.ITERATOR}"
                else:
                    what = f"using {path} {purity.RANDOM}"
                raise source.refusal(what, self.place_of(owner, name))
        for iterator, name in self.state.iterators:
            words = (name, "GET_ITER") if isinstance(iterator, io.IOBase) else (name,)
            if not isinstance(iterator, GeneratorType) and (place := self.line_with(*words)):
                raise source.refusal(f"using {name} {purity.ITERATOR}", place)
        for function, name in self.state.hidden_calls:
            reason = purity.impurity(function, self.state.seen)
            if reason and function not in self.replaced:
                raise source.refusal(f"{name}() {reason}", self.place_of(function, name))

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> None:
        if self._paused_in:
            if frame is self._paused_in and event == "return":
                self._paused_in = None
                self.state.watch_modules()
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
        if self._late_errors.has_try and not source.is_library(code.co_filename):
            self._late_errors.note_call(frame, self.caller)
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
                raise source.refusal(
                    f"using {name} {purity.ITERATOR}", source.user_place(frame.f_back)
                )

    def _meet(self, code: CodeType, namespace: dict[str, Any]) -> None:
        """Converted code hides its names, so the original speaks for all its parts at once."""
        self._announced[id(code), id(namespace)] = code
        origin = source.origin_of(code)
        if origin is None:
            self._announce(code, namespace)
            return
        if (id(origin.code), id(namespace)) not in self._announced:
            self._announced[id(origin.code), id(namespace)] = origin.code
            for part in bytecode.nested_codes(origin.code):
                self._announce(part, namespace, is_converted=True)
        if id(origin.code) in self._reflecting:
            self._reflecting.add(id(code))

    def _announce(
        self, code: CodeType, namespace: dict[str, Any], is_converted: bool = False
    ) -> None:
        found, library = bytecode.mentions(code), source.is_library(code.co_filename)
        if found.looks_up and not is_converted:
            found = found._replace(reflects=True)
        if not library:
            self._user_code.append(code)
            self._late_errors.note_code(code)
            _native.add_user_file(code.co_filename)
        elif found.reflects:
            self._reflecting.add(id(code))
        self.state.announce(found, None if library else namespace)
        self.state.watch_modules()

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
        if function is next and self._reads_outside_iterator(frame):
            raise source.refusal(f"next() {purity.ITERATOR}", source.user_place(frame))
        purity.check_call(frame, function, self.state.seen)

    def _reads_outside_iterator(self, frame: FrameType) -> bool:
        words = bytecode.mentions(frame.f_code).lines.get(frame.f_lineno, set())
        return any(
            name in words or any(value is iterator for value in frame.f_locals.values())
            for iterator, name in self.state.iterators
            if not isinstance(iterator, GeneratorType)  # which is seen when it runs
        )


def calling_place() -> Place:
    return source.user_place(sys._getframe())
