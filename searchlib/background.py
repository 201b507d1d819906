"""Threads for bulk work, which let searches have the processor first."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

NICENESS = 10  # about a tenth of a core that others want too


def background_threads(count: int, name: str, niceness: int = NICENESS) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, name, step_back, (niceness,))


def step_back(niceness: int = NICENESS) -> None:
    """For the calling thread and those that it starts. Only Linux schedules threads singly."""
    if sys.platform == "linux":
        with suppress(OSError):  # a sandbox may refuse
            # Such a thread does not push another off its core whenever it is woken.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            os.setpriority(os.PRIO_PROCESS, 0, max(niceness, os.getpriority(os.PRIO_PROCESS, 0)))
