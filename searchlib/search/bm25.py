"""BM25 term by term, which ranking needs. Tantivy finds the candidates but gives only the sum."""

from collections.abc import Sequence

import numpy as np

from searchlib.index.columns import Rows, Scores
from searchlib.index.messages import MessageTable
from searchlib.text.words import term_hash

_K1, _B = 0.3, 0.7  # in chat, saying a word twice means little
_TITLE_WEIGHT = 0.3


def term_matches(table: MessageTable, rows: Rows, terms: Sequence[str]) -> Scores:
    """For each term, how well each row holds it, from 0 to 1."""
    flat = rows.ravel()
    hashes = np.array([term_hash(term) for term in terms], np.uint32)
    keys, ends = table.keys_of(flat)
    # A sieve on the low bits leaves few keys to compare with every term.
    sieve = np.zeros(1 << 16, bool)
    sieve[hashes.astype(np.uint16)] = True
    likely = np.flatnonzero(sieve.take(keys.astype(np.uint16)))
    which, found = np.nonzero(keys[likely] == hashes[:, None])
    places = likely[found]
    holders = ends.searchsorted(places, "right")
    own = table.keys_own.take(flat[holders])
    in_title = ends[holders] - places <= table.keys_count.take(flat[holders]) - own

    matches = np.zeros(len(terms) * len(flat), np.float32)
    cells = which * len(flat) + holders
    np.add.at(matches, cells, np.where(in_title, np.float32(_TITLE_WEIGHT), np.float32(1)))
    counts = matches[cells]
    matches[cells] = counts / (counts + _K1 * (1 - _B + _B * own / table.mean_keys))
    return matches.reshape(len(terms), *rows.shape)
