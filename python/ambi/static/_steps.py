"""How the results of a program become the Python objects that its function returns and stores."""

import enum
import types
from collections import defaultdict
from typing import Any

import numpy as np

from ambi import _native
from ambi._native import MISSING, Tensor
from ambi.static._blocks import effects
from ambi.static._converted.tuples import LazyTuple
from ambi.static._outside.state import ATOMS
from ambi.static._values import choices, lists, sealed, trees
from ambi.static._values.arrays import LazyArray, LazyScalar
from ambi.static._values.numbers import is_symbolic

_CONSTANTS = (np.generic, np.dtype, _native.dtype, enum.Enum, type, types.ModuleType)
_VALUE_MODULES = ("datetime", "decimal", "fractions", "pathlib")
_RECIPES: dict[type, Any] = {
    lists.TensorArray: lists.recipe,
    choices.Choice: choices.recipe,
    sealed.SealedDict: sealed.recipe,
    LazyTuple: LazyTuple.recipe,
    effects.Text: effects.recipe,
}


def unless(absent: bool, gradient: Tensor) -> Tensor | None:
    return None if absent else gradient


def same_value(value: Any) -> Any:
    return value


class Steps:
    """The steps that build Python objects from a call's nodes and a program's results.

    A call numbers its values: the nodes, the results, then one for each step. Until the number of
    results is known, a value is ("node" | "result" | "step", index).
    """

    def __init__(self, outside: dict[int, Any]) -> None:
        self.results: list[Any] = []
        self.known: dict[int, tuple[str, int]] = {}  # by id
        self._outside = outside
        self._steps: list[tuple[Any, Any]] = []
        self._alive: list[Any] = []  # so that no id is used twice

    def call(self, function: Any, *operands: tuple[str, int]) -> tuple[str, int]:
        self._steps.append((function, operands))
        return "step", len(self._steps) - 1

    def constant(self, value: Any) -> tuple[str, int]:
        self._steps.append((None, value))
        return "step", len(self._steps) - 1

    def fill(self, target: tuple[str, int], keys: trees.Keys, items: tuple[Any, ...]) -> None:
        self.call(trees.fill, target, self.build(keys), self.build(items))

    def build(self, value: Any) -> tuple[str, int]:
        """Raises TypeError, with a type's name, for an object that cannot be made again."""
        if id(value) not in self.known:
            self._alive.append(value)
            self.known[id(value)] = self._build_new(value)
        return self.known[id(value)]

    def _build_new(self, value: Any) -> tuple[str, int]:
        kind, outside = type(value), id(value) in self._outside
        if (absent := _native.absence(value)) is not None:
            gradient = _native.gradient_or_zeros(value)
            return self.call(unless, self.build(absent), self.build(gradient))
        if kind is Tensor or is_symbolic(value) or (isinstance(value, Tensor) and outside):
            return self._result(value)
        if kind in (LazyArray, LazyScalar):
            return self.call(kind._realize, self.build(value._lazy_tensor))
        if kind in _RECIPES:
            function, tensors = _RECIPES[kind](value)
            return self.call(function, *map(self.build, tensors))
        if outside or kind in ATOMS or value is MISSING or isinstance(value, _CONSTANTS):
            return self.constant(value)
        if kind.__module__.partition(".")[0] in _VALUE_MODULES:
            return self.constant(value)
        if kind is np.ndarray and not value.dtype.hasobject:
            return self.call(np.copy, self.constant(value.copy()))
        if kind in (set, frozenset):
            return self.call(kind, self.build(tuple(value)))
        if kind is slice:
            return self.call(slice, *map(self.build, (value.start, value.stop, value.step)))
        if kind is defaultdict:
            return self.call(kind, self.build(value.default_factory), self.build(dict(value)))
        if (contents := trees.contents_of(value)) is None:
            raise TypeError(kind.__name__)
        if isinstance(value, tuple):
            items = self.call(tuple, *map(self.build, value))
            return items if kind is tuple else self.call(tuple.__new__, self.constant(kind), items)
        target = self.known[id(value)] = self.call(trees.empty, self.constant(kind))
        self.fill(target, *contents)
        return target

    def _result(self, value: Any) -> tuple[str, int]:
        self.results.append(value)
        return "result", len(self.results) - 1

    def finish(self, last: tuple[str, int], node_count: int) -> tuple[tuple[Any, Any], ...]:
        """The steps as static.c runs them. The value that comes last is the function's result."""
        starts = {"node": 0, "result": node_count, "step": node_count + len(self.results)}
        if starts[last[0]] + last[1] != starts["step"] + len(self._steps) - 1:
            self.call(same_value, last)
        return tuple(
            (function, operand if function is None else tuple(starts[k] + i for k, i in operand))
            for function, operand in self._steps
        )
