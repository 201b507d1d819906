"""Clocks and percentiles."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")
Call = Callable[[T], Awaitable[object]]


async def timed(work: Awaitable[object]) -> float:
    """Milliseconds."""
    started = time.perf_counter()
    await work
    return (time.perf_counter() - started) * 1000


def percentiles(times: Sequence[float]) -> dict[str, float]:
    p50, p95 = np.percentile(times, [50, 95]).tolist()
    return {"p50_ms": p50, "p95_ms": p95}


async def interleaved(calls: Mapping[str, Call[T]], items: Sequence[T]) -> dict[str, list[float]]:
    """Give each item to every call before the next, taking turns to go first."""
    names = list(calls)
    times: dict[str, list[float]] = {name: [] for name in names}
    for at, item in enumerate(items):
        first = at % len(names)
        for name in names[first:] + names[:first]:
            times[name].append(await timed(calls[name](item)))
    return times


async def in_flight(call: Call[T], items: Sequence[T], count: int = 1) -> list[float]:
    """Each call's time, with `count` of them running at any moment."""
    waiting, times = iter(items), []

    async def work() -> None:
        times.extend([await timed(call(item)) for item in waiting])

    await asyncio.gather(*(work() for _ in range(count)))
    return times
