"""What NumPy's functions do when they are given tensors.

A ufunc is Ambi's own. Any other function is NumPy's, and gives arrays, unless NumPy would lose
something: gradients, a program being built, bfloat16, or a write that the tape must see. Then it is
Ambi's function of that name, or an error if there is none.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ambi import _native
from ambi._native import Tensor

_NAMESPACES = {"numpy": _native.array, "numpy.linalg": _native.linalg}
_UFUNC_OPTIONS = {"out", "where", "casting", "dtype", "axis"}
_WRITE_FIRST_ARGUMENT = {"copyto", "fill_diagonal", "place", "put", "put_along_axis", "putmask"}
_READ_ONLY_DTYPES = {"can_cast", "result_type"}
_HAVE_NO_GRADIENT = {
    *("array2string", "array_repr", "array_str", "save", "savetxt", "savez", "savez_compressed"),
    *("lexsort", "may_share_memory", "shares_memory"),
}


def _map_tensors(function: Callable[[Tensor], Any], tree: Any) -> Any:
    """NumPy finds tensors in any sequence, so this must."""
    if isinstance(tree, Tensor):
        return function(tree)
    if type(tree) is dict:
        return {key: _map_tensors(function, value) for key, value in tree.items()}
    if isinstance(tree, Sequence) and not isinstance(tree, str | bytes | range | memoryview):
        items = [_map_tensors(function, item) for item in tree]
        if any(new is not old for new, old in zip(items, tree, strict=True)):
            return tuple(items) if isinstance(tree, tuple) else items
    return tree


def _tensors_in(tree: Any) -> list[Tensor]:
    found: list[Tensor] = []
    _map_tensors(found.append, tree)
    return found


def _have_gradients(tensors: list[Tensor]) -> bool:
    return bool(_native.is_recording()) and any(map(_native.has_history, tensors))


def _call_numpy(name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    exempt = name in _HAVE_NO_GRADIENT or _native.is_tracing()  # where lazy arrays refuse
    if not exempt and _have_gradients(_tensors_in((args, kwargs))):
        raise TypeError(
            f"numpy.{name} would drop the gradients of a tensor; use Ambi's functions, or call "
            "detach() or numpy() on the tensor if that is what you want"
        )
    args, kwargs = _map_tensors(Tensor.numpy, (args, kwargs))
    return function(*args, **kwargs)


def own_ufunc(ufunc: np.ufunc) -> Any:
    """Ambi's function for one of NumPy's ufuncs, or None."""
    return getattr(_native.array, ufunc.__name__, None)


def array_ufunc(_: Tensor, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
    """`np.exp(t)` and `array + t` give tensors. What Ambi lacks, NumPy computes if it can."""
    own, outs = own_ufunc(ufunc), kwargs.get("out", ())
    fits = (
        kwargs.keys() <= _UFUNC_OPTIONS
        and kwargs.get("casting", "unsafe") in ("same_kind", "unsafe")
        and all(isinstance(out, Tensor | None) for out in outs)
    )
    if own is None or method != "__call__" or not fits:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return _call_numpy(name, getattr(ufunc, method), args, kwargs)
    return own(*args, **(kwargs | {"out": outs[0]} if len(outs) == 1 else kwargs))


def array_function(
    _: Tensor, function: Callable[..., Any], types: Any, args: Any, kwargs: Any
) -> Any:
    name, tensors = function.__name__, _tensors_in((args, kwargs))
    if name in _READ_ONLY_DTYPES:
        args, kwargs = _map_tensors(lambda tensor: np.dtype(tensor.dtype.name), (args, kwargs))
        return function(*args, **kwargs)
    own = getattr(_NAMESPACES.get(function.__module__), name, None)
    if own is None:
        return _call_numpy(name, function, args, kwargs)
    target = args[0] if name in _WRITE_FIRST_ARGUMENT and args else kwargs.get("out")
    if isinstance(target, np.ndarray) and _have_gradients(tensors):
        return _call_numpy(name, function, args, kwargs)  # which refuses to drop them
    if (
        name in ("ndim", "shape", "size")
        or not tensors  # so the tensor was `like=`
        or isinstance(target, Tensor)
        or _have_gradients(tensors)
        or any(tensor.dtype == "bfloat16" for tensor in tensors)
    ):
        return own(*args, **kwargs)
    if _native.is_tracing():
        return _in_numpys_precision(name, own, args, kwargs)
    return _call_numpy(name, function, args, kwargs)


def _in_numpys_precision(name: str, own: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """For a program, where Ambi stands in for NumPy, which takes integers to float64."""

    def is_narrow(result: Any) -> bool:
        return any(tensor.dtype == "float32" for tensor in _tensors_in(result))

    result = own(*args, **kwargs)
    exact = all(tensor.dtype.kind in "biu" for tensor in _tensors_in((args, kwargs)))
    if not exact or not is_narrow(result) or _names_float32((*args, *kwargs.values())):
        return result
    args, kwargs = _map_tensors(lambda tensor: tensor.astype("float64"), (args, kwargs))
    if is_narrow(result := own(*args, **kwargs)):
        raise _native.ConversionError(
            f"numpy.{name} would give float64 here, and a program float32; call ambi.{name}"
        )
    return result


def _names_float32(values: tuple[Any, ...]) -> bool:
    """Whether one of them is that dtype, or an array of it."""
    dtypes = (x.dtype if isinstance(x, np.ndarray | np.generic) else x for x in values)
    return any(dtype is not float and _native.array.float32 == dtype for dtype in dtypes)
