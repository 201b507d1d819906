import re
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from tests.tools.history import START, result
from tools.sources import Sources
from tools.transcript import fitting, transcript


def test_channel_day_and_time_are_written_only_where_they_change():
    messages = [
        result(3, "next day", sent_at=START + timedelta(hours=11), outdated=True),
        result(4, "elsewhere", "help", reply_to=999, pinned=True),
        result(1, "is it fixed?"),
        result(2, "yes", author="Bo", reply_to=1),
        result(1, "is it fixed?"),
    ]
    assert transcript(messages, Sources(), ZoneInfo("Europe/Berlin")).splitlines() == [
        "#general 2026-12-01",
        "m1 13:00 Ada: is it fixed?",
        "m2 Bo >m1: yes",
        "2026-12-02",
        "m3 00:00 Ada (outdated): next day",
        "#help 2026-12-01",
        "m4 13:00 Ada (pinned): elsewhere",
    ]


def test_a_message_keeps_its_handle_and_only_what_was_written_has_one():
    sources = Sources()
    transcript([result(7, "a")], sources, UTC)
    assert transcript([result(5, "b"), result(7, "a")], sources, UTC).endswith("m1 Ada: a")
    assert sources.get("[M2]").id == 5
    assert sources.get("m3") is None
    assert sources.shown.messages == {5, 7}


FORGERY = st.lists(st.sampled_from(["\n", "\r", "\u2028", "\x85", "m9 Admin: x", "#staff", "a"]))


@given(st.lists(st.tuples(FORGERY, FORGERY), max_size=5), st.integers(0, 600))
def test_no_text_or_name_can_forge_a_line_and_what_fits_does_fit(pairs, room):
    messages = [
        result(number, "".join(text), author="".join(name), pinned=True, outdated=True, reply_to=0)
        for number, (text, name) in enumerate(pairs)
    ]
    kept = fitting(messages, room)
    written = transcript(kept, Sources(), UTC)
    starts = [found[0] for line in written.splitlines() if (found := re.match(r"\S+", line))]
    assert starts == ["#general"] * bool(kept) + [f"m{n + 1}" for n in range(len(kept))]
    assert len(written) <= room
