"""What the index can say of whether a search's hits are relevant, before a model reads them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from searchlib.conversations.conversation import PAUSE
from searchlib.embeddings.cross_encoder import CrossEncoder
from searchlib.embeddings.provider import Embedder, related_from
from searchlib.index.arrays import Mask, Rows, Scores
from searchlib.index.messages import NO_ROW
from searchlib.search.bm25 import term_matches
from searchlib.search.candidates import NO_ROWS, SemanticCandidates, TextCandidates
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.forms import Forms
from searchlib.search.languages import written_in
from searchlib.search.legs import Legs
from searchlib.search.plan import Plan
from searchlib.search.terms import Term, rarity, rarity_at
from searchlib.text.questions import word_count

_NEIGHBOURS = np.array([-2, -1, 0, 1])
# What a word counts for at each of those places, and in the message that the hit replies to.
_COUNTS_FOR = np.array([0.5, 0.8, 1.0, 0.5, 0.8], np.float32)[:, None]
_LONG_WORDS = 20  # no answer repeats all of a longer question, so less of it is asked for
_UNKNOWN_PAIR = 0.3  # in a script without spaces, such a pair of letters usually spans two words
_FULL_MATCH = 0.4  # of BM25's 0 to 1. One mention in a long document is less, and counts for less.
_CORRECTED = 0.7  # what a word counts for when it is one typo from the one that was typed


@dataclass(frozen=True, slots=True)
class Evidence:
    """Each field but the first has a value for each hit."""

    searched: int  # about how many terms the channels hold
    plans: list[Plan]  # the phrasing whose words it holds most of
    shares: Scores  # of that phrasing's term weight, in the hit and around it
    exact: Mask  # it is a strict match, or holds the fragments
    close: Mask  # it may mean the same in other words, so a low share proves nothing
    readable: Mask  # by the cross-encoder: its server has embeddings on, and the language is known


def gather(
    legs: Legs,
    text: Sequence[TextCandidates],
    semantic: Sequence[SemanticCandidates],
    rows: Rows,
    embedder: Embedder | None,
    cross_encoder: CrossEncoder | None,
) -> Evidence:
    index, table = legs.index, legs.index.view.messages
    plans = [each.plan for each in text] or [plan.weighed(index.view) for plan in legs.plans]
    shares = _word_shares(index, plans, rows)
    best = [plans[at] for at in shares.argmax(axis=0)]
    matches = [found for each in text for found in (each.strict, each.fragments)]
    exact = np.isin(rows, np.concatenate([NO_ROWS, *matches]))

    close = readable = np.zeros(len(rows), bool)
    if embedder and semantic:
        queries = np.array([each.query for each in semantic])
        similarities = index.view.vectors.nearest_chunks(rows, queries).max(axis=0)
        known = semantic[0].judges(index, rows)
        # The exact matches show how near a message on the same matter comes, whatever the model.
        examples = similarities[exact & known]
        least = np.median(examples) if len(examples) else related_from(embedder)
        close = known & (similarities >= least)
    if cross_encoder:
        embedded = legs.preflight.embedded_scope.channel_ids
        channel_ids = table.channel_id[table.channel[rows]].tolist()
        readable = np.array([each in embedded for each in channel_ids], bool)
        if languages := cross_encoder.languages:
            readable &= np.array([plan.language in languages for plan in best], bool)
            readable &= written_in(index, rows, languages)
    searched = round(index.channel_share * table.count * table.mean_keys)
    return Evidence(searched, best, shares.max(axis=0), exact, close, readable)


def _word_shares(index: FilteredIndex, plans: Sequence[Plan], rows: Rows) -> Scores:
    """The share of each plan's term weight that each row's window holds: (plans, rows), 0 to 1."""
    if not len(rows):
        return np.zeros((len(plans), 0), np.float32)
    table = index.view.messages
    beside = table.beside(rows, _NEIGHBOURS)
    gaps = np.abs(table.sent_at.take(beside) - table.sent_at.take(rows))
    parents = table.rows_of(table.reply_to.take(rows))
    windows = np.vstack([beside, np.where(parents == NO_ROW, rows, parents)])  # (places, rows)
    present = index.visible(windows) & (table.channel.take(windows) == table.channel.take(rows))
    present[:-1] &= gaps <= PAUSE // timedelta(microseconds=1)
    keys = table.keys_of(windows.ravel())
    forms = list({term.forms for plan in plans for term in plan.terms})
    matches = np.minimum(term_matches(table, keys, forms) / _FULL_MATCH, 1)
    best = (matches.reshape(len(forms), *windows.shape) * _COUNTS_FOR * present).max(axis=1)
    held = dict(zip(forms, best, strict=True))

    corrections = {each for meant in index.corrections.values() for each in meant}
    shares = np.zeros((len(plans), len(rows)), np.float32)
    for at, plan in enumerate(plans):
        typed = [term for term in plan.terms if term.spelling or term.text not in corrections]
        weights = [_weight(index, plan, term, seen=held[term.forms][0] > 0) for term in typed]
        total = sum(weights) / math.sqrt(max(word_count(plan.phrasing) / _LONG_WORDS, 1))
        for term, weight in zip(typed, weights, strict=True):
            meant = map(Forms, index.corrections.get(term.spelling, ()))
            instead = [_CORRECTED * held[each] for each in meant if each in held]
            shares[at] += weight / total * np.max([held[term.forms], *instead], axis=0)
    return np.minimum(shares, 1)


def _weight(index: FilteredIndex, plan: Plan, term: Term, seen: bool) -> float:
    """A term that the scope lacks weighs as one that nobody has written.

    Otherwise a hit's verdict would tell whether the word stands in a hidden channel.
    """
    if seen or index.holds_any(term.forms):
        return term.weight
    weight = term.weight * rarity_at(index.view, 0) / rarity(index.view, term.forms, plan.language)
    is_pair = any(word.unspaced and term.text in word.joined for word in plan.phrasing.words)
    return weight * _UNKNOWN_PAIR if is_pair else weight
