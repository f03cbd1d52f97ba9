"""The Python state that a static function can reach, found while it is captured.

Each code object is announced before it runs. Its names lead on from the objects known so far, so
every object is met, and its contents noted, before the function can change it.
"""

import functools
import gc
import itertools
import operator
import os
import sys
import types
import weakref
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ambi import _native
from ambi._native import MISSING, same
from ambi.static._code.bytecode import Mentions
from ambi.static._code.source import is_library
from ambi.static._outside import holders
from ambi.static._outside.holders import Guard, Holder, Whole
from ambi.static._values import lists
from ambi.static._values.arrays import LazyValue
from ambi.static._values.numbers import is_symbolic
from ambi.static._values.trees import ARRAYS

BOUND_FUNCTIONS = "_static_methods_"  # where an instance keeps its static methods
ATOMS = {type(None), bool, int, float, complex, str, bytes, range, type(...), types.CodeType}

CACHED_FUNCTION = type(functools.cache(abs))

# Objects that never change what they refer to.
_WRAPPERS: tuple[type, ...] = (
    *(types.MethodType, types.BuiltinMethodType, types.MappingProxyType, functools.partial),
    *(property, staticmethod, classmethod, frozenset, slice),
    *(type({}.keys()), type({}.values()), type({}.items())),
)
_SETTERS = {"setattr", "delattr", "__setattr__", "__delattr__", "__dict__", "vars"}


class Slot(NamedTuple):
    """One item of an outside object."""

    holder: Holder
    key: Any

    def read(self) -> Any:
        """The item as an argument of a program. A number is its class and an array of it."""
        value = self.holder.get(self.key)
        return (type(value), np.array(value)) if is_count(value) else value


def is_count(value: Any) -> bool:
    return type(value) is float or (type(value) is int and value.bit_length() < 64)


class State:
    def __init__(self) -> None:
        self.seen: dict[int, Any] = {}  # every outside object, by id
        self.names: dict[int, str] = {}  # by which each was first reached
        self.holders: dict[tuple[type, int], Holder] = {}
        self.wholes: list[tuple[Whole, str, str]] = []  # with path and name
        self.iterators: list[tuple[Any, str]] = []  # those whose position cannot be read
        self.hidden_calls: list[tuple[Any, str]] = []  # built-ins that no Python frame calls
        self.caches: list[Any] = []  # of functools
        self.cache_sizes: list[Guard] = []
        self.imports: set[str] = set()  # modules that the code may import, and that are yet to come
        self.lifted: dict[Holder, dict[Any, Any]] = {}
        self.attributes = {"__code__", "__defaults__", "__kwdefaults__"}
        self.methods: set[str] = set()
        self.stores: set[str] = set()
        self.variables: dict[int, set[str]] = {}  # by the id of the globals
        self.opened: set[int] = set()  # objects of which any attribute may be read
        self.kept: set[tuple[Holder, Any]] = set()  # items that are set on some paths only
        self.all_opened = False
        self.any_stored = False  # whether attributes may be set by computed names
        self.arrays: dict[int, dict[Slot, None]] = {}  # where each NumPy array is held, by its id
        self.operands: set[int] = set()  # those of them whose memory a tensor operation has read
        self._pending: list[tuple[Any, str, str]] = []

    # Finding it

    def visit(self, value: Any, path: str, name: str) -> None:
        self._pending.append((value, path, name))
        self._walk()

    def _walk(self) -> None:
        while self._pending:
            value, path, name = self._pending.pop()
            if type(value) not in ATOMS and id(value) not in self.seen:
                self.seen[id(value)], self.names[id(value)] = value, name
                self._enter(value, path, name)

    def announce(self, found: Mentions, namespace: dict[str, Any] | None) -> None:
        """Take in the names of code that is about to run, with its globals if it is the user's."""
        new = (found.attributes - self.attributes) | (found.methods - self.methods)
        self.attributes |= found.attributes
        self.methods |= found.methods
        self.stores |= found.stores
        self.any_stored |= not _SETTERS.isdisjoint(found.variables | found.attributes | new)
        if namespace is not None:
            self.variables.setdefault(id(namespace), set()).update(found.variables)
            self._follow(self._hold(holders.Globals, namespace, "", ""), found.variables)
            if "globals" in found.variables:
                self.open(namespace)
            self.imports.update(_imported(found, namespace.get("__package__") or ""))
            if {"environ", "getenv"} & (found.variables | found.attributes | found.methods):
                self._pending.append((vars(os.environ)["_data"], "os.environ", "environ"))
            if found.reflects:
                self._open_all()
        for holder in self.holders.values():
            if holder.named:
                self._follow(holder, new & holder.before.keys())
        self._walk()

    def open(self, value: Any) -> None:
        """Take it that any attribute of an object may be read."""
        if id(value) not in self.opened:
            self.opened.add(id(value))
            for kind in (holders.Attributes, holders.Fields, holders.Globals):
                if holder := self.holders.get((kind, id(value))):
                    self._follow(holder, holder.before)
            self._walk()

    def _open_all(self) -> None:
        if not self.all_opened:
            self.all_opened = True
            for holder in self.holders.values():
                self._follow(holder, holder.before)

    def watch_item(self, mapping: Any, key: Any) -> None:
        """Guard one item of a mapping that keeps its contents in an unguarded attribute."""
        holder = self.holders.get((holders.Attributes, id(mapping)))
        if not holder or not holder.skipped:
            return
        guard = holders.probe(mapping, lambda m: m.get(key, MISSING))
        path = f"{type(mapping).__name__}[{holders.describe_key(key)}]"
        self.wholes.append((Whole(guard, lambda: None), path, key))
        self.visit(guard[3], path, key)

    def watch_all_items(self, mapping: Any) -> None:
        """Stop skipping the unguarded attributes of a mapping, which is about to be written to."""
        if holder := self.holders.get((holders.Attributes, id(mapping))):
            self.wholes = [entry for entry in self.wholes if entry[0].guard[1] is not mapping]
            holder.skipped.clear()
            self._follow(holder, holder.before)
            self._walk()

    def watch_modules(self) -> None:
        """Take in the modules that the code can reach by now. Call it after an import too."""
        for name in self.imports & sys.modules.keys():
            self.imports.remove(name)
            self.visit(sys.modules[name], name, name)
        # The profile hook does not see NumPy's global generator, so its state is watched; but only
        # if the code can name it, since another thread may be drawing from it.
        named = id(np) in self.seen and ("random" in self.attributes or self.all_opened)
        if (random := sys.modules.get("numpy.random")) and (named or id(random) in self.seen):
            self.visit(random.mtrand._rand, "numpy.random", "random")

    def note_operand(self, memory: memoryview) -> None:
        """Take in that an array's contents have become a constant of the program."""
        for address in self.arrays.keys() - self.operands:
            if address in self.seen and np.may_share_memory(self.seen[address], memory):
                self.operands.add(address)

    def note_read(self, holder: Holder, key: Any) -> None:
        """Take in a read that no code shows: a store in a branch may keep the old value."""
        if self.holders.get((type(holder), id(holder.owner))) is holder:
            self.kept.add((holder, key))
            self._follow(holder, [key])
            self._walk()

    def reads(self, holder: Holder, key: Any) -> bool:
        """Whether the code that ran may have read an item."""
        if key in holder.skipped:
            return False
        if not holder.named or id(holder.owner) in self.opened or (holder, key) in self.kept:
            return True
        if isinstance(holder, holders.Globals):
            if key in self.variables.get(id(holder.owner), ()):
                return True
            if not holder.path:
                return False
        if self.all_opened or key in self.attributes:
            return True
        value = holder.before.get(key, MISSING)
        if type(value) is types.FunctionType and value.__code__.co_name != key:
            # Python calls a special method unasked, and a decorator's code does not tell which.
            return key in self.methods or str(key).startswith("__")
        is_method = value is MISSING or callable(value) or hasattr(type(value), "__get__")
        return is_method and key in self.methods

    def _hold(self, kind: type[Holder], owner: Any, path: str, name: str) -> Holder:
        holder = self.holders.get((kind, id(owner)))
        if holder is None:
            holder = self.holders[kind, id(owner)] = kind(owner, path, name)
            if holder.named:
                holder.skipped |= {BOUND_FUNCTIONS, *getattr(type(owner), "_unguarded_", ())}
        return holder

    def _follow(self, holder: Holder, keys: Any) -> None:
        for key in keys:
            value = holder.before.get(key)
            if type(value) in ARRAYS and self.reads(holder, key):
                self.arrays.setdefault(id(value), {})[Slot(holder, key)] = None
            if type(value) not in ATOMS and id(value) not in self.seen and self.reads(holder, key):
                name = key if holder.named else holder.name
                self._pending.append((value, holder.label(key), name))

    def _enter(self, value: Any, path: str, name: str) -> None:
        kind = type(value)
        inner: list[Any] = []
        held: list[type[Holder]] = []
        if issubclass(kind, _native.StaticCallable):
            self._pending.append((value._function, path, name))
            return
        if kind is weakref.WeakKeyDictionary and name == "dispatch_cache":
            return  # functools.singledispatch fills it as it goes
        if issubclass(kind, types.ModuleType):
            if not _is_foreign(vars(value), ambi_too=True):
                holder = self._hold(holders.Globals, vars(value), path, name)
                holder.path = holder.path or path
                self._follow(holder, holder.before)
            return
        if issubclass(kind, type):
            module = sys.modules.get(value.__module__)
            if not holders.is_mutable_class(value) or (module and _is_foreign(vars(module))):
                return
            path, inner = value.__name__, [*value.__bases__]
        elif kind is types.FunctionType:
            for variable, cell in zip(
                value.__code__.co_freevars, value.__closure__ or (), strict=True
            ):
                self._follow(self._hold(holders.Cell, cell, variable, variable), [variable])
            if is_library(value.__code__.co_filename):
                return
        elif issubclass(kind, dict):
            held, inner = [holders.Items], list(value)
        elif issubclass(kind, list):
            held = [holders.Elements]
        else:
            inner = self._enter_other(value, path, name)
        local = issubclass(kind, holders.LOCAL)
        if local or holders.field_names(value):
            held.append(holders.Fields)
        if kind.__dictoffset__ and not local:
            held.append(holders.Attributes)
        for holder_kind in held:
            holder = self._hold(holder_kind, value, path, name)
            self._follow(holder, holder.before)
        self._pending += [(item, path, name) for item in (kind, *inner) if type(item) not in ATOMS]

    def _enter_other(self, value: Any, path: str, name: str) -> list[Any]:
        """Note an object that has no items to set, and return what it refers to."""
        kind = type(value)
        whole, inner = None, []
        if issubclass(kind, tuple):
            inner = list(value)
        elif issubclass(kind, _WRAPPERS):
            inner = gc.get_referents(value)
            if kind is functools.partial and type(value.func) is types.BuiltinFunctionType:
                self.hidden_calls.append((value.func, name))
        elif kind in (operator.attrgetter, operator.methodcaller):
            self._open_all()
        elif kind is weakref.ref:
            inner = [value()]
        elif kind in weakref.ProxyTypes:
            inner = [_referent(value)]
        elif kind is CACHED_FUNCTION:
            self.caches.append(value)
            self.cache_sizes.append(holders.probe(value, lambda c: c.cache_info().currsize))
            inner = [value.__wrapped__, *_cached(value)]
        elif issubclass(kind, np.ndarray):
            whole = holders.whole_array(value)
        elif issubclass(kind, (set, deque, bytearray)):
            whole, inner = holders.whole_collection(value), list(value)
        elif kind.__module__ == "array":
            whole = Whole(holders.probe(value, bytes), lambda: None)
        elif kind.__module__ == "_contextvars" and kind.__name__ == "ContextVar":
            inner = [_context_value(value)]
            whole = Whole(holders.probe(value, _context_value), lambda: value.set(inner[0]))
        elif kind.__module__.startswith("numpy.random"):
            whole = Whole(holders.probe(value, _random_state))
        elif hasattr(kind, "__next__") and not holders.is_mutable_class(kind):
            if hasattr(kind, "__length_hint__"):
                whole = Whole(holders.probe(value, operator.length_hint))
            else:
                self.iterators.append((value, name))
        if whole:
            self.wholes.append((whole, path, name))
        return inner

    # Changing it

    def lift(self, slot: Slot) -> Holder:
        """Make an item an argument of the program, which needs no guard. Call before `visit`."""
        holder = self._hold(
            type(slot.holder), slot.holder.owner, slot.holder.path, slot.holder.name
        )
        holder.skipped.add(slot.key)
        self.lifted.setdefault(holder, {})[slot.key] = holder.get(slot.key)
        return holder

    def substitute(self, holder: Holder, key: Any, stand_in: Any) -> None:
        self.lifted[holder][key] = stand_in
        holder.store(key, stand_in)

    def writes(self, holder: Holder) -> dict[Any, Any]:
        """What the function has stored. Names that it cannot have set are other threads' work."""
        lifted = self.lifted.get(holder, {})
        changes = holder.changes(holder.before | lifted)
        if not holder.named:
            return changes
        any_stored = self.any_stored and (holder.path or not isinstance(holder, holders.Globals))
        return {
            key: value
            for key, value in changes.items()
            if (any_stored or key in self.stores or id(holder.owner) in self.opened)
            and (key not in holder.skipped or key in lifted)
        }

    def restore(self) -> None:
        """Undo all that the function and `substitute` did."""
        for holder in self.holders.values():
            keys = self.writes(holder) | self.lifted.get(holder, {})
            if keys or lists.is_array(holder.owner) or not holder.can_replay():
                holder.restore(keys)
        for whole, _, _ in self.wholes:
            if whole.restore and whole.changed():
                whole.restore()
        self.clear_caches()

    def clear_caches(self) -> None:
        """Empty each of the functools caches that holds a lazy value."""
        for cache in self.caches:
            if self._holds_lazy_value(_cached(cache), depth=3):
                cache.cache_clear()

    def _holds_lazy_value(self, values: list[Any], depth: int) -> bool:
        """Outside objects are not entered, since they are restored."""
        if any(map(_is_lazy, values)):
            return True
        new = [x for x in values if id(x) not in self.seen and not callable(x)]
        return depth > 0 and self._holds_lazy_value(gc.get_referents(*new), depth - 1)

    def assumptions(self, written: set[tuple[Holder, Any]]) -> "Assumptions":
        """What must still be so for the capture to be right."""
        watches = []
        for holder in self.holders.values():
            names = set(self.variables.get(id(holder.owner), ()))
            if holder.path or not isinstance(holder, holders.Globals):
                names |= self.attributes | self.methods
            # A store of the value that was there already shows no change, so it is assumed too.
            unseen = {key for key in self.stores if (holder, key) not in written}
            expected = {
                key: value
                for key, value in holder.before.items()
                if self.reads(holder, key)
                or (holder.named and key in unseen and key not in holder.skipped)
            }
            closed = not holder.named or id(holder.owner) in self.opened or self.all_opened
            if isinstance(holder, holders.Globals):
                closed = False
                expected |= dict.fromkeys(names - holder.before.keys(), MISSING)
            elif isinstance(holder, holders.Fields):
                absent = {*holders.field_names(holder.owner)} - holder.before.keys()
                expected |= dict.fromkeys(absent & names, MISSING)
            elif isinstance(holder, holders.Cell) and not holder.before:
                expected = {holder.name: MISSING}
            absent_names = None if closed else names - holder.before.keys()
            watches.append(Watch(holder, expected, absent_names, tuple(holder.before)))
        wholes = [(whole, path) for whole, path, _ in self.wholes if whole.restore]
        # An object that a cache has gained or lost is one that the capture does not know.
        wholes += [
            (Whole(guard), "a functools cache")
            for guard in self.cache_sizes
            if any(map(_is_mutable, _cached(guard[1])))
        ]
        guarded = {(watch.holder, key) for watch in watches for key in watch.expected}
        guarded |= {(holder, key) for holder, items in self.lifted.items() for key in items}
        rewritten = [Slot(*item) for item in written & guarded]
        return Assumptions(watches, wholes, sorted(rewritten, key=lambda s: s.holder.label(s.key)))


class Watch(NamedTuple):
    holder: Holder
    expected: dict[Any, Any]
    absent: set[str] | None  # names that must not appear; None if the keys must stay as they are
    keys: tuple[Any, ...]


class Assumptions:
    """The slow and exact form of a capture's guards."""

    def __init__(
        self, watches: list[Watch], wholes: list[tuple[Whole, str]], rewritten: list[Slot]
    ) -> None:
        self.rewritten = rewritten  # the items that the function both depends on and sets
        self._watches = watches
        self._wholes = wholes
        self._types = [type(watch.holder.owner) for watch in watches]
        for watch in watches:
            watch.holder.before = {}  # keep alive only what is guarded

    def guards(self) -> tuple[Guard, ...]:
        """Fast checks that imply the assumptions, which must hold now."""
        guards = [guard for watch in self._watches for guard in watch.holder.guards(watch.expected)]
        return (*guards, *(whole.guard for whole, _ in self._wholes))

    def broken(self) -> Iterator[tuple[str, Slot | None]]:
        """What has changed, in words, and as a slot where it is one."""
        for (holder, expected, absent, keys), kind in zip(self._watches, self._types, strict=True):
            now = holder.read()
            for key, value in expected.items():
                if not same(now.get(key, MISSING), value):
                    yield holder.label(key), Slot(holder, key)
            skipped = holder.skipped if holder.named else ()
            for key in now.keys() - keys - set(skipped):
                if absent is None or key in absent:
                    yield holder.label(key), Slot(holder, key)
            if type(holder.owner) is not kind or not (holder.named or same(tuple(now), keys)):
                yield holder.path, None
        yield from ((path, None) for whole, path in self._wholes if whole.changed())


def _is_foreign(namespace: dict[str, Any], ambi_too: bool = False) -> bool:
    """Whether a module is one that users do not change."""
    if namespace.get("__name__", "").partition(".")[0] == "ambi":
        return ambi_too
    file = namespace.get("__file__")
    return is_library(file) if file else namespace.get("__name__") in sys.builtin_module_names


def _imported(found: Mentions, package: str) -> set[str]:
    """The full names of all the modules that the `import` statements of some code may mean."""
    lines = [words for words in found.lines.values() if "IMPORT_NAME" in words]
    parents = ["", *itertools.accumulate(package.split("."), "{}.{}".format)]
    names = {name for words in lines for name in words & found.variables}
    names |= {name.partition(".")[0] for name in names}
    return {f"{parent}.{name}".strip(".") for parent in parents for name in names}


def _cached(function: Any) -> list[Any]:
    """The keys and results in a functools cache, which only the garbage collector shows."""
    parts = gc.get_referents(function)
    end = max(i for i, part in enumerate(parts) if part is function.__wrapped__)
    *linked, table = parts[1:end]
    if function.cache_info().maxsize is None:
        return [*table, *table.values()]
    return [part for part in linked if not isinstance(part, type)]


def _is_mutable(value: Any) -> bool:
    if issubclass(type(value), tuple):
        return any(map(_is_mutable, value))
    return type(value) not in ATOMS and type(value) not in (object, _native.Tensor, _native.dtype)


def _context_value(variable: Any) -> Any:
    try:
        return variable.get()
    except LookupError:
        return None


def _referent(proxy: Any) -> Any:
    try:
        return proxy.__mro__[0] if isinstance(proxy, type) else proxy.__getattribute__.__self__
    except ReferenceError:
        return None


def _random_state(generator: Any) -> str:
    bits = getattr(generator, "bit_generator", getattr(generator, "_bit_generator", generator))
    state = getattr(bits, "state", None)
    legacy = generator.get_state(legacy=False) if hasattr(generator, "get_state") else None
    return str(_plain(legacy or state))


def _plain(state: Any) -> Any:
    if isinstance(state, dict):
        return [_plain(value) for value in state.values()]
    return state.tobytes() if isinstance(state, np.ndarray) else state


def _is_lazy(value: Any) -> bool:
    if isinstance(value, _native.Tensor):
        return value.is_lazy
    return is_symbolic(value) or lists.is_array(value) or isinstance(value, LazyValue)
