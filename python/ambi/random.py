"""Random numbers from a counter-based generator.

Each call of a sampler is one draw. A value depends only on the seed, the number of the draw and
the element's index, so it is the same eagerly and in a program, on any number of threads.
"""

import typing as _typing

import numpy as _np

from ambi import _spellings
from ambi._native.random import *  # noqa: F403


def _shuffle(stream: _typing.Any, x: _typing.Any, axis: int) -> None:
    """`shuffle` for what is not a tensor."""
    is_array = isinstance(x, _np.ndarray)
    if not is_array and not isinstance(x, _typing.MutableSequence):
        raise TypeError(f"shuffle: x must be a Tensor, an array or a list, not {type(x).__name__}")
    axis = _np.lib.array_utils.normalize_axis_index(axis, x.ndim if is_array else 1, "shuffle")
    if is_array:
        x[...] = x.take(stream.permutation(x.shape[axis]).numpy(), axis)
    else:
        for place, item in enumerate([x[i] for i in stream.permutation(len(x)).tolist()]):
            x[place] = item


if not _typing.TYPE_CHECKING:

    def __getattr__(name):
        raise _spellings.missing(__name__, name)
