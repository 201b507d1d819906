"""A message's searchable text and a webhook's author, the same from Discord and from exports."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import blake2b

from searchlib.records import Author
from searchlib.text import spoilers
from searchlib.text.references import utc_text

_PERSONA_BIT = 1 << 62  # Discord's own ids stay below this until 2049.
_TOKEN = re.compile(
    r"(?P<code>```.*?```|`[^`\n]+`)"
    r"|<@!?(?P<member>\d{1,20})>"
    r"|<@&(?P<role>\d{1,20})>"
    r"|<a?(?P<emoji>:\w{1,32}:)\d{1,20}>"
    r"|<(?P<command>/[\w -]{1,100}):\d{1,20}>"
    r"|<t:(?P<time>\d{1,11})(?::[a-zA-Z])?>",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Embed:
    title: str = ""
    description: str = ""
    author: str = ""
    fields: tuple[tuple[str, str], ...] = ()  # name and value
    footer: str = ""
    preview: bool = False  # Discord made it from a link, so only its title is kept


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    description: str = ""
    text: str = ""  # the contents of a text file
    spoiler: bool = False  # for a file whose name does not say so


@dataclass(frozen=True, slots=True)
class MessageParts:
    """Everything in a message that carries words."""

    content: str = ""
    embeds: tuple[Embed, ...] = ()
    poll: tuple[str, ...] = ()  # the question, then its answers
    components: tuple[str, ...] = ()
    stickers: tuple[str, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    forwards: tuple["MessageParts", ...] = ()


def compose_text(message: MessageParts, names: Mapping[int, str]) -> str:
    """Join the parts into one text. `names` names the members and roles that it mentions.

    Channel mentions stay `<#id>`, since a channel's name may be hidden from a reader.
    """

    def readable(token: re.Match[str]) -> str:
        if mentioned := token["member"] or token["role"]:
            try:
                return "@" + names[int(mentioned)]
            except KeyError:
                return "@unknown-user" if token["member"] else "@deleted-role"
        if token["time"]:
            return utc_text(datetime.fromtimestamp(int(token["time"]), UTC))
        return token["code"] or token["emoji"] or token["command"]

    def parts(source: MessageParts) -> Iterator[str]:
        written = _written_parts(source)
        named = [_TOKEN.sub(readable, part) if "<" in part else part for part in written]
        yield _joined([part.strip() for part in named])
        for attachment in source.attachments:
            name = attachment.name
            if attachment.spoiler and not name.startswith(spoilers.SPOILER_FILE):
                name = spoilers.SPOILER_FILE + name
            yield f"[file: {name}] {attachment.description}"
            yield attachment.text
        for forward in source.forwards:
            yield "[forwarded from someone else]"
            yield from parts(forward)

    return "\n".join(filter(None, map(str.strip, parts(message))))


def _joined(parts: list[str]) -> str:
    """Discord reads each part alone, so a stray `||` in one must not uncover the next."""
    parts = [part for part in parts if part]
    if len(parts) < 2 or not any(map(_spoilers_in, parts)):
        return "\n".join(parts)
    stretches = [each for part in parts for each in (spoilers.Stretch("\n"), *spoilers.read(part))]
    return spoilers.write(stretches[1:])


def _spoilers_in(text: str) -> list[str]:
    return [each.text for each in spoilers.read(text) if each.hidden]


def _written_parts(message: MessageParts) -> Iterator[str]:
    yield message.content
    for embed in message.embeds:
        if not embed.preview:
            yield from (embed.author, embed.title, embed.description)
            yield from (f"{name}: {value}" for name, value in embed.fields)
            yield embed.footer
        elif embed.title:
            # Discord covers the preview of a link that is in a spoiler.
            hidden = any("://" in each for each in _spoilers_in(message.content))
            yield f"[link: {spoilers.covered(embed.title) if hidden else embed.title}]"
    if message.poll:
        question, *answers = message.poll
        yield f"[poll] {question}"
        yield from (f"- {answer}" for answer in answers)
    yield from message.components
    yield from (f"[sticker: {name}]" for name in message.stickers)


def persona(server_id: int, name: str) -> Author:
    """One author for each name: a bridge speaks for many people, through a webhook per channel."""
    digest = blake2b(f"{server_id} {name}".encode(errors="replace"), digest_size=7).digest()
    return Author(_PERSONA_BIT | int.from_bytes(digest), name)
