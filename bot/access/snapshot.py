"""From discord.py's cache to the plain values that the rules take."""

from collections.abc import Iterable, Set

import discord

from bot.access.errors import AccessUnknownError
from bot.access.permissions import MemberPermissions
from bot.access.server import Channel, Member, Role, Server
from searchlib import ChannelKind

MEMBER_OVERWRITE = 1  # Discord's code for the type
_KINDS = {
    discord.TextChannel: ChannelKind.TEXT,
    discord.VoiceChannel: ChannelKind.VOICE,
    discord.StageChannel: ChannelKind.VOICE,
    discord.ForumChannel: ChannelKind.FORUM,
}


def server_from(
    guild: discord.Guild,
    channels: Iterable[discord.abc.GuildChannel] | None = None,
    roles: Iterable[discord.Role] | None = None,
) -> Server:
    """The server as it is now, without threads. Naming channels or roles leaves out the rest."""
    if guild.unavailable or guild.me is None or guild.default_role is None:
        raise AccessUnknownError("Discord has not sent me this server yet. Try again in a minute.")
    plain = {
        channel.id: _channel_from(channel, kind)
        for channel in (guild.channels if channels is None else channels)
        if (kind := _KINDS.get(type(channel))) and not _is_still_obfuscated(channel)
    }
    named = {
        target_id
        for channel in plain.values()
        for target_id, _, _, for_member in channel.overwrites
        if for_member
    }
    return Server(
        id=guild.id,
        owner_id=guild.owner_id or 0,
        roles={
            role.id: Role(role.permissions.value, bots_only=role.is_bot_managed())
            for role in (guild._roles.values() if roles is None else roles)  # unsorted is quicker
        },
        channels=plain,
        bot=member_from(guild.me),
        bot_ids=frozenset(
            member_id
            for member_id in named
            if (member := guild.get_member(member_id)) and member.bot
        ),
    )


def member_from(member: discord.Member) -> Member:
    return Member(
        id=member.id,
        role_ids=frozenset(member._roles),  # `roles` would look up and sort them
        timed_out=member.is_timed_out(),
        guest=member.flags.guest,
    )


def can_read(member: discord.Member, channel: discord.abc.GuildChannel) -> bool:
    """Whether a member can read the old messages of a channel that is not a thread."""
    try:
        server = server_from(member.guild, [channel], member.roles)
    except AccessUnknownError:
        return False
    plain = server.channels.get(channel.id)
    return plain is not None and MemberPermissions(server, member_from(member)).reads(plain)


def _is_still_obfuscated(channel: discord.abc.GuildChannel) -> bool:
    """The bot has become an administrator, and the channel's overwrites are still made up."""
    return (
        channel.name == "___hidden___"
        and [each.id for each in channel._overwrites] == [channel.guild.id]
        and channel.guild.me.guild_permissions.administrator
    )


def _channel_from(channel: discord.abc.GuildChannel, kind: ChannelKind) -> Channel:
    # The public `overwrites` unpacks every flag of every overwrite, which is far slower.
    overwrites = [
        (each.id, each.allow, each.deny, each.type == MEMBER_OVERWRITE)
        for each in channel._overwrites
    ]
    return Channel(channel.id, tuple(overwrites), kind, getattr(channel, "nsfw", False))


def with_categories(guild: discord.Guild, ids: Set[int]) -> frozenset[int]:
    """Add the channels of any category among the ids. A scope has yet to narrow them."""
    return frozenset(ids).union(each.id for each in guild.channels if each.category_id in ids)
