"""`save` and `load`. The formats are in C; here nested data is taken apart and put together.

Tensors are stored under their dotted paths. The rest is an *outline* in JSON, where lists, strings,
None and most numbers stand for themselves, and anything else is an object with one key, its kind.
"""

import json
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ambi import _native
from ambi._native import Tensor
from ambi._native.array import asarray

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

_DEEPEST = 64
_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}
_PARSERS: dict[str, Any] = {"float": float, "complex": complex, "bytes": bytes.fromhex}


def _outline(value: Any, path: tuple[Any, ...], tensors: dict[str, Any]) -> Any:
    if len(path) > _DEEPEST:
        raise ValueError(f"save: the data holds itself, or is nested deeper than {_DEEPEST}")
    if isinstance(value, np.generic) and value.dtype.kind in "biufc":
        return {"numpy": [value.dtype.name, value.tobytes().hex()]}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if isinstance(value, int) and abs(value) > 2**53:
        return {"int": hex(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, complex):
        return {"complex": repr(value)}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, Mapping):
        pairs = value.items()
        return {"dict": [[_outline(x, (*path, pair[0]), tensors) for x in pair] for pair in pairs]}
    if isinstance(value, list | tuple | set | frozenset):
        items = [_outline(item, (*path, i), tensors) for i, item in enumerate(value)]
        return next(({k: items} for k, t in _COLLECTIONS.items() if isinstance(value, t)), items)
    name = ".".join(map(str, path)) or "tensor"
    if not _is_array(value):
        raise TypeError(
            f"save: {name if path else 'the data'!r} is of type {type(value).__name__}. A file "
            "holds tensors, numbers, strings, None and containers; for a module, save state_dict()"
        )
    while name in tensors:
        name += "'"
    tensors[name] = value
    return {"tensor": name}


def _rebuild(outline: Any, tensors: dict[str, Tensor], depth: int = 0) -> Any:
    """Takes the tensors that it uses out of `tensors`."""
    if depth > _DEEPEST:
        raise ValueError(f"it is nested deeper than the limit of {_DEEPEST}")
    if isinstance(outline, list):
        return [_rebuild(item, tensors, depth + 1) for item in outline]
    if not isinstance(outline, dict):
        return outline
    ((kind, content),) = outline.items()
    if kind == "dict":
        return dict(_rebuild(pair, tensors, depth) for pair in content)
    if kind in _COLLECTIONS:
        return _COLLECTIONS[kind](_rebuild(list(content), tensors, depth))
    if kind == "numpy" and (dtype := np.dtype(content[0])).kind in "biufc":
        return np.frombuffer(bytes.fromhex(content[1]), dtype)[0]
    if kind == "int":
        return int(content, 16)
    return tensors.pop(content) if kind == "tensor" else _PARSERS[kind](content)


def _is_array(value: Any) -> bool:
    return not isinstance(value, np.generic | type) and hasattr(value, "__array__")


def _for_numpy(kind: str, data: Any) -> Mapping[str, Any]:
    if isinstance(data, Mapping) and kind == "npy":
        raise ValueError("save: a .npy file holds one tensor; a dict goes in .npz or .safetensors")
    named = data if isinstance(data, Mapping) else {"arr_0": data}
    for name, value in named.items():
        if not isinstance(name, str) or value is None or isinstance(value, Mapping | str | bytes):
            raise TypeError(
                f"save: a .{kind} file holds only arrays, named by strings, so not {name!r} of "
                f"type {type(value).__name__}; use a .safetensors file"
            )
    return named


def save(path: Path, data: Any) -> None:
    """Writes a tensor or a dict to a .safetensors, .npy or .npz file, at once or not at all.

    A .safetensors file, which a path with no such suffix gets too, also takes nested dicts, lists
    and tuples with plain values. If a tensor is global, every rank calls this, and one writes.
    """
    if isinstance(data, str | os.PathLike) and not isinstance(path, str | bytes | os.PathLike):
        raise TypeError("save: the path comes first, and then what is saved")
    target, outline = os.fsencode(path), None
    tensors: Any = {}
    if kind := _native.numpy_format(target):
        tensors = _for_numpy(kind, data)
    elif isinstance(data, Mapping) and all(
        isinstance(name, str) and _is_array(value) for name, value in data.items()
    ):
        tensors = data
    else:
        outline = json.dumps(_outline(data, (), tensors), separators=(",", ":")).encode()
    names = tuple(name.encode() for name in tensors)
    _native.save_file(target, names, [asarray(value) for value in tensors.values()], outline)


def load(path: Path) -> Any:
    """Reads a .safetensors, .npy or .npz file, or a sharded checkpoint by its index or its folder.

    Gives a tensor for .npy, and otherwise a dict of them by name, or whatever `save` was given.
    Safetensors are mapped, not copied; a write to one never reaches the file. No pickle is read.
    """
    tensors, outline = _native.load_file(os.fsencode(path))
    if outline is None:
        return tensors
    try:
        data = _rebuild(json.loads(outline), tensors)
        if tensors:
            raise ValueError(f"it has no place for {next(iter(tensors))!r}")
    except (
        ValueError,
        TypeError,
        LookupError,
        OverflowError,
        RecursionError,
        SyntaxError,
    ) as error:
        raise ValueError(
            f"{os.fsdecode(path)}: the outline of its nested data is damaged: {error!r:.200}"
        ) from None
    return data
