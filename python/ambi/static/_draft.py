"""A program that guards build: which one a thread is building, and the names of what it holds.

src/dispatch/draft.h has the mechanism.
"""

import contextlib
import itertools
from _thread import _local, get_ident
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ambi import _native
from ambi._native import Tensor
from ambi.static._turns import building


class Draft:
    def __init__(self) -> None:
        self.handle = _native.draft_new()
        self.seed: int | None = None
        self.inputs: dict[str, Any] = {}  # the dtype of each, by name
        self.named: dict[str, Tensor] = {}  # by get_variable
        self.labels: dict[Tensor, str] = {}  # the names that layers and optimizers suggest
        self.runs: dict[Any, Any] = {}  # what executors have prepared
        self._prefixes: dict[int, tuple[Any, str]] = {}  # by the id of the owner, which is kept
        self._kinds: Counter[str] = Counter()
        self._guarded_by: int | None = None

    @contextlib.contextmanager
    def guarded(self, startup: "Draft | None") -> Iterator[None]:
        """Record this thread's operations here, after the initializers that are due."""
        with building:
            if (outer := self._guarded_by) not in (None, get_ident()):
                raise RuntimeError("another thread is building this program")
            self._guarded_by = get_ident()
        try:
            with _switched(Guard(self, startup)):
                _native.draft_initialize()
                yield
        finally:
            self._guarded_by = outer

    @contextlib.contextmanager
    def resumed(self, startup: "Draft | None" = None) -> Iterator[None]:
        """The same for a short time, which other threads wait for instead of failing."""
        with building, self.guarded(startup):
            yield

    def revision(self) -> Any:
        return _native.draft_revision(self.handle)

    def finish(self, fetches: list[Any], fed: Container[str]) -> Any:
        """The native program for these results, which takes these inputs. Call it while resumed."""
        return _native.draft_finish(fetches, bytes(name in fed for name in self.inputs))

    def whole(self) -> Any:
        """The native program of every node and input."""
        with self.resumed():
            return _native.draft_finish(None, bytes(len(self.inputs)))

    def all_ops(self) -> Any:
        return self.whole().all_ops()

    def variables(self) -> dict[str, Tensor]:
        given = {x: name for name, x in self.named.items()}
        labels = {x: name for x, name in self.labels.items() if name not in self.named}
        return name_all([*_native.draft_variables(self.handle), *given], labels | given)

    def prefix_for(self, owner: Any) -> str:
        """Such as "linear_1", for the second Linear that is met."""
        if id(owner) not in self._prefixes:
            kind = type(owner).__name__.lower()
            self._prefixes[id(owner)] = owner, f"{kind}_{self._kinds[kind]}"
            self._kinds[kind] += 1
        return self._prefixes[id(owner)][1]


class Mark:
    """Where the guard's variables stand before a loop's body, which may be traced again."""

    def __init__(self) -> None:
        guard = current()
        self._drafts = guard.drafts() if guard else []
        self._sizes = [(len(draft.labels), len(draft._prefixes)) for draft in self._drafts]
        self._unnamed = self._count_unnamed()

    def _count_unnamed(self) -> int:
        return sum(_native.draft_declared(d.handle) - len(d.named) for d in self._drafts[:1])

    def has_new_variables(self) -> bool:
        """Whether any were made since the last rewind that a second turn would make anew."""
        return self._count_unnamed() > self._unnamed

    def rewind(self) -> None:
        """Free the names that were given since, for the layers of the next try."""
        self._unnamed = self._count_unnamed()
        for draft, (labels, prefixes) in zip(self._drafts, self._sizes, strict=True):
            while len(draft.labels) > labels:
                draft.labels.popitem()
            while len(draft._prefixes) > prefixes:
                _, (_, prefix) = draft._prefixes.popitem()
                draft._kinds[prefix.rpartition("_")[0]] -= 1


def name_all(tensors: Iterable[Tensor], labels: Mapping[Tensor, str]) -> dict[str, Tensor]:
    """Each tensor once, under its label if that is still free, or else under a number."""
    found: dict[str, Tensor] = {}
    taken = set(labels.values())
    numbered = (name for n in itertools.count() if (name := f"variable_{n}") not in taken)
    for tensor in dict.fromkeys(tensors):
        wanted = labels.get(tensor)
        found[next(numbered) if wanted is None or wanted in found else wanted] = tensor
    return found


class Guard(NamedTuple):
    main: Draft
    startup: Draft | None

    def drafts(self) -> list[Draft]:
        """Those that know the variables made under the guard."""
        return [self.main, self.startup] if self.startup else [self.main]


_thread = _local()


def _switch(guard: Guard | None) -> None:
    _native.draft_switch(*(draft.handle for draft in (guard.drafts() if guard else ())))
    _thread.guard = guard


@contextlib.contextmanager
def _switched(guard: Guard | None) -> Iterator[None]:
    outer = getattr(_thread, "guard", None)
    try:
        _switch(guard)
        yield
    finally:
        try:
            _switch(outer)
        except KeyboardInterrupt:  # which would leave the thread under the guard for good
            _switch(outer)
            raise


def current() -> Guard | None:
    """The guard under which operations are being recorded. A capture inside it is under none."""
    return _thread.guard if _native.is_drafting() else None


def outside() -> contextlib.AbstractContextManager[None]:
    """Make operations eager, if they would go to a guard's program."""
    return _switched(None) if _native.is_drafting() else contextlib.nullcontext()


def as_variable(tensor: Tensor) -> Tensor:
    """Under a guard, a new variable in place of a lazy tensor, which would last for one run."""
    guard = current()
    if guard and tensor.is_lazy:
        variable: Tensor = _native.variable_from(tensor)
        return variable
    if guard and any(tensor is x for x in guard.main.named.values()):
        tensor.determine()  # so that what is made from it shares its memory, not just its recipe
    return tensor


def label(tensor: Tensor, owner: Any, name: str) -> None:
    """Under a guard, name a variable after its layer, its optimizer or its parameter."""
    guard = current()
    if guard is None or tensor in guard.main.labels:
        return
    if isinstance(owner, Tensor):
        prefix = guard.main.labels.get(owner)
    else:
        prefix = guard.drafts()[-1].prefix_for(owner)
    for draft in guard.drafts() if prefix else ():
        draft.labels[tensor] = f"{prefix}.{name}"
