"""The record of the bot's public posts, so that a line can leave with the message that it cites."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Select, delete, func, insert, literal, select, tuple_, update

from bot.storage.schema import post_lines, post_sources, posts, turns
from searchlib import Library
from searchlib.store.expressions import (
    channel_of,
    has_server,
    is_deleted,
    is_deleted_channel,
    locked_if_unchanged,
)
from searchlib.store.queries import Queries, insert_if, unnest

RETRY_AFTER = timedelta(minutes=5)
_BATCH = 20
_ORPHANED = is_deleted(posts.c.question_id)
_SOURCE_GONE = post_sources.c.message_id.is_(None)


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
        self._queries = Queries(library.database)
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
        add = insert_if(
            has_server(server_id),
            posts,
            id=post_id,
            server_id=server_id,
            channel_id=channel_id,
            turn_id=turn_id,
            question_id=question_id,
            retry_at=self._clock() + RETRY_AFTER if hold else None,
        )
        async with self._queries.transaction() as queries:
            if await queries.execute(add.on_conflict_do_nothing()):
                await _keep_sources(queries, post_id, lines, revisions)
                if not hold:
                    await _keep_lines(queries, post_id, lines)

    async def release(
        self, post_id: int, lines: Sequence[PostLine], revisions: Mapping[int, int]
    ) -> None:
        """Note that a held post now shows its lines."""
        async with self._queries.transaction() as queries:
            if await queries.execute(update(posts).filter_by(id=post_id).values(retry_at=None)):
                # If the hold ran out, a correction may have dropped the sources.
                await _keep_sources(queries, post_id, lines, revisions)
                await _keep_lines(queries, post_id, lines)

    async def sources_of_due(self) -> dict[int, int]:
        """The channel of each message that the posts due for a correction still cite."""
        source = post_sources.c.message_id
        is_due = post_sources.c.post_id.in_(_due(self._clock()))
        return dict(
            await self._queries.rows(
                select(source, channel_of(source)).where(is_due, ~_SOURCE_GONE)
            )
        )

    async def claim_stale(self) -> list[Stale]:
        """Erase our copy of the stale lines, and take their posts for a while, to edit them.

        A post comes up again until `corrected` or `forget` is called for it.
        """
        now = self._clock()
        marked = select(post_sources.c.post_id, post_sources.c.number).where(_SOURCE_GONE)
        is_marked = tuple_(post_lines.c.post_id, post_lines.c.number).in_(marked)
        kept = select(post_lines.c.text).filter_by(post_id=posts.c.id).order_by(post_lines.c.number)
        dropped = (
            select(post_sources.c.number)
            .filter_by(post_id=posts.c.id)
            .except_(select(post_lines.c.number).filter_by(post_id=posts.c.id))
        )
        claim = (
            update(posts)
            .where(posts.c.id.in_(_due(now).with_for_update(skip_locked=True)))
            .values(retry_at=now + RETRY_AFTER)
            .returning(
                posts.c.id,
                posts.c.channel_id,
                func.array(kept.scalar_subquery()).label("lines"),
                func.array(dropped.scalar_subquery()).label("handled"),
                _ORPHANED.label("orphaned"),
            )
        )
        async with self._queries.transaction() as queries:
            await queries.execute(delete(post_lines).where(is_marked))
            rows = await queries.rows(claim)
        return [
            Stale(row.id, row.channel_id, tuple(row.lines), tuple(row.handled), row.orphaned)
            for row in rows
        ]

    async def corrected(self, post: Stale) -> None:
        handled = (
            delete(post_sources)
            .filter_by(post_id=post.id)
            .where(post_sources.c.number.in_(post.handled))
        )
        settle = update(posts).filter_by(id=post.id).values(retry_at=None, refused=False)
        await self._queries.execute(settle.add_cte(handled.cte()))

    async def mark_refused(self, post_id: int) -> None:
        await self._queries.execute(update(posts).filter_by(id=post_id).values(refused=True))

    async def refused(self, server_id: int) -> list[Refused]:
        found = select(posts.c.id, posts.c.channel_id).filter_by(server_id=server_id, refused=True)
        return await self._queries.records(Refused, found.order_by(posts.c.id))

    async def forget(self, post_ids: Sequence[int]) -> None:
        """For posts that are gone from Discord. Their turns cannot be followed up any more."""
        await self._forget(posts.c.id.in_(post_ids))

    async def prune(self) -> None:
        """Forget the posts of channels that have been deleted."""
        await self._forget(is_deleted_channel(posts.c.channel_id))

    async def _forget(self, which: ColumnElement[bool]) -> None:
        gone = delete(posts).where(which).returning(posts.c.turn_id).cte()
        await self._queries.execute(
            update(turns).where(turns.c.id.in_(select(gone))).values(withdrawn=True)
        )

    async def turn_of(self, post_id: int) -> UUID | None:
        turn_ids = await self._queries.column(select(posts.c.turn_id).filter_by(id=post_id))
        return turn_ids[0] if turn_ids else None

    async def of_turn(self, turn_id: UUID) -> list[int]:
        return await self._queries.column(select(posts.c.id).filter_by(turn_id=turn_id))


def _due(now: datetime) -> Select[Any]:
    """The ids of the next few posts that have lost a source or their question, and are not held."""
    stale = (
        select(post_sources.c.post_id)
        .where(_SOURCE_GONE)
        .union(select(posts.c.id).where(_ORPHANED))
    )
    not_held = func.coalesce(posts.c.retry_at <= now, True)
    return (
        select(posts.c.id).where(posts.c.id.in_(stale), not_held).order_by(posts.c.id).limit(_BATCH)
    )


async def _keep_lines(queries: Queries, post_id: int, lines: Sequence[PostLine]) -> None:
    rows = [{"post_id": post_id, "number": n, "text": line.text} for n, line in enumerate(lines)]
    if rows:
        await queries.execute(insert(post_lines).values(rows))


async def _keep_sources(
    queries: Queries, post_id: int, lines: Sequence[PostLine], revisions: Mapping[int, int]
) -> None:
    """Of the lines that have none yet. One that changed since the last check counts as erased."""
    pairs = [(number, each) for number, line in enumerate(lines) for each in line.source_ids]
    cited = unnest(
        number=[number for number, _ in pairs],
        id=[each for _, each in pairs],
        revision=[revisions[each] for _, each in pairs],
    )
    source = locked_if_unchanged(cited.c.id, cited.c.revision)
    known = select(post_sources.c.number).filter_by(post_id=post_id)
    rows = select(literal(post_id), cited.c.number, source).where(cited.c.number.not_in(known))
    await queries.execute(
        insert(post_sources).from_select(["post_id", "number", "message_id"], rows)
    )
