"""One process's hold on a schedule, and what it records so that another can carry on."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import delete, exists, insert, select, update

from bot.assistant.summaries.summariser import MODEL_SECONDS
from bot.errors import UserError
from bot.options.times import Period
from bot.posting.posts import PostLine
from bot.schedules.store import Schedule
from bot.storage.schema import draft_lines, drafts, schedules
from searchlib import Library
from searchlib.store.queries import Queries

LEASE = timedelta(seconds=MODEL_SECONDS, minutes=5)  # longer than any one step


class ClaimLostError(UserError):
    def __init__(self) -> None:
        super().__init__("It was changed or removed while I was sending it. Check it and retry.")


@dataclass(frozen=True, slots=True)
class Draft:
    start: datetime
    channel_ids: frozenset[int]  # all that the summary drew on
    next_part: int
    sending_at: datetime | None  # set while Discord may or may not have the next part
    signature: str | None  # of what was being sent
    post_id: int | None  # of the message that holds the next part, once that is known
    lines: tuple[PostLine, ...]  # of the next part; one whose source is erased has no text
    revisions: Mapping[int, int]  # of those lines' sources


class Claim:
    """Every step checks that the claim still stands, so a process that stalled cannot go on."""

    def __init__(self, library: Library, schedule: Schedule, token: UUID) -> None:
        self._queries = Queries(library.database)
        self._clock = library.clock
        self.schedule = schedule
        self._update_if_held = update(schedules).filter_by(id=schedule.id, claim=token)
        self._update_draft = update(drafts).filter_by(schedule_id=schedule.id)
        self._delete_draft = delete(drafts).filter_by(schedule_id=schedule.id)

    async def close_period(
        self,
        period: Period,
        channel_ids: frozenset[int],
        parts: Sequence[Sequence[PostLine]],
        revisions: Mapping[int, int],
    ) -> None:
        """Move the schedule past a period and store its summary, if it has one, in one step."""
        schedule = self.schedule
        draft = insert(drafts).values(
            schedule_id=schedule.id, start=period.start, channel_ids=sorted(channel_ids)
        )
        rows = [
            {
                "schedule_id": schedule.id,
                "part": part,
                "number": number,
                "text": line.text,
                "source_ids": list(line.source_ids),
                "source_revisions": [revisions[each] for each in line.source_ids],
            }
            for part, lines in enumerate(parts)
            for number, line in enumerate(lines)
        ]
        async with self._renewed() as queries:
            await self._move(queries, period.end, schedule.timetable.after(period.end))
            if rows:
                await queries.execute(draft)
                await queries.execute(insert(draft_lines).values(rows))

    async def reopen_period(self, draft: Draft) -> None:
        """Undo `close_period`, for a summary of which nothing has been sent."""
        async with self._renewed() as queries:
            await queries.execute(self._delete_draft)
            due_at = min(self.schedule.due_at, self.schedule.covered_to or self.schedule.due_at)
            await self._move(queries, draft.start, due_at)

    async def draft(self) -> Draft | None:
        rows = await self._queries.rows(
            select(drafts.join(draft_lines))
            .where(drafts.c.schedule_id == self.schedule.id)
            .where(draft_lines.c.part == drafts.c.next_part)
            .order_by(draft_lines.c.number)
        )
        if not rows:
            return None
        revisions: dict[int, int] = {}
        for row in rows:
            revisions.update(zip(row.source_ids, row.source_revisions, strict=True))
        draft = rows[0]  # Each line comes with its draft's columns.
        return Draft(
            start=draft.start,
            channel_ids=frozenset(draft.channel_ids),
            next_part=draft.next_part,
            sending_at=draft.sending_at,
            signature=draft.signature,
            post_id=draft.post_id,
            lines=tuple(PostLine(row.text, tuple(row.source_ids)) for row in rows),
            revisions=revisions,
        )

    async def mark_sending(self, signature: str) -> None:
        async with self._renewed() as queries:
            mark = self._update_draft.values(sending_at=self._clock(), signature=signature)
            await queries.execute(mark)

    async def note_post(self, signature: str, post_id: int) -> None:
        """Keep the id that Discord gave the part. That is a fact, so it needs no claim."""
        note = self._update_draft.filter_by(signature=signature).values(post_id=post_id)
        await self._queries.execute(note)

    async def mark_sent(self) -> None:
        """Go on to the next part. After the last, the draft is gone."""
        has_more = exists().where(
            draft_lines.c.schedule_id == drafts.c.schedule_id,
            draft_lines.c.part > drafts.c.next_part,
        )
        advance = self._update_draft.where(has_more).values(
            next_part=drafts.c.next_part + 1, sending_at=None, signature=None, post_id=None
        )
        async with self._renewed() as queries:
            if not await queries.execute(advance):
                await queries.execute(self._delete_draft)

    async def abandon_draft(self) -> None:
        async with self._renewed() as queries:
            await queries.execute(self._delete_draft)

    async def release(self, pause: timedelta | None = None, problem: str | None = None) -> None:
        until = self._clock() + pause if pause else None
        release = self._update_if_held.values(claim=None, held_until=until, problem=problem)
        await self._queries.execute(release)

    @asynccontextmanager
    async def _renewed(self) -> AsyncIterator[Queries]:
        async with self._queries.transaction() as queries:
            renew = self._update_if_held.values(held_until=self._clock() + LEASE)
            if not await queries.execute(renew):
                raise ClaimLostError
            yield queries

    async def _move(self, queries: Queries, covered_to: datetime, due_at: datetime) -> None:
        await queries.execute(self._update_if_held.values(covered_to=covered_to, due_at=due_at))
        self.schedule = replace(self.schedule, covered_to=covered_to, due_at=due_at)
