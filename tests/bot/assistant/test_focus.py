"""Questions that name a channel or a period, through the asking service."""

from dataclasses import replace
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.assistant.question import Outcome, Question
from bot.assistant.summaries.conversations import LONG_THREAD
from bot.assistant.time_marks import as_readable
from bot.config.settings import Settings
from bot.runtime.services import Services
from tests.fakes.note_taker import faithful
from tests.tools.history import (
    BO,
    EVERYWHERE,
    HELP,
    PUBLIC,
    SERVER,
    STAFF,
    START,
    THREAD,
    message,
    store,
)

DAY = 24 * 60  # a message's id is its minute
NOW = START + timedelta(days=150)  # noon on 30 April 2027
OLD, YESTERDAY, LATE, TODAY = 1, 149 * DAY, 149 * DAY + 11 * 60 + 30, 150 * DAY - 60
HISTORY = [
    message(OLD, "The printer broke yesterday, that is what happened", HELP),
    message(5 * DAY, "The kiln is in the cellar"),
    message(YESTERDAY, "The printer has a paper jam", HELP, BO),
    message(YESTERDAY + 100, "Who wants the printer table?"),
    message(YESTERDAY + 200, "The zorblax printer is secret", STAFF),
    message(LATE, "The build is green again", THREAD),
    message(TODAY, "What a fine picnic that was", author=BO),
]


@pytest.fixture
async def ask(library, assistant_on, monkeypatch):
    await store(library, *HISTORY)
    monkeypatch.setattr(library, "clock", lambda: NOW)

    async def scopes():
        return PUBLIC

    async def run(text, model=None, zone=None, **fields):
        services = Services(Settings(), library, await assistant_on(model))
        if zone:
            await services.zones.set(SERVER, ZoneInfo(zone))
        question = Question(text, "Ada", SERVER, 101, **fields)
        response = (await services.asking.ask(question, scopes)).response
        text = as_readable("\n".join(line.text for line in response.cited.lines), UTC)
        return set(response.cited.sources), text, response

    return run


async def test_a_named_channel_and_period_narrow_the_search_and_the_reply_says_so(ask):
    for place in ("#help", f"<#{HELP}>", "the help channel"):
        shown, text, _ = await ask(f"What was said about the printer in {place} yesterday?")
        assert shown == {YESTERDAY}
        assert "Searched the messages in #help dated 29 Apr 2027 (UTC)." in text
    assert (await ask("How was the picnic yesterday?"))[0] == {TODAY}
    assert (await ask("printer in this channel", channel_id=HELP))[0] == {OLD, YESTERDAY}
    assert HELP in (await ask("unicorns in #help"))[2].basis.channels


async def test_what_lies_outside_is_shown_only_if_nothing_is_inside_and_is_labelled(ask):
    shown, text, _ = await ask("Where was the kiln last week?")
    assert shown == {5 * DAY}
    assert "so this is from other times." in text
    assert (await ask("Did anyone mention the kiln yesterday?"))[0] == set()
    assert (await ask("Who won yesterday?"))[0] == set()  # an old message has only that word
    shown, text, _ = await ask("kiln in #help")
    assert shown == {5 * DAY}
    assert "No message in #help matched, so this is from elsewhere." in text


async def test_a_question_with_no_subject_is_a_summary_in_the_servers_zone(ask):
    shown, text, response = await ask("What happened yesterday in #help?")
    assert (shown, response.outcome) == ({YESTERDAY, LATE}, Outcome.FOUND)
    assert text.startswith("Summary of #help\n2 messages")
    assert (await ask("¿Qué pasó ayer en #help?", zone="Europe/Berlin"))[0] == {YESTERDAY}

    shown, text, response = await ask("anything new in #general today?", message_id=TODAY)
    assert (shown, response.outcome) == (set(), Outcome.NOTHING)
    assert "The latest message is of 29 Apr 2027." in text


async def test_a_hidden_channel_is_treated_as_one_that_does_not_exist(ask):
    for question in ("What happened in {}?", "printer in {}"):
        hidden = await ask(question.format(f"<#{STAFF}>"))
        assert hidden == await ask(question.format("<#999>"))
        assert "No channel that I can search" in hidden[1]
        shown, text, _ = await ask(question.format("#zorblax-staff"))
        other = await ask(question.format("#zorblax-stuff"))
        assert (shown, text.replace("staff", "stuff")) == other[:2]
        assert YESTERDAY + 200 not in shown


async def test_a_model_is_told_the_filters_and_the_language(ask, gemini, library):
    gemini.always("Nada.")
    await ask("¿Por qué no funcionaba la impresora ayer en #help?", gemini)
    assert f"channel={HELP} (#help), after=2027-04-29T00:00" in gemini.requests[-1].text
    assert "language of the question, which seems to be Spanish." in gemini.requests[-1].text

    news = "NEWS Die Werkstatt ist heute nicht geöffnet, weil wir keinen Strom haben"
    await library.writer.put_messages([replace(message(TODAY + 1, news), author=BO)])
    gemini.always(faithful)
    shown, _, _ = await ask("What has been happening today?", gemini)
    assert shown == {TODAY + 1}
    assert "language of that question, which seems to be English." in gemini.requests[-1].text


async def test_a_summary_is_shared_only_where_all_that_it_counted_can_be_read(
    library, assistant_on, ask
):
    async def scopes():
        return EVERYWHERE

    asking = Services(Settings(), library, await assistant_on()).asking
    answered = await asking.ask(Question("What happened yesterday?", "Ada", SERVER, 101), scopes)
    assert await asking.share(answered.turn, PUBLIC, HELP) is None
    assert await asking.share(answered.turn, EVERYWHERE, STAFF)


async def test_the_next_call_is_the_new_one_though_only_an_old_message_says_next(ask, library):
    old, new = 2 * DAY, 147 * DAY
    await store(
        library,
        message(old, "The next call is on Tuesday at six"),
        message(new, "We meet again this Friday for the call"),
    )
    _, _, response = await ask("when is the next call?")
    assert [key for line in response.cited.lines for key in line.linked_ids] == [new, old]


async def test_news_of_a_long_thread_is_that_of_its_last_week(ask, library):
    old = [message(10 * DAY + n, "long ago", THREAD) for n in range(LONG_THREAD)]
    await store(library, *old)
    assert (await ask("anything new in this thread?", channel_id=THREAD))[0] == {LATE}


async def test_what_was_said_about_a_topic_is_not_judged_as_a_question(ask, library, monkeypatch):
    queries, search = [], library.search

    async def recorded(scope, query):
        queries.append((query.phrasings, query.question))
        return await search(scope, query)

    monkeypatch.setattr(library, "search", recorded)
    assert (await ask("what did people say about paper jams yesterday?"))[0] == {YESTERDAY}
    await ask("paper jams?")
    assert queries == [(("paper jams",), None), (("paper jams?",), True)]


async def test_a_question_about_what_a_member_said_needs_no_subject(ask):
    shown, text, _ = await ask("What did Bo say yesterday?")
    assert shown == {YESTERDAY}
    assert "Searched the messages dated 29 Apr 2027 (UTC)." in text
    assert (await ask("what has @bo been saying?"))[0] >= {YESTERDAY, TODAY}
    assert (await ask("What did Bo say about the picnic?"))[0] == {TODAY}
    assert (await ask("What did Zed say yesterday?"))[0] == set()
