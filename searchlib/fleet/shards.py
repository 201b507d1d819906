"""Scan a shard, which is a range of buckets, and merge shards' lists. Rows stay on their node."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from searchlib.fleet.wire import Lists, Task
from searchlib.index.messages import NO_ROW
from searchlib.search import semantic_leg, text_leg
from searchlib.search.candidates import NO_ROWS, Scored, combined
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.semantic_leg import Nearest
from searchlib.search.text_leg import Proposed

ShardLists = list[Nearest]  # in this node's rows; those of the text leg have no starts


def scan(index: FilteredIndex, buckets: range, task: Task) -> ShardLists:
    index = index.within(buckets)
    if not task.plans:
        return semantic_leg.propose(index, np.array(task.queries), task.options.pool)
    found = [text_leg.propose(index, plan, task.options) for plan in task.plans]
    return [Nearest(tier, NO_ROWS) for each in found for tier in (each.strict, each.loose)]


def by_id(index: FilteredIndex, shard: ShardLists) -> Lists:
    return Lists(
        tuple(len(each.messages) for each in shard),
        index.view.messages.id[np.concatenate([each.messages.rows for each in shard])],
        np.concatenate([each.messages.scores for each in shard]),
        np.concatenate([each.starts for each in shard]),
    )


def by_row(index: FilteredIndex, lists: Lists) -> ShardLists | None:
    """None if the peer proposes what this node would not, and so may have cut what it would."""
    view = index.view
    rows = view.messages.rows_of(lists.ids)
    if (rows == NO_ROW).any() or not index.allows(rows).all():
        return None
    if len(lists.starts) and (view.vectors.first_of(rows) == NO_ROW).any():
        return None
    parts = [slice(*ends) for ends in pairwise(accumulate(lists.lengths, initial=0))]
    return [Nearest(Scored(rows[part], lists.scores[part]), lists.starts[part]) for part in parts]


def text_of(index: FilteredIndex, shards: Sequence[ShardLists], most: int) -> list[Proposed]:
    tiers = [
        combined(index.view.messages, [each.messages for each in lists], most)
        for lists in zip(*shards, strict=True)
    ]
    return list(map(Proposed, tiers[0::2], tiers[1::2]))


def nearest_of(index: FilteredIndex, shards: Sequence[ShardLists], most: int) -> list[Nearest]:
    found = []
    for lists in zip(*shards, strict=True):
        rows = np.concatenate([each.messages.rows for each in lists])
        scores = np.concatenate([each.messages.scores for each in lists], dtype=np.float32)
        starts = np.concatenate([each.starts for each in lists])
        best = index.view.messages.best(rows, scores, most)
        found.append(Nearest(Scored(rows[best], scores[best]), starts[best]))
    return found
