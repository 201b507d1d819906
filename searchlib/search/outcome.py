"""What a search has managed so far, and the answer that says so."""

from dataclasses import dataclass, field
from datetime import datetime

from searchlib.request import Mode
from searchlib.results import Answer, Coverage, Degraded, Hit, NodeReport
from searchlib.search.notice import notice


@dataclass(slots=True)
class Outcome:
    served: Mode | None
    modes: tuple[Mode, ...] = tuple(Mode)
    degraded: Degraded | None = None
    hits: list[Hit] = field(default_factory=list)
    error: str | None = None  # why some or all of this node's part did not run
    embedded: float = 1.0  # the share of the searched messages that have a vector
    loaded_back_to: datetime | None = None

    def lose_meaning(self, reason: Degraded) -> None:
        if reason is Degraded.NO_EMBEDDINGS:
            self.modes = (Mode.KEYWORD,)
        if self.served is not Mode.KEYWORD:
            self.degraded = reason
            self.served = Mode.KEYWORD if self.served is Mode.HYBRID else None

    def fail(self, error: str) -> None:
        self.served, self.hits, self.error = None, [], error

    def answer(self, node_id: str, took_ms: float, excluded: tuple[str, ...]) -> Answer:
        coverage = Coverage(
            (NodeReport(node_id, bool(self.served) or not self.error, self.error),),
            complete=bool(self.served) and not self.error,
            loaded_back_to=self.loaded_back_to,
        )
        said = notice(self.served, self.degraded, coverage, self.embedded)
        return Answer(
            tuple(self.hits),
            self.served,
            self.modes,
            self.degraded,
            coverage,
            took_ms,
            excluded,
            said,
        )
