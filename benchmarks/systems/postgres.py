"""Postgres alone: GIN full text with a loose top-up, and pgvector's HNSW."""

import asyncio
import os
import re
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import psycopg
from pgvector import HalfVector
from pgvector.psycopg import register_vector_async
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

from benchmarks.corpus import SCHEMA, Corpus
from benchmarks.systems.ours import RESULTS
from benchmarks.systems.peer import Ladder, Lists, Peer, Setting, shorter_list
from benchmarks.workload import Reach
from bot.storage.postgres.server import embedded_postgres
from searchlib.records import Vectors
from searchlib.request import TEXT_CHARS

_CORES = os.cpu_count() or 1
_QUARTER_KB = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4096
_SERVER = {
    "shared_buffers": f"{_QUARTER_KB}kB",
    "effective_cache_size": f"{3 * _QUARTER_KB}kB",
    "maintenance_work_mem": f"{_QUARTER_KB // 2}kB",  # the graph builds far faster if it fits
    "max_parallel_maintenance_workers": str(max(_CORES - 1, 1)),  # the leader works too
    "work_mem": "64MB",
    "max_wal_size": "4GB",
    "hnsw.iterative_scan": "relaxed_order",
    "hnsw.max_scan_tuples": "100000",
}
_NEWEST = 2000
_LOOSE_WORD = re.compile(r"[^\W_]{3,}")
_MESSAGE_TYPES = {
    "int64": "int8",
    "string": "text",
    "bool": "bool",
    "timestamp[us, tz=UTC]": "timestamptz",
}
_STRICT = f"""
    SELECT id FROM messages WHERE words @@ websearch_to_tsquery('english', %(words)s) AND {{scope}}
    ORDER BY ts_rank(words, websearch_to_tsquery('english', %(words)s)) DESC, id DESC
    LIMIT {RESULTS}
"""
_LOOSE = f"""
    SELECT id FROM (
        SELECT id, words FROM messages
        WHERE words @@ websearch_to_tsquery('english', %(words)s) AND {{scope}}
        ORDER BY {{newest}} DESC LIMIT {_NEWEST}
    ) newest
    ORDER BY ts_rank(words, websearch_to_tsquery('english', %(words)s)) DESC, id DESC
    LIMIT {RESULTS}
"""
# A relaxed scan's order is put right outside it. Adding 0 keeps the planner off an index.
_NEAREST = f"""
    WITH found AS MATERIALIZED (
        SELECT message_id, (vector <#> %(vector)b){{exact}} AS distance FROM vectors
        WHERE {{scope}} ORDER BY distance LIMIT {RESULTS}
    ) SELECT message_id FROM found ORDER BY distance + 0
"""
_READ = f"""
    SELECT id, server_id, channel_id, channel, author_id, author, sent_at,
        left(text, {TEXT_CHARS}) AS text, reply_to, pinned
    FROM unnest(%s::bigint[]) WITH ORDINALITY wanted (id, place) JOIN messages USING (id)
    ORDER BY place
"""


class PostgresPeer(Peer):
    def __init__(self, folder: Path, pool: AsyncConnectionPool) -> None:
        super().__init__(folder)
        self._pool = pool
        self._ef_search: dict[int, int] = {}  # by backend, to save a round trip

    async def build(self, corpus: Corpus) -> float:
        async with self._pool.connection() as connection:
            await _load(connection, corpus)
            started = time.perf_counter()
            await connection.execute("""
                ALTER TABLE messages ADD words tsvector
                    GENERATED ALWAYS AS (to_tsvector('english', text)) STORED;
                CREATE INDEX ON messages USING gin (words);
                CREATE INDEX ON vectors USING hnsw (vector halfvec_ip_ops);
            """)
            seconds = time.perf_counter() - started
            await connection.execute("""
                ALTER TABLE messages ADD PRIMARY KEY (id);
                CREATE INDEX ON messages (channel_id, id);
                CREATE INDEX ON vectors (channel_id);
            """)
            await connection.execute("VACUUM (FREEZE, ANALYZE)")
            await connection.execute("CHECKPOINT")
        return seconds

    async def warm(self) -> None:
        async with self._pool.connection() as connection:
            await connection.execute(
                "SELECT pg_prewarm(oid) FROM pg_class "
                "WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'i')"
            )

    def text_settings(self, reach: Reach) -> list[Setting]:
        return [{"plan": "planner's"}, {"plan": "no scan by time"}]

    def semantic_settings(self, reach: Reach) -> list[Ladder]:
        graph = [{"ef_search": each} for each in (40, 100, 200, 300, 400, 500, 600, 1000)]
        exact = [{"exact": True}]
        return [exact, graph] if reach.share < 0.5 else [graph, exact]

    async def text(self, reach: Reach, setting: Setting, phrasings: Sequence[str]) -> Lists:
        scope = _in_scope(reach)
        newest = "id" if setting["plan"] == "planner's" else "id + 0"

        async def one(phrasing: str) -> list[int]:
            async with self._pool.connection() as connection:
                ids = await _ids(connection, _STRICT.format(scope=scope), {"words": phrasing})
                if len(ids) < RESULTS:
                    words = " or ".join(_LOOSE_WORD.findall(phrasing))
                    sql = _LOOSE.format(scope=scope, newest=newest)
                    ids += await _ids(connection, sql, {"words": words})
            return list(dict.fromkeys(ids))[:RESULTS]

        return await asyncio.gather(*map(one, phrasings))

    async def semantic(self, reach: Reach, setting: Setting, vectors: Vectors) -> Lists:
        sql = _NEAREST.format(scope=_in_scope(reach), exact=" + 0" if "exact" in setting else "")

        async def one(vector: Vectors) -> list[int]:
            async with self._pool.connection() as connection:
                backend, wanted = connection.info.backend_pid, setting.get("ef_search")
                if wanted and self._ef_search.get(backend) != wanted:
                    await connection.execute(f"SET hnsw.ef_search = {wanted}")
                    self._ef_search[backend] = wanted
                ids = await _ids(connection, sql, {"vector": HalfVector(vector)})
            return list(dict.fromkeys(ids))

        return await asyncio.gather(*map(one, vectors))

    async def read(self, ids: list[int]) -> list[dict[str, Any]]:
        async with self._pool.connection() as connection:
            cursor = connection.cursor(row_factory=dict_row, binary=True)
            return await (await cursor.execute(_READ, [ids])).fetchall()


@asynccontextmanager
async def open_peer(folder: Path, cache_dir: Path) -> AsyncIterator[PostgresPeer]:
    with embedded_postgres(folder / "server", cache_dir, _SERVER) as server:
        with psycopg.connect(server.url) as connection:
            connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
            connection.execute("CREATE EXTENSION IF NOT EXISTS pg_prewarm")
        async with AsyncConnectionPool(
            server.url,
            min_size=2 * _CORES,
            open=False,
            configure=register_vector_async,
            timeout=600,
            # The best plan depends on the words, so none is kept.
            kwargs={"autocommit": True, "prepare_threshold": None},
        ) as pool:
            yield PostgresPeer(folder, pool)


def _in_scope(reach: Reach) -> str:
    inside, ids = shorter_list(reach)
    listed = ",".join(map(str, ids))
    return f"channel_id {'= ANY' if inside else '<> ALL'} ('{{{listed}}}'::bigint[]) AND NOT bot"


async def _ids(connection: psycopg.AsyncConnection, sql: str, params: dict[str, Any]) -> list[int]:
    cursor = await connection.execute(sql, params, binary=True)
    return [row[0] for row in await cursor.fetchall()]


async def _load(connection: psycopg.AsyncConnection, corpus: Corpus) -> None:
    """Names and filters are copied into each row, so that no search needs a join."""
    types = [_MESSAGE_TYPES[str(field.type)] for field in SCHEMA]
    columns = ", ".join(f"{name} {kind}" for name, kind in zip(SCHEMA.names, types, strict=True))
    await connection.execute(f"""
        DROP TABLE IF EXISTS messages, vectors;
        CREATE TABLE messages ({columns});
        CREATE TABLE vectors (
            message_id int8, channel_id int8, bot bool,
            vector halfvec({corpus.vectors.shape[1]}) STORAGE PLAIN
        ) WITH (parallel_workers = {_CORES});
    """)
    async with connection.cursor().copy("COPY messages FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(types)
        for batch in corpus.messages.to_batches(10_000):
            for row in zip(*batch.to_pydict().values(), strict=True):
                await copy.write_row(row)
    owners = [corpus.column(name)[corpus.owners].tolist() for name in ("id", "channel_id", "bot")]
    async with connection.cursor().copy("COPY vectors FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["int8", "int8", "bool", "halfvec"])
        for row in zip(*owners, map(HalfVector, corpus.vectors), strict=True):
            await copy.write_row(row)
