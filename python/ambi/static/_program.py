"""Programs as users hold them, and descriptions of their inputs."""

import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import ambi
from ambi import _native
from ambi._native import Tensor
from ambi._printing import escaped
from ambi._state import copy_into, fits
from ambi.static._backends import Optimization, known_shapes
from ambi.static._draft import Draft, name_all, outside
from ambi.static._graph import Node, Partition, nodes_of
from ambi.static._profile import KernelTime, Profile
from ambi.static._values import trees

Size = int | str | None


class TensorSpec:
    """The shape and dtype of an input.

    A size may be a name or None, and then differs from call to call. Sizes of one name are equal.
    """

    __module__ = "ambi"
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


class _Step(NamedTuple):
    """One call of optimize_for."""

    optimization: Optimization
    shapes: Mapping[str, tuple[int, ...]]

    def apply(self, program: Any, names: Iterable[str]) -> Any:
        if self.shapes:
            program = _native.specialize(program, [self.shapes.get(name) for name in names])
        return self.optimization.apply(program, Program._of_subgraph)


class Program:
    """A computation: a new one to build under `program_guard`, or one from `.program(*args)`.

    Call a captured program with its input tensors, by position or name. Python values among the
    function's arguments, and the Python state that it read, are fixed in it. Tensors that it read
    from outside are its variables, and are read again on each call.
    """

    _unguarded_ = ("_draft",)

    _draft: Draft | None = None
    _pending: tuple[_Step, ...] = ()  # for each program that an executor makes of the draft
    _shown: tuple[Any, Any] = None, None  # a revision of the draft, and the whole after those
    # What a captured program has instead:
    _program: _native.Program
    _names: list[str]
    _steps: tuple[Any, ...] | None  # that make the result; without them it is a list
    _labels: Mapping[Tensor, str]
    _result_names: list[str] | None = None  # where they do not follow from the steps
    _graph: Any = None  # of a subgraph, with what the program around it knows of its inputs

    def __init__(self) -> None:
        self._draft = Draft()

    @classmethod
    def _captured(cls, program: Any, names: list[str], steps: Any, function: Any) -> Self:
        """A module's parameters and buffers keep their names."""
        self = cls.__new__(cls)
        self._program, self._names, self._steps = program, names, steps
        module = getattr(function, "__self__", function)
        named = hasattr(type(module), "named_parameters")
        members = (*module.named_parameters(), *module.named_buffers()) if named else ()
        self._labels = {tensor: name for name, tensor in members}
        return self

    @classmethod
    def _of_subgraph(cls, body: Any, graph: Any) -> Self:
        self = cls._captured(body, [f"input_{i}" for i in range(len(body.dtypes()))], None, None)
        self._graph = graph
        return self

    def _inputs(self) -> Mapping[str, Any]:
        """The dtype of each input, by name."""
        if self._draft:
            return self._draft.inputs
        return dict(zip(self._names, self._program.dtypes(), strict=True))

    def _native_program(self) -> Any:
        if self._draft is None:
            return self._program
        if not self._pending:
            return self._draft.whole()
        if self._shown[0] != self._draft.revision():
            whole = self._draft.whole()
            self._shown = self._draft.revision(), self._finished(whole, self._draft.inputs)
        return self._shown[1]

    def _finished(self, program: Any, names: Iterable[str]) -> Any:
        """A native program of the draft, which takes these inputs, as the backends leave it."""
        with outside():
            for step in self._pending:
                program = step.apply(program, names)
        return program

    def _variable_names(self) -> dict[Tensor, str]:
        return {tensor: name for name, tensor in self.variables().items()}

    def _arguments(self, inputs: tuple[Any, ...], named: dict[str, Any]) -> list[Any]:
        names, tensors = list(self._draft.inputs) if self._draft else self._names, [*inputs]
        if len(inputs) != len(names) or any(map(trees.contents_of, inputs)):
            leaves = list(trees.leaves(inputs))
            tensors = leaves if all(map(trees.is_tensor, leaves)) else tensors
        if len(tensors) > len(names) or named.keys() != {*names[len(tensors) :]}:
            raise TypeError(
                f"the program takes the inputs ({escaped(', '.join(names))}), "
                f"but got {len(tensors)} by position and {sorted(named)} by name"
            )
        return tensors + [named[name] for name in names[len(tensors) :]]

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        if self._draft:
            raise TypeError("a program built under a guard has no results; use Executor.run")
        results = self._program.call(self._arguments(inputs, named))
        return list(results) if self._steps is None else _native.run_steps(self._steps, results)

    def optimize_for(
        self,
        backend: str,
        *,
        shapes: Mapping[str, Iterable[int | None]] | None = None,
        dtypes: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Self:
        """A new program in which the backend runs the subgraphs that it takes.

        It has the same inputs, results, variables and gradients. `shapes` fixes symbolic sizes of
        inputs, by name; a size of None stays as it is. `dtypes` must agree with the program.
        """
        if not all(isinstance(known, Mapping | None) for known in (shapes, dtypes)):
            raise TypeError(
                f"shapes and dtypes must map the names {list(self._inputs())} to values"
            )
        step = _Step(Optimization(backend, options), known_shapes(shapes or {}))
        self._check_known(step.shapes, dtypes or {})
        new = object.__new__(type(self))
        vars(new).update(vars(self), _graph=None)
        if self._draft:
            new._pending, new._shown = (*self._pending, step), (None, None)
            new._native_program()  # so that errors are raised now
        else:
            with outside():
                new._program = step.apply(self._program, self._names)
        return new

    def _check_known(self, shapes: Mapping[str, Any], dtypes: Mapping[str, Any]) -> None:
        inputs = self._inputs() if shapes or dtypes else {}
        for name in {*shapes, *dtypes} - inputs.keys():
            raise ValueError(f"the program has no input {name!r}, only {list(inputs)}")
        for name, dtype in dtypes.items():
            if (wanted := TensorSpec((), dtype).dtype) != inputs[name]:
                raise TypeError(
                    f"the input {name!r} is {inputs[name]}, not {wanted}; a program's dtypes are "
                    f"fixed when it is made, so make it for {wanted}"
                )

    @property
    def partitions(self) -> list[Partition]:
        """The subgraphs that backends have taken, in order, those in branches and loops too."""
        found = _native.program_partitions(self._native_program())
        return [Partition(name, tuple(op for op, _ in body.ops())) for name, body in found]

    def save(self, path: str | os.PathLike[str], fetch_list: Any = None) -> None:
        """Write the program, with the present values of its variables, as one .ambi file.

        A program that was built under a guard returns `fetch_list`, or else a list of the values
        that nothing reads, last first. `static.load` and the `ambi` command read the file.
        """
        from ambi.static._files import save  # It builds on this module.

        save(self, path, fetch_list)

    def save_kernels(self, path: str | os.PathLike[str]) -> None:
        """Build the fused kernels for a host with no C compiler, as `ambi compile` does."""
        self._with_kernels(_native.save_kernels, path)

    def load_kernels(self, path: str | os.PathLike[str]) -> None:
        """Use the kernels in this file for calls that record no gradient. Do it before the first.

        The file is machine code: load only one that you trust.
        """
        self._with_kernels(_native.load_kernels, path)

    def _with_kernels(self, act: Any, path: str | os.PathLike[str]) -> None:
        if self._draft:
            raise TypeError(
                "the kernels of a program built under a guard depend on what is fetched; "
                "save it, and use the program that static.load gives"
            )
        with outside():
            act(self._program, os.fsencode(path))

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Program cannot be pickled or copied; use save() and static.load()")

    @property
    def random_seed(self) -> int | None:
        """With a seed, the program's draws and initializers have a stream of their own.

        Setting it starts that stream afresh. With None, they draw from `ambi.random`.
        """
        return self._draft.seed if self._draft else None

    @random_seed.setter
    def random_seed(self, seed: int | None) -> None:
        if self._draft is None:
            raise ValueError("a captured program draws as its function does; use ambi.random.seed")
        seed = None if seed is None else operator.index(seed)
        if seed is not None and not 0 <= seed < 2**64:
            raise ValueError(f"random_seed must be between 0 and 2**64 - 1, not {seed}")
        _native.draft_seed(self._draft.handle, seed)
        self._draft.seed = seed

    def variables(self) -> dict[str, Tensor]:
        """The tensors that the program keeps between runs, by name. They are not copies."""
        if self._draft:
            return self._draft.variables()
        return name_all(self._program.variables(), self._labels)

    def load_variables(self, values: Mapping[str, Any]) -> None:
        """Copy arrays into some of the variables, by name. It raises before it changes anything."""
        own = self.variables()
        with outside():
            given = {name: ambi.asarray(value) for name, value in values.items()}
            for name, value in given.items():
                if name not in own:
                    raise ValueError(f"the program has no variable {name!r}, only {list(own)}")
                if not fits(own[name], value):
                    raise ValueError(
                        f"the variable {name!r} has shape {own[name].shape}, not {value.shape}"
                    )
            for name, value in given.items():
                copy_into(own[name], value)

    @property
    def nodes(self) -> list[Node]:
        """The top-level operations, in order."""
        return nodes_of(self._graph or _native.program_graph(self._native_program()))

    def to_dot(self) -> str:
        """The program as a graph in Graphviz's language, with each block as a cluster."""
        return str(self._native_program().dot(self._variable_names()))

    def profile(self, /, *inputs: Any, **named: Any) -> Profile:
        """Run the whole program once, with its effects, and give the time of each kernel."""
        program = self._native_program()
        with outside():
            rows = program.profile(self._arguments(inputs, named))
        return Profile(KernelTime(*row) for row in rows)

    def __str__(self) -> str:
        return str(self._native_program().text(self._variable_names()))

    def __repr__(self) -> str:
        names = escaped(", ".join(self._inputs()))
        return f"<Program({names}) of {len(self._native_program().ops())} nodes>"

    def _compiled_text(self) -> str:
        return str(self._native_program().compiled_text())
