"""Where the time of a run goes."""

import os
from typing import NamedTuple

from ambi._printing import escaped


class KernelTime(NamedTuple):
    """The time that a kernel took, the line that it came from, and the backend that ran it."""

    name: str
    seconds: float  # of all its runs
    runs: int  # more than one in a loop
    file: str | None
    line: int
    backend: str


class Profile(list[KernelTime]):
    """A row for each kernel that ran, in the program's order. As text, the slowest come first."""

    def __repr__(self) -> str:
        total = sum(row.seconds for row in self) or 1
        lines = [f"{'ms':>10} {'share':>6} {'runs':>7}  {'backend':8} kernel"]
        for name, seconds, runs, file, line, backend in sorted(self, key=lambda row: -row.seconds):
            place = f"  # {escaped(os.path.basename(file))}:{line}" if file else ""
            times = f"{seconds * 1e3:10.3f} {seconds / total:6.1%} {runs:7}"
            lines.append(f"{times}  {backend:8} {name}{place}")
        return "\n".join(lines)
