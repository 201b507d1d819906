"""LanceDB: its BM25 index and an IVF_RQ vector index, with bitmap indexes for the filter."""

import asyncio
import time
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import lancedb
import numpy as np
import pyarrow as pa
from lancedb.index import FTS, Bitmap, IvfRq
from lancedb.query import AsyncStandardQuery, MatchQuery

from benchmarks.corpus import SCHEMA, Corpus, Ids
from benchmarks.systems.ours import RESULTS
from benchmarks.systems.peer import Ladder, Lists, Peer, Setting, shorter_list
from benchmarks.workload import Reach
from searchlib.records import Vectors
from searchlib.request import TEXT_CHARS

_PARTITION_ROWS = 4096
_SPARE = 1.25  # fetched beyond the scope's share, where the filter comes afterwards
_EFFORTS = (0.05, 0.1, 0.15, 0.25, 0.5, 0.65, 0.8, 0.9, 1.0)


class LancePeer(Peer):
    """The legs fetch row ids alone, and only the fused list is read: its quickest way."""

    def __init__(self, folder: Path, connection: lancedb.AsyncConnection) -> None:
        super().__init__(folder)
        self._connection = connection

    async def build(self, corpus: Corpus) -> float:
        chunks = corpus.messages.select(["id", "channel_id", "bot"]).take(corpus.owners)
        values = pa.FixedSizeListArray.from_arrays(corpus.vectors.ravel(), corpus.vectors.shape[1])
        await self._connection.drop_all_tables()
        create = self._connection.create_table
        messages = await create("messages", corpus.messages)
        vectors = await create("vectors", chunks.append_column("vector", values))
        for table in (messages, vectors):
            await table.optimize()
        started = time.perf_counter()
        await messages.create_index("text", config=FTS(stem=True, remove_stop_words=True))
        await vectors.create_index(
            "vector", config=IvfRq("dot", target_partition_size=_PARTITION_ROWS)
        )
        seconds = time.perf_counter() - started
        for table, column in product((messages, vectors), ("channel_id", "bot")):
            await table.create_index(column, config=Bitmap())
        return seconds

    async def warm(self) -> None:
        self._messages = await self._connection.open_table("messages")
        self._vectors = await self._connection.open_table("vectors")
        for table in (self._messages, self._vectors):
            for index in await table.list_indices():
                await table.prewarm_index(index.name)
        self._message_rows, self._message_ids = await _rows_and_ids(self._messages)
        self._vector_rows, self._vector_ids = await _rows_and_ids(self._vectors)
        self._by_id = self._message_ids.argsort()

    def text_settings(self, reach: Reach) -> list[Setting]:
        return [{"filter": each} for each in _filters(reach)]

    def semantic_settings(self, reach: Reach) -> list[Ladder]:
        indexed = [
            [
                {"effort": effort, "refine": refine, "filter": when, "batched": batched}
                for effort in _EFFORTS
            ]
            for refine, when, batched in product((0, 2), _filters(reach), (False, True))
        ]
        return [*indexed, [{"exact": True, "filter": "before", "batched": True}]]

    async def text(self, reach: Reach, setting: Setting, phrasings: Sequence[str]) -> Lists:
        async def one(phrasing: str) -> list[int]:
            query = self._messages.query().nearest_to_text(MatchQuery(phrasing, "text"))
            found = await _run(query.select(["_score"]), reach, setting)
            return _ids(found, self._message_rows, self._message_ids)

        return await asyncio.gather(*map(one, phrasings))

    async def semantic(self, reach: Reach, setting: Setting, vectors: Vectors) -> Lists:
        async def some(vectors: Vectors) -> Lists:
            query = self._vectors.query().nearest_to(vectors).distance_type("dot")
            if "exact" in setting:
                query = query.bypass_vector_index()
            else:
                query = query.search_effort(setting["effort"])
            if setting.get("refine"):
                query = query.refine_factor(setting["refine"])
            found = await _run(query.select(["_distance"]), reach, setting)
            parts = [found]
            if len(vectors) > 1:
                places = found["query_index"].to_numpy()
                parts = [found.filter(places == at) for at in range(len(vectors))]
            return [_ids(each, self._vector_rows, self._vector_ids) for each in parts]

        if setting["batched"]:
            return await some(vectors)
        return [ids for [ids] in await asyncio.gather(*(some(each[None]) for each in vectors))]

    async def read(self, ids: list[int]) -> list[dict[str, Any]]:
        places = self._by_id[self._message_ids.searchsorted(ids, sorter=self._by_id)]
        query = self._messages.take_row_ids(self._message_rows[places].tolist())
        rows = await query.select([name for name in SCHEMA.names if name != "bot"]).to_list()
        for row in rows:
            row["text"] = row["text"][:TEXT_CHARS]
        return rows


async def open_peer(folder: Path) -> LancePeer:
    return LancePeer(folder, await lancedb.connect_async(folder))


def _filters(reach: Reach) -> tuple[str, ...]:
    return ("before", "after") if reach.share > 0.5 else ("before",)


async def _run(query: AsyncStandardQuery, reach: Reach, setting: Setting) -> pa.Table:
    inside, ids = shorter_list(reach)
    listed = ",".join(map(str, ids))
    query = query.where(f"channel_id {'IN' if inside else 'NOT IN'} ({listed}) AND bot = false")
    query = query.limit(RESULTS).with_row_id()
    if setting["filter"] == "after":
        query = query.postfilter().limit(round(RESULTS * _SPARE / reach.share))
    return await query.to_arrow()


def _ids(found: pa.Table, rows: Ids, ids: Ids) -> list[int]:
    listed = ids[rows.searchsorted(found["_rowid"].to_numpy())].tolist()
    return list(dict.fromkeys(listed))[:RESULTS]


async def _rows_and_ids(table: lancedb.AsyncTable) -> tuple[Ids, Ids]:
    found = (await table.query().select(["id"]).with_row_id().to_arrow()).sort_by("_rowid")
    return np.asarray(found["_rowid"]), np.asarray(found["id"])
