"""Compare the semantic leg's two stages with an exact scan. Stored vectors serve as queries."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from searchlib.index.arrays import Rows
from searchlib.index.view import View
from searchlib.request import Filters, Scope
from searchlib.search import semantic_leg
from searchlib.search.candidates import Scored
from searchlib.search.filtered_index import FilteredIndex

DEPTH = 50
QUERIES = 100
_WIDTHS = {"wide": 1.0, "medium": 0.2, "narrow": 0.02}  # the most of the vectors in a scope
_QUERIES_A_SCOPE = 10
_TIE = 1e-5


@dataclass(frozen=True, slots=True)
class ScopeRecall:
    scope: str
    share: float  # of the vectors, on average over the scopes drawn
    queries: int
    recall: float
    worst_recall: float
    worst_query: int  # the id of the message whose vector did worst


def first_stage_recall(view: View, queries: int = QUERIES) -> list[ScopeRecall]:
    """Recall at DEPTH in scopes of each width that the channels allow. Blocks, and is seeded."""
    generator = np.random.default_rng(0)
    live = np.flatnonzero(view.vectors.alive)
    sample = generator.choice(live, min(queries, len(live)), replace=False)
    sizes = np.bincount(view.messages.channel[view.vectors.owner[live]])
    found = []
    for name, width in _WIDTHS.items():
        shares, recalls = [], list[tuple[float, int]]()
        for at in range(0, len(sample), _QUERIES_A_SCOPE):
            channels = _fitting(generator.permutation(len(sizes)), sizes, width * len(live))
            shares.append(sizes[channels].sum() / len(live))
            recalls += _recalls(view, channels, sample[at : at + _QUERIES_A_SCOPE])
        if recalls:
            mean = fmean(recall for recall, _ in recalls)
            found.append(ScopeRecall(name, fmean(shares), len(recalls), mean, *min(recalls)))
    return found


def _fitting(channels: Rows, sizes: Rows, room: float) -> list[int]:
    kept = []
    for channel in channels.tolist():
        if sizes[channel] <= room:
            kept.append(channel)
            room -= sizes[channel]
    return kept


def _recalls(view: View, channels: list[int], rows: Rows) -> Iterator[tuple[float, int]]:
    scope = Scope(frozenset(view.messages.channel_id[channels].tolist()), unconfirmed=True)
    index = FilteredIndex.of(view, scope, Filters(bots=True), np.empty(0, np.int64))
    queries = view.vectors.floats(rows)
    staged = semantic_leg.propose(index, queries, DEPTH + 1)
    exact = semantic_leg.propose(index, queries, DEPTH + 1, exact=True)
    for owner, got, best in zip(view.vectors.owner[rows].tolist(), staged, exact, strict=True):
        # A message always finds itself, and any of several equal texts is as good as another.
        if wanted := _scores_of_others(best, owner):
            kept = [each >= wanted[-1] - _TIE for each in _scores_of_others(got, owner)]
            yield sum(kept) / len(wanted), int(view.messages.id[owner])


def _scores_of_others(found: Scored, owner: int) -> list[float]:
    scores: list[float] = found.scores[found.rows != owner][:DEPTH].tolist()
    return scores
