"""Reading the bundled sample into the records that a real server would give."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from itertools import count
from typing import Any

from bot.access import server as access
from searchlib import Author, Channel, ChannelKind, Message, Server

SERVER_ID = 1
_DISCORD_EPOCH = datetime(2015, 1, 1, tzinfo=UTC)
_TYPING_CHARS_A_SECOND = 3
_LINE = re.compile(r"(?P<name>\w+)(?: >(?P<to>\w+))?(?: !(?P<flag>pinned|outdated))?: (?P<text>.+)")


@dataclass(frozen=True, slots=True)
class Labelled:
    """A question, and the ids of the messages that answer it. Without any, it has no answer."""

    query: str
    relevant: frozenset[int]


@dataclass(frozen=True, slots=True)
class Sample:
    server: Server
    about: str
    channels: tuple[Channel, ...]
    messages: tuple[Message, ...]
    outdated: tuple[int, ...]  # messages' ids
    permissions: access.Server
    members: Mapping[str, access.Member]
    roles: Mapping[str, tuple[str, ...]]  # each member's, by name
    questions: tuple[str, ...]
    contrast: str  # a question whose answer depends on who asks
    askers: tuple[str, ...]
    labelled: tuple[Labelled, ...]  # for a reader of every channel


def load_sample() -> Sample:
    source = tomllib.loads(files("bot.demo").joinpath("sample.toml").read_text(encoding="utf-8"))
    ids = count(SERVER_ID + 1)
    roles = {name: tuple(held) for name, held in source["members"].items()}
    role_ids = {role: next(ids) for role in sorted({r for held in roles.values() for r in held})}
    members = {
        name: access.Member(next(ids), frozenset(role_ids[role] for role in held))
        for name, held in roles.items()
    }
    channel_ids = {channel["name"]: next(ids) for channel in source["channels"]}
    channels = tuple(_channel(channel, channel_ids) for channel in source["channels"])
    posted = [
        each
        for channel in source["channels"]
        for each in _messages(channel, channel_ids, members, ids)
    ]
    messages = tuple(message for message, _ in posted)
    permissions = access.Server(
        id=SERVER_ID,
        owner_id=next(ids),
        roles={SERVER_ID: access.Role(access.VIEW | access.HISTORY)}
        | {role_id: access.Role(0) for role_id in role_ids.values()},
        channels={
            channel_ids[channel["name"]]: _guarded(channel, channel_ids, role_ids)
            for channel in source["channels"]
            if "parent" not in channel
        },
        bot=access.Member(next(ids), frozenset(role_ids.values())),
        threads={
            parent.id: frozenset(each.id for each in channels if each.parent_id == parent.id)
            for parent in channels
        },
    )
    return Sample(
        server=Server(SERVER_ID, source["name"]),
        about=source["about"],
        channels=channels,
        messages=messages,
        outdated=tuple(message.id for message, outdated in posted if outdated),
        permissions=permissions,
        members=members,
        roles=roles,
        questions=tuple(source["questions"]),
        contrast=source["contrast"]["question"],
        askers=tuple(source["contrast"]["askers"]),
        labelled=tuple(
            Labelled(query, frozenset(_saying(words, messages) for words in evidence))
            for query, evidence in source["labelled"].items()
        ),
    )


def _saying(words: str, messages: Iterable[Message]) -> int:
    [message_id] = (message.id for message in messages if words in message.text)
    return message_id


def _channel(source: dict[str, Any], channel_ids: Mapping[str, int]) -> Channel:
    parent_id = channel_ids[source["parent"]] if "parent" in source else None
    kind = ChannelKind.FORUM if source.get("forum") else ChannelKind.TEXT
    return Channel(
        channel_ids[source["name"]],
        SERVER_ID,
        source["name"],
        ChannelKind.THREAD if parent_id else kind,
        parent_id,
        source.get("topic", ""),
        tuple(source.get("tags", ())),
    )


def _guarded(
    source: dict[str, Any], channel_ids: Mapping[str, int], role_ids: Mapping[str, int]
) -> access.Channel:
    """A private channel is made as in Discord: hidden from @everyone, shown to one role."""
    channel_id = channel_ids[source["name"]]
    if "role" not in source:
        return access.Channel(channel_id)
    hidden = access.Overwrite(SERVER_ID, deny=access.VIEW)
    shown = access.Overwrite(role_ids[source["role"]], allow=access.VIEW)
    return access.Channel(channel_id, overwrites=(hidden, shown))


def _messages(
    source: dict[str, Any],
    channel_ids: Mapping[str, int],
    members: Mapping[str, access.Member],
    ids: Iterator[int],
) -> Iterator[tuple[Message, bool]]:
    """Each message of a channel, and whether it is outdated."""
    latest: dict[str, int] = {}
    sent_at = _DISCORD_EPOCH
    for text in source.get("chat", "").splitlines():
        line = _LINE.fullmatch(text)
        if line is None:
            sent_at = datetime.fromisoformat(text).replace(tzinfo=UTC)
            continue
        sent_at += timedelta(seconds=20 + len(text) // _TYPING_CHARS_A_SECOND)
        name = line["name"]
        message = Message(
            id=(sent_at - _DISCORD_EPOCH) // timedelta(milliseconds=1) << 22 | next(ids) % 4096,
            channel_id=channel_ids[source["name"]],
            author=Author(members[name].id, name, name.lower()),
            text=re.sub(r"<#(.+?)>", lambda named: f"<#{channel_ids[named[1]]}>", line["text"]),
            sent_at=sent_at,
            reply_to=latest[line["to"]] if line["to"] else None,
            pinned=line["flag"] == "pinned",
        )
        latest[name] = message.id
        yield message, line["flag"] == "outdated"
