"""How much of each channel's history has been read."""

from dataclasses import astuple, dataclass
from datetime import datetime

import discord
from discord.utils import snowflake_time

from bot.mirror.channels import message_channels, readable
from searchlib import Database

_COLUMNS = "channel_id, oldest_id, newest_id, repaired_at, rescan_id, rescanned_at"


@dataclass(frozen=True, slots=True)
class Cursor:
    """Every message from `oldest_id` to `newest_id` has been read from Discord's history.

    Live events never move a cursor, so nothing that the gateway drops can be stepped over.
    """

    channel_id: int
    oldest_id: int | None  # None before the first page, 0 after the last
    newest_id: int
    repaired_at: datetime  # when recent messages were last checked for edits and deletions
    rescan_id: int | None  # a rescan under way goes on below this id
    rescanned_at: datetime  # when the latest full reading began


class CursorResetError(Exception):
    """The channel was deleted, excluded or sent back to its start while it was being read."""


class Cursors:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def of(self, channel_ids: list[int]) -> dict[int, Cursor]:
        rows = await self._database.rows(
            f"SELECT {_COLUMNS} FROM history_cursors WHERE channel_id = ANY(%s::bigint[])",
            (channel_ids,),
        )
        return {row[0]: Cursor(*row) for row in rows}

    async def open(self, channel_id: int, now: datetime) -> Cursor | None:
        """Return the channel's cursor, new if need be, or None if the channel is not stored."""
        await self._database.execute(
            f"""INSERT INTO history_cursors ({_COLUMNS})
            SELECT id, NULL, 0, %s, NULL, %s FROM channels WHERE id = %s AND NOT excluded
            FOR SHARE ON CONFLICT DO NOTHING""",
            (now, now, channel_id),
        )
        return (await self.of([channel_id])).get(channel_id)

    async def save(self, cursor: Cursor) -> Cursor:
        saved = await self._database.execute(
            f"""UPDATE history_cursors SET ({_COLUMNS}) = (%s, %s, %s, %s, %s, %s)
            WHERE channel_id = %s""",
            (*astuple(cursor), cursor.channel_id),
        )
        if not saved:
            raise CursorResetError
        return cursor


@dataclass(frozen=True, slots=True)
class ChannelProgress:
    channel_id: int
    parent_id: int | None
    complete: bool
    loaded_back_to: datetime | None  # None when complete, or not begun


async def read_progress(database: Database, guild: discord.Guild) -> list[ChannelProgress]:
    """Report on each channel and thread that the bot can read and that is not excluded."""
    rows = await database.rows(
        """SELECT id, parent_id, oldest_id
        FROM channels LEFT JOIN history_cursors ON channel_id = id
        WHERE server_id = %s AND NOT excluded AND kind <> 'forum'
            AND CASE WHEN thread THEN parent_id ELSE id END = ANY(%s::bigint[])""",
        (guild.id, [channel.id for channel in message_channels(guild) if readable(channel)]),
    )
    return [
        ChannelProgress(
            channel_id, parent_id, oldest == 0, snowflake_time(oldest) if oldest else None
        )
        for channel_id, parent_id, oldest in rows
    ]
