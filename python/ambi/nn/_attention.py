"""Multi-head attention."""

from __future__ import annotations

import math
from typing import Any

import ambi
from ambi import Tensor, _native
from ambi.init import Initializer
from ambi.nn import functional as F
from ambi.nn._layers import Linear
from ambi.nn._module import Module
from ambi.nn._parameter import make_parameter


def _additive(mask: Any, like: Tensor) -> Tensor:
    """A mask to add to the scores. In a bool mask, true forbids."""
    given = ambi.asarray(mask)
    added = ambi.where(given, -math.inf, 0.0) if given.dtype == ambi.bool else given
    return added.astype(like.dtype, copy=False)


class MultiheadAttention(Module):
    """Attention with `num_heads` heads, between projections of the inputs and of the result.

    Inputs are [time, batch, features], or [batch, time, features] if `batch_first`, or
    [time, features]. The result is a pair: the output and the attention weights. With
    `need_weights=False` the weights are None and are never held in memory, which is faster.
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        weight_init: Initializer | None = None,
        bias_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if num_heads < 1 or embed_dim % num_heads:
            raise ValueError(
                f"MultiheadAttention: embed_dim {embed_dim} does not divide into {num_heads} heads"
            )
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = kdim or embed_dim, vdim or embed_dim
        self.dropout, self.batch_first = dropout, batch_first

        packed = self.kdim == self.vdim == embed_dim
        shapes = {
            "in_proj_weight": (3 * embed_dim, embed_dim) if packed else None,
            "q_proj_weight": None if packed else (embed_dim, embed_dim),
            "k_proj_weight": None if packed else (embed_dim, self.kdim),
            "v_proj_weight": None if packed else (embed_dim, self.vdim),
        }
        for name, shape in shapes.items():
            initializer = weight_init or ambi.init.Xavier()
            self.register_parameter(
                name, make_parameter(shape, initializer, dtype) if shape else None
            )
        bias_init = bias_init or ambi.init.Zeros()
        self.register_parameter(
            "in_proj_bias", make_parameter((3 * embed_dim,), bias_init, dtype) if bias else None
        )
        self.out_proj = Linear(
            embed_dim, embed_dim, bias, weight_init=weight_init, bias_init=bias_init, dtype=dtype
        )

    def _thirds(self, x: Tensor, axis: int) -> list[Tensor]:
        parts = [slice(i * self.embed_dim, (i + 1) * self.embed_dim) for i in range(3)]
        return [x[part] if axis == 0 else x[..., part] for part in parts]

    def _project(self, query: Tensor, key: Tensor, value: Tensor) -> list[Tensor]:
        if self.in_proj_weight is None:
            weights = [self.q_proj_weight, self.k_proj_weight, self.v_proj_weight]
        elif query is key and key is value:
            return self._thirds(F.linear(query, self.in_proj_weight, self.in_proj_bias), -1)
        else:
            weights = self._thirds(self.in_proj_weight, 0)
        biases = [None] * 3 if self.in_proj_bias is None else self._thirds(self.in_proj_bias, 0)
        return [F.linear(*each) for each in zip((query, key, value), weights, biases, strict=True)]

    def _split_heads(self, x: Tensor) -> Tensor:
        """To [batch, heads, time, dim]."""
        x = x.reshape((*x.shape[:-1], self.num_heads, self.head_dim))
        if x.ndim == 3:
            return ambi.transpose(x[None], (0, 2, 1, 3))
        return ambi.transpose(x, (0, 2, 1, 3) if self.batch_first else (1, 2, 0, 3))

    def _merge_heads(self, x: Tensor, batched: bool) -> Tensor:
        x = ambi.transpose(x, (0, 2, 1, 3) if self.batch_first or not batched else (2, 0, 1, 3))
        x = x.reshape((*x.shape[:2], self.embed_dim))
        return x if batched else x[0]

    def _mask(self, q: Tensor, k: Tensor, given: Any, padding: Any, causal: bool) -> Tensor | None:
        """The sum of the masks, which broadcasts to [batch, heads, query time, key time]."""
        batch, queries, keys = q.shape[0], q.shape[2], k.shape[2]
        masks = []
        if causal:
            later = ambi.arange(keys) > ambi.arange(queries)[:, None]
            masks.append(_additive(_native.placed_with(later, q), q))
        if given is not None:
            mask = _additive(given, q)
            heads = () if mask.ndim == 2 else (batch * self.num_heads,)
            _native.require_shape("MultiheadAttention", "attn_mask", mask, (*heads, queries, keys))
            masks.append(mask.reshape((*q.shape[:3], keys)) if heads else mask)
        if padding is not None:
            mask = _additive(padding, q)
            mask = mask[None] if mask.ndim == 1 else mask
            _native.require_shape("MultiheadAttention", "key_padding_mask", mask, (batch, keys))
            masks.append(mask[:, None, None])
        return sum(masks[1:], masks[0]) if masks else None

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        projected = self._project(query, key, value)
        if [x.ndim for x in projected] not in ([2, 2, 2], [3, 3, 3]):
            shapes = ", ".join(str(ambi.asarray(x).shape) for x in (query, key, value))
            raise ValueError(f"MultiheadAttention: inputs must all have 2 axes, or 3: {shapes}")
        batched = projected[0].ndim == 3
        q, k, v = [self._split_heads(x) for x in projected]
        dropout = self.dropout if self.training else 0.0

        # As in PyTorch, `is_causal` beside `attn_mask` promises that this is the causal mask.
        causal_kernel = is_causal and key_padding_mask is None and not need_weights
        mask = None if causal_kernel else self._mask(q, k, attn_mask, key_padding_mask, is_causal)
        if not need_weights:
            mixed = F.scaled_dot_product_attention(q, k, v, mask, dropout, causal_kernel)
            return self.out_proj(self._merge_heads(mixed, batched)), None

        scores = (q / math.sqrt(self.head_dim)) @ ambi.swapaxes(k, -1, -2)
        weights = F.dropout(F.softmax(scores if mask is None else scores + mask, -1), dropout)
        output = self.out_proj(self._merge_heads(weights @ v, batched))
        weights = weights.mean(1) if average_attn_weights else weights
        return output, weights if batched else weights[0]
