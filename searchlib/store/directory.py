"""Find channels, members and tags by name. Names and activity come from the scope alone."""

from collections import Counter
from dataclasses import replace

from searchlib.records import MAX_ID, ChannelKind
from searchlib.request import Scope
from searchlib.results import ChannelMatch, Matches, MemberMatch
from searchlib.store.database import Database, id_array
from searchlib.store.visible import (
    channel_names,
    checked,
    containing,
    in_scope,
    may_be_named,
    onward,
    tags_in,
)
from searchlib.text.names import fold_name, likeness
from searchlib.text.references import name_channels, storable

_NAMED = "folded_names LIKE %(pattern)s"
# As `Likeness` counts. Few rows pass the first test, so few pay for the second.
_LIKENESS = r"""
    CASE WHEN strpos(E'\n' || folded_names || E'\n', E'\n' || %(folded)s || E'\n') > 0 THEN
        1 + (lower(%(text)s) IN (lower(name), lower(handle), lower(display_name)))::int
    ELSE 0 END
"""
_MANY = 10_000  # matching names, from which one pass over the scope beats fetching each member


async def lookup(database: Database, scope: Scope, text: str, limit: int) -> Matches:
    wanted = _bare(text, "#@")
    if not wanted:
        return Matches((), (), cut=False)
    found_channels = await channels(database, scope, text, limit + 1)
    found_members = await members(database, scope, text, limit + 1)
    # Exact names first, then each list in turn, so that neither crowds the other out.
    turns = [(-likeness(wanted, c.name), at, "channel") for at, c in enumerate(found_channels)]
    turns += [(-likeness(wanted, *m.names), at, "member") for at, m in enumerate(found_members)]
    kept = Counter(kind for _, _, kind in sorted(turns)[:limit])
    del found_channels[kept["channel"] :], found_members[kept["member"] :]
    return Matches(tuple(found_channels), tuple(found_members), cut=len(turns) > limit)


async def channels(database: Database, scope: Scope, text: str, limit: int) -> list[ChannelMatch]:
    # `OFFSET 0` keeps the outer condition outside, so that only the first few rows pay for it.
    rows = await database.read(
        f"""
        SELECT id, name, kind, topic, tags, messages, (
            SELECT sent_at FROM messages
            WHERE (confirmed OR %(unconfirmed)s) AND {onward("c.id", str(MAX_ID), earlier=True)}
            LIMIT 1
        )
        FROM (
            SELECT *, (
                SELECT coalesce(sum({_counted(scope)}), 0) FROM authors WHERE channel_id = c.id
            ) AS messages
            FROM channels c
            WHERE id = ANY(%(scope)s) AND folded_name LIKE %(pattern)s
                AND kind <> 'category' AND NOT excluded
            ORDER BY lower(name) <> lower(%(text)s), folded_name <> %(folded)s,
                thread, messages DESC, id OFFSET 0
        ) c
        WHERE {may_be_named(scope)} LIMIT %(limit)s
        """,
        _params(scope, _bare(text, "#"), limit),
    )
    found = [
        ChannelMatch(key, name, ChannelKind(kind), topic, tuple(tags), messages, last_activity)
        for key, name, kind, topic, tags, messages, last_activity in rows
    ]
    names = await channel_names(database, scope, [channel.topic for channel in found])
    return [replace(channel, topic=name_channels(channel.topic, names)) for channel in found]


async def members(database: Database, scope: Scope, text: str, limit: int) -> list[MemberMatch]:
    """A member matches by any name that the scope has seen, and all their messages there count."""
    params = _params(scope, _bare(text, "@"), limit)
    wrote = f"NOT bot AND {_counted(scope)} > 0"
    seen = f"{checked('channel_id')} AND {wrote}"  # for rows that are fetched by id
    among, matches = f"{in_scope('channel_id', scope)} AND {wrote}", "true"
    alike = _LIKENESS if params["text"] else "0"
    if params["text"]:
        [(ids,)] = await database.read(
            f"SELECT ARRAY(SELECT id FROM authors WHERE {among} AND {_NAMED} LIMIT {_MANY})", params
        )
        if not ids:
            return []
        if len(ids) < _MANY:
            among, params["ids"] = f"id = ANY(%(ids)s) AND {seen}", id_array(set(ids))
        else:
            matches = f"bool_or({_NAMED})"
    rows = await database.read(
        f"""
        SELECT id, latest.name, latest.handle, best.messages, latest.display_name FROM (
            SELECT id, sum({_counted(scope)}) AS messages, max({alike}) AS likeness
            FROM authors WHERE {among} GROUP BY id HAVING {matches}
            ORDER BY likeness DESC, messages DESC, id LIMIT %(limit)s
        ) best, LATERAL (
            SELECT name, handle, display_name FROM authors WHERE id = best.id AND {seen}
            ORDER BY seen_at DESC, named_by DESC LIMIT 1
        ) latest
        ORDER BY likeness DESC, best.messages DESC, id
        """,
        params,
    )
    return [MemberMatch(*row) for row in rows]


async def tags(database: Database, scope: Scope, text: str) -> list[str]:
    wanted = _bare(text, "")
    folded = fold_name(wanted)
    found = [tag for tag in await tags_in(database, scope) if folded in fold_name(tag)]
    return sorted(found, key=lambda tag: -likeness(wanted, tag))


def _bare(text: str, signs: str) -> str:
    return storable(text).strip().lstrip(signs)


def _counted(scope: Scope) -> str:
    return "messages" if scope.unconfirmed else "confirmed"


def _params(scope: Scope, text: str, limit: int) -> dict[str, object]:
    return {
        "scope": id_array(scope.channel_ids),
        "unconfirmed": scope.unconfirmed,
        "text": text or None,
        "folded": fold_name(text) or None,
        "pattern": containing(fold_name(text)),
        "limit": max(limit, 0),
    }
