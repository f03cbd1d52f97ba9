"""Finds the public names of the package, with their signatures and docstrings.

A name is public if `dir` shows it in a public module and it has no leading underscore. So are the
members of such a class, and of the objects that public functions hand out.
"""

import ast
import contextlib
import inspect
import textwrap
import types
import typing
from collections.abc import MutableMapping
from typing import NamedTuple

import ambi
import ambi.onnx

_SPECIAL_NAMES = ("__array_api_version__", "__array_namespace_info__", "__version__")
# Special methods that every object has, that depend on Python's version, or that serve pickle.
_PLUMBING = """
    annotate annotate_func buffer class_getitem delattr dir getattr getattribute getnewargs getstate
    init init_subclass new reduce release_buffer replace repr setattr setstate subclasshook
""".split()  # noqa: SIM905
# It only raises an error that tells PyTorch's users what to write.
_ADVICE = vars(ambi.Tensor)["data"]
# Classes that are public for `isinstance` and annotations. Only Ambi constructs them.
_NOT_CONSTRUCTED = (ambi.init.Initializer, ambi.sbp.Sbp)
_FOREIGN_BASES = (Exception, RuntimeError, MutableMapping, list, tuple)


class Entry(NamedTuple):
    name: str  # dotted
    kind: str  # module, class, function, method, special, attribute, constant, base or borrowed
    form: str = ""  # a signature or a value
    doc: str | None = None
    value: object = None


def _handed_out():
    """The classes that no module exports, by the names that the reference gives them."""
    x, layer = ambi.zeros(1), ambi.nn.Linear(1, 1)
    function = ambi.to_static(lambda x: -x)
    program = function.program(x)
    profile = typing.get_type_hints(type(program).profile)["return"]
    contexts = []

    class Rule(ambi.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            contexts.append(ctx)
            return x

    Rule.apply(x)
    return {
        "Flags": type(x.flags),
        "Flat": type(x.flat),
        "FunctionContext": type(contexts[0]),
        "HookHandle": type(layer.register_forward_hook(print)),
        "Info": type(ambi.__array_namespace_info__()),
        "KernelTime": typing.get_args(profile.__orig_bases__[0])[0],
        "Node": type(program.nodes[0]),
        "ParameterGroup": type(ambi.optim.SGD([x]).param_groups[0]),
        "Partition": type(program.optimize_for("native").partitions[0]),
        "Profile": profile,
        "ProgramModule": type(ambi.nn.Sequential(program)[0]),
        "StaticFunction": type(function),
        "UnmatchedKeys": type(layer.load_state_dict({}, strict=False)),
        "Value": type(program.nodes[0].outputs[0]),
    }


def _is_ours(value):
    return (getattr(value, "__module__", None) or "ambi").split(".")[0] == "ambi"


class _Default(str):
    __repr__ = str.__str__


def _default(value):
    """One that is no literal is shown as `...`."""
    if value is inspect.Parameter.empty:
        return value
    if isinstance(value, type):
        return _Default(value.__name__)
    try:
        ast.literal_eval(repr(value))
    except (SyntaxError, ValueError):
        return _Default("...")
    return value


def _signature(function, bound=False):
    """With no annotations, and if it is `bound`, without the first parameter."""
    parameters = list(inspect.signature(function).parameters.values())[bound:]
    plain = [p.replace(annotation=p.empty, default=_default(p.default)) for p in parameters]
    return str(inspect.Signature(plain))


def _constructor(cls):
    if cls in _NOT_CONSTRUCTED or issubclass(cls, Exception | tuple):
        return ""
    for owner in cls.__mro__[:-1]:
        for name in ("__init__", "__new__"):
            if name in vars(owner) and inspect.isfunction(getattr(owner, name)):
                return _signature(getattr(owner, name), bound=True)
    return _signature(cls) if cls.__text_signature__ else ""


def _assigned(function):
    """The attributes that a method gives its object."""
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))):
        match node:
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                yield name


def _state(cls):
    """The names of a layer's parameters, buffers and layers, if it is made from sizes alone."""
    if not issubclass(cls, ambi.nn.Module):
        return set()
    required = [
        each
        for each in inspect.signature(cls).parameters.values()
        if each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD
    ]
    try:
        layer = cls(*[1] * len(required))
    except (AttributeError, TypeError):
        return set()
    members = layer._parameters | layer._buffers | layer._modules
    return {name for name, member in members.items() if member is not None}


def _member(cls, name):
    """Its kind, form and docstring, or None if it is no part of the interface."""
    member = inspect.getattr_static(cls, name, None)
    is_special = name.startswith("__")
    if (is_special and name.strip("_") in _PLUMBING) or member is _ADVICE:
        return None
    if not inspect.isroutine(member):
        described = isinstance(member, property | types.GetSetDescriptorType)
        return None if is_special else ("attribute", "", member.__doc__ if described else None)
    if isinstance(member, types.WrapperDescriptorType):
        return "special", "", None
    function, form = getattr(member, "__func__", member), ""
    with contextlib.suppress(ValueError):
        form = _signature(function, bound=not isinstance(member, staticmethod))
    owners = cls.__mro__[:1] if name == "forward" else cls.__mro__  # A layer's class says it.
    inherited = (getattr(owner, name).__doc__ for owner in owners if hasattr(owner, name))
    return "special" if is_special else "method", form, next(filter(None, inherited), None)


def _members(cls, exported):
    """What it has from Ambi, and not in the same form from a public base."""
    owners = [owner for owner in cls.__mro__ if _is_ours(owner)]
    bases = [owner for owner in owners[1:] if owner in exported]
    names = _state(cls).difference(*map(_state, bases))
    for owner in (o for o in owners if not any(issubclass(base, o) for base in bases)):
        names |= {*vars(owner), *inspect.get_annotations(owner)}
        for name, member in vars(owner).items():
            if inspect.isfunction(member) and (name == "__init__" or name[:2] != "__"):
                names |= set() if issubclass(cls, tuple) else set(_assigned(member))
    for name in sorted(name for name in names if name[0] != "_" or name[-2:] == "__"):
        own = _member(cls, name)
        above = [_member(base, name) for base in bases if hasattr(base, name)]
        if own and not (above and above[0][:2] == own[:2]):
            yield name, own


def _class_entries(name, cls, exported):
    yield Entry(name, "class", _constructor(cls) if cls in exported else "", cls.__doc__, cls)
    for base in cls.__mro__[1:]:
        if base in exported or base in _FOREIGN_BASES:
            yield Entry(f"{name}({base.__name__})", "base", value=base)
    for member, (kind, form, doc) in _members(cls, exported):
        place = f"item {cls._fields.index(member)}" if issubclass(cls, tuple) else ""
        yield Entry(f"{name}.{member}", kind, form or place, doc)


def public_names(module):
    return [name for name in dir(module) if name[0] != "_" or name in _SPECIAL_NAMES]


def modules(module=ambi):
    """The public ones, each before those inside it."""
    yield module
    for name in public_names(module):
        if getattr(getattr(module, name), "__name__", None) == f"{module.__name__}.{name}":
            yield from modules(getattr(module, name))


def entries():
    """Each module, followed by its names; each class, by its members."""
    found = {m: {name: getattr(m, name) for name in public_names(m)} for m in modules()}
    exported = {v for names in found.values() for v in names.values() if isinstance(v, type)}
    for module, names in found.items():
        yield Entry(module.__name__, "module", "", module.__doc__, module)
        for name, value in names.items():
            path = f"{module.__name__}.{name}"
            if isinstance(value, types.ModuleType):
                if value not in found:
                    yield Entry(path, "borrowed", value.__name__)
            elif not _is_ours(value):
                yield Entry(path, "borrowed", value.__module__.split(".")[0])
            elif isinstance(value, type):
                yield from _class_entries(path, value, exported)
            elif inspect.isroutine(value):
                yield Entry(path, "function", _signature(value), value.__doc__, value)
            elif isinstance(value, float | ambi.dtype | None):
                yield Entry(path, "constant", str(value))
            elif isinstance(value, str | ambi.sbp.Sbp):  # The strings are versions.
                yield Entry(path, "constant")
            else:
                yield Entry(path, "constant", doc=type(value).__doc__)
    yield Entry("objects", "module", doc="What Ambi hands out. No module exports these classes.")
    for name, cls in _handed_out().items():
        yield from _class_entries(f"objects.{name}", cls, exported)
