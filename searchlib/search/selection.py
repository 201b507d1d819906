"""Which rows of the index one search may use."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from tantivy import Query

from searchlib.index import words
from searchlib.index.columns import Mask, Rows, Scores
from searchlib.index.messages import BUCKETS, NO_ROW, Flag, Keys, microseconds, written_by
from searchlib.index.view import View
from searchlib.records import MAX_ID
from searchlib.request import Filters, Scope
from searchlib.text.words import term_hash

ALL_BUCKETS = range(BUCKETS)
WIDE = 0.15  # from this share of the rows, masking results is quicker than filtering the search
_HITS_PER_CHANNEL = 4
_MANY_CHANNELS = 200
_RARE = 300  # matches, which are as quick to read as a filter is to make
_MOST_MASKED = 1500  # hits, beyond which a filter is quicker
_FEW_ROWS = 50_000
_SAMPLE = 512
_MOST_TIED = 50_000  # rows read to settle a tie in favour of the newest


@dataclass(frozen=True)
class Selection:
    view: View
    channels: Mask  # by the index's channel code
    unconfirmed: bool
    filters: Filters  # those on channels are already in `channels`
    withdrawn: Rows = field(default_factory=lambda: np.empty(0, np.intp))
    buckets: range = ALL_BUCKETS
    corrections: dict[str, list[str]] = field(default_factory=dict, init=False)  # of typos
    _focused: dict[Filters, "Selection"] = field(default_factory=dict, init=False)
    _held: dict[str, bool] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, view: View, scope: Scope, filters: Filters, withdrawn_ids: NDArray[np.int64]
    ) -> "Selection":
        """`withdrawn_ids` were edited or erased since the view, and count for nothing."""
        readable = map(scope.channel_ids.__contains__, view.messages.channel_codes)
        channels = np.fromiter(readable, bool, len(view.messages.channel_id))
        withdrawn = view.messages.rows_of(withdrawn_ids)
        return cls(view, channels, scope.unconfirmed, filters, withdrawn[withdrawn != NO_ROW])

    def within(self, buckets: range) -> "Selection":
        return self if buckets == self.buckets else replace(self, buckets=buckets)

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

    def visible(self, rows: Rows | slice) -> Mask:
        """Whether the reader may see each row, so that it may sway the rank of another."""
        table = self.view.messages
        mask = self.channels.take(table.channel[rows]) & table.alive[rows]
        mask &= ~table.has(rows, sum(self._unwanted))
        if len(self.withdrawn):
            mask &= ~np.isin(_indices(rows, len(table.id)), self.withdrawn)
        return np.asarray(mask)

    def admits(self, rows: Rows | slice) -> Mask:
        """Whether each row may be a hit."""
        table, filters = self.view.messages, self.filters
        mask = self.visible(rows)
        if filters.author_ids is not None:
            mask &= written_by(table.author[rows], filters.author_ids)
        if filters.after or filters.before:
            mask &= self._in_period(table.sent_at[rows])
        for flag in self._wanted:
            mask &= table.has(rows, flag)
        if self.buckets != ALL_BUCKETS:
            mask &= self.in_buckets(rows)
        return mask

    def in_buckets(self, rows: Rows | slice) -> Mask:
        buckets = self.view.messages.bucket[rows]
        return np.asarray((buckets >= self.buckets.start) & (buckets < self.buckets.stop))

    @property
    def mask(self) -> Mask:
        return self.admits(slice(None))

    @cached_property
    def few_keys(self) -> Keys | None:
        """Every admitted row's keys, where reading them all is quicker than filtering tantivy."""
        table = self.view.messages
        narrow = self.share < WIDE and self.share * len(table.id) < _FEW_ROWS
        return table.keys_of(self.rows) if narrow and self.buckets == ALL_BUCKETS else None

    @cached_property
    def rows(self) -> Rows:
        """Every admitted row. Quick when they are few."""
        table, filters = self.view.messages, self.filters
        if filters.author_ids is not None:
            rows = np.flatnonzero(written_by(table.author, filters.author_ids))
        elif filters.after or filters.before:
            rows = np.flatnonzero(self._in_period(table.sent_at))
        else:
            rows = table.in_channels(np.flatnonzero(self.channels))
        return rows[self.admits(rows)]

    @cached_property
    def channel_share(self) -> float:
        """What part of the index is in the channels, whatever the other filters."""
        table = self.view.messages
        return int(table.channel_sizes[self.channels].sum()) / max(table.count, 1)

    @property
    def sample(self) -> Rows:
        """Those of some evenly spaced rows that are admitted."""
        return self._sampled[0]

    @property
    def share(self) -> float:
        """Roughly what part of the rows in the buckets is admitted."""
        return self._sampled[1]

    def holds(self, term: str) -> bool:
        """Whether any admitted message has the term."""
        if self.few_keys:
            return term_hash(term) in self.few_keys.hashes
        if term not in self._held:
            rows, _ = self.top(words.term(term), 1, rare=self.view.words.frequency(term) < _RARE)
            self._held[term] = bool(len(rows))
        return self._held[term]

    def top(
        self, query: Query, most: int, *, newest: bool = False, rare: bool = False
    ) -> tuple[Rows, Scores]:
        """The best admitted matches, with ties going to the newer message.

        `rare` says that the whole index probably holds few matches.
        """
        table = self.view.messages
        spare = int(most * 1.25) + 8
        # Tantivy skips most of the matches only while it has no filter, so try masking first.
        limit = int(spare / max(self.share * len(self.buckets) / BUCKETS, 1e-9))
        filtered = self.share < WIDE and limit > self._filter_cost
        if filtered:
            filtered, limit = (False, _RARE) if rare else (True, spare)
        while True:
            searched = words.all_of([query, *self._limits], self._bans) if filtered else query
            rows, scores = self.view.words.top(searched, limit, newest)
            floor = scores[-1] if len(rows) == limit else -np.inf
            kept = rows < len(table.id)
            kept[kept] = self.admits(rows[kept])
            rows, scores = rows[kept], scores[kept]
            enough = len(rows) >= most
            if floor == -np.inf or (enough and (scores[most - 1] > floor or limit > _MOST_TIED)):
                best = table.best(rows, scores, most)
                return rows[best], scores[best]
            needed = 4 * limit if enough else limit * spare // max(len(rows), 1)
            if filtered or enough or needed < max(self._filter_cost, _MOST_MASKED):
                limit = min(needed, 16 * limit)
            else:
                filtered, limit = True, spare

    def _in_period(self, times: NDArray[np.int64]) -> Mask:
        after, before = self._period
        return (times >= after) & (times < before)

    @property
    def _period(self) -> tuple[int, int]:
        after, before = self.filters.after, self.filters.before
        return microseconds(after) if after else -MAX_ID, microseconds(before) if before else MAX_ID

    @property
    def _spaced(self) -> Rows:
        count = len(self.view.messages.id)
        return np.arange(0, count, count // _SAMPLE + 1)

    @cached_property
    def _sampled(self) -> tuple[Rows, float]:
        rows = self._spaced
        admitted = rows[self.admits(rows)]
        return admitted, len(admitted) / max(int(self.in_buckets(rows).sum()), 1)

    @cached_property
    def _unwanted(self) -> list[int]:
        flags = {Flag.BOT: not self.filters.bots, Flag.UNCONFIRMED: not self.unconfirmed}
        return [flag.value for flag, unwanted in flags.items() if unwanted]

    @cached_property
    def _wanted(self) -> list[int]:
        filters = self.filters
        flags = {
            Flag.PINNED: filters.pinned,
            Flag.LINK: filters.has_link,
            Flag.FILE: filters.has_file,
        }
        return [flag.value for flag, wanted in flags.items() if wanted]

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
        common = (
            self.view.messages.has(self._spaced, sum(self._unwanted)).sum() > WIDE * _SAMPLE / 2
        )
        return [words.labelled("f", self._unwanted)] if common else []


def _indices(rows: Rows | slice, count: int) -> Rows:
    return np.arange(count)[rows] if isinstance(rows, slice) else rows
