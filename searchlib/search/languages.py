"""The language of a message or of a phrasing, judged with the help of what the reader may see.

The index keeps only what each text says of itself. The rest is worked out here, for each search,
so it does not depend on the order in which the messages came.
"""

from collections.abc import Collection

import numpy as np

from searchlib.index import words
from searchlib.index.arrays import Mask, Rows
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.row_filter import RowFilter
from searchlib.text.languages import (
    CLEAR_LEAD,
    ENGLISH,
    LANGUAGES,
    UNTOLD,
    as_evidence,
    shares,
    tally,
)
from searchlib.text.syntax import Phrasing

_NEIGHBOURS = np.array([-6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6])
_NEARNESS = (1 / np.sqrt(np.abs(_NEIGHBOURS)))[:, None]
_SAME_AUTHOR = 3  # times another neighbour
_CHANNEL = 1.5  # as much as this many nearest neighbours

# In votes of a phrasing's own words.
_SCOPE = 1.2  # for a language that fills the scope
_ABSENT = 0.5  # against one that is not in it
_EXAMPLES = 8  # messages that hold the words, which have CLEAR_LEAD votes between them
_MIXED = 0.95  # the share of the main language under which examples are worth their time
_MOST_GUESSED = 3


def scope_languages(index: RowFilter) -> dict[str, float]:
    """The share of each language in the searched channels, largest first."""
    return shares(index.languages)


def written_in(index: RowFilter, rows: Rows, languages: Collection[str]) -> Mask:
    """Whether each of these rows of the scope is in one of the languages."""
    return np.array([each in languages for each in LANGUAGES]).take(_languages(index, rows))


def phrasing_language(index: FilteredIndex, phrasing: Phrasing) -> str:
    """By its own words, by the scope, and if need be by the messages that hold those words."""
    scope = index.languages / max(index.languages.sum(), 1e-9)
    votes = tally(phrasing.text) + _SCOPE * scope - _ABSENT * (scope == 0)
    second, first = np.sort(votes)[-2:]
    keys = [words.term(key) for word in phrasing.words for key in word.keys]
    if keys and first - second < CLEAR_LEAD and scope.max() < _MIXED:
        rows, scores = index.top(words.any_of(keys), _EXAMPLES)
        examples = np.bincount(_languages(index, rows), scores**2, len(LANGUAGES))
        votes += CLEAR_LEAD * examples / max(examples.sum(), 1e-9)
    return LANGUAGES[int(votes.argmax())]


def stemming_languages(index: RowFilter, language: str) -> tuple[str, ...]:
    """Those besides English in which to find other forms of a phrasing's words.

    An English phrasing may be a wrong guess, or may name things in the scope's other languages.
    """
    likely = [each for each, share in scope_languages(index).items() if share > 1 - _MIXED]
    languages = likely[:_MOST_GUESSED] if language == ENGLISH else [language]
    return tuple(each for each in languages if each != ENGLISH)


def _languages(index: RowFilter, rows: Rows) -> Rows:
    """Each row's place in LANGUAGES. Its neighbours and its channel speak for one that cannot."""
    if not index.languages[1:].any():
        return np.zeros(len(rows), np.intp)
    table = index.view.messages
    own = table.language.take(rows)
    found = as_evidence(own)[0].astype(np.intp)
    untold = rows[own == UNTOLD]
    channels = table.channel.take(untold)
    votes = index.channel_languages[channels]  # (untold, LANGUAGES)
    votes *= _CHANNEL / np.maximum(votes.sum(axis=1, keepdims=True), 1e-9)

    near = table.beside(untold, _NEIGHBOURS)  # (neighbours, untold)
    places, weights = as_evidence(table.language.take(near))
    weights *= _NEARNESS * (index.visible(near) & (table.channel.take(near) == channels))
    weights *= np.where(table.author.take(near) == table.author.take(untold), _SAME_AUTHOR, 1)
    np.add.at(votes, (np.arange(len(untold)), places), weights)
    found[own == UNTOLD] = votes.argmax(axis=1)
    return found
