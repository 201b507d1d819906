"""What the legs put forward, before any ranking by conversation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from searchlib.index.arrays import Mask, Rows, Scores
from searchlib.records import Vectors
from searchlib.search.languages import written_in
from searchlib.search.plan import Plan
from searchlib.search.row_filter import RowFilter

NO_ROWS: Rows = np.empty(0, np.intp)
FOCUSED = 30  # more candidates, from the members and the period that a phrasing names
POOL = 100  # raw matches that a leg ranks, unless more hits than that are wanted
LEAST_SPREAD = 0.005  # of similarities; those that lie closer differ only by rounding


@dataclass(frozen=True, slots=True)
class Options:
    depth: int = POOL  # how many raw matches are ranked, and the length of each list
    top_up: bool = True
    top_up_newest: int | None = None
    newest_first: bool = False
    now: int | None = None  # set to prefer recent messages


@dataclass(frozen=True, slots=True)
class Scored:
    """Rows with raw scores."""

    rows: Rows
    scores: Scores
    starts: Rows = field(default_factory=lambda: NO_ROWS)  # of nearest chunks, in the semantic leg

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, places: Rows | Mask | slice) -> "Scored":
        starts = self.starts[places] if len(self.starts) else self.starts
        return Scored(self.rows[places], self.scores[places], starts)


NOTHING = Scored(NO_ROWS, np.empty(0))


def concatenated(lists: Sequence[Scored]) -> Scored:
    return Scored(
        np.concatenate([each.rows for each in lists]),
        np.concatenate([each.scores for each in lists]),
        np.concatenate([each.starts for each in lists]),
    )


@dataclass(frozen=True, slots=True)
class TextCandidates:
    plan: Plan  # with its typos corrected
    strict: Rows
    loose: Rows
    topping_up: bool
    fragments: Rows = field(default_factory=lambda: NO_ROWS)
    verbatim: Rows = field(default_factory=lambda: NO_ROWS)  # strict, and as typed

    @property
    def rows(self) -> Rows:
        return np.concatenate([self.strict, self.loose])


@dataclass(frozen=True, slots=True)
class SemanticCandidates:
    plan: Plan
    query: Vectors
    channels: Mask  # those that may be searched by meaning, by code
    languages: frozenset[str] | None  # those that the model knows; None for any
    nearest: Scored  # by similarity

    def judges(self, index: RowFilter, rows: Rows) -> Mask:
        """Whether the model can say anything of each row: it has a vector, in a known language."""
        view = index.view
        able = view.vectors.exist_for(rows) & self.channels[view.messages.channel.take(rows)]
        if self.languages is not None:
            able &= written_in(index, rows, self.languages)
        return np.asarray(able)
