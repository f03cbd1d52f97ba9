"""Branches and loops over ONNX's values: tensors, sequences and empty optionals.

Values cross the border of a block as tensors, in a *form* that all paths agree on.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ambi import _native
from ambi._native import Size, Tensor, same
from ambi.onnx._errors import Unsupported
from ambi.onnx._import.items import ItemType, Stored, item_type, widest
from ambi.static._values.layouts import ANY_SIZE
from ambi.static._values.packed import PARTS

Turn = Callable[[Any, list[Any]], tuple[Any, list[Any]]]  # gives whether to go on, and the values


class Mismatch(Unsupported):
    """The paths give a value that has no one form."""


class _Form(NamedTuple):
    kind: str
    item: ItemType | None = None  # of a sequence that may have items

    def __str__(self) -> str:
        return self.kind


Forms = dict[int, _Form]  # of the values that cross, by position

_NOTHING, _SEQUENCE = "an empty optional", "a sequence"


def _form_of(value: Any) -> _Form:
    """As it is seen from outside the open block."""
    if value is None:
        return _Form(_NOTHING)
    if isinstance(value, Tensor):
        return _Form(f"a {value.ndim}-d {value.dtype} tensor")
    return _Form(_SEQUENCE, item_type(value))


def _leaving(form: _Form) -> _Form:
    """Without the sizes that mean nothing outside the open block."""
    if form.item is None:
        return form
    shape = (ANY_SIZE if type(n) is Size and _native.is_local_size(n) else n for n in form.item[0])
    return form._replace(item=form.item._replace(shape=tuple(shape)))


def _joined(a: _Form, b: _Form) -> _Form:
    if a.kind != b.kind:
        raise Mismatch(f"a run would decide whether a value is {a} or {b}")
    return a._replace(item=widest([form.item for form in (a, b) if form.item]))


def _flatten(values: Sequence[Any], forms: Forms) -> list[Tensor]:
    tensors: list[Tensor] = []
    for index, form in forms.items():
        if form.item:
            tensors += Stored.of(values[index], form.item).parts
        elif isinstance(values[index], Tensor):
            tensors.append(values[index])
    return tensors


def _rebuild(tensors: Iterable[Tensor], forms: Forms, others: Sequence[Any]) -> list[Any]:
    source = iter(tensors)

    def one(form: _Form) -> Any:
        if form.item:
            return Stored(form.item.shape, tuple(next(source) for _ in range(PARTS)))
        return None if form.kind == _NOTHING else [] if form.kind == _SEQUENCE else next(source)

    return [one(forms[i]) if i in forms else other for i, other in enumerate(others)]


def branch(predicate: Tensor, *sides: Callable[[], list[Any]]) -> list[Any]:
    """The values of the first side where `predicate` holds, and else those of the second."""
    builder = _native.branches_new(predicate)

    @contextlib.contextmanager
    def within(index: int) -> Iterator[None]:
        try:
            _native.branches_enter(builder, index == 0)
            yield
        finally:
            _native.branches_leave(builder)

    given, own, tensors = [], [], []
    for index, side in enumerate(sides):
        with within(index):
            given.append(side())
            own.append([_leaving(_form_of(value)) for value in given[index]])
    forms = {index: _joined(*pair) for index, pair in enumerate(zip(*own, strict=True))}
    for index, values in enumerate(given):
        with within(index):
            tensors.append(_flatten(values, forms))
    return _rebuild(_native.branches_merge(builder, *tensors), forms, given[0])


def loop(limit: Any, go: Any, turn: Turn, initial: list[Any]) -> tuple[list[Any], Any]:
    """The values after at most `limit` turns while `go` holds, and how many turns were made.

    The body is traced until the forms have settled, and then until the sizes have. A value that it
    hands on as it got it is not carried, so what is known of that stays known.
    """
    builder = _native.loop_new(limit, None if go is True else go)
    found = dict(enumerate(map(_form_of, initial)))
    results, is_new = None, True
    while results is None:
        if is_new:
            forms = found
            first = _flatten(initial, forms)
            _native.loop_carry(builder, first, [None] * len(first))
        number, carried = _native.loop_begin(builder, len(first))
        try:
            before = _rebuild(carried, forms, initial)
            again, after = turn(number, before.copy())
            changed = (index for index in forms if after[index] is not before[index])
            found = {i: _joined(forms[i], _leaving(_form_of(after[i]))) for i in changed}
            tensors = _flatten(after, found)
            if len(found) < len(forms):  # more is known now, so the forms may be narrower
                found = {index: _form_of(initial[index]) for index in found}
        except BaseException:
            _native.loop_abandon(builder)
            raise
        if is_new := not same(_plain(found), _plain(forms)):
            _native.loop_abandon(builder)
        else:
            results = _native.loop_end(builder, again, tensors)
    return _rebuild(results, forms, initial), _native.loop_turns(builder)


def _plain(forms: Forms) -> tuple[Any, ...]:
    return tuple((index, *(form.item or ())) for index, form in forms.items())
