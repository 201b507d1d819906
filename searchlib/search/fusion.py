"""Reciprocal rank fusion."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from searchlib.index.arrays import Rows, distinct, numbered
from searchlib.index.messages import MessageTable
from searchlib.results import FoundBy

_OFFSET = 61
_FOUND_BY = {1: FoundBy.TEXT, 2: FoundBy.SEMANTIC, 3: FoundBy.BOTH}


@dataclass(frozen=True, slots=True)
class Fused:
    """Rows, best first."""

    rows: Rows
    scores: list[float]
    found_by: list[FoundBy]


def fuse(table: MessageTable, text: Sequence[Rows], semantic: Sequence[Rows], most: int) -> Fused:
    """Score each row by the sum of 1 / (61 + rank) over its lists; ties go to the newer."""
    lists = [np.empty(0, np.intp), *text, *semantic]
    rows, inverse = numbered(np.concatenate(lists))
    shares = np.concatenate([1 / (_OFFSET + np.arange(len(each))) for each in lists])
    scores = np.bincount(inverse, shares, len(rows)).round(12)
    legs = np.zeros(len(rows), int)
    split = sum(map(len, text))
    legs[inverse[:split]] = 1
    legs[inverse[split:]] |= 2
    best = table.best(rows, scores, most)
    return Fused(rows[best], scores[best].tolist(), [_FOUND_BY[leg] for leg in legs[best].tolist()])


def by_time(table: MessageTable, lists: Sequence[Rows], most: int) -> Fused:
    """The union of the lists, newest first."""
    rows = distinct(np.concatenate([np.empty(0, np.intp), *lists]))
    rows = rows[table.best(rows, np.zeros(len(rows)), most)]
    return Fused(rows, [0.0] * len(rows), [FoundBy.TEXT] * len(rows))
