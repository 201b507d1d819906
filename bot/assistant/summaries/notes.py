"""A model's labelled lines: reading them, and arranging them under headings."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from bot.assistant import prose
from bot.assistant.citations import checked, marked
from bot.assistant.lines import Kind, Line, fill_marks, mark
from tools.sources import Sources

HEADINGS = {"topic": "Topics", "decision": "Decisions", "question": "Unanswered questions"}
NOTE_CHARS = 200  # a usual note with its citations, for planning how many fit
MAX_NOTE_CHARS = 600
MAX_LINKS = 4

_BULLET = re.compile(r"(?:[-*+•]|\d+[.)])\s+")
# A label before a note, or alone as the heading that some models write instead.
_LABEL = re.compile(
    rf"[#*_ ]*(?:key |main |open |unanswered )?({'|'.join(HEADINGS)})s?"
    r"(?:[*_ ]*[:：][*_]* ?|[*_ ]*$)",
    re.IGNORECASE,
)


def read_notes(text: str, sources: Sources) -> list[Line]:
    """The lines that cite a real source, each as `label: text`, however the model dressed them."""
    labels, notes = [], []
    section = "topic"
    for line in marked(text, sources):
        body = _bare(line)
        body = body[bullet.end() :] if (bullet := _BULLET.match(body)) else body
        label = section
        if labelled := _LABEL.match(body):
            label, body = labelled[1].lower(), body[labelled.end() :]
            section = section if body else label
        if body and line.source_ids:
            labels.append(label)
            notes.append(Line(_bounded(body) + _marks(line)))
    labelled_notes = zip(labels, checked(notes, sources), strict=True)
    return list(dict.fromkeys(Line(f"{label}: {note.text}") for label, note in labelled_notes))


def _bare(line: Line) -> str:
    """On one line and without citations. Each leaves a space, or it could hide a join in a URL."""
    pieces = prose.CODE.split(fill_marks(line.text, lambda _: " "))
    pieces[::2] = [re.sub(r"\s([.,;!?])(?=\s|$)", r"\1", text) for text in pieces[::2]]
    pieces[1::2] = map(_inline, pieces[1::2])
    return " ".join("".join(pieces).split())


def _inline(code: str) -> str:
    if not code.startswith(prose.FENCE):
        return code
    _, lines = prose.fenced(code)
    command = re.sub(r"\\\n", " ", lines).strip()  # a shell's continued line
    return f" `` {command} `` " if "`" in command else f" `{command}` " if command else " "


def _bounded(body: str) -> str:
    """Cut a long note. A spoiler is closed where it is cut."""
    if len(body) <= MAX_NOTE_CHARS:
        return body
    pieces = []
    room = MAX_NOTE_CHARS
    for piece in prose.read(body):
        if len(piece.text) > room:
            # Half a URL would lead somewhere else, and half a command do something else.
            text = "" if piece.code else re.sub(r"[a-zA-Z]*://\S*$", "", piece.text[:room])
            pieces.append(replace(piece, text=text + "…", code=False))
            break
        pieces.append(piece)
        room -= len(piece.text)
    return prose.write(pieces)


def _marks(line: Line) -> str:
    """Every source, since the note must leave with any of them. The first few are linked."""
    ids = enumerate(line.source_ids)
    return "".join(mark(each, linked=place < MAX_LINKS) for place, each in ids)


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
