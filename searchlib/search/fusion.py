"""Reciprocal rank fusion."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from searchlib.index.arrays import Mask, Rows, distinct, numbered
from searchlib.index.messages import MessageTable
from searchlib.results import FoundBy
from searchlib.search.candidates import NO_ROWS

VOTING = 50  # the places in a list that vote, whatever the limit
_OFFSET = 61
_FOUND_BY = {1: FoundBy.TEXT, 2: FoundBy.SEMANTIC, 3: FoundBy.BOTH}


@dataclass(frozen=True, slots=True)
class Votes:
    rows: Rows
    ranks: Rows  # from 0
    leg: FoundBy

    @classmethod
    def for_list(cls, rows: Rows, leg: FoundBy) -> "Votes":
        return cls(rows, np.arange(len(rows)), leg)


@dataclass(frozen=True, slots=True)
class Fused:
    """Rows, best first."""

    rows: Rows
    scores: list[float]
    found_by: list[FoundBy]

    def first(self, count: int) -> "Fused":
        return Fused(self.rows[:count], self.scores[:count], self.found_by[:count])

    def followed_by(self, other: "Fused", most: int) -> "Fused":
        """These rows, then the other's new ones, scored no higher than the last."""
        new = np.isin(other.rows, self.rows, invert=True).nonzero()[0][: most - len(self.rows)]
        ceiling = min(self.scores, default=np.inf)
        return Fused(
            np.concatenate([self.rows, other.rows[new]]),
            self.scores + [min(other.scores[at], ceiling) for at in new],
            self.found_by + [other.found_by[at] for at in new],
        )


def second_votes(by_words: Rows, judged: Mask, by_meaning: Rows) -> list[Votes]:
    """The semantic leg's votes, such that it cannot outvote the words where it cannot judge.

    A message that it has not `judged` keeps its rank by words, and its own list fills the other
    ranks. If the words give a B c D, of which it can judge only the capitals, and it gives X D B,
    the votes go to a X c D B.
    """
    kept = (~judged).nonzero()[0]
    free = np.delete(np.arange(len(by_words) + len(by_meaning)), kept)[: len(by_meaning)]
    return [Votes(by_words[kept], kept, FoundBy.TEXT), Votes(by_meaning, free, FoundBy.SEMANTIC)]


def fuse(table: MessageTable, votes: Sequence[Votes], most: int) -> Fused:
    """Score each row by the sum of 1 / (61 + rank) over its lists; ties go to the newer.

    Ranks from VOTING on only fill up a long result: a row with no better one scores by its best.
    Were they summed, two poor ranks would beat a good one, and the limit would change the order.
    """
    rows, inverse = numbered(np.concatenate([NO_ROWS, *(each.rows for each in votes)]))
    ranks = np.concatenate([NO_ROWS, *(each.ranks for each in votes)])
    shares = 1 / (_OFFSET + ranks)
    voting = ranks < VOTING
    scores = np.bincount(inverse, shares * voting, len(rows))
    np.maximum.at(scores, inverse[~voting], shares[~voting])
    scores = scores.round(12)
    legs = np.zeros(len(rows), int)
    by_words = np.array([each.leg is FoundBy.TEXT for each in votes], bool)
    by_words = by_words.repeat([len(each.rows) for each in votes])
    legs[inverse[by_words]] = 1
    legs[inverse[~by_words]] |= 2
    best = table.best(rows, scores, most)
    return Fused(rows[best], scores[best].tolist(), [_FOUND_BY[leg] for leg in legs[best].tolist()])


def by_time(table: MessageTable, lists: Sequence[Rows], most: int) -> Fused:
    """The union of the lists, newest first."""
    rows = distinct(np.concatenate([NO_ROWS, *lists]))
    rows = rows[table.best(rows, np.zeros(len(rows)), most)]
    return Fused(rows, [0.0] * len(rows), [FoundBy.TEXT] * len(rows))
