"""What converted code calls on plain lists, which a lazy value may turn into tensor arrays."""

import functools
from collections.abc import Callable
from typing import Any

from ambi.static._values.lists import extend, extended, is_array, new, packed_of, restore, settle
from ambi.static._values.packed import Packed


def get_item(items: Any, index: Any) -> Any:
    """`items[index]`, for a plain list or a tuple."""
    index, known = settle(index)
    if known or is_array(items) or (type(index) is slice and type(items) is not list):
        return items[index]
    if not items:
        return items[:] if type(index) is slice else items[0]
    return new(Packed.of(items, early=True))[index]


def _prepare(items: Any, index: Any) -> Any:
    """Make a list able to be changed at an index, and return the index to use."""
    index, known = settle(index)
    if known or type(items) is not list:
        return index
    if not items:
        return slice(0, 0) if type(index) is slice else 0  # where every index does the same
    restore(items, Packed.of(items))
    return index


def set_item(items: Any, index: Any, value: Any) -> None:
    """`items[index] = value`, for a plain list or a tuple."""
    if type(index) is slice and is_array(value) and type(items) is list:
        restore(items, Packed.of(items, packed_of(value).layout))
    items[_prepare(items, index)] = value


def delete_item(items: Any, index: Any) -> None:
    del items[_prepare(items, index)]


def collect(*args: Any, **kwargs: Any) -> list[Any]:
    """What stands for `list`."""
    if len(args) != 1 or kwargs:
        return list(*args, **kwargs)
    return new(packed_of(args[0])) if is_array(args[0]) else extended([], args[0])


def _pop(items: list[Any], index: Any = -1, /) -> Any:
    index = _prepare(items, index)
    return items.pop(index)


def _insert(items: list[Any], index: Any, item: Any, /) -> None:
    index = _prepare(items, index)
    items.insert(index, item)


_METHODS: dict[str, Callable[..., Any]] = {
    "extend": extend,
    "pop": _pop,
    "insert": _insert,
    "__getitem__": get_item,
    "__setitem__": set_item,
}


def method(callee: Any) -> Any:
    """What to call for a built-in method of a list."""
    is_ours = type(callee.__self__) is list or is_array(callee.__self__)
    return functools.partial(_call_method, callee) if is_ours else callee


def _call_method(callee: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The list may have become a tensor array since the method was bound, as by an argument."""
    items, name = callee.__self__, callee.__name__
    if is_array(items):
        return getattr(items, name)(*args, **kwargs)
    return _METHODS[name](items, *args, **kwargs) if name in _METHODS else callee(*args, **kwargs)
