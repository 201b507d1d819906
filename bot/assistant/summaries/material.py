"""What a request is made from: messages, or notes that stand for them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from bot.assistant.citations import with_handles
from bot.assistant.lines import Line, source_ids
from searchlib import Result
from tools.sources import Sources
from tools.transcript import fitting, one_line, transcript


@dataclass(frozen=True, slots=True)
class Notes:
    heading: str
    lines: Sequence[Line]


Block = Notes | Sequence[Result]


def notes_on(messages: Sequence[Result], lines: Sequence[Line], zone: tzinfo) -> Notes:
    first = messages[0]
    day = first.sent_at.astimezone(zone).date()
    return Notes(f"#{one_line(first.channel)} {day}, notes on {len(messages)} messages", lines)


def write(
    blocks: Iterable[Block], messages: Mapping[int, Result], sources: Sources, zone: tzinfo
) -> str:
    """The blocks as text for the model, which may then cite whatever the notes cite."""
    texts = []
    for block in blocks:
        if isinstance(block, Notes):
            for message_id in source_ids(block.lines):
                sources.handle(messages[message_id])
            texts.append(f"{block.heading}\n{with_handles(block.lines, sources)}")
        else:
            texts.append(transcript(block, sources, zone))
    return "\n\n".join(texts)


def size(block: Block, zone: tzinfo) -> int:
    """About how many characters the block takes in a request."""
    if isinstance(block, Notes):
        return len(block.heading) + sum(len(line.text) + 1 for line in block.lines)
    return len(transcript(block, Sources(), zone))


def channel_days(messages: Iterable[Result], zone: tzinfo) -> list[list[Result]]:
    """Group messages by channel, in order of appearance, and then by day."""
    channels: dict[int, dict[object, list[Result]]] = {}
    for message in messages:
        days = channels.setdefault(message.channel_id, {})
        days.setdefault(message.sent_at.astimezone(zone).date(), []).append(message)
    return [day for days in channels.values() for day in days.values()]


def pieces(messages: Sequence[Result], room: int) -> Iterator[Sequence[Result]]:
    """Cut from the start, so that a day which is still growing keeps its earlier pieces."""
    while messages:
        piece = fitting(messages, room) or messages[:1]
        yield piece
        messages = messages[len(piece) :]


def pack(blocks: Iterable[Block], room: int, zone: tzinfo) -> list[list[Block]]:
    """Fill requests of `room` characters with blocks, in order."""
    groups: list[list[Block]] = []
    left = 0
    for block in blocks:
        chars = size(block, zone)
        if chars > left:
            groups.append([])
            left = room
        groups[-1].append(block)
        left -= chars
    return groups


def within(lines: Sequence[Line], room: int) -> Sequence[Line]:
    """The first lines, which are the most important, that fit; always at least one."""
    for count, line in enumerate(lines):
        room -= len(line.text) + 1
        if room < 0:
            return lines[: max(count, 1)]
    return lines
