"""Ambi as a backend for ONNX's own test runner, `onnx.backend.test.BackendTest`.

A model is imported for the inputs that it is run on. So this also runs those whose inputs choose
axes, which `load` refuses. It declines random operators, as the runner compares results with those
of another generator.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

import ambi
from ambi._exports import publish
from ambi.onnx._import.folding import RANDOM
from ambi.onnx._import.model import to_program
from ambi.onnx._import.reading import Reader
from ambi.onnx._import.values import NeedsConstant, copy_of, to_numpy

__all__ = ["is_compatible", "prepare", "run_model", "run_node", "supports_device"]


def _each(function: Any, value: Any) -> Any:
    """For a tensor, a sequence or an empty optional."""
    if isinstance(value, list):
        return [function(item) for item in value]
    return None if value is None else function(value)


class _Prepared(base.BackendRep):
    def __init__(self, model: onnx.ModelProto) -> None:
        reader = Reader(model, None, ())
        if drawing := sorted(op for op in reader.operators if op.startswith(RANDOM)):
            raise NotImplementedError(
                f"the draws of {', '.join(drawing)} cannot match recorded ones; use ambi.onnx.load"
            )
        self._model, graph = model, reader.graph
        self._names = [info.name for info in graph.inputs if info.name not in graph.initializers]
        self._needed: set[str] = set()  # the inputs whose values the program is made for
        self._last: tuple[Any, Any] = None, None  # what a program was made for, and that program

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes the inputs in order or by name. The outputs can be indexed both ways too."""
        if not isinstance(inputs, Mapping):
            inputs = [inputs] if isinstance(inputs, np.ndarray) else inputs
            if len(inputs) != len(self._names):
                raise TypeError(f"the model takes the inputs {self._names}, but got {len(inputs)}")
            inputs = dict(zip(self._names, inputs, strict=True))
        if missing := [name for name in self._names if name not in inputs]:
            raise TypeError(f"the inputs {missing} are missing")
        given = {name: _each(np.asarray, value) for name, value in inputs.items()}
        program = self._program_for(given)
        names = (info.name for info in self._model.graph.input)
        fed = [given.get(name) for name in names if name not in self._needed]
        with ambi.no_grad():
            results = program(*(_each(copy_of, value) for value in fed if value is not None))
        results = results if isinstance(results, tuple) else (results,)
        outputs = base.namedtupledict("Outputs", [info.name for info in self._model.graph.output])
        return outputs(*(_each(to_numpy, result) for result in results))

    def _program_for(self, given: dict[str, Any]) -> Any:
        shapes = {name: _each(np.shape, value) for name, value in given.items()}
        while True:
            constants = {name: given[name].copy() for name in self._needed}
            key = shapes, {name: array.tobytes() for name, array in constants.items()}
            try:
                if key != self._last[0]:
                    self._last = key, to_program(self._model, None, shapes, constants)
                return self._last[1]
            except NeedsConstant as error:
                if not (needed := error.origins & given.keys()):
                    raise
                self._needed |= needed


def supports_device(device: str) -> bool:
    """Whether it is "CPU", with or without a number."""
    return device.partition(":")[0] == "CPU"


def is_compatible(model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
    """Whether Ambi has the device, and all the model's operators and dtypes."""
    try:
        prepare(model, device)
    except NotImplementedError:
        return False
    return True


def prepare(model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> base.BackendRep:
    """The model, ready to `run`. Other keywords are for the runner itself."""
    if not supports_device(device):
        raise NotImplementedError(f"the only device is 'CPU', not {device!r}")
    return _Prepared(model)


def run_model(model: onnx.ModelProto, inputs: Any, device: str = "CPU", **kwargs: Any) -> Any:
    """Prepares the model, and runs it once."""
    return prepare(model, device).run(inputs)


def run_node(
    node: onnx.NodeProto,
    inputs: Sequence[Any],
    device: str = "CPU",
    outputs_info: Any = None,
    opset_version: int | None = None,
    **kwargs: Any,
) -> Any:
    """One node, given an array for each input that it names."""
    helper = onnx.helper
    arrays = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in arrays.items()
    ]
    outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
    opset = helper.make_opsetid("", opset_version or onnx.defs.onnx_opset_version())
    graph = helper.make_graph([node], "node", declared, outputs)
    return run_model(helper.make_model(graph, opset_imports=[opset]), arrays, device)


publish(globals())
