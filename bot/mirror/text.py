"""The searchable text of a message, composed from everything in it that carries words."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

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


@dataclass(frozen=True, slots=True)
class Carriers:
    content: str = ""
    embeds: tuple[Embed, ...] = ()
    poll: tuple[str, ...] = ()  # the question, then its answers
    components: tuple[str, ...] = ()
    stickers: tuple[str, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    forwards: tuple["Carriers", ...] = ()


def compose_text(carriers: Carriers, names: Mapping[int, str]) -> str:
    """Join the carriers into one text. `names` names the members and roles that it mentions.

    Channel mentions stay `<#id>`, since a channel's name may be hidden from a reader.
    """

    def readable(token: re.Match[str]) -> str:
        if mentioned := token["member"] or token["role"]:
            try:
                return "@" + names[int(mentioned)]
            except KeyError:
                return "@unknown-user" if token["member"] else "@deleted-role"
        if token["time"]:
            return f"{datetime.fromtimestamp(int(token['time']), UTC):%Y-%m-%d %H:%M} UTC"
        return token["code"] or token["emoji"] or token["command"]

    def parts(source: Carriers) -> Iterator[str]:
        for part in _written_parts(source):
            yield _TOKEN.sub(readable, part)
        for attachment in source.attachments:
            yield f"[file: {attachment.name}] {attachment.description}"
            yield attachment.text
        for forward in source.forwards:
            yield "[forwarded from someone else]"
            yield from parts(forward)

    return "\n".join(filter(None, map(str.strip, parts(carriers))))


def _written_parts(carriers: Carriers) -> Iterator[str]:
    yield carriers.content
    for embed in carriers.embeds:
        if not embed.preview:
            yield from (embed.author, embed.title, embed.description)
            yield from (f"{name}: {value}" for name, value in embed.fields)
            yield embed.footer
        elif embed.title:
            yield f"[link: {embed.title}]"
    if carriers.poll:
        question, *answers = carriers.poll
        yield f"[poll] {question}"
        yield from (f"- {answer}" for answer in answers)
    yield from carriers.components
    yield from (f"[sticker: {name}]" for name in carriers.stickers)
