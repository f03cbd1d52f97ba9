# Written by tools/stubs.py.
# mypy: disable-error-code="misc, overload-overlap, override"
import builtins
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, Self, SupportsIndex, TypeAlias, overload

from ambi._native import Tensor, _DType, _DTypeLike, _Sizes

__all__ = [
    "bernoulli",
    "get_state",
    "normal",
    "permutation",
    "randint",
    "random",
    "seed",
    "set_state",
    "uniform",
]

def bernoulli(p: Any = 0.5, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """True with probability `p`, which may be a tensor."""
def get_state() -> Tensor:
    """A copy of the default generator's seed and number of draws."""
def normal(loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Normal values with mean `loc` and standard deviation `scale`, which may be tensors."""
def permutation(x: Any, *, dtype: _DTypeLike = None, device: builtins.str | None = None) -> Tensor:
    """The integers below `x` in random order, or a copy of a tensor with its rows shuffled."""
def randint(low: Any, high: Any = None, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Integers from `low` to `high` - 1, or with one bound, from 0 to below it."""
def random(size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Uniform values in [0, 1)."""
def seed(seed: Any = None) -> None:
    """Restarts the default generator from `seed`, or from one that the system gives."""
def set_state(state: Any) -> None:
    """Puts the default generator where `get_state` found it."""
def uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Uniform values between `low` and `high`, which may be tensors."""
