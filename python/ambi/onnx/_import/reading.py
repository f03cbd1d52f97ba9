"""A model's graphs in a plain form, with functions inlined, and all that Ambi lacks for them."""

import pathlib
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import onnx
from onnx import AttributeProto

from ambi._native import Tensor
from ambi._printing import escaped
from ambi.onnx._errors import Unsupported
from ambi.onnx._import.files import read_tensor
from ambi.onnx._import.table import ROWS
from ambi.onnx._import.values import DTYPES, copy_of, dtype_name

OLDEST_OPSET = 11
MAX_DEPTH = 48  # of graphs and functions inside each other
MAX_NODES = 1_000_000  # with functions inlined

# From opset 7 an operator means what it does in 11, or has other attributes; these do so later.
_SETTLED_SINCE = {"OneHot": 11, "Resize": 11, "Scan": 9}
_DTYPE_ATTRIBUTES = ("dtype", "output_dtype", "to")

Attributes = Mapping[str, AttributeProto]


class Node(NamedTuple):
    op: str
    name: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    keywords: dict[str, Any]  # for its row
    attributes: Attributes
    opset: int
    schema: Any  # None for a function of the model
    body: "Graph | None"  # of that function

    def __str__(self) -> str:
        return f"the {escaped(self.op)} node {self.name or next(iter(self.outputs), '')!r}"


class Graph(NamedTuple):
    inputs: Sequence[onnx.ValueInfoProto]
    outputs: Sequence[onnx.ValueInfoProto]
    initializers: dict[str, Any]  # a tensor for a variable, and an array for a constant
    nodes: list[Node]


class _Context(NamedTuple):
    opsets: Mapping[str, int]
    attributes: Attributes  # of the function that is being inlined
    depth: int


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _opsets(imports: Iterable[onnx.OperatorSetIdProto]) -> dict[str, int]:
    return {_domain(entry.domain): entry.version for entry in imports}


def _schema(op: str, opset: int) -> Any:
    try:
        return onnx.defs.get_schema(op, opset)
    except (onnx.defs.SchemaError, TypeError):
        return None


class Reader:
    """The float initializers become variables, but for single numbers and those in `frozen`."""

    def __init__(
        self, model: onnx.ModelProto, path: pathlib.Path | None, frozen: Container[str]
    ) -> None:
        self._path, self._frozen = path, frozen
        self._functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        self._lacking: defaultdict[str, set[str]] = defaultdict(set)
        self._count = 0
        self.operators: set[str] = set()
        self.labels: dict[Tensor, str] = {}
        self._opsets = _opsets(model.opset_import)
        if (opset := self._opsets.get("", 0)) > (newest := onnx.defs.onnx_opset_version()):
            raise Unsupported(f"it has opset {opset}, and the onnx package knows up to {newest}")
        self.graph = self._graph(model.graph, _Context(self._opsets, {}, 0))
        self._refuse_what_lacks()

    def _refuse_what_lacks(self) -> None:
        if self._lacking:
            parts = (f"{k}: {', '.join(sorted(v))}" for k, v in sorted(self._lacking.items()))
            raise Unsupported("unsupported " + "; unsupported ".join(parts))

    def expand(self, node: Node, types: list[onnx.TypeProto]) -> Graph:
        """The function by which ONNX defines an operator, for inputs of these types."""
        schema, function = node.schema, onnx.FunctionProto()
        versions = schema.function_opset_versions or []
        versions = schema.context_dependent_function_opset_versions or versions
        version = max((v for v in versions if v <= node.opset), default=min(versions))
        if schema.has_context_dependent_function:
            proto = onnx.helper.make_node(node.op, node.inputs, node.outputs)
            proto.attribute.extend(node.attributes.values())
            content = schema.get_context_dependent_function_with_opset_version(
                version, proto.SerializeToString(), [kind.SerializeToString() for kind in types]
            )
        else:
            content = schema.get_function_with_opset_version(version)
        if not function.ParseFromString(content):
            raise Unsupported("ONNX has no function for these inputs and attributes")
        defaults = (attribute.default_value for attribute in schema.attributes.values())
        given = {a.name: a for a in defaults if a.type} | dict(node.attributes)
        graph = self._inline(function, given, 0)
        self._refuse_what_lacks()
        return graph

    def _inline(self, function: onnx.FunctionProto, given: Attributes, depth: int) -> Graph:
        attributes = {a.name: a for a in function.attribute_proto} | dict(given)
        context = _Context(self._opsets | _opsets(function.opset_import), attributes, depth)
        inputs, outputs = (
            [onnx.ValueInfoProto(name=name) for name in names]
            for names in (function.input, function.output)
        )
        return Graph(inputs, outputs, {}, [self._node(node, context) for node in function.node])

    def _graph(self, proto: onnx.GraphProto, context: _Context) -> Graph:
        for info in (*proto.input, *proto.output):
            self._check_type(info.type)
        if proto.sparse_initializer:
            self._lacking["types"].add("sparse tensor")
        nodes = [self._node(node, context) for node in proto.node]
        statistics = {x for n in nodes if n.op == "BatchNormalization" for x in n.inputs[3:]}
        initializers = {
            tensor.name: self._initializer(tensor, tensor.name not in statistics)
            for tensor in proto.initializer
        }
        return Graph(proto.input, proto.output, initializers, nodes)

    def _initializer(self, tensor: onnx.TensorProto, is_trained: bool) -> Any:
        array = self._array(tensor)
        if array is None or DTYPES[tensor.data_type].kind != "f":
            return array
        if not array.ndim or not array.size or tensor.name in self._frozen:
            return array
        variable = copy_of(array)
        variable.requires_grad = is_trained
        self.labels[variable] = tensor.name
        return variable

    def _array(self, tensor: onnx.TensorProto) -> Any:
        return read_tensor(tensor, self._path) if self._check_dtype(tensor.data_type) else None

    def _check_dtype(self, code: int) -> bool:
        if code not in DTYPES:
            self._lacking["dtypes"].add(dtype_name(code))
        return code in DTYPES

    def _check_type(self, kind: onnx.TypeProto) -> None:
        case = kind.WhichOneof("value")
        if case in ("sequence_type", "optional_type"):
            self._check_type(getattr(kind, case).elem_type)
        elif case == "tensor_type" and kind.tensor_type.elem_type:
            self._check_dtype(kind.tensor_type.elem_type)
        elif case not in (None, "tensor_type"):
            self._lacking["types"].add(str(case).removesuffix("_type").replace("_", " "))

    def _node(self, proto: onnx.NodeProto, context: _Context) -> Node:
        self._count += 1
        if context.depth > MAX_DEPTH:
            raise ValueError(f"its graphs and functions are nested more than {MAX_DEPTH} deep")
        if self._count > MAX_NODES:
            raise ValueError(f"it has more than {MAX_NODES:,} nodes")
        op, opset, attributes = proto.op_type, context.opsets.get("", 0), _bound(proto, context)
        names = op, proto.name, list(proto.input), list(proto.output)
        if function := self._functions.get((proto.domain, op, proto.overload)):
            body = self._inline(function, attributes, context.depth + 1)
            return Node(*names, {}, attributes, opset, None, body)
        schema = None if _domain(proto.domain) else _schema(op, opset)
        keywords = {name: self._value(a, context) for name, a in attributes.items()}
        node = Node(*names, keywords, attributes, opset, schema, None)
        self.operators.add(op)
        if schema is None or not (op in ROWS or _is_function(schema)):
            prefix = f"{proto.domain}." if _domain(proto.domain) else ""
            self._lacking["operators"].add(escaped(prefix + op))
        else:
            self._review(node)
        return node

    def _review(self, node: Node) -> None:
        schema, row = node.schema, ROWS.get(node.op)
        unknown = node.attributes.keys() - (row.keywords if row else schema.attributes.keys())
        if node.opset < OLDEST_OPSET:
            is_same = schema.since_version == _schema(node.op, OLDEST_OPSET).since_version
            if not is_same and (unknown or node.opset < _SETTLED_SINCE.get(node.op, 7)):
                self._lacking[f"before opset {OLDEST_OPSET}"].add(node.op)
                return
        for name, attribute in node.attributes.items():
            if name in unknown or name not in schema.attributes:
                self._lacking["attributes"].add(f"{escaped(name)} of {node.op}")
            elif attribute.type != int(schema.attributes[name].type):
                raise ValueError(f"{node} has the wrong type for its attribute {name}")
            elif name in _DTYPE_ATTRIBUTES and attribute.i:
                self._check_dtype(attribute.i)

    def _value(self, attribute: AttributeProto, context: _Context) -> Any:
        if attribute.type == attribute.GRAPH:
            return self._graph(attribute.g, context._replace(depth=context.depth + 1))
        if attribute.type == attribute.TENSOR:
            return self._array(attribute.t)
        if attribute.type == attribute.STRING:
            return attribute.s.decode(errors="replace")
        if attribute.type == attribute.STRINGS:
            return [text.decode(errors="replace") for text in attribute.strings]
        return onnx.helper.get_attribute_value(attribute)


def _is_function(schema: Any) -> bool:
    return bool(schema.has_function or schema.has_context_dependent_function)


def _bound(node: onnx.NodeProto, context: _Context) -> Attributes:
    """Its attributes, with those of the function around in place of references to them."""
    attributes = {}
    for attribute in node.attribute:
        if not attribute.ref_attr_name:
            attributes[attribute.name] = attribute
        elif attribute.ref_attr_name in context.attributes:
            copy = attributes[attribute.name] = AttributeProto()
            copy.CopyFrom(context.attributes[attribute.ref_attr_name])
            copy.name = attribute.name
    return attributes
