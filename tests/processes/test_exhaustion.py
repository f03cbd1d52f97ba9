"""Wherever the extension's memory runs out, Python gets a MemoryError, and can go on."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT


@pytest.mark.slow
@pytest.mark.usefixtures("no_compiler")
def test_any_allocation_may_fail():
    """With AMBI_FULL_SIZE=1, it tries every one."""
    module = ROOT / "build/failing_extension.so"
    assert module.exists(), "`make test` builds it"
    trials = Path(__file__).with_name("exhaustion_trials.py")
    depth = "0" if os.environ.get("AMBI_FULL_SIZE") else "2"
    words = [sys.executable, "-X", "faulthandler", trials, module, depth]
    subprocess.run(words, env=os.environ | {"AMBI_NUM_THREADS": "1"}, check=True)
