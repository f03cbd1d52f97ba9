"""Placements and sbps. The functions at the end are how the extension reads and makes them."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from ambi import _native

# As in ambi/global.h.
_BROADCAST, _PARTIAL_SUM = 1024, 1025


class _Value:
    """An object that never changes, and equals those that print alike."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.__reduce__() == self.__reduce__()

    def __hash__(self) -> int:
        return hash(repr(self))

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise AttributeError(f"{self!r} cannot be changed")


class placement(_Value):
    """Some ranks of the job. Nested lists make a mesh, which takes one sbp for each of its axes."""

    __slots__ = ("_flat", "shape")
    _flat: tuple[int, ...]
    shape: tuple[int, ...]
    device = "cpu"

    def __init__(self, device: str, ranks: Sequence[Any]) -> None:
        if device != "cpu":
            raise ValueError(f"placement: the device must be 'cpu', not {device!r}")
        try:
            mesh = np.asarray(ranks)
        except ValueError:
            raise ValueError(f"placement: the rows of {ranks} must have one length") from None
        if mesh.ndim == 0 or (mesh.size and mesh.dtype.kind not in "iu"):
            raise TypeError(f"placement: ranks must be a list of integers, not {ranks!r}")
        object.__setattr__(self, "_flat", tuple(mesh.reshape(-1).tolist()))
        object.__setattr__(self, "shape", mesh.shape)
        _native.check_placement(self)

    @property
    def ranks(self) -> list[Any]:
        """As they were given."""
        return list(np.reshape(self._flat, self.shape).tolist())

    def __reduce__(self) -> tuple[Any, ...]:
        return placement, (self.device, self.ranks)

    def __repr__(self) -> str:
        return f"placement({self.device!r}, ranks={self.ranks})"


class Sbp(_Value):
    """How a tensor is laid out along one axis of a mesh."""

    __slots__ = ("_code",)
    _code: int

    def __init__(self, code: int) -> None:
        object.__setattr__(self, "_code", code)

    @property
    def axis(self) -> int | None:
        """The axis of the tensor that it splits, or None."""
        return self._code if self._code < _BROADCAST else None

    def __reduce__(self) -> Any:
        return repr(self) if self.axis is None else (split, (self.axis,))

    def __repr__(self) -> str:
        names = {_BROADCAST: "broadcast", _PARTIAL_SUM: "partial_sum"}
        return names.get(self._code, f"split({self._code})")


def split(axis: int) -> Sbp:
    """Each rank has a part of this axis. Of L elements over n ranks, the first L mod n get more."""
    if not -_BROADCAST < operator.index(axis) < _BROADCAST:
        raise ValueError(f"split: no tensor has an axis {axis}")
    return Sbp(operator.index(axis))


broadcast = Sbp(_BROADCAST)
partial_sum = Sbp(_PARTIAL_SUM)


def ranks_and_mesh(function: str, given: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    if not isinstance(given, placement):
        raise TypeError(f"{function}: expected an ambi.placement, not {given!r}")
    return given._flat, given.shape


def as_tuple(function: str, given: Any) -> tuple[Sbp, ...]:
    items = tuple(given) if isinstance(given, tuple | list) else (given,)
    if not items or not all(isinstance(item, Sbp) for item in items):
        raise TypeError(
            f"{function}: expected ambi.sbp.split(axis), broadcast or partial_sum, or a tuple of "
            f"them, not {given!r}"
        )
    return items


def codes_of(function: str, given: Any) -> tuple[int, ...]:
    return tuple(item._code for item in as_tuple(function, given))


def placement_from(ranks: tuple[int, ...], mesh: tuple[int, ...]) -> placement:
    made = object.__new__(placement)
    object.__setattr__(made, "_flat", ranks)
    object.__setattr__(made, "shape", mesh)
    return made


def sbp_from(codes: tuple[int, ...]) -> tuple[Sbp, ...]:
    named = {_BROADCAST: broadcast, _PARTIAL_SUM: partial_sum}
    return tuple(named.get(code) or Sbp(code) for code in codes)
