"""Order each leg's candidates, with the neighbours and replies that they lift, into lists."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property

import numpy as np

from searchlib.index.arrays import Mask, Rows, Scores, firsts, sorted_with_places
from searchlib.index.messages import microseconds, written_by
from searchlib.search.bm25 import term_matches
from searchlib.search.candidates import NO_ROWS, Options, SemanticCandidates, TextCandidates
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.plan import Plan
from searchlib.search.windows import Windows
from searchlib.store.source import Flag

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
    index: FilteredIndex,
    options: Options,
    text: Sequence[TextCandidates],
    semantic: Sequence[SemanticCandidates],
) -> tuple[list[Rows], list[Rows]]:
    """One list for each of the text candidates, and one for each of the semantic."""
    lists = [each.rows for each in text] + [each.nearest.rows for each in semantic]
    rows = np.concatenate([NO_ROWS, *lists])
    if not len(rows):
        return [each.fragments[: options.depth] for each in text], []
    ranker = _Ranker(index, options, Windows(index, rows))
    # Several words that few messages hold together say which message is meant.
    singled_out = {
        each.plan.phrasing.text: each.strict
        for each in text
        if len(each.plan.terms) > 1 and len(each.strict) <= _MOST_SINGLED_OUT
    }
    rare = [singled_out.get(each.plan.phrasing.text, NO_ROWS) for each in semantic]
    text_lists = ranker.text(text) if text else []
    return text_lists, ranker.semantic(semantic, rare) if semantic else []


class _Ranker:
    def __init__(self, index: FilteredIndex, options: Options, around: Windows) -> None:
        self._selection = index
        self._table = table = index.view.messages
        self._depth = options.depth
        self._around = around
        self._rows = rows = around.targets
        self._priors: dict[object, Scores] = {}
        self._allowed = index.allows(rows)
        self._written = self._allowed & ~table.has(rows, Flag.BLANK)
        self._digests = table.digest.take(rows)
        self._times = table.sent_at.take(rows)
        self._base = _LENGTH * np.log(np.minimum(table.chars.take(rows), 400) + 20)
        self._base += _QUESTION * table.has(rows, Flag.QUESTION)
        self._base += _PINNED * table.has(rows, Flag.PINNED)
        if options.now is not None:
            self._base += _RECENT * 0.5 ** (np.maximum(options.now - self._times, 0) / _HALF_LIFE)

    def text(self, lists: Sequence[TextCandidates]) -> list[Rows]:
        table, around = self._table, self._around
        weights = [{term.forms: term.weight for term in each.plan.terms} for each in lists]
        terms = list({term: None for each in weights for term in each})
        scores = around.by_terms(
            around.columns([each.rows for each in lists]),
            np.array([[each.get(term, 0) for term in terms] for each in weights], np.float32),
            lambda rows: term_matches(table, table.keys_of(rows), terms),
        )
        return [
            self._text_list(each, own * self._prior(each.plan))
            for each, own in zip(lists, scores, strict=True)
        ]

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
            rest = (scores > 0) & self._written
            rest[strict] = False
            if len(found.fragments):
                rest &= ~np.isin(self._rows, found.fragments)
            parts.append(self._obeying(found.plan, self._ordered(rest.nonzero()[0], scores)))
        return np.concatenate(parts)[: self._depth]

    def semantic(self, lists: Sequence[SemanticCandidates], rare: Sequence[Rows]) -> list[Rows]:
        matches = np.exp(_SHARPNESS * np.concatenate([each.nearest.scores for each in lists]))
        scores = self._around.by_message([each.nearest.rows for each in lists], matches)
        return [self._semantic_list(*each) for each in zip(lists, scores, rare, strict=True)]

    def _semantic_list(self, found: SemanticCandidates, scores: Scores, singled_out: Rows) -> Rows:
        vectors = self._selection.view.vectors
        if len(singled_out):
            chunks = vectors.owned_by(singled_out[found.channels[self._table.channel[singled_out]]])
            similarities = vectors.similarities(chunks, found.query[None])[0]
            places = self._around.places(vectors.owner[chunks].astype(np.intp))
            np.maximum.at(scores, places, np.exp(_SHARPNESS * similarities + _SINGLED_OUT))
        scores *= self._prior(found.plan) ** _SEMANTIC_PRIOR_POWER
        places = ((scores > 0) & self._embedded).nonzero()[0]
        return self._obeying(found.plan, self._ordered(places, scores))[: self._depth]

    @cached_property
    def _embedded(self) -> Mask:
        return self._allowed & self._selection.view.vectors.exist_for(self._rows)

    def _obeying(self, plan: Plan, rows: Rows) -> Rows:
        return rows[plan.obeyed_by(self._selection.view, rows)] if plan.binds else rows

    def _ordered(self, places: Rows, scores: Scores) -> Rows:
        """Best first, with repeated texts moved down. Places ascend, so ties go to the newer."""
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
    return sorted_with_places(~scores.view(np.uint32))[1]
