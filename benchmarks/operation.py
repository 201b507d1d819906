"""Timing an operation only if it did its work, since a failure or a refusal is often quick."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from statistics import median
from time import perf_counter
from typing import Any

from bot.errors import UserError

_QUOTED_CHARS = 500


@dataclass(frozen=True)
class Operation:
    call: Callable[[], Awaitable[Any]]
    worked: Callable[[Any], object]  # judges each result, untimed; it may be a coroutine function
    runs: int = 5


Operations = Mapping[str, Operation]


def saying(*expected: str) -> Callable[[str], bool]:
    return lambda text: all(each in text for each in expected)


async def time_all(through: str, operations: Operations) -> list[dict[str, Any]]:
    rows = []
    for name, operation in operations.items():
        times = [await _time(f"{through}, {name}", operation) for _ in range(operation.runs)]
        rows.append({"through": through, "name": name, "ms": median(times), "worst_ms": max(times)})
    return rows


async def _time(label: str, operation: Operation) -> float:
    started = perf_counter()
    result = await operation.call()
    milliseconds = (perf_counter() - started) * 1000
    verdict = operation.worked(result)
    if not (await verdict if inspect.isawaitable(verdict) else verdict):
        raise UserError(f"{label}: it did not do its work. It gave {result!r:.{_QUOTED_CHARS}}")
    return milliseconds
