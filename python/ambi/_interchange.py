"""How tensors meet NumPy's arrays, pickle and the copy module. The extension calls these."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from ambi import _native
from ambi._native import Tensor

_DEFAULT_WIDTHS = {"float64": "float32", "complex128": "complex64"}


def to_array(value: Any, dtype: str | None, numbers_only: bool) -> np.ndarray[Any, Any]:
    """Nested lists or an array-like as an array. Python floats take Ambi's default width."""
    array = np.asarray(value, "float64" if dtype == "bfloat16" else dtype)
    if numbers_only and dtype is None and array.dtype.name in _DEFAULT_WIDTHS:
        with np.errstate(over="ignore"):
            return array.astype(_DEFAULT_WIDTHS[array.dtype.name])
    return array


def shared_array(value: Any) -> np.ndarray[Any, Any]:
    return np.asarray(value, copy=False)


def take_items(items: Iterable[Any], count: int) -> list[Any]:
    taken = list(items if count < 0 else itertools.islice(items, count))
    if len(taken) < count:
        raise ValueError(f"fromiter: expected {count} items, but there are only {len(taken)}")
    return taken


def shares_memory(a: Tensor, b: Tensor) -> bool:
    return np.shares_memory(a.numpy(), b.numpy())


def plain_copy(value: Any) -> np.ndarray[Any, Any]:
    """An aligned copy in the machine's byte order, of memory that cannot be shared as it is."""
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"an array of dtype {array.dtype} cannot become a tensor")
    return array.astype(array.dtype.newbyteorder("="), order="C")


def to_numpy(tensor: Any, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
    return np.array(memoryview(tensor), dtype, copy=copy)


def number_array(value: int, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
    return np.array(value, dtype)


class _Values:
    """Is pickled as a call of `ambi.asarray`, which can give a dtype that NumPy lacks."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    def __reduce__(self) -> tuple[Any, ...]:
        dtype = self.tensor.dtype.name
        values = self.tensor.astype("float32") if dtype == "bfloat16" else self.tensor
        return _native.array.asarray, (np.array(values), dtype)


def _require_leaf(tensor: Tensor, action: str) -> None:
    if not tensor.is_leaf:
        raise RuntimeError(f"cannot {action} a tensor that has a history; detach() it first")


def reduce(tensor: Tensor) -> tuple[Any, ...]:
    """A pickle holds the values, the class and the gradient request, but no gradient.

    It names only what is public, so that later versions can read it.
    """
    _require_leaf(tensor, "pickle")
    state = getattr(tensor, "__dict__", None) or None, {"grad_req": tensor.grad_req}
    return Tensor.__new__, (type(tensor), _Values(tensor.detach())), state


def deep_copy(tensor: Tensor, memo: dict[int, Any]) -> Tensor:
    """A leaf of the same class and request, with copies of the values and the gradient."""
    _require_leaf(tensor, "deepcopy")
    data = Tensor(tensor)  # on the same memory, or with the same recipe
    data = data.copy() if data.is_determined else data
    twin = memo[id(tensor)] = Tensor.__new__(type(tensor), data)
    twin.grad_req = tensor.grad_req
    if (source := _native.recipe_source(twin)) is not None:
        _native.set_recipe_source(twin, copy.deepcopy(source, memo))
    if tensor.grad is not None:
        twin.grad = tensor.grad.detach().copy()
    if hasattr(tensor, "__dict__"):
        vars(twin).update(copy.deepcopy(vars(tensor), memo))
    return twin
