"""Which sizes of a call's tensors a capture leaves symbolic.

A *declared* size is one that `input_spec` leaves open. A *found* size is one that has changed from
call to call. Nobody asked for that to be symbolic, so it gives way where the code needs a number.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ambi import _native
from ambi.static._program import Size

Sizes = tuple[Size, ...]
History = dict[tuple[str, int], Sizes]  # by input and rank, with a name for each found size

_LONGEST_NAME = 32  # of an input that a size is named after


class Attempt(NamedTuple):
    """How general a capture tries to be."""

    declared: bool = True
    found: bool = False
    decides: bool = False  # whether comparisons of found sizes are guards rather than branches
    ones: bool = True  # whether a size of 1 may be symbolic, though a symbol never broadcasts


class Plan:
    """The sizes for the attempts to capture one call. It meets the inputs in the first."""

    def __init__(self, declared: dict[int, Sizes], earlier: History) -> None:
        self.attempt = Attempt()
        self.history: History = {}
        self._declared = declared  # by the id of the tensor
        self._earlier = earlier
        self._names: dict[tuple[Size, int], str] = {}
        self._inputs: dict[str, tuple[tuple[int, ...], Sizes | None]] = {}

    def sizes_of(self, name: str, tensor: object, shape: tuple[int, ...]) -> Sizes:
        """The sizes that an input has in the current attempt. The trace learns their examples."""
        declared = self._declared.get(id(tensor))
        self._inputs[name] = shape, declared and self._named(name, declared)
        if declared is not None:
            return self._sizes(name, self.attempt)
        self.history[name, len(shape)] = self._generalize(name, shape)
        sizes = self._sizes(name, self.attempt)
        for size, example in zip(sizes, shape, strict=True):
            if isinstance(size, str):
                _native.set_example(size, example, self.attempt.decides)
        return sizes

    def _label(self, name: str, axis: int) -> str:
        if len(name.encode()) > _LONGEST_NAME:
            name = f"input{[*self._inputs, name].index(name) + 1}"
        return f"{name}.shape[{axis}]"

    def _named(self, name: str, sizes: Sizes) -> Sizes:
        return tuple(self._label(name, i) if n is None else n for i, n in enumerate(sizes))

    def _generalize(self, name: str, shape: tuple[int, ...]) -> Sizes:
        """Sizes that have changed, and have been equal in every call, share a name."""
        before = self._earlier.get((name, len(shape)), shape)
        sizes: list[Size] = []
        for axis, (old, new) in enumerate(zip(before, shape, strict=True)):
            if old == new:
                sizes.append(new)
            else:
                sizes.append(self._names.setdefault((old, new), self._label(name, axis)))
        return tuple(sizes)

    def _sizes(self, name: str, attempt: Attempt) -> Sizes:
        shape, declared = self._inputs[name]
        if not (attempt.found if declared is None else attempt.declared):
            return shape
        sizes = self.history[name, len(shape)] if declared is None else declared
        pairs = zip(shape, sizes, strict=True)
        return tuple(1 if n == 1 and not attempt.ones else size for n, size in pairs)

    def _all_sizes(self, attempt: Attempt) -> list[Sizes]:
        return [self._sizes(name, attempt) for name in self._inputs]

    def is_symbolic(self) -> bool:
        """Whether the current attempt leaves any size open."""
        return self._all_sizes(self.attempt) != self._all_sizes(Attempt(declared=False))

    def has_found_sizes(self) -> bool:
        return self._all_sizes(self.attempt) != self._all_sizes(self.attempt._replace(found=False))

    def attempts(self, ones_rejected: bool) -> Iterator[Attempt]:
        """Go through ever less general attempts, without those that would repeat one.

        With all sizes fixed, a call that is wrong raises what it does eagerly. `ones_rejected` says
        that a capture with the declared sizes has refused this call already.
        """
        choices = (False,) if ones_rejected and self._declared else (True, False)
        attempts = [
            *(Attempt(True, True, decides, ones) for decides in (False, True) for ones in choices),
            *(Attempt(ones=ones) for ones in choices),
            Attempt(declared=False),
        ]
        tried: list[tuple[list[Sizes], bool]] = []
        for self.attempt in attempts:
            if not tried or self._effect() not in tried:
                yield self.attempt
                tried.append(self._effect())

    def _effect(self) -> tuple[list[Sizes], bool]:
        return self._all_sizes(self.attempt), self.attempt.decides and self.has_found_sizes()
