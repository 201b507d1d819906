"""Cited lines as Discord messages."""

import re
from dataclasses import dataclass

from discord.utils import format_dt

from bot.assistant.lines import Cited, Kind, Line, fill_marks, plain
from bot.assistant.time_marks import as_timestamps
from bot.posting.markup import escape, escape_name, shorten
from bot.posting.posts import PostLine
from bot.posting.prose import render
from bot.posting.splitting import MESSAGE_CHARS, split
from searchlib import Result

RETRACTED = "-# Lines whose source was deleted have been removed."
_ROOM = MESSAGE_CHARS - len(RETRACTED) - 1  # so that any post can take that note later
_PLACE_CHARS = 120


@dataclass(frozen=True, slots=True)
class Part:
    """One Discord message."""

    lines: tuple[PostLine, ...]

    @property
    def content(self) -> str:
        return "\n".join(line.text for line in self.lines)


def parts(cited: Cited) -> list[Part]:
    """Divide between lines. The pieces of a line that is too long each keep all its sources."""
    packed: list[list[PostLine]] = []
    room = 0
    for line in cited.lines:
        for piece in _markup(line, cited):
            if not packed or len(piece) > room:
                if not piece.strip():
                    continue
                packed.append(_take_heading(packed, len(piece)))
                room = _ROOM - sum(len(each.text) + 1 for each in packed[-1])
            packed[-1].append(PostLine(piece, line.source_ids))
            room -= len(piece) + 1
    return [Part(tuple(lines)) for lines in packed]


def _take_heading(packed: list[list[PostLine]], next_chars: int) -> list[PostLine]:
    """Move a heading that would end one message to the start of the next."""
    if packed and len(packed[-1]) > 1:
        last = packed[-1][-1].text
        if re.fullmatch(r"(\*\*.+\*\*|#+ .+)\s*", last) and len(last) + next_chars < _ROOM:
            return [packed[-1].pop()]
    return []


def _markup(line: Line, cited: Cited) -> list[str]:
    """The line for Discord, in pieces if it does not fit one message."""

    def citation(ids: tuple[int, ...]) -> str:
        links = dict.fromkeys(_link(cited.sources[each], line.kind) for each in ids)
        return f" ({', '.join(links)})"

    match line.kind:
        case Kind.PROSE:
            return render(line.text, citation, _ROOM)
        case Kind.TEXT:
            text = escape(line.text) if line.source_ids else escape_name(line.text)
        case Kind.HEADING:
            text = f"**{escape_name(line.text)}**"
        case Kind.EXCERPT:
            title, *said = line.text.split("\n")
            name = escape_name(fill_marks(title, lambda _: ""))
            quoted = (f"> {escape(each)}" for each in said)
            linked = [each for each in line.linked_ids if cited.sources[each].link]
            text = "\n".join([f"**{name}**{citation(tuple(linked)) if linked else ''}", *quoted])
        case Kind.NOTE | Kind.CAVEAT:
            text = f"-# {escape_name(line.text)}"
    text = as_timestamps(fill_marks(text, citation))
    return [text] if len(text) <= _ROOM else split(text, _ROOM)


def _link(message: Result, kind: Kind) -> str:
    """The time stands beside the link, as Discord promises no timestamps in a link's label."""
    if message.section:
        link = f"[Open](<{message.link}>)" if message.link else ""
        if kind is Kind.EXCERPT:  # whose title names it
            return link
        return f"{escape_name(shorten(plain(message.place), _PLACE_CHARS))} {link}".rstrip()
    sent = format_dt(message.sent_at, "t" if kind is Kind.EXCERPT else "d")  # a title has the day
    flag = message.outdated and kind is Kind.PROSE  # a quotation carries the flag itself
    return f"{sent}{', marked outdated' if flag else ''} [Jump](<{message.link}>)"
