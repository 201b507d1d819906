"""Snowball's stems of folded words.

The index stems a word by its script alone, so the same word always gives the same term, whatever
language is around it. That is English for the Latin script, whose other languages are stemmed for
each search by `inflections`.
"""

import re
import threading
from collections.abc import Sequence
from functools import cache

import Stemmer

from searchlib.text.languages import ENGLISH, LATIN, language_name, script_of

_BY_SCRIPT = {
    "CYRILLIC": "ru",
    "GREEK": "el",
    "ARABIC": "ar",
    "DEVANAGARI": "hi",
    "TAMIL": "ta",
    "ARMENIAN": "hy",
}
_KINDRED = {"hr": "serbian", "sk": "czech", "af": "dutch"}  # they have no stemmer of their own
# Folding has taken away what these stemmers look for: Russian's short i, Arabic's feminine ending,
# and the harmony of Turkish vowels, which any word has again if they are all made front vowels.
_SHORT_I = re.compile(r"(?<=[аеиоуыэюя])и")
_FEMININE = re.compile("\N{ARABIC LETTER HEH}$")
_FRONT = str.maketrans("aou", "eöü")
# The Arabic stemmer gives some words one stem with their article and another without.
_ARTICLE = re.compile(r"^[وف]?(?:[بك]?ال|لل)(?=...)")
_local = threading.local()


def stems(words: Sequence[str]) -> list[str]:
    """The index's term for each folded word."""
    if "".join(words).isascii():
        return stems_in(ENGLISH, words)
    return [stems_in(_language_of(word[0]), [word])[0] or word for word in words]


def has_own_stems(language: str) -> bool:
    """Whether `inflections` can find what the index's terms do not."""
    return language in LATIN - {ENGLISH} and _algorithm(language) in Stemmer.algorithms()


def stems_in(language: str, words: Sequence[str]) -> list[str]:
    stemmers = vars(_local)  # a stemmer serves one thread at a time
    if language not in stemmers:
        stemmers[language] = Stemmer.Stemmer(_algorithm(language), 0)
    if language == "ru":
        restored = [_SHORT_I.sub("й", word) for word in words]
        return [stem.replace("й", "и") for stem in stemmers[language].stemWords(restored)]
    if language == "ar":
        bare = (_ARTICLE.sub("", word) for word in words)
        words = [_FEMININE.sub("\N{ARABIC LETTER TEH MARBUTA}", word) for word in bare]
        return [stem.replace("ة", "ه") for stem in stemmers[language].stemWords(words)]
    if language == "tr":
        fronted = stemmers[language].stemWords([word.translate(_FRONT) for word in words])
        return [word[: len(stem)] for word, stem in zip(words, fronted, strict=True)]
    return list(stemmers[language].stemWords(words))


def inflections(language: str, wanted: set[str], terms: Sequence[str]) -> list[str]:
    """Those of the index's terms that may come from a word with one of the wanted stems.

    A term is an English stem, so what that often takes from a foreign word is put back: the term
    `hablamo` may be `hablamos`, whose Spanish stem is `habl`.
    """
    found = wanted.intersection(terms)
    spellings = [[term + ending for term in terms] for ending in ("", "e", "s", "es")]
    spellings.append([term[:-1] + "y" for term in terms])
    for words in spellings:
        for term, word, stem in zip(terms, words, stems_in(language, words), strict=True):
            if stem in wanted and (word == term or stems([word]) == [term]):
                found.add(term)
    return [term for term in terms if term in found]


@cache
def _language_of(letter: str) -> str:
    return _BY_SCRIPT.get(script_of(letter), ENGLISH)


def _algorithm(language: str) -> str:
    return _KINDRED.get(language) or language_name(language).lower()
