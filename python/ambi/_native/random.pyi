# Written by tools/stubs.py.
# mypy: disable-error-code="misc, override"
import builtins
from collections.abc import Iterator
from typing import Any, Self

from ambi import _native
from ambi._native import Tensor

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

def bernoulli(p: Any = 0.5, size: Any = None, dtype: Any = None, *, device: Any = None) -> Tensor: ...
def get_state() -> Tensor: ...
def normal(loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = None, *, device: Any = None) -> Tensor: ...
def permutation(x: Any, *, dtype: Any = None, device: Any = None) -> Tensor: ...
def randint(low: Any, high: Any = None, size: Any = None, dtype: Any = None, *, device: Any = None) -> Tensor: ...
def random(size: Any = None, dtype: Any = None, *, device: Any = None) -> Tensor: ...
def seed(seed: Any = None) -> None: ...
def set_state(state: Any) -> None: ...
def uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = None, *, device: Any = None) -> Tensor: ...
