"""How good a ranked list is, given the ids that it should hold."""

import math
from collections.abc import Sequence, Set


def recall(found: Sequence[int], relevant: Set[int], depth: int) -> float:
    """The share of the relevant ids that are among the first `depth`."""
    return len(relevant & set(found[:depth])) / len(relevant)


def ndcg(found: Sequence[int], relevant: Set[int], depth: int) -> float:
    """Discounted gain, as a share of what the best possible list would earn."""
    gains = [1 / math.log2(rank + 2) for rank in range(depth)]
    earned = sum(gain for gain, key in zip(gains, found, strict=False) if key in relevant)
    return earned / sum(gains[: len(relevant)])
