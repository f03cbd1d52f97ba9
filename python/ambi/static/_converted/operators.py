"""What converted code calls for the operators that a lazy value cannot take over by itself."""

import operator
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from ambi import _native
from ambi._native import ConversionError, Tensor
from ambi.static._blocks import effects, merging
from ambi.static._blocks.variables import Block, any_set
from ambi.static._converted import plain_lists, tuples
from ambi.static._converted.constructs import choose, negate, test
from ambi.static._converted.sequences import Range
from ambi.static._outside.holders import is_mutable_class
from ambi.static._outside.state import ATOMS
from ambi.static._rewriting.conversion import (
    class_attribute,
    convert,
    is_converted_whole,
    special_method,
)
from ambi.static._values import arrays, choices, lists, numbers, trees

_CONVERSIONS: dict[str, Any] = {"s": str, "r": repr, "a": ascii}
_COLLECTIONS: tuple[type, ...] = (list, tuple, deque, type({}.values()))
_HASHED: tuple[type, ...] = (set, frozenset, dict, type({}.keys()))


def is_lazy(value: Any) -> bool:
    if type(value) in ATOMS or type(value) is merging.Unmerged:
        return False
    return numbers.is_symbolic(value) or numbers.has_elements(value)


# Attributes and items


def attribute(owner: Any, name: str) -> Any:
    """`owner.name`, with a property's getter converted."""
    kind = type(owner)
    if is_mutable_class(kind) and type(found := class_attribute(kind, name)) is property:
        usual = class_attribute(kind, "__getattribute__") is object.__getattribute__
        if usual and found.fget:
            try:
                return convert(found.fget)(owner)
            except AttributeError:
                if not (fallback := special_method(owner, "__getattr__")):
                    raise
            return fallback(name)
    return getattr(owner, name)


def indexed(container: Any) -> Any:
    """What to subscript in a container's place."""
    kind = type(container)
    if kind is list or kind is tuple:
        return _Sequence(container)
    if kind is np.ndarray:
        return _Array(container)
    method = class_attribute(kind, "__getitem__") if is_mutable_class(kind) else None
    code = getattr(method, "__code__", None)
    if code and is_converted_whole(code):
        return _Custom(container)
    is_known = kind is dict or issubclass(kind, Tensor) or lists.is_array(container)
    return _Items(container) if is_known else container


class _Items:
    """A key that holds a choice is taken option by option, as is one written to a tensor."""

    def __init__(self, container: Any) -> None:
        self.container = container

    def __getitem__(self, key: Any) -> Any:
        if type(key) is not int and choices.among(key):
            return self._by_option(operator.getitem, key)
        return self._get(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        if issubclass(type(self.container), Tensor) and choices.among((key, value)):
            self._by_option(operator.setitem, key, value)
        elif choices.among(key):
            self._by_option(lambda items, key: operator.setitem(items, key, value), key)
        else:
            self._set(key, value)

    def __delitem__(self, key: Any) -> None:
        if choices.among(key):
            self._by_option(operator.delitem, key)
        else:
            self._delete(key)

    def _by_option(self, operation: Any, *operands: Any) -> Any:
        container = self.container  # in a closure, where a branch finds it
        return choices.apply(lambda *known: operation(indexed(container), *known), *operands)

    def _get(self, key: Any) -> Any:
        return self.container[key]

    def _set(self, key: Any, value: Any) -> None:
        self.container[key] = value

    def _delete(self, key: Any) -> None:
        del self.container[key]


class _Sequence(_Items):
    def _get(self, key: Any) -> Any:
        if type(key) is int:
            return self.container[key]
        return plain_lists.get_item(self.container, key)

    def _set(self, key: Any, value: Any) -> None:
        plain_lists.set_item(self.container, key, value)

    def _delete(self, key: Any) -> None:
        plain_lists.delete_item(self.container, key)


class _Array(_Items):
    def _get(self, key: Any) -> Any:
        parts = (
            getattr(part, end, part) for part in trees.leaves(key) for end in ("start", "stop")
        )
        if any(map(is_lazy, parts)):
            return arrays.lazy_array(_native.array.asarray(self.container))[key]
        return self.container[key]


class _Custom(_Items):
    def _get(self, key: Any) -> Any:
        return special_method(self.container, "__getitem__")(key)

    def _set(self, key: Any, value: Any) -> None:
        (special_method(self.container, "__setitem__") or super()._set)(key, value)


# Comparisons


def _is(left: Any, right: Any) -> Any:
    if type(left) in ATOMS and type(right) in ATOMS:
        return left is right
    if left is None or right is None:  # which a gradient may be in some runs only
        absent = _native.absence(right if left is None else left)
        return merging.identical(left, right) if absent is None else absent
    if numbers.is_symbolic(right):
        left, right = right, left
    if not numbers.is_symbolic(left):
        return merging.identical(left, right)
    merging.check_usable(right)
    if left.__class__ is not right.__class__:
        return False
    if left.__class__ is bool:
        return left == right
    raise ConversionError("`is` cannot tell numbers apart when the program runs; use `==`")


def _in(item: Any, container: Any) -> Any:
    kind = type(container)
    if lists.is_array(container):
        return container.__contains__(item)
    if kind is Range or (kind is range and is_lazy(item)):
        return Range(container.start, container.stop, container.step).holds(item)
    if numbers.has_elements(container):
        return test((container == item).any())
    parts = item if type(item) is tuple else (item,)
    if kind in _COLLECTIONS and (_has_lazy_item(parts) or _has_lazy_item(container)):
        return _equals_any(item, container)
    if kind in _HASHED and numbers.is_symbolic(item):
        return _equals_any(item, [key for key in container if not isinstance(key, Tensor)])
    if kind in _HASHED and issubclass(type(item), Tensor):  # which hashes by identity
        tensors = (key for key in container if issubclass(type(key), Tensor))
        return item in container or any(merging.identical(item, key) for key in tensors)
    if method := special_method(container, "__contains__"):
        return test(method(item))
    return item in container


def _has_lazy_item(items: Any) -> bool:
    return not ATOMS.issuperset(map(type, items)) and any(
        is_lazy(item) or choices.is_choice(item) for item in items
    )


def _equals_any(item: Any, items: Any) -> Any:
    return any_set(other is item or test(compare(other, "Eq", item)) for other in items)


def _is_about_none(left: Any, right: Any) -> bool:
    """Whether one is None, and only a run can tell if the other is."""
    return (left is None or right is None) and _native.may_be_none(right if left is None else left)


def _equal(left: Any, right: Any) -> Any:
    if _is_about_none(left, right):
        return _is(left, right)
    return left == right if (equal := tuples.equal(left, right)) is None else equal


def _unequal(left: Any, right: Any) -> Any:
    if _is_about_none(left, right):
        return negate(_is(left, right))
    return left != right if (equal := tuples.equal(left, right)) is None else equal ^ True


_COMPARISONS: dict[str, Any] = {
    "Is": _is,
    "IsNot": lambda left, right: negate(_is(left, right)),
    "In": _in,
    "NotIn": lambda left, right: negate(_in(left, right)),
    "Eq": _equal,
    "NotEq": _unequal,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
}


def compare(left: Any, name: str, right: Any) -> Any:
    if choices.is_choice(left) or choices.is_choice(right):
        return choices.apply(_COMPARISONS[name], left, right)
    return _COMPARISONS[name](left, right)


def chain(
    left: Any, name: str, right: Any, rest: Sequence[tuple[str, Block]], bound: Sequence[str]
) -> Any:
    """A chained comparison: the first link, and the operator and right operand of each other."""
    result = compare(left, name, right)
    if not rest:
        return result
    (following, operand), *others = rest
    blocks = [block for _, block in rest]

    def go_on() -> Any:
        return chain(right, following, operand(), others, bound)

    return choose(result, go_on, lambda: result, bound, *blocks, right, result)


def matchable(subject: Any, tells_kinds: bool) -> Any:
    """The subject of a pattern that Python itself matches."""
    merging.check_usable(subject)
    for leaf in trees.leaves(subject):
        merging.check_usable(leaf)
        is_open = type(leaf) in (Range, choices.Choice) or lists.is_array(leaf)
        if is_open or _native.may_be_none(leaf) or (tells_kinds and numbers.is_symbolic(leaf)):
            raise ConversionError(
                "this pattern cannot match what is known only when the program runs; use `if`"
            )
    return subject


# Text


def modulo(left: Any, right: Any) -> Any:
    return effects.defer(operator.mod, left, right) if type(left) is str else left % right


def field(value: Any, conversion: str, specification: Any) -> Any:
    """One field of an f-string."""
    if type(value) in ATOMS and type(specification) is str:
        return _format(value, conversion, specification)
    return effects.defer(_format, value, conversion, specification)


def _format(value: Any, conversion: str, specification: str) -> str:
    return format(_CONVERSIONS[conversion](value) if conversion else value, specification)


def text(*parts: Any) -> Any:
    """An f-string."""
    return "".join(parts) if {*map(type, parts)} == {str} else effects.defer(_concatenate, *parts)


def _concatenate(*parts: str) -> str:
    return "".join(parts)
