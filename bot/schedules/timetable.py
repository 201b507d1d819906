"""When a schedule is due: a cron line, read on the clocks of one time zone."""

import calendar
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from bot.errors import UserError
from bot.options.times import READ_AS

MAX_CRON_CHARS = 100
CRON_EXAMPLE = "`0 9 * * 1-5` is 09:00 from Monday to Friday"
SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}
_DAILY_OR_WEEKLY = re.compile(r"(\d+) (\d+) \* \* ([*0-7])")
# Any time will do to check a line; this one keeps the check independent of the clock.
_SOME_TIME = datetime(2000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Timetable:
    """Every time that it returns is in UTC, where the hour that autumn repeats compares rightly."""

    cron: str
    zone: ZoneInfo

    def after(self, moment: datetime) -> datetime:
        """The first due time that is later than `moment`."""
        return next(due for due in self._times(moment) if due > moment)

    def before(self, moment: datetime) -> datetime:
        """The last due time that is earlier than `moment`."""
        return next(due for due in self._times(moment, reverse=True) if due < moment)

    def latest(self, first: datetime, now: datetime) -> datetime:
        """The last of the due times from `first`, which is one, up to `now`."""
        while (due := self.after(first)) <= now:
            first = due
        return first

    def _times(self, start: datetime, *, reverse: bool = False) -> Iterator[datetime]:
        times = CronSim(self.cron, start.astimezone(self.zone), reverse=reverse)
        return (due.astimezone(UTC) for due in times)

    @property
    def rhythm(self) -> str:
        """The word daily or weekly, or none for any other line."""
        match = _DAILY_OR_WEEKLY.fullmatch(self.cron)
        return "" if match is None else "daily" if match[3] == "*" else "weekly"

    def __str__(self) -> str:
        match = _DAILY_OR_WEEKLY.fullmatch(self.cron)
        if match is None:
            return f"on the cron line `{self.cron}` ({self.zone.key})"
        minute, hour, weekday = match.groups()
        day = "day" if weekday == "*" else calendar.day_name[(int(weekday) - 1) % 7]
        return f"every {day} at {int(hour):02}:{int(minute):02} ({self.zone.key})"


def repeating(at: time, zone: ZoneInfo, weekday: int | None = None) -> Timetable:
    """Every day, or every week on `weekday`, where Monday is 0."""
    return Timetable(f"{at.minute} {at.hour} * * {'*' if weekday is None else weekday + 1}", zone)


def parse_cron(text: str, zone: ZoneInfo) -> Timetable:
    if len(text) > MAX_CRON_CHARS:
        raise UserError(f"A cron line may have up to {MAX_CRON_CHARS} characters. Shorten it.")
    line = " ".join(text.partition(READ_AS)[0].strip().strip("`'\"").lower().split())
    line = SHORTHANDS.get(line, line)
    if len(line.split()) != 5:
        raise UserError(
            f"A cron line has five fields (minute, hour, day, month, weekday): {CRON_EXAMPLE}."
        )
    try:
        times = CronSim(line, _SOME_TIME)
    except CronSimError as error:
        raise UserError(f"{error} in that cron line. For example, {CRON_EXAMPLE}.") from error
    if len(times.minutes) > 1:
        raise UserError(
            "A summary can be posted once an hour at most. "
            f"Give the cron line a single minute: {CRON_EXAMPLE}."
        )
    if next(times, None) is None:
        raise UserError(f"That cron line is never due. For example, {CRON_EXAMPLE}.")
    return Timetable(line, zone)
