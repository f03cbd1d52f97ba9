"""Mutable Python objects as plain values: reading their contents, checking them, writing them."""

import gc
import itertools
import operator
import types
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ambi import _native
from ambi._native import MISSING, same
from ambi.static._outside import holders
from ambi.static._outside.holders import Guard, Holder, Whole
from ambi.static._values import lists, sealed
from ambi.static._values.sealed import SealedDict

Key = tuple[type, int]
Contents = Any  # a dict of an object's items, or what ListContents or DictContents reads

COLLECTIONS = (set, deque, bytearray)


class ListContents(Holder):
    """A list, which may be a tensor array."""

    def read(self) -> Contents:
        return lists.save(self.owner)


class DictContents(holders.Items):
    """A plain dict of the function's own. If it is sealed, its contents are the one value."""

    def read(self) -> Contents:
        if type(self.owner) is SealedDict:
            return sealed.content(self.owner)
        return self.owner.copy()


class Opaque(Whole):
    """An object of an unknown built-in class. It cannot be restored, but seldom changes."""


class Record(NamedTuple):
    """What a holder has held, with guards that it still does."""

    holder: Holder
    contents: Contents
    guards: tuple[Guard, ...]


def key_of(holder: Holder) -> Key:
    return holders.Items if type(holder) is DictContents else type(holder), id(holder.owner)


def holders_of(value: Any, path: str) -> list[Holder]:
    """A holder for each part of an object whose items can be set one by one."""
    kind = type(value)
    if kind in (dict, SealedDict):
        return [DictContents(value, path, path)]
    if issubclass(kind, list):
        kinds: list[type[Holder]] = [ListContents]
    elif issubclass(kind, dict):
        kinds = [holders.Items]
    else:
        kinds = [holders.Cell] if kind is types.CellType else []
    local = issubclass(kind, holders.LOCAL)
    if not lists.is_array(value):
        kinds += [holders.Fields] if local or holders.field_names(value) else []
        kinds += [holders.Attributes] if kind.__dictoffset__ and not local else []
    return [holder_kind(value, path, path) for holder_kind in kinds]


def write(holder: Holder, contents: Contents) -> None:
    if isinstance(holder, ListContents):
        lists.restore(holder.owner, contents)
        return
    if isinstance(holder, DictContents):
        sealed.write(holder.owner, contents)
        return
    now = holder.read()
    if type(holder) is holders.Items and not same(tuple(now), tuple(contents)):
        holder.owner.clear()
        now = {}
    for key in contents | now:
        if (value := contents.get(key, MISSING)) is not now.get(key, MISSING):
            holder.store(key, value)


def _flat_items(mapping: Any) -> tuple[Any, ...]:
    return tuple(itertools.chain.from_iterable(mapping.items()))


def record_of(holder: Holder, contents: Contents) -> Record:
    owner = holder.owner
    guards: list[Guard]
    if isinstance(holder, ListContents) and type(contents) is tuple:
        kind = list if lists.is_array(owner) else type(owner)
        guards = [(_native.GUARD_PROBE, owner, type, kind)]
        guards.append((_native.GUARD_LIST, owner, None, contents))
    elif isinstance(holder, ListContents):
        guards = [(_native.GUARD_PROBE, owner, lists.save, contents)]
    elif isinstance(holder, DictContents) and type(contents) is not dict:
        guards = [(_native.GUARD_DICT, owner, SealedDict, (None, contents))]
    elif isinstance(holder, holders.Cell):
        guards = holder.guards({holder.name: MISSING} | contents)
    elif not isinstance(holder, holders.Items):
        guards = holder.guards(dict.fromkeys(holders.field_names(owner), MISSING) | contents)
    elif holder.named or type(owner) in (dict, defaultdict):
        guards = [(_native.GUARD_DICT, owner, type(owner), _flat_items(contents))]
    else:
        guards = [(_native.GUARD_PROBE, owner, _flat_items, _flat_items(contents))]
    return Record(holder, contents, tuple(guards))


def stale(records: list[Record]) -> list[int]:
    """The positions of the records that no longer hold. No Python code runs for the others."""
    holding = map(_native.guards_hold, map(operator.itemgetter(2), records))
    return list(itertools.compress(itertools.count(), map(operator.not_, holding)))


def items_of(holder: Holder, contents: Contents) -> Iterable[tuple[Any, Any]]:
    if isinstance(holder, ListContents):
        return enumerate(contents if type(contents) is tuple else ())
    return contents.items() if type(contents) is dict else [(None, contents)]


def _generator_position(generator: Any) -> tuple[Any, ...]:
    frame = generator.gi_frame
    return (frame and frame.f_lasti, *gc.get_referents(generator))


def whole_of(value: Any) -> Whole | None:
    """For an object that has no items to set. A stream cannot be restored."""
    kind = type(value)
    if issubclass(kind, np.ndarray):
        return holders.whole_array(value)
    if issubclass(kind, COLLECTIONS):
        return holders.whole_collection(value)
    if kind is types.GeneratorType:
        return None if value.gi_running else Whole(holders.probe(value, _generator_position))
    if hasattr(kind, "__next__") and not holders.is_mutable_class(kind):
        return Whole(holders.probe(value, _native.fingerprint))
    if hasattr(kind, "random_raw"):  # where NumPy's generators keep their state
        return Whole(holders.probe(value, lambda bits: repr(bits.state)))
    if kind.__module__ == "array":
        return Whole(holders.probe(value, bytes))
    return Opaque(holders.probe(value, _opaque_state)) if _is_opaque(kind) else None


def _is_opaque(kind: Any) -> bool:
    """Whether a class is from an extension module, and its instances may change."""
    is_known = kind.__module__.partition(".")[0] in ("builtins", "ambi", "numpy", "types")
    is_value = kind.__hash__ not in (None, object.__hash__)
    is_container = issubclass(kind, (dict, list, tuple))
    return not (is_known or is_value or is_container or holders.is_mutable_class(kind))


def _opaque_state(value: Any) -> tuple[bytes, ...]:
    """Its own memory, and the state that a hash keeps elsewhere."""
    digest = value.hexdigest if getattr(value, "digest_size", 0) else str
    return _native.fingerprint(value), digest().encode()
