"""Keep servers that strangers have added the bot to away from the rest of the bot.

discord.py still caches such a server, so that its permissions are current if it is let in later.
But the client leaves it out of `guilds`, and no listener, command or button hears from it.
"""

import asyncio
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import aiohttp
import discord
import structlog
from discord.ext import commands

from bot.access.discord_api import REQUEST_FAILURES, UNKNOWN_MEMBER
from searchlib import Database, StoreError
from searchlib.store import inventory


def operator_ids(application: discord.AppInfo) -> set[int]:
    """The application's owner, or its team without those who are merely invited."""
    if application.team is None:
        return {application.owner.id}
    accepted = discord.TeamMembershipState.accepted
    return {each.id for each in application.team.members if each.membership_state is accepted}


async def is_intended(application: discord.AppInfo, guild: discord.Guild) -> bool:
    """Whether the operators can be taken to want this server. Discord's failures are raised."""
    if not application.bot_public:
        return True
    for user_id in operator_ids(application):
        try:
            await guild.fetch_member(user_id)
        except discord.NotFound as error:
            if error.code != UNKNOWN_MEMBER:
                raise
        else:
            return True
    return False


def how_to_allow(server_id: int) -> str:
    return (
        f"To serve it, add {server_id} to ALLOWED_SERVERS and restart, or join it with the "
        "account that owns the application."
    )


NOT_SERVED = (
    "I do not work in this server, because the person who runs me has not allowed it. I store "
    "nothing from here. If you run me, `backscroll doctor` says how to allow it."
)
UNDECIDED = "I am still checking whether I may work in this server. Try again in a minute."
RETRY_SECONDS = 30  # after a check has failed
RECHECK_SECONDS = 3600  # after a refusal
MEMBER_LIST_SECONDS = 10
MENTION_PAUSE_SECONDS = 60  # between replies to mentions in one server

log = structlog.get_logger()


class ServedServers:
    def __init__(self, client: commands.Bot, database: Database, allowed: Collection[int]) -> None:
        self._client = client
        self._state = state = client._connection
        self._database = database
        self._allowed = set(allowed)
        self._served = set(allowed)
        self._operators: set[int] = set()
        self._checking: set[int] = set()
        self._refused: set[int] = set()
        self._told_at: dict[int, float] = {}
        client.add_listener(self._check, "on_unserved_server")
        client.add_listener(self._answer_interaction, "on_unserved_interaction")
        client.add_listener(self._answer_mention, "on_unserved_mention")
        # Commands, views and forms are called by the parser itself, without an event.
        self._parse_interaction = state.parsers["INTERACTION_CREATE"]
        self._parse_server = state.parsers["GUILD_CREATE"]
        state.parsers.update(INTERACTION_CREATE=self._on_interaction, GUILD_CREATE=self._on_server)
        needs_members = state._guild_needs_chunking
        state._guild_needs_chunking = (  # type: ignore[method-assign]
            lambda guild: guild.id in self and needs_members(guild)
        )

    def __contains__(self, server_id: int) -> bool:
        return server_id in self._served

    async def load(self) -> None:
        """Call this before connecting, so that a stored server never waits for a check."""
        assert self._client.application is not None
        self._operators = operator_ids(self._client.application)
        stored = await inventory.server_ids(self._database)
        present = {guild.id for guild in self._state.guilds}
        self._served = self._allowed | stored | (self._served & present)

    async def run(self) -> None:
        """Repeat the checks that failed and, more seldom, those that refused."""
        while True:
            for _ in range(round(RECHECK_SECONDS / RETRY_SECONDS)):
                await asyncio.sleep(RETRY_SECONDS)
                for guild in self._state.guilds:
                    if guild.id not in self._refused:
                        await self._check(guild)
            await self.load()  # which forgets a server that has been left and erased
            for guild in self._state.guilds:
                await self._check(guild)

    def lets_through(self, event: str, subject: object) -> bool:
        """Whether listeners may have an event, given its first argument."""
        server_id = _server_id(subject)
        if server_id is None or server_id in self or event.startswith("unserved_"):
            return True
        match event, subject:
            case "guild_join" | "guild_available", guild:
                self._client.dispatch("unserved_server", guild)
            case "member_join", discord.Member() as member if member.id in self._operators:
                self._client.dispatch("unserved_server", member.guild)
            case "message", discord.Message() as message if mentions_bot(message):
                self._client.dispatch("unserved_mention", message)
        return False

    def _on_server(self, data: Mapping[str, Any]) -> None:
        """Where the payload itself shows an operator, no request is needed."""
        shown = [data.get("owner_id", 0), *(each["user"]["id"] for each in data.get("members", ()))]
        if not self._operators.isdisjoint(map(int, shown)):
            self._served.add(int(data["id"]))
        self._parse_server(data)

    def _on_interaction(self, data: Any) -> None:
        if "guild_id" not in data or int(data["guild_id"]) in self:
            self._parse_interaction(data)
        else:
            interaction = discord.Interaction(data=data, state=self._state)
            self._client.dispatch("unserved_interaction", interaction)

    async def _check(self, guild: discord.Guild) -> None:
        if guild.id in self or guild.id in self._checking or guild.unavailable:
            return
        self._checking.add(guild.id)
        try:
            # Asked afresh, since Public Bot may have been turned on while the bot runs.
            application = await self._client.application_info()
            stored = await inventory.server_ids(self._database)
            if guild.id in stored or await is_intended(application, guild):
                await self._let_in(guild.id)
            elif guild.id not in self._refused:
                self._refused.add(guild.id)
                log.warning(
                    "The bot is public, and was added to a server that it will not serve",
                    server=guild.id,
                    remedy=how_to_allow(guild.id),
                )
        except (*REQUEST_FAILURES, StoreError) as error:
            self._refused.discard(guild.id)
            log.warning(
                "A new server could not be checked, and is not served until it has been",
                server=guild.id,
                raised=type(error).__name__,
            )
        finally:
            self._checking.discard(guild.id)

    async def _let_in(self, server_id: int) -> None:
        """Do what discord.py would have done when the server arrived."""
        self._served.add(server_id)
        self._refused.discard(server_id)
        guild = self._client.get_guild(server_id)  # A new session may have replaced it.
        if guild is None or guild.unavailable:
            return
        with suppress(aiohttp.ClientError, OSError, discord.ConnectionClosed):
            await asyncio.wait_for(guild.chunk(), MEMBER_LIST_SECONDS)
        self._client.dispatch("guild_join", guild)

    def _reason(self, server_id: int | None) -> str:
        return NOT_SERVED if server_id in self._refused else UNDECIDED

    async def _answer_interaction(self, interaction: discord.Interaction) -> None:
        with suppress(discord.HTTPException):
            if interaction.type is discord.InteractionType.autocomplete:
                await interaction.response.autocomplete([])
            else:
                reason = self._reason(interaction.guild_id)
                await interaction.response.send_message(reason, ephemeral=True)

    async def _answer_mention(self, message: discord.Message) -> None:
        """Seldom, so that strangers cannot use up the requests that Discord allows the bot."""
        assert message.guild is not None
        server_id, now = message.guild.id, time.monotonic()
        last = self._told_at.get(server_id)
        if message.author.bot or (last is not None and now - last < MENTION_PAUSE_SECONDS):
            return
        self._told_at[server_id] = now
        with suppress(discord.HTTPException):
            await message.reply(self._reason(server_id))


def mentions_bot(message: discord.Message) -> bool:
    """By its name, or by the role that Discord made for it."""
    guild = message.guild
    return bool(
        guild and (guild.me in message.mentions or guild.self_role in message.role_mentions)
    )


def _server_id(subject: object) -> int | None:
    """The server that an event is about: raw events have its id, and the others the server."""
    guild = getattr(subject, "guild", subject)
    return guild.id if isinstance(guild, discord.Guild) else getattr(subject, "guild_id", None)
