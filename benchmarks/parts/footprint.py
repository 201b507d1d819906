"""What it costs to open an index that is already built: its memory, and the time to start."""

import asyncio
import gc
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import Any

from benchmarks.bench import Bench
from benchmarks.processes import backscroll, private_bytes
from benchmarks.systems import ours
from benchmarks.workload import Question
from bot.config.settings import Settings
from bot.errors import UserError
from bot.runtime.opening import create_embedder, open_app, open_postgres
from searchlib import open_library

_SEARCHES = 20
_STARTS = 5


async def memory(bench: Bench) -> dict[str, Any]:
    async with bench.library():
        held = await index_bytes(bench.settings, bench.questions)
    files = (bench.settings.data_dir / "index").rglob("*")
    return {
        "private_bytes_a_message": held / len(bench.corpus),
        "disk_bytes_a_message": sum(each.stat().st_blocks * 512 for each in files)
        / len(bench.corpus),
    }


async def index_bytes(settings: Settings, questions: list[Question]) -> int:
    """How much a new process grows by opening the index and searching it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return await asyncio.wrap_future(child.submit(_child, settings, questions[:_SEARCHES]))


def _child(settings: Settings, questions: list[Question]) -> int:
    import faiss  # noqa: F401  (the library loads it on use, and its code is not the index)

    return asyncio.run(_growth(settings, questions))


async def _growth(settings: Settings, questions: list[Question]) -> int:
    embedder = create_embedder(settings)
    for question in questions:  # the model's buffers are not the index either
        await embedder.embed_queries(question.phrasings)
    with open_postgres(settings) as postgres:
        async with open_library(postgres.url, settings.data_dir / "index", embedder) as library:
            scope = await library.reader.everything()
            gc.collect()
            before = private_bytes()
            await library.sync()
            await ours.rehearse(library, scope, questions)
            gc.collect()
            return private_bytes() - before


async def start(bench: Bench) -> dict[str, Any]:
    """Seconds for the whole of `backscroll search`, from the process's start to its end."""

    async def seconds() -> float:
        times = []
        for question in bench.questions[: _STARTS + 1]:
            run = await backscroll(bench.settings, "search", "--json", question.phrasings[0])
            if json.loads(run.output)["served_mode"] != "hybrid":
                raise UserError("`backscroll search` did not serve a hybrid search.")
            times.append(run.seconds)
        return median(times[-_STARTS:])

    async with open_app(bench.settings, embeddings=False):
        running = await seconds()
    return {"postgres_running_seconds": running, "postgres_stopped_seconds": await seconds()}
