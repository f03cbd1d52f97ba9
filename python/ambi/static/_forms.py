"""What a function returns, as data: how a program's results become tuples, dicts and lists.

A saved program has such a form where a captured one has steps. docs/format.md lists its words.
"""

import functools
import json
import math
import operator
from collections import namedtuple
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ambi._native import Tensor
from ambi.static._steps import same_value, unless
from ambi.static._values import layouts, lists, trees
from ambi.static._values.arrays import LazyArray, LazyScalar
from ambi.static._values.packed import PARTS


class Description(NamedTuple):
    form: Any
    results: list[int]  # of the program, in the order that the form numbers them
    names: list[str]
    tokens: dict[int, int]  # for the result that holds a list's items, the one with their tokens


def _container(kind: type, keys: Any, items: Sequence[Any]) -> list[Any]:
    """The user's classes are code, so only their fields are kept."""
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return ["record", kind.__name__, list(kind._fields), list(items)]
    if keys is None:
        return ["tuple" if issubclass(kind, tuple) else "list", list(items)]
    return ["dict" if issubclass(kind, dict) else "object", [*map(_constant, keys)], list(items)]


def _constant(value: Any) -> list[Any]:
    if value is None or type(value) in (bool, int, str):
        return ["value", value]
    if isinstance(value, float | np.floating):
        return ["float", repr(float(value))]
    if isinstance(value, np.integer | np.bool_):
        return ["value", value.item()]
    if isinstance(value, Tensor):
        raise TypeError(
            "a saved program returns only what it computes; to return a variable, fetch a copy() "
            "of it that is made under the guard"
        )
    if (contents := trees.contents_of(value)) is not None:
        return _container(type(value), contents[0], [*map(_constant, contents[1])])
    raise TypeError(
        f"a file cannot say that the program returns a {type(value).__name__}; return tensors, "
        "numbers, strings, None, and tuples, lists, dicts and dataclasses of them"
    )


def _item(tree: Any, cells: Iterator[int]) -> list[Any]:
    if tree is None:
        return ["cell", next(cells)]
    if tree is layouts.OPTIONAL:
        return ["choice", ["cell", next(cells)], [["value", None], ["cell", next(cells)]]]
    if not hasattr(tree, "children"):
        return _constant(tree.value)
    return _container(tree.kind, tree.keys, [_item(child, cells) for child in tree.children])


class _Describer:
    """Reads steps without running them. A result is named by its place in what is returned."""

    def __init__(self, steps: Sequence[Any], count: int) -> None:
        self.steps, self.count = steps, count
        self.results: list[int] = []
        self.names: list[str] = []
        self.tokens: dict[int, int] = {}
        self.fills = {
            operands[0]: operands[1:] for function, operands in steps if function is trees.fill
        }

    def plain(self, position: int) -> Any:
        """The value of a constant, or of a tuple of them."""
        function, operand = self.steps[position - self.count]
        return operand if function is None else tuple(map(self.plain, operand))

    def result(self, position: int, path: str) -> list[Any]:
        """A tensor that is returned twice is two results, so that C finds it under each name."""
        name = path or "output"
        while name in self.names:
            name += "_"
        self.results.append(position)
        self.names.append(name)
        return ["result", len(self.names) - 1]

    def origin(self, position: int) -> int:
        """The position of what this one merely copies."""
        while position >= self.count:
            function, operands = self.steps[position - self.count]
            if function is not Tensor.copy and function is not same_value:
                break
            position = operands[0]
        return position

    def container(self, kind: type, keys: Any, gathered: int, path: str) -> list[Any]:
        function, positions = self.steps[gathered - self.count]
        if function is None:
            return _container(kind, keys, [*map(_constant, positions)])
        labels = keys or getattr(kind, "_fields", None)
        paths = [f"{path}.{key}" if path else str(key) for key in labels or ()] or [
            f"{path or 'output'}_{i}" for i in range(len(positions))
        ]
        return _container(kind, keys, [*map(self.form, positions, paths)])

    def rows(self, layout: layouts.Layout, parts: Sequence[int], path: str) -> list[Any]:
        columns = []
        for index, column in enumerate(layout.columns):
            rows, tokens, elements = map(self.origin, parts[PARTS * index : PARTS * (index + 1)])
            if tokens < self.count:
                self.tokens[elements if column.is_ragged() else rows] = tokens
            name = f"{path or 'output'}_{index}" if len(layout.columns) > 1 else path or "output"
            if column.is_ragged():
                columns.append(
                    ["ragged", self.form(elements, name), self.form(rows, f"{name}.rows")]
                )
            else:
                columns.append(
                    ["numbers" if column.is_number else "tensors", self.form(rows, name)]
                )
        return ["rows", _item(layout.tree, iter(range(len(columns)))), columns]

    def form(self, position: int, path: str) -> Any:
        if (position := self.origin(position)) < self.count:
            return self.result(position, path)
        function, operands = self.steps[position - self.count]
        if function is None:
            return _constant(operands)
        if function is tuple:
            return self.container(tuple, None, position, path)
        if function is tuple.__new__:
            return self.container(self.plain(operands[0]), None, operands[1], path)
        if function is trees.empty:
            keys, items = self.fills[position]
            return self.container(self.plain(operands[0]), self.plain(keys), items, path)
        if function in (LazyArray._realize, LazyScalar._realize):
            word = "array" if function is LazyArray._realize else "scalar"
            return [word, self.form(operands[0], path)]
        if function is operator.getitem:
            options = self.form(operands[0], path)[1]
            return ["choice", self.form(operands[1], f"{path or 'output'}.which"), options]
        if function is unless:
            options = [self.form(operands[1], path), ["value", None]]
            return ["choice", self.form(operands[0], f"{path or 'output'}.absent"), options]
        if getattr(function, "func", None) is lists.from_results:
            return self.rows(function.args[0], operands, path)
        raise TypeError(
            "a file cannot say what the program returns; return tensors, numbers, strings, None, "
            "and tuples, lists, dicts and dataclasses of them"
        )


def describe(steps: Sequence[Any] | None, count: int) -> Description:
    """For a program with `count` results. With no steps, it returns a list of them."""
    if steps is None:
        steps = [(tuple, range(count))]
        return describe(steps, count)._replace(form=["list", [["result", i] for i in range(count)]])
    if steps and isinstance(built := steps[-1][0], Builder):
        return Description(built.form, list(range(count)), built.names, {})
    describer = _Describer(steps, count)
    form = describer.form(count + len(steps) - 1, "")
    return Description(form, describer.results, describer.names, describer.tokens)


@functools.lru_cache(maxsize=256)
def _record_class(name: str, fields: tuple[str, ...]) -> Any:
    return namedtuple(name, fields)


def _column(form: Any, results: Sequence[Any]) -> list[Any]:
    word, *parts = form[0], *(_build(part, results, ()) for part in form[1:])
    if word != "ragged":
        return list(parts[0].tolist() if word == "numbers" else parts[0])
    elements, rows = parts
    return [
        elements[start : start + math.prod(shape)].reshape(shape)
        for start, _, *shape in rows.tolist()
    ]


def _build(form: Any, results: Sequence[Any], cells: Sequence[Any]) -> Any:
    def each(forms: Any) -> list[Any]:
        return [_build(part, results, cells) for part in forms]

    match form:
        case ["result", int(index)]:
            return results[index]
        case ["cell", int(index)]:
            return cells[index]
        case ["value", value]:
            return value
        case ["float", str(text)]:
            return float(text)
        case ["tuple" | "list" as word, items]:
            return tuple(each(items)) if word == "tuple" else each(items)
        case ["dict" | "object" as word, keys, items]:
            pairs = dict(zip(each(keys), each(items), strict=True))
            return pairs if word == "dict" else SimpleNamespace(**pairs)
        case ["record", str(name), fields, items]:
            return _record_class(name, tuple(fields))(*each(items))
        case ["array" | "scalar" as word, part]:
            array = _build(part, results, cells).numpy()
            return array if word == "array" else array[()]
        case ["choice", which, options]:
            return _build(options[int(_build(which, results, cells))], results, cells)
        case ["rows", item, columns]:
            rows = zip(*[_column(column, results) for column in columns], strict=True)
            return [_build(item, results, row) for row in rows]
    raise ValueError(f"the form of the program's results is unknown: {form!r:.100}")


class Builder(NamedTuple):
    """The one step of a loaded program."""

    form: Any
    names: list[str]

    def __call__(self, *results: Any) -> Any:
        return _build(self.form, results, ())


def steps_for(text: bytes | None, names: list[str]) -> tuple[Any, ...]:
    """With no form, a program returns its one result, or else a tuple."""
    each = [["result", i] for i in range(len(names))]
    form = json.loads(text) if text else each[0] if len(each) == 1 else ["tuple", each]
    return ((Builder(form, names), tuple(range(len(names)))),)
