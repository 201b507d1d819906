"""Cut text into words, the same way for messages and for phrasings."""

import re
import string
import unicodedata
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import pairwise

import regex

from searchlib.text.escapes import unescaped
from searchlib.text.stems import stems
from searchlib.text.stop_words import STOP_WORDS

LONGEST_PART = 64  # characters; the rest of a longer run is found as a fragment
_MOST_JOINED = 3  # nobody types a path or a URL without its punctuation
_MOST_MARKS = 30  # in a row: the limit of Unicode's stream-safe format, which no language nears
_LONGEST_CACHED = 400  # characters

JOINERS = "-_./:@'’"  # what may stand between the parts of one word
SIGNS = "#+<>"  # the other punctuation that a word may hold
GAPS = "".join(sorted(set(string.punctuation) - {*JOINERS, *SIGNS}))  # and what no word holds
HUMP = "^"  # begins the term for a part of a `camelCase` word
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}\p{{Extended_Pictographic}}\u20e3\ufe0f]]"
# The sign belongs to `C#` and `notepad++`, but not to `issue#12` or `a++b`.
_PART = rf"(?P<part>[A-Za-z]#(?!\p{{L}})|(?=\p{{L}}){_LETTER}++(?:\+\+(?!\p{{L}}))?|\p{{N}}++)"
_WORD = regex.compile(
    rf"<(?P<symbol>#\d{{1,19}})>"
    rf"|(?P<run>[[{_UNSPACED}]--\p{{P}}]+)"
    rf"|(?P<symbol>\p{{Extended_Pictographic}}|\p{{Regional_Indicator}}{{2}})"
    rf"|{_PART}(?:[{JOINERS}]?{_PART})*",
    regex.V1,
)
# One character of such a run, with its marks. Thai and Lao vowels stay with their consonant.
_UNIT = regex.compile(rf"\p{{Logical_Order_Exception}}?[{_UNSPACED}]\p{{M}}*+[ะาำๅະາຳ]*+")
_LETTERS = regex.compile(r"[\p{Lu}\p{Ll}]+")
_HUMP = regex.compile(r"\p{Lu}?\p{Ll}++|\p{Lu}+(?!\p{Ll})")
_CAMEL = regex.compile(r"\p{Ll}\p{Lu}|\p{Lu}\p{Lu}\p{Ll}{2}")
_SHORTEST_HUMP = 3
_ACCENTED = re.compile(r"[À-ÖØ-öø-ưḀ-ỹ]")
_BETWEEN_PIECES = re.compile(f"[{re.escape(string.whitespace + GAPS)}]")
# Accents, Hebrew and Arabic vowel points, Arabic's hamza and stretching stroke, and characters
# that draw nothing.
_IGNORED = regex.compile(
    r"[\u0300-\u036f\u05b0-\u05bd\u0640\u064b-\u065f\u0670"
    r"\u00ad\u200b-\u200f\u2060\ufe0e\ufe0f\ufeff]"
)
# Normalising sorts each run of combining marks, in quadratic time and under the interpreter's
# lock. Two half-width kana decompose to marks, and removing what is ignored joins runs.
_MARK = rf"[\p{{M}}\uff9e\uff9f{_IGNORED.pattern}]"
_EXCESS_MARKS = regex.compile(rf"{_MARK}{{{_MOST_MARKS}}}\K{_MARK}+", regex.V1)
# What Unicode does not decompose, but names for what it is: `ø`, `æ`, `ᴍ`, `🅼` and `۴`.
_VARIANT = regex.compile(r"[[\p{Latin}\p{Nd}\U0001f150-\U0001f189]--\p{ASCII}]", regex.V1)
_LATIN_NAME = re.compile(r"LATIN .*\b(?:LETTER|LIGATURE|CAPITAL|DOTLESS) ([A-Z]|AE|OE)(?: WITH |$)")
# Unicode long had no small capital F or Q, so styled text borrows other letters for them.
_BORROWED = {"ғ": "f", "ǫ": "q"}
_SMALL_CAPITAL = r"[\p{Block=Phonetic_Extensions}\p{Block=IPA_Extensions}ꜰꜱ]"
# Typographic punctuation, and the Arabic letters that keyboards and writers use for one another.
_PLAIN = {"\u2018": "'", "\u2019": "'", "\u02bc": "'", "\u2010": "-"} | {
    unicodedata.lookup(f"ARABIC LETTER {variant}"): unicodedata.lookup(f"ARABIC LETTER {plain}")
    for variant, plain in {
        "ALEF WASLA": "ALEF",
        "ALEF MAKSURA": "YEH",
        "FARSI YEH": "YEH",
        "KEHEH": "KAF",
        "TEH MARBUTA": "HEH",
        "HEH GOAL": "HEH",
        "AE": "HEH",
    }.items()
}


@dataclass(frozen=True, slots=True)
class Word:
    """A run of text such as `running`, `eip-4844` or `東京都`."""

    parts: tuple[str, ...]  # as written, folded: `eip`, `4844`
    terms: tuple[str, ...]  # the parts' stems, which phrases match in order
    joined: tuple[str, ...]  # `eip4844`, or the pairs `東京` and `京都`
    unspaced: bool = False
    accented: bool = False  # so that `thé` and `ăn` are not the stop words `the` and `an`
    # The terms that carry meaning, and so earn a score. A stop word has none.
    keys: tuple[str, ...] = field(init=False, compare=False)

    def __post_init__(self) -> None:
        pairs = zip(self.parts, self.terms, strict=True)
        keys = [term for part, term in pairs if self.accented or part not in STOP_WORDS]
        object.__setattr__(self, "keys", (*keys, *self.joined) if keys else ())

    @property
    def is_stop(self) -> bool:
        return not self.keys


def fold(text: str) -> str:
    """Remove the differences that never matter: case, accents, width, style and letter forms."""
    if text.isascii():
        return text.lower()
    text = _EXCESS_MARKS.sub("", text).replace("™", " ")
    for borrowed, plain in _BORROWED.items():
        if borrowed in text:
            beside = f"(?<={_SMALL_CAPITAL}){borrowed}|{borrowed}(?={_SMALL_CAPITAL})"
            text = regex.sub(f"{beside}|(?<={_SMALL_CAPITAL}{borrowed}){borrowed}", plain, text)
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    folded = unicodedata.normalize("NFC", bare)
    for character, plain in _PLAIN.items():  # `translate` is many times slower outside ASCII
        folded = folded.replace(character, plain)
    return _VARIANT.sub(lambda variant: _plain(variant[0]), folded)


@cache
def _plain(character: str) -> str:
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    named = _LATIN_NAME.search(unicodedata.name(character, ""))
    return named[1].lower() if named else character


def units(run: str) -> list[str]:
    """The characters of scripts without spaces, each with what cannot be written apart from it."""
    return _UNIT.findall(run)


def humps(text: str) -> list[str]:
    """The terms for the parts of `camelCase` words, less the shortest and the stop words."""
    if not _CAMEL.search(text):
        return []
    camels = filter(_CAMEL.search, _LETTERS.findall(text))
    parts = [fold(part)[:LONGEST_PART] for camel in camels for part in _HUMP.findall(camel)]
    telling = [part for part in parts if len(part) >= _SHORTEST_HUMP and part not in STOP_WORDS]
    return [HUMP + term for term in stems(telling)]


def term_hash(term: str) -> int:
    return zlib.crc32(term.encode())


def words_in(text: str) -> Iterator[Word]:
    # One character can fold to four words, so repeats must be cheap.
    known: dict[tuple[str, bool], Word] = {}
    text = unescaped(text)
    for piece in _BETWEEN_PIECES.split(text) if _ACCENTED.search(text) else [text]:
        accented = bool(_ACCENTED.search(piece))
        for match in _WORD.finditer(fold(piece)):
            written = match[0], accented
            if written not in known:
                known[written] = _word(match, accented)
            yield known[written]


def located_words(text: str) -> Iterator[tuple[int, int, Word]]:
    """Each word with its place in the text as written."""
    for match in _WORD.finditer(text):
        for word in dict.fromkeys(cached_words(match[0])):
            yield *match.span(), word


def cached_words(text: str) -> tuple[Word, ...]:
    """A long text is not remembered: one run can be a whole attachment."""
    return _remembered(text) if len(text) <= _LONGEST_CACHED else tuple(words_in(text))


@lru_cache(maxsize=4096)
def _remembered(text: str) -> tuple[Word, ...]:
    return tuple(words_in(text))


def _word(match: regex.Match[str], accented: bool) -> Word:
    if symbol := match["symbol"]:
        return Word((symbol,), (symbol,), ())
    if run := match["run"]:
        parts = tuple(units(run))
        return Word(parts, parts, tuple(map("".join, pairwise(parts))), unspaced=True)
    parts = tuple([part[:LONGEST_PART] for part in match.captures("part")])
    # Joining digits to digits would make `1.2` the same as `12`.
    if not 1 < len(parts) <= _MOST_JOINED or any((a + b).isdigit() for a, b in pairwise(parts)):
        return Word(parts, tuple(stems(parts)), (), accented=accented and len(parts) == 1)
    *terms, whole = stems([*parts, "".join(parts)])
    return Word(parts, tuple(terms), () if whole in terms else (whole,))
