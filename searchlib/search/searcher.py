"""One search from start to end."""

import time
from typing import TYPE_CHECKING

import structlog

from searchlib.clock import Clock
from searchlib.embeddings.identity import Identifier
from searchlib.embeddings.queries import QueryVectors
from searchlib.errors import SearchError
from searchlib.index.follower import Follower
from searchlib.index.messages import microseconds
from searchlib.index.view import View
from searchlib.request import Mode, Query, Scope
from searchlib.results import Degraded, SearchResponse
from searchlib.search import preflight, ranking
from searchlib.search.candidates import Options, SemanticCandidates, TextCandidates
from searchlib.search.fusion import Fused, by_time, fuse
from searchlib.search.legs import Legs
from searchlib.search.notice import BUILDING
from searchlib.search.outcome import Outcome
from searchlib.search.plan import make_plan
from searchlib.search.readback import read_back
from searchlib.search.selection import Selection
from searchlib.search.steps import Steps
from searchlib.store.database import Database
from searchlib.text.syntax import Phrasing, parse

if TYPE_CHECKING:
    from searchlib.fleet.asker import Asker, Division
    from searchlib.metrics import Metrics

log = structlog.get_logger()

_LEAST_DEPTH = 50
_SPARE_HITS = 4  # read back as well, in case Postgres no longer confirms some


class Searcher:
    def __init__(
        self, database: Database, follower: Follower, identifier: Identifier | None, clock: Clock
    ) -> None:
        self._database = database
        self._follower = follower
        self._clock = clock
        self._query_vectors = QueryVectors(identifier) if identifier else None
        self.steps = Steps(follower.suspect_damage)
        self.fleet: Asker | None = None
        self.metrics: Metrics | None = None

    def close(self) -> None:
        self.steps.close()

    async def search(self, scope: Scope, query: Query) -> SearchResponse:
        started = time.perf_counter()
        parsed = [parse(text) for text in dict.fromkeys(query.phrasings)]
        mode = Mode.KEYWORD if query.newest_first else query.mode or Mode.HYBRID
        outcome = Outcome(mode, mode_chosen=bool(query.mode))
        if not self._query_vectors:
            outcome.lose_meaning(Degraded.NO_EMBEDDINGS)
        if metrics := self.metrics:
            metrics.in_flight.inc()
        try:
            with self._follower.right_of_way.taken():
                await self._search(scope, query, [each for each in parsed if each.groups], outcome)
        except (SearchError, TimeoutError) as error:
            outcome.fail(str(error) or "timed out")
            log.warning("[search] could not search", reason=outcome.error)
        finally:
            if metrics:
                metrics.in_flight.dec()
        excluded = dict.fromkeys(clause.typed for each in parsed for clause in each.excluded)
        seconds = time.perf_counter() - started
        if metrics and any(each.groups for each in parsed):  # a probe is no search
            metrics.searched(outcome, seconds)
        return outcome.answer(seconds * 1000, tuple(excluded))

    async def _search(
        self, scope: Scope, query: Query, phrasings: list[Phrasing], outcome: Outcome
    ) -> None:
        if not scope.channel_ids or not (phrasings or self._query_vectors):
            return
        if phrasings and not self._follower.view and not self._follower.running:
            await self._follower.sync()
        view = self._follower.view
        facts = await preflight.gather(self._database, scope, query.filters, phrasings, view)
        if facts.embeddings_off:
            outcome.lose_meaning(Degraded.NO_EMBEDDINGS)
        outcome.loaded_back_to = facts.loaded_back_to
        if not phrasings or not outcome.served or not facts.scope.channel_ids:
            return
        if not view:
            outcome.fail(BUILDING)
            return

        division = await self.fleet.divide(view, outcome) if self.fleet else None
        with self.steps.reading():
            legs = self._legs(view, facts, query, phrasings, outcome, division)
        text, semantic = await legs.run()
        if outcome.error and not text and not semantic:
            outcome.fail(outcome.error)
            return
        fused = await self.steps.run(_fused, legs, text, semantic, query.size + _SPARE_HITS)
        corrected = [
            parse(" ".join(each.plan.corrections)) for each in text if each.plan.corrections
        ]
        with self.steps.reading():
            outcome.hits = await read_back(
                self._database, scope, query, phrasings + corrected, view.messages, fused, semantic
            )

    def _legs(
        self,
        view: View,
        facts: preflight.Facts,
        query: Query,
        phrasings: list[Phrasing],
        outcome: Outcome,
        division: "Division | None",
    ) -> Legs:
        now = self._clock()
        selection = Selection.of(view, facts.scope, query.filters, facts.withdrawn_ids)
        return Legs(
            self._database,
            self.steps,
            self._query_vectors,
            facts,
            selection,
            [make_plan(selection, each, facts, now) for each in phrasings],
            Options(
                query.size if outcome.served is Mode.KEYWORD else max(query.size, _LEAST_DEPTH),
                query.top_up,
                query.top_up_newest,
                query.newest_first,
                microseconds(now) if query.prefer_recent else None,
            ),
            outcome,
            division,
        )


def _fused(
    legs: Legs, text: list[TextCandidates], semantic: list[SemanticCandidates], most: int
) -> Fused:
    table = legs.selection.view.messages
    if legs.options.newest_first:
        return by_time(table, [each.strict for each in text], most)
    return fuse(table, *ranking.rank(legs.selection, legs.options, text, semantic), most)
