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

_K1, _B = 0.3, 0.7  # in chat, saying a word twice means little
_TITLE_WEIGHT = 0.3
_MOST_TYPOS = 3
FOCUSED = 30  # more candidates, from the members and the period that a phrasing names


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
    candidates = [strict.rows, loose.rows]
    if topping_up and plan.loose and (plan.authors or plan.period):
        candidates.append(selection.focused(plan.authors, plan.period).top(plan.loose, FOCUSED)[0])
    if not len(centres := np.unique(np.concatenate(candidates))):
        return NOTHING.rows, NOTHING.rows

    def matches(strips: Rows) -> Scores:
        if not plan.terms:  # a phrase of stop words, which only its strict matches have
            return np.ones((1, *strips.shape), np.float32)
        return _matches(table, strips.ravel(), plan).reshape(-1, *strips.shape)

    rows = conversation.rank(
        selection, plan, centres, conversation.Leg(matches, now=options.now)
    ).rows
    is_strict = np.isin(rows, strict.rows)
    top_up = rows[~is_strict] if topping_up and plan.terms else NOTHING.rows
    return rows[is_strict][: options.depth], top_up[obeys(selection, plan, top_up)][: options.depth]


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
