"""Keeps the private layout of the package out of what users see and save."""

from types import FunctionType
from typing import Any


def publish(namespace: dict[str, Any], *names: str) -> None:
    """Makes a module the home of these names, so that pickles and `repr` say so.

    By default they are those of `__all__`, and `dir` then lists no others.
    """
    for name in names or namespace["__all__"]:
        if isinstance(namespace[name], type | FunctionType):
            namespace[name].__module__ = namespace["__name__"]
    if not names:
        namespace["__dir__"] = lambda: namespace["__all__"]
