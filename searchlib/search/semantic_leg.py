"""The semantic leg's candidates: compact codes propose, fuller vectors rescore."""

from collections.abc import Sequence

import numpy as np

from searchlib.index import words
from searchlib.index.arrays import Rows, Scores, firsts, sorted_with_places, taken
from searchlib.index.codes import RESCORED, Codes
from searchlib.index.messages import BUCKETS, NO_ROW
from searchlib.records import Vectors
from searchlib.search.candidates import FOCUSED, Options, Scored, SemanticCandidates, concatenated
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.plan import Plan
from searchlib.search.row_filter import ALL_BUCKETS

_MOSTLY = 0.75  # from this share of the rows, scanning all and dropping the rest is quickest
# A part of the history may hold nothing on the subject, and codes tell distant vectors apart less.
_MORE_IN_A_PART = 1.5
_EXACT_SHARE = 1 / 64  # an exact score costs about as much as scanning this many codes
_MOST_QUOTING = 2000  # messages with a quoted phrase that are compared by meaning


def propose(
    index: FilteredIndex, queries: Vectors, most: int, *, exact: bool = False
) -> list[Scored]:
    """For each query, the allowed messages with the nearest vectors."""
    vectors, codes = index.view.vectors, index.view.codes
    rescored = max(RESCORED * len(index.buckets) // BUCKETS, 3 * most)
    few = max(2 * rescored, _EXACT_SHARE * len(vectors))
    if exact or not codes or index.share * len(vectors) * len(index.buckets) <= few * BUCKETS:
        rows = vectors.owned_by(index.rows)
        if exact or not codes or len(rows) <= 2 * few:
            every = vectors.similarities(rows, queries)
            return [_nearest(index, rows, scores, most) for scores in every]
    return [
        _nearest(index, rows, vectors.similarities(rows, query[None])[0], most)
        for query, rows in zip(queries, _first_stage(index, codes, queries, rescored), strict=True)
    ]


def _first_stage(index: FilteredIndex, codes: Codes, queries: Vectors, most: int) -> list[Rows]:
    vectors = index.view.vectors

    def allowed(lists: Rows) -> list[Rows]:
        kept = (lists != NO_ROW) & vectors.alive.take(lists)
        kept &= index.allows(vectors.owner.take(lists).astype(np.intp))
        return [rows[each] for rows, each in zip(lists, kept, strict=True)]

    if index.buckets != ALL_BUCKETS:
        codes = codes.part(
            index.buckets, vectors, lambda rows: index.in_buckets(vectors.owner[rows])
        )
    lists: list[Rows] = []
    table = index.view.messages
    share = index.share * table.count / len(table.id)  # dead rows keep their codes
    if share >= _MOSTLY:
        lists = allowed(codes.search(queries, int(most / share)))
    if not lists or min(map(len, lists)) < most * 0.6:
        mask = taken(index.allows(slice(None)), vectors.owner) & vectors.alive
        proposed = codes.search(queries, int(most * _MORE_IN_A_PART), mask)
        lists = [rows[rows != NO_ROW] for rows in proposed]
    if codes.count == len(vectors):
        return lists
    [uncoded] = allowed(np.arange(codes.count, len(vectors))[None])
    return [np.concatenate([rows, uncoded]) for rows in lists]


def _nearest(index: FilteredIndex, rows: Rows, scores: Scores, most: int) -> Scored:
    """The best messages among these vectors, each by its best chunk."""
    vectors = index.view.vectors
    enough = most + most // 8
    while True:
        floor = np.partition(scores, -enough)[-enough] if enough < len(scores) else -np.inf
        places = (scores >= floor).nonzero()[0]
        near, similarities = rows[places], scores[places]
        owners, starts = vectors.owner[near].astype(np.intp), vectors.start[near]
        order = index.view.messages.best(owners, similarities, len(places))
        if starts.any():
            by_owner, ranks = sorted_with_places(owners[order])
            order = order[np.sort(ranks[firsts(by_owner)])]
        if len(order) >= most or len(places) == len(scores):
            order = order[:most]
            return Scored(owners[order], similarities[order], starts[order])
        enough *= 4  # long texts took several places each


def candidates(
    index: FilteredIndex,
    plans: Sequence[Plan],
    options: Options,
    queries: Vectors,
    languages: frozenset[str] | None,
    proposed: Sequence[Scored] | None = None,
) -> list[SemanticCandidates]:
    """Bind the nearest to each plan. Unless others have `proposed`, scan all the buckets."""
    found = [[each] for each in proposed or propose(index, queries, options.depth)]
    for focus in {(plan.authors, plan.period) for plan in plans if plan.authors or plan.period}:
        places = [at for at, plan in enumerate(plans) if (plan.authors, plan.period) == focus]
        more = propose(index.focused(*focus), queries[places], FOCUSED)
        for at, each in zip(places, more, strict=True):
            found[at].append(each)
    bound = []
    for plan, query, lists in zip(plans, queries, found, strict=True):
        near = _quoting(index, plan, query, options) if plan.required else concatenated(lists)
        if plan.excluded:
            near = near.take(plan.obeyed_by(index.view, near.rows))
        bound.append(SemanticCandidates(plan, query, index.channels, languages, near))
    return bound


def _quoting(index: FilteredIndex, plan: Plan, query: Vectors, options: Options) -> Scored:
    """The nearest among the messages that hold the plan's quoted phrases."""
    vectors = index.view.vectors
    holding = words.all_of(plan.required, plan.excluded)
    rows = vectors.owned_by(index.top(holding, _MOST_QUOTING, newest=True)[0])
    return _nearest(index, rows, vectors.similarities(rows, query[None])[0], options.depth)
