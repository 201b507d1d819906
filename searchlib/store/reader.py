"""Read messages, channels and members, always within a scope."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime

from searchlib.conversations.conversation import Conversation
from searchlib.request import (
    MAX_MATCHES,
    MAX_NEIGHBOURS,
    MAX_RECENT,
    TEXT_CHARS,
    Filters,
    Scope,
    clamp,
)
from searchlib.results import ChannelMatch, Context, Listing, Matches, MemberMatch, Result
from searchlib.store import directory
from searchlib.store.conversations import conversations_around
from searchlib.store.database import Database, Row, id_array
from searchlib.store.visible import ANY_AUTHOR, RESULT, grouped, narrowed, onward, results, visible
from searchlib.text.passages import cut

PAGE_CHARS = 4000
_NO_FILTERS = Filters()


class Reader:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def everything(self, server_id: int | None = None) -> Scope:
        """The operator's scope: every channel, of one server or all, unconfirmed messages too."""
        [(ids,)] = await self._database.read(
            "SELECT ARRAY(SELECT id FROM channels "
            "WHERE NOT excluded AND server_id = coalesce(%s, server_id))",
            [server_id],
        )
        return Scope(frozenset(ids), unconfirmed=True)

    async def messages(
        self, scope: Scope, ids: Iterable[int], text_chars: int = TEXT_CHARS
    ) -> list[Result]:
        """Those of the messages that exist and are in scope, in the order asked."""
        wanted = dict.fromkeys(ids)
        rows = await self._by_id(scope, ANY_AUTHOR, wanted)
        found = {each.id: each for each in await results(self._database, scope, rows, text_chars)}
        return [found[each] for each in wanted if each in found]

    async def conversations(
        self,
        scope: Scope,
        ids: Iterable[int],
        filters: Filters = _NO_FILTERS,
        text_chars: int = TEXT_CHARS,
    ) -> dict[int, Conversation]:
        """The conversation of each of the messages that is in scope, by that message's id.

        Only the messages near the given ones are read, with what those reply to and their replies,
        and the thread that one started or the message that started its thread.
        """
        if not (wanted := dict.fromkeys(ids)):
            return {}
        return await conversations_around(self._database, scope, wanted, filters, text_chars)

    async def context(
        self,
        scope: Scope,
        message_id: int,
        before: int = 5,
        after: int = 5,
        page: int | None = None,
        filters: Filters = _NO_FILTERS,
        text_chars: int = TEXT_CHARS,
    ) -> Context | None:
        """A message and its neighbours, or None if the scope holds no such message.

        With `page`, counted from 1, the centre's text is that page of the whole.
        """
        within = await narrowed(self._database, await self._touching(scope, message_id), filters)
        rows = await self._by_id(within, replace(filters, bots=True), [message_id])
        if not rows:
            return None
        [centre] = await results(self._database, scope, rows, None)
        around = await self._around(scope, within, filters, centre, before, after, text_chars)
        pages = max(1, math.ceil(len(centre.text) / PAGE_CHARS))
        if page is None:
            text = cut(centre.text, text_chars)
        else:
            text = cut(centre.text, PAGE_CHARS, (clamp(page, 1, pages) - 1) * PAGE_CHARS)
        return Context(
            centre=replace(centre, text=text),
            before=around["before"],
            after=around["after"],
            replied_to=next(iter(around["replied_to"]), None),
            replies=around["replies"][:MAX_NEIGHBOURS],
            backlinks=around["backlinks"][:MAX_NEIGHBOURS],
            cut=max(len(around["replies"]), len(around["backlinks"])) > MAX_NEIGHBOURS,
            pages=pages,
        )

    async def _by_id(self, scope: Scope, filters: Filters, ids: Collection[int]) -> list[Row]:
        where, params = visible(scope, filters)
        sql = f"SELECT {RESULT} FROM messages m WHERE m.id = ANY(%(ids)s) AND {where}"
        return await self._database.read(sql, {**params, "ids": id_array(ids)})

    async def _touching(self, scope: Scope, message_id: int) -> Scope:
        """The part of the scope that a context can draw on. Postgres plans for each id it gets."""
        [(ids,)] = await self._database.read(
            """
            SELECT ARRAY(
                SELECT DISTINCT channel_id FROM messages
                WHERE id = ANY(%(ids)s) OR reply_to = ANY(%(ids)s) OR links_to && %(ids)s
                    OR id = (SELECT reply_to FROM messages WHERE id = ANY(%(ids)s))
            )
            """,
            {"ids": id_array([message_id])},
        )
        return replace(scope, channel_ids=scope.channel_ids.intersection(ids))

    async def _around(
        self,
        scope: Scope,
        within: Scope,
        filters: Filters,
        centre: Result,
        before: int,
        after: int,
        text_chars: int,
    ) -> dict[str, tuple[Result, ...]]:
        where, params = visible(within, filters)
        place = "%(channel)s::bigint", "%(id)s::bigint"
        # `id + 0` keeps the planner from walking the primary key in search of a rare row.
        lists = {
            "before": f"{onward(*place, earlier=True)} LIMIT %(earlier)s",
            "after": f"{onward(*place, earlier=False)} LIMIT %(later)s",
            "replied_to": "id = %(reply_to)s",
            "replies": "reply_to = %(id)s ORDER BY id + 0 LIMIT %(most)s",
            "backlinks": "links_to @> ARRAY[%(id)s::bigint] ORDER BY id + 0 LIMIT %(most)s",
        }
        union = " UNION ALL ".join(
            f"(SELECT '{name}' AS list, * FROM messages m WHERE {where} AND {sql})"
            for name, sql in lists.items()
        )
        rows = await self._database.read(
            f"SELECT list, {RESULT} FROM ({union}) m ORDER BY m.id",
            {
                **params,
                "id": centre.id,
                "channel": centre.channel_id,
                "reply_to": centre.reply_to,
                "earlier": clamp(before, 0, MAX_NEIGHBOURS),
                "later": clamp(after, 0, MAX_NEIGHBOURS),
                "most": MAX_NEIGHBOURS + 1,
            },
        )
        return await grouped(self._database, scope, rows, text_chars)

    async def recent(
        self,
        scope: Scope,
        filters: Filters = _NO_FILTERS,
        limit: int = 20,
        max_limit: int = 100,
        oldest_first: bool = False,
        mentioning: int | None = None,
        replying_to: int | None = None,
        start: Result | None = None,
        text_chars: int = TEXT_CHARS,
    ) -> Listing:
        """The newest messages, or the oldest. `start` takes an earlier listing's `next`.

        `mentioning` and `replying_to` take an author's id.
        """
        size = clamp(limit, 1, min(max_limit, MAX_RECENT))
        where, params = visible(await narrowed(self._database, scope, filters), filters)
        where += " AND m.id + 0 > 0"  # no sections of documents
        order, beyond = ("ASC", ">=") if oldest_first else ("DESC", "<=")
        if mentioning is not None:
            where += " AND mentions && %(mentioning)s::bigint[]"
        if replying_to is not None:
            where += (
                " AND (reply_to, channel_id) IN (SELECT id, channel_id FROM messages"
                " WHERE author_id = %(replying_to)s AND (confirmed OR %(unconfirmed)s))"
            )
        if start:
            where += f" AND sent_at {beyond} %(at)s AND (sent_at, id) {beyond} (%(at)s, %(id)s)"
            params |= {"at": start.sent_at, "id": start.id}
        ordering = f"ORDER BY m.sent_at {order}, m.id {order}"
        rows = await self._database.read(
            f"SELECT {RESULT} FROM (SELECT * FROM messages m WHERE {where} {ordering} "
            f"LIMIT %(size)s) m {ordering}",
            {
                **params,
                "mentioning": id_array([mentioning or 0]),
                "replying_to": replying_to,
                "unconfirmed": scope.unconfirmed,
                "size": size + 1,
            },
        )
        found = await results(self._database, scope, rows, text_chars)
        return Listing(tuple(found[:size]), found[size] if len(found) > size else None)

    async def lookup(self, scope: Scope, text: str, limit: int = MAX_MATCHES) -> Matches:
        """Channels and members whose names hold the text, exact names first."""
        return await directory.lookup(self._database, scope, text, clamp(limit, 1, MAX_MATCHES))

    async def channels(self, scope: Scope, text: str = "", limit: int = 10) -> list[ChannelMatch]:
        return await directory.channels(self._database, scope, text, limit)

    async def members(self, scope: Scope, text: str = "", limit: int = 10) -> list[MemberMatch]:
        return await directory.members(self._database, scope, text, limit)

    async def tags(self, scope: Scope, text: str = "") -> list[str]:
        return await directory.tags(self._database, scope, text)

    async def loaded_back_to(self, scope: Scope) -> datetime | None:
        """The time before which the scope's history is incomplete, or None if it is whole."""
        [(time,)] = await self._database.read(
            "SELECT max(loaded_back_to) FROM channels "
            "WHERE loaded_back_to IS NOT NULL AND id IN (SELECT unnest(%s))",
            [id_array(scope.channel_ids)],
        )
        return time  # type: ignore[no-any-return]
