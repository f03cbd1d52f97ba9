"""Parameters, and how layers make and complete them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Self

import ambi
from ambi import Tensor, _native
from ambi._state import has_unknown_size
from ambi.init import Initializer
from ambi.static import _draft

# Uniform within 1 / sqrt(fan-in), which is PyTorch's default for linear and convolution weights.
_DEFAULT_GAIN = math.sqrt(1 / 3)


class Parameter(Tensor):
    """A leaf that a module trains. It shares the memory, or the recipe, of `data`."""

    def __new__(cls, data: Any, requires_grad: bool = True) -> Self:
        source = _draft.as_variable(ambi.asarray(data))
        with _draft.outside():
            parameter = super().__new__(cls, source)
            parameter.requires_grad = requires_grad
        _native.declare_variable(parameter)
        return parameter

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        with _draft.outside():
            twin = super().__deepcopy__(memo)
        _native.declare_variable(twin)
        return twin


def make_parameter(shape: Sequence[int | None], initializer: Initializer, dtype: Any) -> Parameter:
    return Parameter(ambi.undetermined(shape, dtype, initializer))


def make_weight(
    shape: Sequence[int | None], initializer: Initializer | None, dtype: Any
) -> Parameter:
    return make_parameter(shape, initializer or ambi.init.Kaiming(gain=_DEFAULT_GAIN), dtype)


def make_bias(size: int, weight: Tensor, initializer: Initializer | None) -> Parameter:
    return make_parameter((size,), initializer or ambi.init._Bias(weight), weight.dtype)


def infer_size(tensor: Tensor | None, x: Any, axis: int, groups: int = 1) -> None:
    """Gives the unknown size of `tensor`, if it has one, from axis `axis` of the input `x`."""
    if tensor is None or not has_unknown_size(tensor):
        return
    shape = ambi.asarray(x).shape
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"cannot infer a layer's input size from axis {axis} of shape {shape}")
    size = int(shape[axis])
    if size % groups:
        raise ValueError(f"{size} input channels cannot be divided into {groups} groups")
    _native.resolve_shape(tensor, [size // groups if n is None else n for n in tensor.shape])
