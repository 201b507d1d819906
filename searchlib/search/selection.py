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
from searchlib.search.admission import ALL_BUCKETS, SAMPLE, Admission
from searchlib.text.words import term_hash

WIDE = 0.15  # from this share of the rows, masking results is quicker than filtering the search
_HITS_PER_CHANNEL = 4
_MANY_CHANNELS = 200
_RARE = 300  # matches, which are as quick to read as a filter is to make
_GLANCE = 24  # matches, among which a word is nearly always found in scope
_MOST_MASKED = 1500  # hits, beyond which a filter is quicker
_FEW_ROWS = 50_000
_MOST_TIED = 50_000  # rows read to settle a tie in favour of the newest


@dataclass(frozen=True)
class Selection(Admission):
    # What one search has worked out already, for its other phrasings.
    corrections: dict[str, list[str]] = field(default_factory=dict, init=False)  # of typos
    _focused: dict[Filters, "Selection"] = field(default_factory=dict, init=False)
    matches: dict[str, Scores] = field(default_factory=dict, init=False)  # among the few keys
    _held: dict[str, bool] = field(default_factory=dict, init=False)
    _masked: dict[str, float] = field(default_factory=dict, init=False)

    def focused(
        self, authors: frozenset[int], period: tuple[datetime, datetime] | None
    ) -> "Selection":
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
        """Every admitted row's keys, where reading them all is quicker than filtering tantivy."""
        table = self.view.messages
        narrow = self.share < WIDE and self.share * table.count < _FEW_ROWS
        return table.keys_of(self.rows) if narrow and self.buckets == ALL_BUCKETS else None

    def holds(self, term: str) -> bool:
        """Whether any admitted message has the term."""
        if self.few_keys:
            return term_hash(term) in self.few_keys.hashes
        if term not in self._held:
            some, _ = self.view.words.top(words.term(term), _GLANCE)
            self._held[term] = bool(self._usable(some).any()) or (
                len(some) == _GLANCE and len(self.top(words.term(term), 1, newest=True)[0]) > 0
            )
        return self._held[term]

    def top(
        self, query: Query, most: int, *, newest: bool = False, rare: bool = False
    ) -> tuple[Rows, Scores]:
        """The best admitted matches, with the last places going to the newer messages.

        `rare` says that the whole index probably holds few matches.
        """
        spare = int(most * 1.25) + 8
        # Tantivy skips most of the matches only while it has no filter, so try masking first.
        share = self._masked.get("share", self.share * len(self.buckets) / BUCKETS)
        limit = int(spare / max(share, 1e-9))
        filtered = share < WIDE and limit > self._filter_cost
        if rare:
            filtered, limit = False, max(_RARE, spare) if filtered else max(_RARE, limit)
        elif filtered:
            limit = spare
        while True:
            searched = words.all_of([query, *self._limits], self._bans) if filtered else query
            rows, scores = self.view.words.top(searched, limit, newest)
            if not len(rows):
                return rows, scores
            floor = scores[-1] if len(rows) == limit else -np.inf
            kept = self._usable(rows)
            rows, scores = rows[kept], scores[kept]
            enough = len(rows) >= most
            if floor == -np.inf or (enough and (scores[most - 1] > floor or limit > _MOST_TIED)):
                return self._cut(rows, scores, most)
            if not (enough or filtered or rare):  # the subject is mostly discussed elsewhere
                self._masked["share"] = len(rows) / limit
            needed = 4 * limit if enough else limit * spare // max(len(rows), 1)
            if filtered or needed < max(self._filter_cost, _MOST_MASKED) or not self._limits:
                limit = min(needed, 16 * limit)
            else:
                filtered, limit = True, 4 * spare if enough else spare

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
            return self.admits(rows)
        known[known] = self.admits(rows[known])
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
        return (
            0 if self._listed_channels is None else _HITS_PER_CHANNEL * len(self._listed_channels)
        )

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
