"""Linear algebra. The products, such as `matmul` and `tensordot`, are in `ambi` itself."""

from ambi._native.linalg import *  # noqa: F403
