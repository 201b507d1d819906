"""Channels and members as a model or a member refers to them."""

import re
from dataclasses import dataclass

from searchlib import Reader, Scope
from searchlib.records import MAX_ID

_CANDIDATES = 25
_ID = re.compile(r"(?:<[#@]!?)?([0-9]{1,19})>?")


@dataclass(frozen=True, slots=True)
class Named:
    ids: frozenset[int]  # those with exactly that name or id
    similar: tuple[tuple[int, str], ...] = ()  # otherwise, the ids and names that contain it


async def channels_named(reader: Reader, scope: Scope, text: str) -> Named:
    """A channel outside the scope is found no more than one that does not exist."""
    if (channel_id := parse_id(text)) in scope.channel_ids:
        return Named(frozenset({channel_id}))
    name = text.strip().removeprefix("#")
    found = await reader.channels(scope, name, _CANDIDATES)
    exact = frozenset(each.id for each in found if each.name.casefold() == name.casefold())
    return Named(exact, () if exact else tuple((each.id, each.name) for each in found))


async def members_named(reader: Reader, scope: Scope, text: str) -> Named:
    name = text.strip().removeprefix("@")
    found = await reader.members(scope, name, _CANDIDATES)
    exact = frozenset(
        each.id
        for each in found
        if name.casefold() in (each.name.casefold(), each.handle.casefold())
    )
    if not exact and (member_id := parse_id(text)):
        return Named(frozenset({member_id}))
    return Named(exact, () if exact else tuple((each.id, each.name) for each in found))


def parse_id(text: str) -> int | None:
    """Read `123`, `<#123>` or `<@123>`."""
    match = _ID.fullmatch(text.strip())
    return int(match[1]) if match and int(match[1]) <= MAX_ID else None
