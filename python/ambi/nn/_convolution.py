"""Convolution layers, on inputs of shape [batch, channels, positions...] with or without batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from ambi import Tensor
from ambi.init import Initializer
from ambi.nn import functional as F
from ambi.nn._module import Module
from ambi.nn._parameter import Parameter, infer_size, make_bias, make_weight

Sizes = int | Sequence[int]
_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _Convolution(Module):
    _shown_first = ("in_channels", "out_channels", "kernel_size")
    _spatial_axes: ClassVar[int]
    weight: Parameter
    bias: Parameter | None

    def _per_axis(self, name: str, sizes: Sizes) -> tuple[int, ...]:
        each = tuple(sizes) if isinstance(sizes, Sequence) else (sizes,) * self._spatial_axes
        if len(each) != self._spatial_axes:
            raise ValueError(
                f"{type(self).__name__}: {name} takes one size or {self._spatial_axes}, not {sizes}"
            )
        return each

    def _set_groups(self, groups: int, *channels: int | None) -> None:
        if groups < 1 or any(count is not None and count % groups for count in channels):
            raise ValueError(
                f"{type(self).__name__}: channels {channels} do not divide into {groups} groups"
            )
        self.groups = groups

    @property
    def kernel_size(self) -> tuple[int, ...]:
        return self.weight.shape[2:]


class _Direct(_Convolution):
    def __init__(
        self,
        in_channels: int | None,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        *,
        weight_init: Initializer | None = None,
        bias_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        name = type(self).__name__
        self.stride = self._per_axis("stride", stride)
        self.padding = padding if isinstance(padding, str) else self._per_axis("padding", padding)
        self.dilation = self._per_axis("dilation", dilation)
        self._set_groups(groups, in_channels, out_channels)
        self.padding_mode = padding_mode
        if padding_mode not in _PADDING_MODES:
            raise ValueError(f"{name}: padding_mode {padding_mode!r} is not in {_PADDING_MODES}")
        if isinstance(padding, str) and padding not in ("same", "valid"):
            raise ValueError(f"{name}: padding takes sizes, 'same' or 'valid', not {padding!r}")
        if padding == "same" and set(self.stride) != {1}:
            raise ValueError(f"{name}: padding 'same' needs a stride of 1, not {stride}")

        per_group = None if in_channels is None else in_channels // groups
        shape = (out_channels, per_group, *self._per_axis("kernel_size", kernel_size))
        self.weight = make_weight(shape, weight_init, dtype)
        self.register_parameter(
            "bias", make_bias(out_channels, self.weight, bias_init) if bias else None
        )

    @property
    def in_channels(self) -> int | None:
        per_group = self.weight.shape[1]
        return None if per_group is None else per_group * self.groups

    @property
    def out_channels(self) -> int:
        return self.weight.shape[0]

    def _borders(self) -> list[int]:
        """The padding as `F.pad` takes it: before and after each axis, last axis first."""
        if isinstance(self.padding, str):
            spans = zip(self.kernel_size, self.dilation, strict=True)
            totals = [(size - 1) * gap if self.padding == "same" else 0 for size, gap in spans]
        else:
            totals = [2 * size for size in self.padding]
        return [side for total in reversed(totals) for side in (total // 2, total - total // 2)]

    def forward(self, x: Tensor) -> Tensor:
        infer_size(self.weight, x, -1 - self._spatial_axes, self.groups)
        padding: Sizes | str = self.padding
        if self.padding_mode != "zeros":
            x, padding = F.pad(x, self._borders(), self.padding_mode), 0
        convolve = F.conv1d if self._spatial_axes == 1 else F.conv2d
        return convolve(x, self.weight, self.bias, self.stride, padding, self.dilation, self.groups)


class Conv1d(_Direct):
    """Convolution along one axis. An `in_channels` of None is inferred."""

    _spatial_axes = 1


class Conv2d(_Direct):
    """Convolution along two axes. An `in_channels` of None is inferred."""

    _spatial_axes = 2


class ConvTranspose2d(_Convolution):
    """The gradient of `Conv2d` with respect to its input. An `in_channels` of None is inferred."""

    _spatial_axes = 2

    def __init__(
        self,
        in_channels: int | None,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        *,
        weight_init: Initializer | None = None,
        bias_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.stride = self._per_axis("stride", stride)
        self.padding = self._per_axis("padding", padding)
        self.output_padding = self._per_axis("output_padding", output_padding)
        self.dilation = self._per_axis("dilation", dilation)
        self._set_groups(groups, in_channels, out_channels)
        shape = (in_channels, out_channels // groups, *self._per_axis("kernel_size", kernel_size))
        self.weight = make_weight(shape, weight_init, dtype)
        self.register_parameter(
            "bias", make_bias(out_channels, self.weight, bias_init) if bias else None
        )

    @property
    def in_channels(self) -> int | None:
        return self.weight.shape[0]

    @property
    def out_channels(self) -> int:
        return self.weight.shape[1] * self.groups

    def forward(self, x: Tensor) -> Tensor:
        infer_size(self.weight, x, -3)
        settings = self.stride, self.padding, self.output_padding, self.groups, self.dilation
        return F.conv_transpose2d(x, self.weight, self.bias, *settings)
