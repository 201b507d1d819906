"""Score each post against the earlier ones, and decide which scores are high enough."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from searchlib.index.arrays import Rows, Scores
from searchlib.repeats.meaning import Meaning
from searchlib.repeats.openings import Openings
from searchlib.repeats.wording import Wording

MOST_SIMILAR = 5
_MOST_REPEATED = 3
_CANDIDATES = 100
_TITLE_SHARE = 1 / 3
_MEANING_SHARE = 1 / 2
_MEANING_SCALE = 2 / 3  # the vectors' cosine is higher than the words' for the same two posts
# Repeats come in bursts, so a score is doubled for a post of today, and raised by half at this age.
_RECENT_DAYS = 30
_DAY = 86_400_000_000  # microseconds

# How alike unrelated posts are depends on the forum, and grows with it. So a post repeats another
# if it is more like it than most of the latest posts were like any, within these limits.
_LATEST = 100
_USUAL = 0.81
_LOWEST_BAR, _HIGHEST_BAR = 0.35, 0.7
_FEWEST = 20  # earlier posts, under which the bar is the lowest


class Near(NamedTuple):
    post: int
    score: float
    confident: bool


class Scored(NamedTuple):
    post: int
    nearest: list[Near]  # the best first


class Scorer:
    def __init__(self, openings: Openings, meaning: Meaning | None) -> None:
        titles = openings.title_keys()
        self._titles = Wording(titles)
        self._wholes = Wording(titles, openings.text_keys())
        self._meaning = meaning
        self._days = openings.table.sent_at[openings.first] / _DAY

    def scored(self, posts: Iterable[int]) -> Iterator[Scored]:
        """For posts in rising order. What one gets does not depend on which others are given."""
        best = np.zeros(len(self._days))
        done = 0
        for post in posts:
            start = max(post - _LATEST, 0)
            for each in range(max(start, done), post + 1):
                earlier, scores = self._nearest(each)
                best[each] = scores.max(initial=0)
            done = post + 1
            usual = np.quantile(best[start:post], _USUAL) if post >= _FEWEST else 0
            confident = scores >= np.clip(usual, _LOWEST_BAR, _HIGHEST_BAR)
            confident[_MOST_REPEATED:] = False
            yield Scored(
                post, list(map(Near, earlier.tolist(), scores.tolist(), confident.tolist()))
            )

    def _nearest(self, post: int) -> tuple[Rows, Scores]:
        recency = 1 + 1 / (1 + np.abs(self._days[post] - self._days[:post]) / _RECENT_DAYS)
        others = np.arange(post)
        if post > _CANDIDATES:
            rough = _blend(self._wholes.estimates(post), self._titles.estimates(post), _TITLE_SHARE)
            # Of those that share no word, the latest are taken.
            others = np.argpartition((rough + 1e-6) * recency, -_CANDIDATES)[-_CANDIDATES:]
        wholes, titles = self._wholes.cosines(post, others), self._titles.cosines(post, others)
        scores = _blend(wholes, titles, _TITLE_SHARE)
        if self._meaning:
            meaning = _MEANING_SCALE * self._meaning.cosines(post, others)
            scores = np.where(np.isnan(meaning), scores, _blend(scores, meaning, _MEANING_SHARE))
        scores *= recency[others]
        order = np.lexsort((-others, -scores))[:MOST_SIMILAR]
        order = order[scores[order] > 0]
        return others[order], scores[order]


def _blend(one: Scores, other: Scores, share: float) -> Scores:
    return (1 - share) * one + share * other
