"""Reductions, scans, searches and products."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ambi
from ambi import Tensor
from ambi.onnx._errors import Unsupported
from ambi.onnx._import.operators.common import (
    Ints,
    axis_index,
    cast,
    extreme,
    integers,
    surely,
    widen,
)
from ambi.onnx._import.table import operator, register
from ambi.onnx._import.values import sizes

Function = Callable[..., Tensor]

_LARGEST_DETERMINANT = 64  # as each row adds nodes


def _reduce(
    function: Function,
    x: Tensor,
    given: Tensor | None = None,
    *,
    axes: Ints = None,
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> Tensor:
    chosen = (axes if given is None else integers(given, "the axes")) or []
    chosen = chosen if chosen or noop_with_empty_axes else list(range(x.ndim))
    distinct = tuple({axis_index(axis, x.ndim) for axis in chosen})
    return cast(function(x, distinct, keepdims=bool(keepdims)), x.dtype)


def _extremum(largest: bool, x: Tensor, axes: tuple[int, ...], keepdims: bool) -> Tensor:
    filled = surely(*(x.shape[axis] > 0 for axis in axes))
    initial = None if filled else extreme(x.dtype, not largest)
    return (ambi.max if largest else ambi.min)(x, axes, keepdims=keepdims, initial=initial)


_REDUCTIONS: dict[str, Function] = {
    "L1": lambda x, axes, **options: abs(x).sum(axes, **options),
    "L2": lambda x, axes, **options: ambi.linalg.vector_norm(widen(x), axis=axes, **options),
    "LogSum": lambda x, axes, **options: ambi.log(widen(x).sum(axes, **options)),
    "LogSumExp": lambda x, axes, **options: ambi.logsumexp(widen(x), axes, **options),
    "Max": partial(_extremum, True),
    "Mean": lambda x, axes, **options: widen(x).mean(axes, **options),
    "Min": partial(_extremum, False),
    "Prod": ambi.prod,
    "Sum": ambi.sum,
    "SumSquare": lambda x, axes, **options: (x * x).sum(axes, **options),
}


def _locate(
    function: Function, x: Tensor, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
) -> Tensor:
    found = function(ambi.flip(x, axis) if select_last_index else x, axis, keepdims=bool(keepdims))
    return x.shape[axis] - 1 - found if select_last_index else found


def _accumulate(
    function: Function, x: Tensor, given: Tensor, *, exclusive: int = 0, reverse: int = 0
) -> Tensor:
    (axis,) = integers(given, "the axis")
    x = ambi.flip(x, axis) if reverse else x
    y = function(x, axis=axis, dtype=x.dtype, include_initial=bool(exclusive))
    y = y.swapaxes(0, axis)[: x.shape[axis]].swapaxes(0, axis) if exclusive else y
    return ambi.flip(y, axis) if reverse else y


register({f"Reduce{name}": partial(_reduce, function) for name, function in _REDUCTIONS.items()})
register(
    {
        "ArgMax": partial(_locate, ambi.argmax),
        "ArgMin": partial(_locate, ambi.argmin),
        "CumProd": partial(_accumulate, ambi.cumulative_prod),
        "CumSum": partial(_accumulate, ambi.cumulative_sum),
        "Einsum": lambda *inputs, equation: ambi.einsum(equation, *inputs),
        "MatMul": ambi.matmul,
    }
)


@operator("TopK")
def _top(x: Tensor, k: Tensor, *, axis: int = -1, largest: int = 1, sorted: int = 1) -> Any:
    """Any order will do where it need not be `sorted`."""
    (count,) = sizes(k)
    return tuple(ambi.topk(x, count, axis, bool(largest)))


@operator("Gemm")
def _gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    y = (a.T if transA else a) @ (b.T if transB else b)
    y = y if alpha == 1 else alpha * widen(y)
    if c is not None and beta:
        y = y + (c if beta == 1 else beta * widen(c))
    return cast(y, a.dtype)


@operator("Det")
def _determinant(x: Tensor) -> Tensor:
    """Gaussian elimination with partial pivoting."""
    if not surely(x.shape[-1] == x.shape[-2], x.shape[-1] <= _LARGEST_DETERMINANT):
        raise Unsupported(f"matrices but square ones of a fixed size up to {_LARGEST_DETERMINANT}")
    rest = widen(x)
    product = ambi.ones((*x.shape[:-2], 1, 1), rest.dtype)
    for rows in range(x.shape[-1], 0, -1):
        best = abs(rest[..., :1]).argmax(-2, keepdims=True)
        row = ambi.take_along_axis(rest, best, -2)
        rest = ambi.where(ambi.arange(rows)[:, None] == best, rest[..., :1, :], rest)[..., 1:, :]
        pivot = row[..., :1]
        product = product * ambi.where(best == 0, pivot, -pivot)
        rest = rest[..., 1:] - rest[..., :1] / ambi.where(pivot == 0, 1, pivot) * row[..., 1:]
    return cast(product[..., 0, 0], x.dtype)
