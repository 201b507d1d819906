"""One search from start to end, and the account of what it served."""

import asyncio
import time
from dataclasses import dataclass, field, replace

import numpy as np
import structlog

from searchlib.clock import Clock
from searchlib.embeddings.provider import Embedder, Vectors
from searchlib.embeddings.queries import QueryVectors
from searchlib.errors import IndexUnavailableError, SearchError
from searchlib.index.columns import Rows
from searchlib.index.follower import Follower
from searchlib.index.messages import NO_ROW, microseconds
from searchlib.index.view import View
from searchlib.request import Mode, Query, Scope
from searchlib.results import Answer, Coverage, Degraded, Hit, NodeReport
from searchlib.search import fragments, preflight, semantic_leg, text_leg
from searchlib.search.fusion import by_time, fuse
from searchlib.search.notice import BUILDING, notice
from searchlib.search.plan import Plan, make_plan
from searchlib.search.readback import read_back
from searchlib.search.selection import Selection
from searchlib.search.steps import Steps
from searchlib.store.database import READERS, Database
from searchlib.text.syntax import Phrasing, parse

log = structlog.get_logger()

_LEAST_DEPTH = 50
_SPARE_HITS = 4  # read back as well, in case Postgres no longer confirms some


@dataclass(slots=True)
class _Outcome:
    served: Mode | None
    modes: tuple[Mode, ...]
    degraded: Degraded | None = None
    hits: list[Hit] = field(default_factory=list)
    error: str | None = None
    embedded: float = 1.0
    coverage: Coverage = field(default_factory=Coverage)


class Searcher:
    def __init__(
        self, database: Database, follower: Follower, embedder: Embedder | None, clock: Clock
    ) -> None:
        self._database = database
        self._follower = follower
        self._embedder = embedder
        self._clock = clock
        self._query_vectors = QueryVectors(embedder) if embedder else None
        self._steps = Steps()
        self._scanning = asyncio.Semaphore(READERS)
        self.node_id = "local"

    def close(self) -> None:
        self._steps.close()

    async def search(self, scope: Scope, query: Query) -> Answer:
        started = time.perf_counter()
        parsed = [parse(text) for text in dict.fromkeys(query.phrasings)]
        phrasings = [each for each in parsed if each.groups]
        outcome = _Outcome(Mode.KEYWORD if query.newest_first else query.mode, tuple(Mode))
        if not self._embedder:
            _without_meaning(outcome, Degraded.NO_EMBEDDINGS)
        try:
            await self._search(scope, query, phrasings, outcome)
        except (SearchError, TimeoutError) as error:
            log.warning("[search] could not search", reason=str(error) or "timed out")
            outcome.served, outcome.hits, outcome.error = None, [], str(error) or "timed out"
        coverage = replace(
            outcome.coverage,
            nodes=(
                NodeReport(self.node_id, bool(outcome.served) or not outcome.error, outcome.error),
            ),
            complete=outcome.served is not None and not outcome.error,
        )
        return Answer(
            tuple(outcome.hits),
            outcome.served,
            outcome.modes,
            outcome.degraded,
            coverage,
            (time.perf_counter() - started) * 1000,
            tuple(dict.fromkeys(clause.typed for each in parsed for clause in each.excluded)),
            notice(outcome.served, outcome.degraded, coverage, outcome.embedded),
        )

    async def _search(
        self, scope: Scope, query: Query, phrasings: list[Phrasing], outcome: _Outcome
    ) -> None:
        if not scope.channel_ids or not (phrasings or self._embedder):
            return
        if phrasings and not self._follower.view and not self._follower.running:
            await self._follower.sync()
        view = self._follower.view
        position = view.checkpoint.position if view and phrasings else 2**62
        texts = [each.text for each in phrasings]
        facts = await preflight.gather(self._database, scope, query.filters, texts, position)
        if facts.embeddings_off:
            _without_meaning(outcome, Degraded.NO_EMBEDDINGS)
        outcome.coverage = Coverage(loaded_back_to=facts.loaded_back_to)
        if not phrasings or not outcome.served or not facts.scope.channel_ids:
            return
        if not view:
            outcome.served, outcome.error = None, BUILDING
            return

        selection = Selection.of(view, facts.scope, query.filters, facts.withdrawn_ids)
        plans = [make_plan(view, each, facts, self._clock()) for each in phrasings]
        options = text_leg.Options(
            query.size if outcome.served is Mode.KEYWORD else max(query.size, _LEAST_DEPTH),
            query.top_up,
            query.top_up_newest,
            query.newest_first,
            microseconds(self._clock()) if query.prefer_recent else None,
        )
        starts: dict[int, int] = {}
        text, semantic = await asyncio.gather(
            self._text(selection, facts.scope, plans, options, outcome),
            self._semantic(view, facts, selection, plans, options, outcome, starts),
        )
        if outcome.served and not text and not semantic and outcome.error:
            outcome.served = None
        most = query.size + _SPARE_HITS
        if query.newest_first:
            fused = by_time(view.messages, text, most)
        else:
            fused = fuse(view.messages, text, semantic, most)
        outcome.hits = await read_back(
            self._database, scope, query, phrasings, view.messages, fused, starts
        )

    async def _text(
        self,
        selection: Selection,
        scope: Scope,
        plans: list[Plan],
        options: text_leg.Options,
        outcome: _Outcome,
    ) -> list[Rows]:
        if outcome.served is Mode.SEMANTIC:
            return []
        lists = []
        for plan in plans:
            try:
                lists.append(await self._text_list(selection, scope, plan, options))
            except TimeoutError:
                log.warning("[search] text leg timed out")
                outcome.error = "timed out"
            except IndexUnavailableError as error:
                log.warning("[search] text leg failed", reason=str(error))
                self._follower.suspect_damage()
                outcome.error = str(error)
        return lists

    async def _text_list(
        self, selection: Selection, scope: Scope, plan: Plan, options: text_leg.Options
    ) -> Rows:
        def scan() -> tuple[Rows, Rows]:
            return text_leg.rank(
                selection, plan, options, text_leg.propose(selection, plan, options)
            )

        async with self._scanning:
            strict, top_up = await self._steps.run(scan)
        parts = [strict, top_up]
        wanted = fragments.fragments_of(plan.phrasing, len(strict))
        if wanted and len(strict) < options.depth and not options.newest_first:
            ids = await fragments.find(self._database, scope, selection.filters, wanted)
            rows = selection.view.messages.rows_of(np.array(ids, np.int64))
            rows = rows[rows != NO_ROW]
            parts.insert(1, rows[await self._steps.run(text_leg.obeys, selection, plan, rows)])
        rows = np.concatenate(parts)
        return rows[np.sort(np.unique(rows, return_index=True)[1])][: options.depth]

    async def _semantic(
        self,
        view: View,
        facts: preflight.Facts,
        selection: Selection,
        plans: list[Plan],
        options: text_leg.Options,
        outcome: _Outcome,
        starts: dict[int, int],
    ) -> list[Rows]:
        if outcome.served is Mode.KEYWORD or not self._query_vectors or not self._embedder:
            return []
        try:
            queries = await self._query_vectors.get([plan.meaning for plan in plans])
        except Exception as error:  # whatever a provider does, the text results still go out
            _log_semantic_failure(error)
            _without_meaning(outcome, Degraded.EMBEDDING_FAILED)
            return []
        if view.checkpoint.model != self._embedder.model or not len(view.vectors):
            outcome.embedded = 0.0 if selection.share else 1.0
            return []
        if facts.embedded_scope != facts.scope:
            selection = Selection.of(
                view, facts.embedded_scope, selection.filters, facts.withdrawn_ids
            )

        def scan(queries: Vectors) -> list[Rows]:
            sample = selection.sample[selection.admits(selection.sample)]
            if len(sample):
                outcome.embedded = float((view.vectors.first_of(sample) != NO_ROW).mean())
            lists = []
            proposed = semantic_leg.propose(selection, queries, options.pool)
            for plan, query, nearest in zip(plans, queries, proposed, strict=True):
                if plan.required:
                    nearest = semantic_leg.quoting(selection, plan, query, options.pool)
                for row, start in zip(
                    nearest.messages.rows.tolist(), nearest.starts.tolist(), strict=True
                ):
                    starts.setdefault(row, start)
                lists.append(semantic_leg.rank(selection, plan, options, query, nearest.messages))
            return lists

        try:
            async with self._scanning:
                return await self._steps.run(scan, queries)
        except (TimeoutError, IndexUnavailableError) as error:
            _log_semantic_failure(error)
            outcome.degraded = Degraded.SEMANTIC_PARTIAL
            return []


def _without_meaning(outcome: _Outcome, reason: Degraded) -> None:
    if reason is Degraded.NO_EMBEDDINGS:
        outcome.modes = (Mode.KEYWORD,)
    if outcome.served is not Mode.KEYWORD:
        outcome.degraded = reason
        outcome.served = Mode.KEYWORD if outcome.served is Mode.HYBRID else None


def _log_semantic_failure(error: Exception) -> None:
    # Another library's message might quote the query.
    reason = str(error) if isinstance(error, SearchError) else type(error).__name__
    log.warning(f"[search] semantic leg failed; using full-text only: {reason}")
