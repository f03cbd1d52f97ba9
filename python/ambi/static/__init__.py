"""Static programs. `ambi.to_static` makes them from eager code, and `program_guard` by hand."""

from ambi._exports import publish
from ambi.static._array_functions import array_length, array_read, array_write, create_array
from ambi.static._control import cond, while_loop
from ambi.static._executor import Executor
from ambi.static._files import load
from ambi.static._guard import data, get_variable, program_guard
from ambi.static._program import Program

__all__ = [
    "Executor",
    "Program",
    "array_length",
    "array_read",
    "array_write",
    "cond",
    "create_array",
    "data",
    "get_variable",
    "load",
    "program_guard",
    "while_loop",
]

publish(globals())
