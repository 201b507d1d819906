"""Channels and members as a model or a member refers to them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from searchlib import MemberMatch, Reader, Scope
from searchlib.records import MAX_ID
from searchlib.text.names import Likeness, likeness

_CANDIDATES = 25
_ID = re.compile(r"(?:<[#@]!?)?([0-9]{1,19})>?")


@dataclass(frozen=True, slots=True)
class Named:
    ids: frozenset[int]  # those with that name or id
    similar: tuple[tuple[int, str], ...] = ()  # otherwise, the ids and names that may be meant
    likeness: Likeness = Likeness.EXACT  # of either


async def channels_named(reader: Reader, scope: Scope, text: str) -> Named:
    """A channel outside the scope is found no more than one that does not exist."""
    if (channel_id := parse_id(text)) in scope.channel_ids:
        return Named(frozenset({channel_id}))
    name = text.strip().removeprefix("#")
    found = await reader.channels(scope, name, _CANDIDATES)
    return _closest(name, {each.id: (each.name,) for each in found})


async def members_named(reader: Reader, scope: Scope, text: str) -> Named:
    name = text.strip().removeprefix("@")
    found = await reader.members(scope, name, _CANDIDATES)
    named = _closest(name, {each.id: each.names for each in found})
    # An id, which autocomplete gives, must not lose to someone named with look-alike digits.
    if named.likeness is not Likeness.EXACT and (member_id := parse_id(text)):
        return Named(frozenset({member_id}))
    return named


def other_names(member: MemberMatch) -> list[str]:
    """What tells a member from another who is shown by the same name."""
    names = [member.display_name] if member.display_name not in ("", member.name) else []
    if member.handle not in ("", member.name):
        names.append(f"@{member.handle}")
    return names


def _closest(typed: str, found: Mapping[int, tuple[str, ...]]) -> Named:
    """Where `resume` fits both #résumé and #resumé, neither is chosen."""
    fits = {key: likeness(typed, *names) for key, names in found.items()}
    best = max(fits.values(), default=Likeness.OTHER)
    closest = {key: names for key, names in found.items() if fits[key] == best}
    shown = {names[0].casefold() for names in closest.values()}
    if best is Likeness.EXACT or (best is Likeness.FOLDED and len(shown) == 1):
        return Named(frozenset(closest), (), best)
    return Named(frozenset(), tuple((key, names[0]) for key, names in closest.items()), best)


def parse_id(text: str) -> int | None:
    """Read `123`, `<#123>` or `<@123>`."""
    match = _ID.fullmatch(text.strip())
    return int(match[1]) if match and int(match[1]) <= MAX_ID else None
