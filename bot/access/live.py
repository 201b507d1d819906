"""Each server as it is at this moment: Discord's cache, the stored threads, and who is in them."""

import asyncio
import contextlib
from collections.abc import Iterable
from dataclasses import replace

import discord
from discord.ext import commands

from bot.access.discord_api import Payload, after_events, is_bot
from bot.access.errors import AccessUnknownError
from bot.access.server import Server
from bot.access.snapshot import server_from, with_categories
from bot.access.thread_members import ThreadMembers
from searchlib import Library, StoreError
from searchlib.store.threads import ThreadDirectory

FETCHES_PER_SCOPE = 10  # more unknown private threads than this are left to the background
FETCH_WAIT_S = 1.0  # autocomplete has three seconds in all
FETCH_PAUSE_S = 0.1  # a fifth of Discord's 50 requests a second
FETCHES_PER_TURN = 20  # then the next server, and then any thread that has just become active
SWEEP_EVERY_S = 60.0
RECONNECT_WAIT_S = 10.0  # Discord asks for a reconnection every few hours, which takes seconds


class LiveServers:
    def __init__(self, client: commands.Bot, library: Library) -> None:
        self._client = client
        self._rules = library.rules
        self._directory = ThreadDirectory(library.database)
        self._members: dict[int, ThreadMembers] = {}
        self._connected = asyncio.Event()
        self._connected.set()
        self._wake = asyncio.Event()
        client.add_listener(self._on_disconnect, "on_disconnect")
        client.add_listener(self._on_resumed, "on_resumed")
        client.add_listener(self._on_resumed, "on_connect")
        after_events(client, self._on_new_session, "READY")
        after_events(client, self._on_server, "GUILD_CREATE", "GUILD_DELETE")
        after_events(
            client, self._on_permissions, "CHANNEL_UPDATE", "GUILD_ROLE_UPDATE", "GUILD_ROLE_DELETE"
        )
        after_events(client, self._on_member_update, "GUILD_MEMBER_UPDATE")
        after_events(client, self._on_member_remove, "GUILD_MEMBER_REMOVE")
        after_events(client, self._on_thread, "THREAD_CREATE", "THREAD_UPDATE")
        after_events(client, self._on_thread_members, "THREAD_MEMBERS_UPDATE")

    def guild(self, server_id: int) -> discord.Guild:
        """The cached server, unless the cache may be behind."""
        guild = self._client.get_guild(server_id)
        if guild is None or guild.unavailable or not self._connected.is_set():
            raise AccessUnknownError(
                "I cannot check this server's permissions just now. Try again in a minute."
            )
        return guild

    async def reconnected(self, server_id: int) -> discord.Guild:
        """The same, after giving a dropped connection a moment to come back."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(RECONNECT_WAIT_S):
                await self._connected.wait()
        return self.guild(server_id)

    async def server(
        self, server_id: int, member_ids: Iterable[int] = (), place_id: int | None = None
    ) -> Server:
        """The server now, with the private threads of the bot and of the given members."""
        server, members = await self._read(server_id)
        if unknown := members.unknown():
            self._wake.set()
            urgent = unknown if len(unknown) <= FETCHES_PER_SCOPE else unknown & {place_id}
            if urgent:
                await asyncio.wait([members.fetch(each) for each in urgent], timeout=FETCH_WAIT_S)
                server, members = await self._read(server_id)
        joined = {each: members.joined(each) for each in (server.bot.id, *member_ids)}
        return replace(server, joined=joined)

    async def run(self) -> None:
        """Learn the members of every private thread, and again whenever a list is dropped."""
        while True:
            self._wake.clear()
            await self.sweep()
            await asyncio.sleep(FETCH_PAUSE_S)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), SWEEP_EVERY_S)

    async def sweep(self) -> None:
        """Ask once for each unknown list, active threads first and then the newest."""
        asked: set[int] = set()
        while True:
            count = len(asked)
            for guild in self._client.guilds:
                # Both are passing, and every command that meets them says so.
                with contextlib.suppress(AccessUnknownError, StoreError):
                    await self._take_turn(guild, asked)
            if len(asked) == count:
                return

    async def _take_turn(self, guild: discord.Guild, asked: set[int]) -> None:
        _, members = await self._read(guild.id)
        waiting = sorted(
            members.unknown() - asked, key=lambda each: (not guild.get_thread(each), -each)
        )
        for thread_id in waiting[:FETCHES_PER_TURN]:
            asked.add(thread_id)
            await asyncio.wait([members.fetch(thread_id)])
            await asyncio.sleep(FETCH_PAUSE_S)

    async def _read(self, server_id: int) -> tuple[Server, ThreadMembers]:
        threads = await self._directory.current(server_id)
        exclusions = await self._rules.exclusions()
        guild = await self.reconnected(server_id)
        server = replace(
            server_from(guild),
            threads=threads.public,
            private_threads=threads.private,
            excluded=with_categories(guild, exclusions),
        )
        if server_id not in self._members:
            self._members[server_id] = ThreadMembers(self._client, server_id)
        self._members[server_id].follow(threads.private, server)
        return server, self._members[server_id]

    def _members_of(self, payload: Payload) -> ThreadMembers | None:
        return self._members.get(int(payload.get("guild_id", 0)))

    async def _on_disconnect(self) -> None:
        self._connected.clear()

    async def _on_resumed(self) -> None:
        self._connected.set()
        self._wake.set()

    def _on_new_session(self, _: Payload) -> None:
        for members in self._members.values():
            members.forget_all()

    def _on_server(self, payload: Payload) -> None:
        self._directory.forget(int(payload["id"]))
        if members := self._members.pop(int(payload["id"]), None):
            members.forget_all()
        self._wake.set()

    def _on_permissions(self, payload: Payload) -> None:
        if members := self._members_of(payload):
            members.permissions_changed()

    def _on_member_update(self, payload: Payload) -> None:
        if is_bot(self._client, payload["user"]["id"]):
            self._on_permissions(payload)

    def _on_member_remove(self, payload: Payload) -> None:
        if members := self._members_of(payload):
            members.member_left(int(payload["user"]["id"]))

    def _on_thread(self, payload: Payload) -> None:
        members = self._members_of(payload)
        if members and not payload.get("thread_metadata", {}).get("archived"):
            members.forget(int(payload["id"]))

    def _on_thread_members(self, payload: Payload) -> None:
        if members := self._members_of(payload):
            added = [each["user_id"] for each in payload.get("added_members", ())]
            removed = payload.get("removed_member_ids", ())
            if any(is_bot(self._client, each) for each in [*added, *removed]):
                members.forget(int(payload["id"]))  # the bot hears nothing while it is outside
            else:
                members.change(int(payload["id"]), map(int, added), map(int, removed))
