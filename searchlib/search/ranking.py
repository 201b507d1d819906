"""Order each leg's candidates, with the neighbours and replies that they lift, into lists."""

from collections.abc import Sequence

import numpy as np

from searchlib.index.arrays import Mask, Rows, Scores
from searchlib.results import FoundBy
from searchlib.search.bm25 import term_matches
from searchlib.search.candidates import (
    LEAST_SPREAD,
    NO_ROWS,
    POOL,
    Options,
    Scored,
    SemanticCandidates,
    TextCandidates,
)
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.fusion import Votes, second_votes
from searchlib.search.plan import Plan
from searchlib.search.priors import Priors
from searchlib.search.windows import Windows
from searchlib.store.source import Flag

# These put similarities on a scale where shares and priors mean what they do for words.
_SHARPNESS = 0.4  # for each standard deviation of the nearest messages' similarities
_FURTHEST = -40  # as a logarithm; less would round to nothing
_SEMANTIC_PRIOR_POWER = 2
# A model knows little of rare words, so the semantic leg is told who holds all of them.
_SINGLED_OUT = 7.4
_MOST_SINGLED_OUT = 3


def rank(
    index: FilteredIndex,
    options: Options,
    text: Sequence[TextCandidates],
    semantic: Sequence[SemanticCandidates],
) -> list[Votes]:
    """The votes of each leg, for each phrasing."""
    lists = [each.rows for each in text] + [each.nearest.rows for each in semantic]
    rows = np.concatenate([NO_ROWS, *lists])
    if not len(rows):
        return [Votes.for_list(each.fragments[: options.depth], FoundBy.TEXT) for each in text]
    ranker = _Ranker(index, options, Windows(index, rows))
    # Several words that few messages hold together say which message is meant.
    singled_out = {
        each.plan.phrasing.text: each.strict
        for each in text
        if len(each.plan.terms) > 1 and len(each.strict) <= _MOST_SINGLED_OUT
    }
    rare = [singled_out.get(each.plan.phrasing.text, NO_ROWS) for each in semantic]
    text_lists = ranker.text(text) if text else []
    votes = [Votes.for_list(each, FoundBy.TEXT) for each in text_lists]
    if not semantic:
        return votes
    phrasings = [each.plan.phrasing.text for each in semantic]
    by_meaning = dict(zip(phrasings, ranker.semantic(semantic, rare), strict=True))
    for each, by_words in zip(text, text_lists, strict=True):
        near = by_meaning.pop(each.plan.phrasing.text, None)
        judged = semantic[0].judges(index, by_words) & (near is not None)
        votes += second_votes(by_words, judged, NO_ROWS if near is None else near)
    return votes + [Votes.for_list(each, FoundBy.SEMANTIC) for each in by_meaning.values()]


class _Ranker:
    def __init__(self, index: FilteredIndex, options: Options, around: Windows) -> None:
        self._index = index
        self._table = table = index.view.messages
        self._depth = options.depth
        self._around = around
        self._rows = rows = around.targets
        self._priors = Priors(index, options, around)
        self._allowed = index.allows(rows)
        self._written = self._allowed & ~table.has(rows, Flag.BLANK)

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
            self._text_list(each, own * self._priors.of(each.plan))
            for each, own in zip(lists, scores, strict=True)
        ]

    def _text_list(self, found: TextCandidates, scores: Scores) -> Rows:
        """Strict matches, then fragments, then the top-up."""
        strict = np.sort(self._around.places(found.strict))
        parts = [self._priors.ordered(strict, scores)]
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
            parts.append(self._obeying(found.plan, self._priors.ordered(rest.nonzero()[0], scores)))
        return np.concatenate(parts)[: self._depth]

    def semantic(self, lists: Sequence[SemanticCandidates], rare: Sequence[Rows]) -> list[Rows]:
        judged = self._allowed & lists[0].judges(self._index, self._rows)
        nearest = [
            each.nearest.take(judged[self._around.places(each.nearest.rows)]) for each in lists
        ]
        matches = np.concatenate([_matches(each.scores, each) for each in nearest])
        scores = self._around.by_message([each.rows for each in nearest], matches)
        return [
            self._semantic_list(found, near, own, singled_out, judged)
            for found, near, own, singled_out in zip(lists, nearest, scores, rare, strict=True)
        ]

    def _semantic_list(
        self, found: SemanticCandidates, nearest: Scored, scores: Scores, rare: Rows, judged: Mask
    ) -> Rows:
        if len(rare):
            places = self._around.places(rare)
            [similarities] = self._index.view.vectors.nearest_chunks(rare, found.query[None])
            scores[places] = np.fmax(scores[places], _SINGLED_OUT * _matches(similarities, nearest))
        scores *= self._priors.of(found.plan) ** _SEMANTIC_PRIOR_POWER
        rows = self._priors.ordered(((scores > 0) & judged).nonzero()[0], scores)
        return self._obeying(found.plan, rows)[: self._depth]

    def _obeying(self, plan: Plan, rows: Rows) -> Rows:
        return rows[plan.obeyed_by(self._index.view, rows)] if plan.binds else rows


def _matches(similarities: Scores, nearest: Scored) -> Scores:
    """1 for the nearest message. Models differ in their range, so the nearest set the scale."""
    if not len(nearest):
        return np.zeros_like(similarities)
    spread = max(nearest.scores[:POOL].std(), LEAST_SPREAD)
    deviations = (similarities - nearest.scores.max()) / spread
    return np.asarray(np.exp(np.clip(_SHARPNESS * deviations, _FURTHEST, 0)))
