"""A graph is a straight-line function with its inputs. This calls one, and notes all that shows."""

import dataclasses
import functools
import re
from typing import NamedTuple

import numpy as np

import ambi
import ambi.nn.functional as F

NAME = re.compile(r"\b[xv]\d+\b")
USUAL_SIZES = {"n": 13, "m": 9}  # unlike every constant, and each other's halves and neighbours
LAYOUTS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.T,
    "reversed": lambda x: x[::-1],
    "strided": lambda x: x[..., 1::2],
}


class Input(NamedTuple):
    name: str
    dtype: str
    shape: tuple  # in which "n" and "m" are symbolic
    layout: str = "dense"
    differentiated: bool = False


@dataclasses.dataclass(frozen=True)
class Graph:
    seed: int  # of the inputs' values, and of what each mode chooses
    inputs: list
    lines: list
    results: list
    calls: list  # the sizes of each
    gradient: str = "none"  # or it is taken "inside" the function, "outside" it, or there "twice"

    def source(self):
        """An argument that is differentiated inside is a leaf, so it is written through a copy."""
        leaves = [x.name for x in self.inputs if x.differentiated and self.gradient == "inside"]
        listed, results = ", ".join(leaves), ", ".join(self.results)
        lines = [*self.lines, f"return [{results}]"]
        if leaves:
            copies = [f"{name} = {name}.copy()" for name in leaves]
            ending = f"return with_gradients([{results}], leaves)"
            lines = [f"leaves = [{listed}]", *copies, *self.lines, ending]
        header = f"def f({', '.join(x.name for x in self.inputs)}):\n"
        return header + "".join(f"    {line}\n" for line in lines)

    def function(self, **names):
        namespace = {**NAMESPACE, **names}
        exec(self.source(), namespace)
        return namespace["f"]

    def errors(self, arguments):
        """Each line that raises if the others go on, its error, and whether an operand is empty."""
        names = NAMESPACE | {
            x.name: y.detach() for x, y in zip(self.inputs, arguments, strict=True)
        }
        for line in self.lines:
            try:
                exec(line, names)
            except Exception as error:
                sizes = [names[name].size for name in NAME.findall(line) if name in names]
                yield line, error, 0 in sizes

    def stores_into(self, name, first_line=0):
        store = re.compile(rf"\b{name}(\S*\[.*\] = |\.fill)|out={name}\b")
        return any(map(store.search, self.lines[first_line:]))

    def overwrites(self, line):
        """Whether what the line has made or written is stored into afterwards."""
        return self.stores_into(NAME.search(line)[0], self.lines.index(line) + 1)

    @functools.cached_property
    def may_lose_history(self):
        """A program does not know that an argument is a view, which would keep its base's."""
        views = [x for x in self.inputs if x.differentiated and x.layout != "dense"]
        return any(self.stores_into(x.name) for x in views)

    def specs(self, suffix=""):
        return [
            ambi.TensorSpec([n + suffix if n in USUAL_SIZES else n for n in x.shape], x.dtype)
            for x in self.inputs
        ]

    def arrays(self, call):
        """The memory of each input, of which its layout takes a view."""
        rng = np.random.default_rng([self.seed, call])
        rate, extreme = rng.choice([0, 0.02, 0.3]), rng.random() < 0.3
        arrays = []
        for x in self.inputs:
            shape = [self.calls[call].get(n, n) for n in x.shape]
            if x.layout == "transposed":
                shape.reverse()
            elif x.layout == "strided":
                shape[-1] = 2 * shape[-1] + 1
            arrays.append(random_array(rng, x.dtype, shape, rate, extreme))
        return arrays


def slopes_of(outputs, leaves, heads, recorded=False):
    if not outputs:
        return [ambi.zeros_like(x) for x in leaves]
    return list(ambi.autograd.grad(outputs, leaves, heads, create_graph=recorded))


def with_gradients(results, leaves):
    """A result's first use is as its own head, which so varies from element to element."""
    outputs = [y for y in results if y.requires_grad]
    heads = [y.detach().copy() for y in outputs[:1]] + [None] * len(outputs[1:])
    return [y.detach() for y in results] + slopes_of(outputs, leaves, heads)


NAMESPACE = {
    "ambi": ambi,
    "F": F,
    "inf": np.inf,
    "nan": np.nan,
    "lifted": lambda x: x,
    "with_gradients": with_gradients,
}


@functools.cache
def special_values(dtype, extreme):
    if dtype[0] in "iu":
        limits = np.iinfo(dtype)
        return np.array([0, 1, limits.min, limits.min + 1, limits.max, limits.max // 2], dtype)
    limits = ambi.finfo(dtype)
    tiny = limits.smallest_normal
    extremes = [limits.max, -limits.max, tiny, -tiny * limits.eps, 2.0**15, 1 + limits.eps]
    return np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 0.0, -0.0, *extremes * extreme])


def random_array(rng, dtype, shape, rate, extreme):
    """Many ties, and special values at some rate. bfloat16 comes as float32."""
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype[0] == "c":
        part = "float32" if dtype == "complex64" else "float64"
        return random_array(rng, part, [*shape, 2], rate, extreme).view(dtype)[..., 0]
    if dtype[0] in "iu":
        values = rng.integers(0 if dtype[0] == "u" else -4, 6, shape, dtype)
    else:
        values = rng.normal(size=shape) if rng.random() < 0.6 else rng.integers(-6, 7, shape) / 2
    if rate:
        special = special_values(dtype, bool(extreme))
        chosen = special[rng.integers(len(special), size=shape)]
        values = np.where(rng.random(shape) < rate, chosen, values)
    return np.asarray(values, "float32" if dtype == "bfloat16" else dtype)


class Value(NamedTuple):
    """What a tensor shows."""

    type: tuple  # its dtype, shape and need for gradients
    array: np.ndarray


def array_of(x):
    x = x.detach()
    return (x.astype("float32") if x.dtype == ambi.bfloat16 else x).numpy()


def value_of(x):
    return Value((x.dtype.name, x.shape, x.requires_grad), array_of(x))


@functools.cache
def head_for(shape):
    return (np.arange(np.prod(shape)) % 5 - 1.5).reshape(shape)


class Call:
    """The arguments of one call. `make` turns an array and a dtype into a tensor."""

    def __init__(self, graph, arrays, make=ambi.array):
        self.graph, self.make = graph, make
        self.leaves, self.bases, self.arguments = {}, {}, []
        for x, array in zip(graph.inputs, arrays, strict=True):
            base = make(array, x.dtype)
            if x.differentiated and graph.gradient != "inside":
                self.leaves[x.name], base.requires_grad = base, True
                base = base.copy()
            self.bases[x.name] = base
            self.arguments.append(argument := LAYOUTS[x.layout](base))
            if x.differentiated and graph.gradient == "inside":
                self.leaves[x.name], argument.requires_grad = argument, True
        self.results = {}

    def returned(self, results):
        names = [*self.graph.results, *(f"gradient of {name}" for name in self.leaves)]
        self.results = dict(zip(names[: len(results)], results, strict=True))

    def shown(self):
        """A backward pass inside uses up the history that a write has given to an argument."""
        inside = self.graph.gradient == "inside"
        bases = {f"argument {name}": x.detach() if inside else x for name, x in self.bases.items()}
        return self.results | bases

    def aliases(self):
        """Each pair that shares memory."""
        shown = [item for item in self.shown().items() if not item[0].startswith("gradient")]
        return [
            (name, other)
            for i, (name, x) in enumerate(shown)
            for other, y in shown[:i]
            if ambi.shares_memory(x, y)
        ]


def gradients(calls, order):
    """For each call, by name. It is one pass, since the calls may have been made as one."""
    found = [{} for _ in calls]
    calls = [call if call.graph.gradient in ("outside", "twice") else None for call in calls]
    outputs = [(c, y) for c in calls if c for y in c.shown().values()]
    leaves = [(i, *leaf) for i, c in enumerate(calls) if c for leaf in c.leaves.items()]
    for turn in range(1, order + 1):
        outputs = [(call, y) for call, y in outputs if y.requires_grad]
        heads = [call.make(head_for(y.shape), y.dtype.name) for call, y in outputs]
        slopes = slopes_of([y for _, y in outputs], [x for *_, x in leaves], heads, turn < order)
        for (i, name, _), slope in zip(leaves, slopes, strict=True):
            found[i][f"gradient {turn} of {name}"] = slope.detach()
        outputs = [(calls[i], slope) for (i, *_), slope in zip(leaves, slopes, strict=True)]
    return found


def observe(function, calls, read=value_of):
    """For each call what it shows, by name. The function takes all their arguments."""
    results = function(*(x for call in calls for x in call.arguments))
    for call, own in zip(calls, results if len(calls) > 1 else [results], strict=True):
        call.returned(own)
    order = 2 if calls[0].graph.gradient == "twice" else 1
    seen = []
    for call, slopes in zip(calls, gradients(calls, order), strict=True):
        seen.append({name: read(x) for name, x in (call.shown() | slopes).items()})
        if call.arguments[0].is_local:
            seen[-1]["aliases"] = call.aliases()
    return seen


def attempt(function, call, read=value_of):
    """What one call shows, or its exception."""
    try:
        return observe(function, [call], read)[0]
    except Exception as error:
        return error
