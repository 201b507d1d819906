"""What keeps a source out of a scope, and how that is put to an admin."""

from dataclasses import dataclass
from enum import Enum

from bot.access.server import CONNECT, HISTORY, SEND, SEND_IN_THREADS, VIEW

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
