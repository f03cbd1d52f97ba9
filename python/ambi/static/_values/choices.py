"""A value whose kind only a run can tell, such as `0` on one path and a tensor on another.

A choice has an option for each kind, and a lazy number that says which one this run has; the others
hold fillers. An operation on it is a branch over the options. The results merge again, so
`total + x` is a plain tensor, and an option for which it raises does so in the runs that have it.
"""

import functools
import math
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any, NoReturn

from ambi import _native
from ambi._native import ConversionError, Number, Size, Tensor
from ambi.static._code.source import origin_of

MAX_CASES = 64  # combinations of options that one operation is traced for

_BINARY = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
_AS_THEY_ARE = "neg pos abs invert lt le eq ne gt ge setitem delitem"
_NEEDING_ONE = "hash int float complex index contains next enter exit str format reduce_ex"


class Choice:
    __slots__ = ("_options", "_which")
    __array_ufunc__ = None  # so that NumPy leaves its operators to the reflected methods

    _which: Any
    _options: tuple[Any, ...]

    def __init__(self, which: Any, options: Sequence[Any]) -> None:
        object.__setattr__(self, "_which", which)
        object.__setattr__(self, "_options", tuple(options))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` has no one answer, so only the capture's own code may ask."""
        if _native.is_tracing() and not _is_ours(sys._getframe(1)):
            self._refuse()
        return Choice

    def __getattr__(self, name: str) -> Any:
        if name == "__array_interface__":
            self._refuse()
        if name == "_lazy_tensor" and _tensors_in(self):  # C asks for it in place of a tensor
            caller = sys._getframe(1)
            if not _is_ours(caller) and not origin_of(caller.f_code):
                return narrowed(self, "code that is not converted")
        if name == "_lazy_tensor" or (name.startswith("__") and name != "__name__"):
            raise AttributeError(f"'Choice' object has no attribute {name!r}")
        return _converted(getattr, self, name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        roots = [*args, *kwargs.values()]
        return split(self, lambda option: _call(option, *args, **kwargs), roots)

    def __repr__(self) -> str:
        return self._refuse() if _native.is_tracing() else f"<{_in_words(self)}>"

    def __bool__(self) -> Any:
        return _converted(bool, self)

    def __len__(self) -> Any:
        return _converted(len, self)

    def __iter__(self) -> Iterator[Any]:
        items: tuple[Any, ...] = apply(tuple, self)
        if is_choice(items):
            self._refuse()
        return iter(items)

    def __getitem__(self, key: Any) -> Any:
        from ambi.static._converted.operators import indexed  # It builds on this module.

        return apply(lambda container, key: indexed(container)[key], self, key)

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise ConversionError(
            f"a tensor condition decides whether this value is {_in_words(self)}, and Python needs "
            "to know here; give it one type, dtype and rank on every path"
        )


class _Augmenting(Choice):
    """The right operand of `+=` or its kin, for which Python falls back on the reflected method."""

    __slots__ = ()


_SEARCHED = {Choice, tuple, list, slice}


def is_choice(value: Any) -> bool:
    return type(value) is Choice


def options_of(value: Any) -> tuple[Any, ...]:
    return value._options if is_choice(value) else (value,)


def position_among(value: Any, positions: list[int]) -> Any:
    """The position of a run's option in another choice, given that of each option."""
    if is_choice(value) and positions == [*range(len(positions))]:
        return value._which
    chosen = positions[-1]
    for index, position in enumerate(positions[:-1]):
        chosen = _native.number_choose(value._which == index, position, chosen)
    return chosen


def augmenting(value: Any) -> Any:
    """What to use as the right operand of an augmented assignment, so that it is made in place."""
    return _Augmenting(value._which, value._options) if is_choice(value) else value


def recipe(choice: Choice) -> tuple[Callable[..., Any], list[Any]]:
    """A function, and the values from which it gives the option of a run."""
    return operator.getitem, [choice._options, choice._which]


def among(values: Any, in_lists: bool = False) -> list[Choice]:
    """The choices in a value, its tuples and its slices."""
    kind = type(values)
    if kind is slice:
        return among((values.start, values.stop, values.step))
    if kind is tuple or (in_lists and kind is list):
        if _SEARCHED.isdisjoint(map(type, values)):
            return []
        return [choice for value in values for choice in among(value, in_lists)]
    return [values] if kind is Choice else []


def _replaced(value: Any, choice: Choice, option: Any, in_lists: bool) -> Any:
    if value is choice:
        return option
    if is_choice(value) or not among(value, in_lists):
        return value
    if type(value) is slice:
        return slice(*_replaced((value.start, value.stop, value.step), choice, option, False))
    return type(value)(_replaced(item, choice, option, in_lists) for item in value)


def apply(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """`function(*args, **kwargs)`, with this run's option for each choice among the arguments."""
    return _apply(function, (*args, *kwargs.values()), tuple(kwargs), False)


def apply_reading(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """The same with those in lists too, for a function that neither changes nor keeps a list."""
    return _apply(function, (*args, *kwargs.values()), tuple(kwargs), True)


def _apply(function: Any, values: tuple[Any, ...], keys: tuple[str, ...], in_lists: bool) -> Any:
    found = [*{id(choice): choice for choice in among(values, in_lists)}.values()]
    if not found:
        count = len(values) - len(keys)
        return function(*values[:count], **dict(zip(keys, values[count:], strict=True)))
    if math.prod(len(choice._options) for choice in found) > MAX_CASES:
        found[0]._refuse()

    def case(option: Any) -> Any:
        return _apply(function, _replaced(values, found[0], option, in_lists), keys, in_lists)

    return split(found[0], case, [function, *values])


def split(choice: Choice, case: Callable[[Any], Any], roots: list[Any], first: int = 0) -> Any:
    """The merged results of `case`, for the options from `first` on."""
    from ambi.static._blocks.branches import branch  # It builds on this module.

    if first == len(choice._options) - 1:
        return case(choice._options[first])
    (result,) = branch(
        _native.to_predicate(choice._which == first),
        lambda: [case(choice._options[first])],
        lambda: [split(choice, case, roots, first + 1)],
        ["this expression"],
        [choice, *roots],
    )
    return result


def narrowed(value: Any, purpose: str) -> Any:
    """For code that needs one kind: the last tensor option. A run that has another is refused."""
    from ambi.static._blocks.branches import refuse_unless

    if not is_choice(value):
        return value
    index = max(_tensors_in(value), default=len(value._options) - 1)
    refuse_unless(
        value._which == index,
        f"{purpose} needs one type, but a tensor condition decides whether this value is "
        f"{_in_words(value)}; give it one type, dtype and rank on every path",
    )
    return value._options[index]


def _tensors_in(choice: Choice) -> list[int]:
    return [i for i, option in enumerate(choice._options) if issubclass(type(option), Tensor)]


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("ambi.static")


def _in_words(choice: Choice) -> str:
    from ambi.static._blocks.slots import describe

    return describe(choice)


def _call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    from ambi.static._rewriting.conversion import convert

    return apply(convert(function), *args, **kwargs)


def _converted(function: Any, /, *args: Any) -> Any:
    return apply(functools.partial(_call, function), *args)


def _operate(function: Any, *operands: Any) -> Any:
    """With None, a number's value does not matter, and a real one gives the error's own words."""
    if len(operands) == 2 and any(operand is None for operand in operands):
        operands = tuple(x.__class__() if type(x) in (Number, Size) else x for x in operands)
    return _call(function, *operands)


def _method(function: Any) -> Callable[..., Any]:
    return lambda *operands: apply(functools.partial(_operate, function), *operands)


def _reflected(function: Any) -> Callable[..., Any]:
    return lambda self, other: _method(function)(other, Choice(self._which, self._options))


def _add_methods() -> None:
    for name in _BINARY.split():
        plain, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")
        setattr(Choice, f"__{name}__", _method(plain))
        setattr(Choice, f"__i{name}__", _method(in_place))
        setattr(Choice, f"__r{name}__", _reflected(plain))
        setattr(_Augmenting, f"__r{name}__", _reflected(in_place))
    for name in _AS_THEY_ARE.split():
        setattr(Choice, f"__{name}__", _method(getattr(operator, name)))
    for function in (divmod, round, setattr, delattr):
        setattr(Choice, f"__{function.__name__}__", _method(function))
    for name in _NEEDING_ONE.split():
        setattr(Choice, f"__{name}__", Choice._refuse)


_add_methods()
