"""The package as a whole: its stubs, its exports, and what importing it loads."""

import runpy
import subprocess
import sys
from pathlib import Path

import ambi.nn.functional as F
from ambi import _native


def test_the_stubs_are_current():
    stubs = runpy.run_path(Path(__file__).parent.parent / "tools/stubs.py")["stubs"]()
    stale = [path.name for path, text in stubs.items() if path.read_text() != text]
    assert stale == [], "run `make format`, which runs tools/stubs.py"


def test_functional_exports_every_layer_function():
    def public(module):
        return {name for name in vars(module) if not name.startswith("_")}

    assert public(F) == public(_native.nn)


def test_importing_loads_nothing_heavy():
    script = "import sys, ambi.data, ambi.nn, ambi.optim; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"gzip", "numpy.random", "subprocess", "tqdm"}.isdisjoint(loaded)
