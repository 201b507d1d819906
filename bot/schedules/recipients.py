"""Who gets a schedule's summaries: a channel's audience, or one member."""

from dataclasses import dataclass

import discord

from bot.access.control import AccessControl
from bot.access.errors import CannotPostError, NotMemberError
from bot.access.permissions import MemberPermissions
from bot.access.scopes import destination
from bot.assistant.lines import Kind, Line
from bot.errors import UserError
from bot.schedules.store import Schedule
from searchlib import Scope

_DMS_CLOSED = (50007, 50278)  # Discord's codes for closed or blocked, and for no shared server


class UnreachableError(UserError):
    def __init__(self) -> None:
        super().__init__(
            "Your digest is off, because I cannot send you direct messages. Allow them in this "
            "server's Privacy Settings, then use /digest on."
        )


@dataclass(frozen=True)
class ChannelAudience:
    _client: discord.Client
    _access: AccessControl
    _schedule: Schedule
    _id: int

    public = True
    closing = ()

    def title(self) -> str:
        return f"{self._schedule.timetable.rhythm} summary".strip().capitalize()

    async def scope(self) -> Scope:
        scope = await self._access.audience_scope(self._schedule.server_id, self._id)
        await self._check_history()
        return scope

    async def channel(self) -> discord.abc.Messageable:
        await self._check_history()
        return self._client.get_partial_messageable(self._id, guild_id=self._schedule.server_id)

    async def _check_history(self) -> None:
        """Without the permission a channel looks empty, and a crash would lead to a second post."""
        server = await self._access.servers.server(self._schedule.server_id, place_id=self._id)
        if not MemberPermissions(server, server.bot).reads(destination(server, self._id)):
            raise CannotPostError(
                f"I need Read Message History in <#{self._id}> to see what I have already "
                "posted. An admin can grant it."
            )


@dataclass(frozen=True)
class DigestReader:
    _client: discord.Client
    _access: AccessControl
    _server_id: int
    _id: int

    public = False
    closing = (Line("To stop these, use /digest off in the server.", Kind.NOTE),)

    def title(self) -> str:
        return f"Your digest of {self._access.servers.guild(self._server_id).name}"

    async def scope(self) -> Scope:
        return await self._access.dm_scope(self._server_id, self._id)

    async def channel(self) -> discord.abc.Messageable:
        return await self._client.create_dm(discord.Object(self._id))


Recipient = ChannelAudience | DigestReader


def recipient_of(schedule: Schedule, client: discord.Client, access: AccessControl) -> Recipient:
    if schedule.channel_id is not None:
        return ChannelAudience(client, access, schedule, schedule.channel_id)
    assert schedule.member_id is not None, "the table allows no schedule without either"
    return DigestReader(client, access, schedule.server_id, schedule.member_id)


def is_unreachable(error: BaseException) -> bool:
    """Whether a member has left or closed their DMs, which ends their digest."""
    closed = isinstance(error, discord.HTTPException) and error.code in _DMS_CLOSED
    return closed or isinstance(error, NotMemberError)
