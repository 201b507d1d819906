"""Takes turns between long readings of Discord, newest first and within a rate limit."""

import asyncio
import heapq
import itertools
from collections.abc import AsyncIterator, Callable, Hashable
from dataclasses import dataclass

import aiohttp
import discord
import structlog

from searchlib import StoreError

log = structlog.get_logger(__name__)

# A job yields after each request or so. What it yields is the id that it has reached, or one of
# these two, and the job with the highest goes next.
Steps = AsyncIterator[int]
URGENT = 2**63
LEISURELY = 0

PASSING_FAILURES = (StoreError, discord.HTTPException, aiohttp.ClientError, OSError)
_AT_ONCE = 4
_LEISURELY_COST = 10  # a rescan gets a tenth of the rate
_MAX_RETRY_SECONDS = 300
_STUCK_AFTER = 8  # failures, whose waits add up to about four minutes


@dataclass(eq=False, slots=True)
class _Job:
    key: Hashable
    server_id: int | None
    start: Callable[[], Steps]
    position: int
    steps: Steps | None = None
    failures: int = 0


class Jobs:
    """A job that fails is started again later, so it must keep its progress in Postgres."""

    def __init__(self, steps_per_second: float) -> None:
        self._step_seconds = 1 / steps_per_second
        self._jobs: dict[Hashable, _Job] = {}
        self._queue: list[tuple[int, int, _Job]] = []
        self._order = itertools.count()
        self._queued = asyncio.Event()
        self.idle = asyncio.Event()  # set while no job can take a step
        self.idle.set()

    def add(
        self, key: Hashable, server_id: int | None, start: Callable[[], Steps], position: int
    ) -> None:
        """Add a job, in place of any with the same key."""
        if replaced := self._jobs.get(key):
            position = max(position, replaced.position)
        self._jobs[key] = job = _Job(key, server_id, start, position)
        self._enqueue(job)

    def pending_above(self, server_id: int, position: int) -> bool:
        return any(
            job.position > position and job.server_id in (server_id, None)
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
            began, leisurely = loop.time(), jobs[0].position == LEISURELY
            await asyncio.gather(*map(self._step, jobs))
            await asyncio.sleep(began + len(jobs) * self._step_seconds - loop.time())
            # A rescan's longer pause ends early for any other job, which a summary may wait for.
            for _ in range(_LEISURELY_COST - 1 if leisurely else 0):
                if self._queue and self._queue[0][2].position != LEISURELY:
                    break
                await asyncio.sleep(self._step_seconds)

    def _enqueue(self, job: _Job) -> None:
        heapq.heappush(self._queue, (-job.position, next(self._order), job))
        self.idle.clear()
        self._queued.set()

    def _take(self) -> list[_Job]:
        jobs: list[_Job] = []
        while self._queue and len(jobs) < _AT_ONCE:
            if jobs and self._queue[0][2].position == LEISURELY:
                break
            job = heapq.heappop(self._queue)[2]
            if self._jobs.get(job.key) is job:
                jobs.append(job)
        return jobs

    async def _step(self, job: _Job) -> None:
        job.steps = job.steps or job.start()
        try:
            job.position = await anext(job.steps)
        except (StopAsyncIteration, discord.Forbidden):  # Regained access starts a new job.
            if self._jobs.get(job.key) is job:
                del self._jobs[job.key]
        except Exception as error:
            seconds = min(2**job.failures, _MAX_RETRY_SECONDS)
            if isinstance(error, PASSING_FAILURES):
                cause = type(error).__name__
                log.warning("Reading history failed", job=job.key, cause=cause, retry_in=seconds)
            else:
                log.exception("Reading history failed", job=job.key, retry_in=seconds)
            job.steps, job.failures = None, job.failures + 1
            asyncio.get_running_loop().call_later(seconds, self._enqueue, job)
        else:
            self._enqueue(job)
