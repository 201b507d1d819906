"""The semantic leg: compact codes propose, fuller vectors rescore."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from searchlib.embeddings.provider import Vectors
from searchlib.index import words
from searchlib.index.columns import Rows, Scores
from searchlib.index.messages import NO_ROW
from searchlib.search import conversation
from searchlib.search.plan import Plan
from searchlib.search.proposals import Scored
from searchlib.search.selection import Selection
from searchlib.search.text_leg import FOCUSED, Options, obeys

_EXACT_ROWS = 4096  # up to here, scoring every admitted vector is quicker than scanning all codes
_RESCORED = 500
_SHARPNESS = (
    5.5  # puts similarities on a scale where a neighbour's share means what it does in text
)
_PRIOR_POWER = 2.0
_MOST_QUOTING = 2000  # messages with a quoted phrase that are compared by meaning


@dataclass(frozen=True, slots=True)
class Nearest:
    messages: Scored
    starts: Rows  # where the nearest chunk of each begins


def propose(
    selection: Selection, queries: Vectors, most: int, *, exact: bool = False
) -> list[Nearest]:
    """For each query, the admitted messages with the nearest vectors."""
    vectors, codes = selection.view.vectors, selection.view.codes
    mask = selection.mask[vectors.owner] & vectors.alive
    if exact or not codes or np.count_nonzero(mask) <= _EXACT_ROWS:
        rows = np.flatnonzero(mask)
        return [
            _nearest(selection, rows, each, most) for each in vectors.similarities(rows, queries)
        ]
    tail = codes.count + np.flatnonzero(mask[codes.count :])
    found = []
    for query, rows in zip(
        queries, codes.search(queries, max(_RESCORED, 2 * most), mask), strict=True
    ):
        rows = np.concatenate([rows[rows != NO_ROW], tail])
        found.append(_nearest(selection, rows, vectors.similarities(rows, query[None])[0], most))
    return found


def _nearest(selection: Selection, rows: Rows, scores: Scores, most: int) -> Nearest:
    """The best messages among these vectors, each by its best chunk."""
    vectors = selection.view.vectors
    order = np.argsort(-scores, kind="stable")
    owners, firsts = np.unique(vectors.owner[rows[order]].astype(np.intp), return_index=True)
    best = selection.view.messages.best(owners, scores[order[firsts]], most)
    chosen = order[firsts[best]]
    return Nearest(Scored(owners[best], scores[chosen]), vectors.start[rows[chosen]])


def quoting(selection: Selection, plan: Plan, query: Vectors, most: int) -> Nearest:
    """The nearest among the messages that hold the plan's quoted phrases."""
    holding = words.all_of(plan.required, plan.excluded)
    rows = selection.view.vectors.owned_by(selection.top(holding, _MOST_QUOTING, newest=True)[0])
    return _nearest(
        selection, rows, selection.view.vectors.similarities(rows, query[None])[0], most
    )


def rank(
    selection: Selection, plan: Plan, options: Options, query: Vectors, nearest: Scored
) -> Rows:
    rows, scores = nearest.rows, nearest.scores
    if (plan.authors or plan.period) and not plan.required:
        [more] = propose(selection.focused(plan.authors, plan.period), query[None], FOCUSED)
        rows = np.concatenate([rows, more.messages.rows])
        scores = np.concatenate([scores, more.messages.scores])
    if plan.excluded:
        kept = obeys(selection, plan, rows)
        rows, scores = rows[kept], scores[kept]
    if not len(rows):
        return rows

    def matches(strips: Rows) -> Scores:
        # Only the candidates' own: any neighbour that is not one matches less well than them all.
        found = np.zeros((1, *strips.shape), np.float32)
        found[0, len(strips) // 2, : len(rows)] = np.exp(_SHARPNESS * scores)
        return found

    leg = conversation.Leg(matches, _PRIOR_POWER, options.now)
    ranked = conversation.rank(selection, plan, rows, leg).rows
    ranked = ranked[selection.view.vectors.first_of(ranked) != NO_ROW]
    return ranked[obeys(selection, plan, ranked)][: options.depth]
