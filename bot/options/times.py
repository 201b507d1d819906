"""Periods, moments and time zones as people type them into an option.

What a day, a week or a length of time means is decided in `searchlib.text.dates`.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from bot.errors import UserError
from searchlib import InvalidRequestError
from searchlib.text.dates import Span, calendar_span, duration_span, parse_day

MAX_CHARS = 100
# A suggestion is labelled `24h → …`. Discord sends the label if the option is edited afterwards.
READ_AS = "→"
YEARS = range(1970, 3000)
EXAMPLES = "24h, 7d, yesterday, last week, 2026-12-01 or 2026-12-01..2026-12-07"

_RANGE = re.compile(
    r"(?:from |between )?(.+?)(?: ?\.\.+ ?| (?:to|until|and|-) | ?[\u2013\u2014] ?)(.+)"
)
_DAY_AND_TIME = re.compile(r"(.+?)(?: at)? (\d{1,2}(?::\d\d){1,2} ?(?:[ap]m)?|\d{1,2} ?[ap]m|noon)")


@dataclass(frozen=True, slots=True)
class Period:
    start: datetime
    end: datetime  # exclusive; in the future for a period that is still running, such as today


def parse_period(text: str, now: datetime, zone: tzinfo) -> Period:
    """Read a length of time up to now, a day, week, month or year, or a range of those."""
    typed = _tidy(text)
    now = now.astimezone(zone)
    if since := re.fullmatch(r"(?:since|after) (.+)|(.+?) ?\.\.+", typed):
        period = Period(_span(since[1] or since[2], now).start, now)
    elif ends := _RANGE.fullmatch(typed):
        last = _span(ends[2], now)
        # "3d to 1d" ends a day ago, but "monday to friday" includes Friday.
        end = last.start if duration_span(ends[2], now) else last.end
        period = Period(_span(ends[1], now).start, end)
    else:
        period = _span(typed, now)
        if period.start == period.end:
            period = Period(period.start, now)
    period = _in_utc(period)
    if period.start >= period.end:
        raise UserError(f"The period “{text}” does not start before it ends. Try {EXAMPLES}.")
    return period


def parse_past_period(text: str, now: datetime, zone: tzinfo) -> Period:
    """A period that has begun, up to now at the latest."""
    period = parse_period(text, now, zone)
    if period.start >= now:
        raise UserError(f"“{text}” has not begun yet. Try 24h, yesterday or last week.")
    return Period(period.start, min(period.end, now))


def parse_moment(text: str, now: datetime, zone: tzinfo) -> datetime:
    """The instant at which the named day, month or length of time up to now begins."""
    return _span(_tidy(text), now.astimezone(zone)).start


def parse_time_of_day(text: str) -> time:
    typed = _tidy(text).replace("a.m.", "am").replace("p.m.", "pm")
    typed = {"noon": "12:00", "midnight": "0:00"}.get(typed, typed)
    if parts := re.fullmatch(r"(\d{1,2})(?:[:.h]?(\d\d)(?::(\d\d))?|h)? ?([ap]m)?", typed):
        hour, half = int(parts[1]), parts[4]
        if not half or 1 <= hour <= 12:
            if half:
                hour = hour % 12 + (12 if half == "pm" else 0)
            with suppress(ValueError):
                return time(hour, int(parts[2] or 0), int(parts[3] or 0))
    raise UserError(f"“{text}” is not a time of day. Write it like 09:00, 17:30 or 5pm.")


def parse_zone(text: str) -> ZoneInfo:
    """Read an IANA zone in any letter case, its city alone, or a whole offset from UTC."""
    typed = _tidy(text).replace(" ", "_")
    if offset := re.fullmatch(r"(?:utc|gmt)?_?([+-])_?(\d{1,2})(?::?00)?", typed):
        # The names under Etc follow POSIX, whose sign is the opposite of everyone else's.
        typed = f"etc/gmt{'-' if offset[1] == '+' else '+'}{int(offset[2])}"
    names = _zones()
    if typed in names:
        return ZoneInfo(names[typed])
    cities = [name for key, name in names.items() if key.endswith(f"/{typed}")]
    if cities and len({_offsets(name) for name in cities}) == 1:
        return ZoneInfo(cities[0])
    hint = " or ".join((cities or matching_zones(text))[:3]) or "Europe/Berlin or America/New_York"
    raise UserError(f"“{text}” does not name one time zone. Try a name such as {hint}.")


def matching_zones(text: str) -> list[str]:
    typed = text.strip().lower().replace(" ", "_")
    return [name for key, name in _zones().items() if typed in key]


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


def _offsets(name: str) -> tuple[timedelta | None, ...]:
    """Equal for two names of one place, such as Asia/Istanbul and Europe/Istanbul."""
    return tuple(datetime(2026, month, 1, tzinfo=ZoneInfo(name)).utcoffset() for month in (1, 7))


def _tidy(text: str) -> str:
    if len(text) > MAX_CHARS:
        raise UserError(f"A date or time takes up to {MAX_CHARS} characters. Try {EXAMPLES}.")
    text = text.partition(READ_AS)[0]
    return " ".join(text.lower().replace(",", " ").split()).strip("\"'“”")


def _span(typed: str, now: datetime) -> Period:
    """The stretch of time that one expression names. An instant is a span of no length."""
    try:
        span = calendar_span(typed, now) or _instant(typed, now) or duration_span(typed, now)
    except (ValueError, OverflowError):
        span = None
    except InvalidRequestError as error:
        raise UserError(str(error)) from None
    if span is None or span[0].year not in YEARS:
        raise UserError(f"“{typed}” is not a date or period that I can read. Try {EXAMPLES}.")
    return _in_utc(Period(*span))


def _in_utc(period: Period) -> Period:
    """Two times in one zone compare by the wall clock, which skips and repeats an hour a year."""
    return Period(period.start.astimezone(UTC), period.end.astimezone(UTC))


def _instant(typed: str, now: datetime) -> Span | None:
    if typed == "now":
        moment = now
    elif stamp := re.fullmatch(r"<t:(\d+)(?::[a-z])?>", typed):
        moment = datetime.fromtimestamp(int(stamp[1]), UTC)
    elif re.match(r"\d{4}-\d\d-\d\d[t ]\d\d:\d\d(?! ?[ap]m)", typed):
        moment = datetime.fromisoformat(re.sub(r" ?(utc|gmt)$", "z", typed).upper())
        moment = moment.replace(tzinfo=moment.tzinfo or now.tzinfo)
    elif (parts := _DAY_AND_TIME.fullmatch(typed)) and (day := parse_day(parts[1], now.date())):
        moment = datetime.combine(day, parse_time_of_day(parts[2]), now.tzinfo)
    elif re.fullmatch(r"\d{1,2}(:\d\d ?([ap]m)?| ?[ap]m)|noon|midnight", typed):
        moment = datetime.combine(now.date(), parse_time_of_day(typed), now.tzinfo)
        if moment.timestamp() > now.timestamp():
            moment -= timedelta(days=1)
    else:
        return None
    return moment, moment
