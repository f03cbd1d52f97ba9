"""Quantized operators. Their products are taken in float64, where they are exact."""

from typing import Any

import ambi
from ambi import Tensor
from ambi.onnx._errors import Unsupported
from ambi.onnx._import.operators.common import align, cast, saturate, surely, widen
from ambi.onnx._import.operators.windows import convolution
from ambi.onnx._import.table import ROWS, operator
from ambi.onnx._import.values import to_dtype


def _spread(factor: Tensor, x: Tensor, axis: int, block_size: int = 0) -> Tensor:
    """A scale or a zero point, for all of `x`, each place along an axis, or each block of them."""
    if surely(factor.size == 1):
        return factor.reshape(())
    if block_size:
        return ambi.take(factor, ambi.arange(x.shape[axis]) // block_size, axis)
    return align(factor, axis, x.ndim) if factor.ndim == 1 else factor


def _centred(x: Tensor, zero: Tensor | None, axis: int, block_size: int = 0) -> Tensor:
    wide = cast(x, "float64")
    return wide if zero is None else wide - _spread(zero, x, axis, block_size)


@operator("QuantizeLinear")
def _quantize(
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,  # which only concerns float8
) -> Tensor:
    exact = to_dtype(precision) if precision else scale.dtype
    ratio = widen(cast(x, exact) / _spread(cast(scale, exact), x, axis, block_size))
    if zero is None:
        return _rounded(ratio, 0, to_dtype(output_dtype) if output_dtype else ambi.uint8)
    return _rounded(ratio, _spread(zero, x, axis, block_size), zero.dtype)


def _rounded(ratio: Tensor, zero: Any, dtype: ambi.dtype) -> Tensor:
    return saturate(ambi.rint(ratio) + zero, dtype)


@operator("DequantizeLinear")
def _dequantize(
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Tensor:
    steps = cast(x, "int32") - (0 if zero is None else _spread(zero, x, axis, block_size))
    y = steps * _spread(widen(scale), x, axis, block_size)
    return cast(y, to_dtype(output_dtype) if output_dtype else scale.dtype)


@operator("DynamicQuantizeLinear")
def _quantize_dynamically(x: Tensor) -> tuple[Tensor, ...]:
    low, high = x.min(initial=0), x.max(initial=0)
    scale = ambi.where(high == low, 1, (high - low) / 255)
    zero = saturate(-low / scale, ambi.uint8)
    return _rounded(x / scale, zero, ambi.uint8), scale, zero


@operator("MatMulInteger")
def _multiply(a: Tensor, b: Tensor, a_zero: Any = None, b_zero: Any = None) -> Tensor:
    return cast(_centred(a, a_zero, -2) @ _centred(b, b_zero, -1), "int32")


@operator("QLinearMatMul")
def _multiply_quantized(*inputs: Tensor) -> Tensor:
    a, a_scale, a_zero, b, b_scale, b_zero, scale, zero = inputs
    if zero.dtype == ambi.int8:
        raise Unsupported("an int8 result, which saturates in ONNX's text and wraps in its tests")
    factor = _spread(widen(a_scale), a, -2) * _spread(b_scale, b, -1) / scale.reshape(())
    return _rounded(_multiply(a, b, a_zero, b_zero) * factor, zero.reshape(()), zero.dtype)


def _convolve(
    x: Tensor, w: Tensor, x_zero: Any = None, w_zero: Any = None, **window: Any
) -> Tensor:
    return cast(convolution(_centred(x, x_zero, 1), _centred(w, w_zero, 0), **window), "int32")


def _convolve_quantized(*inputs: Tensor, **window: Any) -> Tensor:
    x, x_scale, x_zero, w, w_scale, w_zero, scale, zero, *rest = inputs
    y = _convolve(x, w, x_zero, w_zero, **window)
    y = y + align(rest[0], 1, y.ndim) if rest and rest[0] is not None else y
    factor = x_scale.reshape(()) * _spread(w_scale, y, 1) / scale.reshape(())
    return _rounded(y * factor, zero.reshape(()), zero.dtype)


ROWS["ConvInteger"] = ROWS["Conv"]._replace(function=_convolve)
ROWS["QLinearConv"] = ROWS["Conv"]._replace(function=_convolve_quantized)
