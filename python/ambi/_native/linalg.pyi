# Written by tools/stubs.py.
# mypy: disable-error-code="misc, overload-overlap, override"
import builtins
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, Self, SupportsIndex, TypeAlias, overload

from ambi._native import Tensor, _DType, _DTypeLike, _Sizes

__all__ = [
    "cross",
    "diagonal",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]

def cross(x1: Any, x2: Any, /, *, axis: _Sizes | None = -1) -> Tensor:
    """Cross products of the vectors of three elements along `axis`."""
def diagonal(x: Any, /, *, offset: Any = 0) -> Tensor:
    """A read-only view of a diagonal of each matrix in the last two axes."""
def matmul(x1: Any, x2: Any, /) -> Tensor:
    """The matrix product, as `ambi.matmul`."""
def matrix_norm(x: Any, /, *, keepdims: builtins.bool = False, ord: Any = 'fro') -> Tensor:
    """The Frobenius norm of the last two axes, or the largest sum of magnitudes in a column (ord=1) or a row (inf), or the smallest (-1, -inf). Orders that need singular values raise ValueError."""
def matrix_power(a: Any, n: Any) -> Tensor:
    """Square matrices to the power `n`, which must not be negative."""
def matrix_transpose(x: Any, /) -> Tensor:
    """A view with the last two axes swapped."""
def multi_dot(arrays: Any, *, out: Tensor | None = None) -> Tensor:
    """The product of a chain of matrices, in the order that takes the least work. The first and the last may be vectors."""
def norm(x: Any, ord: Any = None, axis: _Sizes | None = None, keepdims: builtins.bool = False) -> Tensor:
    """As `vector_norm` over one axis, and as `matrix_norm` over two. With neither `ord` nor `axis`, the Euclidean norm of all elements."""
def outer(x1: Any, x2: Any, /) -> Tensor:
    """The outer product of two vectors."""
def tensordot(x1: Any, x2: Any, /, *, axes: Any = 2) -> Tensor:
    """Sums of products, as `ambi.tensordot`."""
def trace(x: Any, /, *, offset: Any = 0, dtype: _DTypeLike = None) -> Tensor:
    """The sum along a diagonal of each matrix in the last two axes."""
def vecdot(x1: Any, x2: Any, /, *, axis: _Sizes | None = -1) -> Tensor:
    """Dot products along `axis`, as `ambi.vecdot`."""
def vector_norm(x: Any, /, *, axis: _Sizes | None = None, keepdims: builtins.bool = False, ord: Any = 2) -> Tensor:
    """sum(abs(x)**ord)**(1/ord) over the given axes. An infinite order gives the largest or the smallest magnitude, and 0 counts the elements other than 0. Where a norm is 0, so is its gradient."""
