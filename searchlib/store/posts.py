"""A scope's forum posts, and whether each has been answered."""

from dataclasses import dataclass
from datetime import datetime

from searchlib.records import ChannelKind
from searchlib.request import Scope
from searchlib.store.database import Database, id_array
from searchlib.store.visible import in_scope
from searchlib.text.tags import says_solved


@dataclass(frozen=True, slots=True)
class Post:
    id: int  # which is also its first message's
    forum_id: int
    answered: bool  # another member has written in it, or it is marked as solved


async def posts_opened(
    database: Database, scope: Scope, after: datetime, before: datetime
) -> list[Post]:
    """Those that people opened in a period, newest first, if the first message is stored.

    That message has the post's id. Without it, the first to answer would pass for the asker.
    """
    confirmed = "true" if scope.unconfirmed else "confirmed"
    rows = await database.read(
        f"""
        SELECT c.id, c.parent_id, c.tags, EXISTS (
            SELECT FROM messages WHERE channel_id = c.id AND {confirmed}
                AND (answer OR author_id <> first.author_id AND NOT bot)
        )
        FROM channels c JOIN channels forum ON forum.id = c.parent_id
            JOIN messages first ON first.id = c.id AND {confirmed}
        WHERE c.thread AND forum.kind = %(forum)s AND {in_scope("c.id", scope)}
            AND first.sent_at BETWEEN %(after)s AND %(before)s AND NOT first.bot
        ORDER BY c.id DESC
        """,
        {
            "scope": id_array(scope.channel_ids),
            "forum": ChannelKind.FORUM.value,
            "after": after,
            "before": before,
        },
    )
    return [
        Post(post_id, forum_id, replied or says_solved(tags))
        for post_id, forum_id, tags, replied in rows
    ]
