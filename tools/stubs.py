"""Writes the type stubs of ambi._native from the built module. Run it after changing a binding.

Names and parameters are read from the module. Arguments are `Any`, since a tensor argument also
takes arrays, lists and numbers. A function or a property gives a Tensor unless it is listed here.
"""

import inspect
import types
from pathlib import Path

from ambi import _native

FOLDER = Path(__file__).parent.parent / "python/ambi/_native"
HEADER = """\
# Written by tools/stubs.py.
# mypy: disable-error-code="misc, override"
import builtins
from collections.abc import Iterator
from typing import Any, Self

"""

_NAMES_BY_TYPE = {
    "None": """__delitem__ __setitem__ attach_grad backward fill retain_grad seed set_initializer
        set_num_threads set_state""",
    "Self": "determine",
    "builtins.bool": """__bool__ __contains__ is_determined is_global is_lazy is_leaf is_local
        is_recording is_tracing requires_grad""",
    "builtins.int": "__hash__ __index__ __int__ __len__ get_num_threads itemsize nbytes ndim size",
    "builtins.float": "__float__",
    "builtins.complex": "__complex__",
    "builtins.str": "__format__ __repr__ __str__ device grad_req kind name",
    "Iterator[Tensor]": "__iter__",
    "tuple[builtins.int, ...]": "shape strides",
    "tuple[Tensor, ...]": "__divmod__ __rdivmod__ nonzero topk unstack",
    "list[Tensor]": "split",
    "Any": """__array__ __array_function__ __array_ufunc__ __deepcopy__ __dlpack__ __dlpack_device__
        __reduce__ __reduce_ex__ dtype grad item numpy promote_types tolist
        adaptive_max_pool1d adaptive_max_pool2d max_pool1d max_pool2d""",
}
TYPES = {name: kind for kind, names in _NAMES_BY_TYPE.items() for name in names.split()}
# What is private gives Any, but for these.
PRIVATE_TENSORS = """clip_grad_norm flatten generator_bernoulli generator_get_state generator_normal
    generator_permutation generator_randint generator_random generator_uniform undetermined_like"""
WRITABLE = ("grad", "grad_req", "requires_grad")
# What every object has, or only some versions of Python add.
SKIPPED = ("__buffer__", "__release_buffer__", "__getattribute__", "__init__", "__new__")


def parameters(function):
    is_method = hasattr(function, "__objclass__")
    try:
        signature = inspect.signature(function)
    except ValueError:
        return f"({'self, ' if is_method else ''}*args: Any, **kwargs: Any)"
    annotated = [
        p.replace(name="self") if is_method and i == 0 else p.replace(annotation="Any")
        for i, p in enumerate(signature.parameters.values())
    ]
    return str(signature.replace(parameters=annotated)).replace("'Any'", "Any")


def class_lines(cls):
    default = "Tensor" if cls is _native.Tensor else "Any"
    base = "" if cls.__base__ is object else f"({cls.__base__.__name__})"
    yield f"class {cls.__name__}{base}:"
    if "__new__" in vars(cls) and not base:
        given = parameters(cls).removeprefix("(") if cls.__text_signature__ else "*args: Any)"
        yield f"    def __new__(cls, {given} -> Self: ..."
    for name, member in sorted(vars(cls).items()):
        kind = TYPES.get(name, default)
        if name in WRITABLE:
            yield f"    {name}: {kind}"
        elif name in SKIPPED or name == "__weakref__":
            continue
        elif inspect.isdatadescriptor(member):
            yield f"    @property\n    def {name}(self) -> {kind}: ..."
        elif hasattr(member, "__objclass__"):
            yield f"    def {name}{parameters(member)} -> {kind}: ..."
    if base:
        yield "    pass"


def module_lines(module):
    private = module is _native
    members = {n: member for n, member in sorted(vars(module).items()) if not n.startswith("_")}
    if not private:
        yield "from ambi import _native\nfrom ambi._native import Tensor\n"
        yield "__all__ = [\n" + "".join(f'    "{name}",\n' for name in members) + "]\n"
    for name, member in members.items():
        if isinstance(member, types.ModuleType):
            yield f"from ambi._native import {name} as {name}"
        elif isinstance(member, type):
            yield from class_lines(member)
        elif callable(member):
            default = "Any" if private and name not in PRIVATE_TENSORS.split() else "Tensor"
            yield f"def {name}{parameters(member)} -> {TYPES.get(name, default)}: ..."
        else:
            owner = "_native" if isinstance(member, _native.dtype) else "builtins"
            yield f"{name}: {owner}.{type(member).__name__}"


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
