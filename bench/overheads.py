"""Measures what Ambi costs before it does any work: its import, a static call, and its library."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from run import duration
from worker import median_time

import ambi

ROUNDS = 15
LIBRARY = Path(__file__).parent.parent / "build/libambi.so"


def import_beyond_numpy():
    """With bytecode, as an installed package has it."""
    code = "import time, numpy; t = time.time(); import ambi; print(time.time() - t)"
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        command = [sys.executable, "-c", code]
        runs = [subprocess.check_output(command, env=environment) for _ in range(1 + ROUNDS)]
    return statistics.median(map(float, runs[1:]))


def trivial_call():
    function, x = ambi.to_static(lambda x: x + 1), ambi.ones(4)
    function(x)
    return statistics.median(median_time(lambda: function(x), 0.1) for _ in range(ROUNDS))


def stripped_bytes():
    with tempfile.NamedTemporaryFile() as copy:
        subprocess.run(["strip", "-o", copy.name, LIBRARY], check=True)
        return Path(copy.name).stat().st_size


if __name__ == "__main__":
    print(f"\nimport ambi, beyond NumPy     {duration(import_beyond_numpy()):>10}")
    print(f"a trivial static call         {duration(trivial_call()):>10}")
    print(f"libambi, stripped             {stripped_bytes() / 1e6:>7.2f} MB")
