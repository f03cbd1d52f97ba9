# Written by tools/stubs.py.
# mypy: disable-error-code="misc, overload-overlap, override"
import builtins
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, Self, SupportsIndex, TypeAlias, overload

from ambi._native import Tensor, _DType, _DTypeLike, _Sizes

__all__ = [
    "Generator",
    "bernoulli",
    "beta",
    "binomial",
    "categorical",
    "chisquare",
    "choice",
    "default_rng",
    "dirichlet",
    "exponential",
    "gamma",
    "geometric",
    "get_state",
    "gumbel",
    "integers",
    "laplace",
    "logistic",
    "lognormal",
    "multinomial",
    "normal",
    "permutation",
    "poisson",
    "rand",
    "randint",
    "randn",
    "random",
    "random_sample",
    "seed",
    "set_state",
    "shuffle",
    "standard_exponential",
    "standard_gamma",
    "standard_normal",
    "standard_t",
    "uniform",
]

class Generator:
    """A stream of its own, whose methods are the functions of `ambi.random`."""
    def __new__(cls, seed: Any = None) -> Self: ...
    def __reduce__(self, *args: Any, **kwargs: Any) -> Any: ...
    def __setstate__(self, *args: Any, **kwargs: Any) -> Any: ...
    def bernoulli(self, /, p: Any = 0.5, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """True with probability `p`."""
    def beta(self, /, a: Any, b: Any, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """Values in [0, 1] with a density proportional to x**(a - 1) * (1 - x)**(b - 1)."""
    def binomial(self, /, n: Any, p: Any, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """The number of successes in `n` trials, each of probability `p`."""
    def categorical(self, /, logits: Any = None, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None, p: Any = None, axis: _Sizes | None = -1) -> Tensor:
        """Positions along `axis`, as likely as the softmax of `logits` makes them, or the weights `p`, which may have any positive sum. The other axes broadcast to `size`."""
    def chisquare(self, /, df: Any, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """Chi-square values with `df` degrees of freedom."""
    def choice(self, /, a: Any, size: Any = None, replace: Any = True, p: Any = None, axis: _Sizes | None = 0, shuffle: Any = True, *, dtype: _DTypeLike = None, device: builtins.str | None = None) -> Tensor:
        """Slices of `a` along `axis`, or integers below it, with the probabilities `p` or equal ones. Without `replace`, none is drawn twice. Their order is random, which shuffle=False allows too."""
    def dirichlet(self, /, alpha: Any, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """Vectors that add up to 1, along the last axis of `alpha`, which follows `size`."""
    def exponential(self, /, scale: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """Exponential values with mean `scale`, which is the inverse of their rate."""
    def gamma(self, /, shape: Any, scale: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """Gamma values with mean shape * scale and variance shape * scale**2."""
    def geometric(self, /, p: Any, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """The number of trials up to and including the first success, each of probability `p`."""
    def get_state(self, /) -> Tensor:
        """A copy of the stream's seed and number of draws."""
    def gumbel(self, /, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """Values with the distribution function exp(-exp((loc - x) / scale))."""
    def integers(self, /, low: Any, high: Any = None, size: Any = None, dtype: _DTypeLike = None, endpoint: Any = False, *, device: builtins.str | None = None) -> Tensor:
        """Integers in [low, high), or with one bound, in [0, low). `endpoint` includes the upper bound."""
    def laplace(self, /, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """Values with a density proportional to exp(-abs(x - loc) / scale)."""
    def logistic(self, /, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """Values with the distribution function sigmoid((x - loc) / scale)."""
    def lognormal(self, /, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """Values whose logarithm is normal, with this mean and standard deviation."""
    def multinomial(self, /, n: Any, pvals: Any, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """How often each class comes up in `n` trials. The last axis of `pvals` is for the classes, and follows `size`."""
    def normal(self, /, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """Normal values with mean `loc` and standard deviation `scale`."""
    def permutation(self, /, x: Any, axis: _Sizes | None = 0, *, dtype: _DTypeLike = None, device: builtins.str | None = None) -> Tensor:
        """The integers below `x` in random order, or a copy of `x` shuffled along `axis`."""
    def poisson(self, /, lam: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """Poisson counts with mean `lam`."""
    def rand(self, /, *shape: Any, dtype: _DTypeLike = None, device: builtins.str | None = None) -> Tensor:
        """Uniform values in [0, 1), with a size for each axis."""
    def randint(self, /, low: Any, high: Any = None, size: Any = None, dtype: _DTypeLike = None, endpoint: Any = False, *, device: builtins.str | None = None) -> Tensor:
        """Integers in [low, high), or with one bound, in [0, low). `endpoint` includes the upper bound."""
    def randn(self, /, *shape: Any, dtype: _DTypeLike = None, device: builtins.str | None = None) -> Tensor:
        """Normal values with mean 0 and variance 1, with a size for each axis."""
    def random(self, /, size: Any = None, dtype: _DTypeLike = None, out: Tensor | None = None, *, device: builtins.str | None = None) -> Tensor:
        """Uniform values in [0, 1)."""
    def random_sample(self, /, size: Any = None, dtype: _DTypeLike = None, out: Tensor | None = None, *, device: builtins.str | None = None) -> Tensor:
        """Uniform values in [0, 1)."""
    def seed(self, /, seed: Any = None) -> None:
        """Restarts the stream from an integer or a sequence of them, or from the system's entropy."""
    def set_state(self, /, state: Any) -> None:
        """Puts the stream where `get_state` found it."""
    def shuffle(self, /, x: Any, axis: _Sizes | None = 0) -> None:
        """Puts the slices of a tensor or a NumPy array along `axis`, or the items of a list, in random order, in place."""
    def standard_exponential(self, /, size: Any = None, dtype: _DTypeLike = None, *, out: Tensor | None = None, device: builtins.str | None = None) -> Tensor:
        """Exponential values with mean 1."""
    def standard_gamma(self, /, shape: Any, size: Any = None, dtype: _DTypeLike = None, out: Tensor | None = None, *, device: builtins.str | None = None) -> Tensor:
        """Gamma values with a scale of 1."""
    def standard_normal(self, /, size: Any = None, dtype: _DTypeLike = None, out: Tensor | None = None, *, device: builtins.str | None = None) -> Tensor:
        """Normal values with mean 0 and variance 1."""
    def standard_t(self, /, df: Any, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """Values of Student's t with `df` degrees of freedom."""
    def uniform(self, /, low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
        """Uniform values in [low, high)."""
def bernoulli(p: Any = 0.5, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """True with probability `p`."""
def beta(a: Any, b: Any, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Values in [0, 1] with a density proportional to x**(a - 1) * (1 - x)**(b - 1)."""
def binomial(n: Any, p: Any, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """The number of successes in `n` trials, each of probability `p`."""
def categorical(logits: Any = None, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None, p: Any = None, axis: _Sizes | None = -1) -> Tensor:
    """Positions along `axis`, as likely as the softmax of `logits` makes them, or the weights `p`, which may have any positive sum. The other axes broadcast to `size`."""
def chisquare(df: Any, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Chi-square values with `df` degrees of freedom."""
def choice(a: Any, size: Any = None, replace: Any = True, p: Any = None, axis: _Sizes | None = 0, shuffle: Any = True, *, dtype: _DTypeLike = None, device: builtins.str | None = None) -> Tensor:
    """Slices of `a` along `axis`, or integers below it, with the probabilities `p` or equal ones. Without `replace`, none is drawn twice. Their order is random, which shuffle=False allows too."""
def default_rng(seed: Any = None) -> Generator:
    """A new generator, seeded by the system if `seed` is None. A generator is returned as it is."""
def dirichlet(alpha: Any, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Vectors that add up to 1, along the last axis of `alpha`, which follows `size`."""
def exponential(scale: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Exponential values with mean `scale`, which is the inverse of their rate."""
def gamma(shape: Any, scale: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Gamma values with mean shape * scale and variance shape * scale**2."""
def geometric(p: Any, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """The number of trials up to and including the first success, each of probability `p`."""
def get_state() -> Tensor:
    """A copy of the stream's seed and number of draws."""
def gumbel(loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Values with the distribution function exp(-exp((loc - x) / scale))."""
def integers(low: Any, high: Any = None, size: Any = None, dtype: _DTypeLike = None, endpoint: Any = False, *, device: builtins.str | None = None) -> Tensor:
    """Integers in [low, high), or with one bound, in [0, low). `endpoint` includes the upper bound."""
def laplace(loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Values with a density proportional to exp(-abs(x - loc) / scale)."""
def logistic(loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Values with the distribution function sigmoid((x - loc) / scale)."""
def lognormal(mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Values whose logarithm is normal, with this mean and standard deviation."""
def multinomial(n: Any, pvals: Any, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """How often each class comes up in `n` trials. The last axis of `pvals` is for the classes, and follows `size`."""
def normal(loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Normal values with mean `loc` and standard deviation `scale`."""
def permutation(x: Any, axis: _Sizes | None = 0, *, dtype: _DTypeLike = None, device: builtins.str | None = None) -> Tensor:
    """The integers below `x` in random order, or a copy of `x` shuffled along `axis`."""
def poisson(lam: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Poisson counts with mean `lam`."""
def rand(*shape: Any, dtype: _DTypeLike = None, device: builtins.str | None = None) -> Tensor:
    """Uniform values in [0, 1), with a size for each axis."""
def randint(low: Any, high: Any = None, size: Any = None, dtype: _DTypeLike = None, endpoint: Any = False, *, device: builtins.str | None = None) -> Tensor:
    """Integers in [low, high), or with one bound, in [0, low). `endpoint` includes the upper bound."""
def randn(*shape: Any, dtype: _DTypeLike = None, device: builtins.str | None = None) -> Tensor:
    """Normal values with mean 0 and variance 1, with a size for each axis."""
def random(size: Any = None, dtype: _DTypeLike = None, out: Tensor | None = None, *, device: builtins.str | None = None) -> Tensor:
    """Uniform values in [0, 1)."""
def random_sample(size: Any = None, dtype: _DTypeLike = None, out: Tensor | None = None, *, device: builtins.str | None = None) -> Tensor:
    """Uniform values in [0, 1)."""
def seed(seed: Any = None) -> None:
    """Restarts the stream from an integer or a sequence of them, or from the system's entropy."""
def set_state(state: Any) -> None:
    """Puts the stream where `get_state` found it."""
def shuffle(x: Any, axis: _Sizes | None = 0) -> None:
    """Puts the slices of a tensor or a NumPy array along `axis`, or the items of a list, in random order, in place."""
def standard_exponential(size: Any = None, dtype: _DTypeLike = None, *, out: Tensor | None = None, device: builtins.str | None = None) -> Tensor:
    """Exponential values with mean 1."""
def standard_gamma(shape: Any, size: Any = None, dtype: _DTypeLike = None, out: Tensor | None = None, *, device: builtins.str | None = None) -> Tensor:
    """Gamma values with a scale of 1."""
def standard_normal(size: Any = None, dtype: _DTypeLike = None, out: Tensor | None = None, *, device: builtins.str | None = None) -> Tensor:
    """Normal values with mean 0 and variance 1."""
def standard_t(df: Any, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Values of Student's t with `df` degrees of freedom."""
def uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: _DTypeLike = None, *, device: builtins.str | None = None) -> Tensor:
    """Uniform values in [low, high)."""
