"""What converted code calls in place of built-in functions, classes and methods."""

import functools
import itertools
from collections.abc import Callable
from types import BuiltinMethodType
from typing import Any

from ambi.static import _effects as effects
from ambi.static import _folds as folds
from ambi.static import _lists as lists
from ambi.static import _numbers as numbers
from ambi.static import _watcher as watcher
from ambi.static._constructs import negate, test
from ambi.static._conversion import convert
from ambi.static._operators import is_lazy
from ambi.static._sequences import Range
from ambi.static._variables import Block


def _range(*bounds: Any) -> Any:
    return Range.of(*bounds) if len(bounds) <= 3 and any(map(is_lazy, bounds)) else range(*bounds)


def _print(*args: Any, **kwargs: Any) -> None:
    if active := watcher.current():
        active.effects += 1
    effects.print_later(*args, **kwargs)


def _join(method: Callable[..., str], items: Any) -> Any:
    if lists.is_array(items) or not hasattr(type(items), "__iter__"):
        return effects.defer(method, items)
    return effects.defer(method, [*items])


def _calling_first(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function such as `map`, whose first argument it calls."""
    return lambda *args, **kwargs: function(*map(convert, args[:1]), *args[1:], **kwargs)


def _on_lists(function: Any) -> Callable[..., Any]:
    otherwise = folds.REPLACEMENTS.get(function, function)

    def call(*args: Any, **kwargs: Any) -> Any:
        is_array = args and lists.is_array(args[0])
        return (lists.REPLACEMENTS[function] if is_array else otherwise)(*args, **kwargs)

    return call


_HIGHER_ORDER = (map, filter, functools.reduce, itertools.starmap)

_REPLACEMENTS: dict[Any, Any] = (
    numbers.REPLACEMENTS
    | folds.REPLACEMENTS
    | {function: _on_lists(function) for function in lists.REPLACEMENTS}
    | {function: _calling_first(function) for function in _HIGHER_ORDER}
    | {f: functools.partial(effects.defer, f) for f in (str, repr, ascii, format)}
    | {range: _range, print: _print}
)
_BY_ID = {id(function): found for function, found in _REPLACEMENTS.items()}


def replacement(callee: Any) -> Any:
    """What to call in place of something that is not written in Python, or None."""
    if type(callee) is BuiltinMethodType:
        owner = type(callee.__self__)
        if issubclass(owner, list):
            return lists.method(callee)
        if owner is str and callee.__name__ in ("format", "format_map"):
            return functools.partial(effects.defer, callee)
        if owner is str and callee.__name__ == "join":
            return functools.partial(_join, callee)
    return _BY_ID.get(id(callee))


# Generator expressions that are used up at once


def fold(function: Any, loops: Block, source: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A call of `sum`, `any` or `all`. `loops` passes each item, with the total, to a function."""
    if function is sum:
        return loops(source, sum((), *args, **kwargs), lambda total, item: total + item)
    if function is any or function is all:
        return loops(source, function((), *args, **kwargs), lambda _, item: test(item))
    items: list[Any] = []  # The name is another function's.
    loops(source, None, lambda _, item: items.append(item))
    return convert(function)(iter(items), *args, **kwargs)


def decides(word: str, total: Any) -> Any:
    """Whether `any` or `all` needs no more items."""
    return total is not None and (total if word == "any" else negate(total))
