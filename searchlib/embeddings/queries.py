"""Vectors for phrasings: cached, and never awaited for long."""

import asyncio
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from searchlib.embeddings.identity import ModelTagger, Tagged
from searchlib.embeddings.inputs import chunks
from searchlib.embeddings.provider import languages_of, normalised
from searchlib.errors import EmbeddingError
from searchlib.records import Vectors

CACHE_SIZE = 1024
QUERY_SECONDS = 4.0


class QueryVectors:
    def __init__(self, tagger: ModelTagger) -> None:
        self._tagger = tagger
        self._embedder = tagger.embedder
        self.languages = languages_of(tagger.embedder)
        self._tag = ""  # of the cached vectors
        self._cache: OrderedDict[str, Vectors] = OrderedDict()
        self._load_failed = False
        self._abandoned: set[asyncio.Task[Tagged]] = set()

    def clear(self) -> None:
        self._cache.clear()

    async def get(self, texts: Sequence[str]) -> Tagged:
        """The texts' vectors, all from one model, and that model's tag."""
        tag = self._tag
        known = {text: self._cache[text] for text in texts if text in self._cache}
        if tag != self._tagger.tag:
            known = {}
        if missing := [text for text in dict.fromkeys(texts) if text not in known]:
            if not self._load_failed:  # only the first load is waited for; a retry is on the clock
                try:
                    await self._embedder.load()
                except Exception:
                    self._load_failed = True
                    raise
            maker, made = await self._in_time(missing)
            if known and maker != tag:
                raise EmbeddingError("The provider's model has just changed.")
            tag = maker
            known |= zip(missing, made, strict=True)
        if tag != self._tag:
            self._tag = tag
            self.clear()
        for text, vector in known.items():
            self._cache[text] = vector
            self._cache.move_to_end(text)
        while len(self._cache) > CACHE_SIZE:
            self._cache.popitem(last=False)
        return tag, np.array([known[text] for text in texts])

    async def _in_time(self, texts: list[str]) -> Tagged:
        # A timeout would wait for the call to accept its cancellation, which it may never do.
        task = asyncio.create_task(self._pooled(texts))
        try:
            await asyncio.wait([task], timeout=QUERY_SECONDS)
        finally:
            late = not task.done()
            if late:
                task.cancel()
                self._abandoned.add(task)
                task.add_done_callback(self._forget)
        if late:
            raise EmbeddingError(f"no vector within {QUERY_SECONDS:g} seconds")
        return task.result()

    def _forget(self, task: asyncio.Task[Tagged]) -> None:
        self._abandoned.discard(task)
        if not task.cancelled():
            task.exception()

    async def _pooled(self, texts: list[str]) -> Tagged:
        await self._embedder.load()
        pieces = [chunks(text, self._embedder.chunk_chars) for text in texts]
        flat = [piece for each in pieces for _, piece in each]
        tag, vectors = await self._tagger.embed(flat, query=True)
        starts = np.cumsum([0, *map(len, pieces)])[:-1]
        return tag, normalised(np.add.reduceat(vectors, starts))
