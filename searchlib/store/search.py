"""The statements of one search: before it touches the index, beside it, and to read hits back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from searchlib.request import Filters, Query, Scope
from searchlib.results import Result
from searchlib.store.database import Database, column, id_array
from searchlib.store.reader import Reader
from searchlib.store.visible import (
    RESULT,
    containing,
    grouped,
    narrowed,
    onward,
    stored_result,
    visible,
)
from searchlib.text.names import best_names, fold_name
from searchlib.text.syntax import Phrasing

_CHANNEL_NAME = re.compile(r"(?<![\w<])#([\w-]+)")
_SUBSTRING_MILLISECONDS = 1000

# The aliases go as one text, since a list is slow to send.
_PREFLIGHT = """
    SELECT
        ARRAY(
            SELECT unnest(ARRAY(SELECT id FROM channels WHERE server_id = servers.id))
            FROM servers WHERE NOT embeddings
        ),
        ARRAY(
            SELECT unnest(message_ids) FROM changes
            WHERE position > %(position)s AND kind = 'withdrawn'
        ),
        EXISTS (SELECT FROM channels WHERE loaded_back_to IS NOT NULL),
        ARRAY(
            SELECT (
                id, aliases, array_agg(channel_id),
                array_agg(CASE WHEN %(all)s THEN messages ELSE confirmed END)
            )
            FROM (
                SELECT * FROM authors
                WHERE aliases && string_to_array(%(aliases)s, ',') AND NOT bot OFFSET 0
            ) named GROUP BY id, aliases
        )
"""


@dataclass(frozen=True, slots=True)
class Member:
    """Whoever goes by one name in the scope."""

    ids: frozenset[int]
    messages: int


@dataclass(frozen=True, slots=True)
class Preflight:
    scope: Scope  # narrowed by the filters on channels
    embedded_scope: Scope  # and then to the servers whose embeddings are on
    embeddings_off: bool  # for every server in the scope
    withdrawn_ids: NDArray[np.int64]  # edited or erased since the index saw them
    members: dict[str, Member]  # by alias
    channels: dict[str, int]  # those written as #name, by name
    loaded_back_to: datetime | None


async def read_preflight(
    database: Database,
    scope: Scope,
    filters: Filters,
    phrasings: Sequence[Phrasing],
    position: int,
    indexed: int,
) -> Preflight:
    """For an index that has applied the feed up to `position`, and holds `indexed` messages."""
    within = await narrowed(database, scope, filters)
    wanted = {alias for each in phrasings for alias in each.aliases}
    params = {"position": position, "aliases": ",".join(wanted), "all": scope.unconfirmed}
    [(off, withdrawn, loading, authors)] = await database.read_by_key(_PREFLIGHT, params, indexed)
    members: dict[str, Member] = {}
    for author_id, aliases, channel_ids, counts in authors:
        in_scope = map(within.channel_ids.__contains__, channel_ids)
        if messages := sum(compress(counts, in_scope)):
            for alias in wanted.intersection(aliases):
                known = members.get(alias, Member(frozenset(), 0))
                members[alias] = Member(known.ids | {author_id}, known.messages + messages)
    embedded = replace(within, channel_ids=within.channel_ids.difference(off)) if off else within
    return Preflight(
        within,
        embedded,
        bool(within.channel_ids) and not embedded.channel_ids,
        np.array(withdrawn, np.int64),
        members,
        await _channels(database, scope, [each.text for each in phrasings]),
        await Reader(database).loaded_back_to(within) if loading else None,
    )


async def _channels(database: Database, scope: Scope, texts: Sequence[str]) -> dict[str, int]:
    typed = {name.lower() for text in texts for name in _CHANNEL_NAME.findall(text)}
    if not typed:
        return {}
    rows = await database.read(
        "SELECT name, id FROM channels WHERE folded_name = ANY(%s) AND id = ANY(%s) "
        "ORDER BY thread, id",
        [list(map(fold_name, typed)), id_array(scope.channel_ids)],
    )
    ids: dict[str, int] = {}
    for name, channel_id in rows:
        ids.setdefault(name, channel_id)
    return {name: ids[best[0]] for name in typed if (best := best_names(name, ids))}


async def ids_containing(
    database: Database, scope: Scope, filters: Filters, fragments: list[str], most: int
) -> list[int]:
    """Some messages that hold every fragment, through pg_trgm. Raises StoreError if it is slow."""
    where, params = visible(scope, filters)
    patterns = {f"like{at}": containing(fragment) for at, fragment in enumerate(fragments)}
    holds = " AND ".join(f"text ILIKE %({name})s" for name in patterns)
    async with database.reading() as connection, connection.transaction():
        await connection.execute(
            f"SET LOCAL statement_timeout = {_SUBSTRING_MILLISECONDS}; "
            "SET LOCAL enable_seqscan = off"
        )
        sql = f"SELECT id FROM messages m WHERE {holds} AND ({where}) IS TRUE LIMIT {most}"
        return await column(connection, sql, {**params, **patterns})


async def texts_to_rank(database: Database, ids: list[int], chars: int) -> dict[int, str]:
    """The start of each text. No scope is checked, so these may order hits but never be shown."""
    sql = f"SELECT id, left(text, {chars}) FROM messages WHERE id = ANY(%s)"
    return dict(await database.read(sql, [id_array(ids)]))


async def stored_hits(
    database: Database, scope: Scope, filters: Filters, ids: list[int], indexed: int
) -> list[Result]:
    """Those that the scope and filters allow, with their texts as stored."""
    where, params = visible(scope, filters)
    rows = await database.read_by_key(
        f"SELECT {RESULT} FROM (SELECT * FROM messages WHERE id = ANY(%(ids)s) OFFSET 0) m "
        f"WHERE {where}",
        {**params, "ids": id_array(ids)},
        indexed,
    )
    return [stored_result(row) for row in rows]


async def preceding(
    database: Database, scope: Scope, query: Query, hits: list[Result], count: int
) -> dict[int, tuple[Result, ...]]:
    """The messages just before each hit, oldest first, by the hit's id."""
    channel_ids = [hit.channel_id for hit in hits]
    within = replace(scope, channel_ids=scope.channel_ids.intersection(channel_ids))
    where, params = visible(within, Filters(bots=query.filters.bots))
    params |= {"channels": id_array(channel_ids), "ids": id_array([hit.id for hit in hits])}
    rows = await database.read(
        f"""
        SELECT hit.id, {RESULT} FROM unnest(%(channels)s, %(ids)s) hit (channel_id, id), LATERAL (
            SELECT * FROM messages m WHERE ({where}) IS TRUE
                AND {onward("hit.channel_id", "hit.id", earlier=True)} LIMIT %(count)s
        ) m ORDER BY m.id
        """,
        {**params, "count": count},
    )
    return await grouped(database, scope, rows, query.text_chars)
