"""Places in the project, and running Python in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parent.parent
QUICK_CC = str(ROOT / "tests/quick_cc")


def run_python(code, status=0, **environment):
    """Gives the finished process, which must have ended with `status`."""
    words = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(
        words, env=os.environ | environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == status, done.stderr
    return done
