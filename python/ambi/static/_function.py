"""Static functions: the captures that each keeps, and when it makes another."""

import functools
import inspect
import sys
import types
import warnings
from collections.abc import Callable
from typing import Any, overload

import ambi
from ambi import _native
from ambi._native import Tensor, same
from ambi.static._backends import Optimization
from ambi.static._capture import Call, Capture, capture
from ambi.static._guard import inline
from ambi.static._input_spec import Specs, describe, signature_of
from ambi.static._labels import labels_of
from ambi.static._outside.inputs import capture_with_inputs
from ambi.static._outside.state import ATOMS, BOUND_FUNCTIONS, Slot, State
from ambi.static._outside.tracebacks import for_user
from ambi.static._outside.unrolling import unrolling_if_refused
from ambi.static._outside.watcher import calling_place
from ambi.static._program import Program, TensorSpec
from ambi.static._rewriting.conversion import converted_source
from ambi.static._turns import building
from ambi.static._values import trees

MAX_CAPTURES = 64  # kept by one function; the oldest goes first
WARNING_CAPTURES = 10

Backends = tuple[tuple[str, dict[str, Any]], ...]  # the arguments of each call of optimize_for


class StaticFunction(_native.StaticCallable):
    """What `to_static` returns."""

    _function: Any
    _newest_first: tuple[Capture, ...]
    _captures: tuple[Capture, ...]  # in the order in which a call tries them
    _input_spec: Specs
    _backends: Backends
    _warned: bool
    capture_count: int

    def __init__(
        self, function: Callable[..., Any], input_spec: Specs = None, backends: Backends = ()
    ) -> None:
        if inspect.isroutine(function):
            functools.update_wrapper(self, function, updated=())
        self.__wrapped__ = self._function = function
        self._captures = self._newest_first = ()
        self._input_spec, self._backends = input_spec, backends
        self._warned = False
        self.capture_count = 0

    @property
    def code(self) -> str:
        """The source of the function, as it is converted."""
        return converted_source(self._function)

    def program(self, /, *args: Any, **kwargs: Any) -> Program:
        """The program for these arguments, in which TensorSpecs may stand for tensors.

        Nothing runs. With no arguments, it is the program for `input_spec`.
        """
        if not args and not kwargs:
            args = tuple(self._input_spec or ())
        if signature := signature_of(self._function):
            bound = signature.bind(*args, **kwargs)
            args, kwargs = bound.args, bound.kwargs

        def attempt() -> tuple[Capture, State]:
            call, state = describe(self._function, self._input_spec, args, kwargs, {}), State()
            return capture(self._function, call, None, state)[0], state

        with building:
            try:
                made, state = unrolling_if_refused(attempt)
            except Exception as error:
                for_user(error)
                raise
            self.capture_count += 1
        _warn_of_frozen_state(made)
        program = self._optimized(made)
        program._labels = labels_of(state, program._labels)
        return program

    def _optimized(self, made: Capture) -> Program:
        program = Program._captured(made.program, made.names, made.steps, self._function)
        for backend, options in self._backends:
            program = program.optimize_for(backend, **options)
        return program

    def _with_backend(self, backend: str, options: dict[str, Any]) -> "StaticFunction":
        """A new static function whose programs go on to one more backend."""
        backends = *self._backends, _checked(backend, options)
        return StaticFunction(self._function, self._input_spec, backends)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        """As a method, it has captures of its own for each instance, and they die with that."""
        if instance is None or not isinstance(self._function, types.FunctionType):
            return self
        if _native.is_tracing() or isinstance(instance, type) or not hasattr(instance, "__dict__"):
            return types.MethodType(self, instance)
        methods = vars(instance).setdefault(BOUND_FUNCTIONS, _BoundFunctions())
        if self not in methods or methods[self]._function.__self__ is not instance:
            bound = StaticFunction(
                types.MethodType(self._function, instance), self._input_spec, self._backends
            )
            methods = vars(instance)[BOUND_FUNCTIONS] = _BoundFunctions(methods | {self: bound})
        return methods[self]

    def __reduce__(self) -> str | tuple[Any, ...]:
        name = getattr(self, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return name
        backend, options = self._backends[0] if self._backends else (None, {})
        remake = functools.partial(to_static, input_spec=self._input_spec, backend=backend)
        return functools.partial(remake, **options), (self._function,)

    def __repr__(self) -> str:
        return f"<static function {self._name()}>"

    def _name(self) -> str:
        return getattr(self._function, "__qualname__", type(self._function).__name__)

    _call_traced = inline  # with no frame of its own, which a traceback would show

    def _call_cold(self, args: tuple[Any, ...], kwargs: dict[str, Any] | None) -> Any:
        return _native.run_capture(*self._prepare(args, kwargs or {}))

    def _prepare(self, args: Any, kwargs: Any) -> tuple[Capture, tuple[Any, ...]]:
        with building:
            return unrolling_if_refused(functools.partial(self._find_or_capture, args, kwargs))

    def _find_or_capture(self, args: Any, kwargs: Any) -> tuple[Capture, tuple[Any, ...]]:
        history = {k: v for old in reversed(self._newest_first) for k, v in old.sizes.items()}
        call = describe(self._function, self._input_spec, args, kwargs, history)
        reason, slots, rejected = "", None, False
        for old in self._newest_first:
            key, nodes = _native.flatten_call(args, kwargs, old.readers)
            if not same(key, old.key):
                slots = _still_tensors(old.slots) if slots is None and old.slots else slots
                continue
            changes = list(old.assumptions.broken())
            objection = old.program.objection([node for node in nodes if trees.is_tensor(node)])
            if any(node in old.rivals for node in nodes if isinstance(node, Tensor)):
                objection = "an argument is also reached from outside"
            if not changes and not objection:
                # Only what the function never reads has changed, or another thread was first.
                renewed = old._replace(guards=old.assumptions.guards())
                self._keep([renewed if c is old else c for c in self._newest_first])
                return renewed, nodes
            rejected |= not changes and old.is_symbolic
            reason = reason or (f"{changes[0][0]} changed" if changes else str(objection))
            if slots is None:
                slots = _still_tensors((*old.slots, *(slot for _, slot in changes if slot)))

        previous = self._newest_first
        made, nodes, obstacle = self._capture(call, slots or (), rejected)
        if self.capture_count >= WARNING_CAPTURES and previous and not self._warned:
            self._warn((reason or _changed_argument(previous[0], made)) + obstacle)
        return made, nodes

    def _capture(
        self, call: Call, slots: tuple[Slot, ...], rejected: bool
    ) -> tuple[Capture, tuple[Any, ...], str]:
        """The most general capture that accepts the call, its nodes, and why it is no more so."""
        obstacle, attempt = "", functools.partial(capture, self._function, call)
        rewritten = [slot for old in self._captures for slot in old.assumptions.rewritten]
        for _ in call.plan.attempts(rejected):
            try:
                made, nodes = capture_with_inputs(attempt, slots, rewritten)
            except Exception as error:
                if isinstance(error, MemoryError) or not call.plan.has_found_sizes():
                    raise
                obstacle = f", and its sizes cannot be symbolic ({_summary(error)})"
                continue
            tensors = [node for node in nodes if trees.is_tensor(node)]
            accepts = not made.is_symbolic or not made.program.objection(tensors)
            if accepts or not call.plan.has_found_sizes():
                if self._backends:
                    made = made._replace(program=self._optimized(made)._program)
                self.capture_count += 1
                self._keep([made, *self._newest_first])
            if accepts:
                break
        return made, nodes, obstacle

    def _keep(self, newest_first: list[Capture]) -> None:
        """A program for fixed sizes is the faster one, where both would do."""
        self._newest_first = tuple(newest_first[:MAX_CAPTURES])
        self._captures = tuple(sorted(self._newest_first, key=lambda c: c.is_symbolic))

    def _warn(self, reason: str) -> None:
        self._warned = True
        message = (
            f"{self._name()} has been captured {self.capture_count} times, which is slow; this "
            f"time because {reason}. Keep a value that changes in a tensor, and use a size "
            "that changes only in arithmetic, shapes and indices of tensors."
        )
        warnings.warn_explicit(message, RuntimeWarning, *calling_place())


class StaticModule(StaticFunction):
    """What `to_static` makes of a module. It has that module's class and attributes."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._function)  # so that a parent finds its parameters

    def __getattr__(self, name: str) -> Any:
        if name in _OWN_ATTRIBUTES or name.startswith("__"):
            raise AttributeError(name)
        value = getattr(self._function, name)
        if name not in _CHAINING_METHODS:
            return value

        def method(*args: Any, **kwargs: Any) -> Any:
            result = value(*args, **kwargs)
            return self if result is self._function else result

        return functools.update_wrapper(method, value)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _OWN_ATTRIBUTES:
            super().__setattr__(name, value)
        else:
            setattr(self._function, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._function, name)

    def __dir__(self) -> set[str]:
        return {*dir(self._function), "capture_count", "code"}


_OWN_ATTRIBUTES = {*StaticFunction.__annotations__, "__wrapped__"}
_CHAINING_METHODS = ("apply", "eval", "requires_grad_", "to", "train")


class _BoundFunctions(dict[StaticFunction, Any]):
    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ()  # a copy of the instance captures for itself


def _warn_of_frozen_state(made: Capture) -> None:
    """A program has no guards, so it takes every run for the call that was captured."""
    if labels := [slot.holder.label(slot.key) for slot in made.assumptions.rewritten]:
        message = (
            f"the function reads and changes {', '.join(labels)}, but its program keeps the "
            "present value in every run. Step a schedule outside the program, and keep other "
            "state in tensors that are written in place."
        )
        warnings.warn_explicit(message, RuntimeWarning, *calling_place())


def _still_tensors(slots: tuple[Slot, ...]) -> tuple[Slot, ...]:
    """The slots to take as arguments: those given new tensors, such as a recurrent state.

    Parameters stay themselves, because optimizers know them by identity, and so do recipes, which
    an argument would determine.
    """

    def holds_data(slot: Slot) -> bool:
        leaves = [x for x in trees.leaves(slot.holder.get(slot.key)) if type(x) not in ATOMS]
        return bool(leaves) and all(
            type(x) is Tensor and x.grad_req == "null" and x.is_determined for x in leaves
        )

    return tuple(dict.fromkeys(filter(holds_data, slots)))


def _summary(error: Exception) -> str:
    return "; ".join(line.strip() for line in str(error).splitlines()[:2])


def _changed_argument(old: Capture, new: Capture) -> str:
    for path, value in new.values.items():
        if not same(value, old.values.get(path, value)):
            return f"the argument {path} changed from {old.values[path]!r:.40} to {value!r:.40}"
    return "the structure of the arguments changed"


@overload
def to_static(
    function: Callable[..., Any],
    /,
    *,
    input_spec: Specs = None,
    backend: str | None = None,
    **options: Any,
) -> StaticFunction: ...


@overload
def to_static(
    *, input_spec: Specs = None, backend: str | None = None, **options: Any
) -> Callable[[Callable[..., Any]], StaticFunction]: ...


def to_static(
    function: Any = None, /, *, input_spec: Specs = None, backend: str | None = None, **options: Any
) -> Any:
    """Make a function or a module run as a compiled program. It also serves as a decorator.

    The result does what the eager code does, or raises ConversionError. It is captured at the first
    call, and again when something that it depends on has changed, other than tensors' values.

    `input_spec` has a TensorSpec, a container of them, or None for each parameter. The sizes that
    it leaves open can change without a new capture. So can any other, once it has changed.

    With a `backend`, each program that is captured goes through `optimize_for(backend, **options)`.

    A module's attributes and methods are those of the result too.
    """
    if backend is None and options:
        raise ValueError(f"to_static: unknown options {sorted(options)}; options need a backend")
    backends = () if backend is None else (_checked(backend, options),)
    if input_spec is not None and not (
        isinstance(input_spec, (list, tuple))
        and all(leaf is None or isinstance(leaf, TensorSpec) for leaf in trees.leaves(input_spec))
    ):
        raise TypeError(f"to_static: input_spec must be a list of TensorSpecs, not {input_spec!r}")
    if function is None:
        return functools.partial(_make_static, input_spec=input_spec, backends=backends)
    return _make_static(function, input_spec, backends)


def _checked(backend: str, options: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """So that a wrong name or option raises now, and not at the first call."""
    for name in options.keys() & {"shapes", "dtypes"}:
        raise ValueError(f"{name} is for a Program; a static function takes input_spec instead")
    Optimization(backend, options)
    return backend, options


def _make_static(function: Any, input_spec: Specs, backends: Backends) -> Any:
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(_make_static(function.__func__, input_spec, backends))
    if isinstance(function, StaticFunction):
        input_spec, backends = input_spec or function._input_spec, backends or function._backends
        function = function._function
    if not callable(function):
        raise TypeError(f"to_static: expected a function or a module, not {function!r}")
    kind = StaticModule if isinstance(function, ambi.nn.Module) else StaticFunction
    return kind(function, input_spec, backends)


to_static.__module__ = "ambi"
