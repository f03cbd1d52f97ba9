"""NumPy's ways to build a tensor that rest on Python itself: subscripts and callbacks."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ambi._native import Tensor
from ambi._native import array as xp

_Key = TypeVar("_Key")


def _range(bounds: slice) -> Tensor:
    """An imaginary step is a number of points, the last of which is the stop."""
    if not isinstance(bounds, slice):
        raise TypeError(f"a grid is made of slices, not of {type(bounds).__name__}")
    start = 0 if bounds.start is None else bounds.start
    if isinstance(bounds.step, complex):
        return xp.linspace(start, bounds.stop, int(abs(bounds.step)))
    return xp.arange(start, bounds.stop, bounds.step)


class _Grid:
    """Coordinates from slices: `mgrid[0:2, 0:1:5j]` stacks them, and `ogrid` keeps them apart.

    A step such as `5j` asks for five points, the last of which is the stop.
    """

    def __init__(self, sparse: bool) -> None:
        self._sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if not isinstance(key, tuple):
            return _range(key)
        ranges = [_range(bounds) for bounds in key]
        dtype = ranges[0].dtype
        for each in ranges:
            dtype = xp.promote_types(dtype, each.dtype)
        ranges = [each.astype(dtype, copy=False) for each in ranges]
        grids = xp.meshgrid(*ranges, copy=False, sparse=self._sparse, indexing="ij")
        return grids if self._sparse else xp.stack(grids)


class _Joiner:
    """Joins tensors, numbers and ranges: `r_[x, 0, 1:4]` end to end, and `c_[x, y]` as columns."""

    def __init__(self, as_columns: bool) -> None:
        self._as_columns = as_columns

    def __getitem__(self, key: Any) -> Tensor:
        items = key if isinstance(key, tuple) else (key,)
        if any(isinstance(item, str) for item in items):
            raise ValueError("r_ and c_ take no strings; give concatenate or stack an axis")
        parts = [_range(item) if isinstance(item, slice) else item for item in items]
        if all(xp.atleast_1d(part).ndim == 1 for part in parts):
            return xp.column_stack(parts) if self._as_columns else xp.hstack(parts)
        if not self._as_columns:
            return xp.concatenate(parts)
        vectors = [xp.atleast_1d(part) for part in parts]
        return xp.concatenate([x[:, None] if x.ndim == 1 else x for x in vectors], -1)


class _Keys:
    """`s_[1:, ::2]` is the key that these brackets would pass to a tensor."""

    def __getitem__(self, key: _Key) -> _Key:
        return key


mgrid, ogrid = _Grid(sparse=False), _Grid(sparse=True)
r_, c_ = _Joiner(as_columns=False), _Joiner(as_columns=True)
s_ = _Keys()


def fromfunction(
    function: Callable[..., Any], shape: Sequence[int], *, dtype: Any = float, **kwargs: Any
) -> Any:
    """Calls `function` once, with a tensor of coordinates for each axis of `shape`."""
    coordinates = xp.indices(shape, dtype)
    return function(*[coordinates[axis] for axis in range(len(shape))], **kwargs)


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **kwargs: Any
) -> Tensor:
    """Calls `func1d` on each line along `axis`. The axes of its results take that one's place."""
    lines = xp.moveaxis(arr, axis, -1)
    others = [operator.index(size) for size in lines.shape[:-1]]
    if 0 in others:
        raise ValueError(f"apply_along_axis: there is no line along axis {axis} to call it on")
    places = itertools.product(*map(range, others))
    results = xp.stack([func1d(lines[place], *args, **kwargs) for place in places])
    made = range(results.ndim - 1)
    results = results.reshape((*others, *results.shape[1:]))
    first = axis % lines.ndim
    return xp.moveaxis(results, [len(others) + i for i in made], [first + i for i in made])


def piecewise(x: Any, condlist: Any, funclist: Sequence[Any], *args: Any, **kwargs: Any) -> Tensor:
    """Each function, or constant, applied to the elements of `x` for which its condition is true.

    Later conditions win. One more function serves the other elements, which are otherwise 0.
    """
    x = xp.asarray(x)
    several = isinstance(condlist, list | tuple) and xp.asarray(condlist[0]).ndim == x.ndim
    conditions = condlist if several or xp.asarray(condlist).ndim > x.ndim else [condlist]
    masks = [xp.asarray(condition, "bool") for condition in conditions]
    if len(funclist) == len(masks) + 1:
        masks.append(~xp.stack(masks).any(0))
    if len(funclist) != len(masks):
        raise ValueError(
            f"piecewise: {len(masks)} conditions need as many functions or one more, "
            f"not {len(funclist)}"
        )
    result = xp.zeros_like(x)
    for mask, function in zip(masks, funclist, strict=True):
        result[mask] = function(x[mask], *args, **kwargs) if callable(function) else function
    return result
