"""Conversations: questions, answers and what the answers were made from, kept for a day."""

from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from bot.access.gate import Confirmer, Gate, Wanted
from bot.assistant.basis import Basis
from bot.assistant.lines import dump, load, source_ids
from bot.assistant.question import Exchange
from searchlib import Library, Scope
from searchlib.store.database import id_array

KEPT_FOR = timedelta(hours=24)
MAX_HISTORY = 6

# Editing the message that asked deletes its turn at once, through a trigger.
_QUESTION_GONE = """
    (message_id IS NOT NULL AND NOT EXISTS (SELECT FROM messages WHERE id = turns.message_id))
"""
_POST_GONE = """
    EXISTS (SELECT FROM posts JOIN tombstones t ON t.message_id = id WHERE turn_id = turns.id)
"""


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
    """A turn lasts only while Discord has the message that asked and each post that answered."""

    def __init__(self, library: Library, confirmer: Confirmer) -> None:
        self._library = library
        self._confirmer = confirmer
        self._database = library.database
        self._clock = library.clock

    async def add(self, turn: Turn) -> bool:
        """Keep a turn. Return False if its id is taken, or its server or message is not stored.

        So the question of a member who opted out, or one in an excluded channel, is not kept.
        """
        exchange, basis = turn.exchange, turn.exchange.basis
        added = await self._database.execute(
            """
            INSERT INTO turns (
                id, parent_id, server_id, asker_id, public, asked_at, question, message_id,
                reply_to, answer, cited, shown_messages, message_revisions, shown_channels,
                channel_revisions, shown_members
            )
            SELECT %(id)s, (SELECT id FROM turns WHERE id = %(parent)s FOR KEY SHARE), id,
                %(asker)s, %(public)s, %(now)s, %(question)s, %(message)s, %(reply_to)s,
                %(answer)s, %(cited)s, %(messages)s, %(message_revisions)s, %(channels)s,
                %(channel_revisions)s, %(members)s
            FROM servers WHERE id = %(server)s AND (
                %(message)s::bigint IS NULL OR EXISTS (SELECT FROM messages WHERE id = %(message)s)
            )
            ON CONFLICT DO NOTHING
            """,
            {
                "id": turn.id,
                "parent": turn.parent_id,
                "server": turn.server_id,
                "asker": turn.asker_id,
                "public": turn.public,
                "now": self._clock(),
                "question": exchange.question,
                "message": turn.message_id,
                "reply_to": turn.reply_to,
                "answer": dump(exchange.lines),
                "cited": id_array(source_ids(exchange.lines)),
                "messages": id_array(basis.messages),
                "message_revisions": id_array(list(basis.messages.values())),
                "channels": id_array(basis.channels),
                "channel_revisions": id_array(list(basis.channels.values())),
                "members": id_array(basis.members),
            },
        )
        return bool(added)

    async def get(self, turn_id: UUID | None, server_id: int, member_id: int | None) -> Turn | None:
        """Return a turn of the last day that is public or the member's own."""
        if turn_id is None or not await self._still_in_discord(turn_id, server_id):
            return None
        rows = await self._database.rows(
            f"""
            SELECT parent_id, asker_id, public, reply_to, message_id, question, answer,
                shown_messages, message_revisions, shown_channels, channel_revisions, shown_members
            FROM turns
            WHERE id = %s AND server_id = %s AND (public OR asker_id = %s) AND asked_at > %s
                AND NOT (withdrawn OR {_QUESTION_GONE} OR {_POST_GONE})
            """,
            (turn_id, server_id, member_id, self._clock() - KEPT_FOR),
        )
        if not rows:
            return None
        parent_id, asker_id, public, reply_to, message_id, question, answer, *shown = rows[0]
        messages, message_revisions, channels, channel_revisions, members = shown
        basis = Basis(
            dict(zip(messages, message_revisions, strict=True)),
            dict(zip(channels, channel_revisions, strict=True)),
            frozenset(members),
        )
        exchange = Exchange(question, load(answer), basis)
        return Turn(turn_id, parent_id, server_id, asker_id, public, reply_to, exchange, message_id)

    async def _still_in_discord(self, turn_id: UUID, server_id: int) -> bool:
        asked = await self._database.rows(
            "SELECT channel_id, m.id FROM turns JOIN messages m ON m.id = message_id "
            "WHERE turns.id = %s",
            (turn_id,),
        )
        for channel_id, message_id in asked:
            gate = Gate(self._library, self._confirmer)
            doubts = await gate.confirm(Scope(frozenset({channel_id})), Wanted([message_id]))
            if doubts.unconfirmed:
                return False
        posts = await self._database.rows(
            "SELECT channel_id, id FROM posts WHERE turn_id = %s", (turn_id,)
        )
        for channel_id, post_id in posts:
            if not await self._confirmer.confirm_post(server_id, channel_id, post_id):
                return False
        return True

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
        """Erase old turns, deleted questions and posts, and answers whose cited source changed."""
        await self._database.execute(
            f"DELETE FROM turns WHERE asked_at <= %s OR {_QUESTION_GONE}",
            (self._clock() - KEPT_FOR,),
        )
        # The row stays, so that sharing cannot bring back what a moderator deleted.
        await self._database.execute(
            f"""
            UPDATE turns SET withdrawn = true, question = '', answer = %s, cited = '{{}}'
            WHERE question <> '' AND (withdrawn OR {_POST_GONE})
            """,
            (dump(()),),
        )
        await self._database.execute(
            """
            UPDATE turns SET answer = %s, cited = '{}' WHERE cardinality(cited) > (
                SELECT count(*) FROM messages WHERE id = ANY(cited)
                    AND revision = message_revisions[array_position(shown_messages, id)]
            )
            """,
            (dump(()),),
        )
