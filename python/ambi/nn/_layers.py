"""Linear, embedding, dropout, resizing and reshaping layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

import ambi
from ambi import Tensor, _native
from ambi.init import Initializer
from ambi.nn import functional as F
from ambi.nn._module import Module
from ambi.nn._parameter import Parameter, infer_size, make_bias, make_parameter, make_weight

_ACTIVATIONS = (
    "elu", "gelu", "hardsigmoid", "hardswish", "hardtanh", "leaky_relu", "logsigmoid", "mish",
    "relu", "relu6", "sigmoid", "silu", "softplus", "tanh",
)  # fmt: skip


def named_activation(layer: str, name: str) -> Callable[[Tensor], Tensor]:
    if name not in _ACTIVATIONS:
        raise ValueError(
            f"{layer}: unknown activation {name!r}; choose from {', '.join(_ACTIVATIONS)}"
        )
    function: Callable[[Tensor], Tensor] = getattr(F, name)
    return function


class Linear(Module):
    """`x @ weight.T + bias`, then the function of `F` named by `activation`, if any.

    An `in_features` of None is inferred at the first call, or from a checkpoint.
    """

    _shown_first = ("in_features", "out_features")
    weight: Parameter
    bias: Parameter | None

    def __init__(
        self,
        in_features: int | None,
        out_features: int,
        bias: bool = True,
        *,
        activation: str | None = None,
        weight_init: Initializer | None = None,
        bias_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if activation is not None:
            named_activation("Linear", activation)
        self.activation = activation
        self.weight = make_weight((out_features, in_features), weight_init, dtype)
        self.register_parameter(
            "bias", make_bias(out_features, self.weight, bias_init) if bias else None
        )

    @property
    def in_features(self) -> int | None:
        """The size of an input, or None until it is inferred."""
        return self.weight.shape[1]

    @property
    def out_features(self) -> int:
        """The size of an output."""
        return self.weight.shape[0]

    def forward(self, x: Tensor) -> Tensor:
        infer_size(self.weight, x, -1)
        y = F.linear(x, self.weight, self.bias)
        return y if self.activation is None else getattr(F, self.activation)(y)


class Embedding(Module):
    """Looks up rows of `weight`. Row `padding_idx` starts as zeros and gets no gradient."""

    _shown_first = ("num_embeddings", "embedding_dim")
    weight: Parameter

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        *,
        weight_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if padding_idx is not None and not -num_embeddings <= padding_idx < num_embeddings:
            raise IndexError(
                f"Embedding: padding_idx {padding_idx} is out of range for {num_embeddings} rows"
            )
        self.padding_idx = None if padding_idx is None else padding_idx % num_embeddings
        initializer = weight_init or ambi.init.Normal(0, 1)
        if self.padding_idx is not None:
            initializer = ambi.init._ZeroRow(initializer, self.padding_idx)
        self.weight = make_parameter((num_embeddings, embedding_dim), initializer, dtype)

    @property
    def num_embeddings(self) -> int:
        """The number of rows."""
        return self.weight.shape[0]

    @property
    def embedding_dim(self) -> int:
        """The size of a row."""
        return self.weight.shape[1]

    def forward(self, indices: Tensor) -> Tensor:
        return F.embedding(indices, self.weight, self.padding_idx)


class _Dropout(Module):
    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        if not 0 <= p <= 1:
            raise ValueError(f"{type(self).__name__}: p must be between 0 and 1, not {p}")
        self.p = p


class Dropout(_Dropout):
    """In train mode, zeroes each element with probability `p` and scales the rest to match."""

    def forward(self, x: Tensor) -> Tensor:
        return F.dropout(x, self.p, self.training)


class Dropout2d(_Dropout):
    """Dropout of whole channels of [batch, channels, positions...]."""

    def forward(self, x: Tensor) -> Tensor:
        x = ambi.asarray(x)
        if x.ndim not in (3, 4):
            raise ValueError(f"Dropout2d takes 3 or 4 axes, not shape {x.shape}")
        if not self.training or self.p == 0:
            return x
        ones = ambi.ones_like(x, shape=x.shape[:2] + (1,) * (x.ndim - 2))
        return x * F.dropout(ones, self.p)


class Upsample(Module):
    """Resizes the axes that follow the batch and the channels, as `F.interpolate` does."""

    def __init__(
        self,
        size: int | Sequence[int] | None = None,
        scale_factor: float | Sequence[float] | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
    ) -> None:
        super().__init__()
        self.size, self.scale_factor = size, scale_factor
        self.mode, self.align_corners = mode, align_corners

    def forward(self, x: Tensor) -> Tensor:
        return F.interpolate(x, self.size, self.scale_factor, self.mode, self.align_corners)


class Flatten(Module):
    """Merges the axes from `start_axis` to `end_axis`, both included."""

    def __init__(self, start_axis: int = 1, end_axis: int = -1) -> None:
        super().__init__()
        self.start_axis, self.end_axis = start_axis, end_axis

    def forward(self, x: Tensor) -> Tensor:
        return _native.flatten(x, self.start_axis, self.end_axis)


class Unflatten(Module):
    """Turns `axis` into several, of the given sizes. One of those may be -1."""

    def __init__(self, axis: int, unflattened_size: Sequence[int]) -> None:
        super().__init__()
        self.axis, self.unflattened_size = axis, tuple(unflattened_size)

    def forward(self, x: Tensor) -> Tensor:
        x = ambi.asarray(x)
        axis = normalize_axis_index(self.axis, x.ndim, "Unflatten")
        return x.reshape((*x.shape[:axis], *self.unflattened_size, *x.shape[axis + 1 :]))


class CosineSimilarity(Module):
    """The cosine of the angle between two inputs' vectors along `axis`."""

    def __init__(self, axis: int = 1, eps: float = 1e-8) -> None:
        super().__init__()
        self.axis, self.eps = axis, eps

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return F.cosine_similarity(x1, x2, self.axis, self.eps)


class Identity(Module):
    """Returns its input. It ignores its arguments, so that it can stand in for any layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, x: Any) -> Any:
        return x
