"""Give every message its vectors, newest first. Any number of processes may share the work."""

import asyncio
import os
import time
from collections.abc import Sequence
from contextlib import aclosing, suppress

import numpy as np
import structlog

from searchlib.embeddings.identity import ModelTagger
from searchlib.embeddings.inputs import document_inputs
from searchlib.embeddings.provider import reason_for
from searchlib.errors import EmbeddingError, StoreError, TextRejectedError
from searchlib.records import Progress, Vectors
from searchlib.request import clamp
from searchlib.store import vectors
from searchlib.store.feed import Feed
from searchlib.store.models import ModelLock, likely_tag

log = structlog.get_logger()

_POLL_SECONDS = 1.0
_WAIT_SECONDS = 0.05  # for batches that other workers have claimed
_LONGEST_PAUSE_SECONDS = 60.0
_SLOW_SECONDS = 2.0  # a batch that takes longer no longer holds up the newest messages
_FEW = 16
_WORKERS = clamp(os.cpu_count() or 2, 2, 6)  # in `drain`; `run` leaves the other cores to searches


class Sweep:
    def __init__(self, feed: Feed, tagger: ModelTagger) -> None:
        self._feed = feed
        self._tagger = tagger
        self._embedder = tagger.embedder
        self._adopted: str | None = None  # the tag that `run` embeds under
        self._written = feed.listen()
        self._busy_since: float | None = None

    async def drain(self, progress: Progress | None) -> int:
        """Embed until nothing waits, even what others have claimed. Returns for how many."""
        tag = await self._tagger.identify()
        await vectors.adopt(self._feed, tag, replace=True)

        # A failure stops the others between batches: cancelling could leave their claims held.
        failures: list[Exception] = []
        counts: list[int] = []

        async def work() -> None:
            try:
                while not failures:
                    done = await self._step(tag)
                    if done is not None:
                        counts.append(done)
                        if progress:
                            progress(done)
                    elif (stored := (await self._feed.head()).model) != tag:
                        raise EmbeddingError(
                            f"Another process changed the embedding model to {stored}, so this one "
                            f"has stopped embedding with {tag}. Give both the same settings."
                        )
                    elif await vectors.any_queued(self._feed.database):
                        await asyncio.sleep(_WAIT_SECONDS)
                    else:
                        return
            except Exception as error:
                failures.append(error)

        async with asyncio.TaskGroup() as group:
            for _ in range(_WORKERS):
                group.create_task(work())
        if failures:
            raise failures[0]
        return sum(counts)

    async def run(self, *, replace_model: bool) -> None:
        """Embed until cancelled, through any failure."""
        async with aclosing(ModelLock(self._feed.database)) as lock, asyncio.TaskGroup() as group:
            group.create_task(self._work(lock if replace_model else None))
            group.create_task(self._relieve())

    async def _relieve(self) -> None:
        """Embed a few of the newest messages while the worker is busy with long documents."""
        while True:
            await asyncio.sleep(_SLOW_SECONDS)
            slow = self._busy_since and time.monotonic() - self._busy_since > _SLOW_SECONDS
            if slow and self._adopted:
                with suppress(Exception):  # the worker meets the same fault, and reports it
                    await self._step(self._adopted, _FEW)

    async def _work(self, lock: ModelLock | None) -> None:
        self._adopted, pause = None, _POLL_SECONDS
        while True:
            try:
                tag = await self._current_tag(lock)
                self._written.clear()
                self._busy_since = time.monotonic()
                if await self._step(tag) is None:
                    self._busy_since = None
                    with suppress(TimeoutError):
                        async with asyncio.timeout(_POLL_SECONDS):
                            await self._written.wait()
                pause = _POLL_SECONDS
            except Exception as error:  # whatever a provider does, indexing must go on
                self._busy_since = None
                log.warning("[embeddings] paused", seconds=pause, reason=reason_for(error))
                await asyncio.sleep(pause)
                pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)

    async def _current_tag(self, lock: ModelLock | None) -> str:
        """Agree with the provider and the store on a model, or raise. A `lock` may replace theirs.

        The provider is asked only once something disagrees, so a start makes no call.
        """
        stored = (await self._feed.head()).model
        tag = self._tagger.tag or likely_tag(self._embedder.model, stored)
        if tag != stored and self._tagger.tag:
            tag = await self._tagger.identify()
        if lock:
            await lock.keep(tag)
        if not tag == stored == self._adopted:
            if replaced := await vectors.adopt(self._feed, tag, replace=lock is not None):
                log.warning("[embeddings] the model has changed; refilling", was=replaced, now=tag)
            await self._embedder.load()
            self._adopted = tag
        return tag

    async def _step(self, tag: str, most: int | None = None) -> int | None:
        """Embed one batch, and return for how many messages; None if there was no work."""
        jobs = await vectors.claim(self._feed, tag, most or self._tagger.batch_size)
        if not jobs:
            return None
        try:
            return await vectors.finish(self._feed, tag, jobs, await self._chunks(tag, jobs))
        except BaseException:
            with suppress(StoreError):
                await vectors.release(self._feed, jobs)
            raise

    async def _chunks(self, tag: str, jobs: Sequence[vectors.Job]) -> vectors.Chunks:
        inputs = await asyncio.to_thread(
            lambda: [
                (job.message_id, start, text)
                for job in jobs
                for start, text in document_inputs(
                    job.text, job.lead_in, self._embedder.chunk_chars
                )
            ]
        )
        texts = list(dict.fromkeys(text for *_, text in inputs))
        made: dict[str, Vectors] = {}
        for at in range(0, len(texts), self._tagger.batch_size):
            made |= await self._embed(tag, texts[at : at + self._tagger.batch_size])
        kept = [(key, start, made[text]) for key, start, text in inputs if text in made]
        if not kept:
            return vectors.NO_CHUNKS
        message_ids, starts, rows = zip(*kept, strict=True)
        return vectors.Chunks(list(message_ids), list(starts), np.array(rows))

    async def _embed(self, tag: str, texts: list[str]) -> dict[str, Vectors]:
        """Vectors by text, less any text that the provider refuses."""
        try:
            return await self._request(tag, texts)
        except TextRejectedError:
            if len(texts) > 1:
                half = len(texts) // 2
                return await self._embed(tag, texts[:half]) | await self._embed(tag, texts[half:])
        # If this is refused too, the fault is in the settings and the queue must wait.
        await self._embedder.embed_documents(["hello"])
        try:
            return await self._request(tag, texts)  # the refusal may have been an outage's last
        except TextRejectedError:
            log.warning("[embeddings] the provider refused a text; it is found by words only")
            return {}

    async def _request(self, tag: str, texts: list[str]) -> dict[str, Vectors]:
        maker, made = await self._tagger.embed(texts)
        if maker != tag:
            raise EmbeddingError(
                f"The provider now serves another model as {self._embedder.model}. "
                "Embedding has to start again with that one."
            )
        return dict(zip(texts, made, strict=True))
