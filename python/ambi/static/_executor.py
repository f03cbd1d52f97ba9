"""Running a program on named arrays."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

import ambi
from ambi import _native
from ambi._native import Tensor
from ambi.static import _draft
from ambi.static._code.source import refusal
from ambi.static._outside import watcher as _watcher
from ambi.static._outside.tracebacks import for_user
from ambi.static._program import Program
from ambi.static._steps import Steps
from ambi.static._values import lists as _lists
from ambi.static._values import trees

MAX_RUNS = 32  # kept by one program; the oldest goes first

_RANKS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}  # of the kinds of dtype


class _Run(NamedTuple):
    """A draft, finished for one list of fetches and one set of feeds."""

    revision: Any
    program: _native.Program
    steps: tuple[Any, ...]
    kept: list[Any]  # the objects whose ids are in the run's key


class Executor:
    """Runs programs on a device."""

    def __init__(self, device: str = "cpu") -> None:
        if device != "cpu":
            raise ValueError(f"Executor: unknown device {device!r}; the known one is 'cpu'")
        self.device = device

    def __repr__(self) -> str:
        return f"Executor({self.device!r})"

    def run(
        self, program: Program, feed: Mapping[str, Any] | None = None, fetch_list: Any = None
    ) -> list[Any]:
        """Do what the fetches need, and every effect in order. Return a list of NumPy arrays.

        `feed` maps the names of inputs to arrays; one that nothing needs may be left out.
        `fetch_list` is a tensor, a tensor array or a list of them; any list whose length is fixed
        counts as the last. A variable is fetched as the run leaves it, and a tensor array as a
        list. A captured program gives its own results instead.
        """
        try:
            return _run(program, feed, fetch_list)
        except Exception as error:
            if isinstance(error, _native.ConversionError) and "\n  File " not in str(error):
                error.args = refusal(str(error), _watcher.calling_place()).args
            for_user(error)
            raise


def _run(program: Program, feed: Mapping[str, Any] | None, fetch_list: Any) -> list[Any]:
    if not isinstance(program, Program):
        raise TypeError(f"Executor.run takes a Program, not {type(program).__name__}")
    if feed is not None and not isinstance(feed, Mapping):
        raise TypeError(f"the feed must map names to arrays, not be a {type(feed).__name__}")
    if _watcher.current():
        raise _native.ConversionError(
            "a static function cannot use an Executor; run the program outside, or call it"
        )
    with _draft.outside(), ambi.no_grad():
        inputs = _inputs(program._inputs(), feed or {})
        if program._draft is None:
            return _run_captured(program, inputs, fetch_list)
        # Whether a list of known length is an array depends only on how its loop was traced.
        spread = _lists.is_array(fetch_list) and type(fetch_list._length()) is int
        run = prepared(program, program._draft, _as_list(fetch_list), inputs)
        values = _native.run_steps(run.steps, run.program.call(list(inputs.values())))
        return [_to_numpy(value, copy=False) for value in (values[0] if spread else values)]


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return (
        list(value) if isinstance(value, (list, tuple)) and not _lists.is_array(value) else [value]
    )


def _run_captured(program: Program, inputs: dict[str, Tensor], fetch_list: Any) -> list[Any]:
    if _as_list(fetch_list):
        raise ValueError("a captured program gives its own results, and takes no fetch_list")
    for name in program._inputs().keys() - inputs.keys():
        raise ValueError(f"the feed lacks {name!r}, which this run needs")
    return [_to_numpy(value, copy=True) for value in _as_list(program(**inputs))]


def _inputs(declared: Mapping[str, Any], feed: Mapping[str, Any]) -> dict[str, Tensor]:
    """The feed as tensors, in the order of the program's inputs."""
    for name in feed.keys() - declared.keys():
        raise ValueError(f"the feed has {name!r}, but the program's inputs are {list(declared)}")
    return {
        name: _input(name, feed[name], dtype) for name, dtype in declared.items() if name in feed
    }


def _input(name: str, value: Any, dtype: Any) -> Tensor:
    """Python numbers are weak, and take the input's dtype. The program checks all else."""
    try:
        tensor = ambi.asarray(value)
        weak = tensor.dtype != dtype and not hasattr(value, "dtype")
        if weak and (not tensor.size or _RANKS[tensor.dtype.kind] <= _RANKS[dtype.kind]):
            tensor = ambi.asarray(value, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise type(error)(f"the feed for {name!r}: {error}") from None
    if tensor.is_lazy:
        raise TypeError(f"the feed for {name!r} is a lazy tensor, which has no value")
    return tensor.detach()


def _key(value: Any, kept: list[Any]) -> Any:
    """What tells one fetch from another. A list may have changed since it was last fetched."""
    if (contents := trees.contents_of(value)) is not None:
        return type(value), contents[0], *(_key(item, kept) for item in contents[1])
    if isinstance(value, (str, bytes)):
        raise TypeError(f"fetch_list takes tensors, not the name {value!r}")
    kept.append(_lists.save(value) if _lists.is_array(value) else value)
    return id(kept[-1])


def prepared(
    owner: Program, draft: _draft.Draft, fetches: list[Any], inputs: Mapping[str, Tensor]
) -> _Run:
    kept: list[Any] = [owner._pending]
    key = tuple(inputs), id(owner._pending), _key(fetches, kept)
    run: _Run | None = draft.runs.get(key)
    if run and run.revision == draft.revision():
        return run
    with draft.resumed():
        steps = Steps({})
        for x in kept:
            if isinstance(x, Tensor) and not x.is_lazy:  # it is read after the run, not by it
                steps.known[id(x)] = steps.call(Tensor.copy, steps.constant(x))
        try:
            last = steps.build(fetches)
        except TypeError as error:
            raise TypeError(f"fetch_list takes tensors and tensor arrays, not a {error}") from None
        program = owner._finished(draft.finish(steps.results, inputs), inputs)
        run = _Run(draft.revision(), program, steps.finish(last, 0), kept)
        current = [item for item in draft.runs.items() if item[1].revision == run.revision]
        draft.runs = dict([*current, (key, run)][-MAX_RUNS:])
    return run


def _to_numpy(value: Any, copy: bool) -> Any:
    if isinstance(value, Tensor):
        return value.numpy().copy() if copy else value.numpy()
    if (contents := trees.contents_of(value)) is None:
        return (
            np.asarray(value)
            if isinstance(value, (int, float, complex, np.number, np.bool_))
            else value
        )
    items = tuple(_to_numpy(item, copy) for item in contents[1])
    if isinstance(value, tuple):
        return tuple.__new__(type(value), items)
    return trees.fill(trees.empty(type(value)), contents[0], items)
