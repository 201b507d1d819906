"""Codes that stand in the way of a text's words: a terminal's colours, and a link's `%D0%A1`."""

import re
from contextlib import suppress
from urllib.parse import unquote

_COLOURS = re.compile(r"(?:\x1b\[[0-9;:?]*+[A-Za-z])++")  # and the codes that move a cursor
_MARKUP = frozenset("|`\\")
# A letter outside ASCII, or a sign that more of the link follows. `10%20` alone is arithmetic.
_ENCODED = re.compile(
    r"(?:%[89A-F][0-9A-F]){2,}+|%(?:2[0-9A-F]|3[A-F]|40|5[B-F])(?=[%A-Z0-9])", re.IGNORECASE
)


def without_colours(text: str) -> str:
    """Marks that a code kept apart stay apart, so that no spoiler opens or closes."""
    if "\x1b" not in text:
        return text

    def gap(code: re.Match[str]) -> str:
        before, after = text[code.start() - 1 : code.start()], text[code.end() : code.end() + 1]
        return "\N{ZERO WIDTH SPACE}" if {before, after} <= _MARKUP else ""

    return _COLOURS.sub(gap, text)


def percent_decoded(text: str) -> str:
    return _ENCODED.sub(_decoded, text) if "%" in text else text


def _decoded(escapes: re.Match[str]) -> str:
    with suppress(UnicodeDecodeError):
        # A sign for per cent would be decoded again by the next reader.
        return unquote(escapes[0], errors="strict").replace("%", " ")
    return escapes[0]


def unescaped(text: str) -> str:
    """The text whose words are searched."""
    return percent_decoded(without_colours(text))
