"""An ONNX model as a program."""

import os
from typing import Any

import onnx

import ambi
from ambi import _native
from ambi.onnx import _operators  # noqa: F401
from ambi.onnx._table import ROWS, Unsupported
from ambi.onnx._values import SOURCES, to_dtype, to_tensor
from ambi.static._program import Program


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if attribute.type == attribute.STRINGS:
        return [item.decode() for item in value]
    if attribute.type == attribute.TENSOR:
        return onnx.numpy_helper.to_array(value)
    return value.decode() if attribute.type == attribute.STRING else value


def from_model(model: onnx.ModelProto, fixed: dict[str, Any]) -> Program:
    graph = model.graph
    opset = next((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), 0)
    if missing := {node.op_type for node in graph.node} - ROWS.keys():
        raise Unsupported(f"unsupported operators: {', '.join(sorted(missing))}")
    values = {t.name: onnx.numpy_helper.to_array(t) for t in graph.initializer} | fixed
    inputs = [info for info in graph.input if info.name not in values]

    def body() -> list[Any]:
        for info in inputs:
            kind = info.type.tensor_type
            shape = tuple(d.dim_value if d.HasField("dim_value") else None for d in kind.shape.dim)
            example = ambi.zeros((), to_dtype(kind.elem_type))
            values[info.name] = _native.trace_input(info.name, shape, example, False)
        for node in graph.node:
            row = ROWS[node.op_type]
            keywords = {a.name: _attribute(a) for a in node.attribute}
            if unknown := keywords.keys() - row.keywords:
                raise Unsupported(f"{node.op_type} with {', '.join(sorted(unknown))}")
            extras = {"opset": opset, "outputs": len(node.output)}
            keywords |= {name: extras[name] for name in extras.keys() & row.keywords}
            arguments = [to_tensor(values[name]) if name else None for name in node.input]
            results = row.function(*arguments, **keywords)
            results = results if isinstance(results, tuple) else (results,)
            values.update(zip(node.output, results, strict=False))
        return [ambi.asarray(values[info.name]) for info in graph.output]

    token = SOURCES.set({})
    try:
        return Program._captured(_native.trace(body), [i.name for i in inputs], None, None)
    finally:
        SOURCES.reset(token)


def load(path: str | os.PathLike[str]) -> Program:
    """The model in an ONNX file, as a program."""
    return from_model(onnx.load(os.fspath(path)), {})
