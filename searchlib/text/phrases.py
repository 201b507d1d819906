"""Finding fixed phrases in a sentence, whether or not its script puts spaces between words."""

import re
from collections.abc import Iterable

# Thai, Korean (whose particles join the word before), Japanese and Chinese.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]")
_LETTER = r"[\w\u0900-\u0963]"  # `\w` lacks the vowel signs of Devanagari


def any_of(phrases: Iterable[str]) -> re.Pattern[str]:
    """A pattern for the longest of the phrases, as whole words, in any letter case."""
    longest_first = sorted(phrases, key=len, reverse=True)
    spaced = "|".join(re.escape(each) for each in longest_first if not _UNSPACED.match(each))
    unspaced = [re.escape(each) for each in longest_first if _UNSPACED.match(each)]
    whole = [rf"(?<!{_LETTER})(?:{spaced})(?!{_LETTER})"] if spaced else []
    return re.compile("|".join([*whole, *unspaced]), re.IGNORECASE)
