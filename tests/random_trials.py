"""Compares random functions, static against eager. As a program, it runs any range of seeds:

    python tests/random_trials.py run 20000 --jobs 2 --log trials.jsonl  # resumes from the log
    python tests/random_trials.py show 17
    python tests/random_trials.py shrink 17

There each trial has a process of its own, so a crash or a hang is one more verdict.
"""

import argparse
import ast
import collections
import concurrent.futures
import contextlib
import dataclasses
import gc
import io
import json
import multiprocessing
import os
import re
import signal
import sys
import tempfile
import traceback
import types
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from random_functions import source
from random_grammar import PRELUDE

import ambi

ROWS = [4, 4, 2, 5, 1, 3]  # of x, in each call
TOLERANCE = 1e-7
MAX_REFUSED = 0.02
NUMBER = re.compile(r"(-?\d+\.\d*(?:e[-+]\d+)?)")
GRADIENTS = ["outside", "outside", "inside", "second", "none"]

EPILOGUE = """
def loss_of(value):
    if isinstance(value, ambi.Tensor):
        return ambi.sin(value).sum() if value.dtype == "float64" else 0
    if isinstance(value, dict):
        return loss_of(value["mean"])
    if isinstance(value, Point):
        return loss_of(value.position)
    total = 0
    if isinstance(value, list):
        for item in value:
            total = total + loss_of(item) * 0.75
    if isinstance(value, tuple):
        for i in range(7):  # its length may depend on the path
            if i < len(value):
                total = total + loss_of(value[i]) * 0.75
    return total


def step(x, v, n):
    results = f(x * 1, v * 1, n)
    (loss_of(results) + anchor).backward()
    return results


anchor = nn.Parameter(ambi.zeros((), "float64"))
"""


WARM_UP = "def f(x, v, n):\n    return F.dropout(x), gate(v), settle(v)\n"


class Verdict(NamedTuple):
    kind: str  # same, refused, different, crashed, or unstable: rounding alone changes the results
    reason: str = ""
    detail: str = ""


def frozen(value):
    """A copy in plain values, which keeps the types."""
    if isinstance(value, ambi.Tensor):
        return {"type": f"Tensor {value.dtype} {value.shape}", "values": value.numpy().copy()}
    if dataclasses.is_dataclass(value):
        return {"type": type(value).__name__} | frozen(vars(value))
    if type(value) in (tuple, list):
        return {"type": f"{type(value).__name__} of {len(value)}"} | frozen(dict(enumerate(value)))
    if type(value) is dict:
        return {"keys": list(value)} | {key: frozen(item) for key, item in value.items()}
    return {"type": type(value).__name__, "value": value}


def difference(actual, expected, path=""):
    """Where two frozen values first differ, and how, or None."""
    if type(expected) is dict and type(actual) is dict:
        found = (difference(actual.get(k), expected[k], f"{path}.{k}") for k in expected)
        return next(filter(None, found), None)
    if isinstance(expected, np.ndarray) and np.shape(actual) != expected.shape:
        equal = False
    elif isinstance(expected, np.ndarray) and actual.tobytes() == expected.tobytes():
        equal = True
    elif isinstance(expected, (np.ndarray, float)):
        scale = np.abs(np.nan_to_num(expected)).max(initial=1)
        equal = np.allclose(actual, expected, 0, TOLERANCE * scale, equal_nan=True)
    else:
        equal = actual == expected
    return None if equal else (path[1:], f"static {actual!r:.300}, eager {expected!r:.300}")


def frozen_text(text):
    """The last digits of a printed float may differ."""
    parts = NUMBER.split(text)
    return {"words": [p.strip(" ") for p in parts[::2]], "numbers": np.array(parts[1::2], float)}


def is_intended(error):
    """Whether it comes from one of the grammar's own `raise` and `assert` statements."""
    return str(error).startswith("mine")


def differentiate(module, results, leaves, order):
    loss = module.loss_of(results) + module.anchor
    loss.backward(create_graph=order == 2)
    if order == 2:
        sum(((x.grad**2).sum() for x in leaves if x.grad is not None), module.anchor).backward()


def observe_call(module, function, inputs, gradients):
    leaves = [ambi.nn.Parameter(ambi.array(values)) for values in inputs[:2]]
    arguments = [*(x if gradients == "inside" else x * 1 for x in leaves), ambi.array(inputs[2])]
    leaves += [module.weight, module.bias, module.gate.gain]
    results, error, printed = None, None, io.StringIO()
    mode = ambi.no_grad() if gradients == "none" else contextlib.nullcontext()
    try:
        with contextlib.redirect_stdout(printed), mode:
            results = function(*arguments)
    except ambi.ConversionError:
        raise
    except Exception as caught:
        error = caught
    seen = {
        "error": type(error).__name__ + (f": {error}" if is_intended(error) else ""),
        "printed": frozen_text(printed.getvalue()),
    }
    if error:  # a program that raises may leave out the writes that came before
        module.state.__init__()
    else:
        seen |= frozen({"results": results, "arguments": arguments, "state": vars(module.state)})
        seen["next draw"] = ambi.random.uniform(size=()).item()
        if gradients in ("outside", "second"):
            differentiate(module, (results, arguments), leaves, 2 if gradients == "second" else 1)
        seen["gradients"] = frozen([x.grad for x in leaves])
    for x in leaves:
        x.grad = None
    return seen, error


def observe(path, seed, wrap, nudge=0.0):
    """For each of several calls, all that can be seen of it, and its exception."""
    module = sys.modules["trial"] = types.ModuleType("trial")
    module.__file__ = str(path)
    exec(compile(path.read_text(), path, "exec"), vars(module))
    gradients, rng = GRADIENTS[seed % len(GRADIENTS)], np.random.default_rng(seed)
    function = wrap(module.step if gradients == "inside" else module.f)
    for call, rows in enumerate(ROWS):
        ambi.random.seed(call)
        x, v = (rng.normal(size=shape) * (1 + nudge) for shape in [(rows, 3), 3])
        yield observe_call(module, function, (x, v, rng.integers(-1, 6)), gradients)
        module.offsets += 0.125
        if call == 3:
            module.state.scale = -0.5


def static_for(seed):
    declared = [ambi.TensorSpec(("rows", 3), "float64")]
    return ambi.to_static(input_spec=declared if seed % 3 == 0 else None)


def judge(path, seed):
    expected = list(observe(path, seed, lambda f: f))
    for _, error in expected:
        if error and not is_intended(error):
            return Verdict("invalid", repr(error))
    try:
        for call, (seen, error) in enumerate(observe(path, seed, static_for(seed))):
            if found := difference(seen, expected[call][0]):
                nudged = list(observe(path, seed, lambda f: f, nudge=1e-14))
                if difference(nudged[call][0], expected[call][0]):
                    return Verdict("unstable")
                reason = re.sub(r"\.\d+", "", found[0])
                if error and found[0] == "error":
                    reason = summary(error)
                trace = "".join(traceback.format_exception(error, limit=-4)) if error else ""
                return Verdict("different", reason, f"call {call}, {': '.join(found)}\n{trace}")
    except ambi.ConversionError as error:
        if not re.search(rf'"{re.escape(str(path))}", line \d+', str(error)):
            return Verdict("different", "a refusal names no line", str(error))
        return Verdict("refused", summary(error), str(error))
    except Exception as error:
        return Verdict("different", f"backward: {summary(error)}", traceback.format_exc(-4))
    return Verdict("same")


def summary(error):
    """An error's first words, without the names and numbers of one function."""
    words = re.sub(r"\w*\d+|\b[xvn]\b", "_", str(error).partition("\n")[0])
    return f"{type(error).__name__}: {words:.90}".removeprefix("ConversionError: ")


def compare(seed, text=None):
    """The verdict on a seed's function, or on another text with that seed's inputs."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*compiler")
        path = Path(folder) / "trial.py"
        path.write_text(PRELUDE + EPILOGUE + (text or source(seed)))
        try:
            return judge(path, seed)
        finally:
            del sys.modules["trial"]


def compare_apart(seed, text=None, seconds=120):
    """The same in a child process."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            signal.alarm(seconds)
            os.write(writer, json.dumps(compare(seed, text)).encode())
        except BaseException as error:
            os.write(writer, json.dumps(Verdict("invalid", repr(error))).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        answer = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status:
        return Verdict("crashed", signal.strsignal(-status) if status < 0 else f"exit {status}")
    return Verdict(*json.loads(answer))


def simpler_parts(node):
    """What might take the place of a statement or an expression, as lists of nodes."""
    if isinstance(node, ast.stmt):
        yield []
        if not isinstance(node, ast.FunctionDef):
            yield from filter(None, (getattr(node, part, None) for part in ("body", "orelse")))
    elif isinstance(node, ast.expr) and not isinstance(node, (ast.Name, ast.Constant)):
        yield from ([part] for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
        yield from ([part] for part in (ast.Name("v"), ast.Name("n"), ast.Constant(1)))


def simpler_texts(text):
    """Each text that one simplification gives, outer ones first."""
    tree = ast.parse(text)
    for parent in list(ast.walk(tree)):
        for field, old in ast.iter_fields(parent):
            items = old if isinstance(old, list) else [old]
            for index, node in enumerate(items):
                for parts in [*([[]] if field == "elts" else []), *simpler_parts(node)]:
                    new = [*items[:index], *parts, *items[index + 1 :]]
                    setattr(parent, field, new if isinstance(old, list) else new[0])
                    with contextlib.suppress(SyntaxError, ValueError):
                        compile(simpler := ast.unparse(tree) + "\n", "", "exec")
                        yield simpler
            setattr(parent, field, old)


def shrink(seed):
    """A short text with the seed's verdict."""
    warnings.simplefilter("ignore", SyntaxWarning)
    text, verdict, start = source(seed), compare_apart(seed), 0
    while True:
        texts = list(simpler_texts(text))
        for index in [*range(start, len(texts)), *range(min(start, len(texts)))]:
            if (found := compare_apart(seed, texts[index], seconds=3))[:2] == verdict[:2]:
                text, verdict, start = texts[index], found, index
                break
        else:
            return text, verdict


def run(seeds, log, trial, jobs):
    """Prints the verdicts by reason, with the shortest seeds. True if they are good enough."""
    lines = log.read_text().splitlines() if log and log.exists() else []
    verdicts = {seed: Verdict(*rest) for seed, *rest in map(json.loads, lines)}
    left = [seed for seed in seeds if seed not in verdicts]
    pool = concurrent.futures.ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"))
    with open(log or os.devnull, "a", buffering=1) as file, pool:
        for seed, verdict in zip(left, pool.map(trial, left), strict=True):
            verdicts[seed] = verdict
            file.write(json.dumps([seed, *verdict]) + "\n")
    groups = collections.defaultdict(list)
    for seed in seeds:
        groups[verdicts[seed][:2]].append(seed)
    for (kind, reason), group in sorted(groups.items(), key=lambda g: (g[0][0], -len(g[1]))):
        shortest = sorted(group, key=lambda seed: len(source(seed)))[:3] if kind != "same" else ""
        print(f"{len(group):6} {kind:9} {reason} {shortest}")
    counts = collections.Counter(verdicts[seed].kind for seed in seeds)
    print(", ".join(f"{count} {kind} ({count / len(seeds):.2%})" for kind, count in counts.items()))
    spread = 3 * (MAX_REFUSED / len(seeds)) ** 0.5  # what chance allows a small sample
    enough = counts["same"] >= (1 - MAX_REFUSED - spread) * len(seeds)
    return enough and counts.keys() <= {"same", "refused", "unstable"}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition(".")[0])
    parser.add_argument("action", choices=["run", "show", "shrink"])
    parser.add_argument("seeds", type=int, nargs="+", help="for run, the arguments of a range")
    parser.add_argument("--log", type=Path, help="a file of verdicts, to add to")
    parser.add_argument("--jobs", type=int, default=1, help="how many trials run at once")
    parser.add_argument("--together", action="store_true", help="no process for each trial")
    options = parser.parse_args()
    compare(0, WARM_UP)  # children inherit what this imports and converts
    gc.freeze()
    if options.action == "run":
        trial = compare if options.together else compare_apart
        sys.exit(not run(range(*options.seeds), options.log, trial, options.jobs))
    for seed in options.seeds:
        shown = options.action == "show"
        text, verdict = (source(seed), compare_apart(seed)) if shown else shrink(seed)
        sizes = "declared" if seed % 3 == 0 else "not declared"
        print(f"# seed {seed}; gradients: {GRADIENTS[seed % len(GRADIENTS)]}; sizes {sizes}")
        print(f"{text}{verdict.kind}: {verdict.detail or verdict.reason}\n", flush=True)


if __name__ == "__main__":
    main()
