"""Who is talking to whom around a search's candidates, and so whose matches count for whom.

In chat an answer rarely holds the question's words: a message near it does. So a message takes a
share of the best match in its window: the 4 messages before it, itself and the 2 after. If only
the second message here matches, with 1.0:

    Ben:  Morning                      0.5    just before the match
    Ana:  What is the wifi password?   1.0
    Ben:  On the fridge                0.55   just after it
    Cleo: Morning! (a reply to Ben)    0.135  0.45, times 0.3 as it answers someone else
    Ben:  Or ask me (a reply to Ana)   0.8    a reply to the match, wherever it stands
    Ana:  Thanks (an hour later)       0      another sitting

Each candidate, and each reply to one, is the centre of a strip of 13 consecutive messages. The 7
whose window holds the centre are its targets: from 2 before it to 4 after. With C strips:

    _strips, _authors    (13, C)    [place in the strip, strip]
    _together, _shares   (7, 7, C)  [place in the window, target, strip]
    _places              (7, C)     [target, strip], giving its place in `targets`

Place w in the window of target t is line w + t of the strip, so `_by_window` copies nothing.
"""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from searchlib.conversations.conversation import PAUSE
from searchlib.index.arrays import Mask, Rows, Scores, distinct, numbered
from searchlib.index.messages import MessageTable, written_by
from searchlib.search.row_filter import RowFilter
from searchlib.store.source import Flag

# How much of a match counts for the messages that come 4, 3, 2 and 1 after it, for the message
# itself, and for those 1 and 2 before it.
_SHARES = np.array([0.3, 0.35, 0.45, 0.55, 1.0, 0.5, 0.3], np.float32)[:, None, None]
_TO_REPLY = np.float32(0.8)
_MOST_REPLIES = 3
_SITTING = PAUSE // timedelta(microseconds=1)
# Two messages are surely of one conversation if they have one author, or one answers the other.
# Otherwise that is unlikely if either answers someone else, and less likely the more people talk.
_ELSEWHERE = np.float32(0.3)
_BY_SPEAKERS = np.array([1, 1, 1, 1, 1, 0.9, 0.7, 0.5], np.float32)

_WINDOW = len(_SHARES)
_OWN = 4  # a message's place in its own window
_NEAR = slice(_OWN - 2, _OWN + 3)
_STRIP = np.arange(1 - _WINDOW, _WINDOW)
_CENTRE = _WINDOW - 1
_TARGETS = slice(_OWN, _OWN + _WINDOW)  # the places in a strip whose window holds its centre
_MIDDLE = _CENTRE - _OWN  # the centre's place among those
_CENTRE_IN_WINDOWS = (np.arange(_WINDOW)[::-1], np.arange(_WINDOW))


def _by_window(lines: NDArray[Any]) -> NDArray[Any]:
    """A view of a strip's lines by window and target: (13, C) as (7, 7, C)."""
    *outer, line, column = lines.strides
    shape = (*lines.shape[:-2], _WINDOW, _WINDOW, lines.shape[-1])
    return np.ndarray(shape, lines.dtype, lines, strides=(*outer, line, line, column))


def previous(index: RowFilter, rows: Rows) -> tuple[Rows, Mask]:
    """The row before each, and whether it is visible and of the same sitting."""
    table = index.view.messages
    [before] = table.beside(rows, np.array([-1]))
    together = index.visible(before) & (table.channel.take(before) == table.channel.take(rows))
    together &= table.sent_at.take(rows) - table.sent_at.take(before) <= _SITTING
    return before, together & (before != rows)


class Windows:
    """The strips around all of one search's candidates and their replies, made once for every list.

    `targets` are the messages that may be ranked, newest first. Scores come in that order.
    """

    OWN = _OWN

    def __init__(self, index: RowFilter, candidates: Rows) -> None:
        table = index.view.messages
        candidates = distinct(candidates)
        parents, replies = table.replies(candidates, _MOST_REPLIES)
        beside = table.channel[replies] == table.channel[candidates[parents]]
        self._centres = distinct(np.concatenate([candidates, replies[beside]]))
        self._parents = self._centres.searchsorted(candidates[parents[beside]])
        self._replies = self._centres.searchsorted(replies[beside])

        self._strips = strips = table.beside(self._centres, _STRIP)
        channels, times = table.channel.take(strips), table.sent_at.take(strips)
        present = index.visible(strips) & (channels == channels[_CENTRE])
        repeated = strips[:-1] == strips[1:]  # past either end of the table, its last row repeats
        present[:_CENTRE] &= ~repeated[:_CENTRE]
        present[_CENTRE + 1 :] &= ~repeated[_CENTRE:]
        self._authors = table.author.take(strips)
        # Both are visible and of one sitting, and so is the centre.
        self._together = _by_window(present) & (_by_window(times) <= times[_TARGETS] + _SITTING)
        self._together &= _by_window(times) >= times[_TARGETS] - _SITTING
        self._together &= present[_TARGETS] & self._together[_CENTRE_IN_WINDOWS]
        self._shares = _SHARES * self._together * self._relatedness(table)

        rows, inverse = numbered(strips[_TARGETS])
        newest = np.lexsort((table.id.take(rows), table.sent_at.take(rows)))[::-1]
        places = np.empty(len(rows), np.intp)
        places[newest] = np.arange(len(rows))
        self.targets: Rows = rows[newest]
        self._places = places[inverse]
        self._rows, self._places_by_row = rows, places

    def columns(self, lists: Sequence[Rows]) -> Mask:
        """For each list of candidates, which strips are theirs or their replies'."""
        chosen = np.zeros((len(lists), len(self._centres)), bool)
        chosen[self._cells(lists)] = True
        chosen[:, self._replies] |= chosen[:, self._parents]
        return chosen

    def places(self, candidates: Rows) -> Rows:
        """Where these candidates stand in `targets`."""
        return self._places_by_row[self._rows.searchsorted(candidates)]

    def of(self, candidates: Rows) -> tuple[Rows, Scores]:
        """The rows and shares, (8, N), of each one's window and then of what it replies to."""
        rows = np.concatenate([self._strips[_MIDDLE : _MIDDLE + _WINDOW], self._centres[None]])
        shares = np.zeros(rows.shape, np.float32)
        shares[:_WINDOW] = self._shares[:, _MIDDLE]
        rows[-1, self._replies], shares[-1, self._replies] = self._centres[self._parents], _TO_REPLY
        columns = self._centres.searchsorted(candidates)
        return rows[:, columns], shares[:, columns]

    def by_terms(
        self, columns: Mask, weights: Scores, matches_of: Callable[[Rows], Scores]
    ) -> Scores:
        """For each list, the weighted sum of each term's best match in each window.

        `columns` is (lists, C), `weights` is (lists, terms), and `matches_of` gives (terms, rows).
        The result is (lists, targets).
        """
        wanted: Mask = np.logical_or.reduce(columns)
        used, among_used = wanted.nonzero()[0], wanted.cumsum() - 1
        strips, shares = self._strips.take(used, axis=1), self._shares.take(used, axis=2)
        matches = matches_of(strips.ravel()).reshape(weights.shape[1], *strips.shape)
        best = matches[:, :_WINDOW] * shares[0]  # (terms, 7 targets, strips in use)
        for place in range(1, _WINDOW):
            np.maximum(best, matches[:, place : place + _WINDOW] * shares[place], out=best)
        sums = np.einsum("lt,twc->wlc", weights, best)  # (7 targets, lists, strips in use)
        # A reply takes on its parent's matches, in the lists that have both.
        both = columns[:, self._parents] & columns[:, self._replies]
        numbers, pairs = both.nonzero()
        parents, replies = among_used[self._parents[pairs]], among_used[self._replies[pairs]]
        lifted = np.maximum(best[:, _MIDDLE, replies], _TO_REPLY * matches[:, _CENTRE, parents])
        sums[_MIDDLE, numbers, replies] = np.einsum("pt,tp->p", weights[numbers], lifted)
        numbers, centres = columns.nonzero()
        return self._gathered(len(columns), numbers, centres, sums[:, numbers, among_used[centres]])

    def by_message(self, lists: Sequence[Rows], matches: Scores) -> Scores:
        """For each list, the best match in each window, where only its candidates match at all.

        `matches` are the candidates', one list's after another's. The result is (lists, targets).
        """
        own = np.zeros((len(lists), len(self._centres)), np.float32)
        own[self._cells(lists)] = matches
        lifted = own.copy()
        inherited = _TO_REPLY * own[:, self._parents]
        lifted[:, self._replies] = np.maximum(own[:, self._replies], inherited)
        numbers, centres = (lifted > 0).nonzero()
        scores = self._shares[_CENTRE_IN_WINDOWS].take(centres, axis=1) * own[numbers, centres]
        scores[_MIDDLE] = lifted[numbers, centres]
        return self._gathered(len(lists), numbers, centres, scores)

    def near(self, authors: frozenset[int]) -> Mask:
        """Whether any of these authors speaks within two messages of each target."""
        named = _by_window(written_by(self._authors, authors))
        found = np.zeros(len(self.targets), bool)
        found[self._places[(named[_NEAR] & self._together[_NEAR]).any(axis=0)]] = True
        return found

    def _cells(self, lists: Sequence[Rows]) -> tuple[Rows, Rows]:
        """Each candidate's list, and its strip."""
        numbers = np.repeat(np.arange(len(lists)), [len(each) for each in lists])
        return numbers, self._centres.searchsorted(np.concatenate(lists))

    def _gathered(self, count: int, numbers: Rows, centres: Rows, scores: Scores) -> Scores:
        """Each target's best score in each list, given those of some strips' targets."""
        best = np.zeros((count, len(self.targets)), np.float32)
        places = self._places.take(centres, axis=1) + numbers * len(self.targets)
        np.maximum.at(best.ravel(), places.ravel(), scores.ravel())
        return best

    def _relatedness(self, table: MessageTable) -> Scores:
        """For each place in each target's window, how likely the two are of one conversation."""
        strips, authors = self._strips, self._authors
        replied_to = table.reply_to.take(strips)
        related = _by_window(authors) == authors[_TARGETS]
        for source, aim in (
            (table.id.take(strips), replied_to),
            (table.name.take(strips), table.addressee.take(strips)),
        ):
            related |= _by_window(source) == aim[_TARGETS]
            related |= _by_window(aim) == source[_TARGETS]
        directed = (replied_to != 0) | table.has(strips, Flag.ADDRESSED)
        around = _by_window(authors)[:, _MIDDLE]
        heard = np.sort(np.where(self._together[:, _MIDDLE], around, authors[_CENTRE]), axis=0)
        crowd = _BY_SPEAKERS[1 + (heard[1:] != heard[:-1]).sum(axis=0)]  # by distinct authors
        aside = _by_window(directed) | directed[_TARGETS]
        unrelated = np.maximum(crowd * ~aside, _ELSEWHERE)
        return np.asarray(np.maximum(unrelated, related))  # 1 where they are related
