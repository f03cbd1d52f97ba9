"""Times Ambi's eager operators beside NumPy's, on inputs of a million elements.

Both libraries evaluate the same expression on the same memory, in turns, and their results are
compared. A figure is Ambi's time over NumPy's: the median of the rounds. Lower is better.
"""

import argparse
import functools
import re
import statistics
import sys
import time
from dataclasses import dataclass

import numpy as np
from operator_cases import DTYPES, GROUPS, LEGEND, inputs_of

import ambi

# How far floating results may differ, as a share of the largest. NumPy's float32 sums down a column
# are not pairwise, and are off by nearly this much.
TOLERANCE = 1e-3
TURN_SECONDS = 1e-3


@dataclass
class Timing:
    name: str
    ratio: float
    ours: float
    theirs: float
    target: float


def write(target, key, value):
    target[key] = value
    return target


def numpy_index_add(x, indices, values, axis):
    result = x.copy()
    np.add.at(result, (slice(None),) * axis + (indices,), values)
    return result


@functools.cache
def namespaces(dtype):
    """The names that expressions see in Ambi, in NumPy, and in the NumPy that judges results."""
    arrays = inputs_of(dtype)
    tensors = {name: ambi.asarray(array) for name, array in arrays.items()}
    ours = {name: getattr(ambi, name) for name in dir(ambi)} | tensors | {"write": write}
    theirs = vars(np) | arrays | {"write": write, "index_add": numpy_index_add}
    ours["out"] = ambi.array(arrays["out"])
    # NumPy is timed on its default sort, which is its fastest. Ambi's is always stable.
    judge = theirs | {"argsort": functools.partial(np.argsort, stable=True)}
    return ours, theirs, judge


def agree(actual, expected):
    if isinstance(expected, tuple):
        return all(agree(*pair) for pair in zip(actual, expected, strict=True))
    actual = np.asarray(actual)
    if actual.shape != expected.shape:
        return False
    if np.array_equal(actual, expected):
        return True
    is_real = expected.dtype.kind == "f"
    return is_real and abs(actual - expected).max() <= TOLERANCE * abs(expected).max()


def turn(function, clock):
    """The time of one call, from as many as fill a turn."""
    calls, start = 0, clock()
    while (elapsed := clock() - start) < TURN_SECONDS or not calls:
        function()
        calls += 1
    return elapsed / calls


def measure(expression, dtype, target, options):
    """The timing, or None if the results differ."""
    ours, theirs, judge = (eval(f"lambda: {expression}", names) for names in namespaces(dtype))
    if not agree(ours(), judge()):
        return None
    clock = time.thread_time if options.cpu_time else time.perf_counter
    rounds = [(turn(ours, clock), turn(theirs, clock)) for _ in range(options.rounds)]
    ratio = statistics.median(a / b for a, b in rounds)
    times = map(statistics.median, zip(*rounds, strict=True))
    return Timing(f"{expression} {dtype}", ratio, *times, target)


def run_group(group, options, timings, faults):
    heading = f"\n{group.name:<46}" + "".join(f"{dtype:>{options.width}}" for dtype in DTYPES)
    for expression, dtypes in group.cases:
        line = ""
        for dtype in DTYPES:
            name, cell = f"{group.name} {expression} {dtype}", ""
            if dtype in dtypes and all(re.search(word, name) for word in options.filters):
                if timing := measure(expression, dtype, group.target, options):
                    timings.append(timing)
                    cell = f"{timing.ours * 1e6:.0f} us  " if options.times else ""
                    cell += f"{'*' if timing.ratio > group.target else ''}{timing.ratio:.2f}"
                else:
                    faults.append(f"{expression} differs from NumPy's in {dtype}")
                    cell = "WRONG"
            line += f"{cell:>{options.width}}"
        if line.strip():
            print(f"{heading}\n" * bool(heading) + f"  {expression:<44}{line.rstrip()}", flush=True)
            heading = ""


def print_summary(timings):
    misses = sum(timing.ratio > timing.target for timing in timings)
    mean = statistics.geometric_mean(timing.ratio for timing in timings)
    print(f"\n{len(timings)} cases, with a geometric mean of {mean:.2f}.")
    print(f"{misses} miss the target (*), which is 1, or 2 for sorting. The worst against it:")
    for timing in sorted(timings, key=lambda t: t.target / t.ratio)[:10]:
        times = f"{timing.ours * 1e6:.0f} us against {timing.theirs * 1e6:.0f} us"
        print(f"  {timing.name:<54}{timing.ratio:>6.2f}   {times}")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "filters",
        nargs="*",
        help='regular expressions, all to be found in a case\'s "group expression dtype"',
    )
    parser.add_argument("--threads", type=int, default=ambi.get_num_threads(), help="Ambi's")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--times", action="store_true", help="show Ambi's times too")
    parser.add_argument(
        "--cpu-time", action="store_true", help="for a busy machine: one thread, on its own clock"
    )
    options = parser.parse_args()
    if min(options.rounds, options.threads) < 1:
        parser.error("--rounds and --threads must be at least 1")
    options.width = 16 if options.times else 8
    return options


def main():
    options = parse_options()
    ambi.set_num_threads(1 if options.cpu_time else options.threads)
    print(f"Ambi's time on {ambi.get_num_threads()} threads over NumPy {np.__version__}'s.")
    print(LEGEND)
    timings, faults = [], []
    for group in GROUPS:
        run_group(group, options, timings, faults)
    if timings:
        print_summary(timings)
    if faults or not timings:
        sys.exit("\n".join(faults) or "no case matches the filters")


if __name__ == "__main__":
    main()
