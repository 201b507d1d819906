"""Text that cites messages, in a form that can be stored and shown anywhere."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from searchlib import Result

_MARK = re.compile(r"⟦(\d+)⟧")
_MARKS = re.compile(r" ?(?:⟦\d+⟧)+")
_NO_MARKS = str.maketrans("⟦⟧", "[]")


class Kind(StrEnum):
    PROSE = "prose"  # a model's Markdown; the other kinds are plain text
    TEXT = "text"
    HEADING = "heading"
    QUOTE = "quote"
    NOTE = "note"


@dataclass(frozen=True, slots=True)
class Line:
    """What stands or falls with its sources: a line of text, with any code block after it."""

    text: str  # holds a `mark` wherever it cites a message
    kind: Kind = Kind.PROSE

    @property
    def source_ids(self) -> tuple[int, ...]:
        return _ids(self.text)


@dataclass(frozen=True, slots=True)
class Cited:
    """Lines whose every source has just been read back under the reader's scope."""

    lines: tuple[Line, ...]
    sources: Mapping[int, Result]


def mark(message_id: int) -> str:
    return f"⟦{message_id}⟧"


def plain(text: str) -> str:
    """Make text from a member or a model unable to forge a mark."""
    return text.translate(_NO_MARKS)


def quote(message: Result) -> Line:
    text = " ".join(f"{message.author}: {message.text}".split())
    flag = " (marked outdated)" if message.outdated else ""
    return Line(f"{plain(text)}{flag} {mark(message.id)}", Kind.QUOTE)


def fill_marks(text: str, citation: Callable[[tuple[int, ...]], str]) -> str:
    """Replace each run of marks, and the space before it, by the citation of its messages."""
    return _MARKS.sub(lambda run: citation(_ids(run[0])), text)


def source_ids(lines: Iterable[Line]) -> list[int]:
    return list(dict.fromkeys(message_id for line in lines for message_id in line.source_ids))


def dump(lines: Iterable[Line]) -> str:
    return json.dumps([[line.text, line.kind] for line in lines])


def load(dumped: str) -> tuple[Line, ...]:
    return tuple(Line(text, Kind(kind)) for text, kind in json.loads(dumped))


def _ids(text: str) -> tuple[int, ...]:
    return tuple(dict.fromkeys(int(digits) for digits in _MARK.findall(text)))
