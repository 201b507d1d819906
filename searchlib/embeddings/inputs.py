"""The texts that are sent to a provider."""

import re
from functools import cache
from typing import TYPE_CHECKING

from searchlib.request import TEXT_CHARS
from searchlib.text.passages import has_words
from searchlib.text.references import as_shown

if TYPE_CHECKING:
    from semantic_text_splitter import TextSplitter

_LEAD_IN_CHARS = 200
_OVERLAP = 0.1
_CHUNKS_A_BLOCK = 8  # the splitter is quadratic in the length, and holds the interpreter's lock
_LINK = re.compile(r"https?://(?:www\.)?([\w.-]+)([!-\"$->@-~]*)[!-~]*")  # its host and its path
_PATH_WORD = re.compile(r"(?<![^\W_])[A-Za-z][a-z]{2,}(?![^\W_])")
_PATH_WORDS = 6
_LONG_RUN = re.compile(r"[A-Za-z0-9]{12,}")
_DIGIT = re.compile(r"[0-9]")
_HASH_DIGITS = 4
_SYMBOLS = re.compile(r"[!-/:-@\[-`{-~]{3,}")


def chunks(text: str, chars: int) -> list[tuple[int, str]]:
    """Pieces that fit in `chars`, cut between paragraphs or sentences, each with its start."""
    if len(text) <= chars:
        return [(0, text)]
    pieces: list[tuple[int, str]] = []
    at, block = 0, chars * _CHUNKS_A_BLOCK
    while at < len(text):
        found = _splitter(chars).chunk_indices(text[at : at + block])
        # The block's end may have cut its last piece short, so that one begins the next block.
        step = found.pop()[0] if len(found) > 1 and at + block < len(text) else block
        pieces += [(at + start, piece) for start, piece in found]
        at += step
    return pieces


def document_inputs(text: str, lead_in: str, chars: int) -> list[tuple[int, str]]:
    """One input for each passage that a hit can show. The first follows the lead-in."""
    if not text.strip():
        return []
    (start, first), *rest = chunks(text, min(chars, TEXT_CHARS))
    rest = [(at, each) for at, each in rest if has_words(each)]
    first = f"{lead_in[:_LEAD_IN_CHARS]}\n{first}".strip()
    return [(at, as_shown(each, {})) for at, each in [(start, first), *rest]]


def without_noise(text: str) -> str:
    """Less what costs a model many tokens and tells it little. The words' index still has it all.

    A link keeps its host and the first words of its path, hashes and long ids go, and a run of
    symbols becomes its first.
    """
    text = _LINK.sub(_short_link, text)
    text = _LONG_RUN.sub(_unless_hash, text)
    return _SYMBOLS.sub(lambda run: run[0][0], text)


def _short_link(link: re.Match[str]) -> str:
    return " ".join([link[1], *_PATH_WORD.findall(link[2])[:_PATH_WORDS]])


def _unless_hash(run: re.Match[str]) -> str:
    return "" if len(_DIGIT.findall(run[0])) >= _HASH_DIGITS else run[0]


@cache
def _splitter(chars: int) -> "TextSplitter":
    from semantic_text_splitter import TextSplitter

    return TextSplitter((chars * 2 // 3, chars), overlap=int(chars * _OVERLAP))
