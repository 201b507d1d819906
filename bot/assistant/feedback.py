"""How each question ended, and what members thought of the answer. No words are kept."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from uuid import UUID

from sqlalchemy import ColumnElement, and_, delete, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert

from bot.assistant.question import Outcome
from bot.options.times import Period
from bot.storage.schema import answers, posts, votes
from searchlib import Library
from searchlib.store.expressions import has_server
from searchlib.store.queries import Queries, insert_if, unnest

KEPT_FOR = timedelta(days=90)
VOTING_FOR = timedelta(days=7)  # a voter's id is kept this long, so that each votes once
_THE_ASKER = 0  # in place of the id of the one member who sees a private answer


class Setting(StrEnum):
    """Where an answer was given."""

    PRIVATE = "private"
    PUBLIC = "public"
    SHARED = "shared"  # a public copy of a private one, so no new question
    HELP_DESK = "help_desk"


@dataclass(frozen=True, slots=True)
class Unhelpful:
    """A public answer that more members voted against than for."""

    channel_id: int
    post_id: int


@dataclass(frozen=True, slots=True)
class Totals:
    answers: Counter[tuple[Setting, Outcome]]
    helped: int
    did_not_help: int
    unhelpful: list[Unhelpful]  # the latest first


class Feedback:
    def __init__(self, library: Library) -> None:
        self._queries = Queries(library.database)
        self._clock = library.clock

    async def record(
        self, turn_id: UUID, server_id: int, channel_id: int, setting: Setting, outcome: Outcome
    ) -> None:
        add = insert_if(
            has_server(server_id),
            answers,
            id=turn_id,
            server_id=server_id,
            channel_id=channel_id,
            given_at=self._clock(),
            setting=setting.value,
            outcome=outcome.value,
        )
        await self._queries.execute(add.on_conflict_do_nothing())

    async def vote(self, turn_id: UUID, server_id: int, member_id: int, helped: bool) -> bool:
        """Count a vote in place of that member's earlier one. False if the voting is over."""
        still_open = select(answers.c.setting).filter_by(id=turn_id, server_id=server_id)
        still_open = still_open.where(answers.c.given_at > self._clock() - VOTING_FOR)
        setting = await self._queries.value(still_open)
        if setting is None:
            return False
        voter = _THE_ASKER if setting == Setting.PRIVATE else member_id
        add = insert(votes).values(answer_id=turn_id, member_id=voter, helped=helped)
        await self._queries.execute(
            add.on_conflict_do_update(
                index_elements=["answer_id", "member_id"], set_={"helped": helped}
            )
        )
        return True

    async def totals(self, server_id: int, channel_ids: frozenset[int], period: Period) -> Totals:
        """Of the answers that were given in these channels."""
        readable = unnest(id=channel_ids)
        wanted = and_(
            answers.c.server_id == server_id,
            answers.c.given_at >= period.start,
            answers.c.given_at <= period.end,
            answers.c.channel_id.in_(select(readable.c.id)),
        )
        kinds = (answers.c.setting, answers.c.outcome)
        given = await self._queries.rows(
            select(*kinds, func.count()).where(wanted).group_by(*kinds)
        )
        cast = select(votes.c.helped, func.count()).join(answers).where(wanted)
        counts = dict(await self._queries.rows(cast.group_by(votes.c.helped)))

        against = func.count().filter(~votes.c.helped) > func.count().filter(votes.c.helped)
        voted_down = select(votes.c.answer_id).join(answers).where(wanted)
        voted_down = voted_down.group_by(votes.c.answer_id).having(against)
        post_id = func.min(posts.c.id).label("post_id")
        unhelpful = select(posts.c.channel_id, post_id).where(posts.c.turn_id.in_(voted_down))
        unhelpful = unhelpful.group_by(posts.c.turn_id, posts.c.channel_id).order_by(post_id.desc())
        return Totals(
            Counter({(Setting(where), Outcome(how)): count for where, how, count in given}),
            counts.get(True, 0),
            counts.get(False, 0),
            await self._queries.records(Unhelpful, unhelpful),
        )

    async def count_votes(self, server_id: int, member_id: int) -> int:
        """How many votes are kept under a member's id."""
        cast = select(func.count()).select_from(votes).where(cast_by(server_id, member_id))
        return int(await self._queries.value(cast))

    async def forget(self, server_id: int, member_id: int) -> None:
        await self._queries.execute(delete(votes).where(cast_by(server_id, member_id)))

    async def prune(self) -> None:
        now = self._clock()
        await self._queries.execute(delete(answers).where(answers.c.given_at <= now - KEPT_FOR))
        closed = select(answers.c.id).where(answers.c.given_at <= now - VOTING_FOR)
        named = update(votes).where(votes.c.member_id.is_not(None), votes.c.answer_id.in_(closed))
        await self._queries.execute(named.values(member_id=None))


def cast_by(server_id: int, member_id: int) -> ColumnElement[bool]:
    """A condition on `votes`."""
    in_server = exists().where(answers.c.id == votes.c.answer_id, answers.c.server_id == server_id)
    return and_(votes.c.member_id == member_id, in_server)
