from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.errors import UserError
from bot.options.times import parse_moment, parse_period, parse_time_of_day, parse_zone
from searchlib.text.dates import named_period

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2026, 12, 9, 15, 30, tzinfo=BERLIN)  # a Wednesday


def local(text):
    return NOW if text == "now" else datetime.fromisoformat(text).replace(tzinfo=BERLIN)


@pytest.mark.parametrize(
    ("spellings", "start", "end"),
    [
        ("24h|24 Hours|1d|last 24h|the past day|a day ago|day", "2026-12-08 15:30", "now"),
        ("90m|1.5h|1h30m|1h 30min", "2026-12-09 14:00", "now"),
        ("2w|last 2 weeks|14 days ago", "2026-11-25 15:30", "now"),
        ("today|wednesday|Dec 9", "2026-12-09", "2026-12-10"),
        (" Yesterday |tue|last tuesday", "2026-12-08", "2026-12-09"),
        ("last wednesday", "2026-12-02", "2026-12-03"),
        ("this week", "2026-12-07", "2026-12-14"),
        ("last week", "2026-11-30", "2026-12-07"),
        ("last month|2026-11|nov|November 2026", "2026-11-01", "2026-12-01"),
        ("2025|last year", "2025-01-01", "2026-01-01"),
        ("2026-12-01|2026/12/1|20261201|1 Dec 2026|December 1st, 2026", "2026-12-01", "2026-12-02"),
        ("25.11.2026|11/25/2026|25-Nov-2026", "2026-11-25", "2026-11-26"),
        ("25 dec", "2025-12-25", "2025-12-26"),
        ("2026-12-01..2026-12-03|dec 1 to dec 3|1 dec – 3 dec", "2026-12-01", "2026-12-04"),
        ("monday to tuesday|between monday and yesterday", "2026-12-07", "2026-12-09"),
        ("3d to 1d", "2026-12-06 15:30", "2026-12-08 15:30"),
        ("since monday|monday..|monday to now", "2026-12-07", "now"),
        ("yesterday 5pm|2026-12-08 17:00|2026-12-08T16:00:00Z|17:00", "2026-12-08 17:00", "now"),
        ("<t:1796745600:R>|2026-12-08 16:00 UTC|2026-12-08 5:00 pm", "2026-12-08 17:00", "now"),
    ],
)
def test_periods(spellings, start, end):
    for text in spellings.split("|"):
        period = parse_period(text, NOW, BERLIN)
        assert (period.start, period.end) == (local(start), local(end)), text


@pytest.mark.parametrize(
    "text", ["today", "yesterday", "this week", "last week", "past week", "last month", "3 June"]
)
def test_a_date_means_the_same_in_an_option_and_in_a_phrasing(text):
    period = parse_period(text, NOW, NOW.tzinfo)
    assert named_period(f"what broke {text}?", NOW) == (period.start, period.end, text)


def test_a_day_follows_the_clocks_and_24h_does_not():
    now = datetime(2026, 10, 25, 12, tzinfo=BERLIN)
    today = parse_period("today", now, BERLIN)
    assert today.end - today.start == timedelta(hours=25)
    assert now.astimezone(UTC) - parse_moment("24h", now, BERLIN) == timedelta(hours=24)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("03/04/2026", "could be 2026-04-03 or 2026-03-04"),
        ("2026-02-30", "not a date"),
        ("7", "not a date"),
        ("", "not a date"),
        ("99999999999d", "not a date"),
        ("today to last week", "does not start before it ends"),
        ("0h", "does not start before it ends"),
        ("1" * 101, "up to 100 characters"),
    ],
)
def test_what_cannot_be_read_is_refused(text, words):
    with pytest.raises(UserError, match=words):
        parse_period(text, NOW, BERLIN)


@given(st.lists(st.sampled_from([*"0129-/.: dhy", "2026", "9999", "dec", " to ", "pm", "last "])))
def test_any_text_gives_a_period_or_a_plain_refusal(pieces):
    with suppress(UserError):
        period = parse_period("".join(pieces), NOW, BERLIN)
        assert period.start < period.end


def test_times_of_day():
    for text in ("21:00", "9pm", "9 P.M.", "21h", "21.00", "2100", "21"):
        assert parse_time_of_day(text) == time(21), text
    assert (parse_time_of_day("12am"), parse_time_of_day("noon")) == (time(0), time(12))
    for text in ("25:00", "13pm", "9:60", "soon"):
        with pytest.raises(UserError, match="not a time of day"):
            parse_time_of_day(text)


def test_zones():
    assert parse_zone(" europe/berlin").key == parse_zone("Berlin").key == "Europe/Berlin"
    assert parse_zone("new york").key == "America/New_York"
    for text, hours in (("UTC+2", 2), ("gmt-5", -5), ("+02:00", 2), ("utc", 0)):
        assert NOW.astimezone(parse_zone(text)).utcoffset() == timedelta(hours=hours)
    for text in ("Mars/Olympus", "../../etc/passwd", ""):
        with pytest.raises(UserError, match="time zone"):
            parse_zone(text)


def test_a_time_of_day_is_in_the_past_while_the_clocks_change():
    autumn = datetime(2026, 10, 25, 1, 15, tzinfo=UTC)  # the second 02:15 in Berlin
    assert parse_period("2:30", autumn, BERLIN).start == autumn - timedelta(minutes=45)
    spring = datetime(2026, 3, 29, 1, 15, tzinfo=UTC)  # 03:15, on a day with no 02:30
    assert parse_period("2:30", spring, BERLIN).start == datetime(2026, 3, 28, 1, 30, tzinfo=UTC)


def test_a_range_includes_its_last_day_at_the_stroke_of_midnight():
    midnight = local("2026-12-09")
    assert parse_period("monday to yesterday", midnight, BERLIN).end == midnight
