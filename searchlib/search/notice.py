"""Say in one plain sentence what an answer is missing."""

from searchlib.index.messages import BUCKETS
from searchlib.request import Mode
from searchlib.results import Coverage, Degraded

BUILDING = "building"
_MOSTLY_EMBEDDED = 0.9
_REASONS = {
    Degraded.NO_EMBEDDINGS: "search by meaning is switched off",
    Degraded.EMBEDDING_FAILED: "search by meaning is not working at the moment",
}


def notice(
    served: Mode | None,
    degraded: Degraded | None,
    coverage: Coverage,
    embedded: float,
    other_model: bool,
) -> str | None:
    """`embedded` is the share of the searched messages that have a vector."""
    # The first node is the asker, which stands in for any peer that fails.
    error = coverage.nodes[0].error if coverage.nodes else None
    no_meaning = _REASONS.get(degraded) if degraded else None
    if other_model:
        no_meaning = "the history was embedded with another model"
    if served is None:
        reason = None if error else no_meaning
        if error == BUILDING:
            reason = "the index is still being built"
        return f"Could not search, because {reason or 'the database or the index did not answer'}."
    gaps = []
    if no_meaning:
        gaps.append(f"{no_meaning}, so only the words were matched")
    elif degraded:
        gaps.append("only part of the history was searched by meaning")
    elif embedded < _MOSTLY_EMBEDDED:
        gaps.append(f"about {embedded:.0%} of the messages can be found by meaning so far")
    if coverage.buckets_missing:
        gaps.append(
            f"about {coverage.buckets_missing / BUCKETS:.0%} of the history was not searched"
        )
    elif not coverage.complete:
        gaps.append("part of the search did not finish")
    if time := coverage.loaded_back_to:
        gaps.append(f"history is loaded back to {time:%Y-%m-%d} so far")
    return f"Results may be incomplete: {'; '.join(gaps)}." if gaps else None
