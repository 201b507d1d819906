"""Run one search's two legs side by side. A failure costs only the part that failed."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import Generic, Protocol, TypeVar

import numpy as np
import structlog

from searchlib.embeddings.provider import reason_for
from searchlib.embeddings.queries import QueryVectors
from searchlib.errors import EmbeddingError, IndexUnavailableError
from searchlib.index.messages import NO_ROW
from searchlib.records import Vectors
from searchlib.request import Mode
from searchlib.results import Degraded
from searchlib.search import semantic_leg, text_leg
from searchlib.search.candidates import Options, Scored, SemanticCandidates, TextCandidates
from searchlib.search.executor import SearchExecutor
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.languages import scope_languages
from searchlib.search.outcome import Outcome
from searchlib.search.plan import Plan
from searchlib.search.substrings import find_fragments, fragments_of, with_verbatim
from searchlib.store.database import Database
from searchlib.store.search import Preflight

T = TypeVar("T")
P = TypeVar("P")

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Gathered(Generic[P]):
    """What the nodes of a fleet proposed between them."""

    proposed: list[P]  # for each phrasing; empty if no node did
    missing: frozenset[int]  # buckets


class ScatterGather(Protocol):
    """One search's scans, divided between the nodes of a fleet."""

    async def text(
        self, index: FilteredIndex, plans: Sequence[Plan], options: Options
    ) -> Gathered[text_leg.Proposed]: ...

    async def nearest(
        self, index: FilteredIndex, queries: Vectors, options: Options
    ) -> Gathered[Scored]: ...


@dataclass(frozen=True, slots=True)
class Legs:
    database: Database
    executor: SearchExecutor
    query_vectors: QueryVectors | None
    preflight: Preflight
    index: FilteredIndex
    plans: list[Plan]
    options: Options
    outcome: Outcome
    scatter: ScatterGather | None

    async def run(self) -> tuple[list[TextCandidates], list[SemanticCandidates]]:
        mode = self.outcome.served
        if mode is Mode.KEYWORD:
            return await self._timed("text", self._text), []
        if mode is Mode.SEMANTIC:
            return [], await self._timed("semantic", self._semantic)
        semantic, text = await asyncio.gather(
            self._timed("semantic", self._semantic), self._timed("text", self._text)
        )
        return text, semantic

    async def _timed(self, name: str, leg: Callable[[], Awaitable[T]]) -> T:
        started = time.perf_counter()
        found = await leg()
        self.outcome.leg_seconds[name] = time.perf_counter() - started
        return found

    async def _completed(
        self, work: Callable[[P | None], T], proposed: P | None, missing: frozenset[int]
    ) -> tuple[T, frozenset[int]]:
        """Go on from what was proposed, or with buckets missing scan them all if time allows.

        Scanning only the missing ones would first have to cut their codes out, which is slower.
        """
        if missing:
            try:
                return await self.executor.run(work, None), frozenset()
            except TimeoutError:
                if not proposed:
                    raise
        found = await self.executor.run(work, proposed)
        self.outcome.buckets_missing |= missing
        return found, missing

    async def _text(self) -> list[TextCandidates]:
        table, alone = self.index.view.messages, len(self.plans) == 1 and self.options.now is None
        found = []
        for each in await self._matches():
            try:
                if isinstance(each, BaseException):
                    raise each
                quoted = await with_verbatim(self.database, table, each, alone=alone)
                found.append(await self._with_fragments(quoted))
            except TimeoutError:
                log.warning("[search] text leg timed out")
                self.outcome.error = "timed out"
            except IndexUnavailableError as error:
                log.warning("[search] text leg failed", reason=str(error))
                self.outcome.error = str(error)
        return found

    async def _matches(self) -> Sequence[TextCandidates | BaseException]:
        """What the index holds for each phrasing, or why it could not say."""
        works = [
            partial(text_leg.candidates, self.index, plan, self.options) for plan in self.plans
        ]
        if not self.scatter:
            return await self.executor.each(works)
        gathered = await self.scatter.text(self.index, self.plans, self.options)
        found: list[TextCandidates | BaseException] = []
        for work, proposed in zip_longest(works, gathered.proposed):
            try:
                found.append((await self._completed(work, proposed, gathered.missing))[0])
            except (TimeoutError, IndexUnavailableError) as error:
                found.append(error)
        return found

    async def _with_fragments(self, found: TextCandidates) -> TextCandidates:
        if len(found.strict) >= self.options.depth or self.options.newest_first:
            return found
        wanted = fragments_of(found.plan.phrasing, len(found.strict))
        if not wanted:
            return found
        view = self.index.view
        ids = await find_fragments(self.database, self.preflight.scope, self.index.filters, wanted)
        rows = view.messages.rows_of(np.array(ids, np.int64))
        rows = rows[rows != NO_ROW]
        if found.plan.binds:
            rows = rows[await self.executor.run(found.plan.obeyed_by, view, rows)]
        return replace(found, fragments=rows)

    async def _semantic(self) -> list[SemanticCandidates]:
        if not self.query_vectors:
            return []
        languages = self.query_vectors.languages
        plans = self._plans_in(languages)
        if not plans:
            self.outcome.lose_meaning(Degraded.UNKNOWN_LANGUAGE)
            return []
        try:
            tag, queries = await self.query_vectors.get([plan.meaning for plan in plans])
        except Exception as error:  # whatever a provider does, the text results still go out
            _log_semantic_failure(error)
            self.outcome.lose_meaning(Degraded.EMBEDDING_FAILED)
            return []
        view = self.index.view
        if len(view.vectors) and view.checkpoint.model != tag:
            self.query_vectors.clear()  # the provider may have changed since they were made
            reason = f"the stored vectors are from {view.checkpoint.model}, not from {tag}"
            _log_semantic_failure(EmbeddingError(reason))
            self.outcome.lose_meaning(Degraded.EMBEDDING_FAILED)
            self.outcome.other_model = True
            return []
        try:
            with self.executor.reading():
                index = self._embedded()
            if not index:
                return []
            work = partial(semantic_leg.candidates, index, plans, self.options, queries, languages)
            if not self.scatter:
                return await self.executor.run(work)
            gathered = await self.scatter.nearest(index, queries, self.options)
            found, missing = await self._completed(work, gathered.proposed, gathered.missing)
        except (TimeoutError, IndexUnavailableError) as error:
            _log_semantic_failure(error)
            self.outcome.degraded = Degraded.SEMANTIC_PARTIAL
            self.outcome.error = str(error) or "timed out"
            return []
        self.outcome.vectors_missing = bool(missing)
        return found

    def _plans_in(self, languages: frozenset[str] | None) -> list[Plan]:
        """The phrasings that a model of these languages can compare with some of the messages."""
        if languages is None:
            return self.plans
        with self.executor.reading():
            shares = scope_languages(self.index)
        unknown = sum(share for language, share in shares.items() if language not in languages)
        self.outcome.unknown_language = unknown
        if shares and shares.keys().isdisjoint(languages):
            return []
        return [plan for plan in self.plans if plan.language in languages]

    def _embedded(self) -> FilteredIndex | None:
        """What may be searched by meaning; None if the index has no vectors."""
        index, preflight, view = self.index, self.preflight, self.index.view
        if preflight.embedded_scope is not preflight.scope:
            index = FilteredIndex.of(
                view, preflight.embedded_scope, index.filters, preflight.withdrawn_ids
            )
        if len(index.sample):
            embedded = view.vectors.exist_for(index.sample)
            self.outcome.embedded = float(embedded.mean())
        return index if len(view.vectors) else None


def _log_semantic_failure(error: Exception) -> None:
    log.warning(f"[search] semantic leg failed; using full-text only: {reason_for(error)}")
