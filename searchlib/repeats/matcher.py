"""Match a forum's posts from start to end: the index proposes, and Postgres confirms."""

import asyncio
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import TypeVar

import numpy as np
import structlog

from searchlib.embeddings.identity import ModelTagger
from searchlib.embeddings.inputs import document_inputs
from searchlib.embeddings.provider import languages_of, normalised, reason_for
from searchlib.embeddings.queries import QUERY_SECONDS
from searchlib.errors import IndexUnavailableError
from searchlib.index.arrays import Rows
from searchlib.index.follower import Follower
from searchlib.records import Vectors
from searchlib.repeats.meaning import MOST_CHUNKS, Meaning
from searchlib.repeats.openings import Openings, openings_in
from searchlib.repeats.scoring import Scored, Scorer
from searchlib.request import Filters, Scope
from searchlib.results import Repeats, Result, Similar
from searchlib.search.executor import SearchExecutor
from searchlib.search.languages import written_in
from searchlib.search.row_filter import RowFilter
from searchlib.store.database import Database
from searchlib.store.reader import Reader
from searchlib.store.search import read_preflight, stored_hits

log = structlog.get_logger()

T = TypeVar("T")

_BATCH = 250  # posts that are scored and read back at a time
_MOST_FRESH = 4  # posts that are embedded on the spot, because the sweep has not reached them


class Matcher:
    def __init__(
        self,
        database: Database,
        follower: Follower,
        tagger: ModelTagger | None,
        executor: SearchExecutor,
    ) -> None:
        self._database = database
        self._follower = follower
        self._tagger = tagger
        self._executor = executor

    async def repeats(
        self, scope: Scope, forum_id: int, post_ids: Collection[int] | None, latest: int | None
    ) -> list[Repeats]:
        """See `Library.repeats`."""
        if not self._follower.view and not self._follower.running:
            await self._follower.sync()
        if not (view := self._follower.view):
            raise IndexUnavailableError("The index is still being built.")
        filters = Filters(frozenset({forum_id}), bots=True)
        posts = Scope(scope.channel_ids - {forum_id}, scope.unconfirmed)
        preflight = await read_preflight(
            self._database, posts, filters, [], view.checkpoint.position, view.messages.count
        )
        index = RowFilter.of(view, preflight.scope, filters, preflight.withdrawn_ids)
        openings = await self._in_thread(openings_in, index)
        wanted = np.arange(len(openings))
        if post_ids is not None:
            wanted = wanted[np.isin(openings.post_ids, list(post_ids))]
        if latest is not None:
            wanted = wanted[max(len(wanted) - latest, 0) :]
        if not len(wanted):
            return []

        meaning = None
        if not preflight.embeddings_off:
            meaning = await self._meaning(scope, index, openings, wanted)
        scorer = await self._in_thread(Scorer, openings, meaning)
        scored = scorer.scored(wanted.tolist())
        found: list[Repeats] = []
        while batch := await self._in_thread(_next_batch, scored):
            found += await self._read_back(scope, openings, batch)
        return found

    async def _in_thread(self, work: Callable[..., T], *arguments: object) -> T:
        """Unlike a search's step, this has no time limit and holds up no search."""
        with self._executor.reading():
            return await asyncio.to_thread(work, *arguments)

    async def _meaning(
        self, scope: Scope, index: RowFilter, openings: Openings, wanted: Rows
    ) -> Meaning | None:
        """None where words alone must do."""
        view, first = index.view, openings.first
        stored = view.vectors.exist_for(first)
        if not self._tagger or not stored.any():
            return None
        known = np.ones(len(first), bool)
        if languages := languages_of(self._tagger.embedder):
            known = await self._in_thread(written_in, index, first, languages)
        waiting = wanted[(known & ~stored)[wanted]][-_MOST_FRESH:]
        ids = dict(zip(view.messages.id[first[waiting]].tolist(), waiting.tolist(), strict=True))
        fresh: dict[int, Vectors] = {}
        for message in await stored_hits(
            self._database, scope, Filters(), list(ids), view.messages.count
        ):
            vector = await _embed(self._tagger, message, view.checkpoint.model)
            if vector is not None:
                fresh[ids[message.id]] = vector
        return Meaning(view.vectors, first, known & stored, fresh)

    async def _read_back(
        self, scope: Scope, openings: Openings, batch: list[Scored]
    ) -> list[Repeats]:
        """Leave out each post that is no longer in scope as the index saw it."""
        posts = list(
            {each.post for each in batch} | {one.post for each in batch for one in each.nearest}
        )
        table, rows = openings.table, openings.first[posts]
        read = await Reader(self._database).messages(scope, table.id[rows].tolist())
        by_version = {(message.id, message.revision): message for message in read}
        versions = zip(table.id[rows].tolist(), table.revision[rows].tolist(), strict=True)
        firsts = {
            post: by_version[version]
            for post, version in zip(posts, versions, strict=True)
            if version in by_version
        }
        return [
            Repeats(
                firsts[each.post],
                tuple(
                    Similar(firsts[post], score, confident)
                    for post, score, confident in each.nearest
                    if post in firsts
                ),
            )
            for each in batch
            if each.post in firsts
        ]


def _next_batch(scored: Iterator[Scored]) -> list[Scored]:
    return list(islice(scored, _BATCH))


async def _embed(tagger: ModelTagger, first: Result, model: str | None) -> Vectors | None:
    """The mean of the first vectors that the sweep will store, if they can be had now."""
    inputs = document_inputs(first.text, first.channel, tagger.embedder.chunk_chars)
    if not inputs:
        return None
    try:
        async with asyncio.timeout(QUERY_SECONDS):
            tag, vectors = await tagger.embed([text for _, text in inputs[:MOST_CHUNKS]])
    except Exception as error:  # whatever a provider does, the words still match
        log.warning("[repeats] could not embed a post", reason=reason_for(error))
        return None
    return normalised(vectors.sum(axis=0)) if tag == model else None
