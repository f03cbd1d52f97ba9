"""How tensors meet NumPy, pickle and the copy module."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ambi import _native
from ambi._native import Tensor
from ambi.autograd import _map_leaves

# NumPy's ufuncs whose own names are not the ones that Ambi uses.
_UFUNC_NAMES = {"absolute": "abs", "conjugate": "conj"} | {
    f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
}
_DEFAULT_WIDTHS = {"float64": "float32", "complex128": "complex64"}
_READS_NO_VALUES = {"size", "result_type", "shares_memory", "may_share_memory"}


def to_array(value: Any, dtype: str | None, numbers_only: bool) -> np.ndarray[Any, Any]:
    """Nested lists or an array-like as an array. Python floats take Ambi's default width."""
    array = np.asarray(value, "float64" if dtype == "bfloat16" else dtype)
    if numbers_only and dtype is None and array.dtype.name in _DEFAULT_WIDTHS:
        with np.errstate(over="ignore"):
            return array.astype(_DEFAULT_WIDTHS[array.dtype.name])
    return array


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


def _tensors_in(tree: Any) -> Iterator[Tensor]:
    found: list[Any] = []
    _map_leaves(found.append, tree)
    return (leaf for leaf in found if isinstance(leaf, Tensor))


def _needs_ambi(tree: Any) -> bool:
    """Whether computing with NumPy would lose gradients, or need values that do not exist yet."""
    return bool(_native.is_tracing()) or (
        _native.is_recording() and any(tensor.requires_grad for tensor in _tensors_in(tree))
    )


def _call_numpy(name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    if _needs_ambi((args, kwargs)) and not _native.is_tracing():
        raise TypeError(
            f"numpy.{name} would drop the gradients of a tensor; use Ambi's functions, or call "
            "detach() or numpy() on the tensor if that is what you want"
        )
    args, kwargs = _map_leaves(lambda v: v.numpy() if isinstance(v, Tensor) else v, (args, kwargs))
    return function(*args, **kwargs)


def own_ufunc(ufunc: np.ufunc) -> Any:
    """Ambi's function for one of NumPy's ufuncs, or None."""
    return getattr(_native.array, _UFUNC_NAMES.get(ufunc.__name__, ufunc.__name__), None)


def array_ufunc(_: Tensor, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
    """`np.exp(t)` and `array + t` give tensors. What Ambi lacks, NumPy computes if it can."""
    own = own_ufunc(ufunc)
    if own is not None and method == "__call__" and not kwargs:
        return own(*args)
    return _call_numpy(ufunc.__name__, getattr(ufunc, method), args, kwargs)


def array_function(
    _: Tensor, function: Callable[..., Any], types: Any, args: Any, kwargs: Any
) -> Any:
    """NumPy's functions give arrays, unless gradients or a trace call for Ambi's own."""
    name = function.__name__
    if name in ("shape", "ndim", "size") and len(args) == 1 and not kwargs:
        return getattr(args[0], name)
    if name in _READS_NO_VALUES:
        args = _map_leaves(lambda v: v.numpy() if isinstance(v, Tensor) else v, args)
        return function(*args, **kwargs)
    own = getattr(_native.array, name, None) if function.__module__ == "numpy" else None
    if own is not None and _needs_ambi((args, kwargs)):
        return own(*args, **kwargs)
    return _call_numpy(name, function, args, kwargs)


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
