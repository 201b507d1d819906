"""Keeps the store equal to the servers that the bot is in."""

import asyncio
from datetime import timedelta
from pathlib import Path

import discord
import structlog
from discord.ext import commands
from discord.utils import time_snowflake

from bot.config.settings import MirrorSettings
from bot.mirror.backfill import Backfill
from bot.mirror.bookkeeping import ChannelProgress, Cursors, Relays, StaleMessages, erase_departed
from bot.mirror.confirmation import DiscordConfirmer
from bot.mirror.events import MirrorEvents, listener
from bot.mirror.gaps import Gaps, MonotonicClock
from bot.mirror.history import RECENT, History
from bot.mirror.jobs import URGENT, Job, Jobs
from bot.mirror.outbox import Journal, Outbox
from bot.mirror.pages import Pages
from searchlib import Library

log = structlog.get_logger(__name__)

_UPKEEP_SECONDS = 3600
_SURVEY_EVERY = timedelta(days=1)


class Mirror(commands.Cog):
    def __init__(
        self, client: commands.Bot, library: Library, settings: MirrorSettings, journal: Path
    ) -> None:
        self.settings = settings
        self._client = client
        self._library = library
        self._clock = clock = MonotonicClock(library.clock)
        database = library.database
        self._jobs = Jobs(settings.backfill_requests_per_second)
        self._cursors = cursors = Cursors(database)
        self._relays = relays = Relays(library)
        stale = StaleMessages(database)
        excluded = set(settings.excluded_channels)
        self._outbox = outbox = Outbox(
            library, clock, stale, relays, Journal(journal), excluded, self._refresh_stale
        )
        pages = Pages(client, database, library.writer, clock, stale, relays)
        gaps = Gaps(client, clock, on_gap=self._survey_channel)
        rescan_every = timedelta(days=settings.rescan_days)
        history = History(library, pages, clock, gaps, cursors, rescan_every)
        self.confirmer = DiscordConfirmer(client, database, outbox, clock, gaps, pages, stale)
        self._backfill = Backfill(
            client, library, outbox, clock, self._jobs, pages, history, cursors, stale
        )
        self._connected = False
        self._ready = False
        self._announced: set[int] = set()  # servers that this session has brought, and still has
        self._surveyed_at = library.clock()

    async def cog_load(self) -> None:
        await self.confirmer.start()
        events = MirrorEvents(self._client, self._outbox, self._backfill, self._clock)
        await self._client.add_cog(events)

    async def run(self) -> None:
        """Work until cancelled, and then write what is waiting."""
        async with asyncio.TaskGroup() as group:
            group.create_task(self._outbox.run())
            group.create_task(self._jobs.run())
            while True:
                await asyncio.sleep(_UPKEEP_SECONDS)
                self.upkeep()

    def upkeep(self) -> None:
        """Queue what the clock has made due."""
        self._jobs.add("departures", None, self._erase_departed, URGENT)
        if self._library.clock() - self._surveyed_at >= _SURVEY_EVERY:
            self._surveyed_at = self._library.clock()
            for server_id in self._announced:
                self._backfill.survey(server_id)

    async def flush(self) -> None:
        """Return when every event so far is in Postgres."""
        await self._outbox.flush()

    async def settle(self) -> None:
        """Return when, besides, no history is left to read but what waits for a retry."""
        while True:
            await self._jobs.idle.wait()
            await self.flush()
            if self._jobs.idle.is_set():
                return

    def caught_up(self, server_id: int) -> bool:
        """Whether the bot is connected, with any gap closed and the last week read."""
        recent = time_snowflake(self._library.clock() - RECENT)
        following = self._connected and server_id in self._announced
        return following and not self._jobs.pending_above(server_id, recent)

    def survey(self, server_id: int) -> None:
        """Read whatever history is unread, as it is once an exclusion or an opt-out is lifted."""
        self._backfill.survey(server_id)

    async def set_relay(self, server_id: int, bot_id: int, on: bool) -> None:
        await self.flush()
        await self._relays.switch(server_id, bot_id, on)

    async def relays(self, server_id: int) -> frozenset[int]:
        return await self._relays.of(server_id)

    async def progress(self, guild: discord.Guild) -> list[ChannelProgress]:
        return await self._cursors.progress(guild)

    @listener()
    async def on_connect(self) -> None:
        """A new session begins, which replays nothing of what happened since the last."""
        self._connected, self._ready = True, False
        self._announced.clear()

    @listener()
    async def on_message(self, message: discord.Message) -> None:
        if message.author == self._client.user:
            self.confirmer.saw_post(message.id)

    @listener()
    async def on_ready(self) -> None:
        self._ready = True
        for channel_id in self.settings.excluded_channels:
            if self._client.get_channel(channel_id) is None:
                log.warning("EXCLUDED_CHANNELS has an id of no known channel", channel=channel_id)
        self.upkeep()

    @listener()
    async def on_disconnect(self) -> None:
        self._connected = False

    @listener()
    async def on_resumed(self) -> None:
        self._connected = True

    @listener("on_guild_join")
    @listener()
    async def on_guild_available(self, guild: discord.Guild) -> None:
        self._announced.add(guild.id)
        self._outbox.put_server(guild.id, guild.name)
        self._backfill.survey(guild.id)
        self.upkeep()

    @listener()
    async def on_guild_unavailable(self, guild: discord.Guild) -> None:
        self._announced.discard(guild.id)

    @listener()
    async def on_guild_remove(self, guild: discord.Guild) -> None:
        self._announced.discard(guild.id)
        self._outbox.forget_known()
        self.upkeep()

    def _survey_channel(self, channel: discord.abc.GuildChannel) -> None:
        self._backfill.survey_channel(channel)

    def _refresh_stale(self, channel_id: int) -> None:
        self._backfill.refresh_stale(channel_id)

    async def _erase_departed(self) -> Job:
        await self.flush()
        if self._connected and self._ready:  # Only then is the list of servers whole.
            present = {guild.id for guild in self._client.guilds}
            grace = timedelta(days=self.settings.erase_after_days)
            await erase_departed(self._library, present, grace)
        yield URGENT
