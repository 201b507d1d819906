"""The texts that are sent to a provider."""

from functools import cache
from typing import TYPE_CHECKING

from searchlib.request import TEXT_CHARS
from searchlib.text.references import name_channels

if TYPE_CHECKING:
    from semantic_text_splitter import TextSplitter

_LEAD_IN_CHARS = 200
_OVERLAP = 0.1


def chunks(text: str, chars: int) -> list[tuple[int, str]]:
    """Pieces that fit in `chars`, cut between paragraphs or sentences, each with its start."""
    return [(0, text)] if len(text) <= chars else _splitter(chars).chunk_indices(text)


def document_inputs(text: str, lead_in: str, chars: int) -> list[tuple[int, str]]:
    """One input for each passage that a hit can show. The first follows the lead-in."""
    if not text.strip():
        return []
    (start, first), *rest = chunks(text, min(chars, TEXT_CHARS))
    first = f"{lead_in[:_LEAD_IN_CHARS]}\n{first}".strip()
    return [(at, name_channels(each, {})) for at, each in [(start, first), *rest]]


@cache
def _splitter(chars: int) -> "TextSplitter":
    from semantic_text_splitter import TextSplitter

    return TextSplitter((chars * 2 // 3, chars), overlap=int(chars * _OVERLAP))
