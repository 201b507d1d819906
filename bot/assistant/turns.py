"""Conversations: questions, answers and what the answers were made from, kept for a day."""

from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from sqlalchemy import and_, delete, exists, func, select, update

from bot.access.gate import Confirmer, Gate, Wanted
from bot.assistant.basis import Basis
from bot.assistant.lines import dump, load, source_ids
from bot.assistant.question import Exchange
from bot.storage.schema import posts, turns
from searchlib import Library, Scope
from searchlib.store.database import id_array
from searchlib.store.expressions import (
    channel_of,
    has_message,
    has_server,
    is_deleted,
    is_unchanged,
)
from searchlib.store.queries import Queries, insert_if

KEPT_FOR = timedelta(hours=24)
MAX_HISTORY = 6

# Editing the message that asked deletes its turn at once, through a trigger.
_QUESTION_GONE = turns.c.message_id.is_not(None) & ~has_message(turns.c.message_id)
_WITHDRAWN = turns.c.withdrawn | exists().where(
    posts.c.turn_id == turns.c.id, is_deleted(posts.c.id)
)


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

    def __init__(self, library: Library, confirmer: Confirmer | None) -> None:
        self._library = library
        self._confirmer = confirmer
        self._queries = Queries(library.database)
        self._clock = library.clock

    async def add(self, turn: Turn) -> bool:
        """Keep a turn. Return False if its id is taken, or its server or message is not stored.

        So the question of a member who opted out, or one in an excluded channel, is not kept.
        """
        exchange, basis = turn.exchange, turn.exchange.basis
        stored = [has_server(turn.server_id)]
        if turn.message_id is not None:
            stored.append(has_message(turn.message_id))
        # NULL if the parent has been erased. The lock (FOR KEY SHARE) stops that happening now.
        parent = select(turns.c.id).filter_by(id=turn.parent_id)
        add = insert_if(
            and_(*stored),
            turns,
            id=turn.id,
            parent_id=parent.with_for_update(read=True, key_share=True).scalar_subquery(),
            server_id=turn.server_id,
            asker_id=turn.asker_id,
            public=turn.public,
            asked_at=self._clock(),
            question=exchange.question,
            message_id=turn.message_id,
            reply_to=turn.reply_to,
            answer=dump(exchange.lines),
            cited=id_array(source_ids(exchange.lines)),
            shown_messages=id_array(basis.messages),
            message_revisions=id_array(basis.messages.values()),
            shown_channels=id_array(basis.channels),
            channel_revisions=id_array(basis.channels.values()),
            shown_members=id_array(basis.members),
        )
        return bool(await self._queries.execute(add.on_conflict_do_nothing()))

    async def get(self, turn_id: UUID | None, server_id: int, member_id: int | None) -> Turn | None:
        """Return a turn of the last day that is public or the member's own."""
        if turn_id is None or not await self._still_in_discord(turn_id, server_id):
            return None
        rows = await self._queries.rows(
            select(turns)
            .filter_by(id=turn_id, server_id=server_id)
            .where(turns.c.public | (turns.c.asker_id == member_id))
            .where(turns.c.asked_at > self._clock() - KEPT_FOR, ~_WITHDRAWN, ~_QUESTION_GONE)
        )
        if not rows:
            return None
        [row] = rows
        basis = Basis(
            dict(zip(row.shown_messages, row.message_revisions, strict=True)),
            dict(zip(row.shown_channels, row.channel_revisions, strict=True)),
            frozenset(row.shown_members),
        )
        return Turn(
            id=turn_id,
            parent_id=row.parent_id,
            server_id=server_id,
            asker_id=row.asker_id,
            public=row.public,
            reply_to=row.reply_to,
            exchange=Exchange(row.question, load(row.answer), basis),
            message_id=row.message_id,
        )

    async def _still_in_discord(self, turn_id: UUID, server_id: int) -> bool:
        if self._confirmer is None:
            return True
        question = turns.c.message_id
        asked = select(channel_of(question), question).where(
            turns.c.id == turn_id, has_message(question)
        )
        for channel_id, message_id in await self._queries.rows(asked):
            gate = Gate(self._library, self._confirmer)
            doubts = await gate.confirm(Scope(frozenset({channel_id})), Wanted([message_id]))
            if doubts.unconfirmed:
                return False
        answered = select(posts.c.channel_id, posts.c.id).filter_by(turn_id=turn_id)
        for channel_id, post_id in await self._queries.rows(answered):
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

    async def count(self, server_id: int, member_id: int) -> int:
        """How many of a member's questions are kept."""
        kept = select(func.count(turns.c.id)).filter_by(server_id=server_id, asker_id=member_id)
        return int(await self._queries.value(kept.where(~turns.c.withdrawn)))

    async def remove(self, turn_id: UUID) -> None:
        await self._queries.execute(delete(turns).filter_by(id=turn_id))

    async def forget(self, server_id: int, member_id: int) -> None:
        """Erase everything that a member has asked."""
        await self._queries.execute(
            delete(turns).filter_by(server_id=server_id, asker_id=member_id)
        )

    async def prune(self) -> None:
        """Erase old turns, deleted questions and posts, and answers whose cited source changed."""
        old = turns.c.asked_at <= self._clock() - KEPT_FOR
        await self._queries.execute(delete(turns).where(old | _QUESTION_GONE))
        erase_answer = update(turns).values(answer=dump(()), cited=[])
        # The row stays, so that sharing cannot bring back what a moderator deleted.
        withdraw = erase_answer.values(withdrawn=True, question="")
        await self._queries.execute(withdraw.where(turns.c.question != "", _WITHDRAWN))
        cited = func.unnest(turns.c.cited).table_valued("id").render_derived()
        revision = turns.c.message_revisions[
            func.array_position(turns.c.shown_messages, cited.c.id)
        ]
        changed = exists().select_from(cited).where(~is_unchanged(cited.c.id, revision))
        await self._queries.execute(erase_answer.where(changed))
