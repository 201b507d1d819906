"""The sources that a member or an audience may draw on, and what blocks the others."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from bot.access.audience import Audience
from bot.access.errors import CannotPostError
from bot.access.permissions import PERMISSION_NAMES, Block, Cause, MemberPermissions
from bot.access.server import SEND, SEND_IN_THREADS, VIEW, Channel, Member, Server
from searchlib import ChannelKind, Scope


class ScopeRules(ABC):
    """The rules that hold for every reader of a reply in one place. `None` is a DM."""

    def __init__(self, server: Server, place_id: int | None) -> None:
        self.server = server
        self._bot = MemberPermissions(server, server.bot)
        place = server.channel_of(place_id)
        # Discord sends made-up details for a channel that the bot cannot view.
        self._adults_only = bool(
            place and place.age_restricted and self._bot.permissions(place) & VIEW
        )

    def scope(self) -> Scope:
        parts: list[frozenset[int] | tuple[int]] = []
        for channel in self.server.channels.values():
            if self._reader_reads(channel) and self._bot_may_use(channel):
                public = self.server.threads.get(channel.id, frozenset())
                parts += (channel.id,), public, self._private_threads(channel)
        ids: frozenset[int] = frozenset().union(*parts)
        return Scope(ids - self.server.excluded if self.server.excluded else ids)

    def block(self, source_id: int, channel: Channel) -> Block | None:
        """What keeps a channel, or one of its threads, out of the scope."""
        if source_id in self.server.excluded or channel.id in self.server.excluded:
            return Block(Cause.EXCLUDED)
        # First, since the overwrites of a channel hidden from the bot are not the real ones.
        if block := self._bot.block(channel):
            return replace(block, reader="the bot")
        if block := self._reader_block(channel):
            return block
        if channel.age_restricted and not self._adults_only:
            return Block(Cause.AGE_RESTRICTED)
        if source_id in self.server.private_in(channel) - self._private_threads(channel):
            return Block(Cause.PRIVATE_THREAD)
        return None

    def _bot_may_use(self, channel: Channel) -> bool:
        return (
            channel.id not in self.server.excluded
            and (self._adults_only or not channel.age_restricted)
            and self._bot.reads(channel)
        )

    def _private_threads(self, channel: Channel) -> frozenset[int]:
        threads = self._reader_threads(channel)
        return threads & self._bot.private_threads(channel) if threads else threads

    @abstractmethod
    def _reader_reads(self, channel: Channel) -> bool: ...

    @abstractmethod
    def _reader_block(self, channel: Channel) -> Block | None: ...

    @abstractmethod
    def _reader_threads(self, channel: Channel) -> frozenset[int]: ...


class MemberRules(ScopeRules):
    """For a reply that one member alone will see."""

    def __init__(self, server: Server, member: Member, place_id: int | None) -> None:
        super().__init__(server, place_id)
        self._member = MemberPermissions(server, member)

    def _reader_reads(self, channel: Channel) -> bool:
        return self._member.reads(channel)

    def _reader_block(self, channel: Channel) -> Block | None:
        return self._member.block(channel)

    def _reader_threads(self, channel: Channel) -> frozenset[int]:
        return self._member.private_threads(channel)


class BotRules(MemberRules):
    """All that the bot itself can use, in one place or another."""

    def __init__(self, server: Server) -> None:
        super().__init__(server, server.bot, None)
        self._adults_only = True


class AudienceRules(ScopeRules):
    """For a post. A thread has its parent's audience, any of whom may be added to it later."""

    def __init__(self, server: Server, place_id: int) -> None:
        super().__init__(server, place_id)
        self._place_id = place_id
        self._destination = destination(server, place_id)
        self._audience = Audience(server, self._destination)

    def _reader_reads(self, channel: Channel) -> bool:
        return not self._voice_block(channel) and not self._audience.outsider(channel)

    def _reader_block(self, channel: Channel) -> Block | None:
        return self._voice_block(channel) or self._audience.block(channel)

    def _reader_threads(self, channel: Channel) -> frozenset[int]:
        return self.server.private_in(channel) & {self._place_id}

    def _voice_block(self, channel: Channel) -> Block | None:
        if channel.id == self._destination.id:
            return None
        if self._destination.kind is ChannelKind.VOICE:
            return Block(Cause.VOICE_DESTINATION)
        return Block(Cause.VOICE_SOURCE) if channel.kind is ChannelKind.VOICE else None


def member_scope(server: Server, member: Member, place_id: int | None = None) -> Scope:
    """What a reply for this member's eyes may draw on, in a channel or thread or else in a DM."""
    return MemberRules(server, member, place_id).scope()


def audience_scope(server: Server, place_id: int) -> Scope:
    """What a post in this channel or thread may draw on."""
    return AudienceRules(server, place_id).scope()


def destination(server: Server, place_id: int) -> Channel:
    """The channel that decides a place's audience, which the bot must view to know it."""
    channel = server.channel_of(place_id)
    if channel is None or not MemberPermissions(server, server.bot).permissions(channel) & VIEW:
        raise CannotPostError(
            f"I cannot see <#{place_id}>, so I cannot tell who would read a post there. "
            "An admin can give me View Channel in it."
        )
    return channel


def check_sender(server: Server, sender: Member, place_id: int) -> None:
    """Refuse a post by, or on behalf of, a member who could not write there."""
    channel = destination(server, place_id)
    in_thread = place_id != channel.id
    if channel.kind is ChannelKind.FORUM and not in_thread:
        raise CannotPostError(f"<#{place_id}> is a forum. Choose one of its posts or a channel.")
    needs = (VIEW, SEND_IN_THREADS if in_thread else SEND)
    if permission := MemberPermissions(server, sender).missing(channel, needs):
        who = "I" if sender.id == server.bot.id else "You"
        raise CannotPostError(
            f"{who} cannot post in <#{place_id}> without the {PERMISSION_NAMES[permission]} "
            "permission. An admin can grant it."
        )


@dataclass(frozen=True, slots=True)
class Report:
    """A scope and its gaps, holding nothing that the person who asked cannot read."""

    scope: Scope
    usable: tuple[int, ...]
    blocked: Mapping[int, str]  # the reasons are ready for Discord


def report(sources: ScopeRules, viewer: Member, only: Collection[int] | None = None) -> Report:
    """Judge each channel that the viewer can read, or else the given channels and threads."""
    server = sources.server
    permissions = MemberPermissions(server, viewer)
    visible = frozenset[int]().union(
        *(
            {channel.id, *server.threads.get(channel.id, ()), *permissions.private_threads(channel)}
            for channel in server.channels.values()
            if permissions.reads(channel)
        )
    )
    if only is not None:
        visible = visible.intersection(only)
    scope = Scope(sources.scope().channel_ids & visible)
    listed = sorted(visible.intersection(server.channels) if only is None else visible)
    return Report(
        scope,
        usable=tuple(each for each in listed if each in scope.channel_ids),
        blocked={
            each: str(block)
            for each in listed
            if (channel := server.channel_of(each)) and (block := sources.block(each, channel))
        },
    )
