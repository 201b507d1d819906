"""What every kind of file is read into."""

from collections.abc import Iterable
from dataclasses import dataclass

MAX_CHARS = 1_000_000  # of one file's text
HEADING_CHARS = 150


class UnreadableError(Exception):
    """Why a file gives no sections, in words that follow its name."""


@dataclass(frozen=True, slots=True)
class Part:
    """The text under one heading, or on one page."""

    headings: tuple[str, ...]  # those that it stands under, the outermost first
    anchor: str
    text: str


class Outline:
    """The headings that the text being read stands under."""

    def __init__(self, title: str = "") -> None:
        self._title = title
        self._open: list[tuple[int, str]] = []

    def enter(self, level: int, heading: str) -> None:
        self._open = [each for each in self._open if each[0] < level] + [(level, heading)]

    @property
    def headings(self) -> tuple[str, ...]:
        """A title often repeats the first heading, and is then given once."""
        headings = (self._title, *(heading for _, heading in self._open))
        return tuple(dict.fromkeys(filter(None, map(_tidy, headings))))


def check_length(texts: Iterable[str]) -> None:
    if sum(map(len, texts)) > MAX_CHARS:
        raise UnreadableError(f"has more than {MAX_CHARS:,} characters of text; split it")


def _tidy(heading: str) -> str:
    return " ".join(heading.split())[:HEADING_CHARS].rstrip()
