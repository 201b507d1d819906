"""Recall of the semantic leg against exact search, in each scope and under each filter."""

from typing import Any

import numpy as np

from benchmarks import corpus
from benchmarks.bench import RECALL_QUESTIONS, Bench
from benchmarks.systems import ours
from benchmarks.workload import SHARES, reach_of
from searchlib import Filters, Scope

_BUSIEST = 20


async def recall(bench: Bench) -> dict[str, Any]:
    batches = [each.vectors for each in bench.questions[:RECALL_QUESTIONS]]
    truth = corpus.Truth(bench.corpus, np.concatenate(batches))
    cases = []
    async with bench.library() as library:
        for label, scope in _scopes(bench.corpus).items():
            for name, filters in _filters(bench.corpus, scope).items():
                if nearest := truth.nearest(scope, filters):
                    lists = [
                        ids
                        for each in batches
                        for ids in ours.nearest(library, scope, filters, each)
                    ]
                    found = corpus.recall(nearest, lists)
                    cases.append({"scope": label, "filter": name, "recall": found})
    return {"cases": cases}


def _scopes(of: corpus.Corpus) -> dict[str, Scope]:
    reaches = [reach_of(of, share) for share in (1.0, *SHARES)]
    largest = Scope(frozenset(corpus.commonest(of.column("channel_id"), 1)), unconfirmed=True)
    return {each.label: each.scope for each in reaches} | {"Largest channel": largest}


def _filters(of: corpus.Corpus, scope: Scope) -> dict[str, Filters]:
    """Authors and dates are taken from within the scope, so that they leave something to find."""
    rows = np.flatnonzero(of.admitted(scope, Filters()))
    authors = corpus.commonest(of.column("author_id")[rows], _BUSIEST)
    times = sorted(of.messages["sent_at"].take(rows[:: len(rows) // 1000 + 1]).to_pylist())
    start, middle, end = (times[int(len(times) * share)] for share in (0.4, 0.5, 0.9))
    return {
        "None": Filters(),
        "Busiest author": Filters(author_ids=frozenset(authors[:1])),
        f"{_BUSIEST} busiest authors": Filters(author_ids=frozenset(authors)),
        "Dates holding a tenth": Filters(after=start, before=middle),
        "Dates holding half": Filters(after=start, before=end),
        "Authors and dates": Filters(author_ids=frozenset(authors), after=start, before=end),
    }
