"""The contents of a tensor array, as a value that never changes.

Each column of the layout is an array of ops/control/items.h. Blocks carry their tensors.
"""

import functools
from collections.abc import Sequence
from typing import Any

import ambi
from ambi import _native
from ambi._native import ConversionError, Tensor, same
from ambi.static._values import choices, trees
from ambi.static._values.layouts import ANY_SIZE, OPTIONAL, Column, Layout, take_apart, widen

PARTS = 3  # tensors for each column

_COPIED = (
    "a {} in a list whose length or index depends on a tensor is copied, so it cannot be changed "
    "afterwards; make a new one, and put that in the list"
)

Array = tuple[tuple[Any, ...], tuple[Tensor, ...]]  # an item's shape, and the parts


def _copied(item: Any, is_read: bool = False) -> Any:
    """Note that an item goes into an array or comes out of one, and so has copies."""
    from ambi.static._blocks import heap as _heap  # which needs this module

    if isinstance(item, Tensor):
        _heap.note_item(item, is_read)
    elif choices.is_choice(item):
        _copied(choices.options_of(item), is_read)
    elif contents := trees.contents_of(item):
        if not isinstance(item, tuple):
            _heap.freeze(item, _COPIED.format(type(item).__name__))
        for child in contents[1]:
            _copied(child, is_read)
    return item


class Packed:
    """`length` equals that of each array, but may say more: a loop makes theirs a new symbol."""

    __slots__ = ("arrays", "layout", "length")

    def __init__(self, layout: Layout, arrays: Sequence[Array], length: Any = None) -> None:
        self.layout, self.arrays = layout, tuple(arrays)
        self.length = _native.array_length(arrays[0]) if length is None else length

    @classmethod
    def of(
        cls, items: Sequence[Any], layout: Layout | None = None, early: bool = False
    ) -> "Packed":
        """The items, of which there is at least one unless a layout is given.

        With `early`, the arrays are made outside every open block that the items are older than.
        """
        taken = [take_apart(item) for item in items]
        layouts = [own for own, _ in taken]
        layout = functools.reduce(widen, [layout, *layouts] if layout else layouts)
        rows = [layout.leaves_for(*pair) for pair in taken]
        arrays = [
            _native.array_new(c.shape, c.dtype, [row[index] for row in rows], early)
            for index, c in enumerate(layout.columns)
        ]
        _copied(tuple(items))
        return cls(layout, arrays)

    @classmethod
    def from_tensors(
        cls, layout: Layout, tensors: Sequence[Tensor], length: Any = None
    ) -> "Packed":
        arrays = [
            (column.shape, tuple(tensors[PARTS * index : PARTS * (index + 1)]))
            for index, column in enumerate(layout.columns)
        ]
        return cls(layout, arrays, length)

    @classmethod
    def from_results(cls, layout: Layout, tensors: Sequence[Tensor]) -> "Packed":
        """The same, where the layout tells only which columns have items of several shapes."""
        columns = tuple(
            c._replace(shape=(ANY_SIZE,) * len(c.shape) if c.is_ragged() else rows.shape[1:])
            for c, rows in zip(layout.columns, tensors[::PARTS], strict=True)
        )
        return cls.from_tensors(Layout(layout.tree, columns), tensors)

    def tensors(self) -> tuple[Tensor, ...]:
        return tuple(part for _, parts in self.arrays for part in parts)

    def is_filler(self) -> bool:
        """Whether it can only stand in for an array on a path that has none.

        Each tensor of such a one is sized on its own, so their numbers of items may differ.
        """
        counts = (part.shape[0] for _, parts in self.arrays for part in parts[: PARTS - 1])
        return len({count for count in counts if type(count) is int}) > 1

    def widened(self, other: Layout) -> "Packed":
        """The same items, with room for those of another layout."""
        layout = widen(self.layout, other)
        if layout.tree is OPTIONAL and self.layout.tree is not OPTIONAL:
            return self._optional(layout).widened(layout)
        arrays = [
            array if same(old, new) else _native.array_convert(array, new.shape, new.dtype)
            for array, old, new in zip(
                self.arrays, self.layout.columns, layout.columns, strict=True
            )
        ]
        return Packed(layout, arrays, self.length)

    def _optional(self, layout: Layout) -> "Packed":
        """With the column that it lacks: the values if all items are None, else the flags."""
        flags, values = layout.columns
        column, item = (flags, True) if self.layout.tree is None else (values, values.filler())
        added = _native.array_repeat(column.shape, column.dtype, item, self.length)
        if self.layout.tree is not None:
            return Packed(layout, [*self.arrays, added], self.length)
        own = Layout(OPTIONAL, (flags, *self.layout.columns))
        return Packed(own, [added, *self.arrays], self.length)

    def _present(self) -> "Packed":
        """For code that needs every item's value. A run in which one is None is refused."""
        if self.layout.tree is not OPTIONAL:
            return self
        _native.require_no_nones(_native.to_size(self.missing().sum()))
        return Packed(Layout(None, self.layout.columns[1:]), self.arrays[1:], self.length)

    def missing(self) -> Tensor:
        """Which of its optional items are None."""
        flags = Layout(None, self.layout.columns[:1])
        return ~Packed(flags, self.arrays[:1], self.length).scalars()

    def _changed(self, arrays: Sequence[Array]) -> "Packed":
        growth = _native.array_length(arrays[0]) - _native.array_length(self.arrays[0])
        return Packed(self.layout, arrays, self.length + growth)

    def _columns(self) -> list[tuple[Array, Column]]:
        return list(zip(self.arrays, self.layout.columns, strict=True))

    def read(self, index: Any) -> Any:
        leaves = [_native.array_read(a, index, column.is_number) for a, column in self._columns()]
        return _copied(self.layout.build(leaves), is_read=True)

    def items(self) -> list[Any]:
        """All of them, if the length is an int."""
        if _native.is_tracing():
            return [self.read(index) for index in range(self.length)]
        columns = [_native.array_items(a, column.is_number) for a, column in self._columns()]
        if self.layout.tree is None:
            return list(columns[0])
        return [self.layout.build(list(leaves)) for leaves in zip(*columns, strict=True)]

    def stored(self, how: str, index: Any, item: Any) -> "Packed":
        """After a "write", a "put" or an "insert". The index None is the length."""
        layout, leaves = take_apart(item)
        wide = self.widened(layout)
        _copied(item)
        pairs = zip(wide.arrays, wide.layout.leaves_for(layout, leaves), strict=True)
        return wide._changed([_native.array_store(a, how, index, leaf) for a, leaf in pairs])

    def popped(self, index: Any) -> tuple["Packed", Any]:
        pairs = [_native.array_pop(a, index, column.is_number) for a, column in self._columns()]
        item = _copied(self.layout.build([leaf for _, leaf in pairs]), is_read=True)
        return self._changed([array for array, _ in pairs]), item

    def extended(self, more: "Packed") -> "Packed":
        wide = self.widened(more.layout)
        more = more.widened(wide.layout) if wide.layout.tree is OPTIONAL else more
        arrays = list(map(_native.array_extend, wide.arrays, more.arrays))
        return Packed(wide.layout, arrays, self.length + more.length)

    def sliced(self, start: Any, stop: Any, step: int) -> "Packed":
        arrays = [_native.array_slice(array, start, stop, step) for array in self.arrays]
        return Packed(self.layout, arrays, _native.slice_length(self.length, start, stop, step))

    def _join(self, index: int, axis: int, stacked: bool) -> Tensor:
        """The tensors of one column, stacked or concatenated."""
        array, column = self._columns()[index]
        joined: Tensor = (_native.array_stack if stacked else _native.array_concatenate)(
            array, axis
        )
        each = 1 if stacked else column.shape[axis]
        if same(each, ANY_SIZE) or same(joined.shape[axis], self.length * each):
            return joined
        shape = list(joined.shape)
        shape[axis] = self.length * each
        return joined.reshape(shape)

    def _stack_all(self, dtype: Any) -> Tensor:
        """The items along axis 0, with the dtype that they would eagerly be promoted to."""

        def combine(parts: list[tuple[Tensor, Any]], axis: int | None = 1) -> tuple[Tensor, Any]:
            common = dtype or _native.common_dtype([example for _, example in parts])
            tensors = [tensor.astype(common, copy=False) for tensor, _ in parts]
            return tensors[0] if axis is None else ambi.stack(tensors, axis), ambi.zeros((), common)

        columns = enumerate(self.layout.columns)
        leaves = [(self._join(index, 0, True), column.example()) for index, column in columns]
        return combine([self.layout.fold(leaves, combine)], None)[0]

    def _with_zeros(self) -> "Packed":
        """With one more item, so that there is one to join."""
        (column,) = self.layout.columns
        zeros = ambi.zeros(column.shape, column.dtype) if column.shape else column.example()
        return self.stored("put", None, zeros)

    def scalars(self) -> Tensor:
        """Items that are numbers or 0-d tensors, as a vector in their own dtype."""
        return self._with_zeros()._join(0, 0, True)[:-1]

    def stack(self, axis: int) -> Tensor:
        joined = self._present()._stack_all(None)
        return joined if same(axis, 0) else ambi.moveaxis(joined, 0, axis).copy()

    def concatenate(self, axis: int | None) -> Tensor:
        if self.layout.tree is OPTIONAL:
            return self._present().concatenate(axis)
        if self.layout.tree is None and axis is not None:
            return self._join(0, axis, False)
        if axis is None and not any(column.is_ragged() for column in self.layout.columns):
            return self.stack(0).reshape(-1)
        raise ConversionError("to concatenate a list of varying length, give tensors and an axis")

    def _item_rank(self) -> int:
        layout = self._present().layout
        if layout.tree is not None:
            raise ConversionError("to join a list of varying length so, give it tensors as items")
        return len(layout.columns[0].shape)

    def _joined_along(self, axis: int, rank: int) -> Tensor:
        """Items of `rank` axes or more are concatenated, and others stacked along a new `axis`."""
        own = self._item_rank()
        if own >= rank:
            return self.concatenate(axis)
        stacked = self.stack(min(axis, own))
        return stacked[(None,) * (axis - own)] if axis else stacked

    def vstack(self, _: None) -> Tensor:
        joined = self._joined_along(0, 2)
        return joined if joined.ndim > 1 else joined[:, None]

    def hstack(self, _: None) -> Tensor:
        return self._joined_along(int(self._item_rank() > 1), 1)

    def dstack(self, _: None) -> Tensor:
        return self._joined_along(2, 3)

    def column_stack(self, _: None) -> Tensor:
        return self._joined_along(1, 2)

    def asarray(self, dtype: Any) -> Tensor:
        """An empty list gives a vector of the default dtype, whatever its items would have been."""
        if self.layout.tree is OPTIONAL:
            return self._present().asarray(dtype)
        first = self.layout.columns[0]
        own = _native.common_dtype([first.example()])
        if self.layout.tree is None and not first.shape and (dtype or own == ambi.float32):
            return self.scalars().astype(dtype or own)
        _native.require_items(self.length)
        return self._stack_all(dtype)

    def total(self, start: Any) -> Any:
        """Python's `sum`, of tensors. There are some, unless `start` has their shape."""
        column = self.layout.columns[0]
        like_start = isinstance(start, Tensor) and same(start.shape, column.shape)
        terms = self._with_zeros() if like_start else self
        dtype = _native.common_dtype([start, column.example()])
        return start + terms._join(0, 0, True).sum(0, dtype)
