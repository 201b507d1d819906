"""What a message's text points at: channels, other messages, times and the web."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from searchlib.records import MAX_ID
from searchlib.text.escapes import without_colours

HIDDEN_CHANNEL = "#unknown"  # the same for a channel that is hidden and one that is gone
# What `utc_text` writes, unless an offset follows.
UTC_TEXT = re.compile(
    r"(?<![\w-])([0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}) UTC\b(?! ?[-+\u2212]\d)"
)

_CHANNEL = re.compile(r"<#([0-9]{1,19})>")
_CODE = re.compile(r"```.*?```|``.+?``|`[^`]+`", re.DOTALL)
_MESSAGE_LINK = re.compile(
    r"https?://(?:\w+\.)?discord(?:app)?\.com/channels/[0-9]+/[0-9]+/([0-9]{1,19})(?![0-9])"
)


def storable(text: str) -> str:
    """Drop what Postgres cannot hold: NULs and halves of surrogate pairs."""
    return text.replace("\0", "").encode(errors="ignore").decode()


def utc_text(moment: datetime) -> str:
    """A time as stored text and notices have it, so that it can be found and shown in any zone."""
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def has_link(text: str) -> bool:
    return "http://" in text or "https://" in text


def linked_messages(text: str) -> list[int]:
    """The ids of the messages that the text links to, outside code."""
    if "/channels/" not in text:
        return []
    ids = {int(found) for found in _MESSAGE_LINK.findall(_CODE.sub(" ", text))}
    return sorted(found for found in ids if found <= MAX_ID)


def mentioned_channels(text: str) -> set[int]:
    return {int(found) for found in _CHANNEL.findall(text)}


def name_channels(text: str, names: Mapping[int, str]) -> str:
    """Show channel mentions as `#name`, given the names that this reader may know."""

    def named(mention: re.Match[str]) -> str:
        name = names.get(int(mention[1]))
        return HIDDEN_CHANNEL if name is None else f"#{name}"

    return _CHANNEL.sub(named, text)


def as_shown(text: str, names: Mapping[int, str]) -> str:
    """A stored text as people and models get it: without colour codes, and with channels named."""
    text = without_colours(text)
    return name_channels(text, names) if "<#" in text else text
