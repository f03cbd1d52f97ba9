"""A dict of which a tensor decides the keys.

It changes its class in place, so that every name for it sees that, and holds one value: a choice of
*rows*, each with the items for one tuple of keys, or a marker that says why it has no static form.
A method runs on a plain dict of each row. Once they all have the same keys, it is plain again.
"""

import functools
from collections.abc import Callable
from typing import Any

from ambi import _native
from ambi.static._values import choices

_READING = ["__getitem__", "__contains__", "__len__", "__or__", "__ror__", "get", "copy"]
_CHANGING = ["__setitem__", "__delitem__", "clear", "pop", "popitem", "setdefault", "update"]
_VIEWING = ["keys", "values", "items"]


class Row(tuple[Any, ...]):
    """The values of a dict. There is a subclass for each tuple of keys."""

    _fields: tuple[Any, ...]


class SealedDict(dict[Any, Any]):
    """Code that bypasses its methods meets the one value, whose use is refused."""

    __slots__ = ()

    def _refuse(self, *arguments: Any, **keywords: Any) -> Any:
        return content(self)._refuse()


def content(sealed: SealedDict) -> Any:
    return dict.__getitem__(sealed, None)


def write(mapping: dict[Any, Any], contents: Any) -> None:
    """Give a dict the items of another or of a row, or seal it around any other value."""
    if issubclass(type(contents), Row):
        contents = _as_dict(contents)
    sealed = type(contents) is not dict
    _native.retype_dict(mapping, SealedDict if sealed else dict)
    dict.clear(mapping)
    dict.update(mapping, {None: contents} if sealed else contents)


def has_rows(contents: Any) -> bool:
    """Whether a dict's contents can be rows. Other keys may be equal yet differ, as 1.0 is."""
    return choices.is_choice(contents) or {*map(type, contents)} <= {str, int}


def as_row(contents: Any) -> Any:
    return _row_class(tuple(contents))(contents.values()) if type(contents) is dict else contents


def recipe(sealed: SealedDict) -> tuple[Callable[..., Any], list[Any]]:
    """A function, and the value from which it makes the dict of a run."""
    return _as_dict, [content(sealed)]


@functools.lru_cache(maxsize=1024)
def _row_class(keys: tuple[Any, ...]) -> type[Row]:
    return type("Row", (Row,), {"_fields": keys, "__slots__": ()})


def _as_dict(row: Row) -> dict[Any, Any]:
    return dict(zip(row._fields, row, strict=True))


def _method(name: str) -> Callable[..., Any]:
    def method(self: SealedDict, /, *args: Any, **kwargs: Any) -> Any:
        from ambi.static._blocks.heap import freeze  # It builds on this module.

        def case(row: Row) -> tuple[Any, Any]:
            mapping = _as_dict(row)
            result = getattr(mapping, name)(*args, **kwargs)
            if name not in _CHANGING:
                return result, None
            return result, as_row(mapping) if has_rows(mapping) else self._refuse()

        if not choices.is_choice(content(self)):
            self._refuse()
        result, rows = choices.split(content(self), case, [*args, *kwargs.values()])
        if name in _CHANGING:
            write(self, rows)
        if name in _VIEWING:
            freeze(self, f"a dict whose keys a tensor decides cannot be changed after {name}()")
        return result

    return method


for _name in (*vars(dict), "__reduce_ex__"):
    if _name in (*_READING, *_CHANGING, *_VIEWING):
        setattr(SealedDict, _name, _method(_name))
    elif _name not in ("__new__", "__init__", "__getattribute__", "__doc__", "__class_getitem__"):
        setattr(SealedDict, _name, SealedDict._refuse)
