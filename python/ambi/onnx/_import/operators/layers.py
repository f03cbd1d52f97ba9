"""Normalisations, softmax and losses."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import ambi
from ambi import Tensor
from ambi.nn import functional as F
from ambi.onnx._errors import Unsupported
from ambi.onnx._import.operators.common import align, axis_index, cast, surely, widen
from ambi.onnx._import.table import operator, register
from ambi.onnx._import.values import to_dtype

_NO_CLASS = -(2**61)


def stashed(x: Tensor, precision: int) -> Tensor:
    """`x` in at least a precision. The layer functions themselves compute in float32 or more."""
    return cast(x, "float64") if to_dtype(precision) == ambi.float64 else x


@operator("BatchNormalization")
def _batch_norm(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
    outputs: int,
) -> tuple[Tensor, ...]:
    running = mean.detach(), variance.detach()
    if not training_mode:
        if outputs > 1:
            raise Unsupported("statistics as outputs without training_mode")
        return (cast(F.batch_norm(x, *running, scale, bias, eps=epsilon), x.dtype),)
    y = cast(F.batch_norm(x, None, None, scale, bias, training=True, eps=epsilon), x.dtype)
    batch, axes = widen(x.detach()), (0, *range(2, x.ndim))
    pairs = zip(running, (batch.mean(axes), batch.var(axes)), strict=True)
    return y, *(cast(momentum * old + (1 - momentum) * new, old.dtype) for old, new in pairs)


@operator("InstanceNormalization")
def _instance_norm(x: Tensor, scale: Tensor, bias: Tensor, *, epsilon: float = 1e-5) -> Tensor:
    y = F.layer_norm(x, x.shape[2:], eps=epsilon)
    return y * align(scale, 1, x.ndim) + align(bias, 1, x.ndim)


@operator("GroupNormalization")
def _group_norm(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    opset: int,
) -> Tensor:
    if opset < 21:  # they are given for each group
        scale, bias = (ambi.repeat(part, x.shape[1] // num_groups) for part in (scale, bias))
    return cast(F.group_norm(stashed(x, stash_type), num_groups, scale, bias, epsilon), x.dtype)


def _is_plain(weight: Tensor | None, shape: tuple[int, ...]) -> bool:
    """Whether a layer function can take a weight, which ONNX lets broadcast."""
    if weight is None:
        return True
    return weight.ndim == len(shape) and surely(*map(lambda a, b: a == b, weight.shape, shape))


@operator("LayerNormalization")
def _layer_norm(
    x: Tensor,
    scale: Tensor,
    bias: Tensor | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    outputs: int,
) -> tuple[Tensor, ...]:
    axes = tuple(range(axis_index(axis, x.ndim), x.ndim))
    shape, wide = x.shape[axis:], stashed(x, stash_type)
    if _is_plain(scale, shape) and _is_plain(bias, shape):
        y = F.layer_norm(wide, shape, scale, bias, epsilon)
    else:
        y = F.layer_norm(wide, shape, eps=epsilon) * scale + (0 if bias is None else bias)
    if outputs == 1:
        return (cast(y, x.dtype),)
    mean, variance = widen(wide).mean(axes, keepdims=True), widen(wide).var(axes, keepdims=True)
    stash = to_dtype(stash_type)
    return cast(y, x.dtype), cast(mean, stash), cast(ambi.rsqrt(variance + epsilon), stash)


@operator("RMSNormalization")
def _rms_norm(
    x: Tensor, scale: Tensor, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Tensor:
    shape, x = x.shape[axis_index(axis, x.ndim) :], stashed(x, stash_type)
    if _is_plain(scale, shape):
        return cast(F.rms_norm(x, shape, scale, epsilon), scale.dtype)
    return cast(F.rms_norm(x, shape, eps=epsilon) * scale, scale.dtype)


@operator("LpNormalization")
def _lp_norm(x: Tensor, *, axis: int = -1, p: int = 2) -> Tensor:
    norm = ambi.linalg.vector_norm(x, axis=axis, keepdims=True, ord=p)
    return x / ambi.where(norm == 0, 1, norm)


@operator("MeanVarianceNormalization")
def _standardize(x: Tensor, *, axes: Any = (0, 2, 3)) -> Tensor:
    axes, wide = tuple(axes), widen(x)
    y = (wide - wide.mean(axes, keepdims=True)) / (wide.std(axes, keepdims=True) + 1e-9)
    return cast(y, x.dtype)


def _along_rows(
    function: Callable[[Tensor, int], Tensor], x: Tensor, *, axis: int | None = None, opset: int
) -> Tensor:
    """Before opset 13, a row is all the axes from `axis` on."""
    axis = axis_index((1 if opset < 13 else -1) if axis is None else axis, x.ndim)
    if opset >= 13 or axis == x.ndim - 1:
        return function(x, axis)
    return function(x.reshape(*x.shape[:axis], math.prod(x.shape[axis:])), -1).reshape(x.shape)


def _hardmax(x: Tensor, axis: int) -> Tensor:
    places = align(ambi.arange(x.shape[axis]), axis, x.ndim)
    return cast(x.argmax(axis, keepdims=True) == places, x.dtype)


register(
    {
        "Hardmax": partial(_along_rows, _hardmax),
        "LogSoftmax": partial(_along_rows, F.log_softmax),
        "Softmax": partial(_along_rows, F.softmax),
    }
)


@operator("NegativeLogLikelihoodLoss")
def _likelihood(*inputs: Tensor, ignore_index: int = _NO_CLASS, reduction: str = "mean") -> Tensor:
    return F.nll_loss(*inputs, ignore_index=ignore_index, reduction=reduction)


@operator("SoftmaxCrossEntropyLoss")
def _cross_entropy(
    *inputs: Tensor, ignore_index: int = _NO_CLASS, reduction: str = "mean", outputs: int
) -> Any:
    loss = F.cross_entropy(*inputs, ignore_index=ignore_index, reduction=reduction)
    return (loss, F.log_softmax(inputs[0], 1)) if outputs > 1 else loss
