from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.commands.options import timetable_from
from bot.errors import UserError
from bot.schedules.store import Schedule
from bot.schedules.timetable import parse_cron, repeating

BERLIN = ZoneInfo("Europe/Berlin")


def utc(text):
    return datetime.fromisoformat(f"2026-{text}Z")


def test_a_time_that_spring_skips_is_due_once_at_the_change():
    nightly = repeating(time(2, 30), BERLIN)
    skipped = nightly.after(utc("03-28 12:00"))
    assert skipped == utc("03-29 01:00")
    assert nightly.after(skipped) == utc("03-30 00:30")
    assert nightly.before(skipped) == utc("03-28 01:30")


def test_a_time_that_autumn_repeats_is_due_once():
    nightly = repeating(time(2, 30), BERLIN)
    assert nightly.after(utc("10-24 12:00")) == utc("10-25 00:30")
    for during in ("00:30", "01:10", "01:30"):
        assert nightly.after(utc(f"10-25 {during}")) == utc("10-26 01:30")


@given(
    zone=st.sampled_from(["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "UTC"]),
    cron=st.sampled_from(["30 2 * * *", "0 0 * * *", "15 * * * *", "0 1,2,3 * * 0", "0 9 L * *"]),
    start=st.sampled_from(["03-27", "04-03", "09-04", "10-02", "10-23"]),
    steps=st.lists(st.tuples(st.integers(1, 3000), st.booleans()), max_size=12),
)
def test_periods_join_whenever_the_bot_runs_or_is_asked(zone, cron, start, steps):
    timetable, now = parse_cron(cron, ZoneInfo(zone)), utc(f"{start} 12:00")
    schedule = Schedule(1, timetable, timetable.after(now))
    for minutes, on_request in steps:
        now += timedelta(minutes=minutes)
        if on_request or schedule.due_at <= now:
            period = schedule.period(now, on_request=on_request)
            assert period.start < period.end <= now
            assert schedule.covered_to in (None, period.start)
            schedule = Schedule(1, timetable, timetable.after(period.end), covered_to=period.end)
        assert schedule.due_at > now


def test_a_first_summary_on_request_has_the_usual_length():
    timetable, now = repeating(time(9), BERLIN), utc("06-01 07:10")
    period = Schedule(1, timetable, timetable.after(now)).period(now, on_request=True)
    assert (period.start, period.end) == (now - timedelta(1), now)


@pytest.mark.parametrize(
    ("options", "described"),
    [
        ({}, "every day at 09:00 (Europe/Berlin)"),
        ({"time": "5pm", "timezone": "new york"}, "every day at 17:00 (America/New_York)"),
        ({"repeat": "weekly"}, "every Monday at 09:00 (Europe/Berlin)"),
        ({"weekday": 0}, "every Monday at 09:00 (Europe/Berlin)"),
        ({"weekday": 6}, "every Sunday at 09:00 (Europe/Berlin)"),
        ({"cron": "@weekly"}, "every Sunday at 00:00 (Europe/Berlin)"),
        ({"cron": " `0  9 * * MON-FRI` "}, "on the cron line `0 9 * * mon-fri` (Europe/Berlin)"),
    ],
)
def test_options_as_admins_give_them(options, described):
    timetable = chosen(options)
    assert str(timetable) == described
    if "Sunday" in described:
        assert timetable.after(datetime(2026, 1, 1, tzinfo=UTC)).astimezone(BERLIN).weekday() == 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cron": "* * * * *"}, "once an hour at most"),
        ({"cron": "0 0 9 * * *"}, "five fields"),
        ({"cron": "0 25 * * *"}, "Bad hour"),
        ({"cron": "0 9 30 2 *"}, "Bad day-of-month"),
        ({"cron": "0 9 */31 2 1#5"}, "never due"),
        ({"cron": "0 " * 60}, "up to 100 characters"),
        ({"cron": "0 9 * * *", "time": "10:00"}, "one or the other"),
        ({"repeat": "daily", "weekday": 0}, "no weekday"),
        ({"timezone": "Mars/Olympus"}, "time zone"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(options, cause):
    with pytest.raises(UserError, match=cause):
        chosen(options)


@given(st.lists(st.text("0123456789*/,-#LW²", min_size=1, max_size=4), min_size=5, max_size=5))
def test_any_cron_line_is_refused_or_works(fields):
    try:
        timetable = parse_cron(" ".join(["0", *fields[1:]]), BERLIN)
    except UserError:
        return
    now = utc("01-01 00:00")
    assert timetable.before(now) < now < timetable.after(now)


def chosen(options):
    return timetable_from(
        BERLIN, **dict.fromkeys(["repeat", "time", "weekday", "timezone"]) | options
    )
