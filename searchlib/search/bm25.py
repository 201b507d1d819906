"""BM25 term by term, which ranking needs. Tantivy finds the candidates but gives only the sum."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from searchlib.index.arrays import Scores
from searchlib.index.messages import Keys, MessageTable
from searchlib.search.forms import Forms
from searchlib.text.words import term_hash

_K1, _B = 0.3, 0.7  # in chat, saying a word twice means little
_TITLE_WEIGHT = 0.3


def hashes_of(terms: Sequence[str]) -> NDArray[np.uint32]:
    return np.fromiter(map(term_hash, terms), np.uint32, len(terms))


def term_matches(table: MessageTable, keys: Keys, terms: Sequence[Forms]) -> Scores:
    """For each term, how well each of the keys' rows holds it, from 0 to 1."""
    rows, ends = keys.rows, keys.ends
    forms = [each.weights for each in terms]
    found, places = keys.find(hashes_of([form for each in forms for form in each]))
    which = np.arange(len(terms)).repeat(list(map(len, forms)))[found]
    worth = np.array([weight for each in forms for weight in each.values()], np.float32)[found]
    holders = ends.searchsorted(places, "right")
    own = table.keys_own.take(rows[holders])
    in_title = ends[holders] - places <= table.keys_count.take(rows[holders]) - own

    matches = np.zeros(len(terms) * len(rows), np.float32)
    cells = which * len(rows) + holders
    np.add.at(matches, cells, np.where(in_title, _TITLE_WEIGHT * worth, worth))
    counts = matches[cells]
    matches[cells] = counts / (
        counts + _K1 * (1 - _B + _B * table.lengths(rows[holders]) / table.mean_keys)
    )
    return matches.reshape(len(terms), len(rows))
