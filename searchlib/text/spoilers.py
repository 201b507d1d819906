"""Find a message's `||spoilers||`, and keep them spoilers when its text is cut or joined.

Text that may hold one is changed by reading it into stretches and writing those again.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

SPOILER_FILE = "SPOILER_"  # how the name of an attachment that Discord covers begins

_BREAK = "\u200b"  # a zero-width space
# As Discord reads it: whichever opens first wins, and a spoiler ends at the very next bars.
_MARKUP = re.compile(r"\\[\\|`]|```.+?```|``.+?``|`[^`]+`|\|\|(?P<spoiler>.+?)\|\|", re.DOTALL)
# A stored text goes on with its attachments, which are not Markdown, and with what it forwards.
_SECTION = re.compile(r"^(?=\[file: |\[forwarded from someone else\]$)", re.MULTILINE)
_SPOILER_FILE = re.compile(rf"^\[file: {SPOILER_FILE}[^\]\n]*\]?\s*", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Stretch:
    text: str  # without a spoiler's bars
    hidden: bool = False
    start: int = field(default=0, compare=False)  # in the text that it was read from


def may_have_spoiler(text: str) -> bool:
    return "||" in text or SPOILER_FILE in text


def read(text: str) -> list[Stretch]:
    """The text as open and hidden stretches, none of them empty."""
    stretches = []
    done = 0
    for start, end, bars in _spoilers(text) if may_have_spoiler(text) else ():
        stretches.append(Stretch(text[done : start - bars], False, done))
        stretches.append(Stretch(text[start:end], True, start))
        done = end + bars
    stretches.append(Stretch(text[done:], False, done))
    return [each for each in stretches if each.text]


def write(stretches: Iterable[Stretch]) -> str:
    """Text in which exactly these stretches are hidden."""
    joined = [
        Stretch("".join(each.text for each in group), hidden)
        for hidden, group in groupby((s for s in stretches if s.text), key=lambda s: s.hidden)
    ]
    text = _with_bars(joined)
    if read(text) == joined:
        return text
    # Something that was code, or that stood alone, has become markup in its new company.
    return _with_bars(_inert(each, only=len(joined) == 1) for each in joined)


def covered(text: str) -> str:
    """The whole text as one spoiler."""
    return write(replace(each, hidden=True) for each in read(text))


def one_line(text: str, before: str = "", after: str = "") -> str:
    """The text on one line, between two others which cannot uncover it."""
    stretches = [Stretch(before), *read(text.strip()), Stretch(after)]
    return write(replace(each, text=re.sub(r"\s+", " ", each.text)) for each in stretches)


def between(text: str, start: int, end: int) -> Iterator[Stretch]:
    """The stretches of `text[start:end]`, hidden as they are in the whole."""
    for each in read(text):
        inside = slice(max(start - each.start, 0), max(end - each.start, 0))
        yield Stretch(each.text[inside], each.hidden)


def _spoilers(text: str) -> Iterator[tuple[int, int, int]]:
    """Where each spoiler's words start and end, and how many bars stand on either side."""
    # Nothing marks the end of a file's contents, so a covered file covers the rest.
    file = _SPOILER_FILE.search(text)
    offset = 0
    for section in _SECTION.split(text[: file.start()] if file else text):
        if not section.startswith("[file: "):
            for match in _MARKUP.finditer(section):
                if match["spoiler"]:
                    yield offset + match.start("spoiler"), offset + match.end("spoiler"), 2
        offset += len(section)
    if file:
        yield file.end(), len(text), 0


def _with_bars(stretches: Iterable[Stretch]) -> str:
    return "".join(f"||{each.text}||" if each.hidden else each.text for each in stretches)


def _inert(stretch: Stretch, only: bool) -> Stretch:
    """A stretch that looks the same, and that can neither open nor close anything."""
    text = re.sub(r"\|(?=\||\Z)|\A(?=\|)|\\\Z", rf"\g<0>{_BREAK}", stretch.text)
    text = _SECTION.sub(_BREAK, text)
    if not (only or stretch.hidden):
        text = text.replace("`", "\N{MODIFIER LETTER GRAVE ACCENT}")
    return Stretch(text, stretch.hidden)
