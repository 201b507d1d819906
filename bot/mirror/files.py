"""The contents of text attachments."""

import asyncio
import re
from contextlib import suppress

import charset_normalizer
import discord

from bot.mirror.messages import attachments

MAX_BYTES = 512 * 1024  # for all of a message's files together
_DOWNLOAD_SECONDS = 20
_TEXT_NAME = re.compile(
    r"\.(txt|md|rst|log|[ct]sv|json|ya?ml|toml|ini|cfg|conf|xml|diff|patch|sql|sh|py|[jt]s|rs|go"
    r"|[ch]|cpp|cs|java|kt|rb|lua)$",
    re.IGNORECASE,
)


def text_files(message: discord.Message) -> list[discord.Attachment]:
    """Return the attachments whose contents are stored. The rest are found by name alone."""
    chosen, room = [], MAX_BYTES
    for file in attachments(message):
        textual = (file.content_type or "").startswith("text/") or _TEXT_NAME.search(file.filename)
        if textual and 0 < file.size <= room:
            chosen.append(file)
            room -= file.size
    return chosen


async def read_files(message: discord.Message) -> dict[int, str]:
    """Download a message's text files, by id. One that Discord no longer has is left out."""
    texts = {}
    for file in text_files(message):
        with suppress(discord.NotFound, discord.Forbidden):
            async with asyncio.timeout(_DOWNLOAD_SECONDS):
                data = await file.read()
            readings = await asyncio.to_thread(charset_normalizer.from_bytes, data)
            texts[file.id] = str(readings.best() or "")
    return texts
