"""Keep background work going through failures."""

import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable, Mapping

import structlog

from bot.errors import UserError
from searchlib import SearchError

Worker = Callable[[], Awaitable[object]]

FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 30.0

log = structlog.get_logger()


async def supervise(workers: Mapping[str, Worker]) -> None:
    """Run endless workers until cancelled. One that stops is started again, on its own."""
    async with asyncio.TaskGroup() as group:
        for name, worker in workers.items():
            group.create_task(_keep_going(name, worker), name=name)


async def _keep_going(name: str, worker: Worker) -> None:
    now = asyncio.get_running_loop().time
    task = asyncio.current_task()
    assert task is not None
    pause = FIRST_PAUSE_SECONDS
    while True:
        began = now()
        try:
            # In a task of its own: a TaskGroup that fails marks its parent task as cancelling.
            await asyncio.ensure_future(worker())
        except (SearchError, UserError) as error:
            log.warning("Background work was interrupted", worker=name, reason=str(error))
        except Exception:
            log.exception("Background work failed", worker=name)
        # A worker's clean-up may have raised something else in place of the cancellation.
        if task.cancelling():
            raise asyncio.CancelledError
        if now() - began > LONGEST_PAUSE_SECONDS:
            pause = FIRST_PAUSE_SECONDS
        await asyncio.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS)


async def first_of(*jobs: Awaitable[object]) -> None:
    """Run the jobs until one ends, then cancel the others. Its exception, if any, is raised."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    done.pop().result()


async def signalled() -> None:
    """Return at SIGTERM or Ctrl-C."""
    asked = asyncio.Event()
    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, asked.set)
    await asked.wait()
    log.info("Stopping")
