"""Initializers: the recipes of undetermined tensors."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, Literal, Self

from ambi import _native
from ambi._exports import publish

__all__ = [
    "Constant",
    "FromArray",
    "Initializer",
    "Kaiming",
    "Normal",
    "Ones",
    "TruncatedNormal",
    "Uniform",
    "Xavier",
    "Zeros",
]


class Initializer:
    """How a tensor gets its first values. One initializer can serve many tensors."""

    _call: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        initializer = super().__new__(cls)
        initializer._call = args, kwargs
        return initializer

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self._call[1]), self._call[0]

    def __init__(self, constructor: Callable[..., Any], *arguments: Any) -> None:
        self._constructor = constructor
        self._arguments = arguments
        self._make()  # so that bad arguments are reported here

    def _make(self) -> Any:
        return self._constructor(*self._arguments)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._arguments))})"


class Constant(Initializer):
    """Every element is `value`."""

    def __init__(self, value: complex) -> None:
        super().__init__(_native.init_constant, value)


class Zeros(Initializer):
    """Every element is 0."""

    def __init__(self) -> None:
        super().__init__(_native.init_constant, 0)


class Ones(Initializer):
    """Every element is 1."""

    def __init__(self) -> None:
        super().__init__(_native.init_constant, 1)


class FromArray(Initializer):
    """A copy of `array` as it is now, cast to the tensor's dtype and broadcast to its shape."""

    def __init__(self, array: Any) -> None:
        super().__init__(_native.init_constant, _native.array.array(array).detach())
        self._call = self._arguments, {}


class Uniform(Initializer):
    """Uniform values between `low` and `high`."""

    def __init__(self, low: float = 0.0, high: float = 1.0) -> None:
        super().__init__(_native.init_uniform, low, high)


class Normal(Initializer):
    """Normal values."""

    def __init__(self, mean: float = 0.0, std: float = 1.0) -> None:
        super().__init__(_native.init_normal, mean, std)


class TruncatedNormal(Initializer):
    """Normal values between `low` and `high`, by default within 2 `std` of the mean."""

    def __init__(
        self,
        mean: float = 0.0,
        std: float = 1.0,
        low: float | None = None,
        high: float | None = None,
    ) -> None:
        low = mean - 2 * std if low is None else low
        high = mean + 2 * std if high is None else high
        super().__init__(_native.init_truncated_normal, mean, std, low, high)


class Xavier(Initializer):
    """Uniform or normal values with variance 2 gain² / (fan-in + fan-out)."""

    def __init__(self, gain: float = 1.0, normal: bool = False) -> None:
        super().__init__(_native.init_scaled, gain, "average", normal)


class Kaiming(Initializer):
    """Uniform or normal values with variance gain² / fan. The default gain suits ReLU."""

    def __init__(
        self, gain: float = math.sqrt(2), fan: Literal["in", "out"] = "in", normal: bool = False
    ) -> None:
        super().__init__(_native.init_scaled, gain, fan, normal)


class _Bias(Initializer):
    """Uniform within 1 / sqrt(fan-in of `weight`), whose shape may still be unknown."""

    def __init__(self, weight: _native.Tensor) -> None:
        super().__init__(_native.init_bias, weight)


class _ZeroRow(Initializer):
    """The values of `initializer`, with zeros in one row."""

    def __init__(self, initializer: Initializer, row: int) -> None:
        super().__init__(_native.init_zero_row, initializer, row)


publish(globals())
