"""Ten times the corpus: nine more copies of every channel, with new ids and disturbed vectors."""

import asyncio
from dataclasses import replace
from functools import partial
from statistics import median
from typing import Any

import numpy as np
from pgvector import HalfVector

from benchmarks.bench import Bench
from benchmarks.corpus import RECALL_AT, recall
from benchmarks.parts.footprint import index_bytes
from benchmarks.systems import ours
from benchmarks.timing import in_flight, interleaved, percentiles, timed
from benchmarks.workload import SHARES, Question, reach_of
from bot.config.settings import Settings
from searchlib import Filters, Library, Scope
from searchlib.embeddings.provider import normalised
from searchlib.index.codes import RESCORED, Codes
from searchlib.index.view import View
from searchlib.store.database import Connection, column, fetch

COPIES = 10
_SHIFT = 123_456_789_012_345_677  # added to the ids once for each copy
_NOISES = 4093
_NOISE_LENGTH = 0.5  # leaves a copy at a cosine of about .89 to its original
_RECALL_QUESTIONS = 20
_SHIFTED = {
    "channels": ("id", "parent_id"),
    "authors": ("channel_id",),
    "messages": ("id", "channel_id", "reply_to"),
    "vectors": ("message_id",),
}
_DISTURBED = f"""l2_normalize(
    vector + (SELECT vector FROM noise WHERE id = (message_id + copy * 401) % {_NOISES})
)"""


async def scale(bench: Bench) -> dict[str, Any]:
    scope = reach_of(bench.corpus, SHARES[0]).scope
    copies = frozenset(each + copy * _SHIFT for each in scope.channel_ids for copy in range(COPIES))
    with bench.copy() as settings:
        async with bench.library(settings) as library:
            once = await _measure(bench, settings, library, scope)
            async with library.database.transaction() as connection:
                await _multiply(connection, bench.corpus.vectors.shape[1])
            await library.database.execute("VACUUM (ANALYZE)")  # or autovacuum runs mid-timing
            tenfold = await _measure(bench, settings, library, replace(scope, channel_ids=copies))
    return {"sizes": [once, tenfold]}


async def _measure(
    bench: Bench, settings: Settings, library: Library, scope: Scope
) -> dict[str, Any]:
    build_seconds = await timed(library.reindex()) / 1000
    [(messages,)] = await library.database.rows("SELECT count(*) FROM messages")
    figures = {"messages": messages, "build_seconds": build_seconds}
    figures["first_stage"] = library.follower.view.first_stage
    for name, count in {"one_phrasing": 1, "five_phrasings": 5}.items():
        questions = [each.first(count) for each in bench.questions]
        await ours.rehearse(library, scope, questions)
        with ours.sealed(bench.embedder):
            times = await in_flight(partial(ours.search, library, scope), questions)
        figures[name] = percentiles(times)
    vectors = np.array([each.vectors[0] for each in bench.questions[:_RECALL_QUESTIONS]])
    # The truth here is the index's own exact scan, since `Corpus` lacks the copies.
    exact = ours.nearest(library, scope, Filters(), vectors, exact=True)
    figures["recall"] = recall(
        [(min(len(ids), RECALL_AT), set(ids[:RECALL_AT])) for ids in exact],
        ours.nearest(library, scope, Filters(), vectors),
    )
    figures["first_stage_ms"] = await _first_stages(library.follower.view, bench.questions)
    figures["private_bytes"] = await index_bytes(settings, bench.questions)
    return figures


async def _first_stages(view: View, questions: list[Question]) -> dict[str, list[float]]:
    """The median time of the first stage in use and of a scan, for one phrasing and for five."""
    stages = {"in_use": view.codes, "scan": Codes.in_lists(view.vectors, 0)}
    calls = {
        name: partial(asyncio.to_thread, partial(each.search, most=RESCORED))
        for name, each in stages.items()
    }
    runs = [
        await interleaved(calls, [each.vectors[:count] for each in questions]) for count in (1, 5)
    ]
    return {name: [median(times[name]) for times in runs] for name in stages}


async def _multiply(connection: Connection, width: int) -> None:
    """Copy in SQL, and index afterwards: importing and embedding it all would take hours."""
    noises = normalised(np.random.default_rng(0).standard_normal((_NOISES, width), np.float32))
    await connection.execute("SET LOCAL maintenance_work_mem = '1GB'")
    await connection.execute(
        "CREATE TEMP TABLE noise (id bigint PRIMARY KEY, vector halfvec) ON COMMIT DROP"
    )
    await connection.cursor().executemany(
        "INSERT INTO noise VALUES (%s, %s)",
        [(at, HalfVector(each * _NOISE_LENGTH).to_text()) for at, each in enumerate(noises)],
    )
    indexes = await fetch(
        connection,
        "SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index "
        "WHERE indrelid::regclass::text = ANY(%s) AND NOT indisunique",
        [list(_SHIFTED)],
    )
    for name, _ in indexes:
        await connection.execute(f"DROP INDEX {name}")
    for table, shifted in _SHIFTED.items():
        names = await column(
            connection,
            "SELECT attname::text FROM pg_attribute WHERE attrelid = %s::regclass "
            "AND attnum > 0 AND NOT attisdropped AND attgenerated = ''",
            [table],
        )
        changed = {name: f"{name} + copy * {_SHIFT}" for name in shifted} | {"vector": _DISTURBED}
        values = ", ".join(changed.get(name, name) for name in names)
        # The reference to `copy` makes each copy whole before the next, as history is stored.
        await connection.execute(
            f"INSERT INTO {table} ({', '.join(names)}) SELECT made.* "
            f"FROM generate_series(1::bigint, {COPIES - 1}) copy, "
            f"LATERAL (SELECT {values} FROM {table} OFFSET 0) made"
        )
    for _, definition in indexes:
        await connection.execute(definition)
