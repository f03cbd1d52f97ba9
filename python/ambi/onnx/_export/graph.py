"""ONNX graphs under construction. Nodes are added freely, and only those in use are written."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import helper

import ambi

Place = tuple[str | None, int]  # the user's file and line

# The dtypes in which ONNX Runtime has an operator on the CPU. It runs float16 as float32 by itself.
_SINGLE = ("float16", "float32")
_FLOATS = (*_SINGLE, "float64")
_USUAL = (*_FLOATS, "int32", "int64")
_NUMBERS = (*_USUAL, "uint64")
_DTYPES = {
    operator: dtypes
    for operators, dtypes in {
        "Acos Acosh Asin Asinh Atan Atanh Cosh Erf Sinh Softplus Tan": _SINGLE,
        "AveragePool Conv ConvTranspose LayerNormalization MaxPool": _SINGLE,
        "Ceil Cos Exp Floor Gemm Log LogSoftmax Pow Relu Round Sigmoid Sin Softmax": _FLOATS,
        "Sqrt Tanh": _FLOATS,
        "Abs Add ArgMax ArgMin CumSum MatMul Mul Neg ReduceMax ReduceMin Sub TopK Where": _USUAL,
        "Clip Div Greater GreaterOrEqual Less LessOrEqual Max Min Mod": _NUMBERS,
        "ReduceProd ReduceSum IsNaN": ("float32", "float64", "int64"),
        "Sign": _NUMBERS[1:],  # in float16 it loses NaN
        "Equal": (*_USUAL, "bool"),
        "Expand": (*_NUMBERS, "bool", "int8", "int16", "uint8", "uint16", "uint32"),
        "ScatterElements": ("float32", "float64", "int32", "int64"),
    }.items()
    for operator in operators.split()
}
# What computes for a dtype that an operator lacks. No operator that orders uint64 lacks it.
_STAND_INS = {
    **dict.fromkeys(("bool", "int8", "int16", "uint8", "uint16"), "int32"),
    **dict.fromkeys(("int32", "uint32", "uint64"), "int64"),
    **dict.fromkeys(("float16", "bfloat16"), "float32"),
}
# The inputs that have the dtype in question, where not all do.
_OPERANDS = {
    **dict.fromkeys(("CumSum", "Expand", "TopK"), (0,)),
    **dict.fromkeys(("ReduceMax", "ReduceMin", "ReduceProd", "ReduceSum"), (0,)),
    "ScatterElements": (0, 2),
    "Where": (1, 2),
}
_RESULTS = {
    **dict.fromkeys(("Equal", "Greater", "GreaterOrEqual", "IsNaN", "Less", "LessOrEqual"), "bool"),
    **dict.fromkeys(("ArgMax", "ArgMin", "NonZero", "Shape", "TopK"), "int64"),
}


def element_type(dtype: str) -> int:
    name = {"float32": "FLOAT", "float64": "DOUBLE"}.get(dtype, dtype.upper())
    return int(onnx.TensorProto.DataType.Value(name))


def bytes_of(tensor: ambi.Tensor) -> memoryview:
    """The elements in C order. They are copied only if they do not lie so."""
    if tensor.dtype == ambi.bfloat16:  # which NumPy lacks
        array = tensor.astype(ambi.float32).numpy().reshape(-1).view(np.uint16)[1::2]
    else:
        array = tensor.numpy()
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


@dataclass(eq=False)
class Value:
    """A size in `shape` is an int, or a Value of one int64 in a vector."""

    name: str
    dtype: str
    graph: "Graph"
    shape: tuple[Any, ...] | None = None
    producer: "Node | None" = None
    readers: int = 0  # in the program


@dataclass(eq=False)
class Node:
    operator: str
    inputs: list[Value | None]
    outputs: list[Value]
    attributes: dict[str, Any]
    place: Place
    name: str = ""
    refusal: str = ""  # what ONNX cannot say, for a node that only stands in


@dataclass(eq=False)
class Graph:
    outer: "Graph | None" = None
    taken: set[str] = field(default_factory=set)  # the names, of all the model's graphs
    numbers: Any = field(default_factory=itertools.count)
    place: Place = None, 0
    inputs: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    known: dict[Any, Value] = field(default_factory=dict)

    def nested(self) -> "Graph":
        return Graph(self, self.taken, self.numbers, self.place)

    def value(self, stem: str, dtype: str, shape: Any = None, keep_name: bool = False) -> Value:
        name = stem if keep_name else f"{stem}_{next(self.numbers)}"
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return Value(name, dtype, self, shape)

    def add(
        self, operator: str, inputs: Sequence[Any], dtypes: Sequence[str], **attributes: Any
    ) -> Node:
        """A node just as it is given, with an output for each of `dtypes`."""
        outputs = [self.value(operator.lower(), dtype) for dtype in dtypes]
        node = Node(operator, list(inputs), outputs, attributes, self.place)
        for value in outputs:
            value.producer = node
        self.nodes.append(node)
        return node

    def refuse(self, what: str, inputs: Sequence[Any], dtypes: Sequence[str]) -> list[Value]:
        node = self.add("Refused", inputs, dtypes)
        node.refusal = what
        return node.outputs

    def _once(self, operator: str, inputs: Sequence[Any], dtype: str, **attributes: Any) -> Value:
        key = operator, *inputs, dtype, repr(attributes)
        if key not in self.known:
            dtypes = [inputs[0].dtype, dtype] if operator == "TopK" else [dtype]
            self.known[key] = self.add(operator, inputs, dtypes, **attributes).outputs[-1]
        return self.known[key]

    def constant(self, data: Any, dtype: str = "int64") -> Value:
        if not isinstance(data, ambi.Tensor):
            data = ambi.asarray(np.asarray(data, dtype))
        kind, raw = element_type(data.dtype.name), bytes(bytes_of(data))
        tensor = onnx.TensorProto(dims=data.shape, data_type=kind, raw_data=raw)
        return self._once("Constant", [], data.dtype.name, value=tensor)

    def cast(self, x: Value, dtype: str) -> Value:
        return x if x.dtype == dtype else self._once("Cast", [x], dtype, to=element_type(dtype))

    def op(self, operator: str, *given: Any, **attributes: Any) -> Value:
        """A node in a dtype that ONNX Runtime has it in. A number takes the other operands'."""
        operands = _OPERANDS.get(operator, range(len(given)))
        dtype = lane = next(given[i].dtype for i in operands if isinstance(given[i], Value))
        while operator in _DTYPES and lane not in _DTYPES[operator]:
            if lane not in _STAND_INS:
                what = f"{operator} in {dtype}, which ONNX Runtime lacks; use float32"
                return self.refuse(what, [x for x in given if isinstance(x, Value)], [dtype])[0]
            lane = _STAND_INS[lane]
        inputs = [
            self.constant(x, lane if i in operands else "int64")
            if not isinstance(x, Value)
            else self.cast(x, lane if i in operands and x.dtype == dtype else x.dtype)
            for i, x in enumerate(given)
        ]
        result = self._once(operator, inputs, _RESULTS.get(operator, lane), **attributes)
        return result if operator in _RESULTS else self.cast(result, dtype)

    def vector(self, sizes: Sequence[Any]) -> Value:
        parts: list[Value] = []
        for fixed, run in itertools.groupby(sizes, lambda size: isinstance(size, int)):
            items = list(run)
            parts += [self.constant(items)] if fixed else items
        if len(parts) > 1:
            return self.op("Concat", *parts, axis=0)
        return parts[0] if parts else self.constant([])

    def scalar(self, size: Any) -> Value:
        return self.constant(size) if isinstance(size, int) else self.reshape(size, ())

    def zeros(self, shape: tuple[Any, ...], dtype: str) -> Value:
        result = self.cast(self._once("ConstantOfShape", [self.vector(shape)], "float32"), dtype)
        result.shape = shape
        return result

    def reshape(self, x: Value, shape: tuple[Any, ...]) -> Value:
        while x.producer and x.producer.operator == "Reshape" and x.shape != shape:
            x = x.producer.inputs[0] or x
        if x.shape == shape:
            return x
        sizes = list(shape)
        if sum(isinstance(size, Value) for size in sizes) == 1 and 0 not in sizes:
            sizes = [size if isinstance(size, int) else -1 for size in sizes]
        plain = all(isinstance(size, int) and size for size in sizes)
        result = self.op("Reshape", x, self.vector(sizes), **({} if plain else {"allowzero": 1}))
        result.shape = shape
        return result

    def prune(self, used: set[Value], refusals: list[tuple[str, Place]]) -> None:
        """Drop the nodes that the outputs do not need, and note what the others read."""
        used.update(self.outputs)
        kept = []
        for node in reversed(self.nodes):
            if used.isdisjoint(node.outputs):
                continue
            if node.operator == "Loop" and node.outputs[-1] not in used:  # the count of turns
                body = node.attributes["body"]
                for values in (node.inputs, node.outputs, body.inputs, body.outputs):
                    values.pop()
            for block in node.attributes.values():
                if isinstance(block, Graph):
                    block.prune(used, refusals)
            if node.refusal:
                refusals.append((node.refusal, node.place))
            used.update(filter(None, node.inputs))
            kept.append(node)
        self.nodes = kept[::-1]

    def proto(self, name: str) -> onnx.GraphProto:
        nodes = [_node_proto(node) for node in self.nodes]
        # ONNX infers no shape for what leaves a loop.
        results = [x for node in self.nodes if node.operator == "Loop" for x in node.outputs]
        inputs, outputs, known = (
            [*map(_declaration, values)] for values in (self.inputs, self.outputs, results)
        )
        return helper.make_graph(nodes, name, inputs, outputs, value_info=known)


def _declaration(x: Value) -> onnx.ValueInfoProto:
    shape = [None if isinstance(size, Value) else size for size in x.shape or ()]
    return helper.make_tensor_value_info(x.name, element_type(x.dtype), shape)


def _node_proto(node: Node) -> onnx.NodeProto:
    name = node.name or node.outputs[0].name
    attributes = {
        key: value.proto(f"{name}_{key}") if isinstance(value, Graph) else value
        for key, value in node.attributes.items()
    }
    inputs, outputs = ([x.name if x else "" for x in xs] for xs in (node.inputs, node.outputs))
    return helper.make_node(node.operator, inputs, outputs, name, **attributes)
