"""The operators of object detectors."""

from functools import reduce
from typing import Any

import ambi
from ambi import Tensor, _native
from ambi.onnx._import.operators.common import cast, choose, widen
from ambi.onnx._import.operators.sampling import Taps, corners, taps
from ambi.onnx._import.table import operator
from ambi.static._control import while_loop


@operator("NonMaxSuppression")
def _suppress(
    boxes: Tensor,
    scores: Tensor,
    limit: Tensor | None = None,
    overlap: Tensor | None = None,
    least: Tensor | None = None,
    *,
    center_point_box: int = 0,
) -> Tensor:
    """Each turn picks the best box that is left of every image and class, or -1."""
    boxes, scores = boxes.detach()[:, None], scores.detach()
    a, b = boxes[..., :2], boxes[..., 2:]
    a, b = (a - b / 2, a + b / 2) if center_point_box else (a, b)
    # A box of no area at the end gives every search something to find.
    low, high = (
        ambi.pad(f(a, b), [(0, 0), (0, 0), (0, 1), (0, 0)]) for f in (ambi.minimum, ambi.maximum)
    )
    left = ambi.ones_like(scores, "bool") if least is None else scores > least.reshape(())
    left, scores = (ambi.pad(t, [(0, 0), (0, 0), (0, 1)]) for t in (left, scores))
    areas, places = (high - low).prod(-1), ambi.arange(scores.shape[2])
    most, allowed = (0 if t is None else t.reshape(()) for t in (limit, overlap))

    def goes_on(left: Tensor, picks: Tensor) -> Any:
        return left.any() & (picks.shape[0] < most)

    def pick(left: Tensor, picks: Tensor) -> tuple[Tensor, Tensor]:
        top = ambi.where(left, scores, -ambi.inf).max(-1, keepdims=True)
        best = (left & (scores == top)).argmax(-1, keepdims=True)
        start = ambi.maximum(low, ambi.take_along_axis(low, best[..., None], 2))
        end = ambi.minimum(high, ambi.take_along_axis(high, best[..., None], 2))
        shared = ambi.maximum(end - start, 0).prod(-1)
        covered = shared / (areas + ambi.take_along_axis(areas, best, 2) - shared) > allowed
        picks = ambi.concat([picks, ambi.where(left.any(-1), best[..., 0], -1)[None]])
        return left & ~covered & (places != best), picks

    none = ambi.zeros((0, *scores.shape[:2]), "int64")
    picks = ambi.moveaxis(while_loop(goes_on, pick, [left & ~ambi.isnan(scores), none])[1], 0, 2)
    images, classes, turns = ambi.nonzero(picks >= 0)
    return ambi.stack([images, classes, picks[images, classes, turns]], 1)


def _bins(start: Tensor, length: Tensor, count: int, ratio: int, size: Any) -> tuple[Any, ...]:
    """Along one axis: taps as [regions, bins, samples], which samples count, and how many."""
    step = (length / count)[:, None, None]
    samples = ambi.full_like(step, ratio) if ratio > 0 else ambi.ceil(step.detach())
    most = ratio if ratio > 0 else _native.to_size(cast(samples.max(initial=1), "int64"))
    bins, which = ambi.indices((count, most), step.dtype, sparse=True)
    position = start[:, None, None] + bins * step + (which + 0.5) * step / samples.clip(1)
    near = (position >= -1) & (position <= size)
    found: Taps = [(place, weight * near) for place, weight in taps(position.clip(0, size - 1))]
    return found, which < samples, samples.clip(1)


@operator("RoiAlign")
def _align_regions(
    x: Tensor,
    regions: Tensor,
    batches: Tensor,
    *,
    coordinate_transformation_mode: str = "",
    mode: str = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
    opset: int,
) -> Tensor:
    shifts = {"half_pixel": 0.5, "output_half_pixel": 0.0, "": 0.5 * (opset >= 16)}
    shift = choose("coordinate_transformation_mode", coordinate_transformation_mode, shifts)
    regions = widen(regions) * spatial_scale - shift
    starts, lengths = regions[:, :2].T, (regions[:, 2:] - regions[:, :2]).T
    lengths = lengths if shift else lengths.clip(1)
    rows, tall, down = _bins(starts[1], lengths[1], output_height, sampling_ratio, x.shape[2])
    columns, wide, across = _bins(starts[0], lengths[0], output_width, sampling_ratio, x.shape[3])
    # [regions, row, its samples, column, its samples, channels]
    row, column = (..., None, None), (slice(None), None, None)
    axes = [[(p[to], w[to]) for p, w in found] for found, to in ((rows, row), (columns, column))]
    pixels = corners(x, batches[:, None, None, None, None], axes)
    counted = (tall[row] & wide[column])[..., None]
    if choose("mode", mode, {"avg": True, "max": False}):
        y = (
            ambi.where(counted, reduce(ambi.add, pixels), 0).sum((2, 4))
            / (down * across)[..., None]
        )
    else:
        y = ambi.where(counted, reduce(ambi.maximum, pixels), -ambi.inf).max((2, 4))
        y = ambi.where(counted.any((2, 4)), y, 0)
    return cast(ambi.moveaxis(y, -1, 1), x.dtype)
