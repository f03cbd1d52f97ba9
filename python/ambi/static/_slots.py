"""Values that leave a block, or go round a loop, as tensors of its node.

A slot is made from a *column*: what one place holds on each path, with DEAD where it is not read.
"""

import enum
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import ambi
from ambi import _native
from ambi._native import Tensor
from ambi.static import _lists as lists
from ambi.static import _numbers as numbers
from ambi.static._arrays import LazyArray, LazyScalar, LazyValue
from ambi.static._merging import DEAD
from ambi.static._packed import PARTS

Column = Sequence[Any]

_NUMBER_TYPES = (bool, int, float)  # each holds the values of those before it
_NUMBER_TYPE_OF_KIND = {"b": bool, "i": int, "u": int}
_HALF_PRECISION = {"float16": 11, "bfloat16": 8}  # in bits


class Slot:
    form: Any  # the tensors of two slots of one form have the same dtypes and ranks
    width = 1  # how many tensors

    def __init__(self, column: Column) -> None:
        self.column = column

    def pack(self, value: Any) -> Sequence[Any]:
        """The tensors for one of the column's values. Call it in the block that made the value."""
        raise NotImplementedError

    def unpack(self, tensors: Sequence[Any], turns: Any) -> Any:
        """The merged value. `turns` is None, except after a loop."""
        return tensors[0]


class NumberSlot(Slot):
    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self.form = max(map(number_type, alive(column)), key=_NUMBER_TYPES.index)

    def pack(self, value: Any) -> Sequence[Any]:
        if not numbers.is_symbolic(value):
            return [self.form(value)]
        return [
            value
            if number_type(value) is self.form
            else _native.to_number(value, self.form.__name__)
        ]

    def is_exact(self) -> bool:
        constants = [value for value in alive(self.column) if type(value) is int]
        if self.form is float:
            return all(abs(value) <= 2**53 for value in constants)
        return all(-(2**63) <= value < 2**63 for value in constants)


class TensorSlot(Slot):
    """Tensors of one dtype and rank. Numbers beside them take the shape of the first."""

    def __init__(self, column: Column) -> None:
        super().__init__(column)
        self._tensors = [value for value in alive(column) if not number_type(value)]
        self.numbers = [value for value in alive(column) if number_type(value)]
        self.model = self._tensors[0]
        self.shape, self.dtype = self.model.shape, _native.dtype(self.model.dtype)
        self.form = self.dtype, len(self.shape)

    def pack(self, value: Any) -> Sequence[Any]:
        if number_type(value):
            return [ambi.full(self.shape, value, dtype=self.dtype)]
        return [ambi.asarray(value)]

    def unpack(self, tensors: Sequence[Any], turns: Any) -> Any:
        if any(issubclass(type(value), Tensor) for value in self._tensors):
            return tensors[0]
        is_array = any(type(value) in (np.ndarray, LazyArray) for value in self._tensors)
        return (LazyArray if is_array else LazyScalar)(tensors[0])

    def is_exact(self) -> bool:
        if any((_native.dtype(x.dtype), x.ndim) != self.form for x in self._tensors):
            return False
        return all(holds(self.dtype, number) for number in self.numbers)


class OptionalSlot(Slot):
    """A tensor or a number that is None on some paths. `filler` is the shape to give it there."""

    width = 2

    def __init__(self, column: Column, inner: NumberSlot | TensorSlot, filler: list[Any]) -> None:
        super().__init__(column)
        self.form = inner.form, None
        self._inner, self._filler = inner, filler

    def pack(self, value: Any) -> Sequence[Any]:
        if value is None and isinstance(self._inner, TensorSlot):
            return [False, ambi.zeros(self._filler, dtype=self._inner.dtype)]
        if value is None:
            return [False, self._inner.form()]
        if not _native.may_be_none(value):
            return [True, *self._inner.pack(value)]
        present = _native.absence(value) ^ True
        return [present, *self._inner.pack(_native.gradient_or_zeros(value))]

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


def may_be_none(value: Any) -> bool:
    return value is None or bool(_native.may_be_none(value))


def is_tensor_like(value: Any) -> bool:
    kind = type(value)
    if kind is np.ndarray or issubclass(kind, (np.generic, LazyValue)):
        return value.dtype.kind in "biufc"
    return issubclass(kind, Tensor)


def holds(dtype: Any, number: Any) -> bool:
    """Whether a tensor can stand for a number. Only float32 and wider may round it."""
    widest = _NUMBER_TYPE_OF_KIND.get(dtype.kind, float)
    wide = widest is float and dtype.name not in _HALF_PRECISION
    if _NUMBER_TYPES.index(number_type(number)) > _NUMBER_TYPES.index(widest):
        return False
    if number_type(number) is bool:
        return True
    if numbers.is_symbolic(number):
        return wide or dtype == ambi.int64
    if widest is int:
        return bool(np.iinfo(dtype.name).min <= number <= np.iinfo(dtype.name).max)
    if number == 0 or (type(number) is float and not math.isfinite(number)):
        return True
    limits = np.finfo("float32" if dtype == ambi.bfloat16 else dtype.name)
    if not float(limits.smallest_normal) <= abs(number) <= float(limits.max):
        return False
    return wide or (math.frexp(number)[0] * 2 ** _HALF_PRECISION[dtype.name]).is_integer()


def describe(value: Any) -> str:
    """A value in words, for a message about two that do not merge."""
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
