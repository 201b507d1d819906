"""How alike two posts' words are: a TF-IDF cosine, with the counts as they stood at the time."""

from collections.abc import Sequence

import numpy as np

from searchlib.index.arrays import Rows, Scores, firsts, runs
from searchlib.index.messages import Keys
from searchlib.search.bm25 import hashes_of
from searchlib.text.stems import stems

_LATELY = 50  # posts
_COINCIDENCE = 3  # so many of those may share a word before it counts as common
_MOST_POSTINGS = 20_000  # read for an estimate, from the rarest words on
# Any post may say these, which a young forum's own counts do not show yet.
_PLEAS = "hi hello help please question issue problem need anyone someone urgent thanks"


class Wording:
    """The terms of a forum's posts, by post and by term. Posts are compared in rising order.

    A word weighs less the more posts hold it, so a template that most share weighs nearly nothing.
    Its share of the latest posts counts too, so that a template soon fades when it is new.
    """

    def __init__(self, parts: Sequence[Keys]) -> None:
        """Each part has some keys of every post."""
        count = len(parts[0].rows)
        cells = np.concatenate(
            [
                each.hashes.astype(np.uint64) << np.uint64(32)
                | np.arange(count, dtype=np.uint64).repeat(np.diff(each.ends, prepend=0))
                for each in parts
            ]
        )
        cells.sort()
        distinct = firsts(cells).nonzero()[0]
        repeats = np.diff(distinct, append=len(cells))
        cells = cells[distinct]
        new_term = firsts(cells >> np.uint64(32))

        # A cell is one term of one post. These are in order of term, and then of post.
        self._holders = cells.astype(np.uint32)
        self._term_starts = new_term.nonzero()[0]
        hashes = cells[self._term_starts] >> np.uint64(32)
        self._telling = ~np.isin(hashes, hashes_of(stems(_PLEAS.split())))  # by term
        # And these in order of post.
        order = self._holders.astype(np.min_scalar_type(count)).argsort(kind="stable")
        self._terms = (new_term.cumsum() - 1)[order]
        self._counts = 1 + np.log(repeats[order], dtype=np.float32)
        self._sizes = np.bincount(self._holders, minlength=count)
        self._bounds = np.append(0, self._sizes.cumsum())

        self._seen = 0  # how many posts the next two have counted
        self._holding = np.zeros(len(self._term_starts), np.intp)
        self._holding_lately = self._holding.copy()

    def estimates(self, post: int) -> Scores:
        """A quick score for each earlier post, by which to choose some for `cosines`."""
        self._count_up_to(post)
        cells = np.arange(self._bounds[post], self._bounds[post + 1])
        cells = cells[self._holding[self._terms[cells]].argsort(kind="stable")]
        terms = self._terms[cells]
        earlier, weights = (
            self._holding[terms] - 1,
            self._counts[cells] * self._rarities(terms) ** 2,
        )
        earlier[earlier.cumsum() - earlier > _MOST_POSTINGS] = 0
        holders = self._holders[runs(self._term_starts[terms], earlier)]
        shared = np.bincount(holders, weights.repeat(earlier), post)
        return np.asarray(shared / np.sqrt(self._sizes[:post] + 1))

    def cosines(self, post: int, others: Rows) -> Scores:
        self._count_up_to(post)
        posts = np.append(others, post)
        cells = runs(self._bounds[posts], self._sizes[posts])
        owners = np.arange(len(posts)).repeat(self._sizes[posts])
        terms = self._terms[cells]
        weights = self._counts[cells] * self._rarities(terms)
        own = owners == len(others)
        if not own.any():
            return np.zeros(len(others))
        places = np.minimum(terms[own].searchsorted(terms), own.sum() - 1)
        shared = weights * weights[own][places] * (terms[own][places] == terms)
        lengths = np.sqrt(np.bincount(owners, weights**2))
        return np.asarray(np.bincount(owners, shared) / np.maximum(lengths * lengths[-1], 1e-9))[
            :-1
        ]

    def _rarities(self, terms: Rows) -> Scores:
        overall = self._holding[terms] / (self._seen + 1)
        lately = (self._holding_lately[terms] - _COINCIDENCE) / _LATELY
        return np.asarray(-np.log(np.maximum(overall, lately)) * self._telling[terms])

    def _count_up_to(self, post: int) -> None:
        """Count this post and all before it."""
        seen, now = self._seen, post + 1
        added = self._terms_of(seen, now)
        np.add.at(self._holding, added, 1)
        np.add.at(self._holding_lately, added, 1)
        faded = self._terms_of(max(seen - _LATELY, 0), max(now - _LATELY, 0))
        np.subtract.at(self._holding_lately, faded, 1)
        self._seen = now

    def _terms_of(self, start: int, stop: int) -> Rows:
        return np.asarray(self._terms[self._bounds[start] : self._bounds[stop]])
