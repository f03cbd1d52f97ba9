"""What converted code calls in place of each callable.

Every call in converted code asks `convert` first, so conversion spreads to whatever runs, and to
nothing else. A function is converted once for each code object. The original is never changed.
"""

import functools
import weakref
from collections.abc import Callable
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, MethodType
from typing import Any

from ambi import _native
from ambi.static._code import bytecode, source
from ambi.static._outside import watcher
from ambi.static._outside.holders import is_mutable_class

# Library functions are left as they are, but for these, which call the user's code.
_CALLING_BACK = {
    *("Module.__call__", "Module.apply", "Sequential.forward", "Optimizer.step", "Function.apply"),
    *("value_and_grad.<locals>.evaluate", "grad.<locals>.gradient"),
    *("_Recording.__call__.<locals>.in_mode", "ContextDecorator.__call__.<locals>.inner"),
    *("singledispatch.<locals>.wrapper", "singledispatchmethod.__get__.<locals>._method"),
}
# These are converted as the user's code is, since a schedule's count and its rates may be lazy.
_SCHEDULES = "/ambi/optim/lr_scheduler.py"
_SETTINGS = {f"ParameterGroup.{name}" for name in ("__getitem__", "__setitem__", "_set_variables")}
_CALLED_FROM_OUTSIDE = (
    "Python or a library called it; call it yourself, or decorate it with to_static"
)

# By the id of a code object, since equal ones may come from different files: the converted code,
# or why there is none.
_converted: dict[int, CodeType | str] = {}


def convert(callee: Any) -> Any:
    """A callable that acts as this one does, and whose control flow can become a program's."""
    kind = type(callee)
    if kind is FunctionType:
        return _function(callee)
    if kind is MethodType:
        function = convert(callee.__func__)
        return callee if function is callee.__func__ else MethodType(function, callee.__self__)
    if kind is functools.partial:
        return _partial(callee)
    if issubclass(kind, _native.StaticCallable):
        return convert(callee._function)
    if kind is BuiltinFunctionType or not is_mutable_class(kind):
        return _replacements()(callee) or (_constructor(callee) if kind is type else callee)
    call = special_method(callee, "__call__")
    return call or (_constructor(callee) if issubclass(kind, type) else callee)


@functools.cache
def _replacements() -> Callable[[Any], Any]:
    from ambi.static._converted.builtins import replacement  # with the rest, at the first capture

    return replacement


def special_method(owner: Any, name: str) -> Any:
    """The converted method that Python would find for an operator, if it is written in Python."""
    method = class_attribute(type(owner), name)
    if type(method) is FunctionType or issubclass(type(method), _native.StaticCallable):
        return MethodType(convert(method), owner)
    return None


def class_attribute(kind: type, name: str) -> Any:
    for base in kind.__mro__:
        if name in base.__dict__:
            return base.__dict__[name]
    return None


def _function(function: FunctionType) -> FunctionType:
    code = function.__code__
    made = _converted.get(id(code)) or _convert_code(code, function.__globals__)
    if not isinstance(made, CodeType):
        return function
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    closure = tuple(map(cells.__getitem__, made.co_freevars))
    twin = FunctionType(made, function.__globals__, None, function.__defaults__, closure)
    twin.__kwdefaults__, twin.__qualname__ = function.__kwdefaults__, function.__qualname__
    return twin


def is_converted_whole(code: CodeType) -> bool:
    """Whether its control flow is converted, and not only its calls or nothing."""
    file = code.co_filename
    return not source.is_library(file) or file.endswith(_SCHEDULES) or code.co_qualname in _SETTINGS


def _convert_code(code: CodeType, namespace: dict[str, Any]) -> CodeType | str:
    made: CodeType | str = "it needs no conversion"
    is_whole = is_converted_whole(code)
    if (is_whole or code.co_qualname in _CALLING_BACK) and not source.origin_of(code):
        with source.unwatched():
            from ambi.static._rewriting.compilation import converted_code

            made = converted_code(code, namespace, only_calls=not is_whole)
    _converted[id(code)] = made
    with source.unwatched():
        weakref.finalize(code, _converted.pop, id(code), None).atexit = False
    return made


def _partial(callee: functools.partial[Any]) -> Any:
    function = convert(callee.func)
    if function is callee.func:
        return callee
    if type(callee.func) is BuiltinFunctionType and (active := watcher.current()):
        active.replaced.add(callee.func)
    return functools.partial(function, *callee.args, **callee.keywords)


def _constructor(kind: Any) -> Any:
    """A class, or what does as a call of it would, with its `__init__` converted."""
    initializer = class_attribute(kind, "__init__")
    if type(initializer) is not FunctionType or source.is_library(initializer.__code__.co_filename):
        return kind
    if class_attribute(type(kind), "__call__") is not type.__dict__["__call__"]:
        return kind

    def construct(*args: Any, **kwargs: Any) -> Any:
        instance = kind.__new__(kind, *args, **kwargs)
        if kind in type(instance).__mro__:
            initialize = special_method(instance, "__init__") or instance.__init__
            if (result := initialize(*args, **kwargs)) is not None:
                raise TypeError(f"__init__() should return None, not '{type(result).__name__}'")
        return instance

    return construct


def why_unconverted(frames: list[FrameType], line: int) -> str | None:
    """If the last frame's line has control flow that was left to Python: a clause that says why."""
    code = frames[-1].f_code
    if not bytecode.branches_at(code, line):
        return None
    if origin := source.origin_of(code):
        culprit, reason = code, origin.obstacle
    else:
        failed = (f.f_code for f in frames if not source.origin_of(f.f_code))
        culprit = next((c for c in failed if isinstance(_converted.get(id(c)), str)), code)
        made = _converted.get(id(culprit))
        reason = made if isinstance(made, str) else _CALLED_FROM_OUTSIDE
    return f"{culprit.co_name} is not converted, as {reason}" if reason else None


def converted_source(callee: Any) -> str:
    """The source of a function, a method or a module's `forward`, as it is converted."""
    from ambi.static._rewriting.compilation import converted_text

    function = _written_function(callee)
    if function is None:
        return f"# {callee!r} is not written in Python\n"
    return converted_text(function.__code__, function.__globals__)


def _written_function(callee: Any) -> FunctionType | None:
    if type(callee) is FunctionType:
        is_wrapper = source.is_library(callee.__code__.co_filename) and "__wrapped__" in vars(
            callee
        )
        return _written_function(vars(callee)["__wrapped__"]) if is_wrapper else callee
    for name in "__func__", "func", "__wrapped__", "forward":
        if callable(inner := getattr(callee, name, None)):
            return _written_function(inner)
    call = class_attribute(type(callee), "__call__")
    return call if type(call) is FunctionType else None
