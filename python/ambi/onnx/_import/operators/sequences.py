"""Operators on sequences and optionals.

An optional is its value or None, so whether it has one never depends on a run.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

import ambi
from ambi import _native
from ambi._native import Tensor, require_zero
from ambi.onnx._import.blocks import loop
from ambi.onnx._import.items import Items, Stored, appended, length_of, read, stored
from ambi.onnx._import.operators.common import axis_index, larger
from ambi.onnx._import.operators.shapes import along, of_sizes, pieces
from ambi.onnx._import.table import operator, register
from ambi.onnx._import.values import sizes, to_tensor

MOST_UNROLLED = 256  # items that are made one by one

register(
    {
        "Optional": lambda value=None, *, type=None: value,
        "OptionalHasElement": lambda value=None: to_tensor(np.array(value is not None)),
        "SequenceAt": lambda items, position: read(items, *sizes(position)),
        "SequenceConstruct": lambda *items: list(items),
        "SequenceEmpty": lambda *, dtype=None: [],
        "SequenceLength": lambda items: of_sizes([length_of(items)], ()),
    },
    raw=True,
)


@operator("OptionalGetElement", raw=True)
def _element(value: Any) -> Any:
    if value is None:
        raise ValueError("the optional is empty")
    return value


@operator("SequenceInsert", raw=True)
def _insert(items: Items, item: Tensor, position: Tensor | None = None) -> Items:
    if position is None:
        return appended(items, item)
    (index,) = sizes(position)
    require_zero(larger(abs(index) - length_of(items), 0), "the position is outside the sequence")
    if isinstance(items, list) and type(index) is int:
        return [*items[:index], item, *items[index:]]
    return Stored(*_native.array_store(stored(items, item), "insert", index, item))


@operator("SequenceErase", raw=True)
def _erase(items: Items, position: Tensor | None = None) -> Items:
    (index,) = [-1] if position is None else sizes(position)
    if isinstance(items, list) and type(index) is int:
        items = items.copy()
        del items[index]
        return items
    return Stored(*_native.array_pop(stored(items), index, False)[0])


@operator("ConcatFromSequence", raw=True)
def _concatenate(items: Items, *, axis: int, new_axis: int = 0) -> Any:
    if isinstance(items, list):
        return (ambi.stack if new_axis else ambi.concatenate)(items, axis)
    return (_native.array_stack if new_axis else _native.array_concatenate)(items.array, axis)


@operator("SplitToSequence", raw=True)
def _split(x: Tensor, split: Tensor | None = None, *, axis: int = 0, keepdims: int = 1) -> Items:
    size = x.shape[axis_index(axis, x.ndim)]
    if split is not None and split.ndim:
        return list(pieces(x, axis, sizes(split)))
    (each,) = [1] if split is None else sizes(split)
    require_zero(larger(1 - each, 0), "the length of the parts is not positive")

    def part(index: Any) -> list[Tensor]:
        if split is None:
            row = along(x, axis, index)
            return [ambi.expand_dims(row, axis) if keepdims else row]
        return [along(x, axis, slice(index * each, (index + 1) * each))]

    return _collect((size + each - 1) // each, part, 1)[0]


@operator("SequenceMap", raw=True)
def _map(first: Items, *others: Any, body: Any, outputs: int) -> tuple[Items, ...]:
    for items in others:
        if not isinstance(items, Tensor):
            require_zero(length_of(items) - length_of(first), "the sequences differ in length")

    def results(index: Any) -> Any:
        return body(*(x if isinstance(x, Tensor) else read(x, index) for x in (first, *others)))

    return tuple(_collect(length_of(first), results, outputs))


def _collect(count: Any, make: Callable[[Any], list[Tensor]], width: int) -> list[Items]:
    """`width` sequences, for each of which `make(index)` gives an item."""

    def turn(index: Any, sequences: list[Any]) -> tuple[Any, list[Any]]:
        return True, [appended(*pair) for pair in zip(sequences, make(index), strict=True)]

    sequences: list[Any] = [[] for _ in range(width)]
    if type(count) is not int or count > MOST_UNROLLED:
        return loop(count, True, turn, sequences)[0]
    for index in range(count):
        _, sequences = turn(index, sequences)
    return sequences
