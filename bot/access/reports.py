"""What an admin is told about a scope."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from bot.access.permissions import Standing
from bot.access.scopes import Sources
from bot.access.server import Member
from searchlib import Scope


@dataclass(frozen=True, slots=True)
class Report:
    """A scope and its gaps, holding nothing that the person who asked cannot read."""

    scope: Scope
    usable: tuple[int, ...]
    blocked: Mapping[int, str]  # the reasons are ready for Discord


def report(sources: Sources, viewer: Member, only: Collection[int] | None = None) -> Report:
    """Judge each channel that the viewer can read, or else the given channels and threads."""
    server = sources.server
    standing = Standing(server, viewer)
    visible = frozenset[int]().union(
        *(
            {channel.id, *server.threads.get(channel.id, ()), *standing.private_threads(channel)}
            for channel in server.channels.values()
            if standing.reads(channel)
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
