"""What a search has managed so far, and the answer that says so."""

from dataclasses import dataclass, field
from datetime import datetime

from searchlib.request import Mode
from searchlib.results import Coverage, Degraded, Hit, NodeReport, SearchResponse
from searchlib.search.notice import notice

LOCAL = "local"  # the asking node's id


@dataclass(slots=True)
class Outcome:
    served: Mode | None
    mode_chosen: bool = True
    modes: tuple[Mode, ...] = tuple(Mode)
    degraded: Degraded | None = None
    hits: list[Hit] = field(default_factory=list)
    error: str | None = None  # why some or all of this node's part did not run
    embedded: float = 1.0  # the share of the searched messages that have a vector
    other_model: bool = False  # the stored vectors are not from the model that embeds queries
    loaded_back_to: datetime | None = None
    peers: dict[str, str | None] = field(default_factory=dict)  # why each did not answer, if so
    buckets_missing: frozenset[int] = frozenset()  # from either leg
    vectors_missing: bool = False  # some of those are missing from the semantic leg
    leg_seconds: dict[str, float] = field(default_factory=dict)

    def lose_meaning(self, reason: Degraded) -> None:
        if reason is Degraded.NO_EMBEDDINGS:
            self.modes = (Mode.KEYWORD,)
            if not self.mode_chosen:
                self.served = Mode.KEYWORD
        if self.served is not Mode.KEYWORD:
            self.degraded = reason
            self.served = Mode.KEYWORD if self.served is Mode.HYBRID else None

    def fail(self, error: str) -> None:
        self.served, self.hits, self.error = None, [], error

    def answer(self, took_ms: float, excluded: tuple[str, ...]) -> SearchResponse:
        peers = [NodeReport(key, not why, why and str(why)) for key, why in self.peers.items()]
        peers.sort(key=lambda peer: peer.id)
        coverage = Coverage(
            (NodeReport(LOCAL, bool(self.served) or not self.error, self.error), *peers),
            complete=bool(self.served) and not self.error and not self.buckets_missing,
            buckets_missing=len(self.buckets_missing),
            loaded_back_to=self.loaded_back_to,
        )
        degraded = Degraded.SEMANTIC_PARTIAL if self.vectors_missing else self.degraded
        said = notice(self.served, self.degraded, coverage, self.embedded, self.other_model)
        return SearchResponse(
            tuple(self.hits),
            self.served,
            self.modes,
            degraded,
            coverage,
            took_ms,
            excluded,
            said,
        )
