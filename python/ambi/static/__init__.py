"""Static programs. `ambi.to_static` makes them from eager code."""

from ambi._exports import publish
from ambi.static._program import Program

__all__ = ["Program"]

publish(globals())
