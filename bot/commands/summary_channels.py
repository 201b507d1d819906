"""A list of channels in one text option, as members type it."""

import re

from bot.errors import UserError
from bot.names import find_channel
from searchlib import Reader, Scope

MAX_CHANNELS = 100
MAX_LIST_CHARS = 3000

_ITEM = re.compile(r"<#\d+>|[^#<,;]+")
_AND = re.compile(r"(?:^|\s)(?:and|&)\s*$|^\s*(?:and|&)\s")


async def find_channels(reader: Reader, scope: Scope, text: str | None) -> frozenset[int] | None:
    """Read mentions, ids or names, with commas or spaces between them. None means all."""
    if not text or not text.strip():
        return None
    items = [name for item in _ITEM.findall(text) if (name := _AND.sub("", item).strip())]
    if not 0 < len(items) <= MAX_CHANNELS or len(text) > MAX_LIST_CHARS:
        raise UserError(f"Give 1 to {MAX_CHANNELS} channels, such as #general #help.")
    return frozenset([each for item in items for each in await _named(reader, scope, item)])


async def _named(reader: Reader, scope: Scope, item: str) -> list[int]:
    """A name with spaces is one thread's title or, failing that, several channels."""
    try:
        return [await find_channel(reader, scope, item)]
    except UserError:
        words = [word for word in item.split() if word not in ("and", "&")]
        if not 1 < len(words) <= MAX_CHANNELS:
            raise
    return [await find_channel(reader, scope, word) for word in words]
