"""What the Python code of a block changes in mutable objects: finding it, and undoing it.

A snapshot is taken before a block. It covers the outside objects that the capture knows, with those
that it comes to know meanwhile, and the function's own objects that the block can reach. Outside
objects are many and seldom change, so their records are kept for the whole capture and checked by
guards, in C. Only the function's own objects are walked for each block.
"""

import contextlib
import gc
import itertools
import types
import weakref
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ambi import _native
from ambi._native import MISSING
from ambi.static._blocks import records, ties
from ambi.static._blocks.lineage import Lineages
from ambi.static._blocks.records import COLLECTIONS, Contents, Key, ListContents, Record, key_of
from ambi.static._blocks.ties import Tie, Ties
from ambi.static._code.source import Place, refusal
from ambi.static._outside import holders, watcher
from ambi.static._outside.holders import Holder, Whole
from ambi.static._outside.state import ATOMS, CACHED_FUNCTION, State
from ambi.static._values.choices import Choice, options_of
from ambi.static._values.sealed import Row, SealedDict

Roots = Mapping[str, Any] | Iterable[Any]  # the values that a block's code mentions, or by name

_LEAVES = {*ATOMS, _native.Tensor, types.ModuleType, types.FrameType, types.TracebackType}
_STREAM = (
    "is advanced or changed under a tensor condition, which a program cannot do; take its items "
    "beforehand, or use a list or a tensor"
)


class NamedRoots(list[tuple[str, Any]]):
    """Roots with their names, of which one may come twice."""


class Changes(NamedTuple):
    """How one path through a block has left the objects that are older than the block."""

    contents: dict[Key, Contents]
    wholes: dict[int, Whole]  # by their position in the snapshot
    ties: list[Tie]  # made in the block


def no_changes() -> Changes:
    return Changes({}, {}, [])


class _Journal:
    """What the blocks of one capture share."""

    def __init__(self) -> None:
        self.first: list[Record] = []  # of each outside holder, as the capture found it
        self.latest: list[Record] = []
        self.written: set[int] = set()  # the positions at which those two have differed
        self.ties = Ties()
        self.lost: tuple[str, Place] | None = None  # a change that could not be undone
        self.lineages = Lineages()
        self.classes: dict[int, set[type]] = {}  # that each merged value may have eagerly

    def learn(self, state: State) -> None:
        count = len(state.holders) - len(self.first)
        for holder in reversed([*itertools.islice(reversed(state.holders.values()), count)]):
            contents: Contents = holder.before
            if isinstance(holder, holders.Elements):
                contents = holder.saved
                holder = ListContents(holder.owner, holder.path, holder.name)
            self.first.append(records.record_of(holder, contents))
            self.latest.append(self.first[-1])

    def refresh(self) -> None:
        for position in records.stale(self.latest):
            holder = self.latest[position].holder
            self.latest[position] = records.record_of(holder, holder.read())
            self.written.add(position)

    def stored(self) -> Iterator[tuple[str, Any]]:
        """What the function has put into outside objects, each with its path."""
        for position in self.written:
            holder, contents, _ = self.latest[position]
            before = dict(records.items_of(holder, self.first[position].contents))
            for key, value in records.items_of(holder, contents):
                if type(value) not in _LEAVES and value is not before.get(key):
                    yield holder.label(key), value

    def check_lost(self) -> None:
        if self.lost:
            raise refusal(*self.lost)


_journals: weakref.WeakKeyDictionary[State, _Journal] = weakref.WeakKeyDictionary()


def finish(state: State) -> None:
    """Call when the function has returned, before its writes are undone."""
    if journal := _journals.pop(state, None):
        journal.check_lost()
        ties.check(journal.ties)


def _current_journal() -> _Journal:
    """With no capture, one that nothing reads."""
    active = watcher.current()
    return _journals.setdefault(active.state, _Journal()) if active else _Journal()


def release() -> None:
    """Let the copies that the latest block has made be changed, if their originals are gone.

    Call it when the variables have their merged values, and nothing holds their former ones.
    """
    _current_journal().ties.release()


@contextlib.contextmanager
def ignoring(references: Counter[int]) -> Iterator[None]:
    """For a side of a branch: these references, by id, are there only to undo it."""
    ties = _current_journal().ties
    before, ties.ignored = ties.ignored, ties.ignored + references
    try:
        yield
    finally:
        ties.ignored = before


def note_holders(values: list[Any]) -> None:
    """Call just before a turn's variables are given their first values."""
    _current_journal().ties.note_holders(values)


def freeze(container: Any, reason: str) -> None:
    """Refuse any change to a container from now on, since a program holds a copy of it."""
    _current_journal().ties.add(Tie([container], reason, watcher.calling_place(), lasting=True))


def reaches_streams(roots: Roots) -> bool:
    """Whether a block could advance an iterator, so that trying it could not be undone."""
    return Snapshot(named_roots(roots), watcher.calling_place()).has_streams()


def note_item(tensor: _native.Tensor, is_read: bool) -> None:
    """Note a tensor that goes into a tensor array, or one that is read and may be any of those."""
    _current_journal().lineages.note_item(tensor, is_read)


def classes_of(value: Any) -> set[type]:
    """The classes that a value may have eagerly, if a block has merged it; else none."""
    return _current_journal().classes.get(id(value), set())


def may_be_one(a: Any, b: Any) -> bool:
    """Whether two objects might eagerly be one, since a block has merged values into either."""
    journal = _current_journal()
    tied = {id(value) for tie in journal.ties for value in tie.objects}
    return journal.lineages.meet(a, b) or {id(a), id(b)} <= tied


def named_roots(roots: Roots) -> NamedRoots:
    if isinstance(roots, NamedRoots):
        return roots
    if isinstance(roots, Mapping):
        return NamedRoots(roots.items())
    return NamedRoots(("a variable", value) for value in roots)


def refusals() -> list[Exception]:
    """Those made so far. Each fails the capture, even if it is caught, unless it is removed."""
    active = watcher.current()
    return active.refusals if active else []


class Snapshot:
    """The mutable objects that a block can reach, as they are before it."""

    def __init__(self, roots: Iterable[tuple[str, Any]], place: Place) -> None:
        active = watcher.current()
        assert active
        self.place = place
        self.before: dict[Key, Record] = {}  # of each holder that has been seen to change
        self.wholes: list[tuple[Whole, str]] = []
        self._state = active.state
        self._journal = _current_journal()
        self._journal.learn(self._state)
        self._journal.refresh()
        self._records = list(self._journal.latest)
        self._outside_count = len(self._records)
        self.ties = self._journal.ties
        self._tie_count = self.ties.settled = len(self.ties)
        self._inside: dict[int, Any] = {}
        self._walk([*roots, *self._journal.stored()])
        self._known_wholes: set[Whole] = set()
        self._learn_wholes(late=False)

    def is_outside(self, value: Any) -> bool:
        return id(value) in self._state.seen

    def is_old(self, value: Any) -> bool:
        """Whether a mutable object was there before the block."""
        return id(value) in self._inside or self.is_outside(value)

    def has_streams(self) -> bool:
        """Whether the block can reach something whose change could not be undone."""
        return any(not w.restore and type(w) is not records.Opaque for w, _ in self.wholes)

    def _walk(self, pending: list[tuple[str, Any]]) -> None:
        while pending:
            path, value = pending.pop()
            if type(value) not in _LEAVES and not self.is_old(value):
                self._inside[id(value)] = value
                pending += self._enter(value, path)

    def _enter(self, value: Any, path: str) -> list[tuple[str, Any]]:
        """Record an object, and return what it refers to."""
        kind = type(value)
        if issubclass(kind, _native.StaticCallable):
            return [(path, value._function)]
        if kind is Choice:
            return [(path, option) for option in options_of(value)]
        if kind is CACHED_FUNCTION:
            self._state.caches += [] if value in self._state.caches else [value]
            return [(path, value.__wrapped__)]
        if kind.__module__.startswith("ambi.static") and not issubclass(kind, (list, dict, Row)):
            return []
        if issubclass(kind, type) and "<locals>" not in value.__qualname__:
            return []
        inner = [(path, kind)]
        for holder in records.holders_of(value, path):
            self._records.append(records.record_of(holder, holder.before))
            items = records.items_of(holder, holder.before)
            inner += [(holder.label(k), item) for k, item in items if type(item) not in _LEAVES]
        if whole := records.whole_of(value):
            self.wholes.append((whole, path))
        if kind is types.FunctionType:
            inner += zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
        elif issubclass(kind, (tuple, dict, set, frozenset, deque)) and kind is not SealedDict:
            inner += [(path, item) for item in value if type(item) not in _LEAVES]
        elif not holders.is_mutable_class(kind) and not issubclass(kind, (list, type)):
            own = getattr(value, "__dict__", None) if kind.__dictoffset__ else None
            inner += [(path, item) for item in gc.get_referents(value) if item is not own]
        return inner

    def _learn_wholes(self, late: bool) -> None:
        """Take in outside arrays and sets. Those found `late` were unchanged before the block."""
        for whole, path, _ in self._state.wholes:
            owner = whole.guard[1]
            if whole not in self._known_wholes and isinstance(owner, (np.ndarray, *COLLECTIONS)):
                self._known_wholes.add(whole)
                renewed = None if late or not whole.changed() else records.whole_of(owner)
                self.wholes.append((renewed or whole, path))

    def changes(self) -> Changes:
        self._journal.learn(self._state)
        self._records += self._journal.first[self._outside_count :]
        self._outside_count = len(self._journal.first)
        self._learn_wholes(late=True)
        found = no_changes()
        for position in records.stale(self._records):
            record = self._records[position]
            record = self.before.setdefault(key_of(record.holder), record)
            found.contents[key_of(record.holder)] = self._contents_now(record)
        for position, (whole, _) in enumerate(self.wholes):
            if whole.changed():
                found.wholes[position] = records.whole_of(whole.guard[1]) or whole
        found.ties.extend(self.ties[self._tie_count :])
        return found

    def starting_point(self) -> Changes:
        """The changes as a turn begins, with the contents of the copies that it may change."""
        found = self.changes()
        for tie in found.ties:
            found.contents.update((key_of(each.holder), each.contents) for each in tie.recorded[0])
        return found

    def _contents_now(self, record: Record) -> Contents:
        """Leaves out what the capture takes for the work of other threads, or for caches."""
        holder, before, _ = record
        now = holder.read()
        if not holder.named or self._state.holders.get(key_of(holder)) is not holder:
            return now
        found = holder.before | self._state.lifted.get(holder, {})
        ours = set(self._state.writes(holder))
        ours |= {k for k in before | found if before.get(k, MISSING) is not found.get(k, MISSING)}
        merged = before | {key: now.get(key, MISSING) for key in before | now if key in ours}
        return {key: value for key, value in merged.items() if value is not MISSING}

    def undo(self) -> Changes:
        """Put all back as it was before the block, as far as can be, and return what differed."""
        found = self.changes()
        del self.ties[self._tie_count :]
        self.ties.settled = self._tie_count
        for key, contents in found.contents.items():
            self.rewrite(key, contents, self.before[key].contents)
        for position in found.wholes:
            whole, path = self.wholes[position]
            if whole.restore:
                whole.restore()
            else:
                self._journal.lost = self._journal.lost or (f"{path} {_STREAM}", self.place)
        self._state.clear_caches()
        return found

    def take_back(self) -> tuple[Changes, Tie | None]:
        """The same for a path that has come to its end. Also gives a tie that it has broken."""
        broken = next((tie for tie in self.ties[self._tie_count :] if tie.is_broken()), None)
        found = self.undo()
        self._journal.check_lost()
        return found, broken

    def rewrite(self, key: Key, old: Contents, new: Contents) -> None:
        """Change an old object's contents. Attributes that are alike in both are left alone."""
        holder = self.before[key].holder
        if not holder.named:
            records.write(holder, new)
            return
        for name in new | old:
            if (value := new.get(name, MISSING)) is not old.get(name, MISSING):
                holder.store(name, value)

    def note_kept(self, holder: Holder, key: Any) -> None:
        """Take in that an item's value may outlast the block, though no code reads it."""
        self._state.note_read(holder, key)

    def note_sources(self, merged: Any, sources: list[Any], is_like_last: bool) -> None:
        """Note what a value stands for. After a loop that has run, it has the last one's class."""
        self._journal.lineages.note_merge(merged, sources)
        classes = self._journal.classes
        sources = sources[-1:] if is_like_last else sources
        classes[id(merged)] = {c for s in sources for c in classes.get(id(s), [s.__class__])}
