"""The channels in which admins let members ask in public by mentioning the bot."""

import discord
from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from bot.storage.schema import mention_channels
from searchlib import Database
from searchlib.store.queries import Queries


class MentionChannels:
    def __init__(self, database: Database) -> None:
        self._queries = Queries(database)

    async def allowed(self, channel: discord.abc.Snowflake) -> bool:
        """Whether a channel allows it. A thread follows its parent."""
        channel_id = channel.parent_id if isinstance(channel, discord.Thread) else channel.id
        return bool(
            await self._queries.rows(select(mention_channels).filter_by(channel_id=channel_id))
        )

    async def set(self, channel_id: int, on: bool) -> None:
        add = insert(mention_channels).values(channel_id=channel_id).on_conflict_do_nothing()
        remove = delete(mention_channels).filter_by(channel_id=channel_id)
        await self._queries.execute(add if on else remove)

    async def among(self, channel_ids: frozenset[int]) -> list[int]:
        allowed = await self._queries.column(select(mention_channels.c.channel_id))
        return sorted(channel_ids.intersection(allowed))
