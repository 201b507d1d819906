"""Turns the gateway's events into writes, and into readings of history where they say too little.

No listener awaits anything, so they all run in the order of their events.
"""

from dataclasses import dataclass

import discord
from discord.ext import commands

from bot.mirror.backfill import Backfill
from bot.mirror.convert import Place, storable, text_files, to_author, to_message
from bot.mirror.gaps import MonotonicClock
from bot.mirror.outbox import Change, Note, Outbox

listener = commands.Cog.listener


@dataclass(eq=False)
class MirrorEvents(commands.Cog):
    _client: discord.Client
    _outbox: Outbox
    _backfill: Backfill
    _clock: MonotonicClock

    @listener()
    async def on_message(self, message: discord.Message) -> None:
        place = message.channel
        if isinstance(place, discord.abc.PrivateChannel) or not storable(message, self._client):
            return
        # History gives what an event lacks: an uncached thread's parent, or a file's contents.
        if not isinstance(place, Place) or text_files(message):
            self._outbox.note(Note(Change.MESSAGE_STALE, place.id, message.id))
        if isinstance(place, Place):
            self._outbox.put_message(to_message(message, self._clock.now()), place)

    @listener()
    async def on_raw_message_edit(self, event: discord.RawMessageUpdateEvent) -> None:
        await self.on_message(event.message)

    @listener()
    async def on_raw_message_delete(self, event: discord.RawMessageDeleteEvent) -> None:
        self._outbox.note(Note(Change.MESSAGE_DELETED, event.channel_id, event.message_id))

    @listener()
    async def on_raw_bulk_message_delete(self, event: discord.RawBulkMessageDeleteEvent) -> None:
        for message_id in event.message_ids:
            self._outbox.note(Note(Change.MESSAGE_DELETED, event.channel_id, message_id))

    @listener()
    async def on_guild_channel_pins_update(self, place: Place, _: object) -> None:
        self._backfill.refresh_pins(place.id)

    @listener()
    async def on_guild_channel_create(self, channel: discord.abc.GuildChannel) -> None:
        self._outbox.put_place(channel)
        self._backfill.survey_channel(channel)

    @listener()
    async def on_guild_channel_update(
        self, before: discord.abc.GuildChannel, after: discord.abc.GuildChannel
    ) -> None:
        self._outbox.put_place(after)
        if _survey_inputs(before) != _survey_inputs(after):
            self._backfill.survey_channel(after)

    @listener()
    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        self._outbox.note(Note(Change.CHANNEL_DELETED, channel.id))

    @listener("on_thread_create")
    @listener()
    async def on_thread_join(self, thread: discord.Thread) -> None:
        self._outbox.put_place(thread)
        self._backfill.read(thread, thread.last_message_id or thread.id)

    @listener()
    async def on_thread_update(self, _: discord.Thread, thread: discord.Thread) -> None:
        self._outbox.put_place(thread)

    @listener()
    async def on_raw_thread_delete(self, event: discord.RawThreadDeleteEvent) -> None:
        self._outbox.note(Note(Change.CHANNEL_DELETED, event.thread_id))

    @listener()
    async def on_guild_update(self, _: discord.Guild, guild: discord.Guild) -> None:
        self._outbox.put_server(guild.id, guild.name)

    @listener()
    async def on_guild_role_update(self, before: discord.Role, role: discord.Role) -> None:
        if before.permissions != role.permissions and role in role.guild.me.roles:
            self._backfill.survey(role.guild.id)

    @listener()
    async def on_guild_role_delete(self, role: discord.Role) -> None:
        self._backfill.survey(role.guild.id)  # It may have been what kept the bot out.

    @listener()
    async def on_member_update(self, before: discord.Member, member: discord.Member) -> None:
        if before.nick != member.nick:
            self._outbox.rename(member.guild.id, to_author(member))
        if member == member.guild.me and before.roles != member.roles:
            self._backfill.survey(member.guild.id)

    @listener()
    async def on_user_update(self, before: discord.User, user: discord.User) -> None:
        if to_author(before) != to_author(user):
            for guild in self._client.guilds:
                if member := guild.get_member(user.id):
                    self._outbox.rename(guild.id, to_author(member))


def _survey_inputs(channel: discord.abc.GuildChannel) -> object:
    """Return what decides the bot's access, the channel's exclusion and its posts' tags."""
    tags = [(tag.id, tag.name) for tag in getattr(channel, "available_tags", ())]
    overwrites = {target.id: each.pair() for target, each in channel.overwrites.items()}
    return overwrites, channel.category_id, tags
