"""Threads take turns to build programs.

A capture changes objects that other functions may reach, until it undoes that, and it switches off
the garbage collector and some warnings, which belong to the process. So there is one lock for all,
and `fork` waits for it. Running a program does not take it.
"""

import os
from _thread import RLock

building = RLock()

os.register_at_fork(
    before=building.acquire, after_in_parent=building.release, after_in_child=building.release
)
