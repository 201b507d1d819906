"""The text leg's candidates: strict matches, and loose ones for the top-up."""

from dataclasses import dataclass

import numpy as np

from searchlib.index import words
from searchlib.index.arrays import Rows
from searchlib.search import typos
from searchlib.search.bm25 import term_matches
from searchlib.search.candidates import FOCUSED, NO_ROWS, NOTHING, Options, Scored, TextCandidates
from searchlib.search.filtered_index import FilteredIndex
from searchlib.search.plan import Plan

_MOST_TYPOS = 3


@dataclass(frozen=True, slots=True)
class Proposed:
    """One scan's raw matches. Scans of different buckets combine by score."""

    strict: Scored
    loose: Scored


def propose(index: FilteredIndex, plan: Plan, options: Options) -> Proposed:
    plan = plan.weighed(index.view)
    strict = _strict(index, plan, options)
    wanted = _tops_up(plan, options, strict)
    return Proposed(strict, _loose(index, plan, options) if wanted else NOTHING)


def candidates(
    index: FilteredIndex, plan: Plan, options: Options, proposed: Proposed | None = None
) -> TextCandidates:
    """Decide the top-up and retry typos. Unless others have `proposed`, scan all the buckets."""
    plan = plan.weighed(index.view)
    strict = proposed.strict if proposed else _strict(index, plan, options)
    if not _tops_up(plan, options, strict):
        return TextCandidates(plan, strict.rows, NO_ROWS, topping_up=False)
    if corrections := _corrections(index, plan, strict.rows):
        plan = plan.corrected(index.view, corrections)
    # The newest matches cannot be told from a part of them, and few rows are quickest read here.
    if not proposed or corrections or options.top_up_newest or index.few_keys:
        loose = _loose(index, plan, options).rows
    else:
        loose = proposed.loose.rows
    if (plan.authors or plan.period) and len(loose) == options.depth:
        focused = _best_loose(index.focused(plan.authors, plan.period), plan, FOCUSED)
        loose = np.concatenate([loose, focused.rows])
    return TextCandidates(plan, strict.rows, loose, topping_up=True)


def _strict(index: FilteredIndex, plan: Plan, options: Options) -> Scored:
    rare = len(plan.phrasing.groups) > 1
    query = plan.strict(index.view)
    return Scored(*index.top(query, options.depth, newest=options.newest_first, rare=rare))


def _tops_up(plan: Plan, options: Options, strict: Scored) -> bool:
    wanted = options.top_up and not options.newest_first
    return wanted and bool(plan.terms) and len(strict) < options.depth


def _loose(index: FilteredIndex, plan: Plan, options: Options) -> Scored:
    if not (options.top_up_newest and (loose := plan.loose(index.view))):
        return _best_loose(index, plan, options.depth)
    newest, _ = index.top(loose, options.top_up_newest, newest=True)
    return Scored(*index.top(words.all_of([loose, words.among(newest)]), options.depth))


def _best_loose(index: FilteredIndex, plan: Plan, most: int) -> Scored:
    if plan.binds or not (keys := index.few_keys):
        loose = plan.loose(index.view)
        return Scored(*index.top(loose, most)) if loose else NOTHING
    table, terms = index.view.messages, [term for term in plan.terms if term.loose]
    if new := [term.forms for term in terms if term.forms not in index.matches]:
        index.matches.update(zip(new, term_matches(table, keys, new), strict=True))
    scores = np.zeros(len(keys.rows), np.float32)
    for term in terms:
        scores += np.float32(term.weight) * index.matches[term.forms]
    places = (scores > 0).nonzero()[0]
    rows, scores = keys.rows[places], scores[places]
    best = table.best(rows, scores, most)
    return Scored(rows[best], scores[best])


def _corrections(index: FilteredIndex, plan: Plan, strict: Rows) -> list[str]:
    """Terms for the words that match nothing in the filtered index."""
    if len(strict) and all(len(group) == 1 for group in plan.phrasing.groups):
        return []
    unmatched = [
        term.spelling
        for term in plan.terms
        if typos.can_be_mistyped(term.spelling) and not index.holds_any(term.forms)
    ]
    return [term for word in unmatched[:_MOST_TYPOS] for term in typos.corrections(index, word)]
