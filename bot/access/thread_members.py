"""Who is in each private thread of one server."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import discord
import structlog

from bot.access.discord_api import REQUEST_FAILURES
from bot.access.errors import AccessUnknownError
from bot.access.permissions import MemberPermissions
from bot.access.server import Server
from bot.access.snapshot import server_from

log = structlog.get_logger()


class _BotAccess(NamedTuple):
    """What the bot may do in a channel, which decides the events that Discord sends it."""

    reads: bool
    manages_threads: bool


class ThreadMembers:
    """Lists fetched from Discord and then kept current from its events.

    A list is dropped whenever an event about it may have been missed. A thread without a list
    has no members as far as any scope is concerned.
    """

    def __init__(self, client: discord.Client, server_id: int) -> None:
        self._client = client
        self._server_id = server_id
        self._threads: Mapping[int, frozenset[int]] = {}
        self._bot_access: dict[int, _BotAccess] = {}
        self._members: dict[int, set[int]] = {}
        self._joined: defaultdict[int, set[int]] = defaultdict(set)
        self._fetches: dict[int, asyncio.Task[None]] = {}

    def follow(self, threads: Mapping[int, frozenset[int]], server: Server) -> None:
        """Take note of the server's private threads, given by parent."""
        if threads != self._threads:
            self._threads = threads
            self._update_bot_access(server)

    def joined(self, member_id: int) -> frozenset[int]:
        return frozenset(self._joined.get(member_id, ()))

    def unknown(self) -> frozenset[int]:
        """The threads whose members are worth asking for."""
        return frozenset[int]().union(
            *(
                self._threads[parent_id].difference(self._members)
                for parent_id, access in self._bot_access.items()
                if access.reads
            )
        )

    def fetch(self, thread_id: int) -> asyncio.Task[None]:
        """Ask Discord for a thread's members. Callers that ask at once share one request."""
        if thread_id not in self._fetches:
            self._fetches[thread_id] = asyncio.create_task(self._fetch(thread_id))
        return self._fetches[thread_id]

    def change(self, thread_id: int, added: Iterable[int], removed: Iterable[int]) -> None:
        self._fetches.pop(thread_id, None)  # a reply on its way may be older than this event
        members = self._members.get(thread_id)
        if members is None:
            return
        for member_id in added:
            members.add(member_id)
            self._joined[member_id].add(thread_id)
        for member_id in removed:
            members.discard(member_id)
            self._joined[member_id].discard(thread_id)

    def member_left(self, member_id: int) -> None:
        """Someone who comes back is in no thread until Discord says so."""
        self._fetches.clear()
        for thread_id in self._joined.pop(member_id, ()):
            self.forget(thread_id)

    def permissions_changed(self) -> None:
        guild = self._client.get_guild(self._server_id)
        if guild is None or not self._threads:
            return
        try:
            self._update_bot_access(
                server_from(guild, filter(None, map(guild.get_channel, self._threads)))
            )
        except AccessUnknownError:
            self.forget_all()

    def forget(self, thread_id: int) -> None:
        self.change(thread_id, added=(), removed=tuple(self._members.get(thread_id, ())))
        self._members.pop(thread_id, None)

    def forget_all(self) -> None:
        self._threads, self._bot_access = {}, {}
        self._fetches.clear()
        self._members.clear()
        self._joined.clear()

    def _update_bot_access(self, server: Server) -> None:
        bot = MemberPermissions(server, server.bot)
        before, self._bot_access = self._bot_access, {}
        for parent_id, thread_ids in self._threads.items():
            if channel := server.channels.get(parent_id):
                self._bot_access[parent_id] = _BotAccess(
                    bot.reads(channel), bot.manages_threads(channel)
                )
            if parent_id in before and before[parent_id] != self._bot_access.get(parent_id):
                for thread_id in thread_ids:
                    self.forget(thread_id)

    async def _fetch(self, thread_id: int) -> None:
        member_ids: list[int] | None = None
        try:
            # By id, since an archived thread has no object in the cache.
            listed = await self._client.http.get_thread_members(thread_id)
            member_ids = [int(member["user_id"]) for member in listed]
        except (discord.Forbidden, discord.NotFound):
            member_ids = []  # asking again and again would count towards a ban of this address
        except REQUEST_FAILURES as error:
            log.warning(
                "Could not list a private thread's members",
                thread=thread_id,
                error=type(error).__name__,
            )
        finally:
            if self._fetches.get(thread_id) is asyncio.current_task():
                self.forget(thread_id)
                if member_ids is not None:
                    self._members[thread_id] = set()
                    self.change(thread_id, added=member_ids, removed=())
