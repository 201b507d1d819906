"""Every stored thread by its parent. Discord's cache holds only the active ones."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from searchlib import ChannelKind, Database

_HEAD = """
SELECT identity::text,
       (SELECT coalesce(max(position), 0) FROM channels),
       ARRAY(SELECT channel_id FROM exclusions)
FROM store
"""
_CHANGED = """
SELECT parent_id, kind, array_agg(id) FROM channels
WHERE server_id = %s AND thread AND parent_id IS NOT NULL AND position > %s
GROUP BY parent_id, kind
"""


@dataclass(frozen=True, slots=True)
class Threads:
    """One server's threads as of a position in one store."""

    identity: str = ""
    position: int = -1
    public: Mapping[int, frozenset[int]] = field(default_factory=dict)
    private: Mapping[int, frozenset[int]] = field(default_factory=dict)


class ThreadDirectory:
    """Reads a server's threads once, and afterwards only those that were written since.

    A deleted thread stays listed, which is harmless: its messages and its name are gone.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._servers: dict[int, Threads] = {}
        self._turns: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def current(self, server_id: int) -> tuple[Threads, frozenset[int]]:
        """The server's threads, and the ids that are excluded in any server."""
        [(identity, position, exclusions)] = await self._database.rows(_HEAD)
        async with self._turns[server_id]:
            known = self._servers.get(server_id)
            if known is None or known.identity != identity:
                known = Threads(identity)
            if position > known.position:
                rows = await self._database.rows(_CHANGED, (server_id, known.position))
                changed = {(parent_id, kind): frozenset(ids) for parent_id, kind, ids in rows}
                known = self._servers[server_id] = Threads(
                    identity,
                    position,
                    public=_merge(known.public, changed, ChannelKind.THREAD),
                    private=_merge(known.private, changed, ChannelKind.PRIVATE_THREAD),
                )
        return known, frozenset(exclusions)

    def forget(self, server_id: int) -> None:
        self._servers.pop(server_id, None)


def _merge(
    known: Mapping[int, frozenset[int]],
    changed: Mapping[tuple[int, str], frozenset[int]],
    kind: ChannelKind,
) -> dict[int, frozenset[int]]:
    # Discord's word may correct the parent or the kind that an import gave a thread.
    rewritten = frozenset[int]().union(*changed.values()) if known else frozenset[int]()
    merged = {
        parent_id: ids if ids.isdisjoint(rewritten) else ids - rewritten
        for parent_id, ids in known.items()
    }
    for (parent_id, changed_kind), ids in changed.items():
        if changed_kind == kind:
            merged[parent_id] = merged[parent_id] | ids if parent_id in merged else ids
    return merged
