"""What a search has managed so far, and the response that says so."""

from dataclasses import dataclass, field
from datetime import datetime

from searchlib.index.messages import BUCKETS
from searchlib.request import Mode
from searchlib.results import Coverage, Degraded, Hit, JudgedBy, NodeReport, SearchResponse
from searchlib.text.references import utc_text

LOCAL = "local"  # the asking node's id
BUILDING = "building"
_MOSTLY_EMBEDDED = 0.9
_REASONS = {
    Degraded.NO_EMBEDDINGS: "search by meaning is switched off",
    Degraded.EMBEDDING_FAILED: "search by meaning is not working at the moment",
    Degraded.UNKNOWN_LANGUAGE: "search by meaning does not know this language",
}


@dataclass(slots=True)
class Outcome:
    served: Mode | None
    mode_chosen: bool = True
    modes: tuple[Mode, ...] = tuple(Mode)
    degraded: Degraded | None = None
    hits: list[Hit] = field(default_factory=list)
    error: str | None = None  # why some or all of this node's part did not run
    embedded: float = 1.0  # the share of the searched messages that have a vector
    unknown_language: float = 0.0  # the share that is in a language which the model lacks
    other_model: bool = False  # the stored vectors are not from the model that embeds queries
    loaded_back_to: datetime | None = None
    peers: dict[str, str | None] = field(default_factory=dict)  # why each did not answer, if so
    buckets_missing: frozenset[int] = frozenset()  # from either leg
    vectors_missing: bool = False  # some of those are missing from the semantic leg
    relevant: bool | None = None
    judged_by: JudgedBy | None = None
    second_stage_failed: bool = False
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
        self.relevant = self.judged_by = None

    def response(self, took_ms: float, excluded: tuple[str, ...]) -> SearchResponse:
        peers = [
            NodeReport(node_id, not why, str(why) if why else None)
            for node_id, why in sorted(self.peers.items())
        ]
        coverage = Coverage(
            (NodeReport(LOCAL, bool(self.served) or not self.error, self.error), *peers),
            complete=bool(self.served) and not self.error and not self.buckets_missing,
            buckets_missing=len(self.buckets_missing),
            loaded_back_to=self.loaded_back_to,
        )
        degraded = Degraded.SEMANTIC_PARTIAL if self.vectors_missing else self.degraded
        notice = self._incomplete_notice(coverage) if self.served else self._failure_notice()
        return SearchResponse(
            tuple(self.hits),
            self.served,
            self.modes,
            degraded,
            coverage,
            took_ms,
            excluded,
            notice,
            self.relevant,
            self.judged_by,
        )

    @property
    def _why_no_meaning(self) -> str | None:
        if self.other_model:
            return "the history was embedded with another model"
        return _REASONS.get(self.degraded) if self.degraded else None

    def _failure_notice(self) -> str:
        reason = None if self.error else self._why_no_meaning
        if self.error == BUILDING:
            reason = "the index is still being built"
        return f"Could not search, because {reason or 'the database or the index did not answer'}."

    def _incomplete_notice(self, coverage: Coverage) -> str | None:
        gaps = []
        if self._why_no_meaning:
            gaps.append(f"{self._why_no_meaning}, so only the words were matched")
        elif self.degraded:
            gaps.append("only part of the history was searched by meaning")
        elif self.unknown_language > 1 - _MOSTLY_EMBEDDED:
            share = f"{self.unknown_language:.0%}"
            gaps.append(f"search by meaning does not know the language of {share} of the messages")
        elif self.embedded < _MOSTLY_EMBEDDED:
            gaps.append(f"about {self.embedded:.0%} of the messages can be found by meaning so far")
        if coverage.buckets_missing:
            missing = coverage.buckets_missing / BUCKETS
            gaps.append(f"about {missing:.0%} of the history was not searched")
        elif not coverage.complete:
            gaps.append("part of the search did not finish")
        if self.second_stage_failed:
            how = "judged by the words alone" if self.judged_by else "not judged"
            gaps.append(f"relevance was {how}")
        if self.loaded_back_to:
            gaps.append(f"history is loaded back to {utc_text(self.loaded_back_to)} so far")
        return f"Results may be incomplete: {'; '.join(gaps)}." if gaps else None
