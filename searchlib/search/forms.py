"""The other terms that may stand for a word: its inflections, and words that share a part.

They are looked up in the whole index's list of terms, which hidden channels add to. So a term may
be shown only where a message that the reader may see holds it.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from os.path import commonprefix

from searchlib.index.analysis import BACKWARDS, SHORTEST_COMPOUND
from searchlib.index.words import WordView
from searchlib.text.stems import has_own_stems, inflections, stems, stems_in
from searchlib.text.words import HUMP, fold

_INFLECTED = 0.7  # what such a term counts for, in occurrences of the word itself
_LESSER = 0.3
_COMMON = 300  # messages

_SHORTEST_STEM = 3
_SHORTEST_AKIN = 5
_LONGEST_ENDING = 3
_COMPOUNDING = frozenset({"de", "nl", "af", "sv", "da", "no", "fi", "et", "hu"})
_SHORTEST_PART = 4  # of a compound
_SHORTEST_SURE_PART = 6  # in the other languages, where `port` has nothing to do with `portrait`
_LINKS = ("", "s", "n", "en", "e", "es")  # between the parts of a compound
# What an English stem may have lost, to find the term `configur` from `configurat*`.
_SUFFIXES = ("ations", "ings", "ements", "ities", "ness", "able", "ively", "ers", "ed", "ance")
_ENDINGS = sorted({suffix[at:] for suffix in _SUFFIXES for at in range(len(suffix))})


@dataclass(frozen=True)
class Forms:
    own: str
    inflected: tuple[str, ...] = ()
    containing: tuple[str, ...] = ()
    akin: tuple[str, ...] = ()  # they make no strict match

    @cached_property
    def strict(self) -> dict[str, float]:
        """The terms that make a strict match, with what each counts for."""
        others = dict.fromkeys(self.containing, _LESSER)
        return others | dict.fromkeys(self.inflected, _INFLECTED) | {self.own: 1.0}

    @cached_property
    def weights(self) -> dict[str, float]:
        """Every term, with what it counts for."""
        return dict.fromkeys(self.akin, _LESSER) | self.strict

    def for_top_up(self, index: WordView) -> dict[str, float]:
        """Where the word itself is common, lesser terms would cost time and win no place."""
        if not (self.containing or self.akin) or index.frequency(self.own) < _COMMON:
            return self.weights
        return Forms(self.own, self.inflected).strict


def forms_of(
    index: WordView, term: str, written: str, beside: tuple[str, str], languages: Collection[str]
) -> Forms:
    """For a plain word. `beside` are the folded words before and after it, or empty.

    `languages` are those other than English that it may be in.
    """
    word = fold(written)
    roots, inflected = {term}, []
    for language in filter(has_own_stems, languages if word.isascii() else ()):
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
    containing += index.remembered(
        ("compounds", term, written, *languages),
        lambda: list(_compounds(index, roots, inflected, compounding)),
    )

    akin = _beginning_alike(index, term) if languages else []
    if compounding:
        akin += filter(index.entries, _parts(word))
    return Forms(term, _others(term, inflected), _others(term, containing), _others(term, akin))


def completions(index: WordView, term: str, start: str) -> Forms:
    """For `upg*`."""
    shorter = [each for each in stems([start + ending for ending in _ENDINGS]) if start > each]
    found = [*filter(index.entries, shorter), *index.starting_with(start)]
    return Forms(term, _others(term, found))


def _compounds(
    index: WordView, roots: set[str], inflected: list[str], compounding: bool
) -> Iterator[str]:
    """The terms that begin or end with a word, and have room for another."""
    shortest = _SHORTEST_PART if compounding else _SHORTEST_SURE_PART
    plurals = [f"{root}en" for root in roots if compounding]
    for part in sorted({*roots, *inflected, *plurals}):
        if len(part) < shortest:
            continue
        found = index.starting_with(part) if part in roots else []
        found += [each[:0:-1] for each in index.starting_with(BACKWARDS + part[::-1])]
        least = max(len(part) + _SHORTEST_PART, SHORTEST_COMPOUND)
        yield from (term for term in found if len(term) >= least)


def _parts(word: str) -> list[str]:
    """The terms for whatever words a compound may begin or end with."""
    cuts = range(_SHORTEST_AKIN, len(word) - _SHORTEST_PART + 1)
    return stems([part for at in cuts for part in (word[:at], word[-at:])])


def _beginning_alike(index: WordView, term: str) -> list[str]:
    """For the endings that a stemmer misses, and for languages that have no stemmer."""
    start = term[: max(_SHORTEST_AKIN, len(term) - _LONGEST_ENDING)]
    return index.starting_with(start) if len(start) >= _SHORTEST_AKIN else []


def _others(own: str, terms: Iterable[str]) -> tuple[str, ...]:
    return tuple(term for term in dict.fromkeys(terms) if term != own)
