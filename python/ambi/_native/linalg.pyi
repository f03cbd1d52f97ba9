# Written by tools/stubs.py.
# mypy: disable-error-code="misc, overload-overlap, override"
import builtins
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, Self, SupportsIndex, TypeAlias, overload

from ambi._native import Tensor, _DType, _DTypeLike, _Sizes

__all__ = [
]

