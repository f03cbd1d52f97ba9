"""Joining the Python state that the paths through a block have left.

A branch has two versions of the state. A loop has three: before it, and at the start and the end of
a turn. A join walks the versions together. What is alike in all stays as it is, and containers are
matched by structure. Values of different kinds become a choice, with a join for each kind. The
rest goes into slots, whose tensors the node merges; `build` then makes
the one state from the node's results.
"""

import enum
import functools
import itertools
import operator
import types
from collections import Counter, OrderedDict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ambi import _native
from ambi._native import Tensor, same
from ambi.static._blocks import heap, records, slots, ties
from ambi.static._blocks.effects import Text, defer
from ambi.static._blocks.merging import DEAD, UNDEFINED, Unmerged
from ambi.static._blocks.slots import Column, Slot, alive
from ambi.static._blocks.ties import Tie
from ambi.static._code.source import refusal
from ambi.static._outside import holders, watcher
from ambi.static._outside.holders import Holder
from ambi.static._values import choices, lists, numbers, sealed
from ambi.static._values.arrays import LazyValue
from ambi.static._values.choices import Choice, is_choice, options_of
from ambi.static._values.layouts import unify
from ambi.static._values.sealed import SealedDict

# The built-in classes of which an empty instance can be made, and filled through its holders.
_FILLABLE = (object, list, dict, OrderedDict, types.SimpleNamespace)
_TIED = (
    "a tensor decides which {} {} refers to, so neither it nor those that it may be can be changed "
    "afterwards; change a copy, or change one object in place on every path"
)


class Version(NamedTuple):
    values: Sequence[Any]
    changes: heap.Changes | None  # None on a path that raises


class Build:
    def __init__(self, tensors: Sequence[Any], entering: bool, turns: Any, runs: bool) -> None:
        self.tensors, self.entering, self.turns = tensors, entering, turns
        self.has_run = runs and not entering  # so the last version is the one that applies
        self.made: dict[Any, Any] = {}  # by slot, or by the ids of a column of objects


Recipe = Callable[[Build], Any]


class Join:
    """The join of a branch's sides. `within(index, function)` calls a function in a side."""

    paths = ("if the condition holds", "if not")  # where the first and the last version apply
    _runs = False
    _most_options = 16

    def __init__(
        self,
        snapshot: heap.Snapshot,
        names: Sequence[str],
        versions: Sequence[Version],
        within: Callable[[int, Callable[[], Any]], Any],
    ) -> None:
        self.slots: list[Slot] = []
        self.width = 0  # how many tensors they have
        self.signature: list[tuple[str, Any]] = []  # the path and the form of all that differs
        self.misfits: list[str] = []  # why values have no static form together
        self.objection: str | None = None  # one of those that no marker can stand for
        self._snapshot, self._within = snapshot, within
        self._changes = [version.changes for version in versions]
        self._known: dict[tuple[int, ...], tuple[str, Recipe]] = {}  # by the ids of a column
        self._repeated: set[tuple[int, ...]] = set()  # those of them that several places hold
        self._copies: list[tuple[Column, str]] = []  # the columns of mutable objects
        columns = zip(*(version.values for version in versions), strict=True)
        self._values = [self._join(c, name) for c, name in zip(columns, names, strict=True)]
        changed = [changes for changes in self._changes if changes]
        keys = dict.fromkeys(key for changes in changed for key in changes.contents)
        self._writes = {key: self._join_in_place(key) for key in keys if key in snapshot.before}
        positions = {position for changes in changed for position in changes.wholes}
        self._wholes = [self._join_whole(position) for position in sorted(positions)]

    def pack(self, index: int) -> list[Any]:
        """A version's tensors, with None for those that are never read. Call it in their block."""
        tensors: list[Any] = []
        for slot in self.slots:
            value = slot.column[index]
            tensors += self._filler(slot, index) if value is DEAD else slot.pack(value)
        return tensors

    def _filler(self, slot: Slot, index: int) -> Sequence[Any]:
        return [None] * slot.width

    def check(self) -> None:
        if self.objection:
            raise refusal(self.objection, self._snapshot.place)

    def build(self, tensors: Sequence[Any], entering: bool = False, turns: Any = None) -> list[Any]:
        """Give the old objects their merged contents, and return the merged values."""
        build, snapshot = Build(tensors, entering, turns, self._runs), self._snapshot
        values = [recipe(build) for recipe in self._values]
        for key, recipe in self._writes.items():
            snapshot.rewrite(key, snapshot.before[key].contents, recipe(build))
        for whole in self._wholes:
            if whole.restore:
                whole.restore()
        self._tie_copies(build)
        return values

    # Values

    def _join(self, column: Column, path: str) -> Recipe:
        first, *others = values = alive(column) or [DEAD]
        if all(same(first, other) for other in others) and (others or self._outlives(column)):
            return lambda build: first
        if marker := _markers(values):
            return self._mark(marker[0], column, path)
        if any(value is UNDEFINED for value in values):
            reason = self._unassigned(path)
            return self._mark(Unmerged(reason, self._snapshot.place), column, path)
        if any(map(_native.may_be_none, values)) and self._are_gradients(values):
            return self._join_tensors(column, path, slots.GradientSlot)
        if any(map(is_choice, values)) or len(set(map(self._kind, values))) > 1:
            return self._join_kinds(column, path)
        if slots.number_type(first):
            number = slots.NumberSlot(column)
            return self._add(number, path) if number.fits() else self._misfit(column, path)
        if issubclass(type(first), tuple):
            return self._join_tuples(column, path)
        key = tuple(map(id, column))
        if key in self._known:
            self.signature.append((path, self._known[key][0]))
            self._repeated.add(key)
            return self._known[key][1]
        if self._is_data(first):
            return self._join_tensors(column, path, slots.TensorSlot)
        if type(first) is Text:
            return self._join_texts(column, path)
        return self._join_objects(column, path)

    def _kind(self, value: Any) -> Any:
        """What values have in common if one value can stand for them all."""
        kind = type(value)
        if slots.number_type(value):
            return slots.number_type(value)
        if self._is_data(value):
            return slots.tensor_form(value)
        if issubclass(kind, tuple) and _base_of(kind) is tuple:
            return kind, len(value)
        if kind is Text or self._can_copy(value):
            return _kind_of(value)
        return kind, value if kind in (str, bytes) else id(value)

    def _are_gradients(self, values: Column) -> bool:
        present = [value for value in values if value is not None]
        are_tensors = all(issubclass(type(value), Tensor) for value in present)
        return are_tensors and len(set(map(slots.tensor_form, present))) == 1

    def _outlives(self, column: Column) -> bool:
        """Whether the value of the one path that goes on is good outside its block as it is."""
        (value,) = alive(column) or [DEAD]
        kind = type(value)
        if kind is _native.Size:
            return not self._is_local(column, value, [value])
        if numbers.is_symbolic(value) or issubclass(kind, (Tensor, LazyValue, Text, Choice)):
            return False
        if issubclass(kind, tuple):
            return _base_of(kind) is not tuple
        return kind is Unmerged or self._snapshot.is_old(value) or not self._can_copy(value, True)

    def _is_local(self, column: Column, value: Any, sizes: Sequence[Any]) -> bool:
        """Whether some of a value's sizes mean nothing outside the block that made it."""
        index = next(index for index, each in enumerate(column) if each is value)
        return bool(self._within(index, lambda: any(map(_native.is_local_size, sizes))))

    def _is_data(self, value: Any) -> bool:
        """An array of the function's own stays apart: a write to its copy would be lost."""
        is_own = self._snapshot.is_old(value) and not self._snapshot.is_outside(value)
        return slots.is_tensor_like(value) and not (is_own and type(value) is np.ndarray)

    def _can_copy(self, value: Any, alone: bool = False) -> bool:
        kind = _kind_of(value)
        if _base_of(kind) not in _FILLABLE or kind is object or issubclass(kind, enum.Enum):
            return False
        if issubclass(kind, (list, dict)) or alone:
            return not kind.__module__.startswith("ambi.static")
        is_record = hasattr(kind, "__dataclass_fields__") or kind is types.SimpleNamespace
        is_plain = not self._snapshot.is_outside(value) and not kind.__module__.startswith("ambi.")
        return not callable(value) and (is_record or is_plain)

    def _add(self, slot: Slot, path: str) -> Recipe:
        start, snapshot = self.width, self._snapshot  # no cycle may keep old values alive
        self.slots.append(slot)
        self.width += slot.width
        self.signature.append((path, slot.form))

        def unpack(build: Build) -> Any:
            if slot not in build.made:
                merged = slot.unpack(build.tensors[start : start + slot.width], build.turns)
                if not isinstance(slot, slots.ArraySlot):
                    sources = [value for value in alive(slot.column) if value is not None]
                    snapshot.note_sources(merged, sources, build.has_run)
                build.made[slot] = merged
            return build.made[slot]

        return unpack

    def _join_tensors(self, column: Column, path: str, kind: type[slots.TensorSlot]) -> Recipe:
        model = next(value for value in alive(column) if value is not None)
        shape = [0 if self._is_local(column, model, [size]) else size for size in model.shape]
        recipe = self._add(kind(column, shape), path)
        self._known[tuple(map(id, column))] = path, recipe
        return recipe

    def _join_kinds(self, column: Column, path: str) -> Recipe:
        """A choice. The options of the first version keep their positions."""
        rows = [{} if v is DEAD else {self._kind(o): o for o in options_of(v)} for v in column]
        kinds = [*dict.fromkeys(kind for row in rows for kind in row)]
        if any(len(row) < len(options_of(v)) for row, v in zip(rows, column, strict=True) if row):
            return self._misfit(column, path)  # two objects that are both this block's to copy
        options = [option for row in rows for option in row.values()]
        if {str, Text} & {*map(type, options)} and any(map(slots.is_tensor_like, options)):
            return self._misfit(column, path)  # which is far more often a mistake than meant
        if len(kinds) > self._most_options:
            return self._join_many(column, path)
        self.signature.append((path, kinds))
        count = len(self.misfits)
        parts = self._join_options([[row.get(k, DEAD) for row in rows] for k in kinds], path)
        if len(self.misfits) > count:
            return self._misfit(column, path, self.misfits[-1])

        def position(index: int) -> Any:
            return choices.position_among(column[index], [*map(kinds.index, rows[index])])

        which = self._join(self._in_each(column, position), path)
        return lambda build: Choice(which(build), [part(build) for part in parts])

    def _join_options(self, columns: list[Column], path: str) -> list[Recipe]:
        return [self._join(column, path) for column in columns]

    def _in_each(self, column: Column, function: Callable[[int], Any]) -> Column:
        """What a function gives for the index of each version, in that version's block."""
        return [
            DEAD if value is DEAD else self._within(index, functools.partial(function, index))
            for index, value in enumerate(column)
        ]

    def _join_many(self, column: Column, path: str) -> Recipe:
        """For more kinds than are worth a branch at each use."""
        if any(type(o) not in (str, Text) for value in alive(column) for o in options_of(value)):
            return self._misfit(column, path)
        return self._join_texts(self._in_each(column, lambda i: defer(str, column[i])), path)

    def _join_texts(self, column: Column, path: str) -> Recipe:
        """Strings that differ can still be printed, raised and returned."""
        which = self._join([DEAD if text is DEAD else i for i, text in enumerate(column)], path)
        texts = {
            i: self._export_text(column, i, path) for i, t in enumerate(column) if t is not DEAD
        }
        return lambda b: defer(operator.getitem, {i: t(b) for i, t in texts.items()}, which(b))

    def _export_text(self, column: Column, index: int, path: str) -> Recipe:
        text = column[index]
        if type(text) is str:
            return lambda build: text
        alone = [tuple(text._operands) if i == index else DEAD for i in range(len(column))]
        operands = self._join_items(alone, path)
        return lambda build: Text(text._maker, list(operands(build)))

    def _join_tuples(self, column: Column, path: str) -> Recipe:
        kind = type(alive(column)[0])
        items = self._join_items(column, path)
        return lambda build: tuple.__new__(kind, items(build))

    def _join_items(self, column: Column, path: str) -> Recipe:
        """For tuples of one length."""
        rows = (itertools.repeat(DEAD) if items is DEAD else items for items in column)
        columns = enumerate(zip(*rows, strict=False))
        recipes = [self._join_item(inner, f"{path}[{index}]") for index, inner in columns]
        return lambda build: tuple(recipe(build) for recipe in recipes)

    def _join_item(self, column: Column, path: str) -> Recipe:
        return self._join(column, path)

    # What has no static form

    def _mark(self, marker: Unmerged, column: Column, path: str) -> Recipe:
        self.signature.append((path, Unmerged))
        return lambda build: marker

    def _misfit(self, column: Column, path: str, reason: str | None = None) -> Recipe:
        reason = reason or self._difference(column, path)
        self.misfits.append(reason)
        return self._mark(Unmerged(reason, self._snapshot.place), column, path)

    def _difference(self, column: Column, path: str) -> str:
        first, last = (slots.describe(alive(column)[end]) for end in (0, -1))
        cure = "give it one type, dtype and rank on every path"
        if first == last:
            last, cure = "another", "use it where it is chosen"
        return (
            f"{path} is {first} {self.paths[0]} and {last} {self.paths[1]}, and a program has no "
            f"value for both; {cure}"
        )

    def _unassigned(self, path: str) -> str:
        return (
            f"{path} is assigned on only some paths of a tensor condition; give it a value before"
        )

    def _object(self, reason: str) -> None:
        self.misfits.append(reason)
        self.objection = self.objection or reason

    # Mutable objects

    def _join_objects(self, column: Column, path: str) -> Recipe:
        """For objects that are not one. The object of the one path that goes on is kept."""
        first, *others = alive(column)
        key, parts = tuple(map(id, column)), list[Recipe]()

        def make(build: Build) -> Any:
            if key not in build.made:
                kind = _kind_of(first)
                made = build.made[key] = _base_of(kind).__new__(kind) if others else first
                for holder, part in zip(records.holders_of(made, path), parts, strict=True):
                    records.write(holder, part(build))
            return build.made[key]

        held = [None if value is DEAD else records.holders_of(value, path) for value in column]
        models = next(filter(None, held), [])
        columns = [self._contents([row and row[i] for row in held]) for i in range(len(models))]
        for model, contents in zip(models, columns, strict=True):
            if reason := self._mismatch(model, contents):
                return self._misfit(column, path, reason)
        self._known[key] = path, make
        self._copies.append((column, path))
        self.signature.append((path, _kind_of(first)))
        parts += map(self._join_contents, models, columns)
        return make

    def _contents(self, column: Sequence[Any]) -> Column:
        """What each of a column of holders held in its own version."""
        return [
            changes.contents.get(records.key_of(holder), holder.before)
            if holder and changes
            else DEAD
            for holder, changes in zip(column, self._changes, strict=True)
        ]

    def _join_in_place(self, key: records.Key) -> Recipe:
        holder, before, _ = self._snapshot.before[key]
        column = [each.contents.get(key, before) if each else DEAD for each in self._changes]
        if holder.named:
            for name, value in before.items():
                if len({each.get(name, DEAD) is value for each in alive(column)}) > 1:
                    self._snapshot.note_kept(holder, name)
        if len(alive(column)) == 1:  # what was there before the block needs no way out of it
            column = [_kept(before, alive(column)[0]) if each is DEAD else each for each in column]
        reason = self._mismatch(holder, column)
        if reason and isinstance(holder, records.DictContents):
            return self._misfit([DEAD] * len(column), holder.path, reason)
        if reason:
            self._object(reason)
            return lambda build: before
        return self._join_contents(holder, column)

    def _mismatch(self, holder: Holder, column: Column) -> str | None:
        """Why the contents of an object differ in more than their values, if they do."""
        if isinstance(holder, records.ListContents):
            return self._array_mismatch(holder, column)
        if isinstance(holder, holders.Cell) or _markers(column) or _are_rows(holder, column):
            return None
        if any(map(is_choice, column)):
            return f"a tensor decides which keys {holder.path} has; use strings or ints as keys"
        first, *others = alive(column)
        for other in others:
            for key in first | other:
                if key not in first or key not in other:
                    return self._unassigned(holder.label(key))
            if not holder.named and not same(tuple(first), tuple(other)):
                return (
                    f"the keys of {holder.path} are in another order {self.paths[0]} than "
                    f"{self.paths[1]}; add them in one order"
                )
        return None

    def _array_mismatch(self, holder: Holder, column: Column) -> str | None:
        if _are_plain_alike(column):
            return None
        with watcher.attempt() as attempt:
            self._layout(column)
        return f"{holder.path}: {attempt.error}" if attempt.error else None

    def _layout(self, column: Column) -> Any:
        layouts = (
            self._within(index, functools.partial(lists.layout_of, saved, self._leaves(index)))
            for index, saved in enumerate(column)
            if saved is not DEAD
        )
        return functools.reduce(unify, layouts)

    def _leaves(self, index: int) -> bool:
        """Whether a version was made in a block."""
        return True

    def _join_contents(self, holder: Holder, column: Column) -> Recipe:
        if isinstance(holder, records.ListContents):
            if _are_plain_alike(column):
                return self._join_items(column, holder.path)
            return self._add(slots.ArraySlot(column, self._layout(column)), holder.path)
        if seal := _markers(column):
            return self._mark(seal[0], [DEAD] * len(column), holder.path)
        if _are_rows(holder, column):
            return self._join([*map(sealed.as_row, column)], holder.path)
        recipes = {
            key: self._join(
                [DEAD if each is DEAD else each.get(key, UNDEFINED) for each in column],
                holder.label(key),
            )
            for key in dict.fromkeys(key for each in alive(column) for key in each)
        }
        return lambda build: {key: recipe(build) for key, recipe in recipes.items()}

    def _join_whole(self, position: int) -> holders.Whole:
        before, path = self._snapshot.wholes[position]
        first, *others = (each.wholes.get(position, before) for each in self._changes if each)
        assert first.restore
        assert before.restore
        first.restore()
        if any(other.changed() for other in others):
            self._object(
                f"{path} is changed under a tensor condition, but a program cannot change "
                f"{slots.describe(before.guard[1])}; use a tensor, a list or a dict"
            )
        before.restore()
        return first

    def _tie_copies(self, build: Build) -> None:
        """A copy that might eagerly be an object with other names cannot follow its changes."""
        snapshot = self._snapshot
        earlier: dict[int, list[Tie]] = {}
        for tie in dict.fromkeys(tie for each in self._changes if each for tie in each.ties):
            for value in tie.objects:
                earlier.setdefault(id(value), []).append(tie)
            if snapshot.is_old(tie.objects[0]):
                snapshot.ties.add(tie)
        groups = [ties.related(alive(column), earlier) for column, _ in self._copies]
        uses = Counter(address for group in groups for address in group)
        for (column, path), group in zip(self._copies, groups, strict=True):
            made = build.made.get(tuple(map(id, column)), DEAD)
            if made is DEAD:
                continue
            old = [value for value in group.values() if snapshot.is_old(value)]
            tie = Tie([made, *old], _TIED.format(_kind_of(made).__name__, path), snapshot.place)
            tie.lasting = any(uses[address] > 1 for address in group)
            for other in (other for address in group for other in earlier.get(address, ())):
                if other.lasting:
                    tie.lasting, tie.reason, tie.place = True, other.reason, other.place
            self._adjust(tie, column, build)
            if old or tie.lasting:
                snapshot.ties.add(tie)

    def _adjust(self, tie: Tie, column: Column, build: Build) -> None:
        """A chance to change the tie of a column's copy."""


def _kind_of(value: Any) -> Any:
    """An object's class, as it would be eagerly."""
    kind = type(value)
    return kind.__base__ if kind in (lists.TensorArray, SealedDict) else kind


def _base_of(kind: type) -> Any:
    """The built-in class whose memory layout an instance has."""
    return next(base for base in kind.__mro__ if not holders.is_mutable_class(base))


def _markers(column: Column) -> list[Unmerged]:
    return [value for value in column if type(value) is Unmerged]


def _are_rows(holder: Holder, column: Column) -> bool:
    """Whether these are contents of a dict that differ in their keys, and can be a choice."""
    contents = alive(column)
    if not isinstance(holder, records.DictContents) or not all(map(sealed.has_rows, contents)):
        return False
    return any(map(is_choice, contents)) or len(set(map(tuple, contents))) > 1


def _are_plain_alike(column: Column) -> bool:
    """Whether the saved contents of lists are plain, and of one length."""
    lengths = {len(saved) if type(saved) is tuple else None for saved in alive(column)}
    return len(lengths) == 1 and None not in lengths


def _kept(before: records.Contents, after: records.Contents) -> records.Contents:
    """`after`, with DEAD for each item that was not there `before`."""
    if type(after) is dict and type(before) is dict:
        return {key: v if v is before.get(key, DEAD) else DEAD for key, v in after.items()}
    if type(after) is not tuple or type(before) is not tuple:
        return DEAD
    old = itertools.chain(before, itertools.repeat(DEAD))
    return tuple(v if v is item else DEAD for v, item in zip(after, old, strict=False))
