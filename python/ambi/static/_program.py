"""Programs as users hold them, and descriptions of their inputs."""

import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import ambi
from ambi import _native
from ambi.static import _trees as trees

Size = int | str | None


class TensorSpec:
    """The shape and dtype of an input.

    A size may be a name or None, and then differs from call to call. Sizes of one name are equal.
    """

    __slots__ = ("_example", "dtype", "shape")

    def __init__(self, shape: Iterable[Size], dtype: Any = "float32") -> None:
        if isinstance(shape, str) or not isinstance(shape, Iterable):
            raise TypeError(f"TensorSpec: the shape must be a sequence of sizes, not {shape!r}")
        self.shape = tuple(_checked_size(size) for size in shape)
        self._example = ambi.zeros((), dtype=dtype)
        self.dtype = self._example.dtype

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorSpec, (self.shape, self.dtype.name)

    def __repr__(self) -> str:
        return f"TensorSpec({self.shape}, {self.dtype})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TensorSpec):
            return NotImplemented
        return (self.shape, self.dtype) == (other.shape, other.dtype)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))


def _checked_size(size: Size) -> Size:
    if size is None or isinstance(size, str):
        return size
    if operator.index(size) < 0:
        raise ValueError(f"TensorSpec: the size {size} is negative; use None for one that varies")
    return operator.index(size)


class Node(NamedTuple):
    """One operation of a program."""

    op: str


class Program:
    """A captured computation, as `static_fn.program(*args)` gives it.

    Call it with its input tensors, by position or name. Python values among the function's
    arguments, and the Python state that it read, are fixed in it. Tensors that it read from
    outside are read again on each call.
    """

    _program: _native.Program
    _names: list[str]
    _steps: tuple[Any, ...]

    def __init__(self) -> None:
        self._program, self._names, self._steps = _native.trace(list), [], ((None, None),)

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        tensors = [*inputs]
        if len(inputs) != len(self._names) or any(map(trees.contents_of, inputs)):
            leaves = list(trees.leaves(inputs))
            tensors = leaves if all(map(trees.is_tensor, leaves)) else tensors
        if len(tensors) > len(self._names) or named.keys() != {*self._names[len(tensors) :]}:
            raise TypeError(
                f"the program takes the inputs ({', '.join(self._names)}), "
                f"but got {len(tensors)} by position and {sorted(named)} by name"
            )
        tensors += [named[name] for name in self._names[len(tensors) :]]
        return _native.run_steps(self._steps, self._program.call(tensors))

    @property
    def nodes(self) -> list[Node]:
        """The top-level operations, in order."""
        return [Node(op) for op, _ in self._program.ops()]

    def __str__(self) -> str:
        return str(self._program.text(False))

    def __repr__(self) -> str:
        return f"<Program({', '.join(self._names)}) of {len(self.nodes)} nodes>"

    def _compiled_text(self) -> str:
        return str(self._program.text(True))
