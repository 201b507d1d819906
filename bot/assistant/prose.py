"""The one reading of a model's Markdown: which parts are code, and which are spoilers.

Discord is never left to find these for itself. A line is written out for it piece by piece.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

FENCE = "```"
CODE = re.compile(
    r"(```.*?```|(?<![`\\])``(?!`)(?:[^`\n]|`(?!`))++``(?!`)|(?<![`\\])`[^`\n]++`(?!`))", re.DOTALL
)
_LANGUAGE = re.compile(r"[\w+#.-]{1,20}\n", re.ASCII)


@dataclass(frozen=True, slots=True)
class Piece:
    text: str  # code with its backticks, a spoiler without its bars
    code: bool
    hidden: bool


def read(markdown: str) -> list[Piece]:
    """The pieces in order. Where two signs meet, as in `||||`, there is an empty one."""
    parts = CODE.split(markdown)
    bars = sum(prose.count("||") for prose in parts[::2]) // 2 * 2  # an odd last one is text
    pieces = []
    for number, part in enumerate(parts):
        code = number % 2 == 1
        first, *others = [part] if code else part.split("||", bars)
        pieces.append(Piece(first, code, hidden=bars % 2 == 1))
        for text in others:
            bars -= 1
            pieces.append(Piece(text, code, hidden=bars % 2 == 1))
    return pieces


def write(pieces: Iterable[Piece]) -> str:
    """Markdown with these pieces hidden. Bars that were text are parted, lest they pair up."""
    runs = []
    for hidden, group in groupby((p for p in pieces if p.text), key=lambda piece: piece.hidden):
        text = "".join(p.text if p.code else re.sub(r"\|(?=\|)", "| ", p.text) for p in group)
        runs.append(f"||{text}||" if hidden else text)
    return "".join(runs)


def fenced(code: str) -> tuple[str, str]:
    """A code block's language, if it names one, and its lines."""
    inner = code[len(FENCE) : -len(FENCE)]
    named = _LANGUAGE.match(inner)
    language = named[0] if named else ""
    return language.strip(), inner[len(language) :].lstrip("\n").rstrip()
