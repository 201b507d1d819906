"""One process's hold on a schedule, and what it records so that another can carry on."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from uuid import UUID

from bot.assistant.summaries.summariser import MODEL_SECONDS
from bot.errors import UserError
from bot.options.times import Period
from bot.posting.posts import PostLine
from bot.schedules.store import Schedule
from searchlib import Library
from searchlib.store.database import Connection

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
        self._database = library.database
        self._clock = library.clock
        self._token = token
        self.schedule = schedule

    async def close_period(
        self,
        period: Period,
        channel_ids: frozenset[int],
        parts: Sequence[Sequence[PostLine]],
        revisions: Mapping[int, int],
    ) -> None:
        """Move the schedule past a period and store its summary, if it has one, in one step."""
        schedule = self.schedule
        async with self._renewed() as connection:
            await self._move(connection, period.end, schedule.timetable.after(period.end))
            if parts:
                await connection.execute(
                    "INSERT INTO drafts VALUES (%s, %s, %s)",
                    [schedule.id, period.start, sorted(channel_ids)],
                )
                await connection.cursor().executemany(
                    "INSERT INTO draft_lines VALUES (%s, %s, %s, %s, %s, %s)",
                    [
                        (
                            schedule.id,
                            part,
                            number,
                            line.text,
                            list(line.source_ids),
                            [revisions[each] for each in line.source_ids],
                        )
                        for part, lines in enumerate(parts)
                        for number, line in enumerate(lines)
                    ],
                )

    async def reopen_period(self, draft: Draft) -> None:
        """Undo `close_period`, for a summary of which nothing has been sent."""
        async with self._renewed() as connection:
            await self._drop_draft(connection)
            due_at = min(self.schedule.due_at, self.schedule.covered_to or self.schedule.due_at)
            await self._move(connection, draft.start, due_at)

    async def draft(self) -> Draft | None:
        rows = await self._database.rows(
            """
            SELECT start, channel_ids, next_part, sending_at, signature, post_id,
                text, source_ids, source_revisions
            FROM drafts JOIN draft_lines USING (schedule_id)
            WHERE schedule_id = %s AND part = next_part ORDER BY number
            """,
            [self.schedule.id],
        )
        if not rows:
            return None
        start, channel_ids, next_part, sending_at, signature, post_id, *_ = rows[0]
        lines = tuple(PostLine(text, tuple(source_ids)) for *_, text, source_ids, _ in rows)
        revisions: dict[int, int] = {}
        for *_, source_ids, source_revisions in rows:
            revisions.update(zip(source_ids, source_revisions, strict=True))
        return Draft(
            start,
            frozenset(channel_ids),
            next_part,
            sending_at,
            signature,
            post_id,
            lines,
            revisions,
        )

    async def mark_sending(self, signature: str) -> None:
        async with self._renewed() as connection:
            await connection.execute(
                "UPDATE drafts SET sending_at = %s, signature = %s WHERE schedule_id = %s",
                [self._clock(), signature, self.schedule.id],
            )

    async def note_post(self, signature: str, post_id: int) -> None:
        """Keep the id that Discord gave the part. That is a fact, so it needs no claim."""
        await self._database.execute(
            "UPDATE drafts SET post_id = %s WHERE schedule_id = %s AND signature = %s",
            [post_id, self.schedule.id, signature],
        )

    async def mark_sent(self) -> None:
        """Go on to the next part. After the last, the draft is gone."""
        async with self._renewed() as connection:
            cursor = await connection.execute(
                """
                UPDATE drafts d
                SET next_part = next_part + 1, sending_at = NULL, signature = NULL, post_id = NULL
                WHERE schedule_id = %s AND EXISTS (
                    SELECT FROM draft_lines WHERE schedule_id = d.schedule_id AND part > next_part
                )
                """,
                [self.schedule.id],
            )
            if not cursor.rowcount:
                await self._drop_draft(connection)

    async def abandon_draft(self) -> None:
        async with self._renewed() as connection:
            await self._drop_draft(connection)

    async def release(self, pause: timedelta | None = None, problem: str | None = None) -> None:
        await self._database.execute(
            "UPDATE schedules SET claim = NULL, held_until = %s, problem = %s "
            "WHERE id = %s AND claim = %s",
            [self._clock() + pause if pause else None, problem, self.schedule.id, self._token],
        )

    @asynccontextmanager
    async def _renewed(self) -> AsyncIterator[Connection]:
        async with self._database.transaction() as connection:
            cursor = await connection.execute(
                "UPDATE schedules SET held_until = %s WHERE id = %s AND claim = %s",
                [self._clock() + LEASE, self.schedule.id, self._token],
            )
            if not cursor.rowcount:
                raise ClaimLostError
            yield connection

    async def _move(self, connection: Connection, covered_to: datetime, due_at: datetime) -> None:
        await connection.execute(
            "UPDATE schedules SET covered_to = %s, due_at = %s WHERE id = %s",
            [covered_to, due_at, self.schedule.id],
        )
        self.schedule = replace(self.schedule, covered_to=covered_to, due_at=due_at)

    async def _drop_draft(self, connection: Connection) -> None:
        await connection.execute("DELETE FROM drafts WHERE schedule_id = %s", [self.schedule.id])
