"""Tell a question from a search for a few words."""

from searchlib.text.syntax import Phrasing
from searchlib.text.words import cached_words

_MARKS = "?？¿؟"
_OPENERS = frozenset({"how", "what", "when", "where", "which", "who", "whom", "whose", "why"})
_FEW_WORDS = 5
_LETTERS_A_WORD = 3  # in a script without spaces


def is_question(phrasing: Phrasing) -> bool:
    """It has a question mark, opens as an English question does, or is as long as a sentence.

    Whoever quotes a phrase is looking for a message that they know.
    """
    if phrasing.required:
        return False
    marked = any(each.strip(_MARKS) != each for each in phrasing.text.split())
    length = word_count(phrasing)
    if marked or length > _FEW_WORDS:
        return True
    return length > 1 and cached_words(phrasing.text)[0].parts[0] in _OPENERS


def word_count(phrasing: Phrasing) -> float:
    words = cached_words(phrasing.text)
    return sum(len(word.parts) / _LETTERS_A_WORD if word.unspaced else 1 for word in words)
