"""Times Ambi beside whichever of PyTorch, JAX, ONNX Runtime and NumPy are installed.

Each engine has a process of its own, on the same cores and the same data. They take turns, and are
suspended in between, so that no idle thread spins while another engine is timed. A ratio is Ambi's
time over a peer's in the same round; its median is shown, with the lowest and the highest.
"""

import argparse
import contextlib
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import chart
import numpy as np
from workloads import LSTM_STEPS, ROWS

# The library, and whether it compiles or for which backend.
ENGINES = {
    "ambi-static": ("ambi", True),
    "ambi-native": ("ambi", "native"),
    "ambi-onednn": ("ambi", "onednn"),
    "ambi-eager": ("ambi", False),
    "torch-eager": ("torch", False),
    "torch-compiled": ("torch", True),
    "jax": ("jax", True),
    "onnxruntime": ("onnxruntime", True),
    "numpy": ("numpy", False),
}
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# How far results may differ, as a share of the largest.
TOLERANCE = 2e-4
# How far the norm of one parameter's gradient may. A ReLU near its kink moves it by more.
GRADIENT_TOLERANCE = 2e-3


class Worker:
    """One engine's process. `report` tells how it started, and `times` holds each round's time."""

    engines, script, settings = ENGINES, "worker.py", ("threads", "steps", "batch", "dtype")

    def __init__(self, engine, row, options, folder):
        library, compiled = self.engines[engine]
        self.engine, self.times = engine, []
        self.results_path, self.log_path = folder / f"{engine}.npy", folder / f"{engine}.log"
        task = {"library": library, "compiled": compiled, "row": row}
        task |= {name: getattr(options, name) for name in self.settings}
        task["results_path"] = str(self.results_path)
        environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(options.threads))
        environment["AMBI_CACHE_DIR"] = str(folder / "ambi-cache")
        environment["TORCHINDUCTOR_CACHE_DIR"] = str(folder / "torch-cache")
        environment["JAX_PLATFORMS"] = "cpu"
        python = sys.executable if library == "ambi" else options.peers
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                [python, Path(__file__).with_name(self.script), json.dumps(task)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
                text=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.communicate()

    def _answer(self):
        line = self.process.stdout.readline()
        if line:
            self.process.send_signal(signal.SIGSTOP)
        else:
            log = self.log_path.read_text()[-2000:]
            status = self.process.wait()
            print(f"{self.engine} ended with status {status}:\n{log}", file=sys.stderr)
            self.report = {"absent": "failed"}
        return json.loads(line) if line else None

    def start(self):
        self.report = self._answer() or self.report
        return self

    def time(self, seconds):
        self.process.send_signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):  # The missing answer reports it.
            os.write(self.process.stdin.fileno(), f"{seconds}\n".encode())
        self.times.append(self._answer())

    @property
    def runs(self):
        return "absent" not in self.report


def measure(row, options, folder, kind=Worker):
    with contextlib.ExitStack() as stack:
        workers = {
            engine: stack.enter_context(kind(engine, row, options, folder)).start()
            for engine in options.engines
        }
        order = list(workers.values())
        for _ in range(options.rounds):
            for worker in order:
                if worker.runs:
                    worker.time(options.seconds)
            order.append(order.pop(0))
        if "ambi-static" in workers and workers["ambi-static"].runs:
            again = stack.enter_context(kind("ambi-static", row, options, folder)).start()
            workers["ambi-static"].report["warm_call"] = again.report.get("first_call")
    return workers


def faults_of(workers):
    """What failed, and whose results differ from the last engine's, which is a peer if any ran."""
    faults = [f"{w.engine} failed" for w in workers if w.report.get("absent") == "failed"]
    ran = [worker for worker in workers if worker.runs]
    for worker in ran[:-1]:
        judge = ran[-1]
        values, expected = np.load(worker.results_path), np.load(judge.results_path)
        same_shape = values.shape == expected.shape
        error = abs(values - expected).max() / abs(expected).max() if same_shape else np.inf
        if not error <= TOLERANCE:
            faults.append(f"{worker.engine} differs from {judge.engine} by {error:.1e}")
        for name, norm in judge.report["gradients"].items():
            if not abs(worker.report["gradients"][name] - norm) <= GRADIENT_TOLERANCE * norm:
                faults.append(f"{worker.engine}'s gradient of {name} differs from {judge.engine}'s")
    return faults


def duration(seconds):
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-4 else ("us", 1e6)
    return f"{seconds * scale:.{1 if seconds * scale >= 100 else 2}f} {unit}"


def spread_of(ratios):
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def ratios_of(ours, peer):
    ran = ours and peer and ours.runs and peer.runs
    return [a / b for a, b in zip(ours.times, peer.times, strict=True)] if ran else []


def ratio(ours, peer):
    ratios = ratios_of(ours, peer)
    return spread_of(ratios) if ratios else ours.report.get("absent", "-") if ours else "-"


def print_row(row, workers):
    print(f"\n{row:<28}{'time':>16}{'first call':>12}{'memory':>10}")
    for worker in workers.values():
        report = worker.report
        line = f"  {worker.engine + ' ' + report.get('version', ''):<26}"
        if worker.runs:
            line += f"{duration(statistics.median(worker.times)):>16}"
            line += f"{duration(report['first_call']):>12}{report['memory']:>7.0f} MB"
        else:
            line += f"{report['absent']:>16}"
        if report.get("warm_call"):
            line += f"   first call with a warm cache: {duration(report['warm_call'])}"
        print(line, flush=True)


def fastest_peer(workers):
    peers = [w for name, w in workers.items() if w.runs and not name.startswith("ambi")]
    return min(peers, key=lambda worker: statistics.median(worker.times), default=None)


def judged(row, workers):
    """tiny_op measures the cost of one eager call."""
    return workers.get("ambi-eager" if row == "tiny_op" else "ambi-static")


def summary_line(row, workers):
    fastest, ours = fastest_peer(workers), judged(row, workers)
    eager = ratio(workers.get("ambi-eager"), workers.get("torch-eager"))
    return f"{row:<10}{fastest.engine if fastest else '-':<16}{ratio(ours, fastest):<24}{eager}"


def backend_lines(row, workers):
    for name in ("ambi-native", "ambi-onednn"):
        if name in workers and workers[name].runs:
            peers = (
                ratio(workers[name], peer)
                for peer in (fastest_peer(workers), workers.get("torch-eager"))
            )
            yield f"{row:<10}{name:<16}{next(peers):<24}{next(peers)}"


def parse_options():
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)} (default: all)")
    parser.add_argument("--peers", default=sys.executable, help="the Python that has the peers")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--threads", type=int, default=cores, help="may be more than the cores")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.4, help="of each engine's turn")
    parser.add_argument("--steps", type=int, default=LSTM_STEPS, help="in the sequence of lstm")
    parser.add_argument("--batch", type=int, help="in place of each workload's, or of its side")
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float32")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the ratios in")
    options = parser.parse_args()
    if unknown := [row for row in options.rows if row not in ROWS]:
        parser.error(f"no row is named {unknown[0]}; choose from {', '.join(ROWS)}")
    counts = options.rounds, options.steps, options.threads, options.batch
    if any(count is not None and count < 1 for count in counts):
        parser.error("--rounds, --steps, --threads and --batch must be at least 1")
    if options.chart and not options.chart.parent.is_dir():
        parser.error(f"--chart: there is no folder {options.chart.parent}")
    return options


def main():
    options = parse_options()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    print(f"{options.threads} threads, {options.rounds} rounds, {options.dtype}.")
    print("First calls start with empty caches; memory is what they add to the peak.")
    summary, backends, faults, ratios = [], [], [], {}
    for row in options.rows or ROWS:
        with tempfile.TemporaryDirectory(prefix="ambi-bench-") as folder:
            workers = measure(row, options, Path(folder))
            faults += [f"{row}: {fault}" for fault in faults_of(workers.values())]
        print_row(row, workers)
        summary.append(summary_line(row, workers))
        backends += backend_lines(row, workers)
        ratios[row] = ratios_of(judged(row, workers), fastest_peer(workers))
    print(f"\n{'':<10}{'fastest peer':<16}{'Ambi / that peer':<24}Ambi eager / PyTorch eager")
    print("\n".join(summary))
    if backends:
        print(f"\n{'':<10}{'backend':<16}{'/ the fastest peer':<24}/ PyTorch eager")
        print("\n".join(backends))
    if options.chart:
        options.chart.write_text(chart.draw(ratios))
    if faults:
        sys.exit("\n" + "\n".join(faults))


if __name__ == "__main__":
    main()
