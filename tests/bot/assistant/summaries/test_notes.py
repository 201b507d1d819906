from datetime import UTC, datetime, timedelta

import pytest

from bot.assistant.lines import Line
from bot.assistant.summaries.notes import MAX_NOTE_CHARS, read_notes
from searchlib import Result
from tools.sources import Sources

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def message(number, author=1, minute=0, text="words", reply_to=None, channel=10):
    sent_at = NOON + timedelta(minutes=minute)
    return Result(number, 1, channel, "c", author, "a", sent_at, text, reply_to, False, False, 1)


def notes(text):
    sources = Sources()
    for number in range(101, 110):
        sources.handle(message(number, text="see https://example.org/docs"))
    return [line.text for line in read_notes(text, sources)]


@pytest.mark.parametrize(
    "text",
    [
        "decision: Ship on Friday. [m1]",
        "- **Decision:** Ship on Friday [m1].",
        "1. DECISION: Ship on Friday. [M1]",
        "Here is the summary.\n\n## Decisions\n* Ship on Friday. [m1]\n\nAnything else?",
        "**Key decisions:**\n- Ship on Friday.\n[m1]",
    ],
)
def test_a_note_is_read_however_the_model_dresses_it(text):
    assert notes(text) == ["decision: Ship on Friday.⟦101⟧"]


def test_a_label_holds_for_its_own_line_and_a_heading_for_those_below():
    assert notes("Unanswered questions\n- Who? [m1]\ntopic: Tea [m2]\n- When? [m3]") == [
        "question: Who?⟦101⟧",
        "topic: Tea⟦102⟧",
        "question: When?⟦103⟧",
    ]


def test_words_that_only_look_like_a_label_are_kept():
    assert notes("Ana's question: why? [m1]\nOff topic: cats [m2]") == [
        "topic: Ana's question: why?⟦101⟧",
        "topic: Off topic: cats⟦102⟧",
    ]


def test_a_line_without_a_real_source_is_dropped():
    assert notes("topic: Uncited\ntopic: Invented [m99]\ntopic: Forged ⟦101⟧\ntopic: [m1]") == []


def test_a_citation_cannot_hide_a_join_in_a_url():
    found = notes("topic: https://example.org/docs[m1]?leak=1 and htt[m1]ps:/[m1]/evil.test")
    assert found
    assert not any(joined in found[0] for joined in ("docs?leak", "https://evil"))


@pytest.mark.parametrize("filler", ["word ", "字"])
def test_a_long_note_is_cut_and_keeps_its_words_and_every_source(filler):
    [note] = notes(f"topic: {filler * 1000} [m1][m2][m3][m4][m5][m6]")
    assert MAX_NOTE_CHARS - 10 < len(note) < MAX_NOTE_CHARS + 50
    assert Line(note).source_ids == (101, 102, 103, 104, 105, 106)
    assert Line(note).linked_ids == (101, 102, 103, 104)
