"""Attention and rotary embeddings. Heads are [batch, heads, time, width]."""

from typing import Any

import ambi
from ambi import Tensor
from ambi.nn import functional as F
from ambi.onnx._import.operators.common import cast, choose, surely, widen
from ambi.onnx._import.operators.indexing import pad
from ambi.onnx._import.operators.layers import stashed
from ambi.onnx._import.table import operator


def _split_heads(x: Tensor, heads: int) -> Tensor:
    if x.ndim == 4:
        return x
    if x.ndim != 3 or heads < 1:
        raise ValueError(f"an input needs 4 axes, or 3 and a number of heads, not {x.shape}")
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)


def _join_heads(x: Tensor, ndim: int) -> Tensor:
    batch, heads, time, width = x.shape
    return x if ndim == 4 else x.swapaxes(1, 2).reshape(batch, time, heads * width)


def _shared(x: Tensor, heads: Any) -> Tensor:
    return x if surely(x.shape[1] == heads) else ambi.repeat(x, heads // x.shape[1], 1)


def _bias(masks: list[Tensor], dtype: ambi.dtype) -> Any:
    """What masks add to the scores, or None."""
    terms = [cast(ambi.where(m, 0, -ambi.inf) if m.dtype.kind == "b" else m, dtype) for m in masks]
    return sum(terms[1:], terms[0]) if terms else None


@operator("Attention")
def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    lengths: Tensor | None = None,
    *,
    is_causal: int = 0,
    kv_num_heads: int = 0,
    q_num_heads: int = 0,
    qk_matmul_output_mode: int = 0,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: int = 1,
    opset: int,
    outputs: int,
) -> tuple[Tensor, ...]:
    q = stashed(_split_heads(query, q_num_heads), softmax_precision)
    key, value = _split_heads(key, kv_num_heads), _split_heads(value, kv_num_heads)
    key = key if past_key is None else ambi.concat([past_key, key], axis=2)
    value = value if past_value is None else ambi.concat([past_value, value], axis=2)
    k, v, times = _shared(key, q.shape[1]), _shared(value, q.shape[1]), ambi.arange(key.shape[2])
    is_fused, past = softcap <= 0 and outputs < 4, 0 if past_key is None else past_key.shape[2]
    masks = [] if lengths is None else [times < lengths[:, None, None, None]]
    if mask is not None:  # from opset 24, it may leave out the last keys
        missing = 0 if opset < 24 else key.shape[2] - mask.shape[-1]
        masks.append(pad(_bias([mask], q.dtype), [(0, missing)], -ambi.inf))
    if is_causal and not (is_fused and past_key is None):
        masks.append(times <= ambi.arange(q.shape[2])[:, None] + past)
    bias = _bias(masks, q.dtype)
    if is_fused:
        causal = bool(is_causal) and past_key is None
        y = F.scaled_dot_product_attention(q, k, v, bias, is_causal=causal, scale=scale)
        return cast(_join_heads(y, query.ndim), query.dtype), key, value
    stages = [widen(q) @ k.mT * (q.shape[3] ** -0.5 if scale is None else scale)]
    stages.append(stages[0] if bias is None else stages[0] + bias)
    stages.append(softcap * ambi.tanh(stages[1] / softcap) if softcap > 0 else stages[1])
    stages.append(F.softmax(stages[2]))
    shown = choose("qk_matmul_output_mode", qk_matmul_output_mode, dict(enumerate(stages)))
    y = _join_heads(stages[3] @ v, query.ndim)
    return cast(y, query.dtype), key, value, cast(shown, query.dtype)


@operator("RotaryEmbedding")
def _rotate(
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor | None = None,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> Tensor:
    heads = _split_heads(x, num_heads)
    width = rotary_embedding_dim or heads.shape[3]
    cos, sin = ((table if positions is None else table[positions])[:, None] for table in (cos, sin))
    turning, axis = heads[..., :width], -1 if interleaved else -2
    pairs = turning.reshape(
        *heads.shape[:3], *((width // 2, 2) if interleaved else (2, width // 2))
    )
    a, b = ambi.unstack(pairs, axis=axis)
    y = ambi.stack([cos * a - sin * b, sin * a + cos * b], axis).reshape(turning.shape)
    y = y if surely(width == heads.shape[3]) else ambi.concat([y, heads[..., width:]], axis=-1)
    return _join_heads(y, x.ndim)
