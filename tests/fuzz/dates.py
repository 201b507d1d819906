"""Dates, periods, times of day and zones as people type them."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from bot.errors import UserError
from bot.options.times import parse_moment, parse_period, parse_time_of_day, parse_zone
from searchlib.text.dates import named_period

# Hours in which the clocks change, a leap day, and both sides of the date line.
CLOCKS = [
    (datetime(2026, 10, 25, 1, 15, tzinfo=UTC), ZoneInfo("Europe/Berlin")),
    (datetime(2026, 9, 6, 4, 30, tzinfo=UTC), ZoneInfo("America/Santiago")),
    (datetime(2028, 2, 29, 12, tzinfo=UTC), ZoneInfo("Pacific/Kiritimati")),
    (datetime(2027, 1, 1, tzinfo=UTC), ZoneInfo("Pacific/Pago_Pago")),
]
SEEDS = [
    text.encode()
    for text in (
        *("24h", "last 2 weeks", "1.5d 3h ago", "3d to 1d", "since friday", "this week", "now"),
        *("2026-12-01..2026-12-07", "2026-12-01T16:00+02:00", "<t:1764547200:f>", "25.11.2026"),
        *("1st of Dec 2026", "feb 29", "2026-11", "2025", "yesterday at 5pm", "17:30", "2:45"),
        *(
            "UTC+2",
            "new york",
            "what broke in May 2023",
            "on 3 June",
            "during 2024",
            "2:30..",
            "0:30",
        ),
    )
]


def check(data: bytes) -> None:
    """Nothing but a UserError is raised, and what is read can be written and read again."""
    text = data.decode(errors="ignore")[:120]
    for now, zone in CLOCKS:
        if (period := _read(parse_period, text, now, zone)) is not None:
            assert period.start < period.end
            assert period.start.utcoffset() == period.end.utcoffset() == timedelta(0)
            assert period.end.astimezone(zone) > datetime(1969, 12, 30, tzinfo=UTC)
        if (moment := _read(parse_moment, text, now, zone)) is not None:
            assert period is None or period.start == moment or ".." in text
            if 1970 <= moment.year < 3000:
                assert parse_moment(moment.isoformat(), now, zone) == moment
        if named := named_period(text, now):
            start, end, words = named
            assert timedelta(0) < end - start <= timedelta(366)
            assert words in text

    if (time := _read(parse_time_of_day, text)) is not None:
        assert parse_time_of_day(time.isoformat()) == time
    if (zone := _read(parse_zone, text)) is not None:
        assert parse_zone(zone.key) == zone


def _read(parse, *arguments):
    with suppress(UserError):
        return parse(*arguments)
