"""The channels in which admins let members ask in public by mentioning the bot."""

import discord

from searchlib import Database


class MentionChannels:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def allowed(self, channel: discord.abc.Snowflake) -> bool:
        """Whether a channel allows it. A thread follows its parent."""
        channel_id = channel.parent_id if isinstance(channel, discord.Thread) else channel.id
        return bool(
            await self._database.rows(
                "SELECT 1 FROM mention_channels WHERE channel_id = %s", [channel_id]
            )
        )

    async def set(self, channel_id: int, on: bool) -> None:
        await self._database.execute(
            "INSERT INTO mention_channels VALUES (%s) ON CONFLICT DO NOTHING"
            if on
            else "DELETE FROM mention_channels WHERE channel_id = %s",
            [channel_id],
        )

    async def among(self, channel_ids: frozenset[int]) -> list[int]:
        rows = await self._database.rows("SELECT channel_id FROM mention_channels ORDER BY 1")
        return [channel_id for (channel_id,) in rows if channel_id in channel_ids]
