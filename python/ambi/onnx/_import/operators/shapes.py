"""Operators that make, read or change shapes."""

import itertools
import math
from typing import Any

import numpy as np

import ambi
from ambi import _native
from ambi._native import Tensor
from ambi.onnx._errors import Unsupported
from ambi.onnx._import import values
from ambi.onnx._import.operators.common import axis_index, integers, larger, smaller
from ambi.onnx._import.table import operator, register
from ambi.onnx._import.values import UNBOUNDED, Array, are_equal, constant, elements, sizes


def along(x: Tensor, axis: int, index: Any) -> Tensor:
    return x[(slice(None),) * axis_index(axis, x.ndim) + (index,)]


def of_sizes(items: Any, shape: tuple[int, ...]) -> Tensor:
    """An int64 tensor that is known to hold these sizes."""
    tensor = ambi.asarray(list(items), ambi.int64).reshape(shape)
    return values.with_elements(tensor, values.objects(items, shape))


def _integers(given: Any, role: str) -> tuple[int, ...]:
    """A list that is an attribute in older versions, and an input in later ones."""
    return tuple(integers(given, role) if isinstance(given, Tensor) else given)


register({"Identity": lambda x: x}, raw=True)
register(
    {
        "Concat": lambda *parts, axis: ambi.concatenate(parts, axis),
        "Size": lambda x: of_sizes([math.prod(x.shape)], ()),
        "Transpose": lambda x, *, perm=None: ambi.transpose(x, perm),
    }
)


@operator("Cast")
def _cast(x: Tensor, *, to: int, saturate: int = 1, round_mode: str = "up") -> Tensor:
    """The last two concern only 8-bit floats."""
    return x.astype(values.to_dtype(to), copy=False)


@operator("CastLike")
def _cast_like(x: Tensor, like: Tensor, *, saturate: int = 1, round_mode: str = "up") -> Tensor:
    return x.astype(like.dtype, copy=False)


@operator("Constant")
def _constant(
    *,
    value: Array | None = None,
    value_float: Any = None,
    value_floats: Any = None,
    value_int: Any = None,
    value_ints: Any = None,
) -> Tensor:
    given = [] if value is None else [value]
    given += [np.array(v, np.float32) for v in (value_float, value_floats) if v is not None]
    given += [np.array(v, np.int64) for v in (value_int, value_ints) if v is not None]
    if len(given) != 1:
        raise ValueError(f"it has {len(given)} values")
    return values.to_tensor(given[0])


@operator("ConstantOfShape")
def _constant_of_shape(shape: Tensor, *, value: Array | None = None) -> Tensor:
    fill = np.zeros((), np.float32) if value is None else value.reshape(())
    return ambi.broadcast_to(values.to_tensor(fill), sizes(shape))


@operator("Range")
def _range(start: Tensor, limit: Tensor, delta: Tensor) -> Tensor:
    start, limit, delta = scalars = [x.reshape(()) if x.ndim else x for x in (start, limit, delta)]
    if start.dtype.kind == "i":
        (first,), (last,), (step,) = map(sizes, scalars)
        if are_equal(step, 0):
            raise ValueError("the step is 0")
        count = last - first if are_equal(step, 1) else -((first - last) // step)
        if are_equal(first, 0) and are_equal(step, 1):
            return ambi.arange(larger(count, 0), dtype=start.dtype)
    elif all(values.known(x) is not None for x in scalars):
        first, last, step = (constant(x, "a bound") for x in scalars)
        count = math.ceil(float(last - first) / float(step))
    else:
        turns = (limit - start).astype(ambi.float64) / delta
        count = _native.to_size(ambi.ceil(turns).astype(ambi.int64))
    return start + ambi.arange(larger(count, 0), dtype=start.dtype) * delta


@operator("Shape")
def _shape(x: Tensor, *, start: int = 0, end: int | None = None) -> Tensor:
    shape = x.shape[start:end]
    return of_sizes(shape, (len(shape),))


@operator("Reshape")
def _reshape(x: Tensor, shape: Tensor, *, allowzero: int = 0) -> Tensor:
    """A 0 stands for the input's size, and a -1 for what is left."""
    wanted = elements(shape).ravel().tolist()
    for axis, size in enumerate(wanted):
        if not allowzero and are_equal(size, 0):
            wanted[axis] = x.shape[axis_index(axis, x.ndim)]
    open_axes = [axis for axis, size in enumerate(wanted) if size is None]
    for axis in open_axes:
        size = shape[axis]
        copies = not allowzero and axis < x.ndim
        wanted[axis] = ambi.where(size == 0, x.shape[axis], size) if copies else size
    if open_axes and not any(are_equal(size, -1) for size in wanted):
        others = ambi.maximum(abs(math.prod(wanted)), 1)
        for axis in open_axes:
            wanted[axis] = ambi.where(wanted[axis] == -1, x.size // others, wanted[axis])
    return x.reshape([_native.to_size(size) for size in wanted])


@operator("Flatten")
def _flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    axis = axis if axis == x.ndim else axis_index(axis, x.ndim)
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


@operator("Squeeze")
def _squeeze(x: Tensor, given: Tensor | None = None, *, axes: Any = None) -> Tensor:
    if given is None and axes is None:
        if any(type(size == 1) is not bool for size in x.shape):
            raise Unsupported("without axes, a size that varies would decide the rank")
        return x.reshape([size for size in x.shape if not are_equal(size, 1)])
    return ambi.squeeze(x, _integers(axes if given is None else given, "the axes"))


@operator("Unsqueeze")
def _unsqueeze(x: Tensor, given: Tensor | None = None, *, axes: Any = None) -> Tensor:
    return ambi.expand_dims(x, _integers(axes if given is None else given, "the axes"))


@operator("Expand")
def _expand(x: Tensor, shape: Tensor) -> Tensor:
    """It broadcasts both ways. A symbolic size cannot, so there it gathers."""
    wanted = sizes(shape)
    wanted = [1] * (x.ndim - len(wanted)) + wanted
    x = ambi.expand_dims(x, tuple(range(len(wanted) - x.ndim)))
    for axis, (own, other) in enumerate(zip(x.shape, wanted, strict=True)):
        if are_equal(other, 1) or are_equal(own, other):
            wanted[axis] = own
        elif not are_equal(own, 1) and (type(own) is not int or type(other) is not int):
            wanted[axis] = size = _broadcast_size(own, other)
            if type(own) is not int:
                x = ambi.take(x, ambi.minimum(ambi.arange(size), own - 1), axis)
    return ambi.broadcast_to(x, wanted)


def _broadcast_size(a: Any, b: Any) -> Any:
    """For sizes that a run must show to be equal, unless one of them is 1."""
    if type(a) is int or type(b) is int:
        size = a if type(a) is int else b
    elif not are_equal(size := larger(a, b), b):
        size = size * smaller(smaller(a, b), 1)
    for other in (a, b):
        gap = smaller(abs(other - 1), abs(other - size))
        _native.require_zero(gap, "Expand: the shapes cannot be broadcast together")
    return size


@operator("Tile")
def _tile(x: Tensor, repeats: Tensor) -> Tensor:
    counts = sizes(repeats)
    if len(counts) != x.ndim:
        raise ValueError(f"{len(counts)} repeats do not fit {x.ndim} axes")
    return ambi.tile(x, counts)


@operator("Gather")
def _gather(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    if indices.ndim == 0 and (index := elements(indices).item()) is not None:
        return along(x, axis, index)
    return ambi.take(x, indices, axis)


@operator("Slice")
def _slice(
    x: Tensor, starts: Tensor, ends: Tensor, axes: Tensor | None = None, steps: Tensor | None = None
) -> Tensor:
    firsts, lasts = values.bounds(starts), values.bounds(ends)
    chosen = range(len(firsts)) if axes is None else _integers(axes, "the axes")
    strides = [1] * len(firsts) if steps is None else _integers(steps, "the steps")
    for axis, start, end, step in zip(chosen, firsts, lasts, strides, strict=True):
        if step < 0 and (start >= -1) is not True:  # one before the start is the first element
            start = larger(start, -x.shape[axis_index(axis, x.ndim)])
        end = None if are_equal(end, UNBOUNDED if step > 0 else -UNBOUNDED) else end
        x = along(x, axis, slice(start, end, max(-UNBOUNDED, min(step, UNBOUNDED))))
    return x


def pieces(x: Tensor, axis: int, lengths: list[Any]) -> tuple[Tensor, ...]:
    """Consecutive parts of `x`, which have exactly these lengths."""
    axis = axis_index(axis, x.ndim)
    ends = list(itertools.accumulate(lengths, initial=0))
    for gap in (ends[-1] - x.shape[axis], *(smaller(n, 0) for n in lengths)):
        _native.require_zero(gap, "the lengths of the parts do not split the axis")

    def resized(part: Tensor, length: Any) -> Tensor:
        return part.reshape(*x.shape[:axis], length, *x.shape[axis + 1 :])

    spans = itertools.starmap(slice, itertools.pairwise(ends))
    return tuple(resized(along(x, axis, s), n) for s, n in zip(spans, lengths, strict=True))


@operator("Split")
def _split(
    x: Tensor,
    given: Tensor | None = None,
    *,
    axis: int = 0,
    split: list[int] | None = None,
    num_outputs: int | None = None,
    outputs: int,
) -> tuple[Tensor, ...]:
    size = x.shape[axis_index(axis, x.ndim)]
    if given is not None or split is not None:
        lengths = list(split or ()) if given is None else sizes(given)
    elif num_outputs is None:
        lengths = [size // outputs] * outputs
    else:
        each = (size + outputs - 1) // outputs
        ends = [smaller(each * index, size) for index in range(outputs)] + [size]
        lengths = [end - start for start, end in itertools.pairwise(ends)]
    if len(lengths) != outputs or num_outputs not in (None, outputs):
        raise ValueError(f"it has {outputs} outputs, for {num_outputs or len(lengths)} parts")
    return pieces(x, axis, lengths)
