"""Tell which language texts are in, from their scripts, their accents and their stop words.

Each word votes for every language that it could be in. A language is an ISO 639-1 code.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from searchlib.text.stop_words import STOP_WORDS, listed

ENGLISH = "en"
# By script. Where the votes are equal, the first wins.
_NAMES = {
    "LATIN": "en:English es:Spanish pt:Portuguese de:German fr:French it:Italian nl:Dutch "
    "pl:Polish tr:Turkish id:Indonesian vi:Vietnamese ro:Romanian sv:Swedish cs:Czech "
    "hu:Hungarian fi:Finnish da:Danish no:Norwegian tl:Tagalog hr:Croatian sk:Slovak sl:Slovenian "
    "ca:Catalan lt:Lithuanian lv:Latvian et:Estonian eu:Basque ga:Irish af:Afrikaans sw:Swahili",
    "CYRILLIC": "ru:Russian uk:Ukrainian bg:Bulgarian",
    "ARABIC": "ar:Arabic fa:Persian ur:Urdu",
    "DEVANAGARI": "hi:Hindi mr:Marathi",
    "CJK": "zh:Chinese ja:Japanese",
    "HIRAGANA": "ja:Japanese", "KATAKANA": "ja:Japanese", "HANGUL": "ko:Korean",
    "THAI": "th:Thai", "GREEK": "el:Greek", "HEBREW": "he:Hebrew", "ARMENIAN": "hy:Armenian",
    "GEORGIAN": "ka:Georgian", "BENGALI": "bn:Bengali", "GUJARATI": "gu:Gujarati",
    "GURMUKHI": "pa:Punjabi", "TAMIL": "ta:Tamil", "TELUGU": "te:Telugu", "KANNADA": "kn:Kannada",
    "MALAYALAM": "ml:Malayalam", "SINHALA": "si:Sinhala", "LAO": "lo:Lao", "KHMER": "km:Khmer",
    "MYANMAR": "my:Burmese", "ETHIOPIC": "am:Amharic",
}  # fmt: skip
_NAME_OF = {each[:2]: each[3:] for names in _NAMES.values() for each in names.split()}
_BY_SCRIPT = {
    script: frozenset(each[:2] for each in names.split()) for script, names in _NAMES.items()
}
LANGUAGES = tuple(_NAME_OF)  # the index stores a place in this, and English is first
LATIN = _BY_SCRIPT["LATIN"]
UNSPACED = frozenset({"zh", "ja", "ko", "th", "lo", "km", "my"})  # searched by their characters

# A verdict is a place in LANGUAGES, or one of these.
UNTOLD = 127
TIED = 128  # added where the text is not English, but another language has as many votes
CLEAR_LEAD = 2  # votes: any one word may be a name, or borrowed
_CHARS_PER_VOTE = 40  # at most, in prose. Pasted code has a few votes too, for `var` or `dos`
_TIED_WEIGHT = 0.1
_UNTOLD_WEIGHT = 0.02  # for English, so that a few stray verdicts do not decide a channel of logs
_PLACES = (np.arange(256) % TIED % len(LANGUAGES)).astype(np.uint8)  # by verdict
_WEIGHTS = np.where(np.arange(256) < TIED, 1, _TIED_WEIGHT).astype(np.float32)
_PLACES[UNTOLD], _WEIGHTS[UNTOLD] = 0, _UNTOLD_WEIGHT
_CHARS_READ = 2000  # of each text
_SHORTEST_ENGLISH = 4  # the library's shorter entries are mostly country codes

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Two characters of a script without spaces, or a word that is no part of a link or an identifier.
_VOTER = regex.compile(
    rf"[{_UNSPACED}]{{2}}|(?<![[\w]--[{_UNSPACED}]]|[A-Za-z0-9][-./@:]{{1,3}})"
    rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]{{2,}}+(?![\d_]|[-./@:]{{1,3}}[A-Za-z0-9])",
    regex.V1,
)

Vote = frozenset[str]  # the languages that a word could be in


def language_name(code: str) -> str:
    return _NAME_OF[code]


def languages_of(texts: Iterable[str]) -> dict[str, float]:
    """The share of the texts in each language, largest first, among those that tell.

    If each is too short to tell, they are judged as one. Even that may tell nothing.
    """
    starts = [text[:_CHARS_READ] for text in texts]
    votes = np.array(list(map(tally, starts))).reshape(-1, len(LANGUAGES))
    found = verdicts(votes, starts)
    if (found == UNTOLD).all():
        found = verdicts(votes.sum(axis=0, keepdims=True), ["".join(starts)])
    places, weights = as_evidence(found[found != UNTOLD])
    return shares(np.bincount(places, weights, len(LANGUAGES)))


def shares(amounts: NDArray[Any]) -> dict[str, float]:
    """An amount for each of LANGUAGES as shares, largest first and without the zeros."""
    order = np.argsort(-amounts, kind="stable")[: np.count_nonzero(amounts)]
    total = amounts.sum()
    return {LANGUAGES[place]: float(amounts[place] / total) for place in order}


def tally(text: str) -> NDArray[np.float32]:
    """The votes of a text's words for each of LANGUAGES."""
    total = np.zeros(len(LANGUAGES), np.float32)
    for vote, count in Counter(votes_in(text)).items():
        total += count * ballot(vote)
    return total


def votes_in(text: str) -> list[Vote]:
    words = _VOTER.findall(text.lower())
    return [vote for word in words if (vote := word_vote(word))]


def word_vote(word: str) -> Vote | None:
    """For a word in small letters."""
    by_word, by_letter = _tables()
    if word in by_word or word.isascii():
        return by_word.get(word)
    script = _BY_SCRIPT.get(script_of(word[0]))
    if script is LATIN:
        # `ñ` or `ł` narrows it down. The small capitals of a styled name say nothing.
        users = [by_letter.get(letter, frozenset()) for letter in word if not letter.isascii()]
        return LATIN.intersection(*users)
    return script


@cache
def ballot(vote: Vote) -> NDArray[np.float32]:
    """A vote as a number for each of LANGUAGES. One word of another script rules English out."""
    weight = 1 if vote & LATIN else CLEAR_LEAD
    return np.array([weight * (each in vote) for each in LANGUAGES], np.float32)


def verdicts(votes: NDArray[np.float32], texts: Sequence[str]) -> NDArray[np.uint8]:
    """What each text says of itself, given its votes: (texts, LANGUAGES) gives (texts,)."""
    english, others = votes[:, 0], votes[:, 1:]
    most = others.max(axis=1)
    tied = (others == most[:, None]).sum(axis=1) > 1
    chars = np.fromiter(map(len, texts), np.float32, len(texts))
    clear = (most >= english + CLEAR_LEAD) & (most * _CHARS_PER_VOTE >= chars)
    found = np.where(clear, others.argmax(axis=1) + 1 + TIED * tied, UNTOLD)
    found[(english > most) & (english >= CLEAR_LEAD)] = 0
    return found.astype(np.uint8)


def as_evidence(found: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """For verdicts of any shape, each one's place in LANGUAGES and how much it counts."""
    return _PLACES.take(found), _WEIGHTS.take(found)


def script_of(letter: str) -> str:
    """As Unicode names it: `LATIN`, `GREEK`."""
    return unicodedata.name(letter, "").partition(" ")[0]


@cache
def _tables() -> tuple[dict[str, Vote], dict[str, Vote]]:
    """The languages that have each stop word, and those whose stop words use each letter."""
    by_word: dict[str, set[str]] = defaultdict(set)
    by_letter: dict[str, set[str]] = defaultdict(set)
    for language in LANGUAGES:
        words = listed(language)
        if language == ENGLISH:
            words = {word for word in words if len(word) >= _SHORTEST_ENGLISH} | STOP_WORDS
        for word in words:
            if len(word) > 1 and (language in LATIN or not word.isascii()):
                by_word[word].add(language)
        if language in LATIN - {ENGLISH}:
            for letter in set("".join(words)):
                by_letter[letter].add(language)
    votes: dict[Vote, Vote] = {}

    def shared(table: dict[str, set[str]]) -> dict[str, Vote]:
        frozen = zip(table, map(frozenset, table.values()), strict=True)
        return {key: votes.setdefault(vote, vote) for key, vote in frozen}

    return shared(by_word), shared(by_letter)
