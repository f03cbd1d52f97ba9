"""Tensors as text, in NumPy's layout and under NumPy's print options."""

from __future__ import annotations

from typing import Any

import numpy as np

from ambi import _native
from ambi._native import Tensor

_IMPLIED_DTYPES = ("bool", "int64", "float32", "complex64")


def array2string(
    a: Any,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
    separator: str = " ",
    prefix: str = "",
    *,
    threshold: int | None = None,
    edgeitems: int | None = None,
    **options: Any,
) -> str:
    """The elements as text, with the options of `numpy.array2string`.

    Of more than `threshold` elements, only `edgeitems` at each end of each axis are read and shown.
    """
    defaults = np.get_printoptions()
    threshold = defaults["threshold"] if threshold is None else threshold
    edgeitems = defaults["edgeitems"] if edgeitems is None else edgeitems
    tensor = _native.array.asarray(a).detach()
    if tensor.dtype == "bfloat16":
        if tensor.size > threshold:
            tensor, threshold = _corners(tensor, edgeitems), 0
        tensor = tensor.astype("float32")
    options |= {"threshold": threshold, "edgeitems": edgeitems}
    values = np.asarray(tensor.numpy())
    return np.array2string(
        values, max_line_width, precision, suppress_small, separator, prefix, **options
    )


def _corners(tensor: Tensor, count: int) -> Tensor:
    """What an abbreviation shows, with one more element in the place of each "..."."""
    grid = [
        [*range(count + 1), *range(size - count, size)] if size > 2 * count else range(size)
        for size in tensor.shape
    ]
    return tensor[np.ix_(*grid)]


def describe(tensor: Tensor, lazy: str = "lazy") -> str:
    """The repr. It determines nothing, and asks no other rank."""
    opening, options = f"{type(tensor).__name__}(", np.get_printoptions()
    has_values = tensor.is_determined and not tensor.is_lazy and not _native.is_tracing()
    state = "undetermined" if not tensor.is_determined else "global" if has_values else lazy
    layout = _native.global_description(tensor)
    values = _native.at_hand(tensor) if layout and has_values else tensor
    has_values = has_values and values is not None
    notes = []
    if (
        not has_values
        or tensor.size > options["threshold"]
        or (tensor.size == 0 and tensor.ndim > 1)
    ):
        notes.append(f"shape={tensor.shape}")
    if not has_values or tensor.dtype.name not in _IMPLIED_DTYPES or tensor.size == 0:
        notes.append(f"dtype={tensor.dtype}")
    if _native.has_history(tensor):
        notes.append("requires_grad=True")
    if layout:
        notes.append("placement={}, sbp={}".format(*layout))
    ending = f"{', '.join(notes)})"
    if not has_values:
        return f"{opening}{state}, {ending}"
    text = opening + array2string(values, separator=", ", prefix=opening, suffix=")")
    if not notes:
        return text + ending
    fits = len(text.rpartition("\n")[2]) + len(", ") + len(ending) <= options["linewidth"]
    return text + (", " if fits else ",\n" + " " * len(opening)) + ending


def escaped(name: str) -> str:
    """A name from a user or a file, without quotes, and with no control characters."""
    return repr(name)[1:-1]


def printable(value: Any) -> Any:
    """In place of a global tensor, its values if this rank has them all, or else a description."""
    if not issubclass(type(value), Tensor) or not _native.global_description(value):
        return value
    values = _native.at_hand(value)
    return describe(value, "global") if values is None else values


def show(tensor: Tensor) -> str:
    """The str: the values alone, if there are any."""
    if not tensor.is_determined or _awaits_a_run(tensor):
        return describe(tensor)
    if _native.global_description(tensor):
        return str(printable(tensor))
    if tensor.ndim:
        return array2string(tensor)
    return str((tensor.astype("float32") if tensor.dtype == "bfloat16" else tensor).numpy())


def _awaits_a_run(tensor: Tensor) -> bool:
    """Whether it is of a program that is built by hand, where text is only ever for the reader."""
    if not _native.is_drafting():
        return tensor.is_lazy and not _native.is_tracing()
    from ambi.static._outside.watcher import current  # It builds on this package.

    return not current()


def format_tensor(tensor: Tensor, specification: str) -> str:
    """A tensor with one element formats as that number."""
    return format(tensor.item(), specification) if specification else show(tensor)
