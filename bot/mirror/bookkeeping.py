"""The mirror's own tables: how far history is read, stale messages, relays and departures."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta

import discord
import structlog
from discord.utils import snowflake_time
from sqlalchemy import any_, delete, func, literal, select, update
from sqlalchemy.dialects.postgresql import insert

from bot.mirror.convert import message_channels, readable
from bot.storage.schema import history_cursors, mirrored_servers, relay_bots, stale_messages
from searchlib import ChannelKind, Database, Library, Message
from searchlib.store import inventory
from searchlib.store.queries import Queries
from searchlib.store.schema import Ids
from searchlib.text.references import utc_text

log = structlog.get_logger(__name__)


@dataclass(frozen=True, slots=True)
class Cursor:
    """Every message from `oldest_id` to `newest_id` has been read from Discord's history.

    Live events never move a cursor, so nothing that the gateway drops can be stepped over.
    """

    channel_id: int
    oldest_id: int | None  # None before the first page, 0 after the last
    newest_id: int
    repaired_at: datetime  # when recent messages were last checked for edits and deletions
    rescan_id: int | None  # a rescan under way goes on below this id
    rescanned_at: datetime  # when the latest full reading began


class CursorResetError(Exception):
    """The channel was deleted, excluded or sent back to its start while it was being read."""


@dataclass(frozen=True, slots=True)
class ChannelProgress:
    channel_id: int
    parent_id: int | None
    complete: bool
    loaded_back_to: datetime | None  # None when complete, or not begun


class Cursors:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._queries = Queries(database)

    async def of(self, channel_ids: list[int]) -> dict[int, Cursor]:
        wanted = history_cursors.c.channel_id == any_(literal(channel_ids, Ids))
        cursors = await self._queries.records(Cursor, select(history_cursors).where(wanted))
        return {cursor.channel_id: cursor for cursor in cursors}

    async def open(self, channel_id: int, now: datetime) -> Cursor | None:
        """Return the channel's cursor, new if need be, or None if the channel is not stored."""
        if cursors := await self.of([channel_id]):
            return cursors[channel_id]
        unread = Cursor(channel_id, None, 0, repaired_at=now, rescan_id=None, rescanned_at=now)
        async with self._database.transaction() as connection:
            if await inventory.lock_channel(connection, channel_id):
                add = insert(history_cursors).values(asdict(unread)).on_conflict_do_nothing()
                await Queries(self._database, connection).execute(add)
        return (await self.of([channel_id])).get(channel_id)

    async def save(self, cursor: Cursor) -> Cursor:
        row = update(history_cursors).filter_by(channel_id=cursor.channel_id)
        if not await self._queries.execute(row.values(asdict(cursor))):
            raise CursorResetError
        return cursor

    async def progress(self, guild: discord.Guild) -> list[ChannelProgress]:
        """Report on each channel and thread that the bot can read and that is not excluded."""
        readable_ids = {channel.id for channel in message_channels(guild) if readable(channel)}
        stored = await inventory.channels(self._database, server_id=guild.id, excluded=False)
        cursors = await self.of([channel.id for channel in stored])
        report = []
        for channel in stored:
            top_id = channel.parent_id if channel.kind.is_thread else channel.id
            if top_id in readable_ids and channel.kind is not ChannelKind.FORUM:
                oldest = cursors[channel.id].oldest_id if channel.id in cursors else None
                reached = snowflake_time(oldest) if oldest else None
                report.append(ChannelProgress(channel.id, channel.parent_id, oldest == 0, reached))
        return report


class StaleMessages:
    """Messages that must be read from Discord again: the store's version may not be current."""

    def __init__(self, database: Database) -> None:
        self._queries = Queries(database)

    async def note(self, channel_ids: dict[int, int], noted_at: datetime) -> None:
        """`channel_ids` gives each message's channel."""
        messages, channels = literal([*channel_ids], Ids), literal([*channel_ids.values()], Ids)
        notes = select(func.unnest(messages), func.unnest(channels), literal(noted_at))
        latest = func.greatest(stale_messages.c.noted_at, noted_at)
        await self._queries.execute(
            insert(stale_messages)
            .from_select(["message_id", "channel_id", "noted_at"], notes)
            .on_conflict_do_update(constraint=stale_messages.primary_key, set_={"noted_at": latest})
        )

    async def channels(self) -> list[int]:
        return await self._queries.column(select(stale_messages.c.channel_id).distinct())

    async def among(self, message_ids: Collection[int]) -> dict[int, datetime]:
        """When each of them that is stale was last noted."""
        message_id = stale_messages.c.message_id
        notes = select(message_id, func.max(stale_messages.c.noted_at)).group_by(message_id)
        wanted = message_id == any_(literal(list(message_ids), Ids))
        return dict(await self._queries.rows(notes.where(wanted)))

    async def first_after(self, channel_id: int, message_id: int) -> int | None:
        later = stale_messages.c.message_id > message_id
        lowest = select(func.min(stale_messages.c.message_id)).filter_by(channel_id=channel_id)
        first: int | None = await self._queries.value(lowest.where(later))
        return first

    async def clear(self, channel_id: int, first_id: int, last_id: int, read_at: datetime) -> None:
        await self._queries.execute(
            delete(stale_messages).where(
                stale_messages.c.channel_id == channel_id,
                stale_messages.c.message_id.between(first_id, last_id),
                stale_messages.c.noted_at < read_at,
            )
        )


class Relays:
    """Bots that an admin has named as speaking for people."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._queries = Queries(library.database)

    async def of(self, server_id: int) -> frozenset[int]:
        bots = select(relay_bots.c.bot_id).filter_by(server_id=server_id)
        return frozenset(await self._queries.column(bots))

    async def switch(self, server_id: int, bot_id: int, on: bool) -> None:
        relay = {"server_id": server_id, "bot_id": bot_id}
        if on:
            await self._queries.execute(insert(relay_bots).values(relay).on_conflict_do_nothing())
        elif not await self._queries.execute(delete(relay_bots).filter_by(**relay)):
            return  # Switching off an id that was never a relay must not turn a person into a bot.
        await self._library.writer.set_bot(server_id, bot_id, not on)

    async def as_people(self, messages: Sequence[Message]) -> Sequence[Message]:
        """Return the messages with each relay's counted as a person's."""
        channel_ids = {message.channel_id for message in messages if message.author.bot}
        relays = set(await self._queries.rows(select(relay_bots))) if channel_ids else ()
        if not relays:
            return messages
        channels = await inventory.channels(self._library.database, ids=channel_ids)
        server_of = {channel.id: channel.server_id for channel in channels}
        return [
            replace(message, author=replace(message.author, bot=False))
            if (server_of.get(message.channel_id), message.author.id) in relays
            else message
            for message in messages
        ]


async def erase_departed(library: Library, present: set[int], grace: timedelta) -> None:
    """Erase the servers that the bot left `grace` ago. `present` includes those in an outage."""
    queries, now = Queries(library.database), library.clock()
    server, left_at = mirrored_servers.c.server_id, mirrored_servers.c.left_at
    if stored := present & await inventory.server_ids(library.database):
        add = insert(mirrored_servers).values([{"server_id": each} for each in stored])
        await queries.execute(
            add.on_conflict_do_update(index_elements=[server], set_={"left_at": None})
        )
    just_left = update(mirrored_servers).where(left_at.is_(None), server.not_in(present))
    for server_id in await queries.column(just_left.values(left_at=now).returning(server)):
        erased_at = utc_text(now + grace)
        log.warning("Removed from a server, which will be erased", server=server_id, at=erased_at)
    for server_id in await queries.column(select(server).where(left_at <= now - grace)):
        channels = await inventory.channels(library.database, server_id=server_id)
        in_server = stale_messages.c.channel_id == any_(literal([c.id for c in channels], Ids))
        await queries.execute(delete(stale_messages).where(in_server))
        await library.writer.erase_server(server_id)
        log.info("Erased a server that the bot was removed from", server=server_id)
