"""Order each leg's candidates, with the neighbours and replies that they lift, into lists."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from searchlib.index.columns import Mask, Rows, Scores
from searchlib.index.messages import Flag, microseconds, written_by
from searchlib.search.bm25 import term_matches
from searchlib.search.candidates import NO_ROWS, Options, SemanticCandidates, TextCandidates
from searchlib.search.conversation import Conversations
from searchlib.search.plan import Plan
from searchlib.search.selection import Selection

# Priors, as logarithms of the factor on a score.
_LENGTH = 0.15
_QUESTION = -0.1
_PINNED = 0.25
_BY_NAMED = 0.2
_NEAR_NAMED = 0.55
_IN_PERIOD = 0.9
_RECENT = 0.7
_HALF_LIFE = timedelta(days=30) // timedelta(microseconds=1)
_REPEATED = np.float32(0.5)  # the factor on an author's copies of a better-placed text

# These put similarities on a scale where shares and priors mean what they do for words.
_SHARPNESS = 5.5
_SEMANTIC_PRIOR_POWER = 2
# A model knows little of rare words, so the semantic leg is told who holds all of them.
_SINGLED_OUT = 2.0
_MOST_SINGLED_OUT = 3


def rank(
    selection: Selection,
    options: Options,
    text: Sequence[TextCandidates],
    semantic: Sequence[SemanticCandidates],
) -> tuple[list[Rows], list[Rows]]:
    """One list for each of the text candidates, and one for each of the semantic."""
    rows = np.concatenate([NO_ROWS, *(each.rows for each in text), *(s.rows for s in semantic)])
    if not len(rows):
        return [each.fragments[: options.depth] for each in text], []
    ranker = _Ranker(selection, options, Conversations(selection, rows))
    # Several words that few messages hold together say which message is meant.
    singled_out = {
        each.plan.phrasing.text: each.strict
        for each in text
        if len(each.plan.terms) > 1 and len(each.strict) <= _MOST_SINGLED_OUT
    }
    return ranker.text(text), [
        ranker.semantic(each, singled_out.get(each.plan.phrasing.text, NO_ROWS))
        for each in semantic
    ]


class _Ranker:
    def __init__(self, selection: Selection, options: Options, around: Conversations) -> None:
        self._selection = selection
        self._table = table = selection.view.messages
        self._depth = options.depth
        self._around = around
        self._rows = rows = around.targets
        self._priors: dict[object, Scores] = {}
        self._admitted = selection.admits(rows)
        self._blank = table.has(rows, Flag.BLANK)
        self._digests = table.digest.take(rows)
        self._times = table.sent_at.take(rows)
        self._base = _LENGTH * np.log(np.minimum(table.chars.take(rows), 400) + 20)
        self._base += _QUESTION * table.has(rows, Flag.QUESTION)
        self._base += _PINNED * table.has(rows, Flag.PINNED)
        if options.now is not None:
            self._base += _RECENT * 0.5 ** (np.maximum(options.now - self._times, 0) / _HALF_LIFE)

    def text(self, lists: Sequence[TextCandidates]) -> list[Rows]:
        around = self._around
        terms = list({term.text: None for each in lists for term in each.plan.terms})
        columns = [around.columns(each.rows) for each in lists]
        used = np.zeros(around.strips.shape[1], bool)
        used[np.concatenate([NO_ROWS, *columns])] = True
        strips = around.strips[:, used]
        matches = term_matches(self._table, self._table.keys_of(strips.ravel()), terms)
        matches = matches.reshape(len(terms), *strips.shape)
        among_used = used.cumsum() - 1
        ranked = []
        for each, own_columns in zip(lists, columns, strict=True):
            own = matches[[terms.index(term.text) for term in each.plan.terms]]
            own = own.take(among_used[own_columns], axis=2)
            own *= np.array([term.weight for term in each.plan.terms], np.float32)[:, None, None]
            scores = around.by_terms(own_columns, own)
            ranked.append(self._text_list(each, scores * self._prior(each.plan)))
        return ranked

    def _text_list(self, found: TextCandidates, scores: Scores) -> Rows:
        """Strict matches, then fragments, then the top-up."""
        strict = np.sort(self._around.places(found.strict))
        parts = [self._ordered(strict, scores)]
        if len(found.verbatim):
            exact = np.isin(parts[0], found.verbatim)
            parts = [parts[0][exact], parts[0][~exact]]
        if len(found.fragments):
            parts.append(found.fragments[~np.isin(found.fragments, found.strict)])
        if found.topping_up:
            rest = (scores > 0) & self._admitted & ~self._blank
            rest[strict] = False
            if len(found.fragments):
                rest &= ~np.isin(self._rows, found.fragments)
            parts.append(self._obeying(found.plan, self._ordered(np.flatnonzero(rest), scores)))
        return np.concatenate(parts)[: self._depth]

    def semantic(self, found: SemanticCandidates, singled_out: Rows) -> Rows:
        vectors = self._selection.view.vectors
        scores = self._around.by_message(found.rows, np.exp(_SHARPNESS * found.similarities))
        if len(singled_out):
            chunks = vectors.owned_by(singled_out[found.channels[self._table.channel[singled_out]]])
            similarities = vectors.similarities(chunks, found.query[None])[0]
            places = self._around.places(vectors.owner[chunks].astype(np.intp))
            np.maximum.at(scores, places, np.exp(_SHARPNESS * similarities + _SINGLED_OUT))
        scores *= self._prior(found.plan) ** _SEMANTIC_PRIOR_POWER
        places = np.flatnonzero((scores > 0) & self._embedded)
        return self._obeying(found.plan, self._ordered(places, scores))[: self._depth]

    @cached_property
    def _embedded(self) -> Mask:
        return self._admitted & self._selection.view.vectors.exist_for(self._rows)

    def _obeying(self, plan: Plan, rows: Rows) -> Rows:
        return rows[plan.obeyed_by(self._selection.view, rows)] if plan.binds else rows

    def _ordered(self, places: Rows, scores: Scores) -> Rows:
        """Best first, with repeated texts moved down. Places ascend, so ties go to the newer."""
        places = places[_descending(scores[places])]
        digests = self._digests[places]
        by_digest = _stable_order(digests)
        repeats = by_digest[1:][np.diff(digests[by_digest]) == 0]
        if len(repeats):
            lowered = scores[places]
            lowered[repeats] *= _REPEATED
            places = places[_descending(lowered)]
        return self._rows[places]

    def _prior(self, plan: Plan) -> Scores:
        """How likely each message is to be wanted, whatever its words."""
        key = plan.authors, plan.subjects, plan.period
        if key not in self._priors:
            prior = self._base.copy()
            if plan.authors:
                prior += _NEAR_NAMED * self._around.near(plan.authors)
                prior += _BY_NAMED * written_by(self._table.author.take(self._rows), plan.subjects)
            if plan.period:
                start, end = map(microseconds, plan.period)
                prior += _IN_PERIOD * ((self._times >= start) & (self._times < end))
            self._priors[key] = np.exp(prior, dtype=np.float32)
        return self._priors[key]


def _descending(scores: Scores) -> Rows:
    # Floats that are not negative sort as their bits do.
    return _stable_order(~scores.view(np.uint32))


def _stable_order(keys: NDArray[np.uint32]) -> Rows:
    """A stable argsort, several times quicker than numpy's: each key carries its own place."""
    packed = keys.astype(np.uint64) << np.uint64(32) | np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    return packed.astype(np.uint32).astype(np.intp)
