"""Values that leave a block, or go round a loop, as tensors of its node.

A slot is made from a *column*: what one place holds on each path, with DEAD where it is not read.
"""

import enum
from collections.abc import Sequence
from typing import Any

import numpy as np

import ambi
from ambi import _native
from ambi._native import Tensor
from ambi.static._blocks.merging import DEAD
from ambi.static._values import lists, numbers
from ambi.static._values.arrays import LazyArray, LazyScalar, LazyValue
from ambi.static._values.choices import is_choice, options_of
from ambi.static._values.packed import PARTS
from ambi.static._values.sealed import Row

Column = Sequence[Any]

_NUMBER_TYPES = (bool, int, float)


class Slot:
    form: Any  # the tensors of two slots of one form have the same dtypes and ranks
    width = 1  # how many tensors

    def __init__(self, column: Column) -> None:
        self.column = column

    def pack(self, value: Any) -> Sequence[Any]:
        """The tensors for one of the column's values. Call it in the block that made the value."""
        raise NotImplementedError

    def filler(self) -> Sequence[Any]:
        """Tensors that nothing will read, for a loop to begin with."""
        raise NotImplementedError

    def unpack(self, tensors: Sequence[Any], turns: Any) -> Any:
        """The merged value. `turns` is None, except after a loop."""
        return tensors[0]


class NumberSlot(Slot):
    """Numbers of one type."""

    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self.form = number_type(alive(column)[0])

    def pack(self, value: Any) -> Sequence[Any]:
        return [value]

    def filler(self) -> Sequence[Any]:
        return [self.form()]

    def fits(self) -> bool:
        return all(-(2**63) <= value < 2**63 for value in self.column if type(value) is int)


class TensorSlot(Slot):
    """Values of one `tensor_form`. `shape` is one that they may have outside their blocks."""

    def __init__(self, column: Column, shape: list[Any]) -> None:
        super().__init__(column)
        self.form = tensor_form(next(value for value in alive(column) if value is not None))
        self._shape = shape

    def pack(self, value: Any) -> Sequence[Any]:
        return [ambi.asarray(value)]

    def filler(self) -> Sequence[Any]:
        return [ambi.zeros(self._shape, dtype=self.form[1])]

    def unpack(self, tensors: Sequence[Any], turns: Any) -> Any:
        return tensors[0] if self.form[0] is Tensor else self.form[0](tensors[0])


class GradientSlot(TensorSlot):
    """Gradients that some runs leave as None, which C knows as a tensor with a flag."""

    width = 2

    def __init__(self, column: Column, shape: list[Any]) -> None:
        super().__init__(column, shape)
        self.form = *self.form, None

    def pack(self, value: Any) -> Sequence[Any]:
        if value is None:
            return self.filler()
        if not _native.may_be_none(value):
            return [True, value]
        return [_native.absence(value) ^ True, _native.gradient_or_zeros(value)]

    def filler(self) -> Sequence[Any]:
        return [False, *super().filler()]

    def unpack(self, tensors: Sequence[Any], turns: Any) -> Any:
        return _native.only_if(tensors[1], tensors[0])


class ArraySlot(Slot):
    """The saved contents of lists that must become one tensor array."""

    def __init__(self, column: Column, layout: Any) -> None:
        super().__init__(column)
        self.form = layout
        self.width = PARTS * len(layout.columns)

    def pack(self, value: Any) -> Sequence[Any]:
        return lists.pack(value, self.form)

    def unpack(self, tensors: Sequence[Any], turns: Any) -> Any:
        if turns is None or any(value is DEAD for value in self.column):
            return lists.unpack(self.form, tuple(tensors))
        initial, begin, end = self.column
        return lists.after_loop(self.form, tuple(tensors), initial, begin, end, turns)


def alive(column: Column) -> list[Any]:
    return [value for value in column if value is not DEAD]


def number_type(value: Any) -> Any:
    """bool, int or float for a Python number or a lazy one, and else None."""
    if numbers.is_symbolic(value):
        return value.__class__
    return type(value) if type(value) in _NUMBER_TYPES else None


def is_tensor_like(value: Any) -> bool:
    kind = type(value)
    if kind is np.ndarray or issubclass(kind, (np.generic, LazyValue)):
        return value.dtype.kind in "biufc"
    return issubclass(kind, Tensor)


def tensor_form(value: Any) -> tuple[Any, ...]:
    """The class that stands for a value in a trace, its dtype and its rank."""
    kind = type(value)
    is_array = kind is np.ndarray or kind is LazyArray
    stand_in = Tensor if issubclass(kind, Tensor) else LazyArray if is_array else LazyScalar
    return stand_in, _native.dtype(value.dtype), value.ndim


def describe(value: Any) -> str:
    """A value in words, for a message about two that do not merge."""
    if is_choice(value):
        return " or ".join(map(describe, options_of(value)))
    if issubclass(type(value), Row):
        return f"a dict with the keys {list(value._fields)}"
    if is_tensor_like(value):
        noun = "tensor" if issubclass(type(value), Tensor) else "NumPy value"
        return f"a {value.ndim}-d {value.dtype.name} {noun}"
    if numbers.is_symbolic(value):
        return f"a Python {value.__class__.__name__}"
    if issubclass(type(value), enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if value is None or type(value) in (*_NUMBER_TYPES, str):
        return f"{value!r:.40}"
    name = "list" if lists.is_array(value) else type(value).__name__
    length = f" of length {len(value)}" if type(value) is tuple else ""
    return f"{'an' if name[0] in 'AEIOaeio' else 'a'} {name}{length}"
