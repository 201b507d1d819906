"""Backscroll, called as the model's search tool calls it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from benchmarks.workload import GivenVectors, Question
from searchlib import Filters, Hit, Library, Mode, Query, Scope, SearchError
from searchlib.records import Vectors
from searchlib.search import semantic_leg
from searchlib.search.filtered_index import FilteredIndex
from tools.profiles import QUESTION

RESULTS = QUESTION.hits.default


async def search(library: Library, scope: Scope, question: Question) -> Sequence[Hit]:
    query = Query(
        question.phrasings,
        mode=None,
        limit=RESULTS,
        max_limit=QUESTION.hits.most,
        top_up=QUESTION.top_up,
        context=0,
        text_chars=QUESTION.text_chars,
        question=False,  # the peers have no second stage
    )
    answer = await library.search(scope, query)
    if answer.served_mode is not Mode.HYBRID or answer.degraded or not answer.coverage.complete:
        raise SearchError(f"A search did less than was asked, so it is not timed: {answer.notice}")
    return answer.hits


async def rehearse(library: Library, scope: Scope, questions: Sequence[Question]) -> None:
    """The library embeds a phrasing without members' names, so only it knows the vectors needed."""
    for question in questions:
        await search(library, scope, question)


@contextmanager
def sealed(embedder: GivenVectors) -> Iterator[None]:
    embedder.sealed = True
    try:
        yield
    finally:
        embedder.sealed = False


def nearest(
    library: Library, scope: Scope, filters: Filters, vectors: Vectors, *, exact: bool = False
) -> list[list[int]]:
    """What the semantic leg proposes for each vector, before ranking by conversation."""
    view = library.follower.view
    index = FilteredIndex.of(view, scope, filters, np.empty(0, np.int64))
    found = semantic_leg.propose(index, vectors, RESULTS, exact=exact)
    return [view.messages.id[each.rows].tolist() for each in found]
