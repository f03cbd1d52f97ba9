"""The nodes and values of a program, as users and backends see them."""

from typing import Any, NamedTuple

from ambi._native import dtype


class Value:
    """What a node reads or makes. A size that is symbolic is a string, equal for equal sizes."""

    __slots__ = ("constant", "dtype", "is_weight", "producer", "shape", "uses")

    shape: tuple[int | str, ...]
    dtype: dtype
    uses: int  # by nodes, and as an output
    is_weight: bool  # it is computed from constants and variables alone, and seldom changes
    constant: complex | None  # the number, if it is a 0-d constant
    producer: "Node | None"

    def __init__(self, *facts: Any) -> None:
        self.shape, self.dtype, self.uses, self.is_weight, self.constant = facts
        self.producer = None

    def __repr__(self) -> str:
        return f"<Value {self.dtype}[{', '.join(map(str, self.shape))}]>"


class Node:
    """One operation of a program."""

    __slots__ = ("attributes", "inputs", "op", "outputs")

    def __init__(
        self,
        op: str,
        inputs: tuple[Value, ...],
        outputs: tuple[Value, ...],
        attributes: dict[str, Any],
    ) -> None:
        self.op, self.inputs, self.outputs, self.attributes = op, inputs, outputs, attributes
        for value in outputs:
            value.producer = self

    def __repr__(self) -> str:
        return f"<Node {self.op}>"


class Partition(NamedTuple):
    """A subgraph that a backend has taken."""

    backend: str
    ops: tuple[str, ...]


def nodes_of(graph: Any) -> list[Node]:
    """The nodes of a block, from the tuples that python/native/static/graphs.c makes."""
    facts, nodes = graph
    value = [Value(*item) if item else None for item in facts].__getitem__

    def values(names: tuple[int, ...]) -> Any:
        return tuple(map(value, names))

    return [Node(op, values(ins), values(outs), attributes) for op, ins, outs, attributes in nodes]
