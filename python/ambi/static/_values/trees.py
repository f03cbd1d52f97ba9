"""The containers that arguments and results are made of: taking them apart, and making them."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ambi import _native
from ambi.static._values.sealed import SealedDict

ARRAYS = (np.ndarray, np.memmap)

Keys = tuple[Any, ...] | None


def is_tensor(value: object) -> bool:
    return isinstance(value, _native.Tensor) or type(value) in ARRAYS


def contents_of(value: Any) -> tuple[Keys, tuple[Any, ...]] | None:
    """A container's keys (None for a sequence) and items, or None for any other object."""
    kind = type(value)
    if kind in (tuple, list) or (issubclass(kind, tuple) and hasattr(kind, "_fields")):
        return None, tuple(value)
    if kind in (dict, OrderedDict, SealedDict):
        return tuple(value), tuple(value.values())
    if hasattr(kind, "__dataclass_fields__") and not (callable(value) or isinstance(value, dict)):
        names = dict.fromkeys([*kind.__dataclass_fields__, *getattr(value, "__dict__", ())])
        keys = tuple(name for name in names if hasattr(value, name))
        return keys, tuple(getattr(value, name) for name in keys)
    return None


def fill(container: Any, keys: Keys, items: tuple[Any, ...]) -> Any:
    """Replace all that a mutable container holds."""
    if keys is None:
        container[:] = items
    elif isinstance(container, dict):
        container.clear()
        container.update(zip(keys, items, strict=True))
    else:
        getattr(container, "__dict__", {}).clear()
        for name, item in zip(keys, items, strict=True):
            object.__setattr__(container, name, item)
    return container


def empty(kind: type) -> Any:
    """A mutable container to fill. No constructor of the user's runs."""
    return kind() if issubclass(kind, (list, dict)) else object.__new__(kind)


def leaves(value: Any) -> Iterator[Any]:
    """What is not a container, in order. Mutable containers are entered once."""
    pending, entered = [value], set()
    while pending:
        value = pending.pop()
        if (contents := contents_of(value)) is None:
            yield value
        elif isinstance(value, tuple) or id(value) not in entered:
            entered.add(id(value))
            pending += reversed(contents[1])


_native.set_containers(ARRAYS, contents_of)
