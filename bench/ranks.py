"""Measures training on several ranks: its speed beside PyTorch's, its traffic, and its memory.

Each rank has one thread. The engines take turns on the same two cores, with the same global
batch. Two processes that train apart, each on half of it, show what the machine allows. A ratio
is taken within a round; its median is shown, with the extremes.
"""

import argparse
import contextlib
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from run import THREAD_VARIABLES, TOLERANCE, duration, spread_of

# The Python, the number of ranks, and the task of rank_worker.py.
ENGINES = {
    "ambi, 1 rank": ("ambi", 1, ["train"]),
    "ambi, 2 ranks": ("ambi", 2, ["train"]),
    "ambi, 2 apart": ("ambi", 2, ["train_apart"]),
    "torch DDP, 2 ranks": ("peer", 2, ["train_torch", "eager"]),
    "torch DDP compiled": ("peer", 2, ["train_torch", "compiled"]),
}
OURS = "ambi, 2 ranks"


class Job(contextlib.ExitStack):
    """Its ranks wait, without spinning, to be asked for the next answer of their task."""

    def __init__(self, python, ranks, task, folder):
        super().__init__()
        environment = os.environ | dict.fromkeys((*THREAD_VARIABLES, "AMBI_NUM_THREADS"), "1")
        environment["AMBI_CACHE_DIR"] = environment["TORCHINDUCTOR_CACHE_DIR"] = str(folder)
        address = Path(tempfile.mkdtemp(dir=folder), "socket")
        server = self.enter_context(socket.create_server(str(address), family=socket.AF_UNIX))
        server.settimeout(60)
        self.log = address.with_name("log")
        worker = [python, Path(__file__).with_name("rank_worker.py"), address, *task]
        with self.log.open("w") as log:
            command = ["mpiexec", "-n", str(ranks), *worker]
            self.enter_context(subprocess.Popen(command, env=environment, stdout=log, stderr=log))
        self.ranks = [self.enter_context(server.accept()[0]) for _ in range(ranks)]
        self.answers = [self.enter_context(rank.makefile()) for rank in self.ranks]

    def ask(self):
        """The answer of each rank."""
        for rank in self.ranks:
            rank.send(b"\n")
        lines = [answers.readline() for answers in self.answers]
        if not all(lines):
            sys.exit(f"a job failed:\n{self.log.read_text()[-2000:]}")
        return [json.loads(line) for line in lines]


def speed(options, folder):
    pythons = {"ambi": sys.executable}
    if not subprocess.call([options.peers, "-c", "import torch"], stderr=subprocess.DEVNULL):
        pythons["peer"] = options.peers
    with contextlib.ExitStack() as stack:
        jobs = {
            name: stack.enter_context(Job(pythons[kind], ranks, task, folder))
            for name, (kind, ranks, task) in ENGINES.items()
            if kind in pythons
        }
        losses = {name: np.mean(job.ask(), 0) for name, job in jobs.items()}
        times = {name: [] for name in jobs}
        order = list(jobs)
        for _ in range(options.rounds):
            for name in order:
                times[name].append(max(jobs[name].ask()))
            order.reverse()
    print(f"{'gpt, data parallel':<24}{'step':>12}{'best':>12}   over {OURS}")
    for name in jobs:
        slower = spread_of([a / b for a, b in zip(times[name], times[OURS], strict=True)])
        median, best = (duration(pick(times[name])) for pick in (statistics.median, min))
        print(f"  {name:<22}{median:>12}{best:>12}   {slower}")
        if "apart" not in name and not np.allclose(losses[name], losses[OURS], TOLERANCE, 0):
            sys.exit(f"the losses of {name} differ from those of {OURS}")


def traffic(options, folder):
    print(f"{'gpt, 2 ranks':<24}{'bytes a step':>14}{'textbook':>14}")
    with Job(sys.executable, 2, ["traffic"], folder) as job:
        for scheme, (sent, textbook) in job.ask()[0].items():
            print(f"  {scheme:<22}{sent:>14,}{textbook:>14,}")


def memory(options, folder):
    with Job(sys.executable, 4, ["determine"], folder) as job:
        size, peak = max(job.ask())
    print(f"A model of {size / 1e9:.2f} GB over 4 ranks peaks at {peak / 1e9:.2f} GB a rank.")


def main():
    parts = {part.__name__: part for part in (speed, traffic, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument("--peers", default=sys.executable, help="the Python that has PyTorch")
    parser.add_argument("--rounds", type=int, default=12)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part is named {unknown.pop()}")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory(prefix="ambi-bench-") as folder:
        for name in options.parts or parts:
            print()
            parts[name](options, Path(folder))


if __name__ == "__main__":
    main()
