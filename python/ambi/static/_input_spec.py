"""The names of a call's arguments, and how they match what `input_spec` declares."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import ambi
from ambi.static._capture import Call
from ambi.static._program import TensorSpec
from ambi.static._sizes import History, Plan, Sizes
from ambi.static._values import trees

Specs = Sequence[Any] | None


def signature_of(function: Any) -> inspect.Signature | None:
    try:
        return inspect.signature(getattr(function, "forward", function))
    except (TypeError, ValueError):
        return None


def describe(
    function: Any,
    input_spec: Specs,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    earlier: History,
) -> Call:
    """Name the arguments, and match them with `input_spec`."""
    signature = signature_of(function)
    parameters = list(signature.parameters.values()) if signature else []
    names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    rest = next((p.name for p in parameters if p.kind == p.VAR_POSITIONAL), "args")
    names += [f"{rest}.{index}" for index in range(len(args) - len(names))]
    given = dict(zip(names, args, strict=False)) | kwargs
    declared = [*names, *(p.name for p in parameters if p.kind == p.KEYWORD_ONLY)]
    specs = input_spec or ()
    if len(specs) > len(declared):
        raise ValueError(f"input_spec has {len(specs)} items, for the parameters {declared}")
    if declared and declared[0] in ("self", "cls") and len(specs) < len(declared):
        declared.pop(0)
    sizes: dict[int, Sizes] = {}
    named_sizes: dict[str, int] = {}
    for name, spec in zip(declared, specs, strict=False):
        for path, tensor, leaf in _pairs(name, given.get(name), spec):
            _check(path, tensor, leaf, named_sizes)
            sizes[id(tensor)] = leaf.shape
    return Call(args, kwargs, names[: len(args)], Plan(sizes, earlier))


def _pairs(path: str, value: Any, spec: Any) -> Iterator[tuple[str, Any, TensorSpec]]:
    """Each tensor in an argument for which there is a TensorSpec."""
    if spec is None or value is None or isinstance(value, TensorSpec):
        return
    specs, contents = trees.contents_of(spec), trees.contents_of(value)
    if specs is None and trees.is_tensor(value):
        yield path, value, spec
    elif specs and contents and len(specs[1]) == len(contents[1]):
        items = dict(zip(contents[0] or range(len(contents[1])), contents[1], strict=True))
        for key, inner in zip(specs[0] or items, specs[1], strict=True):
            yield from _pairs(f"{path}.{key}", items.get(key), inner)
    else:
        raise TypeError(f"{path} is a {type(value).__name__}, but input_spec declares {spec}")


def _check(path: str, value: Any, spec: TensorSpec, named_sizes: dict[str, int]) -> None:
    tensor = ambi.asarray(value)
    if tensor.dtype != spec.dtype:
        raise TypeError(f"{path} has dtype {tensor.dtype}, but input_spec declares {spec.dtype}")
    mismatch = f"{path} has shape {tensor.shape}, but input_spec declares {spec.shape}"
    if tensor.ndim != len(spec.shape):
        raise ValueError(mismatch)
    for size, declared in zip(tensor.shape, spec.shape, strict=True):
        if isinstance(declared, int) and size != declared:
            raise ValueError(mismatch)
        if isinstance(declared, str) and size not in (1, named_sizes.get(declared, size)):
            raise ValueError(f"{mismatch}, and {declared} is {named_sizes[declared]}")
        if isinstance(declared, str) and size != 1:
            named_sizes[declared] = size
