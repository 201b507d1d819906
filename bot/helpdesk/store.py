"""Which forums have a help desk, and when each new post is due for its one reply."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, delete, exists, func, literal, select, update
from sqlalchemy.dialects.postgresql import insert

from bot.config.settings import HelpdeskSettings
from bot.storage.schema import helpdesk_forums as forums
from bot.storage.schema import helpdesk_posts as posts
from searchlib import Library
from searchlib.store.expressions import has_message, lock_server
from searchlib.store.queries import Queries, insert_if

KEPT_FOR = timedelta(days=7)
LONGEST_WAIT = timedelta(minutes=5)  # however long the asker goes on writing
TOO_LATE = timedelta(minutes=30)  # after an outage, a post is no longer new
LEASE = timedelta(minutes=12)  # longer than a model may take
_HOUR = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class NewPost:
    id: int
    forum_id: int
    server_id: int


@dataclass(frozen=True, slots=True)
class Tally:
    forum_id: int
    posts: int
    replies: int


class HelpdeskStore:
    """Kept in Postgres, so that a post gets one reply across restarts and processes."""

    def __init__(self, library: Library, settings: HelpdeskSettings) -> None:
        self._queries = Queries(library.database)
        self._clock = library.clock
        self.wait = timedelta(seconds=settings.helpdesk_wait_seconds)
        self.replies_per_hour = settings.helpdesk_replies_per_hour

    async def switch(self, server_id: int, forum_id: int, on: bool) -> None:
        add = insert(forums).values(channel_id=forum_id, server_id=server_id)
        remove = delete(forums).filter_by(channel_id=forum_id)
        await self._queries.execute(add.on_conflict_do_nothing() if on else remove)

    async def is_on(self, forum_id: int) -> bool:
        return bool(await self._queries.value(select(_is_on(forum_id))))

    async def tallies(self, server_id: int) -> list[Tally]:
        """For each forum that has a help desk, the posts that are kept."""
        counted = (
            select(
                forums.c.channel_id.label("forum_id"),
                func.count(posts.c.id).label("posts"),
                func.count(posts.c.replied_at).label("replies"),
            )
            .outerjoin(posts, posts.c.forum_id == forums.c.channel_id)
            .where(forums.c.server_id == server_id)
            .group_by(forums.c.channel_id)
            .order_by(forums.c.channel_id)
        )
        return await self._queries.records(Tally, counted)

    async def add(self, post: NewPost) -> None:
        """Start the wait, if the post's first message, which has the post's id, is stored."""
        now = self._clock()
        add = insert_if(
            has_message(post.id),
            posts,
            id=post.id,
            forum_id=post.forum_id,
            server_id=post.server_id,
            seen_at=now,
            due_at=now + self.wait,
        )
        await self._queries.execute(add.on_conflict_do_nothing())

    async def wait_again(self, post_id: int) -> None:
        """Start the wait again, unless the post is settled or a process is working on it."""
        due = self._clock() + self.wait
        await self._queries.execute(
            update(posts)
            .where(posts.c.id == post_id, posts.c.due_at <= due)
            .values(due_at=func.least(due, posts.c.seen_at + max(LONGEST_WAIT, self.wait)))
        )

    async def claim_due(self, server_ids: list[int]) -> NewPost | None:
        """Take the next post for a while. It comes up again unless it is settled meanwhile."""
        now = self._clock()
        due = (
            select(posts.c.id)
            .where(posts.c.due_at <= now, posts.c.seen_at > now - TOO_LATE)
            .where(posts.c.server_id.in_(server_ids), _is_on(posts.c.forum_id))
            .where(has_message(posts.c.id))
            .order_by(posts.c.due_at)
            .limit(1)
            .with_for_update(skip_locked=True, of=posts)
        )
        claim = update(posts).where(posts.c.id.in_(due)).values(due_at=now + LEASE)
        claim = claim.returning(posts.c.id, posts.c.forum_id, posts.c.server_id)
        return next(iter(await self._queries.records(NewPost, claim)), None)

    async def release(self, post: NewPost) -> None:
        """Have a claimed post come up again when it is twice as old, so that tries are few."""
        now = literal(self._clock(), posts.c.seen_at.type)
        unsettled = update(posts).where(posts.c.id == post.id, posts.c.due_at.is_not(None))
        await self._queries.execute(unsettled.values(due_at=now + (now - posts.c.seen_at)))

    async def settle(self, post: NewPost) -> None:
        await self._queries.execute(update(posts).filter_by(id=post.id).values(due_at=None))

    async def has_room(self, server_id: int) -> bool:
        room = self._has_room("replied_at", server_id, self._clock())
        return bool(await self._queries.value(select(room)))

    async def take_model(self, post: NewPost) -> bool:
        """True once for a post, and only within the hourly cap. Call it just before asking."""
        return await self._take("model_asked_at", post)

    async def take_reply(self, post: NewPost) -> bool:
        """Likewise for the reply, which settles the post."""
        return await self._take("replied_at", post, due_at=None)

    async def prune(self) -> None:
        old = posts.c.seen_at <= self._clock() - KEPT_FOR
        await self._queries.execute(delete(posts).where(old))

    async def _take(self, column: str, post: NewPost, **also: None) -> bool:
        now = self._clock()
        take = (
            update(posts)
            .where(posts.c.id == post.id, posts.c.due_at.is_not(None), posts.c[column].is_(None))
            .where(_is_on(post.forum_id), self._has_room(column, post.server_id, now))
            .values({column: now, **also})
        )
        async with self._queries.transaction() as queries:
            await queries.execute(lock_server(post.server_id))
            return bool(await queries.execute(take))

    def _has_room(self, column: str, server_id: int, now: datetime) -> ColumnElement[bool]:
        others = posts.alias()
        taken = select(func.count()).where(
            others.c.server_id == server_id, others.c[column] > now - _HOUR
        )
        return taken.scalar_subquery() < self.replies_per_hour


def _is_on(forum_id: int | ColumnElement[int]) -> ColumnElement[bool]:
    return exists().where(forums.c.channel_id == forum_id).correlate_except(forums)
