"""Batches of sequences of different lengths."""

from collections.abc import Iterable
from typing import Any, Literal

import ambi
from ambi import Tensor
from ambi._exports import publish

__all__ = ["pad_sequence"]


def pad_sequence(
    sequences: Iterable[Any],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: Literal["right", "left"] = "right",
) -> Tensor:
    """Pads tensors of [time, ...] to the longest, and stacks them as [time, batch, ...]."""
    tensors = [ambi.asarray(sequence) for sequence in sequences]
    if padding_side not in ("right", "left"):
        raise ValueError(f"pad_sequence: padding_side is 'right' or 'left', not {padding_side!r}")
    if not tensors or any(x.ndim == 0 or x.shape[1:] != tensors[0].shape[1:] for x in tensors):
        raise ValueError(
            "pad_sequence: needs one or more tensors that differ only along their first axis, not "
            f"the shapes {[x.shape for x in tensors]}"
        )
    longest = max(x.shape[0] for x in tensors)

    def padded(x: Tensor) -> Tensor:
        filler = ambi.full_like(x, padding_value, shape=(longest - x.shape[0], *x.shape[1:]))
        return ambi.concatenate([x, filler] if padding_side == "right" else [filler, x])

    return ambi.stack([padded(x) for x in tensors], axis=0 if batch_first else 1)


publish(globals())
