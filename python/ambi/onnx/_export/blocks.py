"""A block of a program as an ONNX graph: its sizes, its checks, its branches and its loops.

python/native/export/describe.c makes the tuples that are read here.
"""

import functools
import itertools
import math
import os
from collections import Counter
from collections.abc import Sequence
from typing import Any

import ambi
from ambi.onnx._export.graph import Graph, Value
from ambi.onnx._export.rules import RULES, Type, floor_divide

_NO_LIMIT = 2**62  # and below its negative, a number stands for a symbol
_FOLDS: dict[str, Any] = {"Add": sum, "Mul": math.prod, "Min": min, "Max": max}
_SAMPLERS = ("random", "sample", "categorical", "multinomial", "permutation")
DRAWS = "random numbers; call eval() first, or pass them as an input"
_MOST_IN_A_NODE = 1024  # bytes of a constant; a larger one is an initializer


class Block:
    """ONNX has no operator that fails on request, so a check is a Gather that goes out of range.

    It otherwise gives 0. The sum of those, the block's `verdict`, keeps them in use.
    """

    def __init__(
        self,
        description: Any,
        graph: Graph,
        weights: dict[Value, ambi.Tensor],
        reached: Value | None = None,
    ) -> None:
        self.symbols, self.conditions, self.inputs, self.nodes, self.outputs = description
        self.graph, self.weights = graph, weights
        self.reached = reached  # true, but not so that a runtime could fold it ahead of a run
        self.verdict: Value | None = None
        self.values: dict[int, Value] = {}
        self.sizes: dict[int, Any] = {}

    def translate(self, inputs: Sequence[Value]) -> list[Value]:
        self.readers = Counter(x[0] for node in self.nodes for x in node[1])
        self.readers.update(x[0] for x in self.outputs)
        self._define(self.inputs, inputs)
        for a, b, equal, text in self.conditions:
            self._require(a=self.size(a), b=self.size(b), equal=equal, message=text)
        for op, operands, results, attributes, place in self.nodes:
            self.graph.place = place
            given = [self.values[x[0]] for x in operands]
            attributes = {key: self._resolved(value) for key, value in attributes.items()}
            self._define(results, self._node(op, given, results, attributes) or ())
        return [self.values[x[0]] for x in self.outputs]

    def _node(self, op: str, given: list[Value], results: Any, attributes: Any) -> Any:
        if op in _SPECIAL:
            return _SPECIAL[op](self, *given, results=results, **attributes)
        dtypes = [dtype for _, dtype, _ in results]
        if any("complex" in dtype for dtype in [*dtypes, *(x.dtype for x in given)]):
            return self.graph.refuse("complex numbers", given, dtypes)
        if len(results) == 1 and 0 in (shape := tuple(map(self.size, results[0][2]))):
            return [self.graph.zeros(shape, dtypes[0])]  # ONNX Runtime drops an Expand to size 0
        if op in RULES:
            return [RULES[op](self.graph, Type(dtypes[0], shape), *given, **attributes)]
        what = DRAWS if op in _SAMPLERS else f"the operator {op}"
        *made, verdict = self.graph.refuse(what, given, [*dtypes, "int64"])
        if not results:
            self._note(verdict)
        return made

    def _define(self, declared: Any, values: Sequence[Value]) -> None:
        """A free symbol has the value of the first size that it is met as."""
        for (_, _, shape), x in zip(declared, values, strict=True):
            for axis, size in enumerate(shape):
                if size < -_NO_LIMIT and size not in self.sizes and self.symbol(size)[0] == "free":
                    known = x.shape[axis] if x.shape else None
                    if known is None:
                        known = self.graph.op("Shape", x, start=axis, end=axis + 1)
                    self.sizes[size] = known
        for (number, _, shape), x in zip(declared, values, strict=True):
            if x.graph is self.graph:
                x.shape = tuple(map(self.size, shape))
                x.readers += self.readers[number]
            self.values[number] = x

    # Sizes

    def symbol(self, size: int) -> Any:
        return self.symbols[size + 2**63]

    def names(self, shape: Sequence[int]) -> tuple[int | str | None, ...]:
        return tuple(n if n >= -_NO_LIMIT else self.symbol(n)[2] or None for n in shape)

    def size(self, size: int) -> Any:
        """Symbols are computed from older ones, in chains that may be too long for recursion."""
        needed, pending = set(), [size]
        while pending:
            if (n := pending.pop()) < -_NO_LIMIT and n not in self.sizes and n not in needed:
                needed.add(n)
                pending += itertools.chain(*self.symbol(n)[1])
        for n in sorted(needed):
            kind, terms, *_ = self.symbol(n)
            values = [self._combine("Mul", [self.sizes.get(x, x) for x in term]) for term in terms]
            self.sizes[n] = (
                self._quotient(terms[0][0], *values)
                if kind == "divide"
                else self._combine(kind, values)
            )
        return self.sizes.get(size, size)

    def _resolved(self, attribute: Any) -> Any:
        return self.size(attribute) if type(attribute) is int else attribute

    def _combine(self, operator: str, sizes: list[Any]) -> Any:
        operands = [size for size in sizes if isinstance(size, Value)]
        numbers = [size for size in sizes if isinstance(size, int)]
        neutral = {"Add": 0, "Mul": 1}.get(operator)
        if numbers and ((number := _FOLDS[operator](numbers)) != neutral or not operands):
            operands.append(number)
        return functools.reduce(functools.partial(self.graph.op, operator), operands)

    def _quotient(self, dividend: int, a: Any, b: Any) -> Any:
        g = self.graph
        if isinstance(b, Value):  # if that is 0, a check fails or the quotient goes unused
            b = g.op("Where", g.op("Equal", b, 0), 1, b)
        elif isinstance(a, int) or b == 0:
            return b and a // b
        elif b > 0 and self.symbol(dividend)[3]:
            return g.op("Div", a, b)
        return floor_divide(g, Type("int64", (1,)), a, b)

    def _extent(self, x: Value, *, results: Any) -> list[Value]:
        g = self.graph
        size = g.reshape(x, (1,))
        return [g.zeros((g.op("Max", size, 0), g.op("Max", g.op("Neg", size), 0), 0), "bool")]

    def _constant(self, *, value: ambi.Tensor, results: Any) -> list[Value]:
        if value.nbytes <= _MOST_IN_A_NODE:
            return [self.graph.constant(value)]
        x = self.graph.value("constant", value.dtype.name)
        self.weights[x] = value
        return [x]

    # Checks

    def _note(self, verdict: Value) -> None:
        self.verdict = self.graph.op("Add", self.verdict, verdict) if self.verdict else verdict

    def _refuse_if(self, fault: Value, *_: Value, text: str | None, **others: Any) -> None:
        g, (file, line) = self.graph, self.graph.place
        fault = g.op("And", fault, self.reached) if self.reached else fault
        node = g.add("Gather", [g.constant([0]), g.cast(fault, "int64")], ["int64"])
        place = f" ({os.path.basename(file)}, line {line})" if file else ""
        node.name = f"check {next(g.numbers)}: {text or 'a size is out of range'}{place}"
        self._note(node.outputs[0])

    def _raise(self, *_: Value, text: str, **others: Any) -> None:
        self._refuse_if(self.graph.constant(True, "bool"), text=text)

    def _require(self, *, a: Any, b: Any, equal: int, message: str | None, **others: Any) -> None:
        g = self.graph
        if isinstance(a, int) and isinstance(b, int) and (a == b or (a < b and not equal)):
            return
        a, b = g.scalar(a), g.scalar(b)
        fault = g.op("Not", g.op("Equal", a, b)) if equal else g.op("Greater", a, b)
        self._refuse_if(fault, text=message)

    def after_checks(self, x: Value) -> Value:
        """`x`, which cannot be had unless the checks so far have passed."""
        if self.verdict is None:
            return x
        g = self.graph
        return g.op("Gather", g.op("Unsqueeze", x, g.constant([0])), self.verdict)

    # Control flow

    def _close(self, outputs: Sequence[Value]) -> None:
        """An output must be made in its own graph, and be no other output."""
        for x in outputs:
            (copy,) = self.graph.add("Identity", [x], [x.dtype]).outputs
            copy.shape = x.shape
            self.graph.outputs.append(copy)

    def _cond(self, test: Value, *inputs: Value, on_true: Any, on_false: Any, results: Any) -> Any:
        g = self.graph
        if test.producer and test.producer.operator == "Constant":
            # ONNX Runtime would inline it, and fails to where there are two, one in the other.
            holds = any(test.producer.attributes["value"].raw_data)
            block = Block(on_true if holds else on_false, g, self.weights, self.reached)
            made = block.translate(inputs)
            if block.verdict:
                self._note(block.verdict)
            return made
        yes, no = g.nested(), g.nested()
        blocks = [
            Block(on_true, yes, self.weights, test),
            Block(on_false, no, self.weights, no.op("Not", test)),
        ]
        outputs = [block.translate(inputs) for block in blocks]
        checks = any(block.verdict for block in blocks)
        for block, made in zip(blocks, outputs, strict=True):
            block._close([*made, block.verdict or block.graph.constant(0)] if checks else made)
        dtypes = [x.dtype for x in yes.outputs]
        made = g.add("If", [test], dtypes, then_branch=yes, else_branch=no).outputs
        if checks:
            self._note(made[-1])
        return made[: len(results)]

    def _while(
        self, go: Value, *inputs: Value, body: Any, carried: int, limit: Any, results: Any
    ) -> list[Value]:
        """The Loop carries the verdict of its body, if any, and last the count of turns."""
        g, inner = self.graph, self.graph.nested()
        turn, going = inner.value("turn", "int64", ()), inner.value("go", "bool", ())
        block = Block(body, inner, self.weights, going)
        state = []
        pairs = zip(inputs[:carried], block.inputs[1:], block.outputs[1:], strict=False)
        for x, (_, _, before), (_, _, after) in pairs:
            sizes = zip(x.shape or (), before, after, strict=True)
            shape = tuple(size if old == new else None for size, old, new in sizes)
            state.append(inner.value("carried", x.dtype, shape))
        inner.inputs = [turn, going, *state]
        made = block.translate([_carrier(inner, turn), *state, *inputs[carried:]])
        totals = [block.verdict] if block.verdict else []
        totals.append(inner.op("Add", turn, 1))
        inner.inputs += [inner.value("unused", "int64", ()) for _ in totals]
        block._close([*made, *totals])
        # An earlier check may be all that keeps the loop from running for ever.
        starts = [None if limit == _NO_LIMIT else g.scalar(limit), self.after_checks(go)]
        starts += [*inputs[:carried], *(g.constant(0) for _ in totals)]
        loop = g.add("Loop", starts, [x.dtype for x in inner.outputs[1:]], body=inner)
        if block.verdict:
            self._note(loop.outputs[-2])
        return [_carrier(g, loop.outputs[-1]), *loop.outputs[:carried]]


def _carrier(g: Graph, count: Value) -> Value:
    return g.zeros((g.reshape(count, (1,)), 0), "bool")


_SPECIAL: dict[str, Any] = {
    "constant": Block._constant,
    "extent": Block._extent,
    "require": Block._require,
    "refuse_if": Block._refuse_if,
    "raise": Block._raise,
    "cond": Block._cond,
    "while": Block._while,
}
