"""The forms in which people write the name of a member, a channel or a tag."""

import re
import unicodedata
from collections.abc import Collection
from enum import IntEnum

from searchlib.records import MAX_NAME_CHARS
from searchlib.text.stop_words import STOP_WORDS
from searchlib.text.words import fold

_LONGEST_NAME = 3  # words
_OPENING = re.compile(r"([^\s:,]{2,32})(?:(:) |, )")
_MENTION = re.compile(r"(?<!\S)@(\w{2,32})")
_TOKEN = re.compile(r"\w+")


class Likeness(IntEnum):
    """How well a name fits what was typed. Of several names, those that fit best are meant."""

    OTHER = 0
    FOLDED = 1  # `detente` and `Détente`
    EXACT = 2  # but for case


def fold_name(name: str) -> str:
    """Folded as text is, on one line. A name that would fold to nothing, such as `™`, is kept."""
    return " ".join(fold(name).split() or name.split())


def likeness(typed: str, *names: str) -> Likeness:
    if _caseless(typed) in map(_caseless, names):
        return Likeness.EXACT
    return Likeness.FOLDED if fold_name(typed) in map(fold_name, names) else Likeness.OTHER


def best_names(typed: str, names: Collection[str]) -> list[str]:
    """The names that are exactly what was typed or, failing those, that fold the same."""
    best = max((likeness(typed, name) for name in names), default=Likeness.OTHER)
    return [name for name in names if best and likeness(typed, name) == best]


def _caseless(name: str) -> str:
    """Keyboards differ in whether `é` is one character or two. No name is longer than the cut."""
    return unicodedata.normalize("NFC", name[: MAX_NAME_CHARS * 2].casefold())


def tokens(text: str) -> list[str]:
    return [bare for token in _TOKEN.findall(fold(text)) if (bare := token.strip("_"))]


def aliases(name: str, handle: str, display_name: str) -> list[str]:
    """The handle, and each other name both whole and by its first word."""
    forms = {" ".join(tokens(handle))}
    for words in (tokens(name), tokens(display_name)):
        forms |= {" ".join(words[:_LONGEST_NAME]), " ".join(words[:1])}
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
