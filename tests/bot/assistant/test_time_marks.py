from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.assistant.lines import Cited, Kind, Line, plain, quote
from bot.assistant.time_marks import as_readable, day_mark, moment_mark, period_mark
from bot.commands.search_render import pages
from bot.mirror.text import MessageParts, compose_text
from bot.posting.render import parts
from searchlib import FoundBy, Hit, Mode, Query
from searchlib.search.outcome import Outcome
from tests.tools.history import result

TOKYO = ZoneInfo("Asia/Tokyo")
MIDNIGHT = datetime(2026, 12, 1, 15, tzinfo=UTC)  # in Tokyo
SECONDS = 1796137200


@pytest.mark.parametrize("kind", [kind for kind in Kind if kind is not Kind.PROSE])
def test_a_time_is_a_timestamp_in_discord_and_text_elsewhere(kind):
    week = period_mark(MIDNIGHT, MIDNIGHT + timedelta(7))
    text = f"{day_mark(MIDNIGHT)}, {moment_mark(MIDNIGHT)}, {week}"
    [part] = parts(Cited((Line(text, kind),), {}))
    stamps = f"<t:{SECONDS}:D>, <t:{SECONDS}:f>, <t:{SECONDS}:f> to <t:{SECONDS + 7 * 86400}:f>"
    assert stamps in part.content
    assert as_readable(text, TOKYO) == (
        "2 Dec 2026, 2 Dec 2026 00:00, 2 Dec 2026 to 8 Dec 2026 (Asia/Tokyo)"
    )
    assert as_readable(plain(text), TOKYO) == plain(text)  # nobody else's text can hold a mark


def test_members_timestamps_and_notices_come_back_as_timestamps():
    others = "2026-12-01 15:00 UTC+2, 2026-13-01 15:00 UTC, 1066-10-14 09:00 UTC"
    message = result(1, compose_text(MessageParts(f"raid at <t:{SECONDS}:R>. {others}"), {}))
    outcome = Outcome(Mode.KEYWORD, hits=[Hit(message, FoundBy.TEXT, 1)], loaded_back_to=MIDNIGHT)
    [page] = pages(Query(("raid",)), outcome.response(0, ()))
    [part] = parts(Cited((quote(message),), {1: message}))
    for text in (page, part.content):
        assert f"at <t:{SECONDS}:f>. {others}" in text
    assert f"loaded back to <t:{SECONDS}:f> so far" in page
