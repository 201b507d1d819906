import re
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

from searchlib import Author
from tests.tools.history import (
    BO,
    EVERYWHERE,
    HELP,
    PUBLIC,
    SPY,
    STAFF,
    START,
    THREAD,
    message,
    store,
)
from tools.profiles import QUESTION, SUMMARY
from tools.sources import Sources
from tools.toolbox import Toolbox


def toolbox(library, profile=QUESTION, scope=PUBLIC, zone=UTC, period=None, sources=None):
    return Toolbox(library, scope, profile, sources or Sources(), zone, period)


def texts(output):
    assert not output.error, output.text
    return re.findall(r"^m\d+ .*?: (.*)$", output.text, re.MULTILINE)


async def test_each_profile_has_its_defaults_and_clamps_to_its_range(library):
    await store(library, *(message(n, f"widget number {n}") for n in range(1, 3102)))
    expected = {QUESTION: ((100, 200), (1000, 3000)), SUMMARY: ((10, 15), (50, 100))}
    for profile, ranges in expected.items():
        calls = [("search_messages", {"phrasings": ["widget"]}), ("list_messages", {})]
        for (name, arguments), (default, most) in zip(calls, ranges, strict=True):
            for limit, count in ((None, default), (10**30, most), (-4, 1)):
                output = await toolbox(library, profile).call(name, arguments | {"limit": limit})
                assert len(texts(output)) == count
                assert re.search(rf"^Cut to the \w+ {count}\b", output.text, re.MULTILINE)
        for arguments, count in (({}, 11), ({"before": 99, "after": -1}, 11), ({"after": 0}, 6)):
            call = toolbox(library, profile).call
            assert (
                len(texts(await call("get_message_context", {"message": 50} | arguments))) == count
            )


async def test_summaries_search_strictly_with_one_phrasing_and_shorter_texts(library):
    await store(library, message(1, "red widget " + "x" * 600), message(2, "blue gadget"))
    question, summary = toolbox(library), toolbox(library, SUMMARY)

    loose = {"phrasings": ["widget unicorn"]}
    assert len(texts(await question.call("search_messages", loose))[0]) == 501
    assert (await summary.call("search_messages", loose)).text == "Nothing matched."
    two = await summary.call("search_messages", {"phrasings": ["widget", "gadget"]})
    assert [len(text) for text in texts(two)] == [301]
    assert "after the first 1 were not used" in two.text

    assert "lookup" in [tool.name for tool in question.declarations]
    assert "lookup" not in [tool.name for tool in summary.declarations]
    assert (await summary.call("lookup", {"name": "general"})).error


async def test_a_period_binds_all_three_tools(library):
    await store(library, *(message(n, f"widget {n}") for n in range(1, 8)))
    period = (START + timedelta(minutes=3), START + timedelta(minutes=5))
    call = toolbox(library, SUMMARY, period=period).call
    wider = {"after": "2020-01-01", "before": "9999-12-31"}
    for name, arguments in [
        ("search_messages", {"phrasings": ["widget"]} | wider),
        ("list_messages", wider),
        ("get_message_context", {"message": "3"}),
    ]:
        assert texts(await call(name, arguments)) == ["widget 3", "widget 4"]
    assert (await call("get_message_context", {"message": "6"})).text == "No such message."


async def test_what_is_hidden_gets_the_same_reply_as_what_does_not_exist(library):
    await store(library, message(1, f"see <#{STAFF}>"), message(2, "zorblax plans", STAFF, SPY))
    call = toolbox(library).call
    for name, key, hidden, missing in [
        ("list_messages", "channel", "zorblax-staff", "nowhere"),
        ("list_messages", "channel", str(STAFF), "77"),
        ("list_messages", "channel", f"<#{STAFF}>", "<#77>"),
        ("list_messages", "author", "Zorblax", "Nobody"),
        ("list_messages", "author", str(SPY.id), "77"),
        ("list_messages", "mentioning", "Zorblax", "Nobody"),
        ("get_message_context", "message", "2", "77"),
        ("get_message_context", "message", f"https://discord.com/channels/1/{STAFF}/2", "m7"),
        ("lookup", "name", "zorbl", "nothing"),
        ("search_messages", "phrasings", "zorblax", "nothing"),
    ]:
        assert await call(name, {key: hidden}) == await call(name, {key: missing})
        opened = await toolbox(library, scope=EVERYWHERE).call(name, {key: hidden})
        assert "zorblax" in opened.text.lower() or key == "mentioning"
    assert texts(await call("list_messages", {})) == ["see #unknown"]


async def test_malformed_calls_come_back_as_errors_that_say_what_is_wrong(library):
    await store(library, message(1, "hello"))
    for name, arguments, hint in [
        ("drop_tables", {}, "There are: search_messages"),
        ("search_messages", "{not json", "one JSON object"),
        ("search_messages", {}, "phrasings: Field required"),
        ("search_messages", {"phrasings": [" "]}, "at least one phrasing"),
        ("search_messages", {"phrasings": [{"a": 1}]}, "phrasings.0"),
        ("search_messages", {"phrasings": ["é" * 201]}, "402 bytes long and the limit is 400"),
        ("search_messages", {"phrasings": ["a"], "scope": [STAFF]}, "scope: Extra inputs"),
        ("list_messages", {"limit": "many"}, "limit:"),
        ("list_messages", {"limit": float("nan")}, "limit:"),
        ("list_messages", {"after": "last week"}, "2026-12-01"),
        ("list_messages", {"after": "2026-12-01", "before": "2026-12-01"}, "the next day"),
        ("list_messages", {"past": "m99"}, "a cut list"),
        ("list_messages", {"channel": "gen"}, "Similar names: general"),
        ("list_messages", {"channel": "#"}, "No such channel"),
        ("list_messages", {"author": "9" * 19}, "No such member"),
        ("list_messages", {"author": "a\0\ud800"}, ""),
        ("get_message_context", {"message": "9" * 40}, "No such message"),
        ("lookup", {"name": "x" * 5000}, "at most 200"),
    ]:
        output = await toolbox(library).call(name, arguments)
        assert output.error, (name, arguments)
        assert hint in output.text
    extremes = {"after": "0001-01-01", "before": "9999-12-31T23:59-23:00", "author": None}
    assert texts(await toolbox(library).call("list_messages", extremes)) == ["hello"]


async def test_no_value_in_any_argument_raises(library):
    await store(library, message(1, "hello"))
    values = ["a\0b", "\ud800", "%_\\'", "-", '"', 0, -(10**30), 1e300, True, [], ["\0", "-"], {}]
    box = toolbox(library)
    for tool in box.declarations:
        valid = dict.fromkeys(tool.parameters["required"], "1")
        for name in tool.parameters["properties"]:
            for value in values:
                assert (await box.call(tool.name, valid | {name: value})).text.encode()


async def test_filters_take_names_and_the_servers_time(library):
    await store(
        library,
        message(1, "widget one https://example.org"),
        message(2, "widget two", HELP, BO, mentions=(101,), has_file=True),
        message(3, "widget three", THREAD, pinned=True),
        message(4, "widget four", author=Author(104, "Robot", bot=True)),
    )
    call = toolbox(library, zone=ZoneInfo("Asia/Tokyo")).call
    for arguments, numbers in [
        ({}, "one three two"),
        ({"channel": "#Help"}, "three two"),
        ({"author": "@ADA_L"}, "one three"),
        ({"after": "2026-12-01T21:02", "before": "2026-12-01T12:03Z"}, "two"),
        ({"bots": True}, "four one three two"),
        ({"pinned": True}, "three"),
        ({"pinned": True, "channel": "general"}, ""),
        ({"tag": "solved"}, "three"),
        ({"has_link": True}, "one"),
        ({"has_file": True}, "two"),
    ]:
        for name, more in (("list_messages", {}), ("search_messages", {"phrasings": "widget"})):
            found = texts(await call(name, arguments | more))
            assert sorted(text.split()[1] for text in found) == numbers.split()
    assert texts(await call("list_messages", {"mentioning": "ada"})) == ["widget two"]

    assert (await call("lookup", {"name": "HELP"})).text.splitlines() == [
        "text #help (id 11); topic: Escalate to #unknown",
        "thread #help with builds (id 12); tags: solved; 1 messages; last active 2026-12-01",
    ]
    assert (await call("lookup", {"name": "ada"})).text == "member Ada (@ada_l, id 101)"


async def test_a_cut_list_goes_on_without_gap_or_repeat_and_shows_only_what_fits(library):
    everything = [f"note {n:02}" for n in range(1, 21)]
    await store(library, *(message(n, text) for n, text in enumerate(everything, 1)))
    for oldest_first in (True, False):
        sources, read, past = Sources(), [], None
        while True:
            arguments = {"oldest_first": oldest_first, "past": past, "limit": 5}
            output = await toolbox(library, sources=sources).call("list_messages", arguments, 200)
            read += texts(output)
            assert len(sources.shown.messages) == len(read)
            if not (more := re.search(r"past=(m\d+)", output.text)):
                break
            past = more[1]
        assert sorted(read) == everything


async def test_context_gives_replies_backlinks_and_pages(library):
    await store(
        library,
        message(1, "start " + "x" * 4500 + " the end"),
        message(2, "a reply", author=BO, reply_to=1),
        message(3, "see https://discord.com/channels/1/10/1", HELP),
    )
    call = toolbox(library).call
    output = await call("get_message_context", {"message": "1", "after": 0})
    assert "Bo >m1: a reply" in output.text
    assert output.text.endswith("Linking to it: m3\nPages in its whole text: 2.")
    assert texts(await call("get_message_context", {"message": "m1", "page": 2}))[0].endswith("end")


async def test_unfinished_history_and_a_failed_store_never_read_as_no_match(library):
    await store(library, message(1, "hello"))
    await library.writer.set_loaded_back_to({HELP: START})
    calls = [("search_messages", {"phrasings": ["unicorn"]}), ("list_messages", {})]
    for name, arguments in calls:
        assert "loaded back to" in (await toolbox(library).call(name, arguments)).text
    await library.database.close()
    for name, arguments in calls:
        assert (await toolbox(library).call(name, arguments)).error


async def test_a_filter_inside_a_phrasing_is_refused_with_the_argument_to_use(library):
    await store(library, message(1, "widget error in: main"))
    call = toolbox(library).call
    output = await call("search_messages", {"phrasings": ["widget", "widget from:bo"]})
    assert (output.error, "Use the argument `author`" in output.text) == (True, True)
    prose = await call("search_messages", {"phrasings": ["error in: main"]})
    assert texts(prose) == ["widget error in: main"]
