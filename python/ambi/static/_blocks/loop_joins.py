"""Joining the state before a loop with those at the start and the end of a turn."""

from collections.abc import Sequence
from typing import Any

from ambi import _native
from ambi._native import Tensor, same
from ambi.static._blocks import heap, slots
from ambi.static._blocks.joins import Build, Join, Recipe, Version
from ambi.static._blocks.merging import DEAD, Unmerged
from ambi.static._blocks.slots import Column, Slot, alive
from ambi.static._blocks.ties import Tie


class LoopJoin(Join):
    """The join of the state before a loop with those at the start and the end of a turn.

    It is made while that turn's block is open. `runs` says that the loop surely makes a turn. A
    `generous` join carries every number and tensor of a sequence that changes, where otherwise a
    value that shifts along it would take a try for each place.
    """

    paths = ("before the loop", "after a turn")
    _most_options = 6  # each may take a try to find

    def __init__(
        self,
        snapshot: heap.Snapshot,
        names: Sequence[str],
        versions: list[Version],
        runs: bool,
        generous: bool = False,
    ) -> None:
        self._runs, self._generous = runs, generous
        self.changes_kind = False  # a value has a kind before the loop that no turn leaves it
        self._is_filling = False  # the option that is being joined has no value before the loop
        self._filled: list[Slot] = []
        initial, begin, end = versions
        kept = [b if e is DEAD else e for b, e in zip(begin.values, end.values, strict=True)]
        versions = [initial, begin, end._replace(values=kept)]
        starts = [tie for tie in begin.changes.ties if tie.on_credit] if begin.changes else []
        self._credited = {id(tie.objects[0]) for tie in starts if tie.has_used_credit()}
        super().__init__(snapshot, names, versions, lambda index, function: function())

    def _filler(self, slot: Slot, index: int) -> Sequence[Any]:
        return (
            slot.filler() if index == 0 and slot in self._filled else super()._filler(slot, index)
        )

    def outgrows_one(self) -> bool:
        """Whether a size of 1 becomes another for good. As a symbol, it would not broadcast."""
        for slot in self.slots:
            if type(slot) is slots.TensorSlot and len(alive(slot.column)) == len(slot.column):
                for first, begin, end in zip(*[x.shape for x in slot.column], strict=True):
                    stays = same(begin, end) or not _native.is_local_size(end)
                    if same(first, 1) and not same(begin, 1) and stays:
                        return True
        return False

    def _join(self, column: Column, path: str) -> Recipe:
        if self._is_filling:  # what a turn merely hands on is still the loop's own
            return super()._join((DEAD, DEAD, column[2]) if same(*column[1:]) else column, path)
        last = super()._join(column, path)
        return last if column[0] is not DEAD else lambda b: DEAD if b.entering else last(b)

    def _join_options(self, columns: list[Column], path: str) -> list[Recipe]:
        is_carried = any(column[0] is not DEAD for column in columns)
        self.changes_kind |= any(first is not DEAD and end is DEAD for first, _, end in columns)
        recipes = []
        for first, begin, end in columns:
            column = first, begin, begin if end is DEAD else end
            fills = is_carried and first is DEAD
            recipes.append((self._join_filled if fills else self._join)(column, path))
        return recipes

    def _join_filled(self, column: Column, path: str) -> Recipe:
        """For an option that a turn must begin with, though nothing before the loop has it."""
        known, count = self._known, len(self.slots)
        self._is_filling, self._known = True, {}
        recipe = self._join(column, path)
        self._is_filling, self._known = False, known
        self._filled += self.slots[count:]
        return recipe

    def _join_objects(self, column: Column, path: str) -> Recipe:
        if not self._is_filling:
            return super()._join_objects(column, path)
        what = slots.describe(column[-1])
        reason = f"only some turns of this loop make {path} {what}; use a tuple, or make it before"
        return self._misfit(column, path, reason)

    def _join_many(self, column: Column, path: str) -> Recipe:
        return self._misfit(column, path)

    def _join_item(self, column: Column, path: str) -> Recipe:
        if self._generous and len({*map(self._kind, column)}) == 1:
            if all(type(x) is Tensor and not _native.may_be_none(x) for x in column):
                return self._join_tensors(column, path, slots.TensorSlot)
            if slots.number_type(column[0]) and (slot := slots.NumberSlot(column)).fits():
                return self._add(slot, path)
        return self._join(column, path)

    def _leaves(self, index: int) -> bool:
        return index > 0

    def _join_texts(self, column: Column, path: str) -> Recipe:
        is_new = len(alive(column)) == 1
        return super()._join_texts(column, path) if is_new else self._misfit(column, path)

    def _mark(self, marker: Unmerged, column: Column, path: str) -> Recipe:
        marked = super()._mark(marker, column, path)
        if not self._runs or column[-1] is DEAD:
            return marked
        last = self._join((DEAD, DEAD, column[-1]), path)  # good, unless a turn reads it first
        return lambda build: marker if build.entering else last(build)

    def _adjust(self, tie: Tie, column: Column, build: Build) -> None:
        if not build.entering:
            tie.owed = id(column[1]) in self._credited
        elif not tie.lasting:
            tie.on_credit = True
            tie.held = None if tuple(map(id, column)) in self._repeated else 0

    def _unassigned(self, path: str) -> str:
        return f"{path} has no value unless a turn of the loop gives it one; assign it before"
