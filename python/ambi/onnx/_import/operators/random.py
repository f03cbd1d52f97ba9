"""Random operators. They draw from `ambi.random`, so a node's own `seed` is refused."""

from typing import Any

import ambi
from ambi import Tensor
from ambi.onnx._errors import Unsupported
from ambi.onnx._import.operators.common import cast, widen
from ambi.onnx._import.table import operator
from ambi.onnx._import.values import constant, known, to_dtype


def _layout(like: Tensor | None, shape: Any, dtype: int) -> tuple[Any, ambi.dtype]:
    if like is None:
        return tuple(shape), to_dtype(dtype or 1)
    return like.shape, to_dtype(dtype) if dtype else like.dtype


@operator("RandomNormal", "RandomNormalLike")
def _normal(
    x: Tensor | None = None, *, shape: Any = (), dtype: int = 0, mean: float = 0, scale: float = 1
) -> Tensor:
    return ambi.random.normal(mean, scale, *_layout(x, shape, dtype))


@operator("RandomUniform", "RandomUniformLike")
def _uniform(
    x: Tensor | None = None, *, shape: Any = (), dtype: int = 0, low: float = 0, high: float = 1
) -> Tensor:
    return ambi.random.uniform(low, high, *_layout(x, shape, dtype))


@operator("Bernoulli")
def _bernoulli(p: Tensor, *, dtype: int = 0) -> Tensor:
    return ambi.random.bernoulli(p, *_layout(p, (), dtype))


@operator("Multinomial")
def _multinomial(logits: Tensor, *, dtype: int = 6, sample_size: int = 1) -> Tensor:
    return ambi.random.categorical(logits[:, None], (logits.shape[0], sample_size), to_dtype(dtype))


@operator("Dropout")
def _dropout(
    x: Tensor,
    given: Any = None,
    training: Tensor | None = None,
    *,
    ratio: float = 0.5,
    seed: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Before opset 12, the ratio is an attribute and nothing is dropped."""
    if training is not None and seed is not None:
        if constant(training, "training_mode") and (given is None or constant(given, "the ratio")):
            raise Unsupported("a seed, as draws follow ambi.random")
        training = None
    if training is None or ((mode := known(training)) is not None and not mode):
        return x, ambi.ones(x.shape, "bool")
    rate = ambi.where(training, ratio if given is None else widen(given.detach()), 0).reshape(())
    kept = ambi.random.random(x.shape) >= rate
    return cast(ambi.where(kept, widen(x) / (1 - rate), 0), x.dtype), kept
