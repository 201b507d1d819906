"""How likely each message is to be wanted, whatever its words, and the order that scores give."""

from datetime import timedelta

import numpy as np

from searchlib.index.arrays import Rows, Scores, firsts, sorted_with_places
from searchlib.index.messages import microseconds, written_by
from searchlib.search.candidates import Options
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.plan import Plan
from searchlib.search.windows import Windows, previous
from searchlib.store.source import Flag

# Logarithms of the factor on a score.
_LENGTH = 0.15
_QUESTION = -0.1
_AFTER_QUESTION = 0.1
_OPENING = 0.1
_PINNED = 0.25
_SECTION = 0.5  # of a document, which has no neighbours to lend it their matches
_ANSWER = 0.7
_SOLVED = 0.15
_BY_NAMED = 0.2
_NEAR_NAMED = 0.55
_NEAR_ALL_NAMED = 0.3
_IN_PERIOD = 0.9
_RECENT = 0.7
_HALF_LIFE = timedelta(days=30) // timedelta(microseconds=1)
_REPEATED = np.float32(0.5)  # the factor on an author's copies of a better-placed text


class Priors:
    """For the targets of some windows."""

    def __init__(self, index: FilteredIndex, options: Options, windows: Windows) -> None:
        self._table = table = index.view.messages
        self._windows = windows
        self._rows = rows = windows.targets
        self._known: dict[object, Scores] = {}
        self._digests = table.digest.take(rows)
        self._times = table.sent_at.take(rows)
        before, together = previous(index, rows)
        self._base = _LENGTH * np.log(np.minimum(table.chars.take(rows), 400) + 20)
        self._base += _QUESTION * table.has(rows, Flag.QUESTION)
        self._base += np.where(
            together, _AFTER_QUESTION * table.has(before, Flag.QUESTION), _OPENING
        )
        self._base += _PINNED * table.has(rows, Flag.PINNED)
        self._base += _SECTION * (table.id.take(rows) < 0)
        self._base += _ANSWER * table.has(rows, Flag.ANSWER)
        self._base += _SOLVED * table.has(rows, Flag.SOLVED)
        if options.now is not None:
            self._base += _RECENT * 0.5 ** (np.maximum(options.now - self._times, 0) / _HALF_LIFE)

    def of(self, plan: Plan) -> Scores:
        """The factor on each target's score."""
        key = plan.authors, plan.subjects, plan.period
        if key not in self._known:
            prior = self._base.copy()
            if plan.authors:
                first = self._windows.near(plan.subjects)
                others = self._windows.near(plan.authors - plan.subjects or plan.subjects)
                prior += _NEAR_NAMED * (first | others) + _NEAR_ALL_NAMED * (first & others)
                prior += _BY_NAMED * written_by(self._table.author.take(self._rows), plan.subjects)
            if plan.period:
                start, end = map(microseconds, plan.period)
                prior += _IN_PERIOD * ((self._times >= start) & (self._times < end))
            self._known[key] = np.exp(prior, dtype=np.float32)
        return self._known[key]

    def ordered(self, places: Rows, scores: Scores) -> Rows:
        """The rows at these places among the targets, best first, with repeated texts moved down.

        The places must ascend, so that ties go to the newer.
        """
        if len(places) < 2:
            return self._rows[places]
        places = places[_descending(scores[places])]
        digests, by_digest = sorted_with_places(self._digests[places])
        repeats = by_digest[~firsts(digests)]
        if len(repeats):
            lowered = scores[places]
            lowered[repeats] *= _REPEATED
            places = places[_descending(lowered)]
        return self._rows[places]


def _descending(scores: Scores) -> Rows:
    # Floats that are not negative sort as their bits do.
    return sorted_with_places(~scores.view(np.uint32))[1]
