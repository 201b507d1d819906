"""The text leg: strict matches, then fragments, then the top-up."""

from dataclasses import dataclass

import numpy as np

from searchlib.index import words
from searchlib.index.columns import Mask, Rows, Scores, spans
from searchlib.index.messages import MessageTable
from searchlib.search import conversation, typos
from searchlib.search.plan import Plan
from searchlib.search.proposals import NOTHING, Scored, TextProposals
from searchlib.search.selection import Selection
from searchlib.text.words import term_hash

_K1, _B = 1.2, 0.75
_TITLE_WEIGHT = 0.3
_MOST_TYPOS = 3


@dataclass(frozen=True, slots=True)
class Options:
    depth: int  # the length of each list
    top_up: bool = True
    top_up_newest: int | None = None
    newest_first: bool = False
    now: int | None = None  # set to prefer recent messages

    @property
    def pool(self) -> int:
        """How many raw matches are ranked."""
        return max(self.depth, 100)


def propose(selection: Selection, plan: Plan, options: Options) -> TextProposals:
    strict = Scored(*selection.top(plan.strict, options.pool, newest=options.newest_first))
    if len(strict) >= options.depth or not options.top_up or options.newest_first:
        return TextProposals(strict)
    return TextProposals(strict, _loose(selection, plan, options))


def _loose(selection: Selection, plan: Plan, options: Options) -> Scored:
    if not (query := plan.loose):
        return NOTHING
    if options.top_up_newest:
        newest, _ = selection.top(query, options.top_up_newest, newest=True)
        query = words.all_of([query, words.among(newest)])
    return Scored(*selection.top(query, options.pool))


def rank(
    selection: Selection, plan: Plan, options: Options, proposals: TextProposals
) -> tuple[Rows, Rows]:
    """The strict matches and the top-up, each best first."""
    table, strict = selection.view.messages, proposals.strict
    if options.newest_first:
        return strict.rows, NOTHING.rows
    topping_up = options.top_up and len(strict) < options.depth
    loose = proposals.loose if topping_up else NOTHING
    if topping_up and not len(strict):
        corrected = _corrected(selection, plan, loose.rows)
        if len(corrected.terms) > len(plan.terms):
            plan, loose = corrected, _loose(selection, corrected, options)
    if not len(strict) + len(loose):
        return NOTHING.rows, NOTHING.rows

    windows = conversation.windows(selection, np.concatenate([strict.rows, loose.rows]))
    rows = windows.targets
    matches = _matches(table, windows.members, plan)
    # Each word counts once in a window, at its best.
    scores = (matches[:, windows.places] * windows.shares).max(axis=2).sum(axis=0)
    scores = scores * conversation.priors(selection, plan, rows, options.now)
    is_strict = np.isin(rows, strict.rows)
    first = table.best(rows[is_strict], scores[is_strict], options.depth)
    if not topping_up:
        return rows[is_strict][first], NOTHING.rows
    rest = ~is_strict & (scores > 0)
    rest[rest] = obeys(selection, plan, rows[rest])
    return rows[is_strict][first], rows[rest][table.best(rows[rest], scores[rest], options.depth)]


def obeys(selection: Selection, plan: Plan, rows: Rows) -> Mask:
    """Whether each row has the quoted phrases and none of the excluded words."""
    if not len(rows) or not (plan.required or plan.excluded):
        return np.ones(len(rows), bool)
    query = words.all_of([words.among(rows), *plan.required], plan.excluded)
    return np.isin(rows, selection.view.words.top(query, len(rows))[0])


def _matches(table: MessageTable, rows: Rows, plan: Plan) -> Scores:
    """BM25 term by term, one line a term. Tantivy gives only the sum."""
    hashes = np.array([term_hash(term.text) for term in plan.terms], np.uint32)
    runs, offsets = spans(table.keys_count[rows])
    keys = table.key[table.keys_start[rows][runs] + offsets]
    terms, found = np.nonzero(keys == hashes[:, None])
    own = table.keys_own[rows]
    runs = runs[found]
    counts = np.bincount(
        terms * len(rows) + runs,
        np.where(offsets[found] < own[runs], 1, _TITLE_WEIGHT),
        len(hashes) * len(rows),
    ).reshape(len(hashes), len(rows))
    damping = _K1 * (1 - _B + _B * own / table.mean_keys)
    weights = np.array([term.weight for term in plan.terms])
    return np.asarray(weights[:, None] * counts / (counts + damping), np.float32)


def _corrected(selection: Selection, plan: Plan, candidates: Rows) -> Plan:
    """Add corrections for the words that match nothing in the selection."""
    seen = _matches(selection.view.messages, candidates, plan).any(axis=1)
    unmatched = [
        term.spelling
        for term, matched in zip(plan.terms, seen, strict=True)
        if not matched
        and typos.can_be_mistyped(term.spelling)
        and not len(selection.top(words.term(term.text), 1, newest=True)[0])
    ]
    found = (typos.corrections(selection, word) for word in unmatched[:_MOST_TYPOS])
    return plan.corrected(selection.view, [term for each in found for term in each])
