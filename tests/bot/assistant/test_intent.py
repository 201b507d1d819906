from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.assistant.intent import HERE, read_question, timeless

ZONE = ZoneInfo("Asia/Tokyo")
NOW = datetime(2027, 1, 20, 8, tzinfo=ZONE)  # a Wednesday; still Tuesday in UTC


def days(period):
    """The first and the last."""
    ends = period and (period.start, period.end - timedelta(seconds=1))
    return ends and " ".join(f"{each.astimezone(ZONE):%m-%d}" for each in ends)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("What happened yesterday in #x?", "01-19 01-19"),
        ("anything new this week?", "01-18 01-24"),
        ("What did I miss since Monday?", "01-18 01-20"),
        ("recap between 3 Jan and 5 Jan please", "01-03 01-05"),
        ("what's been going on over the weekend", "01-16 01-17"),
        ("catch me up on #x", None),
        ("anything in #x?", None),
        ("latest status", None),
        ("Was ist hier passiert?", None),
        ("Que s'est-il passé hier ?", "01-19 01-19"),
        ("Что было на прошлой неделе?", "01-11 01-17"),
        ("昨天发生了什么？", "01-19 01-19"),
    ],
)
def test_a_question_with_no_subject_asks_for_a_summary(text, expected):
    intent = read_question(text, NOW)
    assert (intent.summary, days(intent.period)) == (True, expected)


@pytest.mark.parametrize(
    "text",
    [
        "Is the server down today?",
        "how do I update?",
        "latest status of the kiln",
        "What's happening this weekend?",
        "who said that?",
        "What happened to #old?",
        "what happened to the kiln yesterday",
        "What is #dev?",
        "hello",
        "?",
    ],
)
def test_any_other_question_does_not(text):
    assert not read_question(text, NOW).summary


def test_a_follow_up_may_have_its_subject_in_what_it_follows():
    for text, summary in (("what happened?", False), ("and today?", False), ("news today?", True)):
        assert read_question(text, NOW).summary
        assert read_question(text, NOW, follows=True).summary is summary


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("What did Bo say about the kiln yesterday?", "01-19 01-19"),
        ("What broke yesterday?", "01-19 01-26"),
        ("What broke 3 days ago?", "01-17 01-24"),
        ("Where was Bo on 10 December?", "12-03 12-17"),
        ("Is the shop open today?", "01-13 01-20"),
        ("When is the party on 20 March?", None),
        ("who said they would come this weekend?", None),
        ("What did we use before March 2026?", None),
        ("why did `cron` fail: 2027-01-03 10:00 exit 1", None),
        ('who sang "Yesterday"?', None),
    ],
)
def test_a_date_is_when_the_thing_happened_unless_the_question_is_about_speech(text, expected):
    assert days(read_question(text, NOW).said_in) == expected


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("wifi tips in #help-desk and <#12>.", ["#help-desk", "<#12>"]),
        ("what was the fix in #💬│chat.", ["#💬│chat"]),
        ("the fix in this thread", [HERE]),
        ("What did mods say about the rules in #help?", ["#help"]),
        ("What is #dev for?", []),
        ("Can I post memes in #general?", []),
        ("who fixed #123 in C#, with `#include` or https://a.test/#top", []),
    ],
)
def test_a_channel_narrows_unless_it_is_the_subject(text, names):
    assert [place.name for place in read_question(text, NOW).places] == names


def test_some_words_prefer_recent_messages():
    for text in ("when is the next call?", "Latest status", "is it still broken", "最新的版本"):
        assert read_question(text, NOW).recent
    assert not read_question("How do I install nextcloud?", NOW).recent


@pytest.mark.parametrize(
    "lead_up", ["What did people say about", "what was said about", "has anyone mentioned"]
)
def test_the_words_that_ask_who_spoke_are_set_aside_whole(lead_up):
    assert read_question(f"{lead_up} the kiln yesterday?", NOW).asides == (lead_up, "yesterday")


def test_a_subject_is_also_searched_for_without_its_words_for_the_latest():
    assert timeless("When is the Next call?").split() == ["When", "is", "the", "call?"]
    assert timeless("what is next?") == timeless("when is the call?") == ""
