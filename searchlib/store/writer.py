"""Write to the store. Each call is one transaction, and calls may come in any order."""

import asyncio
import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from datetime import datetime

from searchlib.errors import InvalidRequestError
from searchlib.records import Author, Channel, Message, Server
from searchlib.request import Scope
from searchlib.store import authors, limits, vectors, versions
from searchlib.store.database import column, fetch, id_array
from searchlib.store.erasure import IN_SERVER, empty_channels, erase, leave_tombstones
from searchlib.store.feed import Feed, Write
from searchlib.store.rules import apply_exclusions
from searchlib.store.visible import visible
from searchlib.text.names import fold_name
from searchlib.text.references import storable

_THREAD_WORTHY = 200  # messages; preparing more would hold up the event loop


class Writer:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed

    async def put_servers(self, servers: Iterable[Server]) -> None:
        servers = list(servers)
        for server in servers:
            limits.check(server.id, times=[server.seen_at], names=[server.name])
        async with self._feed.write() as write:
            await write.connection.cursor().executemany(
                """
                INSERT INTO servers AS s (id, name, seen_at) VALUES (%s, %s, %s)
                ON CONFLICT (id) DO UPDATE SET name = excluded.name, seen_at = excluded.seen_at
                WHERE excluded.seen_at >= s.seen_at
                """,
                [(server.id, storable(server.name), server.seen_at) for server in servers],
            )

    async def put_channels(self, channels: Iterable[Channel]) -> None:
        channels = list(channels)
        for channel in channels:
            ids, names = (channel.server_id, channel.parent_id), (channel.name, *channel.tags)
            limits.check(channel.id, ids, [channel.seen_at], names, channel.topic)
        latest = {each.id: each for each in sorted(channels, key=lambda each: each.seen_at)}
        if not latest:
            return
        payload = await asyncio.to_thread(_as_json, latest.values())
        async with self._feed.write() as write:
            await _require_servers(write, {channel.server_id for channel in latest.values()})
            await _bury_orphans(write, [each for each in latest.values() if each.kind.is_thread])
            changed = await fetch(write.connection, _PUT_CHANNELS, [write.position, payload])
            await apply_exclusions(write)
            await _reindex_threads(write, dict(changed))

    async def put_messages(self, messages: Iterable[Message]) -> int:
        """Store messages, and return how many were new or changed.

        Deleted messages, excluded channels and authors who opted out are passed over.
        """
        batch = list(messages)
        if not batch:
            return 0
        offered = map(versions.version_of, batch)
        if len(batch) > _THREAD_WORTHY:
            latest = await asyncio.to_thread(versions.latest, offered)
        else:
            latest = versions.latest(offered)
        async with self._feed.write() as write:
            return await versions.put(write, batch, latest)

    async def note_seen(self, ids: Collection[int], seen_at: datetime) -> None:
        """Record that the source still had these messages as they are stored."""
        async with self._feed.write() as write:
            await write.connection.execute(
                "UPDATE messages SET seen_at = %(at)s WHERE id = ANY(%(ids)s) AND seen_at < %(at)s",
                {"ids": id_array(ids), "at": seen_at},
            )

    async def delete_messages(self, ids: Iterable[int]) -> None:
        """Erase messages for good: no later write brings them back, even if they are unknown."""
        listed = list(ids)
        async with self._feed.write() as write:
            await erase(write, "id = ANY(%s)", [id_array(listed)])
            await leave_tombstones(write, listed)

    async def delete_missing(
        self,
        channel_id: int,
        first_id: int,
        last_id: int,
        present_ids: Collection[int],
        seen_before: datetime,
    ) -> int:
        """Delete what a full reading of a range of ids, begun at `seen_before`, did not list."""
        async with self._feed.write() as write:
            ids = await erase(
                write,
                "channel_id = %s AND id BETWEEN %s AND %s AND id <> ALL(%s) "
                "AND (seen_at < %s OR NOT confirmed)",
                [channel_id, first_id, last_id, id_array(present_ids), seen_before],
            )
            await leave_tombstones(write, ids)
            return len(ids)

    async def delete_channel(self, channel_id: int) -> None:
        """Erase a channel and its threads for good. A category's channels stay."""
        async with self._feed.write() as write:
            threads = await column(
                write.connection,
                "SELECT id FROM channels WHERE thread AND parent_id = %s",
                [channel_id],
            )
            await empty_channels(write, [channel_id, *threads])
            ids = [id_array([channel_id, *threads])]
            await write.connection.execute("DELETE FROM channels WHERE id = ANY(%s)", ids)
            await write.connection.execute(
                "INSERT INTO channel_tombstones (channel_id) SELECT unnest(%s::bigint[]) "
                "ON CONFLICT DO NOTHING",
                ids,
            )

    async def erase_server(self, server_id: int) -> None:
        """Erase a server. It can be stored again, and its members' opt-outs still hold."""
        async with self._feed.write() as write:
            channel_ids = await column(
                write.connection, "SELECT id FROM channels WHERE server_id = %s", [server_id]
            )
            await empty_channels(write, channel_ids)
            await write.connection.execute("DELETE FROM servers WHERE id = %s", [server_id])

    async def rename_author(self, server_id: int, author: Author, seen_at: datetime) -> None:
        limits.check(author.id, [server_id], [seen_at], author.names)
        async with self._feed.write() as write:
            await authors.rename(write, server_id, author, seen_at)

    async def set_bot(self, server_id: int, author_id: int, bot: bool) -> None:
        """Change whether an author's stored messages count as a bot's."""
        keys = {"server": server_id, "author": author_id, "bot": bot}
        async with self._feed.write() as write:
            await write.connection.execute(
                f"UPDATE authors SET bot = %(bot)s WHERE id = %(author)s AND {IN_SERVER}", keys
            )
            write.messages.update(
                await column(
                    write.connection,
                    "UPDATE messages SET bot = %(bot)s "
                    f"WHERE author_id = %(author)s AND bot <> %(bot)s AND {IN_SERVER} RETURNING id",
                    keys,
                )
            )

    async def set_outdated(self, scope: Scope, message_id: int, outdated: bool) -> bool:
        """Flag a message, or lift the flag. False if the scope holds no such message."""
        async with self._feed.write() as write:
            return await _set_flag(write, scope, message_id, "outdated", outdated)

    async def set_answer(self, scope: Scope, message_id: int, answer: bool) -> bool:
        """Mark a message as an answer, or lift the mark. False if the scope has no such message.

        A thread has one answer, so an earlier mark in it is lifted.
        """
        async with self._feed.write() as write:
            found = await _set_flag(write, scope, message_id, "answer", answer)
            if found and answer:
                write.messages.update(await column(write.connection, _UNMARK, {"id": message_id}))
            return found

    async def set_loaded_back_to(self, times: Mapping[int, datetime | None]) -> None:
        """Say how far back each channel's history is loaded. None means all the way."""
        async with self._feed.write() as write:
            await write.connection.execute(
                """
                UPDATE channels c SET loaded_back_to = t.time
                FROM unnest(%s::bigint[], %s::timestamptz[]) t (id, time)
                WHERE c.id = t.id AND NOT excluded AND loaded_back_to IS DISTINCT FROM t.time
                """,
                [id_array(times), list(times.values())],
            )


async def _set_flag(write: Write, scope: Scope, message_id: int, flag: str, value: bool) -> bool:
    where, params = visible(scope)
    changed = await column(
        write.connection,
        f"UPDATE messages m SET {flag} = %(value)s WHERE id = %(id)s AND {where} RETURNING id",
        {**params, "id": message_id, "value": value},
    )
    write.messages.update(changed)
    return bool(changed)


_UNMARK = """
    UPDATE messages SET answer = false WHERE answer AND id <> %(id)s AND channel_id = (
        SELECT c.id FROM messages m JOIN channels c ON c.id = m.channel_id
        WHERE m.id = %(id)s AND c.thread
    ) RETURNING id
"""
# Returns the threads whose title or tags changed, and whether the title did.
# The last SELECT sees the table as it was before.
_PUT_CHANNELS = """
    WITH put AS (
        INSERT INTO channels AS c
            (id, server_id, name, folded_name, kind, parent_id, topic, tags, seen_at, position)
        SELECT id, server_id, name, folded_name, kind, parent_id, topic, tags, seen_at, %s
        FROM json_populate_recordset(NULL::channels, %s)
        WHERE id NOT IN (TABLE channel_tombstones)
        ON CONFLICT (id) DO UPDATE
        SET (name, folded_name, kind, parent_id, topic, tags, seen_at) = (
            excluded.name, excluded.folded_name, excluded.kind, excluded.parent_id, excluded.topic,
            excluded.tags, excluded.seen_at
        ), position = CASE
            WHEN (c.kind, c.parent_id) IS DISTINCT FROM (excluded.kind, excluded.parent_id)
            THEN excluded.position ELSE c.position END
        WHERE excluded.seen_at >= c.seen_at
        RETURNING id, name, thread, tags
    )
    SELECT id, (put.thread, put.name) <> (before.thread, before.name)
    FROM put JOIN channels before USING (id)
    WHERE put.thread <> before.thread
        OR put.thread AND (put.name, put.tags) <> (before.name, before.tags)
"""


def _as_json(channels: Iterable[Channel]) -> str:
    return json.dumps(
        [
            {
                **asdict(channel),
                "name": storable(channel.name),
                "folded_name": fold_name(storable(channel.name)),
                "topic": storable(channel.topic),
                "tags": [storable(tag) for tag in channel.tags],
            }
            for channel in channels
        ],
        default=datetime.isoformat,
    )


async def _require_servers(write: Write, ids: set[int]) -> None:
    known = await column(
        write.connection, "SELECT id FROM servers WHERE id = ANY(%s)", [id_array(ids)]
    )
    if unknown := ids.difference(known):
        raise InvalidRequestError(f"Server {min(unknown)} is unknown. Put it before its channels.")


async def _bury_orphans(write: Write, threads: list[Channel]) -> None:
    """A thread that arrives after its channel's deletion went with that channel."""
    await write.connection.execute(
        """
        INSERT INTO channel_tombstones (channel_id)
        SELECT id FROM unnest(%s, %s) t (id, parent_id)
        WHERE parent_id IN (TABLE channel_tombstones) ON CONFLICT DO NOTHING
        """,
        [
            id_array([thread.id for thread in threads]),
            id_array([thread.parent_id or 0 for thread in threads]),
        ],
    )


async def _reindex_threads(write: Write, retitled: dict[int, bool]) -> None:
    """Tags and a title are indexed with each message. A title is also embedded with the first."""
    if not retitled:
        return
    sql = "SELECT id, channel_id FROM messages WHERE channel_id = ANY(%s)"
    messages = await fetch(write.connection, sql, [id_array(retitled)])
    write.messages.update(message_id for message_id, _ in messages)
    write.withdrawn.update(message_id for message_id, thread in messages if retitled[thread])
    if titles := [(thread, 0) for thread, changed in retitled.items() if changed]:
        await vectors.invalidate(write, titles)
