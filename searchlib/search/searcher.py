"""One search from start to end."""

import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Protocol

import structlog

from searchlib.clock import Clock
from searchlib.embeddings.cross_encoder import CrossEncoder
from searchlib.embeddings.identity import ModelTagger
from searchlib.embeddings.queries import QueryVectors
from searchlib.errors import SearchError
from searchlib.index.follower import Follower
from searchlib.index.messages import microseconds
from searchlib.index.view import View
from searchlib.records import MAX_ID
from searchlib.request import Mode, Query, Scope
from searchlib.results import Degraded, SearchResponse
from searchlib.search import ranking
from searchlib.search.candidates import POOL, Options, SemanticCandidates, TextCandidates
from searchlib.search.executor import SearchExecutor
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.fusion import Fused, by_time, fuse
from searchlib.search.legs import Legs, ScatterGather
from searchlib.search.outcome import BUILDING, Outcome
from searchlib.search.plan import make_plan
from searchlib.search.readback import Readback
from searchlib.search.rescoring import RESCORED, rescored
from searchlib.search.second_stage import FIRST_HITS, SecondStage, is_asked, is_judged
from searchlib.store.database import Database
from searchlib.store.search import read_preflight
from searchlib.text.syntax import Phrasing, parse

log = structlog.get_logger()

_SPARE_HITS = 4  # read back as well, in case Postgres no longer confirms some


class Fleet(Protocol):
    async def divide(self, view: View, outcome: Outcome) -> ScatterGather | None:
        """None where this node does best to search alone. Absent nodes go into the outcome."""


class SearchObserver:
    """Hears of each search, and of each scan for another node. This one records nothing."""

    def in_flight(self) -> AbstractContextManager[object]:
        return nullcontext()

    def searched(self, outcome: Outcome, seconds: float) -> None: ...

    def scanned(self, leg: str, seconds: float) -> None: ...


class Searcher:
    def __init__(
        self,
        database: Database,
        follower: Follower,
        tagger: ModelTagger | None,
        clock: Clock,
        cross_encoder: CrossEncoder | None = None,
    ) -> None:
        self._database = database
        self._follower = follower
        self._clock = clock
        self._query_vectors = QueryVectors(tagger) if tagger else None
        self.second_stage = SecondStage(tagger.embedder if tagger else None, cross_encoder)
        self.executor = SearchExecutor(follower.suspect_damage)
        self.fleet: Fleet | None = None
        self.observer = SearchObserver()

    def use_fleet(self, fleet: Fleet | None) -> None:
        self.fleet = fleet

    def report_to(self, observer: SearchObserver) -> None:
        self.observer = observer

    def close(self) -> None:
        self.executor.close()

    async def search(self, scope: Scope, query: Query) -> SearchResponse:
        started = time.perf_counter()
        parsed = [parse(text) for text in dict.fromkeys(query.phrasings)]
        mode = Mode.KEYWORD if query.newest_first else query.mode or Mode.HYBRID
        outcome = Outcome(mode, mode_chosen=bool(query.mode))
        if not self._query_vectors:
            outcome.lose_meaning(Degraded.NO_EMBEDDINGS)
        phrasings = [each for each in parsed if each.groups]
        try:
            with self.observer.in_flight(), self._follower.priority.searching():
                await self._search(scope, query, phrasings, outcome)
        except (SearchError, TimeoutError) as error:
            outcome.fail(str(error) or "timed out")
            log.warning("[search] could not search", reason=outcome.error)
        excluded = dict.fromkeys(clause.typed for each in parsed for clause in each.excluded)
        seconds = time.perf_counter() - started
        if phrasings:  # a probe is no search
            self.observer.searched(outcome, seconds)
        return outcome.response(seconds * 1000, tuple(excluded))

    async def _search(
        self, scope: Scope, query: Query, phrasings: list[Phrasing], outcome: Outcome
    ) -> None:
        if not scope.channel_ids or not (phrasings or self._query_vectors):
            return
        if phrasings and not self._follower.view and not self._follower.running:
            await self._follower.sync()
        view = self._follower.view
        position = view.checkpoint.position if view and phrasings else MAX_ID
        indexed = view.messages.count if view else 0
        preflight = await read_preflight(
            self._database, scope, query.filters, phrasings, position, indexed
        )
        if preflight.embeddings_off:
            outcome.lose_meaning(Degraded.NO_EMBEDDINGS)
        outcome.loaded_back_to = preflight.loaded_back_to
        if not phrasings or not outcome.served or not preflight.scope.channel_ids:
            return
        if not view:
            outcome.fail(BUILDING)
            return

        scatter = await self.fleet.divide(view, outcome) if self.fleet else None
        now = self._clock()
        with self.executor.reading():
            index = FilteredIndex.of(view, preflight.scope, query.filters, preflight.withdrawn_ids)
            plans = [make_plan(index, each, preflight, now) for each in phrasings]
        recent_at = microseconds(now) if query.prefer_recent else None
        options = Options(POOL, query.top_up, query.top_up_newest, query.newest_first, recent_at)
        legs = Legs(
            self._database,
            self.executor,
            self._query_vectors,
            preflight,
            index,
            plans,
            options,
            outcome,
            scatter,
        )
        text, semantic = await legs.run()
        if outcome.error and not text and not semantic:
            outcome.fail(outcome.error)
            return
        judging = is_judged(query)
        most = max(query.size, FIRST_HITS if judging else 0) + _SPARE_HITS
        question = judging and is_asked(query, plans)
        fused = await self.executor.run(_fused, legs, text, semantic, most, question)
        if query.size > POOL:  # More candidates would change the first hits, so they only follow.
            legs = replace(legs, options=replace(options, depth=query.size))
            text, semantic = await legs.run()
            more = await self.executor.run(_fused, legs, text, semantic, most, False)
            fused = fused.first(POOL).followed_by(more, most)
        terms = [term for each in text for term in each.plan.terms]
        readback = Readback(self._database, scope, query, phrasings, terms, semantic)
        with self.executor.reading():
            found = await readback.confirmed(view.messages, fused)
        if judging:
            found = await self.second_stage.judge(legs, text, readback, found)
        outcome.hits = await readback.hits(found[: query.size])


def _fused(
    legs: Legs,
    text: list[TextCandidates],
    semantic: list[SemanticCandidates],
    most: int,
    question: bool,
) -> Fused:
    table = legs.index.view.messages
    if legs.options.newest_first:
        return by_time(table, [each.strict for each in text], most)
    votes = ranking.rank(legs.index, legs.options, text, semantic)
    if not (question and semantic):
        return fuse(table, votes, most)
    fused = fuse(table, votes, RESCORED)
    return rescored(legs.index, legs.options, text, semantic, fused).first(most)
