"""If, Loop and Scan. A graph among their attributes is a function from values to a list of them."""

from typing import Any

import numpy as np

import ambi
from ambi import _native
from ambi._native import Tensor
from ambi.onnx._import import values
from ambi.onnx._import.blocks import Mismatch, Turn, branch, loop
from ambi.onnx._import.items import Items, Stored, appended, stored
from ambi.onnx._import.operators.common import axis_index, larger
from ambi.onnx._import.operators.shapes import along, of_sizes
from ambi.onnx._import.table import operator
from ambi.static._values.layouts import ANY_SIZE


def _truth(x: Tensor) -> Any:
    """A bool if it is known, and else a lazy one."""
    array = values.known(x)
    return _native.to_predicate(x) if array is None else bool(array.item())


@operator("If", raw=True)
def _if(condition: Tensor, *, then_branch: Any, else_branch: Any) -> tuple[Any, ...]:
    if type(truth := _truth(condition)) is bool:
        return tuple(then_branch() if truth else else_branch())
    try:
        return tuple(branch(truth, then_branch, else_branch))
    except Mismatch as error:
        raise values.NeedsConstant(str(error), condition) from None


def _scanning(limit: Any, go: Any, turn: Turn, initial: list[Any], outputs: int) -> list[Any]:
    """A loop whose turns give further values, which are stacked."""
    count = len(initial)

    def stacking(number: Any, carried: list[Any]) -> tuple[Any, list[Any]]:
        again, given = turn(number, carried[:count])
        if len(given) != outputs:
            raise ValueError(f"its body gives {len(given)} values for {outputs} outputs")
        return again, [*given[:count], *map(appended, carried[count:], given[count:])]

    results, turns = loop(limit, go, stacking, [*initial, *([] for _ in range(count, outputs))])
    return [*results[:count], *(_rows(stack, turns) for stack in results[count:])]


def _rows(items: Stored, count: Any) -> Tensor:
    """The items stacked. If there are none, a size that might have varied is 0."""
    shape = [0 if values.are_equal(size, ANY_SIZE) else size for size in items.shape]

    def stack(items: Items) -> Any:
        return _native.array_stack(stored(items), 0)

    if items.is_ragged:
        sides = (lambda: [stack(items)]), (lambda: [ambi.zeros((0, *shape), items.dtype)])
        rows: Tensor = branch(ambi.asarray(count > 0), *sides)[0]
    else:  # a spare item is cheaper than a branch
        rows = stack(appended(items, ambi.zeros(shape, items.dtype)))[:-1]
    return rows.reshape(count, *rows.shape[1:])


@operator("Loop", raw=True)
def _loop(
    most: Tensor | None = None,
    condition: Tensor | None = None,
    *initial: Any,
    body: Any,
    outputs: int,
) -> tuple[Any, ...]:
    (limit,) = [values.UNBOUNDED] if most is None else values.bounds(most)
    limit = None if values.are_equal(limit, values.UNBOUNDED) else larger(limit, 0)
    only_counts = condition is None and most is not None
    number_shape, truth_shape = ((1,) * body.rank_of_input(index) for index in range(2))

    def turn(number: Any, carried: list[Any]) -> tuple[Any, list[Any]]:
        truth = values.to_tensor(np.ones(truth_shape, bool))
        again, *given = body(of_sizes([number], number_shape), truth, *carried)
        return only_counts or _truth(again), given

    go = condition is None or _truth(condition)
    return tuple(_scanning(limit, go, turn, list(initial), outputs))


@operator("Scan", raw=True)
def _scan(
    *inputs: Tensor,
    body: Any,
    num_scan_inputs: int,
    scan_input_axes: list[int] | None = None,
    scan_input_directions: list[int] | None = None,
    scan_output_axes: list[int] | None = None,
    scan_output_directions: list[int] | None = None,
    outputs: int,
) -> tuple[Any, ...]:
    if not 0 < num_scan_inputs <= len(inputs):
        raise ValueError(f"it cannot scan {num_scan_inputs} of {len(inputs)} inputs")
    count = len(inputs) - num_scan_inputs
    options = _with_options(inputs[count:], scan_input_axes, scan_input_directions)
    scanned = [
        ambi.moveaxis(ambi.flip(x, axis) if reverse else x, axis_index(axis, x.ndim), 0)
        for x, axis, reverse in options
    ]
    length = scanned[0].shape[0]
    for x in scanned:
        _native.require_zero(x.shape[0] - length, "Scan: the inputs differ in length")
    if values.are_equal(length, 0):  # the body is traced all the same
        scanned = [ambi.zeros((1, *x.shape[1:]), x.dtype) for x in scanned]

    def turn(number: Any, state: list[Any]) -> tuple[Any, list[Any]]:
        return True, body(*state, *(along(x, 0, number) for x in scanned))

    results = _scanning(length, True, turn, list(inputs[:count]), outputs)
    stacks = _with_options(results[count:], scan_output_axes, scan_output_directions)
    placed = (ambi.moveaxis(x[::-1] if reverse else x, 0, axis) for x, axis, reverse in stacks)
    return *results[:count], *placed


def _with_options(tensors: Any, *options: list[int] | None) -> Any:
    return zip(tensors, *(option or [0] * len(tensors) for option in options), strict=True)
