"""What the state dicts of modules and optimizers have in common."""

import ambi
from ambi import Tensor, _native


def snapshot(tensor: Tensor) -> Tensor:
    """The tensor's memory without its gradient. A recipe has no memory yet, and stands as it is."""
    return tensor.detach() if tensor.is_determined else tensor


def fits(target: Tensor, value: Tensor) -> bool:
    """Whether `value` has the shape of `target`, as far as that is known."""
    if target.ndim != value.ndim or None in value.shape:
        return False
    return all(own in (None, size) for own, size in zip(target.shape, value.shape, strict=True))


def copy_into(target: Tensor, value: Tensor) -> None:
    """Overwrites `target`. If it is undetermined, its initializer never runs."""
    if None in target.shape:
        _native.resolve_shape(target, value.shape)
    with ambi.no_grad():
        target[...] = value
