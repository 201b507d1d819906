"""Importing: its rate, its memory, and what it does to searches meanwhile."""

import asyncio
import json
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

from benchmarks.bench import Bench
from benchmarks.corpus import Corpus
from benchmarks.processes import backscroll
from benchmarks.systems import ours
from benchmarks.timing import percentiles, timed
from benchmarks.workload import SHARES, reach_of
from bot.runtime.memory import freeze_start_up
from tests.fakes import exports

_FILE_SHARES = (0.2, 0.8)  # of the corpus
_AUTHORS = 5000
_PAUSE_SECONDS = 0.05  # between searches, which would otherwise starve the work beside them
_TICK_SECONDS = 0.002


async def imports(bench: Bench) -> dict[str, Any]:
    files = []
    for share in _FILE_SHARES:
        with bench.scratch() as scratch:
            path = _write_export(bench.corpus, share, scratch.data_dir.parent)
            files.append({"file_bytes": path.stat().st_size, **await _import(bench, path)})
    return {"corpus": await _import(bench, bench.exports), "files": files}


async def _import(bench: Bench, path: Path) -> dict[str, Any]:
    with bench.scratch() as settings:
        await backscroll(settings, "status")  # creates the database
        run = await backscroll(settings, "import", path)
        stored = json.loads((await backscroll(settings, "status", "--json")).output)["messages"]
    return {
        "messages": stored,
        "messages_a_second": stored / run.seconds,
        "peak_bytes": run.peak_bytes,
    }


def _write_export(corpus: Corpus, share: float, folder: Path) -> Path:
    """One channel of the corpus's texts, under new ids."""
    messages = [
        exports.message(at, text, author=exports.user(f"member{at % _AUTHORS}", at % _AUTHORS + 1))
        for at, text in enumerate(corpus.texts(round(len(corpus) * share)), 1)
    ]
    path = folder / "channel.json"
    path.write_text(json.dumps(exports.export(messages)))
    return path


async def busy(bench: Bench) -> dict[str, Any]:
    """This process searches, indexes and embeds, as the bot does, while another one imports."""
    scope = reach_of(bench.corpus, SHARES[0]).scope
    with bench.copy() as settings:
        path = _write_export(bench.corpus, _FILE_SHARES[0], settings.data_dir.parent)
        async with bench.library(settings) as library, asyncio.TaskGroup() as group:

            async def searching(more: Callable[[int], bool]) -> dict[str, Any]:
                times, stalls, questions = [], [], cycle(bench.questions)
                watching = group.create_task(_watch(stalls))
                while more(len(times)):
                    times.append(await timed(ours.search(library, scope, next(questions))))
                    await asyncio.sleep(_PAUSE_SECONDS)
                watching.cancel()
                return {**percentiles(times), "searches": len(times), "stall_ms": max(stalls)}

            freeze_start_up()
            running = group.create_task(library.run())
            await ours.rehearse(library, scope, bench.questions)
            before = await library.status()
            with ours.sealed(bench.embedder):
                idle = await searching(lambda done: done < len(bench.questions))
            # Not sealed: a newly imported member's name changes the text that is embedded.
            importing = group.create_task(backscroll(settings, "import", path))
            loaded = await searching(lambda _: not importing.done())
            after = await library.status()
            running.cancel()
    return {
        "idle": idle,
        "busy": loaded,
        "imported": after.messages - before.messages,
        "embedded": after.embedded - before.embedded,
    }


async def _watch(stalls: list[float]) -> None:
    while True:
        stalls.append(await timed(asyncio.sleep(_TICK_SECONDS)) - _TICK_SECONDS * 1000)
