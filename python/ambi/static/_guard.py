"""Building a program by running code under `program_guard`."""

import contextlib
import enum
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

import ambi
from ambi import _native
from ambi._native import MISSING, Tensor
from ambi.init import Initializer
from ambi.static import _draft
from ambi.static._blocks import heap as _heap
from ambi.static._code.blame import advise_under_guard
from ambi.static._code.source import refusal
from ambi.static._outside import watcher as _watcher
from ambi.static._outside.holders import Holder
from ambi.static._outside.state import State, is_count
from ambi.static._outside.tracebacks import for_user
from ambi.static._program import Program, Size, TensorSpec
from ambi.static._rewriting.conversion import convert
from ambi.static._turns import building
from ambi.static._values import lists as _lists
from ambi.static._values import trees

_LONGEST_SIZE_NAME = 47  # in bytes
_PLAIN = (bool, int, float, complex, str, bytes, np.ndarray)


def _draft_of(program: Program, role: str) -> _draft.Draft:
    if not isinstance(program, Program):
        raise TypeError(f"program_guard: {role} must be a Program, not {type(program).__name__}")
    if program._pending:
        raise ValueError(f"program_guard: {role} came from optimize_for, and cannot grow")
    if program._draft is None:
        raise ValueError(
            f"program_guard: {role} was captured from a function, and cannot grow; call it under "
            "the guard of a new Program"
        )
    return program._draft


def _note_caller() -> None:
    _native.add_user_file(_watcher.calling_place()[0])


@contextlib.contextmanager
def program_guard(main: Program, startup: Program | None = None) -> Iterator[None]:
    """Record this thread's operations in `main`, instead of running them.

    Layers and variables made here keep their values between runs, and their initializers go to
    `startup`. With no startup, each is initialised when it is first needed. Guards nest, and a
    program that is guarded again grows.
    """
    if main is startup:
        raise ValueError("program_guard: the main and the startup program must be two programs")
    initializers = None if startup is None else _draft_of(startup, "the startup program")
    with _draft_of(main, "the main program").guarded(initializers):
        _note_caller()
        try:
            yield
        except _native.ConversionError as error:
            advise_under_guard(error)
            raise


def _current(function: str, name: str) -> _draft.Guard:
    if not isinstance(name, str):
        raise TypeError(f"{function}: the name must be a string, not {type(name).__name__}")
    if not name or "\0" in name:
        raise ValueError(f"{function}: {name!r} cannot be a name")
    if (guard := _draft.current()) is None:
        raise RuntimeError(f"{function}({name!r}) can only be called under static.program_guard")
    _note_caller()
    return guard


def data(name: str, shape: Iterable[Size], dtype: Any = "float32") -> Tensor:
    """An input of the program, which `Executor.run` takes from `feed[name]`.

    A size may be a name or None, and then differs from run to run. Sizes of one name are equal.
    """
    draft = _current("data", name).main
    with _draft.outside():
        spec = TensorSpec(shape, dtype)
    if name in draft.inputs:
        raise ValueError(f"data: the program already has an input named {name!r}")
    sizes = tuple(
        _size_name(name, axis) if size is None else size for axis, size in enumerate(spec.shape)
    )
    tensor: Tensor = _native.trace_input(name, sizes, spec._example, False)
    draft.inputs[name] = spec.dtype
    return tensor


def _size_name(name: str, axis: int) -> str | None:
    """What errors call a size, so that they name the feed."""
    text = f"{name}.shape[{axis}]"
    return text if len(text.encode()) <= _LONGEST_SIZE_NAME else None


def get_variable(
    name: str,
    shape: Iterable[int] | None = None,
    dtype: Any = None,
    initializer: Initializer | None = None,
) -> Tensor:
    """The variable of this name in the main or the startup program, made now if there is none.

    A new one is float32 and zeros by default, and needs no gradient until it is asked to.
    """
    guard = _current("get_variable", name)
    sizes = None if shape is None else tuple(shape)
    variable = next((d.named[name] for d in guard.drafts() if name in d.named), None)
    if variable is None:
        if sizes is None:
            raise ValueError(
                f"get_variable: there is no variable {name!r}, and a new one needs a shape"
            )
        variable = ambi.undetermined(sizes, dtype, initializer)
    elif sizes not in (None, variable.shape):
        raise ValueError(f"get_variable: {name!r} has shape {variable.shape}, not {sizes}")
    elif dtype is not None and variable.dtype != ambi.dtype(dtype):
        raise TypeError(f"get_variable: {name!r} is {variable.dtype}, not {ambi.dtype(dtype)}")
    for draft in guard.drafts():
        draft.named.setdefault(name, variable)
        draft.labels[variable] = name
    return variable


def inline(static: Any, args: tuple[Any, ...], kwargs: dict[str, Any] | None) -> Any:
    """Call a static function in a trace, which takes its operations and its control flow."""
    function, kwargs = static._function, kwargs or {}
    guard = _draft.current()
    if guard is None or _watcher.current():
        return convert(function)(*args, **kwargs)
    try:
        with building:
            return _watched(guard.main, function, *_with_tensors((args, kwargs)))
    except Exception as error:
        for_user(error)
        raise


def _watched(draft: Any, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """As in a capture, but unless it fails, what the function does to Python's objects stays."""
    state = State()
    watcher = _watcher.Watcher(state, function)
    state.visit((args, kwargs), "an argument", "")
    state.visit(getattr(function, "__self__", None), "self", "self")
    state.visit(function, getattr(function, "__name__", "self"), "self")
    try:
        try:
            result = watcher.run(function, args, kwargs)
            _heap.finish(state)
        except _native.ConversionError as error:
            raise watcher.located(error) from None
        _check_state(state, watcher)
        watcher.check_handlers(draft)
    except BaseException:
        state.restore()
        raise
    return result


def _with_tensors(value: Any) -> Any:
    """The arguments with a tensor for each NumPy array. Containers without one stay themselves."""
    if type(value) in trees.ARRAYS:
        return ambi.asarray(value)
    contents = trees.contents_of(value)
    if contents is None or not any(type(leaf) in trees.ARRAYS for leaf in trees.leaves(value)):
        return value
    items = tuple(map(_with_tensors, contents[1]))
    if isinstance(value, tuple):
        return tuple.__new__(type(value), items)
    return trees.fill(trees.empty(type(value)), contents[0], items)


def _check_state(state: State, watcher: _watcher.Watcher) -> None:
    """Refuse what Python hands from call to call, as none runs between the runs."""
    for holder in state.holders.values():
        for key, value in state.writes(holder).items():
            old = holder.before.get(key, MISSING)
            if isinstance(old, Tensor) and not old.is_lazy and getattr(value, "is_lazy", False):
                problem = f"tensor in {holder.label(key)}; write into the old one"
            elif state.reads(holder, key) and _is_carried(holder, key, old, value):
                problem = f"value of {holder.label(key)}; keep it in a tensor, and write into that"
            else:
                continue
            raise refusal(
                f"under a guard, the next run would not see the new {problem}, with `[...] =`",
                watcher.place_of(holder.owner, holder.name, key),
            )


def _is_carried(holder: Holder, key: Any, old: Any, new: Any) -> bool:
    """Whether a store may be an update of a Python value, such as a counter."""
    if _lists.is_array(holder.owner):  # the list has become part of the program
        return False
    if isinstance(holder.owner, ambi.nn.Module) and key == "training":  # set whatever it was
        return False
    if old is MISSING:  # as `counts[key] += 1` does in a Counter
        return isinstance(holder.owner, dict) and not holder.named and is_count(new)
    return _is_plain(old)


def _is_plain(value: Any) -> bool:
    if type(value) is tuple:
        return any(map(_is_plain, value))
    return type(value) in _PLAIN or issubclass(type(value), (np.generic, enum.Enum))
