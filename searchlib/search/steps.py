"""Run a search's index work off the event loop, with a time limit on each step."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from searchlib.errors import IndexUnavailableError
from searchlib.index.folder import index_errors
from searchlib.store import database

T = TypeVar("T")

_AT_ONCE = (os.cpu_count() or 1) + 1
_THREADS = 64  # far more than run at once: a step that overran cannot be interrupted


class Steps:
    def __init__(self, on_damage: Callable[[], None]) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, "search")
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._on_damage = on_damage

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        """Raises TimeoutError or IndexUnavailableError. Waiting for a turn is not timed."""

        def guarded() -> T:
            with index_errors("read"):
                return work(*arguments)

        try:
            async with self._turns, asyncio.timeout(database.STEP_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._threads, guarded)
        except IndexUnavailableError:
            self._on_damage()
            raise

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
