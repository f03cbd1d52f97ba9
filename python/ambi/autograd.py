"""Recording modes, gradients of tensors, and custom gradient rules."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

from ambi import _native
from ambi._exports import publish
from ambi._native import Tensor

__all__ = ["Function", "grad", "is_recording", "no_grad", "record"]

_P = ParamSpec("_P")
_R = TypeVar("_R")


class _Recording(_native.RecordingMode):
    _on: bool

    def __call__(self, function: Callable[_P, _R]) -> Callable[_P, _R]:
        @functools.wraps(function)
        def in_mode(*args: _P.args, **kwargs: _P.kwargs) -> _R:
            with self:
                return function(*args, **kwargs)

        return in_mode


class no_grad(_Recording):
    """A context, or a decorator, in which this thread records nothing."""

    _on = False


class record(_Recording):
    """A context, or a decorator, in which this thread records, even inside `no_grad`."""

    _on = True


def is_recording() -> bool:
    """Whether this thread records operations on tensors that require gradients."""
    return bool(_native.is_recording())


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def grad(
    outputs: Tensor | Sequence[Tensor],
    inputs: Tensor | Sequence[Tensor],
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
) -> tuple[Tensor, ...]:
    """The gradient of `outputs` for each of `inputs`, leaving every `.grad` alone.

    `grad_outputs` defaults to ones. An input that the outputs do not depend on gets zeros.
    `create_graph` records the pass, for a higher derivative, and by default retains the graph.
    """
    outputs = _as_list(outputs)
    heads = [None] * len(outputs) if grad_outputs is None else _as_list(grad_outputs)
    heads = [1 if head is None else head for head in heads]
    retain = create_graph if retain_graph is None else retain_graph
    return tuple(_native.gradients(outputs, heads, _as_list(inputs), retain, create_graph))


class _Context:
    """Carries values from a Function's `forward` to its `backward`."""

    saved_tensors: tuple[Any, ...] = ()
    needs_input_grad: tuple[bool, ...] = ()

    def save_for_backward(self, *tensors: Any) -> None:
        """Keeps tensors for `backward`, which finds them in `saved_tensors`."""
        self.saved_tensors = tensors


class _Slot(int):
    """Where a tensor of the context is found among a rule's outputs and inputs."""


class _Rule:
    """A call of a Function, as its backward pass needs it.

    It holds no tensor. The tape holds those, so that they are safe from later writes, are freed
    with the graph, and are the right ones when a program is run again.
    """

    def __init__(
        self,
        function: type[Function],
        context: _Context,
        arguments: Sequence[Any],
        tensors: list[Tensor],
    ) -> None:
        """`tensors` holds the outputs, then the tensor arguments; what else is saved is added."""
        self.function = function
        self.positions = [i for i, value in enumerate(arguments) if isinstance(value, Tensor)]
        self.argument_count = len(arguments)

        def stow(value: Any) -> Any:
            if not isinstance(value, Tensor):
                return value
            # An argument that is also returned is saved as the argument.
            for i in reversed(range(len(tensors))):
                if tensors[i] is value:
                    return _Slot(i)
            tensors.append(value.detach())
            return _Slot(len(tensors) - 1)

        self.attributes = _map_leaves(stow, vars(context))

    def __call__(
        self,
        inputs: tuple[Tensor, ...],
        outputs: tuple[Tensor, ...],
        heads: tuple[Tensor | None, ...],
        needed: tuple[bool, ...],
    ) -> tuple[Any, ...]:
        tensors = outputs + inputs
        context = _Context()
        vars(context).update(
            _map_leaves(lambda v: tensors[v] if isinstance(v, _Slot) else v, self.attributes)
        )
        wanted = {position for position, flag in zip(self.positions, needed, strict=False) if flag}
        context.needs_input_grad = tuple(i in wanted for i in range(self.argument_count))
        filled = [
            _native.array.zeros_like(output) if head is None else head
            for head, output in zip(heads, outputs, strict=True)
        ]
        backward = self.function.backward
        if _native.is_tracing():
            from ambi.static._rewriting.conversion import convert

            backward = convert(backward)
        gradients = _as_list(backward(context, *filled))
        if len(gradients) != self.argument_count:
            raise ValueError(
                f"{self.function.__name__}.backward must return a gradient or None for each of "
                f"the {self.argument_count} arguments of forward, not {len(gradients)} values"
            )
        for position, argument in zip(self.positions, inputs, strict=False):
            if position in wanted and gradients[position] is not None:
                self._check_shape(position, _native.array.asarray(gradients[position]), argument)
        unused = [None] * (len(inputs) - len(self.positions))
        return (*(gradients[position] for position in self.positions), *unused)

    def _check_shape(self, position: int, gradient: Tensor, argument: Tensor) -> None:
        """Axes that the argument broadcasts along are summed. The core compares symbolic sizes."""
        pairs = zip(reversed(gradient.shape), reversed(argument.shape), strict=False)
        known = [(given, own) for given, own in pairs if type(given) is type(own) is int]
        if gradient.ndim < argument.ndim or any(own not in (1, given) for given, own in known):
            raise ValueError(
                f"{self.function.__name__}.backward gave a gradient of shape {gradient.shape} for "
                f"argument {position}, which has shape {argument.shape}"
            )


def _map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """Applies `function` to everything in nested tuples, lists and dicts."""
    if type(tree) is dict:
        return {key: _map_leaves(function, value) for key, value in tree.items()}
    if type(tree) in (list, tuple):
        return type(tree)(_map_leaves(function, item) for item in tree)
    return function(tree)


class Function:
    """An operation with a gradient rule of your own. Subclass it, and call `apply`.

    `forward(ctx, *arguments)` runs unrecorded and returns a tensor or a tuple of them. It may not
    write to an argument that needs gradients. It passes values on with `ctx.save_for_backward` or
    as attributes. `backward(ctx, *grads)` returns a gradient or None for each argument;
    `ctx.needs_input_grad` says which are wanted.
    """

    @staticmethod
    def forward(ctx: Any, *arguments: Any, **keywords: Any) -> Any:
        """Computes the results from the arguments of `apply`."""
        raise NotImplementedError("a Function must define forward")

    @staticmethod
    def backward(ctx: Any, *grads: Any, **keywords: Any) -> Any:
        """Gives a gradient or None for each argument, from one for each result."""
        raise NotImplementedError("a Function must define backward")

    @classmethod
    def apply(cls, *arguments: Any) -> Any:
        """Runs `forward`, and records `backward` as its gradient."""
        context = _Context()
        context.needs_input_grad = tuple(
            isinstance(value, Tensor) and _native.has_history(value) for value in arguments
        )
        watched = {
            position: _native.write_count(value)
            for position, value in enumerate(arguments)
            if context.needs_input_grad[position] and is_recording()
        }
        with no_grad():
            result = cls.forward(context, *arguments)
        for position, count in watched.items():
            if _native.write_count(arguments[position]) != count:
                raise RuntimeError(
                    f"{cls.__name__}.forward wrote to its argument {position}, whose gradient "
                    "would miss that; write to a copy, and return it"
                )
        outputs = [_native.array.asarray(value) for value in _as_list(result)]
        tensors = outputs + [value for value in arguments if isinstance(value, Tensor)]
        rule = _Rule(cls, context, arguments, tensors)
        results = _native.custom_gradient(rule, tensors[len(outputs) :], outputs)
        return results if isinstance(result, (list, tuple)) else results[0]


publish(globals())
