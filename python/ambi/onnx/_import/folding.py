"""What can be learned of a node's results from what is known of its inputs."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import ambi
from ambi import _native
from ambi._native import Size, Tensor
from ambi.onnx._import import values
from ambi.onnx._import.operators.common import larger, smaller
from ambi.onnx._import.values import Array, elements, is_small, known, objects

Compute = Callable[[Sequence[Any]], tuple[Any, ...]]  # a node's results, given its inputs

MOST_FOLDED = 4096  # elements in a result that becomes a constant

RANDOM = ("Bernoulli", "Multinomial", "Random")  # how the names of operators that draw begin

# These only move the elements of their first input. Concat moves those of all.
_MOVING = {"Concat", "Expand", "Flatten", "Gather", "GatherElements", "Reshape", "Slice", "Split"}
_MOVING |= {"Squeeze", "Tile", "Transpose", "Unsqueeze"}


def _quotient(a: Any, b: Any) -> Any:
    """Rounded toward zero."""
    if (b >= 0) is not True or values.are_equal(b, 0):
        return None
    return a // b if (a >= 0) is True else larger(a, 0) // b - larger(-a, 0) // b


def _remainder(a: Any, b: Any) -> Any:
    """Where `fmod` makes no difference."""
    return a % b if (a >= 0) is True and (b > 0) is True else None


_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Abs": abs,
    "Add": operator.add,
    "Cast": lambda size: size,
    "CastLike": lambda size: size,
    "Div": _quotient,
    "Equal": operator.eq,
    "Greater": operator.gt,
    "GreaterOrEqual": operator.ge,
    "Less": operator.lt,
    "LessOrEqual": operator.le,
    "Max": lambda *sizes: functools.reduce(larger, sizes),
    "Min": lambda *sizes: functools.reduce(smaller, sizes),
    "Mod": _remainder,
    "Mul": operator.mul,
    "Neg": operator.neg,
    "Sub": operator.sub,
    "Where": lambda condition, a, b: None if condition is None else a if condition else b,
}


def fold(op: str, compute: Compute, inputs: list[Any], results: tuple[Any, ...]) -> tuple[Any, ...]:
    """The traced results of a node, or constants in their place."""
    facts, given = values.FACTS.get(), [x for x in inputs if x is not None]
    if not all(isinstance(x, Tensor) for x in given) or op.startswith(("Dropout", *RANDOM)):
        return results
    if not all(is_small(y, MOST_FOLDED) and y not in facts.constants for y in results):
        return results
    if all(x in facts.constants for x in given):
        arrays = _evaluate(compute, [None if x is None else known(x) for x in inputs])
        return tuple(map(values.to_tensor, arrays)) if arrays else results
    found: Sequence[Array] = ()
    if all(map(_may_hold_sizes, results)):
        if op in _MOVING:
            found = _moved(compute, inputs, len(inputs) if op == "Concat" else 1)
        elif op in _ARITHMETIC:
            found = _computed(op, inputs[:1] if op == "CastLike" else inputs, results[0])
        elif op == "ReduceProd" and inputs[0] in facts.sizes:
            found = _multiplied(inputs[0], results[0])
    return tuple(map(values.with_elements, results, found)) if found else results


def _may_hold_sizes(x: Tensor) -> bool:
    return is_small(x) and x.dtype in (ambi.int64, ambi.int32, ambi.bool)


def _evaluate(compute: Compute, arrays: Sequence[Array | None]) -> Sequence[Array]:
    """The results, computed now. An error is left to the runs that reach the node."""

    def run() -> Sequence[Array]:
        results = compute([None if array is None else values.to_tensor(array) for array in arrays])
        return [np.array(values.to_numpy(result)) for result in results]

    try:
        found: Sequence[Array] = _native.untraced(run)
    except (ArithmeticError, IndexError, ValueError):
        return ()
    return found


def _moved(compute: Compute, inputs: list[Any], count: int) -> Sequence[Array]:
    """The node itself shows where elements go, when it is given their positions."""
    data, rest = inputs[:count], inputs[count:]
    if not all(map(is_small, data)) or any(x is not None and known(x) is None for x in rest):
        return ()
    pool = np.concatenate([elements(x).ravel() for x in data])
    starts = np.cumsum([0, *(x.size for x in data)])
    arrays: list[Any] = [np.arange(x.size).reshape(x.shape) for x in data]
    arrays = [np.asarray(array + start) for array, start in zip(arrays, starts, strict=False)]
    moved = _evaluate(compute, arrays + [None if x is None else known(x) for x in rest])
    return [objects(pool[positions.ravel()], positions.shape) for positions in moved]


def _computed(op: str, inputs: list[Tensor], result: Tensor) -> Sequence[Array]:
    if not all(map(_may_hold_sizes, inputs)):
        return ()
    lowest, highest = np.iinfo(np.int32).min, np.iinfo(np.int32).max

    def one(*operands: Any) -> Any:
        if op != "Where" and any(operand is None for operand in operands):
            return None
        value = _ARITHMETIC[op](*operands)
        if result.dtype == ambi.bool:
            return value if type(value) is bool else None
        is_safe = type(value) is int and (op == "Where" or lowest <= value <= highest)
        return value if is_safe or type(value) is Size else None

    columns = (np.broadcast_to(elements(x), result.shape).flat for x in inputs)
    return [objects(map(one, *columns), result.shape)]


def _multiplied(x: Tensor, result: Tensor) -> Sequence[Array]:
    factors = list(elements(x).flat)
    if result.size != 1 or any(factor is None for factor in factors):
        return ()
    product = math.prod(factors)
    return [objects([product], result.shape)] if type(product) is Size else ()
