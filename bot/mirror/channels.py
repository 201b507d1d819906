"""discord.py's channels and threads as the library's records, and which the bot can read."""

from collections.abc import Iterator
from datetime import datetime

import discord

from bot.access.snapshot import can_read
from searchlib import Channel, ChannelKind

Place = discord.abc.GuildChannel | discord.Thread

_KINDS = {
    discord.ChannelType.voice: ChannelKind.VOICE,
    discord.ChannelType.stage_voice: ChannelKind.VOICE,
    discord.ChannelType.forum: ChannelKind.FORUM,
    discord.ChannelType.media: ChannelKind.FORUM,
    discord.ChannelType.category: ChannelKind.CATEGORY,
    discord.ChannelType.public_thread: ChannelKind.THREAD,
    discord.ChannelType.news_thread: ChannelKind.THREAD,
    discord.ChannelType.private_thread: ChannelKind.PRIVATE_THREAD,
}


def to_channel(place: Place, seen_at: datetime) -> Channel:
    kind = _KINDS.get(place.type, ChannelKind.TEXT)
    if isinstance(place, discord.Thread):
        tags = tuple(tag.name for tag in place.applied_tags)
        return Channel(
            place.id, place.guild.id, place.name, kind, place.parent_id, "", tags, seen_at
        )
    topic = getattr(place, "topic", None) or ""
    return Channel(
        place.id, place.guild.id, place.name, kind, place.category_id, topic, (), seen_at
    )


def lineage(place: Place) -> Iterator[Place]:
    """Yield a place and what contains it, since an exclusion may name any of them.

    A channel hidden from the bot is left out: Discord sends it with a made-up name.
    """
    channel = place.parent if isinstance(place, discord.Thread) else place
    for each in (channel.category, channel) if channel else ():
        if each and each.guild.me and each.permissions_for(each.guild.me).view_channel:
            yield each
    if isinstance(place, discord.Thread):
        yield place


def readable(channel: discord.abc.GuildChannel) -> bool:
    """Whether Discord gives the bot this channel's history."""
    return channel.guild.me is not None and can_read(channel.guild.me, channel)


def message_channels(guild: discord.Guild) -> list[discord.abc.GuildChannel]:
    return [each for each in guild.channels if not isinstance(each, discord.CategoryChannel)]


def available(client: discord.Client, server_id: int) -> discord.Guild | None:
    """Look a server up afresh: discord.py replaces its whole cache at each new session."""
    guild = client.get_guild(server_id)
    return guild if guild and not guild.unavailable and guild.me else None
