"""Gradients of functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ambi import _native, autograd
from ambi._native import Tensor
from ambi.autograd import _map_leaves


def value_and_grad(
    fn: Callable[..., Any], argnums: int | Sequence[int] = 0
) -> Callable[..., tuple[Tensor, Any]]:
    """A function that returns the scalar `fn(*args)` and its gradient for the chosen arguments.

    An argument may be a tensor, or tuples, lists and dicts of them; its gradient has the same
    form. With a sequence of `argnums` the gradients come as a tuple. The results can be
    differentiated again.
    """
    chosen = [argnums] if isinstance(argnums, int) else list(argnums)

    @functools.wraps(fn)
    def evaluate(*args: Any, **kwargs: Any) -> tuple[Tensor, Any]:
        if not all(-len(args) <= position < len(args) for position in chosen):
            raise TypeError(f"grad: argnums is {argnums}, but there are {len(args)} arguments")
        recording = autograd.is_recording()
        variables: list[Tensor] = []
        fresh: list[Tensor] = []

        def variable(value: Any) -> Tensor:
            # A node of its own makes the gradient a partial one, whatever else `fn` reads.
            tensor: Tensor = _native.array.asarray(value)
            tensor = tensor.copy() if recording else tensor.detach()
            if not _native.has_history(tensor):
                _native.watch(tensor)
                fresh.append(tensor)
            variables.append(tensor)
            return tensor

        arguments = list(args)
        with autograd.record():
            for position in chosen:
                arguments[position] = _map_leaves(variable, args[position])
            value = _native.array.asarray(fn(*arguments, **kwargs))
        if value.size != 1:
            raise ValueError(f"grad: the function must give one number, not shape {value.shape}")
        # The pass is recorded only if something outside could differentiate its results.
        nested = recording and (_native.is_tracing() or _native.reaches_beyond(value, fresh))
        found = iter(autograd.grad(value, variables, create_graph=nested))
        gradients = tuple(_map_leaves(lambda _: next(found), args[position]) for position in chosen)
        if not nested:
            value = value.detach()
        return value, gradients[0] if isinstance(argnums, int) else gradients

    return evaluate


def grad(fn: Callable[..., Any], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """A function that returns the gradient of the scalar `fn(*args)`. See `value_and_grad`."""
    evaluate = value_and_grad(fn, argnums)

    @functools.wraps(fn)
    def gradient(*args: Any, **kwargs: Any) -> Any:
        return evaluate(*args, **kwargs)[1]

    return gradient
