"""The public functions on tensor arrays, for code that builds its control flow by hand."""

import operator
from typing import Any

import ambi
from ambi._native import Tensor
from ambi.static._converted.plain_lists import get_item
from ambi.static._values.layouts import take_apart
from ambi.static._values.lists import is_array, packed_of, restore, settle
from ambi.static._values.numbers import length, to_size
from ambi.static._values.packed import Packed


def _one_index(index: Any) -> Any:
    return ambi.asarray(index).reshape(()) if getattr(index, "ndim", 0) else index


def create_array(dtype: Any) -> list[Tensor]:
    """An empty array for tensors of this dtype.

    It is a Python list. One that changes in `cond` or `while_loop` becomes part of the program.
    """
    ambi.promote_types(dtype, dtype)  # which checks it
    return []


def array_write(x: Any, i: Any, array: list[Tensor] | None = None) -> list[Tensor]:
    """Set item `i` of `array`, or append `x` if `i` is its length. Returns the array, or a new one.

    `i` is an int or a tensor of one element.
    """
    items, x = [] if array is None else array, ambi.asarray(x)
    index, known = settle(_one_index(i))
    if is_array(items) or not known:
        packed = packed_of(items) if is_array(items) else Packed.of(items, take_apart(x)[0])
        restore(items, packed.stored("put", to_size(index), x))
    elif operator.index(index) == len(items):
        items.append(x)
    else:
        items[index] = x
    return items


def array_read(array: list[Tensor], i: Any) -> Tensor:
    """Item `i` of `array`. `i` is an int or a tensor of one element."""
    item: Tensor = (operator.getitem if is_array(array) else get_item)(array, _one_index(i))
    return item


def array_length(array: list[Tensor]) -> Tensor:
    """The number of items, as a 0-d int64 tensor."""
    return ambi.asarray(length(array))
