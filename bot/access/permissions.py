"""Discord's permission rules for one member, and the reasons that they give an admin."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from bot.access.server import (
    ADMINISTRATOR,
    CONNECT,
    HISTORY,
    MANAGE_THREADS,
    SEND,
    SEND_IN_THREADS,
    VIEW,
    Channel,
    Member,
    Overwrite,
    Server,
)

EVERYTHING = -1  # every bit set
KEPT_IN_TIMEOUT = VIEW | HISTORY
PERMISSION_NAMES = {
    VIEW: "View Channel",
    HISTORY: "Read Message History",
    CONNECT: "Connect",
    SEND: "Send Messages",
    SEND_IN_THREADS: "Send Messages in Threads",
}


class Cause(Enum):
    MEMBER_OVERWRITE = "the overwrite for {member} denies {permission}"
    ROLE_OVERWRITE = "the overwrite for {role} denies {permission}"
    EVERYONE_OVERWRITE = "the overwrite for `@everyone` denies {permission}"
    NOT_GRANTED = "`@everyone` lacks {permission}, and no role held grants it"
    TIMED_OUT = "a timeout takes away {permission}"
    GUEST = "a guest is confined to one voice channel"
    AGE_RESTRICTED = "it is age-restricted, so it is used only in age-restricted channels"
    EXCLUDED = "it is excluded (see `/admin include`)"
    PRIVATE_THREAD = "it is a private thread"
    VOICE_SOURCE = "it is voice chat, which readers who are timed out cannot open"
    VOICE_DESTINATION = "guests may join a voice channel, and they can read nothing else"


@dataclass(frozen=True, slots=True)
class Block:
    """One reason that a source cannot be used."""

    cause: Cause
    permission: int = 0
    role_id: int | None = None  # whose overwrite it is
    member_id: int | None = None
    reader: str = ""  # who is kept out, where that is not the member asked about

    def __str__(self) -> str:
        """A clause for Discord. Names are left to mentions, so it holds no text to escape."""
        clause = self.cause.value.format(
            permission=PERMISSION_NAMES.get(self.permission),
            role=f"<@&{self.role_id}>",
            member=f"<@{self.member_id}>",
        )
        return f"{self.reader} cannot read it: {clause}" if self.reader else clause


class MemberPermissions:
    """What one member may do in each channel of a server."""

    def __init__(self, server: Server, member: Member) -> None:
        self._server = server
        self._member = member
        self._role_ids = (member.role_ids & server.roles.keys()) - {server.id}
        self._base = server.roles[server.id].permissions
        for role_id in self._role_ids:
            self._base |= server.roles[role_id].permissions
        self._exempt = member.id == server.owner_id or bool(self._base & ADMINISTRATOR)
        self._by_channel: dict[int, int] = {}

    def permissions(self, channel: Channel) -> int:
        granted = self._by_channel.get(channel.id)
        if granted is None:
            granted = self._by_channel[channel.id] = self._resolve(channel)
        return granted

    def missing(self, channel: Channel, needs: Iterable[int]) -> int | None:
        """The first of the needed permissions that the member lacks."""
        granted = self.permissions(channel)
        for permission in needs:
            if not granted & permission:
                return permission
        return None

    def reads(self, channel: Channel) -> bool:
        return self.missing(channel, channel.needs) is None

    def manages_threads(self, channel: Channel) -> bool:
        return bool(self.permissions(channel) & MANAGE_THREADS)

    def private_threads(self, channel: Channel) -> frozenset[int]:
        """The private threads open to the member, given that they can read the channel."""
        threads = self._server.private_in(channel)
        if not threads or self.manages_threads(channel):
            return threads
        return threads & self._server.joined.get(self._member.id, frozenset())

    def block(self, channel: Channel) -> Block | None:
        """What keeps the member from reading a channel: the last rule to have had a say."""
        permission = self.missing(channel, channel.needs)
        if permission is None:
            return None
        if self._member.guest:
            return Block(Cause.GUEST)
        if self._member.timed_out and not permission & KEPT_IN_TIMEOUT:
            return Block(Cause.TIMED_OUT, permission)
        denials = [
            each for each in map(Overwrite._make, channel.overwrites) if each.deny & permission
        ]
        if any(each.member and each.id == self._member.id for each in denials):
            return Block(Cause.MEMBER_OVERWRITE, permission, member_id=self._member.id)
        denied_roles = {each.id for each in denials if not each.member}
        if held := denied_roles & self._role_ids:
            return Block(Cause.ROLE_OVERWRITE, permission, role_id=min(held))
        if self._server.id in denied_roles:
            return Block(Cause.EVERYONE_OVERWRITE, permission)
        return Block(Cause.NOT_GRANTED, permission)

    def _resolve(self, channel: Channel) -> int:
        if self._member.guest:
            return 0
        if self._exempt:
            return EVERYTHING
        granted = self._base
        role_allow = role_deny = own_allow = own_deny = 0
        for target_id, allow, deny, for_member in channel.overwrites:
            if for_member:
                if target_id == self._member.id:
                    own_allow, own_deny = allow, deny
            elif target_id in self._role_ids:
                role_allow |= allow
                role_deny |= deny
            elif target_id == self._server.id:
                granted = granted & ~deny | allow
        granted = granted & ~role_deny | role_allow
        granted = granted & ~own_deny | own_allow
        return granted & KEPT_IN_TIMEOUT if self._member.timed_out else granted
