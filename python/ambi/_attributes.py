"""The objects behind a tensor's `flags` and `flat`."""

from typing import Any, NoReturn, Self

from ambi import _native
from ambi._native import Tensor
from ambi._native import array as _array

_FLAGS = ("c_contiguous", "f_contiguous", "owndata", "writeable", "aligned")
_SHORT_FLAGS = dict(zip("CFOWA", _FLAGS, strict=True)) | {"CONTIGUOUS": "c_contiguous"}


class Flags:
    """How a tensor lies in memory, under NumPy's names. They cannot be set."""

    c_contiguous: bool
    f_contiguous: bool
    contiguous: bool
    owndata: bool
    writeable: bool
    aligned: bool

    def __init__(self, tensor: Tensor) -> None:
        vars(self).update(zip(_FLAGS, (*_native.layout(tensor), True), strict=True))
        vars(self)["contiguous"] = self.c_contiguous

    def __getitem__(self, name: str) -> bool:
        return bool(vars(self)[_SHORT_FLAGS.get(name, name.lower())])

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a tensor's flags cannot be set, as {name} was")

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {self[name]}\n" for name in _FLAGS)


class Flat:
    """A tensor's elements in C order: an iterator that can also be indexed, as NumPy's is."""

    def __init__(self, tensor: Tensor) -> None:
        self.base, self.index = tensor, 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Tensor:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def __getitem__(self, key: Any) -> Tensor:
        return self.base[self._coordinates(key)].copy() if self.base.ndim else self.copy()[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self.base.put(self._positions(key), value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.copy().__array__(dtype)

    def copy(self) -> Tensor:
        """The elements as a new vector."""
        return self.base.flatten()

    def _positions(self, key: Any) -> Tensor:
        size = self.base.size
        if key is ... or isinstance(key, slice):
            if _native.is_tracing():  # where the size and the bounds may be symbols
                return _array.arange(size)[key]
            return _array.arange(*(slice(None) if key is ... else key).indices(size))
        if isinstance(key, tuple):
            raise IndexError("flat: takes one index")
        positions = _array.asarray(key)
        if positions.dtype != "bool":
            return positions
        if positions.shape != (size,):
            raise IndexError(f"flat: a mask of shape {positions.shape} for {size} elements")
        return positions.nonzero()[0]

    def _coordinates(self, key: Any) -> tuple[Tensor, ...]:
        """Only the first can be out of range, and is when the position is."""
        rest = self._positions(key)
        coordinates = []
        for size in self.base.shape[:0:-1]:
            rest, coordinate = divmod(rest, size)
            coordinates.append(coordinate)
        return rest, *reversed(coordinates)
