"""Mutable Python objects from outside a static function, each seen as a dict of its contents.

A holder remembers what its object held before the function ran. That tells what the function
wrote, lets the write be undone and replayed, and gives the guards for later calls.
"""

from _thread import _local
from collections import defaultdict
from collections.abc import Callable, Iterable
from types import FunctionType, MemberDescriptorType
from typing import Any

import numpy as np

from ambi import _native
from ambi._native import ANYTHING, MISSING, same
from ambi.static._values import lists

Guard = tuple[int, Any, Any, Any]

LOCAL = _local  # threading.local, without the import of threading


class Holder:
    """An object whose items can be read and written one by one."""

    named = False  # whether its keys are names, which matter only if code mentions them

    def __init__(self, owner: Any, path: str, name: str) -> None:
        self.owner = owner
        self.path = path  # how it was reached, for messages
        self.name = name  # the last name on that path
        self.before = self.read()
        self.skipped: set[Any] = set()  # keys that are neither guarded nor followed

    def read(self) -> dict[Any, Any]:
        raise NotImplementedError

    def get(self, key: Any) -> Any:
        return self.read().get(key, MISSING)

    def store(self, key: Any, value: Any) -> None:
        """Set an item, or delete it if the value is MISSING."""
        raise NotImplementedError

    def guards(self, expected: dict[Any, Any]) -> list[Guard]:
        """Guards that the given keys have the given values."""
        raise NotImplementedError

    def label(self, key: Any) -> str:
        if self.named:
            return f"{self.path}.{key}".lstrip(".")
        return f"{self.path}[{describe_key(key)}]"

    def changes(self, baseline: dict[Any, Any]) -> dict[Any, Any]:
        now = self.read()
        return {
            key: now.get(key, MISSING)
            for key in baseline | now
            if not same(now.get(key, MISSING), baseline.get(key, MISSING))
        }

    def can_replay(self) -> bool:
        """Whether storing the changed items makes all the difference."""
        return True

    def restore(self, keys: Iterable[Any]) -> None:
        for key in keys:
            self.store(key, self.before.get(key, MISSING))


class Items(Holder):
    """A dict."""

    def mapping(self) -> Any:
        return self.owner

    def read(self) -> dict[Any, Any]:
        return dict(self.mapping().items())

    def get(self, key: Any) -> Any:
        return self.mapping().get(key, MISSING)

    def store(self, key: Any, value: Any) -> None:
        if value is MISSING:
            self.mapping().pop(key, None)
        else:
            self.mapping()[key] = value

    def can_replay(self) -> bool:
        now = self.read()
        kept = tuple(key for key in self.before if key in now)
        return self.named or same(tuple(now)[: len(kept)], kept)

    def restore(self, keys: Iterable[Any]) -> None:
        if self.named:
            super().restore(keys)
        else:  # in their old order
            self.owner.clear()
            for key, value in self.before.items():
                self.owner[key] = value

    def guards(self, expected: dict[Any, Any]) -> list[Guard]:
        layout = tuple(part for key in self.read() for part in (key, expected.get(key, ANYTHING)))
        if self.named or type(self.owner) in (dict, defaultdict):
            return [(_native.GUARD_DICT, self.owner, type(self.owner), layout)]
        return [(_native.GUARD_PROBE, self.owner, lambda d: sum(d.items(), ()), layout)]


class Attributes(Items):
    """The __dict__ of an instance or a class."""

    named = True

    def mapping(self) -> Any:
        return _native.namespace_of(self.owner)

    def store(self, key: Any, value: Any) -> None:
        if not isinstance(self.owner, type):
            super().store(key, value)
        elif value is not MISSING:
            type.__setattr__(self.owner, key, value)
        elif key in self.mapping():
            type.__delattr__(self.owner, key)


class Globals(Items):
    """The dict of a Python module."""

    named = True

    def guards(self, expected: dict[Any, Any]) -> list[Guard]:
        return [(_native.GUARD_ITEM, self.owner, *item) for item in expected.items()]


class Fields(Holder):
    """Attributes outside a __dict__: slots, and those of functions and thread-local objects."""

    named = True

    def read(self) -> dict[Any, Any]:
        names = field_names(self.owner)
        return {name: value for name in names if (value := self.get(name)) is not MISSING}

    def get(self, key: Any) -> Any:
        return getattr(self.owner, key, MISSING)

    def store(self, key: Any, value: Any) -> None:
        base = next(kind for kind in type(self.owner).__mro__ if not is_mutable_class(kind))
        if value is not MISSING:
            base.__setattr__(self.owner, key, value)  # type: ignore[call-arg]
        elif self.get(key) is not MISSING:
            base.__delattr__(self.owner, key)  # type: ignore[call-arg]

    def guards(self, expected: dict[Any, Any]) -> list[Guard]:
        guards = [(_native.GUARD_ATTRIBUTE, self.owner, *item) for item in expected.items()]
        if isinstance(self.owner, LOCAL):
            guards.append(probe(self.owner, lambda local: tuple(vars(local))))
        return guards


class Cell(Holder):
    """A variable of an enclosing function."""

    def read(self) -> dict[Any, Any]:
        try:
            return {self.name: self.owner.cell_contents}
        except ValueError:
            return {}

    def store(self, key: Any, value: Any) -> None:
        self.owner.cell_contents = value
        if value is MISSING:
            del self.owner.cell_contents

    def guards(self, expected: dict[Any, Any]) -> list[Guard]:
        return [(_native.GUARD_CELL, self.owner, None, value) for value in expected.values()]

    def label(self, key: Any) -> str:
        return self.name


class Elements(Holder):
    """A list. Setting an item can be replayed; a change of length cannot.

    As a tensor array it shows no items. Only under `program_guard` can it be one from the start.
    """

    def __init__(self, owner: Any, path: str, name: str) -> None:
        super().__init__(owner, path, name)
        self._array = lists.save(owner) if lists.is_array(owner) else None

    @property
    def saved(self) -> lists.Saved:
        return tuple(self.before.values()) if self._array is None else self._array

    def read(self) -> dict[Any, Any]:
        return {} if lists.is_array(self.owner) else dict(enumerate(self.owner))

    def get(self, key: Any) -> Any:
        return self.owner[key] if key < len(self.owner) else MISSING

    def store(self, key: Any, value: Any) -> None:
        self.owner[key] = value

    def can_replay(self) -> bool:
        if self._array is not None:
            return lists.save(self.owner) is self._array
        return lists.make_plain(self.owner) and len(self.owner) == len(self.before)

    def restore(self, keys: Iterable[Any]) -> None:
        lists.restore(self.owner, self.saved)

    def guards(self, expected: dict[Any, Any]) -> list[Guard]:
        items = tuple(expected.get(index, ANYTHING) for index in range(len(self.owner)))
        return [(_native.GUARD_LIST, self.owner, None, items)]


class Whole:
    """An object that is compared as a whole, and that a static function may not change."""

    def __init__(self, guard: Guard, restore: Callable[[], object] | None = None) -> None:
        self.guard = guard
        self.restore = restore  # None for a stream, which may move on between calls

    def changed(self) -> bool:
        return not _native.guards_hold((self.guard,))


def describe_key(key: Any) -> str:
    """Only a plain value is shown, since the repr of another may run operations in the trace."""
    if type(key) is tuple:
        return ", ".join(map(describe_key, key))
    plain = key is None or type(key) in (bool, int, float, str, bytes)
    return f"{key!r:.40}" if plain else f"<{type(key).__name__}>"


def whole_array(array: Any) -> Whole:
    copy = np.array(array, order="C")
    guard: Guard = (_native.GUARD_BUFFER, array, None, copy)
    if copy.dtype.kind not in "biufc":
        guard = probe(array, lambda a: (a.shape, a.tobytes()))
    return Whole(guard, lambda: np.copyto(array, copy))


def whole_collection(collection: Any) -> Whole:
    """A set, a deque or a bytearray."""
    items = tuple(collection)
    add = collection.update if isinstance(collection, set) else collection.extend
    return Whole(probe(collection, tuple), lambda: (collection.clear(), add(items)))


def probe(owner: Any, function: Callable[[Any], Any]) -> Guard:
    return (_native.GUARD_PROBE, owner, function, function(owner))


def is_mutable_class(kind: type) -> bool:
    immutable_type = 1 << 8
    return not kind.__flags__ & immutable_type


def field_names(owner: Any) -> list[str]:
    kind = type(owner)
    if kind is FunctionType:
        return ["__code__", "__defaults__", "__kwdefaults__"]
    if issubclass(kind, LOCAL):
        return list(vars(owner))
    return [
        name
        for base in kind.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if type(member) is MemberDescriptorType
    ]
