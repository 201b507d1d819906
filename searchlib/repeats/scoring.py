"""Score each post against the earlier ones, and decide which scores are high enough."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from searchlib.index.arrays import Rows, Scores
from searchlib.repeats.meaning import Meaning
from searchlib.repeats.openings import Openings
from searchlib.repeats.wording import Wording

_SIMILAR = 5  # posts that are listed even when none is sure
_MOST_REPEATED = 20  # of which only the oldest may hold the answer
_CANDIDATES = 100
_TITLE_COUNTS = 3  # times
_MEANING_SHARE = 1 / 4
# Repeats come in bursts, so a score is doubled for a post of today, and raised by half at this age.
_RECENT_DAYS = 30
_DAY = 86_400_000_000  # microseconds

# Whatever their age, two posts under the first likeness ask different things, and over the second
# the same. In between it depends on the forum, since the more posts there are, the more alike some
# are by chance. There a score must beat the best score of most of the latest posts.
_UNLIKE, _ALIKE = 0.25, 0.6
_LATEST = 100
_MOST = 0.8
_FEWEST = 20  # earlier posts, under which there is no such bar
# Among very few posts, any word that two share looks common, so their likeness comes out low.
# Less will do then, if the titles share a word: a template does not fill those.
_EARLIER_POSTS, _LEAST_LIKENESS = (1, 4, 10), (0.1, 0.2, _UNLIKE)


class Near(NamedTuple):
    post: int
    score: float
    confident: bool


class Scored(NamedTuple):
    post: int
    nearest: list[Near]  # the best first


class Scorer:
    def __init__(self, openings: Openings, meaning: Meaning | None) -> None:
        self._titles = openings.title_keys()
        self._wording = Wording([self._titles] * _TITLE_COUNTS + [openings.text_keys()])
        self._meaning = meaning
        self._days = openings.table.sent_at[openings.first] / _DAY

    def scored(self, posts: Iterable[int]) -> Iterator[Scored]:
        """For posts in rising order. What one gets does not depend on which others are given."""
        best = np.zeros(len(self._days))
        done = 0
        for post in posts:
            start = max(post - _LATEST, 0)
            for each in range(max(start, done), post + 1):
                earlier, likeness, scores = self._nearest(each)
                best[each] = scores.max(initial=0)
            done = post + 1
            bar = np.quantile(best[start:post], _MOST) if post >= _FEWEST else 0
            least = self._least_likeness(post, earlier)
            confident = (likeness >= _ALIKE) | ((likeness >= least) & (scores >= bar))
            if confident.any():  # an older post that is no less alike asks the same too
                confident |= likeness >= max(likeness[confident].min(), _UNLIKE)
            listed = np.clip(confident.sum(), _SIMILAR, _MOST_REPEATED)
            order = np.lexsort((-earlier, -scores, ~confident))[:listed]
            order = order[scores[order] > 0]
            columns = (each[order].tolist() for each in (earlier, scores, confident))
            yield Scored(post, list(map(Near, *columns)))

    def _least_likeness(self, post: int, earlier: Rows) -> Scores:
        least = np.full(len(earlier), _UNLIKE)
        if post < _EARLIER_POSTS[-1]:
            titles_agree = Wording([self._titles]).cosines(post, earlier) > 0
            least[titles_agree] = np.interp(post, _EARLIER_POSTS, _LEAST_LIKENESS)
        return least

    def _nearest(self, post: int) -> tuple[Rows, Scores, Scores]:
        """Some earlier posts, their likeness to this one, and that weighted by their age."""
        recency = 1 + 1 / (1 + np.abs(self._days[post] - self._days[:post]) / _RECENT_DAYS)
        others = np.arange(post)
        if post > _CANDIDATES:
            # Of those that share no word, the latest are taken.
            rough = (self._wording.estimates(post) + 1e-6) * recency
            others = np.argpartition(rough, -_CANDIDATES)[-_CANDIDATES:]
        likeness = self._wording.cosines(post, others)
        if self._meaning:
            meaning = self._meaning.cosines(post, others)
            both = (1 - _MEANING_SHARE) * likeness + _MEANING_SHARE * meaning
            likeness = np.where(np.isnan(meaning), likeness, both)
        return others, likeness, likeness * recency[others]
