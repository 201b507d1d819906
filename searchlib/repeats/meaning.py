"""How alike two posts' vectors are, once what the forum's posts have in common is taken out."""

from collections.abc import Mapping

import numpy as np

from searchlib.embeddings.provider import normalised
from searchlib.index.arrays import Mask, Rows, Scores
from searchlib.index.vectors import VectorTable
from searchlib.records import Vectors

MOST_CHUNKS = 3  # of a post's first message
_TYPICAL = 100  # the latest posts, whose mean is what all have in common
_FEWEST = 10  # earlier posts with vectors, under which their mean says nothing


class Meaning:
    """Every model finds two posts of one forum alike, and the more so if they share a template.

    So vectors are measured from the forum's mean, which also puts all models on one scale.
    """

    def __init__(
        self, vectors: VectorTable, first: Rows, usable: Mask, fresh: Mapping[int, Vectors]
    ) -> None:
        """`first` is each post's first message. Posts in `fresh` have no stored vector yet."""
        self._vectors = vectors
        self._first = first
        self._usable = usable
        self._fresh = fresh
        self._embedded = usable.nonzero()[0]

    def cosines(self, post: int, others: Rows) -> Scores:
        """NaN where the two cannot be compared."""
        cosines = np.full(len(others), np.nan)
        latest = self._embedded[: self._embedded.searchsorted(post)][-_TYPICAL:]
        if len(latest) < _FEWEST or not (self._usable[post] or post in self._fresh):
            return cosines
        own = self._fresh[post] if post in self._fresh else self._stored(np.array([post]))[0]
        centre = self._stored(latest).mean(axis=0)
        known = self._usable[others]
        theirs = normalised(self._stored(others[known]) - centre)
        cosines[known] = np.vecdot(theirs, normalised(own - centre))
        return cosines

    def _stored(self, posts: Rows) -> Vectors:
        """The mean of each post's first chunks. A template may fill the very first."""
        vectors, rows = self._vectors, self._first[posts]
        chunks = vectors.first_of(rows)[:, None] + np.arange(MOST_CHUNKS)
        own = chunks < len(vectors)
        chunks[~own] = 0
        own &= (vectors.owner[chunks] == rows[:, None]) & vectors.alive[chunks]
        floats = vectors.floats(chunks.ravel()).reshape(*chunks.shape, vectors.width)
        return normalised((floats * own[..., None]).sum(axis=1))
