"""Standing rules on what is stored and embedded. Lifting one brings nothing back by itself."""

from collections.abc import Iterable

from searchlib.store import limits, vectors
from searchlib.store.database import column
from searchlib.store.erasure import IN_SERVER, empty_channels, erase
from searchlib.store.feed import Feed, Write


class Rules:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._database = feed.database

    async def exclude(self, channel_id: int) -> None:
        """Erase a channel or category, with all under it, and store no more of it."""
        limits.check(channel_id)
        async with self._feed.write() as write:
            await write.connection.execute(
                "INSERT INTO exclusions (channel_id) VALUES (%s) ON CONFLICT DO NOTHING",
                [channel_id],
            )
            await apply_exclusions(write)

    async def include(self, channel_id: int) -> None:
        async with self._feed.write() as write:
            await write.connection.execute(
                "DELETE FROM exclusions WHERE channel_id = %s", [channel_id]
            )
            await apply_exclusions(write)

    async def exclusions(self) -> frozenset[int]:
        """The ids that were passed to `exclude`."""
        return await self._ids("SELECT channel_id FROM exclusions")

    async def excluded_channels(self) -> frozenset[int]:
        """The exclusions, and every stored channel and thread under them."""
        return await self._ids(
            "SELECT channel_id FROM exclusions UNION SELECT id FROM channels WHERE excluded"
        )

    async def under(self, channel_ids: Iterable[int]) -> frozenset[int]:
        """What excluding these would cover: themselves, and every stored channel under them."""
        sql = f"{_with_descendants('SELECT unnest(%s::bigint[])')} TABLE under"
        return await self._ids(sql, list(channel_ids))

    async def opt_out(self, server_id: int, author_id: int) -> int:
        """Erase an author's messages in a server and store no more. Returns how many went."""
        limits.check(server_id, [author_id])
        keys = {"server": server_id, "author": author_id}
        async with self._feed.write() as write:
            await write.connection.execute(
                "INSERT INTO opt_outs (server_id, author_id) VALUES (%(server)s, %(author)s) "
                "ON CONFLICT DO NOTHING",
                keys,
            )
            return len(await erase(write, f"author_id = %(author)s AND {IN_SERVER}", keys))

    async def opt_in(self, server_id: int, author_id: int) -> None:
        await self._database.execute(
            "DELETE FROM opt_outs WHERE (server_id, author_id) = (%s, %s)", [server_id, author_id]
        )

    async def opted_out(self, server_id: int, author_id: int) -> bool:
        return bool(
            await self._database.rows(
                "SELECT 1 FROM opt_outs WHERE (server_id, author_id) = (%s, %s)",
                [server_id, author_id],
            )
        )

    async def set_embeddings(self, server_id: int, on: bool) -> None:
        """While off, nothing of the server's goes to the provider, and its vectors lie unused."""
        limits.check(server_id)
        keys: dict[str, object] = {"server": server_id, "on": on}
        async with self._feed.write() as write:
            await write.connection.execute(
                """
                INSERT INTO servers (id, name, embeddings, seen_at)
                VALUES (%(server)s, '', %(on)s, '-infinity')
                ON CONFLICT (id) DO UPDATE SET embeddings = excluded.embeddings
                """,
                keys,
            )
            if not on:
                await write.connection.execute(
                    "DELETE FROM embedding_queue USING messages "
                    f"WHERE id = message_id AND {IN_SERVER}",
                    keys,
                )
            elif write.model:
                await vectors.enqueue(write, f"s.id = %(server)s AND {vectors.LACKS_VECTOR}", keys)

    async def embeddings_on(self, server_id: int) -> bool:
        return not await self._database.rows(
            "SELECT 1 FROM servers WHERE id = %s AND NOT embeddings", [server_id]
        )

    async def _ids(self, sql: str, *params: object) -> frozenset[int]:
        return frozenset(key for (key,) in await self._database.rows(sql, params))


def _with_descendants(roots: str) -> str:
    """A WITH clause whose table `under` holds these channels and all that lie under them."""
    children = "SELECT c.id FROM channels c JOIN under ON c.parent_id = under.id"
    return f"WITH RECURSIVE under (id) AS ({roots} UNION {children})"


async def apply_exclusions(write: Write) -> None:
    """Mark the channels that lie under an exclusion, and erase what they hold."""
    excluded = await column(
        write.connection,
        _with_descendants("SELECT channel_id FROM exclusions")
        + """, lifted AS (
            UPDATE channels SET excluded = false WHERE excluded AND id NOT IN (TABLE under)
        )
        -- A thread's title is something that a member wrote.
        UPDATE channels SET excluded = true, topic = '', tags = '{}', loaded_back_to = NULL,
            name = CASE WHEN thread THEN '' ELSE name END,
            folded_name = CASE WHEN thread THEN '' ELSE folded_name END
        WHERE id IN (TABLE under)
            AND NOT (excluded AND topic = '' AND tags = '{}' AND (name = '' OR NOT thread))
        RETURNING id
        """,
    )
    if excluded:
        await empty_channels(write, excluded)
