"""Ranking that understands conversation: an answer follows the message that holds its words.

Each candidate is the centre of a strip of consecutive messages. Arrays have one line for each
place in a strip and one column for each strip, so that a neighbour is only a slice away.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from searchlib.index.columns import Mask, Rows, Scores
from searchlib.index.messages import Flag, MessageTable, microseconds
from searchlib.search.plan import Plan
from searchlib.search.proposals import Scored
from searchlib.search.selection import Selection

_MICROSECOND = timedelta(microseconds=1)

# How much of a match counts for the message that comes 4, 3, 2 and 1 after it, for the message
# itself, and for those 1 and 2 before it.
_SHARES = np.array([0.3, 0.35, 0.45, 0.55, 1.0, 0.5, 0.3], np.float32)[:, None, None]
_OWN = 4
_WINDOW = len(_SHARES)
_STRIP = np.arange(1 - _WINDOW, _WINDOW)
_CENTRE = _WINDOW - 1
_TARGETS = slice(_OWN, _OWN + _WINDOW)  # the places whose window holds the centre
_WINDOWS = np.arange(_WINDOW)[:, None] + np.arange(_WINDOW)
_NEAR = slice(_OWN - 2, _OWN + 3)

_SITTING = timedelta(minutes=30) // _MICROSECOND
_TO_REPLY = 0.8
_MOST_REPLIES = 3
# Two messages are surely of one conversation if they have one author, or one answers the other.
# Otherwise that is unlikely if either answers someone else, and less likely the more people talk.
_ELSEWHERE = np.float32(0.3)
_BY_SPEAKERS = np.array([1, 1, 1, 1, 1, 0.9, 0.7, 0.5], np.float32)

# Priors, as logarithms of the factor on a score.
_LENGTH = 0.15
_QUESTION = -0.1
_PINNED = 0.25
_BY_NAMED = 0.2
_NEAR_NAMED = 0.55
_IN_PERIOD = 0.9
_RECENT = 0.7
_HALF_LIFE = timedelta(days=30) // _MICROSECOND
_REPEATED = 0.5  # the factor on an author's copies of a better-placed text


@dataclass(frozen=True, slots=True)
class Leg:
    """What differs between the legs."""

    # For the strips, how well each message matches: one block a term, or a single block.
    matches: Callable[[Rows], Scores]
    prior_power: float = 1.0
    now: int | None = None  # set to prefer recent messages


def rank(selection: Selection, plan: Plan, candidates: Rows, leg: Leg) -> Scored:
    """The candidates, and the admitted neighbours and replies that they lift, best first."""
    table = selection.view.messages
    parents, replies = table.replies(candidates, _MOST_REPLIES)
    centres = np.concatenate([candidates, replies])
    strips = table.beside(centres, _STRIP)
    present = selection.visible(strips) & (table.channel[strips] == table.channel[centres])
    times, authors = table.sent_at[strips], table.author[strips]
    together = present[_WINDOWS] & (np.abs(times[_WINDOWS] - times[_TARGETS]) <= _SITTING)
    shares = _SHARES * together * _relatedness(table, strips, authors, together)

    # Each term counts once in a window, at its best.
    matches = leg.matches(strips)
    best = (matches[:, _WINDOWS] * shares).max(axis=1)
    if len(replies):
        answered = matches[:, _CENTRE, parents] * np.float32(_TO_REPLY)
        answered *= table.channel[replies] == table.channel[candidates[parents]]
        own = best[:, _CENTRE - _OWN, len(candidates) :]
        np.maximum(own, answered, out=own)

    rows = strips[_TARGETS]
    prior = _prior(table, plan, rows, times[_TARGETS], leg.now)
    if plan.authors:
        named = _any_of(authors, plan.authors)
        prior += _NEAR_NAMED * (named[_WINDOWS[_NEAR]] & together[_NEAR]).any(axis=0)
        prior += _BY_NAMED * _any_of(authors[_TARGETS], plan.subjects)
    scores = best.sum(axis=0) * np.exp(prior * np.float32(leg.prior_power))
    kept = present[_TARGETS] & (scores > 0) & ~table.has(rows, Flag.BLANK)
    kept[_CENTRE - _OWN, : len(candidates)] = True
    rows, scores = rows[kept], scores[kept]
    if selection.is_filtered:
        kept = selection.admits(rows)
        rows, scores = rows[kept], scores[kept]
    return _in_order(table, rows, scores)


def _relatedness(
    table: MessageTable, strips: Rows, authors: NDArray[Any], together: Mask
) -> Scores:
    """For each place in each target's window, how likely the two are of one conversation."""
    ids, replied_to = table.id[strips], table.reply_to[strips]
    names, addressees = table.name[strips], table.addressee[strips]
    speakers = authors[_WINDOWS]
    related = speakers == authors[_TARGETS]
    related |= (ids[_WINDOWS] == replied_to[_TARGETS]) | (replied_to[_WINDOWS] == ids[_TARGETS])
    related |= (names[_WINDOWS] == addressees[_TARGETS]) | (addressees[_WINDOWS] == names[_TARGETS])
    directed = (replied_to != 0) | table.has(strips, Flag.ADDRESSED)
    around = slice(_CENTRE - _OWN, _CENTRE - _OWN + _WINDOW)
    heard = np.where(together[:, _CENTRE - _OWN], authors[around], authors[_CENTRE])
    heard.sort(axis=0)
    crowd = _BY_SPEAKERS[1 + (heard[1:] != heard[:-1]).sum(axis=0)]
    unrelated = np.where(directed[_WINDOWS] | directed[_TARGETS], _ELSEWHERE, crowd)
    return np.maximum(unrelated, related)


def _prior(
    table: MessageTable, plan: Plan, rows: Rows, times: NDArray[Any], now: int | None
) -> Scores:
    """How likely each message is to be wanted, whatever its words."""
    prior = _LENGTH * np.log(np.minimum(table.chars[rows], 400) + 20, dtype=np.float32)
    prior += _QUESTION * table.has(rows, Flag.QUESTION) + _PINNED * table.has(rows, Flag.PINNED)
    if plan.period:
        start, end = map(microseconds, plan.period)
        prior += _IN_PERIOD * ((times >= start) & (times < end))
    if now is not None:
        prior += _RECENT * 0.5 ** (np.maximum(now - times, 0) / _HALF_LIFE)
    return np.asarray(prior)


def _any_of(authors: NDArray[Any], ids: frozenset[int]) -> Mask:
    return np.asarray((authors[..., None] == list(ids)).any(axis=-1))


def _in_order(table: MessageTable, rows: Rows, scores: Scores) -> Scored:
    """Each row once, at its best score, with repeated texts moved down."""
    order = table.best(rows, scores, len(rows))
    order = order[np.sort(np.unique(rows[order], return_index=True)[1])]
    rows, scores = rows[order], scores[order]
    firsts = np.unique(table.digest[rows], return_index=True)[1]
    if len(firsts) == len(rows):
        return Scored(rows, scores)
    lowered = scores * _REPEATED
    lowered[firsts] = scores[firsts]
    order = np.argsort(-lowered, kind="stable")
    return Scored(rows[order], lowered[order])
