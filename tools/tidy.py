"""Runs clang-tidy on every C file of a configured build, on all cores.

A file that is built once per instruction set is checked once, in its widest form.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main(build, only):
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {e["file"]: e for e in entries if not Path(e["file"]).is_relative_to(build)}
    files = [str(path.resolve()) for path in only] or sorted(commands)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(commands.values())))

        def is_clean(file):
            command = ["clang-tidy", "--quiet", "-p", folder, file]
            run = subprocess.run(command, capture_output=True, text=True)
            if run.returncode != 0:
                print(run.stdout or run.stderr, flush=True)
            return run.returncode == 0

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            clean = list(pool.map(is_clean, files))
    print(f"clang-tidy: {sum(clean)} of {len(files)} files are clean")
    return 0 if all(clean) else 1


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: tidy.py BUILD_FOLDER [FILE...]")
    sys.exit(main(Path(sys.argv[1]).resolve(), [Path(name) for name in sys.argv[2:]]))
