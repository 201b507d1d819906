"""The record of the bot's public posts, so that a line can leave with the message that it cites."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from searchlib import Library
from searchlib.store.database import Connection, Params

RETRY_AFTER = timedelta(minutes=5)
_BATCH = 20
_ORPHANED = "SELECT id FROM posts JOIN tombstones ON message_id = question_id"
_DUE = f"""
    id IN (SELECT post_id FROM post_sources WHERE message_id IS NULL UNION {_ORPHANED})
    AND coalesce(retry_at <= %(now)s, true)
"""


@dataclass(frozen=True, slots=True)
class PostLine:
    text: str  # exactly as sent; a post is its lines, joined by newlines
    source_ids: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Stale:
    """A post that still shows a line whose source has been edited or erased."""

    id: int
    channel_id: int
    lines: tuple[str, ...]  # what may stay
    handled: tuple[int, ...]  # the numbers of the lines that must go
    orphaned: bool  # the message that asked for it was deleted, so all of it must go


@dataclass(frozen=True, slots=True)
class Refused:
    """A stale post that Discord lets the bot neither edit nor delete."""

    id: int
    channel_id: int


class Posts:
    def __init__(self, library: Library) -> None:
        self._database = library.database
        self._clock = library.clock

    async def record(
        self,
        server_id: int,
        channel_id: int,
        post_id: int,
        lines: Sequence[PostLine],
        revisions: Mapping[int, int],
        turn_id: UUID | None = None,
        question_id: int | None = None,
        *,
        hold: bool = False,
    ) -> None:
        """Remember one of the bot's messages. Recording it twice changes nothing.

        `revisions` gives the revision of each source that the lines were made from.
        With `hold`, the lines are yet to be put into it. It is not corrected before `release` or,
        after a crash, before some minutes have passed. Only the sources are kept until `release`,
        since a correction sends the kept lines, and must not be the first to show them.
        """
        retry_at = self._clock() + RETRY_AFTER if hold else None
        async with self._database.transaction() as connection:
            inserted = await connection.execute(
                "INSERT INTO posts (id, server_id, channel_id, turn_id, question_id, retry_at) "
                "SELECT %s, id, %s, %s, %s, %s FROM servers WHERE id = %s ON CONFLICT DO NOTHING",
                (post_id, channel_id, turn_id, question_id, retry_at, server_id),
            )
            if inserted.rowcount:
                await _keep_sources(connection, post_id, lines, revisions)
                if not hold:
                    await _keep_lines(connection, post_id, lines)

    async def release(
        self, post_id: int, lines: Sequence[PostLine], revisions: Mapping[int, int]
    ) -> None:
        """Note that a held post now shows its lines."""
        async with self._database.transaction() as connection:
            released = await connection.execute(
                "UPDATE posts SET retry_at = NULL WHERE id = %s", (post_id,)
            )
            if released.rowcount:
                # If the hold ran out, a correction may have dropped the sources.
                await _keep_sources(connection, post_id, lines, revisions)
                await _keep_lines(connection, post_id, lines)

    async def sources_of_due(self) -> dict[int, int]:
        """The channel of each message that the posts due for a correction still cite."""
        rows = await self._database.rows(
            f"""
            SELECT m.id, m.channel_id FROM post_sources JOIN messages m ON m.id = message_id
            WHERE post_id IN (SELECT id FROM posts WHERE {_DUE} ORDER BY id LIMIT %(batch)s)
            """,
            {"now": self._clock(), "batch": _BATCH},
        )
        return dict(rows)

    async def claim_stale(self) -> list[Stale]:
        """Erase our copy of the stale lines, and take their posts for a while, to edit them.

        A post comes up again until `corrected` or `forget` is called for it.
        """
        now = self._clock()
        async with self._database.transaction() as connection:
            await connection.execute(
                "DELETE FROM post_lines WHERE (post_id, number) IN "
                "(SELECT post_id, number FROM post_sources WHERE message_id IS NULL)"
            )
            cursor = await connection.execute(
                f"""
                UPDATE posts SET retry_at = %(retry)s
                WHERE id IN (
                    SELECT id FROM posts WHERE {_DUE}
                    ORDER BY id LIMIT %(batch)s FOR UPDATE SKIP LOCKED
                )
                RETURNING id, channel_id,
                    ARRAY(SELECT text FROM post_lines WHERE post_id = id ORDER BY number),
                    ARRAY(SELECT number FROM post_sources WHERE post_id = id
                          EXCEPT SELECT number FROM post_lines WHERE post_id = id),
                    id IN ({_ORPHANED})
                """,
                {"now": now, "retry": now + RETRY_AFTER, "batch": _BATCH},
            )
            rows = await cursor.fetchall()
        return [
            Stale(post_id, channel_id, tuple(lines), tuple(handled), orphaned)
            for post_id, channel_id, lines, handled, orphaned in rows
        ]

    async def corrected(self, post: Stale) -> None:
        await self._database.execute(
            "WITH done AS (DELETE FROM post_sources WHERE post_id = %(id)s "
            "AND number = ANY(%(numbers)s::integer[])) "
            "UPDATE posts SET retry_at = NULL, refused = false WHERE id = %(id)s",
            {"id": post.id, "numbers": list(post.handled)},
        )

    async def mark_refused(self, post_id: int) -> None:
        await self._database.execute("UPDATE posts SET refused = true WHERE id = %s", (post_id,))

    async def refused(self, server_id: int) -> list[Refused]:
        rows = await self._database.rows(
            "SELECT id, channel_id FROM posts WHERE server_id = %s AND refused ORDER BY id",
            (server_id,),
        )
        return [Refused(*row) for row in rows]

    async def forget(self, post_ids: Sequence[int]) -> None:
        """For posts that are gone from Discord. Their turns cannot be followed up any more."""
        await self._forget("id = ANY(%s::bigint[])", (list(post_ids),))

    async def prune(self) -> None:
        """Forget the posts of channels that have been deleted."""
        await self._forget("channel_id IN (SELECT channel_id FROM channel_tombstones)")

    async def _forget(self, where: str, params: Params = None) -> None:
        await self._database.execute(
            f"WITH gone AS (DELETE FROM posts WHERE {where} RETURNING turn_id) "
            "UPDATE turns SET withdrawn = true WHERE id IN (TABLE gone)",
            params,
        )

    async def turn_of(self, post_id: int) -> UUID | None:
        rows = await self._database.rows("SELECT turn_id FROM posts WHERE id = %s", (post_id,))
        return rows[0][0] if rows else None

    async def of_turn(self, turn_id: UUID) -> list[int]:
        rows = await self._database.rows("SELECT id FROM posts WHERE turn_id = %s", (turn_id,))
        return [row[0] for row in rows]


async def _keep_lines(connection: Connection, post_id: int, lines: Sequence[PostLine]) -> None:
    await connection.execute(
        "INSERT INTO post_lines SELECT %s, number - 1, text "
        "FROM unnest(%s::text[]) WITH ORDINALITY AS line (text, number)",
        (post_id, [line.text for line in lines]),
    )


async def _keep_sources(
    connection: Connection, post_id: int, lines: Sequence[PostLine], revisions: Mapping[int, int]
) -> None:
    """Of the lines that have none yet. One that changed since the last check counts as erased."""
    cited = [(number, each) for number, line in enumerate(lines) for each in line.source_ids]
    await connection.execute(
        """
        INSERT INTO post_sources
        SELECT %(post)s, number, (
            SELECT id FROM messages WHERE (id, revision) = (cited.id, cited.revision) FOR SHARE
        )
        FROM unnest(%(numbers)s::integer[], %(ids)s::bigint[], %(revisions)s::bigint[])
            AS cited (number, id, revision)
        WHERE number NOT IN (SELECT number FROM post_sources WHERE post_id = %(post)s)
        """,
        {
            "post": post_id,
            "numbers": [n for n, _ in cited],
            "ids": [each for _, each in cited],
            "revisions": [revisions[each] for _, each in cited],
        },
    )
