"""When something was seen in Discord, which decides between two versions of it, and when the bot
was last deaf to each channel, and so may have missed edits and deletions.
"""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

import discord

from bot.access.discord_api import Payload, after_events, is_bot
from searchlib import Clock
from searchlib.records import LONG_AGO

# The permissions that decide which messages Discord tells the bot about.
_EVENT_PERMISSIONS = discord.Permissions(view_channel=True, connect=True, manage_threads=True).value
_TICK = timedelta(microseconds=1)
_LISTING_LAG = timedelta(seconds=30)


class MonotonicClock:
    """A clock that only goes forward, and knows when the gateway session began."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._last = self.session_began = clock()

    def now(self) -> datetime:
        """Return a time later than every earlier one, even if the clock stood or stepped back."""
        self._last = max(self._clock(), self._last + _TICK)
        return self._last

    def begin_session(self) -> None:
        self.session_began = self.now()

    def follow(self, seen_at: datetime) -> None:
        """Go on from an earlier process's last reading, in case the clock has stepped back."""
        self._last = max(self._last, seen_at)
        self.begin_session()

    def settled(self, asked_at: datetime) -> datetime:
        """Return the time before which a message, once seen, is sure to be in Discord's history.

        A message can reach the gateway before the history, and must not be taken for deleted.
        """
        return min(asked_at, max(self.session_began, asked_at - _LISTING_LAG))


class Gaps:
    """A gap is downtime, a session that was not resumed, an outage, or a time without access.

    Nothing here is stored: a new process, and so a restored database, begins with a gap everywhere.
    """

    def __init__(
        self,
        client: discord.Client,
        clock: MonotonicClock,
        on_gap: Callable[[discord.abc.GuildChannel], None],
    ) -> None:
        self._client = client
        self._clock = clock
        self._on_gap = on_gap
        self._by_server: dict[int, datetime] = {}
        self._by_channel: dict[int, datetime] = {}
        self._cut_off: dict[int, datetime] = {}  # by channel
        self._permissions: dict[int, int] = {}  # by channel
        after_events(client, lambda _: clock.begin_session(), "READY")
        after_events(client, self._on_server, "GUILD_CREATE")
        after_events(client, self._on_channel, "CHANNEL_CREATE", "CHANNEL_UPDATE")
        after_events(client, self._on_roles, "GUILD_ROLE_UPDATE", "GUILD_ROLE_DELETE")
        after_events(client, self._on_member, "GUILD_MEMBER_UPDATE")
        after_events(client, self._on_thread_list, "THREAD_LIST_SYNC")
        after_events(client, self._on_thread_members, "THREAD_MEMBERS_UPDATE")

    def last(self, server_id: int, channel_id: int, parent_id: int | None) -> datetime:
        """What was seen in a channel or thread after this time has been followed ever since."""
        session = self._clock.session_began
        return max(
            session,
            self._by_server.get(server_id, session),
            self._by_channel.get(channel_id, session),
            self._by_channel.get(parent_id or 0, session),
        )

    def cut_off(self, server_id: int, channel_id: int, parent_id: int | None) -> datetime:
        """The last time at which the bot could not read a channel or thread at all."""
        return max(
            self._by_server.get(server_id, LONG_AGO),
            self._cut_off.get(channel_id, LONG_AGO),
            self._cut_off.get(parent_id or 0, LONG_AGO),
        )

    def _on_server(self, payload: Payload) -> None:
        self._by_server[int(payload["id"])] = self._clock.now()
        if guild := self._client.get_guild(int(payload["id"])):
            self._permissions.update((each.id, _event_permissions(each)) for each in guild.channels)

    def _on_channel(self, payload: Payload) -> None:
        channel = self._client.get_channel(int(payload["id"]))
        if isinstance(channel, discord.abc.GuildChannel):
            self._compare([channel])

    def _on_roles(self, payload: Payload) -> None:
        if guild := self._client.get_guild(int(payload["guild_id"])):
            self._compare(guild.channels)

    def _on_member(self, payload: Payload) -> None:
        if is_bot(self._client, payload["user"]["id"]):
            self._on_roles(payload)

    def _on_thread_list(self, payload: Payload) -> None:
        """Discord sends this when access returns. Until then the cached threads were old ones."""
        if guild := self._client.get_guild(int(payload["guild_id"])):
            named = {int(each) for each in payload.get("channel_ids", ())}
            for channel in guild.channels:
                if channel.id in named or not named:
                    self._mark(channel)

    def _on_thread_members(self, payload: Payload) -> None:
        # Outside a private thread nothing can be read back, so the gap's start does for its end.
        if any(is_bot(self._client, each) for each in payload.get("removed_member_ids", ())):
            thread_id = int(payload["id"])
            self._by_channel[thread_id] = self._cut_off[thread_id] = self._clock.now()

    def _compare(self, channels: Iterable[discord.abc.GuildChannel]) -> None:
        for channel in channels:
            permissions = _event_permissions(channel)
            if self._permissions.get(channel.id) != permissions:
                self._permissions[channel.id] = permissions
                self._mark(channel)
            if not discord.Permissions(permissions).view_channel:
                self._cut_off[channel.id] = self._clock.now()

    def _mark(self, channel: discord.abc.GuildChannel) -> None:
        if not isinstance(channel, discord.CategoryChannel):
            self._by_channel[channel.id] = self._clock.now()
            self._on_gap(channel)


def _event_permissions(channel: discord.abc.GuildChannel) -> int:
    me = channel.guild.me
    return channel.permissions_for(me).value & _EVENT_PERMISSIONS if me else 0
