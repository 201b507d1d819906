"""Every stored thread by its parent. Discord's cache holds only the active ones."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass

from searchlib import ChannelKind, Database

# Ids come packed, since the driver takes longer to unpack an array than Postgres to find them.
_THREADS = """
SELECT parent_id, kind = %s, string_agg(int8send(id), '') FROM channels
WHERE server_id = %s AND thread AND parent_id IS NOT NULL
GROUP BY 1, 2
"""


@dataclass(frozen=True, slots=True)
class Threads:
    public: Mapping[int, frozenset[int]]
    private: Mapping[int, frozenset[int]]


async def read_threads(database: Database, server_id: int) -> Threads:
    public: dict[int, frozenset[int]] = {}
    private: dict[int, frozenset[int]] = {}
    rows = await database.rows(_THREADS, (ChannelKind.PRIVATE_THREAD.value, server_id))
    for parent_id, is_private, packed in rows:
        ids = frozenset(struct.unpack(f">{len(packed) // 8}q", packed))
        (private if is_private else public)[parent_id] = ids
    return Threads(public, private)
