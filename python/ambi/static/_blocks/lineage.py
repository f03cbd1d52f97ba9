"""Which objects a value may eagerly be, once blocks have merged others into it.

A value refers to the lineages of its sources, and does not copy them: after n loops in a row, the
last value may be any of n earlier ones, and a set for each would take memory that grows as n * n.
"""

from collections.abc import Iterable
from typing import Any

Lineage = tuple["int | Lineage", ...]  # the ids of objects, and further lineages


class Lineages:
    def __init__(self) -> None:
        self._known: dict[int, Lineage | None] = {}  # by id; None for whatever is listed by then
        self._alive: dict[int, Any] = {}  # so that no id is used twice
        self._listed: Lineage = ()  # the tensors that are in tensor arrays

    def _of(self, value: Any) -> Lineage:
        lineage = self._known.get(id(value), (id(value),))
        return self._listed if lineage is None else lineage

    def note_merge(self, merged: Any, sources: list[Any]) -> None:
        self._alive.update((id(value), value) for value in (merged, *sources))
        self._known[id(merged)] = id(merged), *map(self._of, sources)

    def note_item(self, tensor: Any, is_read: bool) -> None:
        self._alive[id(tensor)] = tensor
        self._listed = self._listed, self._of(tensor)
        if is_read:
            self._known[id(tensor)] = None

    def meet(self, a: Any, b: Any) -> bool:
        """Whether there is an object that both may be."""
        return not set(_ids(self._of(a))).isdisjoint(_ids(self._of(b)))


def _ids(lineage: Lineage) -> Iterable[int]:
    pending, seen = [lineage], set()
    while pending:
        for part in pending.pop():
            if isinstance(part, int):
                yield part
            elif id(part) not in seen:
                seen.add(id(part))
                pending.append(part)
