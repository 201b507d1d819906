"""Scan a shard, which is a range of buckets, and merge shards' lists. Rows stay on their node."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from searchlib.fleet.wire import Lists, Task
from searchlib.index.messages import NO_ROW
from searchlib.search import semantic_leg, text_leg
from searchlib.search.candidates import Scored, concatenated
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.text_leg import Proposed

ShardLists = list[Scored]  # in this node's rows


def scan(index: FilteredIndex, buckets: range, task: Task) -> ShardLists:
    index = index.within(buckets)
    if not task.plans:
        return semantic_leg.propose(index, np.array(task.queries), task.options.depth)
    found = [text_leg.propose(index, plan, task.options) for plan in task.plans]
    return [tier for each in found for tier in (each.strict, each.loose)]


def by_id(index: FilteredIndex, shard: ShardLists) -> Lists:
    joined = concatenated(shard)
    ids = index.view.messages.id[joined.rows]
    return Lists(tuple(map(len, shard)), ids, joined.scores, joined.starts)


def by_row(index: FilteredIndex, lists: Lists) -> ShardLists | None:
    """None if the peer proposes what this node would not, and so may have cut what it would."""
    view = index.view
    rows = view.messages.rows_of(lists.ids)
    if (rows == NO_ROW).any() or not index.allows(rows).all():
        return None
    if len(lists.starts) and (view.vectors.first_of(rows) == NO_ROW).any():
        return None
    parts = [slice(*ends) for ends in pairwise(accumulate(lists.lengths, initial=0))]
    return [Scored(rows[part], lists.scores[part], lists.starts[part]) for part in parts]


def text_of(index: FilteredIndex, shards: Sequence[ShardLists], most: int) -> list[Proposed]:
    tiers = _merged(index, shards, most)
    return list(map(Proposed, tiers[0::2], tiers[1::2]))


def nearest_of(index: FilteredIndex, shards: Sequence[ShardLists], most: int) -> list[Scored]:
    merged = _merged(index, shards, most)
    return [replace(each, scores=each.scores.astype(np.float32)) for each in merged]


def _merged(index: FilteredIndex, shards: Sequence[ShardLists], most: int) -> list[Scored]:
    joined = [concatenated(lists) for lists in zip(*shards, strict=True)]
    return [each.take(index.view.messages.best(each.rows, each.scores, most)) for each in joined]
