# Written by tools/stubs.py.
# mypy: disable-error-code="misc, overload-overlap, override"
import builtins
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, Self, SupportsIndex, TypeAlias, overload

from ambi._native import Tensor, _DType, _DTypeLike, _Sizes

__all__ = [
    "TopKResult",
    "UniqueAllResult",
    "UniqueCountsResult",
    "UniqueInverseResult",
    "abs",
    "absolute",
    "acos",
    "acosh",
    "add",
    "all",
    "allclose",
    "amax",
    "amin",
    "angle",
    "any",
    "append",
    "arange",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "argmax",
    "argmin",
    "argpartition",
    "argsort",
    "argwhere",
    "around",
    "array",
    "array_equal",
    "array_equiv",
    "array_split",
    "asanyarray",
    "asarray",
    "ascontiguousarray",
    "asfortranarray",
    "asin",
    "asinh",
    "astype",
    "atan",
    "atan2",
    "atanh",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "average",
    "bartlett",
    "bfloat16",
    "bincount",
    "bitwise_and",
    "bitwise_count",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "blackman",
    "block",
    "bool",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "can_cast",
    "cbrt",
    "ceil",
    "choose",
    "clip",
    "column_stack",
    "complex128",
    "complex64",
    "compress",
    "concat",
    "concatenate",
    "conj",
    "conjugate",
    "convolve",
    "copy",
    "copysign",
    "copyto",
    "corrcoef",
    "correlate",
    "cos",
    "cosh",
    "count_nonzero",
    "cov",
    "cross",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "deg2rad",
    "degrees",
    "delete",
    "diag",
    "diag_indices",
    "diag_indices_from",
    "diagflat",
    "diagonal",
    "diff",
    "digamma",
    "digitize",
    "divide",
    "divmod",
    "dot",
    "dsplit",
    "dstack",
    "ediff1d",
    "einsum",
    "empty",
    "empty_like",
    "equal",
    "erf",
    "erfc",
    "erfinv",
    "exp",
    "exp2",
    "expand_dims",
    "expm1",
    "extract",
    "eye",
    "fabs",
    "fill_diagonal",
    "fix",
    "flatnonzero",
    "flip",
    "fliplr",
    "flipud",
    "float16",
    "float32",
    "float64",
    "float_power",
    "floor",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "frexp",
    "from_dlpack",
    "frombuffer",
    "fromiter",
    "full",
    "full_like",
    "gammaln",
    "gcd",
    "geomspace",
    "get_num_threads",
    "gradient",
    "greater",
    "greater_equal",
    "hamming",
    "hanning",
    "heaviside",
    "histogram",
    "histogram2d",
    "histogram_bin_edges",
    "histogramdd",
    "hsplit",
    "hstack",
    "hypot",
    "i0",
    "identity",
    "imag",
    "index_add",
    "indices",
    "inner",
    "insert",
    "int16",
    "int32",
    "int64",
    "int8",
    "interp",
    "intersect1d",
    "invert",
    "isclose",
    "iscomplex",
    "iscomplexobj",
    "isdtype",
    "isfinite",
    "isin",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "isreal",
    "isrealobj",
    "ix_",
    "kaiser",
    "kron",
    "lcm",
    "ldexp",
    "left_shift",
    "less",
    "less_equal",
    "lexsort",
    "linspace",
    "log",
    "log10",
    "log1p",
    "log2",
    "logaddexp",
    "logaddexp2",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logspace",
    "logsumexp",
    "matmul",
    "matrix_transpose",
    "matvec",
    "max",
    "maximum",
    "may_share_memory",
    "mean",
    "median",
    "meshgrid",
    "min",
    "minimum",
    "mod",
    "modf",
    "moveaxis",
    "multiply",
    "nan_to_num",
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmedian",
    "nanmin",
    "nanpercentile",
    "nanprod",
    "nanquantile",
    "nanstd",
    "nansum",
    "nanvar",
    "ndim",
    "negative",
    "nextafter",
    "nonzero",
    "not_equal",
    "one_hot",
    "ones",
    "ones_like",
    "outer",
    "packbits",
    "pad",
    "partition",
    "percentile",
    "permute_dims",
    "place",
    "polyadd",
    "polyder",
    "polygamma",
    "polyint",
    "polymul",
    "polysub",
    "polyval",
    "positive",
    "pow",
    "power",
    "prod",
    "promote_types",
    "ptp",
    "put",
    "put_along_axis",
    "putmask",
    "quantile",
    "rad2deg",
    "radians",
    "ravel",
    "ravel_multi_index",
    "real",
    "reciprocal",
    "remainder",
    "repeat",
    "reshape",
    "resize",
    "result_type",
    "right_shift",
    "rint",
    "roll",
    "rollaxis",
    "rot90",
    "round",
    "rsqrt",
    "searchsorted",
    "select",
    "set_num_threads",
    "setdiff1d",
    "setxor1d",
    "shape",
    "shares_memory",
    "sign",
    "signbit",
    "sin",
    "sinc",
    "sinh",
    "size",
    "sort",
    "sort_complex",
    "spacing",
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
    "tensordot",
    "tile",
    "topk",
    "trace",
    "transpose",
    "trapezoid",
    "tri",
    "tril",
    "tril_indices",
    "tril_indices_from",
    "trim_zeros",
    "triu",
    "triu_indices",
    "triu_indices_from",
    "true_divide",
    "trunc",
    "uint16",
    "uint32",
    "uint64",
    "uint8",
    "undetermined",
    "union1d",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "unpackbits",
    "unravel_index",
    "unstack",
    "unwrap",
    "vander",
    "var",
    "vdot",
    "vecdot",
    "vecmat",
    "vsplit",
    "vstack",
    "where",
    "zeros",
    "zeros_like",
]

class TopKResult(NamedTuple):
    """TopKResult(values, indices)"""
    values: Tensor
    indices: Tensor
class UniqueAllResult(NamedTuple):
    """UniqueAllResult(values, indices, inverse_indices, counts)"""
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor
class UniqueCountsResult(NamedTuple):
    """UniqueCountsResult(values, counts)"""
    values: Tensor
    counts: Tensor
class UniqueInverseResult(NamedTuple):
    """UniqueInverseResult(values, inverse_indices)"""
    values: Tensor
    inverse_indices: Tensor
def abs(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The magnitude."""
def absolute(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The magnitude."""
def acos(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The inverse cosine."""
def acosh(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The inverse hyperbolic cosine."""
def add(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 + x2."""
def all(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, keepdims: builtins.bool = False, *, where: Any = True) -> Tensor:
    """Whether no element over the given axes is zero."""
def allclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False) -> Tensor:
    """Whether `isclose` holds everywhere, as a 0-d tensor."""
def amax(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, keepdims: builtins.bool = False, initial: Any = None, where: Any = True) -> Tensor:
    """The largest element over the given axes. NaN wins, and ties share the gradient."""
def amin(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, keepdims: builtins.bool = False, initial: Any = None, where: Any = True) -> Tensor:
    """The smallest element over the given axes. NaN wins, and ties share the gradient."""
def angle(z: Any, deg: Any = False) -> Tensor:
    """The angle from the positive real axis."""
def any(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, keepdims: builtins.bool = False, *, where: Any = True) -> Tensor:
    """Whether any element over the given axes is not zero."""
def append(arr: Any, values: Any, axis: _Sizes | None = None) -> Tensor:
    """A copy with `values` after the end of `axis`, or of the flattened tensor."""
def arange(start: Any = None, stop: Any = None, step: Any = 1, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Numbers from `start` to below `stop`, or with one bound, from 0 to below it."""
def arccos(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The inverse cosine."""
def arccosh(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The inverse hyperbolic cosine."""
def arcsin(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The inverse sine."""
def arcsinh(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The inverse hyperbolic sine."""
def arctan(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The inverse tangent."""
def arctan2(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The angle of the point (x2, x1)."""
def arctanh(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The inverse hyperbolic tangent."""
def argmax(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, *, keepdims: builtins.bool = False) -> Tensor:
    """The position of the first largest element or NaN, along `axis` or in C order."""
def argmin(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, *, keepdims: builtins.bool = False) -> Tensor:
    """The position of the first smallest element or NaN, along `axis` or in C order."""
def argpartition(a: Any, kth: Any, axis: _Sizes | None = -1, kind: Any = 'introselect') -> Tensor:
    """The positions that give a `partition`."""
def argsort(a: Any, axis: _Sizes | None = -1, kind: Any = None, *, descending: Any = False, stable: Any = None) -> Tensor:
    """The positions that sort a tensor. Equal elements keep their order."""
def argwhere(a: Any) -> Tensor:
    """The coordinates of the elements that are not zero, a row for each."""
def around(a: Any, decimals: Any = 0, out: Tensor | None = None) -> Tensor:
    """Rounds to a multiple of 10 ** -decimals, and halves to the even one."""
def array(object: Any, dtype: _DTypeLike = None, *, copy: builtins.bool | None = True, order: Any = 'K', ndmin: Any = 0, device: builtins.str | None = None) -> Tensor:
    """A copy of `object` as a tensor of at least `ndmin` axes. `copy` is as for `asarray`."""
def array_equal(a1: Any, a2: Any, equal_nan: Any = False) -> Tensor:
    """Whether the shapes and all the elements are equal, as a 0-d tensor."""
def array_equiv(a1: Any, a2: Any) -> Tensor:
    """Whether the shapes broadcast and all the elements are equal, as a 0-d tensor."""
def array_split(ary: Any, indices_or_sections: Any, axis: _Sizes | None = 0) -> list[Tensor]:
    """As `split`, but if the axis does not divide evenly, the first parts have one more."""
def asanyarray(a: Any, dtype: _DTypeLike = None, order: Any = None, *, device: builtins.str | None = None, copy: builtins.bool | None = None) -> Tensor:
    """`a` as a tensor, sharing memory with an array if the dtype and the order allow.

    Python floats give float32. `copy=True` always copies, and `copy=False` never does."""
def asarray(a: Any, dtype: _DTypeLike = None, order: Any = None, *, device: builtins.str | None = None, copy: builtins.bool | None = None) -> Tensor:
    """`a` as a tensor, sharing memory with an array if the dtype and the order allow.

    Python floats give float32. `copy=True` always copies, and `copy=False` never does."""
def ascontiguousarray(a: Any, dtype: _DTypeLike = None) -> Tensor:
    """`a` if it is C-contiguous, otherwise a copy. It has at least one axis."""
def asfortranarray(a: Any, dtype: _DTypeLike = None) -> Tensor:
    """`a` if its first axis is the fastest in memory, with no gaps, otherwise such a copy. It has at least one axis."""
def asin(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The inverse sine."""
def asinh(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The inverse hyperbolic sine."""
def astype(x: Any, dtype: _DTypeLike, order: Any = 'K', casting: Any = 'unsafe', *, copy: builtins.bool | None = True, device: builtins.str | None = None) -> Tensor:
    """The elements in another dtype. With `copy=False`, `x` itself if it has that dtype."""
def atan(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The inverse tangent."""
def atan2(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The angle of the point (x2, x1)."""
def atanh(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The inverse hyperbolic tangent."""
def atleast_1d(*arys: Any) -> Any:
    """A view of each with at least one axis; a tuple for several."""
def atleast_2d(*arys: Any) -> Any:
    """A view of each with at least two axes, so that a vector is a row; a tuple for several."""
def atleast_3d(*arys: Any) -> Any:
    """As `atleast_2d`, and then with a third axis at the end if there is none."""
@overload
def average(a: Any, axis: _Sizes | None = None, weights: Any = None, returned: Literal[False] = False, *, keepdims: builtins.bool = False) -> Tensor:
    """The weighted mean over the given axes. `weights` has the shape of `a`, or the sizes of those axes. `returned` adds the sums of the weights, none of which may be zero."""
@overload
def average(a: Any, axis: _Sizes | None = None, weights: Any = None, returned: Any = False, *, keepdims: builtins.bool = False) -> tuple[Tensor, Tensor]:
    """The weighted mean over the given axes. `weights` has the shape of `a`, or the sizes of those axes. `returned` adds the sums of the weights, none of which may be zero."""
def bartlett(M: Any, *, dtype: _DTypeLike = None, device: builtins.str | None = None) -> Tensor:
    """A triangular window of `M` points."""
bfloat16: _DType
def bincount(x: Any, /, weights: Any = None, minlength: Any = 0) -> Tensor:
    """Element i tells how often the vector `x` holds i, or the sum of those places' `weights`."""
def bitwise_and(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 & x2."""
def bitwise_count(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The number of ones in the bits of abs(x), as uint8."""
def bitwise_invert(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """~x."""
def bitwise_left_shift(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 << x2."""
def bitwise_not(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """~x."""
def bitwise_or(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 | x2."""
def bitwise_right_shift(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 >> x2."""
def bitwise_xor(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 ^ x2."""
def blackman(M: Any, *, dtype: _DTypeLike = None, device: builtins.str | None = None) -> Tensor:
    """Blackman's window of `M` points."""
def block(arrays: Any) -> Tensor:
    """Joins nested lists: the innermost along the last axis, the next along the one before."""
bool: _DType
def broadcast_arrays(*args: Any) -> tuple[Tensor, ...]:
    """Each in the shape that all broadcast to, as a read-only view unless it has that shape."""
def broadcast_shapes(*args: Any) -> tuple[builtins.int, ...]:
    """The shape that the given shapes broadcast to."""
def broadcast_to(array: Any, shape: Any) -> Tensor:
    """A read-only view in a larger shape."""
def can_cast(from_: Any, to: Any, casting: Any = 'safe') -> builtins.bool:
    """Whether a rule allows the cast: 'no', 'equiv', 'safe', 'same_kind' or 'unsafe'."""
def cbrt(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The real cube root."""
def ceil(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Rounds up."""
def choose(a: Any, choices: Any, out: Tensor | None = None, mode: Any = 'raise') -> Tensor:
    """Each element from the choice that `a` names there. All broadcast together."""
def clip(a: Any, min: Any = None, max: Any = None, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None, a_min: Any = None, a_max: Any = None) -> Tensor:
    """Limits the elements to a range. One on a bound keeps its whole gradient."""
def column_stack(tup: Any, *, dtype: _DTypeLike = None, casting: Any = 'same_kind') -> Tensor:
    """Joins tensors along axis 1. A vector counts as a column."""
complex128: _DType
complex64: _DType
def compress(condition: Any, a: Any, axis: _Sizes | None = None, out: Tensor | None = None) -> Tensor:
    """The slices along `axis`, or the elements, for which the vector `condition` is true."""
def concat(arrays: Any, /, axis: _Sizes | None = 0, out: Tensor | None = None, *, dtype: _DTypeLike = None, casting: Any = 'same_kind') -> Tensor:
    """Joins tensors along an axis that they have, or flattened if `axis` is None."""
def concatenate(arrays: Any, /, axis: _Sizes | None = 0, out: Tensor | None = None, *, dtype: _DTypeLike = None, casting: Any = 'same_kind') -> Tensor:
    """Joins tensors along an axis that they have, or flattened if `axis` is None."""
def conj(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The complex conjugate."""
def conjugate(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The complex conjugate."""
def convolve(a: Any, v: Any, mode: Any = 'full') -> Tensor:
    """The convolution of two vectors: at every shift at which they meet ('full'), at as many as the longer has elements ('same'), or where one covers the other ('valid')."""
def copy(a: Any, order: Any = 'C') -> Tensor:
    """A copy through which gradients flow. It is C-contiguous unless `order` is 'F'."""
def copysign(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The magnitude of x1 with the sign of x2."""
def copyto(dst: Any, src: Any, casting: Any = 'same_kind', where: Any = True) -> None:
    """Writes `src`, broadcast, into `dst` where `where` is true."""
def corrcoef(x: Any, y: Any = None, rowvar: Any = True, *, dtype: _DTypeLike = None) -> Tensor:
    """Pearson's correlation coefficients of the variables that `cov` takes."""
def correlate(a: Any, v: Any, mode: Any = 'valid') -> Tensor:
    """For each shift k, the sum of a[k + j] * conj(v[j]). The modes are those of `convolve`."""
def cos(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The cosine."""
def cosh(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The hyperbolic cosine."""
def count_nonzero(a: Any, axis: _Sizes | None = None, *, keepdims: builtins.bool = False) -> Tensor:
    """How many elements over the given axes are not zero."""
def cov(m: Any, y: Any = None, rowvar: Any = True, bias: Any = False, ddof: Any = None, fweights: Any = None, aweights: Any = None, *, dtype: _DTypeLike = None) -> Tensor:
    """The covariances of the variables in the rows of `m` and `y`, or without `rowvar` in their columns. `fweights` count each observation, and `aweights` weigh it."""
def cross(a: Any, b: Any, axisa: Any = -1, axisb: Any = -1, axisc: Any = -1, axis: _Sizes | None = None) -> Tensor:
    """Cross products of the vectors along `axisa` and `axisb`, which go along `axisc`; `axis` sets all three. Other axes broadcast."""
def cumprod(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None) -> Tensor:
    """Running products along `axis`, or along the flattened tensor."""
def cumsum(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None) -> Tensor:
    """Running sums along `axis`, or along the flattened tensor."""
def cumulative_prod(x: Any, /, *, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, include_initial: Any = False) -> Tensor:
    """Running products along `axis`. With `include_initial` they begin with 1."""
def cumulative_sum(x: Any, /, *, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, include_initial: Any = False) -> Tensor:
    """Running sums along `axis`. With `include_initial` they begin with 0."""
def deg2rad(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Degrees as radians."""
def degrees(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Radians as degrees."""
def delete(arr: Any, obj: Any, axis: _Sizes | None = None) -> Tensor:
    """A copy without the positions `obj`: an integer, a slice, indices or a mask."""
def diag(v: Any, k: Any = 0) -> Tensor:
    """Diagonal `k` of a matrix, or the matrix that has a vector as that diagonal."""
def diag_indices(n: Any, ndim: Any = 2) -> tuple[Tensor, ...]:
    """Indices of the main diagonal of `ndim` axes of size `n`."""
def diag_indices_from(arr: Any) -> tuple[Tensor, ...]:
    """Indices of the main diagonal of `arr`, whose axes have one size."""
def diagflat(v: Any, k: Any = 0) -> Tensor:
    """A square matrix with the elements of `v` on diagonal `k`."""
def diagonal(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Tensor:
    """A read-only view in which two axes give way to a last one that runs along a diagonal."""
def diff(a: Any, n: Any = 1, axis: _Sizes | None = -1, prepend: Any = None, append: Any = None) -> Tensor:
    """Each element along `axis` less the one before it, `n` times over. `prepend` and `append` are joined to `a` first."""
def digamma(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The derivative of gammaln."""
def digitize(x: Any, bins: Any, right: Any = False) -> Tensor:
    """The bin of each element: how many of the rising or falling edges `bins` come before it. A bin holds its smaller edge, or with `right` its larger one."""
def divide(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 / x2. Integers give float32."""
def divmod(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> tuple[Tensor, Tensor]:
    """x1 // x2 and x1 % x2."""
def dot(a: Any, b: Any, out: Tensor | None = None) -> Tensor:
    """Sums of products over the last axis of `a`, and the one before the last of `b`, or its only one. A 0-d operand scales the other."""
def dsplit(ary: Any, indices_or_sections: Any) -> list[Tensor]:
    """`split` along axis 2."""
def dstack(tup: Any, *, dtype: _DTypeLike = None, casting: Any = 'same_kind') -> Tensor:
    """Joins tensors along axis 2, after `atleast_3d`."""
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Tensor:
    """The differences of the flattened tensor, between `to_begin` and `to_end`."""
def einsum(*operands: Any, out: Tensor | None = None, optimize: Any = False, dtype: _DTypeLike = None, casting: Any = 'safe') -> Tensor:
    """A sum of products in Einstein's notation: einsum('bij,bjk->bik', a, b), or einsum(a, [0, 1], b, [1, 2], [0, 2]), whose labels appear in errors as A-Z and a-z.

    Operands are always multiplied in pairs, as matrices, in an order that keeps the intermediate results small, so `optimize` changes nothing. With one operand and nothing to sum, the result is a view."""
def empty(shape: Any, dtype: _DTypeLike = None, order: Any = 'C', *, device: builtins.str | None = None) -> Tensor:
    """A tensor to be filled later."""
def empty_like(prototype: Any, dtype: _DTypeLike = None, order: Any = 'C', *, shape: Any = None, device: builtins.str | None = None) -> Tensor:
    """A tensor to be filled later, with the shape and dtype of `prototype`."""
def equal(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 == x2."""
def erf(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The error function."""
def erfc(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """1 - erf(x), accurate for large x."""
def erfinv(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The inverse of the error function."""
def exp(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """e ** x."""
def exp2(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """2 ** x."""
def expand_dims(a: Any, axis: _Sizes | None) -> Tensor:
    """A view with new axes of size 1."""
def expm1(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """exp(x) - 1, accurate near 0."""
def extract(condition: Any, arr: Any) -> Tensor:
    """The elements of `arr` for which `condition` is true, both flattened."""
def eye(N: Any, M: Any = None, k: Any = 0, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """A matrix with ones on diagonal `k`."""
def fabs(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The magnitude of a real number, as a float."""
def fill_diagonal(a: Any, val: Any, wrap: Any = False) -> None:
    """Writes `val`, repeated as needed, to a[i, i, ...].

    With `wrap`, the diagonal of a tall matrix starts again below each square."""
def fix(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Rounds toward zero."""
def flatnonzero(a: Any) -> Tensor:
    """The positions, in C order, of the elements that are not zero."""
def flip(m: Any, axis: _Sizes | None = None) -> Tensor:
    """A view with the given axes, or all, reversed."""
def fliplr(m: Any) -> Tensor:
    """A view with axis 1 reversed."""
def flipud(m: Any) -> Tensor:
    """A view with axis 0 reversed."""
float16: _DType
float32: _DType
float64: _DType
def float_power(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 ** x2, in float64 or complex128."""
def floor(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Rounds down."""
def floor_divide(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 // x2. An integer divided by 0 gives 0."""
def fmax(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The larger of each pair. A number wins over NaN."""
def fmin(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The smaller of each pair. A number wins over NaN."""
def fmod(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The remainder of x1 / x2, with the sign of x1."""
def frexp(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> tuple[Tensor, Tensor]:
    """The mantissa, of a size in [0.5, 1), and the exponent of 2, as int32."""
def from_dlpack(x: Any, /, *, device: builtins.str | None = None, copy: builtins.bool | None = None) -> Tensor:
    """A tensor on the memory of another library's array, or of a DLPack capsule.

    `copy=True` always copies, and `copy=False` never does."""
def frombuffer(buffer: Any, dtype: _DTypeLike = None, count: Any = -1, offset: Any = 0) -> Tensor:
    """A vector on the memory of `buffer`, from byte `offset` on. By default it is float32."""
def fromiter(iter: Any, dtype: _DTypeLike, count: Any = -1) -> Tensor:
    """A tensor of the first `count` items of an iterable, or of all."""
def full(shape: Any, fill_value: Any, dtype: _DTypeLike = None, order: Any = 'C', *, device: builtins.str | None = None) -> Tensor:
    """`fill_value`, broadcast to `shape`."""
def full_like(a: Any, fill_value: Any, dtype: _DTypeLike = None, order: Any = 'C', *, shape: Any = None, device: builtins.str | None = None) -> Tensor:
    """`fill_value` with the shape and dtype of `a`."""
def gammaln(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """log(abs(gamma(x)))."""
def gcd(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The greatest common divisor of integers."""
def geomspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, dtype: _DTypeLike = None, axis: _Sizes | None = 0, *, device: builtins.str | None = None) -> Tensor:
    """`num` values from `start` to `stop`, each the same multiple of the one before."""
def get_num_threads() -> builtins.int:
    """How many threads the kernels use."""
def gradient(f: Any, *varargs: Any, axis: _Sizes | None = None, edge_order: Any = 1) -> Any:
    """The derivative of samples along each of the given axes, by central differences: a tensor for one axis, else a tuple. `varargs` are steps, or vectors of coordinates. For the gradient of a function, see `grad`."""
def greater(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 > x2."""
def greater_equal(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 >= x2."""
def hamming(M: Any, *, dtype: _DTypeLike = None, device: builtins.str | None = None) -> Tensor:
    """Hamming's window of `M` points."""
def hanning(M: Any, *, dtype: _DTypeLike = None, device: builtins.str | None = None) -> Tensor:
    """A raised cosine of `M` points."""
def heaviside(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """0 where x1 is negative, 1 where it is positive, and x2 where it is zero."""
def histogram(a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> tuple[Tensor, Tensor]:
    """The count or total weight in each bin, and the bins' edges. `bins` is a number, the edges, or the name of a rule. A bin holds its lower edge, and the last one both."""
def histogram2d(x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> tuple[Tensor, Tensor, Tensor]:
    """The histogram of the points (x, y), and the edges along each of its axes."""
def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Tensor:
    """The edges that `histogram` gives."""
def histogramdd(sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> tuple[Tensor, list[Tensor]]:
    """The histogram of the points in the rows of a matrix, or of a list of coordinates, and the edges along each of its axes."""
def hsplit(ary: Any, indices_or_sections: Any) -> list[Tensor]:
    """`split` along axis 1, or along a vector."""
def hstack(tup: Any, *, dtype: _DTypeLike = None, casting: Any = 'same_kind') -> Tensor:
    """Joins tensors along axis 1, or vectors end to end."""
def hypot(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """sqrt(x1 ** 2 + x2 ** 2), without overflow on the way."""
def i0(x: Any) -> Tensor:
    """The modified Bessel function of the first kind, of order 0."""
def identity(n: Any, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """The identity matrix."""
def imag(val: Any) -> Tensor:
    """The imaginary part."""
def index_add(a: Any, indices: Any, values: Any, axis: _Sizes | None = 0) -> Tensor:
    """A copy of `a` with `values` added at `indices` along `axis`. Duplicates add up."""
@overload
def indices(dimensions: Any, dtype: _DTypeLike = None, sparse: Literal[False] = False, *, device: builtins.str | None = None) -> Tensor:
    """The coordinates of each element of a shape: stacked, or with `sparse` a range an axis."""
@overload
def indices(dimensions: Any, dtype: _DTypeLike = None, sparse: Any = False, *, device: builtins.str | None = None) -> tuple[Tensor, ...]:
    """The coordinates of each element of a shape: stacked, or with `sparse` a range an axis."""
def inner(a: Any, b: Any, /) -> Tensor:
    """Sums of products over the last axis of each."""
def insert(arr: Any, obj: Any, values: Any, axis: _Sizes | None = None) -> Tensor:
    """A copy with `values` before the positions `obj`: an integer, a slice or an array."""
int16: _DType
int32: _DType
int64: _DType
int8: _DType
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Tensor:
    """The piecewise linear function through the points (xp, fp), at `x`. `xp` must not decrease, unless there is a `period`. Beyond it the function is `left` or `right`."""
@overload
def intersect1d(ar1: Any, ar2: Any, assume_unique: Any = False, return_indices: Literal[False] = False) -> Tensor:
    """The sorted values that are in both, and optionally where they first occur in each."""
@overload
def intersect1d(ar1: Any, ar2: Any, assume_unique: Any = False, return_indices: Any = False) -> tuple[Tensor, Tensor, Tensor]:
    """The sorted values that are in both, and optionally where they first occur in each."""
def invert(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """~x."""
def isclose(a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: Any = False) -> Tensor:
    """Whether a == b, or b is finite and abs(a - b) <= atol + rtol * abs(b)."""
def iscomplex(x: Any) -> Tensor:
    """Whether each imaginary part is not zero."""
def iscomplexobj(x: Any) -> builtins.bool:
    """Whether the dtype is complex."""
def isdtype(dtype: _DTypeLike, kind: Any) -> builtins.bool:
    """Whether `dtype` is of a kind, or of any in a tuple of kinds.

    A kind is a dtype, 'bool', 'signed integer', 'unsigned integer', 'integral',
    'real floating', 'complex floating' or 'numeric'."""
def isfinite(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Whether each element is neither infinite nor NaN."""
def isin(element: Any, test_elements: Any, assume_unique: Any = False, invert: Any = False, *, kind: Any = None) -> Tensor:
    """Whether each element equals any of `test_elements`. The method suits the data, whichever `kind` is asked for."""
def isinf(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Whether each element is infinite."""
def isnan(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Whether each element is NaN."""
def isneginf(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Whether each element is negative infinity."""
def isposinf(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Whether each element is positive infinity."""
def isreal(x: Any) -> Tensor:
    """Whether each imaginary part is zero."""
def isrealobj(x: Any) -> builtins.bool:
    """Whether the dtype is not complex."""
def ix_(*args: Any) -> tuple[Tensor, ...]:
    """Indices that select each combination of the vectors, which hold integers or are masks."""
def kaiser(M: Any, beta: Any, *, dtype: _DTypeLike = None, device: builtins.str | None = None) -> Tensor:
    """Kaiser's window of `M` points, which narrows as `beta` grows."""
def kron(a: Any, b: Any) -> Tensor:
    """The Kronecker product: a scaled copy of `b` for each element of `a`."""
def lcm(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The least common multiple of integers."""
def ldexp(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 * 2 ** x2, for an integer x2."""
def left_shift(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 << x2."""
def less(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 < x2."""
def less_equal(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 <= x2."""
def lexsort(keys: Any, axis: _Sizes | None = -1) -> Tensor:
    """The positions that sort by the last key, among equals by the one before, and so on."""
@overload
def linspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, retstep: Literal[False] = False, dtype: _DTypeLike = None, axis: _Sizes | None = 0, *, device: builtins.str | None = None) -> Tensor:
    """`num` evenly spaced values from `start` to `stop`, and with `retstep` their distance.

    The bounds may be tensors, which broadcast; the values then run along `axis`."""
@overload
def linspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, retstep: Any = False, dtype: _DTypeLike = None, axis: _Sizes | None = 0, *, device: builtins.str | None = None) -> tuple[Tensor, Tensor]:
    """`num` evenly spaced values from `start` to `stop`, and with `retstep` their distance.

    The bounds may be tensors, which broadcast; the values then run along `axis`."""
def log(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The natural logarithm."""
def log10(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The logarithm to base 10."""
def log1p(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """log(1 + x), accurate near 0."""
def log2(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The logarithm to base 2."""
def logaddexp(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """log(exp(x1) + exp(x2)), without overflow on the way."""
def logaddexp2(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """log2(2 ** x1 + 2 ** x2), without overflow on the way."""
def logical_and(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Whether both are not zero."""
def logical_not(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Whether each element is zero."""
def logical_or(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Whether either is not zero."""
def logical_xor(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Whether exactly one is not zero."""
def logspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True, base: Any = 10.0, dtype: _DTypeLike = None, axis: _Sizes | None = 0, *, device: builtins.str | None = None) -> Tensor:
    """`base` to the power of `num` evenly spaced values from `start` to `stop`."""
def logsumexp(a: Any, axis: _Sizes | None = None, *, keepdims: builtins.bool = False) -> Tensor:
    """log(sum(exp(a))) over the given axes, without overflow."""
def matmul(x1: Any, x2: Any, /, out: Tensor | None = None, *, dtype: _DTypeLike = None) -> Tensor:
    """The matrix product. Leading axes broadcast, and a vector counts as a row or a column."""
def matrix_transpose(x: Any, /) -> Tensor:
    """A view with the last two axes swapped."""
def matvec(x1: Any, x2: Any, /, out: Tensor | None = None, *, dtype: _DTypeLike = None) -> Tensor:
    """Matrices times vectors. Leading axes broadcast."""
def max(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, keepdims: builtins.bool = False, initial: Any = None, where: Any = True) -> Tensor:
    """The largest element over the given axes. NaN wins, and ties share the gradient."""
def maximum(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The larger of each pair. NaN wins, and ties share the gradient."""
def may_share_memory(a: Any, b: Any, /) -> builtins.bool:
    """Whether the ranges of memory that the two span meet."""
def mean(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, keepdims: builtins.bool = False, *, where: Any = True) -> Tensor:
    """The mean over the given axes. That of integers is float32."""
def median(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, overwrite_input: Any = False, keepdims: builtins.bool = False) -> Tensor:
    """The middle element over the given axes, or the mean of the middle two. NaN wins."""
def meshgrid(*xi: Any, copy: builtins.bool | None = True, sparse: Any = False, indexing: Any = 'xy') -> tuple[Tensor, ...]:
    """For each vector, its elements along an axis of its own, repeated along the others.

    With `indexing='xy'` the first two vectors swap axes, and with 'ij' they do not."""
def min(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, keepdims: builtins.bool = False, initial: Any = None, where: Any = True) -> Tensor:
    """The smallest element over the given axes. NaN wins, and ties share the gradient."""
def minimum(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The smaller of each pair. NaN wins, and ties share the gradient."""
def mod(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 % x2, with the sign of x2. An integer divided by 0 leaves 0."""
def modf(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> tuple[Tensor, Tensor]:
    """The fraction and the whole part, each with the sign of x."""
def moveaxis(a: Any, source: Any, destination: Any) -> Tensor:
    """A view with one or several axes moved, and the others in their order."""
def multiply(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 * x2."""
def nan_to_num(x: Any, copy: builtins.bool | None = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Tensor:
    """Replaces NaN, and infinities by default with the dtype's extremes. With copy=False, in place if `x` can be written."""
def nanargmax(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, *, keepdims: builtins.bool = False) -> Tensor:
    """The position of the first largest element that is not NaN. There must be one."""
def nanargmin(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, *, keepdims: builtins.bool = False) -> Tensor:
    """The position of the first smallest element that is not NaN. There must be one."""
def nancumprod(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None) -> Tensor:
    """Running products, in which NaN counts as 1."""
def nancumsum(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None) -> Tensor:
    """Running sums, in which NaN counts as 0."""
def nanmax(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, keepdims: builtins.bool = False, initial: Any = None, where: Any = True) -> Tensor:
    """The largest element that is not NaN, or NaN if there is none."""
def nanmean(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, keepdims: builtins.bool = False, *, where: Any = True) -> Tensor:
    """The mean of the elements that are not NaN, or NaN if there is none."""
def nanmedian(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, overwrite_input: Any = False, keepdims: builtins.bool = False) -> Tensor:
    """The median of the elements that are not NaN."""
def nanmin(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, keepdims: builtins.bool = False, initial: Any = None, where: Any = True) -> Tensor:
    """The smallest element that is not NaN, or NaN if there is none."""
def nanpercentile(a: Any, q: Any, axis: _Sizes | None = None, out: Tensor | None = None, overwrite_input: Any = False, method: Any = 'linear', keepdims: builtins.bool = False, *, weights: Any = None) -> Tensor:
    """The percentile of the elements that are not NaN."""
def nanprod(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, keepdims: builtins.bool = False, initial: Any = None, where: Any = True) -> Tensor:
    """The product of the elements that are not NaN."""
def nanquantile(a: Any, q: Any, axis: _Sizes | None = None, out: Tensor | None = None, overwrite_input: Any = False, method: Any = 'linear', keepdims: builtins.bool = False, *, weights: Any = None) -> Tensor:
    """The quantile of the elements that are not NaN."""
def nanstd(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, ddof: Any = 0, keepdims: builtins.bool = False, *, where: Any = True, mean: Any = None, correction: Any = None) -> Tensor:
    """The standard deviation of the elements that are not NaN."""
def nansum(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, keepdims: builtins.bool = False, initial: Any = None, where: Any = True) -> Tensor:
    """The sum of the elements that are not NaN."""
def nanvar(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, ddof: Any = 0, keepdims: builtins.bool = False, *, where: Any = True, mean: Any = None, correction: Any = None) -> Tensor:
    """The variance of the elements that are not NaN."""
def ndim(a: Any) -> builtins.int:
    """The number of axes."""
def negative(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """-x."""
def nextafter(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The float next to x1, in the direction of x2."""
def nonzero(a: Any) -> tuple[Tensor, ...]:
    """The coordinates of the elements that are not zero, axis by axis."""
def not_equal(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 != x2."""
def one_hot(indices: Any, num_classes: Any, *, dtype: _DTypeLike = None) -> Tensor:
    """Adds a last axis that holds 1 at each index and 0 elsewhere, by default as int64."""
def ones(shape: Any, dtype: _DTypeLike = None, order: Any = 'C', *, device: builtins.str | None = None) -> Tensor:
    """Ones, by default float32."""
def ones_like(a: Any, dtype: _DTypeLike = None, order: Any = 'C', *, shape: Any = None, device: builtins.str | None = None) -> Tensor:
    """Ones with the shape and dtype of `a`."""
def outer(a: Any, b: Any, out: Tensor | None = None) -> Tensor:
    """The matrix of each element of `a` times each of `b`."""
def packbits(a: Any, /, axis: _Sizes | None = None, bitorder: Any = 'big') -> Tensor:
    """Whether each element is not zero, eight to a uint8, along `axis` or flattened."""
def pad(array: Any, pad_width: Any, mode: Any = 'constant', *, constant_values: Any = None, end_values: Any = None, stat_length: Any = None, reflect_type: Any = None) -> Tensor:
    """A copy with margins before and after each axis.

    `pad_width` is one width, a (before, after) pair, a pair for each axis, or a dict from
    axes to either. The values and lengths of these modes take the same forms but the last:

    - 'constant': `constant_values`, by default 0. 'empty' leaves the margins to be filled.
    - 'edge', 'wrap': the nearest element, or those from the other end.
    - 'reflect', 'symmetric': a mirror image, without or with the edge repeated. With
      `reflect_type='odd'`, it is subtracted from twice the edge.
    - 'linear_ramp': a line from the edge to `end_values`, by default 0.
    - 'maximum', 'minimum', 'mean', 'median': that of the nearest `stat_length`, or of all."""
def partition(a: Any, kth: Any, axis: _Sizes | None = -1, kind: Any = 'introselect') -> Tensor:
    """A copy that is sorted at each place in `kth`, with no larger element before that place and no smaller one after it."""
def percentile(a: Any, q: Any, axis: _Sizes | None = None, out: Tensor | None = None, overwrite_input: Any = False, method: Any = 'linear', keepdims: builtins.bool = False, *, weights: Any = None) -> Tensor:
    """The quantile at `q` / 100."""
def permute_dims(a: Any, axes: Any = None) -> Tensor:
    """A view with the axes in this order, by default reversed."""
def place(arr: Any, mask: Any, vals: Any) -> None:
    """Writes `vals` in turn, repeated as needed, to the elements where `mask` is true."""
def polyadd(a1: Any, a2: Any) -> Tensor:
    """The coefficients of the sum of two polynomials."""
def polyder(p: Any, m: Any = 1) -> Tensor:
    """The coefficients of a polynomial's derivative of order `m`."""
def polygamma(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The derivative of order x1 of digamma, at x2."""
def polyint(p: Any, m: Any = 1, k: Any = None) -> Tensor:
    """The coefficients of a polynomial integrated `m` times. `k` has the constant of each integration, or one for all."""
def polymul(a1: Any, a2: Any) -> Tensor:
    """The coefficients of the product of two polynomials, without their leading zeros."""
def polysub(a1: Any, a2: Any) -> Tensor:
    """The coefficients of the difference of two polynomials."""
def polyval(p: Any, x: Any) -> Tensor:
    """The values at `x` of the polynomial with coefficients `p`, from the highest power down."""
def positive(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """+x."""
def pow(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 ** x2."""
def power(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 ** x2."""
def prod(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, keepdims: builtins.bool = False, initial: Any = None, where: Any = True) -> Tensor:
    """The product over the given axes. Bools and integers are multiplied in 64 bits."""
def promote_types(type1: Any, type2: Any) -> _DType:
    """The dtype that an operation on the two gives."""
def ptp(a: Any, axis: _Sizes | None = None, out: Tensor | None = None, keepdims: builtins.bool = False) -> Tensor:
    """The range of the elements over the given axes: max - min."""
def put(a: Any, ind: Any, v: Any, mode: Any = 'raise') -> None:
    """Writes `v`, repeated as needed, at positions that count in C order. `mode` is `take`'s."""
def put_along_axis(arr: Any, indices: Any, values: Any, axis: _Sizes | None) -> None:
    """Writes `values`, broadcast, where `take_along_axis` would read."""
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    """Lays `values` over `a` in C order, repeated as needed, and writes where `mask` is true."""
def quantile(a: Any, q: Any, axis: _Sizes | None = None, out: Tensor | None = None, overwrite_input: Any = False, method: Any = 'linear', keepdims: builtins.bool = False, *, weights: Any = None) -> Tensor:
    """The value below which the share `q` of the elements lies, by any of NumPy's methods. The axes of `q` come first. Only the method 'inverted_cdf' takes `weights`."""
def rad2deg(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Radians as degrees."""
def radians(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Degrees as radians."""
def ravel(a: Any, order: Any = 'C') -> Tensor:
    """The elements in one axis: a view if they are contiguous, else a copy."""
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = 'raise', order: Any = 'C') -> Tensor:
    """Flat positions in the shape `dims`, from a coordinate for each axis."""
def real(val: Any) -> Tensor:
    """The real part."""
def reciprocal(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """1 / x. Integers give float32."""
def remainder(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 % x2, with the sign of x2. An integer divided by 0 leaves 0."""
def repeat(a: Any, repeats: Any, axis: _Sizes | None = None) -> Tensor:
    """Repeats each element, along `axis` or along the flattened tensor.

    `repeats` is one count for all, or a vector with a count for each."""
def reshape(a: Any, /, shape: Any, order: Any = 'C', *, copy: builtins.bool | None = None) -> Tensor:
    """A view in another shape if the strides allow, else a copy. One size may be -1.

    With `order='F'`, the first axis runs fastest. `copy=True` always copies, and
    `copy=False` never does."""
def resize(a: Any, new_shape: Any) -> Tensor:
    """The elements in C order, repeated or cut short to fill `new_shape`."""
def result_type(*arrays_and_dtypes: Any) -> _DType:
    """The dtype that an operation on these tensors, dtypes and Python numbers gives."""
def right_shift(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 >> x2."""
def rint(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Rounds to the nearest integer, and halves to the even one."""
def roll(a: Any, shift: Any, axis: _Sizes | None = None) -> Tensor:
    """Shifts the elements along the given axes, or in C order, wrapping around."""
def rollaxis(a: Any, axis: _Sizes | None, start: Any = 0) -> Tensor:
    """A view with `axis` moved to just before the one that is at `start`."""
def rot90(m: Any, k: Any = 1, axes: Any = (0, 1)) -> Tensor:
    """A view turned `k` times by a quarter, from the first of two axes toward the second."""
def round(a: Any, decimals: Any = 0, out: Tensor | None = None) -> Tensor:
    """Rounds to a multiple of 10 ** -decimals, and halves to the even one."""
def rsqrt(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """1 / sqrt(x)."""
def searchsorted(a: Any, v: Any, side: Any = 'left', sorter: Any = None) -> Tensor:
    """Where each of `v` belongs in the sorted vector `a`: on the given `side` of the elements that equal it. `sorter` holds the positions that sort `a`, if it is not sorted."""
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Tensor:
    """Each element from the first choice whose condition is true there, or from `default`."""
def set_num_threads(count: Any) -> None:
    """Sets how many threads the kernels use."""
def setdiff1d(ar1: Any, ar2: Any, assume_unique: Any = False) -> Tensor:
    """The sorted values of `ar1` that are not in `ar2`. With `assume_unique` they keep their order."""
def setxor1d(ar1: Any, ar2: Any, assume_unique: Any = False) -> Tensor:
    """The sorted values that are in one of the two, and not in both."""
def shape(a: Any) -> tuple[builtins.int, ...]:
    """The size of each axis."""
def shares_memory(a: Any, b: Any, /) -> builtins.bool:
    """Whether the two have a byte in common."""
def sign(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """-1, 0 or 1; for a complex number, x / abs(x)."""
def signbit(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Whether each element's sign bit is set."""
def sin(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The sine."""
def sinc(x: Any) -> Tensor:
    """sin(pi * x) / (pi * x), and 1 at 0."""
def sinh(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The hyperbolic sine."""
def size(a: Any, axis: _Sizes | None = None) -> builtins.int:
    """The number of elements, or that along the given axes."""
def sort(a: Any, axis: _Sizes | None = -1, kind: Any = None, *, descending: Any = False, stable: Any = None) -> Tensor:
    """A sorted copy. The sort is always stable, and NaN is above every number."""
def sort_complex(a: Any) -> Tensor:
    """A complex copy, sorted along the last axis by real and then by imaginary parts."""
def spacing(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The signed distance to the next float away from zero."""
def split(ary: Any, indices_or_sections: Any, axis: _Sizes | None = 0) -> list[Tensor]:
    """A list of views: so many equal parts of `axis`, or the parts between the given indices."""
def sqrt(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The square root."""
def square(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x * x."""
def squeeze(a: Any, axis: _Sizes | None = None) -> Tensor:
    """A view without the given axes of size 1, or all such."""
def stack(arrays: Any, axis: _Sizes | None = 0, out: Tensor | None = None, *, dtype: _DTypeLike = None, casting: Any = 'same_kind') -> Tensor:
    """Joins tensors of one shape along a new axis."""
def std(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, ddof: Any = 0, keepdims: builtins.bool = False, *, where: Any = True, mean: Any = None, correction: Any = None) -> Tensor:
    """The standard deviation over the given axes: the square root of `var`."""
def subtract(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 - x2."""
def sum(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, keepdims: builtins.bool = False, initial: Any = None, where: Any = True) -> Tensor:
    """The sum over the given axes. Bools and integers are summed in 64 bits."""
def swapaxes(a: Any, axis1: Any, axis2: Any) -> Tensor:
    """A view with two axes swapped."""
def take(a: Any, indices: Any, axis: _Sizes | None = None, out: Tensor | None = None, mode: Any = 'raise') -> Tensor:
    """The elements at `indices` along `axis`, or along the flattened tensor.

    `mode` says what an index outside the axis does: 'raise', 'wrap' or 'clip'."""
def take_along_axis(arr: Any, indices: Any, axis: _Sizes | None = -1) -> Tensor:
    """From each line along `axis`, the elements that the same line of `indices` names."""
def tan(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The tangent."""
def tanh(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """The hyperbolic tangent."""
def tensordot(a: Any, b: Any, axes: Any = 2) -> Tensor:
    """Sums of products over so many last axes of `a` and first axes of `b`, or over a pair of lists of axes."""
def tile(A: Any, reps: Any) -> Tensor:
    """Copies of a tensor side by side, `reps` along its last axes."""
def topk(a: Any, k: Any, axis: _Sizes | None = -1, largest: Any = True) -> TopKResult:
    """The `k` most extreme elements along `axis`, in order, and their positions."""
def trace(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: _DTypeLike = None, out: Tensor | None = None) -> Tensor:
    """The sum along a diagonal of two axes."""
def transpose(a: Any, axes: Any = None) -> Tensor:
    """A view with the axes in this order, by default reversed."""
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: _Sizes | None = -1) -> Tensor:
    """The integral along `axis` by the trapezoidal rule, of samples at `x` or `dx` apart."""
def tri(N: Any, M: Any = None, k: Any = 0, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """A matrix with ones on and below diagonal `k`."""
def tril(m: Any, k: Any = 0) -> Tensor:
    """A copy with zeros above diagonal `k` of the last two axes."""
def tril_indices(n: Any, k: Any = 0, m: Any = None) -> tuple[Tensor, Tensor]:
    """Indices of the elements on and below diagonal `k` of an `n` by `m` matrix."""
def tril_indices_from(arr: Any, k: Any = 0) -> tuple[Tensor, Tensor]:
    """Indices of the elements of a matrix on and below diagonal `k`."""
def trim_zeros(filt: Any, trim: Any = 'fb', axis: _Sizes | None = None) -> Tensor:
    """A view without the zeros at the front ('f'), the back ('b') or both ends of the axes."""
def triu(m: Any, k: Any = 0) -> Tensor:
    """A copy with zeros below diagonal `k` of the last two axes."""
def triu_indices(n: Any, k: Any = 0, m: Any = None) -> tuple[Tensor, Tensor]:
    """Indices of the elements on and above diagonal `k` of an `n` by `m` matrix."""
def triu_indices_from(arr: Any, k: Any = 0) -> tuple[Tensor, Tensor]:
    """Indices of the elements of a matrix on and above diagonal `k`."""
def true_divide(x1: Any, x2: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """x1 / x2. Integers give float32."""
def trunc(x: Any, /, out: Tensor | None = None, *, where: Any = True, casting: Any = 'same_kind', dtype: _DTypeLike = None) -> Tensor:
    """Rounds toward zero."""
uint16: _DType
uint32: _DType
uint64: _DType
uint8: _DType
def undetermined(shape: Any, dtype: _DTypeLike = None, initializer: Any = None, requires_grad: Any = False) -> Tensor:
    """A tensor that is only a recipe, by default for float32 zeros, until its data is needed.

    A size of None is filled in later, by the layer that owns the tensor."""
def union1d(ar1: Any, ar2: Any) -> Tensor:
    """The sorted values that are in either."""
@overload
def unique(ar: Any, return_index: Literal[False] = False, return_inverse: Literal[False] = False, return_counts: Literal[False] = False, axis: _Sizes | None = None, *, equal_nan: Any = True, sorted: Any = True) -> Tensor:
    """The distinct elements, or slices along `axis`, always sorted. The flags add where each first occurs, the positions that rebuild `ar` from them, and how often each occurs."""
@overload
def unique(ar: Any, return_index: Any = False, return_inverse: Any = False, return_counts: Any = False, axis: _Sizes | None = None, *, equal_nan: Any = True, sorted: Any = True) -> tuple[Tensor, ...]:
    """The distinct elements, or slices along `axis`, always sorted. The flags add where each first occurs, the positions that rebuild `ar` from them, and how often each occurs."""
def unique_all(x: Any, /) -> UniqueAllResult:
    """`unique_values`, where each first occurs, the position among them of each element of `x`, and how often each occurs."""
def unique_counts(x: Any, /) -> UniqueCountsResult:
    """`unique_values`, and how often each occurs."""
def unique_inverse(x: Any, /) -> UniqueInverseResult:
    """`unique_values`, and the position among them of each element of `x`."""
def unique_values(x: Any, /) -> Tensor:
    """The distinct elements, sorted. Each NaN is distinct."""
def unpackbits(a: Any, /, axis: _Sizes | None = None, count: Any = None, bitorder: Any = 'big') -> Tensor:
    """The bits of uint8 elements: all, the first `count`, or all but the last -`count`."""
def unravel_index(indices: Any, shape: Any, order: Any = 'C') -> tuple[Tensor, ...]:
    """A coordinate for each axis of `shape`, from flat positions in it."""
def unstack(x: Any, /, *, axis: _Sizes | None = 0) -> tuple[Tensor, ...]:
    """A tuple of views, one for each position along `axis`."""
def unwrap(p: Any, discont: Any = None, axis: _Sizes | None = -1, *, period: Any = 6.283185307179586) -> Tensor:
    """Adds multiples of `period`, so that no step exceeds both half of it and `discont`."""
def vander(x: Any, N: Any = None, increasing: Any = False) -> Tensor:
    """The powers of a vector from `N` - 1 down to 0, or upward, as the columns of a matrix."""
def var(a: Any, axis: _Sizes | None = None, dtype: _DTypeLike = None, out: Tensor | None = None, ddof: Any = 0, keepdims: builtins.bool = False, *, where: Any = True, mean: Any = None, correction: Any = None) -> Tensor:
    """The variance over the given axes. The divisor is the number of elements less `ddof`, which the Array API calls `correction`."""
def vdot(a: Any, b: Any, /) -> Tensor:
    """The dot product of the flattened tensors, with `a` conjugated."""
def vecdot(x1: Any, x2: Any, /, out: Tensor | None = None, *, dtype: _DTypeLike = None, axis: _Sizes | None = -1, keepdims: builtins.bool = False) -> Tensor:
    """Dot products of the vectors along `axis`, with those of x1 conjugated. Other axes broadcast."""
def vecmat(x1: Any, x2: Any, /, out: Tensor | None = None, *, dtype: _DTypeLike = None) -> Tensor:
    """Conjugated vectors times matrices. Leading axes broadcast."""
def vsplit(ary: Any, indices_or_sections: Any) -> list[Tensor]:
    """`split` along axis 0."""
def vstack(tup: Any, *, dtype: _DTypeLike = None, casting: Any = 'same_kind') -> Tensor:
    """Joins tensors along axis 0. A vector counts as a row."""
@overload
def where(condition: Any, x: Literal[None] = None, y: Any = None, /) -> tuple[Tensor, ...]:
    """`x` where `condition` is not zero, otherwise `y`. Without those two, `nonzero`."""
@overload
def where(condition: Any, x: Any = None, y: Any = None, /) -> Tensor:
    """`x` where `condition` is not zero, otherwise `y`. Without those two, `nonzero`."""
def zeros(shape: Any, dtype: _DTypeLike = None, order: Any = 'C', *, device: builtins.str | None = None) -> Tensor:
    """Zeros, by default float32."""
def zeros_like(a: Any, dtype: _DTypeLike = None, order: Any = 'C', *, shape: Any = None, device: builtins.str | None = None) -> Tensor:
    """Zeros with the shape and dtype of `a`."""
