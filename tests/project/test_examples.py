"""The examples learn what they say that they do."""

import re
import subprocess
import sys

import numpy as np
import pytest
from support import QUICK_CC, ROOT

EXAMPLES = ROOT / "examples"


def printed_by(name, *options):
    command = [sys.executable, EXAMPLES / name, *options]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.slow
def test_the_language_model_finishes_its_sentences():
    printed = printed_by("language_model.py", "--steps", "100")
    sentences = re.findall(r"^> (.*)", printed, re.MULTILINE)
    assert len(sentences) == 6 and "captures of the sampler: 1" in printed
    assert sum(bool(re.search(r" (barn|tree|river|roof)\.$", line)) for line in sentences) >= 5


@pytest.mark.slow
def test_the_fit_recovers_the_rates():
    printed = printed_by("fit_ode.py")
    fitted, true = (np.array(line.split(), float) for line in re.findall(r"rates: (.*)", printed))
    np.testing.assert_allclose(fitted, true, rtol=0.05)
    assert "captures: 1" in printed


@pytest.mark.slow
def test_the_transformer_has_the_same_losses_in_every_layout(mpiexec, monkeypatch):
    monkeypatch.setenv("AMBI_CC", QUICK_CC)
    command = [*mpiexec(2), EXAMPLES / "parallel_transformer.py"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    rows = {line.split()[0]: line.split()[1:] for line in printed.splitlines()[1:]}
    assert list(rows) == ["single", "data", "tensor", "sharded"]
    first, last = (float(loss) for loss in rows["single"][:2])
    assert last < first / 4
    for row in rows.values():
        np.testing.assert_allclose(np.array(row[:2], float), [first, last], rtol=1e-4)
