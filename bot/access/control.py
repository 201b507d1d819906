"""Scopes for the people and places of a running bot."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import discord
from discord.ext import commands

from bot.access import scopes
from bot.access.audience import NEWCOMER_ID
from bot.access.discord_api import REQUEST_FAILURES, UNKNOWN_MEMBER
from bot.access.errors import AccessUnknownError, CannotPostError, NotMemberError
from bot.access.live import LiveServers
from bot.access.scopes import Report, report
from bot.access.server import Member, Server
from bot.access.snapshot import member_from, server_from
from searchlib import ChannelKind, Library, Scope

Origin = discord.Interaction | discord.Message  # what the bot is replying to


@dataclass(frozen=True, slots=True)
class _Request:
    server: Server
    place_id: int | None
    then: Member  # the asker as Discord described them with the request
    now: Member

    def scope(self) -> Scope:
        """Either description may be the later one, so a source must be open to both."""
        scope = scopes.member_scope(self.server, self.now, self.place_id)
        if self.then == self.now:
            return scope
        earlier = scopes.member_scope(self.server, self.then, self.place_id)
        return Scope(scope.channel_ids & earlier.channel_ids)


class AccessControl:
    """Every call judges afresh, so calling again just before sending is the recheck."""

    def __init__(self, client: commands.Bot, library: Library) -> None:
        self.servers = LiveServers(client, library)

    async def run(self) -> None:
        await self.servers.run()

    async def private_scope(self, interaction: discord.Interaction) -> Scope:
        """For a reply that only the member sees, in the place where they asked."""
        return (await self._request(interaction)).scope()

    async def public_scope(self, origin: Origin) -> Scope:
        """For a reply that the whole channel sees: what its audience and the asker can read."""
        request = await self._request(origin)
        place_id = _check_post(request.server, origin, request.now)
        audience = scopes.audience_scope(request.server, place_id)
        return Scope(audience.channel_ids & request.scope().channel_ids)

    def can_post(self, origin: Origin) -> bool:
        """Whether a public reply is allowed, without I/O, so as to acknowledge in time."""
        try:
            asker = asker_of(origin)
            guild = self.servers.guild(asker.guild.id)
            server = server_from(guild)
            if isinstance(thread := origin.channel, discord.Thread):
                if thread.is_private() and not guild.get_thread(thread.id):
                    return False  # the bot is not in it, so it could never correct a post there
                server = replace(server, threads={thread.parent_id: frozenset({thread.id})})
            _check_post(server, origin, member_from(asker))
        except (AccessUnknownError, CannotPostError, NotMemberError):
            return False
        return True

    async def dm_scope(self, server_id: int, member_id: int) -> Scope:
        """For a direct message, with the member's roles fetched from Discord."""
        member = await _fetch_member(await self.servers.reconnected(server_id), member_id)
        server = await self.servers.server(server_id, [member_id])
        return scopes.member_scope(server, member_from(member))

    async def audience_scope(self, server_id: int, channel_id: int) -> Scope:
        """For a post that the bot makes by itself."""
        server = await self.servers.server(server_id, place_id=channel_id)
        scopes.check_sender(server, server.bot, channel_id)
        return scopes.audience_scope(server, channel_id)

    def check_answerable(self, server_id: int, channel_id: int) -> None:
        """Refuse a channel where the bot could not answer a message."""
        server = server_from(self.servers.guild(server_id))
        if scopes.destination(server, channel_id).kind is not ChannelKind.FORUM:
            scopes.check_sender(server, server.bot, channel_id)

    async def explain_audience(
        self,
        interaction: discord.Interaction,
        channel_id: int,
        sources: Collection[int] | None = None,
    ) -> Report:
        request = await self._request(interaction)
        return report(scopes.AudienceRules(request.server, channel_id), request.now, sources)

    async def explain_member(
        self,
        interaction: discord.Interaction,
        member: discord.Member,
        sources: Collection[int] | None = None,
    ) -> Report:
        request = await self._request(interaction, member.id)
        return _explain(request, member_from(member), sources)

    async def explain_role(
        self, interaction: discord.Interaction, role_id: int, sources: Collection[int] | None = None
    ) -> Report:
        """For someone who holds this role and no other."""
        request = await self._request(interaction)
        return _explain(request, Member(NEWCOMER_ID, frozenset({role_id})), sources)

    async def explain_bot(
        self, interaction: discord.Interaction, sources: Collection[int] | None = None
    ) -> Report:
        """What the bot can store, which does not depend on where the question is asked."""
        request = await self._request(interaction)
        return report(scopes.BotRules(request.server), request.now, sources)

    async def _request(self, origin: Origin, *other_member_ids: int) -> _Request:
        asker = asker_of(origin)
        guild = await self.servers.reconnected(asker.guild.id)
        current = guild.get_member(asker.id) or await _fetch_member(guild, asker.id)
        place_id = origin.channel.id if origin.channel else None
        server = await self.servers.server(guild.id, [asker.id, *other_member_ids], place_id)
        if isinstance(thread := origin.channel, discord.Thread):
            server = _with_thread(server, thread)
        return _Request(server, place_id, member_from(asker), member_from(current))


def asker_of(origin: Origin) -> discord.Member:
    """The member behind a request, which must come from a server."""
    user = origin.author if isinstance(origin, discord.Message) else origin.user
    if not isinstance(user, discord.Member):
        raise NotMemberError("This works only inside a server. Try it in one of its channels.")
    return user


def _check_post(server: Server, origin: Origin, asker: Member) -> int:
    if origin.channel is None:
        raise CannotPostError("Discord did not say which channel this is. Ask privately instead.")
    scopes.check_sender(server, asker, origin.channel.id)
    if isinstance(origin, discord.Message):  # a reply to an interaction needs no permission
        scopes.check_sender(server, server.bot, origin.channel.id)
    return origin.channel.id


def _with_thread(server: Server, thread: discord.Thread) -> Server:
    """The server with a thread that the store may not have yet, or may never be told of."""
    if server.channel_of(thread.id):
        return server
    known = server.private_threads if thread.is_private() else server.threads
    more = {**known, thread.parent_id: known.get(thread.parent_id, frozenset()) | {thread.id}}
    if thread.is_private():
        return replace(server, private_threads=more)
    return replace(server, threads=more)


def _explain(request: _Request, member: Member, only: Collection[int] | None) -> Report:
    sources = scopes.MemberRules(request.server, member, request.place_id)
    return report(sources, request.now, only)


async def _fetch_member(guild: discord.Guild, member_id: int) -> discord.Member:
    try:
        return await guild.fetch_member(member_id)
    except REQUEST_FAILURES as error:
        if isinstance(error, discord.NotFound) and error.code == UNKNOWN_MEMBER:
            raise NotMemberError("Only members of this server can use it. Join it first.") from None
        raise AccessUnknownError(
            "Discord did not answer when I checked your roles. Try again in a minute."
        ) from error
