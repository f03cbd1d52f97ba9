"""`min`, `max`, `sum`, `any`, `all` and the like, which branch or loop on lazy values."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

import ambi
from ambi import _native
from ambi._native import MISSING, Size, Tensor, same
from ambi.static._blocks.branches import branch
from ambi.static._blocks.loops import MAX_UNROLLED, loop
from ambi.static._converted.iteration import held_by
from ambi.static._converted.sequences import Sequence
from ambi.static._converted.tuples import tuple_of
from ambi.static._rewriting.conversion import convert
from ambi.static._values import lists, numbers
from ambi.static._values.arrays import LazyArray, LazyScalar, LazyValue, lazy_array, of_tensor
from ambi.static._values.numbers import has_elements, is_symbolic, length, truth


def _rows(items: Any) -> Tensor | None:
    """The tensor behind `items`, if it has too many rows, or an unknown number, to take singly."""
    if not has_elements(items) or not items.ndim:
        return None
    if type(length(items)) is int and length(items) <= MAX_UNROLLED:
        return None
    return items._lazy_tensor if isinstance(items, LazyValue) else items


def _choose(predicate: Any, on_true: Any, on_false: Any, name: str) -> Any:
    if type(predicate) is bool or on_true is on_false:
        return on_false if predicate is False else on_true
    is_one_kind = on_true.__class__ is on_false.__class__
    if is_one_kind and (type(on_true) in (bool, int, float) or is_symbolic(on_true)):
        return _native.number_choose(predicate, on_true, on_false)
    if is_one_kind and type(on_true) is type(on_false) is LazyScalar:
        return of_tensor(ambi.where(predicate, on_true, on_false))
    return branch(predicate, lambda: [on_true], lambda: [on_false], [name], [])[0]


def _extreme_position(rows: Tensor, largest: bool) -> Any:
    """Nothing is beyond NaN, nor NaN beyond anything, so it wins only by coming first."""
    missing = ambi.isnan(rows)
    if rows.dtype.kind == "f":
        rows = ambi.where(missing, -math.inf if largest else math.inf, rows)
    position = rows.argmax() if largest else rows.argmin()
    return ambi.where(missing[0], 0, position).item()


def _has_symbolic_length(items: Any) -> bool:
    return (has_elements(items) or hasattr(type(items), "_length")) and type(length(items)) is Size


def _item(items: Any, number: Any) -> Any:
    return items.item(number) if isinstance(items, Sequence) else items[number]


class _Extreme:
    """A call of `min` or `max`. Its state is the best item so far, and that item's rank."""

    def __init__(self, function: Callable[..., Any], key: Any, options: dict[str, Any]) -> None:
        self._largest, self._name = function is max, f"the result of {function.__name__}()"
        self._key = None if key is None else convert(key)
        self._of_nothing = functools.partial(function, (), **options)

    def _ranked(self, item: Any) -> list[Any]:
        return [item, None if self._key is None else self._key(item)]

    def _better(self, best: list[Any], item: Any) -> list[Any]:
        if self._key is None and {Size} <= {type(item), type(best[0])} <= {Size, int}:
            return [_native.size_extreme(item, best[0], self._largest), None]
        new, ranked_by = self._ranked(item), 0 if self._key is None else 1
        wins = truth(
            (operator.gt if self._largest else operator.lt)(new[ranked_by], best[ranked_by])
        )
        return [_choose(wins, a, b, self._name) for a, b in zip(new, best, strict=True)]

    def of(self, items: Any) -> Any:
        rows = _rows(items)
        takes_all = rows is not None and rows.ndim == 1 and self._key is None
        if not takes_all and not _has_symbolic_length(items):
            iterator = iter(items)
            if (first := next(iterator, MISSING)) is MISSING:
                return self._of_nothing()
            return functools.reduce(self._better, iterator, self._ranked(first))[0]

        def of_some() -> list[Any]:
            if rows is not None and takes_all:
                return [items[_extreme_position(rows.detach(), self._largest)]]
            names, first = [self._name, "its key"], self._ranked(_item(items, 0))
            return loop(length(items) - 1, True, turn, first, names, [items, self._key])[:1]

        def turn(number: Any, best: list[Any]) -> tuple[bool, list[Any]]:
            return True, self._better(best, _item(items, number + 1))

        if (has_items := truth(length(items))) is True:
            return of_some()[0]
        return branch(has_items, of_some, lambda: [self._of_nothing()], [self._name], [items])[0]


def _extreme(function: Callable[..., Any], *args: Any, key: Any = None, **options: Any) -> Any:
    if not args or options.keys() - ({"default"} if len(args) == 1 else set()):
        return function(*args, **options)  # which says what is wrong
    return _Extreme(function, key, options).of(args if len(args) > 1 else args[0])


def _sum(items: Any, /, start: Any = 0) -> Any:
    rows = _rows(items)
    if rows is None:
        return sum(items, start)

    def of_some() -> Any:
        total = rows.sum(0, dtype=(start + items[:0]).dtype)
        return start + (of_tensor(total) if type(items) is LazyArray else total)

    return total_or_start(length(items), of_some, start, rows.shape[1:], [items])


def total_or_start(
    count: Any, total: Callable[[], Any], start: Any, shape: tuple[Any, ...], roots: list[Any]
) -> Any:
    """A sum of tensors, which has their type only if there are any, or `start` is like them."""
    has_items = truth(count)
    if has_items is True or (isinstance(start, Tensor) and same(start.shape, shape)):
        return total()
    if has_items is False:
        return start
    return branch(has_items, lambda: [total()], lambda: [start], ["the sum"], [start, *roots])[0]


def _matches(item: Any, sought: bool) -> Any:
    known = truth(item)
    return (known if type(known) is bool else known.item()) ^ (not sought)


def _search(sought: bool, items: Any, /) -> Any:
    """`any` looks for a true item and `all` for a false one. Both stop at the first."""
    rows = _rows(items)
    if rows is not None and rows.ndim == 1:
        return (rows.any() if sought else rows.all()).item()

    def turn(number: Any, _: list[Any]) -> tuple[Any, list[Any]]:
        found = _matches(_item(items, number), sought)
        return found ^ True, [found]

    if _has_symbolic_length(items):
        (found,) = loop(length(items), True, turn, [False], ["the result"], [items])
    else:
        found = _find(sought, items)
    return found ^ (not sought)


def _find(sought: bool, items: Any) -> Any:
    """Whether an item matches. Code that makes the next item runs only if none has so far."""
    iterator, found, ended = iter(items), False, False
    runs_code = type(items) not in (list, tuple) and not has_elements(items)

    def advance() -> list[Any]:
        nonlocal ended
        ended = True  # if it raises
        item = next(iterator, MISSING)
        ended = item is MISSING
        return [not ended and _matches(item, sought)]

    while found is not True and not ended:
        if found is False or not runs_code:
            (match,) = advance()
            found = match if found is False or match is True else found | match
        else:
            roots = held_by(iterator)
            (found,) = branch(truth(found), lambda: [True], advance, ["the result"], roots)
    return found


def listed_rows(tensor: Tensor) -> list[Any]:
    """Called from C: `tolist()` of a symbolic number of rows, which is a tensor array."""
    rows: list[Any] = []

    def turn(number: Any, _: list[Any]) -> tuple[bool, list[Any]]:
        rows.append(tensor[number].tolist())
        return True, []

    loop(length(tensor), True, turn, [], [], [rows])
    return rows


def repeated(left: Any, right: Any) -> Any:
    """`left * right`, where one of them is a new list."""
    items, count = (left, right) if type(left) is list else (right, left)
    if type(items) is not list or not is_symbolic(count) or isinstance(count, float):
        return left * right
    count, known = lists.settle(count)
    if known or not items:
        return items * count if known else []
    result: list[Any] = []

    def turn(*_: Any) -> tuple[bool, list[Any]]:
        lists.extend(result, items)
        return True, []

    loop(_native.size_extreme(count, 0, True), True, turn, [], [], [result, items])
    return result


def power(base: Any, exponent: Any) -> Any:
    """Called from C: `base ** -count` of ints, which is a float if the exponent is negative."""

    def whole() -> list[Any]:
        return [_native.whole_power(base, exponent)]

    def fraction() -> list[Any]:
        return [base ** _native.to_number(exponent, "float")]

    inverts = truth(exponent < 0)
    if type(inverts) is bool:
        return (fraction if inverts else whole)()[0]
    return branch(inverts, fraction, whole, ["the power"], [])[0]


def _on_list(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A function of NumPy, whose first argument may be a tensor array or hold lazy numbers."""
    array = _as_array(args[0]) if args else None
    if array is None:
        return function(*args, **kwargs)
    makes_array = function in (np.array, np.asarray) and len(args) == 1 and not kwargs
    return array if makes_array else function(array, *args[1:], **kwargs)


def _as_array(items: Any) -> LazyArray | None:
    if lists.is_array(items) and (layout := lists.packed_of(items).layout).tree is None:
        dtype = layout.columns[0].dtype
        if dtype != ambi.float64:  # which is NumPy's for an empty list
            _native.require_items(length(items))
    elif type(items) in (list, tuple) and _native.Number in map(type, items):
        if not all(type(x) in (bool, int, float) or is_symbolic(x) for x in items):
            return None
        dtype = np.result_type(*{x.__class__ for x in items})
    else:
        return None
    return lazy_array(ambi.asarray(items, dtype))


_ON_LISTS = (
    *(np.all, np.any, np.argmax, np.argmin, np.max, np.mean, np.min, np.prod, np.sum),
    *(np.array, np.asarray),
)

REPLACEMENTS: dict[Any, Callable[..., Any]] = {
    min: functools.partial(_extreme, min),
    max: functools.partial(_extreme, max),
    sum: _sum,
    any: functools.partial(_search, True),
    all: functools.partial(_search, False),
    tuple: tuple_of,
    **{f: functools.partial(_on_list, numbers.REPLACEMENTS.get(f, f)) for f in _ON_LISTS},
}
