"""Runs any range of seeds of the random graphs or the random functions.

    campaign.py graphs run 50000 --log graphs.jsonl   # resumes from the log
    mpiexec -n 2 python campaign.py graphs run 50000 --modes sharded
    campaign.py functions run 100 200 --jobs 2
    campaign.py graphs show 17
    campaign.py graphs shrink 17 --modes compiled

Each batch has a process of its own, so a crash or a hang is one more verdict; in a job of several
ranks it ends the job. A run that finds faults shrinks the first few, and prints their programs.
"""

import argparse
import collections
import concurrent.futures
import functools
import gc
import json
import multiprocessing
import os
import signal
import sys
import traceback
import warnings
from pathlib import Path

import function_trials
import graph_trials
from verdicts import Verdict

import ambi

FAMILIES = {"graphs": graph_trials, "functions": function_trials}
SECONDS = 300  # for a batch, after which it counts as hung


def judge_apart(family, cases, modes, seconds=SECONDS):
    """The verdicts by mode, from a child process."""
    if ambi.distributed.world_size() > 1:
        return FAMILIES[family].judge(cases, modes)
    reader, writer = multiprocessing.Pipe(duplex=False)
    if (child := os.fork()) == 0:
        try:
            signal.alarm(seconds)
            writer.send(FAMILIES[family].judge(cases, modes))
        except BaseException as error:
            writer.send(Verdict("crashed", type(error).__name__, traceback.format_exc(-3)))
        finally:
            os._exit(0)
    writer.close()
    try:
        answer = reader.recv()
    except EOFError:
        answer = None
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status:
        answer = Verdict("crashed", signal.strsignal(-status) if status < 0 else f"exit {status}")
    if isinstance(answer, Verdict):
        return after_crash(family, cases, modes, answer)
    return answer


def after_crash(family, cases, modes, crash):
    """Halves the work until the cause is alone. If no half crashes, the whole is to blame."""
    if len(modes) > 1:
        found = {mode: judge_apart(family, cases, [mode])[mode] for mode in modes}
    elif len(cases) > 1:
        halves = cases[: len(cases) // 2], cases[len(cases) // 2 :]
        found = {modes[0]: [v for h in halves for v in judge_apart(family, h, modes)[modes[0]]]}
    else:
        found = {modes[0]: [crash]}
    if not any(verdict.kind == "crashed" for each in found.values() for verdict in each):
        found[modes[0]][0] = crash._replace(reason=f"{crash.reason}, in the batch that it begins")
    return found


def judge_seeds(family, modes, seeds):
    found = judge_apart(family, [FAMILIES[family].case_for(seed) for seed in seeds], modes)
    return [
        (seed, m, verdict) for m in modes for seed, verdict in zip(seeds, found[m], strict=True)
    ]


def shrink(family, case, mode):
    """A small case with the same verdict, and that verdict."""

    def verdict_on(case, seconds):
        return judge_apart(family, [case], [mode], seconds)[mode][0]

    verdict, start = verdict_on(case, SECONDS), 0
    while verdict.is_fault or verdict.kind == "refused":
        cases = list(FAMILIES[family].simpler_cases(case))
        for index in [*range(start, len(cases)), *range(min(start, len(cases)))]:
            if (found := verdict_on(cases[index], 10))[:2] == verdict[:2]:
                case, verdict, start = cases[index], found, index
                break
        else:
            break
    return case, verdict


def say(text):
    if ambi.distributed.rank() == 0:
        print(text, flush=True)


def show(family, seed, mode, shrinks):
    case = FAMILIES[family].case_for(seed)
    if shrinks:
        case, verdict = shrink(family, case, mode)
    else:
        verdict = judge_apart(family, [case], [mode])[mode][0]
    say(f"\n{FAMILIES[family].program_for(case, mode)}# {verdict.kind}: {verdict.reason}")
    say("".join(f"# {line}\n" for line in verdict.detail.splitlines()))


def collect(family, seeds, modes, log, jobs):
    """The verdict for each seed and mode."""
    lines = log.read_text().splitlines() if log and log.exists() else []
    verdicts = {(seed, mode): Verdict(*rest) for seed, mode, *rest in map(json.loads, lines)}
    left = [seed for seed in seeds if any((seed, mode) not in verdicts for mode in modes)]
    size = FAMILIES[family].BATCH
    batches = [left[i : i + size] for i in range(0, len(left), size)]
    pool = concurrent.futures.ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"))
    log = log if log and ambi.distributed.rank() == 0 else os.devnull
    with open(log, "a") as file, pool:
        judge = functools.partial(judge_seeds, family, modes)
        for rows in (pool.map if jobs > 1 else map)(judge, batches):
            verdicts |= {(seed, mode): verdict for seed, mode, verdict in rows}
            file.write("".join(json.dumps([*row[:2], *row[2]]) + "\n" for row in rows))
            file.flush()
    return {(seed, mode): verdicts[seed, mode] for mode in modes for seed in seeds}


def report(family, verdicts, shown):
    """Prints the verdicts by reason, and the first faults. True if they are good enough."""
    groups, counts = collections.defaultdict(list), collections.defaultdict(collections.Counter)
    for (seed, mode), verdict in verdicts.items():
        counts[mode][verdict.kind] += 1
        if verdict.reason:
            groups[mode, verdict._replace(detail="")].append(seed)
    for (mode, verdict), seeds in sorted(groups.items()):
        say(f"{len(seeds):6} {mode:11} {verdict.kind:9} {verdict.reason} {seeds[:4]}")
    faults = [(seeds[0], mode) for (mode, verdict), seeds in groups.items() if verdict.is_fault]
    for seed, mode in faults[:shown]:
        show(family, seed, mode, shrinks=True)
    enough, limit = not faults, FAMILIES[family].MAX_REFUSED
    for mode, count in counts.items():
        say(f"{mode}: " + ", ".join(f"{number} {kind}" for kind, number in count.most_common()))
        spread = 3 * (limit / count.total()) ** 0.5  # what chance allows a small sample
        enough &= count["same"] + count["rounded"] >= (1 - limit - spread) * count.total()
    return enough


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition(".")[0])
    parser.add_argument("family", choices=FAMILIES)
    parser.add_argument("action", choices=["run", "show", "shrink"])
    parser.add_argument("seeds", type=int, nargs="+", help="for run, the arguments of a range")
    parser.add_argument("--modes", nargs="+", help="by default, all")
    parser.add_argument("--log", type=Path, help="a file of verdicts, to add to")
    parser.add_argument("--jobs", type=int, default=1, help="how many batches run at once")
    parser.add_argument("--shown", type=int, default=3, help="how many faults a run prints")
    options = parser.parse_args()
    family, known = options.family, FAMILIES[options.family].MODES
    if not set(modes := options.modes or known) <= set(known):
        parser.error(f"the modes of {family} are {', '.join(known)}")
    warnings.filterwarnings("ignore", ".*compiler")
    FAMILIES[family].warm_up()  # children inherit what this imports and converts
    gc.freeze()
    if options.action == "run":
        verdicts = collect(family, range(*options.seeds), modes, options.log, options.jobs)
        sys.exit(not report(family, verdicts, options.shown))
    for seed in options.seeds:
        for mode in modes:
            show(family, seed, mode, shrinks=options.action == "shrink")


if __name__ == "__main__":
    main()
