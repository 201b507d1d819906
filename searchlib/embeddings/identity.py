"""Tell which model is behind an embedder by what it returns, since its name may be anything.

Every call carries one more text, the probe, so each reply shows which model made it.
"""

import asyncio
import secrets
from collections.abc import Sequence

import numpy as np

from searchlib.embeddings.inputs import document_inputs
from searchlib.embeddings.provider import Embedder, checked
from searchlib.errors import EmbeddingError, TextRejectedError
from searchlib.records import Vectors
from searchlib.store import models, vectors
from searchlib.store.feed import Feed
from searchlib.store.models import Model

Tagged = tuple[str, Vectors]  # the tag of a model, and vectors that it made

# Never change it: stores hold its vectors.
PROBE = "Which ferry leaves the old harbour at 7:45, and who repaired the printer?"
# Batching, processors and rounding move a vector far less than this, and another model far more.
_LEAST_COSINE = 0.97
_SAMPLE = 12  # messages that are embedded again, to recognise vectors stored without a probe
_UNSTEADY = "The embedding provider gave different vectors for one text. Serve one model a name."


def alike(one: Vectors, other: Vectors) -> bool:
    """For normalised vectors. It goes by their distance, so that two of length zero are alike."""
    return one.shape == other.shape and float(np.square(one - other).sum()) <= 2 - 2 * _LEAST_COSINE


class ModelTagger:
    """Embeds, and says under which tag the vectors belong."""

    def __init__(self, feed: Feed, embedder: Embedder) -> None:
        self.embedder = embedder
        self._feed = feed
        self._pinned: bool = getattr(embedder, "pinned", False)
        self._latest: Model | None = None
        self._recognising = asyncio.Lock()

    @property
    def tag(self) -> str | None:
        """That of the latest reply, if there has been one."""
        if self._pinned:
            return self.embedder.model
        return self._latest.tag if self._latest else None

    @property
    def batch_size(self) -> int:
        """The most texts that fit in one call beside the probe."""
        return self.embedder.batch_size if self._pinned else max(self.embedder.batch_size - 1, 1)

    async def identify(self) -> str:
        """The tag of the model that answers now."""
        return self.embedder.model if self._pinned else (await self.embed([]))[0]

    async def embed(self, texts: Sequence[str], *, query: bool = False) -> Tagged:
        if self._pinned:
            return self.embedder.model, await self._call(texts, query)
        made = await self._call([*texts, PROBE], query)
        async with self._recognising:
            if not (self._latest and alike(_probe_of(self._latest, query), made[-1])):
                try:
                    self._latest = await self._recognise(made[-1], query)
                except TextRejectedError as error:  # the caller's texts are not to blame
                    raise EmbeddingError(str(error)) from error
            return self._latest.tag, made[:-1]

    async def _call(self, texts: Sequence[str], query: bool) -> Vectors:
        embed = self.embedder.embed_queries if query else self.embedder.embed_documents
        size = self.embedder.batch_size
        batches = [texts[at : at + size] for at in range(0, len(texts), size)]
        made = [checked(await embed(each), len(each)) for each in batches]
        if len({each.shape[1] for each in made}) > 1:
            raise EmbeddingError(_UNSTEADY)
        return np.concatenate(made)

    async def _recognise(self, probe: Vectors, query: bool) -> Model:
        """The model that made this vector of the probe. One that is new to the store is added."""
        name = self.embedder.model

        def maker(known: list[Model]) -> Model | None:
            return next((each for each in known if alike(_probe_of(each, query), probe)), None)

        async with self._feed.database.transaction() as connection:
            known = await models.named(connection, name)
        if model := maker(known):
            return model

        own = [tag for tag in _unrecognised(known) if await self._reproduces(tag)]
        [other] = await self._call([PROBE], not query)
        [again] = await self._call([PROBE], query)
        if not alike(probe, again):  # or the answers in between may have been another model's
            raise EmbeddingError(_UNSTEADY)
        probes = (other, probe) if query else (probe, other)

        def choose(known: list[Model]) -> Model:
            free = [tag for tag in own if tag in _unrecognised(known)]
            # A tag with a suffix has vectors to keep, where the bare name may have none.
            tag = free[-1] if free else f"{name}#{secrets.token_hex(4)}"
            return maker(known) or Model(tag, *probes)

        return await models.record(self._feed, name, choose)

    async def _reproduces(self, tag: str) -> bool:
        """Whether whatever is stored under a tag is what this model makes of the same texts."""
        database = self._feed.database
        if not (jobs := await vectors.sample(database, tag, _SAMPLE)):
            return not await vectors.any_stored(database, tag)
        stored = await vectors.load(database, tag, [job.message_id for job in jobs])
        texts, expected = [], []
        for job in jobs:
            inputs = document_inputs(job.text, job.lead_in, self.embedder.chunk_chars)
            if inputs and job.message_id in stored.message_ids:  # unless it has just been edited
                texts.append(inputs[0][1])
                expected.append(stored.vectors[stored.message_ids.index(job.message_id)])
        try:
            return bool(texts) and all(map(alike, await self._call(texts, query=False), expected))
        except TextRejectedError:  # the model that made the vectors took these texts
            return False


def _probe_of(model: Model, query: bool) -> Vectors:
    return model.query if query else model.document


def _unrecognised(known: list[Model]) -> list[str]:
    return [each.tag for each in known if not each.document.size]
