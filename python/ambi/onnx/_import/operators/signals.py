"""Fourier transforms, as products with a matrix. The last axis is [real] or [real, imaginary]."""

from typing import Any

import ambi
from ambi import Tensor
from ambi.onnx._errors import Unsupported
from ambi.onnx._import.operators.common import axis_index, cast, fixed, integers
from ambi.onnx._import.operators.indexing import pad
from ambi.onnx._import.operators.windows import Window
from ambi.onnx._import.table import operator
from ambi.onnx._import.values import sizes


def _transform(x: Tensor, length: Any, count: Any, sign: int) -> Tensor:
    """The first `count` terms of a transform of `length` along the last axis but one."""
    times, terms = ambi.indices((x.shape[-2], count), sparse=True)
    angles = cast(times * terms % length, "float64") * (sign * 2 * ambi.pi) / length
    cos, sin = ambi.cos(angles), ambi.sin(angles)
    real, imaginary = x[..., 0] @ cos, x[..., 0] @ sin
    if fixed(x.shape[-1], "a last axis") == 2:
        real, imaginary = real - x[..., 1] @ sin, imaginary + x[..., 1] @ cos
    return ambi.stack([real, imaginary], -1)


@operator("DFT")
def _fourier(
    x: Tensor,
    dft_length: Tensor | None = None,
    given: Tensor | None = None,
    *,
    axis: int | None = None,
    inverse: int = 0,
    onesided: int = 0,
    opset: int,
) -> Tensor:
    if inverse and not onesided:
        raise Unsupported("an inverse that is not onesided")
    default = (1 if opset < 20 else -2) if axis is None else axis
    axis = axis_index(default if given is None else integers(given, "the axis")[0], x.ndim)
    y, size = ambi.moveaxis(x, axis, -2), x.shape[axis]
    usual = 2 * size - 2 if inverse else size
    (length,) = [usual] if dft_length is None else sizes(dft_length)
    half = length // 2 + 1 if onesided else length
    y = pad(y, [(0, (half if inverse else length) - size), (0, 0)])
    if inverse:  # a term stands for its conjugate too, unless it is that
        twice = 1 + (2 * ambi.arange(half) % length != 0)
        y = _transform(y * twice[:, None], length, length, 1)[..., :1] / length
    else:
        y = _transform(y, length, half, -1)
    return cast(ambi.moveaxis(y, -2, axis), x.dtype)


@operator("STFT")
def _short_time_fourier(
    x: Tensor,
    step: Tensor,
    window: Tensor | None = None,
    frame_length: Tensor | None = None,
    *,
    onesided: int = 1,
) -> Tensor:
    usual = x.shape[1] if window is None else window.shape[0]
    (length,) = [usual] if frame_length is None else sizes(frame_length)
    frame = Window(length, *sizes(step))
    frames = (x[..., None] if x.ndim == 2 else x)[:, frame.places(frame.fits(x.shape[1]))]
    frames = frames if window is None else frames * window[:, None]
    return cast(_transform(frames, length, length // 2 + 1 if onesided else length, -1), x.dtype)
