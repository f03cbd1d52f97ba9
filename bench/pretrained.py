"""Compares the pretrained examples with transformers on PyTorch: their results, and their speed.

The engines take turns, as in run.py. An error is the largest difference from PyTorch's result, as a
share of that result's largest element; generated tokens must be the same. The time of `ambi run` is
that of the whole command, which loads the file and packs its weights each time.
"""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import ClassVar

import numpy as np
from pretrained_worker import PROMPT, ROWS
from run import Worker, duration, measure, spread_of

TOLERANCE = 1e-4
JUDGE = "torch-eager"


class PretrainedWorker(Worker):
    script, settings = "pretrained_worker.py", ("threads", "steps")
    engines: ClassVar = {
        "ambi-static": ("ambi", True),
        "ambi-eager": ("ambi", False),
        "ambi run": ("ambi", "command"),
        JUDGE: ("torch", False),
    }


def error_of(values, expected):
    if values.shape != expected.shape:
        return np.inf
    if expected.dtype.kind == "i":
        return 0 if np.array_equal(values, expected) else np.inf
    return abs(values - expected).max() / abs(expected).max()


def report(row, workers):
    """Prints a row, and yields its faults."""
    judge = workers[JUDGE]
    print(f"\n{row:<24}{'time':>10}{'tokens/s':>10}{'error':>10}   PyTorch's time / this one")
    for worker in workers.values():
        line = f"  {worker.engine + ' ' + worker.report.get('version', ''):<22}"
        if not worker.runs:
            print(f"{line}{worker.report['absent']:>10}")
            if worker.report["absent"] == "failed":
                yield f"{row}: {worker.engine} failed"
            continue
        values, seconds = np.load(worker.results_path), statistics.median(worker.times)
        rate = f"{(values.size - len(PROMPT)) / seconds:.1f}" if row == "generate" else "-"
        line += f"{duration(seconds):>10}{rate:>10}"
        if judge.runs and worker is not judge:
            error = error_of(values, np.load(judge.results_path))
            ratios = [theirs / ours for theirs, ours in zip(judge.times, worker.times, strict=True)]
            line += f"{error:>10.1e}   {spread_of(ratios)}"
            if not error <= TOLERANCE:
                yield f"{row}: {worker.engine} differs from PyTorch by {error:.1e}"
        print(line, flush=True)


def parse_options():
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)} (default: all)")
    parser.add_argument("--peers", default=sys.executable, help="the Python with transformers")
    parser.add_argument("--threads", type=int, choices=range(1, cores + 1), default=cores)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.4, help="of each turn, at least")
    parser.add_argument("--tokens", type=int, default=48, dest="steps", help="to generate")
    options = parser.parse_args()
    if unknown := [row for row in options.rows if row not in ROWS]:
        parser.error(f"no row is named {unknown[0]}; choose from {', '.join(ROWS)}")
    if min(options.rounds, options.steps) < 1:
        parser.error("--rounds and --tokens must be at least 1")
    options.engines = list(PretrainedWorker.engines)
    return options


def main():
    options = parse_options()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    print(f"{options.threads} threads, {options.rounds} rounds, float32.")
    faults = []
    for row in options.rows or ROWS:
        with tempfile.TemporaryDirectory(prefix="ambi-bench-") as folder:
            faults += report(row, measure(row, options, Path(folder), PretrainedWorker))
    if faults:
        sys.exit("\n" + "\n".join(faults))


if __name__ == "__main__":
    main()
