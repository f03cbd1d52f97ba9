"""The backends that `optimize_for` and `to_static` can hand a program to."""

import os
from typing import Any

from ambi import _native
from ambi._exports import publish
from ambi.static import _backends

__all__ = ["available", "load", "register"]


def available() -> list[str]:
    """The names of the backends: built in, installed, loaded and registered."""
    return _backends.names()


def load(path: str | os.PathLike[str]) -> str:
    """Load a plug-in that was built against ambi/backend.h, and return its backend's name."""
    name = str(_native.load_backend(os.fsencode(path)))
    _backends.registered.pop(name, None)
    return name


def register(name: str, obj: Any) -> None:
    """Make a Python object a backend, in place of any that was registered under the name.

    To take subgraphs, it has these methods, of which the second is optional:

    - `supports(node, **options)` gives whether it takes the node, or a pattern's other nodes.
    - `review(subprogram, **options)` gives whether it still wants the subgraph.
    - `compile(subprogram, **options)` gives a callable from input tensors to a list of outputs.

    To be a pass over the whole program, it has `rewrite(node, tensors, **options)`. That gives the
    node's new outputs or None, and finds the lazy tensor for an earlier value in `tensors`.
    """
    if not isinstance(name, str) or not name:
        raise TypeError(f"a backend's name must be a string that is not empty, not {name!r}")
    if not name.isprintable():
        raise ValueError(f"the name of the backend {name!r} is not printable")
    if name in _native.backend_names():
        raise ValueError(f"the backend {name!r} is built in or loaded, and cannot be replaced")
    if isinstance(obj, type):
        raise TypeError(f"the backend {name!r} is a class; register an instance of it")
    takes = [hasattr(obj, "supports"), hasattr(obj, "compile")]
    if not all(takes) and (any(takes) or not hasattr(obj, "rewrite")):
        raise TypeError(f"the backend {name!r} needs the methods supports and compile, or rewrite")
    _backends.registered[name] = obj


publish(globals())
