"""Compares random functions with control flow, static against eager."""

import ast
import contextlib
import dataclasses
import io
import re
import sys
import tempfile
import traceback
import types
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from function_grammar import PRELUDE
from function_writer import source
from verdicts import Verdict, summary

import ambi

ROWS = [4, 4, 2, 5, 1, 3]  # of x, in each call
TOLERANCE = 1e-7
MODES = ["static"]
BATCH = 10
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


class Case(NamedTuple):
    seed: int  # of its inputs, and of how it is called
    text: str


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


def judge_file(path, seed):
    expected = list(observe(path, seed, lambda f: f))
    for _, error in expected:
        if error and not is_intended(error):
            return Verdict("invalid", repr(error))
    try:
        for call, (seen, error) in enumerate(observe(path, seed, static_for(seed))):
            if found := difference(seen, expected[call][0]):
                nudged = list(observe(path, seed, lambda f: f, nudge=1e-14))
                if difference(nudged[call][0], expected[call][0]):
                    return Verdict("rounded")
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


def compare(seed, text=None):
    """The verdict on a seed's function, or on another text with that seed's inputs."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*compiler")
        path = Path(folder) / "trial.py"
        path.write_text(PRELUDE + EPILOGUE + (text or source(seed)))
        try:
            return judge_file(path, seed)
        finally:
            del sys.modules["trial"]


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


# What campaign.py calls


def warm_up():
    compare(0, WARM_UP)


def case_for(seed):
    return Case(seed, source(seed))


def judge(cases, modes):
    return {"static": [compare(*case) for case in cases]}


def simpler_cases(case):
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        return [case._replace(text=text) for text in simpler_texts(case.text)]


def program_for(case, mode):
    sizes = "declared" if case.seed % 3 == 0 else "not declared"
    gradients = GRADIENTS[case.seed % len(GRADIENTS)]
    return f"# seed {case.seed}; gradients: {gradients}; sizes {sizes}\n{case.text}"
