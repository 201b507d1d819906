"""Put a question's fused hits in order by their words and their meaning together.

Fusion knows only ranks, so a message that both legs find poor passes one that a single leg is sure
of. A question is worth a closer look: every hit, and every message in its window, is compared with
it in both ways. For one phrasing and N hits:

    window, shares    (8, N)    the messages whose match counts for each hit, and how much
    words             (N,)      each term's best match in the window, as a share of the best hit's
    meaning           (N,)      a soft maximum of the window's similarities, in standard deviations
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from searchlib.index.arrays import Rows, Scores, numbered
from searchlib.search.bm25 import term_matches
from searchlib.search.candidates import (
    LEAST_SPREAD,
    Options,
    SemanticCandidates,
    TextCandidates,
)
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.fusion import Fused
from searchlib.search.priors import Priors
from searchlib.search.windows import Windows

RESCORED = 200  # hits, whatever the limit

# On the logarithm of a score, like the priors.
_WORDS_WEIGHT = 0.8
_MEANING_WEIGHT = 0.27
_SOFTNESS = 1.2
_LEAST_BEST = 0.5  # of the terms' weight. A best hit that holds less is not taken for a full match.


def rescored(
    index: FilteredIndex,
    options: Options,
    text: Sequence[TextCandidates],
    semantic: Sequence[SemanticCandidates],
    fused: Fused,
) -> Fused:
    """The same hits. Those that the model can judge trade places, and take their fusion scores."""
    judged = semantic[0].judges(index, fused.rows)
    rows = fused.rows[judged]
    if len(rows) < 2:
        return fused
    windows = Windows(index, rows)
    priors, places = Priors(index, options, windows), windows.places(rows)
    window, shares = windows.of(rows)

    evidence = np.mean([np.log(priors.of(each.plan)[places]) for each in semantic], axis=0)
    evidence += _by_meaning(index, semantic, window, shares)
    if text:
        evidence += _by_words(index, text, rows, window, shares)
    scores = np.zeros(len(windows.targets), np.float32)
    scores[places] = np.exp(evidence)

    order = fused.rows.copy()
    order[judged] = priors.ordered(np.sort(places), scores)
    found_by = dict(zip(fused.rows.tolist(), fused.found_by, strict=True))
    return replace(fused, rows=order, found_by=[found_by[row] for row in order.tolist()])


def _by_words(
    index: FilteredIndex, text: Sequence[TextCandidates], rows: Rows, window: Rows, shares: Scores
) -> Scores:
    table = index.view.messages
    read, lines = numbered(window)
    keys = table.keys_of(read)
    total = np.zeros(len(rows), np.float32)
    for each in text:
        terms = each.plan.terms
        weights = np.array([term.weight for term in terms], np.float32)
        matches = term_matches(table, keys, [term.forms for term in terms])[:, lines]
        words = weights @ (matches * shares).max(axis=1)
        best = max(words.max(), _LEAST_BEST * weights.sum(), 1e-9)
        # Fragments and stop words are no terms, so their matches would score nothing.
        words[np.isin(rows, each.fragments if terms else each.strict)] = best
        total += _WORDS_WEIGHT * words / best
    return total / len(text)


def _by_meaning(
    index: FilteredIndex, semantic: Sequence[SemanticCandidates], window: Rows, shares: Scores
) -> Scores:
    total = np.zeros(window.shape[1], np.float32)
    read, lines = numbered(np.where(shares > 0, window, window[Windows.OWN]))
    known = semantic[0].judges(index, read)
    shares = shares * known[lines]
    queries = np.array([each.query for each in semantic])
    for similarities in index.view.vectors.nearest_chunks(read, queries):
        own = similarities[lines[Windows.OWN]]
        # Models differ in the band that their similarities lie in, so the hits set the scale.
        deviations = (similarities - own.mean()) / max(own.std(), LEAST_SPREAD)
        strengths = np.exp(_SOFTNESS * np.where(known, deviations, 0).clip(-20, 20))[lines]
        mean = (shares * strengths).sum(axis=0) / shares.sum(axis=0)
        total += _MEANING_WEIGHT * np.log(mean) / _SOFTNESS
    return total / len(semantic)
