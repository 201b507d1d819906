"""What a search must know from Postgres before it touches the index."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from searchlib.index.view import View
from searchlib.records import MAX_ID
from searchlib.request import Filters, Scope
from searchlib.store.database import Database, id_array
from searchlib.store.reader import Reader
from searchlib.store.visible import narrowed
from searchlib.text.syntax import Phrasing

_CHANNEL_NAME = re.compile(r"(?<![\w<])#([\w-]+)")

# The aliases go as one text, since a list is slow to send.
_SQL = """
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
class Facts:
    scope: Scope  # narrowed by the filters on channels
    embedded_scope: Scope  # and then to the servers whose embeddings are on
    embeddings_off: bool  # for every server in the scope
    withdrawn_ids: NDArray[np.int64]
    members: dict[str, Member]  # by alias
    channels: dict[str, int]  # those written as #name, by name
    loaded_back_to: datetime | None


async def gather(
    database: Database,
    scope: Scope,
    filters: Filters,
    phrasings: Sequence[Phrasing],
    view: View | None,
) -> Facts:
    within = await narrowed(database, scope, filters)
    position = view.checkpoint.position if view and phrasings else MAX_ID
    wanted = {alias for each in phrasings for alias in each.aliases}
    [(off, withdrawn, loading, authors)] = await database.read_by_key(
        _SQL,
        {"position": position, "aliases": ",".join(wanted), "all": scope.unconfirmed},
        view.messages.count if view else 0,
    )
    members: dict[str, Member] = {}
    for author_id, aliases, channel_ids, counts in authors:
        if messages := sum(compress(counts, map(within.channel_ids.__contains__, channel_ids))):
            for alias in wanted.intersection(aliases):
                known = members.get(alias, Member(frozenset(), 0))
                members[alias] = Member(known.ids | {author_id}, known.messages + messages)
    embedded = replace(within, channel_ids=within.channel_ids.difference(off)) if off else within
    return Facts(
        within,
        embedded,
        bool(within.channel_ids) and not embedded.channel_ids,
        np.array(withdrawn, np.int64),
        members,
        await _channels(database, scope, [each.text for each in phrasings]),
        await Reader(database).loaded_back_to(within) if loading else None,
    )


async def _channels(database: Database, scope: Scope, texts: Sequence[str]) -> dict[str, int]:
    if not (names := [name.lower() for text in texts for name in _CHANNEL_NAME.findall(text)]):
        return {}
    rows = await database.read(
        "SELECT lower(name), id FROM channels WHERE lower(name) = ANY(%s) AND id = ANY(%s) "
        "ORDER BY thread DESC, id DESC",
        [names, id_array(scope.channel_ids)],
    )
    return {row[0]: row[1] for row in rows}
