"""The forms in which people write a member's name."""

import re

from searchlib.text.stop_words import STOP_WORDS
from searchlib.text.words import fold

_LONGEST_NAME = 3  # words
_TOKEN = re.compile(r"\w+")


def tokens(text: str) -> list[str]:
    return [bare for token in _TOKEN.findall(fold(text)) if (bare := token.strip("_"))]


def aliases(name: str, handle: str) -> list[str]:
    """The whole name, its first word and the handle."""
    words = tokens(name)
    forms = {" ".join(words[:_LONGEST_NAME]), " ".join(words[:1]), " ".join(tokens(handle))}
    return sorted(form for form in forms if len(form) > 1 and form not in STOP_WORDS)


def possible_aliases(text: str) -> set[str]:
    """Every run of words in a phrasing that could be a name."""
    words = tokens(text)
    return {
        " ".join(words[start : start + size])
        for size in range(1, _LONGEST_NAME + 1)
        for start in range(len(words) - size + 1)
        if not STOP_WORDS.issuperset(words[start : start + size])
    }
