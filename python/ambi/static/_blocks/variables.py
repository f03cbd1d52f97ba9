"""The variables of converted code, as the values that a branch merges and a loop carries.

Blocks share their function's variables through cells, which are found in the blocks' closures.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from types import CellType
from typing import Any

from ambi.static._blocks.merging import DEAD, UNDEFINED, Unmerged
from ambi.static._outside import watcher
from ambi.static._values.numbers import is_symbolic

RESULT = "return_value"  # the variable that a converted `return` sets

Block = Callable[..., Any]
Live = dict[str | None, tuple[str, ...]]  # after each jump, by its flag; under None, after none


@dataclass(frozen=True, eq=False)
class Partly:
    """In a variable that only some runs bind. Converted code checks it where it is read."""

    value: Any
    is_bound: Any


def content(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return UNDEFINED


def fill(cell: CellType, value: Any) -> None:
    cell.cell_contents = value
    if value is UNDEFINED:
        del cell.cell_contents


def cells_of(blocks: Iterable[Any]) -> dict[str, CellType]:
    cells: dict[str, CellType] = {}
    for block in blocks:
        if getattr(block, "__closure__", None):
            cells.update(zip(block.__code__.co_freevars, block.__closure__, strict=True))
    return cells


def any_set(flags: Iterable[Any]) -> Any:
    """`or`, of bools and lazy ones."""
    found: Any = False
    for flag in flags:
        if flag is True:
            return True
        if flag is not False:
            found = flag if found is False else found | flag
    return found


def all_set(*flags: Any) -> Any:
    """`and`, of bools and lazy ones."""
    return any_set([flag ^ True for flag in flags]) ^ True


def _is_sure(flags: Sequence[Any]) -> bool:
    active, given = watcher.current(), {id(flag) for flag in flags}
    return any(given.issuperset(map(id, group)) for group in (active.sure_jumps if active else ()))


def has_jumped(flags: Sequence[Any]) -> Any:
    """Whether one of these flags is set. That may be sure although only a run can tell which."""
    found = any_set(flags)
    return found if type(found) is bool or not _is_sure(flags) else True


def note_sure_jump(cells: Sequence[CellType]) -> None:
    """Every run that gets here has set the flag in one of these cells."""
    possible = [cell for cell in cells if cell.cell_contents is not False]
    if len(possible) == 1:
        possible[0].cell_contents = True
    elif possible and (active := watcher.current()):
        active.sure_jumps.append([cell.cell_contents for cell in possible])


class Variables:
    """Those that some blocks bind, from the time when the first is about to run."""

    def __init__(self, blocks: Iterable[Any], bound: Sequence[str], live: Live) -> None:
        self.cells = cells_of(blocks)
        self._live = live
        self._before = {name: content(self.cells[name]) for name in bound}
        self.flags = [flag for flag in live if flag]
        self._may_finish = False  # whether anything has been exported on a path without a jump
        self._merged = [*dict.fromkeys(name for names in live.values() for name in names)]
        self._doubtful = [name for name in self._merged if not _is_bound(self._before[name])]
        # Of the exported values, for messages. The last say whether a doubtful variable is bound.
        self.names = [*map(_label, (*self.flags, *self._merged, *self._doubtful))]

    def roots(self, others: Iterable[Any] = ()) -> dict[str, Any]:
        """The values of all the variables that the blocks mention, and some others, by name."""
        values = {name: content(cell) for name, cell in self.cells.items()}
        roots = {_label(n): v.value if type(v) is Partly else v for n, v in values.items()}
        return roots | {f"<{type(v).__name__} {n}>": v for n, v in enumerate(others, start=1)}

    def references(self, *, own: bool) -> Counter[int]:
        """How many there are to each first value, by its id: with this object's own, or without."""
        counts = Counter({id(value): sys.getrefcount(value) for value in self._before.values()})
        return counts if own else counts - Counter(map(id, self._before.values()))

    def lacks_a_live_one(self) -> bool:
        return any(self._before[name] is UNDEFINED for name in self._live[None])

    def set_flags(self, flags: Iterable[str], value: bool) -> None:
        for flag in flags:
            self.cells[flag].cell_contents = value

    def save(self) -> dict[str, Any]:
        return {name: content(self.cells[name]) for name in self._before}

    def restore(self, saved: dict[str, Any] | None = None) -> None:
        """Go back to what was saved, or to the start."""
        for name, value in (saved or self._before).items():
            fill(self.cells[name], value)

    def export(self, *, jumped: bool = False, checked: bool = False) -> list[Any]:
        """A value for each of `names`. One that nothing can read from here is DEAD.

        If `checked`, an unbound variable is left for the run to find, where it is read.
        """
        flags = [self.cells[flag].cell_contents for flag in self.flags]
        made = [name for name, flag in zip(self.flags, flags, strict=True) if flag is True]
        possible = [name for name, flag in zip(self.flags, flags, strict=True) if flag is not False]
        jumped = jumped or bool(made) or _is_sure(flags)
        self._may_finish |= not jumped
        exits: Sequence[str | None] = made or (possible if jumped else [*possible, None])
        live = {name for flag in exits for name in self._live[flag]}
        values, states = {}, {}
        for name in self._merged:
            value = content(self.cells[name]) if name in live else DEAD
            states[name] = DEAD if value is DEAD else value is not UNDEFINED
            if type(value) is Partly:
                states[name] = value.is_bound
                value = value.value if name in self._doubtful else UNDEFINED
            elif value is UNDEFINED and checked and name in self._doubtful:
                value = DEAD
            values[name] = value
        return [*flags, *values.values(), *(states[name] for name in self._doubtful)]

    def adopt(self, values: Sequence[Any]) -> None:
        """The reverse of `export`."""
        count = len(self.flags) + len(self._merged)
        states = dict(zip(self._doubtful, values[count:], strict=True))
        for name, value in zip((*self.flags, *self._merged), values[:count], strict=True):
            state = states.get(name, True)
            if state is False:
                value = UNDEFINED
            elif is_symbolic(state) and _is_bound(value) and type(value) is not Unmerged:
                value = Partly(value, state)
            fill(self.cells[name], value)

    def commit(self, values: Sequence[Any]) -> None:
        """Adopt the values that a block has merged, and let go of the former ones."""
        self.adopt(values)
        self._before.clear()
        if not self._may_finish:
            note_sure_jump([self.cells[flag] for flag in self.flags])


def _label(name: str) -> str:
    return "the result" if name.rstrip("_0123456789") == RESULT else name


def _is_bound(value: Any) -> bool:
    return value is not UNDEFINED and value is not DEAD and type(value) is not Partly
