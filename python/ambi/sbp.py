"""How a global tensor is laid out along one axis of a mesh: split, broadcast or partial sum.

With `broadcast`, each rank has all of it. With `partial_sum`, it is the sum of what they have.
"""

from ambi._exports import publish
from ambi._placement import Sbp, broadcast, partial_sum, split

__all__ = ["Sbp", "broadcast", "partial_sum", "split"]

publish(globals())
