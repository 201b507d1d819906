"""A scope and filters as SQL, and rows as the results that one reader may see."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from searchlib.records import Section
from searchlib.request import Filters, Scope
from searchlib.results import Result
from searchlib.store.database import Database, Row, id_array
from searchlib.text.names import best_names
from searchlib.text.passages import cut
from searchlib.text.references import as_shown, mentioned_channels, storable
from searchlib.text.tags import says_solved

ANY_AUTHOR = Filters(bots=True)
WIDE = 5000  # ids; planning for this many takes longer than many queries do

# The fields of a Result, for `messages m`. Subqueries are quicker to plan than joins.
RESULT = """
    m.id, (SELECT server_id FROM channels WHERE id = m.channel_id) AS server_id, m.channel_id,
    (SELECT name FROM channels WHERE id = m.channel_id) AS channel, m.author_id,
    coalesce(
        (SELECT name FROM authors WHERE id = m.author_id AND channel_id = m.channel_id), ''
    ) AS author,
    m.sent_at, m.text, m.reply_to, m.pinned, m.outdated, m.revision, m.mentions,
    (SELECT coalesce(parent_id, 0) FROM channels WHERE id = m.channel_id AND thread) AS parent_id,
    CASE WHEN m.id < 0 THEN (
        SELECT ARRAY[file, heading, anchor, url] FROM sections WHERE id = m.id
    ) END AS section, m.answer,
    (SELECT nullif(tags, '{}') FROM channels WHERE id = m.channel_id) AS tags
"""


def stored_result(row: Row) -> Result:
    """A row of RESULT, which must pass through `shown` before anyone sees it."""
    *columns, mentions, parent_id, section, answer, tags = row
    where = (parent_id is not None, parent_id, None, section and Section(*section))
    fields: Row = (*columns, tuple(mentions or ()), *where, answer, says_solved(tags or ()))
    return Result(*fields)


def in_scope(column: str, scope: Scope) -> str:
    """That a column is among the ids in `%(scope)s`. Only a narrow scope uses its index."""
    return checked(column) if len(scope.channel_ids) >= WIDE else f"{column} = ANY(%(scope)s)"


def checked(column: str) -> str:
    """Test rows that were found in another way.

    With a bare column, Postgres weighs each id against its statistics, and may sort them all again
    for every row that it fetches.
    """
    return f"{column} + 0 = ANY(%(scope)s)"


def visible(scope: Scope, filters: Filters = ANY_AUTHOR) -> tuple[str, dict[str, object]]:
    """A condition on `messages m`. Filters on channels are for `narrowed` to apply first."""
    conditions = {
        in_scope("m.channel_id", scope): True,
        "m.confirmed": not scope.unconfirmed,
        "NOT m.bot": not filters.bots,
        "m.author_id = ANY(%(authors)s::bigint[])": filters.author_ids is not None,
        "m.sent_at >= %(after)s": filters.after,
        "m.sent_at < %(before)s": filters.before,
        "m.pinned": filters.pinned,
        "m.has_link": filters.has_link,
        "m.has_file": filters.has_file,
    }
    return " AND ".join(sql for sql, wanted in conditions.items() if wanted), {
        "scope": id_array(scope.channel_ids),
        "authors": id_array(filters.author_ids or ()),
        "after": filters.after,
        "before": filters.before,
    }


def onward(channel: str, message: str, *, earlier: bool) -> str:
    """A condition and an order for a channel's messages before or after one, nearest first.

    With a plain `channel_id =`, the planner may walk the primary key through every other channel.
    A section of a document, whose id is negative, has no neighbours and is nobody's.
    """
    if earlier:
        return (
            f"(channel_id, id) < ({channel}, {message}) AND (channel_id, id) > ({channel}, 0) "
            "ORDER BY channel_id DESC, id DESC"
        )
    return (
        f"(channel_id, id) > ({channel}, {message}) AND channel_id <= {channel} "
        f"AND {message} >= 0 ORDER BY channel_id, id"
    )


async def narrowed(database: Database, scope: Scope, filters: Filters) -> Scope:
    """The part of the scope that the filters on channel and tag leave."""
    conditions = {
        "(id = ANY(%(ids)s) OR thread AND parent_id = ANY(%(ids)s))": filters.channel_ids,
        "tags && %(tags)s::text[]": filters.tag,
    }
    where = " AND ".join(sql for sql, value in conditions.items() if value is not None)
    if not where:
        return scope
    tags = best_names(storable(filters.tag), await tags_in(database, scope)) if filters.tag else []
    [(ids,)] = await database.read(
        f"SELECT ARRAY(SELECT id FROM channels WHERE {where})",
        {"ids": id_array(filters.channel_ids or ()), "tags": tags},
    )
    return replace(scope, channel_ids=scope.channel_ids.intersection(ids))


async def tags_in(database: Database, scope: Scope) -> list[str]:
    """The tags of the scope's posts, most used first. They are few, so callers fold them."""
    rows = await database.read(
        f"SELECT tag FROM channels, unnest(tags) tag WHERE {in_scope('id', scope)} "
        "GROUP BY tag ORDER BY count(*) DESC, tag",
        {"scope": id_array(scope.channel_ids)},
    )
    return [tag for (tag,) in rows]


def may_be_named(scope: Scope) -> str:
    """A condition on `channels c`. A thread of only copies may be deleted by now, title and all."""
    confirmed = "SELECT bool_or(confirmed > 0) FROM authors WHERE channel_id = c.id"
    return "true" if scope.unconfirmed else f"(NOT thread OR ({confirmed}) IS NOT false)"


async def channel_names(database: Database, scope: Scope, texts: Iterable[str]) -> dict[int, str]:
    """The names of those channels mentioned in the texts that are in scope."""
    mentioned = {each for text in texts if "<#" in text for each in mentioned_channels(text)}
    return await _names(database, scope, mentioned)


async def _names(database: Database, scope: Scope, wanted: set[int]) -> dict[int, str]:
    if not (ids := wanted & scope.channel_ids):
        return {}
    rows = await database.read(
        f"SELECT id, name FROM channels c WHERE id = ANY(%s) AND {may_be_named(scope)}",
        [id_array(ids)],
    )
    return dict(rows)


async def shown(
    database: Database, scope: Scope, stored: Sequence[Result], text_chars: int | None
) -> list[Result]:
    """With mentioned channels and parents named, and texts cut unless `text_chars` is None."""
    names = await channel_names(database, scope, [message.text for message in stored])
    parents = await _names(database, scope, {each.parent_id for each in stored if each.parent_id})
    found = []
    for message in stored:
        text = as_shown(message.text, names)
        if text_chars is not None:
            text = cut(text, text_chars)
        if message.thread:
            parent = parents.get(message.parent_id or 0)
            parent_id = None if parent is None else message.parent_id
            found.append(replace(message, text=text, parent_id=parent_id, parent=parent))
        else:
            found.append(message if text == message.text else replace(message, text=text))
    return found


async def results(
    database: Database, scope: Scope, rows: Sequence[Row], text_chars: int | None
) -> list[Result]:
    """Rows of RESULT, as they are shown."""
    return await shown(database, scope, [stored_result(row) for row in rows], text_chars)


async def grouped(
    database: Database, scope: Scope, rows: Sequence[Row], text_chars: int
) -> dict[Any, tuple[Result, ...]]:
    """Rows of a key and then RESULT, as they are shown, by key. A missing key gives none."""
    found = await results(database, scope, [row[1:] for row in rows], text_chars)
    groups: dict[Any, tuple[Result, ...]] = defaultdict(tuple)
    for (key, *_), message in zip(rows, found, strict=True):
        groups[key] += (message,)
    return groups


def containing(text: str) -> str:
    """A LIKE pattern for anything that holds the text."""
    escaped = storable(text).replace("\\", r"\\").replace("%", r"\%").replace("_", r"\_")
    return f"%{escaped}%"
