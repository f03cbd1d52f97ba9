"""Tuples that meet lazy values: comparing them, unpacking, and `tuple` of a tensor array."""

from collections import abc
from collections.abc import Callable
from typing import Any, NoReturn

from ambi import _native
from ambi._native import ConversionError, Size, Tensor
from ambi.static._converted.sequences import Sequence
from ambi.static._values import lists
from ambi.static._values.numbers import is_symbolic, length
from ambi.static._values.packed import Packed

_SIMPLE = (bool, int, float, str, type(None))


def _pairs(left: Any, right: Any) -> list[tuple[Any, Any]] | None:
    """What must be equal for two nests of numbers to be. None if they hold anything else."""
    kinds = type(left), type(right)
    if kinds not in ((tuple, tuple), (list, list)):
        is_simple = all(type(x) in _SIMPLE or is_symbolic(x) for x in (left, right))
        return [(left, right)] if is_simple else None
    pairs = [(len(left), len(right))]
    for a, b in zip(left, right, strict=False):
        if (inner := [] if a is b else _pairs(a, b)) is None:
            return None
        pairs += inner
    return pairs


def equal(left: Any, right: Any) -> Any:
    """`left == right`, or None unless they are tuples or lists, such as shapes, of lazy numbers."""
    pairs = _pairs(left, right) if type(left) in (tuple, list) else None
    if not pairs or not any(is_symbolic(a) or is_symbolic(b) for a, b in pairs):
        return None
    result: Any = True
    for a, b in pairs:
        if (match := a == b) is False:
            return False
        result = match if result is True else result if match is True else result & match
    return result


def unpacked(items: Any, count: int) -> Any:
    """What to unpack into `count` names. If only a run can tell the length, it checks that."""
    kind = type(items)
    if kind not in (lists.TensorArray, LazyTuple) and not (kind is Tensor and items.ndim):
        return items
    if type(size := length(items)) is not Size or _native.has_example(size):
        return items
    _native.require_count(size, count)
    return [items[index] for index in range(count)]


class LazyTuple(Sequence):
    """`tuple` of a tensor array. It can be indexed, looped over, joined and returned."""

    def __init__(self, packed: Packed) -> None:
        self._items = lists.new(packed)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return tuple

    def _length(self) -> Any:
        return length(self._items)

    def item(self, turn: Any) -> Any:
        found = self._items[turn]
        return tuple_of(found) if type(turn) is slice else found

    def _join_items(self, function: str, option: Any) -> Tensor:
        joined: Tensor = getattr(lists.packed_of(self._items), function)(option)
        return joined

    def recipe(self) -> tuple[Callable[..., Any], tuple[Tensor, ...]]:
        as_list, tensors = lists.recipe(self._items)
        return lambda *results: tuple_of(as_list(*results)), tensors

    def _refuse(self, *_: Any) -> NoReturn:
        raise ConversionError(
            "Python needs the length of this tuple, which only a run can tell; keep it a list"
        )

    __len__ = __eq__ = __hash__ = __repr__ = __reduce_ex__ = count = index = _refuse
    __add__ = __radd__ = __mul__ = __rmul__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse


abc.Sequence.register(LazyTuple)  # so that a pattern asks for its length


def tuple_of(*args: Any, **kwargs: Any) -> Any:
    """What stands for `tuple`."""
    if len(args) == 1 and not kwargs:
        (items,) = args
        if type(items) is LazyTuple:
            return items
        if lists.is_array(items) and not lists.settle(length(items))[1]:
            return LazyTuple(lists.packed_of(items))
    return tuple(*args, **kwargs)
