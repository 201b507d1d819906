"""Find what a word that matches nothing was meant to be."""

import string
import unicodedata
from collections import Counter
from functools import cache

from searchlib.index import words
from searchlib.search.bm25 import hashes_of
from searchlib.search.filtered_index import FilteredIndex
from searchlib.text.stems import stems
from searchlib.text.words import fold

_LENGTHS = range(4, 25)  # a shorter word is one letter away from too many others
_EXAMPLES = 20
_MOST_CORRECTIONS = 3


def can_be_mistyped(word: str) -> bool:
    return len(word) in _LENGTHS and word.isalpha()


def one_edit_away(word: str) -> set[str]:
    letters = _alphabet(word[0])
    edits = set()
    for at in range(len(word) + 1):
        head, tail = word[:at], word[at:]
        edits |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        edits.update([head + letter + rest for rest in (tail, tail[1:]) for letter in letters])
    return edits - {word}


def corrections(index: FilteredIndex, word: str) -> list[str]:
    """The terms one typo from the word that the filtered index holds, commonest first.

    The edits are made before stemming: `configuraton` is four edits from the stem `configur`.
    """
    if word not in index.corrections:  # a search's phrasings share many words
        index.corrections[word] = _corrections(index, word)
    return index.corrections[word]


def _corrections(index: FilteredIndex, word: str) -> list[str]:
    terms = list(set(stems(list(one_edit_away(word)))))
    if not (keys := index.few_keys):
        rows, _ = index.top(words.any_term(terms), _EXAMPLES, newest=True, rare=True)
        keys = index.view.messages.keys_of(rows)
    counts = Counter(terms[at] for at in keys.find(hashes_of(terms))[0].tolist())
    return sorted(counts, key=lambda term: (-counts[term], term))[:_MOST_CORRECTIONS]


@cache
def _alphabet(letter: str) -> str:
    """The small letters of the script that a letter is in."""
    script = unicodedata.name(letter, "LATIN").split()[0]
    if script == "LATIN":
        return string.ascii_lowercase
    nearby = map(chr, range(max(ord(letter) - 48, 0), ord(letter) + 48))
    return "".join(
        each
        for each in nearby
        if each.isalpha() and fold(each) == each and unicodedata.name(each, "").startswith(script)
    )
