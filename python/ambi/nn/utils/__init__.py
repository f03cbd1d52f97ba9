"""Gradient clipping. Parameters with no gradient are skipped."""

from collections.abc import Iterable

from ambi import Tensor, _native
from ambi._exports import publish
from ambi.nn.utils import rnn

__all__ = ["clip_grad_norm_", "clip_grad_value_", "rnn"]


def _as_list(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    return [parameters] if isinstance(parameters, Tensor) else list(parameters)


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor], max_norm: float, norm_type: float = 2.0
) -> Tensor:
    """Scales the gradients so that their joint norm is at most `max_norm`. Returns the old norm."""
    return _native.clip_grad_norm(_as_list(parameters), max_norm, float(norm_type))


def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float) -> None:
    """Clips each element of the gradients to [-clip_value, clip_value]."""
    _native.clip_grad_value(_as_list(parameters), clip_value)


publish(globals())
