"""One call of optimize_for, and how a backend written in Python is fitted to the partitioner."""

import contextlib
import inspect
import operator
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import ambi
from ambi import _native
from ambi._native import Tensor
from ambi.static._graph import Node, Value, nodes_of

registered: dict[str, Any] = {}

_HOOKS = {"rewrite": 2, "supports": 1, "review": 1, "compile": 1}  # the arguments before options


def names() -> list[str]:
    return sorted({*_native.backend_names(), *registered})


class Optimization:
    """A backend with its options. Making one checks them."""

    def __init__(self, backend: str, options: Mapping[str, Any]) -> None:
        if not isinstance(backend, str):
            raise TypeError(f"a backend is given by name, one of {names()}, not as {backend!r}")
        self.name, self.options = backend, dict(options)
        self.backend: Any = registered.get(backend)
        if self.backend is None:
            _native.check_backend(backend, self._option_texts(), names())
            return
        self.after_native = getattr(self.backend, "after_native", False)
        self.taken = {
            hook: _option_names(getattr(self.backend, hook), positional)
            for hook, positional in _HOOKS.items()
            if hasattr(self.backend, hook)
        }
        if None in self.taken.values():
            return
        known = {name for taken in self.taken.values() for name in taken or ()}
        known |= {"fold_batch_norm"} if self.after_native else set()
        for name in options.keys() - known:
            listed = ", ".join(map(repr, sorted(known))) or "none"
            raise ValueError(f"the backend {backend!r} has no option {name!r}; it knows {listed}")

    def call(self, hook: str, *arguments: Any) -> Any:
        """Each hook of a Python backend gets the options that it takes."""
        taken = self.taken[hook]
        options = {k: v for k, v in self.options.items() if taken is None or k in taken}
        return getattr(self.backend, hook)(*arguments, **options)

    def _option_texts(self) -> list[str]:
        return [
            text
            for name, value in self.options.items()
            for text in (name, str(value).lower() if isinstance(value, bool) else str(value))
        ]

    def apply(self, program: _native.Program, wrap: Callable[..., Any]) -> Any:
        """The new native program. `wrap` makes a Program of a subgraph's."""
        if self.backend is None:
            return _native.optimize(program, self.name, self._option_texts())
        hooks = "rewrite" in self.taken, "supports" in self.taken
        for_native = self._option_texts() if self.after_native else None
        return _native.optimize_with(program, self.name, _Adapter(self, wrap), *hooks, for_native)


def reopened(program: _native.Program, wrap: Callable[..., Any]) -> Any:
    """A loaded program, with its partitions handed back to the Python backends that are known."""
    for name, backend in list(registered.items()):
        try:
            if hasattr(backend, "supports"):
                program = _native.reopen_with(program, name, _Adapter(Optimization(name, {}), wrap))
        except RuntimeError as error:
            message = f"Ambi's own kernels will run what was saved for the backend {name!r}"
            warnings.warn(f"{message}: {error}", RuntimeWarning, stacklevel=4)
    return program


def _option_names(method: Any, positional: int) -> list[str] | None:
    """None if it takes any."""
    try:
        parameters = list(inspect.signature(method).parameters.values())
    except (TypeError, ValueError):
        return None
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        return None
    return [p.name for p in parameters[positional:] if p.kind is not p.VAR_POSITIONAL]


def known_shapes(shapes: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    """As the library takes them, with -1 for a size that stays as it is."""
    known = {}
    for name, shape in shapes.items():
        try:
            known[name] = tuple(-1 if size is None else operator.index(size) for size in shape)
        except TypeError:
            message = f"the shape of {name!r} must be a sequence of ints and Nones, not {shape!r}"
            raise TypeError(message) from None
    return known


class _Adapter:
    """What python/native/static/backends.c calls."""

    def __init__(self, optimization: Optimization, wrap: Callable[..., Any]) -> None:
        self._name, self._call = optimization.name, optimization.call
        self._reviews, self._wrap = "review" in optimization.taken, wrap

    def rewriter(self, graph: Any) -> Callable[[int, tuple[Tensor, ...]], list[Tensor] | None]:
        nodes = nodes_of(graph)
        tensors: dict[Value, Tensor] = {}

        def rewrite(position: int, inputs: tuple[Tensor, ...]) -> list[Tensor] | None:
            tensors.update(zip(nodes[position].inputs, inputs, strict=True))
            with _blaming(self._name, "rewrite"):
                made = self._call("rewrite", nodes[position], tensors)
                return None if made is None else _as_tensors(made)

        return rewrite

    def select(self, graph: Any) -> list[list[int]]:
        nodes = nodes_of(graph)
        positions = {node: position for position, node in enumerate(nodes)}
        patterns = []
        with _blaming(self._name, "supports"):
            for node in nodes:
                if answer := self._call("supports", node):
                    patterns.append([positions[n] for n in (node, *_other_nodes(answer))])
        return patterns

    def review(self, subgraph: tuple[Any, Any]) -> bool:
        with _blaming(self._name, "review"):
            return not self._reviews or bool(self._call("review", self._wrap(*subgraph)))

    def compile(self, subgraph: tuple[Any, Any]) -> Callable[..., list[Tensor]]:
        name = self._name
        with _blaming(name, "compile"):
            if not callable(compiled := self._call("compile", self._wrap(*subgraph))):
                raise TypeError(f"it returned {compiled!r:.60} instead of a callable")

        def run(*inputs: Tensor) -> list[Tensor]:
            with _blaming(name, "a run"):
                outputs = _as_tensors(compiled(*inputs))
                if any(x.is_lazy for x in outputs):
                    raise TypeError("it gave a lazy tensor, which has no value")
                return outputs

        return run


def _other_nodes(answer: Any) -> list[Node]:
    """Those of a pattern, from what `supports` gave."""
    if isinstance(answer, Node):
        return [answer]
    others = list(answer) if isinstance(answer, Iterator | list | tuple | set | frozenset) else []
    if not all(isinstance(other, Node) for other in others):
        raise TypeError(f"it gave {answer!r:.60}, which is neither a bool nor nodes")
    return others


def _as_tensors(outputs: Any) -> list[Tensor]:
    return [ambi.asarray(x) for x in (outputs if isinstance(outputs, list | tuple) else [outputs])]


@contextlib.contextmanager
def _blaming(backend: str, stage: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        message = f"the backend {backend!r} failed in {stage}: {type(error).__name__}: {error}"
        # An index out of range is the user's, and the same error with any backend.
        kind = next((k for k in (IndexError, MemoryError) if isinstance(error, k)), RuntimeError)
        raise kind(message) from error
