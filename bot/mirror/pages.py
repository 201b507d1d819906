"""Reads one page of a channel's history and makes the store agree with it."""

from dataclasses import dataclass
from datetime import datetime

import discord
import structlog

from bot.access.discord_api import UNKNOWN_MESSAGE
from bot.mirror.bookkeeping import Relays, StaleMessages
from bot.mirror.convert import read_files, storable, text_files, to_message
from bot.mirror.gaps import MonotonicClock
from bot.mirror.jobs import TRANSIENT_FAILURES
from searchlib import Database, Writer
from searchlib.records import LONG_AGO, MAX_ID
from searchlib.store import inventory

log = structlog.get_logger(__name__)

PAGE_SIZE = 100


@dataclass(frozen=True, slots=True)
class ChannelRef:
    """A channel or thread to be read by its id, since discord.py may not have it cached."""

    id: int
    server_id: int
    started_from_message: bool  # a thread whose id may be that of a message in its parent
    cut_off: datetime = LONG_AGO  # when the bot last had no access to it

    @classmethod
    def of(cls, place: discord.abc.GuildChannel | discord.Thread) -> "ChannelRef":
        in_text = isinstance(place, discord.Thread) and not isinstance(
            place.parent, discord.ForumChannel
        )
        return cls(place.id, place.guild.id, in_text)


@dataclass(frozen=True, slots=True)
class Page:
    """The ids that a page accounts for: 0 and `MAX_ID` mean that the channel ends there."""

    first_id: int
    last_id: int
    newest_id: int  # of the messages on it; 0 if it has none


@dataclass(eq=False)
class Pages:
    _client: discord.Client
    _database: Database
    _writer: Writer
    _clock: MonotonicClock
    _stale: StaleMessages
    _relays: Relays

    async def read(
        self, ref: ChannelRef, *, before: int | None = None, after: int | None = None
    ) -> Page:
        """Read the messages just before or just after an id, or else the newest."""
        messageable = self._client.get_partial_messageable(ref.id, guild_id=ref.server_id)
        asked_at = self._clock.now()
        listed = await _list(messageable, before, after)
        ends = len(listed) < PAGE_SIZE
        if ends:
            # All that is stored past the end will be erased for good, so that takes two answers.
            ids = [message.id for message in listed]
            below = min(ids, default=before) if after is None else None
            above = None if after is None else max([after, *ids])
            if await inventory.any_between(self._database, ref.id, above or 0, below or MAX_ID):
                more = await _list(messageable, below, above)
                listed, ends = listed + more, not more
        page = _span([message.id for message in listed], before, after, ends)
        await self._store(ref, page, listed, asked_at)
        return page

    async def read_around(self, ref: ChannelRef, message_id: int) -> Page:
        """Read a page that accounts for this id, with what comes before and after it."""
        messageable = self._client.get_partial_messageable(ref.id, guild_id=ref.server_id)
        asked_at = self._clock.now()
        history = messageable.history(limit=PAGE_SIZE, around=discord.Object(message_id))
        listed = [message async for message in history]
        ids = [message.id for message in listed]
        if not ids or not min(ids) <= message_id <= max(ids):
            # It is missing from one end of the channel, and such a page does not prove an end.
            return await self.read(ref, before=message_id + 1)
        page = Page(min(ids), max(ids), max(ids))
        await self._store(ref, page, listed, asked_at)
        return page

    async def _store(
        self, ref: ChannelRef, page: Page, listed: list[discord.Message], asked_at: datetime
    ) -> None:
        kept = [message for message in listed if storable(message, self._client)]
        await self._put(kept, asked_at)
        present = [message.id for message in kept]
        if ref.started_from_message:
            present.append(ref.id)  # An export may file the starter under its thread.
        # Like a new session, regaining access takes longer than a message takes to be listed.
        settled = max(self._clock.settled(asked_at), min(ref.cut_off, asked_at))
        await self._writer.delete_missing(ref.id, page.first_id, page.last_id, present, settled)
        await self._stale.clear(ref.id, page.first_id, page.last_id, asked_at)

    async def _put(self, messages: list[discord.Message], seen_at: datetime) -> None:
        """A message with files is only noted as seen, unless it needs downloading again."""
        unchanged: set[int] = set()
        if with_files := {message.id for message in messages if text_files(message)}:
            # In this order, since a message that lacks its files is noted before it is stored.
            stored = await inventory.confirmed_versions(self._database, with_files)
            unchanged = {m.id for m in messages if (m.id, m.edited_at, m.pinned) in stored}
            unchanged.difference_update(await self._stale.among(unchanged))
        records = [
            to_message(message, seen_at, await self._files(message, seen_at))
            for message in messages
            if message.id not in unchanged
        ]
        await self._writer.put_messages(await self._relays.as_people(records))
        if unchanged:
            await self._writer.note_seen(unchanged, seen_at)

    async def _files(self, message: discord.Message, seen_at: datetime) -> dict[int, str]:
        try:
            return await read_files(message)
        except TRANSIENT_FAILURES as error:
            # One file must not hold up its channel. The next survey tries it again.
            log.warning("Cannot download a file", message=message.id, cause=type(error).__name__)
            await self._stale.note({message.id: message.channel.id}, seen_at)
            return {}


async def _list(
    channel: discord.PartialMessageable, before: int | None, after: int | None
) -> list[discord.Message]:
    history = channel.history(
        limit=PAGE_SIZE,
        before=None if before is None else discord.Object(before),
        after=None if after is None else discord.Object(after),
    )
    listed = [message async for message in history]
    if not listed:
        await _prove_access(channel)
    return listed


def _span(ids: list[int], before: int | None, after: int | None, ends: bool) -> Page:
    newest = max(ids, default=0)
    if after is not None:
        return Page(after + 1, MAX_ID if ends else newest, newest)
    return Page(0 if ends else min(ids), MAX_ID if before is None else before - 1, newest)


async def _prove_access(channel: discord.PartialMessageable) -> None:
    """Raise `Forbidden` unless an empty page can be believed.

    Discord lists nothing to a bot that may not read history, but refuses it a single message.
    """
    try:
        await channel.fetch_message(channel.id)
    except discord.NotFound as error:
        if error.code != UNKNOWN_MESSAGE:
            raise
