"""The table of operators that can be imported.

A row is a function from tensors to a tensor, or to a tuple of them. Its positional parameters are
the node's inputs, with None for one that is left out. Its keyword-only parameters are the node's
attributes, as ints, floats, strings, NumPy arrays or lists; a node with any other is refused. It
may also name `opset`, the version in force, and `outputs`, how many the node has. Results beyond
those are ignored. An operator with no row is expanded, if ONNX defines it as a function.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


class Row(NamedTuple):
    function: Callable[..., Any]
    keywords: frozenset[str]
    raw: bool  # whether it takes values as they are, instead of as tensors


ROWS: dict[str, Row] = {}


def register(functions: Mapping[str, Callable[..., Any]], raw: bool = False) -> None:
    """Add a row for each name. A function that is written in C takes no attributes."""
    for name, function in functions.items():
        parameters = () if inspect.isbuiltin(function) else _parameters(function)
        keywords = frozenset(p.name for p in parameters if p.kind == p.KEYWORD_ONLY)
        ROWS[name] = Row(function, keywords, raw)


def _parameters(function: Callable[..., Any]) -> tuple[inspect.Parameter, ...]:
    return tuple(inspect.signature(function).parameters.values())


def operator(*names: str, raw: bool = False) -> Callable[[Function], Function]:
    """The same, as a decorator."""

    def decorate(function: Function) -> Function:
        register(dict.fromkeys(names, function), raw)
        return function

    return decorate
