"""The semantic leg: compact codes propose, fuller vectors rescore."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from searchlib.embeddings.provider import Vectors
from searchlib.index import words
from searchlib.index.columns import Rows
from searchlib.index.messages import NO_ROW
from searchlib.search import conversation
from searchlib.search.plan import Plan
from searchlib.search.proposals import Scored
from searchlib.search.selection import Selection
from searchlib.search.text_leg import Options, obeys

_EXACT_ROWS = 4096  # up to here, scoring every admitted vector is quicker than scanning all codes
_RESCORED = 500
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


def _nearest(selection: Selection, rows: Rows, scores: np.ndarray, most: int) -> Nearest:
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
    table, vectors = selection.view.messages, selection.view.vectors
    if not len(nearest):
        return nearest.rows
    windows = conversation.windows(selection, nearest.rows)
    matches = np.zeros(len(windows.members), np.float32)
    matches[windows.members.searchsorted(nearest.rows)] = (
        nearest.scores - nearest.scores.min() + 0.01
    )
    scores = (matches[windows.places] * windows.shares).sum(axis=1)
    rows = windows.targets
    scores = scores * conversation.priors(selection, plan, rows, options.now)
    kept = (scores > 0) & (vectors.first_of(rows) != NO_ROW)
    kept[kept] = obeys(selection, plan, rows[kept])
    return rows[kept][table.best(rows[kept], scores[kept], options.depth)]
