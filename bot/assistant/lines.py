"""Text that cites messages, in a form that can be stored and shown anywhere."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from bot.assistant.time_marks import day_mark
from searchlib import Result
from searchlib.text.spoilers import one_line

MARK = re.compile(r"⟦(~?)(-?\d+)⟧")  # with a tilde, the source is recorded and not linked
MARKS = re.compile(r" ?(?:⟦~?-?\d+⟧)+")
_NO_MARKS = str.maketrans("⟦⟧", "[]")


class Kind(StrEnum):
    PROSE = "prose"  # a model's Markdown; the other kinds are plain text
    TEXT = "text"
    HEADING = "heading"
    EXCERPT = "excerpt"  # a title, then quoted messages; only its first source is linked
    NOTE = "note"
    CAVEAT = "caveat"  # a note on one reader's scope, which is neither kept nor shared


@dataclass(frozen=True, slots=True)
class Line:
    """What stands or falls with its sources: a line of text, with any code block after it."""

    text: str  # holds a `mark` wherever it cites a message
    kind: Kind = Kind.PROSE

    @property
    def source_ids(self) -> tuple[int, ...]:
        return _ids(self.text)

    @property
    def linked_ids(self) -> tuple[int, ...]:
        """The sources that a reader is given a link to."""
        linked = _ids(self.text, linked_only=True)
        return linked[:1] if self.kind is Kind.EXCERPT else linked

    def with_marks(self, marks: str) -> "Line":
        body = self.text.rstrip()
        return Line(body + marks + self.text[len(body) :], self.kind)


@dataclass(frozen=True, slots=True)
class Cited:
    """Lines whose every source has just been read back under the reader's scope."""

    lines: tuple[Line, ...]
    sources: Mapping[int, Result]


def mark(message_id: int, *, linked: bool = True) -> str:
    return f"⟦{message_id}⟧" if linked else f"⟦~{message_id}⟧"


def plain(text: str) -> str:
    """Make text from a member or a model unable to forge a mark."""
    return text.translate(_NO_MARKS)


def unlinked(name: str) -> str:
    """A name that is quoted beside a message's text, where a URL would become a link."""
    return name.replace("://", ":\u200b//")


def quote(message: Result) -> Line:
    return Line(f"{_said(message)} {mark(message.id)}", Kind.TEXT)


def excerpt(
    title: str,
    linked: Result,
    messages: Sequence[Result],
    skipped: Mapping[int, int] | None = None,
    more: int = 0,
) -> Line:
    """A marked answer comes first, and then the other messages in order.

    `skipped` counts what is left out just before a message, by its id; `more`, at the end.
    """
    marks = "".join(mark(each.id) for each in (linked, *messages))
    day = "" if linked.section else f", {day_mark(linked.sent_at)}"
    solved = " (solved)" if linked.solved else ""
    rows = [f"{plain(' '.join(title.split()))}{solved}{day}{marks}"]
    rows += (_said(message) for message in messages if message.answer)
    for message in messages:
        if skipped and message.id in skipped:
            where = "earlier" if message is messages[0] else "skipped"
            rows.append(f"⋯ {skipped[message.id]} {where}")
        if not message.answer:
            rows.append(_said(message))
    if more:
        rows.append(f"⋯ {more} more")
    return Line("\n".join(rows), Kind.EXCERPT)


def fill_marks(
    text: str, citation: Callable[[tuple[int, ...]], str], *, linked_only: bool = True
) -> str:
    """Replace each run of marks, and the space before it, by the citation of its messages."""

    def filled(run: re.Match[str]) -> str:
        ids = _ids(run[0], linked_only=linked_only)
        return citation(ids) if ids else ""

    return MARKS.sub(filled, text)


def source_ids(lines: Iterable[Line]) -> list[int]:
    return list(dict.fromkeys(message_id for line in lines for message_id in line.source_ids))


def dump(lines: Iterable[Line]) -> str:
    return json.dumps([[line.text, line.kind] for line in lines])


def load(dumped: str) -> tuple[Line, ...]:
    return tuple(Line(text, Kind(kind)) for text, kind in json.loads(dumped))


def _said(message: Result) -> str:
    if message.section:
        return plain(one_line(message.section.body_of(message.text), "Document: "))
    flag = " (marked as the answer)" if message.answer else ""
    flag += " (marked outdated)" if message.outdated else ""
    return plain(one_line(message.text, f"{unlinked(message.author)}{flag}: "))


def _ids(text: str, *, linked_only: bool = False) -> tuple[int, ...]:
    found = (digits for tilde, digits in MARK.findall(text) if not (tilde and linked_only))
    return tuple(dict.fromkeys(map(int, found)))
