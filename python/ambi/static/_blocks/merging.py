"""What a variable holds where the paths through a branch or a loop give it no one value."""

from collections.abc import Callable
from typing import Any, NoReturn

from ambi._native import Tensor
from ambi.static._blocks import heap
from ambi.static._code.source import Place, refusal
from ambi.static._outside.watcher import calling_place, current
from ambi.static._values import numbers


class _Marker:
    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return self._name


UNDEFINED: Any = _Marker("UNDEFINED")  # the name is unbound on this path
DEAD: Any = _Marker("DEAD")  # the value is never read on this path, so it merges with anything


class Unreachable(BaseException):
    """Every path to here raises when the program runs. The argument is one of those errors."""


class Unmerged:
    """Stands for values that have no static form together. Only using it is refused.

    `isinstance` counts as a use, so code that just passes values on must look at `type(value)`.
    """

    __slots__ = ("_place", "_reason")

    def __init__(self, reason: str, place: Place) -> None:
        self._reason, self._place = reason, place

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        message, (file, line) = self._reason, calling_place()
        if current() and file == self._place[0] and line > self._place[1]:
            message += f" (it is used at line {line})"
        raise refusal(message, self._place)

    __class__ = property(_refuse)


_OPERATORS = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
_PROTOCOLS = (
    "lt le eq ne gt ge hash bool int float complex index round trunc floor ceil neg pos abs invert "
    "len iter next reversed contains getitem setitem delitem getattr call enter exit array "
    "repr str format reduce_ex"
)
for _name in (*_PROTOCOLS.split(), *_OPERATORS.split(), *(f"r{n}" for n in _OPERATORS.split())):
    setattr(Unmerged, f"__{_name}__", Unmerged._refuse)


def check_usable(value: Any) -> None:
    """For the uses that an object cannot see, such as `is` and `type`."""
    if type(value) is Unmerged:
        value._refuse()


def identical(a: Any, b: Any) -> bool:
    """Python's `is`. It is refused where only a run could tell."""
    check_usable(a)
    check_usable(b)
    if a is b:
        return True
    alike = type(a) is type(b) or (issubclass(type(a), Tensor) and issubclass(type(b), Tensor))
    if alike and heap.may_be_one(a, b):
        raise refusal(
            "`is` cannot tell which object a tensor condition has chosen; keep a flag beside it",
            calling_place(),
        )
    return False


def _one_answer(value: Any, question: Callable[[type], Any]) -> Any:
    """The answer for each class that a merged value may have, which must be the same."""
    classes = heap.classes_of(value)
    answer, *others = {question(kind) for kind in classes}
    if others:
        names = " or ".join(sorted(kind.__name__ for kind in classes))
        raise refusal(
            f"a tensor condition decides whether this value is a {names}; test it with `is None`, "
            "or give it one type on every path",
            calling_place(),
        )
    return answer


def _isinstance(value: Any, kinds: Any, /) -> Any:
    if not heap.classes_of(value):
        return isinstance(value, kinds)
    return _one_answer(value, lambda kind: issubclass(kind, kinds))


def _type(*args: Any, **kwargs: Any) -> Any:
    if len(args) == 1:
        check_usable(args[0])
        if heap.classes_of(args[0]):
            return _one_answer(args[0], lambda kind: kind)
    return numbers.REPLACEMENTS[type](*args, **kwargs)


# What converted code calls for these, which could tell a merged value from the eager one.
REPLACEMENTS: dict[Any, Callable[..., Any]] = {isinstance: _isinstance, type: _type}
