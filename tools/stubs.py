"""Writes the type stubs of ambi._native from the built module. Run it after changing a binding.

A function's name, parameters, docstring and result type all come from its binding row. A parameter
has a type if its name or its default tells it. The others are `Any`, since a tensor argument also
takes arrays, lists and numbers.
"""

import ast
import inspect
import re
import textwrap
import types
from pathlib import Path

from ambi import _native

FOLDER = Path(__file__).parent.parent / "python/ambi/_native"
HEADER = """\
# Written by tools/stubs.py.
# mypy: disable-error-code="misc, overload-overlap, override"
import builtins
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, Self, SupportsIndex, TypeAlias, overload

"""
TYPE_ALIASES = """\
import numpy as _numpy

_DType: TypeAlias = dtype
_DTypeLike: TypeAlias = dtype | _numpy.dtype[Any] | builtins.type | builtins.str | None
_Sizes: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
"""
IMPORTS = "from ambi._native import Tensor, _DType, _DTypeLike, _Sizes\n"

PARAMETER_TYPES = {
    "axis": "_Sizes | None",
    "device": "str | None",
    "dtype": "_DTypeLike",
    "copy": "bool | None",
    "keepdims": "bool",
    "out": "Tensor | None",
}
# Slots and properties have no row. Those of Tensor give a Tensor unless they are listed here.
_MEMBERS_BY_TYPE = {
    "None": "__delitem__ __setitem__",
    "bool": "__bool__ __contains__ is_determined is_global is_lazy is_leaf is_local requires_grad",
    "int": "__hash__ __index__ __int__ __len__ itemsize nbytes ndim size",
    "float": "__float__",
    "str": "__format__ __repr__ __str__ device grad_req kind name",
    "Iterator[Tensor]": "__iter__",
    "tuple[int, ...]": "shape strides",
    "tuple[Tensor, Tensor]": "__divmod__ __rdivmod__",
    "_numpy.ndarray[Any, Any]": "__array__ numpy",
    "Any": "__array_function__ __array_ufunc__ __deepcopy__ __reduce__ dtype flags flat grad "
    "placement sbp",
    "Tensor | None": "base",
}
MEMBER_TYPES = {name: kind for kind, names in _MEMBERS_BY_TYPE.items() for name in names.split()}
WRITABLE = ("flat", "grad", "grad_req", "requires_grad")
# What every object has, what only some versions of Python add, and what only explains its absence.
SKIPPED = ("__buffer__", "__release_buffer__", "__getattribute__", "__weakref__", "data")


def qualified(kind):
    """A type in words that no function or property of the stubs hides."""
    kind = re.sub(r"\b(bool|int|float|complex|str|bytes)\b", r"builtins.\1", kind)
    return re.sub(r"\bdtype\b", "_DType", kind)


def parameter_list(parameters, kinds):
    """`kinds` has the types by name, with None for no annotation."""
    annotated = [
        p.replace(annotation=qualified(kind)) if (kind := kinds.get(p.name, "Any")) else p
        for p in parameters
    ]
    return re.sub(r": '([^']*)'", r": \1", str(inspect.Signature(annotated)))


def variants(kind, parameters):
    """The result type for each way of calling, with the types of the parameters that choose it.

    A row may say `A if condition else B`. One side then holds while the parameters that the
    condition names keep their defaults, and the other is taken to hold otherwise.
    """
    tree = ast.parse(kind, mode="eval").body
    if isinstance(tree, ast.Call):
        return [(tree.func.id, {})]
    if not isinstance(tree, ast.IfExp):
        return [(kind, {})]
    named = {node.id for node in ast.walk(tree.test) if isinstance(node, ast.Name)}
    defaults = {p.name: p.default for p in parameters if p.name in named}
    holds = eval(ast.unparse(tree.test), {}, defaults)
    usual, other = (tree.body, tree.orelse) if holds else (tree.orelse, tree.body)
    literals = {name: f"Literal[{value!r}]" for name, value in defaults.items()}
    return [(ast.unparse(usual), literals), (ast.unparse(other), {})]


def definition(head, doc):
    if not doc:
        return f"{head} ..."
    text = doc.replace("\\", "\\\\").replace('"', '\\"')
    return head + "\n" + textwrap.indent(f'"""{text}"""', "    ")


def function_lines(name, function, default, is_public):
    kind = _native._result_types.get(function, default)
    is_method = hasattr(function, "__objclass__")
    doc = None if isinstance(function, types.WrapperDescriptorType) else function.__doc__
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        rest = f"{'self, ' if is_method else ''}*args: Any, **kwargs: Any"
        yield definition(f"def {name}({rest}) -> {qualified(kind)}:", doc)
        return
    if is_method:
        parameters[0] = parameters[0].replace(name="self")
    known = (PARAMETER_TYPES if is_public else {}) | {"self": None}
    ways = variants(kind, parameters)
    for result, literals in ways:
        head = f"def {name}{parameter_list(parameters, known | literals)} -> {qualified(result)}:"
        yield "@overload\n" * (len(ways) > 1) + definition(head, doc)


def member_lines(cls):
    is_tensor = cls is _native.Tensor
    if "__new__" in vars(cls) and cls.__base__ is object:
        known = cls.__text_signature__ and inspect.signature(cls).parameters.values()
        given = parameter_list(known, {}) if known else "(*args: Any)"
        yield f"def __new__(cls, {given.removeprefix('(')} -> Self: ..."
    for name, member in sorted(vars(cls).items()):
        kind = MEMBER_TYPES.get(name, "Tensor" if is_tensor else "Any")
        if name in SKIPPED or name in ("__init__", "__new__"):
            continue
        if inspect.isdatadescriptor(member):
            kind = qualified("dtype" if is_tensor and name == "dtype" else kind)
            yield "@property\n" + definition(f"def {name}(self) -> {kind}:", member.__doc__)
            if name in WRITABLE:
                yield f"@{name}.setter\ndef {name}(self, value: {kind}) -> None: ..."
        elif hasattr(member, "__objclass__"):
            yield from function_lines(name, member, kind, "._" not in cls.__module__)


def class_text(cls):
    if issubclass(cls, tuple):
        base, members = "(NamedTuple)", [f"{field}: Tensor" for field in cls._fields]
    else:
        base = "" if cls.__base__ is object else f"({cls.__base__.__name__})"
        members = list(member_lines(cls))
    head = definition(f"class {cls.__name__}{base}:", cls.__doc__ or cls.__name__)
    return "\n".join([head, *(textwrap.indent(member, "    ") for member in members)])


def module_lines(module):
    is_public = module is not _native
    members = {n: member for n, member in sorted(vars(module).items()) if not n.startswith("_")}
    if is_public:
        yield IMPORTS
        yield "__all__ = [\n" + "".join(f'    "{name}",\n' for name in members) + "]\n"
    else:
        yield TYPE_ALIASES
    for name, member in members.items():
        if isinstance(member, types.ModuleType):
            yield f"from ambi._native import {name} as {name}"
        elif isinstance(member, type):
            yield class_text(member)
        elif inspect.isroutine(member):
            yield from function_lines(name, member, "Any", is_public)
        else:
            yield f"{name}: {qualified(type(member).__name__)}"


def stubs():
    """The text of each stub, by its path."""
    modules = {n: m for n, m in vars(_native).items() if isinstance(m, types.ModuleType)}
    return {
        FOLDER / f"{name}.pyi": HEADER + "\n".join(module_lines(module)) + "\n"
        for name, module in {"__init__": _native, **modules}.items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in stubs().items():
        path.write_text(text)
