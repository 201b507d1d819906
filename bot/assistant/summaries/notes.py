"""A model's labelled lines: reading them, and arranging them under headings."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from bot.assistant.citations import cite
from bot.assistant.lines import Kind, Line, fill_marks, mark
from tools.sources import Sources

HEADINGS = {"topic": "Topics", "decision": "Decisions", "question": "Unanswered questions"}
NOTE_CHARS = 200  # a usual note with its citations, for planning how many fit
MAX_NOTE_CHARS = 600
MAX_CITATIONS = 4

_BULLET = re.compile(r"(?:[-*+•]|\d+[.)])\s+")
# A label before a note, or alone as the heading that some models write instead.
_LABEL = re.compile(
    rf"[#*_ ]*(?:key |main |open |unanswered )?({'|'.join(HEADINGS)})s?"
    r"(?:[*_ ]*[:：][*_]* ?|[*_ ]*$)",
    re.IGNORECASE,
)


def read_notes(text: str, sources: Sources) -> list[Line]:
    """The lines that cite a real source, each as `label: text`, however the model dressed them."""
    notes = []
    section = "topic"
    for line in cite(text, sources):
        body = _bare(line)
        body = body[bullet.end() :] if (bullet := _BULLET.match(body)) else body
        label = section
        if labelled := _LABEL.match(body):
            label, body = labelled[1].lower(), body[labelled.end() :]
            section = section if body else label
        if body and line.source_ids:
            notes.append(Line(f"{label}: {_bounded(body)}{_marks(line, body)}"))
    return list(dict.fromkeys(notes))


def _bare(line: Line) -> str:
    """On one line and without citations. Each leaves a space, or it could hide a join in a URL."""
    words = fill_marks(line.text, lambda _: " ").replace("```", "`").split()
    return re.sub(r" ([.,;!?])(?= |$)", r"\1", " ".join(words))


def _bounded(body: str) -> str:
    if len(body) <= MAX_NOTE_CHARS:
        return body
    # Half a URL would lead somewhere else.
    return re.sub(r"[a-zA-Z]*://\S*$", "", body[:MAX_NOTE_CHARS]) + "…"


def _marks(line: Line, body: str) -> str:
    """The first few citations. A URL must leave with its message, so its line keeps them all."""
    ids = line.source_ids
    return "".join(map(mark, ids if "://" in body else ids[:MAX_CITATIONS]))


def arrange(notes: Iterable[Line], first: Callable[[Line], bool]) -> list[Line]:
    """Put notes under their headings, keeping their order but for those that go `first`."""
    ordered = sorted(notes, key=lambda note: not first(note))
    lines = []
    for label, heading in HEADINGS.items():
        lines.append(Line(heading, Kind.HEADING))
        lines += [
            Line("- " + note.text.removeprefix(f"{label}: "))
            for note in ordered
            if note.text.startswith(f"{label}: ")
        ]
    return lines


def without_empty_sections(lines: Sequence[Line]) -> tuple[Line, ...]:
    """Drop each heading, but for the title, that has no cited line under it."""
    title, *rest = lines
    kept = (
        line
        for line, following in pairwise([*rest, Line("")])
        if line.kind is not Kind.HEADING or following.source_ids
    )
    return (title, *kept)
