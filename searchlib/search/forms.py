"""The other terms that may stand for a word: its inflections, and longer words that contain it.

They are looked up in the whole index's list of terms, but by rules that ask nothing else of it, so
the messages that a word matches in a scope do not depend on those outside.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from os.path import commonprefix

from searchlib.index.analysis import BACKWARDS, SHORTEST_COMPOUND
from searchlib.index.words import WordView
from searchlib.text.stems import inflections, stems, stems_in
from searchlib.text.words import HUMP, fold

INFLECTED = 0.7  # what such a term counts for, in occurrences of the word itself
CONTAINING = 0.3

_SHORTEST_STEM = 3
_COMPOUNDING = frozenset({"de", "nl", "af", "sv", "da", "no", "fi", "et", "hu"})
_SHORTEST_PART = 4  # of a compound
_SHORTEST_SURE_PART = 6  # in the other languages, where `port` has nothing to do with `portrait`
_LINKS = ("", "s", "n", "en", "e", "es")  # between the parts of a compound
# What an English stem may have lost, to find the term `configur` from `configurat*`.
_SUFFIXES = ("ations", "ings", "ements", "ities", "ness", "able", "ively", "ers", "ed", "ance")
_ENDINGS = sorted({suffix[at:] for suffix in _SUFFIXES for at in range(len(suffix))})


@dataclass(frozen=True, slots=True)
class Forms:
    own: str
    inflected: tuple[str, ...] = ()
    containing: tuple[str, ...] = ()

    @property
    def weights(self) -> dict[str, float]:
        """Every term, with what it counts for."""
        others = dict.fromkeys(self.containing, CONTAINING)
        return others | dict.fromkeys(self.inflected, INFLECTED) | {self.own: 1.0}


def forms_of(
    index: WordView, term: str, written: str, beside: tuple[str, str], languages: Collection[str]
) -> Forms:
    """For a plain word. `beside` are the folded words before and after it, or empty."""
    word = fold(written)
    roots, inflected = {term}, []
    for language in languages if word.isascii() else ():
        wanted = {fold(stem) for stem in (word, *stems_in(language, [written, word, term]))}
        wanted = {stem for stem in wanted if len(stem) >= _SHORTEST_STEM}
        start = commonprefix([term, *wanted])  # noqa: RUF071
        if len(start) >= _SHORTEST_STEM:
            inflected += inflections(language, wanted, index.starting_with(start))
            roots |= wanted

    compounding = not _COMPOUNDING.isdisjoint(languages)
    before, after = beside
    links = _LINKS if compounding else ("",)
    joined = [a + link + b for a, b in ((before, word), (word, after)) if a and b for link in links]
    containing = [each for each in (HUMP + term, *stems(joined)) if index.entries(each)]
    shortest = _SHORTEST_PART if compounding else _SHORTEST_SURE_PART
    for root in sorted(roots):
        if len(root) >= shortest:
            containing += _compounds(root, index.starting_with(root))
    ends = {*roots, *inflected, *(f"{root}en" for root in roots if compounding)}
    for end in sorted(ends):
        if len(end) >= shortest and end.isascii():
            backwards = index.starting_with(BACKWARDS + end[::-1])
            containing += _compounds(end, (each[:0:-1] for each in backwards))
    return Forms(term, _others(term, inflected), _others(term, containing))


def completions(index: WordView, term: str, start: str) -> Forms:
    """For `upg*`."""
    shorter = [each for each in stems([start + ending for ending in _ENDINGS]) if start > each]
    found = [*filter(index.entries, shorter), *index.starting_with(start)]
    return Forms(term, _others(term, found))


def _compounds(part: str, terms: Iterable[str]) -> list[str]:
    shortest = max(len(part) + _SHORTEST_PART, SHORTEST_COMPOUND)
    return [term for term in terms if len(term) >= shortest]


def _others(own: str, terms: Iterable[str]) -> tuple[str, ...]:
    return tuple(term for term in dict.fromkeys(terms) if term != own)
