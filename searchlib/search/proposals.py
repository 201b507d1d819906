"""What a scan of the index puts forward, before any ranking by conversation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from searchlib.index.columns import Rows, Scores
from searchlib.index.messages import MessageTable


@dataclass(frozen=True, slots=True)
class Scored:
    """Rows with raw scores, best first."""

    rows: Rows
    scores: Scores

    def __len__(self) -> int:
        return len(self.rows)


NOTHING = Scored(np.empty(0, np.intp), np.empty(0))


@dataclass(frozen=True, slots=True)
class TextProposals:
    strict: Scored
    loose: Scored = NOTHING


def combined(table: MessageTable, lists: Sequence[Scored], most: int) -> Scored:
    """The best of several scans of different rows."""
    rows = np.concatenate([each.rows for each in lists])
    scores = np.concatenate([each.scores for each in lists])
    best = table.best(rows, scores, most)
    return Scored(rows[best], scores[best])
