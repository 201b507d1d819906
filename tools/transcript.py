"""Messages as compact text for a model.

    #general 2026-12-01
    m1 14:03 ada: is the build fixed?
    m2 bo >m1: yes
    Document: faq.md › Builds
    m3 section: Builds run every night.

The channel, the day and the time are written only where they change.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import tzinfo

from searchlib import Reader, Result, Scope, Section
from searchlib.records import HEADING_BREAK
from searchlib.text.references import utc_text
from tools.sources import Sources

LINE_OVERHEAD = 45  # a handle, a time, a day, flags and punctuation, generously


def transcript(
    messages: Iterable[Result],
    sources: Sources,
    zone: tzinfo,
    *,
    times: bool = True,
    skipped: Mapping[int, int] | None = None,
) -> str:
    """Write the messages oldest first within each channel, channels in order of appearance.

    `skipped` says how many messages were left out just before a message, by its id.
    """
    channels: dict[int, dict[int, Result]] = {}
    for message in messages:
        key = message.id if message.section else message.channel_id
        channels.setdefault(key, {}).setdefault(message.id, message)

    lines = []
    for by_id in channels.values():
        day = minute = ""
        for _, message in sorted(by_id.items()):
            if message.section:
                lines.append(_document_line(message.section, sources.links))
                body = message.section.body_of(message.text)
                lines.append(f"{sources.handle(message)} section: {indented(body)}")
                continue
            sent = message.sent_at.astimezone(zone)
            if (new_day := f"{sent:%Y-%m-%d}") != day:
                place = one_line(message.place) + (" (solved)" if message.solved else "")
                lines.append(new_day if day else f"{place} {new_day}")
                day, minute = new_day, ""
            if skipped and message.id in skipped:
                lines.append(f"({skipped[message.id]} skipped)")
            head = [sources.handle(message)]
            if times and (new_minute := f"{sent:%H:%M}") != minute:
                head.append(minute := new_minute)
            head.append(one_line(message.author))
            if parent := sources.handle_of(message.reply_to):
                head.append(f">{parent}")
            if message.pinned:
                head.append("(pinned)")
            if message.answer:
                head.append("(marked as the answer)")
            if message.outdated:
                head.append("(outdated)")
            lines.append(f"{' '.join(head)}: {indented(message.text)}")
    return "\n".join(lines)


def _document_line(section: Section, link: bool) -> str:
    place = HEADING_BREAK.join(filter(None, [section.file_and_page, section.heading]))
    return one_line(f"Document: {place} {section.url if link else ''}")


def fitting(messages: Sequence[Result], room: int) -> Sequence[Result]:
    """Return the longest start of the list whose transcript fits in `room` characters."""
    channels = set()
    for count, message in enumerate(messages):
        room -= len(indented(message.text)) + len(message.author) + LINE_OVERHEAD
        if message.section:
            room -= len(_document_line(message.section, link=False))
        elif message.channel_id not in channels:
            channels.add(message.channel_id)
            room -= len(message.place)
        if room < 0:
            return messages[:count]
    return messages


def indented(text: str) -> str:
    """Indent every line but the first, so that no text can pass for another message's line."""
    return "\n ".join(text.splitlines())


def one_line(name: str) -> str:
    return " ".join(name.split())


async def loading_note(reader: Reader, scope: Scope) -> str | None:
    """A sentence to add while the scope's older history is still being read."""
    loaded = await reader.loaded_back_to(scope)
    if loaded is None:
        return None
    return f"History is loaded back to {utc_text(loaded)} so far."
