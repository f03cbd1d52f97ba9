"""Jobs of several ranks: the tests of ranks/, and how a job starts and ends."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from support import ROOT

import ambi

TESTS, PACKAGE = ROOT / "tests", Path(ambi.__file__).parent
PRELUDE = """
import os, signal, sys, threading, time
import ambi
from ambi.sbp import broadcast, split
def join():
    ranks = ambi.placement("cpu", list(range(ambi.distributed.world_size())))
    return ambi.distributed.rank(), ambi.arange(8.0).place(ranks, split(0))
"""

pytestmark = pytest.mark.slow


def finish(command, timeout=60, **options):
    """A job that hangs is asked to end, since to kill its launcher might leave the ranks."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    ) as job:
        try:
            output = job.communicate(timeout=timeout)[0]
        finally:
            job.terminate()
    return job.returncode, output


@pytest.fixture
def launch(mpiexec):
    def run(code, ranks=2, prelude=PRELUDE, **options):
        return finish([*mpiexec(ranks), "-c", prelude + textwrap.dedent(code)], **options)

    return run


# Three ranks make most pieces uneven, and four make a 2x2 mesh.
@pytest.mark.parametrize(("ranks", "chosen"), [(3, ""), (4, "mesh or both or table or gradient")])
def test_on_several_ranks(mpiexec, ranks, chosen, tmp_path):
    words = ["-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", TESTS / "ranks", "-k", chosen]
    status, output = finish([*mpiexec(ranks), *words], timeout=600, cwd=tmp_path)
    assert status == 0, output
    assert len(re.findall(r"\d+ passed", output)) == ranks and "skipped" not in output


def test_long_messages_at_a_small_size(mpiexec):
    status, output = finish([*mpiexec(2), TESTS / "large/messages.py", "20"])
    assert status == 0, output


FAILURES = {
    "error": ("raise KeyError('the cause')", "KeyError: 'the cause'"),
    "error-beside-a-thread": (
        "threading.Thread(target=time.sleep, args=[999]).start(); raise KeyError('the cause')",
        "KeyError: 'the cause'",
    ),
    "exit": ("sys.exit('the cause')", "the cause"),
    "kill": ("os.kill(os.getpid(), signal.SIGKILL)", ""),
    "early-end": ("sys.exit(0)", "but rank 1 has reached its end"),
    "lone-item": ("x.max().item()", "the ranks are out of step"),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_one_rank_that_fails_ends_the_job(launch, failure):
    statement, message = FAILURES[failure]
    status, output = launch(f"""
        rank, x = join()
        if rank == 1:
            {statement}
        x.numpy()
        time.sleep(999)
    """)
    assert status != 0 and message in output


def test_a_rank_that_fails_before_it_joins_ends_the_job(launch):
    status, output = launch("""
        if os.environ.get("PMI_RANK", os.environ.get("PMIX_RANK")) == "1":
            raise KeyError("the cause")
        join()
    """)
    assert status != 0 and "KeyError: 'the cause'" in output


def test_without_the_module_the_ranks_do_not_run_apart(launch, tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "ambi", ignore=shutil.ignore_patterns("ambi_transport*"))
    status, output = launch("join()", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert status != 0 and "Ambi's MPI module cannot be loaded" in output


def test_one_process_loads_no_mpi():
    code = PRELUDE + "join()[1].numpy(); print(open('/proc/self/maps').read())"
    status, output = finish([sys.executable, "-c", code])
    assert status == 0 and "_native" in output
    assert "libmpi" not in output and "ambi_transport" not in output


def test_the_ranks_of_a_host_share_its_cores(launch, monkeypatch):
    monkeypatch.delenv("AMBI_NUM_THREADS", raising=False)
    _, output = launch("join(); print(f'threads: {ambi.get_num_threads()}.')")
    counts = [int(count) for count in re.findall(r"threads: (\d+)\.", output)]
    assert len(counts) == 2 and sum(counts) <= max(len(os.sched_getaffinity(0)), 2)


def test_a_child_of_a_rank_is_no_rank(launch):
    status, output = launch("""
        _, x = join()
        if not (child := os.fork()):
            x.numpy()
        assert os.waitpid(child, 0)[1] != 0
        assert x.sum().item() == 28
    """)
    assert status == 0 and "forked from a rank" in output


@pytest.mark.parametrize("mpi4py_first", [True, False])
def test_mpi4py_shares_the_process(launch, mpi4py_first, tmp_path):
    # mpi4py's wheel looks for the library under its usual name, which Debian's MPICH lacks.
    _, linked = finish(["ldd", PACKAGE / "ambi_transport_mpi.so"])
    version, path = re.search(r"libmpi(?:ch)?(\.so\.\d+) => (\S+)", linked).groups()
    (tmp_path / f"libmpi{version}").symlink_to(path)
    steps = ["from mpi4py import MPI", "rank, x = join()"]
    code = f"""
        {"; ".join(steps if mpi4py_first else steps[::-1])}
        pending = MPI.COMM_WORLD.isend(rank, 1 - rank)
        assert x.sum().item() == 28 and rank == MPI.COMM_WORLD.rank
        assert MPI.COMM_WORLD.recv() == 1 - rank
        pending.wait()
    """
    status, output = launch(
        code, env=os.environ | {"LD_LIBRARY_PATH": f"{Path(path).parent}:{tmp_path}"}
    )
    assert status == 0, output
