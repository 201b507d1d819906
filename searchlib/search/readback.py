"""Turn the index's proposals into hits. Only what Postgres confirms is shown."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from searchlib.index.messages import MessageTable
from searchlib.request import MAX_NEIGHBOURS, SHORT_CHARS, Query, Scope, clamp
from searchlib.results import FoundBy, Hit
from searchlib.search.candidates import SemanticCandidates
from searchlib.search.fusion import Fused
from searchlib.search.terms import Term, held_terms
from searchlib.store.database import Database
from searchlib.store.search import preceding, stored_hits
from searchlib.store.visible import channel_names, shown
from searchlib.text.passages import Matcher, cut
from searchlib.text.references import as_shown
from searchlib.text.syntax import Phrasing

_SHORT_CONTEXT = 3
_CHARS_ON_THE_LOOP = 50_000  # finding passages in more would hold up the event loop


async def read_back(
    database: Database,
    scope: Scope,
    query: Query,
    phrasings: Sequence[Phrasing],
    terms: Sequence[Term],
    table: MessageTable,
    fused: Fused,
    semantic: Sequence[SemanticCandidates],
) -> list[Hit]:
    if not len(fused.rows):
        return []
    ids = table.id[fused.rows].tolist()
    # Postgres is sent the part of the scope that can matter: the whole may hold 20,000 ids.
    channels = scope.channel_ids.intersection(table.channel_id[table.channel[fused.rows]].tolist())
    within = replace(scope, channel_ids=channels)
    raw = await stored_hits(database, within, query.filters, ids, table.count)
    stored = {each.id: each for each in await shown(database, scope, raw, None)}

    revisions = table.revision[fused.rows].tolist()
    confirmed = [
        (at, stored[key])
        for at, key in enumerate(ids)
        if key in stored and stored[key].revision == revisions[at]
    ][: query.size]

    held = held_terms(table, fused.rows, terms)
    hits = [
        Hit(message, fused.found_by[at], fused.scores[at], terms=tuple(held[at]))
        for at, message in confirmed
    ]
    long = [place for place, hit in enumerate(hits) if len(hit.message.text) > query.text_chars]
    if long:
        texts = {message.id: message.text for message in raw}
        names = await channel_names(database, scope, [texts[hits[at].message.id] for at in long])
        matcher = Matcher(phrasings, {term for at in long for term in hits[at].terms})

        def cut_to_passages() -> None:
            for place in long:
                hit = hits[place]
                if start := _nearest_chunk(semantic, fused.rows[confirmed[place][0]]):
                    start = len(as_shown(texts[hit.message.id][:start], names))
                hits[place] = _with_passage(hit, start, matcher, query.text_chars)

        if sum(len(hits[place].message.text) for place in long) > _CHARS_ON_THE_LOOP:
            await asyncio.to_thread(cut_to_passages)
        else:
            cut_to_passages()
    return await _with_context(database, scope, query, hits)


def _with_passage(hit: Hit, start: int | None, matcher: Matcher, chars: int) -> Hit:
    """`start` is that of the chunk by which the semantic leg found the text."""
    text = hit.message.text
    if start is None or hit.found_by is not FoundBy.SEMANTIC:
        found = matcher.passage_start(text, chars)
        start = (start or 0) if found is None else found
    message = replace(hit.message, text=cut(text, chars, start if start < len(text) else 0))
    return replace(hit, message=message)


def _nearest_chunk(semantic: Sequence[SemanticCandidates], row: int) -> int | None:
    """Where the chunk begins by which the semantic leg found a long text, if it did."""
    chunks = [
        (float(each.nearest.scores[at]), int(each.nearest.starts[at]))
        for each in semantic
        for at in (each.nearest.rows == row).nonzero()[0]
    ]
    return max(chunks)[1] if chunks else None


async def _with_context(
    database: Database, scope: Scope, query: Query, hits: list[Hit]
) -> list[Hit]:
    if query.context is None:
        count = _SHORT_CONTEXT
        wanting = [hit.message for hit in hits if len(hit.message.text) < SHORT_CHARS]
    else:
        count = clamp(query.context, 0, MAX_NEIGHBOURS)
        wanting = [hit.message for hit in hits]
    if not count or not wanting:
        return hits
    earlier = await preceding(database, scope, query, wanting, count)
    return [replace(hit, context=earlier[hit.message.id]) for hit in hits]
