"""The forms in which people write a member's name."""

import re

from searchlib.text.stop_words import STOP_WORDS
from searchlib.text.words import fold

_LONGEST_NAME = 3  # words
_OPENING = re.compile(r"([^\s:,]{2,32})(?:(:) |, )")
_MENTION = re.compile(r"(?<!\S)@(\w{2,32})")
_TOKEN = re.compile(r"\w+")


def tokens(text: str) -> list[str]:
    return [bare for token in _TOKEN.findall(fold(text)) if (bare := token.strip("_"))]


def aliases(name: str, handle: str) -> list[str]:
    """The whole name, its first word and the handle."""
    words = tokens(name)
    forms = {" ".join(words[:_LONGEST_NAME]), " ".join(words[:1]), " ".join(tokens(handle))}
    return sorted(form for form in forms if len(form) > 1 and form not in STOP_WORDS)


def possible_aliases(text: str) -> list[str]:
    """Every run of words in a phrasing that could be a name, in order."""
    words = tokens(text)
    runs = []
    for start in range(len(words)):
        run, telling = "", False
        for word in words[start : start + _LONGEST_NAME]:
            run = f"{run} {word}" if run else word
            telling = telling or word not in STOP_WORDS
            if telling:
                runs.append(run)
    return runs


def addressee(text: str) -> tuple[str, bool]:
    """The name in `ana: ...`, `ana, ...` or `@ana`, and whether it is surely one (`well, ...`)."""
    if opening := _OPENING.match(text):
        return opening[1], bool(opening[2])
    mention = _MENTION.search(text) if "@" in text else None
    return (mention[1], True) if mention else ("", False)
