"""Takes turns between long readings of Discord, newest first and within a rate limit."""

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator, Callable, Hashable
from dataclasses import dataclass

import discord
import structlog

from bot.access.discord_api import REQUEST_FAILURES
from searchlib import StoreError

log = structlog.get_logger(__name__)

# A job is a generator that yields its priority after each request or so, and the highest goes
# next. The priority is the id that it has reached, so that newer messages come first, or one of
# these two.
Job = AsyncIterator[int]
URGENT = 2**63
BACKGROUND = 0

TRANSIENT_FAILURES = (*REQUEST_FAILURES, StoreError)
_AT_ONCE = 4
_BACKGROUND_COST = 10  # a rescan gets a tenth of the rate
_MAX_RETRY_SECONDS = 300
_STUCK_AFTER = 8  # failures, whose waits add up to about four minutes


@dataclass(eq=False, slots=True)
class _Entry:
    key: Hashable
    server_id: int | None
    start: Callable[[], Job]
    priority: int
    steps: Job | None = None
    failures: int = 0


class Jobs:
    """A job that fails is started again later, so it must keep its progress in Postgres."""

    def __init__(self, steps_per_second: float) -> None:
        self._step_seconds = 1 / steps_per_second
        self._jobs: dict[Hashable, _Entry] = {}
        self._queue: list[tuple[int, int, _Entry]] = []
        self._order = itertools.count()
        self._queued = asyncio.Event()
        self.idle = asyncio.Event()  # set while no job can take a step
        self.idle.set()

    def add(
        self, key: Hashable, server_id: int | None, start: Callable[[], Job], priority: int
    ) -> None:
        """Add a job, in place of any with the same key."""
        if replaced := self._jobs.get(key):
            priority = max(priority, replaced.priority)
        self._jobs[key] = job = _Entry(key, server_id, start, priority)
        self._enqueue(job)

    def pending_above(self, server_id: int, priority: int) -> bool:
        return any(
            job.priority > priority and job.server_id in (server_id, None)
            for job in self._jobs.values()
            if job.failures < _STUCK_AFTER
        )

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            await self._queued.wait()
            jobs = self._take()
            if not jobs:
                self._queued.clear()
                self.idle.set()
                continue
            began, background = loop.time(), jobs[0].priority == BACKGROUND
            await asyncio.gather(*map(self._step, jobs))
            await asyncio.sleep(began + len(jobs) * self._step_seconds - loop.time())
            # A rescan's longer pause ends early for any other job, which a summary may wait for.
            if background:
                for _ in range(_BACKGROUND_COST - 1):
                    if self._queue and self._queue[0][2].priority != BACKGROUND:
                        break
                    await asyncio.sleep(self._step_seconds)

    def _enqueue(self, job: _Entry) -> None:
        heapq.heappush(self._queue, (-job.priority, next(self._order), job))
        self.idle.clear()
        self._queued.set()

    def _take(self) -> list[_Entry]:
        jobs: list[_Entry] = []
        while self._queue and len(jobs) < _AT_ONCE:
            if jobs and self._queue[0][2].priority == BACKGROUND:
                break
            job = heapq.heappop(self._queue)[2]
            if self._jobs.get(job.key) is job:
                jobs.append(job)
        return jobs

    async def _step(self, job: _Entry) -> None:
        job.steps = job.steps or job.start()
        try:
            job.priority = await anext(job.steps)
        except (StopAsyncIteration, discord.Forbidden):  # Regained access starts a new job.
            if self._jobs.get(job.key) is job:
                del self._jobs[job.key]
        except Exception as error:
            seconds = min(2**job.failures, _MAX_RETRY_SECONDS)
            if isinstance(error, TRANSIENT_FAILURES):
                cause = type(error).__name__
                log.warning("Reading history failed", job=job.key, cause=cause, retry_in=seconds)
            else:
                log.exception("Reading history failed", job=job.key, retry_in=seconds)
            job.steps, job.failures = None, job.failures + 1
            asyncio.get_running_loop().call_later(seconds, self._enqueue, job)
        else:
            self._enqueue(job)
