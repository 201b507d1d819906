from datetime import UTC, datetime

import pytest

from searchlib.text.dates import named_period

NOW = datetime(2026, 6, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("the outage on 2025-03-04", "2025-03-04", "2025-03-05"),
        ("on the 3rd of June", "2026-06-03", "2026-06-04"),
        ("on 3 may we met", "2026-05-03", "2026-05-04"),
        ("Oct 9, 2023", "2023-10-09", "2023-10-10"),
        ("plans for December 2024", "2024-12-01", "2025-01-01"),
        ("in September", "2025-09-01", "2025-10-01"),
        ("during 2024", "2024-01-01", "2025-01-01"),
        ("what broke yesterday", "2026-06-14", "2026-06-15"),
        ("last week", "2026-06-08", "2026-06-15"),
        ("news This Week", "2026-06-15", "2026-06-22"),
        ("last month", "2026-05-01", "2026-06-01"),
        ("the past week", "2026-06-08", "2026-06-15"),
        ("the storm last night", "2026-06-14", "2026-06-15"),
        ("over the weekend", "2026-06-13", "2026-06-15"),
        ("on Friday", "2026-06-12", "2026-06-13"),
        ("3 days ago", "2026-06-12", "2026-06-13"),
        ("la semana pasada", "2026-06-08", "2026-06-15"),
        ("上个月的会议", "2026-05-01", "2026-06-01"),
    ],
)
def test_a_named_period_is_the_latest_that_fits(text, start, end):
    assert [f"{time:%Y-%m-%d}" for time in named_period(text, NOW)[:2]] == [start, end]


@pytest.mark.parametrize(
    "text",
    [
        "ask April",
        "we may march",
        "Visual Studio 2019",
        "python 3 may fail",
        "v1.3 march",
        "31 feb",
        "the last week of term",
        "Wer ist hier?",
        "ahoy",
    ],
)
def test_names_verbs_and_versions_are_not_dates(text):
    assert named_period(text, NOW) is None
