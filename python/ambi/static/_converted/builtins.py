"""What converted code calls in place of built-in functions, classes and methods."""

import functools
import itertools
import operator
from collections.abc import Callable
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Any, cast

from ambi import _native
from ambi.static._blocks import effects, handlers, loops, merging
from ambi.static._blocks.variables import Block
from ambi.static._code import source
from ambi.static._converted import folds, plain_lists, sequences
from ambi.static._converted.constructs import choose, negate, test
from ambi.static._converted.operators import attribute, is_lazy
from ambi.static._converted.sequences import Once, Range, Sequence
from ambi.static._outside import watcher
from ambi.static._outside.holders import is_mutable_class
from ambi.static._rewriting.conversion import convert
from ambi.static._values import choices, lists, numbers


def _range(*bounds: Any) -> Any:
    bounds = tuple(numbers.to_size(b) if choices.is_choice(b) else b for b in bounds)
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


def _iterator(function: Any, *args: Any, **kwargs: Any) -> Any:
    if any(map(sequences.has_symbolic_length, args)):
        return sequences.iterator(function, *args, **kwargs)
    return function(*args, **kwargs)


def _whole(items: Any) -> Any:
    """For code that takes all of an iterator: its sequence, if the length of that is symbolic."""
    takes = type(items) is Once and sequences.has_symbolic_length(items)
    return sequences.sequence_of(items) if takes else items


def _getattr(*args: Any) -> Any:
    return attribute(*args) if len(args) == 2 and type(args[1]) is str else _with_default(*args)


def _looking_up(function: Callable[..., Any]) -> Callable[..., Any]:
    """For `getattr` and `hasattr`, whose attribute the capture must guard."""

    def look_up(*args: Any, **kwargs: Any) -> Any:
        if len(args) > 1 and issubclass(type(args[1]), str) and (active := watcher.current()):
            active.note_attribute(str.__str__(args[1]))
        return function(*args, **kwargs)

    return look_up


def _consuming(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **kwargs: function(*map(_whole, args[:1]), *args[1:], **kwargs)


def _sum(items: Any, /, start: Any = 0) -> Any:
    if lists.is_array(items):
        return lists.total(items, start)
    if not isinstance(items, Sequence):
        return folds.REPLACEMENTS[sum](items, start)

    def turn(number: Any, totals: list[Any]) -> tuple[bool, list[Any]]:
        return True, [totals[0] + items.item(number)]

    return loops.loop(items._length(), True, turn, [start], ["the sum"], items.sources())[0]


def _asking_kind(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function such as `isinstance`, whose first argument may be None in some runs."""
    usual = merging.REPLACEMENTS.get(function, function)

    def ask(*args: Any, **kwargs: Any) -> Any:
        if not args or not _native.may_be_none(args[0]):
            return usual(*args, **kwargs)
        absent = _native.absence(args[0])
        return choose(absent, lambda: function(None, *args[1:]), lambda: usual(*args), ())

    return ask


_with_default = _asking_kind(getattr)

_CONSUMERS = folds.REPLACEMENTS | {list: plain_lists.collect, sum: _sum}
_HIGHER_ORDER = (map, filter, functools.reduce, itertools.starmap)

_REPLACEMENTS: dict[Any, Any] = (
    numbers.REPLACEMENTS
    | {function: _asking_kind(function) for function in (isinstance, type)}
    | {getattr: _looking_up(_getattr), hasattr: _looking_up(_asking_kind(hasattr))}
    | {function: _consuming(found) for function, found in _CONSUMERS.items()}
    | {function: _calling_first(function) for function in _HIGHER_ORDER}
    | {f: functools.partial(_iterator, f) for f in (enumerate, zip, reversed)}
    | {f: functools.partial(effects.defer, f) for f in (str, repr, ascii, format)}
    | {range: _range, print: _print}
)
_BY_ID = {id(function): found for function, found in _REPLACEMENTS.items()}


def replacement(callee: Any) -> Any:
    """What to call in place of something that is not written in Python, or None."""
    if type(callee) is BuiltinMethodType:
        owner = type(callee.__self__)
        if issubclass(owner, list):
            return plain_lists.method(callee)
        if owner is str and callee.__name__ in ("format", "format_map"):
            return functools.partial(effects.defer, callee)
        if owner is str and callee.__name__ == "join":
            return functools.partial(_join, callee)
    return _BY_ID.get(id(callee))


# Arguments whose kind only a run can tell

_ASKING = (isinstance, issubclass, hasattr, getattr, callable)
_COMPUTING = {*map(id, (*numbers.REPLACEMENTS, *_ASKING))} - {id(len)}
_SWITCHES = "is_causal", "training"  # Options that leave the result's type as it is.


def called(callee: Any) -> Any:
    """`convert`, for a call with arguments. What computes with a choice gets each option of it.

    All else is still called from the user's frame, where the watcher and `locals` can see it.
    """
    function = convert(callee)
    if any(callee is fold for fold in folds.REPLACEMENTS):
        return functools.partial(_folding, function)
    if function is callee and _computes(callee):
        return functools.partial(_switching, function)
    if id(callee) in _COMPUTING:
        return functools.partial(choices.apply_reading, function)
    return function


def _switching(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A lazy switch, as in `is_causal=length > 1`, becomes a branch around the call."""
    for name in _SWITCHES:
        if numbers.is_symbolic(kwargs.get(name)):
            on, off = (
                functools.partial(_switching, function, *args, **kwargs | {name: setting})
                for setting in (True, False)
            )
            return choose(kwargs[name], on, off, (), *args, *kwargs.values())
    return choices.apply_reading(function, *args, **kwargs)


def _folding(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Only a choice of iterables is taken apart. Items that are choices add and compare."""
    if args and choices.is_choice(args[0]):
        return choices.apply(lambda first: function(first, *args[1:], **kwargs), args[0])
    return function(*args, **kwargs)


def _computes(callee: Any) -> bool:
    """Whether something is a function or a method of Ambi, NumPy or `math`."""
    kind = type(callee)
    if kind is MethodType:
        return _computes(callee.__func__)
    if kind is BuiltinMethodType:
        is_method = issubclass(type(callee.__self__), _native.Tensor)
        return is_method or _package(callee) in ("ambi", "math")
    if kind is FunctionType:
        file = callee.__code__.co_filename
        is_theirs = source.is_library(file) and not source.is_own(file)
        return is_theirs and _package(callee) in ("ambi", "numpy")
    return _package(kind) in ("ambi", "numpy") and not is_mutable_class(kind)


def _package(defined: Any) -> str:
    return str(defined.__module__).partition(".")[0]


# Generator expressions that are used up at once


def generating(run: Block) -> Block:
    """The loops of a generator expression, which lets no StopIteration out."""

    def generate(*args: Any) -> Any:
        try:
            with handlers.catching(lambda: (StopIteration,)):
                return run(*args)
        except StopIteration as error:
            raise RuntimeError("generator raised StopIteration") from error

    return generate


def fold(function: Any, run: Block, source: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A call of `sum`, `any` or `all`. `run` passes each item, with the total, to a function."""
    if function is sum:
        return run(source, sum((), *args, **kwargs), lambda total, item: total + item)
    if function is any or function is all:
        return run(source, function((), *args, **kwargs), lambda _, item: test(item))
    items: list[Any] = []  # The name is another function's, or the arguments are unusual.
    run(source, None, lambda _, item: items.append(item))
    return convert(function)(iter(items), *args, **kwargs)


def extreme(function: Any, run: Block, source: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A call of `min` or `max`, which takes the key of each item before it asks for the next."""
    if function not in (min, max) or args or kwargs.get("key") is None:
        return fold(function, run, source, *args, **kwargs)
    key, pairs = kwargs["key"], list[Any]()

    def take(_: None, item: Any) -> None:
        pair = item, called(key)(item)  # first, as the list may become a tensor array meanwhile
        pairs.append(pair)

    run(source, None, take)
    options = kwargs | {"key": operator.itemgetter(1)}
    if "default" in options:
        options["default"] = options["default"], merging.DEAD
    return convert(function)(pairs, **options)[0]


def extend(method: Any, run: Block, source: Any, generator: Block) -> Any:
    """A call of a method named `extend`. `generator` makes the argument as it was written."""
    items = method.__self__ if type(method) in (BuiltinMethodType, MethodType) else None
    if (type(items) is list or lists.is_array(items)) and method.__name__ == "extend":
        return run(source, None, lambda _, item: cast(Any, items).append(item))
    return convert(method)(generator(source))


def decides(word: str, total: Any) -> Any:
    """Whether `any` or `all` needs no more items."""
    return total is not None and (total if word == "any" else negate(total))
