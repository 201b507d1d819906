"""Run one search's two legs side by side. A failure costs only the part that failed."""

import asyncio
from dataclasses import dataclass, replace

import numpy as np
import structlog

from searchlib.embeddings.provider import Vectors, reason_for
from searchlib.embeddings.queries import QueryVectors
from searchlib.errors import IndexUnavailableError
from searchlib.index.messages import NO_ROW
from searchlib.request import Mode
from searchlib.results import Degraded
from searchlib.search import fragments, semantic_leg, text_leg
from searchlib.search.candidates import Options, SemanticCandidates, TextCandidates
from searchlib.search.outcome import Outcome
from searchlib.search.plan import Plan
from searchlib.search.preflight import Facts
from searchlib.search.selection import Selection
from searchlib.search.steps import Steps
from searchlib.store.database import Database

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Legs:
    database: Database
    steps: Steps
    query_vectors: QueryVectors | None
    model: str | None
    facts: Facts
    selection: Selection
    plans: list[Plan]
    options: Options
    outcome: Outcome

    async def run(self) -> tuple[list[TextCandidates], list[SemanticCandidates]]:
        mode = self.outcome.served
        if mode is Mode.KEYWORD:
            return await self._text(), []
        if mode is Mode.SEMANTIC:
            return [], await self._semantic()
        semantic, text = await asyncio.gather(self._semantic(), self._text())
        return text, semantic

    async def _text(self) -> list[TextCandidates]:
        found = []
        for plan in self.plans:
            try:
                each = await self.steps.run(text_leg.candidates, self.selection, plan, self.options)
                found.append(await self._with_fragments(each))
            except TimeoutError:
                log.warning("[search] text leg timed out")
                self.outcome.error = "timed out"
            except IndexUnavailableError as error:
                log.warning("[search] text leg failed", reason=str(error))
                self.outcome.error = str(error)
        return found

    async def _with_fragments(self, found: TextCandidates) -> TextCandidates:
        if len(found.strict) >= self.options.depth or self.options.newest_first:
            return found
        if not (wanted := fragments.fragments_of(found.plan.phrasing, len(found.strict))):
            return found
        view = self.selection.view
        ids = await fragments.find(self.database, self.facts.scope, self.selection.filters, wanted)
        rows = view.messages.rows_of(np.array(ids, np.int64))
        rows = rows[rows != NO_ROW]
        if found.plan.binds:
            rows = rows[await self.steps.run(found.plan.obeyed_by, view, rows)]
        return replace(found, fragments=rows)

    async def _semantic(self) -> list[SemanticCandidates]:
        if not self.query_vectors:
            return []
        try:
            queries = await self.query_vectors.get([plan.meaning for plan in self.plans])
        except Exception as error:  # whatever a provider does, the text results still go out
            _log_semantic_failure(error)
            self.outcome.lose_meaning(Degraded.EMBEDDING_FAILED)
            return []
        try:
            return await self.steps.run(self._nearest, queries)
        except (TimeoutError, IndexUnavailableError) as error:
            _log_semantic_failure(error)
            self.outcome.degraded = Degraded.SEMANTIC_PARTIAL
            self.outcome.error = str(error) or "timed out"
            return []

    def _nearest(self, queries: Vectors) -> list[SemanticCandidates]:
        selection, facts, view = self.selection, self.facts, self.selection.view
        if facts.embedded_scope is not facts.scope:
            selection = Selection.of(
                view, facts.embedded_scope, selection.filters, facts.withdrawn_ids
            )
        usable = view.checkpoint.model == self.model and len(view.vectors) > 0
        if len(selection.sample):
            embedded = view.vectors.first_of(selection.sample) != NO_ROW
            self.outcome.embedded = float(embedded.mean()) * usable
        return (
            semantic_leg.candidates(selection, self.plans, self.options, queries) if usable else []
        )


def _log_semantic_failure(error: Exception) -> None:
    log.warning(f"[search] semantic leg failed; using full-text only: {reason_for(error)}")
