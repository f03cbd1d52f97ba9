"""Reading between the elements of a tensor: resizing, and sampling at a grid."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

import ambi
from ambi import Tensor, _native
from ambi.onnx._errors import Unsupported
from ambi.onnx._import.operators.common import (
    Ints,
    align,
    axis_index,
    cast,
    choose,
    larger,
    saturate,
    surely,
    widen,
)
from ambi.onnx._import.table import operator
from ambi.onnx._import.values import NeedsConstant, constant, sizes

Taps = list[tuple[Tensor, Any]]  # positions along an axis, with their weights


def _linear(distance: Tensor) -> Tensor:
    return ambi.maximum(1 - abs(distance), 0)


def _cubic(distance: Tensor, a: float = -0.75) -> Tensor:
    t = ambi.minimum(abs(distance), 2)
    return ambi.where(t <= 1, ((a + 2) * t - a - 3) * t * t + 1, a * (((t - 5) * t + 8) * t - 4))


# Where element i of m comes from among n, at the scale s.
_ORIGINS: dict[str, Callable[[Tensor, Any, Any, Any], Tensor]] = {
    "align_corners": lambda i, m, n, s: i * (n - 1) / larger(m - 1, 1),
    "asymmetric": lambda i, m, n, s: i / s,
    "half_pixel": lambda i, m, n, s: (i + 0.5) / s - 0.5,
    "half_pixel_symmetric": lambda i, m, n, s: (i + 0.5 - m / 2) / s + (n - 1) / 2,
    "pytorch_half_pixel": lambda i, m, n, s: ((i + 0.5) / s - 0.5) * (m > 1),
    "tf_crop_and_resize": lambda i, m, n, s: ambi.where(m > 1, i / larger(m - 1, 1), 0.5),
    "tf_half_pixel_for_nn": lambda i, m, n, s: (i + 0.5) / s,
}
_ROUNDINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "ceil": ambi.ceil,
    "floor": ambi.floor,
    "round_prefer_ceil": lambda position: ambi.floor(position + 0.5),
    "round_prefer_floor": lambda position: ambi.ceil(position - 0.5),
}


def _numbers(x: Tensor | None) -> list[Any]:
    """The elements of a vector, as floats that may be lazy."""
    if x is None or surely(x.size == 0):
        return []
    try:
        return [float(number) for number in constant(x, "a vector")]
    except NeedsConstant:
        return [element.item() for element in x]


def _whole(number: Any) -> Any:
    """The whole part of a float that may be lazy, as a size."""
    if type(number) is float:
        return int(number)
    return _native.to_size(_native.to_number(number, "int"))


def _scaled(size: Any, scale: Any) -> Any:
    """floor(size * scale), with the product rounded to float32 as in ONNX's shape inference."""
    if type(scale) is float and (scale * 256).is_integer():
        numerator, denominator = scale.as_integer_ratio()
        return size * numerator // denominator
    if type(scale) is float and type(size) is int:
        return int(np.float32(size * scale))
    return _native.to_size(ambi.asarray(size * scale, "float32").astype("int64"))


def _require_whole(shape: list[Any], scales: Any) -> None:
    """ONNX's reference aligns the corners before it rounds a size down, and runtimes after."""
    for size, scale in zip(shape, scales, strict=True):
        numerator, denominator = float(scale).as_integer_ratio()
        if surely((rest := size * numerator % denominator) != 0):
            raise Unsupported("align_corners at a fractional size, on which runtimes disagree")
        _native.require_zero(rest, "Resize with align_corners needs scales that give whole sizes")


def _targets(shape: list[Any], scales: list[Any], wanted: list[Any], policy: str) -> Any:
    """The new size and the scale of each axis."""
    if {len(scales), len(wanted)} != {0, len(shape)}:
        raise ValueError(f"either scales or sizes must be given, with {len(shape)} elements")
    if any(surely(scale <= 0) for scale in scales):
        raise ValueError(f"the scales must be positive, not {scales}")
    if scales:
        return list(map(_scaled, shape, scales)), scales
    scales = [1.0 if surely(m == n) else m / n for m, n in zip(wanted, shape, strict=True)]
    picks = {"stretch": None, "not_larger": ambi.min, "not_smaller": ambi.max}
    if (pick := choose("keep_aspect_ratio_policy", policy, picks)) is None:
        return wanted, scales
    if all(type(scale) is float for scale in scales):
        common = (min if pick is ambi.min else max)(scales)
    else:
        common = pick(ambi.asarray(scales, "float64")).item()
    return [_whole(size * common + 0.5) for size in shape], [common] * len(shape)


def _filter(x: Tensor, axis: int, origins: Tensor, kernel: Any, scale: Any, inside: int) -> Tensor:
    """Weighted sums about each origin. A `scale` below 1 stretches the filter."""
    weigh, radius = kernel
    if type(scale) in (int, float):
        scale = min(scale, 1)
        radius = math.ceil(radius / scale)
    else:
        scale = ambi.minimum(ambi.asarray(scale, "float64"), 1)
        radius = _native.to_size(ambi.ceil(radius / scale).astype("int64"))
    places = cast(ambi.floor(origins), "int64") + ambi.arange(1 - radius, 1 + radius)[:, None]
    weights, kept = weigh((places - origins) * scale), places.clip(0, x.shape[axis] - 1)
    weights = ambi.where(kept == places, weights, 0) if inside else weights
    weights = align(cast(weights / weights.sum(0), x.dtype), axis, x.ndim)
    return (ambi.take(x, kept, axis) * weights).sum(axis)


def _nearest(x: Tensor, axis: int, origins: Tensor, rounding: str) -> Tensor:
    """A scale such as 0.6 is a float32, so an origin is a tie if it is one in that precision."""
    origins = ambi.where(origins < 2**22, origins.astype("float32"), origins)
    places = cast(choose("nearest_mode", rounding, _ROUNDINGS)(origins), "int64")
    return ambi.take(x, places.clip(0, x.shape[axis] - 1), axis)


@operator("Resize")
def _resize(
    x: Tensor,
    roi: Tensor | None = None,
    scales: Tensor | None = None,
    shape: Tensor | None = None,
    *,
    antialias: int = 0,
    axes: Ints = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Tensor:
    mapping, axes = (
        coordinate_transformation_mode,
        [axis_index(a, x.ndim) for a in axes or range(x.ndim)],
    )
    locate = choose("coordinate_transformation_mode", mapping, _ORIGINS)
    filters = {
        "nearest": (),
        "linear": (_linear, 1),
        "cubic": (partial(_cubic, a=cubic_coeff_a), 2),
    }
    kernel: Any = choose("mode", mode, filters)
    old, given = [x.shape[axis] for axis in axes], _numbers(scales)
    if mapping == "align_corners" and scales is not None and given:
        _require_whole(old, constant(scales, "the scales"))
    new, factors = _targets(
        old, given, [] if shape is None else sizes(shape), keep_aspect_ratio_policy
    )
    crops = mapping == "tf_crop_and_resize"
    box = (_numbers(roi) if crops else []) or [0.0] * len(axes) + [1.0] * len(axes)
    y, outside = widen(x) if kernel else x, ambi.asarray(False)
    for axis, m, n, scale, start, end in zip(
        axes, new, old, factors, box[: len(axes)], box[len(axes) :], strict=True
    ):
        if surely(scale == 1, start == 0, end == 1):
            continue
        origins = locate(ambi.arange(m, dtype="float64"), m, n, scale)
        if crops:
            origins = (start + origins * (end - start)) * (n - 1)
            outside = outside | align((origins < 0) | (origins > n - 1), axis, x.ndim)
        if kernel:
            y = _filter(y, axis, origins, kernel, scale if antialias else 1, exclude_outside)
        else:
            y = _nearest(y, axis, origins, nearest_mode)
    y = ambi.where(outside, cast(ambi.asarray(extrapolation_value), y.dtype), y) if crops else y
    return saturate(y, x.dtype) if kernel else y


def taps(position: Tensor, weigh: Callable[[Tensor], Tensor] = _linear, radius: int = 1) -> Taps:
    below = ambi.floor(position)
    fraction, whole = position - below, cast(below, "int64")
    if weigh is _linear:  # so that a whole position has the slope to the next one
        return [(whole, 1 - fraction), (whole + 1, fraction)]
    return [(whole + step, weigh(fraction - step)) for step in range(1 - radius, 1 + radius)]


def corners(x: Tensor, batches: Tensor, axes: list[Taps]) -> Iterator[Tensor]:
    """The weighted pixels around points in [batch, channels, ...], with channels last.

    What is outside is zero.
    """
    x = ambi.moveaxis(x, 1, -1)
    for corner in itertools.product(*axes):
        places, weights = zip(*corner, strict=True)
        kept = [p.clip(0, size - 1) for p, size in zip(places, x.shape[1:-1], strict=True)]
        inside = reduce(ambi.logical_and, map(ambi.equal, kept, places))
        weight = reduce(ambi.multiply, weights)
        yield ambi.where(inside[..., None], x[batches, *kept] * weight[..., None], 0)


def _reflect(place: Tensor, size: Any, align_corners: int) -> Tensor:
    period = larger(2 * size - 2 * align_corners, 1)
    return ambi.minimum(place % period, period - 1 + align_corners - place % period)


_SAMPLERS: dict[str, Callable[[Tensor], Taps]] = {
    "cubic": lambda position: taps(position, _cubic, 2),
    "linear": taps,
    "nearest": lambda position: [(cast(ambi.rint(position), "int64"), ambi.ones_like(position))],
}
_BORDERS: dict[str, Callable[[Tensor, Any, int], Tensor]] = {
    "border": lambda place, size, _: place.clip(0, size - 1),
    "reflection": _reflect,
    "zeros": lambda place, size, _: place,
}


@operator("GridSample")
def _sample_grid(
    x: Tensor,
    grid: Tensor,
    *,
    align_corners: int = 0,
    mode: str = "linear",
    padding_mode: str = "zeros",
) -> Tensor:
    if x.ndim > 5:
        raise Unsupported("more than three spatial axes")
    sample = choose("mode", mode.removeprefix("bi"), _SAMPLERS)
    confine, axes = choose("padding_mode", padding_mode, _BORDERS), []
    for unit, size in zip(ambi.unstack(widen(grid), axis=-1)[::-1], x.shape[2:], strict=True):
        position = (unit + 1) / 2 * (size - 1) if align_corners else ((unit + 1) * size - 1) / 2
        axes.append([(confine(p, size, align_corners), weight) for p, weight in sample(position)])
    batches = align(ambi.arange(x.shape[0]), 0, x.ndim - 1)
    return cast(ambi.moveaxis(reduce(ambi.add, corners(x, batches, axes)), -1, 1), x.dtype)


@operator("AffineGrid")
def _affine_grid(theta: Tensor, shape: Tensor, *, align_corners: int = 0) -> Tensor:
    batch, _, *image = sizes(shape)
    units = [
        2 * i / larger(n - 1, 1) - 1 if align_corners else (2 * i + 1) / n - 1
        for i, n in zip(ambi.indices(image, widen(theta).dtype), image, strict=True)
    ]
    points = ambi.stack([*units[::-1], ambi.ones_like(units[0])], -1).reshape(-1, len(image) + 1)
    return cast((points @ theta.mT).reshape(batch, *image, len(image)), theta.dtype)
