"""Web-search syntax: all words, "a phrase", `or`, -word and wor*. Nothing is a syntax error."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from searchlib.text.names import possible_aliases
from searchlib.text.references import storable
from searchlib.text.words import Word, cached_words

_QUOTES = str.maketrans("“”„«»＂", '""""""')
# It starts only at a run's first backtick, or an unclosed run would be read again from each one.
CODE = r"(?<!`)`++(?P<code>[^`]++)`+"
_ITEM = re.compile(
    rf"""{CODE}
      | (?<![^\s(])-"(?P<not_quoted>[^"]*)"
      | (?<![0-9])"(?P<quoted>[^"]*)"
      | (?<![^\s(])-(?P<not_plain>[^\W\d_][^\s"`]*)
      | (?P<plain>[^\s"`]+)""",
    re.VERBOSE,
)
_PREFIX = re.compile(r"\(?[^\W_]{3,}\*[?!.,;:)]*")


@dataclass(frozen=True, slots=True)
class Clause:
    """One word, or several that must stand in this order."""

    typed: str
    words: tuple[Word, ...]
    quoted: bool = False
    prefix: bool = False  # `upg*`

    @property
    def terms(self) -> list[str]:
        return [term for word in self.words for term in word.terms]

    @property
    def is_plain(self) -> bool:
        """One unquoted word of one part, for which its other forms will do."""
        return not self.quoted and len(self.terms) == 1 and not self.words[0].unspaced

    @property
    def is_stop(self) -> bool:
        bare = not (self.quoted or self.prefix)
        return bare and len(self.words) == 1 and self.words[0].is_stop


Group = tuple[Clause, ...]  # any one of them will do


@dataclass(frozen=True)
class Phrasing:
    text: str  # without its exclusions: what the semantic leg embeds
    groups: tuple[Group, ...]  # a strict match has every one
    excluded: tuple[Clause, ...]

    @cached_property
    def required(self) -> tuple[Group, ...]:
        """The groups that bind every leg."""
        return tuple(group for group in self.groups if any(clause.quoted for clause in group))

    @cached_property
    def aliases(self) -> list[str]:
        return possible_aliases(self.text)

    @cached_property
    def words(self) -> tuple[Word, ...]:
        return tuple(word for group in self.groups for clause in group for word in clause.words)


def plain_quotes(text: str) -> str:
    """Every kind of double quote as the straight one, each in its place."""
    return text.translate(_QUOTES)


def parse(text: str) -> Phrasing:
    text = plain_quotes(storable(text))
    groups: list[Group] = []
    excluded: list[Clause] = []
    wanted: list[Word] = []
    alternative = False
    for item in _ITEM.finditer(text):
        kind = item.lastgroup or ""
        typed = item[kind]
        words = cached_words(typed)
        if words and kind.startswith("not_"):
            excluded.append(
                Clause(typed, words, prefix=kind == "not_plain" and _is_prefix(typed, words))
            )
            continue
        wanted += words
        if kind == "plain" and typed.lower() == "or" and groups:
            alternative = True
            continue
        for clause in _clauses(kind, typed, words):
            groups.append((*groups.pop(), clause) if alternative else (clause,))
            alternative = False
    if "-" in text:
        text = _ITEM.sub(lambda item: "" if "not_" in (item.lastgroup or "") else item[0], text)
    kept = " ".join(text.split())
    telling = [tuple(clause for clause in group if not clause.is_stop) for group in groups]
    if wanted and not any(telling):
        telling = [(Clause(kept, tuple(wanted)),)]
    return Phrasing(kept, tuple(dict.fromkeys(filter(None, telling))), tuple(excluded))


def _clauses(kind: str, typed: str, words: tuple[Word, ...]) -> list[Clause]:
    if kind == "plain":
        if re.search(r"['\u2019][sS]\b", typed):
            words = tuple(map(_without_possessive, words))
        prefix = _is_prefix(typed, words)
        return [Clause(typed, (_without_v(word),), prefix=prefix) for word in words]
    return [Clause(typed, words, quoted=kind == "quoted")] if words else []


def _is_prefix(typed: str, words: tuple[Word, ...]) -> bool:
    return len(words) == 1 and len(words[0].parts) == 1 and bool(_PREFIX.fullmatch(typed))


def _without_v(word: Word) -> Word:
    """`v2.14.3` is also written `2.14.3`, but `v2` is not just any 2."""
    first, *numbers = word.parts
    if first == "v" and len(numbers) > 1 and "".join(numbers[:2]).isdigit():
        return replace(word, parts=word.parts[1:], terms=word.terms[1:])
    return word


def _without_possessive(word: Word) -> Word:
    if len(word.parts) > 1 and word.parts[-1] == "s":
        return replace(word, parts=word.parts[:-1], terms=word.terms[:-1], joined=())
    return word
