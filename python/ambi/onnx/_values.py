"""What an importer knows of a value before the program runs.

A value is a tensor, or else it is *known*: a NumPy array. Operators get tensors, and ask here for
what lies behind one.
"""

import contextvars
from typing import Any

import numpy as np
import onnx

import ambi
from ambi import _native
from ambi._native import Tensor
from ambi.onnx._table import Unsupported

Array = np.ndarray[Any, Any]

_NAMES = {"FLOAT": "float32", "DOUBLE": "float64"}

SOURCES: contextvars.ContextVar[dict[Tensor, Array]] = contextvars.ContextVar("sources")


class NeedsConstant(Unsupported):
    """An operator must know a value that only a run would tell."""

    def __init__(self, message: str, tensor: Any = None) -> None:
        super().__init__(message)
        self.tensor = tensor


def to_dtype(code: int) -> ambi.dtype:
    """The dtype for one of ONNX's element types."""
    name = onnx.TensorProto.DataType.Name(code)
    try:
        return ambi.dtype(_NAMES.get(name, name.lower()))
    except TypeError:
        raise Unsupported(f"the dtype {name.lower()}") from None


def to_tensor(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    tensor = ambi.asarray(value)
    SOURCES.get()[tensor] = value
    return tensor


def known(x: Tensor) -> Array | None:
    """The elements of a tensor that is a constant, or None."""
    return SOURCES.get().get(x)


def constant(x: Tensor, role: str) -> Array:
    """The elements of a constant or an initializer. Any other tensor is refused, by its role."""
    if (array := known(x)) is None:
        raise NeedsConstant(f"{role} must be known before the run", x)
    return array


def sizes(x: Tensor) -> list[Any]:
    """The elements of a small tensor of integers, each as an int or as a symbolic size."""
    if (array := known(x)) is not None:
        return list(array.ravel().tolist())
    return [_native.to_size(element) for element in x.reshape(-1)]
