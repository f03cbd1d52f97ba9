"""Wherever the extension's memory runs out, Python gets a MemoryError, and can go on."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

SHORT, FULL = ["2"], ["0", "0 operators"]  # the arguments of exhaustion_trials.py


@pytest.mark.slow
@pytest.mark.usefixtures("no_compiler")
@pytest.mark.parametrize("arguments", FULL if os.environ.get("AMBI_FULL_SIZE") else SHORT)
def test_any_allocation_may_fail(arguments):
    module = ROOT / "build/failing_extension.so"
    assert module.exists(), "`make test` builds it"
    trials = Path(__file__).with_name("exhaustion_trials.py")
    words = [sys.executable, "-X", "faulthandler", trials, module, *arguments.split()]
    subprocess.run(words, env=os.environ | {"AMBI_NUM_THREADS": "1"}, check=True)
