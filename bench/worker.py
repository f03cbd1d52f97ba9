"""Runs one row on one engine for run.py, and answers in lines of JSON.

It first reports on its start, and saves its first results. Then, for each number of seconds that
it reads, it times calls for that long and reports the median.
"""

import contextlib
import importlib
import json
import os
import re
import statistics
import sys
import time
import timeit
from pathlib import Path

import numpy as np
import workloads

CHECKED_STEPS = 3
SHORTEST_SAMPLE = 1e-3


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def reset_peak():
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def start(library, compiled, row, threads, results_path, **variant):
    """Gives the function to time, or None, and the report."""
    try:
        engine = importlib.import_module(f"engine_{library}")
    except ModuleNotFoundError as error:
        if library == "ambi":
            raise
        return None, {"absent": f"no {error.name}"}
    call = engine.prepare(row, workloads.make(row, **variant), threads, compiled)
    if call is None:
        return None, {"absent": "-"}
    trains = row in workloads.TRAINING
    report = first_calls(call, CHECKED_STEPS if trains else 1, results_path)
    # Later losses show that the update is right. Adam hides the size of a gradient, so its running
    # mean is compared too, by a norm that does not depend on the layout.
    moments = sorted(call.moments().items()) if trains else []
    gradients = {name: float(np.linalg.norm(np.asarray(mean))) for name, mean in moments}
    return call, {"version": engine.VERSION, "gradients": gradients, **report}


def first_calls(call, count, results_path):
    """Saves their results, and says what they cost."""
    reset_peak()
    memory, began = peak_megabytes(), time.perf_counter()
    first = call()
    first_call = time.perf_counter() - began
    later = [call() for _ in range(count - 1)]
    memory = peak_megabytes() - memory
    np.save(results_path, [np.asarray(result) for result in (first, *later)])
    return {"first_call": first_call, "memory": memory}


def median_time(call, seconds):
    timer, count = timeit.Timer(call), 1
    while timer.timeit(count) < SHORTEST_SAMPLE:
        count *= 2
    # The start of a turn wakes the threads and refills the caches, so it is not counted.
    warm, end = (time.perf_counter() + seconds * part for part in (0.2, 1))
    while time.perf_counter() < warm:
        timer.timeit(count)
    samples = [timer.timeit(count)]
    while time.perf_counter() < end or len(samples) < 3:
        samples.append(timer.timeit(count))
    return statistics.median(samples) / count


def main(start=start):
    # Whatever a library prints goes to standard error, out of the way of the answers.
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)
        call, report = start(**json.loads(sys.argv[1]))
        print(json.dumps(report), file=answers, flush=True)
        for line in sys.stdin:
            print(json.dumps(median_time(call, float(line))), file=answers, flush=True)


if __name__ == "__main__":
    main()
