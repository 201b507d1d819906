"""How each post of a forum opens: its title, and what its author wrote before anyone replied."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from searchlib.index.arrays import Rows, firsts, runs
from searchlib.index.messages import Keys, MessageTable
from searchlib.search.row_filter import RowFilter
from searchlib.store.source import Flag

MOST_MESSAGES = 3
OPENING_SECONDS = 300  # a later message of the author's is a follow-up
_MOST_KEYS = 400  # of one message; beyond that it is a pasted log


@dataclass(frozen=True, slots=True)
class Openings:
    """The posts, oldest first. A post's number is its place in that order."""

    table: MessageTable
    first: Rows  # each post's first message
    rows: Rows  # the messages of the openings, one post's after another's
    sizes: Rows  # how many each post has of those

    def __len__(self) -> int:
        return len(self.first)

    @property
    def post_ids(self) -> NDArray[np.int64]:
        return np.asarray(self.table.channel_id[self.table.channel[self.first]])

    def title_keys(self) -> Keys:
        """The index keeps a thread's title after each message's own keys."""
        table, own = self.table, self.table.keys_own[self.first]
        counts = table.keys_count[self.first] - own
        hashes = table.key.take(runs(table.keys_start[self.first] + own, counts))
        return Keys(self.first, hashes, counts.cumsum(dtype=np.intp))

    def text_keys(self) -> Keys:
        counts = np.minimum(self.table.keys_own[self.rows], _MOST_KEYS)
        hashes = self.table.key.take(runs(self.table.keys_start[self.rows], counts))
        return Keys(self.first, hashes, counts.cumsum(dtype=np.intp)[self.sizes.cumsum() - 1])


def openings_in(index: RowFilter) -> Openings:
    """`index` allows the posts' messages, bots' too. A post that a bot began is left out."""
    table = index.view.messages
    rows = index.rows  # channel after channel, in reading order
    rows = rows[table.id[rows] > 0]  # not a document's sections
    begins = firsts(table.channel[rows])
    by_bot = table.has(rows, Flag.BOT)
    rows = rows[~by_bot & ~by_bot[begins][begins.cumsum() - 1]]

    begins = firsts(table.channel[rows])
    starts = begins.nonzero()[0]
    start = starts[begins.cumsum() - 1]  # for each row, the place of its post's first
    others = (table.author[rows] != table.author[rows[start]]).cumsum()
    opens = others == others[start]
    opens &= np.arange(len(rows)) - start < MOST_MESSAGES
    opens &= table.sent_at[rows] - table.sent_at[rows[start]] <= OPENING_SECONDS * 1_000_000

    starts = starts[table.id[rows[starts]].argsort()]
    sizes = np.bincount(start[opens], minlength=len(rows))[starts]
    return Openings(table, rows[starts], rows[runs(starts, sizes)], sizes)
