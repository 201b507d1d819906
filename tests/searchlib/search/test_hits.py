"""Filters, limits, fusion and what a hit carries."""

from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from searchlib import Filters, FoundBy, InvalidRequestError, Mode, Query, Scope
from tests.searchlib.chat import (
    BEN,
    FORUM,
    GENERAL,
    HELP,
    POST,
    PUBLIC,
    ROBOT,
    SECRET,
    SERVER,
    SOON,
    THREAD,
    ids,
    only,
)


async def test_a_hit_says_who_said_what_where_and_when(chat):
    key = chat.say("lantern", HELP, BEN)
    [hit] = (await chat.search("lantern")).hits
    message = hit.message
    assert (message.id, message.sent_at, message.text) == (key, chat.time, "lantern")
    assert (message.channel_id, message.channel) == (HELP, "help")
    assert (message.author_id, message.author) == (BEN.id, "Ben")
    assert message.link == f"https://discord.com/channels/{SERVER}/{HELP}/{key}"


async def test_each_filter_narrows_every_mode(hybrid):
    plain = hybrid.say("lantern one")
    in_thread = hybrid.say("lantern two", THREAD)
    by_ben = hybrid.say("lantern three", HELP, BEN)
    tagged = hybrid.say("lantern four", POST)
    pinned = hybrid.say("lantern five", HELP, pinned=True)
    link = hybrid.say("lantern https://example.org", HELP)
    file = hybrid.say("lantern six", HELP, has_file=True)
    bot = hybrid.say("lantern seven", HELP, ROBOT)
    hybrid.say("lantern eight", SECRET, BEN, pinned=True)
    people = {plain, in_thread, by_ben, tagged, pinned, link, file}
    times = {key: message.sent_at for key, message in hybrid.messages.items()}
    cases = {
        Filters(): people,
        Filters(bots=True): people | {bot},
        Filters(frozenset({GENERAL})): {plain, in_thread},
        Filters(frozenset({THREAD, FORUM})): {in_thread, tagged},
        Filters(frozenset({SECRET})): set(),
        Filters(frozenset()): set(),
        Filters(author_ids=frozenset({BEN.id})): {by_ben},
        Filters(author_ids=frozenset()): set(),
        Filters(after=times[in_thread], before=times[tagged]): {in_thread, by_ben},
        Filters(tag="solved"): {tagged},
        Filters(pinned=True): {pinned},
        Filters(has_link=True): {link},
        Filters(has_file=True): {file},
        Filters(has_file=True, pinned=True): set(),
    }
    for filters, wanted in cases.items():
        for mode in Mode:
            found = await hybrid.find("lantern", filters=filters, mode=mode)
            assert set(found) == wanted, (filters, mode)
        assert set(ids((await hybrid.reader.recent(PUBLIC, filters)).messages)) == wanted, filters
    general = Filters(frozenset({GENERAL}))
    assert await hybrid.find("lantern", scope=only(GENERAL), filters=general) == [plain]


async def test_unconfirmed_messages_need_a_scope_that_asks_for_them(chat):
    key = chat.say("lantern", confirmed=False)
    assert await chat.find("lantern") == []
    assert await chat.find("lantern", scope=replace(PUBLIC, unconfirmed=True)) == [key]


async def test_an_empty_scope_or_query_returns_nothing(hybrid, words):
    hybrid.say("lantern")
    assert await hybrid.find("lantern", scope=Scope(frozenset())) == []
    for phrasings in ((), ("",), (" \n", '""'), ("?!",)):
        assert await hybrid.find(*phrasings) == []
    assert words.queries == []


async def test_the_limit_is_clamped_to_what_the_caller_allows(hybrid):
    for number in range(230):
        hybrid.say(f"lantern {number}")
    cases = [({}, 10), ({"limit": 0}, 1), ({"limit": 99}, 15)]
    cases += [({"limit": 99, "max_limit": 200}, 99), ({"limit": 999, "max_limit": 999}, 200)]
    for options, count in cases:
        for mode in Mode:
            assert len(await hybrid.find("lantern", mode=mode, **options)) == count, (options, mode)


def test_a_long_phrasing_is_refused_with_its_size_and_the_limit():
    assert Query(("é" * 200,)).phrasings == ("é" * 200,)
    with pytest.raises(InvalidRequestError, match=r"402 bytes.*400"):
        Query(("é" * 201,))


def test_malformed_queries_are_refused():
    with pytest.raises(InvalidRequestError, match="up to 5"):
        Query(tuple("abcdef"))
    with pytest.raises(InvalidRequestError, match="tuple"):
        Query("words")
    with pytest.raises(InvalidRequestError, match="newest first"):
        Query(("words",), Mode.SEMANTIC, newest_first=True)
    with pytest.raises(InvalidRequestError, match="time zone"):
        Filters(after=datetime.fromisoformat("2026-01-01"))


async def test_a_mode_may_be_given_by_its_name(hybrid, words):
    hybrid.say("lantern")
    answer = await hybrid.search("lantern", mode="keyword")
    assert (answer.served_mode, words.queries) == (Mode.KEYWORD, [])


async def test_a_score_is_the_sum_of_reciprocal_ranks_over_all_lists(hybrid):
    colours, things = ("red", "green", "blue", "pink"), ("kite", "boat", "drum", "lamp", "vase")
    for colour in colours:
        for size, thing in enumerate(things):
            hybrid.say(f"{colour} {thing}" + " indeed" * size, HELP)
    phrasings, wide = ("red kite", "blue drum", "lamp"), {"limit": 50, "max_limit": 50}
    scores, legs = {}, {}
    for mode, leg in ((Mode.KEYWORD, FoundBy.TEXT), (Mode.SEMANTIC, FoundBy.SEMANTIC)):
        for phrasing in phrasings:
            for rank, key in enumerate(await hybrid.find(phrasing, mode=mode, **wide)):
                scores[key] = scores.get(key, 0) + 1 / (61 + rank)
                legs[key] = leg if legs.get(key, leg) is leg else FoundBy.BOTH
    order = sorted(scores, key=lambda key: (-round(scores[key], 10), -key))
    for limit in (3, 20):
        hits = (await hybrid.search(*phrasings, limit=limit, max_limit=50)).hits
        assert [(hit.message.id, hit.score, hit.found_by) for hit in hits] == [
            (key, pytest.approx(scores[key]), legs[key]) for key in order[:limit]
        ]


async def test_fused_ties_go_to_the_newer_message(chat):
    older, newer = chat.say("kite"), chat.say("drum")
    assert await chat.find("kite", "drum") == await chat.find("drum", "kite") == [newer, older]


async def test_exclusions_and_phrases_bind_every_leg_and_every_neighbour(hybrid):
    phrase = hybrid.say("the red kite flew")
    turned = hybrid.say("the kite is red", by=BEN, after=SOON, reply_to=phrase)
    broken = hybrid.say("my red kite is broken", after=SOON)
    for mode in Mode:
        assert set(await hybrid.find("red kite -broken", mode=mode)) == {phrase, turned}
        assert set(await hybrid.find('"red kite" flying', mode=mode)) == {phrase, broken}
        assert await hybrid.find('"red kite" -broken', mode=mode) == [phrase]


async def test_a_short_hit_carries_the_three_visible_messages_before_it(chat):
    first, second, third = (chat.say(f"line {number}") for number in range(3))
    bot, deleted = chat.say("beep", by=ROBOT), chat.say("oops")
    chat.say("aside", HELP)
    fourth = chat.say("line 4")
    chat.say("lantern".ljust(59, "."))
    chat.say("beacon".ljust(60, "."))
    await chat.settle()
    await chat.writer.delete_messages([deleted])

    async def context(phrasing, **options):
        [hit] = (await chat.search(phrasing, **options)).hits
        return ids(hit.context)

    assert await context("lantern") == [second, third, fourth]
    assert await context("lantern", filters=Filters(bots=True)) == [third, bot, fourth]
    assert await context("lantern", context=4) == [first, second, third, fourth]
    assert await context("lantern", context=0) == []
    assert await context("beacon") == []


async def test_at_most_ten_earlier_messages_come_with_a_hit(chat):
    keys = [chat.say(f"line {number}") for number in range(12)]
    chat.say("beacon".ljust(80, "."), by=BEN)
    [hit] = (await chat.search("beacon", context=99)).hits
    assert ids(hit.context) == keys[2:]


async def test_text_past_the_limit_ends_in_an_ellipsis(chat):
    whole, long = "lantern".ljust(500, "."), "beacon".ljust(501, ".")
    chat.say(whole)
    chat.say(long)
    assert (await chat.search("lantern")).hits[0].message.text == whole
    assert (await chat.search("beacon")).hits[0].message.text == long[:500] + "…"
    assert (await chat.search("beacon", text_chars=300)).hits[0].message.text == long[:300] + "…"


async def test_a_document_is_one_hit_that_shows_the_passage_that_matched(open_chat, embedder):
    chat = await open_chat(embedder)
    filler = [f"Item {n} of the accounts was read out and approved as it stood." for n in range(24)]
    buried = "If the boiler stops heating, hold the red reset button for ten seconds."
    key = chat.say("\n\n".join([*filler, buried, *filler[:12]]), has_file=True)
    cases = [("boiler reset", Mode.KEYWORD), ("oiler", Mode.KEYWORD), ("boyler", Mode.KEYWORD)]
    cases += [("the radiators are cold", mode) for mode in (Mode.SEMANTIC, Mode.HYBRID)]
    for phrasing, mode in cases:
        [hit] = (await chat.search(phrasing, mode=mode)).hits
        text = hit.message.text
        assert (hit.message.id, buried in text, text[0]) == (key, True, "…"), phrasing
        assert len(text) <= 502


async def test_an_outdated_message_is_still_found_and_flagged(chat):
    key, hidden = chat.say("lantern"), chat.say("lantern", SECRET)
    await chat.settle()
    assert await chat.writer.set_outdated(PUBLIC, key, True)
    assert not await chat.writer.set_outdated(PUBLIC, hidden, True)
    await chat.edit(key, "lantern, edited")
    await chat.settle()
    assert [hit.message.outdated for hit in (await chat.search("lantern")).hits] == [True]
    await chat.writer.set_outdated(PUBLIC, key, False)
    assert [hit.message.outdated for hit in (await chat.search("lantern")).hits] == [False]


async def test_recent_messages_can_be_preferred(chat, clock):
    old = chat.say("the lantern is in the shed", pinned=True)
    new = chat.say("the lantern is in the loft", after=timedelta(days=300))
    clock.now = chat.time
    assert await chat.find("lantern") == [old, new]
    assert await chat.find("lantern", prefer_recent=True) == [new, old]
