"""What ranking and filters need to know of each message, as arrays. A row is one version."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from searchlib.index.arrays import Mask, Rows, firsts, runs
from searchlib.index.columns import Columns
from searchlib.records import LONG_AGO
from searchlib.store.source import Flag
from searchlib.text.languages import LANGUAGES, UNSPACED, as_evidence

BUCKETS = 64
NO_ROW = -1
_DEAD = 4  # beside the flags for bots and for unconfirmed messages
_FEW = 8  # values, for which comparing with each is quicker than `isin`
# By verdict. Without spaces, a word has a key for each of its characters and for each pair.
_WORDS_PER_KEY = np.array(
    [
        0.25 if LANGUAGES[place] in UNSPACED else 1
        for place in as_evidence(np.arange(256, dtype=np.uint8))[0]
    ],
    np.float32,
)


def buckets_of(ids: NDArray[np.int64]) -> NDArray[np.uint8]:
    """A stable hash of each id alone. Discord's ids have nearly constant low bits."""
    mixed = ids.astype(np.uint64)
    mixed = (mixed ^ (mixed >> np.uint64(22))) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(58)).astype(np.uint8)


def microseconds(time: datetime) -> int:
    return (time - LONG_AGO) // timedelta(microseconds=1)


def written_by(authors: NDArray[Any], ids: frozenset[int]) -> Mask:
    if len(ids) > _FEW:
        return np.isin(authors, list(ids))
    found = np.zeros(authors.shape, bool)
    for each in ids:
        found |= authors == each
    return found


@dataclass(frozen=True)
class Keys:
    """The hashes of some rows' telling terms, one row's after another's."""

    rows: Rows
    hashes: NDArray[np.uint32]
    ends: Rows

    def find(self, wanted: NDArray[np.uint32]) -> tuple[Rows, Rows]:
        """Each occurrence of a wanted hash: which it is, and its place in `hashes`."""
        # A sieve on the low bits leaves few to look for among the wanted.
        sieve = np.zeros(1 << 16, bool)
        sieve[wanted.astype(np.uint16)] = True
        likely = sieve.take(self._low_bits).nonzero()[0]
        hashes, order = self.hashes.take(likely), wanted.argsort()
        starts = wanted[order].searchsorted(hashes)
        counts = wanted[order].searchsorted(hashes, "right") - starts
        return order[runs(starts, counts)], likely.repeat(counts)

    @cached_property
    def _low_bits(self) -> Rows:
        return (self.hashes & np.uint32(0xFFFF)).astype(np.intp)


class MessageTable:
    """Never changes once made, so searches need no lock."""

    def __init__(self, columns: Columns) -> None:
        self.id = columns.read("id")
        self.revision = columns.read("revision")
        self.sent_at = columns.read("sent_at")
        self.author = columns.read("author")
        self.reply_to = columns.read("reply_to")
        self.channel = columns.read("channel")
        self.chars = columns.read("chars")
        self.flags = columns.read("flags")
        self.name = columns.read("name")
        self.addressee = columns.read("addressee")
        self.digest = columns.read("digest")
        self.bucket = columns.read("bucket")
        self.language = columns.read("language")
        self.keys_start = columns.read("keys_start")
        self.keys_count = columns.read("keys_count")
        self.keys_own = columns.read("keys_own")
        self.key = columns.read("key")
        self.channel_id = columns.read("channel_id")

        # What may keep each row from a reader, in one byte, since every search reads so many.
        self._hidden_by = self.flags.astype(np.uint8) & np.uint8(Flag.BOT | Flag.UNCONFIRMED)
        self._hidden_by[columns.read("dead_message")] = _DEAD
        live = np.flatnonzero(self.alive())
        self.count = len(live)
        self._by_id = live[np.argsort(self.id[live], kind="stable")].astype(np.int32)
        self._ids = self.id[self._by_id]

        # Live rows in reading order, channel after channel, and each row's place in that order.
        order = self.channel[self._by_id].astype(np.int64) << 32 | np.arange(self.count)
        order.sort()
        self._sequence = self._by_id[order & 0xFFFFFFFF]
        self._channel_starts = order.searchsorted(np.arange(len(self.channel_id) + 1) << 32)
        self.channel_sizes = np.diff(self._channel_starts)
        self._place = np.zeros(len(self.id), np.int32)
        self._place[self._sequence] = np.arange(self.count, dtype=np.int32)

        replies = self._by_id[(self.reply_to != 0)[self._by_id]]
        self._replies = replies[np.argsort(self.reply_to[replies], kind="stable")]
        self._replied_to = self.reply_to[self._replies]
        self.mean_keys = max(float(self.lengths(live).mean()), 1.0) if self.count else 1.0
        self._languages: dict[int, NDArray[np.float32]] = {}

    def alive(self, rows: Rows | slice = slice(None), without: int = 0) -> Mask:
        """Whether each row is current, and lacks these flags for bots and unconfirmed messages."""
        return np.asarray(self._hidden_by[rows] & (_DEAD | without) == 0)

    def lengths(self, rows: Rows) -> NDArray[np.float32]:
        """About how many telling words each row has, whether or not its script has spaces."""
        lengths = _WORDS_PER_KEY.take(self.language.take(rows))
        lengths *= self.keys_own.take(rows)
        return lengths

    def spaced(self, most: int) -> Rows:
        """Live rows at even steps of id, so the same messages in whatever order they came."""
        return self._by_id[:: self.count // most + 1].astype(np.intp)

    def rows_of(self, ids: NDArray[Any]) -> Rows:
        """The live row of each id, or NO_ROW."""
        if not self.count:
            return np.full(len(ids), NO_ROW)
        places = np.minimum(self._ids.searchsorted(ids), self.count - 1)
        return np.where(self._ids[places] == ids, self._by_id[places], NO_ROW).astype(np.intp)

    def beside(self, rows: Rows, offsets: NDArray[Any]) -> Rows:
        """The rows at each offset from these. Near a channel's ends they may be another's.

        A section of a document stands alone: at every offset, it finds itself.
        """
        steps = offsets[:, None]
        if self.count and self._ids[0] < 0:
            steps = steps * (self.id[rows] > 0)
        places = self._place[rows] + steps
        return np.asarray(self._sequence.take(places, mode="clip"), np.intp)

    def in_channels(self, codes: Rows) -> Rows:
        places = runs(self._channel_starts[codes], self.channel_sizes[codes])
        return np.asarray(self._sequence.take(places), np.intp)

    def replies(self, rows: Rows, most: int) -> tuple[Rows, Rows]:
        """The first few replies to the rows: the place of each one's parent, and its own row."""
        ids = self.id[rows]
        starts = self._replied_to.searchsorted(ids)
        counts = np.minimum(self._replied_to.searchsorted(ids, "right") - starts, most)
        parents = np.arange(len(rows)).repeat(counts)
        return parents, self._replies.take(runs(starts, counts)).astype(np.intp)

    def keys_of(self, rows: Rows) -> Keys:
        counts = self.keys_count.take(rows)
        hashes = self.key.take(runs(self.keys_start.take(rows), counts))
        return Keys(rows, hashes, counts.cumsum(dtype=np.intp))

    def has(self, rows: Rows | slice, flags: int) -> Mask:
        """Whether each row has any of the flags."""
        return np.asarray(self.flags[rows] & np.uint16(flags) != 0)

    def best(self, rows: Rows, scores: NDArray[Any], most: int) -> Rows:
        """The places of the highest scores, with ties going to the newer message."""
        if len(rows) > 2 * most:
            places = (scores >= np.partition(scores, -most)[-most]).nonzero()[0]
            return np.asarray(places[self.best(rows[places], scores[places], len(places))[:most]])
        order = (-scores).argsort()
        if firsts(scores[order]).all():
            return order[:most]
        return np.lexsort((-self.id[rows], -self.sent_at[rows], -scores))[:most]

    def channel_languages(self, without: int) -> NDArray[np.float32]:
        """How much of each channel is in each language: (channels, LANGUAGES).

        Rows with these flags for bots and unconfirmed messages are left out.
        """
        if without not in self._languages:
            places, weights = as_evidence(self.language)
            cells = self.channel * np.intp(len(LANGUAGES)) + places
            weights *= self.alive(without=without)
            amounts = np.bincount(cells, weights, len(self.channel_id) * len(LANGUAGES))
            self._languages[without] = amounts.astype(np.float32).reshape(-1, len(LANGUAGES))
        return self._languages[without]

    def channels_among(self, ids: frozenset[int]) -> Mask:
        """By channel code. Only the smaller side is looked up: that in a scope, or that outside."""
        known, codes = self._channel_codes
        most = 2 * len(ids) > len(known)
        mask = np.full(len(known), most)
        mask[np.fromiter(map(codes.get, known - ids if most else known & ids), np.intp)] = not most
        return mask

    @cached_property
    def _channel_codes(self) -> tuple[frozenset[int], dict[int, int]]:
        codes = {channel_id: code for code, channel_id in enumerate(self.channel_id.tolist())}
        return frozenset(codes), codes
