"""Which version of each message and channel is stored, and when its source last showed it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from searchlib.records import LONG_AGO
from searchlib.request import Scope
from searchlib.store.database import Database, id_array
from searchlib.store.visible import visible
from searchlib.text.references import mentioned_channels


@dataclass(frozen=True, slots=True)
class MessageRevision:
    channel_id: int
    revision: int
    seen_at: datetime
    mentioned: frozenset[int]  # the channels in scope that its text names


@dataclass(frozen=True, slots=True)
class ChannelRevision:
    server_id: int
    parent_id: int | None
    started_from_message: bool  # a thread whose id may be that of a message in its parent
    revision: int  # changes whenever the name, topic or tags do
    seen_at: datetime
    mentioned: frozenset[int]  # the channels in scope that its topic names


async def of_messages(
    database: Database, scope: Scope, ids: Collection[int]
) -> dict[int, MessageRevision]:
    """Of those that exist and are in scope."""
    if not ids:
        return {}
    where, params = visible(scope)
    rows = await database.read(
        f"""
        SELECT id, channel_id, revision, seen_at, CASE WHEN strpos(text, '<#') > 0 THEN text END
        FROM (SELECT * FROM messages WHERE id = ANY(%(ids)s) OFFSET 0) m WHERE {where}
        """,
        {**params, "ids": id_array(ids)},
    )
    return {
        message_id: MessageRevision(channel_id, revision, seen_at, _mentioned(text, scope))
        for message_id, channel_id, revision, seen_at, text in rows
    }


async def of_channels(
    database: Database, scope: Scope, ids: Collection[int]
) -> dict[int, ChannelRevision]:
    """Of those that exist and are in scope."""
    if not ids:
        return {}
    rows = await database.read(
        """
        SELECT id, topic, server_id, parent_id,
            thread AND NOT EXISTS (SELECT FROM channels WHERE id = c.parent_id AND kind = 'forum'),
            ('x' || md5(ARRAY[name, topic, tags::text]::text))::bit(64)::bigint, seen_at
        FROM channels c WHERE id = ANY(%s)
        """,
        [id_array(scope.channel_ids.intersection(ids))],
    )
    return {
        key: ChannelRevision(server, parent, started, revision, seen_at, _mentioned(topic, scope))
        for key, topic, server, parent, started, revision, seen_at in rows
    }


async def identity(database: Database) -> str:
    """What tells this store from another, and from itself before a restore."""
    [(value,)] = await database.read("SELECT identity::text FROM store")
    return str(value)


async def last_seen(database: Database) -> datetime:
    """The latest time at which any message was confirmed."""
    [(latest,)] = await database.rows("SELECT max(seen_at) FROM messages WHERE confirmed")
    return latest or LONG_AGO


def _mentioned(text: str | None, scope: Scope) -> frozenset[int]:
    return scope.channel_ids.intersection(mentioned_channels(text)) if text else frozenset()
