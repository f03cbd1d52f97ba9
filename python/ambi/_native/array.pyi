# Written by tools/stubs.py.
# mypy: disable-error-code="misc, overload-overlap, override"
import builtins
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, Self, SupportsIndex, TypeAlias, overload

from ambi._native import Tensor, _DType, _DTypeLike, _Sizes

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "all",
    "amax",
    "amin",
    "any",
    "arange",
    "argmax",
    "argmin",
    "argsort",
    "array",
    "asarray",
    "ascontiguousarray",
    "asin",
    "asinh",
    "astype",
    "atan",
    "atan2",
    "atanh",
    "bfloat16",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "bool",
    "broadcast_to",
    "ceil",
    "clip",
    "complex128",
    "complex64",
    "concatenate",
    "conj",
    "copy",
    "copysign",
    "cos",
    "cosh",
    "cumprod",
    "cumsum",
    "divide",
    "empty",
    "empty_like",
    "equal",
    "erf",
    "erfinv",
    "exp",
    "expand_dims",
    "expm1",
    "eye",
    "flip",
    "float16",
    "float32",
    "float64",
    "floor",
    "floor_divide",
    "full",
    "full_like",
    "get_num_threads",
    "greater",
    "greater_equal",
    "imag",
    "index_add",
    "int16",
    "int32",
    "int64",
    "int8",
    "invert",
    "isfinite",
    "isinf",
    "isnan",
    "left_shift",
    "less",
    "less_equal",
    "linspace",
    "log",
    "log10",
    "log1p",
    "log2",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logsumexp",
    "matmul",
    "max",
    "maximum",
    "mean",
    "min",
    "minimum",
    "moveaxis",
    "multiply",
    "negative",
    "nonzero",
    "not_equal",
    "one_hot",
    "ones",
    "ones_like",
    "power",
    "prod",
    "promote_types",
    "ravel",
    "real",
    "reciprocal",
    "remainder",
    "repeat",
    "reshape",
    "right_shift",
    "rint",
    "roll",
    "rsqrt",
    "set_num_threads",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sort",
    "split",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "subtract",
    "sum",
    "swapaxes",
    "take",
    "take_along_axis",
    "tan",
    "tanh",
    "tile",
    "topk",
    "transpose",
    "tril",
    "triu",
    "trunc",
    "uint16",
    "uint32",
    "uint64",
    "uint8",
    "undetermined",
    "unstack",
    "var",
    "where",
    "zeros",
    "zeros_like",
]

def abs(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The magnitude."""
def acos(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The inverse cosine."""
def acosh(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The inverse hyperbolic cosine."""
def add(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 + x2."""
def all(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, keepdims: builtins.bool = False) -> Tensor:
    """Whether no element over the given axes is zero."""
def amax(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, keepdims: builtins.bool = False) -> Tensor:
    """The largest element over the given axes. NaN wins, and ties share the gradient."""
def amin(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, keepdims: builtins.bool = False) -> Tensor:
    """The smallest element over the given axes. NaN wins, and ties share the gradient."""
def any(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, keepdims: builtins.bool = False) -> Tensor:
    """Whether any element over the given axes is not zero."""
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Numbers from `start` to below `stop`, or with one bound, from 0 to below it."""
def argmax(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, *, keepdims: builtins.bool = False) -> Tensor:
    """The position of the first largest element or NaN, along `axis` or in C order."""
def argmin(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, *, keepdims: builtins.bool = False) -> Tensor:
    """The position of the first smallest element or NaN, along `axis` or in C order."""
def argsort(a: Any, axis: _Sizes | None = -1, kind: Any = None, *, descending: Any = False, stable: Any = None) -> Tensor:
    """The positions that sort a tensor. Equal elements keep their order."""
def array(object: Any, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """A copy of `object` as a tensor."""
def asarray(a: Any, dtype: _DTypeLike = None, *, device: builtins.str | None = None, copy: builtins.bool | None = None) -> Tensor:
    """`a` as a tensor, sharing memory with an array if the dtype allows.

    Python floats give float32. `copy=True` always copies, and `copy=False` never does."""
def ascontiguousarray(a: Any, dtype: _DTypeLike = None) -> Tensor:
    """`a` if it is C-contiguous, otherwise a copy."""
def asin(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The inverse sine."""
def asinh(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The inverse hyperbolic sine."""
def astype(x: Any, dtype: _DTypeLike, *, copy: builtins.bool | None = True) -> Tensor:
    """The elements in another dtype. With `copy=False`, `x` itself if it has that dtype."""
def atan(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The inverse tangent."""
def atan2(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """The angle of the point (x2, x1)."""
def atanh(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The inverse hyperbolic tangent."""
bfloat16: _DType
def bitwise_and(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 & x2."""
def bitwise_or(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 | x2."""
def bitwise_xor(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 ^ x2."""
bool: _DType
def broadcast_to(array: Any, shape: Any) -> Tensor:
    """A read-only view in a larger shape."""
def ceil(x: Any, /, out: Tensor | None = None) -> Tensor:
    """Rounds up."""
def clip(a: Any, min: Any = None, max: Any = None, out: Tensor | None = None) -> Tensor:
    """Limits the elements to a range. One on a bound keeps its whole gradient."""
complex128: _DType
complex64: _DType
def concatenate(arrays: Any, /, axis: _Sizes | None = 0, out: Tensor | None = None) -> Tensor:
    """Joins tensors along an axis that they have, or flattened if `axis` is None."""
def conj(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The complex conjugate."""
def copy(a: Any) -> Tensor:
    """A C-contiguous copy, through which gradients flow."""
def copysign(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """The magnitude of x1 with the sign of x2."""
def cos(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The cosine."""
def cosh(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The hyperbolic cosine."""
def cumprod(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None) -> Tensor:
    """Running products along `axis`, or along the flattened tensor."""
def cumsum(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None) -> Tensor:
    """Running sums along `axis`, or along the flattened tensor."""
def divide(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 / x2. Integers give float32."""
def empty(shape: Any, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """A tensor to be filled later."""
def empty_like(prototype: Any, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """A tensor to be filled later, with the shape and dtype of `prototype`."""
def equal(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 == x2."""
def erf(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The error function."""
def erfinv(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The inverse of the error function."""
def exp(x: Any, /, out: Tensor | None = None) -> Tensor:
    """e ** x."""
def expand_dims(a: Any, axis: _Sizes | None) -> Tensor:
    """A view with new axes of size 1."""
def expm1(x: Any, /, out: Tensor | None = None) -> Tensor:
    """exp(x) - 1, accurate near 0."""
def eye(N: Any, M: Any = None, k: Any = 0, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """A matrix with ones on diagonal `k`."""
def flip(m: Any, axis: _Sizes | None = None) -> Tensor:
    """A view with the given axes, or all, reversed."""
float16: _DType
float32: _DType
float64: _DType
def floor(x: Any, /, out: Tensor | None = None) -> Tensor:
    """Rounds down."""
def floor_divide(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 // x2. An integer divided by 0 gives 0."""
def full(shape: Any, fill_value: Any, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """`fill_value`, broadcast to `shape`."""
def full_like(a: Any, fill_value: Any, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """`fill_value` with the shape and dtype of `a`."""
def get_num_threads() -> builtins.int:
    """How many threads the kernels use."""
def greater(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 > x2."""
def greater_equal(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 >= x2."""
def imag(val: Any) -> Tensor:
    """The imaginary part."""
def index_add(a: Any, indices: Any, values: Any, axis: _Sizes | None = 0) -> Tensor:
    """A copy of `a` with `values` added at `indices` along `axis`. Duplicates add up."""
int16: _DType
int32: _DType
int64: _DType
int8: _DType
def invert(x: Any, /, out: Tensor | None = None) -> Tensor:
    """~x."""
def isfinite(x: Any, /, out: Tensor | None = None) -> Tensor:
    """Whether each element is neither infinite nor NaN."""
def isinf(x: Any, /, out: Tensor | None = None) -> Tensor:
    """Whether each element is infinite."""
def isnan(x: Any, /, out: Tensor | None = None) -> Tensor:
    """Whether each element is NaN."""
def left_shift(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 << x2."""
def less(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 < x2."""
def less_equal(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 <= x2."""
def linspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, *, dtype: _DTypeLike = None, device: builtins.str | None = None) -> Tensor:
    """`num` evenly spaced numbers from `start` to `stop`."""
def log(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The natural logarithm."""
def log10(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The logarithm to base 10."""
def log1p(x: Any, /, out: Tensor | None = None) -> Tensor:
    """log(1 + x), accurate near 0."""
def log2(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The logarithm to base 2."""
def logical_and(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """Whether both are not zero."""
def logical_not(x: Any, /, out: Tensor | None = None) -> Tensor:
    """Whether each element is zero."""
def logical_or(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """Whether either is not zero."""
def logical_xor(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """Whether exactly one is not zero."""
def logsumexp(a: Any, axis: _Sizes | None = None, *, keepdims: builtins.bool = False) -> Tensor:
    """log(sum(exp(a))) over the given axes, without overflow."""
def matmul(x1: Any, x2: Any, /) -> Tensor:
    """The matrix product. Leading axes broadcast, and a vector counts as a row or a column."""
def max(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, keepdims: builtins.bool = False) -> Tensor:
    """The largest element over the given axes. NaN wins, and ties share the gradient."""
def maximum(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """The larger of each pair. NaN wins, and ties share the gradient."""
def mean(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, keepdims: builtins.bool = False) -> Tensor:
    """The mean over the given axes. That of integers is float32."""
def min(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, keepdims: builtins.bool = False) -> Tensor:
    """The smallest element over the given axes. NaN wins, and ties share the gradient."""
def minimum(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """The smaller of each pair. NaN wins, and ties share the gradient."""
def moveaxis(a: Any, source: Any, destination: Any) -> Tensor:
    """A view with one axis moved."""
def multiply(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 * x2."""
def negative(x: Any, /, out: Tensor | None = None) -> Tensor:
    """-x."""
def nonzero(a: Any) -> tuple[Tensor, ...]:
    """The coordinates of the elements that are not zero, axis by axis."""
def not_equal(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 != x2."""
def one_hot(indices: Any, num_classes: Any, *, dtype: _DTypeLike = None) -> Tensor:
    """Adds a last axis that holds 1 at each index and 0 elsewhere, by default as int64."""
def ones(shape: Any, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Ones, by default float32."""
def ones_like(a: Any, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Ones with the shape and dtype of `a`."""
def power(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 ** x2."""
def prod(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, keepdims: builtins.bool = False) -> Tensor:
    """The product over the given axes. Bools and integers are multiplied in 64 bits."""
def promote_types(type1: Any, type2: Any) -> _DType:
    """The dtype that an operation on the two gives."""
def ravel(a: Any) -> Tensor:
    """The elements in one axis: a view if they are contiguous, else a copy."""
def real(val: Any) -> Tensor:
    """The real part."""
def reciprocal(x: Any, /, out: Tensor | None = None) -> Tensor:
    """1 / x."""
def remainder(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 % x2, with the sign of x2. An integer divided by 0 leaves 0."""
def repeat(a: Any, repeats: Any, axis: _Sizes | None = None) -> Tensor:
    """Each element `repeats` times, along `axis` or along the flattened tensor."""
def reshape(a: Any, /, shape: Any) -> Tensor:
    """A view in another shape if the strides allow, else a copy."""
def right_shift(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 >> x2."""
def rint(x: Any, /, out: Tensor | None = None) -> Tensor:
    """Rounds to the nearest integer, and halves to the even one."""
def roll(a: Any, shift: Any, axis: _Sizes | None = None) -> Tensor:
    """Shifts the elements along the given axes, or in C order, wrapping around."""
def rsqrt(x: Any, /, out: Tensor | None = None) -> Tensor:
    """1 / sqrt(x)."""
def set_num_threads(count: Any) -> None:
    """Sets how many threads the kernels use."""
def sign(x: Any, /, out: Tensor | None = None) -> Tensor:
    """-1, 0 or 1; for a complex number, x / abs(x)."""
def signbit(x: Any, /, out: Tensor | None = None) -> Tensor:
    """Whether each element's sign bit is set."""
def sin(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The sine."""
def sinh(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The hyperbolic sine."""
def sort(a: Any, axis: _Sizes | None = -1, kind: Any = None, *, descending: Any = False, stable: Any = None) -> Tensor:
    """A sorted copy. The sort is always stable, and NaN is above every number."""
def split(ary: Any, indices_or_sections: Any, axis: _Sizes | None = 0) -> list[Tensor]:
    """A list of views: so many equal parts of `axis`, or the parts between the given indices."""
def sqrt(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The square root."""
def square(x: Any, /, out: Tensor | None = None) -> Tensor:
    """x * x."""
def squeeze(a: Any, axis: _Sizes | None = None) -> Tensor:
    """A view without the given axes of size 1, or all such."""
def stack(arrays: Any, axis: _Sizes | None = 0, out: Tensor | None = None) -> Tensor:
    """Joins tensors of one shape along a new axis."""
def std(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, ddof: Any = 0, keepdims: builtins.bool = False) -> Tensor:
    """The standard deviation over the given axes: the square root of `var`."""
def subtract(x1: Any, x2: Any, /, out: Tensor | None = None) -> Tensor:
    """x1 - x2."""
def sum(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, keepdims: builtins.bool = False) -> Tensor:
    """The sum over the given axes. Bools and integers are summed in 64 bits."""
def swapaxes(a: Any, axis1: Any, axis2: Any) -> Tensor:
    """A view with two axes swapped."""
def take(a: Any, indices: Any, axis: _Sizes | None = None, out: Tensor | None = None) -> Tensor:
    """The elements at `indices` along `axis`, or along the flattened tensor."""
def take_along_axis(arr: Any, indices: Any, axis: _Sizes | None = -1) -> Tensor:
    """From each line along `axis`, the elements that the same line of `indices` names."""
def tan(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The tangent."""
def tanh(x: Any, /, out: Tensor | None = None) -> Tensor:
    """The hyperbolic tangent."""
def tile(A: Any, reps: Any) -> Tensor:
    """Copies of a tensor side by side, `reps` along its last axes."""
def topk(a: Any, k: Any, axis: _Sizes | None = -1, largest: Any = True) -> tuple[Tensor, Tensor]:
    """The `k` most extreme elements along `axis`, in order, and their positions."""
def transpose(a: Any, axes: Any = None) -> Tensor:
    """A view with the axes in this order, by default reversed."""
def tril(m: Any, k: Any = 0) -> Tensor:
    """A copy with zeros above diagonal `k` of the last two axes."""
def triu(m: Any, k: Any = 0) -> Tensor:
    """A copy with zeros below diagonal `k` of the last two axes."""
def trunc(x: Any, /, out: Tensor | None = None) -> Tensor:
    """Rounds toward zero."""
uint16: _DType
uint32: _DType
uint64: _DType
uint8: _DType
def undetermined(shape: Any, dtype: _DTypeLike = None, initializer: Any = None, requires_grad: Any = False) -> Tensor:
    """A tensor that is only a recipe, by default for float32 zeros, until its data is needed.

    A size of None is filled in later, by the layer that owns the tensor."""
def unstack(x: Any, *, axis: _Sizes | None = 0) -> tuple[Tensor, ...]:
    """A tuple of views, one for each position along `axis`."""
def var(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, ddof: Any = 0, keepdims: builtins.bool = False) -> Tensor:
    """The variance over the given axes. The divisor is the number of elements less `ddof`."""
@overload
def where(condition: Any, x: Literal[None] = None, y: Any = None, /) -> tuple[Tensor, ...]:
    """`x` where `condition` is not zero, otherwise `y`. Without those two, `nonzero`."""
@overload
def where(condition: Any, x: Any = None, y: Any = None, /) -> Tensor:
    """`x` where `condition` is not zero, otherwise `y`. Without those two, `nonzero`."""
def zeros(shape: Any, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Zeros, by default float32."""
def zeros_like(a: Any, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Zeros with the shape and dtype of `a`."""
