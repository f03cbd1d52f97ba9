"""Seeded random graphs, made from the templates of graph_grammar.py."""

import itertools
import random

import graph_grammar as grammar
from graphs import LAYOUTS, NAME, NAMESPACE, USUAL_SIZES, Graph, Input

import ambi

TEMPLATES = [(text, group, note) for group, note in grammar.GROUPS for text in group]
CUMULATIVE = list(itertools.accumulate(group[text] for text, group, _ in TEMPLATES))
SLICES = [":", ":", "1:", ":-1", "::2", "::-1", "1::2", ":2", "-2:", "1:3", "::-2", "2:0:-1", ":0"]
MOST_ELEMENTS, MOST_AXES = 4000, 5
LONG_ROW = 261  # generated loops treat such rows apart
FAILING_LINES = 0.01  # the share of lines that raise which are kept, as a graph's last


def broadcasts(a, b):
    return all(i == j or 1 in (i, j) for i, j in zip(a[::-1], b[::-1], strict=False))


def fits(shape, target):
    pairs = zip(shape[::-1], target[::-1], strict=False)
    return len(shape) <= len(target) and all(i in (1, j) for i, j in pairs)


class Holes(dict):
    """The holes of one template, each filled when it is first asked for."""

    def __init__(self, rng, tensors):
        self.rng, self.tensors = rng, tensors
        self["a"] = self.choose(lambda x: True)
        self.shape = tensors[self["a"]].shape

    def __missing__(self, hole):
        self[hole] = getattr(self, hole)()
        return self[hole]

    def choose(self, suits):
        names = [name for name, x in self.tensors.items() if suits(x)]
        if not names:
            return None
        is_recent = self.rng.random() < 0.5
        return names[-1] if is_recent else self.rng.choice(names)

    def b(self):
        others = self.choose(lambda x: x is not self.tensors[self["a"]] and self.meets(x))
        return others if others and self.rng.random() < 0.9 else self["a"]

    def c(self):
        return self.choose(self.meets)

    def meets(self, x):
        return broadcasts(x.shape, self.shape)

    def twin(self):
        return self.choose(lambda x: x.shape == self.shape)

    def other(self):
        return self["b"] if self.rng.random() < 0.65 else self["number"]

    def number(self):
        return self.rng.choice(grammar.NUMBERS)

    def right(self):
        return self.choose(lambda x: x.shape[-2:][:1] == self.shape[-1:]) or f"{self['a']}.T"

    def fit(self):
        target = eval(f"a[{self['index']}]", {"a": self.tensors[self["a"]]}).shape
        found = self.rng.random() < 0.8 and self.choose(lambda x: fits(x.shape, target))
        return found or self["number"]

    def axis(self):
        return self.rng.randrange(-1, max(len(self.shape), 1))

    def axes(self):
        several = tuple(i for i in range(len(self.shape)) if self.rng.random() < 0.5)
        return self.rng.choice([None, several, self.axis(), self.axis()])

    def index(self):
        count = self.rng.randint(min(1, len(self.shape)), len(self.shape))
        items = [self.rng.choice([*SLICES, "0", "-1", "0", "1"]) for _ in range(count)]
        for extra, chance in ("None", 0.15), ("...", 0.3):
            if self.rng.random() < chance or not items:
                items.insert(self.rng.randint(0, len(items)), extra)
        return ", ".join(items)

    def integers(self, axis):
        """A few are left as they are, and so may be out of range."""
        name, kind = self.choose(lambda x: x.ndim <= 2 and x.dtype.kind in "iu"), self.rng.random()
        if not name or kind < 0.3:
            return self.rng.choice(["[0, -1, 0]", "[[0], [-1]]", "[2, 0]", "[-1]"])
        return name if kind < 0.4 else f"{name} % {self['a']}.shape[{axis}]"

    def rows(self):
        return self.integers(0)

    def columns(self):
        return self.integers(-1)

    def mask(self):
        found = self.choose(lambda x: x.shape == self.shape and x.dtype == ambi.bool)
        return found or f"{self.twin()} {self.rng.choice(['> 0', '!= 1', '< 2'])}"

    def dtype(self):
        return repr(random_dtype(self.rng))

    def flag(self):
        return self.rng.choice([False, True])

    def small(self):
        return self.rng.choice([0, 1, -1, 2])


def random_dtype(rng):
    return rng.choices(list(grammar.DTYPES), list(grammar.DTYPES.values()))[0]


def random_inputs(rng, differentiates):
    """Most have the last axes of one shape, some of them as 1, so that they meet."""
    constants = [1, 2, 3, 3, 4, 4, 17, 33] if rng.random() < 0.93 else [0, 3]
    sizes = rng.choice([["n", "m"], ["n", "m"], ["n"], ["n", "n"], []])
    sizes = [*sizes, *(rng.choice(constants) for _ in range(rng.choice([2, 2, 2, 3]) - len(sizes)))]
    if rng.random() < 0.5:
        rng.shuffle(sizes)
    if sizes[1:] == [33] and rng.random() < 0.5:
        sizes[1] = LONG_ROW
    usual, inputs = random_dtype(rng), []
    for i in range(rng.randint(1, 3)):
        shape = sizes[rng.choice([0, 0, 0, 1, len(sizes)]) if i else 0 :]
        shape = [1 if i and rng.random() < 0.2 else n for n in shape]
        shape = shape[::-1] if i and rng.random() < 0.15 else shape
        dtype = usual if rng.random() < 0.55 else random_dtype(rng)
        layout = rng.choice(list(LAYOUTS)) if shape and rng.random() < 0.3 else "dense"
        differentiated = differentiates and dtype[:2] in ("fl", "bf", "co") and rng.random() < 0.8
        inputs.append(Input(f"x{i}", dtype, tuple(shape), layout, differentiated))
    return inputs


def random_calls(rng, inputs):
    """The usual sizes, then a size of 0, then one of 1."""
    symbols = sorted({n for x in inputs for n in x.shape if n in USUAL_SIZES})
    if not symbols:
        return [{}, {}]
    calls = [{n: USUAL_SIZES[n] for n in symbols}]
    for small in 0, 1:
        others = {n: rng.choice([0, 1, 2, 3, 5, 18]) for n in symbols}
        calls.append(others | {rng.choice(symbols): small})
    return calls


def random_line(rng, tensors, differentiates):
    """A line that has run on the tensors, and whether it raised. None if it will not do."""
    text, group, note = rng.choices(TEMPLATES, cum_weights=CUMULATIVE)[0]
    holes, name = Holes(rng, tensors), f"v{len(tensors)}"
    try:
        line = text.format_map(holes)
    except IndexError:
        return None
    line = line if group in (grammar.WRITES, grammar.SCATTERS) else f"{name} = {line}"
    if differentiates and rng.random() < 0.05:
        line = f"with ambi.no_grad(): {line}"
    line += f"  # {note}" if note else ""
    try:
        exec(line, NAMESPACE | tensors, made := {})
    except (IndexError, OverflowError, TypeError, ValueError):
        return (line, True) if rng.random() < FAILING_LINES else None
    if name in made:
        if made[name].size > MOST_ELEMENTS or made[name].ndim > MOST_AXES:
            return None
        tensors[name] = made[name]
    return line, False


def random_results(rng, lines, tensors):
    """What nothing reads or writes later, so that no line is dead, and some others. So is what
    has been indexed by a tensor, since a program does not check an index that it has no use for."""
    last_use, indexed = {}, {}
    for line in lines:
        target, *operands = NAME.findall(line.rpartition("out=")[2] + " " + line)
        last_use |= dict.fromkeys(operands, "read") | {target: "written"}
        indexed |= {target: "written"} if line.endswith(("gathers", "scatters")) else {}
    last_use |= indexed
    names = [name for name, use in last_use.items() if use == "written" or rng.random() < 0.15]
    return names or list(tensors)[-1:]


def random_graph(seed):
    rng = random.Random(seed)
    gradient = rng.choices(["none", "outside", "inside", "twice"], [8, 7, 4, 1])[0]
    inputs = random_inputs(rng, gradient != "none")
    gradient = gradient if any(x.differentiated for x in inputs) else "none"
    graph = Graph(seed, inputs, [], [], random_calls(rng, inputs), gradient)
    pairs = zip(inputs, graph.arrays(0), strict=True)
    tensors = {x.name: LAYOUTS[x.layout](ambi.array(array, x.dtype)) for x, array in pairs}
    length, raised = rng.randint(3, 10), False
    while len(graph.lines) < length and not raised:
        if found := random_line(rng, tensors, gradient != "none"):
            graph.lines.append(found[0])
            raised = found[1]
    graph.results.extend(random_results(rng, graph.lines, tensors))
    return graph
