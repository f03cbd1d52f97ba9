"""A graph's nodes, traced in order through their rows."""

from collections import ChainMap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from ambi._native import ConversionError, Tensor
from ambi.onnx._errors import Unsupported
from ambi.onnx._import import operators  # noqa: F401 (for its rows)
from ambi.onnx._import.folding import fold
from ambi.onnx._import.reading import MAX_NODES, Graph, Node, Reader
from ambi.onnx._import.table import ROWS
from ambi.onnx._import.values import DTYPES, FACTS, dtype_name, is_small, to_tensor

Scope = ChainMap[str, Any]

_CODES = {dtype: code for code, dtype in DTYPES.items()}
_OPTIONS = onnx.defs.OpSchema.FormalParameterOption

# What a row raises for a node that makes no sense.
_FAULTS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


class _Body(NamedTuple):
    """A graph that is an attribute, with the values around it."""

    tracer: "Tracer"
    graph: Graph
    scope: Scope

    def __call__(self, *inputs: Any) -> list[Any]:
        if len(inputs) != len(self.graph.inputs):
            raise ValueError(f"its body takes {len(self.graph.inputs)} inputs, not {len(inputs)}")
        return self.tracer.call(self.graph, inputs, self.scope)

    def rank_of_input(self, index: int) -> int:
        return len(self.graph.inputs[index].type.tensor_type.shape.dim)


class Tracer:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._count = 0

    def call(self, graph: Graph, inputs: Sequence[Any], around: Scope) -> list[Any]:
        """Inputs that are left out are None."""
        names = [info.name for info in graph.inputs]
        given = dict.fromkeys(names) | dict(zip(names, inputs, strict=False))
        return self.run(graph, given, around)

    def run(self, graph: Graph, inputs: dict[str, Any], around: Scope) -> list[Any]:
        scope = around.new_child({"": None})
        for name, value in graph.initializers.items():
            scope[name] = to_tensor(value) if isinstance(value, np.ndarray) else value
        scope.update(inputs)
        for node in graph.nodes:
            try:
                results = self._apply(node, [_find(scope, name) for name in node.inputs], scope)
                scope.update(_named(node.outputs, results))
            except Unsupported as error:
                error.args = (f"{node}: {error}",)
                raise
            except ConversionError as error:
                raise Unsupported(f"{node}: {error}") from error
            except _FAULTS as error:
                raise ValueError(f"{node}: {error}") from error
        return [_find(scope, info.name) for info in graph.outputs]

    def _apply(self, node: Node, inputs: list[Any], scope: Scope) -> Sequence[Any]:
        self._count += 1
        if self._count > 4 * MAX_NODES:  # a loop's body is traced a few times
            raise ValueError("the loops are nested too deeply")
        if node.body:
            return self.call(node.body, inputs, Scope())
        _check(node, inputs)
        if (row := ROWS.get(node.op)) is None:
            body = self._reader.expand(node, [_type_of(x) for x in inputs])
            return self.call(body, inputs, Scope())
        keywords = {
            name: _Body(self, value, scope) if isinstance(value, Graph) else value
            for name, value in node.keywords.items()
        }
        extras = {"opset": node.opset, "outputs": len(node.outputs)}
        keywords |= {name: extras[name] for name in extras.keys() & row.keywords}

        def compute(arguments: Sequence[Any]) -> tuple[Any, ...]:
            results = row.function(*arguments, **keywords)
            return (results if isinstance(results, tuple) else (results,))[: len(node.outputs)]

        if row.raw:
            return compute(inputs)
        results = fold(node.op, compute, inputs, compute(inputs))
        _pass_on_origins(inputs, results)
        return results


def _find(scope: Scope, name: str) -> Any:
    if name not in scope:
        raise ValueError(f"nothing before it defines {name!r}")
    return scope[name]


def _named(names: Sequence[str], results: Sequence[Any]) -> dict[str, Any]:
    if any(names[len(results) :]):
        raise Unsupported(f"it gives {len(results)} outputs, not {len(names)}")
    return {name: result for name, result in zip(names, results, strict=False) if name}


def _pass_on_origins(inputs: Sequence[Any], results: Sequence[Any]) -> None:
    facts = FACTS.get()
    origins = frozenset().union(*(facts.origins.get(x, ()) for x in inputs if is_small(x)))
    for y in results:
        if origins and is_small(y) and y not in facts.constants:
            facts.origins.setdefault(y, origins)


def _type_of(x: Tensor | None) -> onnx.TypeProto:
    if x is None:
        return onnx.TypeProto()
    shape = [size if type(size) is int else None for size in x.shape]
    return onnx.helper.make_tensor_type_proto(_CODES[x.dtype], shape)


def _check(node: Node, inputs: list[Any]) -> None:
    """Hold a node to its schema, as rows would promote dtypes and take what they are given."""
    schema, dtypes = node.schema, dict[str, Any]()
    if not schema.min_input <= len(inputs) <= schema.max_input:
        raise ValueError(f"it cannot have {len(inputs)} inputs")
    for name, attribute in schema.attributes.items():
        if attribute.required and name not in node.attributes:
            raise ValueError(f"it lacks the attribute {name}")
    formals = schema.inputs
    for index, x in enumerate(inputs):
        formal = formals[min(index, len(formals) - 1)]
        if x is None:
            if formal.option == _OPTIONS.Single and not node.inputs[index]:
                raise ValueError(f"it lacks the input {formal.name}")
        elif not isinstance(x, Tensor):
            if not any("seq(" in kind for kind in formal.types):
                raise ValueError(f"its input {formal.name} cannot be a sequence")
        elif not any(f"tensor({dtype_name(_CODES[x.dtype])})" in kind for kind in formal.types):
            raise ValueError(f"its input {formal.name} cannot be a tensor of {x.dtype}")
        elif formal.is_homogeneous and dtypes.setdefault(formal.type_str, x.dtype) != x.dtype:
            raise ValueError(f"its inputs are {dtypes[formal.type_str]} and {x.dtype}")
