"""Score each mode on questions whose answers are known."""

import math
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from statistics import fmean

from searchlib.errors import SearchError
from searchlib.library import Library
from searchlib.records import Progress
from searchlib.request import Mode, Query, Scope

_SHALLOW, _DEEP = 10, 50


@dataclass(frozen=True, slots=True)
class Question:
    query: Query  # its mode, limit and order are overridden
    relevant: frozenset[int]  # at least one message's id


@dataclass(frozen=True, slots=True)
class ModeScore:
    """Means over the questions that the mode could serve."""

    mode: Mode
    questions: int
    recall_at_10: float
    recall_at_50: float
    ndcg_at_10: float


def recall(found: Sequence[int], relevant: Set[int], depth: int) -> float:
    """The share of the relevant ids that are among the first `depth`."""
    return len(relevant & set(found[:depth])) / len(relevant)


def ndcg(found: Sequence[int], relevant: Set[int], depth: int) -> float:
    """Discounted gain, as a share of what the best possible list would earn."""
    gains = [1 / math.log2(rank + 2) for rank in range(depth)]
    earned = sum(gain for gain, key in zip(gains, found, strict=False) if key in relevant)
    return earned / sum(gains[: len(relevant)])


async def score_modes(
    library: Library, scope: Scope, questions: Sequence[Question], progress: Progress | None = None
) -> list[ModeScore]:
    """A mode that is switched off is left out. A search that fails ends the run."""
    scores: dict[Mode, list[tuple[float, float, float]]] = {mode: [] for mode in Mode}
    for question in questions:
        for mode in Mode:
            if (found := await _found(library, scope, question.query, mode)) is not None:
                wanted = question.relevant
                shallow, deep = recall(found, wanted, _SHALLOW), recall(found, wanted, _DEEP)
                scores[mode].append((shallow, deep, ndcg(found, wanted, _SHALLOW)))
        if progress:
            progress(1)
    return [
        ModeScore(mode, len(rows), *map(fmean, zip(*rows, strict=True)))
        for mode, rows in scores.items()
        if rows
    ]


async def _found(library: Library, scope: Scope, query: Query, mode: Mode) -> list[int] | None:
    if mode is not Mode.KEYWORD and not library.embedder:
        return None
    deep = replace(query, mode=mode, limit=_DEEP, max_limit=_DEEP, newest_first=False, context=0)
    answer = await library.search(scope, deep)
    if mode not in answer.modes:
        return None
    if answer.degraded or not answer.coverage.complete:
        raise SearchError(
            f"A {mode} search fell short, so the scores would mislead. {answer.notice}"
        )
    return [hit.message.id for hit in answer.hits]
