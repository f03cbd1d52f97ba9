"""Every primitive, forward and backward, past 2^31 elements, and the main ones past 2^32."""

import cases_arrays  # noqa: F401
import cases_layers  # noqa: F401
from cases_elementwise import ROWS
from harness import CASES

__all__ = ["CASES", "ROWS"]
