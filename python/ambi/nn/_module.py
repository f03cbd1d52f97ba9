"""The base class of layers and models."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import ambi
from ambi import Tensor, _native
from ambi._spellings import explains_arguments
from ambi._state import clear_gradients, copy_into, fits, snapshot
from ambi.nn._layouts import Layout, plan
from ambi.nn._parameter import Parameter
from ambi.static import Program, _draft

Hook = Callable[..., Any]

_PROGRAM_ATTRIBUTES = frozenset(name for name in dir(Program) if name[0] != "_")


class HookHandle:
    """Takes a hook off again, by `remove()` or at the end of a `with` block."""

    def __init__(self, hooks: dict[object, Hook], hook: Hook) -> None:
        self._hooks = hooks
        self._key = object()  # not the handle, whose private class a module's pickle would name
        hooks[self._key] = hook

    def remove(self) -> None:
        """Takes the hook off. Twice is harmless."""
        self._hooks.pop(self._key, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


class UnmatchedKeys(NamedTuple):
    """The names that only the module has, and those that only the checkpoint has."""

    missing_keys: list[str]
    unexpected_keys: list[str]


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class Module:
    """A computation with named parameters, buffers and submodules. Subclasses define `forward`.

    Members are ordinary attributes, so reading one runs no Python. They are listed in the order of
    their assignment. A `static.Program` that is captured or loaded becomes a submodule, a
    `ProgramModule`, whose parameters and buffers are its variables.
    """

    # Attributes that repr shows first, such as sizes that are read from a weight's shape.
    _shown_first: ClassVar[tuple[str, ...]] = ()
    # Entries that a checkpoint may lack.
    _optional_state: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("ambi.nn.") and "__init__" in vars(cls):
            cls.__init__ = explains_arguments(cls.__init__)  # type: ignore[method-assign]

    @explains_arguments
    def __init__(self) -> None:
        self._parameters: dict[str, Parameter | None] = {}
        self._buffers: dict[str, Tensor | None] = {}
        self._modules: dict[str, Module | None] = {}
        self._unsaved_buffers: set[str] = set()
        self._pre_hooks: dict[object, Hook] = {}
        self._post_hooks: dict[object, Hook] = {}
        self._static_forward: Any = None
        self.training = True

    # Calling

    if TYPE_CHECKING:
        forward: Callable[..., Any]

        def __getattr__(self, name: str) -> Any: ...

    else:

        def forward(self, *args, **kwargs):
            """The computation. Call the module itself, so that its hooks and programs run."""
            raise NotImplementedError(f"{type(self).__name__} does not define forward")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        forward = self.forward if self._static_forward is None else self._static_forward
        if not (self._pre_hooks or self._post_hooks):
            return forward(*args, **kwargs)
        for hook in list(self._pre_hooks.values()):
            changed = hook(self, args)
            if changed is not None:
                args = changed if isinstance(changed, tuple) else (changed,)
        result = forward(*args, **kwargs)
        for hook in list(self._post_hooks.values()):
            changed = hook(self, args, result)
            if changed is not None:
                result = changed
        return result

    def register_forward_pre_hook(self, hook: Hook) -> HookHandle:
        """Calls `hook(module, args)` before `forward`. It may return other arguments."""
        return HookHandle(self._pre_hooks, hook)

    def register_forward_hook(self, hook: Hook) -> HookHandle:
        """Calls `hook(module, args, result)` after `forward`. It may return another result."""
        return HookHandle(self._post_hooks, hook)

    def hybridize(self, active: bool = True, **options: Any) -> Self:
        """Runs `forward` through `ambi.to_static(forward, **options)` from now on, or stops."""
        self._static_forward = ambi.to_static(self.forward, **options) if active else None
        return self

    def optimize_for(self, backend: str, *example_inputs: Any, **options: Any) -> Self:
        """Hybridizes the module if need be, and hands each of its programs to the backend.

        The one for the example inputs is made now, and is not run. Calls chain.
        """
        before = self._static_forward
        self._static_forward = (before or ambi.to_static(self.forward))._with_backend(
            backend, options
        )
        try:
            if example_inputs:
                self._static_forward._prepare(example_inputs, {})
        except BaseException:
            self._static_forward = before
            raise
        return self

    def program(self, *args: Any, **kwargs: Any) -> Any:
        """The program that `forward` becomes for these arguments."""
        static = self._static_forward or ambi.to_static(self.forward)
        return static.program(*args, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        # Programs are tied to this module's tensors, so a copy captures its own.
        static = self._static_forward
        return self.__dict__ | {
            "_static_forward": static and (static._input_spec, static._backends)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if _draft.current():
            self._adopt_variables()
        if self._static_forward:
            self._hybridize_again(*self._static_forward)

    def _hybridize_again(self, input_spec: Any, backends: Any) -> None:
        self.hybridize(input_spec=input_spec)
        for backend, options in backends:
            if backend in ambi.backends.available():
                self.optimize_for(backend, **options)
            else:
                message = (
                    f"{type(self).__name__} runs without the backend {backend!r}, which is absent"
                )
                warnings.warn(message, RuntimeWarning, stacklevel=2)

    def _adopt_variables(self) -> None:
        """Makes the tensors of a copy that was made under a guard its program's variables."""
        for members in (self._parameters, self._buffers):
            for name, tensor in list(members.items()):
                self._enter(members, name, None if tensor is None else _draft.as_variable(tensor))

    # Members

    def __setattr__(self, name: str, value: Any) -> None:
        if "_modules" not in self.__dict__:
            if isinstance(value, Parameter | Module):
                raise AttributeError(f"call super().__init__() before assigning '{name}'")
        elif isinstance(value, Parameter):
            self._enter(self._parameters, name, value)
        elif isinstance(value, Module) or _is_callable_program(value):
            value = _as_module(value)
            self._enter(self._modules, name, value)
        elif name in self._parameters:
            self.register_parameter(name, value)
        elif name in self._modules:
            self.add_module(name, value)
        elif name in self._buffers:
            self.register_buffer(name, value, name not in self._unsaved_buffers)
            return
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        for members in (self._parameters, self._buffers, self._modules):
            members.pop(name, None)

    def _enter(self, members: dict[str, Any], name: str, value: Any) -> None:
        if not name or "." in name:
            raise KeyError(f"a member's name cannot be empty or contain '.': {name!r}")
        if callable(getattr(type(self), name, None)):
            raise KeyError(f"'{name}' is a method of {type(self).__name__}; choose another name")
        for others in (self._parameters, self._buffers, self._modules):
            if others is not members:
                others.pop(name, None)
        self.__dict__[name] = members[name] = value
        if isinstance(value, Tensor):
            _draft.label(value, self, name)

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Adds a parameter, as assignment does. None keeps the name for one that is absent."""
        if not isinstance(param, Parameter | None):
            raise TypeError(
                f"parameter '{name}' takes an nn.Parameter or None, not {type(param).__name__}"
            )
        self._enter(self._parameters, name, param)

    def register_buffer(self, name: str, tensor: Any, persistent: bool = True) -> None:
        """Adds state that is not trained. Only a persistent buffer is in `state_dict`."""
        tensor = None if tensor is None else ambi.asarray(tensor)
        if tensor is not None and tensor.is_lazy and _draft.current():
            if self._buffers.get(name) is not None:
                raise ambi.ConversionError(
                    f"under a guard, the next run would not see a new tensor in the buffer "
                    f"'{name}'; write into the old one, with `[...] =`"
                )
            tensor = _draft.as_variable(tensor)
        self._enter(self._buffers, name, tensor)
        if persistent:
            self._unsaved_buffers.discard(name)
        else:
            self._unsaved_buffers.add(name)

    def add_module(self, name: str, module: Module | Program | None) -> None:
        """Adds a submodule, as assignment does."""
        if not isinstance(module, Module | None) and not _is_callable_program(module):
            raise TypeError(
                f"submodule '{name}' takes an nn.Module or None, not {type(module).__name__}"
            )
        self._enter(self._modules, name, _as_module(module))

    def get_submodule(self, target: str) -> Module:
        """The module at a dotted path, such as "encoder.layers.0"."""
        found = dict(self.named_modules(remove_duplicate=False)).get(target)
        if found is None:
            raise AttributeError(f"{type(self).__name__} has no submodule '{target}'")
        return found

    # Walking

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """Each direct submodule once, with its name."""
        return _distinct(iter(self._modules.items()))

    def children(self) -> Iterator[Module]:
        """Each direct submodule once."""
        return (child for _, child in self.named_children())

    def named_modules(
        self, *, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all below it, parents first."""
        seen: set[int] = set()

        def walk(path: str, module: Module | None) -> Iterator[tuple[str, Module]]:
            if module is None or (remove_duplicate and id(module) in seen):
                return
            seen.add(id(module))
            yield path, module
            for name, child in module._modules.items():
                yield from walk(_join(path, name), child)

        return walk(prefix, self)

    def modules(self) -> Iterator[Module]:
        """This module and all below it, parents first."""
        return (module for _, module in self.named_modules())

    def named_parameters(
        self, prefix: str = "", recurse: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Each parameter once, even if it is tied."""
        return _distinct(
            (_join(path, name), parameter)
            for path, module in (self.named_modules(prefix=prefix) if recurse else [(prefix, self)])
            for name, parameter in module._parameters.items()
        )

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """Each parameter once, even if it is tied."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(self, prefix: str = "", recurse: bool = True) -> Iterator[tuple[str, Tensor]]:
        """Each buffer once, with its dotted name."""
        return _distinct(
            (_join(path, name), buffer)
            for path, module in (self.named_modules(prefix=prefix) if recurse else [(prefix, self)])
            for name, buffer in module._buffers.items()
        )

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """Each buffer once."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Calls `fn` on each module, children first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    # Modes and conversions

    def train(self, mode: bool = True) -> Self:
        """Sets `training` here and in all modules below. Recording stays as it is."""
        self.training = bool(mode)
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """The same as `train(False)`."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Sets `requires_grad` of each parameter."""
        for parameter in self.parameters():
            parameter.requires_grad = requires_grad
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Sets each parameter's gradient to None, or those that exist to zeros."""
        clear_gradients(self.parameters(), set_to_none)

    def to(self, device: Any = None, dtype: Any = None) -> Self:
        """Converts the floating parameters and buffers in place, keeping their identity.

        A dtype may be the only argument. The only device is "cpu".
        """
        if dtype is None and not _names_device(device):
            device, dtype = None, device
        ambi.empty(0, device=device)  # which checks it
        if dtype is None:
            return self
        floats = (ambi.float16, ambi.bfloat16, ambi.float32, ambi.float64)
        if ambi.dtype(dtype) not in floats:
            raise TypeError(f"Module.to takes a floating dtype, not {dtype}")
        for path, module in self.named_modules():
            if isinstance(module, ProgramModule):
                raise TypeError(f"Module.to: '{path}' is a program, whose dtypes are fixed")
        for tensor in (*self.parameters(), *self.buffers()):
            if tensor.dtype in floats:
                with _draft.outside():
                    _native.set_dtype(tensor, dtype)
        return self

    def place(self, placement: ambi.placement, sbp: Layout | Mapping[str, Layout]) -> Self:
        """Lays out the parameters and buffers in place, as `Tensor.place` does.

        `sbp` is one layout, or a dict from patterns of names, such as "*.fc1.weight", to layouts.
        The first that matches decides, and the rest is broadcast. So is a tensor that lacks an
        axis to split, where there is one layout or the pattern ends in "*".
        """
        named = [
            (_join(path, name), tensor)
            for path, module in self.named_modules(remove_duplicate=False)
            for name, tensor in (module._parameters | module._buffers).items()
            if tensor is not None
        ]
        for tensor, layout in plan(named, placement, sbp).items():
            tensor.place(placement, layout)
        return self

    # State

    def _state(self) -> Iterator[tuple[str, Tensor, bool]]:
        """The name and tensor of each saved entry, and whether a checkpoint may lack it."""
        for path, module in self.named_modules(remove_duplicate=False):
            for name, tensor in (module._parameters | module._buffers).items():
                unsaved = name in module._buffers and name in module._unsaved_buffers
                if tensor is not None and not unsaved:
                    yield _join(path, name), tensor, name in module._optional_state

    def state_dict(self) -> dict[str, Tensor]:
        """Parameters and persistent buffers by dotted name. They share this module's memory.

        So it determines them, except those that wait for a size to be inferred.
        """
        return {name: snapshot(tensor) for name, tensor, _ in self._state()}

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True) -> UnmatchedKeys:
        """Copies tensors or arrays in by name. It raises before it changes anything."""
        own = {name: tensor for name, tensor, _ in self._state()}
        values = {name: ambi.asarray(state_dict[name]) for name in own if name in state_dict}
        given = {own[name] for name in values}  # Of tied weights, checkpoints often keep one name.
        unmatched = UnmatchedKeys(
            [name for name, held, optional in self._state() if held not in given and not optional],
            [name for name in state_dict if name not in own],
        )
        faults = [
            f"'{name}' has shape {value.shape} in the checkpoint and {own[name].shape} here"
            for name, value in values.items()
            if not fits(own[name], value)
        ]
        if strict:
            kinds = zip(("missing", "unexpected"), unmatched, strict=True)
            faults += [f"{kind} keys: {', '.join(map(repr, keys))}" for kind, keys in kinds if keys]
        if faults:
            raise RuntimeError("\n  ".join([f"cannot load {type(self).__name__}:", *faults]))
        for name, value in values.items():
            copy_into(own[name], value)
        return unmatched

    # Display

    def extra_repr(self) -> str:
        """The settings that repr shows: by default, public attributes that hold plain values."""
        names = [
            name
            for name, value in self.__dict__.items()
            if isinstance(value, (int, float, str, tuple)) and name[0] != "_" and name != "training"
        ]
        shown = [f"{name}={getattr(self, name)!r}" for name in (*self._shown_first, *names)]
        if self._parameters.get("bias", self) is None:
            shown.append("bias=False")
        return ", ".join(shown)

    def __repr__(self) -> str:
        settings = self.extra_repr()
        if not self._modules:
            return f"{type(self).__name__}({settings})"
        lines = [settings] if settings else []
        lines += [f"({name}): {child!r}" for name, child in self._modules.items()]
        body = "\n".join(lines).replace("\n", "\n  ")
        return f"{type(self).__name__}(\n  {body}\n)"


class ProgramModule(Module):
    """What a captured or loaded program becomes as a member of a module, however it is reached.

    It also has the program's attributes that a module lacks, such as `save` and `variables`.
    """

    def __init__(self, program: Program) -> None:
        super().__init__()
        vars(self)["_program"] = program  # Assignment would make it a child in its turn.
        for name, variable in program.variables().items():
            is_trained = variable.requires_grad or isinstance(variable, Parameter)
            members: dict[str, Any] = self._parameters if is_trained else self._buffers
            members[name] = variable

    @property
    def source(self) -> Program:
        """The program itself, for what takes one, such as `ambi.onnx.save`."""
        return self._program  # type: ignore[no-any-return]

    def forward(self, *inputs: Any, **named: Any) -> Any:
        return self._program(*inputs, **named)

    def __getattr__(self, name: str) -> Any:
        if name not in _PROGRAM_ATTRIBUTES:
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        return getattr(self._program, name)

    def __dir__(self) -> set[str]:
        return {*super().__dir__(), *_PROGRAM_ATTRIBUTES}

    def __repr__(self) -> str:
        return repr(self._program)


def _is_callable_program(value: Any) -> bool:
    return isinstance(value, Program) and value._draft is None


def _as_module(value: Module | Program | None) -> Module | None:
    return ProgramModule(value) if isinstance(value, Program) else value


def _names_device(value: Any) -> bool:
    return isinstance(value, str) and value.partition(":")[0] in ("cpu", "cuda", "gpu", "mps")


def _distinct(members: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = {id(None)}
    for name, member in members:
        if id(member) not in seen:
            seen.add(id(member))
            yield name, member
