"""Point to /ask when the bot is spoken to where it takes no questions."""

from contextlib import suppress
from dataclasses import dataclass

import discord
from discord.ext import commands
from discord.ext.commands import BucketType, CooldownMapping

from bot.access.control import AccessControl
from bot.access.mentions import MentionChannels
from bot.access.served import mentions_bot
from bot.helpdesk.responder import MENTION_POINTER
from bot.posting.replies import post

IN_DIRECT = "I do not answer direct messages. Use `/ask` in the server: only you see the answer."
MEMBER_PAUSE_SECONDS = 3600
CHANNEL_PAUSE_SECONDS = 300
MOST_A_MINUTE = 10  # Discord blocks bots that send direct messages in bursts


@dataclass(eq=False)
class Pointers(commands.Cog):
    _access: AccessControl
    _channels: MentionChannels

    def __post_init__(self) -> None:
        self._limits: list[CooldownMapping[discord.Message]] = [
            CooldownMapping.from_cooldown(1, MEMBER_PAUSE_SECONDS, BucketType.member),
            CooldownMapping.from_cooldown(1, CHANNEL_PAUSE_SECONDS, BucketType.channel),
            CooldownMapping.from_cooldown(MOST_A_MINUTE, 60, BucketType.default),
        ]

    @commands.Cog.listener()
    async def on_message(self, message: discord.Message) -> None:
        if not mentions_bot(message) or not _is_typed(message):
            return
        if not await self._channels.allowed(message.channel) and self._access.can_post(message):
            await self._point(message, MENTION_POINTER)

    @commands.Cog.listener()
    async def on_direct_message(self, message: discord.Message) -> None:
        await self._point(message, IN_DIRECT)

    async def _point(self, message: discord.Message, text: str) -> None:
        if message.author.bot or message.is_system():
            return
        now = message.created_at.timestamp()
        buckets = [each for limit in self._limits if (each := limit.get_bucket(message, now))]
        if all(bucket.get_tokens(now) for bucket in buckets):
            for bucket in buckets:
                bucket.update_rate_limit(now)
            with suppress(discord.HTTPException):
                await post(message.channel, text, reference=message)


def _is_typed(message: discord.Message) -> bool:
    """A reply to one of the bot's posts also mentions it, though it may only say thanks."""
    guild = message.guild
    assert guild is not None
    return guild.me.id in message.raw_mentions or guild.self_role in message.role_mentions
