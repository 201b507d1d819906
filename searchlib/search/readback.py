"""Turn the index's proposals into hits. Only what Postgres confirms is shown."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from searchlib.index.messages import MessageTable
from searchlib.request import MAX_NEIGHBOURS, SHORT_CHARS, Filters, Query, Scope, clamp
from searchlib.results import FoundBy, Hit, Result
from searchlib.search.candidates import SemanticCandidates
from searchlib.search.fusion import Fused
from searchlib.store.database import Database, id_array
from searchlib.store.visible import RESULT, TEXT, channel_names, onward, results, visible
from searchlib.text.passages import Matcher, cut
from searchlib.text.references import name_channels
from searchlib.text.syntax import Phrasing

_SHORT_CONTEXT = 3
_CHARS_ON_THE_LOOP = 50_000  # finding passages in more would hold up the event loop


async def read_back(
    database: Database,
    scope: Scope,
    query: Query,
    phrasings: Sequence[Phrasing],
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
    where, params = visible(within, query.filters)
    rows = await database.read_by_key(
        f"SELECT {RESULT} FROM (SELECT * FROM messages WHERE id = ANY(%(ids)s) OFFSET 0) m "
        f"WHERE {where}",
        {**params, "ids": id_array(ids)},
        table.count,
    )
    stored = {each.id: each for each in await results(database, scope, rows, None)}

    revisions = table.revision[fused.rows].tolist()
    confirmed = [
        (at, stored[key])
        for at, key in enumerate(ids)
        if key in stored and stored[key].revision == revisions[at]
    ][: query.size]

    hits = [Hit(message, fused.found_by[at], fused.scores[at]) for at, message in confirmed]
    long = [place for place, hit in enumerate(hits) if len(hit.message.text) > query.text_chars]
    if long:
        raw = {row[0]: row[TEXT] for row in rows}
        names = await channel_names(database, scope, [raw[hits[each].message.id] for each in long])
        matcher = Matcher(phrasings)

        def cut_to_passages() -> None:
            for place in long:
                hit = hits[place]
                if start := _nearest_chunk(semantic, fused.rows[confirmed[place][0]]):
                    start = len(name_channels(raw[hit.message.id][:start], names))  # as it is shown
                hits[place] = _with_passage(hit, start, matcher, query.text_chars)

        if sum(len(hits[place].message.text) for place in long) > _CHARS_ON_THE_LOOP:
            await asyncio.to_thread(cut_to_passages)
        else:
            cut_to_passages()
    return await _with_context(database, scope, within, query, hits)


def _with_passage(hit: Hit, start: int | None, matcher: Matcher, chars: int) -> Hit:
    """`start` is that of the chunk by which the semantic leg found the text."""
    text = hit.message.text
    if start is None or hit.found_by is not FoundBy.SEMANTIC:
        found = matcher.passage_start(text, chars)
        start = (start or 0) if found is None else found
    message = replace(hit.message, text=cut(text, chars, start if start < len(text) else 0))
    return Hit(message, hit.found_by, hit.score)


def _nearest_chunk(semantic: Sequence[SemanticCandidates], row: int) -> int | None:
    """Where the chunk begins by which the semantic leg found a long text, if it did."""
    chunks = [
        (float(each.similarities[at]), int(each.starts[at]))
        for each in semantic
        for at in (each.rows == row).nonzero()[0]
    ]
    return max(chunks)[1] if chunks else None


async def _with_context(
    database: Database, scope: Scope, within: Scope, query: Query, hits: list[Hit]
) -> list[Hit]:
    if query.context is None:
        count = _SHORT_CONTEXT
        wanting = [hit.message for hit in hits if len(hit.message.text) < SHORT_CHARS]
    else:
        count = clamp(query.context, 0, MAX_NEIGHBOURS)
        wanting = [hit.message for hit in hits]
    if not count or not wanting:
        return hits
    where, params = visible(within, Filters(bots=query.filters.bots))
    rows = await database.read(
        f"""
        SELECT hit.id, {RESULT} FROM unnest(%(channels)s, %(ids)s) hit (channel_id, id), LATERAL (
            SELECT * FROM messages m WHERE ({where}) IS TRUE
                AND {onward("hit.channel_id", "hit.id", earlier=True)} LIMIT %(count)s
        ) m ORDER BY m.id
        """,
        {
            **params,
            "channels": id_array([message.channel_id for message in wanting]),
            "ids": id_array([message.id for message in wanting]),
            "count": count,
        },
    )
    earlier: dict[int, list[Result]] = {}
    found = await results(database, scope, [row[1:] for row in rows], query.text_chars)
    for row, message in zip(rows, found, strict=True):
        earlier.setdefault(row[0], []).append(message)
    return [replace(hit, context=tuple(earlier.get(hit.message.id, ()))) for hit in hits]
