import asyncio
import itertools
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.assistant.budget import Payer
from bot.assistant.sizing import estimate
from bot.assistant.summaries import reading, summariser
from bot.assistant.summaries.reading import Brief
from bot.assistant.summaries.stages import StageStore
from bot.assistant.time_marks import as_readable
from bot.config.settings import Settings
from bot.options.times import Period
from bot.runtime.services import Services
from searchlib import Author, Channel, Message, Scope, Server
from tests.fakes.chat import Blocked, Calls, Cut, Error, Hang
from tests.fakes.note_taker import faithful, merges, stages

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
WEEK = Brief("Summary", Period(MONDAY, MONDAY + timedelta(7)))
GENERAL, HELP, SECRET = 10, 11, 12
MEMBER, STAFF = Scope(frozenset({GENERAL, HELP})), Scope(frozenset({GENERAL, HELP, SECRET}))
_ids = itertools.count(1000)


def said(text, channel=GENERAL, day=0, hour=12, author=1, **fields):
    sent_at = MONDAY + timedelta(days=day, hours=hour)
    return Message(next(_ids), channel, Author(author, f"user{author}"), text, sent_at, **fields)


def busy_day(news, channel=GENERAL, day=0, count=220):
    chatter = [
        said(f"chatter {channel}.{day}.{n} " + "and so on " * 5, channel, day, author=n % 5 + 1)
        for n in range(count)
    ]
    return [*chatter, said(news, channel, day)]


@pytest.fixture(autouse=True)
async def server(library):
    await library.writer.put_servers([Server(1, "Town")])
    names = {GENERAL: "general", HELP: "help", SECRET: "zorblax-room"}
    await library.writer.put_channels(Channel(key, 1, name) for key, name in names.items())


@pytest.fixture
def summarise(library, assistant_on):
    async def run(model, scope=MEMBER, brief=WEEK, **settings):
        async def scopes():
            return scope() if callable(scope) else scope

        assistant = await assistant_on(model, chat_fallback_model="none", **settings)
        services = Services(Settings(), library, assistant)
        summary = await services.summariser.summarise(brief, scopes, Payer(1))
        return as_readable("\n".join(line.text for line in summary.cited.lines), UTC)

    return run


async def stored(library):
    return " ".join(notes for (notes,) in await library.database.rows("SELECT notes FROM stages"))


async def test_every_message_reaches_the_model_once_and_news_survives_each_stage(
    library, each_model, summarise
):
    days = [
        busy_day(f"NEWS {channel}.{day}", channel, day, count=500 if day == 1 else 60)
        for day in range(3)
        for channel in (GENERAL, HELP)
    ]
    small = [said(f"chatter small.{n} " + "x" * 1200, day=3 + n // 2) for n in range(8)]
    outside = [said("NEWS early", day=-1), said("NEWS late", day=7, hour=0)]
    await library.writer.put_messages([*itertools.chain(*days), *small, *outside])
    each_model.always(faithful)

    text = await summarise(each_model, chat_context_tokens=6000)

    seen = re.findall(r"chatter \S+", "\n".join(each.text for each in each_model.requests))
    assert len(seen) == len(set(seen)) == 2 * (500 + 120) + 8
    assert all(f"- {day[-1].text}⟦{day[-1].id}⟧" in text for day in days)
    assert "early" not in each_model.sent
    assert "NEWS late" not in each_model.sent
    assert "1,254 messages in 2 channels and threads, 2 Mar 2026 to 8 Mar 2026 (UTC)." in text
    assert merges(each_model)
    assert max(len(each.system + each.text) for each in each_model.requests) < 6000 * 3
    for stage in stages(each_model):
        assert not stage.tools
        assert len(set(re.findall(r"chatter (\d+\.\d+)", stage.text))) <= 1


async def test_requests_shrink_for_a_dense_script_and_again_if_the_server_asks(
    library, gemini, summarise
):
    chatter = [said(f"chatter {n} " + "渡轮黎明出发" * 20) for n in range(60)]
    await library.writer.put_messages([*chatter, said("NEWS at dawn")])
    gemini.context = 4096
    gemini.script(Error(413))
    gemini.always(faithful)

    assert "- NEWS at dawn⟦" in await summarise(gemini)

    tokens = [estimate(each.system + each.text) for each in stages(gemini)]
    assert 4096 * 0.8 > tokens[0] > tokens[-2] * 1.3


async def test_stages_serve_the_next_reader_and_carry_nothing_of_the_first(
    library, gemini, summarise
):
    await library.writer.put_messages(
        [*busy_day(f"NEWS: see <#{SECRET}>"), *busy_day("NEWS zorblax", SECRET)]
    )
    gemini.always(faithful)
    personal = replace(WEEK, member_id=1, topics=("zorblax",))
    assert "NEWS zorblax" in await summarise(gemini, STAFF, personal)
    assert len(stages(gemini)) == 2

    gemini.requests.clear()
    text = await summarise(gemini, MEMBER)

    [final] = gemini.requests
    assert "NEWS: see" in text
    assert "zorblax" not in text + str(final.raw)


async def test_the_operators_stage_of_unconfirmed_imports_never_serves_a_member(
    library, gemini, summarise
):
    day = busy_day("NEWS plain")
    day[100] = replace(day[100], text="NEWS zorblax", confirmed=False)
    await library.writer.put_messages(day)
    gemini.always(faithful)
    assert "zorblax" in await summarise(gemini, replace(MEMBER, unconfirmed=True))

    gemini.requests.clear()
    text = await summarise(gemini, MEMBER)

    assert "NEWS plain" in text
    assert "zorblax" not in text + str([each.raw for each in gemini.requests])


CHANGES = {
    "edit": lambda library, m: library.writer.put_messages(
        [replace(m, text="NEWS calm", edited_at=m.sent_at + timedelta(hours=1))]
    ),
    "delete": lambda library, m: library.writer.delete_messages([m.id]),
    "opt out": lambda library, m: library.rules.opt_out(1, m.author.id),
    "exclude": lambda library, m: library.rules.exclude(m.channel_id),
    "delete channel": lambda library, m: library.writer.delete_channel(m.channel_id),
}


@pytest.mark.parametrize("change", CHANGES)
async def test_a_stage_is_erased_with_its_message_and_the_others_stay(
    library, gemini, summarise, change
):
    day = [*busy_day("NEWS plain"), regretted := said("NEWS regretted", author=9)]
    await library.writer.put_messages(day + busy_day("NEWS other", HELP))
    gemini.always(faithful)
    await summarise(gemini)
    assert "regretted" in await stored(library)

    await CHANGES[change](library, regretted)

    assert "regretted" not in await stored(library)
    assert "NEWS other" in await stored(library)


async def test_a_message_erased_while_the_model_reads_is_neither_kept_nor_shown(
    library, gemini, summarise
):
    day = [*busy_day("NEWS plain"), regretted := said("NEWS regretted")]
    await library.writer.put_messages(day)

    async def meanwhile(request):
        await library.writer.delete_messages([regretted.id])
        return faithful(request)

    gemini.script(meanwhile, faithful)
    text = await summarise(gemini)

    assert "NEWS plain" in text
    assert "regretted" not in text + await stored(library)
    assert "regretted" not in gemini.requests[-1].text


async def test_a_period_is_not_quiet_because_all_that_the_model_cited_was_erased(
    library, gemini, summarise
):
    await library.writer.put_messages([regretted := said("NEWS regretted"), said("lunch?", HELP)])

    async def meanwhile(request):
        await library.writer.delete_messages([regretted.id])
        return faithful(request)

    gemini.script(meanwhile)
    text = await summarise(gemini)

    assert "the sources changed" in text
    assert "lunch?" in text
    assert "regretted" not in text


async def test_a_late_message_makes_only_its_own_day_be_read_again(library, gemini, summarise):
    await library.writer.put_messages(busy_day("NEWS one") + busy_day("NEWS two", day=1))
    gemini.always(faithful)
    await summarise(gemini)
    await library.writer.put_messages([said("NEWS three", day=1, hour=20)])

    assert re.findall("NEWS (\\w+)", await summarise(gemini)) == ["one", "two", "three"]
    assert len(stages(gemini)) == 3


async def test_stages_expire(library, gemini, summarise, monkeypatch):
    await library.writer.put_messages(busy_day("NEWS one"))
    gemini.always(faithful)
    await summarise(gemini)
    now = library.clock()
    for days, kept in ((44, True), (46, False)):
        monkeypatch.setattr(library, "clock", lambda days=days: now + timedelta(days))
        await StageStore(library).prune()
        assert bool(await stored(library)) is kept


async def test_access_lost_meanwhile_means_writing_again_and_not_dropping_lines(
    library, gemini, summarise
):
    await library.writer.put_messages([said("NEWS plain"), said("zorblax", SECRET)])
    gemini.script("topic: The secret is zorblax [m1]", faithful)

    text = await summarise(gemini, lambda: MEMBER if gemini.requests else STAFF)

    assert "NEWS plain" in text
    assert "zorblax" not in text
    assert "1 message," in text


async def test_tools_stay_inside_the_summarys_channels_and_period(library, gemini, summarise):
    await library.writer.put_messages(
        [said("lunch before", day=-1), said("lunch within"), said("lunch elsewhere", HELP)]
    )
    await library.sync()
    calls = Calls(("search_messages", {"phrasings": ["lunch"]}), ("list_messages", {}))
    gemini.script(calls, "decision: Lunch [m1]")

    text = await summarise(gemini, brief=replace(WEEK, channel_ids=frozenset({GENERAL})))

    assert re.search(r"Decisions\n- Lunch⟦\d+⟧$", text)
    assert "Topics" not in text
    last = gemini.requests[-1]
    assert sorted(last.tools) == ["get_message_context", "list_messages", "search_messages"]
    assert [re.findall(r"lunch \w+", each) for each in last.results] == [["lunch within"]] * 2


async def test_one_blocked_day_is_named_and_the_rest_is_summarised(library, gemini, summarise):
    await library.writer.put_messages(busy_day("NEWS plain") + busy_day("vile", HELP, day=1))
    gemini.always(lambda request: Blocked(True) if "vile" in request.text else faithful(request))

    text = await summarise(gemini)

    assert "NEWS plain" in text
    assert "would not summarise them: 221 messages in #help on 3 Mar 2026." in text


@pytest.mark.parametrize(
    ("step", "settings", "reason"),
    [
        (None, {"chat_provider": "none"}, "no language model is set up"),
        (None, {"daily_token_budget": 8000}, "today's model budget is spent"),
        (Error(503), {}, "the model could not be reached"),
        (Error(429, daily=True), {}, "the model's quota is used up"),
        (Blocked(), {}, "the model declined to answer"),
        ("A fine week was had by all.", {}, "the model gave no usable answer"),
    ],
)
async def test_without_a_working_model_the_most_discussed_conversations_are_labelled_so(
    library, gemini, summarise, step, settings, reason
):
    await library.writer.put_messages(busy_day("the end", count=60) + busy_day("x", HELP, day=1))
    gemini.always(step)  # with None, any request fails the test

    lines = (await summarise(gemini, **settings)).splitlines()

    assert lines[2:4] == [
        f"This is not a written summary, because {reason}.",
        "Most-discussed conversations",
    ]
    assert [line.partition("⟦")[0].split(",")[0] for line in lines if line.startswith("#")] == [
        "#help · 221 messages from 5 people",
        "#general · 61 messages from 5 people",
    ]


async def test_a_summary_that_ran_out_of_time_carries_on_when_asked_again(
    library, gemini, summarise, monkeypatch
):
    await library.writer.put_messages(busy_day("NEWS plain"))
    limits = []
    timeout_at = asyncio.timeout_at
    monkeypatch.setattr(
        summariser.asyncio, "timeout_at", lambda at: limits.append(timeout_at(at)) or limits[-1]
    )

    def run_out(_):
        limits[0].reschedule(0)
        return Hang()

    gemini.script(faithful, run_out, faithful)
    assert "ran out of time" in await summarise(gemini)
    assert "NEWS plain" in await summarise(gemini)
    assert len(stages(gemini)) == 1


async def test_whatever_is_missing_is_said(library, gemini, summarise, monkeypatch):
    monkeypatch.setattr(reading, "MAX_MESSAGES", 2)
    await library.writer.put_messages(said(f"NEWS {day}", day=day) for day in range(3))
    await library.writer.set_loaded_back_to({HELP: MONDAY + timedelta(1)})
    gemini.script(Cut("topic: NEWS 1 [m1]\ntopic: And th"))

    text = await summarise(gemini)

    assert "leaves out everything before 3 Mar 2026 12:00" in text
    assert "messages from before 3 Mar 2026 00:00 may be missing" in text
    assert "some points are missing" in text
    assert "And th" not in text


async def test_a_hidden_channels_backfill_is_not_mentioned_and_silence_costs_nothing(
    library, gemini, summarise
):
    await library.writer.put_messages([said("zorblax", SECRET)])
    await library.writer.set_loaded_back_to({SECRET: MONDAY + timedelta(1)})
    assert await summarise(gemini) == "Summary\nNo messages, 2 Mar 2026 to 8 Mar 2026 (UTC)."


@pytest.mark.parametrize(
    ("posted", "now", "expected"),
    [
        ([-50, 9], 18, -50),  # the morning's "I'm back" does not count
        ([-50, -1.1], -0.9, -50),  # nor one from just before midnight in Berlin
        ([-50, -5], 9, -5),
        ([9], 18, 18 - 7 * 24),
    ],
)
async def test_the_last_visit_is_the_last_message_before_today(library, posted, now, expected):
    await library.writer.put_messages(said("hi", hour=hour) for hour in posted)
    now, berlin = MONDAY + timedelta(hours=now), ZoneInfo("Europe/Berlin")
    visit = await reading.last_visit(library.reader, MEMBER, 1, now, berlin)
    assert visit.replace(microsecond=0) == MONDAY + timedelta(hours=expected)


async def test_notes_and_the_summary_are_asked_for_in_the_messages_language(
    library, gemini, summarise
):
    text = "NEWS Die Werkstatt ist heute nicht geöffnet, weil wir keinen Strom haben. " * 20
    await library.writer.put_messages([said(text) for _ in range(15)])
    gemini.always(faithful)
    await summarise(gemini)
    assert len(stages(gemini)) == 1
    assert all("which seems to be German." in each.text for each in gemini.requests)
