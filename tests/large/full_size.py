"""The table at full size. `make test-large` runs this file; plain pytest does not collect it."""

import re
import subprocess
import time
from pathlib import Path

import pytest
from cases import CASES
from harness import GIB, MODES, past

from ambi import _native


def resident_peak():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test(case, mode):
    available = _native.available_memory() / GIB
    if available < case.needs:
        pytest.skip(f"needs {case.needs} GiB of memory, and {available:.1f} are available")
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the earlier peak.
    start = time.perf_counter()
    case.check(past(case.power), MODES[mode])
    seconds, peak = time.perf_counter() - start, resident_peak() / GIB
    print(f"2^{case.power}, {seconds:.1f} s, {peak:.1f} GiB", end=" ")


def test_messages(mpiexec):
    if _native.available_memory() < 14 * GIB:
        pytest.skip("needs 14 GiB of memory")
    subprocess.run([*mpiexec(2), Path(__file__).with_name("messages.py"), "31"], check=True)
