"""An ONNX file, and the tensors in it or beside it."""

import math
import os
import pathlib
from collections.abc import MutableSequence
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

from ambi import _native
from ambi.onnx._import.values import Array

_UNREAD = ("doc_string", "metadata_props", "value_info")


def read_model(path: pathlib.Path) -> onnx.ModelProto:
    """The model, without its external data."""
    model = onnx.ModelProto()
    try:
        model.ParseFromString(path.read_bytes())
    except DecodeError:
        model.Clear()
    if model.HasField("graph") and model.opset_import:
        return model
    _native.refuse_as_onnx(os.fsencode(path))
    raise ValueError(f"{path}: it is no ONNX model, or is cut short")


def check_texts(message: Any) -> None:
    """The parser hands out bytes in place of a text that is not UTF-8."""
    for field, value in message.ListFields():
        if field.type in (field.TYPE_MESSAGE, field.TYPE_STRING) and field.name not in _UNREAD:
            for item in value if isinstance(value, MutableSequence) else [value]:
                if isinstance(item, bytes):
                    raise ValueError(f"the {field.name} {item!r:.60} is not UTF-8")
                if not isinstance(item, str):
                    check_texts(item)


def read_tensor(tensor: onnx.TensorProto, model_path: pathlib.Path | None) -> Array:
    try:
        if min(tensor.dims, default=0) < 0:
            raise ValueError(f"its shape is {list(tensor.dims)}")
        if tensor.data_location == tensor.EXTERNAL:
            return _read_external(tensor, model_path)
        return onnx.numpy_helper.to_array(tensor)
    except ValueError as error:
        raise ValueError(f"the tensor {tensor.name!r} cannot be read: {error}") from None


def _read_external(tensor: onnx.TensorProto, model_path: pathlib.Path | None) -> Array:
    fields = {entry.key: entry.value for entry in tensor.external_data}
    path = _confined(fields.get("location", ""), model_path)
    dtype: Any = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
    count, offset = math.prod(tensor.dims), int(fields.get("offset", 0))
    length = count * dtype.itemsize
    if int(fields.get("length", length)) != length:
        raise ValueError(f"its shape needs {length} bytes, not {fields['length']}")
    if not 0 <= offset <= path.stat().st_size - length:
        raise ValueError(f"{fields['location']!r} has no {length} bytes at offset {offset}")
    return np.fromfile(path, dtype, count, offset=offset).reshape(tensor.dims)


def _confined(location: str, model_path: pathlib.Path | None) -> pathlib.Path:
    """A file in the model's folder. A cache may keep both as links into one other folder."""
    if model_path is None:
        raise ValueError("its data is external, and the model has no folder; use ambi.onnx.load")
    path = pathlib.Path(os.path.realpath(model_path.parent / location))
    is_inside = path.is_relative_to(model_path.parent.resolve())
    is_plain = not os.path.isabs(location) and ".." not in pathlib.PurePath(location).parts
    if not is_plain or not (is_inside or path.parent == model_path.resolve().parent):
        raise ValueError(f"its data, {location!r}, is outside the model's folder")
    if not path.is_file():
        raise ValueError(f"its data, {location!r}, is not a file in the model's folder")
    return path
