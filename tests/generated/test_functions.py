"""Random functions with control flow do the same, static or eager, or are refused."""

import os
import subprocess
import sys

import campaign
import function_trials
import pytest


@pytest.mark.slow
def test_with_the_built_in_kernels():
    """Compiling hundreds of programs would take minutes, and the compiler is chosen only once."""
    command = [sys.executable, campaign.__file__, "functions", "run", "200", "--jobs=2"]
    environment = os.environ | {"AMBI_CC": "/bin/false", "AMBI_NUM_THREADS": "1"}
    subprocess.run(command, env=environment, check=True)


@pytest.mark.parametrize("seed", range(200, 205))
def test_with_the_compiler(seed):
    verdict = function_trials.compare(seed)
    assert verdict.kind in ("same", "refused"), verdict.detail


@pytest.mark.parametrize(
    "line, reason",
    [
        ("result += 1e-5", "results.values"),
        ("result = result.astype('float32')", "results.type"),
        ("result = result + 0 * bias", "gradients.type"),
        ("result = result * 2 - result.detach()", "gradients.values"),
        ("x[0] = 0", "arguments.values"),
        ("state.steps = 0.0", "state.steps.type"),
        ("ambi.random.uniform(size=1)", "next draw"),
        ("print(end='.')", "printed.words"),
        ("assert n > 9", "AssertionError: "),
    ],
)
def test_a_difference_is_seen(line, reason):
    text = f"def f(x, v, n):\n result = v * 2\n if x.is_lazy:\n  {line}\n return result\n"
    assert function_trials.compare(0, text)[:2] == ("different", reason)


def test_a_refusal_is_told_from_a_difference():
    text = "def f(x, v, n):\n return 'positive' if n > 0 else v\n"
    assert function_trials.compare(0, text).kind == "refused"
