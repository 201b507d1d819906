"""A phrasing, read against one index and one scope: its terms, their weights, who it names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
from tantivy import Query

from searchlib.index import words
from searchlib.index.arrays import Mask, Rows
from searchlib.index.view import View
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.forms import Forms
from searchlib.search.languages import phrasing_language, stemming_languages
from searchlib.search.terms import Term, rarity, terms_of
from searchlib.store.search import Member, Preflight
from searchlib.text.dates import named_period
from searchlib.text.languages import ENGLISH
from searchlib.text.names import tokens
from searchlib.text.syntax import Clause, Group, Phrasing
from searchlib.text.words import cached_words

_NAME_WEIGHT = 0.45
_DATE_WEIGHT = 0.2
_DATE_MARGIN = timedelta(days=1)  # covers any time zone
_TYPO_WEIGHT = 0.8
# A member called `linux` does not make that word a name: it must not be written far more often
# than its bearer writes.
_USES_PER_MESSAGE = 10


@dataclass(frozen=True)
class Plan:
    phrasing: Phrasing
    lesser: dict[str, float]  # factors for the words that say who and when, not what
    authors: frozenset[int] = frozenset()  # members named in the phrasing
    subjects: frozenset[int] = frozenset()  # those named first
    period: tuple[datetime, datetime] | None = None
    meaning: str = ""  # the text to embed
    language: str = ENGLISH
    stemmed_in: tuple[str, ...] = ()  # the languages whose inflections are looked for
    terms: tuple[Term, ...] = ()  # from `weighed`, which the semantic leg need not wait for

    def strict(self, view: View) -> Query:
        """Once `weighed`. A short filler is not needed, but a message that has it scores more."""
        terms = {term.text: term for term in self.terms}

        def matching(clause: Clause) -> Query:
            if clause.is_plain and clause.terms[0] in terms:
                return words.any_of(view.words.as_one(terms[clause.terms[0]].forms.strict))
            return _matching(clause)

        def is_slight(clause: Clause) -> bool:
            keys = [key for word in clause.words for key in word.keys]
            return not clause.quoted and bool(keys) and all(terms[key].slight for key in keys)

        needed: list[Query] = []
        welcome: list[Query] = []
        for group in self.phrasing.groups:
            query = words.any_of(list(map(matching, group)))
            (welcome if all(map(is_slight, group)) else needed).append(query)
        return words.all_of(needed, self.excluded, welcome)

    def loose(self, view: View) -> Query | None:
        weights = [term.forms.for_top_up(view.words) for term in self.terms if term.loose]
        terms = [query for each in weights for query in view.words.as_one(each)]
        return words.all_of([words.any_of(terms), *self.required], self.excluded) if terms else None

    @cached_property
    def required(self) -> list[Query]:
        return [words.unscored(_either(group)) for group in self.phrasing.required]

    @cached_property
    def excluded(self) -> list[Query]:
        return [_matching(clause) for clause in self.phrasing.excluded]

    @property
    def binds(self) -> bool:
        return bool(self.required or self.excluded)

    def obeyed_by(self, view: View, rows: Rows) -> Mask:
        """Whether each row has the quoted phrases and none of the excluded words."""
        query = words.all_of([words.among(rows), *self.required], self.excluded)
        return np.isin(rows, view.words.top(query, len(rows) + 1)[0])

    def weighed(self, view: View) -> "Plan":
        terms = terms_of(view, self.phrasing, self.lesser, self.language, self.stemmed_in)
        return replace(self, terms=terms)

    def corrected(self, view: View, corrections: Iterable[str]) -> "Plan":
        known = {term.text for term in self.terms}
        more = [
            Term(forms, _TYPO_WEIGHT * rarity(view, forms, self.language), loose=True)
            for forms in map(Forms, dict.fromkeys(corrections))
            if forms.own not in known
        ]
        return replace(self, terms=(*self.terms, *more))


def make_plan(
    index: FilteredIndex, phrasing: Phrasing, preflight: Preflight, now: datetime
) -> Plan:
    if preflight.channels:
        groups = tuple(_or_mention(group, preflight.channels) for group in phrasing.groups)
        phrasing = replace(phrasing, groups=groups)
    names = _names(index, phrasing, preflight.members)
    date = named_period(phrasing.text, now)
    lesser = dict.fromkeys(_parts(date[2]), _DATE_WEIGHT) if date else {}
    lesser |= dict.fromkeys(_parts(" ".join(names)), _NAME_WEIGHT)
    telling = any(word.keys and word.parts[0] not in lesser for word in phrasing.words)
    authors = [member.ids for member in names.values()]
    language = phrasing_language(index, phrasing)
    return Plan(
        phrasing,
        lesser if telling else {},
        frozenset().union(*authors),
        authors[0] if authors else frozenset(),
        (date[0] - _DATE_MARGIN, date[1] + _DATE_MARGIN) if date else None,
        _without(phrasing.text, names) if telling and names else phrasing.text,
        language,
        stemming_languages(index, language),
    )


def _parts(text: str) -> list[str]:
    return [part for word in cached_words(text) for part in word.parts]


def _without(text: str, names: Iterable[str]) -> str:
    """A name would pull a vector towards the messages that greet its bearer."""
    unwanted = {"s", *(token for name in names for token in name.split())}
    kept = [each for each in text.split() if not tokens(each) or set(tokens(each)) - unwanted]
    return " ".join(kept) or text


def _names(
    index: FilteredIndex, phrasing: Phrasing, members: Mapping[str, Member]
) -> dict[str, Member]:
    """The members that the phrasing names, in its order."""

    def is_name(alias: str) -> bool:
        terms = [term for word in cached_words(alias) for term in word.joined or word.terms]
        uses = min(map(index.view.words.frequency, terms), default=0) * index.channel_share
        return uses <= _USES_PER_MESSAGE * members[alias].messages

    return {each: members[each] for each in phrasing.aliases if each in members and is_name(each)}


def _or_mention(group: Group, channels: Mapping[str, int]) -> Group:
    """`#help` also finds real mentions of that channel, which are indexed by id."""
    names = [
        clause.typed.lower().rstrip("?!.,;:")[1:] for clause in group if clause.typed[0] == "#"
    ]
    mentions = [f"<#{channels[name]}>" for name in names if name in channels]
    return (*group, *(Clause(mention, cached_words(mention)) for mention in mentions))


def _either(group: Group) -> Query:
    return words.any_of([_matching(clause) for clause in group])


def _matching(clause: Clause) -> Query:
    word, *others = clause.words
    if clause.prefix:
        return words.any_of([words.term(word.terms[0]), words.starting_with(word.parts[0])])
    if others or len(word.joined) != 1:
        return words.phrase(clause.terms)
    joined = words.term(word.joined[0])
    return joined if word.unspaced else words.any_of([words.phrase(clause.terms), joined])
