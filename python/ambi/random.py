"""Random numbers from a counter-based generator.

Each call of a sampler is one draw. A value depends only on the seed, the number of the draw and
the element's index, so it is the same eagerly and in a program, on any number of threads.
"""

from collections.abc import Sequence
from typing import Any

from ambi import _native
from ambi._exports import publish
from ambi._native import Tensor

__all__ = [
    "Generator",
    "bernoulli",
    "default_rng",
    "get_state",
    "normal",
    "permutation",
    "randint",
    "random",
    "seed",
    "set_state",
    "uniform",
]

bernoulli = _native.random.bernoulli
get_state = _native.random.get_state
normal = _native.random.normal
permutation = _native.random.permutation
randint = _native.random.randint
random = _native.random.random
seed = _native.random.seed
set_state = _native.random.set_state
uniform = _native.random.uniform

_Size = int | Sequence[int] | None


class Generator:
    """A stream of its own, whose methods are the functions of `ambi.random`."""

    def __init__(self, seed: int | None = None) -> None:
        self._handle = _native.generator_new(seed)

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (0,), self.get_state()

    def __setstate__(self, state: Tensor) -> None:
        self.set_state(state)

    def seed(self, seed: int | None = None) -> None:
        """Restarts the stream from `seed`, or from one that the system gives."""
        _native.generator_seed(seed, self._handle)

    def get_state(self) -> Tensor:
        """A copy of the seed and the number of draws."""
        return _native.generator_get_state(self._handle)

    def set_state(self, state: Any) -> None:
        """Puts the stream where `get_state` found it."""
        _native.generator_set_state(state, self._handle)

    def random(self, size: _Size = None, dtype: Any = None, *, device: str | None = None) -> Tensor:
        """Uniform values in [0, 1)."""
        return _native.generator_random(size, dtype, device, self._handle)

    def uniform(
        self,
        low: Any = 0.0,
        high: Any = 1.0,
        size: _Size = None,
        dtype: Any = None,
        *,
        device: str | None = None,
    ) -> Tensor:
        """Uniform values between `low` and `high`."""
        return _native.generator_uniform(low, high, size, dtype, device, self._handle)

    def normal(
        self,
        loc: Any = 0.0,
        scale: Any = 1.0,
        size: _Size = None,
        dtype: Any = None,
        *,
        device: str | None = None,
    ) -> Tensor:
        """Normal values with mean `loc` and standard deviation `scale`."""
        return _native.generator_normal(loc, scale, size, dtype, device, self._handle)

    def randint(
        self,
        low: Any,
        high: Any = None,
        size: _Size = None,
        dtype: Any = None,
        *,
        device: str | None = None,
    ) -> Tensor:
        """Integers from `low` to `high` - 1, or with one bound, from 0 to below it."""
        return _native.generator_randint(low, high, size, dtype, device, self._handle)

    integers = randint  # its name on NumPy's generators

    def bernoulli(
        self, p: Any = 0.5, size: _Size = None, dtype: Any = None, *, device: str | None = None
    ) -> Tensor:
        """True with probability `p`."""
        return _native.generator_bernoulli(p, size, dtype, device, self._handle)

    def permutation(self, x: Any, *, dtype: Any = None, device: str | None = None) -> Tensor:
        """The integers below `x` in random order, or a copy of a tensor with its rows shuffled."""
        return _native.generator_permutation(x, dtype, device, self._handle)


def default_rng(seed: int | Generator | None = None) -> Generator:
    """A new generator, seeded by the system if `seed` is None. A generator is returned as it is."""
    return seed if isinstance(seed, Generator) else Generator(seed)


publish(globals())
