"""Linear algebra. The products, such as `matmul` and `tensordot`, are in `ambi` itself."""

import typing as _typing

from ambi import _spellings
from ambi._native.linalg import *  # noqa: F403

if not _typing.TYPE_CHECKING:

    def __getattr__(name):
        raise _spellings.missing(__name__, name)
