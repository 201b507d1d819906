"""What people asked to have forgotten, which a restore must not bring back."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Self

from searchlib.store.database import Connection, column, fetch
from searchlib.store.feed import Feed, Write
from searchlib.store.rules import Rules
from searchlib.store.writer import Writer

_OPT_OUTS = "SELECT server_id, author_id FROM opt_outs"
_FORGET_MEMBER = (
    "DELETE FROM turns WHERE server_id = %s AND asker_id = %s",
    "DELETE FROM schedules WHERE server_id = %s AND member_id = %s",
)


@dataclass(frozen=True)
class Erasures:
    messages: list[int]
    channels: list[int]
    exclusions: list[int]
    opt_outs: list[tuple[int, int]]
    servers_without_embeddings: list[int]

    @classmethod
    async def read(cls, connection: Connection) -> Self:
        return cls(
            await column(connection, "SELECT message_id FROM tombstones"),
            await column(connection, "SELECT channel_id FROM channel_tombstones"),
            await column(connection, "SELECT channel_id FROM exclusions"),
            await fetch(connection, _OPT_OUTS),
            await column(connection, "SELECT id FROM servers WHERE NOT embeddings"),
        )

    async def apply(self, feed: Feed, write: Write) -> None:
        """Erase it all again within `write`, so that nobody sees the moment in between."""
        joined = _Joined(feed, write)
        writer, rules = Writer(joined), Rules(joined)
        await writer.delete_messages(self.messages)
        for channel_id in self.channels:
            await writer.delete_channel(channel_id)
        for channel_id in self.exclusions:
            await rules.exclude(channel_id)
        for member in set(self.opt_outs) - set(await fetch(write.connection, _OPT_OUTS)):
            await rules.opt_out(*member)
            for statement in _FORGET_MEMBER:
                await write.connection.execute(statement, member)
        for server_id in self.servers_without_embeddings:
            await rules.set_embeddings(server_id, on=False)


class _Joined(Feed):
    """A feed whose writes all join one that is under way."""

    def __init__(self, feed: Feed, write: Write) -> None:
        super().__init__(feed.database, feed.clock)
        self._write = write

    @asynccontextmanager
    async def write(self) -> AsyncIterator[Write]:
        yield self._write
