"""The change feed: writes take turns and record which messages they touched.

Taking turns makes positions grow in commit order, so a follower needs only the last one it saw.
It also means that a write's checks, such as for a tombstone, still hold when it commits.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import timedelta

from searchlib.clock import Clock
from searchlib.store.database import Connection, Database, fetch, id_array

KEPT = timedelta(days=7)  # a follower that is further behind rebuilds
STALLED = "30s"  # a frozen or vanished process then loses its turn, and the others write again


@dataclass(slots=True)
class Write:
    """One transaction's turn, and the ids that it will announce."""

    connection: Connection
    position: int
    model: str | None
    messages: set[int] = field(default_factory=set)
    vectors: set[int] = field(default_factory=set)
    withdrawn: set[int] = field(default_factory=set)  # lost words: edited or erased


@dataclass(frozen=True, slots=True)
class Head:
    identity: str
    position: int
    pruned_to: int
    model: str | None


@dataclass(frozen=True, slots=True)
class Changes:
    position: int
    messages: frozenset[int]
    vectors: frozenset[int]


class Feed:
    def __init__(self, database: Database, clock: Clock) -> None:
        self.database = database
        self.clock = clock
        self._turn = asyncio.Lock()  # waiting here, not in Postgres, leaves connections free
        self._listeners: list[asyncio.Event] = []

    def listen(self) -> asyncio.Event:
        """An event that each write by this process sets."""
        self._listeners.append(asyncio.Event())
        return self._listeners[-1]

    @asynccontextmanager
    async def write(self) -> AsyncIterator[Write]:
        async with self._turn, self.database.transaction() as connection:
            [(position, model, _)] = await fetch(
                connection,
                "UPDATE store SET position = position + 1 RETURNING position, model, "
                "set_config('idle_in_transaction_session_timeout', %s, true)",
                [STALLED],
            )
            write = Write(connection, position, model)
            yield write
            for kind in ("messages", "vectors", "withdrawn"):
                if ids := getattr(write, kind):
                    await connection.execute(
                        "INSERT INTO changes (position, kind, message_ids, made_at) "
                        "VALUES (%s, %s, %s, %s)",
                        [position, kind, id_array(ids), self.clock()],
                    )
        for listener in self._listeners:
            listener.set()

    async def head(self) -> Head:
        [row] = await self.database.rows(
            "SELECT identity::text, position, pruned_to, model FROM store"
        )
        return Head(*row)

    async def changes(self, after: int, until: int, most: int) -> Changes:
        """The writes that follow a position, whole, until they hold about `most` ids."""
        rows = await self.database.rows(
            """
            WITH next AS (
                SELECT position, kind, message_ids FROM changes
                WHERE position > %(after)s AND position <= %(until)s AND kind <> 'withdrawn'
                ORDER BY position LIMIT %(most)s / 20
            ), counted AS (
                SELECT position, sum(cardinality(message_ids)) OVER (ORDER BY position) AS total
                FROM next
            )
            SELECT position, kind, message_ids FROM changes
            WHERE position > %(after)s AND kind <> 'withdrawn' AND position <= (
                SELECT coalesce(min(position) FILTER (WHERE total >= %(most)s), max(position))
                FROM counted
            )
            """,
            {"after": after, "until": until, "most": most},
        )
        ids: dict[str, set[int]] = {"messages": set(), "vectors": set()}
        for _, kind, message_ids in rows:
            ids[kind].update(message_ids)
        position = max((position for position, _, _ in rows), default=until)
        return Changes(position, frozenset(ids["messages"]), frozenset(ids["vectors"]))

    async def count_since(self, position: int) -> int:
        """How many ids the later writes announce, leaving out those writes that took any away."""
        [(count,)] = await self.database.rows(
            """
            SELECT sum(ids) FROM (
                SELECT sum(cardinality(message_ids)) AS ids FROM changes WHERE position > %s
                GROUP BY position HAVING bool_and(kind <> 'withdrawn')
            ) writes
            """,
            [position],
        )
        return int(count or 0)

    async def prune(self) -> None:
        await self.database.execute(
            """
            WITH gone AS (DELETE FROM changes WHERE made_at < %s RETURNING position)
            UPDATE store SET pruned_to = greatest(pruned_to, (SELECT max(position) FROM gone))
            WHERE EXISTS (SELECT FROM gone)
            """,
            [self.clock() - KEPT],
        )


async def renew_identity(database: Database) -> None:
    """Make every index of this database rebuild, as it must after a restore."""
    await database.execute("UPDATE store SET identity = gen_random_uuid()")


async def deployment_name(database: Database) -> str:
    """Unlike the identity, it differs for a copy in another database or on another server."""
    [(name,)] = await database.rows(
        "SELECT concat_ws(' ', identity, current_database(), pg_postmaster_start_time()) FROM store"
    )
    return str(name)
