"""Merged copies of mutable objects, which stand for their originals while neither changes.

Where a tensor decides which list a name refers to, the name gets a new list. Eagerly a change to it
would show in one of the originals too, so all are *tied*, and a change to any is refused. The tie
is cut once nothing refers to the originals, as reference counts show.

A turn of a loop begins with such copies, while the loop itself still holds their originals. So it
may use them *on credit*, as if those were gone, and the loop is refused if they are not afterwards.
"""

import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ambi.static._blocks import records
from ambi.static._blocks.records import Record
from ambi.static._code.source import Place, refusal


@dataclass(eq=False)
class Tie:
    objects: list[Any]  # the copy, then the originals
    reason: str
    place: Place
    lasting: bool = False  # even once the originals are gone, as other copies may be the same
    owed: bool = False  # it must be cut, as a loop has taken that for granted
    on_credit: bool = False  # the copy is one that a turn begins with
    taken: bool = False  # that credit is: the copy has been treated as gone
    held: int | None = None  # the loop's own references to such a copy, if a variable has the rest
    recorded: list[list[Record]] = field(default_factory=list)  # for each object

    def record(self) -> None:
        parts = [records.holders_of(value, "") for value in self.objects]
        self.recorded = [[records.record_of(h, h.before) for h in holders] for holders in parts]

    def drop_originals(self, starts: dict[int, "Tie"], ignored: Counter[int]) -> None:
        """Forget those that are gone. `starts` has the ties on credit, by the id of the copy."""
        for index in range(len(self.objects) - 1, 0, -1):
            others = _references(self.objects, index) - 1 - ignored[id(self.objects[index])]
            start = starts.get(id(self.objects[index]))
            if start and others == start.held:
                start.taken, others = True, 0
            if not others:
                del self.objects[index]

    def has_used_credit(self) -> bool:
        return self.on_credit and (self.taken or bool(records.stale(self.recorded[0])))

    def is_broken(self) -> bool:
        return self.owed or any(map(records.stale, self.recorded[self.on_credit :]))


class Ties(list[Tie]):
    """Those in force, the oldest first."""

    def __init__(self) -> None:
        self.settled = 0  # how many are older than the latest block
        self.ignored = Counter[int]()  # references that open branches hold, by id

    def add(self, tie: Tie) -> None:
        tie.record()
        self.append(tie)

    def note_holders(self, values: list[Any]) -> None:
        """Count the references to a turn's first values, before its variables have them."""
        addresses = set(map(id, values))
        for tie in self:
            if tie.on_credit and tie.held == 0:
                tie.held = _references(tie.objects, 0) if id(tie.objects[0]) in addresses else None

    def release(self) -> None:
        """Cut those of the latest block whose originals are gone."""
        recent = [
            tie
            for tie in self[self.settled :]
            if not tie.on_credit and not any(map(records.stale, tie.recorded))
        ]
        starts = {id(tie.objects[0]): tie for tie in self if tie.held}
        for tie in recent:
            tie.recorded = []
        for tie in recent:  # a container comes before its items, which it keeps alive
            tie.drop_originals(starts, self.ignored)
            if tie.lasting or len(tie.objects) > 1:
                tie.record()
            else:
                tie.objects.clear()
                self.remove(tie)
        self.settled = len(self)


def check(ties: Iterable[Tie]) -> None:
    for tie in ties:
        if tie.is_broken():
            raise refusal(tie.reason, tie.place)


def related(objects: list[Any], ties: dict[int, list[Tie]]) -> dict[int, Any]:
    """The objects, and all that ties lead to from them, by id."""
    found: dict[int, Any] = {}
    while objects:
        value = objects.pop()
        if id(value) not in found:
            found[id(value)] = value
            objects += (other for tie in ties.get(id(value), ()) for other in tie.objects)
    return found


def _references(objects: list[Any], index: int) -> int:
    return sys.getrefcount(objects[index]) - 1  # less the argument's
