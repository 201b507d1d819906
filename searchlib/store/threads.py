"""Every stored thread by its parent. Discord's cache holds only the active ones."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field

from searchlib.records import ChannelKind
from searchlib.store.database import Database

_HEAD = """
SELECT identity::text, (SELECT coalesce(max(position), 0) FROM channels WHERE server_id = %s)
FROM store
"""
# Ids come packed, since the driver takes longer to unpack an array than Postgres to find them.
_WRITTEN_SINCE = """
SELECT CASE WHEN thread THEN parent_id END, kind = %s, string_agg(int8send(id), '') FROM channels
WHERE server_id = %s AND position > %s
GROUP BY 1, 2
"""

ByParent = Mapping[int, frozenset[int]]


@dataclass(frozen=True, slots=True)
class Threads:
    """One server's threads, as of a position in one store."""

    identity: str
    position: int = -1
    public: ByParent = field(default_factory=dict)
    private: ByParent = field(default_factory=dict)


class ThreadDirectory:
    """Reads a server's threads once, and afterwards only those that are new or were corrected.

    A deleted thread stays listed, which is harmless: its messages and its name are gone.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._servers: dict[int, Threads] = {}

    async def current(self, server_id: int) -> Threads:
        [(identity, position)] = await self._database.rows(_HEAD, [server_id])
        known = self._servers.get(server_id)
        if known is None or known.identity != identity:
            known = Threads(identity)
        if position <= known.position:
            return known
        public: dict[int, frozenset[int]] = {}
        private: dict[int, frozenset[int]] = {}
        written = []
        for parent_id, is_private, packed in await self._database.rows(
            _WRITTEN_SINCE, [ChannelKind.PRIVATE_THREAD.value, server_id, known.position]
        ):
            ids = frozenset(struct.unpack(f">{len(packed) // 8}q", packed))
            written.append(ids)
            if parent_id is not None:
                (private if is_private else public)[parent_id] = ids
        if known.public or known.private:
            # Discord's word may correct the parent or the kind that an import gave a thread.
            moved = frozenset[int]().union(*written)
            public = _merge(known.public, moved, public)
            private = _merge(known.private, moved, private)
        threads = self._servers[server_id] = Threads(identity, position, public, private)
        return threads

    def forget(self, server_id: int) -> None:
        self._servers.pop(server_id, None)


def _merge(known: ByParent, moved: frozenset[int], new: ByParent) -> dict[int, frozenset[int]]:
    merged = {
        parent: ids if ids.isdisjoint(moved) else ids - moved for parent, ids in known.items()
    }
    for parent_id, ids in new.items():
        merged[parent_id] = ids.union(merged.get(parent_id, ()))
    return merged
