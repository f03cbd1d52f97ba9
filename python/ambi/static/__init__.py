"""Static programs, and the functions that turn eager code into them."""

from ambi.static._function import to_static
from ambi.static._program import Program, TensorSpec

__all__ = ["Program", "TensorSpec", "to_static"]
