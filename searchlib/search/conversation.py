"""Who is talking to whom around a search's candidates, and so whose matches count for whom.

In chat an answer rarely holds the question's words: a message near it does. Each candidate is the
centre of a strip of consecutive messages. Arrays have one line for each place in a strip and one
column for each strip, so that a neighbour is only a slice away.
"""

from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from searchlib.index.columns import Mask, Rows, Scores, distinct
from searchlib.index.messages import Flag, MessageTable, written_by
from searchlib.search.selection import Selection

# How much of a match counts for the messages that come 4, 3, 2 and 1 after it, for the message
# itself, and for those 1 and 2 before it.
_SHARES = np.array([0.3, 0.35, 0.45, 0.55, 1.0, 0.5, 0.3], np.float32)[:, None, None]
_TO_REPLY = np.float32(0.8)
_MOST_REPLIES = 3
_SITTING = timedelta(minutes=30) // timedelta(microseconds=1)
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


def _windows(lines: NDArray[Any]) -> NDArray[Any]:
    """A view of a strip's lines by place in the window, then by target."""
    *outer, line, column = lines.strides
    shape = (*lines.shape[:-2], _WINDOW, _WINDOW, lines.shape[-1])
    return np.ndarray(shape, lines.dtype, lines, strides=(*outer, line, line, column))


class Conversations:
    """The strips around all of one search's candidates and their replies, made once for every list.

    `targets` are the messages that may be ranked, newest first. Scores come in that order.
    """

    def __init__(self, selection: Selection, candidates: Rows) -> None:
        table = selection.view.messages
        candidates = distinct(candidates)
        parents, replies = table.replies(candidates, _MOST_REPLIES)
        beside = table.channel[replies] == table.channel[candidates[parents]]
        self._centres = distinct(np.concatenate([candidates, replies[beside]]))
        self._parents = self._centres.searchsorted(candidates[parents[beside]])
        self._replies = self._centres.searchsorted(replies[beside])

        self.strips = strips = table.beside(self._centres, _STRIP)
        channels, times = table.channel.take(strips), table.sent_at.take(strips)
        present = selection.visible(strips) & (channels == channels[_CENTRE])
        self._authors = table.author.take(strips)
        self._together = _windows(present) & (_windows(times) <= times[_TARGETS] + _SITTING)
        self._together &= _windows(times) >= times[_TARGETS] - _SITTING
        self._together &= present[_TARGETS] & self._together[_CENTRE_IN_WINDOWS]
        self._shares = _SHARES * self._together * self._relatedness(table)

        rows, inverse = np.unique(strips[_TARGETS], return_inverse=True)
        newest = np.lexsort((table.id.take(rows), table.sent_at.take(rows)))[::-1]
        places = np.empty(len(rows), np.intp)
        places[newest] = np.arange(len(rows))
        self.targets: Rows = rows[newest]
        self._places = places[inverse]
        self._rows, self._places_by_row = rows, places

    def columns(self, candidates: Rows) -> Rows:
        """The strips of these candidates and of their replies."""
        chosen = np.zeros(len(self._centres), bool)
        chosen[self._centres.searchsorted(candidates)] = True
        chosen[self._replies[chosen[self._parents]]] = True
        return np.flatnonzero(chosen)

    def places(self, candidates: Rows) -> Rows:
        """Where these candidates stand in `targets`."""
        return self._places_by_row[self._rows.searchsorted(candidates)]

    def by_terms(self, columns: Rows, matches: Scores) -> Scores:
        """Sum each term's best match in each window, given a block of these strips a term."""
        best = (_windows(matches) * self._shares.take(columns, axis=2)).max(axis=1)
        place = np.full(len(self._centres), -1)
        place[columns] = np.arange(len(columns))
        parents, replies = place[self._parents], place[self._replies]
        parents, replies = parents[both := (parents >= 0) & (replies >= 0)], replies[both]
        inherited = _TO_REPLY * matches[:, _CENTRE, parents]
        best[:, _MIDDLE, replies] = np.maximum(best[:, _MIDDLE, replies], inherited)
        return self._gathered(self._places.take(columns, axis=1), best.sum(axis=0))

    def by_message(self, candidates: Rows, matches: Scores) -> Scores:
        """The best match in each window, where only the candidates match at all."""
        own = np.zeros(len(self._centres), np.float32)
        own[self._centres.searchsorted(candidates)] = matches
        scores = self._shares[_CENTRE_IN_WINDOWS] * own
        inherited = _TO_REPLY * own[self._parents]
        scores[_MIDDLE, self._replies] = np.maximum(own[self._replies], inherited)
        return self._gathered(self._places, scores)

    def near(self, authors: frozenset[int]) -> Mask:
        """Whether any of these authors speaks within two messages of each target."""
        named = _windows(written_by(self._authors, authors))
        found = np.zeros(len(self.targets), bool)
        found[self._places[(named[_NEAR] & self._together[_NEAR]).any(axis=0)]] = True
        return found

    def _gathered(self, places: Rows, scores: Scores) -> Scores:
        best = np.zeros(len(self.targets), np.float32)
        np.maximum.at(best, places.ravel(), scores.ravel())
        return best

    def _relatedness(self, table: MessageTable) -> Scores:
        """For each place in each target's window, how likely the two are of one conversation."""
        strips, authors = self.strips, self._authors
        replied_to = table.reply_to.take(strips)
        related = _windows(authors) == authors[_TARGETS]
        for source, aim in (
            (table.id.take(strips), replied_to),
            (table.name.take(strips), table.addressee.take(strips)),
        ):
            related |= _windows(source) == aim[_TARGETS]
            related |= _windows(aim) == source[_TARGETS]
        directed = (replied_to != 0) | table.has(strips, Flag.ADDRESSED)
        around = _windows(authors)[:, _MIDDLE]
        heard = np.sort(np.where(self._together[:, _MIDDLE], around, authors[_CENTRE]), axis=0)
        crowd = _BY_SPEAKERS[1 + (heard[1:] != heard[:-1]).sum(axis=0)]
        aside = _windows(directed) | directed[_TARGETS]
        return np.asarray(np.maximum(np.maximum(crowd * ~aside, _ELSEWHERE), related))
