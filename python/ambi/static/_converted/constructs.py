"""What converted code calls for its branches and its conditions.

Each helper does as Python does when the values are Python's, and builds a block when they are lazy.
"""

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

from ambi import _native
from ambi.static._blocks import branches, effects, handlers, heap
from ambi.static._blocks.merging import DEAD, UNDEFINED, Unreachable, check_usable
from ambi.static._blocks.variables import (
    Block,
    Live,
    Partly,
    Variables,
    any_set,
    cells_of,
    content,
    has_jumped,
)
from ambi.static._code.source import origin_of
from ambi.static._outside import tracebacks, unrolling, watcher
from ambi.static._outside.state import ATOMS
from ambi.static._rewriting.conversion import convert, special_method
from ambi.static._values import numbers

Names = Sequence[str]

_as_bool = numbers.REPLACEMENTS[bool]


def run_converted(function: Any, args: Any, kwargs: Any) -> Any:
    """Call the function that is being captured. If every run of it raises, the result is None."""
    try:
        return convert(function)(*args, **kwargs)
    except Unreachable:
        return None
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        handlers.refuse_artefact(error)
        if isinstance(error, branches.CAPTURE_ERRORS) or unrolling.would_retry(error):
            raise
        # It has to wait for the values in its message, and for what comes before it.
        active = watcher.current()
        if not active or active.refusals or not (active.effects or effects.holds_lazy(error)):
            raise
        tracebacks.note_callers(error)
        effects.raise_later(error)
        return None


def test(value: Any) -> Any:
    """The truth of a value, as a bool or a lazy one."""
    handlers.note_condition()
    if value is True or value is False:
        return value
    if type(value) in ATOMS:
        return bool(value)
    if _native.may_be_none(value):
        return choose(_native.absence(value), lambda: False, lambda: _as_bool(value), ())
    if not numbers.has_elements(value) and (method := special_method(value, "__bool__")):
        result = method()
        if type(result) is bool or (numbers.is_symbolic(result) and result.__class__ is bool):
            return result
        raise TypeError(f"__bool__ should return bool, returned {type(result).__name__}")
    return _as_bool(value)


def negate(value: Any) -> Any:
    return test(value) ^ True


def split(
    condition: Any,
    on_true: Callable[[], list[Any]],
    on_false: Callable[[], list[Any]],
    variables: Variables,
    *,
    roots: Sequence[Any] = (),
    has_value: bool = False,
) -> Any:
    """Trace the two sides of a lazy condition, and merge the variables that they export.

    With `has_value`, each gives one more item, and the merged one is returned. `roots` are what the
    sides can reach other than through the variables.
    """

    def traced(side: Callable[[], list[Any]]) -> list[Any]:
        try:
            with heap.ignoring(variables.references(own=True) - references):
                return side()
        finally:
            variables.restore()

    references = variables.references(own=False)
    count = len(variables.names)
    merged = branches.branch(
        numbers.truth(condition),
        lambda: traced(on_true),
        lambda: traced(on_false),
        [*variables.names, *["this expression"] * has_value],
        variables.roots(roots),
    )
    variables.commit(merged[:count])
    heap.release()
    return merged[count] if has_value else None


# Statements


def branch(value: Any, on_true: Block, on_false: Block | None, bound: Names, live: Live) -> None:
    """An `if` statement."""
    condition = test(value)
    if type(condition) is bool:
        if block := on_true if condition else on_false:
            block()
        return
    variables = Variables((on_true, on_false), bound, live)

    def side(block: Block | None) -> list[Any]:
        if block:
            block()
        return variables.export()

    split(condition, lambda: side(on_true), lambda: side(on_false), variables)


def unless(flags: Names, block: Block, bound: Names, live: Live) -> None:
    """Statements that a jump skips."""
    cells = cells_of([block])
    if (jumped := has_jumped([cells[flag].cell_contents for flag in flags])) is False:
        block()
    elif jumped is not True:
        unless_lazily(flags, block, Variables([block], bound, live))


def unless_lazily(flags: Names, action: Block, variables: Variables, *roots: Any) -> None:
    values = {flag: variables.cells[flag].cell_contents for flag in flags}
    possible = [flag for flag in flags if values[flag] is not False]

    def skip() -> list[Any]:
        variables.set_flags(possible if len(possible) == 1 else (), True)
        return variables.export(jumped=True)

    def run() -> list[Any]:
        variables.set_flags(possible, False)
        action()
        return variables.export()

    split(any_set(values.values()), skip, run, variables, roots=roots)


def check(value: Any, message: Block | None = None) -> None:
    """An `assert` statement."""

    def fail() -> None:
        raise AssertionError(*[message()] if message else ())

    choose(value, lambda: None, fail, (), message)


def check_that(value: Any, kind: type[Exception], message: str) -> None:
    """Raise an error unless a condition holds."""

    def fail() -> None:
        raise kind(message)

    choose(value, lambda: None, fail, ())


def read(reader: Any) -> Any:
    """The value of a variable that may be unbound. `reader` is a lambda that names it."""
    value = content(reader.__closure__[0])
    check_usable(value)  # even if it is only passed on, since it may stand for no value at all
    if value is not UNDEFINED and value is not DEAD and type(value) is not Partly:
        return value
    name = reader.__code__.co_freevars[0]
    message = f"cannot access local variable '{name}' where it is not associated with a value"
    check_that(type(value) is Partly and value.is_bound, UnboundLocalError, message)
    return value.value


# Expressions


def choose(value: Any, on_true: Block, on_false: Block, bound: Names, *uses: Any) -> Any:
    """A conditional expression. `uses` are the blocks and the values that the sides close over."""
    condition = test(value)
    if type(condition) is bool:
        return on_true() if condition else on_false()
    blocks = [block for block in (on_true, on_false, *uses) if _is_block(block)]
    variables = Variables(blocks, bound, {None: tuple(bound)})

    def side(block: Block) -> list[Any]:
        result = block()
        return [*variables.export(checked=True), result]

    sides = (lambda: side(on_true)), (lambda: side(on_false))
    roots = [use for use in uses if not _is_block(use)]
    return split(condition, *sides, variables, roots=roots, has_value=True)


def _is_block(value: Any) -> bool:
    return type(value) is FunctionType and bool(origin_of(value.__code__))


def both(left: Any, right: Block, bound: Names) -> Any:
    """`and`."""
    return choose(left, right, lambda: _known(left, False), bound, left)


def either(left: Any, right: Block, bound: Names) -> Any:
    """`or`."""
    return choose(left, lambda: _known(left, True), right, bound, left)


def _known(value: Any, truth: bool) -> Any:
    """A value whose truth is known, which is all there is to know of a bool."""
    return truth if numbers.is_symbolic(value) and value.__class__ is bool else value


def with_defaults(function: Any, defaults: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """A lambda, given the default values that could not be evaluated where it was defined."""
    function.__defaults__, function.__kwdefaults__ = defaults or None, keywords or None
    return function
