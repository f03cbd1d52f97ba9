"""Python's built-in functions, for values that are known only when the program runs.

Operators need no help, as a Number or a Size can give another. But `int`, `len` and their kin must
give the real thing, so converted code calls what REPLACEMENTS has for them. On plain values, each
of those is the function that it replaces.
"""

import functools
import math
import operator
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from ambi import _native
from ambi._native import MISSING, Number, Size, Tensor
from ambi.static._values import choices
from ambi.static._values.arrays import LazyArray, LazyScalar, LazyValue

REPLACEMENTS: dict[Any, Callable[..., Any]] = {}


def is_symbolic(value: object) -> bool:
    """Whether a value is a lazy Python number or a symbolic size."""
    return type(value) is Number or type(value) is Size


def has_elements(value: object) -> bool:
    """Whether a value is a tensor, or stands for an array, and cannot be read now."""
    return isinstance(value, (Tensor, LazyValue)) and _native.is_tracing()


def _is_stand_in(value: object) -> bool:
    """Whether a value may have the `__class__` of what it stands for."""
    return is_symbolic(value) or str(type(value).__module__).startswith("ambi.static.")


def _is_lazy(value: object) -> bool:
    return is_symbolic(value) or has_elements(value)


def _written_in_python(value: object, name: str) -> Any:
    """A special method that may give a lazy number, which the built-in function would reject."""
    method = getattr(type(value), name, None)
    return method if type(method) is types.FunctionType else None


def length(value: Any) -> Any:
    """`len(value)`, as an int or a Size."""
    if isinstance(value, Tensor) and value.ndim and is_symbolic(value.shape[0]):
        return value.shape[0]
    if hasattr(type(value), "_length"):
        return value._length()
    if not (method := _written_in_python(value, "__len__")):
        return len(value)
    count = to_size(method(value))
    if type(count) is int and count < 0:
        raise ValueError("__len__() should return >= 0")
    return count


def truth(value: Any) -> Any:
    """Python's truth of a value: a bool, or a lazy 0-d bool Tensor where only a run can tell."""
    if value is True or value is False:
        return value
    if type(value) is Size:
        return truth(value != 0)
    if _is_lazy(value):
        return _native.to_predicate(value)
    if hasattr(type(value), "_length"):
        return truth(value._length())
    if method := _written_in_python(value, "__bool__"):
        return truth(answer) if isinstance(answer := method(value), bool) else bool(value)
    if not hasattr(type(value), "__bool__") and _written_in_python(value, "__len__"):
        return truth(length(value))
    return bool(value)


def to_size(value: Any) -> Any:
    """`operator.index(value)`, as an int or a Size."""
    if choices.is_choice(value):
        return to_size(choices.narrowed(choices.apply(to_size, value), "a size"))
    return _native.to_size(value) if _is_lazy(value) else operator.index(value)


def _replaces(function: Any, accepts: Callable[..., bool]) -> Callable[[Any], Any]:
    """Register what stands for `function` in the calls whose positional arguments it `accepts`."""

    def register(symbolic: Callable[..., Any]) -> Callable[..., Any]:
        def replacement(*args: Any, **kwargs: Any) -> Any:
            return (symbolic if args and accepts(*args) else function)(*args, **kwargs)

        REPLACEMENTS[function] = replacement
        return symbolic

    return register


def _one(*args: Any) -> bool:
    return len(args) == 1


def _one_lazy(*args: Any) -> bool:
    return len(args) == 1 and _is_lazy(args[0])


def _some_lazy(*args: Any) -> bool:
    return any(map(_is_lazy, args))


# Conversions


def _require_element(value: Any) -> None:
    if type(value) is LazyArray and value.ndim:
        raise _native.ConversionError("index a NumPy array before converting it to a number")


@_replaces(int, _one_lazy)
def _int(value: Any) -> Any:
    _require_element(value)
    return value if type(value) is Size else _native.to_number(value, "int")


@_replaces(float, _one_lazy)
def _float(value: Any) -> Any:
    _require_element(value)
    return _native.to_number(value, "float")


@_replaces(bool, _one)
@_replaces(operator.truth, _one)
def _bool(value: Any) -> Any:
    if type(value) is Size:
        return value != 0
    known = truth(value)
    return known if type(known) is bool else known.item()


@_replaces(operator.not_, _one)
def _not(value: Any) -> Any:
    return _bool(value) ^ True


@_replaces(type, lambda *args: _one(*args) and _is_stand_in(args[0]))
def _type(value: Any) -> Any:
    return value.__class__


_replaces(len, _one)(length)
_replaces(operator.index, _one)(to_size)


# Functions of math and NumPy


def _real(value: Any) -> Any:
    """An argument of a function of `math`."""
    return _float(value) if _is_lazy(value) else math.ldexp(value, 0)


def _math(row: str, *args: Any) -> Any:
    return _native.number_math(row, *map(_real, args))


@_replaces(math.log, lambda *args: len(args) <= 2 and _some_lazy(*args))
def _log(value: Any, base: Any = MISSING) -> Any:
    return _math("log", value) if base is MISSING else _math("log", value) / _math("log", base)


@_replaces(math.isclose, lambda *args: len(args) == 2 and _some_lazy(*args))
def _isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    math.isclose(0, 0, rel_tol=rel_tol, abs_tol=abs_tol)  # which checks them
    a, b = _real(a), _real(b)
    gap = abs(a - b)
    near = (gap <= rel_tol * abs(a)) | (gap <= rel_tol * abs(b)) | (gap <= abs_tol)
    return (a == b) | (near & (abs(a) != math.inf) & (abs(b) != math.inf))


@_replaces(np.prod, lambda *args: _one(*args) and _are_sizes(args[0]))
def _count_elements(shape: Any, **options: Any) -> Any:
    if options:
        return np.prod(shape, **options)
    return LazyScalar(_native.size_tensor(math.prod(shape)))


def _are_sizes(shape: Any) -> bool:
    return type(shape) in (tuple, list) and {Size} <= {*map(type, shape)} <= {Size, int}


@_replaces(np.clip, lambda *args: len(args) == 3 and _are_numbers(*args))
def _clip(value: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(value, low), high)


def _are_numbers(*args: Any) -> bool:
    return any(map(is_symbolic, args)) and all(x.__class__ in (int, float) for x in args)


def _numpy_float(kind: type, value: Any) -> LazyScalar:
    return LazyScalar(_native.array.asarray(_float(value), np.dtype(kind)))


def _replace_math() -> None:
    names = """acos acosh asin asinh atan atanh cos cosh erf exp expm1 isfinite isinf isnan log10
        log1p log2 sin sinh sqrt tan tanh"""
    for name in names.split():
        _replaces(getattr(math, name), _one_lazy)(functools.partial(_math, name))
    for function, row in ((math.atan2, "atan2"), (math.copysign, "copysign"), (math.pow, "power")):
        two = _replaces(function, lambda *args: len(args) == 2 and _some_lazy(*args))
        two(functools.partial(_math, row))
    _replaces(math.fabs, _one_lazy)(lambda value: abs(_real(value)))
    _replaces(math.degrees, _one_lazy)(lambda value: _real(value) * (180 / math.pi))
    _replaces(math.radians, _one_lazy)(lambda value: _real(value) * (math.pi / 180))
    for kind in (np.float32, np.float64):
        of_number = _replaces(kind, lambda *args: _one(*args) and is_symbolic(args[0]))
        of_number(functools.partial(_numpy_float, kind))
    for whole in (math.floor, math.ceil):
        on_elements = _replaces(whole, lambda *args: _one(*args) and has_elements(args[0]))
        on_elements(lambda value, whole=whole: whole(_real(value)))


_replace_math()
