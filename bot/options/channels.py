"""A list of channels and categories in one text option, as members type it."""

import re

import discord

from bot.errors import UserError
from bot.options.names import find_channel
from searchlib import Reader, Scope
from tools.names import channels_named, parse_id

MAX_CHANNELS = 100
MAX_LIST_CHARS = 3000

_ITEM = re.compile(r"<#\d+>|[^#<,;]+")
_AND = re.compile(r"(?:^|\s)(?:and|&)\s*$|^\s*(?:and|&)\s")


async def find_channels(
    reader: Reader, scope: Scope, guild: discord.Guild, text: str | None
) -> frozenset[int] | None:
    """Read mentions, ids or names, with commas or spaces between them. None means all."""
    if not text or not text.strip():
        return None
    items = [name for item in _ITEM.findall(text) if (name := _AND.sub("", item).strip())]
    if not 0 < len(items) <= MAX_CHANNELS or len(text) > MAX_LIST_CHARS:
        raise UserError(f"Give 1 to {MAX_CHANNELS} channels, such as #general #help.")
    return frozenset([each for item in items for each in await _named(reader, scope, guild, item)])


async def _named(reader: Reader, scope: Scope, guild: discord.Guild, item: str) -> list[int]:
    """A name with spaces is one thread's title or, failing that, several channels."""
    try:
        return [await _one(reader, scope, guild, item)]
    except UserError:
        words = [word for word in item.split() if word not in ("and", "&")]
        if not 1 < len(words) <= MAX_CHANNELS:
            raise
    return [await _one(reader, scope, guild, word) for word in words]


async def _one(reader: Reader, scope: Scope, guild: discord.Guild, name: str) -> int:
    """A category counts if a channel of it is in scope, and no channel has the very same name."""
    categories = [
        category.id
        for category in guild.categories
        if (category.id == parse_id(name) or category.name.casefold() == name.casefold())
        and any(channel.id in scope.channel_ids for channel in category.channels)
    ]
    if not categories or (await channels_named(reader, scope, name)).ids:
        return await find_channel(reader, scope, name)
    if len(categories) > 1:
        raise UserError(f"Several categories are named “{name}”. Give the id of one.")
    return categories[0]
