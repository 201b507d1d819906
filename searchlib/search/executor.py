"""Run a search's index work off the event loop, with a time limit on each step."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from searchlib.errors import IndexUnavailableError
from searchlib.index.folder import index_errors
from searchlib.store import database

T = TypeVar("T")

_AT_ONCE = (os.cpu_count() or 1) + 1
_MOMENT = 0.01  # of a step's time
_THREADS = 64  # far more than run at once: a step that overran cannot be interrupted


class SearchExecutor:
    def __init__(self, on_damage: Callable[[], None]) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, "search")
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._on_damage = on_damage

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        """Raises TimeoutError or IndexUnavailableError. Waiting for a turn is not timed."""

        def guarded() -> T:
            with self.reading():
                return work(*arguments)

        async with self._turns, asyncio.timeout(database.STEP_SECONDS):
            return await asyncio.get_running_loop().run_in_executor(self._threads, guarded)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Around any read of the index. Raises IndexUnavailableError, and has the files checked."""
        try:
            with index_errors("read"):
                yield
        except IndexUnavailableError:
            self._on_damage()
            raise

    async def each(
        self, works: Sequence[Callable[[], T]]
    ) -> list[T | TimeoutError | IndexUnavailableError]:
        """Several steps in turn, each of which may fail alone.

        Quick ones share a trip to a thread, which would otherwise take as long as they do.
        """
        results: list[T | TimeoutError | IndexUnavailableError] = []
        while left := works[len(results) :]:
            done: list[T] = []
            try:
                await self.run(_for_a_moment, left, done)
                results += done
            except (TimeoutError, IndexUnavailableError) as error:
                results += [*done, error][: len(left)]
        return results

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


def _for_a_moment(works: Sequence[Callable[[], T]], done: list[T]) -> None:
    until = time.monotonic() + _MOMENT * database.STEP_SECONDS
    for work in works:
        done.append(work())
        if time.monotonic() > until:
            return
