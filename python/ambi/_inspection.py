"""The limits of dtypes, and what the Array API standard lets a library ask about this one."""

import contextlib
import math
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np

from ambi import _native
from ambi._native import array as _array

# The bits of the fraction and of the exponent.
_FLOAT_FORMATS = {"float16": (10, 5), "bfloat16": (7, 8), "float32": (23, 8), "float64": (52, 11)}
_PARTS = {"complex64": _array.float32, "complex128": _array.float64}
_STANDARD_DTYPES = (
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("float32", "float64", "complex64", "complex128"),
)


class finfo:
    """The limits of a floating dtype, or of a tensor's. A complex one has those of its parts.

    The attributes are NumPy's, as Python numbers: `bits`, `eps`, `max`, `min`, `smallest_normal`,
    `smallest_subnormal`, `dtype` and the rest.
    """

    def __init__(self, type: Any, /) -> None:
        given = _native.dtype_in(type)
        self.dtype = _PARTS.get(given.name, given)
        if self.dtype.kind != "f":
            raise ValueError(f"finfo: {given} is not a floating or complex dtype; see iinfo")
        self.nmant, self.nexp = _FLOAT_FORMATS[self.dtype.name]
        self.bits = 1 + self.nexp + self.nmant
        self.maxexp = 1 << (self.nexp - 1)
        self.minexp = 2 - self.maxexp
        self.iexp, self.machep, self.negep = self.nexp, -self.nmant, -self.nmant - 1
        self.eps, self.epsneg = math.ldexp(1, self.machep), math.ldexp(1, self.negep)
        self.max = math.ldexp(1 - self.epsneg, self.maxexp)
        self.min = -self.max
        self.tiny = self.smallest_normal = math.ldexp(1, self.minexp)
        self.smallest_subnormal = self.tiny * self.eps
        self.precision = int(-math.log10(self.eps))
        self.resolution = 10.0**-self.precision

    def __repr__(self) -> str:
        return f"finfo(eps={self.eps}, min={self.min}, max={self.max}, dtype={self.dtype})"


class iinfo:
    """The limits of an integer dtype, or of a tensor's: `bits`, `min`, `max` and `dtype`."""

    def __init__(self, type: Any, /) -> None:
        self.dtype = _native.dtype_in(type)
        if self.dtype.kind not in "iu":
            raise ValueError(f"iinfo: {self.dtype} is not an integer dtype; see finfo")
        self.kind, self.bits = self.dtype.kind, 8 * self.dtype.itemsize
        self.min = -(1 << (self.bits - 1)) if self.kind == "i" else 0
        self.max = self.min + (1 << self.bits) - 1

    def __repr__(self) -> str:
        return f"iinfo(min={self.min}, max={self.max}, dtype={self.dtype})"


def issubdtype(arg1: Any, arg2: Any) -> bool:
    """Whether dtype `arg1` is `arg2`, or is in that family, such as `floating` or `integer`."""
    return issubclass(_scalar_class(arg1), _scalar_class(arg2))


class _BFloat16(np.floating):
    """Its place among NumPy's classes of scalars."""


def _scalar_class(description: Any) -> type:
    if isinstance(description, type) and issubclass(description, np.generic):
        return description
    name = _native.dtype(description).name
    return _BFloat16 if name == "bfloat16" else np.dtype(name).type


def isscalar(element: Any) -> bool:
    """Whether this is a number or a string. A 0-d tensor is not, as a 0-d array is not."""
    return isinstance(element, numbers.Number | np.generic | str | bytes)


@contextlib.contextmanager
def errstate(**modes: str | None) -> Iterator[None]:
    """A context that changes nothing, as floating-point errors are always ignored.

    It takes "ignore" for `all`, `divide`, `over`, `under` and `invalid`, and refuses other modes.
    """
    for kind, mode in modes.items():
        if kind not in ("all", "divide", "over", "under", "invalid"):
            raise TypeError(f"errstate: {kind!r} is no kind of floating-point error")
        if mode not in ("ignore", None):
            raise ValueError(
                f"errstate: {kind}={mode!r} cannot be had, as no floating-point operation warns "
                "or raises; test the result with isfinite"
            )
    yield


class Info:
    """The Array API standard's inspection namespace."""

    def capabilities(self) -> dict[str, Any]:
        """Which of the standard's optional features there are."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _native.max_dims(),
        }

    def default_device(self) -> str:
        """Where new tensors are made."""
        return "cpu"

    def devices(self) -> tuple[str, ...]:
        """All the devices."""
        return ("cpu",)

    def default_dtypes(self, *, device: str | None = None) -> dict[str, _native.dtype]:
        """The dtypes that Python's numbers and indices get."""
        self._check(device)
        return {
            "real floating": _array.float32,
            "complex floating": _array.complex64,
            "integral": _array.int64,
            "indexing": _array.int64,
        }

    def dtypes(
        self, *, device: str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, _native.dtype]:
        """The standard's dtypes by name, or those of a kind that `isdtype` takes."""
        self._check(device)
        return {
            name: _native.dtype(name)
            for name in _STANDARD_DTYPES
            if kind is None or _array.isdtype(name, kind)
        }

    def _check(self, device: str | None) -> None:
        if device is not None and device not in self.devices():
            raise ValueError(f"device must be 'cpu', not {device!r}")


def __array_namespace_info__() -> Info:
    """An object that tells of Ambi's capabilities, devices and dtypes."""
    return Info()
