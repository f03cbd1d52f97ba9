"""Transformers. Masks and `batch_first` are as in MultiheadAttention."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import Any

import ambi
from ambi import Tensor
from ambi.init import Initializer
from ambi.nn._attention import MultiheadAttention
from ambi.nn._containers import ModuleList
from ambi.nn._layers import Dropout, Linear, named_activation
from ambi.nn._module import Module
from ambi.nn._normalization import LayerNorm

Map = Callable[[Tensor], Tensor]


class _Layer(Module):
    """Attention sublayers and then a perceptron, each with a norm, dropout and a residual."""

    _attentions: tuple[str, ...]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Callable[[Tensor], Tensor] = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        *,
        weight_init: Initializer | None = None,
        bias_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        options = {"weight_init": weight_init, "bias_init": bias_init, "dtype": dtype}
        for name in self._attentions:
            attention = MultiheadAttention(
                d_model, nhead, dropout, bias, batch_first=batch_first, **options
            )
            self.add_module(name, attention)
        self.linear1 = Linear(d_model, dim_feedforward, bias, **options)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, bias, **options)
        sublayers = range(1, len(self._attentions) + 2)
        for n in sublayers:
            self.add_module(f"norm{n}", LayerNorm(d_model, layer_norm_eps, bias=bias, dtype=dtype))
        for n in sublayers:
            self.add_module(f"dropout{n}", Dropout(dropout))
        if isinstance(activation, str):
            named_activation(type(self).__name__, activation)
        self.activation, self.norm_first = activation, norm_first

    def _residual(self, x: Tensor, sublayer: Map, norm: Map, dropout: Map) -> Tensor:
        if self.norm_first:
            return x + dropout(sublayer(norm(x)))
        return norm(x + dropout(sublayer(x)))

    def _perceptron(self, x: Tensor) -> Tensor:
        activation = self.activation
        if isinstance(activation, str):
            activation = named_activation(type(self).__name__, activation)
        y: Tensor = self.linear2(self.dropout(activation(self.linear1(x))))
        return y


def _attend(
    attention: Module, memory: Tensor | None, mask: Any, padding: Any, is_causal: bool | None
) -> Map:
    """The sublayer that attends to `memory`, or with None to its own input."""

    def sublayer(x: Tensor) -> Tensor:
        source = x if memory is None else memory
        masks = {"attn_mask": mask, "key_padding_mask": padding, "is_causal": bool(is_causal)}
        y: Tensor = attention(x, source, source, need_weights=False, **masks)[0]
        return y

    return sublayer


class TransformerEncoderLayer(_Layer):
    """Self-attention, then a perceptron. `activation` is a function, or the name of one in `F`."""

    _attentions = ("self_attn",)

    def forward(
        self,
        src: Tensor,
        src_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool | None = False,
    ) -> Tensor:
        attend = _attend(self.self_attn, None, src_mask, src_key_padding_mask, is_causal)
        x = self._residual(src, attend, self.norm1, self.dropout1)
        return self._residual(x, self._perceptron, self.norm2, self.dropout2)


class TransformerDecoderLayer(_Layer):
    """Self-attention, attention to an encoder's `memory`, then a perceptron."""

    _attentions = ("self_attn", "multihead_attn")

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool | None = False,
        memory_is_causal: bool = False,
    ) -> Tensor:
        attend = _attend(self.self_attn, None, tgt_mask, tgt_key_padding_mask, tgt_is_causal)
        recall = _attend(
            self.multihead_attn, memory, memory_mask, memory_key_padding_mask, memory_is_causal
        )
        x = self._residual(tgt, attend, self.norm1, self.dropout1)
        x = self._residual(x, recall, self.norm2, self.dropout2)
        return self._residual(x, self._perceptron, self.norm3, self.dropout3)


class TransformerEncoder(Module):
    """Copies of a layer, which all begin with its weights, and then `norm` if there is one."""

    def __init__(self, encoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__()
        self.layers = ModuleList(copy.deepcopy(encoder_layer) for _ in range(num_layers))
        self.num_layers, self.norm = num_layers, norm

    def forward(
        self,
        src: Tensor,
        mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool | None = None,
    ) -> Tensor:
        for layer in self.layers:
            src = layer(
                src, src_mask=mask, src_key_padding_mask=src_key_padding_mask, is_causal=is_causal
            )
        return src if self.norm is None else self.norm(src)


class TransformerDecoder(Module):
    """Copies of a layer, which all begin with its weights, and then `norm` if there is one."""

    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__()
        self.layers = ModuleList(copy.deepcopy(decoder_layer) for _ in range(num_layers))
        self.num_layers, self.norm = num_layers, norm

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        masks = tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask
        for layer in self.layers:
            tgt = layer(tgt, memory, *masks, tgt_is_causal, memory_is_causal)
        return tgt if self.norm is None else self.norm(tgt)


class Transformer(Module):
    """An encoder and a decoder, each with a last norm. By default its matrices are Xavier's."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Callable[[Tensor], Tensor] = "relu",
        *,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        weight_init: Initializer | None = None,
        bias_init: Initializer | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first
        settings: list[Any] = [d_model, nhead, dim_feedforward, dropout, activation]
        settings += layer_norm_eps, batch_first, norm_first, bias
        options: dict[str, Any] = {"bias_init": bias_init, "dtype": dtype}
        self.encoder = TransformerEncoder(
            TransformerEncoderLayer(*settings, **options),
            num_encoder_layers,
            LayerNorm(d_model, layer_norm_eps, bias=bias, dtype=dtype),
        )
        self.decoder = TransformerDecoder(
            TransformerDecoderLayer(*settings, **options),
            num_decoder_layers,
            LayerNorm(d_model, layer_norm_eps, bias=bias, dtype=dtype),
        )
        for parameter in self.parameters():
            if parameter.ndim > 1:  # so that the copies differ
                parameter.set_initializer(weight_init or ambi.init.Xavier())

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        src_is_causal: bool | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        memory = self.encoder(src, src_mask, src_key_padding_mask, src_is_causal)
        masks = tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask
        y: Tensor = self.decoder(tgt, memory, *masks, tgt_is_causal, memory_is_causal)
        return y

    @staticmethod
    def generate_square_subsequent_mask(sz: int, *, dtype: Any = None) -> Tensor:
        """The causal mask: -inf above the diagonal, and 0 elsewhere."""
        return ambi.triu(ambi.full((sz, sz), -math.inf, dtype), 1)
