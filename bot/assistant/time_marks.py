"""Times in a line, left open until it is known where the line is read.

Discord shows a timestamp on each reader's own clock. A terminal and a model get the server's.
"""

import re
from datetime import UTC, datetime, time, timedelta, tzinfo

from searchlib.text.references import UTC_TEXT

# One time in seconds and Discord's letter for its style, or the two ends of a period.
_MARK = re.compile(r"⟦t(-?\d+):(?:([Df])|(-?\d+))⟧")


def day_mark(moment: datetime) -> str:
    return f"⟦t{int(moment.timestamp())}:D⟧"


def moment_mark(moment: datetime) -> str:
    return f"⟦t{int(moment.timestamp())}:f⟧"


def period_mark(start: datetime, end: datetime) -> str:
    return f"⟦t{int(start.timestamp())}:{int(end.timestamp())}⟧"


def as_timestamps(text: str) -> str:
    """For Discord, once the text has been escaped."""

    def timestamps(mark: re.Match[str]) -> str:
        start, style, end = mark.groups()
        return f"<t:{start}:{style}>" if style else f"<t:{start}:f> to <t:{end}:f>"

    return _MARK.sub(timestamps, utc_as_timestamps(text))


def utc_as_timestamps(text: str) -> str:
    """The same for times written out in UTC: a notice's, and members' own timestamps as stored."""

    def timestamp(written: re.Match[str]) -> str:
        try:
            seconds = int(datetime.fromisoformat(written[1]).replace(tzinfo=UTC).timestamp())
        except ValueError:
            return written[0]
        return f"<t:{seconds}:f>" if seconds >= 0 else written[0]

    return UTC_TEXT.sub(timestamp, text)


def as_readable(text: str, zone: tzinfo) -> str:
    """For a terminal or a model."""

    def readable(mark: re.Match[str]) -> str:
        start = datetime.fromtimestamp(int(mark[1]), zone)
        if mark[2]:
            return _day(start) if mark[2] == "D" else readable_moment(start)
        return f"{readable_period(start, datetime.fromtimestamp(int(mark[3]), zone))} ({zone})"

    return _MARK.sub(readable, text)


def readable_period(start: datetime, end: datetime) -> str:
    """In the zone of its ends. Whole days are named without their times."""
    if start.time() != time() or end.time() != time():
        return f"{readable_moment(start)} to {readable_moment(end)}"
    first, last = _day(start), _day(end - timedelta(seconds=1))
    return first if first == last else f"{first} to {last}"


def _day(moment: datetime) -> str:
    return f"{moment.day} {moment:%b %Y}"


def readable_moment(moment: datetime) -> str:
    return f"{_day(moment)} {moment:%H:%M}"
