"""What is known of a tensor's elements before the program runs.

Every value of a model is traced, and the nodes that nothing needs are dropped at the end. Beside
that, a tensor may be a constant, or hold sizes: each of its elements is then a number, a symbolic
size, or None if only a run can tell. So shapes that a model computes stay shapes.
"""

import contextvars
import math
from typing import Any

import numpy as np
import onnx

import ambi
from ambi import _native
from ambi._native import Tensor
from ambi.onnx._errors import Unsupported

Array = np.ndarray[Any, Any]

MOST_SIZES = 64  # in a tensor whose elements are followed one by one
UNBOUNDED = 2**60  # from here on a count or a bound says "all"; it is still a valid size

_PLAIN = "BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64 FLOAT16 BFLOAT16"
DTYPES: dict[int, ambi.dtype] = {
    getattr(onnx.TensorProto, name): ambi.dtype(name.lower())
    for name in (*_PLAIN.split(), "COMPLEX64", "COMPLEX128")
} | {onnx.TensorProto.FLOAT: ambi.float32, onnx.TensorProto.DOUBLE: ambi.float64}


class Facts:
    """Those of one import, by tensor."""

    def __init__(self) -> None:
        self.constants: dict[Tensor, Array] = {}
        self.sizes: dict[Tensor, Array] = {}
        self.variables: set[Tensor] = set()
        self.origins: dict[Tensor, frozenset[str]] = {}  # the inputs and initializers it is of


FACTS: contextvars.ContextVar[Facts] = contextvars.ContextVar("facts")


class NeedsConstant(Unsupported):
    """A value must be known that only a run would tell. It is computed from `origins`."""

    def __init__(self, message: str, x: Tensor) -> None:
        super().__init__(message)
        self.origins = FACTS.get().origins.get(x, frozenset())


def dtype_name(code: int) -> str:
    names = onnx.TensorProto.DataType
    return str(names.Name(code)).lower() if code in names.values() else f"number {code}"


def to_dtype(code: int) -> ambi.dtype:
    """The dtype for one of ONNX's element types."""
    if code not in DTYPES:
        raise Unsupported(f"the dtype {dtype_name(code)}")
    return DTYPES[code]


def copy_of(array: Array) -> Tensor:
    if array.dtype.name == "bfloat16":  # which NumPy has only through an extension
        return ambi.array(array.astype(np.float32), ambi.bfloat16)
    return ambi.array(array)


def to_numpy(x: Tensor) -> Array:
    if x.dtype == ambi.bfloat16:
        kind = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)
        return x.astype(ambi.float32).numpy().astype(kind)
    return x.numpy()


def to_tensor(array: Array) -> Tensor:
    """A new constant."""
    tensor = copy_of(array)
    FACTS.get().constants[tensor] = array
    return tensor


def with_elements(x: Tensor, values: Array) -> Tensor:
    """`x`, given what is known of each element; a constant if that is all."""
    if all(type(value) in (int, bool) for value in values.flat):
        return to_tensor(values.astype(x.dtype.name))
    if any(value is not None for value in values.flat):
        FACTS.get().sizes[x] = values
    return x


def objects(values: Any, shape: tuple[int, ...]) -> Array:
    return np.fromiter(values, object).reshape(shape)


def is_small(x: Any, limit: int = MOST_SIZES) -> bool:
    """Whether `x` is a tensor of a fixed shape and a few elements."""
    is_fixed = isinstance(x, Tensor) and all(type(size) is int for size in x.shape)
    return is_fixed and math.prod(max(size, 1) for size in x.shape) <= limit


def known(x: Tensor) -> Array | None:
    """The elements of a tensor that is a constant, or None."""
    return FACTS.get().constants.get(x)


def constant(x: Tensor, role: str) -> Array:
    """The elements of a constant or an initializer. Any other tensor is refused, by its role."""
    if x in FACTS.get().variables:
        return np.array(_native.untraced(lambda: to_numpy(x)))
    if (array := known(x)) is None:
        raise NeedsConstant(f"{role} must be known before the run", x)
    return array


def elements(x: Tensor) -> Array:
    """What is known of each element of a tensor of a fixed shape, as an array of objects."""
    if (array := known(x)) is not None:
        return array.astype(object)
    if not is_small(x, 2**16):
        raise NeedsConstant("the length of a list of sizes must be known before the run", x)
    return FACTS.get().sizes.get(x, np.full(x.shape, None))


def sizes(x: Tensor) -> list[Any]:
    """The elements of a small tensor of integers, each as an int or as a symbolic size."""
    return [
        _native.to_size(x.reshape(-1)[index]) if value is None else value
        for index, value in enumerate(elements(x).flat)
    ]


def bounds(x: Tensor) -> list[Any]:
    """The same, for numbers that may be as large as their dtype allows. They stop at UNBOUNDED."""
    clipped = ambi.clip(x.astype(ambi.int64), -UNBOUNDED, UNBOUNDED).reshape(-1)
    values = [
        max(-UNBOUNDED, min(value, UNBOUNDED)) if type(value) is int else value
        for value in elements(x).flat
    ]
    return [_native.to_size(clipped[i]) if v is None else v for i, v in enumerate(values)]


def are_equal(a: Any, b: Any) -> bool:
    """Whether two sizes are so in every run."""
    return (a == b) is True
