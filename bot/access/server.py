"""A server at one moment, reduced to what decides who can read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from searchlib import ChannelKind

# Discord's own bit values.
ADMINISTRATOR = 1 << 3
VIEW = 1 << 10
SEND = 1 << 11
HISTORY = 1 << 16
CONNECT = 1 << 20
MANAGE_THREADS = 1 << 34
SEND_IN_THREADS = 1 << 38


@dataclass(frozen=True, slots=True)
class Role:
    permissions: int
    bots_only: bool = False  # Discord made it for one bot, and no person can be given it


class Overwrite(NamedTuple):
    """A channel's exception for a role or a member."""

    id: int
    allow: int = 0
    deny: int = 0
    member: bool = False


@dataclass(frozen=True, slots=True)
class Channel:
    """A text, voice or forum channel. Threads and categories have no say of their own."""

    id: int
    # Bare tuples in the order of `Overwrite` will do: each scope builds thousands.
    overwrites: tuple[tuple[int, int, int, bool], ...] = ()
    kind: ChannelKind = ChannelKind.TEXT
    age_restricted: bool = False

    @property
    def needs(self) -> tuple[int, ...]:
        """The permissions that it takes to read old messages here."""
        return (VIEW, HISTORY, CONNECT) if self.kind is ChannelKind.VOICE else (VIEW, HISTORY)


@dataclass(frozen=True, slots=True)
class Member:
    id: int
    role_ids: frozenset[int] = frozenset()  # without @everyone
    timed_out: bool = False
    guest: bool = False


@dataclass(frozen=True, slots=True)
class Server:
    id: int
    owner_id: int
    roles: Mapping[int, Role]  # @everyone has the server's id
    channels: Mapping[int, Channel]
    bot: Member
    threads: Mapping[int, frozenset[int]] = field(default_factory=dict)  # public ones, by parent
    private_threads: Mapping[int, frozenset[int]] = field(default_factory=dict)  # by parent
    joined: Mapping[int, frozenset[int]] = field(default_factory=dict)  # private ones, by member
    bot_ids: frozenset[int] = frozenset()  # of the members with overwrites, those known to be bots
    excluded: frozenset[int] = frozenset()  # channels and threads

    def channel_of(self, place_id: int | None) -> Channel | None:
        """The channel whose permissions govern a channel or a thread, if it is known."""
        if place_id is None:
            return None
        if place_id in self.channels:
            return self.channels[place_id]
        for by_parent in (self.threads, self.private_threads):
            for parent_id, thread_ids in by_parent.items():
                if place_id in thread_ids:
                    return self.channels.get(parent_id)
        return None

    def private_in(self, channel: Channel) -> frozenset[int]:
        return self.private_threads.get(channel.id, frozenset())
