"""Who scans which buckets."""

from collections.abc import Iterable

from searchlib.index.messages import BUCKETS


def assign(node_ids: Iterable[str]) -> dict[str, range]:
    """Contiguous ranges in order of id, the first ones taking the remainder."""
    ordered = sorted(node_ids)[:BUCKETS]
    size, longer = divmod(BUCKETS, len(ordered))
    starts = [at * size + min(at, longer) for at in range(len(ordered) + 1)]
    return {node_id: range(starts[at], starts[at + 1]) for at, node_id in enumerate(ordered)}
