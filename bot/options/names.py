"""The channels and members that a person means by what they typed, within their scope."""

import re
from typing import TYPE_CHECKING

from bot.errors import UserError
from searchlib import ChannelMatch, MemberMatch, Reader, Scope
from searchlib.records import MAX_NAME_CHARS
from searchlib.text.names import Likeness, likeness
from tools.names import channels_named, members_named, other_names, parse_id

if TYPE_CHECKING:
    import discord  # which the command line starts sooner without

MAX_CHANNELS = 100
MAX_LIST_CHARS = 3000

_LISTED = 5  # candidates that a refusal names
_ITEM = re.compile(r"<#\d+>|[^#<,;]+")
_AND = re.compile(r"(?:^|\s)(?:and|&)\s*$|^\s*(?:and|&)\s")


async def find_channel(reader: Reader, scope: Scope, text: str) -> int:
    """A channel outside the scope gets the same refusal as one that does not exist."""
    name = _tidy(text)
    named = await channels_named(reader, scope, name)
    if not named.ids and not named.similar:
        # Discord turns the spaces in a channel's name into dashes.
        name = name.replace(" ", "-")
        named = await channels_named(reader, scope, name)
    ids = named.ids or {channel_id for channel_id, _ in named.similar}
    if not ids:
        raise UserError(f"No channel that you can search is named “{text}”. Check the spelling.")
    if len(ids) == 1:
        return min(ids)
    found = [each for each in await reader.channels(scope, name, 25) if each.id in ids]
    channels = [each for each in found if not each.kind.is_thread]
    if named.ids and len(channels) == 1:
        return channels[0].id
    raise _ambiguous(text, [_describe(each) for each in found])


async def find_channel_exactly(reader: Reader, scope: Scope, text: str) -> int:
    """A part of a name is enough for a search, but not where a slip would give access."""
    if not (await channels_named(reader, scope, text)).ids:
        raise UserError(f"No stored channel is named “{text}”. Give its whole name or its id.")
    return await find_channel(reader, scope, text)


async def find_author(reader: Reader, scope: Scope, text: str) -> int:
    name = _tidy(text)
    named = await members_named(reader, scope, name)
    ids = named.ids or {member_id for member_id, _ in named.similar}
    if not ids:
        raise UserError(
            f"Nobody named “{text}” has written anything that you can search. Check the spelling."
        )
    if len(ids) == 1:
        return min(ids)
    found = [each for each in await reader.members(scope, name, 25) if each.id in ids]
    raise _ambiguous(text, [_describe(each) for each in found])


def _tidy(text: str) -> str:
    name = text.strip().strip('"“”')
    if not name.lstrip("#@ ") or len(name) > MAX_NAME_CHARS:
        raise UserError(f"A name takes 1 to {MAX_NAME_CHARS} characters. Give a name or an id.")
    return name


def _describe(match: ChannelMatch | MemberMatch) -> str:
    if isinstance(match, ChannelMatch):
        return f"#{match.name} ({match.id})"
    return f"{match.name} ({', '.join([*other_names(match), str(match.id)])})"


def _ambiguous(text: str, candidates: list[str]) -> UserError:
    listed = ", ".join(candidates[:_LISTED])
    if len(candidates) > _LISTED:
        listed += " and others"
    return UserError(f"“{text}” could be {listed}. Give the exact name or the id.")


async def find_channels(
    reader: Reader, scope: Scope, guild: "discord.Guild", text: str | None
) -> frozenset[int] | None:
    """Read mentions, ids or names, with commas or spaces between them. None means all."""
    if not text or not text.strip():
        return None
    items = [name for item in _ITEM.findall(text) if (name := _AND.sub("", item).strip())]
    if not 0 < len(items) <= MAX_CHANNELS or len(text) > MAX_LIST_CHARS:
        raise UserError(f"Give 1 to {MAX_CHANNELS} channels, such as #general #help.")
    return frozenset([each for item in items for each in await _named(reader, scope, guild, item)])


async def _named(reader: Reader, scope: Scope, guild: "discord.Guild", item: str) -> list[int]:
    """A name with spaces is one thread's title or, failing that, several channels."""
    try:
        return [await _one(reader, scope, guild, item)]
    except UserError:
        words = [word for word in item.split() if word not in ("and", "&")]
        if not 1 < len(words) <= MAX_CHANNELS:
            raise
    return [await _one(reader, scope, guild, word) for word in words]


async def _one(reader: Reader, scope: Scope, guild: "discord.Guild", name: str) -> int:
    """A category counts if a channel of it is in scope, and no channel's name fits as well."""
    fits = {
        category.id: likeness(name, category.name)
        for category in guild.categories
        if any(channel.id in scope.channel_ids for channel in category.channels)
    }
    if (category_id := parse_id(name)) in fits:
        return category_id
    best = max(fits.values(), default=Likeness.OTHER)
    if not best or (await channels_named(reader, scope, name)).likeness >= best:
        return await find_channel(reader, scope, name)
    categories = [category_id for category_id, fit in fits.items() if fit == best]
    if len(categories) > 1:
        raise UserError(f"Several categories are named “{name}”. Give the id of one.")
    return categories[0]
