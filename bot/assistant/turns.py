"""Conversations: questions, answers and the ids shown to the model, kept for a day."""

from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from bot.assistant.lines import dump, load, source_ids
from bot.assistant.question import Exchange
from searchlib import Library
from searchlib.store.database import id_array
from tools.sources import Shown

KEPT_FOR = timedelta(hours=24)
MAX_HISTORY = 6

_WITHDRAWN = "EXISTS (SELECT FROM tombstones WHERE message_id = turns.message_id)"


@dataclass(frozen=True, slots=True)
class Turn:
    id: UUID
    parent_id: UUID | None
    server_id: int
    asker_id: int
    public: bool
    reply_to: int | None
    exchange: Exchange
    message_id: int | None  # the question itself, where it was asked in a message


class Turns:
    def __init__(self, library: Library) -> None:
        self._database = library.database
        self._clock = library.clock

    async def add(self, turn: Turn) -> bool:
        """Keep a turn. Return False if its id is taken, or its server is not stored."""
        exchange, shown = turn.exchange, turn.exchange.shown
        added = await self._database.execute(
            """
            INSERT INTO turns (
                id, parent_id, server_id, asker_id, public, asked_at, question, message_id,
                reply_to, answer, cited, shown_messages, shown_channels, shown_members
            )
            SELECT %s, (SELECT id FROM turns WHERE id = %s FOR KEY SHARE), id, %s, %s, %s, %s, %s,
                %s, %s, %s, %s, %s, %s
            FROM servers WHERE id = %s
            ON CONFLICT DO NOTHING
            """,
            (
                turn.id,
                turn.parent_id,
                turn.asker_id,
                turn.public,
                self._clock(),
                exchange.question,
                turn.message_id,
                turn.reply_to,
                dump(exchange.lines),
                id_array(source_ids(exchange.lines)),
                id_array(shown.messages),
                id_array(shown.channels),
                id_array(shown.members),
                turn.server_id,
            ),
        )
        return bool(added)

    async def get(self, turn_id: UUID | None, server_id: int, member_id: int | None) -> Turn | None:
        """Return a turn of the last day that is public or the member's own."""
        rows = await self._database.rows(
            f"""
            SELECT id, parent_id, server_id, asker_id, public, reply_to, question, answer,
                message_id, shown_messages, shown_channels, shown_members
            FROM turns
            WHERE id = %s AND server_id = %s AND (public OR asker_id = %s) AND asked_at > %s
                AND NOT {_WITHDRAWN}
            """,
            (turn_id, server_id, member_id, self._clock() - KEPT_FOR),
        )
        if not rows:
            return None
        row = rows[0]
        exchange = Exchange(row[6], load(row[7]), Shown(*map(frozenset, row[9:])))
        return Turn(row[0], row[1], row[2], row[3], row[4], row[5], exchange, row[8])

    async def history(
        self, turn_id: UUID | None, server_id: int, member_id: int | None
    ) -> list[Exchange]:
        """Return the exchanges up to and including a turn, oldest first.

        With no member they are for a whole channel, and reach back to no private turn.
        """
        exchanges: list[Exchange] = []
        while turn_id and len(exchanges) < MAX_HISTORY:
            turn = await self.get(turn_id, server_id, member_id)
            if turn is None:
                break
            exchanges.insert(0, turn.exchange)
            turn_id = turn.parent_id
        return exchanges

    async def remove(self, turn_id: UUID) -> None:
        await self._database.execute("DELETE FROM turns WHERE id = %s", (turn_id,))

    async def forget(self, server_id: int, member_id: int) -> None:
        """Erase everything that a member has asked."""
        await self._database.execute(
            "DELETE FROM turns WHERE server_id = %s AND asker_id = %s", (server_id, member_id)
        )

    async def prune(self) -> None:
        """Erase old turns, deleted questions, and answers that cite an erased message."""
        await self._database.execute(
            f"DELETE FROM turns WHERE asked_at <= %s OR {_WITHDRAWN}", (self._clock() - KEPT_FOR,)
        )
        await self._database.execute(
            "UPDATE turns SET answer = %s, cited = '{}' "
            "WHERE cardinality(cited) > (SELECT count(*) FROM messages WHERE id = ANY(cited))",
            (dump(()),),
        )
