"""Reads back from Discord whatever is about to be shown and was last seen before a gap."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from time import monotonic

import discord
import structlog

from bot.access.discord_api import UNKNOWN_CHANNEL
from bot.access.gate import PATIENCE_SECONDS, Doubts, Wanted
from bot.mirror.bookkeeping import StaleMessages
from bot.mirror.convert import Place
from bot.mirror.gaps import Gaps, MonotonicClock
from bot.mirror.jobs import TRANSIENT_FAILURES
from bot.mirror.outbox import Change, Note, Outbox
from bot.mirror.pages import ChannelRef, Page, Pages
from searchlib import Database, Scope
from searchlib.records import is_section
from searchlib.store import revisions
from searchlib.store.revisions import ChannelRevision, MessageRevision

log = structlog.get_logger(__name__)

REQUESTS_PER_SECOND = 30  # Discord allows a bot 50, of which the backfill takes up to 15
_AT_ONCE = 8
_ONE_HOUR = 3_600_000 << 22  # as a difference of ids
_POSTS_REMEMBERED = 10_000


@dataclass(frozen=True, slots=True)
class _Stored:
    """The wanted messages and channels as the store has them now."""

    messages: dict[int, MessageRevision]
    channels: dict[int, ChannelRevision]  # the wanted ones, and those that they or a message name
    doubtful: frozenset[int]  # messages that were not seen since their channel's last gap
    doubtful_channels: frozenset[int]


@dataclass(eq=False)
class DiscordConfirmer:
    _client: discord.Client
    _database: Database
    _outbox: Outbox
    _clock: MonotonicClock
    _gaps: Gaps
    _pages: Pages
    _stale: StaleMessages

    def __post_init__(self) -> None:
        self._starting = asyncio.Lock()
        self._starts: deque[float] = deque(maxlen=REQUESTS_PER_SECOND)
        self._posts_seen: dict[int, datetime] = {}
        self._identity: str | None = None

    async def start(self) -> None:
        """Call this before anything is seen in Discord."""
        identity = await revisions.identity(self._database)
        self._clock.follow(await revisions.last_seen(self._database))
        self._identity = identity

    async def confirm(self, scope: Scope, wanted: Wanted, seconds: float) -> Doubts:
        """Repair the store where it differs from Discord, waiting `seconds` at most for Discord."""
        # Asked first: an event that is written during the next read would otherwise be missed.
        unwritten = self._outbox.concerns(wanted.message_ids)
        before = after = await self._stored(scope, wanted)
        if unwritten:
            await self._outbox.flush()
            after = await self._stored(scope, wanted)
        if (after.doubtful or after.doubtful_channels) and seconds > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._read_back(wanted, after)
            await self._outbox.flush()
            after = await self._stored(scope, wanted)
        return _doubts(wanted, before, after)

    def saw_post(self, post_id: int) -> None:
        """Note one of the bot's own messages, which the store does not hold."""
        self._posts_seen[post_id] = self._clock.now()
        if len(self._posts_seen) > _POSTS_REMEMBERED:
            del self._posts_seen[next(iter(self._posts_seen))]

    async def confirm_post(self, server_id: int, channel_id: int, post_id: int) -> bool:
        """Whether one of the bot's own messages is known to have outlasted the last gap."""
        if self._outbox.concerns([post_id]):
            await self._outbox.flush()  # Its deletion may be waiting there.
        seen_at = self._posts_seen.get(post_id)
        stored = await revisions.of_channels(
            self._database, Scope(frozenset({channel_id})), [channel_id]
        )
        parent_id = stored[channel_id].parent_id if stored else None
        if seen_at and seen_at > self._gaps.last(server_id, channel_id, parent_id):
            return True
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self._wait_for_rate_limit()
                await self._client.get_partial_messageable(channel_id).fetch_message(post_id)
        except discord.NotFound:
            self._outbox.note(Note(Change.MESSAGE_DELETED, channel_id, post_id))
            return False
        except TRANSIENT_FAILURES:
            return False
        self.saw_post(post_id)
        return True

    async def _stored(self, scope: Scope, wanted: Wanted) -> _Stored:
        messages = await revisions.of_messages(self._database, scope, wanted.message_ids)
        named = set(wanted.channel_ids)
        for message in messages.values():
            named.update([message.channel_id], message.mentioned)
        channels = await revisions.of_channels(self._database, scope, named)
        in_topics = {each for key in wanted.channel_ids for each in _named_by(channels.get(key))}
        channels |= await revisions.of_channels(self._database, scope, in_topics - named)

        # A restore is a gap too, and the bot takes a moment to notice one and reconnect.
        if await revisions.identity(self._database) != self._identity:
            await self.start()
        gap = {
            key: self._gaps.last(channel.server_id, key, channel.parent_id)
            for key, channel in channels.items()
        }
        # A note that is no later than the message is about a file that is unread, not a change.
        stale = await self._stale.among(messages)
        doubtful = {key for key, noted_at in stale.items() if noted_at > messages[key].seen_at}
        for key, message in messages.items():
            if is_section(key):  # Discord has only its channel
                continue
            if message.channel_id not in gap or message.seen_at < gap[message.channel_id]:
                doubtful.add(key)
        doubtful_channels = (key for key, each in channels.items() if each.seen_at < gap[key])
        return _Stored(messages, channels, frozenset(doubtful), frozenset(doubtful_channels))

    async def _read_back(self, wanted: Wanted, stored: _Stored) -> None:
        """Channels are read side by side, starting with that of the most important message."""
        by_channel: defaultdict[int, list[int]] = defaultdict(list)
        for message_id in wanted.message_ids:
            if message_id in stored.doubtful:
                by_channel[stored.messages[message_id].channel_id].append(message_id)
        # A few at a time, so that when time runs out those begun have both title and messages.
        slots = asyncio.Semaphore(_AT_ONCE)

        async def in_turn(channel_id: int) -> None:
            async with slots:
                await self._read_channel(channel_id, by_channel[channel_id], wanted, stored)

        async with asyncio.TaskGroup() as group:
            for channel_id in dict.fromkeys([*by_channel, *stored.doubtful_channels]):
                group.create_task(in_turn(channel_id))

    async def _read_channel(
        self, channel_id: int, message_ids: list[int], wanted: Wanted, stored: _Stored
    ) -> None:
        try:
            if channel_id in stored.doubtful_channels:
                await self._read_title(channel_id)
            if channel := stored.channels.get(channel_id):
                server_id = channel.server_id
                cut_off = self._gaps.cut_off(server_id, channel_id, channel.parent_id)
                ref = ChannelRef(channel_id, server_id, channel.started_from_message, cut_off)
                await self._read_pages(ref, message_ids, wanted.consecutive)
        except TRANSIENT_FAILURES as error:
            if isinstance(error, discord.NotFound) and error.code == UNKNOWN_CHANNEL:
                self._outbox.note(Note(Change.CHANNEL_DELETED, channel_id))
            else:
                cause = type(error).__name__
                log.warning("Cannot confirm messages", channel=channel_id, cause=cause)

    async def _read_title(self, channel_id: int) -> None:
        """Only an archived thread costs a request: Discord sends the others after every gap."""
        asked_at = self._clock.now()
        place = self._client.get_channel(channel_id)
        if place is None:
            await self._wait_for_rate_limit()
            place = await self._client.fetch_channel(channel_id)
        if isinstance(place, Place):
            self._outbox.put_place(place, asked_at)

    async def _read_pages(self, ref: ChannelRef, message_ids: list[int], consecutive: bool) -> None:
        """Read pages until each of the messages has been on one, or ought to have been."""
        at_once = 1  # The first page may well be the whole channel.
        while message_ids:
            pivots = [max(message_ids)] if consecutive else _far_apart(message_ids, at_once)
            pages = await asyncio.gather(*(self._page(ref, p, consecutive) for p in pivots))
            message_ids = [
                each
                for each in message_ids
                if not any(page.first_id <= each <= page.last_id for page in pages)
            ]
            at_once = _AT_ONCE

    async def _page(self, ref: ChannelRef, message_id: int, consecutive: bool) -> Page:
        await self._wait_for_rate_limit()
        if consecutive:
            return await self._pages.read(ref, before=message_id + 1)
        return await self._pages.read_around(ref, message_id)

    async def _wait_for_rate_limit(self) -> None:
        """Wait until one more request keeps the last second within the rate."""
        async with self._starting:
            if len(self._starts) == REQUESTS_PER_SECOND:
                await asyncio.sleep(self._starts[0] + 1 - monotonic())
            self._starts.append(monotonic())


def _far_apart(message_ids: list[int], most: int) -> list[int]:
    """The first few of the messages that are unlikely to share a page."""
    chosen: list[int] = []
    for each in message_ids:
        if len(chosen) < most and all(abs(each - other) > _ONE_HOUR for other in chosen):
            chosen.append(each)
    return chosen


def _doubts(wanted: Wanted, before: _Stored, after: _Stored) -> Doubts:
    """A message or a topic stands or falls with the channels' names that are shown with it."""
    renamed = {
        key
        for key, channel in before.channels.items()
        if key not in after.channels or after.channels[key].revision != channel.revision
    }
    changed, unconfirmed = set(), set()
    for key in wanted.message_ids:
        old, new = before.messages.get(key), after.messages.get(key)
        if old is None or new is None:
            changed.add(key)
            continue
        names = [old.channel_id, *old.mentioned]
        # Another request or the rescan may have repaired it even before this check began.
        read = wanted.revisions.get(key, old.revision)
        if read != new.revision or not renamed.isdisjoint(names):
            changed.add(key)
        elif key in after.doubtful or not after.doubtful_channels.isdisjoint(names):
            unconfirmed.add(key)
    for key in wanted.channel_ids:
        names = [key, *_named_by(before.channels.get(key))]
        if key not in after.channels or not renamed.isdisjoint(names):
            changed.add(key)
        elif not after.doubtful_channels.isdisjoint(names):
            unconfirmed.add(key)
    return Doubts(frozenset(changed), frozenset(unconfirmed))


def _named_by(channel: ChannelRevision | None) -> Iterable[int]:
    return channel.mentioned if channel else ()
