"""Branches and loops written as calls. Outside a trace they are Python's own."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ambi import _native
from ambi.static._blocks import loops
from ambi.static._blocks.branches import branch
from ambi.static._blocks.merging import check_usable
from ambi.static._rewriting.conversion import convert
from ambi.static._values import numbers, trees

T = TypeVar("T")


def cond(pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any]) -> Any:
    """`true_fn() if pred else false_fn()`, with both branches in the program.

    `pred` is a tensor of one element, or a Python value. The functions take no arguments, and give
    results of one structure: tensors, numbers, or tuples, lists, dicts and dataclasses of them.
    Tensors in the same place have one dtype and one rank, but their sizes may differ.
    """
    sides = _prepared("cond", true_fn=true_fn, false_fn=false_fn)
    on_true, on_false = sides
    truth = numbers.truth(pred)
    if isinstance(truth, bool):
        return on_true() if truth else on_false()
    roots = {"true_fn": true_fn, "false_fn": false_fn}
    (result,) = branch(truth, lambda: [on_true()], lambda: [on_false()], ["the result"], roots)
    return _checked(result)


def while_loop(
    cond_fn: Callable[..., Any], body_fn: Callable[..., Any], loop_vars: Sequence[Any]
) -> list[Any]:
    """Replace `loop_vars` with `body_fn(*loop_vars)` while `cond_fn(*loop_vars)`, and return them.

    `loop_vars` is a list or a tuple, and `body_fn` returns one of the same length; a single
    tensor may be returned bare. A tensor keeps its dtype and its rank, but may change its sizes.
    """
    if type(loop_vars) not in (list, tuple) and not hasattr(loop_vars, "_fields"):
        kind = type(loop_vars).__name__
        raise TypeError(f"while_loop: loop_vars must be a list or a tuple, not {kind}")
    test, step = _prepared("while_loop", cond_fn=cond_fn, body_fn=body_fn)

    def body(turn: Any, values: list[Any]) -> tuple[Any, list[Any]]:
        values = _as_many(values, step(*values))
        return test(*values), values

    values = list(loop_vars)
    go = test(*values)
    if not _native.is_tracing():
        while go:
            go, values = body(None, values)
        return values
    names = [f"loop_vars[{index}]" for index in range(len(values))]
    roots = {"cond_fn": cond_fn, "body_fn": body_fn}
    return _checked(loops.loop(None, go, body, values, names, roots))


def repeat(turns: Any, body: Callable[[Any, T], T], values: T) -> T:
    """Replace `values` with `body(turn, values)` for each turn. For Ambi's own layers."""
    turns = numbers.to_size(turns)
    if not _native.is_tracing() or (type(turns) is int and turns <= loops.MAX_UNROLLED):
        for turn in range(turns):
            values = body(turn, values)
        return values

    def step(turn: Any, carried: list[Any]) -> tuple[bool, list[T]]:
        return True, [body(turn, *carried)]

    (values,) = loops.loop(turns, True, step, [values], ["the state"], {"body": body})
    return _checked(values)


def _prepared(caller: str, **functions: Any) -> list[Any]:
    for name, function in functions.items():
        if not callable(function):
            raise TypeError(f"{caller}: {name} must be a function, not {type(function).__name__}")
    return [convert(f) if _native.is_tracing() else f for f in functions.values()]


def _as_many(values: list[Any], result: Any) -> list[Any]:
    is_sequence = type(result) is list or issubclass(type(result), tuple)
    if is_sequence and len(result) == len(values):
        return list(result)
    if len(values) == 1 and not is_sequence:
        return [result]
    got = f"{len(result)} values" if is_sequence else f"a {type(result).__name__}"
    raise ValueError(f"while_loop: body_fn must return {len(values)} values, but returned {got}")


def _checked(result: T) -> T:
    for leaf in trees.leaves(result):
        check_usable(leaf)
    return result
