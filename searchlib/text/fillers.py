"""How little the filler words of a phrasing count, in languages other than English.

The lists are generous, with words such as `cuenta` and `Tag`, and the language is a guess. So a
filler is not dropped, as an English stop word is: it counts for little.
"""

from functools import cache
from itertools import pairwise

import regex

from searchlib.text.languages import ENGLISH
from searchlib.text.stop_words import listed
from searchlib.text.words import Word, fold, units

SLIGHT = 0.15  # the factor for a short filler, which no match needs to have
_LONG = 0.4  # for a longer one, which is more often a word of substance
_HALF = 0.7  # for a pair of characters of which one belongs to a filler
_MOST_SLIGHT = 4  # letters
_LONGEST = 8  # characters of a filler in a script without spaces
_SPELLING = regex.compile(r"[\p{L}\p{M}]+")
_GRAMMAR = regex.compile(r"\p{Hiragana}")  # Japanese writes its endings and particles in this

# The lists come from news, and lack some of the words with which people ask.
_ASKING = {
    "ko": "뭐 뭔 뭘 누가 어떻게 얼마나 예요 에요 인가요 인지 나요 까요 세요 어요 아요 죠 습니다 "
    "습니까 입니다 입니까 합니다 합니까 있어요 있나요 하나요 되나요 은 는 을 를",
    "zh": "什么 什麼 哪里 哪裡 怎么 怎麼 请问 請問 的 了 是 吗 嗎 呢 吧 谁 誰 哪",
    "ja": "何",
    "th": "ใคร ไหน ไหม มั้ย ทำไม ยังไง อย่างไร เมื่อไร เมื่อไหร่ เท่าไร เท่าไหร่ ครับ ค่ะ บ้าง ใด",
    "vi": "đâu mấy bao nhiêu",
    "uk": "хто чому який яка яке які скільки на не та це",
}


def spellings(text: str) -> dict[str, str]:
    """Each folded word of a text as it is written there, in small letters."""
    return {fold(word): word for word in _SPELLING.findall(text.lower())}


def factors(language: str, word: Word, written: dict[str, str]) -> dict[str, float]:
    """The factor on each key of a word that counts for less. `written` is from `spellings`."""
    if language == ENGLISH:
        return {}
    if word.unspaced:
        return _in_run(language, word)
    exact, folded = _fillers(language)
    found = {}
    for part, term in zip(word.parts, word.terms, strict=True):
        spelling = written.get(part, part)
        # Accents tell `bàn` from `bạn`, where the writer has used them.
        if spelling in exact or (part in folded and (spelling == part or not part.isascii())):
            found[term] = SLIGHT if len(part) <= _MOST_SLIGHT else _LONG
    return found


def _in_run(language: str, word: Word) -> dict[str, float]:
    """A run may be a whole sentence, so fillers are looked for inside it."""
    _, folded = _fillers(language)
    parts = word.parts
    inside = [bool(_GRAMMAR.match(part)) for part in parts]
    for start in range(len(parts)):
        for end in range(start + 1, min(start + _LONGEST, len(parts)) + 1):
            if "".join(parts[start:end]) in folded:
                inside[start:end] = [True] * (end - start)
    found: dict[str, float] = {}
    keys = zip(
        (*parts, *word.joined), (*zip(inside, inside, strict=True), *pairwise(inside)), strict=True
    )
    for key, ends in keys:
        found[key] = max(found.get(key, 0), (1, _HALF, SLIGHT)[sum(ends)])
    return {key: factor for key, factor in found.items() if factor < 1}


@cache
def _fillers(language: str) -> tuple[frozenset[str], frozenset[str]]:
    """As listed, and folded. One character without spaces around it is too often part of a word."""
    exact = {word for word in listed(language) if len(units(word)) != 1}
    exact |= set(_ASKING.get(language, "").split())
    return frozenset(exact), frozenset(map(fold, exact))
