"""How far the backfill of a server has come."""

from dataclasses import dataclass
from datetime import datetime

import discord
from discord.utils import snowflake_time

from bot.mirror.channels import message_channels, readable
from searchlib import Database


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
