"""Bots that an admin has named as speaking for people."""

from collections.abc import Sequence
from dataclasses import replace

from searchlib import Library, Message


class Relays:
    def __init__(self, library: Library) -> None:
        self._library = library

    async def of(self, server_id: int) -> frozenset[int]:
        rows = await self._library.database.rows(
            "SELECT bot_id FROM relay_bots WHERE server_id = %s", (server_id,)
        )
        return frozenset(bot_id for (bot_id,) in rows)

    async def switch(self, server_id: int, bot_id: int, on: bool) -> None:
        sql = (
            "INSERT INTO relay_bots VALUES (%s, %s) ON CONFLICT DO NOTHING"
            if on
            else "DELETE FROM relay_bots WHERE server_id = %s AND bot_id = %s"
        )
        # Switching off an id that was never a relay must not turn a person into a bot.
        if await self._library.database.execute(sql, (server_id, bot_id)) or on:
            await self._library.writer.set_bot(server_id, bot_id, not on)

    async def as_people(self, messages: Sequence[Message]) -> Sequence[Message]:
        """Return the messages with each relay's counted as a person's."""
        channel_ids = {message.channel_id for message in messages if message.author.bot}
        if not channel_ids:
            return messages
        rows = await self._library.database.rows(
            """SELECT channels.id, bot_id FROM relay_bots JOIN channels USING (server_id)
            WHERE channels.id = ANY(%s::bigint[])""",
            (list(channel_ids),),
        )
        relayed = set(rows)
        return [
            replace(message, author=replace(message.author, bot=False))
            if (message.channel_id, message.author.id) in relayed
            else message
            for message in messages
        ]
