"""Find words among the rows that one search may use, in the quickest of three ways.

A wide scope masks what tantivy finds, a narrower one filters inside it, and a few rows are read.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

import numpy as np
from tantivy import Query

from searchlib.index import words
from searchlib.index.arrays import Mask, Rows, Scores
from searchlib.index.messages import BUCKETS, Keys
from searchlib.request import Filters
from searchlib.search.bm25 import hashes_of
from searchlib.search.forms import Forms
from searchlib.search.row_filter import ALL_BUCKETS, SAMPLE, RowFilter
from searchlib.text.words import term_hash

WIDE = 0.15  # from this share of the rows, masking results is quicker than filtering the search
_HITS_PER_CHANNEL = 4
_MANY_CHANNELS = 200
_RARE = 300  # matches, which are as quick to read as a filter is to make
_GLANCE = 24  # matches, among which a word is nearly always found in scope
_MOST_MASKED = 1500  # hits, beyond which a filter is quicker
_FEW_ROWS = 50_000
_MOST_TIED = 50_000  # rows read to settle a tie in favour of the newest


@dataclass
class FilteredIndex(RowFilter):
    # What one search has worked out already, for its other phrasings.
    corrections: dict[str, list[str]] = field(default_factory=dict, init=False)  # of typos
    _focused: dict[Filters, "FilteredIndex"] = field(default_factory=dict, init=False)
    matches: dict[Forms, Scores] = field(default_factory=dict, init=False)  # among the few keys
    _held: dict[str, bool] = field(default_factory=dict, init=False)
    _seen_share: float | None = field(default=None, init=False)  # of matches that were allowed

    def focused(
        self, authors: frozenset[int], period: tuple[datetime, datetime] | None
    ) -> "FilteredIndex":
        """The part that is by these authors, if any are given, and in the period."""
        filters = self.filters
        if authors:
            allowed = authors if filters.author_ids is None else authors & filters.author_ids
            filters = replace(filters, author_ids=allowed)
        if period:
            after, before = filters.after or period[0], filters.before or period[1]
            filters = replace(filters, after=max(after, period[0]), before=min(before, period[1]))
        if filters not in self._focused:  # a search's legs and phrasings name the same members
            self._focused[filters] = replace(self, filters=filters)
        return self._focused[filters]

    @cached_property
    def few_keys(self) -> Keys | None:
        """Every allowed row's keys, where reading them all is quicker than filtering tantivy."""
        table = self.view.messages
        narrow = self.share < WIDE and self.share * table.count < _FEW_ROWS
        return table.keys_of(self.rows) if narrow and self.buckets == ALL_BUCKETS else None

    def holds(self, term: str) -> bool:
        """Whether any allowed message has the term."""
        if self.few_keys:
            return term_hash(term) in self.few_keys.hashes
        if term not in self._held:
            some, _ = self.view.words.top(words.term(term), _GLANCE)
            held = some[self._usable(some)]
            if not len(held) and len(some) == _GLANCE:
                held, _ = self.top(words.term(term), 1, newest=True)
            self._held[term] = len(held) > 0
        return self._held[term]

    def holds_any(self, forms: Forms) -> bool:
        if (held := self.holds(forms.own)) or len(terms := list(forms.strict)) == 1:
            return held
        if self.few_keys:
            return len(self.few_keys.find(hashes_of(terms))[0]) > 0
        return len(self.top(words.any_term(terms), 1, newest=True)[0]) > 0

    def top(
        self, query: Query, most: int, *, newest: bool = False, rare: bool = False
    ) -> tuple[Rows, Scores]:
        """The best allowed rows and their scores, both of shape (most,) or shorter.

        Tantivy skips most matches only while it has no filter. So this first fetches too many and
        masks them, and filters inside tantivy only where that would take too many. `rare` says
        that the whole index probably holds few matches. Ties for the last place go to the newer.

        Say `most` is 10 and half the rows are allowed. To keep 20, with some to spare, it fetches
        40. If only 4 of those are allowed, it fetches 40 * 20 / 4 = 200. The next call expects
        a tenth to be allowed, which is under WIDE, so it filters inside tantivy and fetches 20.
        """
        to_keep = int(most * 1.25) + 8
        share = self._seen_share
        if share is None:
            share = self.share * len(self.buckets) / BUCKETS
        limit = int(to_keep / max(share, 1e-9))
        filtered = share < WIDE and limit > self._filter_cost
        if filtered:
            limit = to_keep
        if rare:
            filtered, limit = False, max(_RARE, limit)
        while True:
            searched = words.all_of([query, *self._limits], self._bans) if filtered else query
            fetched, fetched_scores = self.view.words.top(searched, limit, newest)
            if not len(fetched):
                return fetched, fetched_scores
            kept = self._usable(fetched)
            rows, scores = fetched[kept], fetched_scores[kept]
            enough = len(rows) >= most
            # A match that was not fetched may tie with the last one that was, and be newer.
            settled = enough and (scores[most - 1] > fetched_scores[-1] or limit > _MOST_TIED)
            if settled or len(fetched) < limit:
                return self._cut(rows, scores, most)
            if not (enough or filtered or rare):  # the subject is mostly discussed elsewhere
                self._seen_share = len(rows) / limit
            needed = 4 * limit if enough else limit * to_keep // max(len(rows), 1)
            if filtered or needed < max(self._filter_cost, _MOST_MASKED) or not self._limits:
                limit = min(needed, 16 * limit)
            else:
                filtered = True
                limit = 4 * to_keep if enough else to_keep

    def _cut(self, rows: Rows, scores: Scores, most: int) -> tuple[Rows, Scores]:
        """The first rows of a sorted list. Of those that tie for the last place, the newest."""
        if len(rows) > most and scores[most - 1] == scores[most]:
            tied = (scores == scores[most]).nonzero()[0]
            rows[tied] = rows[tied[self.view.messages.best(rows[tied], scores[tied], len(tied))]]
        return rows[:most], scores[:most]

    def _usable(self, rows: Rows) -> Mask:
        """Tantivy may be a commit ahead of the tables."""
        known = rows < len(self.view.messages.id)
        if known.all():
            return self.allows(rows)
        known[known] = self.allows(rows[known])
        return known

    @cached_property
    def _listed_channels(self) -> Rows | None:
        """The channels for tantivy to filter by, unless masking afterwards is quicker."""
        if self.channel_share > 1 / 2:
            return None
        codes = np.flatnonzero(self.channels)
        return None if self.filters.author_ids and len(codes) > _MANY_CHANNELS else codes

    @property
    def _filter_cost(self) -> int:
        """As a number of hits that could be read and masked in the same time."""
        channels = self._listed_channels
        return 0 if channels is None else _HITS_PER_CHANNEL * len(channels)

    @cached_property
    def _limits(self) -> list[Query]:
        filters = self.filters
        limits = [words.labelled("f", [flag]) for flag in self._wanted]
        if self._listed_channels is not None:
            limits.append(words.labelled("c", self._listed_channels.tolist()))
        if filters.author_ids is not None:
            limits.append(words.labelled("a", filters.author_ids))
        if filters.after or filters.before:
            limits.append(words.sent_between(*self._period))
        if self.buckets != ALL_BUCKETS:
            limits.append(words.labelled("b", self.buckets))
        return limits

    @cached_property
    def _bans(self) -> list[Query]:
        """Unwanted kinds of message, where they are too many to mask afterwards."""
        common = self.view.messages.has(self._spaced, sum(self._unwanted)).sum() > WIDE * SAMPLE / 2
        return [words.labelled("f", self._unwanted)] if common else []
