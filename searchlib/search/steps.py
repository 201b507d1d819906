"""Run a search's index work off the event loop, with a time limit on each step."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from searchlib.index.folder import index_errors
from searchlib.store import database

T = TypeVar("T")

_THREADS = 32  # far more than run at once: a step that overran cannot be interrupted


class Steps:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, "search")

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        """Raises TimeoutError or IndexUnavailableError."""

        def guarded() -> T:
            with index_errors("read"):
                return work(*arguments)

        async with asyncio.timeout(database.STEP_SECONDS):
            return await asyncio.get_running_loop().run_in_executor(self._threads, guarded)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
