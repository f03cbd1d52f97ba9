"""Convolution and pooling, over any number of spatial axes.

The layer functions take one or two. Further axes, and windows that they cannot place, are gathered.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import ambi
from ambi import Tensor
from ambi.nn import functional as F
from ambi.onnx._errors import Unsupported
from ambi.onnx._import.operators.common import (
    Ints,
    align,
    cast,
    choose,
    extreme,
    integers,
    larger,
    smaller,
    surely,
    widen,
)
from ambi.onnx._import.operators.indexing import pad
from ambi.onnx._import.table import operator, register
from ambi.onnx._import.values import sizes

_LEADS = {"NOTSET": None, "VALID": None, "SAME_UPPER": 0, "SAME_LOWER": 1}  # an odd total's extra


class Window(NamedTuple):
    """How a window slides along one axis."""

    kernel: Any
    stride: int = 1
    dilation: int = 1
    before: Any = 0
    after: Any = 0

    def reach(self, count: Any) -> Any:
        """The length that so many windows cover."""
        return (count - 1) * self.stride + (self.kernel - 1) * self.dilation + 1

    def fits(self, size: Any, ceil_mode: int = 0) -> Any:
        """How many windows an axis has."""
        room = self.before + size + self.after - self.reach(1)
        if not ceil_mode:
            return room // self.stride + 1
        return smaller(room + self.stride - 1, self.before + size - 1) // self.stride + 1

    def places(self, count: Any) -> Tensor:
        """[count, kernel], in the padded axis."""
        return ambi.arange(count)[:, None] * self.stride + ambi.arange(self.kernel) * self.dilation

    def padded(self, total: Any, lead: int) -> "Window":
        before = (total + lead) // 2
        return self._replace(before=before, after=total - before)


def _per_axis(name: str, values: Any, count: int, least: int) -> Any:
    values = values or [least] * count
    if len(values) != count or any(surely(value < least) for value in values):
        raise ValueError(f"{name} must be {count} numbers of at least {least}, not {list(values)}")
    return values


def _windows(rank: int, kernel: Any, strides: Ints, dilations: Ints, pads: Ints) -> list[Window]:
    if rank < 1:
        raise ValueError("the input must have a batch, channels and at least one more axis")
    given = {"kernel_shape": kernel, "strides": strides, "dilations": dilations}
    steps = [_per_axis(name, values, rank, 1) for name, values in given.items()]
    widths = _per_axis("pads", pads, 2 * rank, 0)
    return list(map(Window, *steps, widths[:rank], widths[rank:]))


def _auto_padded(x: Tensor, windows: list[Window], auto_pad: str) -> list[Window]:
    if (lead := choose("auto_pad", auto_pad, _LEADS)) is None:
        return windows
    return [
        w.padded(larger(w.reach((size + w.stride - 1) // w.stride) - size, 0), lead)
        for w, size in zip(windows, x.shape[2:], strict=True)
    ]


def _kernel_of(weight: Tensor, kernel_shape: Ints) -> tuple[int, ...]:
    if any(surely(a != b) for a, b in zip(kernel_shape or (), weight.shape[2:], strict=False)):
        raise ValueError(f"kernel_shape {kernel_shape} does not suit a weight of {weight.shape}")
    return weight.shape[2:]


def _convolve(x: Tensor, weight: Tensor, bias: Any, windows: list[Window], group: int) -> Tensor:
    if len(windows) > 2:  # the first axis's windows join the batch, and their taps the channels
        first, (batch, channels, size, *rest) = windows[0], x.shape
        count = first.fits(size)
        x = pad(x, [(first.before, first.after), *[(0, 0)] * len(rest)])[:, :, first.places(count)]
        x = x.swapaxes(1, 2).reshape(batch * count, channels * first.kernel, *rest)
        weight = weight.reshape(weight.shape[0], weight.shape[1] * first.kernel, *weight.shape[3:])
        y = _convolve(x, weight, bias, windows[1:], group)
        return y.reshape(batch, count, *y.shape[1:]).swapaxes(1, 2)
    _, strides, dilations, before, _ = zip(*windows, strict=True)
    if not surely(*(w.before == w.after for w in windows)):
        x, before = pad(x, [(w.before, w.after) for w in windows]), (0,) * len(windows)
    convolve = F.conv1d if len(windows) == 1 else F.conv2d
    return convolve(x, weight, bias, strides, before, dilations, group)


@operator("Conv")
def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = None,
    group: int = 1,
    kernel_shape: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Tensor:
    windows = _windows(x.ndim - 2, _kernel_of(weight, kernel_shape), strides, dilations, pads)
    return _convolve(x, weight, bias, _auto_padded(x, windows, auto_pad), group)


def _overlap(x: Tensor, axis: int, window: Window, size: Any) -> Tensor:
    """Adds up windows, whose count and taps are at `axis` and the next, into one axis of `size`."""
    leading, trailing = x.shape[:axis], x.shape[axis + 2 :]
    places = window.places(x.shape[axis]).ravel()
    y = ambi.zeros((*leading, size, *trailing), x.dtype)
    return ambi.index_add(y, places, x.reshape(*leading, places.size, *trailing), axis)


def _spread(x: Tensor, weight: Tensor, windows: list[Window], group: int) -> Tensor:
    """A transposed convolution, with nothing cropped."""
    if len(windows) == 1:
        return _spread(x[..., None], weight[..., None], [*windows, Window(1)], group)[..., 0]
    if len(windows) == 2:
        _, strides, dilations, _, _ = zip(*windows, strict=True)
        return F.conv_transpose2d(x, weight, None, strides, groups=group, dilation=dilations)
    first, (batch, channels, count, *rest) = windows[0], x.shape
    x, features = x.swapaxes(1, 2).reshape(batch * count, channels, *rest), weight.shape[1]
    weight = weight.reshape(channels, features * first.kernel, *weight.shape[3:])
    y = _spread(x, weight, windows[1:], group)
    y = y.reshape(batch, count, features * group, first.kernel, *y.shape[2:]).swapaxes(1, 2)
    return _overlap(y, 2, first, first.reach(count))


@operator("ConvTranspose")
def _transposed_convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = None,
    group: int = 1,
    kernel_shape: Ints = None,
    output_padding: Ints = None,
    output_shape: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Tensor:
    rank, lead, crops = x.ndim - 2, choose("auto_pad", auto_pad, _LEADS), []
    windows = _windows(rank, _kernel_of(weight, kernel_shape), strides, dilations, pads)
    extras = _per_axis("output_padding", output_padding, rank, 0)
    wanted = output_shape and _per_axis("output_shape", output_shape[-rank:], rank, 1)
    for i, (w, count, extra) in enumerate(zip(windows, x.shape[2:], extras, strict=True)):
        if wanted or lead is not None:
            total = w.reach(count) + extra - (wanted[i] if wanted else count * w.stride)
            w = w.padded(larger(total, 0), lead != 0)
            extra -= smaller(total, 0)
        crops.append((-w.before, extra - w.after))
    y = pad(_spread(x, weight, windows, group), crops)
    return y if bias is None else y + align(bias, 1, y.ndim)


@operator("Col2Im")
def _fold(
    x: Tensor,
    image_shape: Tensor,
    block_shape: Tensor,
    *,
    dilations: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Tensor:
    image, block = sizes(image_shape), sizes(block_shape)
    windows = _windows(len(image), block, strides, dilations, pads)
    counts = [w.fits(size) for w, size in zip(windows, image, strict=True)]
    x = x.reshape(x.shape[0], x.shape[1] // math.prod(block), *block, *counts)
    for i, (w, size) in enumerate(zip(windows, image, strict=True)):
        x = _overlap(ambi.moveaxis(x, 2 + len(image), 2 + i), 2 + i, w, w.before + size + w.after)
    return pad(x, [(-w.before, -w.after) for w in windows])


def _gather(x: Tensor, axis: int, window: Window, ceil_mode: int, filler: Any) -> Tensor:
    """Replaces an axis with two: its windows and their taps."""
    size = x.shape[axis]
    count = window.fits(size, ceil_mode)
    after = larger(window.reach(count) - window.before - size, 0)
    x = pad(x, [(window.before, after), *[(0, 0)] * (x.ndim - 1 - axis)], filler)
    return ambi.take(x, window.places(count), axis)


def _sums(x: Tensor, windows: list[Window], ceil_mode: int) -> Tensor:
    for axis, window in enumerate(windows, x.ndim - len(windows)):
        x = _gather(x, axis, window, ceil_mode, 0).sum(axis + 1)
    return x


def _is_centred(windows: list[Window]) -> bool:
    """Whether the layer functions can pool with this padding."""
    return all(surely(w.before == w.after, 2 * w.before <= w.kernel) for w in windows)


def _average(x: Tensor, windows: list[Window], ceil_mode: int, count_include_pad: int) -> Tensor:
    kernel, strides, dilations, before, _ = zip(*windows, strict=True)
    if len(windows) <= 2 and _is_centred(windows) and set(dilations) == {1}:
        pool = F.avg_pool1d if len(windows) == 1 else F.avg_pool2d
        return pool(x, kernel, strides, before, bool(ceil_mode), bool(count_include_pad))
    sums = _sums(widen(x), windows, ceil_mode)
    for axis, w in enumerate(windows, 2):
        places, end = w.places(sums.shape[axis]), w.before + x.shape[axis]
        counted = (
            places < end + w.after if count_include_pad else (places >= w.before) & (places < end)
        )
        sums = sums / align(counted.sum(1), axis, x.ndim)
    return cast(sums, x.dtype)


def _maximum(x: Tensor, windows: list[Window], ceil_mode: int) -> Tensor:
    kernel, strides, dilations, before, _ = zip(*windows, strict=True)
    if not _is_centred(windows):
        widths = [
            (w.before, w.reach(w.fits(size, ceil_mode)) - w.before - size)
            for w, size in zip(windows, x.shape[2:], strict=True)
        ]
        x, before = pad(x, widths, extreme(x.dtype, False)), (0,) * len(windows)
    pool = F.max_pool1d if len(windows) == 1 else F.max_pool2d
    return pool(x, kernel, strides, before, dilations, bool(ceil_mode))


def _maxima(x: Tensor, windows: list[Window], ceil_mode: int, storage_order: int) -> Any:
    """Each window's first maximum, and its place in the flattened input."""
    order = (0, 1, *range(2, x.ndim)[:: -1 if storage_order else 1])
    places = ambi.arange(x.size).reshape([x.shape[axis] for axis in order]).transpose(order)
    for axis, window in reversed(list(enumerate(windows, 2))):
        x = _gather(x, axis, window, ceil_mode, extreme(x.dtype, False))
        places = _gather(places, axis, window, ceil_mode, -1)
        tops = (x == x.max(axis + 1, keepdims=True)) | ambi.isnan(x)
        best = (tops & (places >= 0)).argmax(axis + 1, keepdims=True)
        x, places = (ambi.take_along_axis(t, best, axis + 1).squeeze(axis + 1) for t in (x, places))
    return x, places


def _pool(
    kind: str,
    x: Tensor,
    *,
    kernel_shape: list[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Ints = None,
    p: int = 2,
    pads: Ints = None,
    storage_order: int = 0,
    strides: Ints = None,
    outputs: int,
) -> Any:
    windows = _auto_padded(
        x, _windows(x.ndim - 2, kernel_shape, strides, dilations, pads), auto_pad
    )
    if kind == "Average":
        return _average(x, windows, ceil_mode, count_include_pad)
    if kind == "Lp":
        return cast(_sums(abs(widen(x)) ** p, windows, ceil_mode) ** (1 / p), x.dtype)
    if outputs == 1 and len(windows) <= 2:
        return _maximum(x, windows, ceil_mode)
    return _maxima(x, windows, ceil_mode, storage_order)


def _spatial(x: Tensor) -> tuple[int, ...]:
    return tuple(range(2, x.ndim))


register({f"{kind}Pool": partial(_pool, kind) for kind in ("Average", "Lp", "Max")})
register({"GlobalMaxPool": lambda x: x.max(_spatial(x), keepdims=True)})


@operator("GlobalAveragePool")
def _global_average(x: Tensor) -> Tensor:
    return F.adaptive_avg_pool2d(x, 1) if x.ndim == 4 else x.mean(_spatial(x), keepdims=True)


@operator("GlobalLpPool")
def _global_norm(x: Tensor, *, p: int = 2) -> Tensor:
    return ambi.linalg.vector_norm(x, axis=_spatial(x), keepdims=True, ord=p)


@operator("MaxUnpool")
def _unpool(
    x: Tensor,
    places: Tensor,
    output_shape: Tensor | None = None,
    *,
    kernel_shape: list[int],
    pads: Ints = None,
    strides: Ints = None,
) -> Tensor:
    pairs = zip(_windows(x.ndim - 2, kernel_shape, strides, None, pads), x.shape[2:], strict=True)
    shape = (*x.shape[:2], *(w.reach(count) - w.before - w.after for w, count in pairs))
    wanted = shape if output_shape is None else integers(output_shape, "the output_shape")
    if not surely(*(a == b for a, b in zip(shape, wanted, strict=True))):
        raise Unsupported("an output_shape that moves the indices, on which runtimes disagree")
    y = ambi.zeros(math.prod(shape), x.dtype)
    y[places] = x
    return y.reshape(shape)


@operator("LRN")
def _response_norm(
    x: Tensor, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Tensor:
    sums = _gather(widen(x) ** 2, 1, Window(size).padded(size - 1, 0), 0, 0).sum(2)
    return cast(x / (bias + alpha / size * sums) ** beta, x.dtype)
