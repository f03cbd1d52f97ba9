"""Runs random graphs in each mode, and compares what shows with the eager run.

built-in      a static program, with no compiler
compiled      the same with one; many graphs share a program, and so a run of the compiler
partitioned   with some of its nodes given to a backend
saved         written to a file, and loaded
sharded       on global tensors in random layouts, eager or static; it wants `mpiexec`
"""

import contextlib
import dataclasses
import functools
import itertools
import json
import math
import os
import random
import tempfile
import traceback
from pathlib import Path

import numpy as np
from graph_rounding import beyond_rounding, differing, parts, shaken_runs
from graph_writer import random_graph
from graphs import NAME, Call, Value, array_of, attempt, observe
from verdicts import Verdict, summary, worst

import ambi
from ambi.sbp import broadcast, partial_sum, split

MODES = ["built-in", "compiled", "partitioned", "saved", "sharded"]
BATCH = 200
MAX_REFUSED = 0.02
INTENDED = (IndexError, OverflowError, TypeError, ValueError)


class Trial:
    """A graph with its eager answers, and what the modes share."""

    def __init__(self, graph):
        self.graph, self.eager = graph, graph.function()
        self.arrays = [graph.arrays(i) for i in range(len(graph.calls))]
        self.expected = [attempt(self.eager, self.call(i)) for i in range(len(graph.calls))]
        self.static = ambi.to_static(self.eager, input_spec=graph.specs())
        self.runs = {}

    def call(self, i, **options):
        return Call(self.graph, self.arrays[i], **options)

    def raises(self, i):
        return isinstance(self.expected[i], Exception)

    @functools.cached_property
    def program(self):
        """With symbolic sizes, or None if there is none."""
        with contextlib.suppress(*INTENDED, ambi.ConversionError):
            return self.static.program(*self.call(0).arguments)

    @functools.cached_property
    def served(self):
        """The calls that the program takes, or should refuse. The others need a new capture."""
        return [
            i
            for i in range(len(self.arrays) if self.program else 0)
            if self.raises(i) or not self.program._program.objection(self.call(i).arguments)
        ]

    @functools.cached_property
    def built_in(self):
        """What each of those calls shows with no compiler."""
        with without_compiler():
            return {i: attempt(self.program, self.call(i)) for i in self.served}

    def succeeds(self, i):
        return isinstance(self.built_in.get(i), dict) and not self.raises(i)

    def is_allowed(self, i, seen):
        """A program may raise a later error, and does not check an index that has no effect."""
        errors = list(self.graph.errors(self.call(i).arguments))
        if isinstance(seen, INTENDED):
            types = {type(self.expected[0]), *(type(error) for _, error, _ in errors)}
            return bool(types & {type(seen), NameError}) or "program needs sizes" in str(seen)
        return isinstance(seen, dict) and any(
            line.endswith(("gathers", "scatters"))
            and type(error) is IndexError
            and (is_empty or self.graph.overwrites(line))
            for line, error, is_empty in errors[:1]
        )

    def shaken(self, i, *options):
        """The runs are made as they are needed, and kept."""
        if (i, *options) not in self.runs:
            self.runs[i, *options] = shaken_runs(self.graph, self.arrays[i], *options)
        self.runs[i, *options], runs = itertools.tee(self.runs[i, *options])
        return runs

    def compare(self, i, seen, *options):
        expected, where = self.expected[i], f"sizes {self.graph.calls[i]}"
        if isinstance(seen, Exception) or self.raises(i):
            verdict = compare_errors(seen, expected, where)
            if verdict.kind == "different" and not self.raises(i):
                is_rounded = any(type(run) is type(seen) for run in self.shaken(i, *options))
                return Verdict("rounded") if is_rounded else verdict
            is_allowed = verdict.kind == "different" and self.is_allowed(i, seen)
            return Verdict("skipped") if is_allowed else verdict
        if seen.get("aliases", expected["aliases"]) != expected["aliases"]:
            detail = f"{where}: {seen['aliases']} share memory; eagerly, {expected['aliases']}"
            return Verdict("different", "aliases", detail)
        if seen.keys() | {"aliases"} != expected.keys():
            return Verdict("different", "names", f"{where}: {[*seen]}; eagerly, {[*expected]}")
        verdict = Verdict("same")
        for name in (name for name in seen if name != "aliases"):
            value = seen[name]
            if self.graph.may_lose_history and not value.type[2]:
                value = value._replace(type=(*value.type[:2], expected[name].type[2]))
            if is_same(value, expected[name], name):
                continue
            wrong = beyond_rounding(value, expected, name, self.graph, self.shaken(i, *options))
            if wrong.any():
                return describe(name, value, expected[name], wrong, where)
            verdict = Verdict("rounded")
        return verdict

    def check(self, function, calls):
        return worst(self.compare(i, attempt(function, self.call(i))) for i in calls)


def is_same(actual, expected, name):
    return actual.type == expected.type and (
        actual.array is None
        or actual.array.tobytes() == expected.array.tobytes()
        or not differing(actual.array, expected.array, not name.startswith("gradient")).any()
    )


def describe(name, actual, expected, wrong, where):
    kind = name.split()[0] if " " in name else "result"
    if actual.type != expected.type:
        detail = f"{where}: {name} is {actual.type}; eagerly, {expected.type}"
        return Verdict("different", f"type of {kind}", detail)
    found, wanted = (parts(value.array)[wrong][:4].tolist() for value in (actual, expected))
    detail = f"{where}: {name} has {found} from {np.argwhere(wrong)[0]} on; eagerly, {wanted}"
    return Verdict("different", kind, detail)


def compare_errors(seen, expected, where):
    if isinstance(expected, Exception) and not isinstance(expected, INTENDED):
        return Verdict("invalid", summary(expected), "".join(traceback.format_exception(expected)))
    if type(seen) is type(expected):
        return Verdict("same")
    if isinstance(seen, ambi.ConversionError):
        return Verdict("refused", summary(seen), f"{where}: {seen}")
    found, wanted = (repr(x) if isinstance(x, Exception) else "no error" for x in (seen, expected))
    reason = summary(seen) if isinstance(seen, Exception) else f"no {summary(expected)}"
    return Verdict("different", reason, f"{where}: {found}; eagerly, {wanted}")


# The modes on one process


@contextlib.contextmanager
def without_compiler():
    before = os.environ.get("AMBI_CC", "")
    os.environ["AMBI_CC"] = "/no/compiler"
    try:
        yield
    finally:
        os.environ["AMBI_CC"] = before


def built_in(trial):
    """A static function captures again for what its program does not take."""
    verdicts = [trial.compare(i, seen) for i, seen in trial.built_in.items()]
    others = [i for i in range(len(trial.arrays)) if i not in trial.served]
    return worst([*verdicts, trial.check(trial.static, others)])


class Choosy:
    """A backend that takes a share of the nodes, and runs them as they are."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.share = self.rng.choice([0.3, 0.6, 0.9])

    def supports(self, node):
        return self.rng.random() < self.share

    def compile(self, subprogram):
        return subprogram


def partitioned(trial):
    ambi.backends.register("choosy", Choosy(trial.graph.seed))
    program = trial.program.optimize_for("choosy")
    program = program.optimize_for("native") if trial.graph.seed % 3 == 0 else program
    return trial.check(program, trial.served)


def saved(trial):
    with tempfile.TemporaryDirectory() as folder:
        trial.program.save(path := Path(folder) / "graph.ambi")
        return trial.check(ambi.static.load(path), trial.served)


def compiled_alone(trial):
    static = ambi.to_static(trial.eager, input_spec=trial.graph.specs())
    return trial.check(static, range(len(trial.arrays)))


def compiled_together(trials):
    """Each graph has symbols of its own. Where one would raise, it repeats its first call."""
    counts = [len(trial.graph.inputs) for trial in trials]
    programs, ends = [trial.program for trial in trials], list(itertools.accumulate(counts))
    spans = zip(programs, counts, ends, strict=True)
    namespace = {"spans": [(program, end - count, end) for program, count, end in spans]}
    exec("def f(*x): return [program(*x[start:end]) for program, start, end in spans]", namespace)
    specs = [spec for i, trial in enumerate(trials) for spec in trial.graph.specs(str(i))]
    arguments = [x for trial in trials for x in trial.call(0).arguments]
    program = ambi.to_static(namespace["f"], input_spec=specs).program(*arguments)
    verdicts = []
    for turn in range(max(len(trial.arrays) for trial in trials)):
        chosen = [(t, turn if t.succeeds(turn) else 0) for t in trials]
        seen = observe(program, [trial.call(i) for trial, i in chosen])
        verdicts.append([t.compare(i, own) for (t, i), own in zip(chosen, seen, strict=True)])
    return [worst(own) for own in zip(*verdicts, strict=True)]


def compiled(trials):
    """Second derivatives replay a program eagerly, so those graphs go apart from the others."""
    verdicts = {}
    runs = [trial for trial in trials if trial.succeeds(0)]
    for twice in False, True:
        group = [trial for trial in runs if (trial.graph.gradient == "twice") == twice]
        if len(group) > 1:
            verdicts |= zip(group, compiled_together(group), strict=True)
    return [verdicts.get(trial) or compiled_alone(trial) for trial in trials]


# Several ranks


@functools.cache
def origin():
    """A global tensor, like which others are made with no collective. Four ranks make a mesh."""
    ranks = list(range(ambi.distributed.world_size()))
    placement = ambi.placement("cpu", [ranks[:2], ranks[2:]] if len(ranks) == 4 else ranks)
    return ambi.zeros(()).place(placement, [broadcast] * (2 if len(ranks) == 4 else 1))


class Spreader:
    """Makes global tensors in random layouts, and the same ones for each call."""

    def __init__(self, seed):
        self.rng, self.has_terms = random.Random(seed), seed % 5 == 0

    def __call__(self, array, dtype):
        x = ambi.zeros_like(origin(), dtype=dtype, shape=array.shape)
        x.to_local()[...] = ambi.array(array, dtype)
        choices = [broadcast, *map(split, [*range(array.ndim)] * 2)]
        choices += [partial_sum] * (self.has_terms and dtype != "bool")
        return x.to_global(sbp=[self.rng.choice(choices) for _ in x.sbp])


def read_piece(x):
    """A rank checks only what it holds, which takes no collective unless that is a term."""
    kind = x.dtype.name, x.shape, x.requires_grad
    x = x.detach()
    if partial_sum in x.sbp:
        x = x.to_global(sbp=[broadcast if sbp == partial_sum else sbp for sbp in x.sbp])
    places = ambi.zeros_like(origin(), dtype="int64", shape=x.shape)
    places.to_local()[...] = np.arange(math.prod(x.shape)).reshape(x.shape)
    return kind, places.to_global(sbp=x.sbp).to_local().numpy(), array_of(x.to_local())


def filled(piece, expected):
    """A whole value, which is the expected one outside the piece."""
    kind, places, array = piece
    if not expected or kind[:2] != expected.type[:2]:
        return Value(kind, array)
    whole = expected.array.copy()
    whole.flat[places] = array
    return Value(kind, whole)


def sharded(trial):
    """An index out of range is an error only on the ranks that hold it, so none is tried."""
    graph, verdicts = trial.graph, []
    layout = origin().placement, origin().sbp
    function = graph.function(lifted=lambda x: x.place(*layout))
    function = ambi.to_static(function, input_spec=graph.specs()) if graph.seed % 2 else function
    for i, expected in enumerate(trial.expected):
        if isinstance(expected, IndexError):
            continue
        spreader = Spreader(graph.seed)
        seen = attempt(function, trial.call(i, make=spreader), read_piece)
        if isinstance(seen, RuntimeError) and "out of step" in str(seen):
            raise RuntimeError(f"in the graph of seed {graph.seed}") from seen
        if not isinstance(seen, Exception) and not trial.raises(i):
            seen = {name: filled(piece, expected.get(name)) for name, piece in seen.items()}
        verdicts.append(trial.compare(i, seen, True, spreader.has_terms))
    return worst(verdicts)


def agreed(verdicts):
    """The worst of the ranks' verdicts."""
    if ambi.distributed.world_size() == 1:
        return verdicts
    ranks = ambi.placement("cpu", list(range(ambi.distributed.world_size())))
    text = json.dumps(verdicts).encode()
    length = ambi.array([len(text)]).to_global(ranks, split(0)).max().item()
    rows = ambi.array([list(text.ljust(length))], "uint8").to_global(ranks, split(0)).numpy()
    found = [[Verdict(*fields) for fields in json.loads(row.tobytes())] for row in rows]
    return [worst(each) for each in zip(*found, strict=True)]


# What campaign.py calls


def verdicts_in(mode, trials):
    if mode == "compiled":
        return compiled(trials)
    with without_compiler():
        if mode == "sharded":
            return [sharded(trial) for trial in trials]
        if mode == "built-in":
            return [built_in(trial) for trial in trials]
        run = partitioned if mode == "partitioned" else saved
        return [run(trial) if trial.program else Verdict("skipped") for trial in trials]


def judge(cases, modes):
    """The ranks of a job share the work of the modes that take one process."""
    trials, found = [Trial(graph) for graph in cases], []
    own = trials[ambi.distributed.rank() :: ambi.distributed.world_size()]
    for mode in sorted(modes, key="sharded".__ne__):
        chosen = trials if mode == "sharded" else own
        found.append((mode, dict(zip(chosen, verdicts_in(mode, chosen), strict=True))))
    return {
        mode: agreed([known.get(t, Verdict("skipped")) for t in trials]) for mode, known in found
    }


def warm_up():
    judge([random_graph(0)], ["built-in", "partitioned", "saved"])


case_for = random_graph


def simpler_cases(graph):
    """Each graph that one simplification gives. Some use a name that they no longer define."""
    replace = functools.partial(dataclasses.replace, graph)

    def without(items, i):
        return [*items[:i], *items[i + 1 :]]

    for i in range(len(graph.results) if len(graph.results) > 1 else 0):
        yield replace(results=without(graph.results, i))
    for i, line in reversed(list(enumerate(graph.lines))):
        yield replace(lines=without(graph.lines, i))
        target, *operands = NAME.findall(line)
        for operand in operands if f"{target} = " in line else ():
            texts = [*without(graph.lines, i), *graph.results]
            texts = [NAME.sub(lambda m: operand if m[0] == target else m[0], t) for t in texts]  # noqa: B023
            results = list(dict.fromkeys(texts[len(graph.lines) - 1 :]))
            yield replace(lines=texts[: len(graph.lines) - 1], results=results)
    for i, x in enumerate(graph.inputs):
        yield from [replace(inputs=without(graph.inputs, i))] * (len(graph.inputs) > 1)
        for plainer in x._replace(layout="dense"), x._replace(differentiated=False):
            if plainer != x:
                yield replace(inputs=[*graph.inputs[:i], plainer, *graph.inputs[i + 1 :]])


def program_for(graph, mode):
    """A script that prints the verdict, if it is run in this folder."""
    fields = {field.name: getattr(graph, field.name) for field in dataclasses.fields(graph)}
    text = "from graph_trials import judge\nfrom graphs import Graph, Input\n\ngraph = Graph(\n"
    for name, value in fields.items():
        if name in ("inputs", "lines"):
            text += f"    {name}=[\n" + "".join(f"        {x!r},\n" for x in value) + "    ],\n"
        else:
            text += f"    {name}={value!r},\n"
    return f"{text})\nprint(judge([graph], [{mode!r}]))\n"
