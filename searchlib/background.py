"""Let searches go before bulk work, on the processor and for the interpreter's lock."""

import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

NICENESS = 10  # about a tenth of a core that others want too
_LONGEST_WAIT_SECONDS = 0.04  # so that indexing goes on under a stream of searches


def background_threads(count: int, name: str, niceness: int = NICENESS) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, name, step_back, (niceness,))


def step_back(niceness: int = NICENESS) -> None:
    """For the calling thread and those that it starts. Only Linux schedules threads singly."""
    if sys.platform == "linux":
        with suppress(OSError):  # a sandbox may refuse
            # Such a thread does not push another off its core whenever it is woken.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            os.setpriority(os.PRIO_PROCESS, 0, max(niceness, os.getpriority(os.PRIO_PROCESS, 0)))


class SearchPriority:
    """Pauses indexing, which holds the interpreter's lock, while searches run.

    A search gives that lock up hundreds of times, and would wait milliseconds for it each time.
    """

    def __init__(self) -> None:
        self._searches = 0
        self._idle = threading.Event()
        self._idle.set()

    @contextmanager
    def searching(self) -> Iterator[None]:
        """For the length of a search. Called on the event loop alone."""
        self._searches += 1
        self._idle.clear()
        try:
            yield
        finally:
            self._searches -= 1
            if not self._searches:
                self._idle.set()

    def wait_for_searches(self) -> None:
        self._idle.wait(_LONGEST_WAIT_SECONDS)
