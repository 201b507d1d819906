"""Ranking that understands conversation: an answer follows the message that holds its words."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from searchlib.index.columns import Rows, Scores
from searchlib.index.messages import NO_ROW, Flag
from searchlib.search.plan import Plan
from searchlib.search.selection import Selection

# How much of a neighbour's match counts for a message, by the neighbour's offset from it.
_OFFSETS = np.array([0, -1, -2, 1, 2])
_SHARES = np.array([1.0, 0.5, 0.25, 0.3, 0.15], np.float32)
_REPLY_SHARE = 0.7
_SITTING = timedelta(minutes=30) // timedelta(microseconds=1)
_MOST_REPLIES = 5
_AUTHOR_BOOST = 1.6
_HALF_LIFE = timedelta(days=30) // timedelta(microseconds=1)


@dataclass(frozen=True, slots=True)
class Windows:
    """Messages to rank, each with the messages around it whose matches count for it."""

    targets: Rows
    members: Rows  # every row in any window, in order
    places: Rows  # for each target, its window as places in `members`; its own comes first
    shares: Scores  # the same shape; 0 where there is nobody


def windows(selection: Selection, candidates: Rows) -> Windows:
    """The windows of the candidates, and of the neighbours and replies that they may lift."""
    table = selection.view.messages
    near = table.beside(candidates, -_OFFSETS).ravel()
    targets = np.unique(np.concatenate([near, table.replies(candidates, _MOST_REPLIES)]))
    targets = targets[selection.admits(targets)]
    parents = table.rows_of(table.reply_to[targets])
    around = np.column_stack([table.beside(targets, _OFFSETS), np.maximum(parents, 0)])
    members, places = np.unique(around, return_inverse=True)
    together = (table.channel[around] == table.channel[targets, None]) & selection.visible(members)[
        places
    ]
    gaps = np.abs(table.sent_at[around[:, :-1]] - table.sent_at[targets, None])
    shares = np.column_stack([_SHARES * (gaps <= _SITTING), _REPLY_SHARE * (parents != NO_ROW)])
    shares[:, 1:] *= around[:, 1:] != targets[:, None]
    return Windows(targets, members, places, (shares * together).astype(np.float32))


def priors(selection: Selection, plan: Plan, rows: Rows, now: int | None) -> Scores:
    """How likely each message is to be wanted, whatever its words. `now` favours recent ones."""
    table = selection.view.messages
    prior = np.minimum(table.chars[rows] + 20, 300) ** 0.15 * ~table.has(rows, Flag.BLANK)
    if plan.authors:
        prior *= np.where(np.isin(table.author[rows], list(plan.authors)), _AUTHOR_BOOST, 1)
    if now is not None:
        prior *= 1 + 0.5 ** (np.maximum(now - table.sent_at[rows], 0) / _HALF_LIFE)
    return np.asarray(prior)
