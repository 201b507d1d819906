"""A library's Prometheus metrics. Nothing imports this unless they are to be served."""

import asyncio
import math
from contextlib import AbstractContextManager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from searchlib.errors import StoreError
from searchlib.evaluation.first_stage import first_stage_recall
from searchlib.library import Library
from searchlib.results import Degraded
from searchlib.search.outcome import Outcome
from searchlib.search.searcher import SearchObserver
from searchlib.store.status import lag

_SECONDS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
_FAILURES = (Degraded.EMBEDDING_FAILED, Degraded.SEMANTIC_PARTIAL)
_RECALL_QUERIES = 30
_RECALL_EVERY_SECONDS = 3600
_LOOK_EVERY_SECONDS = 60


class Metrics(SearchObserver):
    """Making one starts the recording of the library's searches."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self.registry = CollectorRegistry()
        self._in_flight = self.gauge("searches_in_flight", "Searches under way.")
        self._searches = self._histogram("search_seconds", "Whole searches.")
        self._legs = self._histogram("search_leg_seconds", "Each leg of a search.", "leg")
        self._scans = self._histogram("scan_seconds", "Ranges scanned for other nodes.", "leg")
        self._failed = self.counter("searches_failed", "Searches that could not run.")
        self._scoped = self.counter("searches_scoped", "Searches with buckets missing.")
        self._degraded = self.counter(
            "searches_degraded", "Searches whose wanted semantic leg failed.", "reason"
        )
        for reason in _FAILURES:  # a series that first appears at 1 shows no increase
            self._degraded.labels(reason)
        self._peers = self.counter(
            "peer_reports", "Peers named in searches' coverage, by what they did.", "result"
        )
        self._postgres = self.gauge("postgres_up", "Whether Postgres answers.")
        self._messages = self.gauge("index_messages", "Messages in this node's index.")
        self._writes = self.gauge("index_lag_writes", "Writes that the index has yet to apply.")
        self._age = self.gauge("index_lag_seconds", "The age of the oldest of those writes.")
        self._waiting = self.gauge("embedding_lag_messages", "Messages that wait for a vector.")
        self._recall = self.gauge(
            "first_stage_recall", "Recall against an exact scan, in the worst width of scope."
        )
        self._recall.set(math.nan)
        library.searcher.report_to(self)

    def counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, "backscroll", registry=self.registry)

    def gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(name, meaning, (), "backscroll", registry=self.registry)

    def _histogram(self, name: str, meaning: str, *labels: str) -> Histogram:
        return Histogram(
            name, meaning, labels, "backscroll", registry=self.registry, buckets=_SECONDS
        )

    def in_flight(self) -> AbstractContextManager[object]:
        return self._in_flight.track_inprogress()

    def searched(self, outcome: Outcome, seconds: float) -> None:
        self._searches.observe(seconds)
        for leg, spent in outcome.leg_seconds.items():
            self._legs.labels(leg).observe(spent)
        for problem in outcome.peers.values():
            self._peers.labels(problem or "answered").inc()
        if outcome.error and not outcome.served:
            self._failed.inc()
        if outcome.buckets_missing:
            self._scoped.inc()
        if outcome.degraded in _FAILURES:
            self._degraded.labels(outcome.degraded).inc()

    def scanned(self, leg: str, seconds: float) -> None:
        self._scans.labels(leg).observe(seconds)

    async def refresh(self) -> None:
        """Bring the gauges of lag up to date."""
        library, view = self._library, self._library.follower.view
        applied = view.checkpoint.position if view else 0
        self._messages.set(view.messages.count if view else 0)
        embeds = library.embedder is not None
        try:
            writes, oldest, waiting = await lag(library.database, applied, embeds)
        except StoreError:
            self._postgres.set(0)
            return
        self._postgres.set(1)
        self._writes.set(writes)
        self._age.set(max((library.clock() - oldest).total_seconds(), 0) if oldest else 0)
        self._waiting.set(waiting)

    async def watch_recall(self) -> None:
        """Measure the first stage every hour, until cancelled. An exact scan needs no measuring."""
        while True:
            await asyncio.sleep(_LOOK_EVERY_SECONDS)
            if await self.measure_recall():
                await asyncio.sleep(_RECALL_EVERY_SECONDS - _LOOK_EVERY_SECONDS)

    async def measure_recall(self) -> bool:
        view = self._library.follower.view
        if not view or not view.codes:
            self._recall.set(math.nan)
            return False
        scopes = await asyncio.to_thread(first_stage_recall, view, _RECALL_QUERIES)
        self._recall.set(min((each.recall for each in scopes), default=math.nan))
        return True
