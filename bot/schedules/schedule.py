"""A standing order for summaries, and the period that its next one covers."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.schedules.timetable import Timetable
from bot.times import Period


@dataclass(frozen=True, slots=True)
class Schedule:
    """Posts in a channel or, as a digest, writes to a member."""

    server_id: int
    timetable: Timetable
    due_at: datetime
    channel_id: int | None = None
    member_id: int | None = None
    source_ids: frozenset[int] | None = None  # channels or categories; None is all
    topics: tuple[str, ...] = ()
    id: int = 0  # given by the store
    covered_to: datetime | None = None  # the end of the last period; None before the first
    problem: str | None = None  # why the last attempt failed
    removed: bool = False  # kept only until it is known whether Discord took its last part

    def period(self, now: datetime, *, on_request: bool) -> Period:
        """From where the last period ended, however many due times have been missed since."""
        end = now if on_request else self.timetable.latest(self.due_at, now)
        if self.covered_to:
            return Period(self.covered_to, end)
        # A first summary that is asked for early is still of the usual length.
        early = max(self.due_at - end, timedelta())
        return Period(self.timetable.before(self.due_at) - early, end)
