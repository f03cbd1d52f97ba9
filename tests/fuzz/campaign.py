"""Builds the fuzz targets with Clang under ASan and UBSan, and runs each for some CPU time.

What they learn stays in the build folder for the next campaign, and so does an input that fails.
`FOLDER/fuzz --target=NAME INPUT` shows the failure again, and with FUZZ_SHOW=1 the program too.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import seeds

import ambi

ROOT = Path(__file__).parent.parent.parent
OPTIONS = {
    "timeout": 20,
    "malloc_limit_mb": 256,
    "close_fd_mask": 1,  # programs print
    "len_control": 0,
    "print_funcs": 0,
    "print_final_stats": 1,
}
LONGEST = {"einsum": 128, "program": 20_000, "run": 20_000}


def build(folder):
    settings = {
        "CMAKE_C_COMPILER": "clang",
        "CMAKE_BUILD_TYPE": "Debug",
        "CMAKE_C_FLAGS_DEBUG": "-O1",
        "AMBI_ONLY_ISA": ambi._native.configuration()[0],
        "AMBI_SANITIZE": "address,undefined",
        "AMBI_FUZZ": "ON",
    }
    defined = [f"-D{name}={value}" for name, value in settings.items()]
    subprocess.run(["cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", *defined], check=True)
    subprocess.run(["cmake", "--build", folder, "--target", "fuzz"], check=True)


def sow(target, corpus):
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for number, content in enumerate(seeds.MAKERS[target](Path(scratch, "seed"))):
            (corpus / f"seed-{number}").write_bytes(content)


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text("latin-1").rpartition(")")[2].split()
    return sum(map(int, fields[11:13])) / os.sysconf("SC_CLK_TCK")


def stop_after(process, seconds):
    """libFuzzer's own limit is by the clock, which says little on a busy machine."""
    while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        if cpu_seconds(process) >= seconds:
            os.kill(process.pid, signal.SIGUSR1)
        time.sleep(0.5)
    return cpu_seconds(process)


def fuzz(folder, target, seconds):
    """Prints the target's line of the report, and returns whether nothing was found."""
    log = folder / f"{target}.log"
    own = {"max_len": LONGEST.get(target, 2048), "artifact_prefix": f"{folder}/{target}-"}
    command = [folder / "fuzz", f"--target={target}", folder / "corpus" / target]
    command += [f"-{name}={value}" for name, value in (OPTIONS | own).items()]
    with log.open("w") as stream, tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"TMPDIR": scratch, "UBSAN_OPTIONS": "print_stacktrace=1"}
        with subprocess.Popen(command, stderr=stream, env=environment) as process:
            spent = stop_after(process, seconds)
    text = log.read_text("latin-1")
    tried = max(map(int, re.findall(r"(?:^#|executed_units: )(\d+)", text, re.M)), default=0)
    edges = max(map(int, re.findall(r" cov: (\d+)", text)), default=0)
    verdict = f"FAILED; see {log}" if process.returncode else "nothing found"
    figures = f"{spent:5.0f} CPU seconds {tried:11,} inputs {edges:7,} edges"
    print(f"{target:12} {figures}  {verdict}", flush=True)
    return process.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(seeds.MAKERS)}; all by default")
    parser.add_argument("--minutes", type=float, default=10, help="of CPU time for each target")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--folder", type=Path, default=ROOT / "build/fuzzing")
    options = parser.parse_args()
    targets, folder = options.targets or list(seeds.MAKERS), options.folder.resolve()
    for target in set(targets) - seeds.MAKERS.keys():
        parser.error(f"there is no target {target}")
    build(folder)
    for target in targets:
        sow(target, folder / "corpus" / target)
    with ThreadPoolExecutor(options.jobs) as pool:
        clean = list(pool.map(lambda target: fuzz(folder, target, 60 * options.minutes), targets))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
