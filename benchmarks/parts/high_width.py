"""A search by meaning alone on very wide vectors, as the hosted models give."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from benchmarks.bench import Bench, synced_library
from benchmarks.timing import in_flight, percentiles
from searchlib import Author, Channel, Message, Mode, Query, Scope, SearchError, Server
from searchlib.records import Vectors
from searchlib.request import SHORT_CHARS

WIDTH, VECTORS = 3072, 40_000
_HITS = 50
_BATCH = 5000


class Widened:
    """An embedder for texts that are numbers: places among real vectors, projected to WIDTH."""

    model, chunk_chars, batch_size = "widened", 800, 1000
    pinned = True

    def __init__(self, documents: Vectors, queries: Vectors) -> None:
        self._projection = np.random.default_rng(0).standard_normal(
            (documents.shape[1], WIDTH), np.float32
        )
        self._documents, self._queries = documents, queries @ self._projection

    async def embed_documents(self, texts: Sequence[str]) -> Vectors:
        return self._documents[list(map(int, texts))] @ self._projection

    async def embed_queries(self, texts: Sequence[str]) -> Vectors:
        return self._queries[list(map(int, texts))]

    async def load(self) -> None: ...

    async def close(self) -> None: ...


async def dimensions(bench: Bench) -> dict[str, Any]:
    vectors = bench.corpus.vectors
    queries = np.concatenate([each.vectors for each in bench.questions])
    embedder = Widened(vectors[np.arange(VECTORS) * len(vectors) // VECTORS], queries)
    start, author, scope = datetime(2025, 1, 1, tzinfo=UTC), Author(1, "ana"), Scope(frozenset([1]))
    with bench.scratch() as settings:
        async with synced_library(settings, embedder) as library:
            await library.writer.put_servers([Server(1, "server")])
            await library.writer.put_channels([Channel(1, 1, "channel")])
            for first in range(0, VECTORS, _BATCH):
                # Padded, since a short text would be embedded with the one before it.
                await library.writer.put_messages(
                    Message(
                        at + 1, 1, author, f"{at:0{SHORT_CHARS}}", start + timedelta(minutes=at)
                    )
                    for at in range(first, first + _BATCH)
                )
            await library.embed()

            async def search(at: int) -> None:
                query = Query((str(at),), Mode.SEMANTIC, limit=_HITS, max_limit=_HITS, context=0)
                if len((await library.search(scope, query)).hits) < _HITS:
                    raise SearchError("A search by meaning came back short.")

            await in_flight(search, range(len(bench.questions)))
            runs = {count: await in_flight(search, range(len(queries)), count) for count in (1, 8)}
    return {
        "width": WIDTH,
        "vectors": VECTORS,
        "microseconds_a_vector": {
            count: percentiles(times)["p95_ms"] * 1000 / VECTORS for count, times in runs.items()
        },
    }
