"""What stands for a NumPy array or scalar whose values are known only when the program runs.

It can be indexed, compared and computed with, by NumPy's rules for types. All else is refused.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from ambi import _native
from ambi._native import Tensor
from ambi._numpy_dispatch import own_ufunc
from ambi.static._values.choices import Choice

_SYMBOLIC = (_native.Number, _native.Size)
_COMPARISONS = (np.less, np.less_equal, np.equal, np.not_equal, np.greater, np.greater_equal)


def _refuse(what: str) -> NoReturn:
    raise _native.ConversionError(
        f"{what} needs the values of a NumPy array that are known only when the program runs; "
        "compute with tensors instead"
    )


def _refuse_write(*_: Any) -> NoReturn:
    raise _native.ConversionError(
        "a program cannot write through a NumPy array; write to a tensor instead"
    )


def _operator(ufunc: np.ufunc, reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        if any(issubclass(type(operand), Choice) for operand in operands):
            return NotImplemented
        if any(type(operand) is Tensor for operand in operands):
            return own_ufunc(ufunc)(*operands[:: -1 if reflected else 1])
        return array_ufunc(None, ufunc, "__call__", *operands[:: -1 if reflected else 1])

    return method


def _reduction(name: str) -> Callable[..., Any]:
    def method(self: "LazyValue", axis: Any = None, *more: Any, **options: Any) -> Any:
        if more or options.keys() - {"keepdims"}:
            _refuse(f"{name}() with these arguments")
        tensor = self._lazy_tensor
        if name == "mean" and self.dtype.kind in "biu":
            tensor = tensor.astype("float64")
        return of_tensor(getattr(tensor, name)(axis, **options))

    return method


def _refused(what: str) -> Callable[..., Any]:
    return lambda *_, **__: _refuse(what)


def array_ufunc(_: Any, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
    """A ufunc on lazy arrays or numbers, in the dtypes that NumPy would choose."""
    if any(isinstance(operand, Tensor) for operand in args):
        return NotImplemented
    own = own_ufunc(ufunc)
    if own is None or method != "__call__" or kwargs:
        if any(isinstance(operand, LazyValue) for operand in args):
            _refuse(f"numpy.{ufunc.__name__}")
        values = (np.asarray(x).item() if type(x) in _SYMBOLIC else x for x in args)
        return getattr(ufunc, method)(*values, **kwargs)
    kinds = [_type_of(operand) for operand in args]
    if all(kind in (int, float) for kind in kinds):
        kinds = [np.dtype(kind) for kind in kinds]
    dtypes = ufunc.resolve_dtypes((*kinds, None))
    operands = [
        x if kind is int and ufunc in _COMPARISONS else _native.array.asarray(x, dtype)
        for x, kind, dtype in zip(args, kinds, dtypes, strict=False)
    ]
    return of_tensor(own(*operands).astype(dtypes[-1], copy=False))


def _type_of(operand: Any) -> Any:
    """A dtype, or the class of a Python number that follows the other operand."""
    if isinstance(operand, LazyValue):
        return operand.dtype
    if operand.__class__ in (int, float, complex):
        return operand.__class__
    if operand.__class__ is bool:
        return np.dtype(bool)
    dtype = np.asarray(operand).dtype
    return dtype if dtype.kind in "biufc" else _refuse(f"an operand of {type(operand).__name__}")


class LazyValue:
    """What arrays and scalars have in common."""

    __slots__ = ("_lazy_tensor",)

    def __init__(self, tensor: Tensor) -> None:
        self._lazy_tensor = tensor  # C takes this wherever it takes a tensor

    @property
    def dtype(self) -> np.dtype[Any]:
        name: str = self._lazy_tensor.dtype.name
        return np.dtype(name)

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "ndim", "size", "itemsize", "nbytes", "item", "tolist"):
            return getattr(self._lazy_tensor, name)
        if name.startswith("_") or not hasattr(self.__class__, name):
            raise AttributeError(f"{self.__class__.__name__!r} object has no attribute {name!r}")
        _refuse(f"`{name}`")

    def astype(self, dtype: Any) -> Any:
        return type(self)(self._lazy_tensor.astype(np.dtype(dtype)))

    def copy(self) -> Any:
        return type(self)(self._lazy_tensor.copy())

    def reshape(self, *shape: Any) -> "LazyArray":
        return LazyArray(self._lazy_tensor.reshape(*shape))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        name = function.__name__
        if args and args[0] is self and name in _REDUCTIONS:
            return getattr(self, name)(*args[1:], **kwargs)
        _refuse(f"numpy.{name}")

    def __repr__(self) -> str:
        return f"<lazy {self.__class__.__name__}>"

    __array_ufunc__ = array_ufunc
    __array__ = _refused("NumPy")
    __bool__ = __int__ = __float__ = __complex__ = __index__ = __hash__ = _refused("Python")
    __str__ = __format__ = __reduce_ex__ = __round__ = _refused("Python")


_REDUCTIONS = ("all", "any", "argmax", "argmin", "max", "mean", "min", "prod", "sum")
_OPERATORS: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "pow": np.power,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
}
_ONE_SIDED: dict[str, np.ufunc] = {
    **dict(zip(("lt", "le", "eq", "ne", "gt", "ge"), _COMPARISONS, strict=True)),
    "neg": np.negative,
    "abs": np.absolute,
    "invert": np.invert,
}


class LazyScalar(LazyValue):
    """An element, such as a numpy.float32."""

    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.dtype.type

    @staticmethod
    def _realize(tensor: Tensor) -> Any:
        return tensor.numpy()[()]


class LazyArray(LazyValue):
    """What `numpy()` gives. It sees later writes to the tensor."""

    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return np.ndarray

    @staticmethod
    def _realize(tensor: Tensor) -> Any:
        return tensor.numpy()

    @property
    def T(self) -> "LazyArray":
        return LazyArray(self._lazy_tensor.T)

    def __getitem__(self, key: Any) -> Any:
        part = self._lazy_tensor[key].detach()
        stays_array = any(item is ... for item in (key if type(key) is tuple else (key,)))
        return LazyArray(part) if part.ndim or stays_array else LazyScalar(part.copy())

    def _length(self) -> Any:
        return self.shape[0] if self.ndim else len(self._lazy_tensor)

    def __len__(self) -> int:
        return operator.index(self._length())

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    __setitem__ = _refuse_write


def _add_methods() -> None:
    for name in _REDUCTIONS:
        setattr(LazyValue, name, _reduction(name))
    for name, ufunc in (_OPERATORS | _ONE_SIDED).items():
        setattr(LazyValue, f"__{name}__", _operator(ufunc))
    for name, ufunc in _OPERATORS.items():
        setattr(LazyValue, f"__r{name}__", _operator(ufunc, reflected=True))
        setattr(LazyArray, f"__i{name}__", _refuse_write)


_add_methods()


def of_tensor(tensor: Tensor) -> LazyValue:
    return LazyArray(tensor) if tensor.ndim else LazyScalar(tensor)


def lazy_array(tensor: Tensor) -> LazyArray:
    """Called from C: `tensor.numpy()` in a trace."""
    if tensor.dtype == "bfloat16":
        raise TypeError("NumPy has no bfloat16; convert with astype('float32') first")
    return LazyArray(tensor.detach())
