"""What the items of a tensor array have in common.

An item is a tree of containers. Each tensor or number in it goes to a column of its own, and all
else is the same in every item.
"""

import enum
import functools
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import ambi
from ambi import _native
from ambi._native import ConversionError, Number, Size, Tensor, same
from ambi.static._values import choices, trees

ANY_SIZE = -1
OPTIONAL = "optional"  # the tree of a tensor or number that may be None; a bool column comes first

_NUMBERS = {bool: ambi.bool, int: ambi.int64, float: ambi.float64}
_HOLDERS = {
    ambi.bool: (ambi.bool, ambi.int64, ambi.float32, ambi.float64),
    ambi.int64: (ambi.int64, ambi.float32, ambi.float64),
    ambi.float64: (ambi.float32, ambi.float64),
}
_CONSTANTS = (str, bytes, types.NoneType, enum.Enum, type, _native.dtype)


class Column(NamedTuple):
    """The type of the tensors or numbers at one place in the items."""

    dtype: Any
    shape: tuple[Any, ...]  # of ints, Sizes and ANY_SIZE
    is_number: bool

    def is_ragged(self) -> bool:
        return any(same(size, ANY_SIZE) for size in self.shape)

    def example(self) -> Any:
        """A zero that promotes as its values do."""
        kinds = (kind for kind, dtype in _NUMBERS.items() if dtype == self.dtype)
        return next(kinds)() if self.is_number else ambi.zeros((), self.dtype)

    def filler(self) -> Any:
        """What it holds for an item that is None."""
        shape = [0 if same(size, ANY_SIZE) else size for size in self.shape]
        return self.example() if self.is_number else ambi.zeros(shape, self.dtype)

    def __str__(self) -> str:
        if self.is_number:
            return type(self.example()).__name__
        return f"{len(self.shape)}-d {self.dtype} tensor"


class _Constant(NamedTuple):
    value: Any


class _Container(NamedTuple):
    kind: type
    keys: trees.Keys
    children: tuple[Any, ...]


class Layout:
    """A tree of containers and constants, with None for each of the columns in turn."""

    __slots__ = ("columns", "tree")

    def __init__(self, tree: Any, columns: tuple[Column, ...]) -> None:
        self.tree, self.columns = tree, columns

    def __eq__(self, other: object) -> bool:
        return type(other) is Layout and same(
            (self.tree, self.columns), (other.tree, other.columns)
        )

    def __hash__(self) -> int:
        return len(self.columns)

    def __str__(self) -> str:
        return _describe(self.tree, iter(self.columns))

    def build(self, leaves: list[Any]) -> Any:
        """The item that has these tensors and numbers."""
        return _build(self.tree, iter(leaves))

    def leaves_for(self, own: "Layout", leaves: list[Any]) -> list[Any]:
        """An item's value for each column, given those for its own, narrower layout."""
        if self.tree is not OPTIONAL:
            return leaves
        return [True, *leaves] if own.tree is None else [False, self.columns[1].filler()]

    def with_sizes(self, change: Callable[[Any], Any]) -> "Layout":
        columns = (c._replace(shape=tuple(map(change, c.shape))) for c in self.columns)
        return Layout(self.tree, tuple(columns))

    def fold(self, leaves: list[Any], combine: Callable[[list[Any]], Any]) -> Any:
        """Combine the leaves of items that are nested sequences, from the inside out."""
        return _fold(self.tree, iter(leaves), combine)


def take_apart(item: Any) -> tuple[Layout, list[Any]]:
    """An item's layout, and its value for each column."""
    leaves: list[Any] = []
    tree = _tree_of(item, leaves, ())
    leaves = leaves or [False]  # for the array's length
    return Layout(tree, tuple(map(_column_of, leaves))), leaves


def unify(a: Layout | None, b: Layout | None) -> Layout | None:
    """The narrowest layout for the items of both. None stands for that of no items."""
    return widen(a, b) if a and b else a or b


def widen(a: Layout, b: Layout) -> Layout:
    if not same(a.tree, b.tree) and all(map(_may_be_optional, (a, b))):
        values = [x.columns[-1] for x in (a, b) if type(x.tree) is not _Constant]
        if column := _widen_column(values[0], values[-1]):
            return Layout(OPTIONAL, (_column_of(True), column))
    elif same(a.tree, b.tree):
        pairs = zip(a.columns, b.columns, strict=True)
        columns = [column for pair in pairs if (column := _widen_column(*pair))]
        if len(columns) == len(a.columns):
            return Layout(a.tree, tuple(columns))
    raise ConversionError(
        f"a list whose length or index depends on a tensor cannot hold both {a} and {b}; give its "
        "items one structure, dtype and rank"
    )


def _may_be_optional(layout: Layout) -> bool:
    return layout.tree is None or layout.tree is OPTIONAL or same(layout.tree, _Constant(None))


def _widen_column(a: Column, b: Column) -> Column | None:
    if len(a.shape) != len(b.shape):
        return None
    if a.is_number or b.is_number:
        return a if _stands_for(a, b) else b if _stands_for(b, a) else None
    sizes = (m if same(m, n) else ANY_SIZE for m, n in zip(a.shape, b.shape, strict=True))
    return a._replace(shape=tuple(sizes)) if a.dtype == b.dtype else None


def _stands_for(wide: Column, narrow: Column) -> bool:
    """Numbers widen from bool to int to float, and to tensors that keep enough digits."""
    return narrow.is_number and wide.dtype in _HOLDERS[narrow.dtype]


def _column_of(leaf: Any) -> Column:
    if isinstance(leaf, Tensor):
        return Column(leaf.dtype, tuple(leaf.shape), False)
    return Column(_NUMBERS[leaf.__class__], (), True)


def _of_one_kind(choice: Any) -> Any:
    """A choice of scalars is widened, as it would be if a list held them all."""
    options = choices.options_of(choice)
    if all(_is_leaf(option) for option in options):
        columns = [*map(_column_of, options)]
        for wide in columns:
            if all(other is wide or same(_widen_column(wide, other), wide) for other in columns):
                return choices.apply(functools.partial(_cast, wide), choice)
    return choices.narrowed(choice, "a list of lazy length")


def _cast(column: Column, leaf: Any) -> Any:
    if column.is_number:
        return _native.to_number(leaf, type(column.example()).__name__)
    return leaf if isinstance(leaf, Tensor) else ambi.asarray(leaf, column.dtype)


def _is_leaf(value: Any) -> bool:
    return isinstance(value, Tensor) or type(value) in (Number, Size, *_NUMBERS)


def _tree_of(value: Any, leaves: list[Any], enclosing: tuple[int, ...]) -> Any:
    if choices.is_choice(value):
        value = _of_one_kind(value)
    if _is_leaf(value):
        leaves.append(value)
        return None
    if isinstance(value, _CONSTANTS):
        return _Constant(value)
    contents = None if id(value) in enclosing else trees.contents_of(value)
    if contents is None:
        what = "a list of varying length" if isinstance(value, list) else type(value).__name__
        raise ConversionError(
            f"a list whose length or index depends on a tensor cannot hold {what}; its items may "
            "be tensors, numbers, and tuples, lists, dicts and dataclasses of fixed size"
        )
    children = (_tree_of(child, leaves, (*enclosing, id(value))) for child in contents[1])
    return _Container(type(value), contents[0], tuple(children))


def _build(tree: Any, leaves: Iterator[Any]) -> Any:
    if tree is None:
        return next(leaves)
    if tree is OPTIONAL:
        is_present, value = leaves
        if type(is_present) is bool:
            return value if is_present else None
        return _native.only_if(value, is_present)
    if type(tree) is _Constant:
        return tree.value
    items = tuple(_build(child, leaves) for child in tree.children)
    if issubclass(tree.kind, tuple):
        return tuple.__new__(tree.kind, items)
    return trees.fill(trees.empty(tree.kind), tree.keys, items)


def _fold(tree: Any, leaves: Iterator[Any], combine: Callable[[list[Any]], Any]) -> Any:
    if tree is None:
        return next(leaves)
    if type(tree) is _Constant or tree.keys is not None or not tree.children:
        raise ConversionError("only tensors, numbers and sequences of them can be joined")
    return combine([_fold(child, leaves, combine) for child in tree.children])


def _describe(tree: Any, columns: Iterator[Column]) -> str:
    if tree is None:
        return str(next(columns))
    if tree is OPTIONAL:
        return f"None or {[*columns][1]}"
    if type(tree) is _Constant:
        return repr(tree.value)
    parts = [_describe(child, columns) for child in tree.children]
    if tree.keys is not None:
        parts = [f"{key}={part}" for key, part in zip(tree.keys, parts, strict=True)]
    return f"{tree.kind.__name__}({', '.join(parts)})"
