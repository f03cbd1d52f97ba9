"""An ONNX model as a program: its inputs, its results, and what must be known beforehand."""

import functools
import os
import pathlib
from collections.abc import Mapping
from typing import Any

import onnx

import ambi
from ambi import _native
from ambi._native import Tensor
from ambi.onnx._errors import Unsupported
from ambi.onnx._import.files import check_texts, read_model
from ambi.onnx._import.items import Stored
from ambi.onnx._import.reading import Reader
from ambi.onnx._import.tracing import Scope, Tracer
from ambi.onnx._import.values import FACTS, Facts, NeedsConstant, to_dtype, to_tensor
from ambi.static._program import Program, TensorSpec
from ambi.static._steps import Steps
from ambi.static._values import lists
from ambi.static._values.layouts import Column, Layout

_LONGEST_SIZE_NAME = 40  # in bytes
_NO_NAMES = ("", "?", "*", "-1", "None")  # which exporters give to unrelated sizes


def load(path: str | os.PathLike[str], *, shapes: Mapping[str, Any] | None = None) -> Program:
    """The model in an ONNX file, as a program.

    Call it with the model's inputs, by position or name. It gives the one output, or a tuple. Its
    variables are the float initializers, other than single numbers, and they need gradients.

    `shapes` replaces the shapes that the file declares for inputs, by name. An input that is a
    sequence needs a list of shapes. None leaves out an optional input.

    Raises NotImplementedError for a model that Ambi cannot express, and ValueError for a bad one.
    """
    file = pathlib.Path(os.fsdecode(path))
    model = read_model(file)
    try:
        check_texts(model)
        return to_program(model, file, shapes or {}, {})
    except Unsupported as error:
        raise Unsupported(f"{file}: {error}") from None
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from error.__cause__


def to_program(
    model: onnx.ModelProto,
    path: pathlib.Path | None,
    shapes: Mapping[str, Any],
    constants: Mapping[str, Any],
) -> Program:
    """`constants` has arrays in place of some inputs."""
    frozen: set[str] = set()
    while True:
        reader = _native.untraced(functools.partial(Reader, model, path, frozen))
        token = FACTS.set(Facts())
        try:
            with ambi.autograd.record():
                return _Importer(reader, shapes, constants).program()
        except NeedsConstant as error:
            if not (needed := error.origins & set(reader.labels.values())):
                raise
            frozen |= needed
        finally:
            FACTS.reset(token)


class _Importer:
    def __init__(
        self, reader: Reader, shapes: Mapping[str, Any], constants: Mapping[str, Any]
    ) -> None:
        self._reader, self._shapes, self._constants = reader, shapes, constants
        self._input_names: list[str] = []
        self._result_names: list[str] = []
        self._size_names: dict[str, str] = {}
        self._steps = Steps({})

    def program(self) -> Program:
        names = [info.name for info in self._reader.graph.inputs]
        for name in self._shapes.keys() - names:
            raise ValueError(f"the model has no input {name!r}, only {names}")
        traced = _native.tidy(_native.trace(self._trace))
        steps = self._steps.finish(self._result, 0)
        program = Program._captured(traced, self._input_names, steps, None)
        program._labels, program._result_names = self._reader.labels, self._result_names
        return program

    def _trace(self) -> list[Any]:
        graph, facts = self._reader.graph, FACTS.get()
        facts.variables.update(self._reader.labels)
        facts.origins.update({x: frozenset([name]) for x, name in self._reader.labels.items()})
        inputs = {
            info.name: self._input(info.name, info.type)
            for info in graph.inputs
            if info.name not in graph.initializers or info.name in self._shapes
        }
        outputs = Tracer(self._reader).run(graph, inputs, Scope())
        results = [self._output(*pair) for pair in zip(graph.outputs, outputs, strict=True)]
        self._result = self._steps.build(results[0] if len(results) == 1 else tuple(results))
        return self._steps.results

    def _input(self, name: str, kind: onnx.TypeProto) -> Any:
        if name in self._constants:
            return to_tensor(self._constants[name])
        is_given, shape = name in self._shapes, self._shapes.get(name)
        if kind.HasField("optional_type"):
            if is_given and shape is None:
                return None
            kind = kind.optional_type.elem_type
        if kind.HasField("sequence_type"):
            if not is_given:
                raise Unsupported(f"the input {name!r} is a sequence; list its items in `shapes`")
            item = kind.sequence_type.elem_type.tensor_type
            return [self._declare(f"{name}.{i}", each, item) for i, each in enumerate(shape or ())]
        if not is_given and not kind.tensor_type.HasField("shape"):
            raise Unsupported(f"the input {name!r} has no declared shape; give it in `shapes`")
        declared = map(self._size, kind.tensor_type.shape.dim)
        return self._declare(name, shape if is_given else declared, kind.tensor_type)

    def _size(self, dim: Any) -> int | str | None:
        if dim.HasField("dim_value"):
            return None if dim.dim_value < 0 else int(dim.dim_value)
        name: str = dim.dim_param
        if len(name.encode()) > _LONGEST_SIZE_NAME or not name.isprintable():
            return self._size_names.setdefault(name, f"size#{len(self._size_names)}")
        return None if name in _NO_NAMES else name

    def _declare(self, name: str, shape: Any, kind: Any) -> Tensor:
        spec = TensorSpec(shape, to_dtype(kind.elem_type))
        self._input_names.append(name)
        x: Tensor = _native.trace_input(name, spec.shape, spec._example, False)
        FACTS.get().origins[x] = frozenset([name])
        return x

    def _output(self, info: onnx.ValueInfoProto, value: Any) -> Any:
        """A result shares no memory with an input, a variable or another result."""
        if isinstance(value, Tensor):
            code = info.type.tensor_type.elem_type
            if code and to_dtype(code) != value.dtype:
                raise ValueError(f"the output {info.name!r} is {value.dtype}, not {to_dtype(code)}")
            self._result_names.append(info.name)
            return value.copy()
        parts = [x.copy() for x in (value.parts if isinstance(value, Stored) else value or ())]
        if isinstance(value, Stored):
            column = Column(value.dtype, value.shape, False)
            ends = (".rows", ".tokens", "") if column.is_ragged() else ("", ".tokens", ".elements")
            self._result_names += (info.name + end for end in ends)
            return lists.new(lists.unpack(Layout(None, (column,)), parts))
        self._result_names += (f"{info.name}.{index}" for index in range(len(parts)))
        return None if value is None else parts
