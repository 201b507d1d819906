"""Read the conversations that some messages belong to."""

import asyncio
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from searchlib.conversations.conversation import Conversation
from searchlib.conversations.division import SHORT_THREAD, conversations_in
from searchlib.request import Filters, Scope
from searchlib.store.database import Database, Row, id_array
from searchlib.store.visible import RESULT, narrowed, onward, results, visible
from searchlib.text.passages import cut

_REACH = SHORT_THREAD  # messages on each side, so that a short thread is always read whole
_LATE_REPLIES = 10  # to each given message, from beyond that reach
_SECTION_TEXTS = 2  # a section is a whole conversation, and has the room of so many messages
_EDGE = 5  # a conversation that is among the last messages read may go on after them


# A thread has the id of the message that it was started from, in its parent channel.
_CHANNELS = """
    SELECT ARRAY(
        SELECT DISTINCT unnest(ARRAY[
            id, channel_id, (SELECT channel_id FROM messages WHERE id = m.channel_id)
        ]) FROM messages m WHERE id = ANY(%s)
    )
"""


async def conversations_around(
    database: Database, scope: Scope, ids: Collection[int], filters: Filters, text_chars: int
) -> dict[int, Conversation]:
    """See `Reader.conversations`."""
    # Postgres plans for each id that it gets, so it gets only the channels that can matter.
    [(channel_ids,)] = await database.read(_CHANNELS, [id_array(ids)])
    touched = replace(scope, channel_ids=scope.channel_ids.intersection(channel_ids))
    rows = await _rows_near(database, await narrowed(database, touched, filters), ids, filters)
    messages = [
        replace(each, text=cut(each.text, text_chars * (_SECTION_TEXTS if each.section else 1)))
        for each in await results(database, scope, [row[1:] for row in rows], None)
    ]

    runs: defaultdict[int, list[int]] = defaultdict(list)
    at_edge: set[int] = set()
    for (is_last_read, *_), message in zip(rows, messages, strict=True):
        run = runs[message.channel_id]
        run.append(message.id)
        if is_last_read:
            at_edge.update(run[-_EDGE:])

    found: dict[int, Conversation] = {}
    for conversation in await asyncio.to_thread(conversations_in, messages):
        members = {message.id for message in conversation.messages}
        marked = replace(conversation, goes_on=not at_edge.isdisjoint(members))
        found |= dict.fromkeys(members, marked)
    return {key: found[key] for key in ids if key in found}


async def _rows_near(
    database: Database, scope: Scope, ids: Collection[int], filters: Filters
) -> list[Row]:
    """Rows of whether the channel goes on unread after a message, and then RESULT."""
    is_given, _ = visible(scope, replace(filters, bots=True))
    where, params = visible(scope, filters)
    ids_where = f"SELECT id FROM messages m WHERE ({where}) IS TRUE AND"

    def later(channel: str, message: str) -> str:
        return f"""
            SELECT id, row_number() OVER (ORDER BY id) > {_REACH} FROM (
                {ids_where} {onward(channel, message, earlier=False)} LIMIT {_REACH + 1}
            ) later
        """

    # `is_last` is NULL for a message that was reached by a link, which says nothing of that.
    return await database.read(
        f"""
        WITH given AS MATERIALIZED (
            SELECT id, channel_id, reply_to FROM messages m
            WHERE id = ANY(%(ids)s) AND ({is_given}) IS TRUE
        ), near AS (
            SELECT found.id, bool_and(is_last) AS is_last FROM given, LATERAL (
                SELECT given.id, false AS is_last
                UNION ALL SELECT id, false FROM (
                    {ids_where} {onward("given.channel_id", "given.id", earlier=True)}
                    LIMIT {_REACH}
                ) earlier
                UNION ALL {later("given.channel_id", "given.id")}
                UNION ALL {later("given.id", "given.id")}
                UNION ALL SELECT id, NULL FROM (
                    ({ids_where} id IN (given.reply_to, given.channel_id)) UNION ALL
                    ({ids_where} reply_to = given.id ORDER BY id + 0 DESC LIMIT {_LATE_REPLIES})
                ) linked
            ) found GROUP BY found.id
        )
        SELECT is_last, {RESULT}
        FROM near, LATERAL (SELECT * FROM messages WHERE id = near.id OFFSET 0) m ORDER BY m.id
        """,
        {**params, "ids": id_array(ids)},
    )
