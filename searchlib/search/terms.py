"""The terms that a phrasing is scored by, and how much each one counts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from searchlib.index.arrays import Rows
from searchlib.index.messages import MessageTable
from searchlib.index.view import View
from searchlib.search.bm25 import hashes_of
from searchlib.search.forms import Forms, completions, forms_of
from searchlib.text import fillers
from searchlib.text.languages import LANGUAGES
from searchlib.text.syntax import Phrasing
from searchlib.text.words import Word

_PART_WEIGHT = 0.5  # for `node` and `js`, beside `nodejs`
_RARITY_POWER = 1.2
_AKIN_SHARE = 0.3
_SHORTEST_LOOSE = 3
_FEW_ROWS = 50  # in a language, among which no word can be called common


@dataclass(frozen=True, slots=True)
class Term:
    forms: Forms
    weight: float  # BM25's inverse frequency, scaled down for a lesser term
    loose: bool  # whether it brings messages into the top-up by itself
    spelling: str = ""  # as typed, for a plain word
    slight: bool = False  # a filler that a strict match need not have

    @property
    def text(self) -> str:
        return self.forms.own


def terms_of(
    view: View,
    phrasing: Phrasing,
    lesser: Mapping[str, float],
    language: str,
    stemmed_in: Sequence[str],
) -> tuple[Term, ...]:
    """`lesser` has factors for the words that say who and when, by their first part."""
    written = fillers.spellings(phrasing.text)
    filling = _filling(phrasing, language, written)
    forms = {each.own: each for each in _forms(view, phrasing, written, filling, stemmed_in)}
    terms: dict[str, Term] = {}
    for word in phrasing.words:
        for key in word.keys or [term for term in word.terms if term in forms]:
            own = forms.get(key) or Forms(key)
            weight = rarity(view, own, language) * filling.get(key, 1)
            if len(word.parts) > 1 and key not in word.joined:
                weight *= _PART_WEIGHT
            if factor := lesser.get(word.parts[0]):
                terms.setdefault(key, Term(own, weight * factor, loose=False))
            elif filling.get(key) == fillers.SLIGHT:
                terms[key] = Term(own, weight, loose=False, slight=True)
            else:
                spelling = word.parts[0] if len(word.parts) == 1 and key not in filling else ""
                terms[key] = Term(own, weight, _is_loose(word, key), spelling)
    return tuple(terms.values())


def held_terms(table: MessageTable, rows: Rows, terms: Sequence[Term]) -> list[dict[str, None]]:
    """For each row, the forms of the terms that it holds, less the slight ones, as keys."""
    forms = list({form: None for term in terms if not term.slight for form in term.forms.weights})
    keys = table.keys_of(rows)
    which, places = keys.find(hashes_of(forms))
    held: list[dict[str, None]] = [{} for _ in rows]
    for holder, form in zip(
        keys.ends.searchsorted(places, "right").tolist(), which.tolist(), strict=True
    ):
        held[holder][forms[form]] = None
    return held


def rarity(view: View, forms: Forms, language: str) -> float:
    """A word is as common as it is in the whole index or in its language, whichever is more.

    Otherwise, in a server's one Turkish channel, every word would pass for rare.
    """
    terms = (forms.own, *forms.inflected)
    count = max(view.messages.count, 1)
    holding: float = min(view.words.frequency_of(terms), count)
    place = LANGUAGES.index(language)
    if holding and place and (written := view.words.in_language(place)) < count / 2:
        share = view.words.in_language(place, terms) / (written + _FEW_ROWS)
        holding = max(holding, share * count)
    # A match by a part of the word says less, the commoner that part is.
    return rarity_at(view, holding + _AKIN_SHARE * view.words.frequency_of(forms.akin))


def rarity_at(view: View, frequency: float) -> float:
    count = max(view.messages.count, 1)
    holding = min(frequency, count)
    return float(math.log(1 + (count - holding + 0.5) / (holding + 0.5)) ** _RARITY_POWER)


def _filling(phrasing: Phrasing, language: str, written: dict[str, str]) -> dict[str, float]:
    """The factor on each filler's term. In a phrasing of nothing else, they are its words."""
    factors = [(word, fillers.factors(language, word, written)) for word in phrasing.words]
    telling = {key for word, own in factors for key in word.keys if key not in own}
    found = {key: factor for _, own in factors for key, factor in own.items() if key not in telling}
    return found if telling else {}


def _forms(
    view: View,
    phrasing: Phrasing,
    written: Mapping[str, str],
    filling: Mapping[str, float],
    languages: Sequence[str],
) -> Iterator[Forms]:
    clauses = [clause for group in phrasing.groups for clause in group]
    parts = [clause.words[0].parts[0] if clause.is_plain else "" for clause in clauses]
    parts = [part if part.isalpha() or part in written else "" for part in parts]
    for clause, before, part, after in zip(
        clauses, ["", *parts], parts, [*parts[1:], ""], strict=False
    ):
        term = clause.terms[0]
        if part and clause.prefix:
            yield completions(view.words, term, part)
        elif part and not clause.words[0].is_stop and filling.get(term) != fillers.SLIGHT:
            yield forms_of(view.words, term, written.get(part, part), (before, after), languages)


def _is_loose(word: Word, key: str) -> bool:
    if key in word.joined or (len(word.parts) == 1 and not (key.isascii() and key.isalnum())):
        return word.unspaced or not key.isalnum() or len(key) >= _SHORTEST_LOOSE
    return not word.unspaced and len(word.parts[word.terms.index(key)]) >= _SHORTEST_LOOSE
