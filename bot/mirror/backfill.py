"""Finds every place with messages, and queues the reading that each needs."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import discord
from discord.utils import time_snowflake

from bot.access.discord_api import UNKNOWN_CHANNEL
from bot.mirror.bookkeeping import Cursors, StaleMessages
from bot.mirror.convert import Place, available, readable, to_author
from bot.mirror.gaps import MonotonicClock
from bot.mirror.history import History
from bot.mirror.jobs import URGENT, Job, Jobs
from bot.mirror.outbox import Change, Note, Outbox
from bot.mirror.pages import PAGE_SIZE, ChannelRef, Pages
from searchlib import Library
from searchlib.records import MAX_ID
from searchlib.store import inventory


@dataclass(eq=False)
class Backfill:
    _client: discord.Client
    _library: Library
    _outbox: Outbox
    _clock: MonotonicClock
    _jobs: Jobs
    _pages: Pages
    _history: History
    _cursors: Cursors
    _stale: StaleMessages

    def __post_init__(self) -> None:
        self._database = self._library.database

    def survey(self, server_id: int) -> None:
        """Compare a whole server with the store."""
        self._jobs.add(("server", server_id), server_id, partial(self._survey, server_id), URGENT)

    def survey_channel(self, channel: discord.abc.GuildChannel) -> None:
        """Compare a channel and all its threads with the store."""
        if isinstance(channel, discord.CategoryChannel):
            return
        server_id = channel.guild.id
        steps = partial(self._survey_channel, server_id, channel.id)
        self._add("channel", server_id, channel.id, steps, time_snowflake(self._library.clock()))

    def read(self, place: Place, priority: int) -> None:
        steps = partial(self._history.read, place)
        self._add("history", place.guild.id, place.id, steps, priority)

    def refresh_stale(self, channel_id: int) -> None:
        self._add("stale", None, channel_id, partial(self._refresh_stale, channel_id), URGENT)

    def refresh_pins(self, channel_id: int) -> None:
        self._add("pins", None, channel_id, partial(self._refresh_pins, channel_id), URGENT)

    def _add(
        self,
        purpose: str,
        server_id: int | None,
        channel_id: int,
        steps: Callable[[], Job],
        priority: int,
    ) -> None:
        async def unless_deleted() -> Job:
            await self._outbox.flush()  # The channel itself may not be written yet.
            try:
                async for reached in steps():
                    yield reached
            except discord.NotFound as error:
                if error.code != UNKNOWN_CHANNEL:
                    raise
                self._outbox.note(Note(Change.CHANNEL_DELETED, channel_id))

        self._jobs.add((purpose, channel_id), server_id, unless_deleted, priority)

    async def _survey(self, server_id: int) -> Job:
        guild = available(self._client, server_id)
        if guild is None:
            return
        self._outbox.put_server(guild.id, guild.name)
        for place in guild.channels:
            self._outbox.put_place(place)
        await self._outbox.flush()
        for channel in guild.channels:
            self.survey_channel(channel)
        for channel_id in await self._stale.channels():
            self.refresh_stale(channel_id)
        stored = await inventory.channels(self._database, server_id=server_id, thread=False)
        for each in stored:
            if guild.get_channel(each.id) is None:
                self._look_for(server_id, each.id)
        yield URGENT
        for author_id, *names in await inventory.author_names(self._database, guild.id):
            member = guild.get_member(author_id)
            if member and tuple(names) != to_author(member).names:
                self._outbox.rename(guild.id, to_author(member))

    async def _survey_channel(self, server_id: int, channel_id: int) -> Job:
        guild = available(self._client, server_id)
        channel = guild and guild.get_channel(channel_id)
        if not guild or not channel or not readable(channel) or await self._excluded(channel_id):
            return
        active = [thread for thread in guild.threads if thread.parent_id == channel_id]
        for place in (channel, *active):
            self._outbox.put_place(place)
        await self._queue(
            active if isinstance(channel, discord.ForumChannel) else [channel, *active]
        )
        found = {thread.id for thread in active}
        for index, listing in enumerate(_archives(channel)):
            if index:
                yield time_snowflake(self._library.clock())
            listed_at, page = self._clock.now(), list[discord.Thread]()
            async for thread in listing:
                self._outbox.put_place(thread, listed_at)
                found.add(thread.id)
                page.append(thread)
                if len(page) == PAGE_SIZE:
                    await self._queue(page)
                    page = []
                    yield time_snowflake(thread.archive_timestamp)
            await self._queue(page)
        for stored in await inventory.channels(self._database, parent_id=channel_id):
            if stored.id not in found:
                self._look_for(server_id, stored.id)

    async def _queue(self, places: Sequence[Place]) -> None:
        if not places:
            return
        await self._outbox.flush()
        cursors = await self._cursors.of([place.id for place in places])
        unread = {place.id: self._library.clock() for place in places if place.id not in cursors}
        if unread:
            await self._library.writer.set_loaded_back_to(unread)
        for place in places:
            priority = self._history.priority(place, cursors.get(place.id))
            if priority is not None:
                self.read(place, priority)

    def _look_for(self, server_id: int, channel_id: int) -> None:
        """Ask about a stored channel that no list holds. It may be hidden rather than deleted."""

        async def steps() -> Job:
            place = await self._fetch(channel_id)
            yield channel_id
            if isinstance(place, discord.Thread):
                await self._queue([place])

        self._add("missing", server_id, channel_id, steps, channel_id)

    async def _fetch(self, channel_id: int) -> Place | None:
        asked_at = self._clock.now()
        place = await self._client.fetch_channel(channel_id)
        if not isinstance(place, Place) or not available(self._client, place.guild.id):
            return None
        self._outbox.put_place(place, asked_at)
        return place

    async def _refresh_stale(self, channel_id: int) -> Job:
        """Without access the notes stay, since nothing else says that a file is still unread."""
        asked_at, done = self._clock.now(), 0
        with suppress(discord.NotFound):
            if not await self._excluded(channel_id):
                place = self._client.get_channel(channel_id) or await self._fetch(channel_id)
                if not isinstance(place, Place):
                    return
                self._outbox.put_place(place, asked_at)
                await self._outbox.flush()
                while first := await self._stale.first_after(channel_id, done):
                    done = (await self._pages.read(ChannelRef.of(place), after=first - 1)).last_id
                    yield URGENT
                return
        await self._stale.clear(channel_id, 0, MAX_ID, asked_at)

    async def _refresh_pins(self, channel_id: int) -> Job:
        """Discord says only that a channel's pins changed, not which."""
        if await self._excluded(channel_id):
            return
        channel = self._client.get_partial_messageable(channel_id)
        pinned = {message.id async for message in channel.pins(limit=None)}
        for message_id in pinned ^ await inventory.pinned_ids(self._database, channel_id):
            self._outbox.note(Note(Change.MESSAGE_STALE, channel_id, message_id))
        yield URGENT

    async def _excluded(self, channel_id: int) -> bool:
        return bool(await inventory.channels(self._database, ids=[channel_id], excluded=True))


def _archives(channel: discord.abc.GuildChannel) -> list[AsyncIterator[discord.Thread]]:
    if not isinstance(channel, discord.TextChannel | discord.ForumChannel):
        return []
    listings = [channel.archived_threads(limit=None)]
    if isinstance(channel, discord.TextChannel) and not channel.is_news():
        sees_all = channel.permissions_for(channel.guild.me).manage_threads
        listings.append(channel.archived_threads(private=True, joined=not sees_all, limit=None))
    return listings
