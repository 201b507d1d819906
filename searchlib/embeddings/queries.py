"""Vectors for phrasings: cached, and never awaited for long."""

import asyncio
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from searchlib.embeddings.inputs import chunks
from searchlib.embeddings.provider import Embedder, Vectors, checked, normalised
from searchlib.errors import EmbeddingError

CACHE_SIZE = 1024
QUERY_SECONDS = 4.0


class QueryVectors:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._model = embedder.model
        self._cache: OrderedDict[str, Vectors] = OrderedDict()
        self._load_failed = False
        self._abandoned: set[asyncio.Task[Vectors]] = set()

    async def get(self, texts: Sequence[str]) -> Vectors:
        if self._model != self._embedder.model:
            self._model = self._embedder.model
            self._cache.clear()
        known = {text: self._cache[text] for text in texts if text in self._cache}
        if missing := [text for text in dict.fromkeys(texts) if text not in known]:
            if not self._load_failed:  # only the first load is waited for; a retry is on the clock
                try:
                    await self._embedder.load()
                except Exception:
                    self._load_failed = True
                    raise
            known |= zip(missing, await self._in_time(missing), strict=True)
        for text, vector in known.items():
            self._cache[text] = vector
            self._cache.move_to_end(text)
        while len(self._cache) > CACHE_SIZE:
            self._cache.popitem(last=False)
        return np.array([known[text] for text in texts])

    async def _in_time(self, texts: list[str]) -> Vectors:
        # A timeout would wait for the call to accept its cancellation, which it may never do.
        task = asyncio.create_task(self._pooled(texts))
        try:
            await asyncio.wait([task], timeout=QUERY_SECONDS)
        finally:
            if late := not task.done():
                task.cancel()
                self._abandoned.add(task)
                task.add_done_callback(self._forget)
        if late:
            raise EmbeddingError(f"no vector within {QUERY_SECONDS:g} seconds")
        return task.result()

    def _forget(self, task: asyncio.Task[Vectors]) -> None:
        self._abandoned.discard(task)
        if not task.cancelled():
            task.exception()

    async def _pooled(self, texts: list[str]) -> Vectors:
        await self._embedder.load()
        pieces = [chunks(text, self._embedder.chunk_chars) for text in texts]
        flat = [piece for each in pieces for _, piece in each]
        vectors = checked(await self._embedder.embed_queries(flat), len(flat))
        starts = np.cumsum([0, *map(len, pieces)])[:-1]
        return normalised(np.add.reduceat(vectors, starts))
