"""Operators that select, scatter or rearrange elements."""

from typing import Any

import ambi
from ambi import Tensor, _native
from ambi.nn import functional as F
from ambi.onnx._import.operators.common import (
    align,
    axis_index,
    cast,
    choose,
    integers,
    larger,
    smaller,
    surely,
)
from ambi.onnx._import.table import operator, register
from ambi.onnx._import.values import sizes, to_dtype
from ambi.static._control import repeat

Index = tuple[Tensor, ...]


def _elements(x: Tensor, indices: Tensor, axis: int) -> Index:
    if indices.ndim != x.ndim:
        raise ValueError(f"indices of shape {indices.shape} do not suit data of shape {x.shape}")
    index = list(ambi.indices(indices.shape, sparse=True))
    index[axis_index(axis, x.ndim)] = indices
    return tuple(index)


def _slices(indices: Tensor, batch_dims: int = 0) -> Index:
    batches = ambi.indices(indices.shape[:-1], sparse=True)[:batch_dims] if batch_dims else ()
    return (*batches, *ambi.unstack(indices, axis=-1))


def _scatter(x: Tensor, index: Index, updates: Tensor, reduction: str) -> Tensor:
    if reduction == "none":
        y = x.copy()
        y[index] = updates
        return y
    places, updates = ambi.arange(x.size).reshape(x.shape)[index].ravel(), updates.ravel()
    if reduction == "add":
        return ambi.index_add(x.ravel(), places, updates).reshape(x.shape)
    functions = {"mul": ambi.multiply, "max": ambi.maximum, "min": ambi.minimum}
    combine = choose("reduction", reduction, functions)
    # The nth update of each place is made in turn n. The others go to a spare place at the end.
    order = ambi.argsort(places)
    places, updates = places[order], updates[order]
    turns = ambi.arange(places.size) - ambi.searchsorted(places, places)

    def update(turn: Any, y: Tensor) -> Tensor:
        targets, y = ambi.where(turns == turn, places, x.size), y.copy()
        y[targets] = combine(y[targets], updates)
        return y

    y = repeat(turns.max(initial=-1) + 1, update, ambi.pad(x.ravel(), (0, 1)))
    return y[: x.size].reshape(x.shape)


@operator("ScatterElements", "Scatter")
def _scatter_elements(
    x: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0, reduction: str = "none"
) -> Tensor:
    return _scatter(x, _elements(x, indices, axis), updates, reduction)


@operator("ScatterND")
def _scatter_slices(
    x: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none"
) -> Tensor:
    return _scatter(x, _slices(indices), updates, reduction)


@operator("TensorScatter")
def _update_cache(
    x: Tensor, update: Tensor, starts: Tensor | None = None, *, axis: int = -2, mode: str = "linear"
) -> Tensor:
    y, update = x.copy(), ambi.moveaxis(update, axis, 1)
    batches, places = ambi.indices(update.shape[:2], sparse=True)
    places = places if starts is None else places + starts[:, None]
    wraps = choose("mode", mode, {"linear": False, "circular": True})
    ambi.moveaxis(y, axis, 1)[batches, places % x.shape[axis] if wraps else places] = update
    return y


register(
    {
        "Compress": lambda x, condition, *, axis=None: ambi.compress(condition, x, axis),
        "GatherElements": lambda x, indices, *, axis=0: x[_elements(x, indices, axis)],
        "GatherND": lambda x, indices, *, batch_dims=0: x[_slices(indices, batch_dims)],
        "NonZero": lambda x: ambi.argwhere(x).T,
    }
)


@operator("Unique")
def _unique(x: Tensor, *, axis: int | None = None, sorted: int = 1) -> tuple[Tensor, ...]:
    values, first, inverse, counts = ambi.unique(x, True, True, True, axis)
    if sorted:
        return values, first, inverse.ravel(), counts
    order = ambi.argsort(first)
    inverse = ambi.argsort(order)[inverse.ravel()]
    return ambi.take(values, order, axis), first[order], inverse, counts[order]


@operator("OneHot")
def _one_hot(indices: Tensor, depth: Tensor, values: Tensor, *, axis: int = -1) -> Tensor:
    (count,) = sizes(depth) if depth.dtype.kind in "iu" else sizes(depth.astype("int64"))
    indices = ambi.expand_dims(cast(indices, "int64"), axis)
    classes = align(ambi.arange(count), axis, indices.ndim)
    return ambi.where((indices == classes) | (indices == classes - count), values[1], values[0])


@operator("Trilu")
def _triangle(x: Tensor, k: Tensor | None = None, *, upper: int = 1) -> Tensor:
    return (ambi.triu if upper else ambi.tril)(x, *(() if k is None else sizes(k)))


@operator("EyeLike")
def _eye(x: Tensor, *, dtype: int = 0, k: int = 0) -> Tensor:
    rows, columns = x.shape
    return ambi.eye(rows, columns, k, to_dtype(dtype) if dtype else x.dtype)


def pad(x: Tensor, widths: list[tuple[Any, Any]], value: Any = None) -> Tensor:
    """Fills in before and after each of the last axes. A negative width crops."""
    flat = [width for pair in reversed(widths) for width in pair]
    return x if surely(*(width == 0 for width in flat)) else F.pad(x, flat, value=value)


@operator("Pad")
def _pad(
    x: Tensor,
    pads: Tensor,
    value: Tensor | None = None,
    axes: Tensor | None = None,
    *,
    mode: str = "constant",
) -> Tensor:
    chosen = range(x.ndim) if axes is None else integers(axes, "the axes")
    amounts, widths = sizes(pads), [(0, 0)] * x.ndim
    if len(amounts) != 2 * len(chosen):
        raise ValueError(f"{len(chosen)} axes need {2 * len(chosen)} pads, not {len(amounts)}")
    for i, axis in enumerate(chosen):
        widths[axis_index(axis, x.ndim)] = amounts[i], amounts[len(chosen) + i]
    if choose("mode", mode, {"constant": True, "edge": False, "reflect": False, "wrap": False}):
        return pad(
            x, widths, None if value is None or surely(value.size == 0) else value.reshape(())
        )
    x = pad(x, [(smaller(before, 0), smaller(after, 0)) for before, after in widths])
    return ambi.pad(x, [(larger(before, 0), larger(after, 0)) for before, after in widths], mode)


@operator("DepthToSpace")
def _depth_to_space(x: Tensor, *, blocksize: int, mode: str = "DCR") -> Tensor:
    batch, channels, height, width = x.shape
    depth, block = channels // blocksize**2, (blocksize, blocksize)
    if choose("mode", mode, {"DCR": True, "CRD": False}):
        x = x.reshape(batch, *block, depth, height, width).transpose(0, 3, 4, 1, 5, 2)
    else:
        x = x.reshape(batch, depth, *block, height, width).transpose(0, 1, 4, 2, 5, 3)
    return x.reshape(batch, depth, height * blocksize, width * blocksize)


@operator("SpaceToDepth")
def _space_to_depth(x: Tensor, *, blocksize: int) -> Tensor:
    batch, channels, height, width = x.shape
    rows, columns = height // blocksize, width // blocksize
    x = x.reshape(batch, channels, rows, blocksize, columns, blocksize).transpose(0, 3, 5, 1, 2, 4)
    return x.reshape(batch, channels * blocksize**2, rows, columns)


@operator("ReverseSequence")
def _reverse(x: Tensor, lengths: Tensor, *, batch_axis: int = 1, time_axis: int = 0) -> Tensor:
    x = ambi.moveaxis(x, (time_axis, batch_axis), (0, 1))
    _native.require_shape("ReverseSequence", "sequence_lens", lengths, x.shape[1:2])
    times, batches = ambi.indices(x.shape[:2], sparse=True)
    y = x[ambi.where(times < lengths, lengths - 1 - times, times), batches]
    return ambi.moveaxis(y, (0, 1), (time_axis, batch_axis))
