"""A sequence: a list of tensors while its length and indices are known, else a tensor array."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import ambi
from ambi import _native
from ambi._native import Tensor
from ambi.onnx._errors import Unsupported
from ambi.onnx._import.values import are_equal
from ambi.static._values.layouts import ANY_SIZE


class ItemType(NamedTuple):
    shape: tuple[Any, ...]  # with ANY_SIZE where items may differ
    dtype: ambi.dtype


@dataclasses.dataclass(eq=False)
class Stored:
    """A sequence as a tensor array, which ops/control/items.h describes."""

    shape: tuple[Any, ...]
    parts: tuple[Tensor, ...]

    @property
    def array(self) -> Any:
        return self.shape, self.parts

    @property
    def is_ragged(self) -> bool:
        return any(are_equal(size, ANY_SIZE) for size in self.shape)

    @property
    def dtype(self) -> ambi.dtype:
        return self.parts[-1 if self.is_ragged else 0].dtype

    @classmethod
    def of(cls, items: Any, kind: ItemType) -> Self:
        if isinstance(items, Stored):
            return cls(*_native.array_convert(items.array, *kind))
        return cls(*_native.array_new(*kind, items, False))


Items = list[Tensor] | Stored


def item_type(*sequences: Items) -> ItemType | None:
    """The narrowest type for all their items. None if there are none."""
    kinds: list[ItemType] = []
    for items in sequences:
        if isinstance(items, Stored):
            kinds.append(ItemType(items.shape, items.dtype))
        else:
            kinds += (ItemType(item.shape, item.dtype) for item in items)
    return widest(kinds)


def widest(kinds: Sequence[ItemType]) -> ItemType | None:
    if len({(len(kind.shape), kind.dtype) for kind in kinds}) > 1:
        raise Unsupported("the items of a sequence that depends on a run differ in rank or dtype")
    columns = zip(*[kind.shape for kind in kinds], strict=True)
    shape = (c[0] if all(are_equal(size, c[0]) for size in c) else ANY_SIZE for c in columns)
    return ItemType(tuple(shape), kinds[0].dtype) if kinds else None


def stored(items: Items, *more: Tensor) -> Any:
    """The items as an array, in which there is room for more."""
    if (kind := item_type(items, list(more))) is None:
        raise IndexError("the sequence is empty")
    return Stored.of(items, kind).array


def length_of(items: Items) -> Any:
    return _native.array_length(items.array) if isinstance(items, Stored) else len(items)


def read(items: Items, index: Any) -> Tensor:
    if isinstance(items, list) and type(index) is int:
        return items[index]
    item: Tensor = _native.array_read(stored(items), index, False)
    return item


def appended(items: Items, item: Tensor) -> Items:
    if isinstance(items, list):
        return [*items, item]
    return Stored(*_native.array_store(stored(items, item), "put", None, item))
