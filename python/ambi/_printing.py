"""Tensors as text, in NumPy's layout and under NumPy's print options."""

from __future__ import annotations

from typing import Any

import numpy as np

from ambi import _native
from ambi._native import Tensor

_IMPLIED_DTYPES = ("bool", "int64", "float32", "complex64")


def _values(tensor: Tensor) -> np.ndarray[Any, Any]:
    tensor = tensor.detach()
    return np.asarray((tensor.astype("float32") if tensor.dtype == "bfloat16" else tensor).numpy())


def describe(tensor: Tensor) -> str:
    """The repr. It determines nothing."""
    opening = f"{type(tensor).__name__}("
    if not tensor.is_determined or tensor.is_lazy or _native.is_tracing():
        state = "lazy" if tensor.is_determined else "undetermined"
        parts = [state, f"shape={tensor.shape}", f"dtype={tensor.dtype}"]
    else:
        parts = [np.array2string(_values(tensor), separator=", ", prefix=opening)]
        if "..." in parts[0] or (tensor.size == 0 and tensor.ndim != 1):
            parts.append(f"shape={tensor.shape}")
        if tensor.dtype.name not in _IMPLIED_DTYPES or tensor.size == 0:
            parts.append(f"dtype={tensor.dtype}")
    if _native.has_history(tensor):
        parts.append("requires_grad=True")
    return f"{opening}{', '.join(parts)})"


def show(tensor: Tensor) -> str:
    """The str: the values alone, if there are any."""
    if not tensor.is_determined or _awaits_a_run(tensor):
        return describe(tensor)
    return str(_values(tensor))


def _awaits_a_run(tensor: Tensor) -> bool:
    """Whether it is of a program that is built by hand, where text is only ever for the reader."""
    from ambi.static._outside.watcher import current  # It builds on this package.

    return not current() if _native.is_drafting() else tensor.is_lazy and not _native.is_tracing()


def format_tensor(tensor: Tensor, specification: str) -> str:
    """A tensor with one element formats as that number."""
    return format(tensor.item(), specification) if specification else show(tensor)
