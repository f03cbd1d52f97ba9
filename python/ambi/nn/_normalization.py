"""Normalisation layers. In each, a size of None is inferred."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import ambi
from ambi import Tensor
from ambi.init import Initializer
from ambi.nn import functional as F
from ambi.nn._module import Module
from ambi.nn._parameter import infer_size, make_parameter


class _Normalization(Module):
    """Holds a scale, `weight`, and a shift, `bias`, either of which may be None."""

    def __init__(
        self,
        shape: Sequence[int | None],
        weight_init: Initializer | None,
        bias_init: Initializer | None,
        dtype: Any,
    ) -> None:
        super().__init__()
        self._declared_shape = tuple(shape)
        for name, initializer in (("weight", weight_init), ("bias", bias_init)):
            self.register_parameter(
                name, None if initializer is None else make_parameter(shape, initializer, dtype)
            )

    def _shape(self) -> tuple[int | None, ...]:
        return self._declared_shape if self.weight is None else self.weight.shape

    def _infer(self, x: Tensor, axis: int) -> None:
        infer_size(self.weight, x, axis)
        infer_size(self.bias, x, axis)


def _scale(wanted: bool, initializer: Initializer | None) -> Initializer | None:
    return (initializer or ambi.init.Ones()) if wanted else None


def _shift(wanted: bool, initializer: Initializer | None) -> Initializer | None:
    return (initializer or ambi.init.Zeros()) if wanted else None


class _BatchNorm(_Normalization):
    _shown_first = ("num_features",)
    _optional_state = ("num_batches_tracked",)
    _input_axes: ClassVar[tuple[int, ...]]

    def __init__(
        self,
        num_features: int | None,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        *,
        weight_init: Initializer | None = None,
        bias_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        shape = (num_features,)
        super().__init__(shape, _scale(affine, weight_init), _shift(affine, bias_init), dtype)
        self.eps, self.momentum = eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        statistics = {
            "running_mean": ambi.undetermined(shape, dtype),
            "running_var": ambi.undetermined(shape, dtype, ambi.init.Ones()),
            "num_batches_tracked": ambi.undetermined((), ambi.int64),
        }
        for name, tensor in statistics.items():
            self.register_buffer(name, tensor if track_running_stats else None)

    @property
    def num_features(self) -> int | None:
        return (self._shape() if self.running_mean is None else self.running_mean.shape)[0]

    def forward(self, x: Tensor) -> Tensor:
        x = ambi.asarray(x)
        if x.ndim not in self._input_axes:
            counts = " or ".join(map(str, self._input_axes))
            raise ValueError(f"{type(self).__name__} takes {counts} axes, not shape {x.shape}")
        running = self.running_mean, self.running_var
        self._infer(x, 1)
        for statistic in running:
            infer_size(statistic, x, 1)

        if not self.training and self.running_mean is not None:
            return F.batch_norm(x, *running, self.weight, self.bias, False, 0.0, self.eps)
        if not self.track_running_stats:
            return F.batch_norm(x, None, None, self.weight, self.bias, True, 0.0, self.eps)
        count = self.num_batches_tracked + 1
        # With no momentum, the running statistics are the plain average over all batches.
        momentum = 1 / count.astype(ambi.float64) if self.momentum is None else self.momentum
        y = F.batch_norm(x, *running, self.weight, self.bias, True, momentum, self.eps)
        self.num_batches_tracked[...] = count
        return y


class BatchNorm1d(_BatchNorm):
    """Normalises each channel of [batch, channels] or [batch, channels, length] over the batch."""

    _input_axes = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Normalises each channel of [batch, channels, height, width] over the batch."""

    _input_axes = (4,)


class GroupNorm(_Normalization):
    """Normalises each group of channels within each example."""

    _shown_first = ("num_channels",)

    def __init__(
        self,
        num_groups: int,
        num_channels: int | None,
        eps: float = 1e-5,
        affine: bool = True,
        *,
        weight_init: Initializer | None = None,
        bias_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        if num_groups < 1 or (num_channels or 0) % num_groups:
            raise ValueError(
                f"GroupNorm: {num_channels} channels do not divide into {num_groups} groups"
            )
        shape = (num_channels,)
        super().__init__(shape, _scale(affine, weight_init), _shift(affine, bias_init), dtype)
        self.num_groups, self.eps, self.affine = num_groups, eps, affine

    @property
    def num_channels(self) -> int | None:
        return self._shape()[0]

    def forward(self, x: Tensor) -> Tensor:
        self._infer(x, 1)
        return F.group_norm(x, self.num_groups, self.weight, self.bias, self.eps)


class _InstanceNorm(_Normalization):
    _shown_first = ("num_features",)
    _input_axes: ClassVar[int]

    def __init__(
        self,
        num_features: int | None,
        eps: float = 1e-5,
        *,
        affine: bool = False,
        weight_init: Initializer | None = None,
        bias_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        shape = (num_features,)
        super().__init__(shape, _scale(affine, weight_init), _shift(affine, bias_init), dtype)
        self.eps, self.affine = eps, affine

    @property
    def num_features(self) -> int | None:
        """The number of channels, or None until it is inferred."""
        return self._shape()[0]

    def forward(self, x: Tensor) -> Tensor:
        x = ambi.asarray(x)
        if x.ndim != self._input_axes:
            name = type(self).__name__
            raise ValueError(f"{name} takes {self._input_axes} axes, not shape {x.shape}")
        self._infer(x, 1)
        return F.group_norm(x, x.shape[1], self.weight, self.bias, self.eps)


class InstanceNorm1d(_InstanceNorm):
    """Normalises each row of [batch, channels, length]. It keeps no running statistics."""

    _input_axes = 3


class InstanceNorm2d(_InstanceNorm):
    """Normalises each plane of [batch, channels, height, width]. It keeps no running statistics."""

    _input_axes = 4


class _TrailingNorm(_Normalization):
    """Normalises over the last axes. A shape of None stands for the last axis alone."""

    _shown_first = ("normalized_shape",)

    @staticmethod
    def _as_shape(shape: int | Sequence[int] | None) -> Sequence[int | None]:
        return shape if isinstance(shape, Sequence) else (shape,)

    @property
    def normalized_shape(self) -> tuple[int | None, ...]:
        return self._shape()

    def _shape_for(self, x: Tensor) -> tuple[int | None, ...]:
        if self._declared_shape != (None,):
            return self._declared_shape
        self._infer(x, -1)
        return ambi.asarray(x).shape[-1:]


class LayerNorm(_TrailingNorm):
    """Gives the last axes zero mean and unit variance, then scales and shifts them."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int] | None,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        *,
        weight_init: Initializer | None = None,
        bias_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        scale = _scale(elementwise_affine, weight_init)
        shift = _shift(elementwise_affine and bias, bias_init)
        super().__init__(self._as_shape(normalized_shape), scale, shift, dtype)
        self.eps, self.elementwise_affine = eps, elementwise_affine

    def forward(self, x: Tensor) -> Tensor:
        return F.layer_norm(x, self._shape_for(x), self.weight, self.bias, self.eps)


class RMSNorm(_TrailingNorm):
    """Divides the last axes by their root mean square, then scales them."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int] | None,
        eps: float | None = None,
        elementwise_affine: bool = True,
        *,
        weight_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        scale = _scale(elementwise_affine, weight_init)
        super().__init__(self._as_shape(normalized_shape), scale, None, dtype)
        del self._parameters["bias"]  # There is none to turn off, so repr does not mention it.
        self.eps, self.elementwise_affine = eps, elementwise_affine

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self._shape_for(x), self.weight, self.eps)
