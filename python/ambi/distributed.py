"""The job that this process is a rank of. One that `mpiexec` has not started is a job of its own.

The first call of `rank`, `world_size` or `ambi.placement` waits for the other ranks to make one.
"""

import sys
from types import TracebackType

from ambi import _native
from ambi._exports import publish

__all__ = ["bytes_sent", "rank", "world_size"]


def rank() -> int:
    """This process's number in its job, from 0."""
    return _native.rank()


def world_size() -> int:
    """The number of processes in the job."""
    return _native.world_size()


def bytes_sent() -> int:
    """The bytes of tensors that this rank has handed to collectives so far."""
    return _native.bytes_sent()


def _end_job_on_error() -> None:
    """Python would first wait for its threads, and mpi4py for the other ranks."""
    report = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        try:
            report(kind, error, trace)
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            _native.abort_job()

    sys.excepthook = hook


if _native.was_launched():
    _end_job_on_error()

publish(globals())
