"""Which rows of the index one search may use."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from searchlib.index.arrays import Mask, Rows, taken
from searchlib.index.messages import BUCKETS, NO_ROW, microseconds, written_by
from searchlib.index.view import View
from searchlib.records import MAX_ID
from searchlib.request import Filters, Scope
from searchlib.store.source import Flag

ALL_BUCKETS = range(BUCKETS)
SAMPLE = 512  # rows


@dataclass
class RowFilter:
    view: View
    channels: Mask  # by the index's channel code
    unconfirmed: bool
    filters: Filters  # those on channels are already in `channels`
    withdrawn: Rows = field(default_factory=lambda: np.empty(0, np.intp))
    buckets: range = ALL_BUCKETS

    @classmethod
    def of(
        cls, view: View, scope: Scope, filters: Filters, withdrawn_ids: NDArray[np.int64]
    ) -> Self:
        """`withdrawn_ids` were edited or erased since the view, and count for nothing."""
        channels = view.messages.channels_among(scope.channel_ids)
        if not len(withdrawn_ids):
            return cls(view, channels, scope.unconfirmed, filters)
        withdrawn = view.messages.rows_of(withdrawn_ids)
        return cls(view, channels, scope.unconfirmed, filters, withdrawn[withdrawn != NO_ROW])

    def within(self, buckets: range) -> Self:
        return self if buckets == self.buckets else replace(self, buckets=buckets)

    def visible(self, rows: Rows | slice) -> Mask:
        """Whether the reader may see each row, so that it may sway the rank of another."""
        table = self.view.messages
        mask = taken(self.channels, table.channel[rows])
        mask &= table.alive(rows, without=sum(self._unwanted))
        if len(self.withdrawn):
            listed = np.arange(len(table.id))[rows] if isinstance(rows, slice) else rows
            mask &= ~np.isin(listed, self.withdrawn)
        return np.asarray(mask)

    def allows(self, rows: Rows | slice) -> Mask:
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

    @cached_property
    def rows(self) -> Rows:
        """Every allowed row. Quick when they are few."""
        table, filters = self.view.messages, self.filters
        if filters.author_ids is not None:
            rows = np.flatnonzero(written_by(table.author, filters.author_ids))
        elif filters.after or filters.before:
            rows = np.flatnonzero(self._in_period(table.sent_at))
        else:
            rows = table.in_channels(np.flatnonzero(self.channels))
        return rows[self.allows(rows)]

    @cached_property
    def channel_share(self) -> float:
        """What part of the index is in the channels, whatever the other filters."""
        table = self.view.messages
        return int(table.channel_sizes[self.channels].sum()) / max(table.count, 1)

    @property
    def channel_languages(self) -> NDArray[np.float32]:
        """How much of what the reader may see of each channel is in each language."""
        return self.view.messages.channel_languages(without=sum(self._unwanted))

    @cached_property
    def languages(self) -> NDArray[np.float32]:
        """Their sum over the channels."""
        return np.asarray(np.einsum("c,cl->l", self.channels, self.channel_languages))

    @cached_property
    def sample(self) -> Rows:
        """Those of some evenly spaced rows that are allowed."""
        return self._spaced[self.allows(self._spaced)]

    @cached_property
    def share(self) -> float:
        """Roughly what part of the live rows in the buckets is allowed."""
        return len(self.sample) / max(int(self.in_buckets(self._spaced).sum()), 1)

    def _in_period(self, times: NDArray[np.int64]) -> Mask:
        after, before = self._period
        return (times >= after) & (times < before)

    @property
    def _period(self) -> tuple[int, int]:
        after, before = self.filters.after, self.filters.before
        return microseconds(after) if after else -MAX_ID, microseconds(before) if before else MAX_ID

    @cached_property
    def _spaced(self) -> Rows:
        return self.view.messages.spaced(SAMPLE)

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
