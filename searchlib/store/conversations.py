"""Read the conversations that some messages belong to."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from searchlib.conversations.conversation import Conversation
from searchlib.conversations.division import SHORT_THREAD, conversations_in
from searchlib.request import Filters, Scope
from searchlib.store.database import Database, id_array
from searchlib.store.visible import RESULT, narrowed, onward, results, visible

_REACH = SHORT_THREAD  # messages on each side, so that a short thread is always read whole
_LATE_REPLIES = 10  # to each given message, from beyond that reach
_EDGE = 5  # a conversation that is among the last messages read may go on after them


async def conversations_around(
    database: Database, scope: Scope, ids: Collection[int], filters: Filters, text_chars: int
) -> dict[int, Conversation]:
    """See `Reader.conversations`."""
    [(channel_ids,)] = await database.read(
        "SELECT ARRAY(SELECT DISTINCT channel_id FROM messages WHERE id = ANY(%s))", [id_array(ids)]
    )
    # Postgres plans for each id that it gets, so it gets only the channels that can matter.
    touched = replace(scope, channel_ids=scope.channel_ids.intersection(channel_ids))
    within = await narrowed(database, touched, filters)
    given, _ = visible(within, replace(filters, bots=True))
    where, params = visible(within, filters)
    beside = f"SELECT id FROM messages m WHERE ({where}) IS TRUE"
    place = "given.channel_id", "given.id"
    rows = await database.read(
        f"""
        WITH given AS MATERIALIZED (
            SELECT id, channel_id, reply_to FROM messages m
            WHERE id = ANY(%(ids)s) AND ({given}) IS TRUE
        ), near AS (
            SELECT id, bool_or(side = 'beyond') AND NOT bool_or(side = 'near') AS beyond
            FROM (SELECT found.* FROM given, LATERAL (
                SELECT given.id, 'near' AS side
                UNION ALL SELECT id, 'near' FROM (
                    {beside} AND {onward(*place, earlier=True)} LIMIT {_REACH}
                ) earlier
                UNION ALL SELECT id, CASE WHEN row_number() OVER (ORDER BY id) > {_REACH}
                    THEN 'beyond' ELSE 'near' END
                FROM ({beside} AND {onward(*place, earlier=False)} LIMIT {_REACH + 1}) later
                UNION ALL SELECT id, 'linked' FROM (
                    ({beside} AND id = given.reply_to) UNION ALL
                    ({beside} AND reply_to = given.id ORDER BY id + 0 DESC LIMIT {_LATE_REPLIES})
                ) linked
            ) found) listed GROUP BY id
        )
        SELECT beyond, {RESULT} FROM near,
            LATERAL (SELECT * FROM messages WHERE id = near.id OFFSET 0) m
        ORDER BY m.id
        """,
        {**params, "ids": id_array(ids)},
    )
    messages = await results(database, scope, [row[1:] for row in rows], text_chars)

    runs: defaultdict[int, list[int]] = defaultdict(list)
    at_edge: set[int] = set()
    for (beyond, *_), message in zip(rows, messages, strict=True):
        run = runs[message.channel_id]
        run.append(message.id)
        if beyond:
            at_edge.update(run[-_EDGE:])

    found: dict[int, Conversation] = {}
    for conversation in conversations_in(messages):
        members = {message.id for message in conversation.messages}
        marked = replace(conversation, goes_on=not at_edge.isdisjoint(members))
        found |= dict.fromkeys(members, marked)
    return {key: found[key] for key in ids if key in found}
