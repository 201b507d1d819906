"""Turn the index's proposals into hits. Only what Postgres confirms is shown."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from searchlib.index.messages import MessageTable
from searchlib.request import MAX_NEIGHBOURS, SHORT_CHARS, Query, Scope, clamp
from searchlib.results import FoundBy, Hit, Result
from searchlib.search.candidates import SemanticCandidates
from searchlib.search.fusion import Fused
from searchlib.search.terms import Term, held_terms
from searchlib.store.database import Database
from searchlib.store.search import preceding, stored_hits
from searchlib.store.visible import channel_names, shown
from searchlib.text.passages import Matcher, cut, has_words
from searchlib.text.references import as_shown
from searchlib.text.syntax import Phrasing

_SHORT_CONTEXT = 3
_CHARS_ON_THE_LOOP = 50_000  # finding passages in more would hold up the event loop


@dataclass(frozen=True, slots=True)
class Confirmed:
    row: int
    hit: Hit  # with its whole text
    stored_text: str  # with its channel mentions not yet named


@dataclass(frozen=True, slots=True)
class Readback:
    """One search's reads from Postgres, all within its scope."""

    database: Database
    scope: Scope
    query: Query
    phrasings: Sequence[Phrasing]
    terms: Sequence[Term]
    semantic: Sequence[SemanticCandidates]

    async def confirmed(self, table: MessageTable, fused: Fused) -> list[Confirmed]:
        """Those that are as the index has them, in order, less any that has no words."""
        if not len(fused.rows):
            return []
        database, scope = self.database, self.scope
        ids = table.id[fused.rows].tolist()
        # Postgres is sent the part of the scope that can matter: the whole may hold 20,000 ids.
        channels = table.channel_id[table.channel[fused.rows]].tolist()
        within = replace(scope, channel_ids=scope.channel_ids.intersection(channels))
        raw = await stored_hits(database, within, self.query.filters, ids, table.count)
        texts = {message.id: message.text for message in raw}
        stored = {each.id: each for each in await shown(database, scope, raw, None)}
        rows, revisions = fused.rows.tolist(), table.revision[fused.rows].tolist()
        held = held_terms(table, fused.rows, self.terms)
        found = []
        for at, key in enumerate(ids):
            if key in stored and stored[key].revision == revisions[at] and has_words(texts[key]):
                hit = Hit(stored[key], fused.found_by[at], fused.scores[at], terms=tuple(held[at]))
                found.append(Confirmed(rows[at], hit, texts[key]))
        return found

    async def hits(self, found: Sequence[Confirmed]) -> list[Hit]:
        """Each cut to its passage and with its context. A passage with no words is no hit."""
        passages = await self.passages(found, self.query.text_chars)
        hits = []
        for each, passage in zip(found, passages, strict=True):
            if passage == each.hit.message.text:
                hits.append(each.hit)
            elif has_words(passage):
                hits.append(replace(each.hit, message=replace(each.hit.message, text=passage)))

        if self.query.context is None:
            count = _SHORT_CONTEXT
            wanting = [hit.message for hit in hits if len(hit.message.text) < SHORT_CHARS]
        else:
            count = clamp(self.query.context, 0, MAX_NEIGHBOURS)
            wanting = [hit.message for hit in hits]
        if not count or not wanting:
            return hits
        earlier = await self.earlier(wanting, count, self.query.text_chars)
        return [replace(hit, context=earlier[hit.message.id]) for hit in hits]

    async def earlier(
        self, messages: list[Result], count: int, chars: int
    ) -> dict[int, tuple[Result, ...]]:
        query = replace(self.query, text_chars=chars)
        return await preceding(self.database, self.scope, query, messages, count)

    async def passages(self, found: Sequence[Confirmed], chars: int) -> list[str]:
        """Each one's text, or the part of it that matched if it is longer than `chars`."""
        texts = [each.hit.message.text for each in found]
        long = [place for place, text in enumerate(texts) if len(text) > chars]
        if not long:
            return texts
        stored = [found[place].stored_text for place in long]
        names = await channel_names(self.database, self.scope, stored)
        matcher = Matcher(self.phrasings, {term for at in long for term in found[at].hit.terms})

        def cut_to_passages() -> None:
            for place in long:
                each = found[place]
                if start := _nearest_chunk(self.semantic, each.row):
                    start = len(as_shown(each.stored_text[:start], names))
                texts[place] = _passage(each.hit, start, matcher, chars)

        if sum(len(texts[place]) for place in long) > _CHARS_ON_THE_LOOP:
            await asyncio.to_thread(cut_to_passages)
        else:
            cut_to_passages()
        return texts


def _passage(hit: Hit, start: int | None, matcher: Matcher, chars: int) -> str:
    """`start` is that of the chunk by which the semantic leg found the text."""
    text = hit.message.text
    if start is None or hit.found_by is not FoundBy.SEMANTIC:
        found = matcher.passage_start(text, chars)
        start = (start or 0) if found is None else found
    return cut(text, chars, start if start < len(text) else 0)


def _nearest_chunk(semantic: Sequence[SemanticCandidates], row: int) -> int | None:
    """Where the chunk begins by which the semantic leg found a long text, if it did."""
    chunks = [
        (float(each.nearest.scores[at]), int(each.nearest.starts[at]))
        for each in semantic
        for at in (each.nearest.rows == row).nonzero()[0]
    ]
    return max(chunks)[1] if chunks else None
