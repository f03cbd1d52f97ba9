"""Lists whose length, or the index at which they are written, depends on tensors.

Such a list becomes a TensorArray in place, so every name for it sees the change. Its methods are
those of a list. What needs all the items in Python works only if the length is known.
"""

import dis
import functools
import gc
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

import ambi
from ambi import _native
from ambi._native import ConversionError, Size, Tensor
from ambi.static._values.layouts import ANY_SIZE, OPTIONAL, Layout, take_apart, unify
from ambi.static._values.numbers import has_elements, is_symbolic, to_size
from ambi.static._values.packed import Packed

Saved = tuple[Any, ...] | Packed

_ITERATORS: tuple[type, ...] = (type(iter([])), type(reversed([])))
_WHAT = "a list that changes under a condition or in a loop on tensors"


class _Seal:
    """All that a tensor array holds as a list: what C code meets if it bypasses the methods."""

    def __init__(self, packed: Packed) -> None:
        self.packed = packed

    def refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise ConversionError(f"{_WHAT} is used by code that needs a real list; use its methods")

    __array__ = __bool__ = __float__ = __index__ = __getattr__ = __repr__ = refuse
    __eq__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = refuse


def _compared(items: list[Any]) -> list[Any]:
    """The items for Python's own comparisons, which would miss one that is None in some runs."""
    if packed_of(items).layout.tree is OPTIONAL:
        raise ConversionError(f"{_WHAT} and may hold None cannot be compared; use `is None`")
    return list(items)


def _on_items(method: Callable[..., Any]) -> Any:
    """A method of list that needs every item of its operands."""

    def call(*args: Any) -> Any:
        return method(*(_compared(value) if is_array(value) else value for value in args))

    return call


def _on_plain(method: Callable[..., Any]) -> Any:
    """The same for one that changes the list."""

    def call(self: "TensorArray", *args: Any, **kwargs: Any) -> Any:
        restore(self, tuple(_compared(self)))
        return method(self, *args, **kwargs)

    return call


def _is_numeric(operand: Any) -> bool:
    """Whether an operator between a plain list and this would be arithmetic on arrays."""
    return isinstance(operand, (Tensor, np.ndarray))


class TensorArray(list[Any]):
    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return list

    def _length(self) -> Any:
        return packed_of(self).length

    def __len__(self) -> int:
        count, known = settle(self._length())
        if not known:
            raise ConversionError(
                f"Python needs the length of {_WHAT}, which only a run can tell; use a `for` loop "
                "or an index, or make it a tensor with ambi.asarray, stack or concatenate"
            )
        return operator.index(count)

    def __iter__(self) -> Iterator[Any]:
        index = 0
        while index < len(self):
            yield self[index]
            index += 1

    def __reversed__(self) -> Iterator[Any]:
        return (self[index] for index in reversed(range(len(self))))

    def __getitem__(self, index: Any) -> Any:
        if type(index) is slice:
            return new(packed_of(self).sliced(*_bounds(index)))
        return packed_of(self).read(_position(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        if type(index) is not slice:
            restore(self, packed_of(self).stored("write", _position(index), value))
            return
        start, stop, step = _bounds(index)
        if step != 1:
            _on_plain(list.__setitem__)(self, index, value)
            return
        front = self[: 0 if start is None else start]
        back = self[front._length() + self[start:stop]._length() :]
        front.extend(value)
        front.extend(back)
        restore(self, packed_of(front))

    def __delitem__(self, index: Any) -> None:
        if type(index) is not slice:
            self.pop(index)
        elif _bounds(index)[2] == 1:
            self[index] = ()
        else:
            _on_plain(list.__delitem__)(self, index)

    def append(self, item: Any, /) -> None:
        restore(self, packed_of(self).stored("put", None, item))

    def insert(self, index: Any, item: Any, /) -> None:
        restore(self, packed_of(self).stored("insert", to_size(index), item))

    def extend(self, items: Any, /) -> None:
        extend(self, items)

    def pop(self, index: Any = -1, /) -> Any:
        rest, item = packed_of(self).popped(to_size(index))
        restore(self, rest)
        return item

    def clear(self) -> None:
        restore(self, ())

    def reverse(self) -> None:
        restore(self, packed_of(self).sliced(None, None, -1))

    def copy(self) -> Any:
        return new(packed_of(self))

    __copy__ = copy

    def __iadd__(self, items: Any) -> Any:
        return NotImplemented if _is_numeric(items) else extended(self, items)

    def __mul__(self, count: Any) -> Any:
        return NotImplemented if _is_numeric(count) else list(self) * count

    __rmul__ = __mul__

    def __imul__(self, count: Any) -> Any:
        return NotImplemented if _is_numeric(count) else _on_plain(list.__imul__)(self, count)

    def __add__(self, other: Any) -> Any:
        return extended(self.copy(), other) if isinstance(other, list) else NotImplemented

    def __radd__(self, other: Any) -> Any:
        """Python comes here for `other += self` too, as a list has no numeric methods."""
        if type(other) is not list:
            return NotImplemented
        caller = sys._getframe(1)
        code = caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2]
        if code not in (_ADD, _ADD_IN_PLACE):
            raise ConversionError(f"to add {_WHAT} to another, write `+` or `+=`")
        return extended(other if code == _ADD_IN_PLACE else other.copy(), self)

    def __contains__(self, value: Any) -> Any:
        """Converted code calls this itself, so it may give a lazy bool."""
        packed = packed_of(self)
        if value is None and packed.layout.tree is OPTIONAL:
            return packed.missing().any().item()
        is_number = is_symbolic(value) or type(value) in (bool, int, float)
        if not is_number or packed.layout.tree is not None or packed.layout.columns[0].shape:
            return value in _compared(self)
        values = packed.scalars()
        exact = packed.layout.columns[0].is_number and isinstance(value, float)
        return ((values.astype("float64") if exact else values) == value).any().item()

    def __eq__(self, other: object) -> Any:
        if type(other) is list and not other:
            return self._length() == 0
        if not isinstance(other, list):
            return NotImplemented
        return _compared(self) == (_compared(other) if is_array(other) else other)

    def __ne__(self, other: object) -> Any:
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else equal ^ True

    def __repr__(self) -> str:
        return f"<tensor array of {packed_of(self).layout}>"

    def __reduce_ex__(self, protocol: Any) -> Any:
        return list, (list(self),)

    count, index = map(_on_items, (list.count, list.index))
    __lt__, __le__ = map(_on_items, (list.__lt__, list.__le__))
    __gt__, __ge__ = map(_on_items, (list.__gt__, list.__ge__))
    remove = _on_plain(list.remove)
    sort = _on_plain(list.sort)

    def _join_items(self, function: str, option: Any) -> Tensor:
        """What ambi's `function` gives: `option` is the axis of a join, or a dtype for asarray."""
        joined: Tensor = getattr(packed_of(self), function)(option)
        return joined


def _instruction(source: str) -> bytes:
    code = compile(source, "<addition>", "exec")
    found = next(i for i in dis.get_instructions(code) if i.opname == "BINARY_OP")
    return bytes([found.opcode, found.arg or 0])


_ADD, _ADD_IN_PLACE = _instruction("a + b"), _instruction("a += b")


def is_array(value: object) -> bool:
    return type(value) is TensorArray


def packed_of(items: list[Any]) -> Packed:
    if list.__len__(items) != 1 or type(seal := list.__getitem__(items, 0)) is not _Seal:
        raise ConversionError(f"{_WHAT} was changed by code that needs a real list")
    return seal.packed


def _position(index: Any) -> Any:
    if not hasattr(type(index), "__index__"):
        raise TypeError(f"list indices must be integers or slices, not {type(index).__name__}")
    return to_size(index)


def _bounds(index: slice) -> tuple[Any, Any, int]:
    start, stop = (None if bound is None else to_size(bound) for bound in (index.start, index.stop))
    return start, stop, 1 if index.step is None else operator.index(index.step)


# Through branches and loops


def save(items: list[Any]) -> Saved:
    """What a list of either kind holds now."""
    return packed_of(items) if is_array(items) else tuple(items)


def restore(items: list[Any], saved: Saved) -> None:
    """Make a list hold what was saved, as a plain list or as a tensor array."""
    kind = TensorArray if type(saved) is Packed else list
    if type(items) is not kind and (kind is TensorArray or is_array(items)):
        _check_convertible(items)
        _native.retype_list(items, kind)
    list.__setitem__(items, slice(None), [_Seal(saved)] if isinstance(saved, Packed) else saved)


def _check_convertible(items: list[Any]) -> None:
    if is_array(items):
        return
    if type(items) is not list:
        raise ConversionError(f"{_WHAT} must be a plain list, not a {type(items).__name__}")
    # Python's own iterator would go on by the list's memory, and end early.
    if items and any(type(user) in _ITERATORS for user in gc.get_referrers(items)):
        raise ConversionError(f"an iterator is in use over {_WHAT}; loop over a copy of it")


def new(saved: Saved) -> list[Any]:
    items: list[Any] = []
    restore(items, saved)
    return items


def make_plain(items: list[Any]) -> bool:
    """Turn a tensor array back into a plain list. False if its length is not a constant."""
    if is_array(items) and type(packed_of(items).length) is int:
        restore(items, tuple(items))
    return not is_array(items)


def layout_of(saved: Saved, leaving: bool = False) -> Layout | None:
    """With `leaving`, as it is seen from outside the open block."""
    if isinstance(saved, Packed):
        layout: Layout | None = saved.layout
    else:
        layout = functools.reduce(unify, (take_apart(item)[0] for item in saved), None)
    if layout and leaving:
        return layout.with_sizes(lambda size: ANY_SIZE if _native.is_local_size(size) else size)
    return layout


def pack(saved: Saved, layout: Layout) -> tuple[Tensor, ...]:
    packed = saved.widened(layout) if isinstance(saved, Packed) else Packed.of(saved, layout)
    return packed.tensors()


unpack = Packed.from_tensors


def after_loop(
    layout: Layout, tensors: Sequence[Tensor], initial: Saved, begin: Saved, end: Saved, turns: Any
) -> Packed:
    """What a loop's results stand for. If each turn adds as many items, it knows their number."""
    first, before, after = (
        saved.length if isinstance(saved, Packed) else len(saved) for saved in (initial, begin, end)
    )
    growth = after - before
    return unpack(layout, tensors, first + growth * turns if type(growth) is int else None)


def recipe(items: list[Any]) -> tuple[Callable[..., list[Any]], tuple[Tensor, ...]]:
    """A tensor array as results of a program, and what makes a list from their values."""
    packed = packed_of(items)
    # A symbol means nothing to a later call.
    layout = packed.layout.with_sizes(lambda size: 0 if type(size) is Size else size)
    return functools.partial(from_results, layout), packed.tensors()


def from_results(layout: Layout, *tensors: Any) -> list[Any]:
    packed = Packed.from_results(layout, [ambi.asarray(tensor) for tensor in tensors])
    if type(packed.length) is Size:
        return new(packed)
    return [] if packed.is_filler() else packed.items()


# For lists of either kind


def settle(index: Any) -> tuple[Any, bool]:
    """An index with real integers where the program can be made to have them, and if it has all."""
    if type(index) is slice:
        parts = [settle(part) for part in (index.start, index.stop, index.step)]
        return slice(*(part for part, _ in parts)), all(known for _, known in parts)
    if not is_symbolic(index) and not has_elements(index):
        return index, True
    size = to_size(index)
    known = type(size) is int or _native.has_example(size)
    return operator.index(size) if known else size, known


def extend(items: list[Any], more: Any, /) -> None:
    """`items.extend(more)`, for a list of either kind."""
    from ambi.static._blocks import loops as _loops  # which need this module
    from ambi.static._converted import sequences as _sequences  # which need this module

    sequence = _sequences.sequence_of(more)
    count = None if sequence is None else sequence._length()
    if is_array(more) and (is_array(items) or type(count) is Size):
        added = packed_of(more)
        own = packed_of(items) if is_array(items) else Packed.of(items, added.layout)
        restore(items, own.extended(added))
    elif sequence is not None and type(count) is Size:

        def turn(number: Any, _: list[Any]) -> tuple[bool, list[Any]]:
            items.append(sequence.item(number))
            return True, []

        _loops.loop(count, True, turn, [], [], [items, *sequence.sources()])
    elif is_array(items):
        for item in more:
            items.append(item)
    else:
        items.extend(more)


def extended(items: list[Any], more: Any) -> list[Any]:
    """For a list that is being made, as in `[*more]`."""
    extend(items, more)
    return items


def total(items: list[Any], start: Any) -> Any:
    """Python's `sum` of a tensor array."""
    from ambi.static._blocks import loops as _loops  # which need this module
    from ambi.static._converted import folds as _folds  # which need this module

    packed = packed_of(items)
    if packed.layout.tree is None and not (column := packed.layout.columns[0]).is_number:
        of_some = functools.partial(packed.total, start)
        return _folds.total_or_start(packed.length, of_some, start, column.shape, [])

    def turn(number: Any, values: list[Any]) -> tuple[bool, list[Any]]:
        return True, [values[0] + packed.read(number)]

    return _loops.loop(packed.length, True, turn, [start], ["the sum"], [])[0]
