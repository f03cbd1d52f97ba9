"""Printing, raising and formatting, with values that are known only when the program runs.

What an effect shows is split into operands, which are lazy tensors, and a maker: a function that
builds the Python values again from what a run has computed for the operands.
"""

import contextlib
import enum
import linecache
import operator
import re
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from ambi import _native
from ambi._native import Tensor
from ambi._printing import printable
from ambi.static._code.source import Place, is_library, origin_of
from ambi.static._outside import watcher
from ambi.static._values import lists as _lists
from ambi.static._values import trees
from ambi.static._values.arrays import LazyScalar, LazyValue
from ambi.static._values.choices import Choice
from ambi.static._values.numbers import is_symbolic

Maker = Callable[[Sequence[Any]], Any]

_LAZY_REPR = "(lazy, shape="
_BLANK = re.compile("\ue000([0-9]+)\ue001")


class Text:
    """A string that only a run can tell. It may be printed, raised, returned and extended."""

    def __init__(self, maker: Maker, operands: list[Tensor]) -> None:
        self._maker, self._operands = maker, operands

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return str

    def __add__(self, other: Any) -> Any:
        return defer(operator.add, self, other)

    def __radd__(self, other: Any) -> Any:
        return defer(operator.add, other, self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(str, name):
            raise AttributeError(f"'str' object has no attribute {name!r}")
        if not _STRING_MAKERS.fullmatch(name):
            self._refuse()
        return lambda *args, **kwargs: defer(getattr(str, name), self, *args, **kwargs)

    def _refuse(self, *_: Any) -> NoReturn:
        raise _native.ConversionError(
            "this string shows a value that is known only when the program runs, so it can be "
            "printed, raised or returned, but not looked at; test the value itself"
        )

    __bool__ = __len__ = __iter__ = __contains__ = __getitem__ = __hash__ = _refuse
    __eq__ = __ne__ = __lt__ = __gt__ = __le__ = __ge__ = _refuse
    __str__ = __repr__ = __format__ = __int__ = __float__ = _refuse


_STRING_MAKERS = re.compile("capitalize|center|format|join|[lr]just|lower|replace|[lr]?strip|upper")


def _is_lazy(value: object) -> bool:
    kind = type(value)
    return is_symbolic(value) or kind in (Text, _lists.TensorArray) or issubclass(kind, _LAZY)


_LAZY = (Tensor, LazyValue, Choice)


def holds_lazy(value: Any, seen: set[int] | None = None) -> bool:
    """Whether a value, or an item of it, cannot be shown before the program runs."""
    if _is_lazy(value):
        return _native.is_tracing()
    seen = set() if seen is None else seen
    if id(value) in seen:
        return False
    seen.add(id(value))
    if isinstance(value, BaseException):
        return holds_lazy(value.args, seen)
    contents = trees.contents_of(value)
    return contents is not None and any(holds_lazy(item, seen) for item in contents[1])


class _Operands:
    """Collects operands, as they are now."""

    def __init__(self) -> None:
        self.tensors: list[Any] = []

    def maker_for(self, value: Any) -> Maker:
        if _is_lazy(value):
            return self._lazy(value)
        if isinstance(value, BaseException):
            return self._exception(value)
        contents, kind = trees.contents_of(value), type(value)
        if contents is None:
            kept = value.copy() if kind in (set, bytearray, np.ndarray) else value
            return lambda _: kept
        keys, makers = contents[0], [self.maker_for(item) for item in contents[1]]
        if issubclass(kind, tuple):
            return lambda values: tuple.__new__(kind, [make(values) for make in makers])
        return lambda values: trees.fill(trees.empty(kind), keys, tuple(m(values) for m in makers))

    def _lazy(self, value: Any) -> Maker:
        kind, start = type(value), len(self.tensors)
        if kind is Text:
            self.tensors += value._operands
            make, end = value._maker, len(self.tensors)
            return lambda values: make(values[start:end])
        if kind is _lists.TensorArray:
            function, parts = _lists.recipe(value)
            make = self.maker_for(tuple(parts))
            return lambda values: function(*make(values))
        if issubclass(kind, Choice):
            which, options = self.maker_for(value._which), [*map(self.maker_for, value._options)]
            return lambda values: options[which(values)](values)
        if is_symbolic(value):
            self.tensors.append(value)
            return lambda values: values[start].item()
        if issubclass(kind, LazyValue):
            self.tensors.append(value._lazy_tensor.detach().copy())
            index = () if issubclass(kind, LazyScalar) else ...
            return lambda values: values[start].numpy()[index]
        self.tensors.append(value.detach().copy())
        requires_grad = _native.has_history(value)
        return lambda values: _dressed(values[start], kind, requires_grad)

    def _exception(self, error: BaseException) -> Maker:
        kind, hides_context = type(error), error.__suppress_context__
        attributes = {k: v for k, v in vars(error).items() if k != "_place"}
        # The user's constructor has run, and may take other arguments than it passes on.
        builtin: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins")
        context = error.__context__ if _was_handled_inside(error.__context__) else None
        make = self.maker_for((builtin.__reduce__(error)[1], attributes, error.__cause__, context))

        def make_exception(values: Sequence[Any]) -> BaseException:
            args, attributes, cause, context = make(values)
            made: BaseException = builtin.__new__(kind, *args)
            builtin.__init__(made, *args)
            made.__context__ = context
            vars(made).update(attributes)
            made.__cause__, made.__suppress_context__ = cause, hides_context
            return made

        return make_exception


def _was_handled_inside(error: BaseException | None) -> bool:
    """Whether the function itself was handling an exception, and not whoever called it."""
    link = error.__traceback__ if error is not None else None
    return link is not None and origin_of(link.tb_frame.f_code) is not None


def _dressed(tensor: Any, kind: Any, requires_grad: bool) -> Any:
    """The tensor as its repr would have shown it."""
    if isinstance(tensor, Tensor):
        tensor = tensor if kind is Tensor else kind(tensor, requires_grad=False)
        tensor.requires_grad = requires_grad
    return tensor


def _checked(text: Any) -> Any:
    if type(text) is str and _LAZY_REPR in text:
        raise _native.ConversionError(
            "this object shows a tensor whose value is known only when the program runs; print or "
            "format the tensor itself"
        )
    return text


def _may_change(value: object) -> bool:
    fixed = (type, enum.Enum, BaseException, types.FunctionType, types.ModuleType)
    return not _is_lazy(value) and hasattr(value, "__dict__") and not isinstance(value, fixed)


def defer(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """The string `function(*args, **kwargs)`, or a Text for it if that cannot be made yet."""
    if not _native.is_tracing():
        return function(*args, **kwargs)
    if not holds_lazy((args, kwargs)):
        return _checked(function(*args, **kwargs))
    for leaf in trees.leaves((args, kwargs)):
        if _may_change(leaf):
            raise _native.ConversionError(
                f"this {type(leaf).__name__} would be formatted only when the program runs, and "
                "may have changed by then; use an f-string, or pass str() of it"
            )
    operands = _Operands()
    make = operands.maker_for((args, kwargs))

    def make_text(values: Sequence[Any]) -> Any:
        args, kwargs = make(values)
        return function(*args, **kwargs)

    return Text(make_text, operands.tensors)


def recipe(text: Text) -> tuple[Callable[..., Any], list[Any]]:
    """A function, and the lazy tensors from whose values it makes the string."""
    make = text._maker

    def make_text(*values: Any) -> Any:
        return make([v if isinstance(v, Tensor) else np.array(v) for v in values])

    return make_text, text._operands


class _Blank:
    """Takes the place of an operand, to find the text around it."""

    def __init__(self, index: int) -> None:
        self._mark = f"\ue000{index}\ue001"

    def __format__(self, specification: str = "") -> str:
        return self._mark

    __repr__ = __format__

    def item(self, *_: Any) -> "_Blank":
        return self

    numpy = __getitem__ = item


def _form(make_text: Maker, count: int) -> str:
    """The text as the C library fills it in, for a run without Python."""
    blanks = [_Blank(index) for index in range(count)]
    text = " ".join(map(repr, blanks))
    with (
        watcher.unwatched(),
        contextlib.suppress(Exception),
    ):  # such as `%d`, which takes only a number
        text = make_text(blanks)
    text = text.encode(errors="replace").decode().replace("\0", "")
    return _BLANK.sub(r"{\1}", text.replace("{", "{{"))


def print_later(
    *args: Any, sep: Any = None, end: Any = None, file: Any = None, flush: Any = False
) -> None:
    """`print`, which a program does at each run."""
    if not _native.is_tracing():
        print(*args, sep=sep, end=end, file=file, flush=flush)
        return
    streams = active.streams if (active := watcher.current()) else (sys.stdout, sys.stderr)
    if all(stream is not (sys.stdout if file is None else file) for stream in streams):
        raise _native.ConversionError(
            "a program can print only to sys.stdout and sys.stderr, as they are when it is called; "
            "return the values, or redirect outside"
        )
    stream, flushes = "stderr" if (file or sys.stdout) is not streams[0] else "stdout", bool(flush)
    words = [defer(str, printable(value)) for value in args]
    operands = _Operands()
    make = operands.maker_for(
        defer(_line, words, " " if sep is None else sep, "\n" if end is None else end)
    )

    def run(values: Sequence[Any]) -> None:
        print(make(values), end="", file=getattr(sys, stream), flush=flushes)

    _native.effect(None, _form(make, len(operands.tensors)), run, operands.tensors)


def _line(words: list[str], separator: str, end: str) -> str:
    return separator.join(words) + end


def raise_later(error: BaseException) -> None:
    """Make the program raise an exception like this one."""
    operands = _Operands()
    make, place = operands.maker_for(error), _place_of(error)
    name = type(error).__name__

    def run(values: Sequence[Any]) -> None:
        made = make(values)
        made.add_note(_raised_at(place))
        raise made

    text = _form(lambda values: f"{name}: {make(values)}", len(operands.tensors))
    _native.effect(type(error), text, run, operands.tensors)


def _place_of(error: BaseException) -> Place:
    place, link = watcher.calling_place(), error.__traceback__
    while link:
        if not is_library(link.tb_frame.f_code.co_filename):
            place = link.tb_frame.f_code.co_filename, link.tb_lineno
        link = link.tb_next
    return place


def _raised_at(place: Place) -> str:
    file, line = place
    return f'  File "{file}", line {line}\n    {linecache.getline(file, line).strip()}'.rstrip()
