"""What the gateway has reported and Postgres does not have yet, written a batch at a time."""

import asyncio
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TypeVar

import structlog

from bot.mirror.bookkeeping import Relays, StaleMessages
from bot.mirror.convert import Place, lineage, to_channel
from bot.mirror.gaps import MonotonicClock
from searchlib import Author, Channel, Library, Message, Server, StoreError

log = structlog.get_logger(__name__)

MAX_MESSAGES = 10_000  # held with their text; of any more, only the ids are kept
_JOURNAL_BATCH = 10_000
_GATHER_SECONDS = 0.05
_RETRY_SECONDS = 1
_OVERDUE_SECONDS = 0.5
_SHUTDOWN_SECONDS = 2

K = TypeVar("K")
V = TypeVar("V")


class Change(StrEnum):
    MESSAGE_DELETED = "message-deleted"
    CHANNEL_DELETED = "channel-deleted"
    MESSAGE_STALE = "message-stale"  # Discord must be asked for it again


# An entry opens with a newline and ends in a mark, so one cut short by a crash spoils no other.
_ENTRY = re.compile(rf"({'|'.join(Change)}) (\d+) (\d+);".encode())


@dataclass(frozen=True, slots=True)
class Note:
    change: Change
    channel_id: int
    message_id: int = 0


class Journal:
    """A file of the ids that could not be written to Postgres. It never holds text."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def append(self, notes: Iterable[Note]) -> None:
        with open(self._path, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.writelines(f"\n{n.change} {n.channel_id} {n.message_id};" for n in notes)
            file.flush()
            os.fsync(file.fileno())

    def exists(self) -> bool:
        return self._path.exists()

    def replay(self) -> Iterator[list[Note]]:
        """Yield the notes in batches, and remove the file once the last has been taken."""
        if not self.exists():
            return
        with self._path.open("rb") as file:
            while lines := list(islice(file, _JOURNAL_BATCH)):
                entries = filter(None, map(_ENTRY.match, lines))
                yield [Note(Change(e[1].decode()), int(e[2]), int(e[3])) for e in entries]
        self._path.unlink()


@dataclass(eq=False)
class Outbox:
    """Events are taken without waiting, and stay here until their write has committed.

    When a write fails, deletions go to the journal, and so do the ids of new and edited
    messages, which are read from Discord later. An outage then costs no memory, and a crash
    during one loses nothing.
    """

    _library: Library
    _clock: MonotonicClock
    _stale: StaleMessages
    _relays: Relays
    _journal: Journal
    _to_exclude: set[int]  # channels whose exclusion is not stored yet
    _on_stale: Callable[[int], None]

    def __post_init__(self) -> None:
        self._servers: dict[int, Server] = {}
        self._channels: dict[int, Channel] = {}
        self._messages: dict[int, Message] = {}
        self._names: dict[tuple[int, int], tuple[Author, datetime]] = {}
        self._notes: dict[Note, datetime] = {}
        self._known: set[int] = set()  # servers and channels that are stored, or about to be
        self._waiting = asyncio.Event()
        self._writing = asyncio.Lock()

    def put_server(self, server_id: int, name: str) -> None:
        self._servers[server_id] = Server(server_id, name, self._clock.now())
        self._known.add(server_id)
        self._waiting.set()

    def put_place(self, place: Place, seen_at: datetime | None = None) -> None:
        if place.guild.id not in self._known:
            self.put_server(place.guild.id, place.guild.name)
        for each in lineage(place):
            if each is place or each.id not in self._known:
                channel = to_channel(each, seen_at or self._clock.now())
                if self._channels.get(each.id, channel).seen_at <= channel.seen_at:
                    self._channels[each.id] = channel
                self._known.add(each.id)
        self._waiting.set()

    def put_message(self, message: Message, place: Place) -> None:
        if place.id not in self._known:
            self.put_place(place)
        if place.id not in self._known or len(self._messages) >= MAX_MESSAGES:
            self.note(Note(Change.MESSAGE_STALE, place.id, message.id))
            return
        held = self._messages.get(message.id)
        if held is None or _edit_time(held) <= _edit_time(message):
            self._messages[message.id] = message
        self._waiting.set()

    def rename(self, server_id: int, author: Author) -> None:
        self._names[server_id, author.id] = author, self._clock.now()
        self._waiting.set()

    def note(self, note: Note) -> None:
        self._notes[note] = self._clock.now()
        self._waiting.set()

    def concerns(self, message_ids: Iterable[int]) -> bool:
        """Whether anything that waits may change these messages, or the name of any channel."""
        if self._notes or self._channels or self._journal.exists():
            return True
        return not self._messages.keys().isdisjoint(message_ids)

    def forget_known(self) -> None:
        """Assume no longer that any server or channel is in the store."""
        self._known.clear()

    async def run(self) -> None:
        """Write until cancelled, and then once more."""
        watch = asyncio.create_task(self._journal_overdue())
        self._waiting.set()
        try:
            while True:
                await self._waiting.wait()
                self._waiting.clear()
                written = await self._try_flush()
                if not written:
                    self._waiting.set()
                await asyncio.sleep(_GATHER_SECONDS if written else _RETRY_SECONDS)
        finally:
            watch.cancel()
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_SHUTDOWN_SECONDS):
                        await self._try_flush()
            finally:
                self._spill()

    async def flush(self) -> None:
        async with self._writing:
            try:
                await self._write()
            except Exception:
                self._spill()
                raise

    async def _journal_overdue(self) -> None:
        """A write can hang for long before it fails."""
        while True:
            waiting = set(self._notes)
            await asyncio.sleep(_OVERDUE_SECONDS)
            if not waiting.isdisjoint(self._notes):
                self._journal_notes()

    async def _try_flush(self) -> bool:
        try:
            await self.flush()
        except StoreError as error:
            log.warning("Cannot store messages; they will be recovered", reason=str(error))
        except Exception:
            log.exception("Storing messages failed; they will be recovered")
            self.forget_known()
        else:
            return True
        return False

    async def _write(self) -> None:
        # One snapshot, so that every message in it has its channel, and every channel its server.
        servers, channels = dict(self._servers), dict(self._channels)
        messages, names, notes = dict(self._messages), dict(self._names), dict(self._notes)
        writer = self._library.writer
        for channel_id in list(self._to_exclude):
            await self._library.rules.exclude(channel_id)
            self._to_exclude.remove(channel_id)
        for batch in self._journal.replay():
            await self._apply(batch)
        await self._apply(notes)
        _drop_written(self._notes, notes)
        if servers:
            await writer.put_servers(list(servers.values()))
            _drop_written(self._servers, servers)
        if channels:
            await writer.put_channels(list(channels.values()))
            _drop_written(self._channels, channels)
        if messages:
            await writer.put_messages(await self._relays.as_people([*messages.values()]))
            _drop_written(self._messages, messages)
        for key, name in names.items():
            await writer.rename_author(key[0], *name)
            _drop_written(self._names, {key: name})

    async def _apply(self, notes: Collection[Note]) -> None:
        if deleted := [n.message_id for n in notes if n.change is Change.MESSAGE_DELETED]:
            await self._library.writer.delete_messages(deleted)
        for channel_id in {n.channel_id for n in notes if n.change is Change.CHANNEL_DELETED}:
            await self._library.writer.delete_channel(channel_id)
        if stale := {n.message_id: n.channel_id for n in notes if n.change is Change.MESSAGE_STALE}:
            await self._stale.note(stale, self._clock.now())
            for channel_id in set(stale.values()):
                self._on_stale(channel_id)

    def _spill(self) -> None:
        for message in self._messages.values():
            self.note(Note(Change.MESSAGE_STALE, message.channel_id, message.id))
        self._messages.clear()
        self._journal_notes()

    def _journal_notes(self) -> None:
        if not self._notes:
            return
        try:
            self._journal.append(self._notes)
        except OSError as error:
            log.warning("Cannot write the journal; keeping it in memory", reason=error.strerror)
        else:
            self._notes.clear()


def _edit_time(message: Message) -> datetime:
    return message.edited_at or message.sent_at


def _drop_written(waiting: dict[K, V], written: dict[K, V]) -> None:
    """Keep whatever was replaced while the write was under way."""
    for key, value in written.items():
        if waiting.get(key) is value:
            del waiting[key]
