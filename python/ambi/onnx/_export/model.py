"""Programs as ONNX models."""

import os
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from onnx import helper

import ambi
from ambi import _native
from ambi.onnx._errors import Unsupported
from ambi.onnx._export.blocks import DRAWS, Block
from ambi.onnx._export.graph import Graph, Place, Value, bytes_of, element_type
from ambi.static import Program, _draft, _files

_OPSET, _IR_VERSION = 18, 8
_LARGEST_FILE = 2**31 - 1  # that protobuf can read
_ALIGNMENT = 4096  # of external data, so that a runtime can map it
_EFFECTS = {
    "write": "a write to {}; call eval() first, or write into a copy",
    "draw": DRAWS,
    "gradient": "the gradient that is kept for {}",
}


def save(program: Program, path: str | os.PathLike[str], fetch_list: Any = None) -> None:
    """Write a program, with the present values of its variables, as an ONNX model.

    A program that was built under a guard returns `fetch_list`, or else the values that nothing
    reads. Past 2 GB the weights go into a file beside the model. An older model at `path` stays
    whole until the new one is. NotImplementedError lists all that ONNX cannot say.
    """
    if not isinstance(program, Program):
        raise TypeError(
            f"onnx.save takes a Program, not a {type(program).__name__}; get one from "
            "module.program(*inputs) or to_static(function).program(*inputs)"
        )
    _files.refuse_in_capture("save")
    _native.check_onnx_suffix(os.fsencode(path))
    with _draft.outside(), ambi.no_grad():
        native, steps = _files.finished(program, fetch_list)
        graph, weights = _translate(program, native, steps)
        if prints := [place for op, place in native.all_ops() if op == "print"]:
            lines = _listed([("print", place) for place in prints])
            warnings.warn(f"ONNX cannot print, so the model leaves out:{lines}", stacklevel=2)
        model = helper.make_model(
            graph.proto("main"),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="ambi",
            producer_version=_native.version,
        )
        _write(model, weights, Path(os.fsdecode(path)))


def _translate(program: Program, native: Any, steps: Any) -> tuple[Graph, dict[Value, ambi.Tensor]]:
    returned = _files.described(program, native, steps)
    results = list(zip(returned.results, returned.names, strict=True))
    ports, description = _native.describe_for_export(native)
    graph = Graph()
    weights: dict[Value, ambi.Tensor] = {}
    refusals: list[tuple[str, Place]] = []
    block, variables = Block(description, graph, weights), program._variable_names()
    arguments, inputs = list(program._inputs()), []
    for index, (variable, effect, place) in enumerate(ports):
        name = arguments[index] if index < len(arguments) else variables.get(variable, "variable")
        inputs.append(graph.value(name, block.inputs[index][1], keep_name=True))
        if effect:
            refusals.append((_EFFECTS[effect].format(repr(name)), place))
        if variable is not None and index >= len(arguments):
            weights[inputs[-1]] = variable
    graph.outputs = [
        graph.value(name, block.outputs[index][1], block.names(block.outputs[index][2]), True)
        for index, name in results
    ]
    made = block.translate(inputs)
    graph.inputs = [
        Value(x.name, x.dtype, graph, block.names(shape))
        for x, (_, _, shape) in zip(inputs[: len(arguments)], block.inputs, strict=False)
    ]
    for (index, _), output in zip(results, graph.outputs, strict=True):
        x = block.after_checks(made[index]) if output is graph.outputs[0] else made[index]
        graph.add("Identity", [x], []).outputs.append(output)
    used: set[Value] = set()
    graph.prune(used, refusals)
    if not results:
        refusals.append(("a program that returns no tensor", (None, 0)))
    if refusals:
        raise Unsupported(f"ONNX cannot say all that the program does:{_listed(refusals)}")
    return graph, {x: tensor for x, tensor in weights.items() if x in used}


def _listed(entries: list[tuple[str, Place]]) -> str:
    ordered = sorted(set(entries), key=lambda entry: (entry[1][0] or "", entry[1][1], entry[0]))
    return "".join(
        f'\n  File "{file}", line {line}: {what}' if file else f"\n  {what}"
        for what, (file, line) in ordered
    )


# Files


def _write(model: onnx.ModelProto, weights: Mapping[Value, ambi.Tensor], path: Path) -> None:
    """The model that is being replaced keeps its data until the new one has taken its place."""
    entries = [
        (model.graph.initializer.add(name=x.name, dims=w.shape, data_type=element_type(x.dtype)), w)
        for x, w in weights.items()
    ]
    size = model.ByteSize() + sum(tensor.nbytes + 32 for _, tensor in entries)
    external = [
        entry for entry in entries if size > _LARGEST_FILE and entry[1].nbytes >= _ALIGNMENT
    ]
    for entry, tensor in entries:
        if size <= _LARGEST_FILE or tensor.nbytes < _ALIGNMENT:
            entry.raw_data = bytes(bytes_of(tensor))
    choices = [path.parent / f"{path.name}{suffix}" for suffix in (".data", ".1.data")]
    old = _data_files(path, choices)
    data = choices[choices[0] in old]
    if external:
        _native.write_atomically(data, _pieces(external, data.name))
    try:
        _native.write_atomically(path, [model.SerializeToString()])
    except OSError:
        if external:
            data.unlink(missing_ok=True)
        raise
    for file in old:
        if not (external and file == data):
            file.unlink(missing_ok=True)


def _data_files(path: Path, choices: list[Path]) -> list[Path]:
    """Those of `choices` that the model at `path` reads."""
    if not path.is_file() or not any(file.exists() for file in choices):
        return []
    try:
        tensors = onnx.ModelProto.FromString(path.read_bytes()).graph.initializer
    except DecodeError:
        return []
    names = {item.value for x in tensors for item in x.external_data if item.key == "location"}
    return [file for file in choices if file.name in names]


def _pieces(entries: list[tuple[onnx.TensorProto, ambi.Tensor]], location: str) -> Iterator[Any]:
    offset = 0
    for entry, tensor in entries:
        entry.data_location = onnx.TensorProto.EXTERNAL
        for key, value in {"location": location, "offset": offset, "length": tensor.nbytes}.items():
            entry.external_data.add(key=key, value=str(value))
        padding = -tensor.nbytes % _ALIGNMENT
        yield bytes_of(tensor)
        yield bytes(padding)
        offset += tensor.nbytes + padding
