"""What a `for` can run over without an iterator: a length, and an item for each turn.

Both may be symbolic, which lets the loop stay one in the program.
"""

import itertools
import operator
from collections.abc import Iterator
from typing import Any

from ambi import _native
from ambi._native import ConversionError, Tensor
from ambi.static._blocks.variables import any_set
from ambi.static._converted import plain_lists
from ambi.static._converted.constructs import check_that, test
from ambi.static._values import lists, numbers

ITERATOR_MAKERS = (enumerate, zip, reversed, itertools.count)


class Sequence:
    def _length(self) -> Any:
        """An int, a symbolic size, or None if there is no end. A list's may change."""
        raise NotImplementedError

    def item(self, turn: Any) -> Any:
        raise NotImplementedError

    def sources(self) -> list[Any]:
        """The objects that its items come from."""
        return []

    def is_python(self) -> bool:
        """Whether it has Python's items, which are best taken one by one."""
        return any(type(source) in (list, tuple) for source in self.sources())

    def __getitem__(self, turn: Any) -> Any:
        return self.item(turn)

    def __iter__(self) -> Iterator[Any]:
        for turn in itertools.count():
            length = self._length()
            if length is not None and turn >= operator.index(length):
                return
            yield self.item(turn)


def _extreme(a: Any, b: Any, largest: bool) -> Any:
    if type(a) is int and type(b) is int:
        return max(a, b) if largest else min(a, b)
    return _native.size_extreme(a, b, largest)


class Range(Sequence):
    """`range`, with bounds that may be symbolic. Converted code may hold one in its place."""

    def __init__(self, start: Any, stop: Any, step: Any) -> None:
        self.start, self.stop, self.step = start, stop, step
        if type(step) is int:
            span = stop - start if step > 0 else start - stop
            count = (span + abs(step) - 1) // abs(step)
        else:
            count = numbers.to_size(-(_native.to_number(start - stop, "int") // step))
        self._count = _extreme(count, 0, largest=True)

    @classmethod
    def of(cls, *bounds: Any) -> "Range":
        sizes = [numbers.to_size(bound) for bound in bounds]
        start, stop, step = (0, *sizes, 1) if len(sizes) == 1 else (*sizes, 1)[:3]
        check_that(step != 0, ValueError, "range() arg 3 must not be zero")
        return cls(start, stop, step)

    def _length(self) -> Any:
        return self._count

    def item(self, turn: Any) -> Any:
        return self.start + turn * self.step

    def holds(self, value: Any) -> Any:
        turn = (value - self.start) // self.step
        misses = (turn < 0, turn >= self._count, self.item(turn) != value)
        return any_set(map(test, misses)) ^ True

    def __bool__(self) -> bool:
        return bool(self._count)

    def _plain(self) -> range:
        return range(*map(operator.index, (self.start, self.stop, self.step)))

    def __len__(self) -> int:
        return operator.index(self._count)

    def __getitem__(self, key: Any) -> Any:
        if type(key) is slice:
            if key != slice(None, None, -1):
                return self._plain()[key]
            return Range(self.item(self._count - 1), self.start - self.step, -self.step)
        index = numbers.to_size(key)
        is_outside = any_set(map(test, (index < -self._count, index >= self._count)))
        check_that(is_outside ^ True, IndexError, "range object index out of range")
        return self.item(index % _extreme(self._count, 1, largest=True))

    def __eq__(self, other: object) -> bool:
        return self._plain() == other

    def __hash__(self) -> int:
        return hash(self._plain())

    def __repr__(self) -> str:
        return repr(self._plain())

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return range


class _Rows(Sequence):
    """Of a tensor, a tensor array, a list or a tuple."""

    def __init__(self, source: Any) -> None:
        self._source = source

    def _length(self) -> Any:
        return numbers.length(self._source)

    def item(self, turn: Any) -> Any:
        if type(turn) is not int and type(self._source) in (list, tuple):
            return plain_lists.get_item(self._source, turn)
        return self._source[turn]

    def sources(self) -> list[Any]:
        return [self._source]


class Count(Sequence):
    def __init__(self, start: Any = 0, step: Any = 1) -> None:
        self._start, self._step = start, step

    def _length(self) -> None:
        return None

    def item(self, turn: Any) -> Any:
        return self._start + turn * self._step


class Zip(Sequence):
    def __init__(self, *parts: Sequence) -> None:
        self._parts = parts

    def _length(self) -> Any:
        shortest = None
        for part in self._parts:
            if (length := part._length()) is not None:
                shortest = length if shortest is None else _extreme(shortest, length, False)
        return shortest

    def item(self, turn: Any) -> Any:
        return tuple([part.item(turn) for part in self._parts])

    def sources(self) -> list[Any]:
        return [source for part in self._parts for source in part.sources()]


class Reversed(Sequence):
    def __init__(self, forward: Sequence) -> None:
        self._forward, self._count = forward, forward._length()

    def _length(self) -> Any:
        return self._count

    def item(self, turn: Any) -> Any:
        return self._forward.item(self._count - 1 - turn)

    def sources(self) -> list[Any]:
        return self._forward.sources()


class Once:
    """An iterator over a sequence. A loop may take the sequence instead, which uses it up."""

    def __init__(self, sequence: Sequence) -> None:
        self._sequence = sequence
        self._items: Iterator[Any] | None = None
        self._is_taken = False

    def peek(self) -> Sequence | None:
        """The sequence, unless an item has been asked for."""
        if self._is_taken:
            raise ConversionError(
                "only a run can tell how far an earlier loop has advanced this iterator; make a "
                "new one for each loop"
            )
        return None if self._items else self._sequence

    def take(self) -> None:
        self._is_taken = True

    def __iter__(self) -> "Once":
        return self

    def __next__(self) -> Any:
        self.peek()
        self._items = self._items or iter(self._sequence)
        return next(self._items)


def _peek(iterable: Any) -> Sequence | None:
    kind = type(iterable)
    if kind is Once or issubclass(kind, Sequence):
        found: Sequence | None = iterable.peek() if kind is Once else iterable
        return found
    if kind is range:
        return Range(iterable.start, iterable.stop, iterable.step)
    if kind is list or kind is tuple or lists.is_array(iterable):
        return _Rows(iterable)
    has_rows = issubclass(kind, Tensor) or hasattr(kind, "_lazy_tensor")
    return _Rows(iterable) if has_rows and iterable.ndim else None


def sequence_of(iterable: Any) -> Sequence | None:
    """The sequence to run over in an iterable's place, if it has one."""
    sequence = _peek(iterable)
    if sequence is not None and type(iterable) is Once:
        iterable.take()
    return sequence


def has_symbolic_length(iterable: Any) -> bool:
    sequence = _peek(iterable)
    return sequence is not None and type(sequence._length()) is _native.Size


def iterator(function: Any, *args: Any, **kwargs: Any) -> Any:
    """Call `enumerate`, `zip`, `reversed` or `count`. On sequences, that gives a Once."""
    sequence = _combined(function, args, kwargs)
    if sequence is None:
        return function(*args, **kwargs)
    for argument in args:
        sequence_of(argument)  # which uses up an iterator
    return Once(sequence)


def _combined(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Sequence | None:
    if function is itertools.count:
        is_whole = all(type(n) in (int, _native.Size) for n in (*args, *kwargs.values()))
        return Count(*args, **kwargs) if is_whole else None
    parts = [_peek(argument) for argument in args]
    if not parts or parts[0] is None:
        return None
    if function is enumerate and len(args) + len(kwargs) <= 2 and kwargs.keys() <= {"start"}:
        return Zip(Count(*map(numbers.to_size, (*args[1:], *kwargs.values()))), parts[0])
    if function is reversed and len(args) == 1 and not kwargs:
        # A plain list's own iterator knows what to do if the list shrinks.
        return None if type(args[0]) in (Once, list) else Reversed(parts[0])
    known = [part for part in parts if part is not None]
    if function is zip and len(known) == len(parts) and kwargs.keys() <= {"strict"}:
        return Zip(*known) if not kwargs.get("strict") or _are_equally_long(known) else None
    return None


def _are_equally_long(parts: list[Sequence]) -> bool:
    """Where only a run can tell, it is made to."""
    first, *others = lengths = [part._length() for part in parts]
    kinds = set(map(type, lengths))
    if not kinds <= {int, _native.Size} or kinds == {int}:
        return kinds == {int} and len(set(lengths)) == 1
    for number, length in enumerate(others, start=2):
        earlier = "argument 1" if number == 2 else f"arguments 1-{number - 1}"
        for holds, word in (length >= first, "shorter"), (length <= first, "longer"):
            check_that(holds, ValueError, f"zip() argument {number} is {word} than {earlier}")
    return True
