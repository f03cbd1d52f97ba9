"""What several families of operators need."""

from collections.abc import Mapping
from typing import Any, TypeVar

import ambi
from ambi import Tensor, _native
from ambi.onnx._errors import Unsupported
from ambi.onnx._import.values import constant

T = TypeVar("T")
Ints = list[int] | None


def choose(attribute: str, value: Any, choices: Mapping[Any, T]) -> T:
    if value not in choices:
        raise Unsupported(f"the {attribute} {value!r}")
    return choices[value]


def cast(x: Tensor, dtype: Any) -> Tensor:
    return x.astype(dtype, copy=False)


def saturate(x: Tensor, dtype: ambi.dtype) -> Tensor:
    """Floats as the nearest values of a dtype."""
    if dtype.kind in "iu":
        x = ambi.clip(ambi.rint(x), ambi.iinfo(dtype).min, ambi.iinfo(dtype).max)
    return cast(x, dtype)


def widen(x: Tensor) -> Tensor:
    """A tensor as floats that are wide enough to compute in."""
    if x.dtype.kind in "biu":
        return x.astype("float64")
    return x.astype("float32") if x.dtype.itemsize < 4 else x


def extreme(dtype: ambi.dtype, largest: bool) -> Any:
    """The largest or the smallest value of a dtype."""
    if dtype.kind in "iu":
        return ambi.iinfo(dtype).max if largest else ambi.iinfo(dtype).min
    return largest if dtype.kind == "b" else ambi.inf if largest else -ambi.inf


def surely(*conditions: Any) -> bool:
    """Whether comparisons of sizes, which may be symbolic, hold in every run."""
    return all(condition is True for condition in conditions)


def larger(a: Any, b: Any) -> Any:
    """`max` for sizes that may be symbolic."""
    return _native.size_extreme(a, b, True)


def smaller(a: Any, b: Any) -> Any:
    return _native.size_extreme(a, b, False)


def axis_index(axis: int, ndim: int) -> int:
    if not -ndim <= axis < ndim:
        raise ValueError(f"the axis {axis} is out of range for {ndim} axes")
    return axis % ndim


def integers(x: Tensor, role: str) -> list[int]:
    """The elements of a tensor that must be known before the run."""
    return [] if surely(x.size == 0) else list(constant(x, role).ravel().tolist())


def align(x: Tensor, axis: int, ndim: int) -> Tensor:
    """`x`, shaped so that its last axis broadcasts along `axis` of a tensor with `ndim` axes."""
    return x.reshape(*x.shape, *[1] * (ndim - 1 - axis_index(axis, ndim)))


def fixed(size: Any, role: str) -> int:
    if type(size) is not int:
        raise Unsupported(f"{role} that is not fixed")
    return size
