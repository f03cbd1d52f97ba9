"""What modules and optimizers have in common."""

from collections.abc import Iterable

from ambi import Tensor, _native


def has_unknown_size(tensor: Tensor) -> bool:
    return not tensor.is_determined and None in tensor.shape


def snapshot(tensor: Tensor) -> Tensor:
    """The tensor's memory without its gradient. A recipe that waits for a size stands as it is."""
    return tensor if has_unknown_size(tensor) else tensor.detach()


def clear_gradients(parameters: Iterable[Tensor], set_to_none: bool) -> None:
    for parameter in parameters:
        if set_to_none:
            parameter.grad = None
        else:
            _native.zero_grad(parameter)


def fits(target: Tensor, value: Tensor) -> bool:
    """Whether `value` has the shape of `target`, as far as that is known."""
    if target.ndim != value.ndim or None in value.shape:
        return False
    return all(own in (None, size) for own, size in zip(target.shape, value.shape, strict=True))


def copy_into(target: Tensor, value: Tensor) -> None:
    """Overwrites `target`. If it is undetermined, its initializer never runs.

    If it is global and `value` is not, each rank takes its piece of the value that it has.
    """
    if None in target.shape:
        _native.resolve_shape(target, value.shape)
    _native.restore(target, value)
